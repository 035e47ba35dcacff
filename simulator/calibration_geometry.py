"""Fitting the relay wall's distance and angle, and the speed of sound to the early reflections.

The wall's echo gives its distance as a time. The floor and ceiling, whose distances the scene
states, turn time into metres; so an error of 1 % in those costs about 6 K.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from echonlos.errors import InputError
from echonlos.simulator import rig
from echonlos.simulator.alignment import direct_time, peak_lag, with_only
from echonlos.simulator.calibration_window import Window, likeness
from echonlos.simulator.scene import Scene

WALL_RANGE = 0.5
TEMPERATURE_RANGE = 15.0
_LEAST_LIKENESS = 0.1
_LEAST_STRENGTH = 0.1
_LEAST_CONTRAST = 0.02
_LEAST_SQUARENESS = 0.3
_STOP_RANGE = 0.05
_STEP_KELVIN = 1.5
_STEP_DEGREES = 0.5
_STEP_METRES = 0.002


def wall_distance(scene: Scene) -> float:
    """Metres from the relay wall to the speakers' centre."""
    return float(rig.speakers(scene.rig).positions[..., 0].mean())


def wall_echo(window: Window, scene: Scene) -> np.ndarray:
    """The simulated traces of the relay wall's first reflection alone."""
    with_wall, without = (with_only(scene, kept, window.seconds) for kept in (("west",), ()))
    return window.simulated(with_wall) - window.simulated(without)


def find_wall(window: Window, scene: Scene, measured: np.ndarray) -> Scene | None:
    """The scene with its rig moved to match the wall's echo in time; None if that is not heard."""
    shift = _wall_shift(window, scene, _wall_match(window, scene, measured), WALL_RANGE)
    scene = _aimed(window, _placed(scene, wall_distance(scene) + shift), measured)
    echo = wall_echo(window, scene)
    gated = measured * window.gate(echo)
    by_stop = [likeness(*pair) for pair in zip(gated, echo, strict=True)]
    direct = window.simulated(with_only(scene, (), window.seconds))
    heard, expected = (
        np.linalg.norm(late) / np.linalg.norm(early)
        for late, early in ((gated, measured * window.gate(direct)), (echo, direct))
    )
    # An occluder can pass for the wall at a stop or two, but not at most of them.
    most = np.percentile(by_stop, 25, method="lower")
    is_heard = most > _LEAST_LIKENESS and heard > _LEAST_STRENGTH * expected
    return scene if is_heard else None


def _aimed(window: Window, scene: Scene, measured: np.ndarray) -> Scene:
    """Turn and move a linear stage so that the wall's echo is on time at every stop.

    One degree moves the end stops of the default stage by a good part of a wavelength.
    """
    settings = scene.rig
    if not _can_turn(scene):
        return scene
    matches = _wall_match(window, scene, measured)
    shifts = [_wall_shift(window, scene, stop[None], _STOP_RANGE) for stop in matches]
    travel = (np.arange(settings.stops) - (settings.stops - 1) / 2) * settings.stop_spacing
    slope, shift = np.polyfit(travel, shifts, 1)
    turned = _turned(scene, float(np.degrees(slope / np.cos(np.radians(settings.aim)))))
    return _placed(turned, wall_distance(scene) + shift)


def find_temperature(
    window: Window, scene: Scene, measured: np.ndarray, wall: bool
) -> Scene | None:
    """The scene at the best temperature of a coarse search; None if no temperature stands out."""
    offsets = np.arange(-TEMPERATURE_RANGE, TEMPERATURE_RANGE + 0.1, _STEP_KELVIN)
    trials = [_warmed(scene, offset, wall) for offset in offsets]
    scores = np.array([_score(window, trial, measured) for trial in trials])
    best = int(np.argmax(scores))
    stands_out = scores[best] > (1 + _LEAST_CONTRAST) * max(scores[0], scores[-1])
    return trials[best] if stands_out else None


