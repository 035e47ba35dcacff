"""Train the model that ships in the package: `python benchmarks/train_shipped.py WORK`.

Scans are rendered straight into features, which take about 19 GB. The same command resumes.
WORK/weights then holds what belongs in model/weights.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import echonlos
from echonlos.meshes.catalogue import PRESETS
from echonlos.model.feature_store import CARD, FeatureStore, write_features
from echonlos.model.registry import design_of
from echonlos.model.runs import export_run
from echonlos.stages import stage_bars

OBJECTS = [
    *["random-cutout"] * 14,
    *["random-solid"] * 5,
    *["mannequin", "mannequin-backpack"] * 2,
    *PRESETS["paper"].training,
    "empty",
]
FIRST_SEED = 900_001
"""Far from the seeds that people type, since `evaluate` leaves out scans that were trained on."""

DEFAULT = echonlos.Scene()
NOISY = DEFAULT.replace(
    noise={"ambient": 55.0, "microphone": 34.0}, drift={"temperature": 1.0, "gain": 0.3}
)
FURNISHED = DEFAULT.replace(
    room={"absorption": {"west": 0.1, "floor": 0.15, "ceiling": 0.3}, "scattering": 0.15}
)
PARTS = {
    "default": (DEFAULT, 0.7, True),
    "no-empty-scan": (DEFAULT, 0.16, False),
    "noisy": (NOISY, 0.07, True),
    "furnished": (FURNISHED, 0.07, True),
}
"""Each part's scene, its share of the scans, and whether they keep their empty scan."""


def features(work: Path, scans: int) -> list[Path]:
    design = design_of("focused", DEFAULT)
    for seed, (name, (scene, share, has_empty)) in enumerate(PARTS.items(), FIRST_SEED):
        done = len(FeatureStore(work / name)) if (work / name / CARD).exists() else 0
        count = round(share * scans)
        stream = echonlos.iter_scans(OBJECTS, count, scene=scene, seed=seed, start=done)
        print(f"{name}: {done:,} of {count:,} scans are there", flush=True)
        kept = (scan if has_empty else replace(scan, empty=None) for scan in stream)
        write_features(work / name, design, kept, seed)
    return [work / name for name in PARTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--scans", type=int, default=10_000)
    parser.add_argument("--steps", type=int, default=10_000)
    arguments = parser.parse_args()
    data, run = features(arguments.work, arguments.scans), arguments.work / "run"
    with stage_bars() as progress:
        echonlos.train(data, run, model="focused", steps=arguments.steps, progress=progress)
    export_run(run, arguments.work / "weights")


if __name__ == "__main__":
    main()
