"""Taking the empty room out of a scan, although the two recordings have drifted apart.

With e the empty room's impulse response, a channel of the scan holds

    gain * e(t (1 + stretch) + delay(t)) * (1 + level(t)) + the object's echo.

Temperature sets one `stretch` for the whole scan, and each channel has its `gain`. An error in the
stage's position moves each path by its own small `delay`, and a changed wall alters its `level`;
both are fitted over short blocks, shared by the channels of a stop. The fit is least squares, each
block weighted by what it leaves, so that the object's echo does not pull on it. It stops being true
where the temperature differs from place to place, or the rig has moved by more than a millimetre.
"""

from functools import cache

import numpy as np
from scipy import fft, ndimage

from echonlos.jit import kernel
from echonlos.model.pulses import pulses, recordings
from echonlos.simulator.scene import Scene
from echonlos.simulator.windows import kaiser, tap_offsets

MAX_STRETCH = 0.015
"""The largest relative change in the speed of sound that is found: about 9 K."""

_BLOCK = 16
_SEARCH_BLOCK = 128
_UPSAMPLING = 8
_TAPS = 32
_PHASES = 1024
_PASSES = 3
_DELAY_SPREAD = 2e-6  # s; a stage error of 0.3 mm, there and back
_GAIN_SPREAD = 0.5
_SMOOTHING = (0.5, 1.0, 0.5)


