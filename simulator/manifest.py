"""A dataset's `dataset.json`: what the folder holds, and how it was made."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from echonlos.errors import InputError
from echonlos.simulator.scene import Scene
from echonlos.simulator.scene_file import scene_from_dict

FORMAT_VERSION = 1
FILE_NAME = "dataset.json"


@dataclass(frozen=True)
class Origin:
    """What a dataset is made from. Every shard carries it too."""

    scene: Scene
    description: dict[str, Any]
    """Plain JSON data: the seed and objects of a render, or the source of an import."""

    @cached_property
    def text(self) -> str:
        """The scene and the description as JSON."""
        fields = {"scene": self.scene.model_dump(), "description": self.description}
        return json.dumps(fields, sort_keys=True)

    @cached_property
    def key(self) -> str:
        """A hash that tells one job's shards from another's."""
        return xxhash.xxh3_128_hexdigest(self.text.encode())


@dataclass(frozen=True)
class Manifest:
    """The origin and size of a dataset, finished or not."""

    origin: Origin
    key: str
    """The origin's key when it was written; a later release may know more settings."""
    scans: int
    shards: int


def write_manifest(folder: Path, origin: Origin, scans: int, shards: int) -> None:
    """Write the manifest of `folder`, whole or not at all."""
    fields = {"format_version": FORMAT_VERSION, "key": origin.key, "scans": scans, "shards": shards}
    partial = folder / f".{FILE_NAME}.partial"
    partial.write_text(json.dumps(fields | json.loads(origin.text), indent=1), encoding="utf-8")
    partial.replace(folder / FILE_NAME)


def read_manifest(folder: Path) -> Manifest:
    """The manifest of the dataset in `folder`."""
    path = folder / FILE_NAME
    if not folder.exists():
        raise InputError(f"there is no dataset at {folder}: no such folder")
    if not folder.is_dir():
        raise InputError(f"{folder} is a file; give the folder of a dataset")
    if not path.exists():
        raise InputError(f"{folder} is not a dataset: it has no {FILE_NAME}")
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
        if fields["format_version"] != FORMAT_VERSION:
            raise InputError(
                f"it has format version {fields['format_version']}, and this release reads "
                f"version {FORMAT_VERSION}; upgrade echonlos-sim"
            )
        origin = Origin(scene_from_dict(fields["scene"]), dict(fields["description"]))
        return Manifest(origin, fields["key"], int(fields["scans"]), int(fields["shards"]))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {type(error).__name__}: {error}") from error
