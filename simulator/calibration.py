"""Fitting a scene to recordings, by simulating them and correcting what differs."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from echonlos.errors import InputError, suggestion
from echonlos.simulator import calibration_chain as chain
from echonlos.simulator import calibration_geometry as geometry
from echonlos.simulator.alignment import direct_sound, direct_time, emission_time, with_only
from echonlos.simulator.background import Background
from echonlos.simulator.calibration_decay import decay_time, fit_decay
from echonlos.simulator.calibration_focus import focus_latency
from echonlos.simulator.calibration_noise import fit_noise
from echonlos.simulator.calibration_window import Window, likeness
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.scene import Scene

MOST_EMPTIES = 4
QUANTITIES: dict[str, Callable[[Scene], str]] = {
    "latency": lambda scene: f"{scene.signal.latency * 1000:.3f} ms",
    "temperature": lambda s: f"{s.air.temperature:.1f} C, {s.air.speed_of_sound:.1f} m/s",
    "wall": lambda scene: f"{geometry.wall_distance(scene):.3f} m, aim {scene.rig.aim:.1f}",
    "level": lambda scene: f"{scene.signal.level:.1f} dB SPL",
    "response": lambda scene: _spread([level for _, level in scene.rig.response]),
    "gains": lambda scene: _spread(scene.rig.speaker_gains + scene.rig.microphone_gains),
    "noise": lambda scene: f"{scene.noise.ambient:.1f} dB(A)",
    "decay": lambda scene: f"{decay_time(scene):.2f} s",
}
"""What can be fitted, each with the words for its value."""

_NO_WALL = f"no echo of the relay wall within {geometry.WALL_RANGE} m"
_AFTER_WALL = 0.006
_MOST_JITTER = 5e-5
_ROUNDS = 3


@dataclass(frozen=True)
class Calibration:
    """A fitted scene, and how it came about."""

    scene: Scene
    start: Scene
    left: dict[str, str]
    """Each quantity that keeps its value from `start`, with the reason."""
    likeness: tuple[float, float]
    """The share of the direct sound and wall echo that is explained, before and after."""
    empties: list[np.ndarray]
    """The empty scans that were used."""


def calibrate(
    data: Dataset, start: Scene | None = None, *, keep: Collection[str] = ()
) -> Calibration:
    """Fit a scene to the first empty scans of `data`, as far as they allow.

    Args:
        data: Imported recordings.
        start: Where the fit starts; the dataset's own scene if None.
        keep: Names from `QUANTITIES` that you have measured, and that stay as they are.
    """
    scene = start = start or data.scene
    for name in set(keep) - set(QUANTITIES):
        raise InputError(f"there is no quantity '{name}' to keep.{suggestion(name, QUANTITIES)}")
    empties = _empties(data, scene)
    left = dict.fromkeys(keep, "kept")
    if "latency" not in left:
        scene = chain.with_latency(scene, _common_emission(scene, empties))
    mean = np.mean(empties, axis=0)
    wall_time = 2 * (geometry.wall_distance(scene) + geometry.WALL_RANGE) / scene.air.speed_of_sound
    window = Window(scene, direct_time(scene) + wall_time + _AFTER_WALL)
    scene = _fit_early_sound(window, scene, mean, left)
    wall = left.get("wall") != _NO_WALL
    if not wall and "latency" not in left:
        # Not the mean: a table may start each scan at another angle.
        scene = focus_latency(scene, empties[0]) or scene

    def attempt(name: str, fit: Callable[[], Scene | None], reason: str) -> Scene:
        fitted = None if name in left else fit()
        if fitted is None:
            left.setdefault(name, reason)
        return fitted or scene

    if scene.noise.file:
        left.setdefault("noise", "the scene takes its noise from a file")
    scene = attempt(
        "noise", lambda: fit_noise(scene, empties), "the room still rings at the end of the scans"
    )
    scene = attempt("decay", lambda: fit_decay(scene, empties[0]), "no decay of 5 dB can be read")
    before, after = (_early_likeness(window, each, mean, wall) for each in (start, scene))
    return Calibration(scene, start, left, (before, after), empties)


def format_calibration(result: Calibration) -> str:
    """A table of each quantity before and after the fit."""
    lines = [f"{'':13}{'before':22}after"]
    for name, describe in QUANTITIES.items():
        after = f"({result.left[name]})" if name in result.left else describe(result.scene)
        lines.append(f"{name:13}{describe(result.start):22}{after}")
    before, after = (f"{share:.0%}" for share in result.likeness)
    return "\n".join(
        [*lines, f"{'explained':13}{before:22}{after} of the direct sound and wall echo"]
    )


def _empties(data: Dataset, scene: Scene) -> list[np.ndarray]:
    recordings = Background.of(data, scene).recordings[:MOST_EMPTIES]
    return [getattr(data[index], field) for index, field in recordings]


def _common_emission(scene: Scene, empties: list[np.ndarray]) -> float:
    """Seconds from the start of every recording to its emission."""
    direct = direct_sound(scene)
    size = fft.next_fast_len(scene.signal.samples + direct.sound.shape[-1], real=True)
    samples = [
        emission_time(fft.rfft(sound[:, : scene.signal.samples], size), size, direct, stop)
        for empty in empties
        for stop, sound in enumerate(empty)
    ]
    first, middle, last = np.percentile(samples, [5, 50, 95]) / scene.signal.sample_rate
    if last - first > _MOST_JITTER:
        raise InputError(
            f"the emission lies from {first * 1000:.2f} to {last * 1000:.2f} ms into the "
            "recordings, so they have no one latency; import them with alignment"
        )
    return float(middle)


def _fit_early_sound(
    window: Window, scene: Scene, empty: np.ndarray, left: dict[str, str]
) -> Scene:
    """Fit the geometry and the signal chain in turn. Adds to `left` what cannot be fitted."""
    measured = window.measured(scene, empty)
    found = geometry.find_wall(window, scene, measured)
    if found is None:
        for name in "wall", "temperature":
            left[name] = _NO_WALL
    elif "wall" not in left:
        scene = found
    if max(scene.rig.shape[1:]) == 1:
        left.setdefault("gains", "one channel")
    for round_ in range(_ROUNDS):
        direct, weights = _clear_paths(window, scene, found is not None)
        if not {"level", "response"} <= left.keys():
            level = {"level": scene.signal.level} if "level" in left else {}
            traces = measured * weights, window.simulated(scene) * weights
            scene = chain.fit_response(window, scene, *traces, shape="response" not in left)
            scene = scene.replace(signal=level)
        if "latency" not in left:
            traces = measured * direct, window.simulated(scene) * direct
            scene = chain.fit_latency(window, scene, *traces)
            measured = window.measured(scene, empty)
        if round_ == 0 and "temperature" not in left:
            warmed = geometry.find_temperature(window, scene, measured, "wall" not in left)
            if warmed is None:
                left["temperature"] = "the reflections favour no temperature"
            scene = warmed or scene
        wall, air = "wall" not in left, "temperature" not in left
        if round_ < _ROUNDS - 1 and (wall or air):
            scene = geometry.refine(window, scene, measured, wall, air)
        if "gains" not in left:
            scene = chain.fit_gains(scene, measured * weights, window.by_speaker(scene) * weights)
    return scene


def _clear_paths(window: Window, scene: Scene, wall: bool) -> tuple[np.ndarray, np.ndarray]:
    """Weights that select the direct sound; and it and the `wall`'s echo with equal energy.

    Neither depends on unknown materials. The direct sound then decides at low frequencies, and
    the wall's echo at high ones, where sound to the side of a speaker is least well modelled.
    """
    paths = [window.simulated(with_only(scene, (), window.seconds))]
    paths += [geometry.wall_echo(window, scene)] if wall else []
    gates = [window.gate(path) / (np.linalg.norm(path) or 1) for path in paths]
    return gates[0], np.sum(gates, axis=0)


def _early_likeness(window: Window, scene: Scene, empty: np.ndarray, wall: bool) -> float:
    _, weights = _clear_paths(window, scene, wall)
    return likeness(window.measured(scene, empty) * weights, window.simulated(scene) * weights)


def _spread(levels: Sequence[float]) -> str:
    return f"{min(levels):+.1f} to {max(levels):+.1f} dB" if any(levels) else "even"
