"""Recorded empty scans that stand in for the simulated room and its noise."""

from dataclasses import dataclass

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.scene import Scene


@dataclass(frozen=True)
class Background:
    """The distinct recordings of the empty room in a dataset."""

    data: Dataset
    recordings: list[tuple[int, str]]

    @classmethod
    def of(cls, data: Dataset, scene: Scene) -> "Background":
        """The background that `data` gives to `scene`, if the two fit."""
        for what, theirs, ours in (
            ("shape (stops, microphones, samples)", data.scene.scan_shape, scene.scan_shape),
            ("signal.sample_rate", data.scene.signal.sample_rate, scene.signal.sample_rate),
            ("signal.emission", data.scene.signal.emission, scene.signal.emission),
        ):
            if theirs != ours:
                raise InputError(
                    f"the background {data.path} has the {what} {theirs}, and the scene {ours}"
                )
        if not (recordings := data.empty_recordings()):
            raise InputError(f"the background {data.path} holds no empty scan")
        return cls(data, recordings)

    def pair(self, group: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The recording under a group's echoes, and the next one, if any, as its empty scan."""
        return self._read(group), self._read(group + 1) if len(self.recordings) > 1 else None

    def _read(self, turn: int) -> np.ndarray:
        index, field = self.recordings[turn % len(self.recordings)]
        return np.array(getattr(self.data[index], field))
