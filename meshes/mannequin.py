"""A jointed mannequin about 1.65 m tall, with a new build and stance in every draw.

Trunk, head, limbs and feet are tubes with fixed faces; a draw only moves their rings.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from trimesh import Trimesh

from echonlos.meshes.parts import (
    EDGE,
    Part,
    X,
    Y,
    Z,
    column,
    join,
    moved,
    pill,
    refined,
    rod,
    rotation,
    spine,
    tube,
)


def _profile(*rows: tuple[float, float, float, float]) -> np.ndarray:
    """Rings in metres, from rows in millimetres: (station, half width, half depth, offset in y).

    Rings are added between rows that are too far apart for one face.
    """
    table = np.array(rows) / 1000
    counts = np.ceil(np.diff(table[:, 0]) / 0.0381).clip(1).astype(int)
    places = [row + step / count for row, count in enumerate(counts) for step in range(count)]
    return np.column_stack(
        [np.interp([*places, len(counts)], np.arange(len(table)), values) for values in table.T]
    )


# fmt: off
_TRUNK = _profile(  # up from the crotch
    (0, 0, 0, 0), (3, 38, 34, 3), (14, 74, 60, 5), (30, 106, 80, 8), (50, 133, 95, 10),
    (74, 152, 105, 12), (104, 161, 110, 12), (134, 160, 107, 9), (166, 154, 101, 4),
    (198, 145, 96, 0), (230, 137, 93, -3), (262, 133, 93, -5), (294, 135, 96, -6),
    (326, 140, 101, -7), (358, 146, 107, -8), (390, 152, 112, -8), (422, 157, 114, -7),
    (454, 162, 111, -4), (485, 167, 104, 0), (514, 172, 93, 4), (542, 171, 81, 8),
    (566, 158, 70, 11), (585, 130, 62, 13), (599, 98, 56, 14), (612, 66, 50, 14),
    (620, 33, 27, 14), (622, 0, 0, 14),
)
_HEAD = _profile(  # up from the base of the neck
    (0, 0, 0, 0), (12, 50, 50, 0), (42, 48, 51, -3), (62, 49, 58, -10),
    (75, 55, 75, -22), (100, 65, 85, -21), (130, 72, 92, -16), (162, 76, 96, -12),
    (194, 76, 95, -9), (222, 69, 86, -7), (246, 55, 69, -5), (266, 30, 38, -4),
    (273, 0, 0, -4),
)
# Limbs hang, so their y runs toward the front.
_LEG = _profile(  # down from above the hip
    (0, 0, 0, 0), (16, 38, 42, 0), (48, 66, 72, 0), (82, 80, 87, 0),
    (116, 84, 90, 0), (184, 80, 86, 3), (286, 70, 75, 5), (391, 57, 60, 4), (424, 53, 56, 3),
    (456, 50, 53, 2), (488, 49, 52, -1), (522, 50, 54, -5), (558, 53, 58, -10),
    (594, 54, 59, -12), (630, 51, 55, -11), (742, 36, 39, -5), (817, 29, 33, -3),
    (855, 30, 35, -3), (880, 0, 0, -3),
)
_ARM = _profile(  # down from above the shoulder to the fingertips
    (0, 0, 0, 0), (6, 24, 25, 0), (22, 41, 43, 0), (48, 49, 52, 0), (82, 48, 52, 0),
    (154, 42, 47, 0), (262, 36, 41, 0), (291, 35, 38, 0), (315, 35, 36, 0),
    (339, 35, 36, 0), (368, 37, 39, 0), (405, 36, 39, 0), (517, 22, 28, 0), (554, 18, 26, 0),
    (588, 18, 38, 3), (622, 16, 45, 5), (658, 12, 41, 2), (696, 8, 30, 0),
    (722, 0, 0, 0),
)
_FOOT = _profile(  # from heel to toe; its y is up, from the sole
    (0, 0, 0, 30), (8, 22, 24, 29), (32, 32, 38, 38), (66, 35, 43, 43), (100, 38, 37, 37),
    (134, 42, 28, 28), (168, 45, 21, 21), (202, 42, 16, 16), (232, 30, 12, 13), (245, 0, 0, 12),
)
# fmt: on
_HIP, _SHOULDER, _CHEST, _NECK = 6, 20, 14, 23
"""Rings of the trunk."""
_HANGING = rotation(X, np.pi)


@dataclass(frozen=True)
class _Member:
    part: Part
    centres: np.ndarray
    frames: np.ndarray


def mannequin(
    rng: np.random.Generator, carrying: Literal["backpack", "basket"] | None = None
) -> Trimesh:
    """A figure that stands or strides, with each arm hanging, bent, raised or reaching."""
    girth, shoulders, hips, belly = rng.uniform([0.9, 0.92, 0.94, -0.04], [1.1, 1.06, 1.06, 0.14])
    trunk = _trunk(rng, girth, shoulders, hips, belly)
    parts = [trunk.part, _head(rng, trunk).part]

    stride = rng.uniform(-0.35, 0.35) if rng.random() < 0.5 else 0.0
    legs = [_leg(rng, side, side * stride, girth, hips) for side in (-1, 1)]
    feet = [_foot(rng, side, leg) for side, leg in zip((-1, 1), legs, strict=True)]
    parts += [leg.part for leg in legs] + feet

    laden = rng.choice((-1, 1)) if carrying == "basket" else 0
    for side in -1, 1:
        angles = (0.0, 0.36, 0.0, 0.1) if side == laden else _arm_angles(rng, -side * stride)
        arm = _arm(trunk, side, angles, girth, shoulders)
        parts.append(arm.part)
        if side == laden:
            parts.append(moved(_basket(), arm.centres[-3], rotation(Z, np.pi / 2)))
    if carrying == "backpack":
        back = trunk.centres[_CHEST] + trunk.frames[_CHEST, :, Y] * (0.1 * girth + 0.06)
        parts.append(moved(_backpack(), back, trunk.frames[_CHEST]))

    floor = min(vertices[:, Z].min() for vertices, _ in feet)
    return join(moved(part, [0.0, 0.0, -floor]) for part in parts)


def _member(
    profile: np.ndarray,
    frames: np.ndarray,
    joint: tuple[float, np.ndarray],
    widths: np.ndarray | float,
    sides: int,
    squareness: float = 2.0,
) -> _Member:
    """A tube whose spine passes through `joint`: a station near its start, and a point."""
    station, point = joint
    centres = spine(frames, profile[:, 0]) + (point - station * frames[0, :, Z])
    rings = centres + profile[:, 3:] * frames[:, :, Y]
    return _Member(
        tube(rings, frames, profile[:, 1:3] * widths, sides, squareness), centres, frames
    )


def _ramp(profile: np.ndarray, start: float, end: float) -> np.ndarray:
    """For each ring, the share that it takes of a bend between two stations."""
    return np.interp(profile[:, 0], (start, end), (0.0, 1.0))


def _trunk(
    rng: np.random.Generator, girth: float, shoulders: float, hips: float, belly: float
) -> _Member:
    bend = _ramp(_TRUNK, 0.1, 0.5)
    stoop, lean, twist = rng.uniform([-0.06, -0.1, -0.25], [0.2, 0.1, 0.25])
    frames = rotation(X, stoop * bend) @ rotation(Y, lean * bend) @ rotation(Z, twist * bend)
    paunch = 1 + belly * np.exp(-(((_TRUNK[:, 0] - 0.26) / 0.12) ** 2))
    widths = np.column_stack([hips + (shoulders - hips) * bend, np.full(len(bend), girth)])
    joint = _TRUNK[_HIP, 0], np.zeros(3)
    return _member(_TRUNK, frames, joint, widths * paunch[:, None], 32, 2.3)


def _head(rng: np.random.Generator, trunk: _Member) -> _Member:
    bend = _ramp(_HEAD, 0.0, 0.075)
    nod, lean, turn = rng.uniform([-0.15, -0.12, -0.5], [0.2, 0.12, 0.5])
    frames = rotation(X, nod * bend) @ rotation(Y, lean * bend) @ rotation(Z, turn * bend)
    neck = trunk.centres[_NECK] + _TRUNK[_NECK, 3] * trunk.frames[_NECK, :, Y]
    return _member(_HEAD, trunk.frames[_NECK] @ frames, (0.005, neck), rng.uniform(0.96, 1.04), 20)


def _leg(rng: np.random.Generator, side: int, swing: float, girth: float, hips: float) -> _Member:
    spread, knee = rng.uniform([0.0, 0.0], [0.15, 0.2 + abs(swing) / 2])
    pitch = knee * (_ramp(_LEG, 0.418, 0.524) - 0.5) - swing
    frames = rotation(Y, -side * spread) @ rotation(X, pitch) @ _HANGING
    return _member(_LEG, frames, (0.06, np.array([side * 0.084 * hips, 0.005, 0.0])), girth, 18)


def _foot(rng: np.random.Generator, side: int, leg: _Member) -> Part:
    frame = rotation(Z, side * rng.uniform(0.0, 0.35)) @ rotation(X, np.pi / 2)
    sole = leg.centres[-1] - [0.0, 0.0, 0.055]
    return _member(_FOOT, np.tile(frame, (len(_FOOT), 1, 1)), (0.05, sole), 1.0, 8, 2.6).part


def _arm_angles(rng: np.random.Generator, swing: float) -> tuple[float, ...]:
    """Radians: forward at the shoulder, outward, rolled inward, and bent at the elbow."""
    gestures = (
        ((swing - 0.1, 0.14, 0.0, 0.05), (swing + 0.1, 0.35, 0.4, 0.6)),  # hanging
        ((-0.1, 0.15, -0.3, 0.8), (0.4, 0.45, 0.6, 1.7)),  # forearm held out
        ((-0.1, 0.6, 1.3, 1.2), (0.1, 0.8, 1.6, 1.6)),  # hand on hip
        ((0.0, 0.45, -0.3, 0.0), (0.4, 1.5, 0.3, 0.5)),  # out to the side
        ((0.6, 0.1, -0.2, 0.1), (1.5, 0.4, 0.4, 0.8)),  # reaching
        ((0.0, 1.1, -1.6, 1.1), (0.3, 1.7, -1.2, 1.7)),  # waving
    )
    gesture = np.searchsorted([0.42, 0.58, 0.68, 0.82, 0.91], rng.random())
    return tuple(rng.uniform(*gestures[gesture]))


def _arm(
    trunk: _Member, side: int, angles: tuple[float, ...], girth: float, shoulders: float
) -> _Member:
    forward, outward, roll, elbow = angles
    chest = trunk.frames[_SHOULDER]
    upper = chest @ rotation(X, -forward) @ rotation(Y, -side * outward) @ rotation(Z, -side * roll)
    frames = upper @ rotation(X, -elbow * _ramp(_ARM, 0.27, 0.36)) @ _HANGING
    shoulder = trunk.centres[_SHOULDER] + chest @ [side * 0.172 * shoulders, 0.008, -0.012]
    return _member(_ARM, frames, (0.045, shoulder), girth, 14)


@cache
def _backpack() -> Part:
    """A rounded pack 0.3 x 0.18 x 0.42 m, about its middle."""
    return pill((0.145, 0.09, 0.2), 4.0, 0.1, 18)


@cache
def _basket() -> Part:
    """An open basket 0.34 x 0.22 x 0.17 m that hangs by its handle from the origin."""
    floor = [(-0.3, 0, 0), (-0.3, 0.14, 0.085)]
    rim = [(-0.13, 0.17, 0.11), (-0.13, 0.162, 0.102)]
    inside = [(-0.292, 0.134, 0.079), (-0.292, 0, 0)]
    arch = [(0.165 * np.cos(a), 0, 0.135 * np.sin(a) - 0.135) for a in np.linspace(0, np.pi, 9)]
    return refined([column([*floor, *rim, *inside], 20, 3.0), rod(arch, 0.007, 4)], 1.7 * EDGE)
