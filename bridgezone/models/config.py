"""Settings of the policy networks."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from bridgezone.settings import Settings, name_or_code

Width = Annotated[int, Field(gt=0, le=8192)]
Widths = Annotated[list[Width], Field(min_length=1, max_length=16)]


class GraphEncoderConfig(Settings):
    """The GATv2 layers that read the hypergraph."""

    widths: Widths = [32, 32]
    """Output width of each layer's heads."""
    heads: PositiveInt = 1
    """Attention heads, concatenated, in every layer but the last, which has one."""
    residual: bool = True
    """Add each layer's input to its output."""
    codes: bool = True
    """Append each node's Gray code to its latent."""
    pooling: Literal["agent", "sum"] = "agent"
    """`agent` weights nodes by channel, and keeps own and other roles' apart. `sum` adds all."""


class ModelConfig(Settings):
    """Each role's networks."""

    hidden: Widths = [128, 128]
    """Widths of the hidden layers."""
    hidden_by_role: dict[str, Widths] = {}
    """Other widths for some roles."""
    body: Annotated[str, name_or_code("mlp")] = "mlp"
    """The hidden layers of every actor and critic: `mlp`, or your own `file.py:Class`."""
    standardise: bool = False
    """Standardise each observed number by its running mean and spread."""
    dropout: float = Field(default=0.0, ge=0, lt=1)
    """Dropout between hidden layers, while learning."""
    orthogonal: bool = False
    """Start the layers orthogonal, with a gain of √2."""
    text_model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """Embeds the text in observations: a Hugging Face text model, or a folder that holds one."""
    message: Width = 32
    """Width of what an agent takes from each role in its zone, or of a learned message's value."""
    graph: GraphEncoderConfig = GraphEncoderConfig()

    def unused(self) -> dict[str, str]:
        return {} if self.body == "mlp" else {"dropout": "body"}
