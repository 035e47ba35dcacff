"""Where the object may be: the few strongest echoes in a coarse image of the hidden area.

The strongest is not always the object. A board that is turned from the rig may mirror sound into
a longer or a shorter way round, and that ghost outshines its own edges.
"""

from functools import lru_cache

import numpy as np
from scipy import ndimage

from echonlos.model.framing import Frame, centres, layout_of
from echonlos.model.imaging import Aperture, backproject
from echonlos.model.pulses import band
from echonlos.simulator.scene import Scene

_SEARCH_ROWS = 6
_SEARCH_STEPS = (0.04, 0.02)  # metres in range; radians in bearing
_MOST_STEPS = 400
_BANDS = np.array([[0.05, 0.175, 0.35], [0.3, 0.65, 1.0]])
_BAND_WEIGHTS = np.array([1.0, 2.0])
_CLUTTER_STEPS = 21
_FRONT_SHARE = 0.25
_FRONT_PLACE = 0.28
_APART = (0.36, 0.48)
"""Shares of the window's depth and width by which two windows differ."""


def locate(scene: Scene, echo: np.ndarray, count: int) -> list[Frame]:
    """Windows, the likeliest first. Each starts just before its echo, and is centred on it."""
    layout = layout_of(scene)
    if layout.overhead:
        return [layout.frame(0.0, layout.reach[0])]
    distances, angles, points, allowed = _search_grid(scene)
    array = Aperture(scene, layout.array.speakers[:1], layout.array.microphones[:1])
    low, high = band(scene.signal)
    images = np.abs(backproject(array, echo, points, low + _BANDS * (high - low))[0])
    powers = ndimage.uniform_filter1d((images.max(axis=2) / (images.max() or 1)) ** 2, 2, axis=1)
    # Against the clutter at each range, since the room's own sound dies away.
    clutter = ndimage.median_filter(
        np.percentile(powers, 40, axis=2), _CLUTTER_STEPS, mode="nearest", axes=1
    )
    power = np.tensordot(_BAND_WEIGHTS, powers / (clutter[..., None] + 1e-6), 1) * allowed

    (depth, _, width), free, frames = layout.size, power.copy(), []
    for _ in range(count):
        peak, column = np.unravel_index(np.argmax(free), power.shape)
        beside = np.abs(angles - angles[column]) * distances[peak] < width / 2
        strong = np.max(power * beside, axis=1) >= _FRONT_SHARE * power[peak, column]
        front = distances[np.argmax(strong & (distances > distances[peak] - 0.4 * depth))]
        within = (distances >= front) & (distances <= front + depth / 2)
        weights = np.sqrt(np.max(free[within], axis=0)) * beside
        weights = np.maximum(weights - 0.35 * weights.max(), 0) + 1e-12 * beside
        angle, middle = np.average(angles, weights=weights), front + (0.5 - _FRONT_PLACE) * depth
        frames.append(layout.frame(float(np.tan(angle)), float(middle)))
        for distance, bearing in (distances[peak], angles[column]), (middle, angle):
            near = np.abs(distances - distance) < _APART[0] * depth
            free[np.ix_(near, np.abs(angles - bearing) * middle < _APART[1] * width)] = 0
    return frames


@lru_cache(maxsize=8)
def _search_grid(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Distances, bearings, points (distances, rows, bearings, 3), and where objects may be."""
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
