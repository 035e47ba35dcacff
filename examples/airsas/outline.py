"""Recover the outline of a real cork cut-out with models that have seen only simulated ones.

    python examples/airsas/outline.py AIRSAS_FOLDER OUT

The scene is calibrated on the empty scan alone, so the cork is in nothing but the score. It is
scored as recorded, and averaged over six turns of that same recording. Line of sight.
"""

import argparse
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
from contourpy import contour_generator
from matplotlib.figure import Figure
from matplotlib.path import Path as Polygon
from scipy.spatial import ConvexHull, KDTree
from turntable import VIEW, cork_outline, import_cork, import_empty

import echonlos
from echonlos.model.backprojection import backprojection_depth

TURNS = range(0, 360, 60)
PIXELS = echonlos.Scene().camera.pixels
ACROSS = ((np.arange(-1, PIXELS + 1) + 0.5) / PIXELS - 0.5) * VIEW
"""Metres from the table's centre to each pixel's, with a border of one."""


def filled(outline: np.ndarray) -> np.ndarray:
    """The mask of an outline, as the camera sees it."""
    points = np.stack(np.meshgrid(ACROSS[1:-1], -ACROSS[1:-1]), axis=-1)
    return Polygon(outline).contains_points(points.reshape(-1, 2)).reshape(PIXELS, PIXELS)


def contours(mask: np.ndarray) -> list[np.ndarray]:
    """Every boundary of a mask, holes and specks included."""
    return list(contour_generator(ACROSS, -ACROSS, np.pad(mask, 1).astype(float)).lines(0.5))


def distance(loops: list[np.ndarray], outline: np.ndarray) -> float:
    """Mean millimetres from the loops to the outline and from the outline to the loops."""

    def sampled(loop: np.ndarray) -> np.ndarray:
        closed = np.vstack([loop, loop[:1]])
        along = np.cumsum([0, *(np.linalg.norm(b - a) for a, b in pairwise(closed))])
        steps = np.arange(0, along[-1], 1e-4)
        return np.column_stack([np.interp(steps, along, axis) for axis in closed.T])

    if not loops:
        return np.inf
    drawn, true = np.vstack([sampled(loop) for loop in loops]), sampled(outline)
    return 500 * float(KDTree(true).query(drawn)[0].mean() + KDTree(drawn).query(true)[0].mean())


def trained_masks(arguments: argparse.Namespace, cork: echonlos.Dataset) -> dict[str, list]:
    """Train each model on random cut-outs, without and with the real empty scan under them."""
    out, masks = arguments.out, {}
    turns = np.cumsum(np.random.default_rng(0).integers(1, 10, 64))
    empty = import_empty(arguments.folder, out / "empty", turns)
    scene = echonlos.calibrate(cork).scene
    for name, background in ("simulated", None), ("real-empty", empty):
        data = echonlos.render(
            "random-cutout",
            arguments.n,
            out / name,
            scene=scene,
            background=background,
            workers=arguments.workers,
        )
        for kind in arguments.models:
            began = time.process_time()
            model = echonlos.train(data, out / f"{kind}-{name}", model=kind, steps=arguments.steps)
            print(f"Trained {kind} on {name} in {time.process_time() - began:.0f} s of CPU time")
            masks[f"{kind}, {name}"] = [model.predict(s.echoes, s.empty).mask for s in cork]
    return masks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the public folder airsas_data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--n", type=int, default=480, help="simulated scans")
    parser.add_argument("--steps", type=int, default=400, help="of training, for each model")
    parser.add_argument("--models", nargs="+", default=["focused", "hierarchical"])
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()

    cork = import_cork(arguments.folder, arguments.out / "cork-turns", TURNS)
    outlines = [cork_outline(turn) for turn in TURNS]
    hulls = [outline[ConvexHull(outline).vertices] for outline in outlines]
    masks = {
        "convex hull of the truth": [filled(hull) for hull in hulls],
        "backprojection": [backprojection_depth(cork.scene, s.echoes, s.empty)[1] for s in cork],
    } | trained_masks(arguments, cork)

    figure = Figure(figsize=(2.6 * len(masks), 3), layout="constrained")
    print(f"{'':28}as recorded      mean of six turns")
    for axes, (name, drawn) in zip(figure.subplots(1, len(masks)), masks.items(), strict=True):
        loops = [[hull] for hull in hulls] if "hull" in name else list(map(contours, drawn))
        errors = list(map(distance, loops, outlines))
        truths = list(map(filled, outlines))
        ious = np.sum(np.logical_and(drawn, truths), (1, 2)) / np.sum(
            np.logical_or(drawn, truths), (1, 2)
        )
        print(
            f"{name:26}{errors[0]:5.1f} mm IoU {ious[0]:.2f}"
            f"{np.mean(errors):6.1f} mm IoU {ious.mean():.2f}"
        )
        axes.imshow(drawn[0], cmap="Greys", vmax=2, extent=(-VIEW / 2, VIEW / 2) * 2)
        axes.fill(*outlines[0].T, fill=False, color="tab:orange")
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(arguments.out / "outline.png")


if __name__ == "__main__":
    main()
