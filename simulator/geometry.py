"""The room's box, panels and free edges as the arrays that kernels read."""

from typing import NamedTuple

import numpy as np

from echonlos.simulator.scene import Room

_TOUCHING = 1e-3
_OVERHANG = 1.2345e-7
"""Panels grow by this much, so that no round-numbered ray meets an edge exactly."""


class Geometry(NamedTuple):
    size: np.ndarray  # (3,)
    panels: np.ndarray  # (panels, 6): start x and y, unit direction x and y, width, height
    edges: np.ndarray  # (edges, 10): start, unit direction, unit vector into the panel, length
    edge_panels: np.ndarray  # (edges,), the panel of each edge


def geometry_of(room: Room) -> Geometry:
    """An edge is free, and so diffracts, unless it touches a wall, the ceiling or another panel."""
    size = np.array(room.size)
    panels = np.zeros((len(room.occluders), 6))
    for panel, occluder in zip(panels, room.occluders, strict=True):
        span = np.subtract(occluder.end, occluder.start)
        width = np.linalg.norm(span)
        height = min(occluder.height or np.inf, size[2]) + _OVERHANG
        start = occluder.start - _OVERHANG * span / width
        panel[:] = *start, *(span / width), width + 2 * _OVERHANG, height

    edges, owners = [], []
    for index, (x, y, dx, dy, width, height) in enumerate(panels):
        others = np.delete(panels, index, axis=0)
        for along, inward in (0.0, 1.0), (width, -1.0):
            end = np.array([x + along * dx, y + along * dy])
            if np.minimum(end, size[:2] - end).min() < _TOUCHING:
                continue
            foot = _covered_height(end, others)
            top = min(height, size[2])
            if top - foot > _TOUCHING:
                edges.append([*end, foot, 0, 0, 1, inward * dx, inward * dy, 0, top - foot])
                owners.append(index)
        if size[2] - height > _TOUCHING:
            edges.append([x, y, height, dx, dy, 0, 0, 0, -1, width])
            owners.append(index)
    return Geometry(size, panels, np.reshape(edges, (-1, 10)), np.array(owners, np.int64))


def _covered_height(point: np.ndarray, panels: np.ndarray) -> float:
    """The height of the tallest of `panels` that stands on `point`, or zero."""
    along = np.clip(np.sum((point - panels[:, :2]) * panels[:, 2:4], axis=1), 0, panels[:, 4])
    gaps = np.linalg.norm(panels[:, :2] + along[:, None] * panels[:, 2:4] - point, axis=1)
    return float(np.max(panels[gaps < _TOUCHING, 5], initial=0))
