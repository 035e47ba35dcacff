"""The AirSAS turntable as a scene, and its public files as datasets.

The recordings are from Reed et al., arXiv:2204.10428, and are line of sight. `cork.csv` is the
outline of their cut-out in metres, model-labelled from their photograph and good to about 3 mm.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from trimesh import Trimesh

import echonlos
from echonlos.meshes.flat import extrude

CORK, EMPTY = "small_features_cutout_20k", "bg_20k"
PINGS = 360
CENTRE = np.array([1.0, 1.0])
"""The middle of the table, in a room that is 2 m each way and reflects only at its floor."""
VIEW = 0.28
"""Metres of table across the picture of a camera 1 m above it."""
THICKNESS = 0.003
"""Of the cork; assumed."""


def turntable(folder: Path) -> echonlos.Scene:
    """The rig as its makers describe it. Turning the table is the same as circling it."""
    azimuths = np.radians(np.arange(PINGS) - 90)
    circle = np.column_stack([np.cos(azimuths), np.sin(azimuths)])

    def ring(radius: float, height: float) -> list[list[list[float]]]:
        return [[[x, y, height]] for x, y in (CENTRE + radius * circle).round(6).tolist()]

    walls = dict.fromkeys(["west", "east", "south", "north", "ceiling"], 1.0)
    return echonlos.Scene().replace(
        room={
            "size": [2.0, 2.0, 2.0],
            "absorption": walls | {"floor": 0.0},
            "scattering": 0.0,
            "occluders": [],
        },
        air={"temperature": 21.6},
        rig={
            "speakers": ring(0.8485, 0.2575),
            "microphones": ring(0.8615, 0.2195),
            "target": [*CENTRE, 0.0],
            "speaker_model": "ideal",
            "microphone_model": "ideal",
        },
        signal={
            "sample_rate": 100_000,
            "recording": 0.01,
            "waveforms": [np.loadtxt(folder / EMPTY / "Waveforms.csv").tolist()],
            "latency": 62.33 / 100_000,
        },
        objects={
            "view": "direct",
            "lying": True,
            "scale": 0.25,
            "tilt": 0.0,
            "heading_spread": 180.0,
            "area": [(CENTRE - 0.02).tolist(), (CENTRE + 0.02).tolist()],
            "distance": [0.5, 1.5],
        },
        camera={
            "position": [*CENTRE, 1.0],
            "target": [*CENTRE, 0.0],
            "field_of_view": float(np.degrees(2 * np.arctan(VIEW / 2))),
        },
        solver={"late_field": False, "echo_reverberation": False},
    )


def cork_outline(turn: int = 0) -> np.ndarray:
    """The outline (corners, 2) about the table's centre, turned anticlockwise in degrees."""
    corners = np.loadtxt(Path(__file__).with_name("cork.csv"), delimiter=",", skiprows=1)
    points = (corners @ [1, 1j]) * np.exp(1j * np.radians(turn))
    return np.column_stack([points.real, points.imag])


def cork_mesh() -> Trimesh:
    """The cut-out where it lies, in room coordinates."""
    return extrude(cork_outline() + CENTRE, THICKNESS)


def import_cork(folder: Path, out: Path, turns: Iterable[int] = (0,)) -> echonlos.Dataset:
    """The scan of the cork with its empty scan. Rolling the pings turns it by whole degrees."""
    cork, empty = _pings(folder / CORK), _pings(folder / EMPTY)
    arrays = {}
    for turn in turns:
        arrays[f"turn-{turn}/cork.npy"] = np.roll(cork, turn, axis=0)
        arrays[f"turn-{turn}/empty.npy"] = np.roll(empty, turn, axis=0)
    return _imported(arrays, turntable(folder), out)


def import_empty(folder: Path, out: Path, turns: Iterable[int] = (0,)) -> echonlos.Dataset:
    """The one scan of the empty table, once at each of `turns`."""
    empty = _pings(folder / EMPTY)
    arrays = {f"empty-{turn}.npy": np.roll(empty, turn, axis=0) for turn in turns}
    return _imported(arrays, turntable(folder), out)


def _pings(folder: Path) -> np.ndarray:
    """(stops, 1 microphone, samples)."""
    paths = (folder / f"Flight-{ping + 1:06}.csv" for ping in range(PINGS))
    return np.array([[np.loadtxt(path, delimiter=",", usecols=0)] for path in paths], np.float32)


def _imported(arrays: dict[str, np.ndarray], scene: echonlos.Scene, out: Path) -> echonlos.Dataset:
    files = out.with_name(f"{out.name}-files")
    for name, array in arrays.items():
        (files / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(files / name, array)
    # The converter starts with the chirp, so there is nothing to align.
    return echonlos.import_recordings(files, out, scene, align=False)
