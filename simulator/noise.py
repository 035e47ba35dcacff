"""Noise at the microphones: diffuse ambient sound, mains hum, transients and self-noise."""

from dataclasses import dataclass
from math import gcd

import numpy as np
from scipy import fft

from echonlos.errors import InputError
from echonlos.simulator import rig
from echonlos.simulator.phasors import aligned_zeros
from echonlos.simulator.scene import Scene
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.transducers import curve_gain, microphone_response, pascals

_AUDIBLE = np.linspace(10, 20_000, 4000)
_BLOCK = SINGLES // 2
"""Bins that share one matrix of coherence: one vector of real and imaginary parts."""
_STRETCH = 33 * SINGLES
"""Numbers of each channel that are mixed at a time, so that they stay in the cache."""
_HUM = {1: 1.0, 2: 0.7, 3: 0.5, 5: 0.2, 7: 0.1}
"""The amplitude of each harmonic of the mains."""
_TRANSIENT_DECAY = (0.002, 0.03)
_TRANSIENT_CORNER = (300.0, 6000.0)
_LONGEST_FILE = 600
_UNIFORM_RMS = 2**16 / np.sqrt(12)


def a_weighting(frequencies: np.ndarray) -> np.ndarray:
    """The amplitude of the A-weighting of IEC 61672-1, one at 1 kHz."""

    def curve(squared: np.ndarray | float) -> np.ndarray:
        middle = np.sqrt((squared + 107.7**2) * (squared + 737.9**2))
        return squared**2 / ((squared + 20.6**2) * middle * (squared + 12194.0**2))

    return curve(np.square(frequencies, dtype=float)) / curve(1e6)


