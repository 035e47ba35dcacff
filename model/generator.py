"""The paper's generator: an attention U-Net (Oktay et al., arXiv:1804.03999)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from echonlos.model.blocks import convolution


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(convolution(inputs, outputs), convolution(outputs, outputs))


class _Rise(nn.Module):
    """One step of the expanding path, whose skip is gated by the paper's equations 7 and 8."""

    def __init__(self, width: int, below: int) -> None:
        super().__init__()
        self.up = nn.Sequential(nn.Upsample(scale_factor=2), convolution(below, width))
        self.gate = nn.Sequential(
            nn.Conv2d(2 * width, width // 2, 1),
            nn.ReLU(),
            nn.Conv2d(width // 2, 1, 1),
            nn.Sigmoid(),
        )
        self.join = _double(2 * width, width)

    def forward(self, below: Tensor, skip: Tensor) -> Tensor:
        signal = self.up(below)
        attention = self.gate(torch.cat([skip, signal], dim=1))
        return self.join(torch.cat([skip * attention, signal], dim=1))


class Generator(nn.Module):
    """From a picture of one channel to `outputs` channels, `enlarge` times as wide."""

    def __init__(self, widths: Sequence[int], outputs: int, enlarge: int) -> None:
        super().__init__()
        self.falls = nn.ModuleList(_double(*pair) for pair in pairwise([1, *widths]))
        self.rises = nn.ModuleList(_Rise(*pair) for pair in reversed(list(pairwise(widths))))
        self.head = nn.Conv2d(widths[0], outputs * enlarge**2, 1)
        self.enlarge = enlarge
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.get_parameter("bias"))

    def forward(self, picture: Tensor) -> Tensor:
        skips = [self.falls[0](picture)]
        for fall in self.falls[1:]:
            skips.append(fall(nn.functional.max_pool2d(skips[-1], 2)))
        maps = skips.pop()
        for rise in self.rises:
            maps = rise(maps, skips.pop())
        return nn.functional.pixel_shuffle(self.head(maps), self.enlarge)
