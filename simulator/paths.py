"""Which routes are open between two points, how long they are and how they leave and arrive.

Edges follow the uniform theory of diffraction for a rigid half-plane (Kouyoumjian and Pathak,
1974), to first order: a path bends once at most, and other panels block it outright.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from echonlos.simulator.geometry import Geometry
from echonlos.simulator.phasors import inlined
from echonlos.simulator.routes import EVENT, ORDER
from echonlos.simulator.simd import kernel

Vector = tuple[float, float, float]

_NUDGE = 1e-9
"""Moves a point along its path, so that one on the seam of two cells counts in just one."""


class Paths(NamedTuple):
    """Open paths from several sources to one receiver."""

    source: np.ndarray  # (paths,)
    route: np.ndarray  # (paths,)
    length: np.ndarray  # (paths,), m
    departure: np.ndarray  # (paths, 3), the unit vector along which sound leaves the source
    arrival: np.ndarray  # (paths, 3), the unit vector from the receiver toward the coming sound
    clearance: np.ndarray  # (paths, 2); see `gains.edge_table`. Zero without an edge


class Limits(NamedTuple):
    """Which paths to keep."""

    longest: float  # m, for every path
    sure_order: int  # paths of this many reflections or fewer need pass nothing else
    early_length: float  # m, for the other paths
    clearance: float  # for the other paths that bend: the largest that counts


def find_paths(
    routes: np.ndarray,
    geometry: Geometry,
    sources: np.ndarray,
    receiver: np.ndarray,
    limits: Limits,
) -> Paths:
    """The open paths along `routes` from each of `sources` (n, 3) to `receiver`."""
    most = len(routes) * len(sources)
    paths = Paths(
        np.empty(most, np.int32),
        np.empty(most, np.int32),
        np.empty(most),
        np.empty((most, 3), np.float32),
        np.empty((most, 3), np.float32),
        np.empty((most, 2), np.float32),
    )
    size, panels, edges, _ = geometry
    sources = np.ascontiguousarray(sources)
    count = _find(routes, size, panels, edges, sources, tuple(receiver), *limits, *paths)
    return Paths(*(column[:count] for column in paths))


def apparent_sources(
    routes: np.ndarray, geometry: Geometry, sources: np.ndarray, receiver: np.ndarray
) -> np.ndarray:
    """Where each source seems to be from near `receiver`, (routes, sources, 4), open or not.

    A row (x, y, z, e) puts a point p at sqrt((|p_xy - (x, y)| + e)^2 + (p_z - z)^2) from the
    source. That is exact for images, where e = 0, and round a vertical edge, where e is the
    source's distance from it. Over a top edge it is exact at `receiver` and close near it.
    """
    size, panels, edges, _ = geometry
    return _apparent(routes, size, panels, edges, np.ascontiguousarray(sources), tuple(receiver))


@inlined
def _row(table: np.ndarray, row: int, column: int) -> Vector:
    return table[row, column], table[row, column + 1], table[row, column + 2]


@inlined
def _along(start: Vector, direction: Vector, amount: float) -> Vector:
    return (
        start[0] + amount * direction[0],
        start[1] + amount * direction[1],
        start[2] + amount * direction[2],
    )


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _mirror(x: float, cell: Any, side: float) -> float:
    return (cell + 1) * side - x if cell & 1 else cell * side + x


@inlined
def _image(point: Vector, cell: Vector, size: np.ndarray) -> Vector:
    return (
        _mirror(point[0], cell[0], size[0]),
        _mirror(point[1], cell[1], size[1]),
        _mirror(point[2], cell[2], size[2]),
    )


@kernel
def _is_blocked(
    start: Vector, cell: Vector, end: Vector, size: np.ndarray, panels: np.ndarray
) -> bool:
    """Whether an image of a panel cuts the line from `start`, in `cell`, to `end`, in the room."""
    dx, dy, dz = _along(end, start, -1.0)
    for p in range(len(panels)):
        for i in range(min(int(cell[0]), 0), max(int(cell[0]), 0) + 1):
            x = _mirror(panels[p, 0], i, size[0]) - start[0]
            wide_x = panels[p, 2] * panels[p, 4] * (1 - 2 * (i & 1))
            for j in range(min(int(cell[1]), 0), max(int(cell[1]), 0) + 1):
                y = _mirror(panels[p, 1], j, size[1]) - start[1]
                wide_y = panels[p, 3] * panels[p, 4] * (1 - 2 * (j & 1))
                scale = 1 / (dx * wide_y - dy * wide_x)
                share = (x * wide_y - y * wide_x) * scale
                if 1e-7 < share < 1 - 1e-7 and 0 <= (x * dy - y * dx) * scale <= 1:
                    z = (start[2] + share * dz) % (2 * size[2])
                    if min(z, 2 * size[2] - z) < panels[p, 5]:
                        return True
    return False


@kernel
def _reflect(
    a: Vector, b: Vector, panels: np.ndarray, p: int, ceiling: float
) -> tuple[bool, Vector, Vector]:
    """Whether a panel mirrors `a` to `b`, the point at which it would, and the image of `a`."""
    corner = (panels[p, 0], panels[p, 1], 0.0)
    normal = (-panels[p, 3], panels[p, 2], 0.0)
    from_a = _dot(_along(a, corner, -1.0), normal)
    from_b = _dot(_along(b, corner, -1.0), normal)
    image = _along(a, normal, -2 * from_a)
    point = _along(image, _along(b, image, -1.0), from_a / (from_a + from_b) + _NUDGE)
    across = _dot(_along(point, corner, -1.0), (panels[p, 2], panels[p, 3], 0.0))
    inside = 0 <= across <= panels[p, 4] and 0 <= point[2] < min(panels[p, 5], ceiling)
    return from_a * from_b > 0 and inside, point, image


@kernel
def _about_edge(point: Vector, edges: np.ndarray, e: int) -> Vector:
    """Coordinates along an edge, into its panel, and along the panel's normal."""
    offset = _along(point, _row(edges, e, 0), -1.0)
    u, v = _row(edges, e, 3), _row(edges, e, 6)
    normal = (u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0])
    return _dot(offset, u), _dot(offset, v), _dot(offset, normal)


