"""The excitation as a file to play on a real rig."""

import io
from os import PathLike
from pathlib import Path

import numpy as np
import soundfile

from echonlos.errors import InputError
from echonlos.simulator.emission import waveforms
from echonlos.simulator.scene import Scene


def write_excitation(scene: Scene, path: str | PathLike[str]) -> np.ndarray:
    """Write what the speakers play at one stop as a new 32-bit float WAV file.

    It lasts as long as a scan. There is one channel if all speakers play the same at once, and
    otherwise one for each. Returns the samples, (time, channels).
    """
    played = waveforms(scene.signal)[:, : scene.signal.samples]
    channels = max(len(played), scene.slots)
    sound = np.zeros((scene.scan_shape[-1], channels), np.float32)
    for channel in range(channels):
        start = channel % scene.slots * scene.signal.samples
        sound[start : start + played.shape[1], channel] = played[channel % len(played)]
    write_wav(path, sound, scene.signal.sample_rate)
    return sound


def write_wav(path: str | PathLike[str], sound: np.ndarray, sample_rate: int) -> None:
    """Write `sound` (time, channels) as a 32-bit float WAV file that does not exist yet."""
    encoded = io.BytesIO()
    soundfile.write(encoded, sound, sample_rate, "FLOAT", format="WAV")
    try:
        with Path(path).open("xb") as file:
            file.write(encoded.getvalue())
    except FileExistsError:
        raise InputError(f"{path} already exists; choose a new name or remove it") from None
