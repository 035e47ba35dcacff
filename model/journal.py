"""What a run writes as it trains: curves, pictures and checkpoints."""

import math
import time
from pathlib import Path

import torch
from torch.utils.tensorboard import SummaryWriter

from echonlos.model import files, runs
from echonlos.model.learner import Learner, under
from echonlos.model.validation import Validation

SECONDS_BETWEEN_CHECKPOINTS = 20.0


def resume(run: Path, learner: Learner) -> tuple[int, float]:
    """Restore the last checkpoint, if any. Returns the steps done and the least error so far."""
    if not (run / runs.LAST).exists():
        return 0, math.inf
    tensors = runs.read_tensors(run / runs.LAST)
    with files.damage_explained(run / runs.LAST, RuntimeError):
        learner.restore(tensors)
        return int(tensors["step"]), float(tensors["least_error"])


class Journal:
    """The writer of one run folder."""

    def __init__(self, run: Path, learner: Learner, done: int, least_error: float) -> None:
        self.run, self.learner, self.least_error = run, learner, least_error
        self.board = SummaryWriter(str(run / "tensorboard"), purge_step=done + 1, flush_secs=10)
        self.due = time.monotonic() + SECONDS_BETWEEN_CHECKPOINTS

    def note(self, step: int, values: dict[str, float], validation: Validation | None) -> None:
        """Log a step, keep the weights if they are the best yet, and checkpoint when it is due."""
        for name, value in values.items():
            self.board.add_scalar(name, value, step)
        if validation is not None:
            for name, value in validation.scores.items():
                self.board.add_scalar(name, value, step)
            self.board.add_image(
                "truth over prediction", validation.picture, step, dataformats="HW"
            )
            if validation.error < self.least_error:
                self.least_error = validation.error
                runs.write_tensors(self.run / runs.BEST, under("network", self.learner.state()))
        if validation is not None or self.is_due():
            self._checkpoint(step)

    def is_due(self) -> bool:
        """Whether enough work has been done since the last checkpoint to be worth another."""
        return time.monotonic() > self.due

    def _checkpoint(self, step: int) -> None:
        began = time.monotonic()
        least = torch.tensor(self.least_error, dtype=torch.float64)
        place = {"step": torch.tensor(step), "least_error": least}
        runs.write_tensors(self.run / runs.LAST, self.learner.state() | place)
        now = time.monotonic()
        self.due = now + max(SECONDS_BETWEEN_CHECKPOINTS, 30 * (now - began))
