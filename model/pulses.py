"""From recordings to short pulses at each path's delay, and back."""

from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.simulator.emission import chirp_band, waveforms
from echonlos.simulator.matched import matched_spectra
from echonlos.simulator.scene import Scene, Signal

_WIENER_FLOOR = 1e-3
_OUTSIDE_BAND = 0.005


def band(signal: Signal) -> tuple[float, float]:
    """The lowest and highest frequency played, in Hz. A waveform's band holds 99 % of it."""
    if signal.waveforms is None:
        low, high = sorted(chirp_band(signal))
        return low, max(high, low + 1 / signal.duration)
    size = max(len(signal.waveforms[0]), 256)
    energy = np.cumsum(np.sum(np.abs(fft.rfft(waveforms(signal), size)) ** 2, axis=0))
    first, last = np.searchsorted(energy / energy[-1], [_OUTSIDE_BAND, 1 - _OUTSIDE_BAND])
    return float(first * signal.sample_rate / size), float((last + 1) * signal.sample_rate / size)


def pulses(scene: Scene, echoes: np.ndarray, lags: int) -> np.ndarray:
    """The first `lags` samples of the impulse response, (stops, sources, microphones, lags).

    This is the matched filter, divided by the excitation's power spectrum (Wiener's filter), so
    that a loud early arrival leaves no range sidelobes on a faint late one.
    """
    size = transform_size(scene.signal, lags)
    spectra = matched_spectra(scene, np.asarray(echoes, np.float32), size)
    spectra *= _whitening(scene.signal, size)
    return np.ascontiguousarray(fft.irfft(spectra, size, overwrite_x=True)[..., :lags])


def recordings(scene: Scene, responses: np.ndarray) -> np.ndarray:
    """What the rig records of `responses`, in the shape of a scan: the inverse of `pulses`."""
    signal = scene.signal
    size = transform_size(signal, signal.samples)
    delay = np.exp(-2j * np.pi * fft.rfftfreq(size, 1 / signal.sample_rate) * signal.latency)
    played = (fft.rfft(waveforms(signal), size) * delay).astype(np.complex64)
    spectra = fft.rfft(responses, size) * played[:, None]
    if scene.slots == 1:
        spectra = spectra.sum(axis=1, keepdims=True)
    by_slot = fft.irfft(spectra, size, overwrite_x=True)[..., : signal.samples]
    return by_slot.swapaxes(1, 2).reshape(scene.scan_shape)


@lru_cache(maxsize=8)
def transform_size(signal: Signal, lags: int) -> int:
    """How many samples of a recording `pulses` reads for that many `lags`."""
    latency = round(abs(signal.latency) * signal.sample_rate)
    return int(fft.next_fast_len(lags + latency + waveforms(signal).shape[-1] + 64, real=True))


def seconds_read(signal: Signal, lags: int) -> float:
    """How much of a recording, which may end sooner, decides that many `lags` of `pulses`."""
    return min(transform_size(signal, lags), signal.samples) / signal.sample_rate


@lru_cache(maxsize=8)
def _whitening(signal: Signal, size: int) -> np.ndarray:
    """(waveforms, 1, bins): what turns the matched filter into a regularised inverse."""
    excitation = waveforms(signal)
    power = np.abs(fft.rfft(excitation, size)) ** 2
    together = power.sum(axis=0) if signal.emission == "simultaneous" else power
    typical = np.sum(power**2) / np.sum(power)
    energy = np.sum(excitation**2, axis=-1, keepdims=True)
    return (energy / (together + _WIENER_FLOOR * typical))[:, None].astype(np.float32)
