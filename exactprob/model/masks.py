"""Sets of states as one byte a state, 0 or 1. Python and NumPy can both read them without a copy."""

from collections.abc import Iterable, Iterator
from itertools import compress
from typing import TypeAlias

Mask: TypeAlias = bytes

_FLIPPED = bytes.maketrans(b"\0\1", b"\1\0")


def mask_of(size: int, states: Iterable[int]) -> Mask:
    marks = bytearray(size)
    for state in states:
        marks[state] = 1
    return bytes(marks)


def everything(size: int) -> Mask:
    return b"\1" * size


def members(mask: Mask) -> Iterator[int]:
    return compress(range(len(mask)), mask)


def complement(mask: Mask) -> Mask:
    return mask.translate(_FLIPPED)


def intersection(first: Mask, second: Mask) -> Mask:
    return (int.from_bytes(first) & int.from_bytes(second)).to_bytes(len(first))


def union(first: Mask, second: Mask) -> Mask:
    return (int.from_bytes(first) | int.from_bytes(second)).to_bytes(len(first))


def difference(first: Mask, second: Mask) -> Mask:
    return intersection(first, complement(second))
