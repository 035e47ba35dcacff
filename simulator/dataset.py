"""Reading a dataset, simulated or recorded."""

import operator
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from echonlos.simulator.manifest import read_manifest
from echonlos.simulator.scan import EMPTY_LABEL, Scan
from echonlos.simulator.shard import Shard, ShardError, checksum, shard_name

_FAULTS_LISTED = 20


class Dataset:
    """The scans in a folder, read from disk one at a time and checked against their checksums.

    No file stays open, so threads and forked or spawned workers may share one dataset.

    Attributes:
        path: The folder.
        scene: The scene of every scan.
        description: How the dataset was made: seed and objects, or the source of an import.
        seed: The seed of a render, or None.
        fingerprint: A hash of the scene and every scan, fit to be a cache key.
        labels, groups, unseen, recorded: One value for each scan, as in `Scan`.
        relative_depth: Whether depth maps are grey levels in place of metres.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        manifest = read_manifest(Path(path))
        self.scene = manifest.origin.scene
        self.description = manifest.origin.description
        self.seed: int | None = self.description.get("seed")
        paths = [self.path / shard_name(number) for number in range(manifest.shards)]
        if missing := [shard.name for shard in paths if not shard.exists()]:
            raise ShardError(
                f"{path} lacks {len(missing)} of its {len(paths)} shards, the first being "
                f"{missing[0]}. If it was rendered, the same render command completes it."
            )
        self._shards = [Shard.open(shard, manifest.key) for shard in paths]
        tables = [shard.table for shard in self._shards]
        self._starts = np.cumsum([0] + [len(table) for table in tables])
        self._last_empty: tuple[Shard | None, np.ndarray | None] = None, None

        def column(name: str) -> np.ndarray:
            return np.concatenate([table[name] for table in tables])

        self.labels: np.ndarray = np.strings.decode(column("label"), "utf-8")
        self.groups = column("group")
        self.unseen = column("unseen")
        self.recorded = column("recorded")
        self.relative_depth = bool(column("relative_depth").any())
        self.fingerprint = f"{checksum(np.array(manifest.key, bytes), *tables):016x}"

    def __len__(self) -> int:
        return len(self.labels)

    def __iter__(self) -> Iterator[Scan]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: int) -> Scan:
        shard, row = self._find(index)
        owner, empty = self._last_empty
        if owner is not shard:
            empty = shard.empty()
            self._last_empty = shard, empty
        echoes, depth, mask = shard.arrays(row, empty)
        record = shard.table[row]
        return Scan(
            echoes=echoes,
            empty=empty,
            depth=depth,
            mask=mask,
            label=record["label"].decode(),
            index=int(record["index"]),
            group=int(record["group"]),
            pose=None if np.isnan(record["pose"]).all() else record["pose"].copy(),
            unseen=bool(record["unseen"]),
            recorded=bool(record["recorded"]),
            relative_depth=bool(record["relative_depth"]),
        )

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_last_empty": (None, None)}

    def __repr__(self) -> str:
        return f"<Dataset of {len(self):,} scans at {self.path}>"

    def label_images(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        """The depth map and mask of a scan, without reading its audio."""
        shard, row = self._find(index)
        return shard.label_images(row)

    def empty_recordings(self) -> list[tuple[int, str]]:
        """Each distinct recording of the empty room: a scan's index, and "empty" or "echoes"."""
        found: dict[int, tuple[int, str]] = {}
        for record in (record for shard in self._shards for record in shard.table):
            if record["has_empty"]:
                found.setdefault(record["empty_checksum"], (int(record["index"]), "empty"))
            if record["label"].decode() == EMPTY_LABEL:
                found.setdefault(record["audio_checksum"], (int(record["index"]), "echoes"))
        return list(found.values())

    def _find(self, index: int) -> tuple[Shard, int]:
        index = operator.index(index)
        if not -len(self) <= index < len(self):
            raise IndexError(f"{self.path} has scans 0 to {len(self) - 1}, not {index}")
        index %= len(self)
        number = int(np.searchsorted(self._starts, index, side="right")) - 1
        return self._shards[number], index - int(self._starts[number])


def open_dataset(path: str | PathLike[str]) -> Dataset:
    """Open the dataset in the folder `path`. An unfinished or damaged one is refused."""
    return Dataset(path)


def verify_dataset(
    path: str | PathLike[str], on_progress: Callable[[int, int], None] = lambda done, total: None
) -> None:
    """Read every shard in full, and raise an error that names those that are not sound."""
    manifest = read_manifest(Path(path))
    faults = []
    for number in range(manifest.shards):
        try:
            Shard.open(Path(path) / shard_name(number), manifest.key).verify()
        except ShardError as error:
            faults.append(f"\n  {error}")
        on_progress(number + 1, manifest.shards)
    if faults:
        listed = "".join(faults[:_FAULTS_LISTED]) + "\n  ..." * (len(faults) > _FAULTS_LISTED)
        raise ShardError(f"{len(faults)} of {manifest.shards} shards failed the check:{listed}")
