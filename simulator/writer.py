"""Writing any stream of scans as a dataset, all or nothing."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from echonlos.errors import InputError
from echonlos.simulator import folders
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.manifest import FILE_NAME, Origin, read_manifest, write_manifest
from echonlos.simulator.quantisation import largest_step
from echonlos.simulator.scan import GROUP_SIZE, Scan
from echonlos.simulator.scene import Scene
from echonlos.simulator.shard_writer import write_shard


def write_dataset(
    out: str | PathLike[str],
    scene: Scene,
    scans: Iterable[Scan],
    description: dict[str, Any] | None = None,
) -> Dataset:
    """Write `scans` one at a time to the new folder `out`, which appears only when all are in.

    Scans are numbered in the order given. Neighbours with equal empty scans store theirs
    once. `description` is plain JSON data on where they came from. Writing the same data again
    succeeds and changes nothing; anything else at `out` is refused.
    """
    out, origin = Path(out), Origin(scene, description or {})
    refusal = InputError(f"{out} already holds other data; choose a new folder or remove it")
    is_repeat = (out / FILE_NAME).exists() and read_manifest(out).key == origin.key
    if not (is_repeat or folders.is_vacant(out)):
        raise refusal
    target = out.resolve()
    staging = target.with_name(f".{target.name}.partial")
    with folders.locked(staging, out):
        try:
            with folders.full_disk_explained(out, "Nothing was written."):
                data = _write(staging / "dataset", origin, scans)
            if folders.is_vacant(out):
                _move(data.path, target)
            elif Dataset(out).fingerprint != data.fingerprint:
                raise refusal
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    return Dataset(out)


def _write(folder: Path, origin: Origin, scans: Iterable[Scan]) -> Dataset:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    count = 0

    def numbered() -> Iterator[tuple[int, Scan]]:
        nonlocal count
        number, rows, first = -1, 0, None
        for scan in scans:
            if first is None or rows == GROUP_SIZE or not _share_a_shard(first, scan):
                number, rows, first = number + 1, 0, scan
            yield number, replace(scan, index=count)
            rows, count = rows + 1, count + 1

    for number, members in groupby(numbered(), lambda pair: pair[0]):
        shard = (scan for _, scan in members)
        write_shard(folder, number, origin, shard, largest_step(origin.scene))
    if not count:
        raise InputError("there are no scans to write")
    write_manifest(folder, origin, count, number + 1)
    return Dataset(folder)


def _share_a_shard(first: Scan, scan: Scan) -> bool:
    if first.relative_depth != scan.relative_depth:
        raise InputError("one dataset cannot mix depth in metres with relative depth")
    if first.empty is None or scan.empty is None:
        return first.empty is scan.empty
    return first.empty is scan.empty or np.array_equal(first.empty, scan.empty)


def _move(source: Path, target: Path) -> None:
    if not target.exists():
        source.rename(target)
        return
    # The user's own folder stays, as it may be a shell's working folder. The manifest goes last.
    for path in sorted(source.iterdir(), key=lambda path: path.name == FILE_NAME):
        shutil.move(path, target)
