"""Training any model, from its data to a finished run."""

import math
import time
from contextlib import ExitStack, closing
from copy import deepcopy
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch

from echonlos.errors import InputError
from echonlos.model import devices, files, runs
from echonlos.model.curriculum import Curriculum, gather
from echonlos.model.design import Design
from echonlos.model.feature_cache import Progress, silent
from echonlos.model.journal import Journal, resume
from echonlos.model.learner import Learner
from echonlos.model.predictor import Model
from echonlos.model.registry import design_of
from echonlos.model.sampling import Sampler, read_ahead, read_batch
from echonlos.model.sources import Data, open_sources
from echonlos.model.team import joined
from echonlos.model.validation import validate
from echonlos.simulator import folders
from echonlos.simulator.scene import Scene

MOST_VALIDATIONS = 20
_SCANS_TO_INITIALISE = 128


def train(
    data: Data,
    out: str | PathLike[str],
    *,
    model: str | None = None,
    size: str | None = None,
    subtract: bool | None = None,
    real: Data = (),
    real_share: float = 0.25,
    start: str | PathLike[str] | Model | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    batch_size: int | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = silent,
) -> Model:
    """Train a model into the folder `out`, and return its best weights. The same call resumes.

    Args:
        data: Datasets or feature folders. The first gives the model its scene.
        out: A new folder, or that of an unfinished run with these very settings.
        model: A name in `registry.MODELS`; `hierarchical` if unset.
        size: `small`, the default, or `paper`.
        subtract: Whether the empty scan is taken from the echoes first; true if unset.
        real: More data, which fills `real_share` of each batch however little there is.
        start: A run or a loaded model to fine-tune. It decides `model`, `size` and `subtract`.
        epochs: Passes over the training scans of `data`; the model's own number if unset.
        steps: The budget in batches, in place of `epochs`.
        batch_size: Scans in a step, over all processes; the model's own number if unset.
        seed: Of the first weights, the order of batches and the augmentation.
        device: `cpu`, `cuda` or `auto`.
    """
    out, place = Path(out), devices.choose_device(device)
    _check_numbers(epochs, steps, batch_size, seed, real_share)
    if not (folders.is_vacant(out) or (out / runs.CARD).exists()):
        raise InputError(f"{out} already holds other files; choose a new folder")
    main, added = open_sources(data), open_sources(real)
    if not main:
        raise InputError("name at least one dataset to train on")
    parent = start if start is None or isinstance(start, Model) else runs.load_model(start, "cpu")
    design = _design(main[0].scene, parent, {"name": model, "size": size, "subtract": subtract})
    batch_size = batch_size or design.batch_size
    with ExitStack() as stack:
        team = stack.enter_context(joined(place))
        if batch_size < 2 * team.size:
            raise InputError(f"the batch size must be at least {2 * team.size}: two a process")
        inherited = np.empty(0, np.uint64) if parent is None else parent.trained
        curriculum = gather(design, main + added, inherited, progress)
        sampler = curriculum.sampler(len(main), real_share, batch_size, seed)
        steps = steps or (epochs or design.epochs) * sampler.epoch
        stack.enter_context(torch.random.fork_rng([place] if place.type == "cuda" else []))
        torch.manual_seed(seed)
        student = _student(design, parent, curriculum, sampler)
        settings = {
            "steps": steps,
            "batch_size": batch_size,
            "seed": seed,
            "real_share": real_share if added else 0,
            "start": None if parent is None else runs.fingerprint(parent),
            "data": curriculum.fingerprint,
            "training_scans": len(curriculum.rows),
        }
        learner = Learner(design, student.network, place, team)
        team.first_does(lambda: stack.enter_context(folders.locked(out)))
        stack.enter_context(folders.full_disk_explained(out, "The same command resumes."))
        team.first_does(lambda: _open_run(out, student, settings))
        _learn(out, student, learner, curriculum, sampler, steps, progress)
        team.first_does(lambda: None)
    return runs.load_model(out, device)


