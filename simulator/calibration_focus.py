"""Fitting the latency of a rig that circles its objects, by focusing whatever lies on the floor.

Screw heads and marks on an empty turntable scatter a little. Seen from all round, each focuses to a
point only at the right latency; at any other it is a ring. This sound leaves the speakers on their
axis, which the direct sound does not. A rig on one side would merely see the point move.
"""

import numpy as np

from echonlos.simulator import calibration_chain as chain
from echonlos.simulator import rig, transducers
from echonlos.simulator.calibration_window import Window
from echonlos.simulator.scene import Scene

_RANGE = 1.5e-4
"""Seconds, either way."""
_TRIALS, _SIDE, _UPSAMPLING, _MOST_PAIRS = 31, 80, 4, 512
_MOST_LOPSIDED = 0.25
"""The length of the mean bearing from the objects to the rig."""
_LEAST_SHARPNESS, _LEAST_CONTRAST = 10.0, 2.0


def focus_latency(scene: Scene, empty: np.ndarray) -> Scene | None:
    """The scene at the latency that images the floor most sharply; None if none stands out."""
    centre = np.array([*(scene.objects.position or np.mean(scene.objects.area, axis=0)), 0.0])
    speakers, microphones = (
        side(scene.rig).positions - centre for side in (rig.speakers, rig.microphones)
    )
    if np.linalg.norm(rig.unit(microphones[..., :2]).mean(axis=(0, 1))) > _MOST_LOPSIDED:
        return None
    speed = scene.air.speed_of_sound
    window = Window(scene, 2 * (np.linalg.norm([speakers[0, 0], microphones[0, 0]]) + 1) / speed)
    traces = window.measured(scene, empty)
    # What every stop hears alike is the rig itself, and the floor as a mirror.
    spectra = window.spectra(traces - traces.mean(axis=0))
    spectra *= np.exp(-1j * np.angle(transducers.response(scene, window.frequencies)))

    across = (np.arange(_SIDE) - _SIDE / 2) * speed / window.band[1] / 4
    floor = np.stack(np.meshgrid(across, across, [0.0]), axis=-1).reshape(-1, 3)
    rate, lags = window.rate * _UPSAMPLING, np.linspace(-_RANGE, _RANGE, _TRIALS)
    shifts = np.round((lags[:, None] - window.times[0]) * rate).astype(int)
    images = np.zeros((_TRIALS, len(floor)), np.complex64)
    pairs = np.random.default_rng(0).permutation(np.argwhere(np.ones(scene.rig.shape)))
    for stop, speaker, microphone in pairs[:_MOST_PAIRS]:
        ends = speakers[stop, speaker], microphones[stop, microphone]
        lengths = np.sum([np.linalg.norm(floor - end, axis=1) for end in ends], axis=0)
        spectrum = spectra[stop, speaker % spectra.shape[1], microphone]
        trace = np.fft.ifft(spectrum, window.size * _UPSAMPLING)
        images += trace.take(np.round(lengths / speed * rate).astype(int) + shifts, mode="clip")

    # Speckle has a sharpness of 2.
    power = np.abs(images).astype(float) ** 2
    sharpness = np.mean(power**2, axis=1) / (np.mean(power, axis=1) ** 2 + 1e-300)
    best = int(np.argmax(sharpness))
    if sharpness[best] < max(_LEAST_SHARPNESS, _LEAST_CONTRAST * sharpness[[0, -1]].max()):
        return None
    bend, slope, _ = np.polyfit(lags[best - 1 : best + 2], sharpness[best - 1 : best + 2], 2)
    return chain.with_latency(scene, scene.signal.latency - slope / (2 * bend))
