"""What `guess_formula` returns, and the exact values that it rests on."""

import decimal
import inspect
import math
import numbers
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import invert, mpq, mpz

from exactprob.base.errors import InputError, LimitError, a_type, quoted
from exactprob.base.running import progress
from exactprob.numbers.answers import Value, as_mpq_or_sympy, value_of
from exactprob.numbers.formulas import Exact, Expression, Formula, equal, factor, simplest
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.numbers.rationals import DEFAULT_PLACES, read_integer
from exactprob.pages.blocks import Display, Document, Drawing, Name, Prose, heading, joined, paragraph
from exactprob.pages.results import Report
from exactprob.pages.tables import ValueRow, value_table

# What `guess_formula` returns.


Point: TypeAlias = tuple[int, ...]  # one size, or two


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
        stopped = [paragraph(Prose(f"No more sizes were tried: {self._stopped}."))] if self._stopped else []
        if self.formula is None and self.recurrence is None:
            return [*_nothing_found(self), *stopped]
        found = self.recurrence if self.formula is None else self.formula
        shown, evidence, table = _shown(found), _evidence(self), _first_values(self)
        text: Document = [paragraph("Guess, not proved:"), Display(shown), paragraph(*evidence)]
        if self.formula is None:
            text += table  # a recurrence needs its first values
        elif len(str(found)) <= _LONGEST_INLINE:
            text = [paragraph("Guess, not proved: ", shown, ". ", *evidence)]
        page: Document = [
            heading("Guess, not proved"),
            Display(shown),
            paragraph(*evidence, *_legend(found)),
            *table,
        ]
        return [Drawing(lambda: page, text), *stopped]


def _nothing_found(guess: Guess) -> Document:
    checked = _sizes(guess, list(guess.values))
    words = ["No guess: no formula was found for ", *checked, ". It is not proved that there is none."]
    blocks: Document = [paragraph(*words)]
    if broken := guess._broken:
        place = _place(guess, broken.fails_at)
        blocks += [
            paragraph(
                "This pattern gives ", broken.agreeing, " of the values, but is wrong at ", *place, ":"
            ),
            Display(_shown(broken.formula)),
        ]
    return blocks + _first_values(guess)


def _evidence(guess: Guess) -> list[Any]:
    if guess.holds_from is None:
        exceptions = [size for size, value in guess.values.items() if isinstance(value, float)]
    else:
        exceptions = [size for size in guess.values if size < guess.holds_from]
    agreeing = [size for size in guess.values if size not in exceptions]
    words = ["It agrees with the exact values for ", *_sizes(guess, agreeing), "."]
    if exceptions and guess.holds_from is None:
        words += [" It is not meant for the infinite values, at ", *_sizes(guess, exceptions), "."]
    elif exceptions:
        words += [" It is not meant for ", *_sizes(guess, exceptions), "."]
    return words


def _sizes(guess: Guess, sizes: Sequence[Any]) -> list[Any]:
    """Such as `n = 1 to 40, 64 and 100`."""
    names = list(map(_shown, guess._symbols))
    if len(names) == 2:
        if len(sizes) == 1:
            return _place(guess, sizes[0])
        n, k = (
            [name, " from ", min(each), " to ", max(each)]
            for name, each in zip(names, zip(*sizes, strict=True), strict=True)
        )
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
    separators = ["", *[", "] * (len(runs) - 2), " and "]
    return [
        names[0],
        " = ",
        *(piece for before, run in zip(separators, runs, strict=False) for piece in (before, *run)),
    ]


def _place(guess: Guess, point: Sequence[int]) -> list[Any]:
    return joined([equal(_shown(symbol), size) for symbol, size in zip(guess._symbols, point, strict=True)])


def _first_values(guess: Guess) -> Document:
    """For a recurrence they go on until they can start it."""
    from exactprob.numbers.sympy_bridge import linear_parts

    sizes = sorted(guess.values, key=lambda size: max(size) if isinstance(size, tuple) else size)
    count = _FIRST_VALUES
    if guess.recurrence is not None and guess.holds_from is not None:
        end = guess.holds_from + max(linear_parts(guess.recurrence, guess._symbols[0])[0])
        count = max(count, sum(size < end for size in sizes))
    values = [
        each if isinstance(each := guess.values[size], float) else read_exact(each) for size in sizes[:count]
    ]
    has_fractions = any(isinstance(value, mpq) and value.denominator > 1 for value in values)
    rows = [
        ValueRow(
            "{}, {}".format(*size) if isinstance(size, tuple) else size,
            value_of(value, DEFAULT_PLACES, None) if has_fractions else Value(value),
        )
        for size, value in zip(sizes, values, strict=False)
    ]
    names = [symbol.name for symbol in guess._symbols]
    label: Any = _shown(guess._symbols[0]) if len(names) == 1 else Name(", ".join(names))
    subject: Any = "exact value" if guess.recurrence is None else Expression("call", ("a", label))
    return [paragraph("The first values:"), value_table(label, subject, rows)]


