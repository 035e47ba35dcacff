"""Thinning out meshes that are far finer than sound can tell."""

import numpy as np
from manifold3d import Manifold, Mesh64
from scipy.spatial import KDTree

from echonlos.meshes.parts import Part, bounds
from echonlos.meshes.refine import refine
from echonlos.meshes.repair import edges, used_only

TOLERANCE = 1e-4
"""Metres. An echo off a surface that moves this far changes by 4 degrees of phase at 20 kHz."""
_PROBE = 0.02


def simplify(vertices: np.ndarray, faces: np.ndarray) -> Part:
    """Fewer faces within about `TOLERANCE` of a mesh whose parts are each wound one way.

    The simplifier deletes foils thinner than its tolerance. If that, or anything else, leaves a
    vertex more than about a centimetre from the new surface, the mesh is returned as it is.
    """
    # The simplifier takes only closed surfaces, so every rim is joined to a distant point for now.
    low, high = bounds(vertices)
    apex = high + np.linalg.norm(high - low) * np.array([0.61, 0.83, 1.07])
    ends, starts = _rims(faces, len(vertices))
    cone = np.column_stack([starts, ends, np.full(len(starts), len(vertices))])
    closed = Mesh64(np.vstack([vertices, apex]), np.vstack([faces, cone]).astype(np.uint64))
    # It bounds a sum over nearby planes; the surface itself moves about half as far.
    result = Manifold(closed).simplify(2 * TOLERANCE).to_mesh64()

    points, kept = np.array(result.vert_properties), np.array(result.tri_verts, np.int64)
    outside = np.any(points > high + 100 * TOLERANCE, axis=1)
    simple = used_only(points, kept[~outside[kept].any(axis=1)])
    gaps = KDTree(refine(*simple, _PROBE)[0]).query(vertices, distance_upper_bound=_PROBE)[0]
    return simple if gaps.max() < _PROBE / np.sqrt(3) + 5 * TOLERANCE else (vertices, faces)


def _rims(faces: np.ndarray, vertex_count: int) -> tuple[np.ndarray, np.ndarray]:
    """The starts and ends of edges that no other edge runs back along."""
    keys, direction = edges(faces, vertex_count)
    keys, edge = np.unique(keys, return_inverse=True)
    balance = np.bincount(edge, direction).astype(int)
    low, high = np.divmod(np.repeat(keys, np.abs(balance)), vertex_count)
    rising = np.repeat(balance > 0, np.abs(balance))
    return np.where(rising, low, high), np.where(rising, high, low)