def _check_numbers(
    epochs: int | None, steps: int | None, batch_size: int | None, seed: int, real_share: float
) -> None:
    if epochs is not None and steps is not None:
        raise InputError("give the budget in epochs or in steps, not both")
    for name, count in ("epochs", epochs), ("steps", steps), ("the batch size", batch_size):
        if count is not None and count < 1:
            raise InputError(f"{name} must be 1 or more, not {count}")
    if not 0 <= seed < 2**63:
        raise InputError(f"the seed must lie from 0 to 2**63 - 1, not {seed}")
    if not 0 < real_share < 1:
        raise InputError(f"the share of real scans must lie between 0 and 1, not {real_share}")


def _design(scene: Scene, parent: Model | None, asked: dict[str, Any]) -> Design:
    given = {key: value for key, value in asked.items() if value is not None}
    if parent is None:
        return design_of(given.pop("name", "hierarchical"), scene, **given)
    for key, value in given.items():
        if value != (own := getattr(parent.design, key)):
            raise InputError(f"the run to fine-tune has {key} {own}, which cannot become {value}")
    return parent.design


def _student(
    design: Design, parent: Model | None, curriculum: Curriculum, sampler: Sampler
) -> Model:
    """The model before its first step, already knowing what it will have been trained on."""
    rows = curriculum.rows
    classes, origins = set(rows["label"].tolist()), np.unique(rows["origin"])
    if parent is not None:
        classes, origins = classes | set(parent.classes), np.union1d(origins, parent.trained)
        return Model(design, deepcopy(parent.network), sorted(classes), origins)
    network = design.network()
    draws = [sampler.draw(step) for step in range(math.ceil(_SCANS_TO_INITIALISE / sampler.size))]
    with torch.no_grad():
        design.initialise(
            network, read_batch(curriculum.stores, np.unique(np.vstack(draws), axis=0))
        )
    return Model(design, network, sorted(classes), origins)


def _open_run(out: Path, student: Model, settings: dict[str, Any]) -> None:
    """Begin a run in `out`, or make sure that the one there is this one."""
    if (out / runs.CARD).exists():
        old, new = files.read_card(out / runs.CARD), runs.card_of(student, settings)
        with files.damage_explained(out / runs.CARD):
            old, new = old | old["training"], new | settings
        keys = "model", "size", "subtract", *settings
        if changed := [f"{k} {old.get(k)}, not {new[k]}" for k in keys if old.get(k) != new[k]]:
            raise InputError(
                f"{out} holds another run ({'; '.join(changed)}). Choose a new folder; "
                f"to go on from these weights, add --from {out}."
            )
    if not (out / runs.LAST).exists():
        weights = sum(values.nbytes for values in student.network.state_dict().values())
        # The best weights, and two checkpoints, each with two moments and perhaps a critic.
        folders.require_space(out, 8 * weights)
        runs.describe_run(out, student, settings)


def _learn(
    out: Path,
    student: Model,
    learner: Learner,
    curriculum: Curriculum,
    sampler: Sampler,
    steps: int,
    progress: Progress,
) -> None:
    team = learner.team
    done, least_error = resume(out, learner)
    interval = max(sampler.epoch, math.ceil(steps / MOST_VALIDATIONS))
    draws = (sampler.draw(step)[team.rank :: team.size] for step in range(done, steps))
    stage, ended = "Training", time.perf_counter()
    with ExitStack() as stack:
        journal = Journal(out, learner, done, least_error) if team.rank == 0 else None
        if journal:
            stack.enter_context(closing(journal.board))
        for step, batch in enumerate(read_ahead(curriculum.stores, draws), done + 1):
            began = time.perf_counter()
            torch.manual_seed(
                np.random.default_rng([sampler.seed, step, team.rank]).integers(2**63)
            )
            terms = learner.step(batch, (step - 1) / steps)
            if not math.isfinite(sum(terms.values())) and not learner.scaler.is_enabled():
                raise InputError(f"the loss is not finite at step {step}; try another seed")
            if journal:
                values = {f"loss/{name}": value for name, value in terms.items()}
                values |= {
                    "seconds/data": began - ended,
                    "seconds/step": time.perf_counter() - ended,
                }
                due = step % interval == 0 or step == steps
                validation = validate(student, curriculum) if due else None
                journal.note(step, values, validation)
                if validation:
                    ious = [f"{v:.2f}" for k, v in validation.scores.items() if k.endswith("iou")]
                    stage = f"Training, held-out IoU {' and '.join(ious)}" if ious else stage
                progress(stage, step, steps)
            ended = time.perf_counter()
