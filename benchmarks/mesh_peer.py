"""pyroomacoustics with the mannequin as walls, for one speaker and one stop, under a time limit.

Image order 3 is the least that holds the way by the wall, the object and the wall again.
"""

import argparse
import multiprocessing
import time

import numpy as np
import pyroomacoustics
import trimesh

import echonlos
from echonlos.meshes.catalogue import resolve
from echonlos.simulator import rig
from echonlos.simulator.scans import pose_object


def simulate(order: int) -> None:
    scene = echonlos.Scene()
    mannequin, _ = pose_object(scene, resolve("mannequin"), 0, 0)
    mannequin.invert()
    mesh = trimesh.creation.box(bounds=[np.zeros(3), scene.room.size]) + mannequin
    material = pyroomacoustics.Material(0.1)
    room = pyroomacoustics.Room.from_mesh(
        mesh.vertices, mesh.faces, material, fs=48_000, max_order=order
    )
    room.add_source(rig.speakers(scene.rig).positions[0, 0])
    room.add_microphone_array(rig.microphones(scene.rig).positions[0].T)
    room.compute_rir()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=60, help="seconds for each order")
    limit = parser.parse_args().limit
    simulate(0)
    for order in 1, 2, 3:
        began = time.perf_counter()
        process = multiprocessing.get_context("fork").Process(target=simulate, args=[order])
        process.start()
        process.join(limit)
        over, seconds = "over " if process.is_alive() else "", time.perf_counter() - began
        process.kill()
        print(f"order {order}: {over}{seconds:.1f} s; {over}{64 * seconds:,.0f} s for a whole scan")


if __name__ == "__main__":
    main()
