"""Integers and fractions of any length, as text and from Python values.

Python refuses to convert ints of over 4,300 digits, so all conversion goes through gmpy2.
"""

import math
import operator
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.errors import InputError, printable

DIGITS_PER_BIT = math.log10(2)


def number_text(number: mpq | int) -> str:
    """An integer or a reduced fraction in full."""
    return str(mpq(number))


def digit_count(number: mpz | int) -> int:
    count: int = mpz(number).num_digits()  # may be one too many
    return count - 1 if count > 1 and abs(number) < mpz(10) ** (count - 1) else count


def brief(number: mpq | int, most: int = 40) -> str:
    """A number for a message, with the middle of each long part left out."""
    parts = number_text(number).split("/")
    return "/".join(
        part if len(part) <= most else f"{part[:10]}...{part[-10:]} ({len(part.lstrip('-')):,} digits)"
        for part in parts
    )


def about(count: float) -> str:
    """A rough size for a message, such as `35 million`."""
    if count >= 10**15:
        return f"10^{int(math.log10(count))}"
    for size, name in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if count >= size:
            return f"{count / size:.3g} {name}"
    return f"{round(count):,}"


def read_integer(value: Any, name: str, least: int | None = None) -> int:
    """Check an argument that counts something. A float or a bool is refused even when it is whole."""
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        shown = printable(repr(value))[:60]
        raise InputError(f"{name} must be a whole number, not the {type(value).__name__} {shown}")
    number = int(operator.index(value))
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least}, not {brief(number)}")
    return number
