"""Making any triangle mesh fit to scatter sound."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from trimesh import Trimesh

from echonlos.errors import InputError

WELD = 1e-6
"""Vertices that round to the same multiple of this many metres are one."""
_LEAST_AREA = 1e-14
_NO_AREA = "no face of the mesh has any area; if it is very small, check --units"


def prepare(part: tuple[np.ndarray, np.ndarray]) -> Trimesh:
    """A copy whose closed parts face outward and whose open parts have faces on both sides.

    Repeated faces and faces of no area are dropped. Vertices and faces come out in an order that
    depends on the shape alone, with neighbours near each other.
    """
    return two_sided(*orient(*weld(*part)))


def weld(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join coincident vertices, order them along a space-filling curve, and list each face once.

    The faces lose their winding, which `orient` then works out afresh.
    """
    vertices, faces = np.asarray(vertices, np.float64), np.asarray(faces, np.int64)
    if not faces.size:
        raise InputError("the mesh has no faces; a point cloud or a drawing cannot echo")
    if faces.min() < 0 or faces.max() >= len(vertices):
        raise InputError(f"a face of the mesh names a vertex outside the {len(vertices)} it has")
    vertices, faces = used_only(vertices, faces)
    if not np.all(np.abs(vertices) < 1e9):
        raise InputError("the mesh has coordinates that are not finite numbers of metres")
    cells = np.round((vertices - vertices.min(axis=0)) / WELD).astype(np.int64)
    kept, numbers = _distinct_rows(np.column_stack([_curve_position(cells), cells]))
    faces = np.sort(numbers[faces], axis=1)
    faces = faces[(faces[:, 0] < faces[:, 1]) & (faces[:, 1] < faces[:, 2])]
    if not len(faces):
        raise InputError(_NO_AREA)
    return used_only(vertices[kept], faces[_distinct_rows(faces)[0]])


def orient(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wind each part of a welded mesh one way, outward if it is closed.

    Returns the vertices, the faces, and for each face whether its part is closed.
    """
    count = len(faces)
    keys, direction = edges(faces, len(vertices))
    order = np.argsort(keys, kind="stable")
    _, first, sharers = np.unique(keys[order], return_index=True, return_counts=True)
    one, other = order[first[sharers == 2]], order[first[sharers == 2] + 1]

    # Each face is two nodes, as it is and turned over. Neighbours link the nodes that agree.
    clash = (direction[one] == direction[other]) * count
    rows = np.concatenate([one // 3, one // 3 + count])
    columns = np.concatenate([other // 3 + clash, other // 3 + count - clash])
    links = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count, 2 * count))
    as_is, turned = connected_components(links, directed=False)[1].reshape(2, count)
    part, sign = np.minimum(as_is, turned), np.where(as_is <= turned, 1, -1)

    # A part is closed when it runs along each of its edges as often one way as the other.
    edge = np.repeat(np.arange(len(first)), sharers)
    uses, use = np.unique(edge * 2 * count + part[order // 3], return_inverse=True)
    balance = np.bincount(use, direction[order] * sign[order // 3])
    closed = ~np.isin(part, uses[balance != 0] % (2 * count)) & (as_is != turned)

    a, b, c = (vertices - vertices.mean(axis=0))[faces.T]
    volume = np.bincount(part, sign * np.einsum("ij,ij->i", a, np.cross(b, c)))
    inward = (sign < 0) != (volume[part] < 0)
    return vertices, np.where(inward[:, None], faces[:, ::-1], faces), closed


def two_sided(vertices: np.ndarray, faces: np.ndarray, closed: np.ndarray) -> Trimesh:
    """The mesh with a back to each face that is not `closed`, and no face without area."""
    solid = areas(vertices, faces) > _LEAST_AREA
    if not solid.any():
        raise InputError(_NO_AREA)
    faces = np.vstack([faces[solid], faces[solid & ~closed, ::-1]])
    return Trimesh(*used_only(vertices, faces), process=False)


def areas(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The area of each face."""
    a, b, c = np.asarray(vertices)[faces.T]
    return np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2


def edges(faces: np.ndarray, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each side of each face: low * `vertex_count` + high, and +1 if it runs low to high."""
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    keys = np.minimum(starts, ends) * vertex_count + np.maximum(starts, ends)
    return keys, np.sign(ends - starts)


def used_only(vertices: np.ndarray, faces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mesh without the vertices that no face names."""
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    return vertices[used], (np.cumsum(used) - 1)[faces]


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An index of each distinct row, in sorted order, and every row's place among those."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), bool)
    is_new[1:] = np.diff(rows[order], axis=0).any(axis=1)
    places = np.empty(len(rows), np.int64)
    places[order] = np.cumsum(is_new) - 1
    return order[is_new], places


def _curve_position(cells: np.ndarray) -> np.ndarray:
    """Morton codes on a grid of 127 cells a side: a prime, so that few points lie on a border."""
    coarse = cells * 127 // (cells.max() + 1)
    return sum((coarse >> bit & 1) << 3 * bit for bit in range(7)) @ np.array([1, 2, 4])
