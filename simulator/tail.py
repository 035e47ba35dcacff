"""The diffuse tail of the empty room: noise with the rays' energy and a diffuse field's coherence.

Each cell of a short-time spectrum holds a plane wave that leaves the speakers in one random
direction and reaches the microphones from another. Two transducers a distance d apart therefore
have the coherence sin(k d) / (k d), and the tail is linear in the speakers.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from echonlos.simulator import early
from echonlos.simulator.acoustics import LEAD, Acoustics, Side
from echonlos.simulator.bands import interpolation
from echonlos.simulator.phasors import phasor, times
from echonlos.simulator.rays import End, frame_count, frame_hop, trace
from echonlos.simulator.rig import unit
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.surfaces import Surfaces
from echonlos.simulator.zones import zones

_RAYS = 2048
_ZONE_RADIUS = 0.75
_FADE_IN = 0.002


@dataclass(frozen=True)
class _Zone:
    """Transducers of one side that share an envelope of energy."""

    end: End
    radius: float
    members: np.ndarray  # (stops, count) bool


def add_tail(
    acoustics: Acoustics, surfaces: Surfaces, rng: np.random.Generator, out: np.ndarray
) -> np.ndarray:
    """Add the tail to out[0] and its change per metre of travel to any out[1].

    Returns the tail's energy in each frame, for white sound, averaged over the rig.
    """
    hop = frame_hop(acoustics)
    frequencies = fft.rfftfreq(2 * hop, 1 / acoustics.scene.signal.sample_rate)
    held = early.limits(acoustics), acoustics.scene.solver.max_order
    mean_energy = np.zeros(frame_count(acoustics))
    for speakers in _zones(acoustics.speakers):
        for microphones in _zones(acoustics.microphones):
            pairs = speakers.members.sum(axis=1) * microphones.members.sum(axis=1)
            if not pairs.any():
                continue
            ends = speakers.end, microphones.end
            energy, shortest = trace(acoustics, surfaces, ends, held, _RAYS, rng)
            if not energy.any():
                continue
            mean_energy += energy @ acoustics.band_shares * pairs.sum()
            farthest = np.linalg.norm(ends[0].position - ends[1].position)
            onset = max(shortest, farthest + speakers.radius + microphones.radius)
            amplitudes = np.sqrt(energy) @ interpolation(acoustics.bands, frequencies)
            _add_field(acoustics, speakers, microphones, amplitudes, onset, rng, out)
    return mean_energy / np.prod(acoustics.scene.rig.shape)


def _zones(side: Side) -> list[_Zone]:
    points, found = side.positions.reshape(-1, 3), []
    for indices in zones(points, _ZONE_RADIUS):
        centre, aim = points[indices].mean(axis=0), side.aims.reshape(-1, 3)[indices].mean(axis=0)
        members = np.isin(np.arange(len(points)), indices).reshape(side.positions.shape[:2])
        radius = np.linalg.norm(points[indices] - centre, axis=1).max()
        found.append(_Zone(End(centre, unit(aim), side.directivity), radius, members))
    return found


def _add_field(
    acoustics: Acoustics,
    speakers: _Zone,
    microphones: _Zone,
    amplitudes: np.ndarray,
    onset: float,
    rng: np.random.Generator,
    out: np.ndarray,
) -> None:
    frames, bins = amplitudes.shape
    hop = bins - 1
    # A frame of 2 * hop samples carries the energy of one hop: half in each part of a wave.
    waves = (amplitudes * rng.standard_normal((2, frames, bins), np.float32)).astype(np.float32)
    directions = rng.standard_normal((2, frames, 3, bins), np.float32)
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    turns_per_metre = np.arange(bins, dtype=np.float32) / (2 * hop * acoustics.sample_length)
    leaving, coming = (directions * turns_per_metre).astype(np.float32)
    if tuple(speakers.end.position) > tuple(microphones.end.position):
        leaving, coming = coming, leaving  # so that swapping the two sides changes nothing

    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)
    since_onset = np.arange(out.shape[-1] - LEAD) - onset / acoustics.sample_length
    fade = np.clip(since_onset / (_FADE_IN * acoustics.scene.signal.sample_rate), 0, 1).astype("f4")
    spectra = np.empty((len(out), frames, bins), np.complex64)
    for stop in np.flatnonzero(speakers.members.any(axis=1) & microphones.members.any(axis=1)):
        offsets = (acoustics.speakers.positions[stop] - speakers.end.position).astype(np.float32)
        slopes = 2 * np.pi * (acoustics.travel[stop].astype(np.float32) @ (leaving + coming))
        for feed in np.unique(acoustics.feeds[speakers.members[stop]]):
            playing = speakers.members[stop] & (acoustics.feeds == feed)
            gains = acoustics.speakers.gains[playing].astype(np.float32)
            sent = _sum_phases(waves, leaving, offsets[playing], gains)
            for microphone in np.flatnonzero(microphones.members[stop]):
                offset = (
                    acoustics.microphones.positions[stop, microphone] - microphones.end.position
                )
                heard = _sum_phases(sent, coming, offset[None].astype("f4"), np.ones(1, "f4"))
                _with_slope(heard, slopes, spectra)
                for term, pieces in enumerate(fft.irfft(spectra)):
                    _overlap_add(pieces, window, fade, out[term, stop, feed, microphone, LEAD:])


@kernel
def _sum_phases(
    waves: np.ndarray, turns_per_metre: np.ndarray, offsets: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    """`waves` (2, frames, bins) times the sum of gain * exp(2 pi j turns . offset)."""
    out, (_, frames, bins) = np.empty_like(waves), waves.shape
    for frame in range(frames):
        for first in range(0, bins, SINGLES):
            k = min(first, bins - SINGLES)
            at = frame * 3 * bins + k
            x, y = load(turns_per_metre, at), load(turns_per_metre, at + bins)
            z = load(turns_per_metre, at + 2 * bins)
            c = d = x * 0
            for point in range(len(offsets)):
                cosine, sine = phasor(
                    x * offsets[point, 0] + y * offsets[point, 1] + z * offsets[point, 2]
                )
                c, d = c + cosine * gains[point], d + sine * gains[point]
            at = frame * bins + k
            real, imaginary = times(load(waves, at), load(waves, at + frames * bins), c, d)
            store(out, at, real)
            store(out, at + frames * bins, imaginary)
    return out


@kernel
def _with_slope(waves: np.ndarray, slopes: np.ndarray, out: np.ndarray) -> None:
    for frame in range(waves.shape[1]):
        for k in range(waves.shape[2]):
            out[0, frame, k] = complex(waves[0, frame, k], waves[1, frame, k])
        if len(out) > 1:
            for k in range(waves.shape[2]):
                slope = slopes[frame, k]
                out[1, frame, k] = complex(-slope * waves[1, frame, k], slope * waves[0, frame, k])


@kernel
def _overlap_add(pieces: np.ndarray, window: np.ndarray, fade: np.ndarray, out: np.ndarray) -> None:
    hop = len(window) // 2
    rising, falling = window[:hop], window[hop:]
    for frame in range(len(pieces) - 1):
        old, new = pieces[frame, hop:], pieces[frame + 1, :hop]
        target, level = out[frame * hop : (frame + 1) * hop], fade[frame * hop :]
        for k in range(len(target)):
            target[k] += level[k] * (old[k] * falling[k] + new[k] * rising[k])
