"""The energy that image sources leave out, by tracing rays that walls may scatter.

A ray that meets a surface sends its scattered share straight to the receiver by Lambert's law,
and goes on either mirrored or scattered. Mirrored rays count where they cross a sphere round the
receiver, unless they have followed a path that image sources hold. So every path counts once.
"""

import math
from typing import NamedTuple

import numpy as np

from echonlos.simulator.acoustics import Acoustics
from echonlos.simulator.bands import padded
from echonlos.simulator.gains import air_gain
from echonlos.simulator.paths import Limits, Vector
from echonlos.simulator.routes import EVENT_ORDER
from echonlos.simulator.simd import SINGLES, any_positive, kernel, load, store
from echonlos.simulator.surfaces import Surfaces
from echonlos.simulator.transducers import row_toward

_SPHERE_SHARE = 0.12
_FAINTEST = 1e-10
_SMOOTHING = 0.15
_FIRST_SECONDS, _MORE_AT_FIRST = 0.05, 8
"""At first few rays have met a wall that scatters, so more are traced, and only that far."""


class End(NamedTuple):
    """Where rays start or are gathered."""

    position: np.ndarray  # (3,)
    aim: np.ndarray  # (3,)
    directivity: np.ndarray  # (angles, 16)


def frame_hop(acoustics: Acoustics) -> int:
    """The samples from one frame of energy to the next: a power of two near 5 ms."""
    return 2 ** round(math.log2(acoustics.scene.signal.sample_rate * 0.005))


def frame_count(acoustics: Acoustics) -> int:
    """Frame k is centred on sample k * hop after the emission."""
    return acoustics.scene.signal.samples // frame_hop(acoustics) + 2


def frame_length(acoustics: Acoustics) -> float:
    """The metres that sound goes from one frame to the next."""
    return frame_hop(acoustics) * acoustics.sample_length


def by_frame(acoustics: Acoustics, lengths: np.ndarray, energies: np.ndarray) -> np.ndarray:
    """Sum the `energies` (paths, ...) of paths into the frames in which they arrive."""
    count = frame_count(acoustics)
    out = np.zeros((count + 1, *energies.shape[1:]))
    np.add.at(out, np.minimum(lengths / frame_length(acoustics) + 0.5, count).astype(int), energies)
    return out[:count]


def trace(
    acoustics: Acoustics,
    surfaces: Surfaces,
    ends: tuple[End, End],
    held: tuple[Limits, int],
    rays: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, float]:
    """Energy (frames, bands) from one end to the other, and the shortest path to bring any.

    A free path of length r has energy 1 / r^2. `held` is the limits and the highest order of the
    paths to leave out. Swapping the ends changes nothing.
    """
    start, end = sorted(ends, key=lambda end: tuple(end.position))
    size, panels, _, _ = acoustics.geometry
    limits, max_order = held
    reflectance = padded(surfaces.reflectance)
    reflectance[6:] *= acoustics.scene.solver.occluder_reflection
    step = frame_length(acoustics)
    energy = np.zeros((frame_count(acoustics), SINGLES), np.float32)
    first = np.zeros_like(energy[: int(_FIRST_SECONDS * acoustics.scene.air.speed_of_sound / step)])
    shortest = min(
        _trace(
            size, panels, reflectance, surfaces.scattering,
            tuple(start.position), tuple(start.aim), start.directivity**2,
            tuple(end.position), tuple(end.aim), end.directivity**2,
            limits.sure_order, limits.early_length, max_order, step, count, rng, out,
        )
        for count, out in ((rays, energy), (_MORE_AT_FIRST * rays, first))
    )  # fmt: skip
    energy[: len(first)] = first
    air = air_gain(acoustics.scene, acoustics.bands, step * np.arange(len(energy)))
    return _smoothed(energy[:, : len(acoustics.bands)]) * air**2, shortest


def _smoothed(energy: np.ndarray) -> np.ndarray:
    """Average each frame over a share of its age, since few strong rays last long."""
    frames = np.arange(len(energy))
    half = (_SMOOTHING * frames).astype(int)
    first, last = frames - half, np.minimum(frames + half + 1, len(energy))
    remaining = np.zeros((len(energy) + 1, energy.shape[1]))
    remaining[:-1] = np.cumsum(energy[::-1], axis=0, dtype=float)[::-1]
    return (remaining[first] - remaining[last]) / (last - first)[:, None]


@kernel
def _first_panel(
    panels: np.ndarray, x: float, y: float, z: float, dx: float, dy: float, dz: float, reach: float
) -> tuple[int, float]:
    """The nearest panel within `reach` steps of (dx, dy, dz), or -1; and the steps to it."""
    nearest = -1
    for p in range(len(panels)):
        px, py, ux, uy = panels[p, 0] - x, panels[p, 1] - y, panels[p, 2], panels[p, 3]
        steps = (px * uy - py * ux) / (dx * uy - dy * ux)
        across = (steps * dx - px) * ux + (steps * dy - py) * uy
        if 1e-9 < steps < reach and 0 <= across <= panels[p, 4] and z + steps * dz < panels[p, 5]:
            nearest, reach = p, steps
    return nearest, reach


@kernel
def _random_direction(rng: np.random.Generator) -> Vector:
    while True:
        a, b = 2 * rng.random() - 1, 2 * rng.random() - 1
        square = a * a + b * b
        if square < 1:
            return 2 * a * math.sqrt(1 - square), 2 * b * math.sqrt(1 - square), 1 - 2 * square


