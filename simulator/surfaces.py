"""What the room's surfaces absorb and scatter."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from echonlos.errors import InputError
from echonlos.simulator.materials import absorption
from echonlos.simulator.scene import SURFACES, Room

_SABINE = 0.161
_SCALES = (1e-3, 1e3)


@dataclass(frozen=True, eq=False)
class Surfaces:
    """The six walls in the order of `SURFACES`, then the occluders."""

    reflectance: np.ndarray  # (surfaces, bands), energy
    scattering: np.ndarray  # (surfaces,)

    @property
    def mirror_gain(self) -> np.ndarray:
        """The pressure gain of one mirror reflection, (surfaces, bands)."""
        return np.sqrt(self.reflectance * (1 - self.scattering[:, None]))


def eyring_time(size: tuple[float, float, float], walls: np.ndarray) -> float:
    """T = 0.161 V / (-S ln(1 - mean absorption)) in seconds, for six walls and no air."""
    volume = float(np.prod(size))
    areas = np.repeat(volume / np.array(size), 2)
    mean = np.clip(areas @ walls / areas.sum(), 1e-9, 1 - 1e-9)
    return float(_SABINE * volume / (-areas.sum() * np.log1p(-mean)))


def wall_absorption(room: Room, frequencies: np.ndarray) -> np.ndarray:
    """Energy absorption (6, frequencies), scaled to `room.decay_time` if that is set."""

    def scaled(log_scale: float, at: np.ndarray) -> np.ndarray:
        walls = np.array([absorption(getattr(room.absorption, name), at) for name in SURFACES])
        walls[1:] = 1 - (1 - walls[1:]) ** np.exp(log_scale)
        return walls

    def decay(log_scale: float) -> float:
        return eyring_time(room.size, scaled(log_scale, np.array([1000.0]))[:, 0])

    wanted = room.decay_time
    if wanted is None:
        return scaled(0.0, frequencies)
    low, high = np.log(_SCALES)
    if not decay(high) <= wanted <= decay(low):
        raise InputError(
            f"room.decay_time: {wanted} s is out of reach; this room and its materials allow "
            f"{decay(high):.3g} to {decay(low):.3g} s"
        )
    return scaled(brentq(lambda log_scale: decay(log_scale) - wanted, low, high), frequencies)


def surfaces(room: Room, frequencies: np.ndarray, exponents: np.ndarray | float = 1.0) -> Surfaces:
    """The room's surfaces, each with its reflectance raised to one of `exponents`.

    An exponent varies a material in proportion, and leaves absorption of 0 or 1 as it is.
    """
    panels = [absorption(occluder.absorption, frequencies) for occluder in room.occluders]
    reflectance = 1 - np.vstack([wall_absorption(room, frequencies), *panels])
    scattering = [getattr(room.scattering, name) for name in SURFACES] + [0.0] * len(panels)
    return Surfaces(reflectance ** np.reshape(exponents, (-1, 1)), np.array(scattering))
