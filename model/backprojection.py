"""Depth maps from backprojection alone: the physical baseline, with nothing learned."""

import numpy as np
from scipy import ndimage

from echonlos.model.framing import depth_per_distance, layout_of
from echonlos.model.volume import focus
from echonlos.simulator.camera import room_depth
from echonlos.simulator.scene import Scene

THRESHOLD = 0.5
"""The share of the peak brightness above which a pixel counts as the object."""


def backprojection_picture(
    scene: Scene, echoes: np.ndarray, empty: np.ndarray | None
) -> np.ndarray:
    """The echo's envelope as the camera would see it: (pixels, pixels), from 0 to 1."""
    return _brightest(scene, echoes, empty)[0]


def backprojection_depth(
    scene: Scene, echoes: np.ndarray, empty: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """A depth map and a mask: the bright pixels, each at the depth where it is brightest."""
    brightness, depth = _brightest(scene, echoes, empty)
    mask = brightness > THRESHOLD
    return np.where(mask, depth, room_depth(scene)).astype(np.float32), mask


def _brightest(
    scene: Scene, echoes: np.ndarray, empty: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Along each pixel's ray, the peak of the envelope by the straight legs, and its depth."""
    layout, (volume,) = layout_of(scene), focus(scene, echoes, empty, 1)
    frame, (_, rows, columns) = volume.frame, layout.shape
    envelope = np.abs(volume.images[0].sum(axis=0))
    slopes = layout.slopes
    places = np.meshgrid(
        (slopes / frame.half_height + 1) * rows / 2 - 0.5,
        ((slopes - frame.bearing) / frame.half_width + 1) * columns / 2 - 0.5,
        indexing="ij",
    )
    brightness = ndimage.map_coordinates(
        envelope.max(axis=0), places, order=1, mode="grid-constant"
    )
    nearest = ndimage.map_coordinates(envelope.argmax(axis=0), places, order=0, mode="nearest")
    depth = layout.distances(frame)[nearest] * depth_per_distance(slopes, frame.bearing)
    return brightness / max(brightness.max(), 1e-30), depth
