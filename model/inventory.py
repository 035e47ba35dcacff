"""What training and evaluation must know of each scan without reading its audio again."""

import numpy as np

from echonlos.simulator.dataset import Dataset
from echonlos.simulator.scan import EMPTY_LABEL, Scan
from echonlos.simulator.shard import checksum

ROW = np.dtype(
    [
        ("label", "U128"),
        ("group", "<i8"),
        ("origin", "<u8"),
        ("unseen", "?"),
        ("recorded", "?"),
        ("relative", "?"),
    ]
)
"""Scans that are copies or near-copies have equal origins, whichever datasets they are in.

A rendered scan's origin comes from its seed and group, which decide its room, empty scan and
pose. Any other scan's comes from its echoes.
"""


def describe(scan: Scan, seed: int | None) -> np.ndarray:
    """The row of one scan, which was rendered from `seed` unless that is None."""
    origin = checksum(scan.echoes) if seed is None else _rendered(seed, scan.group)
    row = scan.label, scan.group, origin, scan.unseen, scan.recorded, scan.relative_depth
    return np.array(row, ROW)


def inventory(data: Dataset) -> np.ndarray:
    """The rows of a whole dataset."""
    if data.seed is None:
        return np.array([describe(scan, None) for scan in data], ROW)
    origins = np.array([_rendered(data.seed, group) for group in data.groups], np.uint64)
    relative = np.full(len(data), data.relative_depth)
    columns = data.labels, data.groups, origins, data.unseen, data.recorded, relative
    return np.array(list(zip(*columns, strict=True)), ROW)


def has_mask(label: str, mask: np.ndarray, recorded: bool) -> bool:
    """Whether the silhouette is known. A recording imported without one has a blank mask."""
    return not recorded or label == EMPTY_LABEL or bool(mask.any())


def _rendered(seed: int, group: int) -> int:
    return checksum(np.array(f"{seed} {group}", bytes))
