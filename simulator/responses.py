"""Impulse responses of a scene, with or without an object."""

import numpy as np
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.meshes.files import triangles_of
from echonlos.meshes.repair import prepare
from echonlos.simulator.acoustics import acoustics_of
from echonlos.simulator.drift import no_drift
from echonlos.simulator.echo import Body, render_echo
from echonlos.simulator.recorder import impulse_chain, record
from echonlos.simulator.room import render_room
from echonlos.simulator.scene import MAX_SCAN_SAMPLES, Scene

_OVERLAP = 0.05
"""Metres by which a mesh may sink into a wall or the floor."""


def impulse_responses(scene: Scene, mesh: Trimesh | None = None, seed: int = 0) -> np.ndarray:
    """The response (stops, speakers, microphones, samples) from each speaker to each microphone.

    Sample 0 is the moment of emission, and a free path of r metres has gain 1 / r. The gains and
    frequency response of the transducers are in it; noise, drift, level and latency are not.
    `mesh` is in room coordinates, and rigid unless `scene.objects.absorption` is set. `seed`
    draws the diffuse tail, which is the same with and without a mesh.
    """
    samples = int(np.prod(scene.rig.shape)) * scene.signal.samples
    if samples > 2 * MAX_SCAN_SAMPLES:
        raise InputError(
            f"the responses would take {samples:,} samples, over the limit of "
            f"{2 * MAX_SCAN_SAMPLES:,}; shorten signal.recording or use fewer stops"
        )
    acoustics, rng = acoustics_of(scene, each_speaker=True), np.random.default_rng(seed)
    body = None if mesh is None else _body(scene, mesh)
    room = render_room(acoustics, rng, False, None if body is None else body.vertices.mean(axis=0))
    echo = (
        None
        if body is None
        else render_echo(acoustics, room.surfaces, body, np.zeros_like(acoustics.travel))
    )
    responses = record(acoustics, impulse_chain(acoustics), room, echo, no_drift(acoustics), rng)
    return responses.swapaxes(1, 2)


def _body(scene: Scene, mesh: Trimesh) -> Body:
    ready = prepare(triangles_of(mesh))
    low, high = ready.bounds
    if np.any(low < -_OVERLAP) or np.any(high > np.add(scene.room.size, _OVERLAP)):
        raise InputError(
            f"the mesh reaches from {low.round(3).tolist()} to {high.round(3).tolist()}, outside "
            f"the room of size {list(scene.room.size)}; give it in metres, in room coordinates"
        )
    absorption = scene.objects.absorption or 0.0
    return Body(np.asarray(ready.vertices), np.asarray(ready.faces), absorption)
