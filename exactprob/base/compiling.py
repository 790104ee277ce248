"""Compiling kernels with Numba. Importing this module takes a good part of a second."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import numba
from numba import extending

_STATUS_WIDTH = 40

# Inside a kernel, helpers take and give Numba's types, which no annotation can describe.
helper: Callable[[Callable[..., Any]], Any] = extending.register_jitable(
    forceinline=True, no_cfunc_wrapper=True
)


def compiled(function: Callable[..., Any]) -> Any:
    """Compile on first call, to run without the GIL and to divide by zero as IEEE 754 does.

    The machine code is cached on disk where something is writable. The cache goes stale only with the
    kernel's own file and the values in its closure, so a kernel must not call helpers from another file.
    """
    kernel = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError, OSError):  # no folder is writable
        try:
            kernel._cache = _forgiving_cache(function)
        except (ImportError, AttributeError, TypeError):  # those classes are private to Numba
            kernel.enable_caching()
    return kernel


def in_llvm(typed: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """A helper that emits instructions, given llvmlite's builder and its arguments' values.

    `typed` gives the signature for the arguments' types. An array's value is the address of its data.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            values = list(arguments)
            for place, kind in enumerate(signature.args):
                if isinstance(kind, numba.types.Array):
                    values[place] = context.make_array(kind)(context, builder, values[place]).data
            return emit(builder, *values)

        return extending.intrinsic(wraps(emit)(lambda _, *kinds: (typed(*kinds), generate)))

    return decorate


def _forgiving_cache(function: Callable[..., Any]) -> Any:
    """A cache whose faults only cost a compilation. Unpickling a damaged file can raise any exception."""
    from numba.core.caching import FunctionCache
    from numba.core.runtime import rtsys

    cache = FunctionCache(function)
    load, save, index = cache._load_overload, cache.save_overload, cache._cache_file._index_path

    def drop_index() -> None:
        with suppress(OSError):
            os.unlink(index)

    def load_overload(signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, and SciPy's BLAS. Machine code needs only the runtime.
        try:
            rtsys.initialize(context)
            code = load(signature, context)
        except Exception:
            drop_index()
            code = None
        if code is None:
            _show_status("compiling, once after installing")
        return code

    def save_overload(signature: Any, code: Any) -> None:
        _show_status("")
        try:
            save(signature, code)
        except Exception:
            # Numba writes the index first, so it may now name a file that holds an older kernel's code.
            drop_index()

    cache.load_overload, cache.save_overload = load_overload, save_overload
    return cache


def _show_status(text: str) -> None:
    """Compiling cannot report how far it is. The next text replaces it, and an empty one clears it."""
    if sys.stderr is not None and sys.stderr.isatty():
        with suppress(OSError):
            print(f"\r{text:<{_STATUS_WIDTH}}\r", end="", file=sys.stderr, flush=True)
