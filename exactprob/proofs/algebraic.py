"""Least solutions of equations with positive coefficients, as exact real algebraic numbers.

Newton's method and lattice reduction only suggest. docs/exactness.md proves what accepts a suggestion.
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from typing import Any, TypeAlias

from flint import arb, arb_mat, ctx, fmpq, fmpq_mat, fmpq_poly, fmpz_mat, fmpz_poly
from gmpy2 import mpq

from exactprob.base.errors import LimitError
from exactprob.numbers.rationals import fixed

Polynomial: TypeAlias = Sequence[tuple[mpq, tuple[int, ...]]]  # each term's coefficient and its unknowns
Rows: TypeAlias = "dict[Hashable, dict[Hashable, Number]]"  # the key None has a row's constant

_TRIES = ((128, 2), (512, 6), (2048, 12))  # bits, and the highest degree that they may show
_MOST_NEWTON_WORK = 10**8
_MOST_ELIMINATION_WORK = 10**6


@dataclass(frozen=True)
class Field:
    """The rationals, with the real root of that rank of an irreducible polynomial."""

    coefficients: tuple[int, ...]
    rank: int

    def of(self, value: mpq | int | fmpq_poly) -> "Number":
        if isinstance(value, fmpq_poly):
            return Number(self, value % fmpq_poly(list(self.coefficients)))
        return Number(self, fmpq_poly([_rational(value)]))


@dataclass(frozen=True)
class Number:
    """A polynomial in the field's root, or with None infinity. Infinity is never multiplied by 0."""

    field: Field
    value: Any

    def __add__(self, other: "Number") -> "Number":
        is_infinite = self.value is None or other.value is None
        return Number(self.field, None if is_infinite else self.value + other.value)

    def __mul__(self, other: "Number") -> "Number":
        is_infinite = self.value is None or other.value is None
        return Number(self.field, None) if is_infinite else self.field.of(self.value * other.value)

    def complement(self) -> "Number":
        return Number(self.field, 1 - self.value)

    def geometric_sum(self) -> "Number":
        if self.value is None or self.complement().sign() <= 0:
            return Number(self.field, None)
        if self.value.degree() < 1:  # FLINT's extended gcd is slow on long fractions
            return self.field.of(fmpq_poly([1 / (1 - self.value[0])]))
        return self.field.of((1 - self.value).xgcd(fmpq_poly(list(self.field.coefficients)))[1])

    def sign(self) -> int:
        low, _ = next(ends for ends in self._enclosures() if ends[0] == ends[1] or ends[0] * ends[1] > 0)
        return int(low > 0) - int(low < 0)

    def rational(self) -> mpq | None:
        return None if self.value.degree() > 0 else mpq(int(self.value[0].p), int(self.value[0].q))

    def decimal(self, places: int) -> str:
        rounded = ({fixed(end, places) for end in ends} for ends in self._enclosures())
        return next(texts for texts in rounded if len(texts) == 1).pop()

    def as_sympy(self) -> Any:
        """With a square root where that serves, and else as a root of its own minimal polynomial."""
        from exactprob.numbers.sympy_bridge import as_sympy, real_root

        field = self.field
        if (degree := len(field.coefficients) - 1) == 2:
            a, b = (as_sympy(mpq(int(each.p), int(each.q))) for each in self.value.coeffs())
            return a + b * real_root(field.coefficients, field.rank)
        products = [field.of(self.value.left_shift(power)).value for power in range(degree)]
        matrix = fmpq_mat([[each[power] for power in range(degree)] for each in products])
        own = tuple(map(int, matrix.minpoly().numer().coeffs()))
        bits = 64
        while True:
            near = [rank for rank, root in enumerate(_roots(own, bits)) if root.overlaps(self._ball(bits))]
            if len(near) == 1:
                return real_root(own, near[0])
            bits *= 2

    def _ball(self, bits: int) -> arb:
        root = _roots(self.field.coefficients, bits)[self.field.rank]
        with ctx.workprec(bits):
            return sum((each * root**power for power, each in enumerate(self.value.coeffs())), arb(0))

    def _enclosures(self) -> Iterator[tuple[mpq, mpq]]:
        """Ever tighter. An irrational number is on no boundary, so each question about it gets settled."""
        if (exact := self.rational()) is not None:
            yield exact, exact
        for ball in (self._ball(64 << more) for more in count()):
            yield _exact(ball.mid()) - _exact(ball.rad()), _exact(ball.mid()) + _exact(ball.rad())


def eliminate(rows: Rows) -> list[Number]:
    """Turn the last row of x = constant + M x into its least solution. Gives each row's chance to come back.

    All entries are above 0, and one that is left out is 0.
    """
    users: dict[Hashable, set[Hashable]] = {key: set() for key in [*rows, None]}
    for key, row in rows.items():
        for other in row:
            users[other].add(key)
    loops, work = [], 0
    for key, row in rows.items():
        if loop := row.pop(key, None):
            loops.append(loop)
            repeats = loop.geometric_sum()
            row.update({other: entry * repeats for other, entry in row.items()})
        for other in row:
            users[other].discard(key)
        for user in users.pop(key) - {key}:
            own, share = rows[user], rows[user].pop(key)
            for other, entry in row.items():
                own[other] = own[other] + share * entry if other in own else share * entry
                users[other].add(user)
                work += 1 if (value := own[other].value) is None else 1 + value.numer().height_bits() // 1000
        if work > _MOST_ELIMINATION_WORK:
            raise LimitError("the exact answer is too long")
    return loops


