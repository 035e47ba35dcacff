"""Finding the moment of emission in a recording, from its direct sound."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from echonlos.errors import InputError
from echonlos.simulator import rig
from echonlos.simulator.emission import waveforms
from echonlos.simulator.matched import analytic
from echonlos.simulator.responses import impulse_responses
from echonlos.simulator.scene import SURFACES, Scene

_MARGIN = 0.002
_FIRST_ARRIVAL_SHARE = 0.1
_LEAST_LIKENESS = 0.02


@dataclass(frozen=True)
class DirectSound:
    """What each microphone hears straight from the speakers that play first."""

    sound: np.ndarray
    """(stops, microphones, samples), with emission at sample 0."""
    spread: int
    """Samples within which all of it has begun."""


def direct_time(scene: Scene) -> float:
    """Seconds that the longest direct path takes."""
    speakers, microphones = rig.speakers(scene.rig).positions, rig.microphones(scene.rig).positions
    longest = np.linalg.norm(speakers[:, :, None] - microphones[:, None], axis=-1).max()
    return float(longest / scene.air.speed_of_sound)


def with_only(scene: Scene, reflecting: tuple[str, ...], seconds: float) -> Scene:
    """`scene` for its first `seconds`, with no occluder and only the named surfaces."""
    kept = {name: getattr(scene.room.absorption, name) for name in reflecting}
    absorption = dict.fromkeys(SURFACES, 1.0) | kept
    return scene.replace(
        room={"absorption": absorption, "occluders": (), "decay_time": None},
        signal={"recording": seconds, "latency": 0.0},
        solver={"late_field": False, "max_order": min(len(reflecting), 1), "early_time": 1.0},
    )


def direct_sound(scene: Scene) -> DirectSound:
    """Simulate the direct sound of a scene's rig."""
    responses = impulse_responses(with_only(scene, (), direct_time(scene) + _MARGIN))
    excitation = waveforms(scene.signal)
    if scene.slots > 1:
        responses, excitation = responses[:, :1], excitation[:1]
    size = responses.shape[-1] + excitation.shape[-1]
    spectra = [
        np.sum(fft.rfft(stop, size) * fft.rfft(excitation, size)[:, None], axis=0)
        for stop in responses
    ]
    return DirectSound(fft.irfft(np.array(spectra), size).astype(np.float32), responses.shape[-1])


def emission_time(spectra: np.ndarray, size: int, direct: DirectSound, stop: int) -> float:
    """The sample, with its fraction, at which a stop's speakers began to play.

    `spectra` (microphones, bins) is the real FFT of the recording, padded to `size` by at least
    the direct sound's length. The first strong match wins, since a wall can outdo the direct
    sound. Microphones add by power, so their polarity does not matter.
    """
    expected = direct.sound[stop]
    length = expected.shape[-1]
    cross = spectra * np.conj(fft.rfft(expected, size))
    # Lags run from -length, for a recording that began late.
    power = np.roll(np.sum(np.abs(analytic(cross, size)) ** 2, axis=0), length)
    onset = int(np.argmax(power >= _FIRST_ARRIVAL_SHARE * power.max()))
    peak = onset + int(np.argmax(power[onset : onset + direct.spread]))
    heard = fft.irfft(spectra, size).take(np.arange(peak - length, peak), axis=-1, mode="wrap")
    most = np.sum(heard**2, axis=-1, dtype=np.float64) @ np.sum(expected**2, axis=-1)
    if not power[peak] > _LEAST_LIKENESS * most:
        raise InputError(
            "the scene's excitation is not heard in it. Check [signal] in the scene, or use "
            "--no-align if every recording starts at the emission"
        )
    return _refined_peak(cross, size, peak - length)


def peak_lag(spectra: np.ndarray, size: int, reach: float) -> float:
    """The lag, within `reach` samples of zero, at which the envelopes of `spectra` peak."""
    most = min(int(reach), size // 2)
    lags = np.arange(-most, most + 1)
    power = np.sum(np.abs(analytic(spectra, size)[:, lags]) ** 2, axis=0)
    return _refined_peak(spectra, size, lags[np.argmax(power)])


def _refined_peak(spectra: np.ndarray, size: int, lag: float) -> float:
    """The top of the summed squared envelopes of `spectra` (traces, bins) near sample `lag`.

    Newton's method on the band-limited signal itself, so there is no bias from interpolation.
    """
    turn = 2j * np.pi * np.arange(spectra.shape[-1]) / size
    for _ in range(3):
        phases = np.exp(turn * lag)
        weights = np.stack([phases, phases * turn, phases * turn**2], axis=1)
        value, slope, bend = (spectra @ weights).T
        curvature = np.sum(np.abs(slope) ** 2 + (bend * np.conj(value)).real)
        if curvature < 0:
            lag -= np.clip(np.sum(slope * np.conj(value)).real / curvature, -1, 1)
    return float(lag)
