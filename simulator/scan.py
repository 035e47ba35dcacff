"""One scan, simulated or recorded."""

from dataclasses import dataclass

import numpy as np

GROUP_SIZE = 16
"""Consecutive simulated scans that share one draw of the room and one empty scan."""
EMPTY_LABEL = "empty"
"""The label of a scan with nothing in it."""


@dataclass(frozen=True)
class Scan:
    """The echoes of one object in one pose, with its label."""

    echoes: np.ndarray
    """(stops, microphones, samples) float32, pascals."""
    empty: np.ndarray | None
    """A separate recording of the room without the object, of the same shape."""
    depth: np.ndarray
    """(pixels, pixels) float32, metres along the camera's axis; 0 where undefined."""
    mask: np.ndarray
    """(pixels, pixels) bool, the object's pixels."""
    label: str
    """The object's class."""
    index: int = 0
    """The scan's place in its dataset."""
    group: int = 0
    """Scans of one group share their empty scan, and stay together when data is split."""
    pose: np.ndarray | None = None
    """(4, 4), from the object's own axes to the room's, with its change of size."""
    unseen: bool = False
    """Whether the class is held out of training."""
    recorded: bool = False
    """Whether the echoes were measured."""
    relative_depth: bool = False
    """Whether `depth` is a grey level from 0 to 1, near being bright, in place of metres."""
