"""From a room and an echo to what the microphones record, one stop at a time."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.simulator import emission, transducers
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.drift import TAPS, Drift, stretch
from echonlos.simulator.echo import Echo
from echonlos.simulator.noise import NoiseSource, noise_source
from echonlos.simulator.reverberation import Reverberation, reverberation
from echonlos.simulator.room import RoomResponse
from echonlos.simulator.simd import kernel

_RINGING = 0.02
"""Seconds left for the transducers' response to die away before a transform wraps round."""


@dataclass(frozen=True)
class Chain:
    """Everything between a feed and a recording that is not the room."""

    size: int  # of the transform
    spectra: np.ndarray  # (1 or feeds, bins)
    mixes_feeds: bool  # whether all feeds sound in one recording
    noise: NoiseSource | None


@lru_cache(maxsize=2)
def impulse_chain(acoustics: Acoustics) -> Chain:
    """A unit impulse through the transducers, and nothing else."""
    signal = acoustics.scene.signal
    size = _even_size(acoustics.shape[-1] + 4 * _RINGING * signal.sample_rate)
    response = transducers.response(acoustics.scene, fft.rfftfreq(size, 1 / signal.sample_rate))
    return Chain(size, response[None].astype(np.complex64), False, None)


@lru_cache(maxsize=2)
def scan_chain(acoustics: Acoustics) -> Chain:
    """The scene's waveforms at its level and latency, through the transducers, and its noise."""
    scene, signal = acoustics.scene, acoustics.scene.signal
    waveforms = emission.waveforms(signal)[:, : signal.samples]
    extra = (abs(signal.latency) + _RINGING) * signal.sample_rate
    size = _even_size(acoustics.shape[-1] + waveforms.shape[1] + extra)
    frequencies = fft.rfftfreq(size, 1 / signal.sample_rate)
    spectra = fft.rfft(waveforms, size) * transducers.response(scene, frequencies)
    spectra *= transducers.drive(scene) * np.exp(-2j * np.pi * frequencies * signal.latency)
    noise = noise_source(scene, size) if scene.noise.enabled else None
    return Chain(size, spectra.astype(np.complex64), scene.slots == 1, noise)


def record(
    acoustics: Acoustics,
    chain: Chain,
    room: RoomResponse,
    echo: Echo | None,
    drift: Drift,
    rng: np.random.Generator,
) -> np.ndarray:
    """The recordings (stops, microphones, 1 or feeds, samples) of a room and any echo in it."""
    stops, feeds, microphones, length = acoustics.shape
    samples, nothing = length - LEAD, np.zeros((stops, 0, 0, 0), np.float32)
    tail, late = nothing, Reverberation(np.zeros(0, np.float32), 0)
    if echo is not None and room.tail is not None:
        tail, late = room.tail, reverberation(acoustics, echo, room.diffuse_legs, room.tail_energy)
    parts = [
        nothing if part is None else part
        for part in (room.response, room.slope, None if echo is None else echo.response)
    ]
    gains = (drift.gains * acoustics.microphones.gains).astype(np.float32)

    out = np.empty((stops, microphones, 1 if chain.mixes_feeds else feeds, samples), np.float32)
    padded = np.zeros((microphones, length + 3 * TAPS), np.float32)
    stretched = np.zeros((microphones, chain.size), np.float32)

    def spectra_of(stop: int, feed: int) -> np.ndarray:
        still, slope, near = (part[stop] for part in parts)
        _compose(still, slope, drift.errors[stop], near, tail[stop], *late, feed, padded)
        stretch(padded, drift.speed, stretched)
        spectra = fft.rfft(stretched)
        spectra *= chain.spectra[feed % len(chain.spectra)]
        return spectra

    for stop, slot in np.ndindex(stops, out.shape[2]):
        spectra = spectra_of(stop, slot)
        for feed in range(1, feeds if chain.mixes_feeds else 0):
            spectra += spectra_of(stop, feed)
        if chain.noise:
            chain.noise.add_to_spectra(stop, rng, spectra)
        heard = fft.irfft(spectra, chain.size, overwrite_x=True)[:, LEAD:length]
        if chain.noise:
            chain.noise.add_to_samples(stop, rng, heard)
        np.multiply(heard, gains[stop, :, None], out[stop, :, slot])
    return out


def _even_size(least: float) -> int:
    return 2 * int(fft.next_fast_len(int(least) // 2 + 1, real=True))


@kernel
def _compose(
    still: np.ndarray,
    slope: np.ndarray,
    error: float,
    echo: np.ndarray,
    tail: np.ndarray,
    envelope: np.ndarray,
    delay: int,
    feed: int,
    out: np.ndarray,
) -> None:
    """Sum one stop's parts, each (feeds, microphones, samples) or of no size, for one feed."""
    length, moved = out.shape[1] - 3 * TAPS, np.float32(error)
    for microphone in range(len(out)):
        total = out[microphone, TAPS : TAPS + length]
        for k in range(length):
            total[k] = 0
        for part, weight in (still, np.float32(1)), (slope, moved), (echo, np.float32(1)):
            if len(part):
                row = part[feed, microphone]
                for k in range(length):
                    total[k] += weight * row[k]
        if len(tail):
            first = max(delay, 0)
            target, level = total[first:], envelope[first:]
            row = tail[feed, microphone, first - delay :]
            for k in range(min(len(target), len(row))):
                target[k] += level[k] * row[k]
