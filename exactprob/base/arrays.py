"""Between NumPy's arrays and the plain ones of a model. Importing this module loads NumPy."""

from array import array
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def marks(mask: bytes) -> Array:
    return np.frombuffer(mask, bool)


def indices(numbers: Array) -> "array[int]":
    packed = array("i")
    packed.frombytes(np.ascontiguousarray(numbers, np.int32).view(np.uint8).data)
    return packed


def row_of_entries(first: Array) -> Array:
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))
