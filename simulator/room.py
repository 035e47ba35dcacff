"""One draw of the empty room, which every scan of a group shares."""

from dataclasses import dataclass

import numpy as np

from echonlos.simulator.acoustics import Acoustics
from echonlos.simulator.early import add_early
from echonlos.simulator.reverberation import diffuse_legs
from echonlos.simulator.surfaces import Surfaces, surfaces
from echonlos.simulator.tail import add_tail


@dataclass(frozen=True)
class RoomResponse:
    """Responses have the shape `Acoustics.shape`, and leave out the transducers' response."""

    surfaces: Surfaces
    response: np.ndarray | None  # None where the room's own sound comes from a real recording
    slope: np.ndarray | None  # the response's change per metre of the stage's travel
    tail: np.ndarray | None  # the diffuse part of the response, if echoes are to reverberate
    tail_energy: np.ndarray  # (frames,), for one speaker
    diffuse_legs: np.ndarray  # see `reverberation.diffuse_legs`


def render_room(
    acoustics: Acoustics, rng: np.random.Generator, drifting: bool, place: np.ndarray | None
) -> RoomResponse:
    """Render the room for objects near `place`, or for none.

    With `drifting`, materials are drawn about the scene's own, and the slope is kept.
    """
    scene = acoustics.scene
    spread = scene.drift.absorption * drifting
    exponents = np.exp(spread * rng.standard_normal(6 + len(scene.room.occluders)))
    drawn = surfaces(scene.room, acoustics.bands, exponents)
    moves = drifting and scene.drift.position > 0 and acoustics.travel.any()
    terms = np.zeros((1 + moves, *acoustics.shape), np.float32)
    energy = add_tail(acoustics, drawn, rng, terms) if scene.solver.late_field else np.zeros(1)
    tail, diffuse = None, np.zeros(0)
    if place is not None and energy.any() and scene.solver.echo_reverberation:
        inside = np.clip(place, 0.01, acoustics.geometry.size - 0.01)
        tail, diffuse = terms[0].copy(), diffuse_legs(acoustics, drawn, inside, rng)
    add_early(acoustics, drawn, terms)
    return RoomResponse(drawn, terms[0], terms[1] if moves else None, tail, energy, diffuse)
