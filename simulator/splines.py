"""Impulses at exact times: cubic B-splines on a finer grid, made flat again by a filter."""

import numpy as np


def spline_equaliser(samples: int, oversampling: int) -> np.ndarray:
    """The gain at each bin of a `samples`-long spectrum that undoes the spline's sinc^4 droop."""
    return np.sinc(np.arange(samples // 2 + 1) / (samples * oversampling)) ** -4
