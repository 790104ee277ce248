"""`guess_formula`: compute values, look for a pattern in the small ones, and test it on all."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, islice, pairwise, tee
from typing import Any, NamedTuple

from exactprob.base.errors import InputError, LimitError
from exactprob.numbers import sympy_bridge
from exactprob.numbers.formulas import Exact, Formula
from exactprob.proofs.fitting import SPARE, Series, fits
from exactprob.proofs.guess import NEAR, NEAR_PAIRS, BrokenPattern, Guess, Point, Samples, substituted
from exactprob.proofs.shapes import recurrences, shape_groups
from exactprob.proofs.textbook import Writer

# The one place where a suggestion becomes a guess. It tests the SymPy expression that the user gets.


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


# Every suggestion for some values, in the order in which users would like them.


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


_EARLY = {
    1: (NEAR, 20, 12),
    2: (NEAR_PAIRS, 50),
}  # so many first values are searched for a pattern that breaks


def guess_formula(
    values: Callable[..., object] | Sequence[object],
    *,
    first: int = 1,
    up_to: int = 100,
    where: Callable[..., object] | None = None,
    seconds: float = 30,
) -> Guess:
    """Guess a formula from a function of one or two sizes, or from a list of exact values.

    Sizes start at `first`, and `where` says which sizes make sense. No size past `up_to` is tried, and none
    after a `LimitError` or once `seconds` are spent. The result is never proved.

    >>> from exactprob import Chain
    >>> def streak(n):
    ...     return lambda run: {run + 1: "1/2", 0: "1/2"} if run < n else None
    >>> guess_formula(lambda n: Chain(0, streak(n)).expected_steps())
    Guess, not proved: 2**(n + 1) - 2. It agrees with the exact values for n = 1 to 40, 64 and 100.
    """
    samples = Samples(values, first, up_to, where, seconds)
    near = samples.take_near_and_far()
    _check_count(samples)
    search = _Search(samples)
    found, start = search.best(near)
    return Guess(
        formula=found.expression if found and not found.is_recurrence else None,
        recurrence=found.expression if found and found.is_recurrence else None,
        holds_from=start[0] if start and len(start) == 1 else None,
        values={
            point if len(point) == 2 else point[0]: each for point, each in sorted(samples.answers.items())
        },
        _symbols=search.symbols,
        _broken=None if found else search.broken_pattern(near),
        _stopped=_why_stopped(samples),
    )


class _Search:
    def __init__(self, samples: Samples) -> None:
        self.samples = samples
        self.symbols = tuple(map(sympy_bridge.integer_symbol, samples.names))
        self.sizes = list(map(Formula.symbol, samples.names, self.symbols))

    def best(self, near: list[Point]) -> tuple[Candidate, Point] | tuple[None, None]:
        """The first candidate that passes, and the point from which it holds."""
        for points in self._rounds(near):
            for candidate in candidates(self._series(points), self.symbols, self._values()):
                start = first_agreeing(candidate, self.symbols, self._values())
                if start and self.samples.take_each_class(candidate.period):
                    start = first_agreeing(candidate, self.symbols, self._values())
                if start:
                    return candidate, start
        return None, None

    def broken_pattern(self, near: list[Point]) -> BrokenPattern | None:
        """A formula that the first values would have led one to believe."""
        values = self._values()
        points = sorted(values, key=max)
        for count in _EARLY[len(self.symbols)]:
            for candidate in islice(formulas(self._series(near[:count])), 3):
                right = [agrees(candidate.expression, self.symbols, point, values[point]) for point in points]
                start, agreeing = _longest_run(right) if len(self.symbols) == 1 else (0, sum(right))
                if agreeing >= candidate.unknowns * len(self.symbols) ** 2 + SPARE and False in right[start:]:
                    return BrokenPattern(candidate.expression, agreeing, points[right.index(False, start)])
        return None

    def _rounds(self, near: list[Point]) -> Iterator[list[Point]]:
        yield near
        if len(self.symbols) == 1 and len(more := self.samples.take_more()) > len(near):
            yield more

    def _series(self, points: list[Point]) -> Series:
        finite = self.samples.finite
        return Series(self.sizes, {point: finite[point] for point in points if point in finite})

    def _values(self) -> Values:
        return {point: self.samples.finite.get(point) for point in self.samples.answers}


def _longest_run(right: list[bool]) -> tuple[int, int]:
    """Its start and its length. Exceptions before it are not what broke the pattern."""
    runs = [list(run) for is_right, run in groupby(range(len(right)), right.__getitem__) if is_right]
    return max(((run[0], len(run)) for run in runs), key=lambda run: run[1], default=(0, 0))


def _why_stopped(samples: Samples) -> str:
    return str(samples.stopped or ("the time was spent" if samples.is_late else ""))


def _check_count(samples: Samples) -> None:
    if (count := len(samples.answers)) > SPARE:
        return
    message = (
        f"a guess needs at least {SPARE + 1} values, and there {'is' if count == 1 else 'are'} only {count}"
    )
    if samples.stopped:
        raise LimitError(f"{message}: {samples.stopped}")
    if samples.is_late:
        raise InputError(f"{message} when the time is spent; allow more seconds")
    raise InputError(message if samples.is_list else f"{message} that first, up_to and where allow")
