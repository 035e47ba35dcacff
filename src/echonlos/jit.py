"""Compiling kernels with numba, and keeping them for the next run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


def cache_is_empty(function: Any) -> bool:
    """Whether a kernel's cache can be written, and holds no kernel from its folder yet."""
    folder = function.stats.cache_path
    return folder is not None and not any(Path(folder).glob("*.nbi"))


@contextmanager
def on_first_compilation(callback: Callable[[], None]) -> Iterator[None]:
    """Call `callback` when a kernel is first compiled, as opposed to loaded from the cache."""

    class Listener(event.Listener):
        heard = False

        def on_start(self, compilation: Any) -> None:
            module = compilation.data["dispatcher"].py_func.__module__ or ""
            if module.startswith("echonlos.") and not self.heard:
                self.heard = True
                callback()

        def on_end(self, compilation: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
