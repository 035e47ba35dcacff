"""Whether the shipped weights still fit the simulator, and how they fare away from its defaults.

Scans are rendered as they are scored, from seeds that were not used to train or to tune. The exit
status is 1 if a target for the default scene is missed.
"""

import argparse
import sys
import timeit
from dataclasses import replace

import numpy as np

import echonlos
from echonlos.meshes.catalogue import BUILT_IN, PRESETS
from echonlos.model import metrics
from echonlos.model.predictor import Model

SEED = 31_000
DEFAULT = echonlos.Scene()
TRAINED = list(PRESETS["paper"].training)
ANOTHER_ROOM = {
    "size": [7.6, 7.0, 3.3],
    "absorption": dict.fromkeys(["west", "east", "south", "north"], "brickwork")
    | {"floor": "carpet_thin", "ceiling": "ceiling_plasterboard"},
    "scattering": {"east": 0.2, "south": 0.6, "north": 0.2, "ceiling": 0.1},
}
CONDITIONS = {
    "default": {},
    "noise 15 dB higher": {"noise": {"ambient": 55, "microphone": 39}},
    "noise 30 dB higher": {"noise": {"ambient": 70, "microphone": 54}},
    "drift 5 times larger": {"drift": {"temperature": 1, "position": 0.001, "gain": 0.5}},
    "another room": {"room": ANOTHER_ROOM},
    "no empty scan": {},
    "sequential emission": {"signal": {"emission": "sequential"}},
}


def scores(model: Model, objects: list[str], n: int, seed: int, condition: str) -> np.ndarray:
    """For each scan: IoU, depth RMSE on the overlap or NaN, and the object's distance."""
    scene = DEFAULT.replace(**CONDITIONS[condition])
    if scene.slots > 1:  # The network as it is, on volumes focused from single speakers.
        model = replace(model, design=replace(model.design, scene=scene))
    rows = []
    for scan in echonlos.iter_scans(objects, n, scene=scene, seed=seed):
        guess = model.predict(scan.echoes, None if condition == "no empty scan" else scan.empty)
        both = guess.mask & scan.mask
        error = np.sqrt(np.mean((guess.depth - scan.depth)[both] ** 2)) if both.any() else np.nan
        distance = np.median(scan.depth[scan.mask]) if scan.mask.any() else np.nan
        rows.append([metrics.iou(guess.mask, scan.mask), error, distance])
    return np.array(rows)


def show(name: str, rows: np.ndarray) -> tuple[float, float]:
    errors = rows[np.isfinite(rows[:, 1]), 1]
    iou, error = rows[:, 0].mean(), errors.mean() if len(errors) else np.nan
    spread = rows[:, 0].std() / np.sqrt(len(rows))
    print(f"{name:34}{len(rows):5}{iou:7.3f} +- {spread:.3f}{100 * error:7.1f} cm", flush=True)
    return iou, error


def room_left() -> float:
    """Decibels by which undoing drift beats plain subtraction, for a room 0.5 K warmer.

    The tail is a random draw, so image sources take its place for the whole recording.
    """
    scene = DEFAULT.replace(
        room={"scattering": 0.0},
        noise={"enabled": False},
        drift={"enabled": False},
        solver={"late_field": False, "early_time": 0.5},
    )
    empty, warm = (
        next(echonlos.iter_scans("empty", 1, scene=scene.replace(air={"temperature": degrees})))
        for degrees in (20.0, 20.5)
    )
    left = echonlos.subtract_empty(scene, warm.echoes, empty.echoes)
    return float(20 * np.log10(np.linalg.norm(warm.echoes - empty.echoes) / np.linalg.norm(left)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="a run to score in place of the shipped weights")
    parser.add_argument("--n", type=int, default=352, help="scans for each target")
    parser.add_argument("--others", type=int, default=88, help="scans for each other row; or 0")
    arguments = parser.parse_args()
    model, n, others = echonlos.load_model(arguments.run, "cpu"), arguments.n, arguments.others
    unseen = [name for name in BUILT_IN if name not in model.classes]

    print(f"{'':34}scans    IoU           depth RMSE")
    trained = scores(model, TRAINED, n, SEED, "default")
    novel = scores(model, unseen, n, SEED + 1, "default")
    (iou, error), (novel_iou, novel_error) = (
        show("trained classes", trained),
        show("classes never trained on", novel),
    )
    both = np.vstack([trained, novel])
    for near in 3, 4, 5:
        show(f"both, {near} to {near + 1} m", both[np.clip(both[:, 2], 3, 5.9) // 1 == near])
    if others:
        show(
            "random shapes",
            scores(model, ["random-cutout", "random-solid"], others, SEED + 2, "default"),
        )
        show(
            "nothing there; 1 is nothing drawn",
            scores(model, ["empty"], others, SEED + 3, "default"),
        )
        for condition in CONDITIONS:
            show(condition, scores(model, TRAINED, others, SEED + 4, condition))
        print(f"Subtraction leaves {room_left():.1f} dB less of a room 0.5 K warmer")
    scan = next(echonlos.iter_scans("mannequin", 1, seed=SEED))
    seconds = timeit.timeit(lambda: model.predict(scan.echoes, scan.empty), number=10) / 10
    print(f"One scan to a depth map: {seconds:.2f} s")
    sys.exit(not (iou >= 0.75 and novel_iou >= 0.6 and max(error, novel_error) <= 0.04))


if __name__ == "__main__":
    main()
