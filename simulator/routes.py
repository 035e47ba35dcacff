"""The ways in which sound may go from one point of the room to another.

Mirroring the box in its walls, again and again, tiles space with cells; cell (0, 0, 0) is the
room. A route starts at the source's image in one cell, meets at most one panel or edge in the
room, and ends at the receiver's image in another cell.
"""

from functools import cache

import numpy as np

from echonlos.simulator.geometry import Geometry
from echonlos.simulator.scene import Solver
from echonlos.simulator.surfaces import Surfaces

SOURCE_CELL, RECEIVER_CELL, EVENT, ORDER = slice(0, 3), slice(3, 6), 6, 7
"""The columns of a table of routes. An event is -1 for none, a panel, or panels + an edge."""

EVENT_ORDER = 6
"""The most reflections on a route that meets a panel or an edge."""


def routes_up_to(order: int, geometry: Geometry, solver: Solver) -> np.ndarray:
    """Every route of at most `order` reflections, (routes, 8)."""
    panels = len(geometry.panels)
    tables = [_with_event(np.pad(_lattice(3, order), ((0, 0), (0, 3))), -1, 0)]
    order = min(order, EVENT_ORDER)
    if solver.occluder_reflection and order > 0:
        tables += [_with_event(_lattice(6, order - 1), panel, 1) for panel in range(panels)]
    if solver.diffraction:
        edges = range(panels, panels + len(geometry.edges))
        tables += [_with_event(_lattice(6, order), edge, 0) for edge in edges]
    return np.concatenate(tables)


def least_length(
    routes: np.ndarray, geometry: Geometry, source: np.ndarray, receiver: np.ndarray
) -> np.ndarray:
    """A lower bound on each route's length between two points, exact where it meets no event."""
    first = _image(source, routes[:, SOURCE_CELL], geometry.size)
    last = _image(receiver, routes[:, RECEIVER_CELL], geometry.size)
    to_room = sum(
        np.linalg.norm(point - np.clip(point, 0, geometry.size), axis=1) for point in (first, last)
    )
    return np.maximum(np.linalg.norm(first - last, axis=1), to_room)


def route_gains(routes: np.ndarray, geometry: Geometry, surfaces: Surfaces) -> np.ndarray:
    """The product of the mirror gains met on each route, (routes, bands)."""
    hits = np.zeros((len(routes), len(surfaces.scattering)))
    for cells in routes[:, SOURCE_CELL], routes[:, RECEIVER_CELL]:
        hits[:, 0:6:2] += (np.abs(cells) + (cells < 0)) // 2
        hits[:, 1:6:2] += (np.abs(cells) + (cells > 0)) // 2
    hits[:, 6:] = routes[:, EVENT, None] == np.arange(len(geometry.panels))
    gains = np.exp(hits @ np.log(np.maximum(surfaces.mirror_gain, 1e-30)))
    return np.where(gains > 1e-12, gains, 0)


def _image(point: np.ndarray, cells: np.ndarray, size: np.ndarray) -> np.ndarray:
    return cells * size + np.where(cells % 2, size - point, point)


def _with_event(cells: np.ndarray, event: int, reflections: int) -> np.ndarray:
    orders = np.abs(cells).sum(axis=1) + reflections
    return np.column_stack([cells, np.full(len(cells), event), orders])


@cache
def _lattice(dimensions: int, radius: int) -> np.ndarray:
    """The integer points whose coordinates' sizes sum to at most `radius`."""
    steps = np.arange(-radius, radius + 1)
    points = np.zeros((1, 0), np.int64)
    for _ in range(dimensions):
        old, new = np.nonzero(np.abs(points).sum(axis=1)[:, None] + np.abs(steps) <= radius)
        points = np.column_stack([points[old], steps[new]])
    return points
