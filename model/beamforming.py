"""The compiled sums behind `imaging.backproject`, on one vector of lines at a time.

Points come as `columns`, (3, lines), with lines a multiple of the vector's width. Wavenumbers are
`lowest + j * step`, in turns a metre.
"""

from typing import Any

import numpy as np

from echonlos.jit import kernel
from echonlos.simulator.phasors import (
    PAIR,
    SLOT,
    aligned_zeros,
    inlined,
    load_pair,
    phasor,
    put,
    store_pair,
    take,
    times,
)
from echonlos.simulator.simd import SINGLES, load, sqrt, store

_DIM_BEAM = 0.5


@kernel(error_model="numpy")
def mean_distances(positions: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """From `positions` (count, 3) to the points (slices, 3, lines), as (slices, lines)."""
    means = np.empty((len(columns), columns.shape[2]), np.float32)
    for index in range(len(columns)):
        plane, mean = columns[index], means[index]
        for line in range(0, len(mean), SINGLES):
            total = _distance(plane, line, positions[0])
            for other in range(1, len(positions)):
                total += _distance(plane, line, positions[other])
            store(mean, line, total / len(positions))
    return means


@kernel(fastmath=True)
def path_span(
    speakers: np.ndarray, microphones: np.ndarray, columns: np.ndarray
) -> tuple[float, float]:
    """The shortest path by the first leg and the longest by the last, over all the points."""
    shortest, longest = np.float32(1e30), np.float32(0)
    for stop in range(speakers.shape[1]):
        near = _extreme(speakers[0, stop], columns, -1) + _extreme(
            microphones[0, stop], columns, -1
        )
        far = _extreme(speakers[-1, stop], columns, 1) + _extreme(microphones[-1, stop], columns, 1)
        for line in range(len(near)):
            shortest, longest = min(shortest, near[line]), max(longest, far[line])
    return float(shortest), float(longest)


@kernel(error_model="numpy")
def beams(
    spectra: np.ndarray,
    speakers: np.ndarray,
    microphones: np.ndarray,
    columns: np.ndarray,
    start: float,
    lowest: float,
    step: float,
) -> np.ndarray:
    """Each point's spectrum, summed over the rig: (vectors, views, bins, complex vector).

    `spectra` is (stops, sources, microphones, bins), with its time origin at a path of `start`.
    """
    stops, sources, listeners, bins = spectra.shape
    legs, together = len(speakers), speakers.shape[2] // sources
    views = 2 * legs - 1
    totals = aligned_zeros(columns.shape[1] // SINGLES * views * bins, PAIR).reshape(
        -1, views, bins, PAIR
    )
    outward = aligned_zeros(legs * speakers.shape[2], SLOT)
    back = aligned_zeros(legs * listeners, SLOT)
    sent = aligned_zeros(legs, PAIR)
    dim = _DIM_BEAM * together
    for vector in range(len(totals)):
        total = totals[vector]
        zero = load(total, 0) * 0
        for stop in range(stops):
            _start_phasors(speakers, stop, columns, vector, start / 2, lowest, step, outward)
            _start_phasors(microphones, stop, columns, vector, start / 2, lowest, step, back)
            for index in range(bins):
                for source in range(sources):
                    for leg in range(legs):
                        real, imaginary = zero, zero
                        first = (leg * sources + source) * together
                        for speaker in range(first, first + together):
                            cosine, sine = take(outward, speaker)
                            real, imaginary = real + cosine, imaginary + sine
                        weight = (1 + dim) / (real * real + imaginary * imaginary + dim)
                        store_pair(sent, leg * PAIR, real * weight, imaginary * weight)
                    for leg in range(legs):
                        real, imaginary = zero, zero
                        for microphone in range(listeners):
                            slot = leg * listeners + microphone
                            if source == sources - 1:
                                cosine, sine = take(back, slot)
                            else:
                                cosine, sine = load_pair(back, slot * SLOT)
                            heard = spectra[stop, source, microphone, index]
                            real += cosine * heard.real - sine * heard.imag
                            imaginary += cosine * heard.imag + sine * heard.real
                        for other in range(legs):
                            cosine, sine = load_pair(sent, other * PAIR)
                            both = times(real, imaginary, cosine, sine)
                            at = ((leg + other) * bins + index) * PAIR
                            a, b = load_pair(total, at)
                            store_pair(total, at, a + both[0], b + both[1])
    return totals


@kernel(error_model="numpy")
def slices(
    totals: np.ndarray,
    windows: np.ndarray,
    beyond: np.ndarray,
    lowest: float,
    step: float,
    parts: np.ndarray,
    first: int,
) -> None:
    """Sum each band of `beams` at paths `beyond` (views, slices, lines) theirs, by Horner's rule.

    It fills `parts` (real and imaginary, views, bands, all slices, lines) from slice `first` on.
    """
    vectors, views, bins, _ = totals.shape
    count, lines = beyond.shape[1:]
    state = aligned_zeros(count, SLOT)
    for band in range(len(windows)):
        used = np.nonzero(windows[band])[0]
        bottom, top = (used[0], used[-1]) if len(used) else (0, -1)
        for vector in range(vectors):
            for view in range(views):
                paths = view * count * lines + vector * SINGLES
                for index in range(count):
                    cosine, sine = phasor(load(beyond, paths + index * lines) * step)
                    put(state, index, cosine * 0, cosine * 0, cosine, sine)
                for frequency in range(top, bottom - 1, -1):
                    real, imaginary = load_pair(
                        totals, ((vector * views + view) * bins + frequency) * PAIR
                    )
                    real, imaginary = (
                        real * windows[band, frequency],
                        imaginary * windows[band, frequency],
                    )
                    for at in range(0, state.size, SLOT):
                        a, b = load_pair(state, at)
                        cosine, sine = load_pair(state, at + PAIR)
                        store(state, at, real + a * cosine - b * sine)
                        store(state, at + SINGLES, imaginary + a * sine + b * cosine)
                for index in range(count):
                    turns = load(beyond, paths + index * lines) * (lowest + bottom * step)
                    a, b = load_pair(state, index * SLOT)
                    cosine, sine = phasor(turns)
                    a, b = times(a, b, cosine, sine)
                    row = (view * len(windows) + band) * parts.shape[3] + first + index
                    store(parts, row * lines + vector * SINGLES, a)
                    store(parts, row * lines + vector * SINGLES + parts.size // 2, b)


@kernel(fastmath=True)
def _extreme(positions: np.ndarray, columns: np.ndarray, sign: int) -> np.ndarray:
    """The greatest (`sign` 1) or least (-1) distance from `positions` to each point."""
    best = np.full(columns.shape[1], -1e30, np.float32)
    for x, y, z in positions:
        for line in range(len(best)):
            a, b, c = columns[0, line] - x, columns[1, line] - y, columns[2, line] - z
            best[line] = max(best[line], np.float32(sign) * np.sqrt(a * a + b * b + c * c))
    return best * np.float32(sign)


@inlined
def _start_phasors(
    positions: np.ndarray,
    stop: int,
    columns: np.ndarray,
    vector: int,
    origin: float,
    lowest: float,
    step: float,
    state: np.ndarray,
) -> None:
    """Each leg's phasor at the lowest wavenumber, and the factor that takes it to the next."""
    for leg in range(len(positions)):
        for index in range(positions.shape[2]):
            length = _distance(columns, vector * SINGLES, positions[leg, stop, index]) - origin
            a, b = phasor(length * lowest)
            cosine, sine = phasor(length * step)
            put(state, leg * positions.shape[2] + index, a, b, cosine, sine)


@inlined
def _distance(columns: np.ndarray, line: int, position: np.ndarray) -> Any:
    lines = columns.shape[1]
    x, y = load(columns, line) - position[0], load(columns, lines + line) - position[1]
    z = load(columns, 2 * lines + line) - position[2]
    return sqrt(x * x + y * y + z * z)
