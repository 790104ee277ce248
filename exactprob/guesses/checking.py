"""The one place where a suggestion becomes a guess. It tests the SymPy expression that the user gets."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from exactprob.arithmetic import sympy_bridge
from exactprob.arithmetic.formulas import Exact
from exactprob.guesses.algebra import substituted
from exactprob.guesses.guess import Point
from exactprob.guesses.relations import SPARE

# Values such as those of a d50 change their formula at every 50th size. The last piece then agrees with the
# later half of them, and is as wrong further on as the first. So only so many sizes may be exceptions.
_FEW_EXCEPTIONS, _SHARE_OF_EXCEPTIONS = 10, 0.4

Values = Mapping[Point, Exact | None]  # None is an infinite value


class Candidate(NamedTuple):
    """A SymPy formula, or a recurrence if `is_recurrence`. Sizes that differ by `period` behave alike."""

    expression: Any
    unknowns: int
    period: int = 1
    is_recurrence: bool = False


def agrees(formula: Any, symbols: Sequence[Any], point: Point, value: Exact | None) -> bool:
    return value is not None and sympy_bridge.value_at(formula, symbols, point) == value


def first_agreeing(candidate: Candidate, symbols: Sequence[Any], values: Values) -> Point | None:
    """The least point from which it gives every value, or None if it is no guess."""
    if len(symbols) == 2:
        return min(values) if _holds_for_pairs(candidate, symbols, values) else None
    points, span = sorted(values), 0
    if candidate.is_recurrence:
        count = _following_recurrence(candidate.expression, symbols[0], values)
        span = max(sympy_bridge.linear_parts(candidate.expression, symbols[0])[0])
    else:
        wrong = (
            not agrees(candidate.expression, symbols, point, values[point]) for point in reversed(points)
        )
        count = next((place for place, is_wrong in enumerate(wrong) if is_wrong), len(points))
    if count < candidate.unknowns + SPARE:
        return None
    # A long recurrence can fit the few steps of a staircase, and the flat runs between then confirm nothing.
    changes = sum(values[left] != values[right] for left, right in pairwise(points[-count:]))
    if candidate.is_recurrence and changes < SPARE:
        return None
    (first,), (start,), (last,) = points[0], points[-count], points[-1]
    unexplained = start + span - first  # a recurrence takes its first values as they come
    is_late = len(points) - count > _FEW_EXCEPTIONS and unexplained > _SHARE_OF_EXCEPTIONS * (last - first)
    return None if is_late else (start,)


def _holds_for_pairs(candidate: Candidate, symbols: Sequence[Any], values: Values) -> bool:
    """Only infinite values may be exceptions. At the largest size they may mark a change, and count."""
    if sum(value is not None for value in values.values()) < candidate.unknowns + SPARE:
        return False
    largest = max(map(max, values))
    checked = (
        point for point in reversed(list(values)) if values[point] is not None or max(point) == largest
    )
    return all(
        sympy_bridge.value_at(candidate.expression, symbols, point) == values[point] for point in checked
    )


def _following_recurrence(equation: Any, symbol: Any, values: Values) -> int:
    """How many of the last values follow from the first few of them. It is run on through the gaps."""
    coefficients, constant = sympy_bridge.linear_parts(equation, symbol)
    span = max(coefficients)
    lead = coefficients.pop(span)
    known = {size: value for (size,), value in values.items()}
    (start,), (last,) = min(values), max(values)
    stride = math.gcd(*(size - start for size in known))
    for size in range(start, last - span + 1, stride):
        at, given = {symbol.name: size}, (size + span,) in values
        earlier = [known.get(size + shift) for shift in range(0, span, stride)]
        following = None
        if (divisor := substituted(lead, at)) and all(value is not None for value in earlier):
            terms = (substituted(each, at) * known[size + shift] for shift, each in coefficients.items())
            following = -sum(terms, substituted(constant, at)) / divisor
        if following is None or (given and following != values[size + span,]):
            start = size + stride
        if not given:
            known[size + span] = following if start <= size else None
    return sum(size >= start for (size,) in values) if start <= last - span else 0