@kernel
def _bend(
    a: Vector, b: Vector, edges: np.ndarray, e: int
) -> tuple[bool, Vector, float, float, float]:
    """The shortest way from `a` to `b` by an edge: whether on it, its point, length and radii."""
    at_a, x_a, y_a = _about_edge(a, edges, e)
    at_b, x_b, y_b = _about_edge(b, edges, e)
    radius_a, radius_b = math.sqrt(x_a**2 + y_a**2) + 1e-12, math.sqrt(x_b**2 + y_b**2) + 1e-12
    at = at_a + (at_b - at_a) * (radius_a / (radius_a + radius_b) + _NUDGE)
    length = math.sqrt((radius_a + radius_b) ** 2 + (at_a - at_b) ** 2)
    point = _along(_row(edges, e, 0), _row(edges, e, 3), at)
    return 0 <= at < edges[e, 9], point, length, radius_a, radius_b


@kernel
def _half_angle(point: Vector, edges: np.ndarray, e: int, radius: float) -> tuple[float, float]:
    """The cosine and sine of half the angle, 0 to 2 pi, from an edge's panel round to `point`."""
    _, x, y = _about_edge(point, edges, e)
    large = math.sqrt((radius + abs(x)) / (2 * radius))
    small = abs(y) / (2 * radius * large)
    sign = 1.0 if y >= 0 else -1.0
    return (sign * large, small) if x > 0 else (sign * small, large)


@inlined
def _flips(cell: Vector) -> Vector:
    """The signs that turn a direction in `cell` into one in the room."""
    return 1.0 - 2 * (int(cell[0]) & 1), 1.0 - 2 * (int(cell[1]) & 1), 1.0 - 2 * (int(cell[2]) & 1)


@inlined
def _flipped(line: Vector, flips: Vector) -> Vector:
    return line[0] * flips[0], line[1] * flips[1], line[2] * flips[2]


@inlined
def _put(out: np.ndarray, row: Any, line: Vector, scale: float) -> None:
    out[row, 0], out[row, 1], out[row, 2] = line[0] * scale, line[1] * scale, line[2] * scale


