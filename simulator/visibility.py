"""Which faces of an object can be seen from a point."""

import numpy as np

from echonlos.simulator.simd import kernel

_NEAREST_EYE = 1.2
_SKIN = 1e-6


def visible_faces(
    vertices: np.ndarray, faces: np.ndarray, eye: np.ndarray, radius: float
) -> np.ndarray:
    """Whether each face is turned to `eye` with nothing before its centroid.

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

    # Sort the centroids of the faces that are turned to the eye into a grid's cells.
    front, cells = np.empty(len(faces), np.int64), np.empty(len(faces), np.int64)
    starts, count = np.zeros(side * side + 2, np.int64), 0
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        if (u[b] - u[a]) * (v[c] - v[a]) - (u[c] - u[a]) * (v[b] - v[a]) > 1e-12:
            front[count] = face
            cells[count] = int((v[a] + v[b] + v[c]) / 3) * side + int((u[a] + u[b] + u[c]) / 3)
            starts[cells[count] + 2] += 1
            count += 1
    for cell in range(side * side):
        starts[cell + 2] += starts[cell + 1]
    points, owners = np.empty((count, 3)), np.empty(count, np.int64)
    for i in range(count):
        a, b, c = faces[front[i], 0], faces[front[i], 1], faces[front[i], 2]
        at = starts[cells[i] + 1]
        starts[cells[i] + 1] += 1
        points[at, 0], points[at, 1] = (u[a] + u[b] + u[c]) / 3, (v[a] + v[b] + v[c]) / 3
        points[at, 2] = (nearness[a] + nearness[b] + nearness[c]) / 3 * (1 + _SKIN)
        owners[at] = front[i]

    hidden = np.zeros(count, np.bool_)
    for i in range(count):
        a, b, c = faces[front[i], 0], faces[front[i], 1], faces[front[i], 2]
        ua, va, near = u[a], v[a], nearness[a]
        ub, vb, uc, vc = u[b] - ua, v[b] - va, u[c] - ua, v[c] - va
        scale = 1 / (ub * vc - uc * vb)
        to_b, to_c = nearness[b] - near, nearness[c] - near
        left, after = int(min(ua, u[b], u[c])), int(max(ua, u[b], u[c])) + 1
        for row in range(int(min(va, v[b], v[c])), int(max(va, v[b], v[c])) + 1):
            for at in range(starts[row * side + left], starts[row * side + after]):
                du, dv = points[at, 0] - ua, points[at, 1] - va
                s, t = (du * vc - dv * uc) * scale, (dv * ub - du * vb) * scale
                inside = min(s, t, 1 - s - t) > -1e-9
                hidden[at] |= inside & (near + s * to_b + t * to_c > points[at, 2])
    seen = np.zeros(len(faces), np.bool_)
    for at in range(count):
        seen[owners[at]] = not hidden[at]
    return seen
