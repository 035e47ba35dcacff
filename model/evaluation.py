"""Scoring a method on scans that it has not been trained on, beside two controls."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from echonlos.errors import InputError
from echonlos.model import metrics
from echonlos.model.feature_cache import Progress, silent
from echonlos.model.inventory import has_mask
from echonlos.model.prediction import Method, Prediction
from echonlos.model.sources import Data, Source, open_sources, rows_of
from echonlos.model.split import touched

HEADLINE = ("iou", "rmse", "abs_rel", "delta1", "delta2", "delta3", "ssim", "object_rmse")
"""Figures that every summary has. They are None where no label defines them."""
DISTANCE_STEP = 0.5

Scores = dict[str, float]


@dataclass(frozen=True)
class Label:
    """A scan's truth. `mask` is None where it is unknown."""

    depth: np.ndarray
    mask: np.ndarray | None
    relative: bool

    def score(self, guess: Prediction) -> Scores:
        """Every metric that this label defines. A relative one defines none in metres."""
        metres = np.zeros_like(self.depth) if self.relative else self.depth
        scores = metrics.score(guess.depth, guess.mask, metres, self.mask)
        if self.relative and self.depth.any():
            scores["relative_rmse"] = metrics.relative_rmse(guess.depth, self.depth)
        return scores


def evaluate(method: Method, data: Data, progress: Progress = silent) -> dict[str, Any]:
    """The mean scores of `method` on the labelled scans of `data` that it was not trained on.

    The overall figures are at the top level. `by_kind` (simulated, recorded), `by_novelty`
    (seen, unseen), `by_class` and `by_distance` hold the same for parts of the data, and
    `controls` holds them for the mean depth map and for the method on other scans' echoes.
    """
    sources = open_sources(data)
    chosen = [held_out(method, source) for source in sources]
    guesses = [method.predictions(s, at) for s, (_, at) in zip(sources, chosen, strict=True)]
    total = sum(len(indices) for _, indices in chosen)
    if not total:
        raise InputError(
            "nothing is left to score: every scan either has no label or shares its group with "
            "one that the model was trained on. Render new scans with another --seed."
        )
    overall: list[Scores] = []
    parts: dict[str, dict[str, list[Scores]]] = defaultdict(lambda: defaultdict(list))
    for source, (rows, indices), predictions in zip(sources, chosen, guesses, strict=True):
        for scores, headings, controls in _scored(method, source, rows, indices, predictions):
            overall.append(scores)
            for section, heading in headings.items():
                parts[section][heading].append(scores)
            for name, control in controls.items():
                parts["controls"][name].append(control)
            progress("Scoring", len(overall), total)
    report = {"version": 1, "method": method.name} | _summary(overall)
    report["left_out"] = sum(map(len, sources)) - total
    for section in "by_kind", "by_novelty", "by_class", "by_distance", "controls":
        report[section] = {key: _summary(parts[section][key]) for key in sorted(parts[section])}
    return report


def held_out(method: Method, source: Source) -> tuple[np.ndarray, np.ndarray]:
    """The inventory of `source`, and the indices of the scans that may be scored."""
    rows = rows_of(source)
    fresh = ~touched(rows, method.trained)
    for index in np.flatnonzero(fresh & rows["recorded"]).tolist():
        label = label_of(source, rows, index)
        fresh[index] = label.mask is not None or label.depth.any()
    return rows, np.flatnonzero(fresh)


def label_of(source: Source, rows: np.ndarray, index: int) -> Label:
    """The truth of one scan."""
    (depth, mask), row = source.label_images(index), rows[index]
    known = has_mask(row["label"], mask, row["recorded"])
    return Label(depth, mask if known else None, bool(row["relative"]))


def _scored(
    method: Method,
    source: Source,
    rows: np.ndarray,
    indices: np.ndarray,
    guesses: Iterator[Prediction],
) -> Iterator[tuple[Scores, dict[str, str], dict[str, Scores]]]:
    """For each scan: its scores, the headings that it counts under, and the controls' scores."""
    mean = _mean_prediction(source, rows, indices)
    # One cycle through all the scans, so that none is paired with itself.
    cycle = np.random.default_rng(0).permutation(indices)
    other = dict(zip(cycle, np.roll(cycle, 1), strict=True))
    for index, guess in zip(indices, guesses, strict=True):
        label, row = label_of(source, rows, index), rows[index]
        controls = {"mean_depth": label.score(mean)}
        if other[index] != index:
            controls["shuffled_echoes"] = label_of(source, rows, other[index]).score(guess)
        unseen = row["unseen"] if method.classes is None else row["label"] not in method.classes
        headings = {
            "by_kind": "recorded" if row["recorded"] else "simulated",
            "by_novelty": "unseen" if unseen else "seen",
            "by_class": str(row["label"]),
        }
        front = label.depth[label.mask] if label.mask is not None else np.zeros(0)
        if front.any() and not label.relative:
            near = np.median(front[front > 0]) // DISTANCE_STEP * DISTANCE_STEP
            headings["by_distance"] = f"{near:.1f} to {near + DISTANCE_STEP:.1f} m"
        yield label.score(guess), headings, controls


def _mean_prediction(source: Source, rows: np.ndarray, indices: np.ndarray) -> Prediction:
    """The mean of the very labels that are scored, with the one silhouette that best fits all."""
    total, defined, cover = np.zeros((3, source.scene.camera.pixels, source.scene.camera.pixels))
    masks = 0
    for index in indices:
        label = label_of(source, rows, index)
        total += -label.depth if label.relative else label.depth
        defined += label.depth > 0
        if label.mask is not None:
            cover, masks = cover + label.mask, masks + 1
    ranked = np.sort(cover, axis=None)[::-1]
    shared = np.cumsum(ranked)
    union = np.arange(1, ranked.size + 1) * masks + ranked.sum() - shared
    threshold = max(ranked[np.argmax(shared / np.maximum(union, 1))], 1)
    return Prediction(total / np.maximum(defined, 1), cover >= threshold)


def _summary(scans: list[Scores]) -> dict[str, Any]:
    names = dict.fromkeys([*HEADLINE, *(name for scores in scans for name in scores)])
    columns = {name: [scores[name] for scores in scans if name in scores] for name in names}
    means = {name: float(np.mean(column)) if column else None for name, column in columns.items()}
    return {"scans": len(scans)} | means | {"overlapping": len(columns["object_rmse"])}
