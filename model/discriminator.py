"""The paper's discriminator (its Table 1), and the least-squares GAN's losses."""

import torch
from torch import Tensor, nn

SIDE = 128


class Discriminator(nn.Module):
    """Scores depth maps (batch, pixels, pixels), in metres up to about `reach`."""

    def __init__(self, width: int, reach: float) -> None:
        super().__init__()
        self.reach = reach
        layers: list[nn.Module] = [nn.Conv2d(1, width, 4, 2, 1), nn.LeakyReLU(0.2)]
        for inputs in width, 2 * width, 4 * width, 8 * width:
            strided = nn.Conv2d(inputs, 2 * inputs, 4, 2, 1, bias=False)
            layers += [strided, nn.BatchNorm2d(2 * inputs), nn.LeakyReLU(0.2)]
        self.layers = nn.Sequential(*layers, nn.Conv2d(16 * width, 1, 4, 2, 0))

    def forward(self, depth: Tensor) -> Tensor:
        return self.layers(nn.functional.interpolate(depth[:, None] / self.reach, SIDE)).flatten()


def least_squares(scores: Tensor, target: float) -> Tensor:
    """How far `scores` lie from 1, for true maps, or from 0, for generated ones."""
    return torch.mean((scores.float() - target) ** 2)
