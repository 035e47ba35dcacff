"""What changes from one recording to the next, and how it is applied to a rendered response.

Warmer air shortens every path's delay in proportion, so it stretches the response in time. An
error of the stage is small enough to act through the response's slope along the stage.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from echonlos.simulator import air
from echonlos.simulator.acoustics import LEAD, Acoustics
from echonlos.simulator.simd import SINGLES, kernel, load, store
from echonlos.simulator.windows import kaiser, tap_offsets

TAPS = 24
"""Zeros that `stretch` needs before a response; twice as many must follow it."""
_PHASES = 1024


@dataclass(frozen=True)
class Drift:
    speed: float  # of sound, over the scene's own
    errors: np.ndarray  # (stops,), m along the stage
    gains: np.ndarray  # (stops, microphones), amplitude


def no_drift(acoustics: Acoustics) -> Drift:
    stops, _, microphones, _ = acoustics.shape
    return Drift(1.0, np.zeros(stops), np.ones((stops, microphones)))


def draw_drift(acoustics: Acoustics, rng: np.random.Generator) -> Drift:
    """The drift of one recording."""
    scene, (stops, _, microphones, _) = acoustics.scene, acoustics.shape
    if not scene.drift.enabled:
        return no_drift(acoustics)
    temperature = rng.normal(scene.air.temperature, scene.drift.temperature)
    return Drift(
        air.speed_of_sound(temperature, scene.air.humidity) / scene.air.speed_of_sound,
        rng.normal(0, scene.drift.position, stops),
        10 ** (rng.normal(0, scene.drift.gain, (stops, microphones)) / 20),
    )


def stretch(padded: np.ndarray, speed: float, out: np.ndarray) -> None:
    """Write h(speed * t) to `out`, for responses (channels, TAPS + samples + 2 * TAPS).

    Time counts from the emission. `out` is (channels, samples or more), and each pulse keeps its
    area. The delay is held for 16 samples at a time, which is right to 0.003 samples at 0.2 K.
    """
    samples = padded.shape[1] - 3 * TAPS
    if speed == 1:
        out[:, :samples] = padded[:, TAPS : TAPS + samples]
    else:
        _stretch(padded, speed, samples, _fractional_delays(), out)


@cache
def _fractional_delays() -> np.ndarray:
    """Kaiser-windowed sincs (phases + 1, TAPS), within -45 dB up to 0.42 of the sample rate."""
    offsets = tap_offsets(TAPS, _PHASES)
    return (np.sinc(offsets) * kaiser(offsets, 5.8)).astype(np.float32)


@kernel
def _stretch(
    padded: np.ndarray, speed: float, samples: int, filters: np.ndarray, out: np.ndarray
) -> None:
    width, last = padded.shape[1], np.zeros(SINGLES, np.float32)
    for channel in range(len(padded)):
        for first in range(0, samples, SINGLES):
            time = first + (first + SINGLES / 2 - 0.5 - LEAD) * (speed - 1)
            whole = int(np.floor(time))
            row, start = int((time - whole) * _PHASES + 0.5), whole + TAPS - (TAPS // 2 - 1)
            even = odd = load(filters, 0) * 0
            if 0 <= start <= width - TAPS - SINGLES:
                at = channel * width + start
                for tap in range(0, TAPS, 2):
                    even += load(padded, at + tap) * filters[row, tap]
                    odd += load(padded, at + tap + 1) * filters[row, tap + 1]
            if first + SINGLES <= samples:
                store(out, channel * out.shape[1] + first, (even + odd) * speed)
            else:
                store(last, 0, (even + odd) * speed)
                for k in range(samples - first):
                    out[channel, first + k] = last[k]
