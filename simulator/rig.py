"""Where the speakers and microphones are, and which way they face."""

from dataclasses import dataclass

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator.scene import Rig, Scene

MIN_SEPARATION = 0.001


@dataclass(frozen=True)
class Transducers:
    """Speakers or microphones: positions in metres and unit aims, both (stops, count, 3)."""

    positions: np.ndarray
    aims: np.ndarray


def aim_direction(rig: Rig) -> np.ndarray:
    """The horizontal unit vector that `rig.aim` describes."""
    angle = np.radians(rig.aim)
    return np.array([-np.cos(angle), np.sin(angle), 0.0])


def speakers(rig: Rig) -> Transducers:
    """The speakers at every stop."""
    explicit = rig.speakers
    return _aimed(rig, np.array(explicit) if explicit else _line(rig, rig.speaker_count, 0.0))


def microphones(rig: Rig) -> Transducers:
    """The microphones at every stop."""
    if rig.microphones:
        return _aimed(rig, np.array(rig.microphones))
    return _aimed(rig, _line(rig, rig.microphone_count, rig.microphone_offset))


def travel(rig: Rig) -> np.ndarray:
    """The direction in which the rig moves at each stop, (stops, 3); zero if it never moves."""
    centres = speakers(rig).positions.mean(axis=1) + microphones(rig).positions.mean(axis=1)
    return unit(np.gradient(centres, axis=0)) if len(centres) > 1 else np.zeros((1, 3))


def unit(vectors: np.ndarray) -> np.ndarray:
    """`vectors` (..., 3) scaled to length one. Zero stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def check_transducers(scene: Scene) -> None:
    """Refuse a transducer outside the room, or a microphone on top of a speaker."""
    sources, sinks = speakers(scene.rig).positions, microphones(scene.rig).positions
    for kind, positions in ("speaker", sources), ("microphone", sinks):
        outside = np.any((positions <= 0) | (positions >= scene.room.size), axis=-1)
        for stop, index in np.argwhere(outside)[:1]:
            raise InputError(
                f"rig: {kind} {index} at stop {stop}, {positions[stop, index].round(3).tolist()}, "
                f"is outside the room of size {list(scene.room.size)}"
            )
    gaps = np.linalg.norm(sources[:, :, None] - sinks[:, None], axis=-1)
    for stop, speaker, microphone in np.argwhere(gaps < MIN_SEPARATION)[:1]:
        raise InputError(
            f"rig: speaker {speaker} and microphone {microphone} at stop {stop} "
            f"must be at least {MIN_SEPARATION} m apart"
        )


def _line(rig: Rig, count: int, offset: float) -> np.ndarray:
    along = np.cross(aim_direction(rig), [0.0, 0.0, 1.0])
    shifts = (np.arange(rig.stops) - (rig.stops - 1) / 2) * rig.stop_spacing + offset
    column = np.array([[*rig.centre, rig.lowest + index * rig.spacing] for index in range(count)])
    return column + shifts[:, None, None] * along


def _aimed(rig: Rig, positions: np.ndarray) -> Transducers:
    if rig.target is None:
        return Transducers(positions, np.zeros_like(positions) + aim_direction(rig))
    return Transducers(positions, unit(rig.target - positions))