@kernel
def _open_volume(
    size: np.ndarray, panels: np.ndarray, centre: Vector, radius: float, rng: np.random.Generator
) -> float:
    """The volume of the part of a sphere that can be seen from its centre."""
    total, count = 0.0, 512
    for _ in range(count):
        dx, dy, dz = direction = _random_direction(rng)
        reach = radius
        for axis in range(3):
            wall = size[axis] if direction[axis] > 0 else 0.0
            reach = min(reach, abs((wall - centre[axis]) / direction[axis]))
        total += _first_panel(panels, centre[0], centre[1], centre[2], dx, dy, dz, reach)[1] ** 3
    return 4 / 3 * math.pi * total / count


@kernel
def _trace(
    size: np.ndarray,
    panels: np.ndarray,
    reflectance: np.ndarray,
    scattering: np.ndarray,
    start: Vector,
    start_aim: Vector,
    start_table: np.ndarray,
    end: Vector,
    end_aim: Vector,
    end_table: np.ndarray,
    sure_order: int,
    early_length: float,
    max_order: int,
    step: float,
    rays: int,
    rng: np.random.Generator,
    out: np.ndarray,
) -> float:
    radius = _SPHERE_SHARE * (size[0] * size[1] * size[2]) ** (1 / 3)
    per_ray = 4 * math.pi / rays
    per_chord = per_ray / _open_volume(size, panels, end, radius, rng)
    longest, shortest = (len(out) - 0.5) * step, math.inf
    for ray in range(rays):
        x, y, z = start
        dz = 2 * (ray + rng.random()) / rays - 1
        turn = 2 * math.pi * rng.random()
        dx, dy = math.sqrt(1 - dz * dz) * math.cos(turn), math.sqrt(1 - dz * dz) * math.sin(turn)
        energy = load(start_table, row_toward(dx, dy, dz, start_aim))
        gone, order, panel_hits, ever_scattered, just_scattered = 0.0, 0, 0, False, False
        while gone < longest and any_positive(energy - _FAINTEST):
            to_x = abs(((size[0] if dx > 0 else 0.0) - x) / dx)
            to_y = abs(((size[1] if dy > 0 else 0.0) - y) / dy)
            to_z = abs(((size[2] if dz > 0 else 0.0) - z) / dz)
            if to_x < to_y and to_x < to_z:
                reach, surface, nx, ny, nz = to_x, int(dx > 0), 1.0, 0.0, 0.0
            elif to_y < to_z:
                reach, surface, nx, ny, nz = to_y, 2 + int(dy > 0), 0.0, 1.0, 0.0
            else:
                reach, surface, nx, ny, nz = to_z, 4 + int(dz > 0), 0.0, 0.0, 1.0
            panel, reach = _first_panel(panels, x, y, z, dx, dy, dz, reach)
            if panel >= 0:
                surface, nx, ny, nz = 6 + panel, -panels[panel, 3], panels[panel, 2], 0.0

            ex, ey, ez = end[0] - x, end[1] - y, end[2] - z
            closest = ex * dx + ey * dy + ez * dz
            half_squared = radius**2 - (ex * ex + ey * ey + ez * ez - closest**2)
            if half_squared > 0 and not just_scattered:
                half = math.sqrt(half_squared)
                enter, leave = max(closest - half, 0.0), min(closest + half, reach)
                middle = (enter + leave) / 2
                length = gone + middle
                is_image = order <= sure_order or (order <= max_order and length <= early_length)
                is_image &= panel_hits == 0 or (panel_hits == 1 and order <= EVENT_ORDER)
                mx, my, mz = middle * dx - ex, middle * dy - ey, middle * dz - ez
                if (
                    leave > enter
                    and length < longest
                    and (ever_scattered or not is_image)
                    and _first_panel(panels, end[0], end[1], end[2], mx, my, mz, 1.0)[0] < 0
                ):
                    heard = energy * load(end_table, row_toward(-dx, -dy, -dz, end_aim))
                    at = int(length / step + 0.5) * SINGLES
                    store(out, at, load(out, at) + heard * ((leave - enter) * per_chord))
                    shortest = min(shortest, length)

            x, y, z, gone = x + reach * dx, y + reach * dy, z + reach * dz, gone + reach
            order, panel_hits = order + 1, panel_hits + (panel >= 0)
            energy *= load(reflectance, surface * SINGLES)
            facing = dx * nx + dy * ny + dz * nz
            if facing > 0:
                nx, ny, nz, facing = -nx, -ny, -nz, -facing
            just_scattered = False
            if scattering[surface] > 0:
                ex, ey, ez = end[0] - x, end[1] - y, end[2] - z
                away = math.sqrt(ex * ex + ey * ey + ez * ez)
                if gone + away < longest and _first_panel(panels, x, y, z, ex, ey, ez, 1.0)[0] < 0:
                    ex, ey, ez = ex / away, ey / away, ez / away
                    lambert = (ex * nx + ey * ny + ez * nz) / math.pi / max(away, radius / 2) ** 2
                    heard = energy * load(end_table, row_toward(-ex, -ey, -ez, end_aim))
                    at = int((gone + away) / step + 0.5) * SINGLES
                    store(
                        out, at, load(out, at) + heard * (scattering[surface] * lambert * per_ray)
                    )
                    if any_positive(heard):
                        shortest = min(shortest, gone + away)
                just_scattered = rng.random() < scattering[surface]
            if just_scattered:
                dx, dy, dz = _random_direction(rng)
                dx, dy, dz = dx + nx, dy + ny, dz + nz
                scale = 1 / math.sqrt(dx * dx + dy * dy + dz * dz)
                dx, dy, dz, ever_scattered = dx * scale, dy * scale, dz * scale, True
            else:
                dx, dy, dz = dx - 2 * facing * nx, dy - 2 * facing * ny, dz - 2 * facing * nz
    return shortest
