"""The backbones of the paper's Table 2, each as four levels that any grouping can arrange."""

from collections.abc import Callable
from functools import partial

from torch import nn

from echonlos.model.blocks import (
    BlockAttention,
    Residual,
    SqueezeExcitation,
    convolution,
    convolution_3d,
)

Stride = tuple[int, int]
Backbone = Callable[[int, int, int, Stride], tuple[nn.Module, int]]
"""From a level's index, input channels, width and first stride to its layers and their channels."""

_RESNET_50 = (3, 4, 6, 3)


def _cnn(level: int, inputs: int, width: int, stride: Stride) -> tuple[nn.Module, int]:
    """Six convolutions."""
    second = [convolution(width, width, 2)] if level < 2 else []
    return nn.Sequential(convolution(inputs, width, stride), *second), width


def _cnn_3d(level: int, inputs: int, width: int, stride: Stride) -> tuple[nn.Module, int]:
    """Eight convolutions that also slide along the rig."""
    layers = convolution_3d(inputs, width, (1, *stride)), convolution_3d(width, width, (2, 2, 2))
    return nn.Sequential(*layers), width


def _batvision(level: int, inputs: int, width: int, stride: Stride) -> tuple[nn.Module, int]:
    """Eight convolutions that shrink time twice as often as frequency."""
    return nn.Sequential(
        convolution(inputs, width, stride), convolution(width, width, (1, 2))
    ), width


def _attention(level: int, inputs: int, width: int, stride: Stride) -> tuple[nn.Module, int]:
    """The paper's own: two strided convolutions, a CBAM block and an SE block."""
    blocks = [
        Residual(convolution(width, width), convolution(width, width)[:-1], attention(width))
        for attention in (BlockAttention, SqueezeExcitation)
    ]
    return nn.Sequential(
        convolution(inputs, width, stride), convolution(width, width, 2), *blocks
    ), width


def _resnet(
    level: int, inputs: int, width: int, _: Stride, excite: bool = False, grouped: bool = False
) -> tuple[nn.Module, int]:
    """Fifty layers of bottlenecks; SE-ResNet if `excite`, ResNeXt if `grouped`.

    It keeps its own strides, which shrink the picture least.
    """
    layers: list[nn.Module] = []
    if level == 0:
        layers, inputs = [convolution(inputs, width, 2, 7), nn.MaxPool2d(3, 2, 1)], width
    inner, outputs = width * (2 if grouped else 1), 4 * width
    paths = min(32, inner // 4) if grouped else 1
    for block in range(_RESNET_50[level]):
        stride = 2 if level and not block else 1
        last = convolution(inner, outputs, kernel=1)[:-1]
        # Each block starts as the identity, without which fifty layers learn slowly.
        nn.init.zeros_(last.get_parameter("1.weight"))
        layers.append(
            Residual(
                convolution(inputs, inner, kernel=1),
                convolution(inner, inner, stride, groups=paths),
                last,
                SqueezeExcitation(outputs) if excite else nn.Identity(),
                shortcut=None if block else convolution(inputs, outputs, stride, 1)[:-1],
            )
        )
        inputs = outputs
    return nn.Sequential(*layers), outputs


BACKBONES: dict[str, Backbone] = {
    "cnn": _cnn,
    "3dcnn": _cnn_3d,
    "resnet": _resnet,
    "se-resnet": partial(_resnet, excite=True),
    "resnext": partial(_resnet, grouped=True),
    "batvision": _batvision,
    "attention": _attention,
}
