"""The low frequencies of hundreds of faint pairs of legs, at the cost of a few strong ones.

Legs that bend round an edge, or leave the back of a speaker, carry little but low frequencies.
There a face is small beside the wavelength, and Kirchhoff's integral is a sum over centroids x:

    H = j k / (4 pi) * sum of w(x) exp(-j k (r_in(x) + r_out(x))) exp(-j k (d_in(x) + d_out(x)))

r is a leg's length from the middle of the rig, and d what one transducer adds to it. The last
factor changes slowly with x, so it is interpolated from a few nodes on the object. Each pair of
legs is then summed once for all transducers, and the transducers enter only at the nodes.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import fft

from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import interpolation
from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.legs import Sector, View
from echonlos.simulator.paths import apparent_sources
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

_HIGHEST = 5000.0
_FADE = 0.3
"""The share of the band, at its top, over which it fades out."""
_NODE_TURNS = 1.0
"""The most turns of phase, at the top of the band, that a transducer may add between two nodes."""
_FACE_TURNS = 1.0
"""The most wavelengths along a face."""
_SMOOTHNESS = 1.3
_BINS_PER_WAVE = 4
_RINGING = 0.001
_AT_ONCE = 4
"""Frequencies that `_transform` works on together."""


@dataclass(frozen=True)
class Points:
    """An object as its centroids, about its centre and in metres."""

    faces: np.ndarray  # (6, faces) float32: the centroid, and the normal times the area
    nodes: np.ndarray  # (3, 16)
    weights: np.ndarray  # (faces, 16): each node's share in each face
    highest: float  # Hz

    def passed(self, frequencies: np.ndarray) -> np.ndarray:
        """The gain with which `add_faint` renders `frequencies`."""
        return np.sin(np.pi / 2 * np.clip((1 - frequencies / self.highest) / _FADE, 0, 1)) ** 2


def points_of(acoustics: Acoustics, facets: Facets, sector: Sector) -> Points:
    """Spread nodes over an object, and find up to which frequency they suffice."""
    faces, longest = _centroids(facets.vertices, facets.faces, facets.planes, facets.step)
    order, gap = _farthest_first(faces)
    spacing, nodes = max(1.5 * gap, 1e-3), np.ascontiguousarray(faces[:3, order])

    # Kriging with a Gaussian covariance: the least-squares interpolation of a band-limited field.
    squares = np.sum(faces[:3] ** 2, axis=0)
    distances = squares[:, None] + squares[order] - 2 * faces[:3].T @ nodes
    covariance = np.exp(
        np.maximum(distances * np.float32(-0.5 / (_SMOOTHNESS * spacing) ** 2), -20)
    )
    inverse = np.linalg.inv(covariance[order] + 1e-3 * np.eye(SINGLES)).astype(np.float32)
    weights = np.matmul(covariance, inverse, out=aligned_zeros(len(squares), SINGLES))
    weights /= weights @ np.ones((SINGLES, 1), np.float32)

    speed, rate = acoustics.scene.air.speed_of_sound, acoustics.scene.signal.sample_rate
    angle = sum(view.radius / np.linalg.norm(view.eyes[0]) for view in sector.views) + 1e-3
    limits = _FACE_TURNS * speed / longest, _NODE_TURNS * speed / (spacing * angle)
    return Points(faces, nodes, weights, min(_HIGHEST, 0.45 * rate, *limits))


def add_faint(
    acoustics: Acoustics,
    points: Points,
    sector: Sector,
    pairs: np.ndarray,
    exposed: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add `pairs`, as `Sector.holding` gives them, to `out`. Faces count by `exposed`.

    Beyond that the object does not shade itself: long waves bend round its parts.
    """
    scene, rate = acoustics.scene, acoustics.scene.signal.sample_rate
    speed = scene.air.speed_of_sound
    step = speed / points.highest / _BINS_PER_WAVE
    middles = [_apparent(acoustics, sector, view, view.middle[None])[:, 0] for view in sector.views]
    (incoming, length_in, half_in), (outgoing, length_out, half_out) = (
        _illuminate(points.faces, middle, exposed, scene.solver.cast_shadow, step)
        for middle in middles
    )
    lengths = length_in[pairs[:, 0]] + length_out[pairs[:, 1]]
    halves = half_in[pairs[:, 0]] + half_out[pairs[:, 1]]
    margin = sum(view.radius for view in sector.views) / 2 + _RINGING * speed
    first = max(int(((lengths - halves).min() - margin) / acoustics.sample_length), -LEAD)
    last = int(((lengths + halves).max() + margin) / acoustics.sample_length)
    samples = fft.next_fast_len(max(last - first, 32 * _AT_ONCE), real=True)
    count = -(-int(points.highest * samples / rate + 1) // _AT_ONCE) * _AT_ONCE
    frequencies = np.arange(1, count + 1) * rate / samples
    turns, to_bins = frequencies / speed, interpolation(acoustics.bands, frequencies)

    reaches = (halves / step).astype(np.int64) + 2
    angles = np.outer(np.arange(reaches.max() + 1), -2 * np.pi * turns * step).astype(np.float32)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    material = sector.material(pairs) @ to_bins
    spectra = _sum_faces(incoming, outgoing, points.weights, pairs, reaches, waves, material)

    gain = 0.5j * turns * points.passed(frequencies) / np.sinc(turns * step) ** 2
    start = first * acoustics.sample_length / 2
    shifts = length_in - start, length_out - start
    gains = [(view.legs.gains @ to_bins).swapaxes(1, 2).copy() for view in sector.views]
    for index, block in enumerate(sector.blocks):
        speakers, microphones = block.members
        feeds, local_feeds = np.unique(acoustics.feeds[speakers], return_inverse=True)
        apparent = [_apparent(acoustics, sector, v, v.positions[index]) for v in sector.views]
        heard = np.zeros((len(feeds), len(microphones), count + 1), np.complex64)
        _spread(
            spectra, pairs, points.nodes, turns[0],
            apparent[0], middles[0], shifts[0], gains[0][index],
            apparent[1], middles[1], shifts[1], gains[1][index],
            local_feeds, acoustics.speakers.gains[speakers].astype(np.float32), heard,
        )  # fmt: skip
        heard[..., 1:] *= gain
        target = out[block.stop, :, :, LEAD + first :][..., :samples]
        target[feeds[:, None], microphones] += fft.irfft(heard, samples)[..., : target.shape[-1]]


def _apparent(acoustics: Acoustics, sector: Sector, view: View, points: np.ndarray) -> np.ndarray:
    apparent = apparent_sources(view.legs.routes, acoustics.geometry, points, sector.centre)
    apparent[..., :3] -= sector.centre
    return apparent


@kernel
def _centroids(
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
def _farthest_first(faces: np.ndarray) -> tuple[np.ndarray, float]:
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
def _illuminate(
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
def _sum_faces(
    incoming: np.ndarray,
    outgoing: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    reaches: np.ndarray,
    waves: np.ndarray,
    material: np.ndarray,
) -> np.ndarray:
    """The nodes' spectra (frequencies, pairs x complex vector), by way of their echoes in time."""
    count, centre = len(weights), len(waves) - 1
    spectra = aligned_zeros(waves.shape[1], len(pairs) * PAIR)
    # Neighbouring faces share bins, and would wait for each other on one grid.
    sums, work = aligned_zeros(2, (2 * centre + 1) * SINGLES), aligned_zeros(3, count)
    folded = aligned_zeros(len(waves), PAIR)
    bins, sooner, later, lit = work[0], work[1], work[2], np.empty(count, np.uint32)
    second = sums.shape[1]
    for pair in range(len(pairs)):
        a, b = incoming[pairs[pair, 0]], outgoing[pairs[pair, 1]]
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
        _transform(folded[: reaches[pair] + 1], waves, material[pair], spectra, pair * PAIR)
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
    for k in range(0, len(out), _AT_ONCE):
        a = b = c = d = e = f = g = h = load(folded, 0) * 0
        for time in range(np.uint64(len(folded))):
            even, odd = load_pair(folded, np.int64(time) * PAIR)
            wave = waves[time, k : k + _AT_ONCE]
            a, b = a + even * wave[0, 0], b + odd * wave[0, 1]
            c, d = c + even * wave[1, 0], d + odd * wave[1, 1]
            e, f = e + even * wave[2, 0], f + odd * wave[2, 1]
            g, h = g + even * wave[3, 0], h + odd * wave[3, 1]
        for row, (real, imaginary) in enumerate(((a, b), (c, d), (e, f), (g, h)), k):
            store_pair(out, row * out.shape[1] + at, real * gains[row], imaginary * gains[row])


@inlined
def _start(
    nodes: np.ndarray,
    sources: np.ndarray,
    middles: np.ndarray,
    shifts: np.ndarray,
    turns: float,
    state: np.ndarray,
) -> None:
    """Each transducer's phasors at the first bin, against the middle's."""
    for leg in range(len(sources)):
        usual = _reach(nodes, 0, SINGLES, middles[leg])[0]
        for index in range(sources.shape[1]):
            own = _reach(nodes, 0, SINGLES, sources[leg, index])[0]
            cosine, sine = phasor((usual - own - shifts[leg]) * turns)
            ratio = usual / own
            put(state, leg * sources.shape[1] + index, cosine * ratio, sine * ratio, cosine, sine)


@kernel
def _spread(
    spectra: np.ndarray,
    pairs: np.ndarray,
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
    """From the nodes' spectra to one block's, (feeds, microphones, 1 + frequencies)."""
    feed_count, sinks, _ = out.shape
    (legs_in, sources, _), legs_out = speakers.shape, len(microphones)
    outward, back = aligned_zeros(legs_in * sources, SLOT), aligned_zeros(legs_out * sinks, SLOT)
    _start(nodes, speakers, middles_in, shifts_in, turns, outward)
    _start(nodes, microphones, middles_out, shifts_out, turns, back)
    sent, scattered = aligned_zeros(feed_count * legs_in, PAIR), aligned_zeros(feed_count, PAIR)
    totals = aligned_zeros(feed_count * sinks, PAIR)
    zero, places = load(totals, 0), pairs[:, 0] * PAIR
    by_leg = np.searchsorted(pairs[:, 1], np.arange(legs_out + 1)).astype(np.uint64)
    by_feed = np.searchsorted(feeds, np.arange(feed_count + 1)).astype(np.uint64)
    for k in range(len(spectra)):
        row = k * spectra.shape[1]
        for leg in range(legs_in):
            for feed in range(feed_count):
                real, imaginary, gain = zero, zero, gains_in[k, leg]
                for speaker in range(by_feed[feed], by_feed[feed + 1]):
                    a, b = take(outward, leg * sources + np.int64(speaker))
                    real, imaginary = real + a * levels[speaker], imaginary + b * levels[speaker]
                a, b = times(real, imaginary, gain.real, gain.imag)
                store_pair(sent, (feed * legs_in + leg) * PAIR, a, b)
        for leg in range(legs_out):
            for feed in range(feed_count):
                real, imaginary, gain = zero, zero, gains_out[k, leg]
                for pair in range(by_leg[leg], by_leg[leg + 1]):
                    a, b = load_pair(sent, feed * legs_in * PAIR + places[pair])
                    c, d = load_pair(spectra, row + np.int64(pair) * PAIR)
                    a, b = times(a, b, c, d)
                    real, imaginary = real + a, imaginary + b
                a, b = times(real, imaginary, gain.real, gain.imag)
                store_pair(scattered, feed * PAIR, a, b)
            for sink in range(sinks):
                c, d = take(back, leg * sinks + sink)
                for feed in range(feed_count):
                    at = (feed * sinks + sink) * PAIR
                    a, b = load_pair(scattered, feed * PAIR)
                    real, imaginary = load_pair(totals, at)
                    store_pair(totals, at, real + a * c - b * d, imaginary + a * d + b * c)
        for feed in range(feed_count):
            for sink in range(sinks):
                at = (feed * sinks + sink) * PAIR
                real, imaginary = load_pair(totals, at)
                out[feed, sink, k + 1] = complex(lane_sum(real), lane_sum(imaginary))
                store_pair(totals, at, zero, zero)
