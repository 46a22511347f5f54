"""A small convolutional network that tells where things are, even if they fill only a few pixels."""

import math

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

# Brightness, red less green, and yellow less blue, scaled to vary about equally in pictures of the field.
_OPPONENTS = ((1.0, 1.0, 1.0), (6.0, -6.0, 0.0), (3.0, 3.0, -6.0))
_USUAL_LEVEL = 0.4


class Spots(BaseFeaturesExtractor):
    """The strongest response of each filter in each column and in each row, then the other senses.

    A maximum sends the whole gradient to the place that caused it, so a distant ball is learned at once
    for every place. A dense layer over the picture would have to learn each place apart.
    """

    def __init__(self, observation_space: spaces.Dict, colors: int = 16, shapes: int = 16) -> None:
        sizes = {key: space.shape or () for key, space in observation_space.items()}
        _, height, width = sizes.pop("image")
        super().__init__(
            observation_space, shapes * (height // 4 + width // 4) + sum(map(math.prod, sizes.values()))
        )
        self._others = list(sizes)
        self.colors = nn.Conv2d(3, colors, 4, stride=2, padding=1)
        self.shapes = nn.Conv2d(colors, shapes, 3, padding=1)
        self.opponents: torch.Tensor
        self.register_buffer("opponents", torch.tensor(_OPPONENTS))

    def forward(self, observations: dict[str, torch.Tensor]) -> torch.Tensor:
        image = observations["image"].contiguous(memory_format=torch.channels_last)
        # Turning the filters into opponent colours costs less than turning the picture.
        filters = torch.einsum("ojyx,ji->oiyx", self.colors.weight, self.opponents)
        assert self.colors.bias is not None
        bias = self.colors.bias - _USUAL_LEVEL * filters.sum((1, 2, 3))
        found = nn.functional.conv2d(image, filters, bias, self.colors.stride, self.colors.padding)
        found = self.shapes(nn.functional.max_pool2d(found, 2).relu())
        spots = [found.max(axis).values.relu() for axis in (2, 3)]
        return torch.cat([each.flatten(1) for each in spots + [observations[key] for key in self._others]], 1)
