"""The room's answer to an object's echo, beyond the pairs of legs that are integrated.

An object of scattering cross-section s returns s / (4 pi) of the convolution of the energy that
reaches it with the energy that gets back from it. What the integrated pairs do not account for
excites the same diffuse field as the speakers do, so it is the room's own tail, delayed and
brought to that level.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.echo import Echo
from echonlos.simulator.legs import leg_limits
from echonlos.simulator.rays import End, frame_hop, frame_length, trace
from echonlos.simulator.rig import unit
from echonlos.simulator.surfaces import Surfaces

_RAYS = 512
_SETTLING_FRAMES = 2


class Reverberation(NamedTuple):
    """Sample n of the response gains `envelope[n]` times sample n - `delay` of the room's tail."""

    envelope: np.ndarray
    delay: int


def diffuse_legs(
    acoustics: Acoustics, surfaces: Surfaces, place: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The energy (2, frames, bands) between `place` and each side of the rig that no leg holds."""
    limits = leg_limits(acoustics)
    there = End(place, np.array([0.0, 0.0, 1.0]), acoustics.omnidirectional)
    ends = [
        End(side.positions.mean(axis=(0, 1)), unit(side.aims.mean(axis=(0, 1))), side.directivity)
        for side in (acoustics.speakers, acoustics.microphones)
    ]
    # The same rays serve both sides, so that swapping them changes nothing.
    seed, held = rng.integers(2**63), (limits, limits.sure_order)
    traced = [
        trace(acoustics, surfaces, (end, there), held, _RAYS, np.random.default_rng(seed))
        for end in ends
    ]
    return np.array([energy for energy, _ in traced])


def reverberation(
    acoustics: Acoustics, echo: Echo, diffuse: np.ndarray, tail_energy: np.ndarray
) -> Reverberation:
    """How to make the reverberation of `echo` from a tail with `tail_energy` in each frame."""
    frames, hop = len(tail_energy), frame_hop(acoustics)
    samples = np.arange(acoustics.shape[-1]) - LEAD
    if not echo.arrival < acoustics.longest:
        return Reverberation(np.zeros(len(samples), np.float32), 0)
    every, used = fft.rfft([echo.all_legs + diffuse, echo.used_legs], 2 * frames, axis=2)
    missing = (every[0] * every[1] - used[0] * used[1]) @ (
        echo.cross_section * acoustics.band_shares
    )
    wanted = np.maximum(fft.irfft(missing)[:frames], 0) / (4 * np.pi) + echo.dropped

    first = echo.arrival / frame_length(acoustics)
    delay = first - np.argmax(tail_energy > 0) - _SETTLING_FRAMES
    steady = np.convolve(tail_energy, np.ones(3) / 3, "full")[1:-1]
    offered = np.interp(np.arange(frames) - delay, np.arange(frames), steady, left=0, right=0)
    power = np.divide(wanted, offered, np.zeros(frames), where=offered > 1e-12 * steady.max())
    envelope = np.sqrt(np.interp(samples / hop, np.arange(frames), power))
    envelope *= np.clip(samples / hop - first, 0, 1)
    return Reverberation(envelope.astype(np.float32), round(delay * hop))
