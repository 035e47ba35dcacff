"""All that differs between the paper's model and the small one. Reading it needs no torch."""

import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Size:
    features: str
    """Names the stored input. Sizes that share the name must make the same one."""
    compressed: bool
    """Whether each chirp is compressed to a pulse first, so that an echo lies in a few frames."""
    path: float
    """The longest path that is read, over the distance to the farthest object."""
    fft: int
    hop: int
    stride: tuple[int, int]
    """In frequency and time, with which the encoder's first two levels begin."""
    encoder: tuple[int, ...]
    hidden: int
    side: int
    """Of the picture that the generator works on."""
    generator: tuple[int, ...]
    discriminator: int
    rate: float
    muon_decay: float | None
    """The weight decay of the Muon optimiser; None for the paper's Adam."""
    epochs: int


_SMALL = Size(
    features="spectrogram-pulses", compressed=True, path=3.0, fft=64, hop=16,
    stride=(2, 1), encoder=(16, 32, 64, 128), hidden=256,
    side=32, generator=(16, 32, 64), discriminator=8,
    rate=3e-3, muon_decay=0.3, epochs=16,
)  # fmt: skip

SIZES = {
    "small": _SMALL,
    "paper": Size(
        features="spectrogram-paper", compressed=False, path=math.inf, fft=512, hop=16,
        stride=(2, 2), encoder=(64, 128, 256, 512), hidden=1024,
        side=128, generator=(64, 128, 256, 512, 1024), discriminator=64,
        rate=1e-4, muon_decay=None, epochs=100,
    ),
    # What "small" means in a run of format version 1.
    "small-v1": replace(
        _SMALL, features="spectrogram-small", compressed=False, path=2.5, hop=32,
        stride=(2, 2), rate=2e-3, muon_decay=None, epochs=30,
    ),
}  # fmt: skip
