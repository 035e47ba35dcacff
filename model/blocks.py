"""Layers that the paper's encoders and generator are made of."""

import torch
from torch import Tensor, nn

_SLOPE = 0.2
_THINNEST = 4


class _Guarded(nn.Module):
    """Makes a strided convolution of a thin map run in float32 on the CPU.

    There the bfloat16 kernels of torch 2.13 leave part of the weights' gradient unwritten.
    """

    stride: tuple[int, ...]

    def forward(self, maps: Tensor) -> Tensor:
        if max(self.stride) > 1 and min(maps.shape[2:]) < _THINNEST and maps.device.type == "cpu":
            with torch.autocast("cpu", enabled=False):
                return super().forward(maps.float())
        return super().forward(maps)


class _Conv2d(_Guarded, nn.Conv2d): ...


class _Conv3d(_Guarded, nn.Conv3d): ...


def convolution(
    inputs: int, outputs: int, stride: int | tuple[int, int] = 1, kernel: int = 3, groups: int = 1
) -> nn.Sequential:
    """Convolution, batch normalisation and a leaky rectifier."""
    return nn.Sequential(
        _Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(_SLOPE, inplace=True),
    )


def convolution_3d(inputs: int, outputs: int, stride: tuple[int, int, int]) -> nn.Sequential:
    """The same over transducers, frequency and time."""
    return nn.Sequential(
        _Conv3d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.LeakyReLU(_SLOPE, inplace=True),
    )


def _mean(places: Tensor) -> Tensor:
    """Of each channel. With channels as the last axis, the gradient keeps the fast layout."""
    return places.mean((1, 2), keepdim=True)


def _perceptron(channels: int) -> nn.Sequential:
    hidden = max(channels // 16, 4)
    return nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))


class SqueezeExcitation(nn.Module):
    """Scales channels by sigmoid(MLP(their means)): the paper's equation 6."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.perceptron = _perceptron(channels)

    def forward(self, maps: Tensor) -> Tensor:
        places = maps.movedim(1, -1)
        return (places * self.perceptron(_mean(places)).sigmoid()).movedim(-1, 1)


class BlockAttention(nn.Module):
    """CBAM, attention to channels and then to places: the paper's equations 4 and 5."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.perceptron = _perceptron(channels)
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, maps: Tensor) -> Tensor:
        places, peaks = maps.movedim(1, -1), nn.functional.adaptive_max_pool2d(maps, 1)
        channel = self.perceptron(_mean(places)) + self.perceptron(peaks.movedim(1, -1))
        places = places * channel.sigmoid()
        pooled = torch.stack([places.mean(-1), places.max(-1).values], dim=-1).movedim(-1, 1)
        return (places * self.spatial(pooled).sigmoid().movedim(1, -1)).movedim(-1, 1)


class Residual(nn.Module):
    """Adds `layers` to their own input, or to `shortcut` of it."""

    def __init__(self, *layers: nn.Module, shortcut: nn.Module | None = None) -> None:
        super().__init__()
        self.layers = nn.Sequential(*layers)
        self.shortcut = nn.Identity() if shortcut is None else shortcut

    def forward(self, maps: Tensor) -> Tensor:
        return nn.functional.leaky_relu(self.layers(maps) + self.shortcut(maps), _SLOPE)
