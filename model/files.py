"""Reading and writing the files of runs and feature folders."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from echonlos.errors import InputError

VERSION = 2
RUN_CARD = "run.json"


def write_whole(path: Path, content: bytes) -> None:
    """Replace `path` in one step, so that a kill or a full disk leaves the old file intact."""
    draft = path.with_name(f".{path.name}.partial")
    try:
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_card(path: Path, card: dict[str, Any]) -> None:
    """Write `card` as JSON, with the format's version."""
    write_whole(path, (json.dumps({"version": VERSION} | card, indent=1) + "\n").encode())


def read_card(path: Path) -> dict[str, Any]:
    """What `write_card` wrote, in this release or an earlier one, as it would write it now."""
    with damage_explained(path):
        card: dict[str, Any] = json.loads(path.read_bytes())
        version = card["version"]
    if version not in range(1, VERSION + 1):
        raise InputError(f"{path} has format version {version}; this release reads 1 to {VERSION}")
    if version == 1 and card.get("size") == "small" and card.get("model") != "focused":
        card["size"] = "small-v1"
    return card


@contextmanager
def damage_explained(path: Path, *errors: type[Exception]) -> Iterator[None]:
    """Turn a failure to make sense of `path` into one message."""
    errors += ValueError, LookupError, TypeError, EOFError
    try:
        yield
    except InputError:
        raise
    except errors as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is damaged ({cause}); restore it from a copy") from error
