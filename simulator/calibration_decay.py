"""Fitting the room's decay time.

One estimator reads the measured and the simulated scan, so that its bias cancels.
"""

import numpy as np
from scipy import fft
from scipy.optimize import least_squares

from echonlos.errors import InputError
from echonlos.simulator.emission import waveforms
from echonlos.simulator.matched import analytic, matched_spectra, transform_size
from echonlos.simulator.scans import render_group
from echonlos.simulator.scene import Scene
from echonlos.simulator.surfaces import eyring_time, wall_absorption

BLOCK = 0.01
_CENTRE = 1000.0
_OCTAVES = 2.0
"""Either way, to the ends of the band. In a narrower one a small rig's decay is ragged."""
_SKIPPED_BLOCKS = 3
_LEAST_BLOCKS = 5
_LEAST_FALL, _MOST_FALL = 5.0, 30.0
_ROUNDS, _DRAWS = 3, 4
_LEVEL_WEIGHT = 2.0
_NEPER = 10 / np.log(10)


def decay_time(scene: Scene) -> float:
    """The scene's Eyring time at 1 kHz, in seconds."""
    return eyring_time(scene.room.size, wall_absorption(scene.room, np.array([_CENTRE]))[:, 0])


def simulated_empty(scene: Scene, seed: int = 0) -> np.ndarray:
    """One scan of the scene's empty room, with its noise and without drift."""
    steady = scene.replace(drift={"enabled": False}, noise={"transient_rate": 0.0})
    return next(render_group(steady, [None], seed, 0)).echoes


def energy_curve(scene: Scene, echoes: np.ndarray) -> np.ndarray:
    """The compressed scan's level in dB round 1 kHz, in blocks of `BLOCK` seconds.

    It ends where the recording no longer holds the whole excitation.
    """
    signal, size = scene.signal, transform_size(scene)
    frequencies = fft.rfftfreq(size, 1 / signal.sample_rate)
    octaves = np.log2(np.maximum(frequencies, 1) / _CENTRE)
    band = np.cos(np.pi / 2 * np.clip(octaves / _OCTAVES, -1, 1)).astype(np.float32)
    energy = sum(
        np.sum(np.abs(analytic(matched_spectra(scene, stop, size) * band, size)) ** 2, axis=(0, 1))
        for stop in echoes
    )
    whole = signal.samples - waveforms(signal).shape[-1] - signal.latency * signal.sample_rate
    block = round(BLOCK * signal.sample_rate)
    blocks = max(int(whole // block), 0)
    means = np.asarray(energy, float)[: blocks * block].reshape(blocks, block).mean(axis=1)
    return np.asarray(10 * np.log10(means + 1e-300))


def fit_decay(scene: Scene, empty: np.ndarray) -> Scene | None:
    """The scene with the decay time of `empty`; None if it shows no decay that the room allows."""
    curve = energy_curve(scene, empty)[_SKIPPED_BLOCKS:]
    if len(curve) < _LEAST_BLOCKS:
        return None
    curve = curve[: max(np.count_nonzero(curve > curve[0] - _MOST_FALL), _LEAST_BLOCKS)]
    progress = np.linspace(0, 1, len(curve))
    if curve[:2].mean() - curve[-len(curve) // 4 :].mean() < _LEAST_FALL:
        return None
    floor = np.median(energy_curve(scene, simulated_empty(scene.replace(signal={"level": -50}))))
    for _ in range(_ROUNDS):
        silent = scene.replace(noise={"enabled": False})
        draws = [energy_curve(scene, simulated_empty(silent, seed)) for seed in range(_DRAWS)]
        simulated = np.mean(draws, axis=0)[_SKIPPED_BLOCKS:][: len(curve)]
        fall = max(-np.polyfit(progress, simulated, 1)[0], 1.0)
        ratio = fall / np.clip(fall + _further_fall(simulated, curve, floor), fall / 3, 3 * fall)
        try:
            scene = scene.replace(room={"decay_time": round(float(decay_time(scene) * ratio), 3)})
        except InputError:
            return None
    return scene


def _further_fall(simulated: np.ndarray, measured: np.ndarray, floor: float) -> float:
    """Decibels by which `simulated` must fall further to match, over about this noise floor.

    The level is already fitted, and says much about the decay, so it may give way only a little.
    """
    progress = (np.arange(len(measured)) + _SKIPPED_BLOCKS) / len(measured)

    def misfit(values: np.ndarray) -> np.ndarray:
        gain, fall, excess = values
        room = simulated + gain - fall * progress
        heard = np.logaddexp(room / _NEPER, (floor + excess) / _NEPER) * _NEPER
        return np.append(heard - measured, [excess / 2, gain * _LEVEL_WEIGHT])

    return float(least_squares(misfit, np.zeros(3)).x[1])
