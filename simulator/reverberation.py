"""The room's answer to an object's echo, beyond the pairs of legs that are integrated.

An object of scattering cross-section s returns s / (4 pi) of the convolution of the energy that
reaches it with the energy that gets back from it. What the integrated pairs do not account for
excites the same diffuse field as the speakers do, so it is the room's own tail, delayed and
brought to that level.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from echonlos.simulator.accuracy import WINDOW
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.echo import Echo
from echonlos.simulator.legs import leg_limits
from echonlos.simulator.rays import End, frame_hop, frame_length, trace
from echonlos.simulator.rig import unit
from echonlos.simulator.surfaces import Surfaces

_RAYS = 512
_SETTLING_FRAMES = 2
_ONSET = 4
"""Per frame."""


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
    legs = np.array([echo.all_legs + diffuse, echo.all_legs, echo.used_legs])
    products = fft.rfft(legs, 2 * frames, axis=2).prod(axis=1)
    energy = fft.irfft(products @ (echo.cross_section * acoustics.band_shares))[:, :frames]
    scattered, faint = np.maximum(-np.diff(energy, axis=0), 0) / (4 * np.pi)

    first = echo.arrival / frame_length(acoustics)
    delay = first - np.argmax(tail_energy > 0) - _SETTLING_FRAMES
    steady = np.convolve(tail_energy, np.ones(3) / 3, "full")[1:-1]
    offered = np.interp(np.arange(frames) - delay, np.arange(frames), steady, left=0, right=0)
    share = np.divide(1, offered, np.zeros(frames), where=offered > 1e-12 * steady.max())
    # Until the window ends, faint pairs are in the echo itself.
    window = WINDOW * acoustics.scene.signal.sample_rate / hop
    times = samples / hop
    envelope = np.sqrt(
        np.interp(times, np.arange(frames), scattered * share) * np.clip(times - first, 0, 1) ** 2
        + np.interp(times, np.arange(frames), (faint + echo.dropped) * share)
        * np.clip((times - first - window) * _ONSET, 0, 1)
    )
    return Reverberation(envelope.astype(np.float32), round(delay * hop))
