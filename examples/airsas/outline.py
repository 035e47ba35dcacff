"""Recover the outline of a real cork cut-out with models that have seen only simulated ones.

    python examples/airsas/outline.py AIRSAS_FOLDER OUT

The scene is calibrated on the empty scan alone, so the cork is in nothing but the score. It is
scored as recorded, and averaged over six turns of that same recording. Line of sight.
"""

import argparse
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from contourpy import contour_generator
from manifold3d import CrossSection
from matplotlib.figure import Figure
from matplotlib.path import Path as Polygon
from scipy import ndimage
from scipy.spatial import ConvexHull, KDTree
from trimesh import Trimesh
from turntable import CENTRE, VIEW, cork_outline, import_cork, import_empty

import echonlos
from echonlos.meshes.cutouts import random_outline
from echonlos.meshes.flat import extrude, polygon
from echonlos.meshes.refine import refine
from echonlos.model.backprojection import backprojection_depth

MIDDLE = np.array([*CENTRE, 0.0])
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


def main_piece(mask: np.ndarray) -> np.ndarray:
    """The largest connected part of a mask, with its holes filled."""
    parts, _ = ndimage.label(mask)
    sizes = np.bincount(parts.ravel(), mask.ravel())
    return ndimage.binary_fill_holes(mask & (parts == sizes.argmax()))


def sampled(loop: np.ndarray, step: float = 1e-4) -> np.ndarray:
    """Points every `step` metres round a loop."""
    closed = np.vstack([loop, loop[:1]])
    along = np.cumsum([0, *(np.linalg.norm(b - a) for a, b in pairwise(closed))])
    steps = np.arange(0, along[-1], step)
    return np.column_stack([np.interp(steps, along, axis) for axis in closed.T])


def distance(loops: list[np.ndarray], outline: np.ndarray) -> float:
    """Mean millimetres from the loops to the outline and from the outline to the loops."""
    if not loops:
        return np.inf
    drawn, true = np.vstack([sampled(loop) for loop in loops]), sampled(outline)
    return 500 * float(KDTree(true).query(drawn)[0].mean() + KDTree(drawn).query(true)[0].mean())


def scores(masks: list, outlines: list, exact: list | None) -> tuple[float, float]:
    """The mean distance and IoU. `exact` loops, if given, stand for the masks' boundaries."""
    rows = []
    for turn, mask in enumerate(masks):
        loops, truth = contours(mask) if exact is None else [exact[turn]], filled(outlines[turn])
        rows.append([distance(loops, outlines[turn]), np.sum(mask & truth) / np.sum(mask | truth)])
    return tuple(np.mean(rows, axis=0))


def notched(rng: np.random.Generator) -> Trimesh:
    """A random cut-out of the table's scale, with up to 20 small bites out of its edge.

    Its top is rough. A model that has seen only smooth ones takes any texture for holes.
    """
    section = random_outline(rng).scale(tuple(rng.uniform(0.13, 0.24, 2)))
    edge = np.vstack([sampled(loop, 0.002) for loop in section.to_polygons()])
    for centre in rng.choice(edge, rng.integers(21)):
        bite = polygon(rng.choice([3, 4, 16]), rng.uniform(0.003, 0.013), rng.uniform(0, 7))
        section -= CrossSection([centre + bite])
    piece = max(section.decompose(), key=CrossSection.area)
    board = extrude(max(piece.to_polygons(), key=len), rng.uniform(0.002, 0.008))
    vertices, faces = refine(board.vertices, board.faces, 0.008)
    vertices[:, 2] *= np.exp(rng.uniform(0.05, 0.4) * rng.standard_normal(len(vertices)))
    return Trimesh(vertices, faces, process=False)


def likely_rigs(scene: echonlos.Scene, count: int) -> Iterator[echonlos.Scene]:
    """The scene, then others that an empty scan cannot tell from it.

    The direct sound leaves the speaker sideways, so it says little about the level and response
    on axis, and the acoustic centres are known to a few millimetres. A real speaker also sends a
    weak copy of each pulse a little later, which puts a ghost behind every strong edge.
    """
    rng, band = np.random.default_rng(0), np.linspace(1e4, 3e4, 101)
    for index in range(count):
        doubt = float(index > 0)
        outward = 1 + doubt * rng.uniform(-0.005, 0.005)
        rig = {
            side: (
                (np.array(getattr(scene.rig, side)) - MIDDLE) * [outward, outward, 1] + MIDDLE
            ).tolist()
            for side in ("speakers", "microphones")
        }
        levels = np.interp(band, band[::25], doubt * np.cumsum(rng.normal(-1.5, 3, 5)))
        again = doubt * rng.uniform(0, 0.25) * np.exp(2j * np.pi * band * rng.uniform(2e-4, 7e-4))
        levels += 20 * np.log10(np.abs(1 + again))
        rig["response"] = np.column_stack([band, levels - levels.mean()]).tolist()
        yield scene.replace(rig=rig, signal={"level": scene.signal.level + rng.uniform(15, 40)})


def trained_masks(arguments: argparse.Namespace, cork: echonlos.Dataset) -> dict[str, list]:
    """Train each model on random cut-outs; then also on some that lie on the real empty scan."""
    out, masks = arguments.out, {}
    turns = np.cumsum(np.random.default_rng(0).integers(1, 10, 64))
    empty = import_empty(arguments.folder, out / "empty", turns)
    scene = echonlos.calibrate(cork, keep=["response"]).scene
    # The screws focus at a later latency than the makers give. `likely_rigs` reaches both.
    scene = scene.replace(
        signal={"latency": (scene.signal.latency + cork.scene.signal.latency) / 2}
    )
    rigs = list(likely_rigs(scene, arguments.rigs + arguments.rigs // 3))
    datasets = [
        echonlos.render(
            notched,
            arguments.n // arguments.rigs,
            out / f"cut-outs-{seed}",
            scene=rig,
            seed=seed,
            background=empty if seed >= arguments.rigs else None,
            workers=arguments.workers,
        )
        for seed, rig in enumerate(rigs)
    ]
    for name, data in ("simulated", datasets[: arguments.rigs]), ("real-empty", datasets):
        for kind in arguments.models:
            model = echonlos.train(data, out / f"{kind}-{name}", model=kind, steps=arguments.steps)
            masks[f"{kind}, {name}"] = [model.predict(s.echoes, s.empty).mask for s in cork]
    return masks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the public folder airsas_data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--n", type=int, default=600, help="simulated scans")
    parser.add_argument("--rigs", type=int, default=15, help="that share them out")
    parser.add_argument("--steps", type=int, default=600, help="of training, for each model")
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
    print(f"{'':28}main piece: as recorded, six turns       whole mask: six turns")
    for axes, (name, drawn) in zip(figure.subplots(1, len(masks)), masks.items(), strict=True):
        pieces = list(map(main_piece, drawn))
        cells = [
            scores(some, outlines, hulls if "hull" in name else None)
            for some in (pieces[:1], pieces, drawn)
        ]
        print(f"{name:26}" + "".join(f"{error:7.2f} mm IoU {iou:.2f}" for error, iou in cells))
        axes.imshow(drawn[0], cmap="Greys", vmax=2, extent=(-VIEW / 2, VIEW / 2) * 2)
        axes.fill(*outlines[0].T, fill=False, color="tab:orange")
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(arguments.out / "outline.png")


if __name__ == "__main__":
    main()
