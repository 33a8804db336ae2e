"""One role's observations as vectors that a network can read."""

import torch
from torch import Tensor, nn

from bridgezone.envs.protocol import Role
from bridgezone.models.blueprint import Blueprint
from bridgezone.models.formats import TEXT_WIDTH, keyed_parts, number_channels
from bridgezone.models.inputs import Inputs
from bridgezone.models.standardiser import Standardiser

IMAGE_WIDTH = 128
IMAGES_AT_ONCE = 512


class ImageEncoder(nn.Module):
    """A small CNN, whose depth suits the image's size."""

    def __init__(self, height: int, width: int, colours: int) -> None:
        super().__init__()
        stride = 4 if min(height, width) >= 32 else 1
        layers = [nn.Conv2d(colours, 16, stride + 2, stride, padding=1)]
        height, width = height // stride, width // stride
        while len(layers) < 2 or height * width > 64:
            layers.append(nn.Conv2d(layers[-1].out_channels, 32, 3, 2, padding=1))
            height, width = -(-height // 2), -(-width // 2)
        self.convolutions = nn.ModuleList(layers)
        self.output = nn.Linear(32 * height * width, IMAGE_WIDTH)
        for weight in (*(layer.weight for layer in layers), self.output.weight):
            nn.init.kaiming_normal_(weight, nonlinearity="relu")

    def forward(self, images: Tensor) -> Tensor:
        """uint8 [steps, agents, height, width, colours] to [steps, agents, IMAGE_WIDTH]."""
        # In pieces, so that a whole rollout's pixels are never floats at once.
        pieces = images.flatten(0, 1).split(IMAGES_AT_ONCE)
        return torch.cat([self._encode(piece) for piece in pieces]).unflatten(0, images.shape[:2])

    def _encode(self, images: Tensor) -> Tensor:
        x = images.permute(0, 3, 1, 2).float().div_(255).sub_(0.5)
        for convolution in self.convolutions:
            x = convolution(x).relu_()
        return self.output(x.flatten(1)).relu_()


class ObservationEncoder(nn.Module):
    """The numbers, then each text's frozen embedding, then a trained CNN's view of each image."""

    def __init__(self, role: Role, blueprint: Blueprint) -> None:
        super().__init__()
        self.role, numbers, parts = role.name, len(number_channels(role)), keyed_parts(role)
        self.standardise = (
            Standardiser(role.name, numbers) if blueprint.model.standardise else nn.Identity()
        )
        self.texts = [key for key, (part, _) in parts.items() if part.kind == "text"]
        self.images = nn.ModuleDict(
            {
                key: ImageEncoder(*part.shape)
                for key, (part, _) in parts.items()
                if part.kind == "image"
            }
        )
        self._only_numbers = not parts
        self.changes_nothing = not (parts or blueprint.model.standardise)
        self.width = numbers + TEXT_WIDTH * len(self.texts) + IMAGE_WIDTH * len(self.images)

    def forward(self, inputs: Inputs) -> Tensor:
        """[steps, the role's agents, width]."""
        numbers = self.standardise(inputs.observations(self.role))
        if self._only_numbers:
            return numbers

        def stored(key: str) -> Tensor:
            return inputs.stored(f"{key}/{self.role}")

        texts = [stored(key).float() for key in self.texts]
        images = [encoder(stored(key)) for key, encoder in self.images.items()]
        return torch.cat([numbers, *texts, *images], -1)
