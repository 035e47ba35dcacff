"""Which files make up a recorded scan, and how their names are read."""

import glob
import re
from dataclasses import dataclass
from pathlib import Path

from echonlos.errors import InputError, suggestion
from echonlos.simulator.scan import EMPTY_LABEL

AUDIO_SUFFIXES = (".wav", ".flac", ".npy")
AUTHORS_AUDIO = "wave.npy"
AUTHORS_DEPTH = "gt_depth_gray_image.png"

_NOT_AUDIO = re.compile(r"(^|[-_. ])(depth|mask|bbox)$", re.IGNORECASE)
_NUMBERING = re.compile(r"[-_. ()\d]+$")
_NAMELESS = {"", "stop", "scan", "wave", "echoes"}


@dataclass(frozen=True)
class Entry:
    """The files of one scan. Audio is one file for the scan, or one for each stop in order."""

    name: str
    audio: tuple[Path, ...]
    empty: tuple[Path, ...]
    depth: Path | None
    mask: Path | None
    label: str
    group: str | None = None


def visible(folder: Path) -> list[Path]:
    """What a folder holds, but for hidden files, in natural order."""
    paths = (path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX")))
    return sorted(paths, key=_natural)


def is_audio(path: Path) -> bool:
    """Whether the name of a file marks it as audio."""
    return path.suffix.lower() in AUDIO_SUFFIXES and not _NOT_AUDIO.search(path.stem)


def audio_files(path: Path) -> tuple[Path, ...]:
    """The audio that `path` names: a file, the files in a folder, or those matching a `*`."""
    if path.is_file():
        return (path,)
    if path.is_dir():
        found = [file for file in visible(path) if not is_empty_scan(file)]
    else:
        found = sorted(
            map(Path, glob.glob(glob.escape(str(path)).replace("[*]", "*"))), key=_natural
        )
    if files := tuple(file for file in found if is_audio(file)):
        return files
    near = [file.name for file in visible(path.parent)] if path.parent.is_dir() else []
    hint = "" if path.is_dir() else suggestion(path.name, near)
    raise InputError(f"there is no WAV, FLAC or NPY audio at {path}.{hint}")


def is_empty_scan(path: Path) -> bool:
    """Whether a file or folder is named as an empty scan: `empty`, `Empty-02.wav`."""
    return _unnumbered(path).lower() == EMPTY_LABEL


def class_name(path: Path) -> str:
    """The label that a name gives: `chair` for `chair-03.wav`, and for `chair/03/WAVE.npy`."""
    for part in (path, *path.absolute().parents):
        name = _unnumbered(part)
        if name.lower() not in _NAMELESS and "*" not in name:
            return EMPTY_LABEL if name.lower() == EMPTY_LABEL else name
    return "recorded"


def _unnumbered(path: Path) -> str:
    return _NUMBERING.sub("", path.stem if is_audio(path) else path.name)


def _natural(path: Path) -> list[str | int]:
    """A sort key under which `stop2` comes before `stop10`."""
    parts = re.split(r"(\d+)", str(path).lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
