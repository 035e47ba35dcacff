"""The speed of sound in humid air, and its absorption, at sea-level pressure."""

import numpy as np

ZERO_CELSIUS = 273.15
_REFERENCE = 293.15
_TRIPLE_POINT = 273.16


def _water_fraction(kelvin: float, humidity: float) -> float:
    """Molar concentration of water vapour in per cent (ISO 9613-1, annex B)."""
    return float(humidity * 10 ** (4.6151 - 6.8346 * (_TRIPLE_POINT / kelvin) ** 1.261))


def speed_of_sound(temperature: float, humidity: float) -> float:
    """c = sqrt(gamma R T / M) in m/s, for an ideal mixture of dry air and water vapour.

    `temperature` is in degrees Celsius and `humidity` in per cent. Dispersion is left out.
    """
    kelvin = temperature + ZERO_CELSIUS
    water = _water_fraction(kelvin, humidity) / 100
    heat_ratio = (7 + water) / (5 + water)
    molar_mass = 0.0289645 * (1 - water) + 0.0180153 * water
    return float(np.sqrt(heat_ratio * 8.314462 * kelvin / molar_mass))


def attenuation(frequencies: np.ndarray, temperature: float, humidity: float) -> np.ndarray:
    """Pure-tone absorption in dB/m at `frequencies` (Hz), by ISO 9613-1, equations 3 to 5."""
    kelvin = temperature + ZERO_CELSIUS
    ratio = kelvin / _REFERENCE
    water = _water_fraction(kelvin, humidity)
    oxygen = 24 + 4.04e4 * water * (0.02 + water) / (0.391 + water)
    nitrogen = ratio**-0.5 * (9 + 280 * water * np.exp(-4.17 * (ratio ** (-1 / 3) - 1)))
    squared = np.square(frequencies, dtype=np.float64)
    relaxation = 0.01275 * np.exp(-2239.1 / kelvin) / (oxygen + squared / oxygen)
    relaxation += 0.1068 * np.exp(-3352.0 / kelvin) / (nitrogen + squared / nitrogen)
    return 8.686 * squared * (1.84e-11 * ratio**0.5 + ratio**-2.5 * relaxation)
