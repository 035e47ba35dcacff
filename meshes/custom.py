"""Users' own meshes, brought into the form of the built-in ones."""

import numpy as np

from echonlos.errors import InputError, suggestion
from echonlos.meshes.parts import Part, X, Y, footing, rotation
from echonlos.meshes.polygons import MAX_FACES
from echonlos.meshes.refine import refine
from echonlos.meshes.repair import areas, orient, two_sided, weld
from echonlos.meshes.simplify import simplify

UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
UP_AXES = {
    "z": np.eye(3),
    "y": rotation(X, np.pi / 2).round(),
    "x": rotation(Y, -np.pi / 2).round(),
    "-z": rotation(Y, np.pi).round(),
    "-y": rotation(X, -np.pi / 2).round(),
    "-x": rotation(Y, np.pi / 2).round(),
}
SIZES = (0.02, 10.0)
"""The least and most metres along an object's longest side."""
SIMPLIFY_ABOVE = 40_000
_MAX_EDGE = 0.05


def standardise(part: Part, units: str | None = None, up: str | None = None) -> Part:
    """The mesh in metres, z up, standing on the origin, repaired, and with faces of a fit size."""
    scale = UNITS[_choice("--units", units or "m", UNITS)]
    turn = UP_AXES[_choice("--up", up or "z", UP_AXES)]
    vertices, faces = part
    vertices, faces = weld(np.reshape(vertices, (-1, 3)) @ (scale * turn.T), faces)
    _check_size(np.ptp(vertices, axis=0), scale)
    _check_surface(vertices, faces)
    vertices, faces, closed = orient(vertices, faces)
    if len(faces) > SIMPLIFY_ABOVE:
        vertices, faces, closed = orient(*weld(*simplify(vertices, faces)))
    mesh = two_sided(vertices, faces, closed)
    return refine(mesh.vertices - footing(mesh.vertices), mesh.faces, _MAX_EDGE)


def _choice(option: str, value: str, valid: dict) -> str:
    name = value.strip().lower().removeprefix("+")
    if name not in valid:
        raise InputError(
            f"{option} is one of {', '.join(valid)}, not '{value}'.{suggestion(value, valid)}"
        )
    return name


def _check_size(size: np.ndarray, scale: float) -> None:
    if SIZES[0] <= size.max() <= SIZES[1]:
        return
    lengths = {unit: size.max() / scale * metres for unit, metres in UNITS.items()}
    offers = [
        f"{unit} gives {length:.3g} m" for unit, length in lengths.items() if 0.1 < length < 3
    ]
    raise InputError(
        f"it measures {' x '.join(f'{side:.3g}' for side in size)} m, but an object's longest side "
        f"must be {SIZES[0]:g} to {SIZES[1]:g} m. Name its unit with --units"
        + (f": {', '.join(offers)}" if offers else "")
    )


def _check_surface(vertices: np.ndarray, faces: np.ndarray) -> None:
    """Refuse, before the work, a surface that would be cut into too many faces."""
    corners = vertices[faces]
    length = np.linalg.norm(corners - corners[:, [1, 2, 0]], axis=2).sum()
    area = areas(vertices, faces).sum()
    if max(area / (0.25 * _MAX_EDGE**2), length / _MAX_EDGE) > MAX_FACES:
        raise InputError(
            f"its {area:,.0f} square metres of surface, cut to {_MAX_EDGE} m, would make over "
            f"{MAX_FACES:,} faces, which is the limit; check --units"
        )
