"""Writing one shard. docs/datasets.md describes the layout."""

import json
import os
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from echonlos.errors import InputError
from echonlos.simulator.manifest import FORMAT_VERSION, Origin
from echonlos.simulator.quantisation import quantise
from echonlos.simulator.scan import Scan
from echonlos.simulator.shard import checksum, shard_name

_UNITS = {
    "empty": "Pa; (stops, microphones, samples)",
    "echoes": "Pa; as empty; one array for each row of scans that is exact",
    "difference": "for every other row: echoes = empty + scale[row][..., None] * difference[row]",
    "scale": "Pa; (scans, stops, microphones)",
    "depth": "m along the camera's axis, 0 where undefined; 0 to 1 if relative_depth",
    "mask": "true on the object's pixels",
    "scans": "one record for each scan; pose is 4 x 4, from the object's axes to the room's, in m",
}


def write_shard(
    folder: Path, number: int, origin: Origin, scans: Iterable[Scan], step: float
) -> None:
    """Write scans that share an empty scan, one at a time. The file appears whole or not at all.

    A scan is stored as 16-bit differences if steps of at most `step` pascals can hold it, and
    otherwise exactly.
    """
    path = folder / shard_name(number)
    partial = folder / f".{path.name}.{uuid.uuid4().hex}.partial"
    try:
        # Through a Python file, a full disk is a plain OSError. This format checksums its headers.
        with partial.open("x+b") as raw, h5py.File(raw, "w", libver=("v110", "v110")) as file:
            _fill(file, number, origin, _flushing(scans, raw.fileno()), step)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _flushing(scans: Iterable[Scan], descriptor: int) -> Iterator[Scan]:
    """After each scan, have the system start to write it out and free the pages of earlier ones.

    Reusing those pages is several times quicker than filling gigabytes of fresh page cache.
    """
    for scan in scans:
        yield scan
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def _fill(file: h5py.File, number: int, origin: Origin, scans: Iterable[Scan], step: float) -> None:
    shape = origin.scene.scan_shape
    difference = np.empty(shape, np.int16)
    records, scales, depths, masks = [], [], [], []
    empty, empty_checksum = None, 0
    for row, scan in enumerate(scans):
        if row == 0 and scan.empty is not None:
            file["empty"] = empty = _finite(scan, "empty", _shaped(scan, "empty", shape))
            empty_checksum = checksum(empty)
        echoes = _shaped(scan, "echoes", shape)
        scale = None
        if empty is not None and step > 0 and not scan.recorded:
            scale = quantise(echoes, empty, step, difference)
        if scale is None:
            file[f"echoes/{row}"] = _finite(scan, "echoes", echoes)
        else:
            file[f"difference/{row}"] = difference
        pixels = (origin.scene.camera.pixels,) * 2
        depths.append(_finite(scan, "depth", _shaped(scan, "depth", pixels)))
        masks.append(_shaped(scan, "mask", pixels, bool))
        scales.append(np.zeros(shape[:2], np.float32) if scale is None else scale)
        audio = [echoes] if scale is None else [difference, scale]
        records.append(
            {
                "index": np.int64(scan.index),
                "group": np.int64(scan.group),
                "shard": np.int64(number),
                "label": scan.label.encode(),
                "pose": np.full((4, 4), np.nan) if scan.pose is None else np.float64(scan.pose),
                "unseen": scan.unseen,
                "recorded": scan.recorded,
                "relative_depth": scan.relative_depth,
                "has_empty": empty is not None,
                "exact": scale is None,
                "audio_checksum": np.uint64(checksum(*audio)),
                "label_checksum": np.uint64(checksum(depths[-1], masks[-1])),
                "empty_checksum": np.uint64(empty_checksum),
            }
        )
    packed = {"compression": "gzip", "compression_opts": 1}
    for name, images in ("depth", depths), ("mask", masks):
        file.create_dataset(name, data=images, chunks=(1, *pixels), shuffle=True, **packed)
    file["scale"] = scales
    file.create_dataset("scans", data=_table(records), fletcher32=True)
    file.create_dataset("origin", data=np.array([origin.text], bytes), **packed)
    file.attrs["format_version"] = FORMAT_VERSION
    file.attrs["key"] = np.bytes_(origin.key)
    file.attrs["units"] = np.bytes_(json.dumps(_UNITS))


def _table(records: list[dict[str, Any]]) -> np.ndarray:
    columns = {name: np.array([record[name] for record in records]) for name in records[0]}
    fields = [(name, column.dtype, column.shape[1:]) for name, column in columns.items()]
    return np.array(list(zip(*columns.values(), strict=True)), fields)


def _shaped(scan: Scan, name: str, shape: tuple[int, ...], dtype: type = np.float32) -> np.ndarray:
    array: np.ndarray = np.ascontiguousarray(getattr(scan, name), dtype)
    if array.shape != shape:
        raise InputError(
            f"scan {scan.index} ({scan.label}): {name} has shape {array.shape}, "
            f"but the scene's is {shape}"
        )
    return array


def _finite(scan: Scan, name: str, array: np.ndarray) -> np.ndarray:
    if not np.isfinite(array).all():
        raise InputError(f"scan {scan.index} ({scan.label}): {name} holds NaN or infinity")
    return array
