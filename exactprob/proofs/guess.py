"""`guess_formula`: compute values, look for a pattern in the small ones, and test it on all."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice, pairwise, tee
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base.errors import ExactProbError, InputError, LimitError
from exactprob.numbers import sympy_bridge
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.formulas import Exact, Expression, Formula, equal
from exactprob.numbers.parsing import read_exact
from exactprob.numbers.rationals import DEFAULT_PLACES
from exactprob.pages.blocks import Display, Document, Drawing, Name, heading, joined, paragraph
from exactprob.pages.results import Report
from exactprob.pages.tables import ValueRow, value_table
from exactprob.proofs.fitting import SPARE, Writer, fits, recurrences
from exactprob.proofs.series import NEAR, NEAR_PAIRS, Point, Samples, Series, substituted
from exactprob.proofs.shapes import shape_groups

Values: TypeAlias = Mapping[Point, Exact | None]  # None is an infinite value

# Values such as those of a d50 change their formula at every 50th size. The last piece then agrees with the
# later half of them, and is as wrong further on as the first. So only so many sizes may be exceptions.
_FEW_EXCEPTIONS, _SHARE_OF_EXCEPTIONS = 10, 0.4
_LONGEST_PERIOD = 6
_EARLY = {1: (NEAR, 20, 12), 2: (NEAR_PAIRS, 50)}  # so many first values are searched for a broken pattern
_FIRST_VALUES = 6
_LONGEST_INLINE = 88  # characters; a longer formula would be wrapped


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

    def _document(self) -> Document:
        """Every form says that it is not proved, and where it was checked."""
        stopped = [paragraph(f"No more sizes were tried: {self._stopped}.")] if self._stopped else []
        if self.formula is None and self.recurrence is None:
            return [*_nothing_found(self), *stopped]
        found = self.recurrence if self.formula is None else self.formula
        typeset, evidence, table = shown(found), _evidence(self), _first_values(self)
        text: Document = [paragraph("Guess, not proved:"), Display(typeset), paragraph(*evidence)]
        if self.formula is None:
            text += table  # a recurrence needs its first values
        elif len(str(found)) <= _LONGEST_INLINE:
            text = [paragraph("Guess, not proved: ", typeset, ". ", *evidence)]
        text.append(paragraph("prove_formula may prove it from the rules."))
        remark = paragraph(*evidence, *_legend(found))
        page: Document = [heading("Guess, not proved"), Display(typeset), remark, *table]
        return [Drawing(lambda: page, text), *stopped]


class Candidate(NamedTuple):
    """A SymPy formula, or a recurrence if `is_recurrence`. Sizes that differ by `period` behave alike."""

    expression: Any
    unknowns: int
    period: int = 1
    is_recurrence: bool = False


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
    <BLANKLINE>
    prove_formula may prove it from the rules.
    """
    samples = Samples(values, first, up_to, where, seconds)
    near = samples.take_near_and_far()
    if (count := len(samples.values)) <= SPARE:
        few = f"a guess needs at least {SPARE + 1} values, and there {'is' if count == 1 else 'are'} only"
        if samples.stopped:
            raise LimitError(f"{few} {count}: {samples.stopped}")
        if samples.is_late:
            raise InputError(f"{few} {count} when the time is spent; allow more seconds")
        raise InputError(f"{few} {count}" + ("" if samples.is_list else " that first, up_to and where allow"))
    symbols = tuple(map(sympy_bridge.integer_symbol, samples.names))
    best = _best(samples, near, symbols)
    if not best and len(symbols) == 1 and len(more := samples.take_more()) > len(near):
        best = _best(samples, more, symbols)
    found, start = best or (None, ())
    return Guess(
        formula=found.expression if found and not found.is_recurrence else None,
        recurrence=found.expression if found and found.is_recurrence else None,
        holds_from=start[0] if len(start) == 1 else None,
        values={at if len(at) == 2 else at[0]: each for at, each in sorted(samples.answers.items())},
        _symbols=symbols,
        _broken=None if found else _broken_pattern(samples, near, symbols),
        _stopped=str(samples.stopped or ("the time was spent" if samples.is_late else "")),
    )


def _best(samples: Samples, near: list[Point], symbols: Sequence[Any]) -> tuple[Candidate, Point] | None:
    """The first candidate that passes, and the point from which it holds."""
    for candidate in _candidates(_series(samples, near, symbols), symbols, dict(samples.values)):
        start = first_agreeing(candidate, symbols, samples.values)
        if start and samples.take_each_class(candidate.period):
            start = first_agreeing(candidate, symbols, samples.values)
        if start:
            return candidate, start
    return None