def _legend(found: Any) -> list[Any]:
    """The letters that the typeset form has in place of names."""
    meanings = {"harmonic(": "H is for harmonic numbers", "fibonacci(": "F is for Fibonacci numbers"}
    return [f" {meaning}." for name, meaning in meanings.items() if name in str(found)]


def _shown(expression: Any) -> Expression:
    """As text it is spelled as SymPy prints it, so that it can be pasted."""
    from exactprob.numbers.sympy_bridge import written_form

    text = f"{expression.lhs} = {expression.rhs}" if expression.is_Equality else str(expression)
    return Expression("template", (text, "%s", written_form(expression)))


# Small steps on rationals and rational functions, treated alike.


# It is far from a power of 2, since denominators such as 2^61 - 1 do occur.
PRIME = 3_141_592_653_589_793_239

Assignment = Mapping[str, int]


def substituted(value: Exact, assignment: Assignment) -> Exact:
    """The value with integers for some of its symbols. Raises ZeroDivisionError at a pole."""
    if not isinstance(value, Formula):
        return value
    names, parts = value.ring.names, (value.numerator, value.denominator)
    if all(name in assignment for name in names):
        return mpq(*(mpz(part(*(assignment[name] for name in names))) for part in parts))
    places = {place: assignment[name] for place, name in enumerate(names) if name in assignment}
    numerator, denominator = (_from_polynomial(value, part.subs(places)) for part in parts)
    return simplest(numerator / denominator)


def names_in(value: Exact) -> set[str]:
    return set(value.degrees()) if isinstance(value, Formula) else set()


def residue(number: Any, modulus: int = PRIME) -> int:
    """Raises ZeroDivisionError if there is none."""
    return int(number.numerator * invert(number.denominator, modulus) % modulus)


def numerator_of(value: Exact) -> Exact:
    if isinstance(value, Formula):
        return simplest(_from_polynomial(value, value.numerator))
    return mpq(value.numerator)


def content(values: Iterable[Exact]) -> Exact:
    """The greatest common divisor, up to sign: the values over it are coprime integer polynomials."""
    return simplest(reduce(lambda first, second: first / numerator_of(first / second), values))


def irreducible_factors(value: Exact) -> tuple[mpq, list[tuple[Formula, int]]]:
    """A constant, and polynomials with their powers, which are negative in the denominator."""
    if not isinstance(value := simplest(value), Formula):
        return value, []
    form, context = factor(value), value.ring.context
    return form.constant, [
        (_from_polynomial(value, context.from_dict({powers: int(c) for c, powers in terms})), sign * power)
        for sign, factors in ((1, form.numerator), (-1, form.denominator))
        for terms, power in factors
    ]


def _from_polynomial(like: Formula, polynomial: Any) -> Formula:
    return Formula(like.ring, polynomial, like.ring.context.constant(1))


# Which sizes are tried, and the user's exact values there.


NEAR, MORE = 40, 100  # so many of the smallest sizes are fitted at first, and then if that finds nothing
NEAR_PAIRS = 200
_FAR_PAIRS = 5  # for each far size
_WIDEST_SHELL = 1000  # a larger size is paired with a sample of the smaller ones


