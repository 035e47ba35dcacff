"""A scan's difference from its empty scan as 16-bit integers, where the noise hides the error."""

import numpy as np

from echonlos.jit import kernel
from echonlos.simulator.scene import Scene

_LARGEST = 32_766
_MARGIN = 20.0
"""Decibels of rounding error under the self-noise: 10 in every octave, and 10 for its shape."""


def largest_step(scene: Scene) -> float:
    """The coarsest step, in pascals, whose rounding error the microphones' self-noise hides.

    Rounding adds white noise with an RMS of step / sqrt(12).
    """
    if not scene.noise.enabled:
        return 0.0
    gain = min([0.0, *scene.rig.microphone_gains])
    return float(np.sqrt(12) * 20e-6 * 10 ** ((scene.noise.microphone + gain - _MARGIN) / 20))


def quantise(
    echoes: np.ndarray, empty: np.ndarray, step: float, out: np.ndarray
) -> np.ndarray | None:
    """Fill `out` (int16) so that `empty + scale[..., None] * out` is `echoes`; return the scale.

    Returns None if a channel would need steps coarser than `step`, or is not finite.
    """
    rows = (-1, echoes.shape[-1])
    scale = np.empty(echoes.shape[:-1], np.float32)
    reference = empty.reshape(rows)
    reference.flags.writeable = False  # One signature to compile, whoever made the array.
    fits = quantise_rows(
        echoes.reshape(rows), reference, step, out.reshape(rows), scale.reshape(-1)
    )
    return scale if fits else None


@kernel()
def quantise_rows(
    echoes: np.ndarray, empty: np.ndarray, step: float, out: np.ndarray, scale: np.ndarray
) -> bool:
    """The kernel of `quantise`, on (channels, samples)."""
    difference = np.empty(echoes.shape[1], np.float32)
    bits = difference.view(np.int32)
    peak = np.empty(1, np.float32)
    for row in range(len(echoes)):
        for sample in range(len(difference)):
            difference[sample] = echoes[row, sample] - empty[row, sample]
        # Without their sign, floats sort as their bits do, NaN highest; and this loop vectorises.
        highest = np.int32(0)
        for sample in range(len(difference)):
            highest = max(highest, np.int32(bits[sample] & 0x7FFFFFFF))
        peak.view(np.int32)[0] = highest
        if not peak[0] <= step * _LARGEST:
            return False
        scale[row] = max(peak[0] / _LARGEST, 1e-30)
        factor = np.float32(1) / scale[row]
        for sample in range(len(difference)):
            out[row, sample] = np.int32(np.rint(difference[sample] * factor))
    return True
