"""Complex float32 vectors for kernels, each held as a real vector and then an imaginary one.

A phasor that runs through evenly spaced frequencies is kept in a slot of an array, beside the
factor that takes it to the next. numba's cache does not notice an edit here: delete `__pycache__`
after one.
"""

from math import factorial, pi
from typing import Any

import numpy as np

from echonlos.jit import kernel
from echonlos.simulator.simd import SINGLES, floor, load, store

PAIR = 2 * SINGLES
SLOT = 2 * PAIR

inlined = kernel(error_model="numpy", forceinline=True, _nrt=False)
"""Compiles a small function that allocates nothing, to be used inside kernels."""

_COSINE = tuple((-1) ** n * pi ** (2 * n) / factorial(2 * n) for n in range(6, -1, -1))
_SINE = tuple((-1) ** n * pi ** (2 * n + 1) / factorial(2 * n + 1) for n in range(6, -1, -1))


@kernel(error_model="numpy")
def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """A float32 array that starts on a cache line, so that no vector in it straddles two."""
    spare = np.zeros(rows * width + SINGLES, np.float32)
    first = -(np.int64(spare.ctypes.data) // 4) % SINGLES
    return spare[first : first + rows * width].reshape(rows, width)


@inlined
def phasor(turns: Any) -> tuple[Any, Any]:
    """The cosine and sine of 2 pi `turns`, from Taylor's series at half that angle."""
    x = turns - floor(turns + 0.5)
    square = x * x
    cosine = sine = x * 0
    for term in range(len(_COSINE)):
        cosine, sine = cosine * square + _COSINE[term], sine * square + _SINE[term]
    sine = sine * x
    return cosine * cosine - sine * sine, 2 * sine * cosine


@inlined
def times(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any]:
    """(a + j b) (c + j d)."""
    return a * c - b * d, a * d + b * c


@inlined
def load_pair(array: np.ndarray, at: Any) -> tuple[Any, Any]:
    return load(array, at), load(array, at + SINGLES)


@inlined
def store_pair(array: np.ndarray, at: int, real: Any, imaginary: Any) -> None:
    store(array, at, real)
    store(array, at + SINGLES, imaginary)


@inlined
def put(state: np.ndarray, slot: int, a: Any, b: Any, cosine: Any, sine: Any) -> None:
    """Start the phasor a + j b in `slot`, with the factor cosine + j sine."""
    store_pair(state, slot * SLOT, a, b)
    store_pair(state, slot * SLOT + PAIR, cosine, sine)


@inlined
def take(state: np.ndarray, slot: int) -> tuple[Any, Any]:
    """The phasor in `slot`, which then advances to the next frequency."""
    a, b = load_pair(state, slot * SLOT)
    cosine, sine = load_pair(state, slot * SLOT + PAIR)
    store_pair(state, slot * SLOT, a * cosine - b * sine, a * sine + b * cosine)
    return a, b
