"""A CSV manifest of recordings, one scan a row."""

import csv
import io
from difflib import get_close_matches
from pathlib import Path

from echonlos.errors import InputError
from echonlos.simulator.recording_files import Entry, audio_files, class_name

COLUMNS = ("audio", "empty", "depth", "mask", "label", "group")
_DELIMITERS = ",;\t|"
_NO_FILE = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}

_Row = tuple[int, list[str]]


def read_list(path: Path) -> list[Entry]:
    """The scans that a manifest lists. Its paths count from the manifest's own folder."""
    header, rows = _table(path)
    entries: dict[tuple[Path, ...], Entry] = {}
    for line, cells in rows:
        try:
            if any(cells[len(header) :]):
                raise InputError(f"{len(cells)} values under a header of {len(header)}")
            entry = _entry(path.parent, dict(zip(header, cells, strict=False)))
            if entry.audio in entries:
                raise InputError(f"'{entry.name}' is listed twice")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        entries[entry.audio] = entry
    return list(entries.values())


def _table(path: Path) -> tuple[list[str], list[_Row]]:
    """The header, which is the first row with an `audio` cell, and the filled rows below it."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save the manifest as CSV UTF-8") from error
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
        for position, (line, cells) in enumerate(rows):
            header = [cell.lower() for cell in cells]
            if "audio" in header:
                _check_header(f"{path}, line {line}", header)
                below = rows[position + 1 :]
                return header, [row for row in below if any(row[1]) and row[1] != cells]
    raise InputError(f"{path} has no header with 'audio'; the columns are {', '.join(COLUMNS)}")


def _check_header(where: str, header: list[str]) -> None:
    """Refuse a column given twice, or one that looks like a slip for a column that is absent."""
    absent = [column for column in COLUMNS if column not in header]
    for name in header:
        if name in COLUMNS and header.count(name) > 1:
            raise InputError(f"{where}: there are two '{name}' columns")
        near = [column for column in absent if column in name] or get_close_matches(
            name, absent, cutoff=0.7
        )
        if near:
            raise InputError(f"{where}: unknown column '{name}'. Did you mean '{near[0]}'?")


def _entry(folder: Path, row: dict[str, str]) -> Entry:
    def located(column: str) -> Path | None:
        cell = row.get(column, "")
        return None if cell.lower() in _NO_FILE else folder / cell.replace("\\", "/")

    def existing(column: str) -> Path | None:
        path = located(column)
        if path and not path.is_file():
            raise InputError(f"{column}: there is no file {path}")
        return path

    audio, empty = located("audio"), located("empty")
    if audio is None:
        raise InputError("the audio cell is blank")
    return Entry(
        name=row["audio"].replace("\\", "/"),
        audio=audio_files(audio),
        empty=audio_files(empty) if empty else (),
        depth=existing("depth"),
        mask=existing("mask"),
        label=row.get("label") or class_name(audio),
        group=row.get("group") or None,
    )
