"""What the speakers play."""

import numpy as np

from echonlos.simulator.scene import Signal
from echonlos.simulator.windows import fade

_HIGHEST_SHARE = 0.45


def chirp_band(signal: Signal) -> tuple[float, float]:
    """The chirp's first and last frequency in Hz, held below half the sample rate."""
    highest = _HIGHEST_SHARE * signal.sample_rate
    return min(signal.chirp[0], highest), min(signal.chirp[1], highest)


def waveforms(signal: Signal) -> np.ndarray:
    """The excitation, (1 or speakers, samples), at the scene's sample rate.

    The chirp is the paper's equation 1 under a Tukey window, with a peak of one. In sequential
    emission, speaker k starts its waveform at sample k * `signal.samples`.
    """
    if signal.waveforms is not None:
        return np.array(signal.waveforms)
    count = max(round(signal.duration * signal.sample_rate), 4)
    time = np.arange(count) / signal.sample_rate
    first, last = chirp_band(signal)
    chirp = np.sin(2 * np.pi * (first + (last - first) * time / (2 * signal.duration)) * time)
    from_end = np.minimum(np.arange(count), np.arange(count)[::-1]) / (count - 1)
    return (chirp * fade(from_end / max(signal.taper / 2, 1e-12)))[None]
