"""Flat objects cut from a board."""

import numpy as np
from manifold3d import CrossSection, triangulate
from numpy.typing import ArrayLike
from scipy.spatial import Delaunay, KDTree
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.jit import kernel
from echonlos.meshes.parts import EDGE, RAISED, Part, X, bounds, join, moved, rotation
from echonlos.meshes.refine import refine
from echonlos.meshes.repair import used_only

SAGITTA = 3e-4
"""How far a straight side may stray from a curved outline, in metres."""
_SPACING = 0.85 * EDGE


def extrude(outline: ArrayLike, thickness: float) -> Trimesh:
    """A board that lies on z = 0, cut to `outline`: (n, 2) corners in metres, either way round."""
    corners = np.array(outline, float)
    if corners.ndim != 2 or corners.shape[1] != 2 or not np.isfinite(corners).all():
        raise InputError(f"an outline is (n, 2) finite numbers; this has shape {corners.shape}")
    if not 0 < thickness < np.inf:
        raise InputError(f"a board's thickness must be above zero, not {thickness}")
    section = CrossSection.even_odd([corners])
    if section.is_empty():
        raise InputError("the outline encloses no area")
    return join([_board(section, thickness)])


def raised_board(section: CrossSection, thickness: float) -> Part:
    """An upright board that faces -y, with the middle of its bounding box at the rig's height."""
    board = _board(section.simplify(SAGITTA), thickness)
    centred = moved(board, -bounds(board[0]).mean(axis=0))
    return moved(centred, [0.0, 0.0, RAISED], rotation(X, np.pi / 2))


def polygon(corners: int, radius: float, turn: float = 0.0) -> np.ndarray:
    """A regular polygon (corners, 2), anticlockwise, with its first corner at `turn` radians."""
    angles = turn + np.arange(corners) * 2 * np.pi / corners
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def _board(section: CrossSection, thickness: float) -> Part:
    outlines = [_divided(outline) for outline in section.to_polygons()]
    here = np.arange(sum(map(len, outlines)))
    loops = np.split(here, np.cumsum([len(outline) for outline in outlines])[:-1])
    ahead = np.concatenate([np.roll(loop, -1) for loop in loops])
    points, top = _lattice_faces(np.vstack(outlines), ahead)
    if not _follows_outline(top, ahead):
        top = triangulate(outlines)
    flat, top = refine(np.pad(points, [(0, 0), (0, 1)]), top, EDGE)
    count = len(flat)
    rim = np.column_stack([here, ahead, ahead + count, here, ahead + count, here + count])
    vertices = np.vstack([flat, flat + np.array([0.0, 0.0, thickness])])
    return used_only(vertices, np.vstack([top + count, rim.reshape(-1, 3), top[:, ::-1]]))


def _divided(outline: np.ndarray) -> np.ndarray:
    """The outline with its long sides divided."""
    sides = np.roll(outline, -1, axis=0) - outline
    counts = (np.linalg.norm(sides, axis=1) / _SPACING).astype(int) + 1
    side = np.repeat(np.arange(len(outline)), counts)
    share = (np.arange(len(side)) - (np.cumsum(counts) - counts)[side]) / counts[side]
    return outline[side] + share[:, None] * sides[side]


def _lattice_faces(corners: np.ndarray, ahead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Delaunay triangles over the outline's corners and a lattice: half as many as ear clipping."""
    (left, bottom), (right, top) = corners.min(axis=0), corners.max(axis=0)
    x, y = np.meshgrid(np.arange(left, right, _SPACING), np.arange(bottom, top, 0.866 * _SPACING))
    x[::2] += _SPACING / 2
    lattice = np.column_stack([x.ravel(), y.ravel()])
    lattice = lattice[_inside(lattice, corners, ahead)]
    lattice = lattice[KDTree(corners).query(lattice)[0] > 0.5 * _SPACING]
    # A distant frame keeps straight runs of corners off the hull, where they would form slivers.
    frame = corners.mean(axis=0) + polygon(4, 3 * (right - left + top - bottom))
    points = np.vstack([corners, lattice, frame])
    faces = Delaunay(points).simplices.astype(np.int64)
    return points, faces[_inside(points[faces].mean(axis=1), corners, ahead)]


def _follows_outline(faces: np.ndarray, ahead: np.ndarray) -> bool:
    """Whether every side of the outline is an edge. At a crack or a spike one may be crossed."""
    starts, ends = faces.ravel(), faces[:, [1, 2, 0]].ravel()
    on_outline = starts < len(ahead)
    return np.count_nonzero(ahead[starts[on_outline]] == ends[on_outline]) == len(ahead)


@kernel(error_model="numpy")
def _inside(points: np.ndarray, corners: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    inside = np.zeros(len(points), np.bool_)
    for side in range(len(corners)):
        x0, y0 = corners[side, 0], corners[side, 1]
        x1, y1 = corners[ahead[side], 0], corners[ahead[side], 1]
        for index in range(len(points)):
            x, y = points[index, 0], points[index, 1]
            if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
                inside[index] = not inside[index]
    return inside
