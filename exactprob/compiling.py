"""Compiling kernels with Numba. Importing this module takes a good part of a second."""

from collections.abc import Callable
from typing import Any

import numba
from numba import extending

# Inside a kernel these take and give Numba's types, which no annotation can describe.
intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
helper: Callable[[Callable[..., Any]], Any] = extending.register_jitable(forceinline=True)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first call, to run without the GIL and to divide by zero as IEEE 754 does.

    The machine code is cached on disk where something is writable. The cache goes stale only with the
    kernel's own file, so a kernel must not call helpers from another file.
    """
    try:
        return numba.njit(nogil=True, error_model="numpy", cache=True)(function)
    except RuntimeError:
        return numba.njit(nogil=True, error_model="numpy")(function)
