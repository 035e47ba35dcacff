"""Matched filtering: scans turned into compressed echoes, one trace for each source."""

import numpy as np
from scipy import fft

from echonlos.simulator.emission import waveforms
from echonlos.simulator.scene import Scene


def transform_size(scene: Scene) -> int:
    """A fast FFT length at which correlation with the excitation does not wrap round."""
    excitation = waveforms(scene.signal).shape[-1]
    return int(fft.next_fast_len(scene.signal.samples + excitation + 1, real=True))


def matched_spectra(scene: Scene, echoes: np.ndarray, size: int) -> np.ndarray:
    """The real FFT, of length `size`, of `echoes` correlated with the excitation.

    `echoes` is (..., microphones, samples) and the result (..., sources, microphones, bins).
    There is a source for each speaker where the emission tells them apart, and otherwise one.
    `signal.latency` is taken out, so lag 0 is the moment of emission, and a copy of the
    excitation with gain g compresses to a peak of g.
    """
    signal = scene.signal
    excitation = waveforms(signal)
    energy = np.maximum(np.sum(excitation**2, axis=-1, keepdims=True), 1e-30)
    frequencies = fft.rfftfreq(size, 1 / signal.sample_rate)
    advance = np.exp(2j * np.pi * frequencies * signal.latency)
    match = np.conj(fft.rfft(excitation, size)) / energy * advance
    by_slot = np.moveaxis(echoes.reshape(*echoes.shape[:-1], scene.slots, -1), -2, -3)
    spectra = fft.rfft(by_slot, size)
    return spectra * match[:, None].astype(spectra.dtype)


def analytic(spectra: np.ndarray, size: int) -> np.ndarray:
    """The analytic signal, (..., size), of the real signal whose real FFT is `spectra`."""
    weights = np.full(spectra.shape[-1], 2, dtype=spectra.real.dtype)
    weights[0] = 1
    weights[(size + 1) // 2 :] = 1
    return fft.ifft(spectra * weights, size)


def compress(scene: Scene, echoes: np.ndarray) -> np.ndarray:
    """Compressed echoes, (..., sources, microphones, `signal.samples`), complex.

    The magnitude is the envelope. Sample k holds the sound that travelled for k samples.
    """
    size = transform_size(scene)
    return analytic(matched_spectra(scene, echoes, size), size)[..., : scene.signal.samples]
