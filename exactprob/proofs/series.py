"""A user's exact values by size, and the atoms of a formula at those sizes.

An atom is a part that is no rational function: a product of powers, factorials, harmonic numbers and so on.
"""

import decimal
import inspect
import math
import numbers
import random
import re
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set, Sized
from functools import cache, cached_property
from itertools import accumulate, islice, takewhile
from operator import add, sub
from typing import Any, NamedTuple, TypeAlias, cast

from gmpy2 import comb, fac, fib, mpq, mpz, powmod

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type, quoted
from exactprob.base.running import progress
from exactprob.numbers.answers import to_sympy
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.parsing import is_sympy, read_exact
from exactprob.numbers.rationals import read_integer
from exactprob.numbers.residues import residue_of

Point: TypeAlias = tuple[int, ...]  # one size, or two

PRIME = 3_141_592_653_589_793_239  # far from a power of 2, since denominators such as 2^61 - 1 do occur
_ANY_CHANCE = 1_000_003
NEAR, _MORE = 40, 100  # so many of the smallest sizes are fitted at first, and then if that finds nothing
NEAR_PAIRS = 200
_FAR_PAIRS = 5  # for each far size
_WIDEST_SHELL = 1000  # a larger size is paired with a sample of the smaller ones


class Samples:
    """The values so far. `values` has None for an infinite one, and `answers` has them as users get them."""

    def __init__(self, source: Any, first: Any, up_to: Any, where: Any, seconds: Any) -> None:
        self.first, self.last = read_integer(first, "first"), read_integer(up_to, "up_to")
        if isinstance(seconds, bool) or not isinstance(seconds, numbers.Real) or not float(seconds) > 0:
            raise InputError(f"seconds must be a number above 0, not {quoted(repr(seconds))}")
        self.values: dict[Point, Exact | None] = {}
        self.answers: dict[Point, Any] = {}
        self.stopped: LimitError | None = None
        self.is_late = False
        self.is_list = not callable(source)
        self.names = ("n",) if self.is_list else _size_names(source)
        self._where = (lambda *_: True) if where is None else where
        try:
            inspect.signature(self._where).bind(*self.names)
        except TypeError:
            raise InputError(f"where must be a function of {' and '.join(self.names)}") from None
        self._deadline = math.inf if self.is_list else time.monotonic() + float(seconds)
        self._function: Callable[..., Any] = source
        if self.is_list:
            if isinstance(source, str | bytes | Mapping | Set) or not isinstance(source, Sized):
                wanted = "a function of the size or a list of exact values"
                raise InputError(f"expected {wanted}, not {a_type(source)}")
            listed = list(cast(Iterable[object], source))
            self.last, self._function = self.first + len(listed) - 1, lambda n: listed[n - self.first]

    def take_near_and_far(self) -> list[Point]:
        """Compute the smallest sizes and a few large ones. Gives the smallest."""
        if len(self.names) == 1:
            near = self._smallest(NEAR)
            far = [point for size in self._far_sizes(near) for point in self._downwards(size, 1)]
            far = self._smallest(None) if self.is_list else far
        else:
            near = list(islice(self._pairs(range(self.first, self.last + 1)), NEAR_PAIRS))
            far = self._far_pairs(near)
        self._take([*near, *far])
        return [point for point in near if point in self.answers]

    def take_more(self) -> list[Point]:
        self._take(points := self._smallest(_MORE))
        return [point for point in points if point in self.answers]

    def take_each_class(self, period: int) -> bool:
        """A formula with cases needs a far value for each. Tells whether there are new values."""
        count = len(self.answers)
        if period > 1 and len(self.names) == 1:
            self._take(self._downwards(max(self.answers)[0], period))
        return len(self.answers) > count

    def _has_time(self) -> bool:
        self.is_late = time.monotonic() > self._deadline
        return not self.is_late

    def _allowed(self, points: Iterable[Point]) -> Iterable[Point]:
        in_time = takewhile(lambda _: self._has_time(), points)
        return (point for point in in_time if self._where(*point))

    def _smallest(self, count: int | None) -> list[Point]:
        return list(islice(self._allowed((n,) for n in range(self.first, self.last + 1)), count))

    def _downwards(self, size: int, count: int) -> list[Point]:
        return sorted(islice(self._allowed((n,) for n in range(size, self.first - 1, -1)), count))

    def _far_sizes(self, near: list[Point]) -> list[int]:
        """25, 40, 64, 100, 250, 400 and so on, then the last, as far as they lie past the near sizes."""
        marks = [mark * 10**power for power in range(len(str(self.last))) for mark in (16, 25, 40, 64, 100)]
        largest = max(map(max, near), default=self.last)
        return sorted({size for size in (*marks, self.last) if largest < size <= self.last})

    def _pairs(self, sizes: Iterable[int]) -> Iterable[Point]:
        """By their larger size. Those of one size come in a line that turns the corner."""
        for size in takewhile(lambda _: self._has_time(), sizes):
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
                place = ", ".join(map("{} = {}".format, self.names, point))
                try:
                    self._keep(point, self._function(*point))
                except LimitError as error:
                    self.stopped = LimitError(f"at {place}, {error}")
                except InputError as error:
                    raise InputError(f"at {place}, {error}") from None
                except Exception as error:
                    error.add_note(f"This was at {place}. first= and where= leave sizes out.")
                    raise
                advance(1)

    def _keep(self, point: Point, answer: Any) -> None:
        if (isinstance(answer, float) or is_sympy(answer)) and answer in (math.inf, -math.inf):
            self.values[point], self.answers[point] = None, float(answer)
            return
        if isinstance(answer, str | decimal.Decimal) and re.search(r"\.|\d[eE]-", str(answer)):
            shown = quoted(str(answer))
            raise InputError(f"the decimal {shown} may be rounded; give a fraction, without digits=")
        if isinstance(answer, numbers.Real) and not isinstance(answer, numbers.Rational):
            raise InputError(f"the float {answer} is not exact; give a fraction")
        value = simplest(read_exact(answer))
        if clash := names_in(value) & set(self.names):
            raise InputError(f"the value holds the symbol {clash.pop()}, which is also the name of a size")
        self.values[point] = value
        self.answers[point] = to_sympy(answer) if is_sympy(answer) or names_in(value) else value


