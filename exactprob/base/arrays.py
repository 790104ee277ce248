"""Between NumPy's arrays and the plain ones of a model. Importing this module loads NumPy."""

from array import array
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def kernel_arguments(arguments: Iterable[object]) -> list[object]:
    """Plain arrays and masks as NumPy's views of them, and anything else as it is."""
    return [_viewed(each) if isinstance(each, (array, bytes, bytearray)) else each for each in arguments]


def _viewed(buffer: Any) -> Array:
    """No index is negative, and unsigned ones spare Numba a test for that at every access."""
    view = np.asarray(memoryview(buffer))
    return view.view(np.uint32) if view.dtype == np.int32 else view


def marks(mask: bytes) -> Array:
    return np.frombuffer(mask, bool)


def indices(numbers: Array) -> "array[int]":
    packed = array("i")
    packed.frombytes(np.ascontiguousarray(numbers, np.int32).view(np.uint8).data)
    return packed


def row_of_entries(first: Array) -> Array:
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))
