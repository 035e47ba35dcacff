"""Cutting faces until no edge is longer than a limit."""

import math

import numpy as np

from echonlos.jit import kernel
from echonlos.meshes.repair import edges

_SLACK = 1 + 1e-4
"""An edge that is as long as the limit but for rounding is left whole."""


def refine(
    vertices: np.ndarray, faces: np.ndarray, max_edge: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same surface with no edge over `max_edge` metres, and no T-junctions.

    Each long edge is divided evenly, so the faces on its two sides agree. A face is then cut
    across its narrowest way, again and again, so a sliver costs in proportion to its length.
    The given vertices keep their numbers, and the pieces of a face take its place.
    """
    vertices = np.ascontiguousarray(vertices, np.float64)
    faces = np.ascontiguousarray(faces, np.int64)
    segments = _segments(vertices, faces, max_edge * _SLACK)
    long = np.flatnonzero(segments > 1)
    if not len(long):
        return vertices, faces
    keys = edges(faces, len(vertices))[0][long]
    keys, example, edge = np.unique(keys, return_index=True, return_inverse=True)
    added = segments.ravel()[long[example]] - 1
    first = np.cumsum(added) - added
    share = (np.arange(added.sum()) - np.repeat(first, added) + 1) / np.repeat(added + 1, added)
    low, high = (vertices[end] for end in np.divmod(np.repeat(keys, added), len(vertices)))
    first_point = np.zeros_like(faces)
    first_point.ravel()[long] = len(vertices) + first[edge]
    vertices = np.vstack([vertices, low + share[:, None] * (high - low)])

    room = 8 * len(vertices)
    while True:
        points, pieces = np.empty((room, 3)), np.empty((2 * room + len(faces), 3), np.int64)
        points[: len(vertices)] = vertices
        point_count, piece_count = _cut(
            points, len(vertices), faces, segments, first_point, max_edge * _SLACK, pieces
        )
        if piece_count:
            return points[:point_count].copy(), pieces[:piece_count].copy()
        room *= 4


@kernel(error_model="numpy")
def _distance(points: np.ndarray, a: int, b: int) -> float:
    x, y, z = points[a, 0] - points[b, 0], points[a, 1] - points[b, 1], points[a, 2] - points[b, 2]
    return math.sqrt(x * x + y * y + z * z)


@kernel(error_model="numpy")
def _segments(vertices: np.ndarray, faces: np.ndarray, max_edge: float) -> np.ndarray:
    segments = np.empty(faces.shape, np.int64)
    for face in range(len(faces)):
        for side in range(3):
            length = _distance(vertices, faces[face, side], faces[face, (side + 1) % 3])
            segments[face, side] = int(length / max_edge) + 1
    return segments


@kernel(error_model="numpy")
def _best_chord(points: np.ndarray, ring: np.ndarray, arc: np.ndarray) -> tuple[int, int, float]:
    """The two corners of a convex polygon whose chord is the least share of the way round."""
    count = len(ring)
    arc[0] = 0.0
    for i in range(count):
        arc[i + 1] = arc[i] + _distance(points, ring[i], ring[(i + 1) % count])
    start, end, least = 0, 2, 1.0
    for i in range(count - 2):
        for j in range(i + 2, count if i else count - 1):
            way = arc[j] - arc[i]
            share = _distance(points, ring[i], ring[j]) / min(way, arc[count] - way)
            if share < least - 1e-5:
                start, end, least = i, j, share
    return start, end, least


@kernel(error_model="numpy")
def _cut(
    points: np.ndarray,
    point_count: int,
    faces: np.ndarray,
    segments: np.ndarray,
    first_point: np.ndarray,
    max_edge: float,
    pieces: np.ndarray,
) -> tuple[int, int]:
    """Fill `points` and `pieces`, and return how much of each is used; zeros if they overflow."""
    # Polygons that wait to be cut lie end to end on a stack, each followed by its corner count.
    stack, ring = np.empty(len(points), np.int64), np.empty(len(points), np.int64)
    arc = np.empty(len(points))
    piece_count = 0
    for face in range(len(faces)):
        top = 0
        for side in range(3):
            rising = faces[face, side] < faces[face, (side + 1) % 3]
            inner = segments[face, side] - 1
            stack[top] = faces[face, side]
            for k in range(inner):
                stack[top + 1 + k] = first_point[face, side] + (k if rising else inner - 1 - k)
            top += inner + 1
        stack[top] = top
        top += 1
        while top:
            count = stack[top - 1]
            top -= count + 1
            if max(point_count, top + 3 * count) + count > len(points):
                return 0, 0
            if count == 3:
                if piece_count == len(pieces):
                    return 0, 0
                for k in range(3):
                    pieces[piece_count, k] = stack[top + k]
                piece_count += 1
                continue
            for k in range(count):
                ring[k] = stack[top + k]
            start, end, share = _best_chord(points, ring[:count], arc)
            a, b = ring[start], ring[end]
            inner = int(_distance(points, a, b) / max_edge) if share < 1 else 0
            for k in range(inner):
                for axis in range(3):
                    step = (points[b, axis] - points[a, axis]) / (inner + 1)
                    points[point_count + k, axis] = points[a, axis] + (k + 1) * step
            for half in range(2):
                corners = count - (end - start) + 1 if half else end - start + 1
                for k in range(corners):
                    stack[top + k] = ring[((end if half else start) + k) % count]
                for k in range(inner):
                    stack[top + corners + k] = point_count + (k if half else inner - 1 - k)
                stack[top + corners + inner] = corners + inner
                top += corners + inner + 1
            point_count += inner
    return point_count, piece_count
