"""How speakers and microphones respond, by frequency and by direction."""

from typing import Any

import numpy as np
from scipy import fft, special

from echonlos.simulator import emission, rig
from echonlos.simulator.scene import Scene
from echonlos.simulator.simd import SINGLES, kernel

REFERENCE_PRESSURE = 20e-6
ANGLES = 1024
"""Rows of a directivity table, evenly spaced in the sine of half the angle off axis."""

_LEVEL_DISTANCE = 5.0
_SPEAKER_CORNERS = (70.0, 20_000.0)
_MICROPHONE_CORNER = 18.0
_CROSSOVER = 3500.0
_TWEETER_RADIUS = 0.0095
_CONE_SHARE = 0.85


def speaker_directivity(scene: Scene, bands: np.ndarray) -> np.ndarray:
    """Pressure relative to the axis, (ANGLES, bands).

    A piston of radius a radiates 2 J1(x) / x, with x = k a sin(angle). A coaxial speaker crosses
    over from its cone to a 19 mm tweeter. The enclosure shades the rear by a smooth first-order
    roll-off in k a, which is a plausible shape and not a measured one.
    """
    if scene.rig.speaker_model == "ideal" or not scene.solver.directivity:
        return np.ones((ANGLES, len(bands)))
    cosine = _cosines()
    sine = np.sqrt(1 - np.maximum(cosine, 0) ** 2)
    wavenumber = 2 * np.pi * bands / scene.air.speed_of_sound
    radius = _CONE_SHARE * scene.rig.speaker_diameter / 2

    def piston(radius: float) -> np.ndarray:
        x = np.maximum(wavenumber * radius * sine, 1e-9)
        return (2 * special.j1(x) / x) ** 2

    cone = 1 / (1 + (bands / _CROSSOVER) ** 4) if scene.rig.speaker_model == "coaxial" else 1.0
    energy = cone * piston(radius) + (1 - cone) * piston(min(radius, _TWEETER_RADIUS))
    return np.sqrt(energy / (1 + (wavenumber * radius * ((1 - cosine) / 2) ** 2) ** 2))


def microphone_directivity(scene: Scene, bands: np.ndarray) -> np.ndarray:
    """Sensitivity relative to the axis, (ANGLES, bands)."""
    flat = np.ones((ANGLES, len(bands)))
    cardioid = scene.rig.microphone_model == "cardioid" and scene.solver.directivity
    return flat * (1 + _cosines()) / 2 if cardioid else flat


def microphone_response(scene: Scene, frequencies: np.ndarray) -> np.ndarray:
    """The microphone's own complex response: a first-order high-pass."""
    if scene.rig.microphone_model == "ideal" or not scene.solver.transducer_response:
        return np.ones(len(frequencies), complex)
    s = 1j * frequencies / _MICROPHONE_CORNER
    return s / (1 + s)


def response(scene: Scene, frequencies: np.ndarray) -> np.ndarray:
    """The complex response on axis of speaker, microphone and `rig.response` together.

    A coaxial speaker is a second-order Butterworth high-pass, as a closed box is, and falls by
    3 dB at its upper corner with no delay. `rig.response` is taken to have minimum phase.
    """
    chain = microphone_response(scene, frequencies)
    if not scene.solver.transducer_response:
        return chain
    if scene.rig.speaker_model == "coaxial":
        low, high = _SPEAKER_CORNERS
        s = 1j * frequencies / low
        chain *= s**2 / (s**2 + np.sqrt(2) * s + 1) / np.sqrt(1 + (frequencies / high) ** 16)
    if scene.rig.response:
        chain *= minimum_phase(scene.rig.response, frequencies, scene.signal.sample_rate)
    return chain


def drive(scene: Scene) -> float:
    """Pascals at 1 m for a waveform value of one.

    All speakers of the first stop, playing together in free field, then give `signal.level`
    5 m along their mean aim, as RMS over the waveform. Gains and `rig.response` come on top.
    """
    speakers = rig.speakers(scene.rig)
    positions = speakers.positions[0]
    axis = rig.unit(speakers.aims[0].mean(axis=0) + 1e-6 * speakers.aims[0, 0])
    distances = np.linalg.norm(positions.mean(axis=0) + _LEVEL_DISTANCE * axis - positions, axis=1)
    waveforms = emission.waveforms(scene.signal)
    size = fft.next_fast_len(2 * waveforms.shape[1], real=True)
    frequencies = fft.rfftfreq(size, 1 / scene.signal.sample_rate)
    phases = np.exp(-2j * np.pi * np.outer(distances / scene.air.speed_of_sound, frequencies))
    spectrum = np.sum(fft.rfft(waveforms, size) * phases / distances[:, None], axis=0)
    bare = scene.model_copy(update={"rig": scene.rig.model_copy(update={"response": ()})})
    pressure = fft.irfft(spectrum * response(bare, frequencies), size)
    rms = np.sqrt(np.sum(pressure**2) / waveforms.shape[1])
    return float(pascals(scene.signal.level) / max(rms, 1e-30))


def pascals(level: float) -> float:
    """The RMS pressure of a level in dB SPL."""
    return float(REFERENCE_PRESSURE * 10 ** (level / 20))


def curve_gain(curve: tuple[tuple[float, float], ...], frequencies: np.ndarray) -> np.ndarray:
    """Amplitude along [[Hz, dB], ...]: straight in log frequency, level beyond the ends."""
    points, levels = np.array(curve).T
    return 10 ** (np.interp(np.log(np.maximum(frequencies, 1e-9)), np.log(points), levels) / 20)


@kernel
def row_toward(x: float, y: float, z: float, aim: tuple[float, float, float]) -> Any:
    """`angle_row` for a unit direction."""
    return angle_row(x * aim[0] + y * aim[1] + z * aim[2])


@kernel
def angle_row(cosine: Any) -> Any:
    """Where an angle's row starts in a directivity table that is padded to vectors."""
    cosine = np.float32(cosine)
    half_sine = np.sqrt(
        min(max(np.float32(0.5) - np.float32(0.5) * cosine, np.float32(0)), np.float32(1))
    )
    return np.int32(half_sine * np.float32(ANGLES - 1) + np.float32(0.5)) * SINGLES


def _cosines() -> np.ndarray:
    return 1 - 2 * np.linspace(0, 1, ANGLES)[:, None] ** 2


def minimum_phase(
    curve: tuple[tuple[float, float], ...], frequencies: np.ndarray, sample_rate: int
) -> np.ndarray:
    """The causal filter of least delay whose amplitude follows [[Hz, dB], ...]."""
    size = 2**15
    grid = fft.rfftfreq(size, 1 / sample_rate)
    cepstrum = fft.irfft(np.log(curve_gain(curve, grid)))
    phase = 2 * fft.rfft(cepstrum[: size // 2], size).imag
    return curve_gain(curve, frequencies) * np.exp(1j * np.interp(frequencies, grid, phase))
