"""Energy absorption by frequency, from numbers or pyroomacoustics' database."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np

from echonlos.errors import InputError, suggestion

Material = float | tuple[float, ...] | str
"""One coefficient, one for each octave band from 125 Hz up, or a name in the database."""

FIRST_BAND = 125.0


@cache
def database() -> dict[str, tuple[float, ...]]:
    """The named materials. The file is read directly, since importing its package takes 1 s."""
    path = distribution("pyroomacoustics").locate_file("pyroomacoustics/data/materials.json")
    families = json.loads(Path(str(path)).read_bytes())["absorption"]
    return {
        name: tuple(min(value, 1.0) for value in entry["coeffs"])
        for family in families.values()
        for name, entry in family.items()
    }


def by_octave(material: Material) -> tuple[float, ...]:
    """The coefficients of a material in the octave bands from 125 Hz up."""
    if not isinstance(material, str):
        return material if isinstance(material, tuple) else (material,)
    if material not in database():
        raise InputError(f"unknown material '{material}'.{suggestion(material, database())}")
    return database()[material]


def absorption(material: Material, frequencies: np.ndarray) -> np.ndarray:
    """Energy absorption at `frequencies` (Hz): linear between bands, level beyond the ends."""
    values = by_octave(material)
    return np.interp(frequencies, FIRST_BAND * 2.0 ** np.arange(len(values)), values)