def _broken_pattern(samples: Samples, near: list[Point], symbols: Sequence[Any]) -> BrokenPattern | None:
    """A formula that the first values would have led one to believe."""
    points = sorted(samples.values, key=max)
    for count in _EARLY[len(symbols)]:
        for formula, unknowns, *_ in islice(_formulas(_series(samples, near[:count], symbols)), 3):
            right = [_agrees(formula, symbols, point, samples.values[point]) for point in points]
            # In one size the longest run counts, since exceptions before it are not what broke the pattern.
            runs = [list(run) for is_right, run in groupby(range(len(right)), right.__getitem__) if is_right]
            run = max(runs, key=len, default=[0])
            start, agreeing = (run[0], len(run)) if len(symbols) == 1 else (0, sum(right))
            if agreeing >= unknowns * len(symbols) ** 2 + SPARE and False in right[start:]:
                return BrokenPattern(formula, agreeing, points[right.index(False, start)])
    return None


def _series(samples: Samples, points: list[Point], symbols: Sequence[Any]) -> Series:
    finite = {point: value for point in points if (value := samples.values[point]) is not None}
    return Series(list(map(Formula.symbol, samples.names, symbols)), finite)


def _candidates(series: Series, symbols: Sequence[Any], values: Values) -> Iterator[Candidate]:
    """Formulas, then formulas by cases, then recurrences."""
    yield from _formulas(series)
    found, again = tee(recurrences(series) if len(symbols) == 1 else ())
    # Longer periods cost more to try, and their formulas mostly come with a recurrence.
    longest = _LONGEST_PERIOD if next(again, None) else 3 if len(symbols) == 1 else 2
    for period in range(2, min(longest, len(series.points) // (SPARE + 1)) + 1):
        if cases := _by_cases(series, symbols, values, period):
            yield cases
    for each in found:
        period = min(len(each.coefficients), _LONGEST_PERIOD)
        yield Candidate(Writer(series).recurrence(each), each.unknowns, period, is_recurrence=True)


def _formulas(series: Series) -> Iterator[Candidate]:
    for shapes in shape_groups(series) if len(series.points) > SPARE else ():
        for fit in fits(series, shapes):
            formula = Writer(series).formula(fit)
            yield Candidate(formula, fit.unknowns, 1 + sympy_bridge.alternates(formula))


def _by_cases(series: Series, symbols: Sequence[Any], values: Values, period: int) -> Candidate | None:
    """A formula for each remainder of the size, or of the sum of two. Each must be a guess by itself."""
    modulus, cases = period * series.stride, {}
    remainders = sorted({sum(point) % modulus for point in series.points})
    if len(remainders) < 2:
        return None
    for remainder in remainders:
        own = {point: value for point, value in values.items() if sum(point) % modulus == remainder}
        part = Series(series.sizes, {point: value for point, value in series.values.items() if point in own})
        case = next((each for each in _formulas(part) if first_agreeing(each, symbols, own)), None)
        if case is None:
            return None
        cases[remainder] = case
    formulas = {remainder: case.expression for remainder, case in cases.items()}
    formula = sympy_bridge.by_remainder(sum(symbols), modulus, formulas)
    return Candidate(formula, sum(case.unknowns for case in cases.values()), period)


def _agrees(formula: Any, symbols: Sequence[Any], point: Point, value: Exact | None) -> bool:
    return value is not None and sympy_bridge.value_at(formula, symbols, point) == value


def first_agreeing(candidate: Candidate, symbols: Sequence[Any], values: Values) -> Point | None:
    """The least point from which it gives every value, or None if it is no guess.

    This is the one place where a suggestion becomes a guess. It tests the expression that the user gets.
    """
    if len(symbols) == 2:
        return min(values) if _holds_for_pairs(candidate, symbols, values) else None
    points, span = sorted(values), 0
    if candidate.is_recurrence:
        count = _following_recurrence(candidate.expression, symbols[0], values)
        span = max(sympy_bridge.linear_parts(candidate.expression, symbols[0])[0])
    else:
        wrong = (not _agrees(candidate.expression, symbols, at, values[at]) for at in reversed(points))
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
    checked = (at for at in reversed(list(values)) if values[at] is not None or max(at) == largest)
    return all(sympy_bridge.value_at(candidate.expression, symbols, at) == values[at] for at in checked)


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


def _nothing_found(guess: Guess) -> Document:
    checked = _sizes(guess, list(guess.values))
    words = ["No guess: no formula was found for ", *checked, ". It is not proved that there is none."]
    blocks: Document = [paragraph(*words)]
    if guess._broken:
        formula, agreeing, fails_at = guess._broken
        verdict = [agreeing, " of the values, but is wrong at ", *_place(guess, fails_at)]
        blocks += [paragraph("This pattern gives ", *verdict, ":"), Display(shown(formula))]
    return blocks + _first_values(guess)


def _evidence(guess: Guess) -> list[Any]:
    if guess.holds_from is None:
        exceptions = [size for size, value in guess.values.items() if isinstance(value, float)]
    else:
        exceptions = [size for size in guess.values if size < guess.holds_from]
    agreeing = [size for size in guess.values if size not in exceptions]
    words = ["It agrees with the exact values for ", *_sizes(guess, agreeing), "."]
    if exceptions:
        infinite = "the infinite values, at " if guess.holds_from is None else ""
        words += [f" It is not meant for {infinite}", *_sizes(guess, exceptions), "."]
    return words


def _sizes(guess: Guess, sizes: Sequence[Any]) -> list[Any]:
    """Such as `n = 1 to 40, 64 and 100`."""
    names = list(map(shown, guess._symbols))
    if len(names) == 2:
        if len(sizes) == 1:
            return _place(guess, sizes[0])
        spans = zip(names, zip(*sizes, strict=True), strict=True)
        n, k = ([name, " from ", min(each), " to ", max(each)] for name, each in spans)
        return [len(sizes), " pairs with ", *n, " and ", *k]
    runs: list[list[Any]] = []
    rest = list(sizes)
    while rest:
        step = rest[1] - rest[0] if len(rest) > 1 else 1
        length = next((place for place, size in enumerate(rest) if size != rest[0] + place * step), len(rest))
        length = length if length > (2 if step == 1 else 4) else 1
        steps = [" in steps of ", step] if step > 1 else []
        runs.append([rest[0], " to ", rest[length - 1], *steps] if length > 1 else [rest[0]])
        rest = rest[length:]
    listed = [piece for run in runs[:-1] for piece in (", ", *run)][1:]
    return [names[0], " = ", *listed, *([" and "] if listed else []), *runs[-1]]


def _place(guess: Guess, point: Sequence[int]) -> list[Any]:
    return joined([equal(shown(symbol), size) for symbol, size in zip(guess._symbols, point, strict=True)])


def _first_values(guess: Guess) -> Document:
    """For a recurrence they go on until they can start it."""
    sizes = sorted(guess.values, key=lambda size: max(size) if isinstance(size, tuple) else size)
    count = _FIRST_VALUES
    if guess.recurrence is not None and guess.holds_from is not None:
        end = guess.holds_from + max(sympy_bridge.linear_parts(guess.recurrence, guess._symbols[0])[0])
        count = max(count, sum(size < end for size in sizes))
    sizes, rows = sizes[:count], []
    values = [each if isinstance(each := guess.values[size], float) else read_exact(each) for size in sizes]
    has_fractions = any(isinstance(value, mpq) and value.denominator > 1 for value in values)
    for size, value in zip(sizes, values, strict=True):
        forms = value_of(value, DEFAULT_PLACES, None) if has_fractions else Value(value)
        rows.append(ValueRow("{}, {}".format(*size) if isinstance(size, tuple) else size, forms))
    names = [symbol.name for symbol in guess._symbols]
    label: Any = shown(guess._symbols[0]) if len(names) == 1 else Name(", ".join(names))
    subject: Any = "exact value" if guess.recurrence is None else Expression("call", ("a", label))
    return [paragraph("The first values:"), value_table(label, subject, rows)]


def _legend(found: Any) -> list[Any]:
    """The letters that the typeset form has in place of names."""
    meanings = {"harmonic(": "H is for harmonic numbers", "fibonacci(": "F is for Fibonacci numbers"}
    return [f" {meaning}." for name, meaning in meanings.items() if name in str(found)]


def shown(e: Any) -> Expression:
    """A SymPy expression or relation. As text it is spelled as SymPy prints it, so that it can be pasted."""
    text = f"{e.lhs} {e.rel_op.replace('==', '=')} {e.rhs}" if e.is_Relational else str(e)
    with suppress(ExactProbError, AttributeError):
        return Expression("template", (text, "%s", sympy_bridge.written_form(e)))
    return Expression("template", (text, sympy_bridge.call("latex", e)))
