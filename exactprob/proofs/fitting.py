"""Fitting formulas and recurrences to a series, and writing them as a textbook would.

A formula is a ratio of two sums, each of polynomials times atoms. Every fit is a linear relation between
columns: residues suggest which take part, and fractions give the weights. All are still to be checked.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache, partial, reduce
from itertools import count, islice, product
from typing import Any, NamedTuple

from flint import fmpz, fmpz_mat, nmod_mat
from gmpy2 import mpq

from exactprob.numbers import formulas, sympy_bridge
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.sympy_bridge import as_sympy
from exactprob.proofs.series import ONE, PRIME, Atom, Factor, Point, Series, names_in, power, raised, times

SPARE = 6  # a guess agrees with so many more values than it has unknowns

# A fit reads only the last values, so that the first may be exceptions. Narrow fits are tried first.
_WIDTHS = (3, 7, 12, 22, 35, 60, 100)
_HIGHEST_DEGREES = {1: 8, 2: 3}  # of a polynomial beside an atom, by the number of sizes
_NARROW = 12  # a fit of up to so many columns is also tried with a constant denominator, which saves unknowns

_Terms = dict[Atom, Any]  # the rational function before each atom
# What it costs to write n + 1 for n, in the bits that `_cost` counts.
_SHIFT_COSTS = {"power": 2, "factorial": 2, "harmonic": 2, "binomial": 4}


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


class Recurrence(NamedTuple):
    """The sum of `coefficients[i]` times the value i places on, plus `constant`, is 0.

    The unknowns include the first values.
    """

    coefficients: list[Exact]
    constant: Exact
    unknowns: int


class Relation(NamedTuple):
    """`weights` are residues by column, and the last is 1. `unknowns` columns were free to take part."""

    weights: dict[int, int]
    unknowns: int

    def holds(self, columns: Sequence[Sequence[Any]], row: int) -> bool:
        terms = [(weight, columns[column][row]) for column, weight in self.weights.items()]
        return all(entry is not None for _, entry in terms) and not sum(map(math.prod, terms)) % PRIME


def _widths(count: int) -> list[int]:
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


def _exact_weights(rows: Iterator[list[Any]], width: int) -> list[Exact] | None:
    """Gauss and Jordan's elimination, on as many rows as fix the weights when the last is 1."""

    def cleared(row: list[Any], pivot_row: list[Any], pivot: int) -> list[Any]:
        scale = row[pivot]
        return [a - scale * b if b else a for a, b in zip(row, pivot_row, strict=True)] if scale else row

    reduced: dict[int, list[Any]] = {}
    while len(reduced) < width - 1:
        if (row := next(rows, None)) is None:
            return None
        for pivot, other in reduced.items():
            row = cleared(row, other, pivot)
        if (lead := next((column for column in range(width - 1) if row[column]), None)) is not None:
            row = [entry / row[lead] for entry in row]
            reduced = {pivot: cleared(other, row, lead) for pivot, other in reduced.items()} | {lead: row}
    return [*(simplest(-reduced[column][-1]) for column in range(width - 1)), mpq(1)]


class _Column(NamedTuple):
    """A monomial times an atom. In the denominator it is also times minus the value, so the fit is linear."""

    block: "_Block"
    powers: tuple[int, ...]


class _Block:
    """The columns of one atom, on one side of the fraction."""

    def __init__(self, series: Series, atom: Atom, is_below: bool) -> None:
        self.atom, self.is_below, self._points = atom, is_below, series.points
        self.plain: list[Any] = series.residues_of(atom)
        self._signed = self.plain
        if is_below:
            self._signed = times(self.plain, [value and -value for value in series.residues])
        self.defined = self._signed[::-1].index(None) if None in self._signed else math.inf  # at the end
        self._columns: dict[tuple[int, ...], list[Any]] = {}

    def column(self, powers: tuple[int, ...]) -> list[Any]:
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
    for width in _widths(usable):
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
            pairs = ((part, degree - part) for degree in degrees for part in range(degree + 1))
            monomials = zip(degrees) if sizes == 1 else pairs
            higher = (_Column(block, powers) for powers in monomials for block in rising)
            yield [*constant, *islice(higher, width - len(constant))]


def _relation(series: Series, columns: list[_Column]) -> Relation | None:
    """The first whose denominator vanishes at none of the points that were fitted."""
    rows = range(-len(columns) - 1, 0)
    for relation in relations([block.column(powers)[rows.start :] for block, powers in columns]):
        below = [(*columns[at], w) for at, w in relation.weights.items() if columns[at].block.is_below]
        if all(
            sum(w * block.plain[row] * _monomial(series.points[row], powers) for block, powers, w in below)
            % PRIME
            for row in rows
        ):
            return relation
    return None