def least_root(equations: Sequence[Polynomial]) -> tuple[Field, list[Number]]:
    """Of x = F(x), given that it is finite and above 0 in each unknown."""
    for field, root in _suggestions(equations) if equations else [(Field((0, 1), 0), [])]:
        if is_least_root(equations, field, root):
            return field, root
    raise LimitError(
        f"the exact answer was not found among algebraic numbers of degree up to {_TRIES[-1][1]}"
    )


def is_least_root(equations: Sequence[Polynomial], field: Field, root: Sequence[Number]) -> bool:
    """It is if it is a root above 0, at which the derivative's spectral radius is at most 1."""
    zero, slopes = field.of(0), {}
    for unknown, terms in enumerate(equations):
        values = (math.prod((root[each] for each in factors), start=field.of(c)) for c, factors in terms)
        if sum(values, zero) != root[unknown] or root[unknown].sign() <= 0:
            return False
        slopes[unknown] = _gradient([(field.of(c), factors) for c, factors in terms], root)
    loops = eliminate(dict(slopes.items()))
    return all(loop.value is not None and loop.complement().sign() >= 0 for loop in loops)


def _gradient(terms: Sequence[tuple[Any, tuple[int, ...]]], point: Sequence[Any]) -> dict[Any, Any]:
    slopes: dict[int, Any] = {}
    for coefficient, factors in terms:
        for place, unknown in enumerate(factors):
            others = factors[:place] + factors[place + 1 :]
            slope = math.prod((point[each] for each in others), start=coefficient)
            slopes[unknown] = slopes[unknown] + slope if unknown in slopes else slope
    return slopes


def _suggestions(equations: Sequence[Polynomial]) -> Iterator[tuple[Field, list[Number]]]:
    for bits, highest in _TRIES:
        with ctx.workprec(2 * bits + 64):  # at a double root, half of the bits are lost
            point = _newton(equations, bits)
            mixed = sum((each * (1 + place % 7) for place, each in enumerate(point)), arb(0))
            powers = [mixed**power for power in range(highest + 1)]
        for degree in range(1, highest + 1):
            factors = fmpz_poly(found := _relation(powers[: degree + 1], bits)).factor()[1]
            is_short = (degree + 2) * max(map(abs, found)).bit_length() < bits
            if is_short and factors and factors[0][0].degree() == degree:  # so it is irreducible
                distances = [abs(root - mixed).mid() for root in _roots(tuple(found), bits)]
                field = Field(tuple(found), min(range(len(distances)), key=distances.__getitem__, default=-1))
                relations = [_relation([each, *powers[:degree]], bits) for each in point]
                if distances and all(first for first, *_ in relations):
                    yield field, [field.of(fmpq_poly(rest) / -first) for first, *rest in relations]
                break


def _newton(equations: Sequence[Polynomial], bits: int) -> list[arb]:
    """From 0, it rises to the least root."""
    size = len(equations)
    system = [[(arb(_rational(c)), factors) for c, factors in terms] for terms in equations]
    point = [arb(0)] * size
    with suppress(ZeroDivisionError):
        for _ in range(min(2 * bits, _MOST_NEWTON_WORK // (size**3 * bits // 128))):
            matrix, residuals = arb_mat(size, size), arb_mat(size, 1)
            for row, terms in enumerate(system):
                values = (math.prod((point[each] for each in factors), start=c) for c, factors in terms)
                residuals[row, 0], matrix[row, row] = sum(values, -point[row]), 1
                for column, slope in _gradient(terms, point).items():
                    matrix[row, column] -= slope
            steps = matrix.solve(residuals, algorithm="approx").entries()
            point = [(each + step).mid() for each, step in zip(point, steps, strict=True)]
            if all(abs(step) < arb(2) ** -bits for step in steps):
                break
    return point


def _relation(numbers: Sequence[arb], bits: int) -> list[int]:
    """Small integers that weigh the numbers to nearly 0."""
    scaled = [int(_exact(each.mid()) * 2 ** (bits - 8)) for each in numbers]
    basis = [[*(int(i == j) for j in range(len(scaled))), each] for i, each in enumerate(scaled)]
    return list(map(int, fmpz_mat(basis).lll().table()[0][:-1]))


@lru_cache(maxsize=64)
def _roots(coefficients: tuple[int, ...], bits: int) -> list[arb]:
    """The real ones, in rising order, in proved balls."""
    with ctx.workprec(bits):
        roots: Any = fmpz_poly(list(coefficients)).complex_roots()
    return [root.real for root, _ in roots if root.imag.is_zero()]


def _rational(value: mpq | int) -> fmpq:
    return fmpq(int(value.numerator), int(value.denominator))


def _exact(number: arb) -> mpq:
    mantissa, exponent = map(int, number.man_exp())
    return mantissa * mpq(2) ** exponent
