"""Fitting the signal chain to the echo of a known object."""

from collections.abc import Sequence

import numpy as np
import trimesh
from scipy.optimize import least_squares

from echonlos.errors import InputError
from echonlos.simulator import calibration_chain as chain
from echonlos.simulator.calibration_window import Window
from echonlos.simulator.matched import analytic
from echonlos.simulator.scene import Scene
from echonlos.simulator.transducers import minimum_phase

_KNOTS = 7
_STIFFNESS = 0.002
"""Per decibel of bend in the response, against envelopes of unit norm."""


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
    if echo.shape != scene.scan_shape:
        raise InputError(f"the echo has shape {echo.shape}, but the scene's is {scene.scan_shape}")
    used = slice(None) if stops is None else list(stops)
    scene, window = scene.replace(rig={"response": ()}), Window(scene, scene.signal.recording)
    simulated = window.simulated(scene, mesh)[used]
    gate = window.gate(simulated)
    if not gate.any():
        raise InputError("the object gives no echo within the recording")
    scene = chain.fit_latency(window, scene, window.measured(scene, echo[used]), simulated)
    measured = (np.abs(window.measured(scene, echo[used])) * gate).ravel()
    if not measured.any():
        raise InputError("the echo is silent where the object should be heard")

    low, high = window.band
    knots = np.geomspace(max(low, high / 16), high, _KNOTS).round().tolist()
    spectra, frequencies = window.spectra(simulated) / 2, window.frequencies

    def envelopes(lag: float, levels: np.ndarray) -> np.ndarray:
        response = minimum_phase(tuple(zip(knots, levels, strict=True)), frequencies, window.rate)
        response *= np.exp(-2j * np.pi * frequencies * lag / window.rate)
        traces = analytic(spectra * response, window.size)[..., : gate.shape[-1]]
        return np.asarray(np.abs(traces) * gate).ravel()

    def misfit(values: np.ndarray) -> np.ndarray:
        ours, theirs = (e - e @ flat * flat for e in (envelopes(values[0], values[1:]), measured))
        shapes = ours / np.linalg.norm(ours) - theirs / np.linalg.norm(theirs)
        return np.concatenate([shapes, _STIFFNESS * np.diff(values[1:], 2), [values[1:].mean()]])

    # Noise lifts the whole measured envelope, so each is taken about its mean.
    flat = gate.ravel() / np.linalg.norm(gate.ravel().astype(float))
    lag, *levels = least_squares(misfit, np.zeros(1 + _KNOTS), ftol=1e-4).x
    gain = np.linalg.norm(measured) / np.linalg.norm(envelopes(lag, np.array(levels)))
    scene = scene.replace(rig={"response": np.column_stack([knots, levels]).round(2).tolist()})
    scene = chain.with_latency(scene, scene.signal.latency + lag / window.rate)
    return chain.with_level(scene, 20 * np.log10(gain))
