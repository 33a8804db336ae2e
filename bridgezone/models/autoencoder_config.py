"""Settings of the graph autoencoder and its vectorizers."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from bridgezone.graphs.config import ProximityConfig
from bridgezone.models.config import Width
from bridgezone.settings import Settings, name_or_code


class VectorizerConfig(Settings):
    """How a number becomes a vector."""

    name: Annotated[str, name_or_code("numeric", "language")] = "numeric"
    """`numeric` standardises it, `language` embeds it as text, and `file.py:Class` is your own."""
    model: str = "openai-community/gpt2"
    """A Hugging Face text model, or a folder that holds one."""
    precision: int = Field(default=2, ge=0, le=6)
    """Decimal places that are kept. Each distinct value is embedded once."""

    def unused(self) -> dict[str, str]:
        keys = {"numeric": ["model", "precision"], "language": []}.get(self.name, ["model"])
        return dict.fromkeys(keys, "name")


class VisionConfig(Settings):
    """How an image is embedded for the hypergraph."""

    model: str = "microsoft/resnet-18"
    """A Hugging Face vision model, or a folder that holds one."""
    size: int = Field(default=64, ge=32, le=1024)
    """The model sees each image as a square of this side. Its cost grows with the area."""


class AutoencoderConfig(Settings):
    """The graph autoencoder (GAE) and its pretraining. It is frozen during RL."""

    vectorizer: VectorizerConfig = VectorizerConfig()
    vision: VisionConfig = VisionConfig()
    graph: ProximityConfig = ProximityConfig()
    code: Literal["gray", "binary", "none"] = "gray"
    """How a node's channel is labelled at the encoder's input."""
    latent: int = Field(default=3, ge=2, le=64)
    """Latent values of a node: two for its position, and the rest features."""
    hidden: Width = 64
    """Width of the encoder's hidden layers."""
    max_nodes: int = Field(default=32, ge=1, le=64)
    """Most nodes of one agent. A wider observation has several channels in each node."""
    text_nodes: int = Field(default=16, ge=1, le=64)
    """Nodes of each text, if `max_nodes` leaves room for so many."""
    image_nodes: int = Field(default=8, ge=1, le=64)
    """The same for each image."""
    observations: int = Field(default=10_000, ge=16, le=10_000_000)
    """Observations collected, under random actions, to pretrain on."""
    epochs: PositiveInt = 30
    """Passes over them."""
    batch_size: PositiveInt = 128
    """Observations in one update."""
    lr: PositiveFloat = 2.5e-3
    """Adam's first learning rate. It falls to zero over the last two thirds of the training."""
    edge_weight: NonNegativeFloat = 1.28e-4
    """Weight of a graph's total edge length in the loss (λ in Eq. 10)."""
    seed: NonNegativeInt = 0
    """Seed of the pretraining. All the seeds of a run share one GAE."""
