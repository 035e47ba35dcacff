"""Reading recorded audio from WAV, FLAC and NPY files, one stop at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile

from echonlos.errors import InputError
from echonlos.simulator.recording_files import AUTHORS_AUDIO
from echonlos.simulator.scene import MAX_SCAN_SAMPLES, Scene

AUTHORS_RATE = 48_000


@dataclass(frozen=True)
class Take:
    """The sound of one stop, as it lies in a file."""

    source: str
    """The file, and the stop if it holds several."""
    sound: np.ndarray
    """(microphones, samples) float32, with full scale at 1."""
    sample_rate: int


def holds_one_stop(path: Path, scene: Scene) -> bool:
    """Whether a file has one channel for each microphone, where a scan has several stops."""
    stops, microphones, _ = scene.scan_shape
    shape = read_array(path).shape if _is_array(path) else (_header(path).channels, np.inf)
    channels = min(shape) if len(shape) == 2 else 1
    return stops > 1 and len(shape) < 3 and channels == microphones


def read_takes(files: tuple[Path, ...], scene: Scene, array_rate: int | None) -> Iterator[Take]:
    """The stops of a scan, from one file or from one for each stop.

    NPY files carry no sample rate: theirs is `array_rate`, or else the scene's.
    """
    stops, microphones, _ = scene.scan_shape
    if len(files) not in (1, stops):
        raise InputError(
            f"{files[0].parent} has {len(files)} audio files, {files[0].name} to "
            f"{files[-1].name}, but the scene's rig has {stops} stops"
        )
    wanted = stops // len(files) * microphones
    for path in files:
        if _is_array(path):
            channels, rate = _array_channels(path, scene, array_rate)
        else:
            _check_size(path, _header(path).frames * _header(path).channels)
            channels, rate = _sound_channels(path)
        if len(channels) != wanted:
            raise InputError(
                f"{path} has {len(channels)} channels, but the scene's rig needs {microphones} in "
                f"a file for each stop, or {stops * microphones} in a file for the whole scan"
            )
        for stop, sound in enumerate(np.split(channels, wanted // microphones)):
            yield Take(
                f"{path}, stop {stop + 1}" if wanted > microphones else str(path), sound, rate
            )


def read_array(path: Path) -> np.ndarray:
    """The numbers in an NPY file, mapped into memory. Pickled objects are refused."""
    try:
        array: np.ndarray = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {path} as an NPY array of numbers: {error}") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    _check_size(path, array.size)
    return array


def _is_array(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def _check_size(path: Path, samples: int) -> None:
    if not 0 < samples <= MAX_SCAN_SAMPLES:
        raise InputError(f"{path} has {samples:,} samples; a file takes 1 to {MAX_SCAN_SAMPLES:,}")


def _header(path: Path) -> soundfile._SoundFileInfo:
    try:
        return soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {path}: {error.error_string}") from error


def _sound_channels(path: Path) -> tuple[np.ndarray, int]:
    try:
        frames, rate = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {path}: {error.error_string}") from error
    return np.ascontiguousarray(frames.T), rate


def _array_channels(path: Path, scene: Scene, rate: int | None) -> tuple[np.ndarray, int]:
    """An array as (channels, samples). Time is its longest axis; stops come before microphones."""
    array = read_array(path)
    if not 1 <= array.ndim <= 3:
        raise InputError(f"{path} has shape {array.shape}, not (stops, microphones, samples)")
    array = np.moveaxis(array, array.ndim - 1 - int(np.argmax(array.shape[::-1])), -1)
    if array.ndim == 3 and array.shape[:2] != scene.scan_shape[:2]:
        raise InputError(
            f"{path} has {array.shape[0]} stops of {array.shape[1]} microphones, but the scene's "
            f"rig has {scene.scan_shape[0]} of {scene.scan_shape[1]}"
        )
    if path.name.lower() == AUTHORS_AUDIO:
        rate = rate or AUTHORS_RATE
        if scene.signal.emission != "sequential":
            raise InputError(
                f"{path} is in the layout of the paper's authors, whose speakers play one after "
                'another. Give a scene with signal.emission = "sequential" and signal.recording = '
                f"{array.shape[-1] / scene.rig.shape[1] / rate:g}"
            )
    channels = np.array(array.reshape(-1, array.shape[-1]), np.float32, order="C")
    if array.dtype.kind in "iu":
        limits = np.iinfo(array.dtype)
        half_range = (limits.max - limits.min + 1) / 2
        channels = (channels - (limits.min + half_range)) / half_range
    return channels, rate or scene.signal.sample_rate
