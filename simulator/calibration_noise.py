"""Fitting the noise from the quietest part of empty scans."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from echonlos.simulator.calibration_chain import band_means
from echonlos.simulator.emission import waveforms
from echonlos.simulator.noise import densities
from echonlos.simulator.scene import Scene
from echonlos.simulator.transducers import REFERENCE_PRESSURE

_QUIET_SHARE = 0.2
_STEADY_DECIBELS = 1.5
_SILENCE = -150.0
_LEAST_SAMPLES = 64
_LEAST_AMBIENT_SHARE = 0.1


@dataclass(frozen=True)
class QuietSpectrum:
    """The sound at the end of a scan, by half octaves."""

    centres: np.ndarray
    levels: np.ndarray
    """dB re (20 uPa)^2 / Hz."""
    steady: np.ndarray
    """Whether a band has stopped decaying."""


def quiet_spectrum(scene: Scene, echoes: np.ndarray) -> QuietSpectrum | None:
    """None if the scan ends too soon after the excitation. The median stop passes over knocks."""
    signal = scene.signal
    played = waveforms(signal).shape[-1] + signal.latency * signal.sample_rate
    count = int(min(_QUIET_SHARE * signal.samples, (signal.samples - played) / 3))
    if count < _LEAST_SAMPLES:
        return None
    frequencies = fft.rfftfreq(count, 1 / signal.sample_rate)
    lowest = max(2 * frequencies[1], 31.5)
    octaves = np.arange(0, np.log2(0.9 * frequencies[-1] / lowest), 0.5)
    centres = np.round(lowest * 2**octaves, 1)
    taper = np.hanning(count)
    scale = 2 / (signal.sample_rate * np.sum(taper**2) * REFERENCE_PRESSURE**2)

    def levels(ends: np.ndarray) -> np.ndarray:
        ends = ends - ends.mean(axis=-1, keepdims=True)
        power = np.mean(np.abs(fft.rfft(ends * taper)) ** 2, axis=-2) * scale
        return 10 * np.log10(np.median(band_means(frequencies, power, centres), axis=0) + 1e-30)

    last = levels(echoes[..., -count:])
    steady = levels(echoes[..., -2 * count : -count]) < last + _STEADY_DECIBELS
    return QuietSpectrum(centres, last, steady)


def fit_noise(scene: Scene, empties: Sequence[np.ndarray]) -> Scene | None:
    """The scene with the noise of `empties`: a white floor as self-noise, the rest as ambient.

    The end of a scan and its difference from the next both hold noise and some of the room's
    sound, so the lesser counts. Bands in which the room still rings follow the scene's spectrum,
    moved to meet the others. Hum joins the spectrum, and knocks keep their relative level.
    """
    differences = [(empties[0] - other) / np.sqrt(2) for other in empties[1:]]
    found = [
        quiet for sound in (empties[0], *differences) if (quiet := quiet_spectrum(scene, sound))
    ]
    steady = np.any([quiet.steady & (quiet.levels > _SILENCE) for quiet in found], axis=0)
    if not steady.any():
        return None
    centres, levels = found[0].centres, np.min([quiet.levels for quiet in found], axis=0)
    stated = 10 * np.log10(np.sum(densities(scene, centres), axis=0) / REFERENCE_PRESSURE**2)
    excess = np.where(steady, levels - stated, np.percentile((levels - stated)[steady], 25))
    total = 10 ** (np.clip(stated + excess, _SILENCE, np.maximum(levels, _SILENCE)) / 10)
    floor = (1 - _LEAST_AMBIENT_SHARE) * total.min()
    spectrum = np.column_stack([centres, 10 * np.log10(total - floor)]).round(1)
    at_zero = scene.replace(noise={"spectrum": spectrum.tolist(), "ambient": 0, "microphone": 0})
    shape, white = np.array(densities(at_zero, centres))[:, -1] / REFERENCE_PRESSURE**2
    ambient = spectrum[-1, 1] - 10 * np.log10(shape)
    knocks = scene.noise.transient_level + ambient - scene.noise.ambient
    totals = {"ambient": ambient, "microphone": 10 * np.log10(floor / white), "hum": -100}
    totals["transient_level"] = knocks
    return at_zero.replace(
        noise={key: round(float(np.clip(level, -100, 140)), 1) for key, level in totals.items()}
    )