@kernel
def _find(
    routes: np.ndarray,
    size: np.ndarray,
    panels: np.ndarray,
    edges: np.ndarray,
    sources: np.ndarray,
    receiver: Vector,
    longest: float,
    sure_order: int,
    early_length: float,
    most_clearance: float,
    source_out: np.ndarray,
    route_out: np.ndarray,
    length_out: np.ndarray,
    departure: np.ndarray,
    arrival: np.ndarray,
    clearance: np.ndarray,
) -> int:
    count = np.uint64(0)
    for route in range(len(routes)):
        cell_a, cell_b, event = _row(routes, route, 0), _row(routes, route, 3), routes[route, EVENT]
        sure = routes[route, ORDER] <= sure_order
        limit = longest if sure else min(longest, early_length)
        b = _image(receiver, cell_b, size)
        origin, flips_a, flips_b = (
            _image((0.0, 0.0, 0.0), cell_a, size),
            _flips(cell_a),
            _flips(cell_b),
        )
        for source in range(len(sources)):
            a = _along(origin, _flipped(_row(sources, source, 0), flips_a), 1.0)
            direct = mirrored = 0.0
            if event < len(panels):
                found, point, image = True, b, a
                if event >= 0:
                    found, point, image = _reflect(a, b, panels, event, size[2])
                line = _along(b, image, -1.0)
                length = math.sqrt(_dot(line, line)) + 1e-15
                if not found or length > limit:
                    continue
            else:
                e = event - len(panels)
                found, point, length, radius_a, radius_b = _bend(a, b, edges, e)
                if not found or length > limit:
                    continue
                cos_a, sin_a = _half_angle(a, edges, e, radius_a)
                cos_b, sin_b = _half_angle(b, edges, e, radius_b)
                scale = math.sqrt(2 * radius_a * radius_b / length)
                direct = scale * (cos_a * cos_b + sin_a * sin_b)
                mirrored = scale * (cos_a * cos_b - sin_a * sin_b)
                if not sure and min(abs(direct), abs(mirrored)) > most_clearance:
                    continue
            if len(panels) and (
                _is_blocked(a, cell_a, point, size, panels)
                or (event >= 0 and _is_blocked(b, cell_b, point, size, panels))
            ):
                continue
            source_out[count], route_out[count], length_out[count] = source, route, length
            out = _along(point, a, -1.0)
            back, leaving = out, 1 / length
            coming = -leaving
            if event >= 0:
                back = _along(point, b, -1.0)
                leaving = 1 / math.sqrt(_dot(out, out) + 1e-30)
                coming = 1 / math.sqrt(_dot(back, back) + 1e-30)
            _put(departure, count, _flipped(out, flips_a), leaving)
            _put(arrival, count, _flipped(back, flips_b), coming)
            clearance[count, 0], clearance[count, 1] = direct, mirrored
            count += np.uint64(1)
    return int(count)


@kernel
def _apparent(
    routes: np.ndarray,
    size: np.ndarray,
    panels: np.ndarray,
    edges: np.ndarray,
    sources: np.ndarray,
    receiver: Vector,
) -> np.ndarray:
    out = np.zeros((len(routes), len(sources), 4))
    for route in range(len(routes)):
        cell_a, cell_b, event = _row(routes, route, 0), _row(routes, route, 3), routes[route, EVENT]
        b = _image(receiver, cell_b, size)
        for source in range(len(sources)):
            seen = a = _image(_row(sources, source, 0), cell_a, size)
            if 0 <= event < len(panels):
                seen = _reflect(a, b, panels, event, size[2])[2]
            elif event >= 0:
                e = event - len(panels)
                _, point, length, radius_a, _ = _bend(a, b, edges, e)
                if edges[e, 5]:
                    seen = (point[0], point[1], a[2])
                    out[route, source, 3] = radius_a
                else:
                    line = _along(point, b, -1.0)
                    seen = _along(b, line, length / math.sqrt(_dot(line, line)))
            for axis in range(3):
                cell = cell_b[axis]
                out[route, source, axis] = _mirror(
                    seen[axis], cell if int(cell) & 1 else -cell, size[axis]
                )
    return out
