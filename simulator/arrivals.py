"""Impulse responses from arrivals: each has a time, to a fraction of a sample, and a gain by band.

High bands are wide, so an arrival's filter for them is short, and is added to the response as it
is. What that leaves of the low bands is added band by band to a coarse grid of cubic B-splines,
which a transform then filters.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import band_frequencies, interpolation
from echonlos.simulator.phasors import PAIR, aligned_zeros, load_pair, store_pair
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.splines import spline_equaliser
from echonlos.simulator.windows import fade, kaiser, tap_offsets

_TAPS = PAIR
_PHASES = 256
_COARSE = 4
"""Samples in a step of the coarse grid."""
_DESIGN = 192


class _Filters(NamedTuple):
    split: int  # the lowest band of the short filters, which hold its gain down to zero
    taps: np.ndarray  # (phases + 1, bands from the split up, taps)


class Arrivals(NamedTuple):
    """Some of a response's arrivals."""

    gains: np.ndarray  # (1 or 2, arrivals, 16), real and perhaps imaginary
    lengths: np.ndarray  # m
    speakers: np.ndarray
    slopes: np.ndarray  # (terms - 1, arrivals): the factor in each term after the first


def arrival_spectra(acoustics: Acoustics, batches: Iterator[Arrivals], samples: int) -> np.ndarray:
    """The spectra (terms, feeds, bins) of responses that are `samples` long, a multiple of 8.

    The emission is at sample `LEAD`, and the last arrival at least 16 samples before the end.
    """
    rate, first = acoustics.scene.signal.sample_rate, next(batches)
    filters, shape = _filters(rate), (1 + len(first.slopes), acoustics.shape[1], len(first.gains))
    fine = np.zeros((*shape, samples), np.float32)
    coarse = aligned_zeros(math.prod(shape) * samples // _COARSE, SINGLES)
    speakers = acoustics.feeds, acoustics.speakers.gains.astype(np.float32)
    for batch in chain([first], batches):
        _add(*batch, *speakers, 1 / acoustics.sample_length, *filters, fine, coarse)
    weights = _remainder(rate, samples)
    by_band = fft.rfft(coarse.reshape(*shape, -1, SINGLES)[..., : weights.shape[1]], axis=-2)
    spectra = fft.rfft(fine)
    spectra[..., : len(weights)] += np.einsum("...kb,kb->...k", by_band, weights)
    return spectra[:, :, 0] if shape[2] == 1 else spectra[:, :, 0] + 1j * spectra[:, :, 1]


@lru_cache(maxsize=4)
def _filters(rate: int) -> _Filters:
    """Kaiser-windowed, and within -50 dB of an exact delay up to 0.44 of the sample rate."""
    bands = band_frequencies(rate)
    split = int(np.searchsorted(bands, rate / 11, side="right")) - 1
    turns = (np.arange(_DESIGN) + 0.5) / (2 * _DESIGN)
    shapes = interpolation(bands[split:], turns * rate) / len(turns)
    offsets = tap_offsets(_TAPS, _PHASES)
    ideal = np.cos(np.multiply.outer(2 * np.pi * offsets, turns)) @ shapes.T
    taps = aligned_zeros(len(ideal) * len(shapes), _TAPS).reshape(len(ideal), -1, _TAPS)
    taps[:] = ideal.swapaxes(1, 2) * kaiser(offsets, 5.2)[:, None]
    taps /= taps.sum(axis=(1, 2), keepdims=True)
    return _Filters(split, taps)


@lru_cache(maxsize=16)
def _remainder(rate: int, samples: int) -> np.ndarray:
    """(bins, low bands): what the short filters leave of each band, with the splines equalised."""
    filters, turns = _filters(rate), np.arange(samples // _COARSE // 2 + 1) / samples
    weights = interpolation(band_frequencies(rate), turns * rate)
    waves = np.cos(2 * np.pi * np.outer(tap_offsets(_TAPS, 1)[0], turns))
    weights[filters.split :] -= filters.taps[0] @ waves
    passed = fade(4 - 8 * _COARSE * turns)
    touched = np.searchsorted(band_frequencies(rate), 0.75 * rate / _COARSE) + 1
    weights = weights[:touched] * passed * spline_equaliser(samples // _COARSE, 1)
    return np.ascontiguousarray(weights.T, np.complex64)


@kernel
def _add(
    gains: np.ndarray,
    lengths: np.ndarray,
    speakers: np.ndarray,
    slopes: np.ndarray,
    feeds: np.ndarray,
    levels: np.ndarray,
    per_metre: float,
    split: int,
    taps: np.ndarray,
    fine: np.ndarray,
    coarse: np.ndarray,
) -> None:
    terms, feed_count, parts, samples = fine.shape
    high = taps.shape[1]
    for path in range(np.uint64(len(lengths))):
        time, speaker = lengths[path] * per_metre + LEAD, np.uint64(speakers[path])
        whole, step = int(time), int(time / _COARSE)
        phase = int((time - whole) * _PHASES + 0.5)
        f = np.float32(time / _COARSE - step)
        g = np.float32(1) - f
        three, four, six = np.float32(3), np.float32(4), np.float32(6)
        spline = (
            g * g * g,
            four + f * f * (three * f - six),
            four + g * g * (three * g - six),
            f * f * f,
        )
        for part in range(np.uint64(parts)):
            gain = load(gains, np.int64(part * len(lengths) + path) * SINGLES)
            front = back = gain * 0
            for band in range(np.uint64(high)):
                first, second = load_pair(taps, (phase * high + np.int64(band)) * _TAPS)
                level = gains[part, path, np.uint64(split) + band]
                front, back = front + first * level, back + second * level
            for term in range(np.uint64(terms)):
                row = (np.int64(term) * feed_count + feeds[speaker]) * parts + np.int64(part)
                at, scale = row * samples + whole - (_TAPS // 2 - 1), levels[speaker]
                if term:
                    scale *= slopes[term - np.uint64(1), path]
                first, second = load_pair(fine, at)
                store_pair(fine, at, first + front * scale, second + back * scale)
                at = (row * (samples // _COARSE) + step - 1) * SINGLES
                for tap in range(4):
                    added = gain * (spline[tap] * scale * np.float32(1 / 6))
                    store(coarse, at + tap * SINGLES, load(coarse, at + tap * SINGLES) + added)
