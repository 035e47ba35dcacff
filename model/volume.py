"""From a scan to a focused volume: take the room out, find the object, image round it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from echonlos.model.framing import Frame, layout_of
from echonlos.model.imaging import backproject
from echonlos.model.locating import locate
from echonlos.model.pulses import pulses
from echonlos.model.subtraction import drifted
from echonlos.simulator.scans import render_group
from echonlos.simulator.scene import Scene

_UNKNOWN_WALLS = 0.3


@dataclass(frozen=True)
class Volume:
    """The backprojected echo in a window round the object."""

    images: np.ndarray
    """(floor bounces, bands, slices, rows, columns), complex."""
    frame: Frame
    room_level: float
    """The RMS of the scan's pulses before subtraction, in their later half."""


def focus(scene: Scene, echoes: np.ndarray, empty: np.ndarray | None, count: int) -> list[Volume]:
    """Image one scan in up to `count` windows, the likeliest first.

    With no `empty` scan, the room that the scene predicts stands in for it.
    """
    layout, lags = layout_of(scene), lags_read(scene)
    scan = pulses(scene, echoes, lags)
    if empty is None:
        echo = scan - drifted(scene, _predicted_room(scene), scan, _UNKNOWN_WALLS)
    else:
        echo = scan - drifted(scene, pulses(scene, empty, lags), scan)
    level = float(np.sqrt(np.mean(np.square(scan[..., lags // 2 :], dtype=float))))
    return [
        Volume(backproject(layout.array, echo, layout.points(frame), layout.bands), frame, level)
        for frame in locate(scene, echo, count)
    ]


@lru_cache(maxsize=8)
def lags_read(scene: Scene) -> int:
    """How many samples of the impulse response can reach any window."""
    layout = layout_of(scene)
    view, far = layout.view, layout.reach[1] + layout.size[0]
    corners = view.position + far * (view.forward + np.array([[0.0], [0.3]]) * view.up)
    longest = sum(
        np.linalg.norm(side.reshape(-1, 1, 3) - corners, axis=-1).max()
        for side in (layout.array.speakers, layout.array.microphones)
    )
    lags = (longest + layout.size[2] / 2) / scene.air.speed_of_sound * scene.signal.sample_rate
    return min(int(lags), scene.signal.samples)


@lru_cache(maxsize=2)
def _predicted_room(scene: Scene) -> np.ndarray:
    """The pulses of the room's mirror reflections and edges. Its diffuse field is unknowable."""
    still = scene.replace(
        noise={"enabled": False}, drift={"enabled": False}, solver={"late_field": False}
    )
    return pulses(scene, next(iter(render_group(still, [None], 0, 0))).echoes, lags_read(scene))
