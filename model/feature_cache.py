"""The features of datasets, made once and kept outside them."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import filelock
import xxhash

from echonlos import __version__
from echonlos.errors import InputError
from echonlos.model.feature_store import CARD, FeatureStore, record_of, write_features
from echonlos.simulator import folders
from echonlos.simulator.dataset import Dataset
from echonlos.simulator.scan import Scan

if TYPE_CHECKING:
    from echonlos.model.design import Design

Progress = Callable[[str, int, int], None]
"""Is told the name of a stage of work, how much of it is done, and how much there is."""


def silent(stage: str, done: int, total: int) -> None:
    """The `Progress` that shows nothing."""


def cache_folder() -> Path:
    """`$ECHONLOS_CACHE`, or `echonlos` in the user's cache. It may be deleted between jobs."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "echonlos"
    return Path(os.environ.get("ECHONLOS_CACHE") or usual)


def cached(design: "Design", data: Dataset) -> FeatureStore | None:
    """The features of `data` that are in the cache and current; perhaps not yet all of them."""
    folder = _folder(design, data)
    if not (folder / CARD).exists():
        return None
    try:
        store = FeatureStore(folder)
        return store if store.is_current(design) else None
    except (InputError, FileNotFoundError):
        return None


def features_of(design: "Design", data: Dataset, progress: Progress = silent) -> FeatureStore:
    """The features of every scan in `data`. Jobs that want the same ones wait for each other."""
    folder = _folder(design, data)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{folder}.lock"):
        store = cached(design, data)
        if store is None:
            shutil.rmtree(folder, ignore_errors=True)
        elif len(store) == len(data):
            return store
        first = 0 if store is None else len(store)
        size = (len(data) - first) * record_of(design, data[first], data.seed).nbytes
        try:
            folders.require_space(folder, size)
        except InputError as error:
            raise InputError(f"{error}. ECHONLOS_CACHE sets where features are kept.") from None

        def remaining() -> Iterator[Scan]:
            for index in range(first, len(data)):
                yield data[index]
                progress(f"Features of {data.path.name}", index + 1, len(data))

        return write_features(folder, design, remaining(), data.seed)


def _folder(design: "Design", data: Dataset) -> Path:
    inputs = f"{__version__} {data.fingerprint} {design.scene.model_dump_json()}"
    return cache_folder() / f"{design.feature_key}-{xxhash.xxh3_64_hexdigest(inputs.encode())}"
