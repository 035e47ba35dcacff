"""From a file's polygons to triangles, within the limit on faces."""

from collections.abc import Iterable, Sequence

import numpy as np
from manifold3d import triangulate

from echonlos.errors import InputError

MAX_FACES = 2_000_000


def check_face_count(count: int) -> None:
    """Refuse a mesh that is over the limit."""
    if count > MAX_FACES:
        raise InputError(f"it has over {MAX_FACES:,} faces, which is the limit; decimate it first")


def by_corner_count(polygons: Iterable[Sequence[float]]) -> list[np.ndarray]:
    """An array (n, corners) for each number of corners."""
    groups: dict[int, list[Sequence[float]]] = {}
    for polygon in polygons:
        groups.setdefault(len(polygon), []).append(polygon)
    return [np.array(group, float) for group in groups.values()]


def to_triangles(vertices: np.ndarray, groups: list[np.ndarray]) -> np.ndarray:
    """Faces (n, 3) that cover polygons, concave ones too. Lines and points are dropped."""
    groups = [group for group in groups if group.shape[1] > 2]
    check_face_count(sum(group.size - 2 * len(group) for group in groups))
    if not all(np.all((group >= 0) & (group < len(vertices))) for group in groups):
        raise InputError(f"a face names a vertex that is not among the file's {len(vertices):,}")
    faces = [_cover(vertices, group.astype(np.int64)) for group in groups]
    return np.vstack([np.empty((0, 3), np.int64), *faces])


def _cover(vertices: np.ndarray, polygons: np.ndarray) -> np.ndarray:
    """A fan where that stays inside the polygon, and ear clipping elsewhere."""
    corners = polygons.shape[1]
    fans = polygons[:, [[0, k, k + 1] for k in range(1, corners - 1)]]
    if corners > 3:
        a, b, c = np.moveaxis(np.nan_to_num(vertices, posinf=0, neginf=0)[fans], 2, 0)
        areas = np.cross(b - a, c - a)
        normals = areas.sum(axis=1)
        for index in np.flatnonzero((np.einsum("ijk,ik->ij", areas, normals) < 0).any(axis=1)):
            axis = np.abs(normals[index]).argmax()
            plane = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normals[index, axis] > 0 else -1]
            outline = np.vstack([a[index, :1], b[index], c[index, -1:]])[:, plane]
            fans[index] = polygons[index, triangulate([np.ascontiguousarray(outline)])]
    return fans.reshape(-1, 3)
