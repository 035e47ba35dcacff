"""Reading one shard: an HDF5 file of scans that share an empty scan. See docs/datasets.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import xxhash

from echonlos.errors import InputError


class ShardError(InputError):
    """A shard is missing, damaged or from another dataset."""


class ForeignShardError(ShardError):
    """A sound shard is in the wrong place, and must not be written over."""


def shard_name(number: int) -> str:
    """The file name of a dataset's shard."""
    return f"shard-{number:05d}.h5"


def checksum(*arrays: np.ndarray) -> int:
    """The 64-bit XXH3 hash of the bytes of `arrays`, one after another."""
    digest = xxhash.xxh3_64()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.intdigest()


@dataclass(frozen=True)
class Shard:
    """A shard's table of scans. It holds no open file, so it is safe to fork and to pickle."""

    path: Path
    table: np.ndarray
    """One record for each scan."""

    @classmethod
    def open(cls, path: Path, key: str) -> "Shard":
        """Read the table of a shard that must belong to the dataset with this key."""
        with _reading(path) as file:
            if file.attrs["key"].decode() != key:
                raise ForeignShardError(f"{path} belongs to another dataset; move it away")
            shard = cls(path, file["scans"][()])
        if shard_name(shard.table["shard"][0]) != path.name:
            raise ForeignShardError(
                f"{path} is really shard {shard.table['shard'][0]}; move it away"
            )
        return shard

    def empty(self) -> np.ndarray | None:
        """The empty scan, if there is one. It is read-only, since scans share it."""
        if not self.table["has_empty"][0]:
            return None
        with _reading(self.path) as file:
            empty: np.ndarray = file["empty"][()]
            _check(self.table["empty_checksum"][0], empty)
        empty.flags.writeable = False
        return empty

    def label_images(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        """The depth map and mask of one scan."""
        with _reading(self.path) as file:
            return self._label_images(file, row)

    def arrays(self, row: int, empty: np.ndarray | None) -> tuple[np.ndarray, ...]:
        """The echoes, depth map and mask of one scan, given the shard's empty scan."""
        with _reading(self.path) as file:
            echoes, *scale = self._audio(file, row)
            if scale:
                echoes = echoes.astype(np.float32)
                echoes *= scale[0][..., None]
                echoes += empty
            return echoes, *self._label_images(file, row)

    def verify(self) -> None:
        """Read everything, and raise `ShardError` unless it matches its checksums."""
        self.empty()
        with _reading(self.path) as file:
            file["origin"][()]
            for row in range(len(self.table)):
                self._audio(file, row)
                self._label_images(file, row)

    def _audio(self, file: h5py.File, row: int) -> list[np.ndarray]:
        if self.table["exact"][row]:
            stored = [file[f"echoes/{row}"][()]]
        else:
            stored = [file[f"difference/{row}"][()], file["scale"][row]]
        _check(self.table["audio_checksum"][row], *stored)
        return stored

    def _label_images(self, file: h5py.File, row: int) -> tuple[np.ndarray, np.ndarray]:
        images = file["depth"][row], file["mask"][row]
        _check(self.table["label_checksum"][row], *images)
        return images


def _check(expected: int, *arrays: np.ndarray) -> None:
    if checksum(*arrays) != expected:
        raise OSError("a checksum does not match")


@contextmanager
def _reading(path: Path) -> Iterator[h5py.File]:
    advice = "If it was rendered, the same render command makes it again."
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (ShardError, PermissionError):
        raise
    except FileNotFoundError:
        raise ShardError(f"{path} is missing. {advice}") from None
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise ShardError(f"{path} is damaged ({error}). {advice}") from error
