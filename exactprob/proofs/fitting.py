"""Fitting a ratio of two sums, each of polynomials times atoms, to the values."""

import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache, partial
from itertools import accumulate, islice, product
from typing import Any, NamedTuple, TypeAlias

from flint import fmpz_mat, nmod_mat
from gmpy2 import comb, fac, fib, mpq, powmod

from exactprob.base import limits
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.proofs.guess import PRIME, Assignment, Point, residue, substituted

# The parts of a formula that are no rational functions: powers, factorials, harmonic numbers and so on.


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
            return int(powmod(residue(arguments[0]), _small(arguments[1]) * self.power, PRIME))
        return residue(self.value(*arguments))


Atom: TypeAlias = tuple[Factor, ...]  # their product
ONE: Atom = ()


def power(base: Any, exponent: Any) -> Atom:
    return ONE if base == 1 else (Factor("power", (mpq(1) * base, exponent)),)


def call(name: str, *arguments: Any) -> Atom:
    return (Factor(name, tuple(mpq(1) * argument for argument in arguments)),)


def raised(atom: Atom, exponent: int) -> Atom:
    return tuple(factor._replace(power=factor.power * exponent) for factor in atom)


def exact_value(atom: Atom, at: Assignment) -> Exact:
    values = (factor.value(*(substituted(each, at) for each in factor.arguments)) for factor in atom)
    return math.prod(values, start=mpq(1))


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


# The values to fit, with their residues and those of the atoms.


Residues = list[int | None]  # None where there is no value
_ANY_CHANCE = 1_000_003


class Series:
    """Finite values by their sizes. Fits read the last points, which are least likely to be exceptions.

    For residues, each symbolic chance is one arbitrary integer. Exact values keep the symbol.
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
        self._factors: dict[Factor, Residues] = {}

    def is_interior(self, point: Point) -> bool:
        return all(moved(point, step, sign) in self.values for step in self.steps for sign in (1, -1))

    def differences(self, step: Point) -> dict[Point, Exact]:
        pairs = ((point, moved(point, step)) for point in self.values)
        return {here: self.values[there] - self.values[here] for here, there in pairs if there in self.values}

    @cached_property
    def numbers(self) -> list[Any]:
        """The values, with integers for the chances."""
        return [substituted(self.values[point], self._chances) for point in self.points]

    @cached_property
    def residues(self) -> Residues:
        return [_if_defined(residue, number) for number in self.numbers]

    def at(self, point: Point) -> dict[str, int]:
        return {size.ring.names[0]: value for size, value in zip(self.sizes, point, strict=True)}

    def numbers_of(self, form: Exact) -> list[Any]:
        """A rational function at each point, with integers for the chances."""
        if form not in self._numbers:
            assignments = (self.at(point) | self._chances for point in self.points)
            self._numbers[form] = [_if_defined(substituted, form, each) for each in assignments]
        return self._numbers[form]

    def residues_of(self, atom: Atom) -> Residues:
        product: Residues = [1] * len(self.points)
        for factor in atom:
            if factor not in self._factors:
                arguments = zip(*map(self.numbers_of, factor.arguments), strict=True)
                self._factors[factor] = [_if_defined(factor.residue, *each) for each in arguments]
            product = times(product, self._factors[factor])
        return product


def moved(point: Point, step: Point, count: int = 1) -> Point:
    return tuple(size + count * more for size, more in zip(point, step, strict=True))


def _lattice(sizes: Sequence[Formula], points: Sequence[Point]) -> tuple[list[Point], list[Any]]:
    """The steps between neighbouring points, and the forms that count them.

    For odd n they are 2 and (n - 1)/2. Where n + k is even, as in a walk, they are diagonal.
    """
    first = points[0] if points else (0,) * len(sizes)
    strides = [math.gcd(*(point[axis] - start for point in points)) or 1 for axis, start in enumerate(first)]
    if strides == [1, 1] and len({sum(point) % 2 for point in points}) == 1:
        (n, k), parity = sizes, sum(first) % 2
        return [(1, 1), (1, -1)], [(n + k - parity) / 2, (n - k - parity) / 2]
    indices = [
        (size - start % stride) / stride for size, start, stride in zip(sizes, first, strides, strict=True)
    ]
    return [(strides[0],)] if len(sizes) == 1 else [(strides[0], 0), (0, strides[1])], indices


def times(first: Sequence[int | None], second: Sequence[int | None]) -> Residues:
    return [None if a is None or b is None else a * b % PRIME for a, b in zip(first, second, strict=True)]


def _if_defined(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return None if any(each is None for each in arguments) else function(*arguments)
    except ArithmeticError:
        return None


# Linear relations between columns. Residues suggest which take part, and fractions give the weights.


SPARE = 6  # a guess agrees with so many more values than it has unknowns

# A fit reads only the last values, so that the first may be exceptions. Narrow fits are tried first.
_WIDTHS = (3, 7, 12, 22, 35, 60, 100)


class Relation(NamedTuple):
    """`weights` are residues by column, and the last is 1. `unknowns` columns were free to take part."""

    weights: dict[int, int]
    unknowns: int

    def total(
        self, columns: Sequence[Sequence[Any]], row: int, among: Iterable[int] | None = None
    ) -> int | None:
        """The weighted sum of a row, which is 0 where the relation holds."""
        used = list(self.weights if among is None else among)
        if any(columns[column][row] is None for column in used):
            return None
        return int(sum(self.weights[column] * columns[column][row] for column in used) % PRIME)


def widths(count: int) -> list[int]:
    """How many columns to try on so many values. Each fit reads one more value than it has columns."""
    return sorted({min(width, count + 1 - SPARE) for width in _WIDTHS}) if count > SPARE else []


def relations(columns: Sequence[Sequence[Any]]) -> Iterator[Relation]:
    """One for each column that depends on those before it, modulo the prime."""
    matrix = nmod_mat(fmpz_mat(columns), PRIME)  # twice as fast as from the lists themselves
    if matrix.rank() == len(columns):
        return
    reduced, rank = matrix.transpose().rref()
    pivots: list[int] = []
    for column in range(len(columns)):
        if len(pivots) < rank and int(reduced[len(pivots), column]):
            pivots.append(column)
        else:
            weights = {pivot: int(-reduced[row, column]) for row, pivot in enumerate(pivots)}
            yield Relation({pivot: w for pivot, w in weights.items() if w} | {column: 1}, len(pivots))


def exact_weights(rows: Iterable[list[Any]], width: int) -> list[Exact] | None:
    """Gauss and Jordan's elimination, on as many rows as fix the weights when the last is 1."""
    reduced: dict[int, list[Any]] = {}
    remaining = iter(rows)
    while len(reduced) < width - 1:
        if (row := next(remaining, None)) is None:
            return None
        for pivot, other in reduced.items():
            row = _cleared(row, other, pivot)
        if (lead := next((column for column in range(width - 1) if row[column]), None)) is not None:
            row = [entry / row[lead] for entry in row]
            reduced = {pivot: _cleared(other, row, lead) for pivot, other in reduced.items()} | {lead: row}
    return [*(simplest(-reduced[column][-1]) for column in range(width - 1)), mpq(1)]


