"""Writing a method's predictions as pictures, arrays and point clouds."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image
from trimesh import PointCloud

from echonlos.errors import InputError
from echonlos.model.feature_cache import Progress, silent
from echonlos.model.prediction import Method, Prediction
from echonlos.model.sources import Named, open_source
from echonlos.simulator import folders
from echonlos.simulator.camera import camera_of, room_depth

_OWN_FILE = re.compile(r"\..*|scan-\d+\.(png|npz|ply)")
_PICTURE_SIDE = 384


def reconstruct(
    method: Method,
    data: Named,
    out: str | PathLike[str],
    indices: Sequence[int] | None = None,
    progress: Progress = silent,
) -> int:
    """Write `scan-N.png`, `.npz` and `.ply` for each scan, or those at `indices`; count them."""
    source, out = open_source(data), Path(out)
    chosen = np.arange(len(source)) if indices is None else np.unique(indices)
    if len(outside := chosen[(chosen < 0) | (chosen >= len(source))]):
        raise InputError(f"{source.path} has scans 0 to {len(source) - 1}, not {outside[0]}")
    if out.is_dir() and not all(_OWN_FILE.fullmatch(path.name) for path in out.iterdir()):
        raise InputError(f"{out} already holds other files; choose a new folder")
    guesses = method.predictions(source, chosen)
    view, far = camera_of(source.scene), float(room_depth(source.scene).max())
    out.mkdir(parents=True, exist_ok=True)
    with folders.full_disk_explained(out, "Make room, and run the same command again."):
        for done, (index, guess) in enumerate(zip(chosen, guesses, strict=True), 1):
            stem = out / f"scan-{index:05d}"
            np.savez(stem.with_suffix(".npz"), depth=guess.depth, mask=guess.mask)
            picture = Image.fromarray(depth_picture(guess, far))
            side = max(_PICTURE_SIDE // view.pixels, 1) * view.pixels
            picture = picture.resize((side, side), Image.Resampling.NEAREST)
            picture.save(stem.with_suffix(".png"), compress_level=1)
            PointCloud(view.points(guess.depth)[guess.mask]).export(stem.with_suffix(".ply"))
            progress("Reconstructing", done, len(chosen))
    return len(chosen)


def depth_picture(view: Prediction, far: float) -> np.ndarray:
    """RGB bytes: the object in colour on the room in grey. Both darken from 0 to `far` metres."""
    nearness = np.nan_to_num(1 - view.depth / (far or 1)).clip(0, 1)
    colour = colormaps["inferno"](0.4 + 0.6 * nearness, bytes=True)[..., :3]
    grey = (150 * nearness * (view.depth > 0)).astype(np.uint8)[..., None]
    return np.where(view.mask[..., None], colour, grey)