def _size_names(function: Any) -> tuple[str, ...]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:  # a built-in function may have no signature
        return ("n",)
    positional = [each for each in parameters if each.kind < each.VAR_POSITIONAL]
    sizes = [each.name for each in [p for p in positional if p.default is p.empty] or positional[:1]]
    if not sizes and any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return ("n",)
    if len(sizes) not in (1, 2):
        raise InputError(f"the function must take one size or two, not {len(sizes)}")
    return tuple(sizes)


class Factor(NamedTuple):
    """A function under its name in SymPy, or "power" with a base and an exponent, to an integer `power`."""

    name: str
    arguments: tuple[Any, ...]
    power: int = 1

    def value(self, *arguments: Any) -> Any:
        """Raises ArithmeticError where there is none."""
        if self.name == "power":
            return arguments[0] ** (_small(arguments[1]) * self.power)
        integers = [_small(argument) for argument in arguments]
        if integers[0] < 0:
            if self.name == "factorial" and self.power < 0:
                return mpq(0)
            raise ArithmeticError
        return mpq(_FUNCTIONS[self.name](*integers)) ** self.power

    def residue(self, *arguments: Any) -> int:
        if self.name == "power" and arguments[0]:
            return int(powmod(residue_of(arguments[0], PRIME), _small(arguments[1]) * self.power, PRIME))
        return residue_of(self.value(*arguments), PRIME)


Atom: TypeAlias = tuple[Factor, ...]  # their product
ONE: Atom = ()


def power(base: Any, exponent: Any) -> Atom:
    return ONE if base == 1 else (Factor("power", (mpq(1) * base, exponent)),)


def call(name: str, *arguments: Any) -> Atom:
    return (Factor(name, tuple(mpq(1) * argument for argument in arguments)),)


def raised(atom: Atom, exponent: int) -> Atom:
    return tuple(factor._replace(power=factor.power * exponent) for factor in atom)


def _small(number: Any) -> int:
    if number.denominator != 1 or abs(number) > limits.MAX_EXPONENT:
        raise ArithmeticError
    return int(number)


@cache
def _harmonic_numbers(order: int, count: int) -> list[mpq]:
    return list(accumulate((mpq(1, term**order) for term in range(1, count)), initial=mpq(0)))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "harmonic": lambda n, order: _harmonic_numbers(order, 1 << n.bit_length())[n],
    "factorial": fac,
    "binomial": lambda n, k: comb(n, k) if k >= 0 else 0,
    "fibonacci": fib,
}


