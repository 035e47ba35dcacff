"""Backprojection: the adjoint of single scattering, for any rig and emission mode.

With P the spectrum of a pulse, k the wavenumber and r the length of a leg to the point x,

    image(x) = sum over k, stops, speakers, microphones of P(k) exp(i k (r_speaker + r_microphone)).

Speakers that play one waveform together share one P, so their sum is the rig's fixed beam. The sum
over speakers and the sum over microphones then factor, and cost their counts added, not multiplied.
They are taken once for each slab of neighbouring slices. Across a slab only the mean path changes,
and slabs are thin enough that this errs by at most a sixth of the middle wavelength, RMS.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import fft

from echonlos.model import beamforming
from echonlos.model.pulses import band
from echonlos.simulator import rig, transducers
from echonlos.simulator.scene import Scene
from echonlos.simulator.simd import SINGLES
from echonlos.simulator.windows import fade

_SLAB_ERROR = 1 / 6
_GUARD_CELLS = 10
_WEAKEST_RESPONSE = 0.03


@dataclass(frozen=True, eq=False)
class Aperture:
    """The rig as the object sees it: positions (legs, stops, count, 3), in metres.

    The first leg is straight, or by the relay wall. A second leg also bounces off the floor.
    """

    scene: Scene
    speakers: np.ndarray
    microphones: np.ndarray

    @property
    def views(self) -> int:
        """How many images there are: one for each number of floor bounces."""
        return 2 * len(self.speakers) - 1


def aperture(scene: Scene, relay: bool, floor: bool) -> Aperture:
    """The rig, mirrored in the `relay` wall or not, with or without its image in the `floor`."""
    mirrors = np.array([[1, 1, 1], [1, 1, -1]])[: 1 + floor] * [-1 if relay else 1, 1, 1]
    speakers, microphones = (
        (mirrors[:, None, None] * side(scene.rig).positions).astype(np.float32)
        for side in (rig.speakers, rig.microphones)
    )
    return Aperture(scene, speakers, microphones)


def backproject(
    array: Aperture, pulses: np.ndarray, points: np.ndarray, bands: np.ndarray
) -> np.ndarray:
    """Complex images, (views, bands, slices, ...), of `pulses` (stops, sources, microphones, lags).

    `points` is (slices, ..., 3), evenly spaced along straight lines on its first axis. `bands` is
    (bands, 3): the frequencies at which each band's window starts, peaks and ends, in Hz. A point
    that returns each leg's pulse with height h has an image of phase zero, in proportion to h.
    """
    lines = points.reshape(len(points), -1, 3)
    count = lines.shape[1]
    columns = np.pad(lines.swapaxes(1, 2), [(0, 0), (0, 0), (0, -count % SINGLES)], "edge")
    columns = np.ascontiguousarray(columns, np.float32)
    paths = _mean_paths(array, columns)
    parts = np.empty((2, array.views, len(bands), len(lines), columns.shape[-1]), np.float32)
    for slab in np.array_split(np.arange(len(lines)), _slab_count(array, lines, bands)):
        middle = slab[len(slab) // 2]
        beyond = paths[:, slab] - paths[:, middle, None]
        sides = array.speakers, array.microphones
        shortest, longest = beamforming.path_span(*sides, columns[middle])
        start, end = shortest + beyond.min(), longest + beyond.max()
        spectra, frequencies, start = _gated(array.scene, pulses, start, end, bands)
        lowest, second = frequencies[:2] / array.scene.air.speed_of_sound
        beams = beamforming.beams(spectra, *sides, columns[middle], start, lowest, second - lowest)
        windows, beyond = _windows(bands, frequencies), np.ascontiguousarray(beyond)
        beamforming.slices(beams, windows, beyond, lowest, second - lowest, parts, slab[0])
    images = np.empty((*parts.shape[1:-1], count), np.complex64)
    images.real, images.imag = parts[..., :count]
    return images.reshape(*images.shape[:2], *points.shape[:-1])


def _mean_paths(array: Aperture, columns: np.ndarray) -> np.ndarray:
    """The mean length of each view's paths by way of the points, (views, slices, lines)."""
    by_leg = [
        beamforming.mean_distances(speakers.reshape(-1, 3), columns)
        + beamforming.mean_distances(microphones.reshape(-1, 3), columns)
        for speakers, microphones in zip(array.speakers, array.microphones, strict=True)
    ]
    if len(by_leg) == 2:
        by_leg.insert(1, (by_leg[0] + by_leg[1]) / 2)
    return np.array(by_leg)


