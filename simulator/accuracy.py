"""What `solver.quality` means for an object's echo."""

import math
from dataclasses import dataclass

WINDOW = 0.005
"""Seconds after the main echo arrives, during which it is held to the tightest error."""


@dataclass(frozen=True)
class Accuracy:
    legs: int
    """The most strong legs on each side. Every pair of them is integrated or probed."""
    faintest_leg: float
    """The least energy of a strong leg, against the main leg's."""
    faintest_early: float
    """The least energy, against the main pair's, of any other pair that is heard by the window."""
    window_error: float
    """The share of the energy within the window that probed pairs may leave out."""
    faintest_pair: float
    """A pair that would leave out this share of the energy outside the window is integrated."""
    free_work: float
    """Faces x pairs of legs x pairs of transducers that cost too little to prune."""
    edge: tuple[float, float]
    """Bounds on the longest edge of a face, over sqrt(wavelength x distance)."""
    face_work: float
    """Faces x pairs of transducers to aim for between those bounds."""
    oversampling: int


ACCURACY = {
    "default": Accuracy(16, 1e-4, 3e-4, 0.003, 0.1, 2e7, (0.08, 0.27), 1.3e6, 3),
    "reference": Accuracy(24, 1e-7, 1e-7, 0.0, 0.0, math.inf, (0.045, 0.1), 1.3e7, 6),
}
