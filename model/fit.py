"""Whether data suits a model that was built for another scene."""

from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator import rig
from echonlos.simulator.emission import waveforms
from echonlos.simulator.scene import Scene

if TYPE_CHECKING:
    from echonlos.model.design import Design

SHAPE_TOLERANCE = 0.005
"""Metres by which a transducer may differ within the rig."""
PLACE_TOLERANCE = 0.15
"""Metres by which the rig or the camera may stand elsewhere, as calibration may find."""


def fitted(design: "Design", data: Scene, recorded: bool, name: object) -> "Design":
    """`design` as it reads the data `name`, whose scene is `data`; or a refusal.

    Simulated data brings its own air and latency, which are exact. For recordings they are
    nominal, and the model's own, which calibration may have fitted, are kept.
    """
    scene = design.scene
    if found := misfits(scene, data):
        raise InputError(f"{name} does not fit the model: {'; '.join(found)}.")
    if not recorded:
        signal = scene.signal.model_copy(update={"latency": data.signal.latency})
        design = _moved(design, scene.model_copy(update={"air": data.air, "signal": signal}))
    return with_recording(design, data.signal.recording, name)


def with_recording(design: "Design", seconds: float, name: object) -> "Design":
    """`design` as it reads recordings that last `seconds`; or a refusal."""
    signal = design.scene.signal.model_copy(update={"recording": seconds})
    if signal.samples == design.scene.signal.samples:
        return design
    other = _moved(design, design.scene.model_copy(update={"signal": signal}))
    if other.seconds != design.seconds:
        raise InputError(
            f"{name} does not fit the model: signal.recording is {seconds:g} s, "
            f"not {design.scene.signal.recording:g} s."
        )
    return other


def misfits(scene: Scene, data: Scene) -> list[str]:
    """Each difference that changes what a channel, a sample or a pixel means."""
    ours, theirs = _essentials(scene), _essentials(data)
    found = [f"{key} is {theirs[key]}, not {ours[key]}" for key in ours if ours[key] != theirs[key]]
    if found:
        return found
    played = waveforms(scene.signal), waveforms(data.signal)
    if played[0].shape != played[1].shape or not np.allclose(*played, atol=1e-3):
        found.append("the speakers play another signal (chirp, duration, taper or waveforms)")
    shifts = _positions(data) - _positions(scene)
    if (bent := np.abs(shifts - shifts.mean(axis=0)).max()) > SHAPE_TOLERANCE:
        found.append(f"the rig's layout or aim differs, by up to {bent:.3f} m")
    elif (moved := np.linalg.norm(shifts.mean(axis=0))) > PLACE_TOLERANCE:
        found.append(f"the rig stands {moved:.2f} m from the model's")
    for key in "position", "target":
        own, other = getattr(scene.camera, key), getattr(data.camera, key)
        if own != other and not (own and other and np.allclose(own, other, 0, PLACE_TOLERANCE)):
            found.append(f"camera.{key} is {other or 'unset'}, not {own or 'unset'}")
    return found


def _essentials(scene: Scene) -> dict[str, object]:
    return {
        "the rig (stops, speakers, microphones)": scene.rig.shape,
        "signal.sample_rate": scene.signal.sample_rate,
        "signal.emission": scene.signal.emission,
        "objects.view": scene.objects.view,
        "camera.pixels": scene.camera.pixels,
        "camera.field_of_view": scene.camera.field_of_view,
    }


def _positions(scene: Scene) -> np.ndarray:
    both = rig.speakers(scene.rig).positions, rig.microphones(scene.rig).positions
    return np.concatenate(both, axis=1).reshape(-1, 3)


@lru_cache(maxsize=4)
def _moved(design: "Design", scene: Scene) -> "Design":
    """Cached, since a design may keep geometry that is slow to work out."""
    return design if scene == design.scene else replace(design, scene=scene)
