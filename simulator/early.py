"""The early part of the empty room: image sources and edge waves at exact fractional delays."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.errors import InputError
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.arrivals import Arrivals, arrival_spectra
from echonlos.simulator.gains import path_gains
from echonlos.simulator.paths import Limits, Paths, find_paths
from echonlos.simulator.routes import ORDER, least_length, route_gains, routes_up_to
from echonlos.simulator.surfaces import Surfaces, surfaces

MAX_PATHS = 1_000_000_000
_KEPT_PATHS = 4_000_000
_AT_ONCE = 6000
"""Paths whose gains stay in the cache."""
_SURE_ORDER = 2
_CLEARANCE = 0.6
"""Beyond it an edge wave at 1 kHz is some 20 dB under a mirror image from as far."""


def limits(acoustics: Acoustics) -> Limits:
    """Which paths the early part holds. Rays carry the energy of all others."""
    scene = acoustics.scene
    early_length = scene.solver.early_time * scene.air.speed_of_sound
    sure_order = min(_SURE_ORDER, scene.solver.max_order)
    return Limits(acoustics.longest, sure_order, early_length, _CLEARANCE)


def add_early(acoustics: Acoustics, drawn: Surfaces, out: np.ndarray) -> None:
    """Add the response to out[0] and, if there is an out[1], its change per metre of travel."""
    routes, kept = _routes(acoustics)
    filters = acoustics.filters(routes, drawn)
    speakers, microphones = acoustics.speakers, acoustics.microphones

    def batches(paths: Paths, stop: int, microphone: int) -> Iterator[Arrivals]:
        source = speakers.directivity, speakers.aims[stop]
        receiver = microphones.directivity, microphones.aims[stop, microphone]
        travel = (acoustics.travel[stop] / acoustics.sample_length).astype(np.float32)
        for first in range(0, len(paths.length), _AT_ONCE):
            some = Paths(*(column[first : first + _AT_ONCE] for column in paths))
            gains = path_gains(some, filters, acoustics.air, acoustics.edge, source, receiver)
            slopes = np.empty((len(out) - 1, len(some.length)), np.float32)
            if len(slopes):
                slopes[0] = (some.departure + some.arrival) @ travel
            yield Arrivals(gains, some.length, some.source, slopes)

    for channel, paths in enumerate(kept or _paths(acoustics, routes)):
        if not len(paths.length):
            continue
        stop, microphone = divmod(channel, out.shape[3])
        wanted = paths.length.max() / acoustics.sample_length + 3 * LEAD
        samples = fft.next_fast_len(-int(-wanted // 512), real=True) * 512
        spectra = arrival_spectra(acoustics, batches(paths, stop, microphone), samples)
        spectra[1:] *= 2j * np.pi / samples * np.arange(spectra.shape[-1], dtype=np.float32)
        kept_samples = min(samples, out.shape[-1])
        out[:, stop, :, microphone, :kept_samples] += fft.irfft(spectra)[..., :kept_samples]


@lru_cache(maxsize=2)
def _routes(acoustics: Acoustics) -> tuple[np.ndarray, list[Paths]]:
    """The routes worth trying and, where they fit in memory, each channel's paths."""
    scene, geometry, keep = acoustics.scene, acoustics.geometry, limits(acoustics)
    routes = routes_up_to(scene.solver.max_order, geometry, scene.solver)
    ends = [side.positions.reshape(-1, 3) for side in (acoustics.speakers, acoustics.microphones)]
    reach = sum(np.linalg.norm(end - end.mean(axis=0), axis=1).max() for end in ends)
    least = least_length(routes, geometry, *(end.mean(axis=0) for end in ends)) - reach
    sure = routes[:, ORDER] <= keep.sure_order
    near = (least <= keep.longest) & (sure | (least <= keep.early_length))
    routes = routes[near][np.argsort(least[near], kind="stable")]  # So that writes stay close.
    routes = routes[
        route_gains(routes, geometry, surfaces(scene.room, acoustics.bands)).any(axis=1)
    ]
    if len(routes) * np.prod(scene.rig.shape) > MAX_PATHS:
        raise InputError(
            f"solver: {len(routes):,} routes for each of {np.prod(scene.rig.shape):,} pairs is "
            f"over the limit of {MAX_PATHS:,} paths; lower solver.early_time or solver.max_order"
        )
    # Without panels, paths are found again as fast as they are read.
    if not len(geometry.panels) or len(routes) * np.prod(scene.rig.shape) > 20 * _KEPT_PATHS:
        return routes, []
    kept, count = [], 0
    for paths in _paths(acoustics, routes):
        count += len(paths.length)
        if count > _KEPT_PATHS:
            return routes, []
        kept.append(Paths(*(column.copy() for column in paths)))
    return routes, kept


def _paths(acoustics: Acoustics, routes: np.ndarray) -> Iterator[Paths]:
    keep = limits(acoustics)
    sides = acoustics.speakers.positions, acoustics.microphones.positions
    for speakers, microphones in zip(*sides, strict=True):
        for microphone in microphones:
            yield find_paths(routes, acoustics.geometry, speakers, microphone, keep)
