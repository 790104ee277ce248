"""Fitting a ratio of two sums, each of polynomials times atoms, to the values."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from itertools import islice, product
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.guesses.algebra import PRIME
from exactprob.guesses.atoms import ONE, Atom, exact_value
from exactprob.guesses.relations import SPARE, Relation, exact_weights, relations, widths
from exactprob.guesses.series import Residues, Series, times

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
