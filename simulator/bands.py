"""The frequencies at which smooth filters are known: walls, air, directivity and diffraction."""

import numpy as np

from echonlos.simulator.simd import SINGLES

_OCTAVES = 62.5 * 2.0 ** np.arange(8)
_STEP = 4000.0


def band_frequencies(sample_rate: int) -> np.ndarray:
    """At most 16 frequencies in Hz, the last at or above half the sample rate.

    They are octaves up to 8 kHz and lie closer above it, where air absorbs steeply.
    """
    nyquist = sample_rate / 2
    if nyquist <= _OCTAVES[-1]:
        return _OCTAVES[: np.searchsorted(_OCTAVES, nyquist) + 1]
    count = int(np.ceil((nyquist - _OCTAVES[-1]) / _STEP))
    room = SINGLES - len(_OCTAVES)
    spacing = np.linspace if count <= room else np.geomspace
    return np.concatenate([_OCTAVES, spacing(_OCTAVES[-1], nyquist, min(count, room) + 1)[1:]])


def interpolation(bands: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """The matrix (bands, frequencies) that draws straight lines between values at `bands`."""
    return np.array([np.interp(frequencies, bands, row) for row in np.eye(len(bands))], np.float32)


def padded(by_band: np.ndarray) -> np.ndarray:
    """`by_band` (..., bands) as float32 rows of one whole vector each."""
    rows = np.zeros((*by_band.shape[:-1], SINGLES), np.float32)
    rows[..., : by_band.shape[-1]] = by_band
    return rows