def _cleared(row: list[Any], pivot_row: list[Any], pivot: int) -> list[Any]:
    scale = row[pivot]
    return [a - scale * b if b else a for a, b in zip(row, pivot_row, strict=True)] if scale else row


_HIGHEST_DEGREES = {1: 8, 2: 3}  # of a polynomial beside an atom, by the number of sizes
_NARROW = 12  # a fit of up to so many columns is also tried with a constant denominator, which saves unknowns


class Shape(NamedTuple):
    """The atoms that a formula may have. `learned` counts what was read off the values, like a base."""

    numerator: Sequence[Atom]
    denominator: Sequence[Atom] = (ONE,)
    learned: int = 0


class Fit(NamedTuple):
    """The polynomial before each atom."""

    numerator: dict[Atom, Exact]
    denominator: dict[Atom, Exact]
    unknowns: int


class _Column(NamedTuple):
    """A monomial times an atom. In the denominator it is also times minus the value, so the fit is linear."""

    block: "_Block"
    powers: tuple[int, ...]


class _Block:
    """The columns of one atom, on one side of the fraction."""

    def __init__(self, series: Series, atom: Atom, is_below: bool) -> None:
        self.atom, self.is_below, self._points = atom, is_below, series.points
        self.plain: list[Any] = series.residues_of(atom)
        self._signed = (
            times(self.plain, [value and -value for value in series.residues]) if is_below else self.plain
        )
        self.defined = next(
            (place for place, entry in enumerate(reversed(self._signed)) if entry is None), math.inf
        )
        self._columns: dict[tuple[int, ...], Residues] = {}

    def column(self, powers: tuple[int, ...]) -> Residues:
        if powers not in self._columns:
            self._columns[powers] = times(self._signed, _monomial_residues(tuple(self._points), powers))
        return self._columns[powers]


