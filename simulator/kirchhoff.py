"""Kirchhoff's integral over a mesh, exact for each triangle, in the time domain.

    h(t) = d/dt sum over faces of (b [a > 0] + a [b > 0]) / (4 pi c r_in r_out) * A hat(t)

a and b are the cosines from the face's normal to the two legs. Where both are positive this is
the reflection; where one is, it is the shadow that the object casts. It is reciprocal. With the
delay linear over a triangle of area A, hat(t) is a triangle of unit area whose corners are the
three vertices' delays, and its second derivative is an impulse at each of them, of weight
2 / ((t_i - t_j) (t_i - t_k)). The weights are summed on shared vertices, each vertex is added
once to a fine grid, and a filter integrates the result.

Those weights are infinite where delays coincide. So delays are rounded to a grain of about 0.02 mm,
and each vertex gets a fraction of a grain that none of its neighbours has. Every difference is then
exact in float32, and none is zero. Where all three delays nearly coincide, as on a face that is
square to the rig, the weights would still drown the rest in rounding. That face is added alone, as
a narrow hat of a fixed width.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.simulator import kirchhoff_sums
from echonlos.simulator.simd import HALF
from echonlos.simulator.splines import spline_equaliser
from echonlos.simulator.windows import fade

_GRAINS = 128
_EXACT = 2**24
"""The whole numbers that float32 holds."""
_FADE = 0.08


@dataclass(frozen=True)
class Facets:
    """A mesh about its own centre. Lengths are in steps of the fine grid."""

    vertices: np.ndarray  # (vertices, 3)
    faces: np.ndarray  # (faces, 3) uint32
    planes: np.ndarray  # (faces, 5) float32: area x normal, its product with the centroid, and area
    grains: float  # in a step
    corners: np.ndarray  # (vertices, 4) float32: each vertex, and its fraction of a grain
    centre: np.ndarray  # m, in the room
    step: float  # m
    oversampling: int

    @property
    def areas(self) -> np.ndarray:
        return self.planes[:, 4]


class Lanes(NamedTuple):
    """Rows of eight apparent sources, and how far every vertex is from each."""

    points: np.ndarray  # (rows, 4, 8): each source, for the angles; and its distance in whole steps
    distances: np.ndarray  # (rows, vertices x 8), beyond that distance
    nearest: np.ndarray  # (rows, 8)
    farthest: np.ndarray  # (rows, 8)
    seen: np.ndarray  # (rows, faces) float32: the share that nothing hides
    used: int  # how many of the eight are in use


def area(vertices: np.ndarray, faces: np.ndarray) -> float:
    """The area of a mesh."""
    planes = kirchhoff_sums.planes_of(
        np.ascontiguousarray(vertices), np.ascontiguousarray(faces, np.uint32)
    )
    return float(planes[:, 4].sum(dtype=float))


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
    colours = kirchhoff_sums.colours_of(faces, len(vertices))
    count = 2 ** int(colours.max()).bit_length()
    # Each of a pair's legs adds half of the fraction, and their sum must stay exact.
    longest = 4 * np.sqrt(3) * np.abs(scaled).max() + 4
    grains = min(_GRAINS, 2.0 ** np.floor(np.log2(_EXACT / (2 * count * longest))))
    corners = np.empty((len(scaled), 4), np.float32)
    corners[:, :3], corners[:, 3] = scaled, (colours - count // 2) / (2 * count * grains)
    planes = kirchhoff_sums.planes_of(scaled, faces)
    return Facets(scaled, faces, planes, float(grains), corners, centre, step, oversampling)


def lanes_of(facets: Facets, apparent: np.ndarray, seen: np.ndarray) -> Lanes:
    """Lay out `apparent` (rows, at most 8, 4), as `paths.apparent_sources` gives them."""
    count = apparent.shape[1]
    rows = kirchhoff_sums.measure(
        facets.corners, facets.grains, apparent, facets.centre, facets.step
    )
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
    starts_in, starts_out, span = kirchhoff_sums.windows_of(
        incoming.nearest, incoming.farthest, outgoing.nearest, outgoing.farthest,
        pairs, feeds, oversampling,
    )  # fmt: skip
    samples = 32 * fft.next_fast_len(span // 32 + 1, real=True)
    grid = np.zeros((len(pairs), feeds.max() + 1, HALF, samples * oversampling), np.float32)
    kirchhoff_sums.scatter(
        facets.faces, facets.planes,
        incoming.points, incoming.distances, incoming.seen, starts_in * oversampling,
        outgoing.points, outgoing.distances, outgoing.seen, starts_out * oversampling,
        pairs, feeds, gains, shadow, grid,
    )  # fmt: skip
    starts = starts_in[pairs[:, 0], : grid.shape[1], None]
    starts = starts + starts_out[pairs[:, 1], None, : outgoing.used]
    return fft.rfft(grid[:, :, : outgoing.used])[..., : samples // 2 + 1], starts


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