def _legs(positions: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Lengths (legs, transducers, points) from `positions` to `points` (points, 3)."""
    places = positions.reshape(len(positions), -1, 3).astype(float)
    squares = (
        np.sum(places**2, axis=-1)[..., None] + np.sum(points**2, axis=-1) - 2 * places @ points.T
    )
    return np.sqrt(np.maximum(squares, 0))


def _slab_count(array: Aperture, lines: np.ndarray, bands: np.ndarray) -> int:
    probes = lines[:, np.linspace(0, lines.shape[1] - 1, 14).astype(int)]
    variance = sum(
        np.var(_legs(side, probes[-1]) - _legs(side, probes[0]), axis=1).mean(axis=1).max()
        for side in (array.speakers, array.microphones)
    )
    wavelength = array.scene.air.speed_of_sound / np.mean([bands.min(), bands.max()])
    return int(np.clip(np.ceil(np.sqrt(variance) / 2 / (_SLAB_ERROR * wavelength)), 1, len(lines)))


def _gated(
    scene: Scene, pulses: np.ndarray, start: float, end: float, bands: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """Equalised spectra of the paths from `start` to `end`, their frequencies, and their origin."""
    rate, speed = scene.signal.sample_rate, scene.air.speed_of_sound
    low, high = band(scene.signal)
    guard = int(min(_GUARD_CELLS * rate / (high - low), 512))
    first = int(start / speed * rate) - guard
    size = fft.next_fast_len(int(end / speed * rate) + guard - first, real=True)
    gate = np.zeros((*pulses.shape[:-1], size), np.float32)
    held = pulses[..., max(first, 0) : first + size]
    gate[..., max(-first, 0) :][..., : held.shape[-1]] = held
    rise = fade(np.linspace(0, 1, guard // 2))
    gate[..., : len(rise)] *= rise
    gate[..., size - len(rise) :] *= rise[::-1]
    lowest = min(int(bands.min() / rate * size), size // 2 - 1)
    bins = np.arange(lowest, np.clip(int(bands.max() / rate * size), lowest + 1, size // 2) + 1)
    frequencies = bins * rate / size
    grid, inverse, gains = _equaliser(scene)
    spectra = fft.rfft(gate)[..., bins] * (np.interp(frequencies, grid, inverse) * gains).astype(
        np.complex64
    )
    return np.ascontiguousarray(spectra), frequencies, first / rate * speed


@lru_cache(maxsize=8)
def _equaliser(scene: Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frequencies, the inverse of the chain's response there, and of its gains by channel."""
    grid = np.linspace(0, scene.signal.sample_rate / 2, 2049)
    response = transducers.response(scene, grid)
    power = np.abs(response) ** 2
    inverse = response.conj() / (power + _WEAKEST_RESPONSE**2 * power.max())
    decibels = np.array(scene.rig.microphone_gains or [0.0])[:, None]
    if scene.slots > 1 or len(scene.signal.waveforms or ()) > 1:
        decibels = decibels + np.array(scene.rig.speaker_gains or [0.0])[:, None, None]
    gains = 10 ** ((decibels - decibels.max()) / 20)
    return grid, inverse, gains / (gains**2 + _WEAKEST_RESPONSE**2)


def _windows(bands: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """(bands, frequencies): raised cosines that each sum to one."""
    ramps = np.array([np.interp(frequencies, corners, [0, 1, 0]) for corners in bands])
    windows = fade(ramps)
    return (windows / np.maximum(windows.sum(axis=1, keepdims=True), 1e-9)).astype(np.float32)
