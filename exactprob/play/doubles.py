"""Arrays of doubles, and exact numbers rounded to them."""

import math
from array import array
from collections.abc import Sequence
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.simulation.estimates import as_float

Doubles: TypeAlias = "array[float]"
Exponents: TypeAlias = "array[int]"  # 64-bit, since a kernel views 32-bit integers as unsigned


def zero_doubles(count: int) -> Doubles:
    return array("d", [0]) * count


def as_doubles(numbers: Sequence[mpq]) -> Doubles:
    return array("d", map(as_float, numbers))


def split(number: mpq) -> tuple[float, int]:
    """As `math.frexp`, for a number of any size."""
    numerator, denominator = int(number.numerator), int(number.denominator)
    shift = numerator.bit_length() - denominator.bit_length()
    mantissa, exponent = math.frexp((numerator << max(0, -shift)) / (denominator << max(0, shift)))
    return mantissa, exponent + shift