def refine(window: Window, scene: Scene, measured: np.ndarray, wall: bool, air: bool) -> Scene:
    """Climb to the best match of the waveforms, by moving the rig, warming the air, or both."""
    moves: list[Callable[[Scene, float], Scene]] = []
    if air:
        moves.append(lambda old, steps: _warmed(old, steps * _STEP_KELVIN, wall))
    if wall and _can_turn(scene):
        moves.append(lambda old, steps: _turned(old, steps * _STEP_DEGREES))
    if wall:
        moves.append(lambda old, steps: _placed(old, wall_distance(old) + steps * _STEP_METRES))

    def trial(steps: np.ndarray) -> Scene:
        moved = scene
        for move, step in zip(moves, steps, strict=True):
            moved = move(moved, float(step))
        return moved

    count = len(moves)
    best = minimize(
        lambda steps: -_score(window, trial(steps), measured),
        np.zeros(count),
        method="Nelder-Mead",
        options={"initial_simplex": np.eye(count + 1, count), "xatol": 0.1, "fatol": 1.0},
    )
    return trial(best.x)


def _can_turn(scene: Scene) -> bool:
    """Whether the rig is a linear stage whose aim changes its stops' distances from the wall."""
    settings = scene.rig
    squareness = abs(np.cos(np.radians(settings.aim)))
    return not settings.speakers and settings.stops > 1 and squareness > _LEAST_SQUARENESS


def _turned(scene: Scene, degrees: float) -> Scene:
    """The scene with its stage turned, if the room allows that."""
    try:
        return scene.replace(rig={"aim": round(scene.rig.aim + degrees, 2)})
    except InputError:
        return scene


def _wall_match(window: Window, scene: Scene, measured: np.ndarray) -> np.ndarray:
    """The cross-spectrum of each stop with the wall's simulated echo, (stops, bins)."""
    heard = window.spectra(measured * _reflections(window, scene))
    return np.sum(heard * np.conj(window.spectra(wall_echo(window, scene))), axis=(1, 2))


def _wall_shift(window: Window, scene: Scene, matches: np.ndarray, most: float) -> float:
    """Metres, up to `most`, by which the wall is farther off than the scene has it."""
    metres_a_lag = scene.air.speed_of_sound / window.rate / 2
    return peak_lag(matches, window.size, most / metres_a_lag) * metres_a_lag


def _score(window: Window, scene: Scene, measured: np.ndarray) -> float:
    weights = _reflections(window, scene)
    return likeness(measured * weights, window.simulated(scene) * weights)


def _reflections(window: Window, scene: Scene) -> np.ndarray:
    """Weights over time that fade in after the direct sound and make up for spreading."""
    return np.maximum(window.times - direct_time(scene), 0).astype(np.float32) * 1000


def _warmed(scene: Scene, kelvin: float, wall: bool) -> Scene:
    """The scene in warmer air. If the `wall` may move, its echo arrives when it did."""
    temperature = round(float(np.clip(scene.air.temperature + kelvin, -20, 50)), 2)
    warmed = scene.replace(air={"temperature": temperature})
    stretch = warmed.air.speed_of_sound / scene.air.speed_of_sound
    return _placed(warmed, wall_distance(scene) * stretch) if wall else warmed


def _placed(scene: Scene, distance: float) -> Scene:
    """The scene with its rig `distance` from the wall, or as near to that as the room allows."""
    settings = scene.rig
    places = [side(settings).positions[..., 0] for side in (rig.speakers, rig.microphones)]
    least = 0.001 - min(place.min() for place in places)
    most = scene.room.size[0] - 0.001 - max(place.max() for place in places)
    shift = round(float(np.clip(distance - wall_distance(scene), least, most)), 5)
    moved = {}
    for key in ("speakers", "microphones", "target") if settings.speakers else ("centre", "target"):
        if getattr(settings, key) is not None:
            points = np.array(getattr(settings, key))
            points[..., 0] = np.round(points[..., 0] + shift, 9)
            moved[key] = points.tolist()
    return scene.replace(rig=moved)
