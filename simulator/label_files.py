"""Depth maps and masks from PNG and NPY files, brought to the camera's size."""

from pathlib import Path

import numpy as np
from PIL import Image

from echonlos.errors import InputError
from echonlos.simulator.recording_audio import read_array
from echonlos.simulator.recording_files import AUTHORS_DEPTH
from echonlos.simulator.scene import Scene


def is_relative(path: Path | None) -> bool:
    """Whether a depth file is a grey picture of the paper's authors, which has no unit."""
    return path is not None and path.name.lower() == AUTHORS_DEPTH


def read_labels(
    depth_file: Path | None, mask_file: Path | None, scene: Scene
) -> tuple[np.ndarray, np.ndarray]:
    """The depth map and the mask, each all zero if it has no file.

    A picture is cut to its central square. The authors' pictures are squeezed whole instead.
    """
    pixels = scene.camera.pixels
    depth = _read_depth(depth_file, scene) if depth_file else np.zeros((pixels, pixels))
    mask = _read_mask(mask_file) if mask_file else np.zeros((pixels, pixels), bool)
    if depth_file and mask_file and depth.shape != mask.shape:
        raise InputError(f"{mask_file} has shape {mask.shape}, but its depth map has {depth.shape}")
    whole = is_relative(depth_file)
    return _resized(depth, pixels, whole).astype(np.float32), _resized(mask, pixels, whole)


def _read_depth(path: Path, scene: Scene) -> np.ndarray:
    depth = _read_image(path)
    if is_relative(path):
        return depth / np.float32(np.iinfo(depth.dtype).max)
    if path.suffix.lower() != ".npy":
        if depth.dtype.itemsize < 2:
            raise InputError(f"{path} is an 8-bit picture; depth needs 16-bit grey, in millimetres")
        depth = depth / np.float32(1000)
    depth = np.where(np.isfinite(depth) & (depth > 0), depth, 0)
    farthest = 3 * float(np.linalg.norm(scene.room.size))
    if depth.any() and (typical := np.median(depth[depth > 0])) > farthest:
        raise InputError(
            f"{path} has a median depth of {typical:g} m, far beyond the room. "
            "NPY depth is in metres, and PNG depth in millimetres"
        )
    return depth


def _read_mask(path: Path) -> np.ndarray:
    mask = _read_image(path)
    return mask > mask.max() / 2


def _read_image(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".npy":
        image = np.squeeze(read_array(path))
        if image.ndim != 2:
            raise InputError(f"{path} has shape {image.shape}, not (rows, columns)")
        return image
    try:
        with Image.open(path) as picture:
            is_deep = picture.mode.startswith(("I", "F"))
            return np.asarray(picture if is_deep else picture.convert("L"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read the picture {path}: {error}") from error


def _resized(image: np.ndarray, pixels: int, whole: bool) -> np.ndarray:
    """Nearest-neighbour sampling, which invents no depth between an object and the room."""
    offsets = (np.arange(pixels) + 0.5) / pixels - 0.5
    rows, columns = (
        (side / 2 + offsets * (side if whole else min(image.shape))).astype(int)
        for side in image.shape
    )
    return np.array(image[np.ix_(rows, columns)])