def subtract_empty(scene: Scene, echoes: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """`echoes` less the empty scan, with drift undone: in pascals, of the same shape."""
    scan, room = (pulses(scene, each, scene.signal.samples) for each in (echoes, empty))
    return echoes - empty - recordings(scene, drifted(scene, room, scan) - room)


def subtract_start(
    scene: Scene, echoes: np.ndarray, empty: np.ndarray, seconds: float
) -> tuple[Scene, np.ndarray]:
    """`subtract_empty` on the first `seconds` of each recording, with the scene that fits it."""
    signal = scene.signal.model_copy(update={"recording": min(seconds, scene.signal.recording)})
    short = scene.model_copy(update={"signal": signal})
    echoes, empty = (
        sound.reshape(-1, scene.signal.samples)[:, : signal.samples].reshape(short.scan_shape)
        for sound in (echoes, empty)
    )
    return short, subtract_empty(short, echoes, empty)


def drifted(
    scene: Scene, room: np.ndarray, scan: np.ndarray, level_spread: float = 0.003
) -> np.ndarray:
    """The `room` as it was when `scan` was taken. Both are `pulses`, and so is the result.

    `level_spread` is how far the level of one path may differ between the two, as a share.
    """
    scale = float(np.abs(room).max())
    if scale == 0:
        return room
    shape = room.shape
    room, scan = _in_blocks(room, 1 / scale), _in_blocks(scan, 1 / scale)
    times = (np.arange(room.shape[-1] // _BLOCK) + 0.5) * _BLOCK
    stretch = _rough_stretch(room, scan)
    for _ in range(2):
        value, slope = _stretched(room, stretch, _interpolators())
        products = _block_products(scan, value, slope)
        gains, extra, noise = _fit_channels(products, times)
        stretch += extra
    rv, rs, vv, vs, ss, _ = products
    level_error = rv - gains * vv - extra * times * vs
    delay_error = rs - gains * vs - extra * times * ss
    levels = _fit_blocks(level_error, vv, noise, level_spread)
    delays = _fit_blocks(delay_error, ss, noise, _DELAY_SPREAD * scene.signal.sample_rate)
    value *= _by_sample(levels) + (1 + gains).astype(np.float32)
    slope *= _by_sample(delays + extra * times)
    value += slope
    return (value * np.float32(scale))[..., : shape[-1]].reshape(shape)


def _in_blocks(responses: np.ndarray, factor: float) -> np.ndarray:
    """Scaled, as (stops, channels, samples), and padded to whole blocks."""
    stops, lags = len(responses), responses.shape[-1]
    channels = responses.reshape(stops, -1, lags)
    padded = np.zeros((*channels.shape[:2], -(-lags // _SEARCH_BLOCK) * _SEARCH_BLOCK), np.float32)
    np.multiply(channels, np.float32(factor), out=padded[..., :lags])
    return padded


def _rough_stretch(room: np.ndarray, scan: np.ndarray) -> float:
    """The stretch that best lines up the two, block by block, to a part of a sample."""
    blocks = room.shape[-1] // _SEARCH_BLOCK
    every = -(-room.shape[0] * room.shape[1] // 24)
    first, second = (
        fft.rfft(each.reshape(-1, blocks, _SEARCH_BLOCK)[::every]) for each in (room, scan)
    )
    emphasis = np.arange(first.shape[-1]) ** 2
    cross = np.sum(first * second.conj(), axis=0) * emphasis
    power = np.sum(np.abs(first) ** 2 + np.abs(second) ** 2, axis=0) @ emphasis
    likeness = fft.irfft(cross, _SEARCH_BLOCK * _UPSAMPLING) / (
        power[:, None] + 1e-9 * power.max() + 1e-30
    )
    step = 0.25 / room.shape[-1]
    reach = int(MAX_STRETCH / step)
    stretches = np.arange(-reach, reach + 1) * step
    shifts = stretches[:, None] * (np.arange(blocks) + 0.5) * _SEARCH_BLOCK
    scores = likeness[
        np.arange(blocks), np.rint(shifts * _UPSAMPLING).astype(int) % len(likeness.T)
    ]
    scores = np.sum(scores * (np.abs(shifts) < _SEARCH_BLOCK / 2), axis=1)
    return float(stretches[np.argmax(scores * (1 - np.abs(stretches)))])


def _fit_channels(products: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, float, np.ndarray]:
    """Each channel's gain less one, the stretch that is still missing, and the power left."""
    rv, rs, vv, vs, ss, rr = products
    gains, extra = np.zeros((*rv.shape[:2], 1)), 0.0
    for _ in range(_PASSES):
        delays = extra * times
        left = rr + gains * (gains * vv - 2 * rv) + delays * (delays * ss - 2 * rs + 2 * gains * vs)
        noise = _smoothed(np.maximum(left, 0) + 1e-7 * vv + 1e-16) / (2 * _BLOCK * rv.shape[1])
        weights = 1 / noise
        gains = np.sum((rv - delays * vs) * weights, axis=2, keepdims=True) / (
            np.sum(vv * weights, axis=2, keepdims=True) + _GAIN_SPREAD**-2
        )
        weights = weights * times
        extra = np.sum((rs - gains * vs) * weights) / (
            np.sum(ss * weights * times) + MAX_STRETCH**-2
        )
    return gains, float(extra), noise


def _fit_blocks(
    error: np.ndarray, energy: np.ndarray, noise: np.ndarray, spread: float
) -> np.ndarray:
    """One factor for each stop and block, held towards zero by a prior of this `spread`."""
    return _smoothed(error) / (_smoothed(energy) + noise / spread**2)


def _smoothed(values: np.ndarray) -> np.ndarray:
    """Summed over a stop's channels and over neighbouring blocks."""
    return ndimage.convolve1d(values.sum(axis=1, keepdims=True), _SMOOTHING, mode="nearest")


def _by_sample(values: np.ndarray) -> np.ndarray:
    """From one value a block to one a sample, along straight lines."""
    steps = np.repeat(values.astype(np.float32), _BLOCK, axis=-1)
    return ndimage.uniform_filter1d(steps, _BLOCK, mode="nearest")


@cache
def _interpolators() -> np.ndarray:
    """Windowed-sinc taps for a signal's value and for its slope, (phases + 1, 2, taps)."""

    def taps(offsets: np.ndarray) -> np.ndarray:
        window, rim = kaiser(offsets, 7), 1 / np.i0(7)
        return np.sinc(offsets) * (window - rim) / (1 - rim)

    offsets = -tap_offsets(_TAPS, _PHASES)  # From each tap, so that slopes run forward in time.
    slopes = (taps(offsets + 1e-4) - taps(offsets - 1e-4)) / 2e-4
    return np.stack([taps(offsets), slopes], axis=1).astype(np.float32)


@kernel(fastmath=True)
def _stretched(room: np.ndarray, stretch: float, taps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """room(t (1 + stretch)) and its slope."""
    stops, channels, samples = room.shape
    value, slope = np.empty_like(room), np.empty_like(room)
    places = np.arange(samples) * (1 + stretch)
    starts = np.minimum(places, samples + _TAPS).astype(np.uint32)
    phases = (places % 1 * _PHASES + 0.5).astype(np.uint32)
    padded = np.zeros(samples + 2 * _TAPS, np.float32)
    for stop in range(stops):
        for channel in range(channels):
            for sample in range(samples):
                padded[sample + _TAPS // 2 - 1] = room[stop, channel, sample]
            for sample in range(samples):
                start, phase = starts[sample], phases[sample]
                height, rise = np.float32(0), np.float32(0)
                for tap in range(taps.shape[2]):
                    near = padded[np.uint64(start + tap)]
                    height += near * taps[phase, 0, tap]
                    rise += near * taps[phase, 1, tap]
                value[stop, channel, sample], slope[stop, channel, sample] = height, rise
    return value, slope


@kernel(fastmath=True)
def _block_products(scan: np.ndarray, value: np.ndarray, slope: np.ndarray) -> np.ndarray:
    """Sums over each block of r v, r s, v v, v s, s s and r r, where r = scan - value.

    They are of differences between neighbouring samples, which keeps rumble out of the fit.
    """
    stops, channels, samples = scan.shape
    products = np.empty((6, stops, channels, samples // _BLOCK))
    steps = np.zeros((3, samples), np.float32)
    for stop in range(stops):
        for channel in range(channels):
            heard, room, rise = scan[stop, channel], value[stop, channel], slope[stop, channel]
            for sample in range(samples - 1):
                steps[1, sample] = room[sample + 1] - room[sample]
                steps[0, sample] = heard[sample + 1] - heard[sample] - steps[1, sample]
                steps[2, sample] = rise[sample + 1] - rise[sample]
            for block in range(samples // _BLOCK):
                rv = rs = vv = vs = ss = rr = np.float32(0)
                for offset in range(_BLOCK):
                    sample = block * _BLOCK + offset
                    r, v, s = steps[0, sample], steps[1, sample], steps[2, sample]
                    rv, rs, vv = rv + r * v, rs + r * s, vv + v * v
                    vs, ss, rr = vs + v * s, ss + s * s, rr + r * r
                for index, total in enumerate((rv, rs, vv, vs, ss, rr)):
                    products[index, stop, channel, block] = total
    return products
