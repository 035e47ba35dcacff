"""How far the default's object echo lies from `quality = "reference"`, class by class.

The window is each pair's first 5 ms after the object's nearest point is heard by the relay wall.
"""

import argparse
from functools import lru_cache

import numpy as np

import echonlos
from echonlos.meshes.catalogue import BUILT_IN, resolve
from echonlos.simulator import rig
from echonlos.simulator.accuracy import WINDOW
from echonlos.simulator.camera import MIRROR
from echonlos.simulator.scans import pose_object

empty_room = lru_cache(1)(echonlos.impulse_responses)


def errors(scene: echonlos.Scene, name: str, seed: int, index: int = 0) -> tuple[float, ...]:
    """Decibels: the error in the window by pair and with speakers summed, and the later energy."""
    mesh, _ = pose_object(scene, resolve(name), seed, index)
    ours, exact = (
        echonlos.impulse_responses(scene.replace(solver={"quality": quality}), mesh)
        - empty_room(scene)
        for quality in ("default", "reference")
    )
    out, back = (
        np.linalg.norm(side(scene.rig).positions[:, :, None] * MIRROR - mesh.vertices, axis=-1)
        for side in (rig.speakers, rig.microphones)
    )
    arrivals = (out[:, :, None] + back[:, None]).min(axis=-1) / scene.air.speed_of_sound
    since = np.arange(ours.shape[-1]) / scene.signal.sample_rate - arrivals[..., None]

    def ratio(first: np.ndarray, second: np.ndarray, where: np.ndarray) -> float:
        return float(20 * np.log10(np.linalg.norm(first[where]) / np.linalg.norm(second[where])))

    def window(times: np.ndarray) -> np.ndarray:
        return (times >= 0) & (times < WINDOW)

    return (
        ratio(ours - exact, exact, window(since)),
        ratio((ours - exact).sum(axis=1), exact.sum(axis=1), window(since.max(axis=1))),
        ratio(ours, exact, since >= WINDOW),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BUILT_IN))
    parser.add_argument("--seed", type=int, default=77)
    arguments = parser.parse_args()
    print(f"{'dB':20}{'by pair':>8}{'summed':>8}{'later':>8}")
    rows = []
    for index, name in enumerate(arguments.names):
        rows.append(errors(echonlos.Scene(), name, arguments.seed, index))
        print(f"{name:20}" + "".join(f"{value:8.1f}" for value in rows[-1]), flush=True)
    early, summed, late = np.array(rows).T
    worst = early.max(), summed.max(), late[np.abs(late).argmax()]
    print(f"{'worst':20}" + "".join(f"{value:8.1f}" for value in worst))


if __name__ == "__main__":
    main()
