"""The paper's Table 2 on simulated scans, with the same number of steps for every row.

    python benchmarks/table2.py WORK [--steps N]

It renders the paper preset into WORK (18.6 GB) unless --data names it. The same command resumes.
"""

import argparse
import time
from pathlib import Path

from scipy.stats import spearmanr

import echonlos
from echonlos.model.feature_cache import features_of
from echonlos.model.registry import TABLE_2, design_of

PAPERS_RMSE = [
    0.235,
    0.235,
    0.257,
    0.249,
    0.249,
    0.236,
    0.251,
    0.25,
    0.254,
    0.256,
    0.263,
    0.249,
    0.23,
]
COLUMNS = [
    "iou",
    "object_rmse",
    "one_minus_ms_ssim",
    "rmse",
    "abs_rel",
    "delta1",
    "delta2",
    "delta3",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--size", default="small")
    parser.add_argument("--test-scans", type=int, default=256)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    work, options = arguments.work, {"preset": "paper", "workers": arguments.workers}
    data = arguments.data or echonlos.render(out=work / "paper", seed=11, **options).path
    scene = echonlos.open_dataset(data).scene
    test = echonlos.render(
        n=arguments.test_scans, out=work / "test", seed=12, scene=scene, **options
    )
    test_features = features_of(design_of(TABLE_2[0], scene, arguments.size), test)

    print("| Model | " + " | ".join(COLUMNS) + " | CPU seconds |")
    reports = []
    for name in TABLE_2:
        began = time.process_time()
        model = echonlos.train(
            data, work / name, model=name, size=arguments.size, steps=arguments.steps
        )
        seconds = time.process_time() - began
        reports.append(echonlos.evaluate(model, test_features))
        print(f"{row(name, reports[-1])} {seconds:.0f} |", flush=True)
    print(row("mean depth map", reports[-1]["controls"]["mean_depth"]))
    for column, sign in ("rmse", 1), ("iou", -1):
        ours = [sign * report[column] for report in reports]
        agreement = spearmanr(ours, PAPERS_RMSE)[0]
        print(f"Rank correlation of {column} with the paper's RMSE: {agreement:.2f}")


def row(name: str, report: dict) -> str:
    cells = ("-" if report[column] is None else f"{report[column]:.3f}" for column in COLUMNS)
    return f"| {name} | {' | '.join(cells)} |"


if __name__ == "__main__":
    main()
