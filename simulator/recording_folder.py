"""The scans in a folder of recordings, found by the names and shapes of its files."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from echonlos.errors import InputError
from echonlos.simulator.recording_audio import holds_one_stop
from echonlos.simulator.recording_files import (
    AUTHORS_DEPTH,
    Entry,
    audio_files,
    class_name,
    is_audio,
    is_empty_scan,
    visible,
)
from echonlos.simulator.scan import EMPTY_LABEL
from echonlos.simulator.scene import Scene


def find_scans(root: Path, scene: Scene) -> list[Entry]:
    """Every scan under `root`, each with the nearest empty scan in its folder or above.

    Of several empty scans in one folder the first serves the others. Those others, and an empty
    scan that serves nothing, are scans in their own right, labelled "empty".
    """
    entries = list(_walk(root, root, scene, ()))
    in_use = {entry.empty for entry in entries if entry.empty != entry.audio}
    return [
        replace(entry, empty=()) if entry.empty == entry.audio else entry
        for entry in entries
        if entry.audio not in in_use
    ]


def _walk(root: Path, folder: Path, scene: Scene, empty: tuple[Path, ...]) -> Iterator[Entry]:
    contents = visible(folder)
    files = [path for path in contents if is_audio(path)]
    folders = [path for path in contents if path.is_dir()]
    if any(folder.resolve().is_relative_to(child.resolve()) for child in folders):
        raise InputError(f"{folder} holds a link to itself or to a folder above it")
    empties = _scans([path for path in files if is_empty_scan(path)], scene)
    for child in filter(is_empty_scan, folders):
        empties += _scans(list(filter(is_audio, visible(child))), scene) or [
            audio_files(take) for take in visible(child) if take.is_dir()
        ]
    others = _scans([path for path in files if not is_empty_scan(path)], scene)
    empty = empties[0] if empties else empty
    for audio in empties + others:
        place = audio[0] if len(audio) == 1 else audio[0].parent
        is_alone = others == [audio]
        yield Entry(
            name=place.relative_to(root).as_posix(),
            audio=audio,
            empty=empty,
            depth=_label_file(contents, place, "depth", is_alone),
            mask=_label_file(contents, place, "mask", is_alone),
            label=EMPTY_LABEL if audio in empties else class_name(place),
        )
    for child in folders:
        if not is_empty_scan(child):
            yield from _walk(root, child, scene, empty)


def _scans(files: list[Path], scene: Scene) -> list[tuple[Path, ...]]:
    """The audio files of one folder as scans: together the stops of one, or each a whole scan."""
    if any(holds_one_stop(file, scene) for file in files):
        return [tuple(files)]
    return [(file,) for file in files]


def _label_file(contents: list[Path], place: Path, kind: str, is_alone: bool) -> Path | None:
    """`NAME.depth.png` beside `NAME.wav`, or plain `depth.png` beside a folder's only scan."""
    prefix = f"({re.escape(place.stem)}[-_. ]){'?' if is_alone else ''}"
    pattern = rf"{prefix}{kind}\.(png|npy)"
    if kind == "depth" and is_alone:
        pattern += f"|{re.escape(AUTHORS_DEPTH)}"
    found = [path for path in contents if re.fullmatch(pattern, path.name, re.IGNORECASE)]
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1].name} could be the {kind}; keep one")
    return found[0] if found else None
