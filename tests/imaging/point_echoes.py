"""Scans of point scatterers, made in the frequency domain without the simulator."""

import numpy as np
from scipy import fft

from echonlos.simulator import rig, transducers
from echonlos.simulator.emission import waveforms


def point_scan(scene, points, mirrors=((-1, 1, 1),), stretch=0.0):
    """Every pair of legs, by way of `mirrors`, returns a pulse of height one from each point."""
    signal = scene.signal
    played = waveforms(signal)
    size = fft.next_fast_len(signal.samples + played.shape[-1])
    frequencies = fft.rfftfreq(size, 1 / signal.sample_rate)
    wavenumbers = 2 * np.pi * frequencies / scene.air.speed_of_sound * (1 + stretch)

    def legs(side, point):
        images = side(scene.rig).positions * np.array(mirrors)[:, None, None]
        lengths = np.linalg.norm(images - point, axis=-1)
        return np.exp(-1j * lengths[..., None] * wavenumbers).sum(axis=0)

    chain = transducers.response(scene, frequencies) * fft.rfft(played, size)
    chain = chain * np.exp(-2j * np.pi * frequencies * signal.latency)
    spectra = 0
    for point in points:
        out = legs(rig.speakers, point) * chain
        out = out if scene.slots > 1 else out.sum(axis=1, keepdims=True)
        spectra = spectra + legs(rig.microphones, point)[:, :, None] * out[:, None]
    echoes = fft.irfft(spectra, size)[..., : signal.samples]
    return echoes.reshape(scene.scan_shape).astype(np.float32)
