"""Drawing a pose for an object, by bounded rejection."""

import logging
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.meshes.catalogue import ObjectClass
from echonlos.meshes.parts import X, Y, Z, bounds, footing, rotation
from echonlos.simulator.camera import MIRROR, View, camera_of
from echonlos.simulator.rig import microphones, speakers
from echonlos.simulator.scene import Scene
from echonlos.simulator.sight import all_lines, panels_and_images, panels_of

CLEARANCE = 0.05
"""Metres between an object and the walls, occluders and transducers, unless its place is fixed."""
MAX_ATTEMPTS = 2000
_PATIENCE = 100
"""Attempts after which an allowed pose is taken even though it is not the best kind."""

# What can be wrong with a pose, in the order of checking.
_WALLS = "it does not fit within the room's walls and ceiling (room.size)"
_OCCLUDER = "it touches an occluder (room.occluders)"
_RIG = "it touches a speaker or microphone"
_DISTANCE = "it is too near the camera or too far from it (objects.distance)"
_EXPOSED = 'part of it is in a straight line of a transducer (objects.view = "hidden")'
_CUT_OFF = 'an occluder blocks the way to it by the relay wall (objects.view = "hidden")'
_SCREENED = 'an occluder hides part of it from a transducer (objects.view = "direct")'


@dataclass(frozen=True)
class _Layout:
    """What placement needs of a scene."""

    view: View
    transducers: np.ndarray  # (n, 3)
    highest: np.ndarray  # (columns, 3): of the transducers above one another, the top one
    lowest: np.ndarray
    mirrored_centre: np.ndarray  # (1, 3)
    panels: np.ndarray
    panels_and_images: np.ndarray


def place(
    scene: Scene, object_class: ObjectClass, rng: np.random.Generator
) -> tuple[Trimesh, np.ndarray]:
    """A new draw of the object in room coordinates, and the pose (4, 4) that took it there.

    Shape and pose have separate generators, and every attempt takes the same number of draws, so
    all objects are offered the same poses in the same order.
    """
    shape_rng, pose_rng = rng.spawn(2)
    mesh, layout = object_class.draw(shape_rng), _layout(scene)
    vertices = np.asarray(mesh.vertices)
    rest = _rest_pose(scene, object_class, vertices)
    resting = rest[:3, :3] @ vertices.T + rest[:3, 3:]
    floats = resting[Z].min() > 1e-6

    faults: Counter[str] = Counter()
    best: tuple[int, np.ndarray, np.ndarray] | None = None
    for attempt in range(MAX_ATTEMPTS):
        pose = _draw_pose(scene, layout.view, object_class.built_in, pose_rng)
        by_axis = pose[:3, :3] @ resting
        pose[Z, 3] = max(-by_axis[Z].min(), 0.0) if floats else -by_axis[Z].min()
        points = (by_axis + pose[:3, 3:]).T
        box = bounds(points)
        if fault := _collision(scene, layout, points, box) or _bad_view(scene, layout, points, box):
            faults[fault] += 1
        else:
            flaws = _flaws(scene, layout, points, box.mean(axis=0))
            if best is None or flaws < best[0]:
                best = flaws, points, pose
        if best and (not best[0] or attempt >= _PATIENCE or scene.objects.position):
            break
    if best is None:
        raise InputError(_refusal(scene, object_class, resting.T, faults))
    _, points, pose = best
    if not layout.view.holds(points).any():
        _warn_unseen(scene)
    return Trimesh(np.ascontiguousarray(points), mesh.faces, process=False), pose @ rest


@lru_cache(maxsize=8)
def _layout(scene: Scene) -> _Layout:
    sources, sinks = speakers(scene.rig).positions, microphones(scene.rig).positions
    transducers = np.unique(np.vstack([sources.reshape(-1, 3), sinks.reshape(-1, 3)]), axis=0)
    _, first, counts = np.unique(transducers[:, :2], axis=0, return_index=True, return_counts=True)
    return _Layout(
        camera_of(scene),
        transducers,
        transducers[first + counts - 1],
        transducers[first],
        sources.mean(axis=(0, 1))[None] * MIRROR,
        panels_of(scene.room),
        panels_and_images(scene.room),
    )


def _rest_pose(scene: Scene, object_class: ObjectClass, vertices: np.ndarray) -> np.ndarray:
    """Lays the object on its back if the scene says so, unless it is a user's and lies flat."""
    pose = np.eye(4)
    if scene.objects.lying and (object_class.built_in or np.ptp(vertices, axis=0).argmin() != Z):
        pose[:3, :3] = rotation(X, -np.pi / 2)
        pose[:3, 3] = -footing(vertices @ pose[:3, :3].T)
    return pose


