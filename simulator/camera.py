"""The depth camera that takes the label."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from trimesh import Trimesh

from echonlos.errors import InputError
from echonlos.jit import kernel
from echonlos.simulator.rig import aim_direction, speakers, unit
from echonlos.simulator.scene import Scene

MIRROR = np.array([-1.0, 1.0, 1.0])
"""Multiplies a point or direction into its image in the relay wall."""


@dataclass(frozen=True)
class View:
    """A pinhole camera. Row 0 of its pictures is the top, and column 0 the left."""

    position: np.ndarray
    right: np.ndarray
    up: np.ndarray
    forward: np.ndarray
    focal_length: float
    """In pixels."""
    pixels: int

    @property
    def axes(self) -> np.ndarray:
        """Rows of `right`, `up` and `forward`: turns room directions into the camera's."""
        return np.array([self.right, self.up, self.forward])

    def rays(self) -> np.ndarray:
        """Through each pixel's centre, (pixels, pixels, 3), of length one along the axis."""
        slopes = (np.arange(self.pixels) - (self.pixels - 1) / 2) / self.focal_length
        return self.forward + slopes[:, None] * self.right - slopes[:, None, None] * self.up

    def points(self, depth: np.ndarray) -> np.ndarray:
        """The room coordinates, (pixels, pixels, 3), of a depth map."""
        return self.position + depth[..., None] * self.rays()

    def holds(self, points: np.ndarray) -> np.ndarray:
        """Whether each of `points` (n, 3) is in the picture."""
        across, upward, depth = self.axes @ points.T - (self.axes @ self.position)[:, None]
        reach = depth * (self.pixels / 2 / self.focal_length)
        return (np.abs(across) <= reach) & (np.abs(upward) <= reach)


@lru_cache(maxsize=8)
def camera_of(scene: Scene) -> View:
    """The scene's camera. Its top is toward +z, or toward +y if it looks straight down or up."""
    settings, rig = scene.camera, scene.rig
    mirror = MIRROR if scene.objects.view == "hidden" else 1.0
    centre = speakers(rig).positions.mean(axis=(0, 1))
    position = np.array(settings.position or centre * mirror)
    if settings.target is not None:
        aim = settings.target - position
    elif rig.target is not None:
        aim = np.multiply(rig.target, mirror) - position
    else:
        aim = aim_direction(rig) * mirror
    if np.linalg.norm(aim) < 1e-6:
        raise InputError(
            f"camera: it stands at the point it should look at, {position.round(3).tolist()}; "
            "set camera.position or camera.target"
        )
    forward = unit(aim)
    top = [0.0, 0.0, 1.0] if np.hypot(*forward[:2]) > 1e-4 else [0.0, 1.0, 0.0]
    right = unit(np.cross(forward, top))
    focal_length = float(settings.pixels / 2 / np.tan(np.radians(settings.field_of_view) / 2))
    return View(position, right, np.cross(right, forward), forward, focal_length, settings.pixels)


@lru_cache(maxsize=8)
def room_depth(scene: Scene) -> np.ndarray:
    """The empty room's depth map, read-only; 0 where a ray misses the room.

    A camera behind the relay wall stands in the room's mirror image, and sees that floor too.
    """
    view, high = camera_of(scene), np.array(scene.room.size)
    low = np.array([-high[0] if view.position[0] < 0 else 0.0, 0.0, 0.0])
    rays = view.rays()
    rays[rays == 0] = 1e-30
    to_low, to_high = (low - view.position) / rays, (high - view.position) / rays
    entry, leave = (
        np.minimum(to_low, to_high).max(axis=-1),
        np.maximum(to_low, to_high).min(axis=-1),
    )
    depth = np.where(leave > np.maximum(entry, 0), leave, 0).astype(np.float32)
    depth.flags.writeable = False
    return depth


def depth_label(scene: Scene, mesh: Trimesh | None) -> tuple[np.ndarray, np.ndarray]:
    """The depth map, in metres along the camera's axis, and the mask of the object's pixels."""
    view = camera_of(scene)
    nearest = np.full((view.pixels, view.pixels), np.inf, np.float32)
    if mesh is not None:
        vertices = np.asarray(mesh.vertices) @ view.axes.T - view.axes @ view.position
        _rasterise(vertices, np.ascontiguousarray(mesh.faces), view.focal_length, nearest)
    mask = nearest < np.inf
    return np.where(mask, nearest, room_depth(scene)), mask


@kernel(error_model="numpy")
def _rasterise(
    vertices: np.ndarray, faces: np.ndarray, focal_length: float, nearest: np.ndarray
) -> None:
    """Lower `nearest` to each face, given in the camera's axes.

    A ray d meets the face (a, b, c) where d.(b x c), d.(c x a) and d.(a x b) share the sign of
    a.(b x c). That needs no clipping, and leaves no crack between neighbours.
    """
    last = len(nearest) - 1.0
    middle = last / 2
    for face in range(len(faces)):
        i, j, k = faces[face, 0], faces[face, 1], faces[face, 2]
        ax, ay, az = vertices[i, 0], vertices[i, 1], vertices[i, 2]
        bx, by, bz = vertices[j, 0], vertices[j, 1], vertices[j, 2]
        cx, cy, cz = vertices[k, 0], vertices[k, 1], vertices[k, 2]
        if max(az, bz, cz) <= 0:
            continue
        left, right, top, bottom = 0.0, last, 0.0, last
        if min(az, bz, cz) > 0:
            sa, sb, sc = focal_length / az, focal_length / bz, focal_length / cz
            left = max(left, np.ceil(middle + min(ax * sa, bx * sb, cx * sc) - 1e-6))
            right = min(right, np.floor(middle + max(ax * sa, bx * sb, cx * sc) + 1e-6))
            top = max(top, np.ceil(middle - max(ay * sa, by * sb, cy * sc) - 1e-6))
            bottom = min(bottom, np.floor(middle - min(ay * sa, by * sb, cy * sc) + 1e-6))
        if left > right or top > bottom:
            continue
        ux, uy, uz = by * cz - bz * cy, bz * cx - bx * cz, bx * cy - by * cx
        vx, vy, vz = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
        wx, wy, wz = ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx
        volume = ax * ux + ay * uy + az * uz
        for row in range(int(top), int(bottom) + 1):
            y = (middle - row) / focal_length
            for column in range(int(left), int(right) + 1):
                x = (column - middle) / focal_length
                u, v, w = x * ux + y * uy + uz, x * vx + y * vy + vz, x * wx + y * wy + wz
                if u * volume >= 0 and v * volume >= 0 and w * volume >= 0:
                    depth = volume / (u + v + w)
                    if 0 < depth < nearest[row, column]:
                        nearest[row, column] = depth
