"""From a stop's recorded sound to a scene's time base, sample rate and pascals."""

from collections.abc import Sequence
from functools import cached_property
from math import ceil, gcd

import numpy as np
from scipy import fft

from echonlos.errors import InputError
from echonlos.simulator.alignment import DirectSound, direct_sound, emission_time
from echonlos.simulator.emission import waveforms
from echonlos.simulator.microphone_files import Microphone, relative_sensitivities
from echonlos.simulator.recording_audio import Take
from echonlos.simulator.scene import Scene
from echonlos.simulator.transducers import minimum_phase

MAX_EXTRA_SECONDS = 60.0
_MOST_MISSING_SHARE = 0.1
_MOST_MISSED_START = 0.002
_PADDING = 0.05


class Converter:
    """Removes the offset, resamples, corrects the microphones and aligns, all in one transform."""

    def __init__(
        self, scene: Scene, microphones: Sequence[Microphone], full_scale: float, align: bool
    ) -> None:
        self._scene, self._microphones = scene, microphones
        self._full_scale, self._align = full_scale, align
        self._padding = waveforms(scene.signal).shape[-1] + ceil(
            _PADDING * scene.signal.sample_rate
        )
        self._last_correction = 0, np.ones(1)

    def __call__(self, take: Take, stop: int) -> np.ndarray:
        """(microphones, samples) in pascals. The end is filled with zeros if alignment needs it."""
        signal, samples = self._scene.signal, self._scene.scan_shape[-1]
        seconds, needed = take.sound.shape[-1] / take.sample_rate, samples / signal.sample_rate
        if seconds + 1 / take.sample_rate < needed:
            raise InputError(f"it is short: {seconds:.4g} s, where the scene needs {needed:.4g} s")
        if seconds > needed + MAX_EXTRA_SECONDS:
            raise InputError(f"it is over {MAX_EXTRA_SECONDS:g} s longer than a scan; trim it")
        if not np.isfinite(take.sound).all():
            raise InputError("it holds NaN or infinity")
        spectra, size = self._resampled(take)
        spectra *= self._correction(size)
        if self._align:
            emission = emission_time(spectra, size, self._direct, stop) / signal.sample_rate
            start = emission - signal.latency
            if emission < -_MOST_MISSED_START:
                raise InputError(f"it begins {-emission:.4g} s after the emission")
            if start + needed - seconds > _MOST_MISSING_SHARE * signal.recording:
                raise InputError(
                    f"it is short: {seconds - start:.4g} s follow the emission at "
                    f"{emission:.4g} s, where the scene needs {needed:.4g} s"
                )
            frequencies = fft.rfftfreq(size, 1 / signal.sample_rate)
            spectra *= np.exp(2j * np.pi * frequencies * start).astype(spectra.dtype)
        return fft.irfft(spectra, size)[:, :samples]

    @cached_property
    def _direct(self) -> DirectSound:
        return direct_sound(self._scene)

    def _resampled(self, take: Take) -> tuple[np.ndarray, int]:
        """The padded take's real FFT at the scene's sample rate, and the transform's length."""
        rate = self._scene.signal.sample_rate
        per_second = gcd(rate, take.sample_rate)
        seconds = take.sound.shape[-1] / take.sample_rate + self._padding / rate
        blocks = fft.next_fast_len(ceil(seconds * per_second), real=True)
        size = blocks * rate // per_second
        centred = take.sound - take.sound.mean(axis=-1, keepdims=True)
        given = fft.rfft(centred, blocks * take.sample_rate // per_second)[:, : size // 2 + 1]
        spectra = np.zeros((len(given), size // 2 + 1), np.complex64)
        spectra[:, : given.shape[-1]] = given * (self._full_scale * rate / take.sample_rate)
        return spectra, size

    def _correction(self, size: int) -> np.ndarray:
        """The inverse of each microphone's response, taken to be of minimum phase."""
        if self._microphones and self._last_correction[0] != size:
            rate = self._scene.signal.sample_rate
            frequencies = fft.rfftfreq(size, 1 / rate)
            shapes = [minimum_phase(each.response, frequencies, rate) for each in self._microphones]
            gains = 10 ** (relative_sensitivities(self._microphones)[:, None] / 20)
            self._last_correction = size, (1 / (gains * shapes)).astype(np.complex64)
        return self._last_correction[1]