def fits(series: Series, shapes: Sequence[Shape]) -> Iterator[Fit]:
    """Those that suit the last values, roughly the simplest first. They are still to be checked."""
    block = cache(partial(_Block, series))
    blocks = [
        [block(atom, False) for atom in shape.numerator] + [block(atom, True) for atom in shape.denominator]
        for shape in shapes
    ]
    usable = len(series.points)
    if len(series.sizes) == 2:  # an atom that is 0 on half of the pairs could interpolate the other half
        usable = min(usable, max(usable // 2, _NARROW) + SPARE)
    seen, done = set(), set()
    for width in widths(usable):
        found = []
        for place, shape in enumerate(shapes):
            for columns in _layouts(blocks[place], len(series.sizes), width):
                if (place, len(columns), columns[-1]) not in done:
                    done.add((place, len(columns), columns[-1]))
                    if relation := _relation(series, columns):
                        found.append((relation.unknowns + shape.learned, relation, columns))
        for unknowns, relation, columns in sorted(found, key=lambda each: (len(each[1].weights), each[0])):
            if (used := frozenset(columns[place] for place in relation.weights)) not in seen:
                seen.add(used)
                if fit := _solved(series, relation, columns, unknowns):
                    yield fit


def _layouts(blocks: list[_Block], sizes: int, width: int) -> Iterator[list[_Column]]:
    """Columns by rising degree, so that the first relation among them has the least."""
    blocks = [block for block in blocks if block.defined > width]
    above = [block for block in blocks if not block.is_below]
    if above and len(above) < len(blocks) <= width:
        constant = [_Column(block, (0,) * sizes) for block in blocks]
        degrees = range(1, _HIGHEST_DEGREES[sizes] + 1 if any(block.atom for block in blocks) else width)
        for rising in (above, blocks) if width <= _NARROW else (blocks,):
            monomials = (powers for degree in degrees for powers in _powers(sizes, degree))
            higher = (_Column(block, powers) for powers in monomials for block in rising)
            yield [*constant, *islice(higher, width - len(constant))]


def _relation(series: Series, columns: list[_Column]) -> Relation | None:
    """The first whose denominator vanishes at none of the points that were fitted."""
    rows = range(-len(columns) - 1, 0)
    for relation in relations([block.column(powers)[rows.start :] for block, powers in columns]):
        below = [
            (*columns[at], weight) for at, weight in relation.weights.items() if columns[at].block.is_below
        ]
        denominators = (
            sum(
                weight * block.plain[row] * _monomial(series.points[row], powers)
                for block, powers, weight in below
            )
            for row in rows
        )
        if all(denominator % PRIME for denominator in denominators):
            return relation
    return None


def _solved(series: Series, relation: Relation, columns: list[_Column], unknowns: int) -> Fit | None:
    residues = [block.column(powers) for block, powers in columns]
    used = [columns[place] for place in relation.weights]

    def row(point: tuple[int, ...]) -> list[Any]:
        entries = {
            block: exact_value(block.atom, series.at(point))
            * (-series.values[point] if block.is_below else 1)
            for block in {column.block for column in used}
        }
        return [entries[block] * _monomial(point, powers) for block, powers in used]

    # The smallest points have the shortest values.
    points = sorted(
        point for place, point in enumerate(series.points) if relation.total(residues, place) == 0
    )
    if len(series.sizes) == 2 and not set(
        list(filter(series.is_interior, series.points)) or series.points
    ) <= set(points):
        return None
    if (weights := exact_weights(map(row, points), len(used))) is None:
        return None
    sides: tuple[dict[Atom, Exact], ...] = ({}, {})
    for (block, powers), weight in zip(used, weights, strict=True):
        term = math.prod(map(pow, series.sizes, powers), start=weight)
        sides[block.is_below][block.atom] = simplest(sides[block.is_below].get(block.atom, mpq(0)) + term)
    return Fit(sides[0], sides[1], unknowns)


@cache
def _powers(sizes: int, degree: int) -> list[tuple[int, ...]]:
    return [powers for powers in product(range(degree + 1), repeat=sizes) if sum(powers) == degree]


def _monomial(point: tuple[int, ...], powers: tuple[int, ...]) -> int:
    return math.prod(map(pow, point, powers))


@lru_cache(maxsize=256)
def _monomial_residues(points: tuple[tuple[int, ...], ...], powers: tuple[int, ...]) -> list[int]:
    return [_monomial(point, powers) % PRIME for point in points]