def densities(scene: Scene, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The spectral densities in Pa^2/Hz of the synthetic ambient noise and of the self-noise.

    Their A-weighted levels count from 10 Hz to 20 kHz, whatever the sample rate.
    """
    noise, weights = scene.noise, a_weighting(_AUDIBLE) ** 2 * (_AUDIBLE[1] - _AUDIBLE[0])
    shape = curve_gain(noise.spectrum, frequencies) * np.abs(
        microphone_response(scene, frequencies)
    )
    scale = pascals(noise.ambient) ** 2 / (weights @ curve_gain(noise.spectrum, _AUDIBLE) ** 2)
    own = np.full(len(frequencies), pascals(noise.microphone) ** 2 / weights.sum())
    return scale * shape**2 * (noise.file is None), own


@dataclass(frozen=True)
class NoiseSource:
    """Makes one scene's noise, for a transform of `size` samples."""

    scene: Scene
    size: int
    positions: np.ndarray  # (stops, microphones, 3)
    amplitudes: np.ndarray  # (2 * bins, padded to whole vectors)
    mixers: list[np.ndarray]  # for each stop, (blocks, microphones, microphones)
    recording: np.ndarray | None  # the user's ambient noise, in pascals
    recording_mixers: list[np.ndarray]
    hum: np.ndarray  # (2, harmonics, samples): cosines and sines

    def add_to_spectra(self, stop: int, rng: np.random.Generator, spectra: np.ndarray) -> None:
        """Add steady noise to one stop's `spectra` (microphones, bins)."""
        shape = len(spectra), len(self.amplitudes)
        # Uniform numbers are quick to draw, and summing a spectrum's bins makes them Gaussian.
        draws = rng.bit_generator.random_raw(shape[0] * shape[1] // 4).view(np.int16).reshape(shape)
        _mix(draws, self.amplitudes, self.mixers[stop], spectra.view(np.float32))
        if self.recording is not None:
            pieces = np.zeros(shape, np.float32)
            pieces[:, : 2 * spectra.shape[1]] = fft.rfft(self._excerpts(rng)).view(np.float32)
            unit = np.ones_like(self.amplitudes)
            _mix(pieces, unit, self.recording_mixers[stop], spectra.view(np.float32))

    def add_to_samples(self, stop: int, rng: np.random.Generator, samples: np.ndarray) -> None:
        """Add hum and transients to one stop's `samples` (microphones, samples)."""
        phases = rng.uniform(0, 2 * np.pi, self.hum.shape[1])
        turns = np.array([np.cos(phases), np.sin(phases)], np.float32)
        samples += turns.ravel() @ self.hum.reshape(turns.size, -1)
        seconds = self.scene.signal.recording
        for _ in range(rng.poisson(self.scene.noise.transient_rate * seconds)):
            samples += self._transient(stop, rng)[:, : samples.shape[1]]

    def _excerpts(self, rng: np.random.Generator) -> np.ndarray:
        """A different stretch of the looped recording for each microphone, evenly spread."""
        assert self.recording is not None
        count = self.positions.shape[1]
        starts = (rng.random() + np.arange(count) / count) * len(self.recording)
        return self.recording.take(starts.astype(int)[:, None] + np.arange(self.size), mode="wrap")

    def _transient(self, stop: int, rng: np.random.Generator) -> np.ndarray:
        """A decaying burst of low-passed noise that crosses the array as a plane wave."""
        signal = self.scene.signal
        decay, corner = np.exp(rng.uniform(*np.log([_TRANSIENT_DECAY, _TRANSIENT_CORNER]).T))
        since = np.arange(signal.samples) / signal.sample_rate - rng.uniform(0, signal.recording)
        burst = rng.standard_normal(signal.samples) * np.exp(-np.abs(since) / decay) * (since > 0)
        frequencies = fft.rfftfreq(self.size, 1 / signal.sample_rate)
        colour = 1 / (1 + 1j * frequencies / corner)
        colour *= pascals(self.scene.noise.transient_level) / np.sqrt(np.mean(np.abs(colour) ** 2))
        ahead = self.positions[stop] @ rig.unit(rng.standard_normal(3))
        delays = (ahead.max() - ahead) / self.scene.air.speed_of_sound
        angles = np.outer(-2 * np.pi * delays, frequencies).astype(np.float32)
        spectrum = (fft.rfft(burst, self.size) * colour).astype(np.complex64)
        return fft.irfft(spectrum * (np.cos(angles) + 1j * np.sin(angles)), self.size)


def noise_source(scene: Scene, size: int) -> NoiseSource:
    """Prepare the noise of `scene`. Ambient noise has a diffuse field's coherence, sin(kd) / kd."""
    signal, positions = scene.signal, rig.microphones(scene.rig).positions
    bins = -(-(size // 2 + 1) // _BLOCK) * _BLOCK
    frequencies = np.arange(bins) * signal.sample_rate / size
    ambient, own = densities(scene, frequencies)
    amplitudes = np.sqrt((ambient + own) * signal.sample_rate * size / 4) / _UNIFORM_RMS

    def mixers(shares: np.ndarray) -> list[np.ndarray]:
        """For each stop, the Cholesky factors of the coherence; stops of one shape share them."""
        middles = frequencies.reshape(-1, _BLOCK).mean(axis=1)[:, None, None]
        share = np.minimum(shares.reshape(-1, _BLOCK).mean(axis=1), 1 - 1e-6)[:, None, None]
        gaps = np.linalg.norm(positions[:, :, None] - positions[:, None], axis=-1)
        _, firsts, shapes = np.unique(gaps.round(4), True, True, axis=0)
        factors = []
        for gap in gaps[firsts]:
            coherence = share * np.sinc(2 * middles * gap / scene.air.speed_of_sound)
            factors.append(
                np.linalg.cholesky(coherence + (1 - share) * np.eye(len(gap))).astype("f4")
            )
        return [factors[shape] for shape in shapes.ravel()]

    harmonics = scene.noise.mains * np.array(list(_HUM))
    levels = np.array(list(_HUM.values())) * (harmonics < signal.sample_rate / 2)
    levels *= (
        pascals(scene.noise.hum) * np.sqrt(2) / np.linalg.norm(levels * a_weighting(harmonics))
    )
    angles = 2 * np.pi * np.outer(harmonics, np.arange(signal.samples) / signal.sample_rate)
    file = scene.noise.file
    return NoiseSource(
        scene,
        size,
        positions,
        np.repeat(amplitudes, 2).astype(np.float32),
        mixers(ambient / (ambient + own)),
        _read(file, signal.sample_rate) * np.float32(pascals(scene.noise.ambient))
        if file
        else None,
        mixers(np.ones(bins)) if file else [],
        (levels[:, None] * [np.cos(angles), np.sin(angles)]).astype(np.float32),
    )


def _read(path: str, sample_rate: int) -> np.ndarray:
    """The first channel of a sound file at `sample_rate`, with an A-weighted RMS of one."""
    import soundfile
    from scipy.signal import resample_poly

    try:
        with soundfile.SoundFile(path) as file:
            rate = file.samplerate
            sound = file.read(_LONGEST_FILE * rate, "float32", always_2d=True)[:, 0]
    except soundfile.LibsndfileError as error:
        raise InputError(f"noise.file: cannot read {path} as sound: {error.error_string}") from None
    if not np.isfinite(sound).all() or len(sound) < 2 or not np.ptp(sound):
        raise InputError(f"noise.file: {path} is silent, or holds values that are not numbers")
    sound = sound - sound.mean()
    weights = a_weighting(fft.rfftfreq(len(sound), 1 / rate))
    sound /= np.sqrt(2) * np.linalg.norm(fft.rfft(sound) * weights) / len(sound)
    common = gcd(rate, sample_rate)
    return resample_poly(sound, sample_rate // common, rate // common).astype(np.float32)


@kernel
def _mix(draws: np.ndarray, amplitudes: np.ndarray, mixer: np.ndarray, out: np.ndarray) -> None:
    count, width = out.shape
    scaled, last = aligned_zeros(count, _STRETCH), np.empty(SINGLES, np.float32)
    for first in range(0, len(amplitudes), _STRETCH):
        levels = amplitudes[first : first + _STRETCH]
        for row in range(count):
            source, target = draws[row, first:], scaled[row]
            for k in range(len(levels)):
                target[k] = np.float32(source[k]) * levels[k]
        for column in range(0, len(levels), SINGLES):
            at = first + column
            shares = mixer[at // SINGLES]
            for row in range(np.uint64(count)):
                total = load(scaled, column) * shares[row, 0]
                for other in range(np.uint64(1), row + np.uint64(1)):
                    total += load(scaled, np.int64(other) * _STRETCH + column) * shares[row, other]
                if at + SINGLES <= width:
                    place = np.int64(row) * width + at
                    store(out, place, load(out, place) + total)
                else:
                    store(last, 0, total)
                    for k in range(width - at):
                        out[row, at + k] += last[k]
