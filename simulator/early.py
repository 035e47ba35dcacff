"""The early part of the empty room: image sources and edge waves at exact fractional delays."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.errors import InputError
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import interpolation
from echonlos.simulator.gains import path_gains
from echonlos.simulator.paths import Limits, Paths, find_paths
from echonlos.simulator.routes import ORDER, least_length, route_gains, routes_up_to
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.splines import spline_equaliser
from echonlos.simulator.surfaces import Surfaces, surfaces

MAX_PATHS = 1_000_000_000
_KEPT_PATHS = 4_000_000
_SURE_ORDER = 2
_CLEARANCE = 0.6
"""Beyond it an edge wave at 1 kHz is some 20 dB under a mirror image from as far."""
_OVERSAMPLING = 2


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
    rate = _OVERSAMPLING / acoustics.sample_length
    for channel, paths in enumerate(kept or _paths(acoustics, routes)):
        if not len(paths.length):
            continue
        stop, microphone = divmod(channel, out.shape[3])
        gains = path_gains(
            paths,
            filters,
            acoustics.air,
            acoustics.edge,
            (speakers.directivity, speakers.aims[stop]),
            (microphones.directivity, microphones.aims[stop, microphone]),
        )
        wanted = paths.length.max() / acoustics.sample_length + 3 * LEAD
        samples = fft.next_fast_len(-int(-wanted // 512), real=True) * 512
        grid = np.zeros(
            (len(out), out.shape[2], len(gains), samples * _OVERSAMPLING, SINGLES), "f4"
        )
        _splat(
            gains,
            paths.length * rate + LEAD * _OVERSAMPLING,
            paths.source,
            speakers.gains,
            acoustics.feeds,
            paths.departure,
            paths.arrival,
            acoustics.travel[stop] / acoustics.sample_length,
            grid,
        )
        by_band = fft.rfft(grid[..., : len(acoustics.bands)], axis=-2)
        spectra = np.zeros((*grid.shape[:2], samples // 2 + 1), np.complex64)
        _join_bands(by_band, *_band_weights(acoustics, samples), spectra)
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
    routes = routes[(least <= keep.longest) & (sure | (least <= keep.early_length))]
    routes = routes[
        route_gains(routes, geometry, surfaces(scene.room, acoustics.bands)).any(axis=1)
    ]
    if len(routes) * np.prod(scene.rig.shape) > MAX_PATHS:
        raise InputError(
            f"solver: {len(routes):,} routes for each of {np.prod(scene.rig.shape):,} pairs is over "
            f"the limit of {MAX_PATHS:,} paths; lower solver.early_time or solver.max_order"
        )
    if len(routes) * np.prod(scene.rig.shape) > 20 * _KEPT_PATHS:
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
    stops: Iterable[tuple[np.ndarray, np.ndarray]] = zip(
        acoustics.speakers.positions, acoustics.microphones.positions, strict=True
    )
    for speakers, microphones in stops:
        for microphone in microphones:
            yield find_paths(routes, acoustics.geometry, speakers, microphone, keep)


@lru_cache(maxsize=8)
def _band_weights(acoustics: Acoustics, samples: int) -> tuple[np.ndarray, np.ndarray]:
    """For each bin, the band below it, and the equalised weights of that band and the next."""
    frequencies = fft.rfftfreq(samples, 1 / acoustics.scene.signal.sample_rate)
    weights = interpolation(acoustics.bands, frequencies) * spline_equaliser(samples, _OVERSAMPLING)
    below = np.minimum(np.argmax(weights > 0, axis=0), len(weights) - 2)
    pairs = np.take_along_axis(weights.T, below[:, None] + np.arange(2), axis=1)
    return below, pairs.astype(np.float32)


@kernel
def _splat(
    gains: np.ndarray,
    times: np.ndarray,
    source: np.ndarray,
    source_gains: np.ndarray,
    feeds: np.ndarray,
    departure: np.ndarray,
    arrival: np.ndarray,
    travel: np.ndarray,
    grid: np.ndarray,
) -> None:
    terms, feed_count, parts, bins, _ = grid.shape
    for path in range(len(times)):
        whole = int(times[path])
        f = times[path] - whole
        g = 1 - f
        taps = (g * g * g, 4 + f * f * (3 * f - 6), 4 + g * g * (3 * g - 6), f * f * f)
        scale = source_gains[source[path]] / 6
        for term in range(terms):
            if term:
                advance = 0.0
                for axis in range(3):
                    advance += (departure[path, axis] + arrival[path, axis]) * travel[axis]
                scale *= advance
            for part in range(parts):
                gain = load(gains, (part * len(times) + path) * SINGLES) * scale
                row = ((term * feed_count + feeds[source[path]]) * parts + part) * bins + whole - 1
                for tap in range(4):
                    at = (row + tap) * SINGLES
                    store(grid, at, load(grid, at) + gain * taps[tap])


@kernel
def _join_bands(
    by_band: np.ndarray, below: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    terms, feeds, parts, _, _ = by_band.shape
    for term in range(terms):
        for feed in range(feeds):
            for part in range(parts):
                turn = np.complex64(1j if part else 1)
                for k in range(len(below)):
                    value = by_band[term, feed, part, k, below[k]] * weights[k, 0]
                    value += by_band[term, feed, part, k, below[k] + 1] * weights[k, 1]
                    out[term, feed, k] += turn * value