def _solved(series: Series, relation: Relation, columns: list[_Column], unknowns: int) -> Fit | None:
    residues = [block.column(powers) for block, powers in columns]
    used = [columns[place] for place in relation.weights]

    def row(point: Point) -> list[Any]:
        signs = {False: 1, True: -series.values[point]}
        blocks = {column.block for column in used}
        entries = {each: series.value_of(each.atom, point) * signs[each.is_below] for each in blocks}
        return [entries[block] * _monomial(point, powers) for block, powers in used]

    points = {point for place, point in enumerate(series.points) if relation.holds(residues, place)}
    interior = list(filter(series.is_interior, series.points)) if len(series.sizes) == 2 else None
    if interior is not None and not points.issuperset(interior or series.points):
        return None
    # The smallest points have the shortest values.
    if (weights := _exact_weights(map(row, sorted(points)), len(used))) is None:
        return None
    sides: tuple[dict[Atom, Exact], ...] = ({}, {})
    for (block, powers), weight in zip(used, weights, strict=True):
        term = math.prod(map(pow, series.sizes, powers), start=weight)
        sides[block.is_below][block.atom] = simplest(sides[block.is_below].get(block.atom, mpq(0)) + term)
    return Fit(sides[0], sides[1], unknowns)


def _monomial(point: tuple[int, ...], powers: tuple[int, ...]) -> int:
    return math.prod(map(pow, point, powers))


@lru_cache(maxsize=256)
def _monomial_residues(points: tuple[Point, ...], powers: tuple[int, ...]) -> list[int]:
    return [_monomial(point, powers) % PRIME for point in points]


def recurrences(series: Series) -> Iterator[Recurrence]:
    """Linear ones with polynomial coefficients that suit the last values, constant and short ones first."""
    sizes: list[int] = []  # the last that follow each other with no gap
    for (size,), value in zip(reversed(series.points), reversed(series.residues), strict=True):
        if value is None or (sizes and size != sizes[0] - series.stride):
            break
        sizes.insert(0, size)
    total, done = len(sizes), set()

    @cache
    def entries(shift: int | None, degree: int) -> list[int]:
        """n^degree times the value so many places on, or times 1 for None."""
        values: Any = [1] * total if shift is None else series.residues[shift - total :]
        return [pow(n, degree, PRIME) * value % PRIME for n, value in zip(sizes, values, strict=False)]

    for widest in _widths(total):
        found = []
        for order in range(1, widest - 1):
            width = min(widest, total - order + 1 - SPARE)
            if order + 2 <= width and (order, width) not in done:
                done.add((order, width))
                rising = ((shift, degree) for degree in count() for shift in (None, *range(order + 1)))
                columns = list(islice(rising, width))
                table = [entries(*column)[: total - order] for column in columns]
                for relation in islice(relations([each[-width - 1 :] for each in table]), 1):
                    used = [columns[place] for place in relation.weights]
                    if {0, order} <= {shift for shift, _ in used}:
                        holding = [n for row, n in enumerate(sizes[:-order]) if relation.holds(table, row)]
                        found.append((used[-1][1] > 0, relation.unknowns + order, order, used, holding))
        for _, unknowns, order, used, holding in sorted(found, key=lambda each: each[:3]):
            rows = ([_term(series, n, *column) for column in used] for n in holding)
            if weights := _exact_weights(rows, len(used)):
                polynomials = dict.fromkeys([None, *range(order + 1)], mpq(0))
                for (shift, degree), weight in zip(used, weights, strict=True):
                    polynomials[shift] = simplest(polynomials[shift] + weight * series.sizes[0] ** degree)
                constant, *coefficients = polynomials.values()
                yield Recurrence(coefficients, constant, unknowns)


def _term(series: Series, n: int, shift: int | None, degree: int) -> Exact:
    return n**degree * (mpq(1) if shift is None else series.values[n + shift * series.stride,])


