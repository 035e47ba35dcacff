"""Smooth windows, for fading a signal or a band and for delaying by a fraction of a sample."""

import numpy as np


def fade(share: np.ndarray) -> np.ndarray:
    """A raised cosine: zero up to a `share` of 0, and one from 1 on."""
    return np.asarray(np.sin(np.pi / 2 * np.clip(share, 0, 1)) ** 2)


def tap_offsets(taps: int, phases: int) -> np.ndarray:
    """Samples from a filter's centre to its taps, (phases + 1, taps), for delays from 0 to 1."""
    return np.arange(taps) - (taps // 2 - 1) - np.linspace(0, 1, phases + 1)[:, None]


def kaiser(offsets: np.ndarray, beta: float) -> np.ndarray:
    """Kaiser's window at `offsets` (..., taps), as wide as there are taps."""
    inside = np.maximum(1 - (2 * offsets / offsets.shape[-1]) ** 2, 0)
    return np.asarray(np.i0(beta * np.sqrt(inside)) / np.i0(beta))
