"""Every suggestion for some values, in the order in which users would like them."""

from collections.abc import Iterator, Sequence
from itertools import tee
from typing import Any

from exactprob.arithmetic import sympy_bridge
from exactprob.guesses.checking import Candidate, Values, first_agreeing
from exactprob.guesses.fitting import fits
from exactprob.guesses.recurrences import recurrences
from exactprob.guesses.relations import SPARE
from exactprob.guesses.series import Series
from exactprob.guesses.shapes import shape_groups
from exactprob.guesses.textbook import Writer

_LONGEST_PERIOD = 6


def candidates(series: Series, symbols: Sequence[Any], values: Values) -> Iterator[Candidate]:
    """Formulas, then formulas by cases, then recurrences."""
    yield from formulas(series)
    found, again = tee(recurrences(series) if len(symbols) == 1 else ())
    # Longer periods cost more to try, and their formulas mostly come with a recurrence.
    longest = _LONGEST_PERIOD if next(again, None) else 3 if len(symbols) == 1 else 2
    for period in range(2, min(longest, len(series.points) // (SPARE + 1)) + 1):
        if cases := _by_cases(series, symbols, values, period):
            yield cases
    for each in found:
        period = min(len(each.coefficients), _LONGEST_PERIOD)
        yield Candidate(Writer(series).recurrence(each), each.unknowns, period, is_recurrence=True)


def formulas(series: Series) -> Iterator[Candidate]:
    for shapes in shape_groups(series) if len(series.points) > SPARE else ():
        for fit in fits(series, shapes):
            formula = Writer(series).formula(fit)
            yield Candidate(formula, fit.unknowns, 1 + sympy_bridge.alternates(formula))


def _by_cases(series: Series, symbols: Sequence[Any], values: Values, period: int) -> Candidate | None:
    """A formula for each remainder of the size, or of the sum of two. Each must be a guess by itself."""
    modulus, cases = period * series.stride, {}
    remainders = sorted({sum(point) % modulus for point in series.points})
    for remainder in remainders if len(remainders) > 1 else ():
        own = {point: value for point, value in values.items() if sum(point) % modulus == remainder}
        part = Series(series.sizes, {point: value for point, value in series.values.items() if point in own})
        case = next((each for each in formulas(part) if first_agreeing(each, symbols, own)), None)
        if case is None:
            return None
        cases[remainder] = case
    if not cases:
        return None
    formula = sympy_bridge.by_remainder(
        sum(symbols), modulus, {key: case.expression for key, case in cases.items()}
    )
    return Candidate(formula, sum(case.unknowns for case in cases.values()), period)
