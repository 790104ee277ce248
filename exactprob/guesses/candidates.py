"""Every suggestion for some values, in the order in which users would like them."""

from collections.abc import Iterator
from itertools import tee
from typing import Any

from exactprob.arithmetic import sympy_bridge
from exactprob.guesses.checking import Candidate, Values, holds_from
from exactprob.guesses.fitting import fits
from exactprob.guesses.recurrences import recurrences
from exactprob.guesses.relations import SPARE
from exactprob.guesses.series import Series
from exactprob.guesses.shapes import shape_groups
from exactprob.guesses.textbook import Writer

_LONGEST_PERIOD = 6


def candidates(series: Series, symbol: Any, values: Values) -> Iterator[Candidate]:
    """For one size: formulas, then formulas by cases, then recurrences."""
    yield from formulas(series)
    found, again = tee(recurrences(series))
    # Longer periods cost more to try, and their formulas mostly come with a recurrence.
    longest = _LONGEST_PERIOD if next(again, None) else 2
    for period in range(2, min(longest, len(series.points) // (SPARE + 1)) + 1):
        if cases := _by_cases(series, symbol, values, period):
            yield cases
    for each in found:
        period = min(len(each.coefficients), _LONGEST_PERIOD)
        yield Candidate(Writer(series).recurrence(each), each.unknowns, period, is_recurrence=True)


def formulas(series: Series) -> Iterator[Candidate]:
    for shapes in shape_groups(series) if len(series.points) > SPARE else ():
        for fit in fits(series, shapes):
            formula = Writer(series).formula(fit)
            yield Candidate(formula, fit.unknowns, 1 + sympy_bridge.alternates(formula))


def _by_cases(series: Series, symbol: Any, values: Values, period: int) -> Candidate | None:
    """A formula for each remainder of the size. Each must be a guess in its own right."""
    modulus, cases = period * series.stride, {}
    for remainder in sorted({size % modulus for (size,) in series.points}):
        own = {point: value for point, value in values.items() if point[0] % modulus == remainder}
        part = Series(series.sizes, {point: value for point, value in series.values.items() if point in own})
        case = next((each for each in formulas(part) if holds_from(each, symbol, own) is not None), None)
        if case is None:
            return None
        cases[remainder] = case
    formula = sympy_bridge.by_remainder(
        symbol, modulus, {key: case.expression for key, case in cases.items()}
    )
    return Candidate(formula, sum(case.unknowns for case in cases.values()), period)
