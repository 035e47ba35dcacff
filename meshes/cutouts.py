"""A wide family of flat outlines, so that a model can learn to draw shapes and not recall them."""

import numpy as np
from manifold3d import CrossSection, JoinType
from trimesh import Trimesh

from echonlos.meshes.flat import polygon, raised_board
from echonlos.meshes.parts import join

_THINNEST = 0.02
"""Metres. Narrower spikes and bridges are trimmed away."""
_LEAST_AREA = 0.09


def random_cutout(rng: np.random.Generator) -> Trimesh:
    """A board of random outline and thickness, raised like a letter."""
    return join([raised_board(random_outline(rng), rng.uniform(0.005, 0.03))])


def random_outline(rng: np.random.Generator) -> CrossSection:
    """One piece, up to 1.1 m across: strokes, or a polygon, blob or slab with holes and notches."""
    while True:
        height = rng.uniform(0.6, 0.95)
        size = np.array([height * rng.uniform(0.65, 1.15), height])
        kind = rng.random()
        if kind < 0.5:
            section = _strokes(rng, size)
        elif kind < 0.68:
            section = _pierced(rng, _fitted(_polygon(rng), size), rng.choice([0, 0, 1, 2]))
        elif kind < 0.82:
            section = _pierced(rng, _fitted(_blob(rng), size), rng.choice([0, 0, 1, 2]))
        else:
            slab = CrossSection.square((height * rng.uniform(0.3, 1.1), height), True)
            section = _pierced(rng, slab, int(rng.integers(1, 6)))
        if rng.random() < 0.2:
            section = section.rotate(rng.uniform(0, 360))
        trimmed = section.offset(-_THINNEST / 2, JoinType.Miter).offset(
            _THINNEST / 2, JoinType.Miter
        )
        piece = max(trimmed.decompose(), key=CrossSection.area, default=CrossSection())
        if piece.area() > _LEAST_AREA and np.ptp(np.reshape(piece.bounds(), (2, 2)), 0).max() < 1.1:
            return piece


def _fitted(corners: np.ndarray, size: np.ndarray) -> CrossSection:
    return CrossSection.even_odd([corners * size / np.ptp(corners, axis=0)])


def _polygon(rng: np.random.Generator) -> np.ndarray:
    count = rng.choice([3, 3, 4, 4, 5, 6, 7, 8, 10])
    level = np.pi / count + rng.choice([-1, 1]) * np.pi / 2
    corners = polygon(count, 1.0, level if rng.random() < 0.5 else rng.uniform(0, 2 * np.pi))
    return corners * (1 - rng.uniform(0.05, 0.6) * rng.random((count, 1)))


def _blob(rng: np.random.Generator) -> np.ndarray:
    angles, orders = np.linspace(0, 2 * np.pi, 72, endpoint=False), np.arange(2, 7)[:, None]
    waves = rng.standard_normal((5, 1)) * np.cos(orders * angles + rng.uniform(0, 7, (5, 1)))
    return polygon(72, 1.0) * np.exp(rng.uniform(0, 0.45) * (waves / orders).sum(axis=0))[:, None]


def _pierced(rng: np.random.Generator, section: CrossSection, cuts: int) -> CrossSection:
    """The section less some round, square or three-cornered bites, in its edge or its middle."""
    (outline, *_), size = section.to_polygons(), np.ptp(np.reshape(section.bounds(), (2, 2)), 0)
    for _ in range(cuts):
        if rng.random() < 0.65:
            side = rng.integers(len(outline))
            centre = outline[side] + rng.random() * (outline[side - 1] - outline[side])
        else:
            centre = outline.mean(axis=0) + size * rng.uniform(-0.2, 0.2, 2)
        corners = rng.choice([3, 4, 4, 32])
        bite = polygon(corners, 1.0, np.pi / 4 if corners == 4 else rng.uniform(0, 7))
        section -= CrossSection([centre + bite * rng.uniform(0.05, 0.3 * size.max(), 2)])
    return section


def _strokes(rng: np.random.Generator, size: np.ndarray) -> CrossSection:
    """Bars, bends and loops of about one width, each starting on an earlier one."""
    width = rng.triangular(0.07, 0.18, 0.23)
    reach = np.maximum(size - width, 0.15) / 2
    bent, square = rng.choice([0.0, 0.0, 0.3, 0.7]), rng.choice([0.0, 0.7, 1.0])

    def anchor() -> np.ndarray:
        return np.where(rng.random(2) < 0.85, rng.choice([-1.0, 1.0], 2), rng.uniform(-1, 1, 2))

    section, joints = CrossSection(), [anchor()]
    for _ in range(rng.integers(2, 6)):
        start = end = joints[-1 if rng.random() < 0.5 else rng.integers(len(joints))]
        for _ in range(20):
            kept = (np.arange(2) == rng.integers(2)) & (rng.random() < square)
            end = np.where(kept, start, anchor())
            if np.linalg.norm(end - joints, axis=1).min() > 0.7:
                break
        else:
            continue
        if rng.random() < bent:
            path = _arc(start, end, rng.choice([-1, 1]) * rng.uniform(0.6, 2.2))
            if rng.random() < 0.25:
                path = _arc(start, end, np.pi / 2, turns=2)
        else:
            path = np.linspace(start, end, 3)
        joints += [path[len(path) // 2], path[-1]]
        section += _band(path * reach, width * rng.uniform(0.8, 1.1))
    return section


def _arc(start: np.ndarray, end: np.ndarray, half_angle: float, turns: int = 1) -> np.ndarray:
    """Points of a circular arc from `start` to `end`, and as far again for each further turn."""
    angles = half_angle * np.linspace(0, 2 * turns, 24 * turns + 1)
    chords = (np.exp(1j * angles) - 1) / (np.exp(2j * half_angle) - 1)
    points = complex(*start) + complex(*(end - start)) * chords
    return np.column_stack([points.real, points.imag])


def _band(path: np.ndarray, width: float) -> CrossSection:
    """A stroke along `path` with square ends."""
    along = np.gradient(path, axis=0)
    along *= width / 2 / np.linalg.norm(along, axis=1, keepdims=True)
    path = np.vstack([path[0] - along[0], path[1:-1], path[-1] + along[-1]])
    across = along[:, ::-1] * [1, -1]
    return CrossSection([np.vstack([path + across, (path - across)[::-1]])])
