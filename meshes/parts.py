"""Closed parts to build objects from: tubes swept along a spine, and their sum."""

from collections.abc import Iterable
from functools import cache, lru_cache

import numpy as np
from numpy.typing import ArrayLike
from trimesh import Trimesh

from echonlos.meshes.refine import refine

Part = tuple[np.ndarray, np.ndarray]
"""Vertices (n, 3) and outward faces (m, 3)."""

EDGE = 0.042
"""The longest edge of a built-in object, in metres: under 5 cm even at its largest size."""
RAISED = 0.95
"""The height of the middle of a letter, sign or cut-out, in metres: that of the default rig."""

X, Y, Z = range(3)


def rotation(axis: int, angles: ArrayLike) -> np.ndarray:
    """Matrices (..., 3, 3) that turn anticlockwise about `X`, `Y` or `Z` by `angles` radians."""
    cos, sin = np.cos(angles), np.sin(angles)
    i, j = (axis + 1) % 3, (axis + 2) % 3
    matrices = np.zeros((*cos.shape, 3, 3))
    matrices[..., axis, axis] = 1
    matrices[..., i, i] = matrices[..., j, j] = cos
    matrices[..., i, j], matrices[..., j, i] = -sin, sin
    return matrices


def spine(frames: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """Points (rings, 3) of a line from the origin that follows the z axes of `frames`.

    `stations` are the rings' distances along it.
    """
    steps = (frames[1:, :, Z] + frames[:-1, :, Z]) * (stations[1:] - stations[:-1])[:, None] / 2
    points = np.zeros((len(frames), 3))
    np.cumsum(steps, axis=0, out=points[1:])
    return points


def tube(
    centres: np.ndarray, frames: np.ndarray, radii: np.ndarray, sides: int, squareness: float = 2.0
) -> Part:
    """A closed tube through rings that follow one another along their z axes.

    Each ring is a superellipse with `radii` (rings, 2) along the x and y axes of its frame;
    a `squareness` of 2 is an ellipse. The first and last rings are single points.
    """
    axes = (frames[..., :2] * radii[:, None, :]).swapaxes(1, 2)
    rings = _ring(sides, squareness) @ axes[1:-1] + centres[1:-1, None]
    vertices = np.concatenate([centres[:1], rings.reshape(-1, 3), centres[-1:]])
    return vertices, _tube_faces(len(rings), sides)


def column(profile: ArrayLike, sides: int, squareness: float = 2.0) -> Part:
    """An upright tube from rows of (height, radius) or (height, radius in x, radius in y)."""
    rows = np.asarray(profile, float)
    centres = rows[:, :1] * [0.0, 0.0, 1.0]
    return tube(centres, np.eye(3), rows[:, [1, -1]], sides, squareness)


def pill(half: ArrayLike, squareness: float, taper: float, sides: int) -> Part:
    """A superellipsoid about the origin with `half` sizes, narrower by `taper` at its top."""
    width, depth, height = np.asarray(half)
    angles = np.linspace(-np.pi / 2, np.pi / 2, 721)
    outward, upward = _superellipse(angles, squareness).T
    outward = outward * (1 - taper * upward)
    # Rings follow one another after a set length, or sooner where the outline turns.
    steps = np.diff(outward) * max(width, depth) + 1j * np.diff(upward) * height
    turns = np.abs(np.gradient(np.unwrap(np.angle(steps))))
    effort = np.append(0, np.cumsum(np.maximum(np.abs(steps) / (0.9 * EDGE), turns / 0.3)))
    rings = np.searchsorted(effort, np.linspace(0, effort[-1], int(effort[-1]) + 2))
    profile = np.column_stack([upward * height, outward * width, outward * depth])
    return column(profile[rings], sides, (squareness + 2) / 2)


def rod(path: ArrayLike, radius: float, sides: int) -> Part:
    """A round bar with flat ends along a path (points, 3) in a plane of constant y."""
    points = np.asarray(path, float)
    along = np.gradient(points, axis=0)
    rings = [0, *range(len(points)), -1]
    frames = rotation(Y, np.arctan2(along[rings, X], along[rings, Z]))
    return tube(points[rings], frames, np.full((len(rings), 2), radius), sides)


def moved(part: Part, shift: ArrayLike, turn: np.ndarray | None = None) -> Part:
    """The part turned about the origin, then shifted."""
    vertices, faces = part
    return (vertices if turn is None else vertices @ turn.T) + shift, faces


def join(parts: Iterable[Part]) -> Trimesh:
    """The parts as one mesh. They may overlap, since buried faces do not echo."""
    vertices, faces = zip(*parts, strict=True)
    offsets = np.cumsum([0, *map(len, vertices[:-1])])
    faces = tuple(part + offset for part, offset in zip(faces, offsets, strict=True))
    return Trimesh(np.concatenate(vertices), np.concatenate(faces), process=False)


def refined(parts: Iterable[Part], max_edge: float = EDGE) -> Part:
    """The parts as one, with no edge over `max_edge`."""
    mesh = join(parts)
    return refine(mesh.vertices, mesh.faces, max_edge)


def bounds(vertices: np.ndarray) -> np.ndarray:
    """The least and greatest corner, (2, 3). Several times faster than reducing along axis 0."""
    by_axis = np.ascontiguousarray(vertices.T)
    return np.array([by_axis.min(axis=1), by_axis.max(axis=1)])


def footing(vertices: np.ndarray) -> np.ndarray:
    """The middle of the bottom of the bounding box: subtract it to stand on the origin."""
    low, high = bounds(vertices)
    return np.array([*(low + high)[:2] / 2, low[Z]])


@lru_cache(maxsize=256)
def _ring(sides: int, squareness: float) -> np.ndarray:
    """A unit superellipse, widened so that its sides straddle the true curve."""
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return _superellipse(angles, squareness) * 2 / (1 + np.cos(np.pi / sides))


def _superellipse(angles: np.ndarray, squareness: float) -> np.ndarray:
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return directions / np.linalg.norm(directions, squareness, axis=1, keepdims=True)


@cache
def _tube_faces(rings: int, sides: int) -> np.ndarray:
    here = 1 + np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(here, -1, axis=1)
    wall = np.stack([here[:-1], beside[:-1], beside[1:], here[:-1], beside[1:], here[1:]], axis=-1)
    bottom = np.column_stack([np.zeros(sides, int), beside[0], here[0]])
    top = np.column_stack([np.full(sides, here.size + 1), here[-1], beside[-1]])
    return np.vstack([bottom, wall.reshape(-1, 3), top])
