"""Kirchhoff's integral over a mesh, exact for each triangle, in the time domain.

    h(t) = d/dt sum over faces of (b [a > 0] + a [b > 0]) / (4 pi c r_in r_out) * A hat(t)

a and b are the cosines from the face's normal to the two legs. Where both are positive this is
the reflection; where one is, it is the shadow that the object casts. It is reciprocal. With the
delay linear over a triangle of area A, hat(t) is a triangle of unit area whose corners are the
three vertices' delays, and its second derivative is an impulse at each of them, of weight
2 / ((t_i - t_j) (t_i - t_k)). The weights are summed on shared vertices, each vertex is added
once to a fine grid, and a filter integrates the result.

Those weights are infinite where delays coincide, as on a face that is square to the rig. So
delays are rounded to a grain of about 0.02 mm, and each vertex gets a fraction of a grain that
none of its neighbours has. Every difference is then exact in float64, and none is zero.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.simulator.phasors import aligned_zeros
from echonlos.simulator.simd import (
    DOUBLES,
    add_quads,
    any_positive,
    floor,
    kernel,
    load,
    sqrt,
    store,
    where_positive,
)
from echonlos.simulator.splines import spline_equaliser
from echonlos.simulator.windows import fade

_GRAINS = 128
_COLOURS = 256
_FADE = 0.08
MARGIN = 48
"""Samples before and after each echo, for its filter to ring in."""


@dataclass(frozen=True)
class Facets:
    """A mesh about its own centre. Lengths are in steps of the fine grid."""

    vertices: np.ndarray  # (vertices, 3)
    faces: np.ndarray  # (faces, 3) uint32
    planes: np.ndarray  # (faces, 5): area x normal, its product with the centroid, and area
    offsets: np.ndarray  # (vertices,), fractions of a grain
    centre: np.ndarray  # m, in the room
    step: float  # m
    oversampling: int

    @property
    def areas(self) -> np.ndarray:
        return self.planes[:, 4]


class Lanes(NamedTuple):
    """Rows of eight apparent sources, and how far every vertex is from each."""

    points: np.ndarray  # (rows, 3, 8), for the angles
    distances: np.ndarray  # (rows, vertices, 8)
    nearest: np.ndarray  # (rows, 8)
    farthest: np.ndarray  # (rows, 8)
    seen: np.ndarray  # (rows, faces) float32: the share that nothing hides
    used: int  # how many of the eight are in use


def area(vertices: np.ndarray, faces: np.ndarray) -> float:
    """The area of a mesh."""
    planes = _planes(np.ascontiguousarray(vertices), np.ascontiguousarray(faces, np.uint32))
    return float(planes[:, 4].sum())


def facets_of(
    vertices: np.ndarray,
    faces: np.ndarray,
    centre: np.ndarray,
    sample_length: float,
    oversampling: int,
) -> Facets:
    """Prepare a mesh whose faces point outward, for sound that goes `sample_length` a sample."""
    step = sample_length / oversampling
    scaled, faces = (vertices - centre) / step, np.ascontiguousarray(faces, np.uint32)
    offsets = (_colours(faces, len(vertices)) - _COLOURS // 2) / (_COLOURS * _GRAINS)
    return Facets(scaled, faces, _planes(scaled, faces), offsets, centre, step, oversampling)


def lanes_of(facets: Facets, apparent: np.ndarray, seen: np.ndarray) -> Lanes:
    """Lay out `apparent` (rows, at most 8, 4), as `paths.apparent_sources` gives them."""
    count = apparent.shape[1]
    rows = _lanes(facets.vertices, apparent, facets.centre, facets.step)
    return Lanes(*rows, seen, count)


def scatter(
    facets: Facets,
    incoming: Lanes,
    outgoing: Lanes,
    pairs: np.ndarray,
    feeds: np.ndarray,
    gains: np.ndarray,
    shadow: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The echoes of a rigid object for `pairs` (n, 2) of an incoming and an outgoing row.

    Incoming lane i is scaled by gains[i] and summed into feeds[i]. Returns spectra
    (n, feeds, outgoing lanes, bins), still to be multiplied by `integrator`, and the sample
    after the emission at which each begins.
    """
    oversampling = facets.oversampling
    starts_in, starts_out, span = _windows(
        incoming.nearest, incoming.farthest, outgoing.nearest, outgoing.farthest,
        pairs, feeds, oversampling,
    )  # fmt: skip
    samples = 32 * fft.next_fast_len(span // 32 + 1, real=True)
    grid = np.empty((len(pairs), feeds.max() + 1, outgoing.used, samples * oversampling), "f4")
    _scatter(
        facets.faces, facets.planes, facets.offsets,
        incoming.points, incoming.distances, incoming.seen, starts_in * float(oversampling),
        outgoing.points, outgoing.distances, outgoing.seen, starts_out * float(oversampling),
        pairs, feeds, gains, float(shadow), grid,
    )  # fmt: skip
    starts = starts_in[pairs[:, 0], : grid.shape[1], None]
    starts = starts + starts_out[pairs[:, 1], None, : outgoing.used]
    return fft.rfft(grid)[..., : samples // 2 + 1], starts


def integrator(sample_length: float, oversampling: int, bins: int) -> np.ndarray:
    """The filter that turns `scatter`'s spectra into those of impulse responses.

    It fades out just below half the sample rate, or pulses would ring beyond their windows.
    """
    samples, step = 2 * (bins - 1), sample_length / oversampling
    radians = 2 * np.pi / (samples * oversampling) * np.maximum(np.arange(bins), 1)
    response = spline_equaliser(samples, oversampling) / (2j * np.pi * step * radians)
    response *= fade(np.linspace(1, 0, bins) / _FADE)
    response[0] = 0
    return response.astype(np.complex64)


@kernel
def _planes(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    planes = np.zeros((len(faces), 5))
    for face in range(len(faces)):
        a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
        for axis, i, j in (0, 1, 2), (1, 2, 0), (2, 0, 1):
            twice = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            twice -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            planes[face, axis] = twice / 2
            planes[face, 3] += twice / 2 * vertices[a, axis]
            planes[face, 4] += twice * twice / 4
        planes[face, 4] = np.sqrt(planes[face, 4])
    return planes


@kernel
def _colours(faces: np.ndarray, vertices: int) -> np.ndarray:
    """A colour for each vertex that differs from its neighbours' colours."""
    colours, valence = np.empty(vertices, np.int64), np.zeros(vertices, np.int64)
    for vertex in range(vertices):
        colours[vertex] = vertex * 157 % _COLOURS
    for face in range(len(faces)):
        for corner in range(3):
            valence[faces[face, corner]] += 1
    state, clashes = 1, 1
    while clashes:
        clashes = 0
        for face in range(len(faces)):
            for i, j in (0, 1), (1, 2), (2, 0):
                a, b = faces[face, i], faces[face, j]
                if colours[a] == colours[b] and a != b:
                    state = state * 48271 % 2147483647
                    colours[a if valence[a] < valence[b] else b] = state % _COLOURS
                    clashes += 1
    return colours


@kernel
def _lanes(
    vertices: np.ndarray, apparent: np.ndarray, centre: np.ndarray, step: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    rows, count, _ = apparent.shape
    points, distances = np.empty((rows, 3, DOUBLES)), np.empty((rows, len(vertices), DOUBLES))
    nearest, farthest = np.empty((rows, DOUBLES)), np.empty((rows, DOUBLES))
    source = np.empty((4, DOUBLES))
    for row in range(rows):
        bends = False
        for lane in range(DOUBLES):
            for axis in range(4):
                origin = centre[axis] if axis < 3 else 0.0
                source[axis, lane] = (apparent[row, min(lane, count - 1), axis] - origin) / step
            bends |= source[3, lane] > 0
            unfold = 1 + source[3, lane] / np.sqrt(
                source[0, lane] ** 2 + source[1, lane] ** 2 + 1e-9
            )
            for axis in range(3):
                points[row, axis, lane] = source[axis, lane] * (unfold if axis < 2 else 1.0)
        x, y, z = load(source, 0), load(source, DOUBLES), load(source, 2 * DOUBLES)
        extra = load(source, 3 * DOUBLES)
        low, high = x * 0 + 1e30, x * 0
        for vertex in range(len(vertices)):
            dx, dy, dz = x - vertices[vertex, 0], y - vertices[vertex, 1], z - vertices[vertex, 2]
            level = dx * dx + dy * dy
            if bends:
                level = sqrt(level) + extra
                level *= level
            distance = floor(sqrt(level + dz * dz) * _GRAINS + 0.5) * (1 / _GRAINS)
            store(distances, (row * len(vertices) + vertex) * DOUBLES, distance)
            low = where_positive(low - distance, distance, low)
            high = where_positive(distance - high, distance, high)
        store(nearest, row * DOUBLES, low)
        store(farthest, row * DOUBLES, high)
    return points, distances, nearest, farthest


@kernel
def _windows(
    nearest_in: np.ndarray,
    farthest_in: np.ndarray,
    nearest_out: np.ndarray,
    farthest_out: np.ndarray,
    pairs: np.ndarray,
    feeds: np.ndarray,
    oversampling: int,
) -> tuple[np.ndarray, np.ndarray, int]:
    """The samples to take off each incoming feed and outgoing lane, and the longest window."""
    starts_in = np.full(nearest_in.shape, 1 << 40)
    starts_out = np.empty(nearest_out.shape, np.int64)
    span = 0.0
    for pair in range(len(pairs)):
        i, o = pairs[pair, 0], pairs[pair, 1]
        span_in = span_out = 0.0
        for lane in range(len(feeds)):
            start = int(nearest_in[i, lane] / oversampling) - MARGIN
            starts_in[i, feeds[lane]] = min(starts_in[i, feeds[lane]], start)
        for lane in range(len(feeds)):
            span_in = max(span_in, farthest_in[i, lane] / oversampling - starts_in[i, feeds[lane]])
        for lane in range(DOUBLES):
            starts_out[o, lane] = int(nearest_out[o, lane] / oversampling)
            span_out = max(span_out, farthest_out[o, lane] / oversampling - starts_out[o, lane])
        span = max(span, span_in + span_out)
    return starts_in, starts_out, int(span) + MARGIN


@kernel
def _scatter(
    faces: np.ndarray,
    planes: np.ndarray,
    offsets: np.ndarray,
    points_in: np.ndarray,
    distances_in: np.ndarray,
    seen_in: np.ndarray,
    starts_in: np.ndarray,
    points_out: np.ndarray,
    distances_out: np.ndarray,
    seen_out: np.ndarray,
    starts_out: np.ndarray,
    pairs: np.ndarray,
    feeds: np.ndarray,
    gains: np.ndarray,
    shadow: float,
    grid: np.ndarray,
) -> None:
    _, feed_count, sinks, bins = grid.shape
    sources, vertices = len(feeds), len(offsets)
    weights = _aligned_doubles(vertices * sources * DOUBLES)
    moments = _aligned_doubles(feed_count * DOUBLES * bins * 4)
    touched = np.zeros(vertices, np.bool_)
    held = _aligned_doubles(6 * DOUBLES)
    for lane in range(DOUBLES):
        held[lane], held[5 * DOUBLES + lane] = gains[min(lane, sources - 1)], lane * bins * 4
    gain, lane_rows = load(held, 0), load(held, 5 * DOUBLES)

    for pair in range(len(pairs)):
        i, o = pairs[pair, 0], pairs[pair, 1]
        near, far, lit, heard = distances_in[i], distances_out[o], seen_in[i], seen_out[o]
        for face in range(len(faces)):
            if not (lit[face] or heard[face]):
                continue
            a, b, c = faces[face, 0], faces[face, 1], faces[face, 2]
            in_a, in_b = load(near, a * DOUBLES), load(near, b * DOUBLES)
            out_a, out_b = load(far, a * DOUBLES), load(far, b * DOUBLES)
            in_c, out_c = load(near, c * DOUBLES), load(far, c * DOUBLES)
            open_in, slant_in = _obliquity(
                planes, face, points_in, i, in_a + in_b + in_c, lit[face], shadow
            )
            open_out, slant_out = _obliquity(
                planes, face, points_out, o, out_a + out_b + out_c, heard[face], shadow
            )
            if a == b or b == c or c == a or not any_positive(open_in + open_out):
                continue
            touched[a] = touched[b] = touched[c] = True
            store(held, 0, open_in * gain)
            store(held, DOUBLES, slant_in * gain)
            store(held, 2 * DOUBLES, in_a - in_b)
            store(held, 3 * DOUBLES, in_b - in_c)
            out_ab = out_a - out_b + (offsets[a] - offsets[b])
            out_bc = out_b - out_c + (offsets[b] - offsets[c])
            at_a, at_b, at_c = a * sources * DOUBLES, b * sources * DOUBLES, c * sources * DOUBLES
            for lane in range(sources):
                ab, bc = out_ab + held[2 * DOUBLES + lane], out_bc + held[3 * DOUBLES + lane]
                ac = ab + bc
                scale = (slant_out * held[lane] + open_out * held[DOUBLES + lane]) / (ab * bc * ac)
                at = lane * DOUBLES
                store(weights, at_a + at, load(weights, at_a + at) + scale * bc)
                store(weights, at_b + at, load(weights, at_b + at) - scale * ac)
                store(weights, at_c + at, load(weights, at_c + at) + scale * ab)

        start_out = load(starts_out, o * DOUBLES)
        for vertex in range(vertices):
            if not touched[vertex]:
                continue
            touched[vertex] = False
            onward = load(far, vertex * DOUBLES) - start_out + offsets[vertex]
            for lane in range(sources):
                at = (vertex * sources + lane) * DOUBLES
                weight = load(weights, at)
                store(weights, at, 0.0)
                time = onward + (near[vertex, lane] - starts_in[i, feeds[lane]])
                whole = floor(time)
                f = time - whole
                first = weight * f
                second = first * f
                places = whole * 4 + (lane_rows + feeds[lane] * DOUBLES * bins * 4)
                add_quads(moments, places, weight, first, second, second * f)

        for feed in range(feed_count):
            for sink in range(sinks):
                row = (feed * DOUBLES + sink) * bins * 4
                _spline_samples(moments[row : row + bins * 4], grid[pair, feed, sink])
        for at in range(0, len(moments), DOUBLES):
            store(moments, at, 0.0)


@kernel
def _obliquity(planes, face, points, row, three_distances, seen, shadow):  # type: ignore[no-untyped-def]
    """Vectors of 1 / r where a face is open to a leg, and of area * cosine / r where it counts."""
    at = row * 3 * DOUBLES
    height = load(points, at) * planes[face, 0] + load(points, at + DOUBLES) * planes[face, 1]
    height += load(points, at + 2 * DOUBLES) * planes[face, 2] - planes[face, 3]
    nearness = 3 / (three_distances + 1e-9)
    opened = where_positive(height, nearness * seen, 0.0)
    return opened, height * nearness * where_positive(height, opened, nearness * shadow)


@kernel
def _spline_samples(moments: np.ndarray, out: np.ndarray) -> None:
    """Samples of the cubic B-splines whose weights have four moments in each bin."""
    before, here, after = 0.0, 0.0, 0.0
    for k in range(1, len(out)):
        at = np.uint64(4 * k)
        one = np.uint64(1)
        m0, m1 = moments[at] * (1 / 6), moments[at + one] / 2
        m2, m3 = moments[at + one + one] / 2, moments[at + one + one + one] * (1 / 6)
        out[k - 1] = before + ((m0 - m1) + (m2 - m3))
        before = here + (4 * m0 - 2 * m2 + 3 * m3)
        here = after + ((m0 + m1) + (m2 - 3 * m3))
        after = m3
    out[len(out) - 1] = before


@kernel
def _aligned_doubles(count: int) -> np.ndarray:
    return aligned_zeros(1, 2 * count)[0].view(np.float64)
