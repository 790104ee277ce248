"""What `guess_formula` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from exactprob.display import Report

Point: TypeAlias = tuple[int, ...]  # one size, or two


class BrokenPattern(NamedTuple):
    """A SymPy formula that gives `agreeing` of the values, and is wrong at `fails_at`."""

    formula: Any
    agreeing: int
    fails_at: Point


@dataclass(frozen=True, repr=False)
class Guess(Report):
    """A formula that agrees with the exact `values`. It is not proved for any other size.

    `formula` is a SymPy expression. Failing that, `recurrence` is an equation in a(n), a(n + 1) and so on.
    Both are None if nothing was found. Sizes below `holds_from` are exceptions.

    >>> from exactprob import guess_formula
    >>> guess = guess_formula([5, 4, 9, 16, 25, 36, 49, 64, 81, 100, 121, 144])
    >>> guess.formula, guess.holds_from, guess.values[3]
    (n**2, 2, mpq(9,1))
    """

    formula: Any
    recurrence: Any
    holds_from: int | None
    values: dict[Any, Any]
    _symbols: tuple[Any, ...]
    _broken: BrokenPattern | None = None
    _stopped: str = ""  # why larger sizes were not tried
