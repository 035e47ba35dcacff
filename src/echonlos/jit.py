"""The decorator that compiles every kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[_Function], _Function]:
    """`numba.njit` with these options, releasing the GIL, and cached on disk if that can be done.

    numba tries the package's folder, then the user's cache, and raises if it can write to neither.
    """

    def compile_lazily(function: _Function) -> _Function:
        try:
            return cast(_Function, numba.njit(function, cache=True, nogil=True, **options))
        except RuntimeError:
            return cast(_Function, numba.njit(function, nogil=True, **options))

    return compile_lazily
