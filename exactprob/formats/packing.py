"""Making arrays of many numbers at once."""

import struct
from array import array
from collections.abc import Sequence


def packed(numbers: Sequence[int]) -> "array[int]":
    """`array("i", numbers)`, which parses each number as an argument and takes twice as long."""
    return array("i", struct.Struct(f"{len(numbers)}i").pack(*numbers))