class Samples:
    """The values so far. `finite` lacks the infinite ones, and `answers` has all, as users get them."""

    def __init__(self, source: Any, first: Any, up_to: Any, where: Any, seconds: Any) -> None:
        self.first, self.last = read_integer(first, "first"), read_integer(up_to, "up_to")
        if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
            raise InputError(f"seconds must be a number above 0, not {quoted(repr(seconds))}")
        self.finite: dict[Point, Exact] = {}
        self.answers: dict[Point, Any] = {}
        self.stopped: LimitError | None = None
        self.is_late = False
        self.is_list = not callable(source)
        self.names = ("n",) if self.is_list else _size_names(source)
        self._where = _checked_where(where, self.names)
        self._deadline = math.inf if self.is_list else time.monotonic() + float(seconds)
        self._function: Callable[..., Any] = source
        if self.is_list:
            listed = _listed(source)
            self.last, self._function = self.first + len(listed) - 1, lambda n: listed[n - self.first]

    def take_near_and_far(self) -> list[Point]:
        """Compute the smallest sizes and a few large ones. Gives the smallest."""
        if len(self.names) == 1:
            near = self._smallest(NEAR)
            far = self._smallest(None) if self.is_list else self._far(near, 1)
        else:
            near = list(islice(self._pairs(range(self.first, self.last + 1)), NEAR_PAIRS))
            far = self._far_pairs(near)
        self._take([*near, *far])
        return [point for point in near if point in self.answers]

    def take_more(self) -> list[Point]:
        self._take(points := self._smallest(MORE))
        return [point for point in points if point in self.answers]

    def take_each_class(self, period: int) -> bool:
        """A formula with cases needs a far value for each. Tells whether there are new values."""
        count = len(self.answers)
        if period > 1 and len(self.names) == 1:
            self._take(self._downwards(max(self.answers)[0], period))
        return len(self.answers) > count

    def place(self, point: Point) -> str:
        return ", ".join(f"{name} = {size}" for name, size in zip(self.names, point, strict=True))

    def _has_time(self) -> bool:
        self.is_late = time.monotonic() > self._deadline
        return not self.is_late

    def _allowed(self, points: Iterable[Point]) -> Iterable[Point]:
        for point in points:
            if not self._has_time():
                return
            if self._where(*point):
                yield point

    def _smallest(self, count: int | None) -> list[Point]:
        return list(islice(self._allowed((n,) for n in range(self.first, self.last + 1)), count))

    def _downwards(self, size: int, count: int) -> list[Point]:
        return sorted(islice(self._allowed((n,) for n in range(size, self.first - 1, -1)), count))

    def _far_sizes(self, near: list[Point]) -> list[int]:
        """25, 40, 64, 100, 250, 400 and so on, then the last, as far as they lie past the near sizes."""
        marks = [mark * 10**power for power in range(len(str(self.last))) for mark in (16, 25, 40, 64, 100)]
        largest = max(map(max, near), default=self.last)
        return sorted({size for size in (*marks, self.last) if largest < size <= self.last})

    def _far(self, near: list[Point], count: int) -> list[Point]:
        return [point for size in self._far_sizes(near) for point in self._downwards(size, count)]

    def _pairs(self, sizes: Iterable[int]) -> Iterable[Point]:
        """By their larger size. Those of one size come in a line that turns the corner."""
        for size in sizes:
            if not self._has_time():
                return
            smaller = range(self.first, size, 1 + (size - self.first) // _WIDEST_SHELL)
            shell = [*((size, k) for k in smaller), (size, size), *((n, size) for n in reversed(smaller))]
            yield from self._allowed(shell)

    def _far_pairs(self, near: list[Point]) -> list[Point]:
        far = []
        for size in self._far_sizes(near):
            shells = (list(self._pairs([larger])) for larger in range(size, max(map(max, near)), -1))
            if shell := next(filter(None, shells), None):
                places = ((len(shell) - 1) * part // (_FAR_PAIRS - 1) for part in range(_FAR_PAIRS))
                # Even and odd places take turns, so that both parities of n + k are checked.
                far += [shell[max(0, place - (place - part) % 2)] for part, place in enumerate(places)]
        return far

    def _take(self, points: list[Point]) -> None:
        points = [point for point in dict.fromkeys(points) if point not in self.answers]
        with progress("Computing exact values", None, len(self.answers), "sizes") as advance:
            for point in points:
                if self.stopped or not self._has_time():
                    return
                try:
                    self._keep(point, self._function(*point))
                except LimitError as error:
                    self.stopped = LimitError(f"at {self.place(point)}, {error}")
                except InputError as error:
                    raise InputError(f"at {self.place(point)}, {error}") from None
                except Exception as error:
                    error.add_note(f"This was at {self.place(point)}. first= and where= leave sizes out.")
                    raise
                advance(1)

    def _keep(self, point: Point, answer: Any) -> None:
        if (isinstance(answer, float) or is_sympy(answer)) and answer in (math.inf, -math.inf):
            self.answers[point] = float(answer)
            return
        if isinstance(answer, str | decimal.Decimal) and re.search(r"\.|\d[eE]-", str(answer)):
            raise InputError(
                f"the decimal {quoted(str(answer))} may be rounded; give a fraction, without digits="
            )
        if isinstance(answer, numbers.Real) and not isinstance(answer, numbers.Rational):
            raise InputError(f"the float {answer} is not exact; give a fraction")
        value = simplest(read_exact(answer))
        if clash := names_in(value) & set(self.names):
            raise InputError(f"the value holds the symbol {clash.pop()}, which is also the name of a size")
        self.finite[point] = value
        self.answers[point] = answer if is_sympy(answer) else as_mpq_or_sympy(value)


def _size_names(function: Any) -> tuple[str, ...]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function may have no signature
        return ("n",)
    positional = [
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    ]
    sizes = [each.name for each in [p for p in positional if p.default is p.empty] or positional[:1]]
    if not sizes and any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return ("n",)
    if len(sizes) not in (1, 2):
        raise InputError(f"the function must take one size or two, not {len(sizes)}")
    return tuple(sizes)


def _checked_where(where: Any, names: tuple[str, ...]) -> Any:
    if where is None:
        return lambda *_: True
    try:
        inspect.signature(where).bind(*names)
    except TypeError:
        raise InputError(f"where must be a function of {' and '.join(names)}") from None
    return where


def _listed(source: Any) -> list[Any]:
    if isinstance(source, str | bytes | Mapping | set | frozenset) or not hasattr(source, "__len__"):
        raise InputError(f"expected a function of the size or a list of exact values, not {a_type(source)}")
    return list(source)
