"""Taking charge of a render's folder: a new one, or one that the same job left unfinished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from echonlos.errors import InputError
from echonlos.simulator import folders
from echonlos.simulator.manifest import FILE_NAME, Origin, read_manifest, write_manifest
from echonlos.simulator.scene_file import differences
from echonlos.simulator.shard import ForeignShardError, Shard, ShardError, shard_name


@contextmanager
def claim(folder: Path, origin: Origin, scans: int, shards: int) -> Iterator[list[int]]:
    """Lock `folder` for a job, and give the shards that are missing or damaged.

    A folder that holds anything else is refused untouched. A job that fails before its first
    shard leaves nothing behind.
    """
    existed = folder.exists()
    _refuse_other_contents(folder, origin)
    with folders.locked(folder):
        _refuse_other_contents(folder, origin)
        try:
            _remove_partial_files(folder)
            present = {path.name for path in _shard_files(folder)}
            wanted = [
                number
                for number in range(shards)
                if shard_name(number) not in present or not _is_sound(folder, number, origin)
            ]
            write_manifest(folder, origin, scans, shards)
            yield wanted
        finally:
            _remove_partial_files(folder)
            if not _shard_files(folder):
                (folder / FILE_NAME).unlink(missing_ok=True)
                if not existed:
                    with suppress(OSError):
                        (folder / folders.LOCK_NAME).unlink(missing_ok=True)
                        folder.rmdir()


def _shard_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("shard-*.h5"))


def _remove_partial_files(folder: Path) -> None:
    for pattern in ".shard-*.partial", f".{FILE_NAME}.partial":
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def _is_sound(folder: Path, number: int, origin: Origin) -> bool:
    try:
        Shard.open(folder / shard_name(number), origin.key).verify()
    except ForeignShardError:
        raise
    except ShardError:
        return False
    return True


def _refuse_other_contents(folder: Path, origin: Origin) -> None:
    if folders.is_vacant(folder):
        return
    advice = "Choose another folder, or remove this one."
    try:
        manifest = read_manifest(folder)
    except InputError as error:
        for path in _shard_files(folder)[:1]:
            with suppress(ShardError):
                Shard.open(path, origin.key)
                return  # This job's shards; their manifest is written again.
        raise InputError(f"will not write over what is there: {error}. {advice}") from None
    if manifest.key != origin.key and _shard_files(folder):
        theirs, ours = manifest.origin.description, json.loads(origin.text)["description"]
        changed = [key for key in theirs | ours if theirs.get(key) != ours.get(key)]
        changed += differences(manifest.origin.scene, origin.scene)
        raise InputError(
            f"{folder} holds a different job, which differs in "
            f"{', '.join(changed[:8]) or 'the release that made it'}. {advice}"
        )
