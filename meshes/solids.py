"""A wide family of solid things, from the size of a bucket to that of a person."""

import numpy as np
from trimesh import Trimesh

from echonlos.meshes.cutouts import random_outline
from echonlos.meshes.flat import raised_board
from echonlos.meshes.parts import (
    EDGE,
    Part,
    X,
    Y,
    Z,
    column,
    footing,
    join,
    moved,
    pill,
    refined,
    rotation,
    spine,
    tube,
)
from echonlos.meshes.props import pole


def random_solid(rng: np.random.Generator) -> Trimesh:
    """A body with limbs, a stack of boxes, drums and blobs, or a cut-out on a pole."""
    kind = rng.random()
    parts = _limbed(rng) if kind < 0.5 else _stack(rng) if kind < 0.78 else _on_a_pole(rng)
    whole = refined(parts, 1.2 * EDGE)
    return join([moved(whole, -footing(whole[0]))])


def _limbed(rng: np.random.Generator) -> list[Part]:
    half = rng.uniform([0.11, 0.07, 0.2], [0.22, 0.15, 0.4])
    clearance = rng.triangular(0.3, 0.85, 0.95)
    middle = np.array([0.0, 0.0, clearance + half[Z]])
    lean = rotation(Y, rng.normal(0, 0.08))
    parts = [moved(_blob(rng, half), middle, lean)]
    legs = rng.choice([1, 2, 2, 2, 3])
    for side in np.linspace(-1, 1, legs) if legs > 1 else [0.0]:
        splay, swing = side * rng.uniform(0, 0.25), rng.normal(0, 0.15)
        hip = middle + lean @ (half * [0.5 * side, 0.0, -0.65])
        leg = _limb(rng, hip[Z] / np.cos(splay) / np.cos(swing), rng.uniform(0.04, 0.09), 0.2)
        vertices, faces = moved(leg, hip, rotation(Y, np.pi - splay) @ rotation(X, swing))
        parts.append(moved((vertices, faces), [0.0, 0.0, -vertices[:, Z].min()]))
    for side in (-1, 1, rng.choice([-1, 1]))[: rng.choice([0, 1, 2, 2, 2, 3])]:
        arm = _limb(rng, rng.uniform(0.35, 0.75), rng.uniform(0.03, 0.06), 1.7)
        aim = rotation(Y, side * (np.pi - rng.triangular(0.1, 0.2, 2.6))) @ rotation(
            Z, rng.random() * 7
        )
        shoulder = middle + lean @ (half * [0.75 * side, 0.0, rng.uniform(0.3, 0.8)])
        parts.append(moved(arm, shoulder, rotation(X, rng.normal(0, 0.4)) @ aim))
    for _ in range(rng.choice([0, 1, 1, 2])):
        knob = rng.uniform(0.06, 0.14, 3)
        angle = rng.normal(0, 0.15) if rng.random() < 0.65 else rng.uniform(-2.6, 2.6)
        seat = (half + 0.7 * knob) * rotation(Y, angle)[:, Z]
        parts.append(moved(_blob(rng, knob), middle + lean @ seat))
    return parts


def _stack(rng: np.random.Generator) -> list[Part]:
    parts, top = [], np.zeros(3)
    for _ in range(rng.integers(1, 4)):
        half = rng.uniform([0.05, 0.05, 0.12], [0.24, 0.16, 0.3])
        middle = top + half * [0.0, 0.0, 0.9]
        turn = rotation(Z, rng.normal(0, 0.4))
        shape = _blob(rng, half) if rng.random() < 0.4 else _drum(rng, half)
        parts.append(moved(shape, middle, turn))
        if rng.random() < 0.35:
            branch = _limb(rng, rng.uniform(0.25, 0.55), rng.uniform(0.015, 0.05), 1.5)
            parts.append(moved(branch, middle, rotation(Y, rng.uniform(-1.6, 1.6))))
        top = middle + turn @ (half * [rng.uniform(-0.4, 0.4), 0.0, 0.9])
    return parts


def _on_a_pole(rng: np.random.Generator) -> list[Part]:
    section = random_outline(rng).scale((rng.uniform(0.6, 0.95),) * 2)
    thickness, radius = rng.uniform([0.004, 0.01], [0.02, 0.025])
    stand = moved(pole(radius), [0.0, radius + thickness / 4, 0.0])
    return [raised_board(section, thickness), stand]


def _blob(rng: np.random.Generator, half: np.ndarray) -> Part:
    return pill(half, rng.uniform(2, 4), rng.uniform(-0.25, 0.25), _sides(half[:2].max()))


def _drum(rng: np.random.Generator, half: np.ndarray) -> Part:
    """A box, a cylinder or a cone with its tip cut off."""
    taper = 1.0 if rng.random() < 0.6 else rng.uniform(0.4, 1.0)
    wall = np.linspace([-half[Z], *half[:2]], [half[Z], *half[:2] * taper], _rings(2 * half[Z]))
    sides = 4 if rng.random() < 0.5 else _sides(half[:2].max())
    return column([(-half[Z], 0, 0), *wall, (half[Z], 0, 0)], sides)


def _limb(rng: np.random.Generator, length: float, radius: float, most_bend: float) -> Part:
    """A tapering tube up from the origin, with round ends and one bend."""
    along = np.linspace(0, length, _rings(length))
    stations = np.array([-0.6 * radius, -0.4 * radius, *along, length + 0.3 * radius])
    radii = radius * np.array([0, 0.6, *np.linspace(1, rng.uniform(0.4, 0.9), len(along)), 0])
    joint, bend = rng.uniform([0.35 * length, 0], [0.6 * length, most_bend])
    frames = rotation(X, np.interp(stations, (joint - 0.06, joint + 0.06), (0, bend)))
    return tube(spine(frames, stations), frames, np.column_stack([radii, radii]), _sides(radius))


def _rings(length: float) -> int:
    return int(length / (0.9 * EDGE)) + 2


def _sides(radius: float) -> int:
    """Enough for facets to stay within about half a millimetre of a circle."""
    return int(np.pi * np.sqrt(radius / 0.002)) + 1
