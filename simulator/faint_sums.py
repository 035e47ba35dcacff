"""The compiled sums behind `faint`. A vector holds 16 faces, or the 16 nodes."""

from typing import Any

import numpy as np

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
from echonlos.simulator.simd import (
    SINGLES,
    floor,
    kernel,
    lane_sum,
    load,
    sqrt,
    store,
    where_positive,
)

AT_ONCE = 4
"""Frequencies that are worked on together. Their complex vectors are a `four`."""
_FOUR = AT_ONCE * PAIR


@kernel
def centroids(
    vertices: np.ndarray, faces: np.ndarray, planes: np.ndarray, step: float
) -> tuple[np.ndarray, float]:
    """`Points.faces`, padded to whole vectors with faces of no area; and the longest edge."""
    out, longest = np.zeros((6, -(-len(faces) // SINGLES) * SINGLES), np.float32), 0.0
    for column in range(out.shape[1]):
        face = min(column, len(faces) - 1)
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        ab = bc = ca = 0.0
        for axis in range(3):
            x, y, z = vertices[a, axis], vertices[b, axis], vertices[c, axis]
            ab, bc, ca = ab + (x - y) ** 2, bc + (y - z) ** 2, ca + (z - x) ** 2
            out[axis, column] = (x + y + z) * (step / 3)
            out[3 + axis, column] = planes[face, axis] * step**2 * (face == column)
        longest = max(longest, ab, bc, ca)
    return out, np.sqrt(longest) * step


@kernel
def farthest_first(faces: np.ndarray) -> tuple[np.ndarray, float]:
    """16 faces that each lie farthest from those before them, and how far a next one would."""
    order, nearest = np.zeros(SINGLES + 1, np.int64), np.full(faces.shape[1], np.inf, np.float32)
    x, y, z = faces[0], faces[1], faces[2]
    order[0] = np.argmin(x * x + y * y + z * z)
    for index in range(SINGLES):
        a, b, c = x[order[index]], y[order[index]], z[order[index]]
        for k in range(len(nearest)):
            nearest[k] = min(nearest[k], (x[k] - a) ** 2 + (y[k] - b) ** 2 + (z[k] - c) ** 2)
        order[index + 1] = np.argmax(nearest)
    return order[:SINGLES], np.sqrt(nearest[order[SINGLES]])


@inlined
def _reach(points: np.ndarray, at: int, stride: int, source: np.ndarray) -> tuple[Any, ...]:
    """From a vector of points to an apparent source: the distance, and the way times that."""
    x, y = source[0] - load(points, at), source[1] - load(points, at + stride)
    z = source[2] - load(points, at + 2 * stride)
    flat = sqrt(x * x + y * y) + 1e-9
    level = flat + source[3]
    unfold = level / flat
    return sqrt(level * level + z * z), x * unfold, y * unfold, z


@kernel
def illuminate(
    faces: np.ndarray, sources: np.ndarray, exposed: np.ndarray, shadow: bool, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each leg at each face, (legs, 3, faces), and the middle and half the span of its lengths.

    The three are the bins beyond that middle, and the two obliquities of `kirchhoff`.
    """
    count = faces.shape[1]
    out = aligned_zeros(len(sources), 3 * count)
    middles, halves = np.empty(len(sources)), np.empty(len(sources))
    held = aligned_zeros(2, SINGLES)
    for leg in range(len(sources)):
        row, source = out[leg], sources[leg]
        opened = row[count : 2 * count]
        for face in range(len(exposed)):
            opened[face] = exposed[face]
        low = high = _reach(faces, 0, count, source)[0]
        for at in range(0, count, SINGLES):
            distance, x, y, z = _reach(faces, at, count, source)
            height = x * load(faces, 3 * count + at) + y * load(faces, 4 * count + at)
            height += z * load(faces, 5 * count + at)
            nearness = 1 / distance
            lit = where_positive(height, nearness * load(row, count + at), 0.0)
            store(row, at, distance)
            store(row, count + at, lit)
            counted = where_positive(height, lit, nearness * (1.0 if shadow else 0.0))
            store(row, 2 * count + at, height * nearness * counted)
            low = where_positive(low - distance, distance, low)
            high = where_positive(distance - high, distance, high)
        store_pair(held, 0, low, high)
        halves[leg] = (held[1].max() - held[0].min()) / 2
        middles[leg] = held[0].min() + halves[leg]
        for at in range(0, count, SINGLES):
            store(row, at, (load(row, at) - middles[leg]) * (1 / step))
    return out.reshape(len(sources), 3, count), middles, halves


@kernel
def sum_faces(
    legs: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    reaches: np.ndarray,
    waves: np.ndarray,
    material: np.ndarray,
) -> np.ndarray:
    """The nodes' spectra (frequencies / 4, pairs x four), by way of their echoes in time."""
    count, centre = len(weights), len(waves) - 1
    spectra = aligned_zeros(waves.shape[1] // AT_ONCE, len(pairs) * _FOUR)
    # Neighbouring faces share bins, and would wait for each other on one grid.
    sums, work = aligned_zeros(2, (2 * centre + 1) * SINGLES), aligned_zeros(3, count)
    folded = aligned_zeros(len(waves), PAIR)
    bins, sooner, later, lit = work[0], work[1], work[2], np.empty(count, np.uint32)
    second = sums.shape[1]
    for pair in range(len(pairs)):
        a, b = legs[pairs[pair, 0]], legs[pairs[pair, 1]]
        for at in range(0, count, SINGLES):
            delay = load(a, at) + load(b, at) + centre
            strength = load(a, count + at) * load(b, 2 * count + at)
            strength += load(b, count + at) * load(a, 2 * count + at)
            store(bins, at, floor(delay) * SINGLES)
            store(later, at, strength * (delay - floor(delay)))
            store(sooner, at, strength - load(later, at))
        used = np.uint64(0)
        for face in range(np.uint64(count)):
            lit[used] = face
            used += np.uint64(sooner[face] != 0)
        for index in range(used):
            face = lit[index]
            at = np.int64(bins[face]) + np.int64(index & np.uint64(1)) * second
            share = load(weights, np.int64(face) * SINGLES)
            early, late = load_pair(sums, at)
            store_pair(sums, at, early + share * sooner[face], late + share * later[face])
        for k in range(reaches[pair] + 1):
            after = _cleared(sums, (centre + k) * SINGLES, second)
            before = _cleared(sums, (centre - k) * SINGLES, second)
            store_pair(folded, k * PAIR, after + before, after - before)
        _transform(folded[: reaches[pair] + 1], waves, material[pair], spectra, pair * _FOUR)
    return spectra


@inlined
def _cleared(sums: np.ndarray, at: int, second: int) -> Any:
    total = load(sums, at) + load(sums, at + second)
    store(sums, at, 0.0)
    store(sums, at + second, 0.0)
    return total


@inlined
def _transform(
    folded: np.ndarray, waves: np.ndarray, gains: np.ndarray, out: np.ndarray, at: int
) -> None:
    """The Fourier transform of a signal's even and odd parts, into a column of `out`."""
    for k in range(0, waves.shape[1], AT_ONCE):
        a = b = c = d = e = f = g = h = load(folded, 0) * 0
        for time in range(np.uint64(len(folded))):
            even, odd = load_pair(folded, np.int64(time) * PAIR)
            wave = waves[time, k : k + AT_ONCE]
            a, b = a + even * wave[0, 0], b + odd * wave[0, 1]
            c, d = c + even * wave[1, 0], d + odd * wave[1, 1]
            e, f = e + even * wave[2, 0], f + odd * wave[2, 1]
            g, h = g + even * wave[3, 0], h + odd * wave[3, 1]
        place = k // AT_ONCE * out.shape[1] + at
        _store_four(out, place, _scaled(((a, b), (c, d), (e, f), (g, h)), gains[k : k + AT_ONCE]))


@inlined
def _start(
    nodes: np.ndarray,
    sources: np.ndarray,
    middles: np.ndarray,
    shifts: np.ndarray,
    turns: float,
    levels: np.ndarray,
    state: np.ndarray,
) -> None:
    """Each transducer's phasors at the first bin, against the middle's."""
    for leg in range(len(sources)):
        usual = _reach(nodes, 0, SINGLES, middles[leg])[0]
        for index in range(sources.shape[1]):
            own = _reach(nodes, 0, SINGLES, sources[leg, index])[0]
            cosine, sine = phasor((usual - own - shifts[leg]) * turns)
            ratio = usual / own * levels[index]
            put(state, leg * sources.shape[1] + index, cosine * ratio, sine * ratio, cosine, sine)


@kernel
def spread(
    spectra: np.ndarray,
    pairs: np.ndarray,
    columns: np.ndarray,
    nodes: np.ndarray,
    turns: float,
    speakers: np.ndarray,
    middles_in: np.ndarray,
    shifts_in: np.ndarray,
    gains_in: np.ndarray,
    microphones: np.ndarray,
    middles_out: np.ndarray,
    shifts_out: np.ndarray,
    gains_out: np.ndarray,
    feeds: np.ndarray,
    levels: np.ndarray,
    out: np.ndarray,
) -> None:
    """From the nodes' spectra to one block's, (feeds, microphones, 1 + frequencies).

    `columns` says where in `spectra` each pair is. `gains` are (legs, frequencies).
    """
    feed_count, sinks, _ = out.shape
    (legs_in, sources, _), legs_out = speakers.shape, len(microphones)
    outward, back = aligned_zeros(legs_in * sources, SLOT), aligned_zeros(legs_out * sinks, SLOT)
    _start(nodes, speakers, middles_in, shifts_in, turns, levels, outward)
    _start(nodes, microphones, middles_out, shifts_out, turns, np.ones(sinks, np.float32), back)
    sent, scattered = aligned_zeros(feed_count * legs_in, _FOUR), aligned_zeros(feed_count, _FOUR)
    totals = aligned_zeros(feed_count * sinks, _FOUR)
    zeros, places = _load_four(totals, 0), pairs[:, 0] * _FOUR
    by_leg = np.searchsorted(pairs[:, 1], np.arange(legs_out + 1)).astype(np.uint64)
    by_feed = np.searchsorted(feeds, np.arange(feed_count + 1)).astype(np.uint64)
    for row in range(len(spectra)):
        k, here = row * AT_ONCE, spectra[row]
        for leg in range(legs_in):
            for feed in range(feed_count):
                total = zeros
                for speaker in range(by_feed[feed], by_feed[feed + 1]):
                    total = _plus(total, _take_four(outward, leg * sources + np.int64(speaker)))
                total = _scaled(total, gains_in[leg, k : k + AT_ONCE])
                _store_four(sent, (feed * legs_in + leg) * _FOUR, total)
        for leg in range(legs_out):
            for feed in range(feed_count):
                total = zeros
                for pair in range(by_leg[leg], by_leg[leg + 1]):
                    coming = _load_four(sent, feed * legs_in * _FOUR + places[pair])
                    total = _plus_product(total, coming, _load_four(here, columns[pair] * _FOUR))
                total = _scaled(total, gains_out[leg, k : k + AT_ONCE])
                _store_four(scattered, feed * _FOUR, total)
            for sink in range(sinks):
                way = _take_four(back, leg * sinks + sink)
                for feed in range(feed_count):
                    at, leaving = (feed * sinks + sink) * _FOUR, _load_four(scattered, feed * _FOUR)
                    _store_four(totals, at, _plus_product(_load_four(totals, at), leaving, way))
        for feed in range(feed_count):
            for sink in range(sinks):
                at = (feed * sinks + sink) * _FOUR
                for step in range(AT_ONCE):
                    real, imaginary = load_pair(totals, at + step * PAIR)
                    out[feed, sink, k + step + 1] = complex(lane_sum(real), lane_sum(imaginary))
                _store_four(totals, at, zeros)


@inlined
def _load_four(array: np.ndarray, at: Any) -> Any:
    first, second = load_pair(array, at), load_pair(array, at + PAIR)
    return first, second, load_pair(array, at + 2 * PAIR), load_pair(array, at + 3 * PAIR)


@inlined
def _store_four(array: np.ndarray, at: Any, four: Any) -> None:
    store_pair(array, at, *four[0])
    store_pair(array, at + PAIR, *four[1])
    store_pair(array, at + 2 * PAIR, *four[2])
    store_pair(array, at + 3 * PAIR, *four[3])


@inlined
def _take_four(state: np.ndarray, slot: Any) -> Any:
    return take(state, slot), take(state, slot), take(state, slot), take(state, slot)


@inlined
def _plus(x: Any, y: Any) -> Any:
    def one(a: Any, b: Any) -> Any:
        return a[0] + b[0], a[1] + b[1]

    return one(x[0], y[0]), one(x[1], y[1]), one(x[2], y[2]), one(x[3], y[3])


@inlined
def _plus_product(t: Any, x: Any, y: Any) -> Any:
    def one(total: Any, a: Any, b: Any) -> Any:
        return total[0] + a[0] * b[0] - a[1] * b[1], total[1] + a[0] * b[1] + a[1] * b[0]

    front = one(t[0], x[0], y[0]), one(t[1], x[1], y[1])
    return front[0], front[1], one(t[2], x[2], y[2]), one(t[3], x[3], y[3])


@inlined
def _scaled(x: Any, gains: np.ndarray) -> Any:
    def one(a: Any, gain: Any) -> Any:
        return times(a[0], a[1], gain.real, gain.imag)

    return one(x[0], gains[0]), one(x[1], gains[1]), one(x[2], gains[2]), one(x[3], gains[3])
