"""The complex gain of a path in each band: walls, air, directivity, spreading and diffraction."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from echonlos.simulator import air
from echonlos.simulator.bands import padded
from echonlos.simulator.paths import Paths
from echonlos.simulator.scene import Scene
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.transducers import angle_row

_AIR_STEP = 0.05
_EDGE_ROWS = 2048
_EDGE_KNEE = 0.2


class RouteFilters(NamedTuple):
    """What a draw of the room's materials does to each route, as (routes, 16) float32."""

    mirror: np.ndarray  # the product of its mirror gains
    edge_face: np.ndarray  # the mirror gain of the panel at whose edge it bends


def air_table(scene: Scene, bands: np.ndarray, longest: float) -> np.ndarray:
    """The pressure that air leaves at steps of 5 cm, out to `longest` metres, (rows, 16)."""
    return padded(air_gain(scene, bands, np.arange(0, longest + 2 * _AIR_STEP, _AIR_STEP)))


def air_gain(scene: Scene, bands: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The pressure that air leaves after `lengths` metres, (lengths, bands); at least 1e-10."""
    per_metre = air.attenuation(bands, scene.air.temperature, scene.air.humidity)
    decibels = np.outer(lengths, per_metre * scene.solver.air_absorption)
    return 10 ** (-np.minimum(decibels, 200) / 20)


def edge_table(scene: Scene, bands: np.ndarray) -> np.ndarray:
    """An edge wave's strength against a free wave that has gone as far, (rows, 2, 16).

    The wave is the sum of two terms -sign(q) G(|q| sqrt(k)), one that mends the edge of the
    shadow and one that mends the edge of the panel's reflection, with
    G(w) = erfcx(w exp(j pi / 4)) / 2. A term's clearance q is positive on the lit side, and its
    square is about the detour by way of the edge, in metres.
    """
    share = np.arange(_EDGE_ROWS) / _EDGE_ROWS
    wavenumbers = 2 * np.pi * bands / scene.air.speed_of_sound
    w = np.outer(_EDGE_KNEE * share / (1 - share), np.sqrt(wavenumbers))
    strength = special.erfcx(w * np.exp(0.25j * np.pi)) / 2
    return padded(np.stack([strength.real, strength.imag], axis=1))


def path_gains(
    paths: Paths,
    filters: RouteFilters,
    air: np.ndarray,
    edge: np.ndarray,
    source: tuple[np.ndarray, np.ndarray],
    receiver: tuple[np.ndarray, np.ndarray],
) -> np.ndarray:
    """The real and imaginary gains of `paths`, (1 or 2, paths, 16); the second only if one bends.

    `source` is a directivity table and the sources' aims (n, 3); `receiver` a table and one aim.
    """
    out = np.empty((1 + bool(filters.edge_face.size), len(paths.length), SINGLES), np.float32)
    _gains(*paths, *filters, air, edge, *source, *receiver, out)
    return out


@kernel
def _gains(
    source: np.ndarray,
    route: np.ndarray,
    length: np.ndarray,
    departure: np.ndarray,
    arrival: np.ndarray,
    clearance: np.ndarray,
    mirror: np.ndarray,
    edge_face: np.ndarray,
    air: np.ndarray,
    edge: np.ndarray,
    source_table: np.ndarray,
    aims: np.ndarray,
    receiver_table: np.ndarray,
    aim: np.ndarray,
    out: np.ndarray,
) -> None:
    # In three loops, of which the second is vectorised.
    count = len(length)
    cosines, rows = np.empty((2, count), np.float32), np.empty((3, count), np.uint32)
    (x, y, z), spreading = aim.astype(np.float32), np.empty(count, np.float32)
    facing = aims.astype(np.float32)
    for path in range(count):
        s = np.uint64(source[path])
        cosines[0, path] = (
            departure[path, 0] * facing[s, 0]
            + departure[path, 1] * facing[s, 1]
            + departure[path, 2] * facing[s, 2]
        )
        cosines[1, path] = arrival[path, 0] * x + arrival[path, 1] * y + arrival[path, 2] * z
    for path in range(count):
        metres = np.float32(length[path])
        rows[0, path], rows[1, path] = angle_row(cosines[0, path]), angle_row(cosines[1, path])
        step = np.int32(metres * np.float32(1 / _AIR_STEP) + np.float32(0.5))
        rows[2, path] = min(step, np.int32(len(air) - 1)) * SINGLES
        spreading[path] = np.float32(1) / metres
    for path in range(count):
        gain = load(mirror, route[path] * SINGLES) * spreading[path] * load(air, rows[2, path])
        gain *= load(source_table, rows[0, path]) * load(receiver_table, rows[1, path])
        direct, mirrored = clearance[path, 0], clearance[path, 1]
        if direct == 0 and mirrored == 0:
            store(out, path * SINGLES, gain)
            if len(out) > 1:
                store(out, (len(length) + path) * SINGLES, 0.0)
            continue
        first = 2 * int(abs(direct) / (abs(direct) + _EDGE_KNEE) * _EDGE_ROWS)
        second = 2 * int(abs(mirrored) / (abs(mirrored) + _EDGE_KNEE) * _EDGE_ROWS)
        face = load(edge_face, route[path] * SINGLES) * -math.copysign(1.0, mirrored)
        for part in range(2):
            wave = load(edge, (first + part) * SINGLES) * -math.copysign(1.0, direct)
            wave += load(edge, (second + part) * SINGLES) * face
            store(out, (part * len(length) + path) * SINGLES, gain * wave)
