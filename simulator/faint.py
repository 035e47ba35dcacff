"""The low frequencies of hundreds of faint pairs of legs, at the cost of a few strong ones.

Legs that bend round an edge, or leave the back of a speaker, carry little but low frequencies.
There a face is small beside the wavelength, and Kirchhoff's integral is a sum over centroids x:

    H = j k / (4 pi) * sum of w(x) exp(-j k (r_in(x) + r_out(x))) exp(-j k (d_in(x) + d_out(x)))

r is a leg's length from the middle of the rig, and d what one transducer adds to it. The last
factor changes slowly with x, so it is interpolated from a few nodes on the object. Each pair of
legs is then summed once for all transducers, and the transducers enter only at the nodes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from echonlos.simulator import faint_sums
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.bands import interpolation
from echonlos.simulator.faint_sums import AT_ONCE
from echonlos.simulator.kirchhoff import Facets
from echonlos.simulator.legs import Sector, View
from echonlos.simulator.paths import apparent_sources
from echonlos.simulator.phasors import aligned_zeros
from echonlos.simulator.simd import SINGLES
from echonlos.simulator.windows import fade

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


@dataclass(frozen=True)
class Points:
    """An object as its centroids, about its centre and in metres."""

    faces: np.ndarray  # (6, faces) float32: the centroid, and the normal times the area
    nodes: np.ndarray  # (3, 16)
    weights: np.ndarray  # (faces, 16): each node's share in each face
    highest: float  # Hz

    def passed(self, frequencies: np.ndarray) -> np.ndarray:
        """The gain with which `add_faint` renders `frequencies`."""
        return fade((1 - frequencies / self.highest) / _FADE)


def points_of(acoustics: Acoustics, facets: Facets, sector: Sector) -> Points:
    """Spread nodes over an object, and find up to which frequency they suffice."""
    faces, longest = faint_sums.centroids(facets.vertices, facets.faces, facets.planes, facets.step)
    order, gap = faint_sums.farthest_first(faces)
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
    # Where the two sides share legs, reciprocity makes a pair and its reverse the same.
    sources, legs = np.unique(np.vstack(middles).view("V32"), return_inverse=True)
    legs_in, legs_out = np.split(legs.ravel(), [len(middles[0])])
    ends = np.sort([legs_in[pairs[:, 0]], legs_out[pairs[:, 1]]], axis=0)
    _, firsts, columns = np.unique(ends[0] * len(sources) + ends[1], True, True)
    distinct = ends.T[firsts]
    lit, length, half = faint_sums.illuminate(
        points.faces, sources.view(float).reshape(-1, 4), exposed, scene.solver.cast_shadow, step
    )
    lengths, halves = length[distinct].sum(axis=1), half[distinct].sum(axis=1)
    margin = sum(view.radius for view in sector.views) / 2 + _RINGING * speed
    first = max(int(((lengths - halves).min() - margin) / acoustics.sample_length), -LEAD)
    last = int(((lengths + halves).max() + margin) / acoustics.sample_length)
    samples = fft.next_fast_len(max(last - first, 32 * AT_ONCE), real=True)
    count = -(-int(points.highest * samples / rate + 1) // AT_ONCE) * AT_ONCE
    frequencies = np.arange(1, count + 1) * rate / samples
    turns, to_bins = frequencies / speed, interpolation(acoustics.bands, frequencies)

    reaches = (halves / step).astype(np.int64) + 2
    angles = np.outer(np.arange(reaches.max() + 1), -2 * np.pi * turns * step).astype(np.float32)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
    material = sector.material(pairs[firsts]) @ to_bins
    spectra = faint_sums.sum_faces(lit, points.weights, distinct, reaches, waves, material)

    gain = 0.5j * turns * points.passed(frequencies) / np.sinc(turns * step) ** 2
    start = first * acoustics.sample_length / 2
    shifts = length[legs_in] - start, length[legs_out] - start
    gains = [view.legs.gains @ to_bins for view in sector.views]
    for index, block in enumerate(sector.blocks):
        speakers, microphones = block.members
        feeds, levels = block.feeds, acoustics.speakers.gains[speakers].astype(np.float32)
        apparent = [_apparent(acoustics, sector, v, v.positions[index]) for v in sector.views]
        heard = np.zeros((len(feeds), len(microphones), count + 1), np.complex64)
        faint_sums.spread(
            spectra, pairs, columns, points.nodes, turns[0],
            apparent[0], middles[0], shifts[0], gains[0][index],
            apparent[1], middles[1], shifts[1], gains[1][index],
            block.local_feeds, levels, heard,
        )  # fmt: skip
        heard[..., 1:] *= gain
        target = out[block.stop, :, :, LEAD + first :][..., :samples]
        target[feeds[:, None], microphones] += fft.irfft(heard, samples)[..., : target.shape[-1]]


def _apparent(acoustics: Acoustics, sector: Sector, view: View, points: np.ndarray) -> np.ndarray:
    apparent = apparent_sources(view.legs.routes, acoustics.geometry, points, sector.centre)
    apparent[..., :3] -= sector.centre
    return apparent