def _draw_pose(scene: Scene, view: View, resize: bool, rng: np.random.Generator) -> np.ndarray:
    settings = scene.objects
    along_x, along_y, turn, size = rng.random(4)
    pitch, roll = rng.standard_normal(2) * np.radians(settings.tilt)
    (x0, y0), (x1, y1) = settings.area
    x, y = settings.position or (x0 + along_x * (x1 - x0), y0 + along_y * (y1 - y0))
    if settings.heading is not None:
        heading = np.radians(settings.heading)
    else:
        overhead = abs(view.forward[Z]) > 0.99
        toward = -view.up[:2] if overhead else view.position[:2] - (x, y)
        heading = np.arctan2(toward[X], -toward[Y])
    heading += (2 * turn - 1) * np.radians(settings.heading_spread)
    scale = settings.scale * (1 + (2 * size - 1) * settings.size_spread) if resize else 1.0
    pose = np.eye(4)
    pose[:3, :3] = scale * rotation(Z, heading) @ rotation(X, pitch) @ rotation(Y, roll)
    pose[:2, 3] = x, y
    return pose


def _collision(scene: Scene, layout: _Layout, points: np.ndarray, box: np.ndarray) -> str | None:
    margin = 0.0 if scene.objects.position else CLEARANCE
    low, high = box[0] - margin, box[1] + margin
    if min(low[:2]) < 0 or np.any(high > scene.room.size):
        return _WALLS
    for x0, y0, x1, y1, height in layout.panels:
        width = np.hypot(x1 - x0, y1 - y0)
        x, y = points[:, X] - x0, points[:, Y] - y0
        along = (x * (x1 - x0) + y * (y1 - y0)) / width
        level = (along > -margin) & (along < width + margin) & (points[:, Z] < height + margin)
        off = (x[level] * (y1 - y0) - y[level] * (x1 - x0)) / width
        if len(off) and off.min() < margin and off.max() > -margin:
            return _OCCLUDER
    if np.all((layout.transducers >= low) & (layout.transducers <= high), axis=1).any():
        return _RIG
    return None


def _bad_view(scene: Scene, layout: _Layout, points: np.ndarray, box: np.ndarray) -> str | None:
    view = scene.objects.view
    if scene.objects.position or (view == "hidden" and not scene.room.occluders):
        return None
    if not _in_range(scene, layout.view, box.mean(axis=0)):
        return _DISTANCE
    if view == "hidden":
        if not all_lines(layout.highest, points, layout.panels, blocked=True):
            return _EXPOSED
        if not all_lines(layout.mirrored_centre, points, layout.panels_and_images, blocked=False):
            return _CUT_OFF
    if view == "direct" and not all_lines(layout.lowest, points, layout.panels, blocked=False):
        return _SCREENED
    return None


def _flaws(scene: Scene, layout: _Layout, points: np.ndarray, middle: np.ndarray) -> int:
    """How far an allowed pose is from the best kind; a graver flaw outweighs all lesser ones."""
    pictured = layout.view.holds(points)
    some_stops_cut_off = scene.objects.view == "hidden" and not all_lines(
        layout.lowest * MIRROR, middle[None], layout.panels_and_images, blocked=False
    )
    out_of_range = not _in_range(scene, layout.view, middle)
    return (
        8 * (not pictured.any()) + 4 * out_of_range + 2 * (not pictured.all()) + some_stops_cut_off
    )


def _in_range(scene: Scene, view: View, middle: np.ndarray) -> bool:
    least, most = sorted(scene.objects.distance)
    return bool(least <= np.linalg.norm(middle - view.position) <= most)


def _refusal(scene: Scene, item: ObjectClass, vertices: np.ndarray, faults: Counter[str]) -> str:
    sides = np.ptp(vertices, axis=0) * (scene.objects.scale if item.built_in else 1)
    size = " x ".join(f"{side:.3g}" for side in sides)
    doubt = "" if item.built_in or _WALLS not in faults else "; if that is wrong, see --units, --up"
    where = "at objects.position" if scene.objects.position else "in objects.area"
    causes = "; ".join(f"in {count}, {fault}" for fault, count in faults.most_common())
    return (
        f"no place for {item.name} ({size} m{doubt}) {where}. "
        f"Of {MAX_ATTEMPTS} poses tried: {causes}"
    )


@lru_cache(maxsize=8)
def _warn_unseen(scene: Scene) -> None:
    logging.getLogger(__name__).warning(
        "The object is out of the camera's view, so its mask is empty. The camera is at %s; "
        "set camera.target to aim it.",
        camera_of(scene).position.round(2).tolist(),
    )
