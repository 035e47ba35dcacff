"""The run folder: a model's weights and all that is needed to use them."""

import io
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from echonlos.errors import InputError
from echonlos.model import devices, files
from echonlos.model.predictor import Model
from echonlos.model.registry import design_of
from echonlos.simulator import folders
from echonlos.simulator.scene_file import scene_from_dict
from echonlos.simulator.shard import checksum

CARD = files.RUN_CARD
BEST = "best.safetensors"
LAST = "last.safetensors"
TRAINED = "trained.npy"
SHIPPED = Path(__file__).parent / "weights"


def load_model(run: str | PathLike[str] | None = None, device: str = "auto") -> Model:
    """The best weights in the folder `run`; without it, the model shipped for the default scene."""
    run = SHIPPED if run is None else Path(run)
    if not (run / CARD).exists():
        raise InputError(f"{run} is not a run: it has no {CARD}")
    if not (run / BEST).exists():
        raise InputError(f"{run} has no weights yet; the same train command goes on with it")
    card = files.read_card(run / CARD)
    with files.damage_explained(run / CARD):
        scene, classes = scene_from_dict(card["scene"]), tuple(card["classes"])
        design = design_of(card["model"], scene, card["size"], card["subtract"])
    with torch.random.fork_rng(devices=[]):
        network = design.network()
    with files.damage_explained(run / BEST, RuntimeError):
        network.load_state_dict(read_tensors(run / BEST))
    with files.damage_explained(run / TRAINED):
        trained = np.load(run / TRAINED)
    return Model(design, devices.placed(network, devices.choose_device(device)), classes, trained)


def export_run(run: str | PathLike[str], out: str | PathLike[str]) -> None:
    """Copy what `load_model` needs to the new folder `out`, with matrices in half precision."""
    model, out = load_model(run, "cpu"), Path(out)
    if not folders.is_vacant(out):
        raise InputError(f"{out} already holds files; choose a new folder")
    out.mkdir(parents=True, exist_ok=True)
    matrices = {name: p.half() for name, p in model.network.named_parameters() if p.dim() > 1}
    write_tensors(out / BEST, model.network.state_dict() | matrices)
    describe_run(out, model, files.read_card(Path(run) / CARD)["training"])


def fingerprint(model: Model) -> str:
    """A hash of a model's weights."""
    tensors = model.network.state_dict().values()
    return f"{checksum(*(values.cpu().double().numpy() for values in tensors)):016x}"


def card_of(model: Model, training: dict[str, Any]) -> dict[str, Any]:
    """The contents of a run's card. `training` holds the settings that made it."""
    design = model.design
    card = {"model": design.name, "size": design.size, "subtract": design.subtract}
    scene = design.scene.model_dump(mode="json")
    return card | {"training": training, "classes": list(model.classes), "scene": scene}


def describe_run(run: Path, model: Model, training: dict[str, Any]) -> None:
    """Write the parts of a run that never change."""
    origins = io.BytesIO()
    np.save(origins, model.trained)
    files.write_card(run / CARD, card_of(model, training))
    files.write_whole(run / TRAINED, origins.getvalue())


def write_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    """Replace a safetensors file in one step."""
    plain = {name: values.detach().cpu().contiguous() for name, values in tensors.items()}
    files.write_whole(path, safetensors.torch.save(plain))


def read_tensors(path: Path) -> dict[str, Tensor]:
    """What `write_tensors` wrote."""
    with files.damage_explained(path, SafetensorError):
        return safetensors.torch.load(path.read_bytes())
