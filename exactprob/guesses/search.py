"""`guess_formula`: compute values, look for a pattern in the small ones, and test it on all."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, islice

from exactprob.arithmetic import sympy_bridge
from exactprob.arithmetic.formulas import Formula
from exactprob.errors import InputError, LimitError
from exactprob.guesses.candidates import candidates, formulas
from exactprob.guesses.checking import Candidate, Values, agrees, first_agreeing
from exactprob.guesses.guess import BrokenPattern, Guess, Point
from exactprob.guesses.relations import SPARE
from exactprob.guesses.sampling import NEAR, NEAR_PAIRS, Samples
from exactprob.guesses.series import Series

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
