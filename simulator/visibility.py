"""Which faces of an object can be seen from a point."""

from functools import cached_property

import numpy as np

from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.simd import SINGLES, any_positive, kernel, load, store, where_positive

_NEAREST_EYE = 1.2
_SKIN = 1e-6
"""The share of its distance by which a face must lie behind another to be hidden."""
_EDGE = 1e-5
_FAR = 30
_TETRAHEDRON = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])


class Shading:
    """Which faces an object hides from each eye."""

    def __init__(self, facets: Facets, enabled: bool) -> None:
        self._facets, self._enabled = facets, enabled
        self._radius = float(np.sqrt(np.einsum("ij,ij->i", facets.vertices, facets.vertices).max()))
        self._known: dict[tuple[float, ...], np.ndarray] = {}

    def seen(self, eyes: np.ndarray) -> np.ndarray:
        """The share (eyes, faces) that nothing hides from `eyes`, in metres from the centre.

        A face that is turned from an eye may still face a transducer beside it, unless buried.
        """
        if not self._enabled:
            return np.ones((len(eyes), len(self._facets.faces)), np.float32)
        shares = np.array([self._from(eye / self._facets.step) for eye in eyes])
        return np.where(shares < 0, self.exposed, shares)

    @cached_property
    def exposed(self) -> np.ndarray:
        """The share of each face that is not buried, and so can be seen from one of four sides."""
        if not self._enabled:
            return np.ones(len(self._facets.faces), np.float32)
        sides = [self._from(eye * _FAR * self._radius) for eye in _TETRAHEDRON]
        return np.asarray(np.abs(np.max(sides, axis=0)))

    def _from(self, eye: np.ndarray) -> np.ndarray:
        if (key := tuple(eye)) not in self._known:
            vertices, faces = self._facets.vertices, self._facets.faces
            self._known[key] = visible_faces(vertices, faces, eye, self._radius)
        return self._known[key]


def visible_faces(
    vertices: np.ndarray, faces: np.ndarray, eye: np.ndarray, radius: float
) -> np.ndarray:
    """The share of each face that nothing hides from `eye`; -1 for one that is turned away.

    The vertices lie within `radius` of the origin. An eye nearer than that is moved back.
    """
    distance = float(np.linalg.norm(eye))
    back = eye / distance if distance else np.array([0.0, 0.0, 1.0])
    # Slanted axes keep the edges of upright objects off the lines of the grid.
    x, y, z = back
    right = np.array([0.9 * y - 0.3 * z, 0.1 * z - 0.9 * x, 0.3 * x - 0.1 * y]) + 1e-9
    right /= np.linalg.norm(right)
    return _visible(vertices, faces, right, back, max(distance, _NEAREST_EYE * radius))


@kernel
def _visible(
    vertices: np.ndarray, faces: np.ndarray, right: np.ndarray, back: np.ndarray, distance: float
) -> np.ndarray:
    up_x = back[1] * right[2] - back[2] * right[1]
    up_y = back[2] * right[0] - back[0] * right[2]
    up_z = back[0] * right[1] - back[1] * right[0]
    u, v, nearness = np.empty(len(vertices)), np.empty(len(vertices)), np.empty(len(vertices))
    u_low = v_low = np.inf
    u_high = v_high = -np.inf
    for i in range(len(vertices)):
        x, y, z = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        nearness[i] = 1 / (distance - x * back[0] - y * back[1] - z * back[2])
        u[i] = (x * right[0] + y * right[1] + z * right[2]) * nearness[i]
        v[i] = (x * up_x + y * up_y + z * up_z) * nearness[i]
        u_low, u_high = min(u_low, u[i]), max(u_high, u[i])
        v_low, v_high = min(v_low, v[i]), max(v_high, v[i])
    side = int(np.sqrt(len(faces))) + 1
    u_scale = (side - 1e-6) / (u_high - u_low + 1e-12)
    v_scale = (side - 1e-6) / (v_high - v_low + 1e-12)
    for i in range(len(vertices)):
        u[i], v[i] = (u[i] - u_low) * u_scale, (v[i] - v_low) * v_scale
        nearness[i] = nearness[i] * distance - 1  # Small, so that float32 holds the skin.

    # Sort three points on each face that is turned to the eye into a grid's cells.
    front, count = np.empty(len(faces), np.uint32), np.uint64(0)
    for face in range(np.uint64(len(faces))):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        front[count] = face
        count += np.uint64((u[b] - u[a]) * (v[c] - v[a]) - (u[c] - u[a]) * (v[b] - v[a]) > 1e-12)
    front = front[:count]
    unsorted, cells = np.empty((len(front), 3, 3), np.float32), np.empty((len(front), 3), np.uint32)
    starts = np.zeros(side * side + 2, np.uint32)
    for i in range(count):
        a, b, c = faces[front[i], 0], faces[front[i], 1], faces[front[i], 2]
        across, along = (u[a] + u[b] + u[c]) / 6, (v[a] + v[b] + v[c]) / 6
        near = (nearness[a] + nearness[b] + nearness[c]) / 6 + _SKIN
        for corner, vertex in (0, a), (1, b), (2, c):
            x, y = across + u[vertex] / 2, along + v[vertex] / 2
            unsorted[i, corner, 0], unsorted[i, corner, 1] = x, y
            unsorted[i, corner, 2] = near + nearness[vertex] / 2
            cells[i, corner] = np.int32(y) * side + np.int32(x)
            starts[cells[i, corner] + np.uint32(2)] += 1
    for cell in range(np.uint64(side * side)):
        starts[cell + np.uint64(2)] += starts[cell + np.uint64(1)]
    width = 3 * len(front) + SINGLES  # Vectors are read past the last point.
    points = np.zeros((5, width), np.float32)
    owners, hidden, following = points[3], points[4], starts[1:]
    for i in range(count):
        for corner in range(3):
            at = following[cells[i, corner]]
            following[cells[i, corner]] += 1
            for axis in range(3):
                points[axis, at] = unsorted[i, corner, axis]
            owners[at] = front[i]

    for cover in front:
        a, b, c = faces[cover, 0], faces[cover, 1], faces[cover, 2]
        ua, va, near = u[a], v[a], nearness[a]
        ub, vb, uc, vc = u[b] - ua, v[b] - va, u[c] - ua, v[c] - va
        scale = 1 / (ub * vc - uc * vb)
        to_b, to_c = nearness[b] - near, nearness[c] - near
        left, after = int(min(ua, u[b], u[c])), int(max(ua, u[b], u[c])) + 1
        for row in range(int(min(va, v[b], v[c])), int(max(va, v[b], v[c])) + 1):
            first, last = (
                starts[np.uint64(row * side + left)],
                starts[np.uint64(row * side + after)],
            )
            for at in range(np.int64(first), np.int64(last), SINGLES):
                du, dv = load(points, at) - ua, load(points, width + at) - va
                s, t = du * (vc * scale) - dv * (uc * scale), dv * (ub * scale) - du * (vb * scale)
                behind = near + s * to_b + t * to_c - load(points, 2 * width + at)
                other = load(owners, at) - cover
                for test in s + _EDGE, t + _EDGE, 1 + _EDGE - s - t, other * other:
                    behind = where_positive(test, behind, 0.0)
                if any_positive(behind):
                    store(hidden, at, where_positive(behind, 1.0, load(hidden, at)))
    thirds = np.full(len(faces), -3, np.float32)
    for i in range(count):
        thirds[front[i]] = 3
    for at in range(np.uint64(3 * len(front))):
        thirds[np.uint32(owners[at])] -= hidden[at]
    return thirds / np.float32(3)
