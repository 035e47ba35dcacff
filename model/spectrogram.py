"""The input of the paper's models: each channel's echo, in groups, as a spectrogram."""

import math

import numpy as np
import torch
from torch import Tensor

from echonlos.simulator.scene import Scene

WINDOW = 64
MOST_GROUPS = 8
STEPS_PER_DECIBEL = 2
FLOOR = -100.0
"""The level of code 0, in dB over the RMS of the whole recording."""


def channels(scene: Scene, sound: np.ndarray, seconds: float) -> np.ndarray:
    """The first `seconds` after each emission in `sound`, `grouped`."""
    signal = scene.signal
    length = max(round(seconds * signal.sample_rate), WINDOW)
    start = max(round(signal.latency * signal.sample_rate), 0)
    return grouped(sound.reshape(-1, signal.samples)[:, start : start + length], length)


def grouped(traces: np.ndarray, least: int = WINDOW) -> np.ndarray:
    """`traces` (..., samples) as (groups, members, samples), padded to `least` samples.

    Neighbouring channels form up to eight groups, a power of two, so that on the default rig a
    group is one stop's vertical line. Silent channels fill the last groups.
    """
    heard = traces.reshape(math.prod(traces.shape[:-1]), traces.shape[-1])
    groups = min(MOST_GROUPS, 2 ** (len(heard).bit_length() - 1))
    padded = np.pad(heard, ((0, -len(heard) % groups), (0, max(least - heard.shape[1], 0))))
    return padded.reshape(groups, -1, padded.shape[1])


def levels(waves: Tensor, fft: int, hop: int) -> Tensor:
    """Spectrograms (..., fft // 2, frames) of `waves` (..., samples), without their DC row.

    The values are codes from 0 to 255 on a decibel scale, not yet rounded.
    """
    window = torch.hann_window(WINDOW, device=waves.device)
    frames = waves.float().unfold(-1, WINDOW, hop) * (window / window.square().sum().sqrt())
    spectra = torch.fft.rfft(frames, fft)[..., 1:]
    power = spectra.real.square().addcmul_(spectra.imag, spectra.imag).clamp_(min=1e-30)
    codes = power.log10_().mul_(10 * STEPS_PER_DECIBEL).sub_(FLOOR * STEPS_PER_DECIBEL)
    return codes.clamp_(0, 255).transpose(-1, -2)