class Series:
    """Finite values by their sizes. Fits read the last points, which are least likely to be exceptions.

    For residues, each symbolic chance is one arbitrary integer. Exact values keep the symbol.
    A residue is None where there is no value.
    """

    def __init__(self, sizes: Sequence[Formula], values: Mapping[Point, Exact]) -> None:
        self.sizes, self.values = sizes, values
        self.points = sorted(values)
        self.steps, self.indices = _lattice(sizes, self.points)
        self.stride = self.steps[0][0]
        if len(sizes) == 2:
            random.Random(0).shuffle(self.points)  # points on a few lines would fit too much
            self.points.sort(key=self.is_interior)
        symbols = {
            name: symbol
            for value in values.values()
            if isinstance(value, Formula)
            for name, symbol in zip(value.ring.names, value.ring.symbols, strict=True)
            if name in value.degrees()
        }
        self.chances = list(map(Formula.symbol, symbols, symbols.values()))
        self._chances = {name: _ANY_CHANCE * 31**place + place for place, name in enumerate(sorted(symbols))}
        self._numbers: dict[Exact, list[Any]] = {}
        self._factors: dict[Factor, list[Any]] = {}

    def is_interior(self, point: Point) -> bool:
        return all(tuple(map(move, point, step)) in self.values for step in self.steps for move in (add, sub))

    def differences(self, step: Point) -> dict[Point, Exact]:
        pairs = ((point, tuple(map(add, point, step))) for point in self.values)
        return {here: self.values[there] - self.values[here] for here, there in pairs if there in self.values}

    @cached_property
    def numbers(self) -> list[Any]:
        """The values, with integers for the chances."""
        return [substituted(self.values[point], self._chances) for point in self.points]

    @cached_property
    def residues(self) -> list[Any]:
        return [_if_defined(residue_of, number, PRIME) for number in self.numbers]

    def at(self, point: Point) -> dict[str, int]:
        return {size.ring.names[0]: value for size, value in zip(self.sizes, point, strict=True)}

    def value_of(self, atom: Atom, point: Point) -> Exact:
        at = self.at(point)
        values = (factor.value(*(substituted(each, at) for each in factor.arguments)) for factor in atom)
        return math.prod(values, start=mpq(1))

    def sign(self, value: Exact) -> int:
        """At a typical size, and with chances close to 0."""
        number = _if_defined(substituted, value, self.at(self.points[-1])) or 1
        if isinstance(number, Formula):
            number = number.numerator.coeffs()[-1] * number.denominator.coeffs()[-1]
        return -1 if number < 0 else 1

    def numbers_of(self, form: Exact) -> list[Any]:
        """A rational function at each point, with integers for the chances."""
        if form not in self._numbers:
            assignments = (self.at(point) | self._chances for point in self.points)
            self._numbers[form] = [_if_defined(substituted, form, each) for each in assignments]
        return self._numbers[form]

    def residues_of(self, atom: Atom) -> list[Any]:
        product: list[Any] = [1] * len(self.points)
        for factor in atom:
            if factor not in self._factors:
                arguments = zip(*map(self.numbers_of, factor.arguments), strict=True)
                self._factors[factor] = [_if_defined(factor.residue, *each) for each in arguments]
            product = times(product, self._factors[factor])
        return product


def _lattice(sizes: Sequence[Formula], points: Sequence[Point]) -> tuple[list[Point], list[Any]]:
    """The steps between neighbouring points, and the forms that count them.

    For odd n they are 2 and (n - 1)/2. Where n + k is even, as in a walk, they are diagonal.
    """
    first = points[0] if points else (0,) * len(sizes)
    strides = [math.gcd(*(point[axis] - start for point in points)) or 1 for axis, start in enumerate(first)]
    if strides == [1, 1] and len({sum(point) % 2 for point in points}) == 1:
        (n, k), parity = sizes, sum(first) % 2
        return [(1, 1), (1, -1)], [(n + k - parity) / 2, (n - k - parity) / 2]
    indices = [(size - at % stride) / stride for size, at, stride in zip(sizes, first, strides, strict=True)]
    return [(strides[0],)] if len(sizes) == 1 else [(strides[0], 0), (0, strides[1])], indices


def times(first: Sequence[int | None], second: Sequence[int | None]) -> list[Any]:
    return [None if a is None or b is None else a * b % PRIME for a, b in zip(first, second, strict=True)]


def _if_defined(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return None if any(each is None for each in arguments) else function(*arguments)
    except ArithmeticError:
        return None


def substituted(value: Exact, assignment: Mapping[str, int]) -> Exact:
    """The value with integers for some of its symbols. Raises ZeroDivisionError at a pole."""
    if not isinstance(value, Formula):
        return value
    names, parts = value.ring.names, (value.numerator, value.denominator)
    if all(name in assignment for name in names):
        return mpq(*(mpz(part(*(assignment[name] for name in names))) for part in parts))
    places = {place: assignment[name] for place, name in enumerate(names) if name in assignment}
    numerator, denominator = (value.ring.polynomial(part.subs(places)) for part in parts)
    return simplest(numerator / denominator)


def names_in(value: Exact) -> set[str]:
    return set(value.degrees()) if isinstance(value, Formula) else set()
