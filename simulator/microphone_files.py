"""Makers' microphone calibration files, in the formats of Dayton and of miniDSP's UMIK-1."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from echonlos.errors import InputError

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?"
_SENSITIVITY = {
    "Dayton": re.compile(rf"\*\s*1000\s*Hz[\s,;\"']+({_NUMBER})", re.IGNORECASE),
    "UMIK-1": re.compile(rf"Sens\s*Factor\s*=\s*({_NUMBER})", re.IGNORECASE),
}
_LARGEST_DEVIATION = 40.0
_LEAST_SPAN = (100.0, 10_000.0)


@dataclass(frozen=True)
class Microphone:
    """What a calibration file says. Each maker states sensitivity against its own reference."""

    response: tuple[tuple[float, float], ...]
    """(Hz, dB) points."""
    sensitivity: float = 0.0
    """dB."""
    maker: str | None = None


def read_microphone(path: Path) -> Microphone:
    """Read rows of frequency and level, and the sensitivity if a heading gives it."""
    try:
        text = path.read_text(encoding="utf-8-sig").replace("\u2212", "-")
    except OSError as error:
        raise InputError(f"cannot read the calibration file {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    points: list[tuple[float, float]] = []
    for number, line in enumerate(text.splitlines(), start=1):
        try:
            point = _point(line)
            if point and point not in points[-1:]:
                points.append(point)
            if len(points) > 1 and points[-1][0] <= points[-2][0]:
                raise InputError(
                    "frequencies must be in rising order, without thousands separators"
                )
        except InputError as error:
            raise InputError(f"{path}, line {number}: {line.strip()[:60]!r}: {error}") from None
    if not points or points[0][0] > _LEAST_SPAN[0] or points[-1][0] < _LEAST_SPAN[1]:
        raise InputError(
            f"{path} should have rows of hertz and decibels from {_LEAST_SPAN[0]:g} to "
            f"{_LEAST_SPAN[1]:g} Hz or wider, as Dayton and UMIK-1 calibration files do"
        )
    response = tuple(points)
    for maker, pattern in _SENSITIVITY.items():
        if match := pattern.search(text):
            return Microphone(response, float(match[1].replace(",", ".")), maker)
    return Microphone(response)


def relative_sensitivities(microphones: Sequence[Microphone]) -> np.ndarray:
    """Each microphone's sensitivity in dB over the mean of those from its maker."""
    levels = np.array([microphone.sensitivity for microphone in microphones])
    makers = np.array([microphone.maker for microphone in microphones])
    return levels - [levels[makers == maker].mean() for maker in makers]


def _point(line: str) -> tuple[float, float] | None:
    """The frequency and level in a row, or None for a heading, a comment or a blank row."""
    line = re.sub(r"""["']""", "", line.replace('","', ";")).strip().strip(",;|").strip()
    # A comma separates the cells only if nothing else does.
    cells = re.split(r"[\s;|]+", line.replace(", ", " ").replace(" ,", " "))
    cells = cells if len(cells) > 1 else line.split(",")
    is_number = [bool(re.fullmatch(_NUMBER, cell, re.IGNORECASE)) for cell in cells]
    if not is_number[0]:
        if re.match(r"[\d.,]+[\s;|,]+[-+]?[\d.]", line):
            raise InputError("write numbers without thousands separators")
        return None
    if not 2 <= len(cells) <= 3 or not all(is_number):
        raise InputError("a row holds hertz, decibels and perhaps degrees, as plain numbers")
    frequency, level = (float(cell.replace(",", ".")) for cell in cells[:2])
    if not 0 < frequency < 1e6 or abs(level) > _LARGEST_DEVIATION:
        raise InputError(f"expected hertz, then a level within {_LARGEST_DEVIATION:g} dB of zero")
    return frequency, level
