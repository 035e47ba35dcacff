"""Scoring a network on held-out scans while it trains."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from echonlos.model import metrics
from echonlos.model.curriculum import Curriculum
from echonlos.model.inventory import has_mask
from echonlos.model.predictor import Model

_SAMPLES = 8


@dataclass(frozen=True)
class Validation:
    """Mean scores by kind of data, as `simulated/iou`, and a few pictures."""

    scores: dict[str, float]
    error: float
    """1 - IoU + Abs Rel + relative RMSE, as far as the labels define them, with simulated and
    recorded scans weighing the same. The best weights are those of least error."""
    picture: np.ndarray
    """Truth over prediction, from 0 to 1."""


def validate(model: Model, curriculum: Curriculum) -> Validation:
    """Score `model` on the validation scans."""
    found, pairs = defaultdict(list), []
    for store, indices in zip(curriculum.stores, curriculum.validation, strict=True):
        guesses = model.stored_predictions(store, indices)
        for place, (index, guess) in enumerate(zip(indices, guesses, strict=True)):
            row, (depth, mask) = store.heads["row"][index], store.label_images(index)
            scores = {}
            if has_mask(row["label"], mask, row["recorded"]):
                scores["iou"] = metrics.iou(guess.mask, mask)
            if depth.any() and row["relative"]:
                scores["relative_rmse"] = metrics.relative_rmse(guess.depth, depth)
            elif depth.any():
                scores |= metrics.depth_errors(guess.depth[depth > 0], depth[depth > 0])
            for name, value in scores.items():
                found["recorded" if row["recorded"] else "simulated", name].append(value)
            if place < _SAMPLES:
                pair = [depth, guess.depth] if depth.any() else [mask, guess.mask]
                pairs.append(np.vstack(pair) / max(float(np.max(pair[0])), 1e-6))
    means = {key: float(np.mean(values)) for key, values in found.items()}
    error = sum(
        1 - value if name == "iou" else value
        for (_, name), value in means.items()
        if name in ("iou", "abs_rel", "relative_rmse")
    )
    named = {"/".join(key): value for key, value in means.items()}
    return Validation(named, error, np.nan_to_num(np.hstack(pairs)).clip(0, 1))
