"""Guards for a folder that is being written: one job at a time, and room on the disk."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from echonlos.errors import InputError

LOCK_NAME = ".lock"


@contextmanager
def locked(folder: Path, name: Path | None = None) -> Iterator[None]:
    """Create `folder` and keep other jobs out of it. The lock ends with the process, however
    that ends. A refusal calls the folder `name`."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / LOCK_NAME).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(
            f"another job is writing to {name or folder}; wait for it or choose another folder"
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {name or folder}: {error.strerror}") from error
    with lock:
        yield


def is_vacant(folder: Path) -> bool:
    """Whether `folder` is absent, or a folder with only hidden files."""
    if not folder.is_dir():
        return not folder.exists()
    return all(entry.name.startswith(".") for entry in folder.iterdir())


def require_space(folder: Path, size: float) -> None:
    """Refuse to start unless `size` bytes are free where `folder` is or will be."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
    if size > free:
        raise InputError(
            f"this needs {size / 1e9:,.2f} GB at {folder}, and only {free / 1e9:,.2f} GB are free"
        )


@contextmanager
def full_disk_explained(folder: Path, advice: str) -> Iterator[None]:
    """Turn a write that found no room into a message that ends with `advice`."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        cause = os.strerror(error.errno).lower()
        raise InputError(f"no room to write to {folder} ({cause}). {advice}") from error
