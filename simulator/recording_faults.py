"""Finding channels that were clipped or silent."""

import numpy as np

_FULL_SCALE = 2.0**-14
_LEAST_AT_FULL_SCALE = 3
_LEAST_ON_A_PLATEAU = 16
_SILENCE_DECIBELS = 30


def channel_faults(sound: np.ndarray) -> list[str]:
    """What is wrong with each channel of `sound` (channels, samples). They count from 1."""
    spreads = sound.std(axis=1)
    quietest = np.median(spreads) * 10 ** (-_SILENCE_DECIBELS / 20)
    faults = []
    for index, channel in enumerate(sound):
        if spreads[index] <= quietest or channel.min() == channel.max():
            faults.append(f"channel {index + 1} is silent")
        elif count := _clipped_samples(channel):
            faults.append(f"channel {index + 1} is clipped at {count:,} samples")
    return faults


def _clipped_samples(channel: np.ndarray) -> int:
    """Samples at full scale, or piled up at a lower limit, as after a change of gain."""
    size = np.abs(channel)
    peak = size.max()
    near = size[size > 0.98 * peak]
    at_limit = int(np.count_nonzero(near >= peak * (1 - _FULL_SCALE)))
    if abs(peak - 1) <= _FULL_SCALE and at_limit >= _LEAST_AT_FULL_SCALE:
        return at_limit
    # An unclipped sine spends 6 % as long at the limit as it does in the rest of `near`.
    is_plateau = at_limit >= _LEAST_ON_A_PLATEAU and at_limit > len(near) - at_limit > 0
    return at_limit if is_plateau else 0
