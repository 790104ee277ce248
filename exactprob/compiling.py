"""Compiling kernels with Numba. Importing this module takes a good part of a second."""

import importlib
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba import extending
from numba.core.caching import FunctionCache

from exactprob.progress import show_status

_BLAS = "scipy.linalg.cython_blas"


def _load_without_blas() -> None:
    """Numba imports SciPy's BLAS just to see whether it is there, which adds a third to its start.

    No kernel of ours uses it. Other kernels still find it when they do linear algebra.
    """
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            with suppress(ImportError):
                importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]


_load_without_blas()

# Inside a kernel these take and give Numba's types, which no annotation can describe.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
helper: Callable[[Callable[..., Any]], Any] = extending.register_jitable(forceinline=True)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first call, to run without the GIL and to divide by zero as IEEE 754 does.

    The machine code is cached on disk where something is writable. The cache goes stale only with the
    kernel's own file, so a kernel must not call helpers from another file.
    """
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError, OSError):  # no folder is writable
        kernel._cache = _OptionalCache(function)
    return kernel


class _OptionalCache(FunctionCache):  # type: ignore[misc]
    """A cache whose faults only cost a compilation. Unpickling a damaged file can raise any exception."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            code = super().load_overload(signature, context)
        except Exception:
            self._drop_index()
            code = None
        if code is None:
            show_status("compiling, once after installing")
        return code

    def save_overload(self, signature: Any, code: Any) -> None:
        show_status("")
        try:
            super().save_overload(signature, code)
        except Exception:
            # Numba writes the index first, so it may now name a file that holds an older kernel's code.
            self._drop_index()

    def _drop_index(self) -> None:
        with suppress(OSError):
            os.unlink(self._cache_file._index_path)
