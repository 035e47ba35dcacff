"""Whole scans: a posed object in a drifting, noisy room, with its label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
from trimesh import Trimesh

from echonlos.meshes.catalogue import ObjectClass
from echonlos.simulator.acoustics import acoustics_of
from echonlos.simulator.camera import depth_label
from echonlos.simulator.drift import draw_drift
from echonlos.simulator.echo import Body, render_echo
from echonlos.simulator.placement import place
from echonlos.simulator.recorder import record, scan_chain
from echonlos.simulator.room import render_room
from echonlos.simulator.scan import EMPTY_LABEL, GROUP_SIZE, Scan
from echonlos.simulator.scene import Scene


class _Stream(IntEnum):
    """Each purpose has its own random numbers, so that changing one leaves the others alone."""

    ROOM, EMPTY, POSE, RECORDING = range(4)


def _generator(seed: int, stream: _Stream, number: int) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(stream, number))
    return np.random.Generator(np.random.SFC64(sequence))


def pose_object(
    scene: Scene, kind: ObjectClass, seed: int, index: int
) -> tuple[Trimesh, np.ndarray]:
    """The mesh of scan `index` in room coordinates, and the (4, 4) pose that put it there."""
    return place(scene, kind, _generator(seed, _Stream.POSE, index))


def render_group(
    scene: Scene,
    objects: Sequence[ObjectClass | None],
    seed: int,
    group: int,
    background: tuple[np.ndarray, np.ndarray | None] | None = None,
) -> Iterator[Scan]:
    """The scans of one group. `objects[k]`, or nothing if it is None, is in scan 16 * group + k.

    `background` is a real recording of the empty room, to which the echoes are added in place of
    the simulated room and noise, and another one, or None, to serve as the empty scan.
    """
    acoustics = acoustics_of(scene)
    chain = scan_chain(acoustics)
    plan = scene.objects.position or np.mean(scene.objects.area, axis=0)
    middle = np.array([*plan, acoustics.speakers.positions[..., 2].mean()])
    room = render_room(
        acoustics, _generator(seed, _Stream.ROOM, group), scene.drift.enabled, middle
    )
    if background:
        chain, room = replace(chain, noise=None), replace(room, response=None, slope=None)

    def recording(body: Body | None, rng: np.random.Generator) -> np.ndarray:
        drift = draw_drift(acoustics, rng)
        shifts = acoustics.travel * drift.errors[:, None]
        echo = None if body is None else render_echo(acoustics, room.surfaces, body, shifts)
        echoes = record(acoustics, chain, room, echo, drift, rng).reshape(scene.scan_shape)
        return echoes + background[0] if background else echoes

    empty = background[1] if background else recording(None, _generator(seed, _Stream.EMPTY, group))
    for index, kind in enumerate(objects, GROUP_SIZE * group):
        mesh = pose = body = None
        if kind is not None:
            mesh, pose = pose_object(scene, kind, seed, index)
            chosen = scene.objects.absorption
            absorption = kind.absorption if chosen is None else chosen
            body = Body(np.asarray(mesh.vertices), np.asarray(mesh.faces), absorption)
        echoes = recording(body, _generator(seed, _Stream.RECORDING, index))
        label = kind.name if kind else EMPTY_LABEL
        yield Scan(echoes, empty, *depth_label(scene, mesh), label, index, group, pose)
