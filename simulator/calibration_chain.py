"""Fitting the signal chain: its latency, level, frequency response and channel gains."""

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator.alignment import peak_lag
from echonlos.simulator.calibration_window import Window
from echonlos.simulator.scene import Scene

_LATENCY_RANGE = 0.001
_LEAST_SPACING = 200.0
_BAND_RATIO = 2 ** (1 / 6)
_LARGEST_CORRECTION = 60.0


def fit_latency(window: Window, scene: Scene, measured: np.ndarray, simulated: np.ndarray) -> Scene:
    """Move the latency to where the envelope of the two traces' correlation peaks."""
    cross = window.spectra(measured) * np.conj(window.spectra(simulated))
    by_microphone = cross.sum(axis=(0, 1))
    # Half-way to white: a sharper peak, at little cost in noise.
    by_microphone /= np.sqrt(np.abs(by_microphone).mean(axis=0) + 1e-30)
    lag = peak_lag(by_microphone, window.size, _LATENCY_RANGE * window.rate)
    return with_latency(scene, scene.signal.latency + lag / window.rate)


def with_latency(scene: Scene, seconds: float) -> Scene:
    """The scene with a fitted latency, or a refusal that explains an impossible one."""
    try:
        return scene.replace(signal={"latency": round(seconds, 8)})
    except InputError:
        raise InputError(
            f"the emission lies {seconds:.4g} s into the recordings, which no latency explains; "
            "import them with alignment"
        ) from None


def band_centres(window: Window) -> np.ndarray:
    """Frequencies a sixth of an octave apart across the excitation's band; wider low down."""
    low, high = window.band
    centres = [low + _LEAST_SPACING]
    while (following := max(centres[-1] * _BAND_RATIO, centres[-1] + _LEAST_SPACING)) < high:
        centres.append(following)
    return np.round(centres)


def band_means(frequencies: np.ndarray, spectra: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The mean of `spectra` (..., bins) under a triangle round each of `centres`."""
    spacing = np.gradient(centres) if len(centres) > 1 else centres
    weights = np.maximum(1 - np.abs(frequencies - centres[:, None]) / spacing[:, None], 0) + 1e-30
    return np.asarray(spectra @ weights.T / weights.sum(axis=1))


def fit_response(
    window: Window, scene: Scene, measured: np.ndarray, simulated: np.ndarray, shape: bool
) -> Scene:
    """Scale the simulated traces to the measured band by band, or if not `shape`, on average.

    Least squares, which diffuse sound does not bias. Each stop may have its own phase.
    """
    centres = band_centres(window)
    expected = window.spectra(simulated).astype(complex)
    match, energy = (
        np.abs(band_means(window.frequencies, products.sum(axis=(1, 2)), centres)).sum(axis=0)
        for products in (window.spectra(measured) * np.conj(expected), np.abs(expected) ** 2)
    )
    excess = 20 * np.log10((match + 1e-300) / (energy + 1e-300))
    if shape:
        old = np.array(scene.rig.response or [(1.0, 0.0)])
        levels = excess + np.interp(np.log(centres), np.log(old[:, 0]), old[:, 1])
        mean = levels.mean()
        levels = np.clip(levels - mean, -_LARGEST_CORRECTION, _LARGEST_CORRECTION).round(2)
        scene = scene.replace(rig={"response": np.column_stack([centres, levels]).tolist()})
    else:
        mean = excess.mean()
    return with_level(scene, mean)


def with_level(scene: Scene, decibels: float) -> Scene:
    """The scene with louder speakers, or a refusal that explains an impossible level."""
    try:
        return scene.replace(signal={"level": round(scene.signal.level + float(decibels), 2)})
    except InputError:
        raise InputError(
            f"the recordings are {decibels:+.0f} dB from the scene's level; import them with "
            "--full-scale so that they are nearer to pascals"
        ) from None


def fit_gains(scene: Scene, measured: np.ndarray, by_speaker: np.ndarray) -> Scene:
    """Fit measured = microphone gain x sum over speakers of (speaker gain x simulated).

    Alternating least squares. Each set of gains has a mean of 0 dB.
    """
    _, speakers, microphones = scene.rig.shape
    simulated = by_speaker.transpose(2, 1, 0, 3).reshape(microphones, speakers, -1)
    heard = measured.transpose(2, 1, 0, 3).reshape(microphones, measured.shape[1], -1)
    gram = (np.conj(simulated) @ simulated.transpose(0, 2, 1)).astype(complex)
    if measured.shape[1] > 1:
        gram *= np.eye(speakers)
    match = np.sum(np.conj(simulated) * heard, axis=-1, dtype=complex)
    of_speakers = np.ones(speakers, complex)
    for _ in range(200):
        energy = (gram @ of_speakers) @ np.conj(of_speakers)
        of_microphones = match @ np.conj(of_speakers) / np.maximum(energy.real, 1e-300)
        normal = np.tensordot(np.abs(of_microphones) ** 2, gram, 1)
        of_speakers = np.linalg.lstsq(normal, np.conj(of_microphones) @ match)[0]
    fitted = {}
    for key, gains in ("speaker_gains", of_speakers), ("microphone_gains", of_microphones):
        relative = np.maximum(np.abs(gains) / np.abs(gains).max(), 1e-3)
        levels = 20 * np.log10(relative) + np.array(getattr(scene.rig, key) or 0.0)
        fitted[key] = (levels - levels.mean()).round(2).tolist()
    return scene.replace(rig=fitted)
