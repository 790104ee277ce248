"""Recognising a chance as a program wrote it, so that each is read once."""

from collections.abc import Hashable
from fractions import Fraction

from gmpy2 import mpq, to_binary


def key_of(written: object) -> Hashable:
    """Quick to hash, as fractions are not. Only the same type has the same key, or 0.5 would pass for 1/2."""
    if type(written) is str or type(written) is int:
        return written
    if type(written) is Fraction:
        return written.as_integer_ratio()
    return to_binary(written) if type(written) is mpq else (type(written), written)
