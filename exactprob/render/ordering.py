"""The numbers that a state stands for, by which tables are sorted and plots are laid out."""

import re
from collections.abc import Hashable, Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, TypeVar

from exactprob.render.blocks import Name

Row = TypeVar("Row", bound=Sequence[Any])

_NUMBER = r"(?<![0-9])-?[0-9]{1,300}(?:\.[0-9]{1,300}|/[1-9][0-9]{0,300})?"
_NUMBERS = re.compile(rf"[(\[]? ?{_NUMBER}(?:(?:, ?|[ ;:_-]){_NUMBER})*,? ?[)\]]?")
# How Python writes a fraction inside a tuple, and the names in a named tuple.
_FRACTION = re.compile(r"(?:Fraction|mpq)\((-?[0-9]+), ?([0-9]+)\)")
_FIELD_NAMES = re.compile(r"^\w+(?=\(\w+=)|\b\w+=")


def numbers_in(state: Hashable) -> tuple[Any, ...] | None:
    """For a number, a tuple of numbers, or text that spells one, as a file's "(3, 4)" does."""
    if isinstance(state, str):
        text = _FIELD_NAMES.sub("", _FRACTION.sub(r"\1/\2", state)) if "(" in state else state
        return tuple(map(_parsed, re.findall(_NUMBER, text))) if _NUMBERS.fullmatch(text) else None
    parts = state if isinstance(state, tuple) else () if isinstance(state, bool) else (state,)
    return parts if parts and all(isinstance(x, (Real, Decimal)) and x == x for x in parts) else None


def on_a_line(state: Hashable) -> float | None:
    """Its place on a number line, if it is one number that a double can tell from its neighbours."""
    numbers = numbers_in(state)
    return float(numbers[0]) if numbers and len(numbers) == 1 and abs(numbers[0]) < 2**53 else None


def in_natural_order(rows: Iterable[Row]) -> list[Row]:
    """Rows named by numbers are sorted, where the first of them stood. The others keep their order."""
    keyed, first = [], None
    for place, row in enumerate(rows):
        numbers = numbers_in(row[0].text) if isinstance(row[0], Name) else None
        if numbers and first is None:
            first = place
        keyed.append(((first, numbers) if numbers else (place, ()), row))
    return [row for _, row in sorted(keyed, key=lambda pair: pair[0])]


def _parsed(text: str) -> int | Decimal | Fraction:
    return Decimal(text) if "." in text else Fraction(text) if "/" in text else int(text)
