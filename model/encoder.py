"""The plain, split and hierarchical groupings of the paper's Figure 8."""

import torch
from torch import Tensor, nn

from echonlos.model.backbones import BACKBONES
from echonlos.model.sizes import Size

_LARGEST_MAP = (2, 4)


class Encoder(nn.Module):
    """From spectrograms (batch, groups, members, frequencies, frames) to a square picture.

    `plain` reads all channels together. `split` reads each group apart, and joins them at the
    end. `hierarchical` joins neighbours by channel after each level. Groups share weights.
    """

    def __init__(self, grouping: str, backbone: str, shape: tuple[int, ...], size: Size) -> None:
        super().__init__()
        self.grouping, self.volumetric, self.side = grouping, backbone == "3dcnn", size.side
        groups = shape[0]
        channels = self._arranged(torch.empty(1, *shape[:2], 1, 1)).shape[1]
        self.levels = nn.ModuleList()
        for index, width in enumerate(size.encoder):
            if index and grouping == "hierarchical" and groups > 1:
                groups, channels = groups // 2, 2 * channels
            stride = size.stride if index < 2 else (2, 2)
            level, channels = BACKBONES[backbone](index, channels, width, stride)
            self.levels.append(level)
        with torch.no_grad():
            length = self.eval().encode(torch.zeros(1, *shape)).shape[1]
        self.head = nn.Sequential(
            nn.Linear(length, size.hidden, bias=False),
            nn.BatchNorm1d(size.hidden),
            nn.LeakyReLU(0.2),
            nn.Linear(size.hidden, size.side**2),
        )
        self.train()

    def forward(self, spectrograms: Tensor) -> Tensor:
        return self.head(self.encode(spectrograms)).view(-1, 1, self.side, self.side)

    def encode(self, spectrograms: Tensor) -> Tensor:
        """One vector for each scan."""
        maps, batch = self._arranged(spectrograms), len(spectrograms)
        for index, level in enumerate(self.levels):
            if index and self.grouping == "hierarchical" and len(maps) > batch:
                maps = torch.cat([maps[0::2], maps[1::2]], dim=1)
            maps = level(maps)
        maps = maps.flatten(1, -3)
        size = min(maps.shape[2], _LARGEST_MAP[0]), min(maps.shape[3], _LARGEST_MAP[1])
        return nn.functional.adaptive_avg_pool2d(maps, size).reshape(batch, -1)

    def _arranged(self, spectrograms: Tensor) -> Tensor:
        plain = self.grouping == "plain"
        if self.volumetric:
            maps = spectrograms.transpose(1, 2) if plain else spectrograms.flatten(0, 1)[:, None]
            return maps.contiguous(memory_format=torch.channels_last_3d)
        maps = spectrograms.flatten(1, 2) if plain else spectrograms.flatten(0, 1)
        return maps.contiguous(memory_format=torch.channels_last)
