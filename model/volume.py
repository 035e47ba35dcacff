"""From a scan to a focused volume: take the room out, find the object, image round it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage

from echonlos.model.framing import Frame, centres, layout_of
from echonlos.model.imaging import Aperture, backproject
from echonlos.model.pulses import band, pulses
from echonlos.model.subtraction import drifted
from echonlos.simulator.scans import render_group
from echonlos.simulator.scene import Scene

_SEARCH_ROWS = 6
_SEARCH_STEPS = (0.04, 0.02)  # metres in range; radians in bearing
_MOST_STEPS = 400
_FRONT_SHARE = 0.1
_FRONT_PLACE = 0.28
_UNKNOWN_WALLS = 0.3


@dataclass(frozen=True)
class Volume:
    """The backprojected echo in a window round the object."""

    images: np.ndarray
    """(floor bounces, bands, slices, rows, columns), complex."""
    frame: Frame
    room_level: float
    """The RMS of the scan's pulses before subtraction, in their later half."""


def focus(scene: Scene, echoes: np.ndarray, empty: np.ndarray | None) -> Volume:
    """Image one scan. With no `empty` scan, the room that the scene predicts stands in for it."""
    layout, lags = layout_of(scene), lags_read(scene)
    scan = pulses(scene, echoes, lags)
    if empty is None:
        echo = scan - drifted(scene, _predicted_room(scene), scan, _UNKNOWN_WALLS)
    else:
        echo = scan - drifted(scene, pulses(scene, empty, lags), scan)
    frame = layout.frame(0.0, layout.reach[0]) if layout.overhead else _locate(scene, echo)
    images = backproject(layout.array, echo, layout.points(frame), layout.bands)
    return Volume(
        images, frame, float(np.sqrt(np.mean(np.square(scan[..., lags // 2 :], dtype=float))))
    )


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


def _locate(scene: Scene, echo: np.ndarray) -> Frame:
    """The window that starts just before the nearest strong echo, and is centred on its object.

    The strongest echo may be a later one, by way of the floor.
    """
    layout = layout_of(scene)
    distances, angles, points, allowed = _search_grid(scene)
    array = Aperture(scene, layout.array.speakers[:1], layout.array.microphones[:1])
    low, high = band(scene.signal)
    bands = low + np.array([[0.08, 0.35, 0.7]]) * (high - low)
    image = np.abs(backproject(array, echo, points, bands)[0, 0])
    power = np.sum(np.square(image / max(image.max(), 1e-30)), axis=1)
    power = ndimage.uniform_filter1d(power * distances[:, None] ** 2, 2, axis=0) * allowed
    peak, column = np.unravel_index(np.argmax(power), power.shape)
    depth, _, width = layout.size
    beside = np.abs(angles - angles[column]) * distances[peak] < width / 2
    strong = np.max(power * beside, axis=1) >= _FRONT_SHARE * power.max()
    front = distances[np.argmax(strong & (distances > distances[peak] - 0.6 * depth))]
    within = (distances >= front) & (distances <= max(front + depth / 2, distances[peak]))
    weights = np.sqrt(np.max(power[within], axis=0)) * beside
    weights = np.maximum(weights - 0.35 * weights.max(), 0) + 1e-12 * beside
    bearing = np.tan(np.average(angles, weights=weights))
    return layout.frame(float(bearing), float(front + (0.5 - _FRONT_PLACE) * depth))


@lru_cache(maxsize=8)
def _search_grid(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Distances, bearings, their points (distances, rows, bearings, 3), and where objects may be."""
    layout = layout_of(scene)
    view, (depth, height, width) = layout.view, layout.size
    near, far = layout.reach[0] - depth / 2, layout.reach[1] + depth / 2
    half_view = np.arctan(view.pixels / 2 / view.focal_length)
    range_step, angle_step = _SEARCH_STEPS
    range_step = min(range_step, 2 * layout.spacing)
    distances = np.linspace(near, far, min(int((far - near) / range_step) + 2, _MOST_STEPS))
    angles = centres(max(int(2 * half_view / angle_step), 8)) * half_view
    rises = centres(_SEARCH_ROWS) * 0.35 * height / np.mean(layout.reach)
    level = np.cos(angles)[:, None] * view.forward + np.sin(angles)[:, None] * view.right
    points = view.position + distances[:, None, None, None] * (
        level + rises[:, None, None] * view.up
    )
    objects = scene.objects
    low, high = np.sort([objects.position] * 2 if objects.position else objects.area, axis=0)
    places = points.mean(axis=1)[..., :2]
    outside = np.linalg.norm(places - np.clip(places, low, high), axis=-1)
    return distances, angles, points, outside <= outside.min() + width / 4
