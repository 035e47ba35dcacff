"""The sheet of truth beside prediction."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from echonlos.model.evaluation import held_out, label_of
from echonlos.model.prediction import Method, Prediction
from echonlos.model.sources import Source
from echonlos.reconstruction import depth_picture
from echonlos.simulator.camera import room_depth

PAIRS = 24
_COLUMNS = 4


def draw_sheet(method: Method, sources: list[Source], path: Path) -> None:
    """Draw held-out scans, picked at random and equally from each of `sources`, to `path`."""
    panels = []
    for source in sources:
        rows, indices = held_out(method, source)
        drawn = np.random.default_rng(0).permutation(indices)[: math.ceil(PAIRS / len(sources))]
        far = float(room_depth(source.scene).max())
        for index, guess in zip(drawn, method.predictions(source, drawn), strict=True):
            label, row = label_of(source, rows, index), rows[index]
            depth = far * (1 - label.depth) if label.relative else label.depth
            truth = Prediction(
                depth, np.zeros_like(guess.mask) if label.mask is None else label.mask
            )
            title = f"{index}: {row['label']}{', recorded' if row['recorded'] else ''}"
            if (iou := label.score(guess).get("iou")) is not None:
                title += f", IoU {iou:.2f}"
            panels.append((title, np.hstack([depth_picture(each, far) for each in (truth, guess)])))
    lines = math.ceil(len(panels) / _COLUMNS)
    height = 1.85 * lines + 0.4
    figure = Figure(figsize=(13, height))
    figure.subplots_adjust(0.01, 0.01, 0.99, 1 - 0.65 / height, 0.04, 0.18)
    figure.suptitle(
        f"Truth (left) and {method.name} (right), on held-out scans", y=1 - 0.1 / height
    )
    for place, (title, picture) in enumerate(panels, 1):
        axes = figure.add_subplot(lines, _COLUMNS, place)
        axes.imshow(picture, interpolation="nearest")
        axes.axvline(picture.shape[0] - 0.5, color="white", linewidth=1)
        axes.set_title(title, fontsize=9, parse_math=False)
        axes.set_axis_off()
    figure.savefig(path, dpi=100)
