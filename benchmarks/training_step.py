"""Seconds for a training step, the share of it spent waiting for data, and the peak memory."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import echonlos
from echonlos.benchmark import run_command

RUNS = [
    ("hierarchical", "small", 16, 20),
    ("focused", "small", 16, 20),
    ("hierarchical", "paper", 2, 3),
]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    with tempfile.TemporaryDirectory() as folder:
        data = echonlos.render("mannequin", 48, Path(folder, "data"))
        for model, size, batch, steps in RUNS:
            run = Path(folder, f"{model}-{size}")
            options = "--model", model, "--size", size, "--batch-size", batch, "--steps", steps
            _, memory = run_command("train", data.path, *options, "--out", run)
            board = EventAccumulator(str(run / "tensorboard")).Reload()
            step, waiting = (
                np.median([event.value for event in board.Scalars(f"seconds/{name}")])
                for name in ("step", "data")
            )
            print(
                f"{model}, {size}, batch {batch}: {step:.2f} s a step, "
                f"{waiting / step:.1%} waiting for data, {memory / 1e9:.1f} GB",
                flush=True,
            )


if __name__ == "__main__":
    main()