class Writer:
    """Collects by atom, with 2^(n + 1) for 2*2^n and 1 - p for -(p - 1)."""

    def __init__(self, series: Series) -> None:
        self.series = series

    def formula(self, fit: Fit) -> Any:
        if len(fit.denominator) == 1:
            ((under, divisor),) = fit.denominator.items()
            terms = {atom + raised(under, -1): each / divisor for atom, each in fit.numerator.items()}
            return self._by_parity(terms) or self._sum(terms)
        if not fit.numerator:
            return as_sympy(mpq(0))
        (top, above), (bottom, below) = self._primitive(fit.numerator), self._primitive(fit.denominator)
        return self._product(top / bottom, self._sum(above), 1 / self._sum(below))

    def recurrence(self, found: Recurrence) -> Any:
        """The last value on the left. Its coefficient is 1 unless it depends on the size."""
        *earlier, lead = found.coefficients
        size = self.series.sizes[0]
        divisor = lead
        if names_in(lead) & names_in(size):
            divisor = _content(each for each in (*found.coefficients, found.constant) if each)
            divisor *= self.series.sign(lead / divisor)
        sizes = (as_sympy(size + shift * self.series.stride) for shift in range(len(earlier) + 1))
        values = list(map(sympy_bridge.term_of_sequence, sizes))
        pairs = zip([found.constant, *earlier], [1, *values], strict=False)
        right = [self._product(-each / divisor, value) for each, value in pairs]
        return sympy_bridge.equation(self._product(lead / divisor, values[-1]), sum(right))

    def _by_parity(self, terms: _Terms) -> Any:
        """A rational function plus another times (-1)^n reads better as two cases."""
        if len(self.series.sizes) > 1 or self.series.stride > 1:
            return None
        size = self.series.sizes[0]
        if set(terms) != {ONE, alternating := power(-1, size)}:
            return None
        cases = [self._product(terms[ONE] + sign * terms[alternating]) for sign in (1, -1)]
        return sympy_bridge.by_remainder(as_sympy(size), 2, dict(enumerate(cases)))

    def _primitive(self, terms: _Terms) -> tuple[Any, _Terms]:
        """A common factor, and the terms over it, whose sum is positive."""
        common: Any = _content(terms.values())
        typical = self.series.points[-1]
        total = sum(each / common * self.series.value_of(atom, typical) for atom, each in terms.items())
        common *= self.series.sign(total)
        return common, {atom: simplest(each / common) for atom, each in terms.items()}

    def _sum(self, terms: _Terms) -> Any:
        """Terms that share their factorials are collected, as in (2^n - 1)/n!."""
        groups: dict[Atom, _Terms] = {}
        for atom, each in terms.items():
            shared = _factorials(atom)
            groups.setdefault(shared, {})[tuple(factor for factor in atom if factor not in shared)] = each
        for shared, group in groups.items():
            if shared and len(group) > 1:
                common, rest = self._primitive(group)
                others = {atom: each for atom, each in terms.items() if _factorials(atom) != shared}
                return self._sum({shared: common}) * self._sum(rest) + self._sum(others)
        terms = {self._regrouped(atom): each for atom, each in terms.items()}
        for form in (terms, terms := _shifted(terms)):
            if len(form) > 1:
                common, rest = self._primitive(form)
                if names_in(common) and not any(map(names_in, rest.values())):
                    return self._product(common, self._sum(rest))
        products = (self._product(each, *map(self._factor, atom)) for atom, each in terms.items())
        return sum(products, as_sympy(mpq(0)))

    def _product(self, coefficient: Exact, *others: Any) -> Any:
        """In one step, or SymPy would multiply 2*(n + 1) out."""
        constant, factors = self._positive_factors(coefficient)
        powers = (as_sympy(factor) ** exponent for factor, exponent in factors)
        return sympy_bridge.call("Mul", as_sympy(constant), *powers, *others)

    def _factor(self, factor: Factor) -> Any:
        if factor.name != "power":
            return sympy_bridge.call(factor.name, *map(as_sympy, factor.arguments)) ** factor.power
        base, exponent = factor.arguments
        excess = simplest(base - 1)
        has_size = any(names_in(base) & names_in(size) for size in self.series.sizes)
        is_near_1 = has_size and not names_in(_numerator(excess)) and len(base.denominator) == 1
        return (1 + as_sympy(excess) if is_near_1 else self._product(base)) ** as_sympy(exponent)

    def _positive_factors(self, value: Exact) -> tuple[mpq, list[tuple[Any, int]]]:
        constant, factors = irreducible_factors(value)
        signed = [(self.series.sign(factor), factor, exponent) for factor, exponent in factors]
        constant *= math.prod(sign ** abs(exponent) for sign, _, exponent in signed)
        return constant, [(sign * factor, exponent) for sign, factor, exponent in signed]

    def _regrouped(self, atom: Atom) -> Atom:
        """Split the bases into primes, and join those whose exponents are in proportion."""
        exponents: dict[Any, Any] = {}
        for factor in atom:
            if factor.name == "power":
                constant, parts = self._positive_factors(factor.arguments[0])
                for part, repeats in (*parts, *_prime_factors(constant)):
                    exponents[part] = exponents.get(part, 0) + factor.arguments[1] * repeats * factor.power
        groups: dict[Any, dict[Any, int]] = {}
        for part, exponent in exponents.items():
            if exponent:
                multiple = math.gcd(*map(int, exponent.numerator.coeffs())) * self.series.sign(exponent)
                groups.setdefault(exponent / multiple, {})[part] = multiple
        powers = ONE
        for exponent, parts_ in groups.items():
            shared = math.gcd(*parts_.values()) if any(map(names_in, parts_)) else 1
            base = math.prod(part ** (multiple // shared) for part, multiple in parts_.items())
            sign = -1 if _numerator(base) == 1 else 1
            powers += power(base**sign, sign * shared * exponent)
        return (*(factor for factor in atom if factor.name != "power"), *powers)


def irreducible_factors(value: Exact) -> tuple[mpq, list[tuple[Formula, int]]]:
    """A constant, and polynomials with their powers, which are negative in the denominator."""
    if not isinstance(value := simplest(value), Formula):
        return value, []
    form, context = formulas.factor(value), value.ring.context
    return form.constant, [
        (value.ring.polynomial(context.from_dict({powers: int(c) for c, powers in terms})), sign * power)
        for sign, factors in ((1, form.numerator), (-1, form.denominator))
        for terms, power in factors
    ]


def _numerator(value: Exact) -> Exact:
    if isinstance(value, Formula):
        return simplest(value.ring.polynomial(value.numerator))
    return mpq(value.numerator)


def _content(values: Iterable[Exact]) -> Exact:
    """The greatest common divisor, up to sign: the values over it are coprime integer polynomials."""
    return simplest(reduce(lambda first, second: first / _numerator(first / second), values))


def _factorials(atom: Atom) -> Atom:
    return tuple(factor for factor in atom if factor.name == "factorial")


def _prime_factors(number: mpq) -> Iterator[tuple[mpq, int]]:
    if number < 0:
        yield mpq(-1), 1
    for part, sign in ((abs(number.numerator), 1), (number.denominator, -1)):
        yield from ((mpq(int(prime)), sign * count) for prime, count in fmpz(int(part)).factor_smooth(12))


def _shifted(terms: _Terms) -> _Terms:
    """Move each argument by a few steps where that shortens the coefficients, as from n*(n - 1)! to n!."""
    for atom in list(terms):
        for place in range(len(atom)):
            trials = [(_cost(terms[atom]) + _cost(terms.get(ONE)), atom, terms[atom], terms.get(ONE, mpq(0)))]
            for factor, ratio, rest in _shifts(atom[place], is_alone=len(atom) == 1):
                moved = (*atom[:place], factor, *atom[place + 1 :])
                coefficient, rational = terms[atom] * ratio, terms.get(ONE, mpq(0)) + terms[atom] * rest
                if moved not in terms:
                    cost = _cost(coefficient) + _cost(rational) + _SHIFT_COSTS[factor.name]
                    trials.append((cost, moved, coefficient, rational))
            _, moved, coefficient, rational = min(trials, key=lambda trial: trial[0])
            terms = {key: each for key, each in terms.items() if key != atom}
            terms[moved], terms[ONE] = coefficient, rational
            atom = moved
    return {atom: simplest(each) for atom, each in terms.items() if each}


def _shifts(factor: Factor, is_alone: bool) -> Iterator[tuple[Factor, Any, Any]]:
    """The factor equals each moved one times its ratio, plus its rest."""
    x, *others = factor.arguments
    if factor.name == "power":
        for step in (1, -1, 2, -2, 3, -3, *([] if names_in(x) else range(-12, 13))):
            yield factor._replace(arguments=(x, others[0] + step)), x**-step, 0
    elif factor.name == "binomial":
        y = others[0]
        for up, down in product((0, 1, -1, 2, -2), repeat=2):
            ratio = _rising(y, down) * _rising(x - y, up - down) / _rising(x, up)
            yield factor._replace(arguments=(x + up, y + down)), ratio**factor.power, 0
    elif factor.name == "factorial":
        for step in (1, -1, 2, -2):
            yield factor._replace(arguments=(x + step,)), _rising(x, step) ** -factor.power, 0
    elif factor.name == "harmonic" and is_alone and factor.power == 1:
        for step in (1, -1, 2, -2):
            passed = range(min(step, 0) + 1, max(step, 0) + 1)
            between = sum(1 / (x + each) ** int(others[0]) for each in passed)
            yield factor._replace(arguments=(x + step, *others)), 1, -between if step > 0 else between


def _rising(x: Any, step: int) -> Any:
    """(x + step)!/x!"""
    if step < 0:
        return 1 / _rising(x + step, -step)
    return math.prod((x + each for each in range(1, step + 1)), start=mpq(1))


def _cost(value: Any) -> float:
    """Roughly the bits that it takes to write a rational function."""
    if not value:
        return 0
    if not isinstance(value, Formula):
        return _bits(value.numerator) + _bits(value.denominator)
    cost = 0.0
    for constant, polynomial in (value.numerator.primitive(), value.denominator.primitive()):
        terms = sum(3 + _bits(c) + 4 * int(sum(powers)) for powers, c in polynomial.terms())
        cost += _bits(constant) + terms - 3
    return cost


def _bits(integer: Any) -> float:
    return 0 if abs(integer) == 1 else 2 + math.log2(abs(int(integer)))
