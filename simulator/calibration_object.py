"""Fitting the signal chain to the echo of a known object, and that object's place."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.optimize import approx_fprime, least_squares

from echonlos.errors import InputError
from echonlos.simulator import calibration_chain as chain
from echonlos.simulator.calibration_window import Window
from echonlos.simulator.matched import analytic
from echonlos.simulator.scene import Scene
from echonlos.simulator.transducers import minimum_phase

_KNOTS = 25
_STIFFNESS = 0.002
"""Per decibel of bend in the response, against envelopes of unit norm."""
_NUDGE = 2e-4
"""Metres by which an object is moved to find the slope of the misfit."""


def calibrate_on_object(
    scene: Scene, echo: np.ndarray, mesh: trimesh.Trimesh, stops: Sequence[int] | None = None
) -> Scene:
    """Fit latency, level and response to the echo of an object of known shape and place.

    An echo leaves the speakers on their axis, which the direct sound does not. Envelopes are
    compared, so the mesh need only be right to about half the length of a compressed pulse.

    Args:
        scene: Where the fit starts. Its latency is within a millisecond, as `calibrate` gives.
        echo: A scan less its empty scan, (stops, microphones, samples).
        mesh: The object, in room coordinates.
        stops: The stops to fit to; all if None.
    """
    scene = scene.replace(rig={"response": ()})
    window, used, simulated = _heard(scene, echo, mesh, stops)
    scene = chain.fit_latency(window, scene, window.measured(scene, echo[used]), simulated)
    gate = window.gate(simulated)
    measured = np.abs(window.measured(scene, echo[used])) * gate

    low, high = window.band
    knots = np.geomspace(max(low, high / 16), high, _KNOTS).round().tolist()
    spectra, frequencies = window.spectra(simulated) / 2, window.frequencies

    def envelopes(lag: float, levels: np.ndarray) -> np.ndarray:
        response = minimum_phase(tuple(zip(knots, levels, strict=True)), frequencies, window.rate)
        response *= np.exp(-2j * np.pi * frequencies * lag / window.rate)
        traces = analytic(spectra * response, window.size)[..., : gate.shape[-1]]
        return np.asarray(np.abs(traces) * gate)

    def misfit(values: np.ndarray) -> np.ndarray:
        shapes = _shape(envelopes(values[0], values[1:]), gate) - _shape(measured, gate)
        return np.concatenate([shapes, _STIFFNESS * np.diff(values[1:], 2), [values[1:].mean()]])

    lag, *levels = least_squares(misfit, np.zeros(1 + _KNOTS), ftol=1e-4).x
    gain = np.linalg.norm(measured) / np.linalg.norm(envelopes(lag, np.array(levels)))
    scene = scene.replace(rig={"response": np.column_stack([knots, levels]).round(2).tolist()})
    scene = chain.with_latency(scene, scene.signal.latency + lag / window.rate)
    return chain.with_level(scene, 20 * np.log10(gain))


def locate_object(
    scene: Scene, echo: np.ndarray, mesh: trimesh.Trimesh, stops: Sequence[int] | None = None
) -> trimesh.Trimesh:
    """A copy of `mesh`, moved across the floor to where its echo best matches `echo`.

    It corrects errors of up to about the length of a compressed pulse. The arguments are those of
    `calibrate_on_object`. Call that first, and again with the mesh that this returns.
    """
    window, used, simulated = _heard(scene, echo, mesh, stops)
    gate = window.gate(simulated)
    measured = _shape(np.abs(window.measured(scene, echo[used])) * gate, gate)

    def moved(nudges: np.ndarray) -> trimesh.Trimesh:
        return mesh.copy().apply_translation([*(nudges * _NUDGE), 0])

    def misfit(nudges: np.ndarray) -> np.ndarray:
        return _shape(np.abs(window.simulated(scene, moved(nudges))[used]) * gate, gate) - measured

    def slopes(nudges: np.ndarray) -> np.ndarray:
        return approx_fprime(nudges, misfit, 1.0)

    return moved(least_squares(misfit, np.zeros(2), slopes, x_scale=10, ftol=1e-3).x)


def _heard(
    scene: Scene, echo: np.ndarray, mesh: trimesh.Trimesh, stops: Sequence[int] | None
) -> tuple[Window, list[int], np.ndarray]:
    """A window over the recording, the stops to use, and the mesh's simulated traces at those."""
    if echo.shape != scene.scan_shape:
        raise InputError(f"the echo has shape {echo.shape}, but the scene's is {scene.scan_shape}")
    used = list(range(len(echo)) if stops is None else stops)
    if not used or not set(used) <= set(range(-len(echo), len(echo))):
        raise InputError(f"stops must name one or more of the stops 0 to {len(echo) - 1}")
    if not echo[used].any():
        raise InputError("the echo is silent")
    window = Window(scene, scene.signal.recording)
    simulated = window.simulated(scene, mesh)[used]
    if not simulated.any():
        raise InputError("the object gives no echo within the recording")
    return window, used, simulated


def _shape(envelopes: np.ndarray, gate: np.ndarray) -> np.ndarray:
    """Gated envelopes as a unit vector. Noise lifts a measured one, so the mean is taken off."""
    flat = gate.ravel().astype(float)
    rest = envelopes.ravel() - envelopes.ravel() @ flat / (flat @ flat) * flat
    return np.asarray(rest / np.linalg.norm(rest))
