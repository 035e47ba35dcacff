"""Rigid props: signs on poles and a fire extinguisher."""

from functools import cache

import numpy as np
from manifold3d import CrossSection

from echonlos.meshes.flat import polygon, raised_board
from echonlos.meshes.parts import RAISED, Part, column, moved, refined, rod

SIGN_HEIGHT = 0.6
SIGN_CORNERS = {"square": 4, "hexagon": 6, "round": 72, "triangle": 3}
_SIGN_THICKNESS = 0.005
_POLE_RADIUS = 0.016


@cache
def sign(shape: str) -> Part:
    """A plate with a level lower side, on a pole."""
    corners = SIGN_CORNERS[shape]
    outline = polygon(corners, 1.0, np.pi / corners - np.pi / 2)
    section = CrossSection([outline * SIGN_HEIGHT / np.ptp(outline[:, 1])])
    stand = moved(pole(_POLE_RADIUS), [0.0, _POLE_RADIUS + _SIGN_THICKNESS / 4, 0.0])
    return refined([raised_board(section, _SIGN_THICKNESS), stand])


def pole(radius: float) -> Part:
    """A round pole on a flat foot, up to the middle of a raised board."""
    foot = [(0, 0), (0, 0.12), (0.012, 0.12)]
    shaft = [(height, radius) for height in np.linspace(0.012, RAISED, 25)]
    return column([*foot, *shaft, (RAISED, 0)], 16)


@cache
def extinguisher() -> Part:
    """A cylinder 0.16 m across and 0.58 m tall, with its valve, two levers and a hose."""
    radius = 0.08
    wall = [(height, radius) for height in np.linspace(0, 0.41, 12)]
    dome = [(0.41 + 0.07 * np.sin(a), radius * np.cos(a)) for a in np.linspace(0.17, 1.3, 7)]
    body = column([(0, 0), *wall, *dome, (0.48, 0)], 32)
    valve = column([(0.47, 0), (0.47, 0.02), (0.51, 0.02), (0.55, 0.014), (0.55, 0)], 12)
    lever = rod([(-0.01, 0, 0.545), (0.04, 0, 0.555), (0.12, 0, 0.573)], 0.008, 6)
    handle = rod([(0.0, 0, 0.52), (0.05, 0, 0.52), (0.12, 0, 0.5)], 0.008, 6)
    bend = [(-0.105 * np.sin(a), 0, 0.42 + 0.1 * np.cos(a)) for a in np.linspace(0, np.pi / 2, 7)]
    hose = rod([*bend, (-0.1, 0, 0.16)], 0.01, 8)
    return refined([body, valve, lever, handle, hose])
