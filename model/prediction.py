"""What a reconstruction gives, and what evaluation asks of the thing that makes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from echonlos.errors import InputError
from echonlos.model.sources import Source
from echonlos.simulator.dataset import Dataset


@dataclass(frozen=True)
class Prediction:
    """A hidden scene as the scene's camera would see it."""

    depth: np.ndarray
    """(pixels, pixels) float32, metres along the camera's axis, room included."""
    mask: np.ndarray
    """(pixels, pixels) bool, the object's pixels."""


class Method(Protocol):
    """A trained model, or imaging without learning."""

    @property
    def name(self) -> str: ...

    @property
    def classes(self) -> Sequence[str] | None:
        """The classes that it was trained on; None if it was not trained."""

    @property
    def trained(self) -> np.ndarray:
        """The origins of the scans that it was trained on."""

    def predictions(self, source: Source, indices: np.ndarray) -> Iterator[Prediction]:
        """A prediction for each of the scans at `indices`. Unfit data is refused at the call."""


@dataclass(frozen=True)
class Backprojection:
    """The physical baseline, which needs no training and so fits any scene."""

    name: str = "backprojection"
    classes: None = None
    trained: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    def predictions(self, source: Source, indices: np.ndarray) -> Iterator[Prediction]:
        from echonlos.model.backprojection import backprojection_depth

        if not isinstance(source, Dataset):
            raise InputError(f"backprojection needs echoes, and {source.path} holds only features")
        scans = (source[index] for index in indices)
        return (Prediction(*backprojection_depth(source.scene, s.echoes, s.empty)) for s in scans)
