"""Where to image: a window that holds one object, and the grid that the rig can resolve in it."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from echonlos.model.imaging import Aperture, aperture
from echonlos.model.pulses import band
from echonlos.simulator.camera import View, camera_of
from echonlos.simulator.rig import unit
from echonlos.simulator.scene import Scene

WINDOW = (0.78, 2.24, 1.68)
"""Metres deep, high and wide, at `objects.scale` 1, unless the camera sees less."""

_KNOTS = (0.01, 0.11, 0.32, 0.74, 1.0)
_OVERHEAD = 0.9
_OVERHEAD_SLICES = 5
_OVERSAMPLING = 1.25
_RANGE_SHARE = 0.4
_MOST_CELLS = 64


class Frame(NamedTuple):
    """The window's place. Its slices are upright planes that face the camera."""

    bearing: float
    """Of its middle: the slope of that ray to the right of the camera's axis."""
    distance: float
    """Metres from the camera to its middle slice."""
    half_width: float
    """As a slope of rays, like `bearing`."""
    half_height: float


@dataclass(frozen=True, eq=False)
class Layout:
    """What is the same for every scan of a scene."""

    view: View
    array: Aperture
    bands: np.ndarray
    """Three overlapping bands, from low to high, as `imaging.backproject` takes them."""
    overhead: bool
    """Whether the camera looks down. The window is then its whole view, centred on the floor."""
    size: np.ndarray
    """The window's depth, height and width in metres."""
    shape: tuple[int, int, int]
    """Its slices, rows and columns."""
    reach: tuple[float, float]
    """The least and the greatest distance of its middle from the camera."""

    @property
    def spacing(self) -> float:
        """Metres between slices."""
        return float(self.size[0] / self.shape[0])

    @property
    def slopes(self) -> np.ndarray:
        """Of the rays through the picture's columns, from the left, and its rows, from the top."""
        return centres(self.view.pixels) * self.view.pixels / 2 / self.view.focal_length

    def frame(self, bearing: float, distance: float) -> Frame:
        """The window with its middle there."""
        secant = np.hypot(1, bearing)
        _, height, width = self.size / 2 / distance * secant
        return Frame(bearing, distance, width * secant, height)

    def distances(self, frame: Frame) -> np.ndarray:
        """From the camera to each slice."""
        return frame.distance + centres(self.shape[0]) * self.size[0] / 2

    def points(self, frame: Frame) -> np.ndarray:
        """The window's grid in the room, (slices, rows, columns, 3). Row 0 is the top."""
        across = frame.bearing + centres(self.shape[2]) * frame.half_width
        down = centres(self.shape[1]) * frame.half_height
        rays = (
            self.view.forward
            + across[:, None] * self.view.right
            - down[:, None, None] * self.view.up
        )
        rays *= depth_per_distance(across, frame.bearing)[:, None]
        return self.view.position + self.distances(frame)[:, None, None, None] * rays


def depth_per_distance(slope: Any, bearing: Any) -> Any:
    """Depth along the camera's axis over a slice's distance, on a ray; for arrays or tensors."""
    return (1 + bearing**2) ** 0.5 / (1 + slope * bearing)


def centres(count: int) -> np.ndarray:
    """The middles of `count` equal cells from -1 to 1."""
    return (2 * np.arange(count) + 1) / count - 1


@lru_cache(maxsize=8)
def layout_of(scene: Scene) -> Layout:
    """The window and grid for a scene."""
    view = camera_of(scene)
    overhead = bool(view.forward[2] < -_OVERHEAD)
    relay = scene.objects.view == "hidden" or view.position[0] < 0
    array = aperture(scene, relay, floor=not overhead)
    low, high = band(scene.signal)
    bands = np.lib.stride_tricks.sliding_window_view(low + np.array(_KNOTS) * (high - low), 3)
    reach = _reach(scene, view, overhead)
    distance = float(np.mean(reach))
    seen = distance * view.pixels / view.focal_length
    if overhead:
        size = seen * np.array([0.5, 1, 1])
    else:
        size = np.minimum(np.array(WINDOW) * scene.objects.scale, seen)
    wavelength = scene.air.speed_of_sound / high
    rows, columns = (
        int(np.clip(8 * round(cells / 8), 16, _MOST_CELLS))
        for cells in _OVERSAMPLING * size[1:] * _spans(array, view, distance) / wavelength
    )
    cells = size[0] * 2 * _RANGE_SHARE * (high - low) / scene.air.speed_of_sound
    slices = _OVERHEAD_SLICES if overhead else int(np.clip(4 * round(cells / 4), 8, 48))
    return Layout(view, array, bands, overhead, size, (slices, rows, columns), reach)


def _reach(scene: Scene, view: View, overhead: bool) -> tuple[float, float]:
    if overhead:
        floor = max(float(view.position[2] / -view.forward[2]), 0.01)
        return floor, floor
    objects = scene.objects
    corners = np.array([objects.position] * 2 if objects.position else objects.area)
    low, high = np.sort(corners, axis=0) - view.position[:2]
    near = float(np.linalg.norm(np.clip(0, low, high)))
    far = float(np.linalg.norm(np.maximum(-low, high)))
    least, most = sorted(objects.distance)
    if not objects.position and scene.room.occluders and least <= far and near <= most:
        near, far = max(near, least), min(far, most)
    closest = WINDOW[0] * scene.objects.scale
    return float(max(near, closest)), float(max(far, closest))


def _spans(array: Aperture, view: View, distance: float) -> np.ndarray:
    """How widely the sum of the two legs' directions varies, up and across the picture."""
    middle = view.position + distance * view.forward
    stops = array.speakers[0].mean(axis=1, keepdims=True)
    directions = unit(middle - stops) + unit(middle - array.microphones[0])
    return np.ptp(directions.reshape(-1, 3) @ np.array([view.up, view.right]).T, axis=0)


def is_symmetric(layout: Layout, diagonal: bool = False) -> bool:
    """Whether the rig is its own mirror image to a tenth of its width, as the camera sees it.

    The mirror swaps left and right or, if `diagonal`, the picture's rows and columns.
    """
    array, view = layout.array, layout.view
    if diagonal and not layout.overhead:
        return False
    normal = unit(view.right + diagonal * view.up)
    stops = (array.speakers[0].mean(axis=1) + array.microphones[0].mean(axis=1)) / 2 - view.position
    across = stops @ normal
    mirrored = stops - 2 * across[:, None] * normal
    return bool(KDTree(stops).query(mirrored)[0].max() <= 0.1 * np.ptp(across))
