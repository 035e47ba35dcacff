"""What `benchmark` compares against: pyroomacoustics, and Kirchhoff's integral in plain NumPy."""

import time

import numpy as np
import pyroomacoustics
from trimesh import Trimesh

from echonlos.simulator import rig
from echonlos.simulator.emission import waveforms
from echonlos.simulator.scene import SURFACES, Scene

MATERIALS = dict.fromkeys(SURFACES, "plasterboard") | {"floor": "linoleum_on_concrete"}
ORDER = 17
_POINTS_AT_ONCE = 4096


def yardstick_seconds(scans: int) -> float:
    """The time that pyroomacoustics takes, on one thread, for scans of the default empty room."""
    pyroomacoustics.constants.set("num_threads", 1)
    scene = Scene()
    stops = rig.speakers(scene.rig).positions, rig.microphones(scene.rig).positions
    began = time.perf_counter()
    for speakers, microphones in list(zip(*stops, strict=True)) * scans:
        room = pyroomacoustics.ShoeBox(
            scene.room.size,
            fs=scene.signal.sample_rate,
            max_order=ORDER,
            materials=pyroomacoustics.make_materials(**MATERIALS),
            air_absorption=True,
        )
        for speaker in speakers:
            room.add_source(speaker, signal=waveforms(scene.signal)[0])
        room.add_microphone_array(microphones.T).simulate()
    return time.perf_counter() - began


def quadrature(
    mesh: Trimesh,
    speakers: np.ndarray,
    microphones: np.ndarray,
    wavenumbers: np.ndarray,
    order: int,
) -> np.ndarray:
    """A convex mesh's echo (speakers, microphones, wavenumbers), from order^2 points on each face.

    Gauss-Legendre quadrature of the integral in `kirchhoff`, as one matrix product a frequency.
    """
    nodes, weights = np.polynomial.legendre.leggauss(order)
    u, v = (axis.ravel() for axis in np.meshgrid((nodes + 1) / 2, (nodes + 1) / 2))
    corners = np.column_stack([1 - u, u * (1 - v), u * v])
    shares = np.outer(weights, weights).ravel() * u / 2
    ends = np.vstack([speakers, microphones])
    lit = np.einsum("fj,efj->ef", mesh.face_normals, ends[:, None] - mesh.triangles_center) > 0
    faces = np.flatnonzero(lit.any(axis=0))
    total = np.zeros((len(wavenumbers), len(speakers), len(microphones)), np.complex64)
    for some in np.array_split(faces, len(faces) * order**2 // _POINTS_AT_ONCE + 1):
        rays = ends[:, None, None] - corners @ mesh.triangles[some]
        lengths = np.linalg.norm(rays, axis=-1)
        slant = np.einsum("efpj,fj->efp", rays, mesh.face_normals[some]) / lengths**2
        opened = (slant > 0) / lengths
        parts = np.stack([opened, slant * np.outer(mesh.area_faces[some], shares)], axis=1)
        wave = (parts * np.exp(-1j * wavenumbers[0] * lengths[:, None])).astype(np.complex64)
        turn = np.exp(-1j * np.diff(wavenumbers[:2]) * lengths[:, None]).astype(np.complex64)
        wave[len(speakers) :] = wave[len(speakers) :, ::-1]
        for row in total:
            sent, heard = np.split(wave.reshape(len(ends), -1), [len(speakers)])
            row += sent @ heard.T
            wave *= turn
    return np.moveaxis(total, 0, -1) * 1j * wavenumbers / (4 * np.pi)
