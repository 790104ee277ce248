"""Formulas by Cramer's rule: its determinants are evaluated modulo primes, and interpolated.

Their degrees and coefficients have proved bounds, so the points and primes determine them and nothing is left
to luck. docs/exactness.md has the proof.
"""

import math
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain
from operator import itemgetter

import numpy as np

from exactprob.base.arrays import Array
from exactprob.base.running import progress
from exactprob.linear.system import check_total_formula_digits
from exactprob.numbers import formulas
from exactprob.numbers.formulas import Exact, Terms, over_one_denominator, plain_terms, quotient
from exactprob.numbers.residues import primes_under

_PRIME_BITS = 26  # the most that the kernels' doubles hold exactly
_MOST_VALUES = 20_000_000  # held for one prime
_SPARE_PRIMES = 12  # unlucky ones, beyond one for each that served


class Cramer:
    """`matrix * x = right`, scaled to integer polynomials. The wanted unknowns are last in `order`.

    `degrees` in each symbol, `total_degree` and `coefficient` bound the determinant and each numerator.
    """

    def __init__(
        self, matrix: Sequence[dict[int, Exact]], right: Sequence[Exact], order: list[int], wanted_count: int
    ) -> None:
        self.ring = formulas.common_ring(chain(right, *map(dict.values, matrix)))
        self.order, self.wanted_count = order, wanted_count
        places = {unknown: place for place, unknown in enumerate(self.order)}
        self.rows, scaled = [], []
        for unknown in self.order:
            entries, scale = over_one_denominator(matrix[unknown].values(), self.ring)
            columns = map(places.__getitem__, matrix[unknown])
            self.rows.append(dict(zip(columns, map(plain_terms, entries), strict=True)))
            scaled.append(right[unknown] * quotient(self.ring, scale, scale**0))
        numerators, self.denominator = over_one_denominator(scaled, self.ring)
        self.right = list(map(plain_terms, numerators))
        self.degrees, self.total_degree, self.coefficient = self._bounds()

    def nanoseconds(self, multiplications: int) -> float:
        """About what `solve` takes, or infinity if its points would not fit the memory."""
        degrees, total, outputs = self.degrees, self.total_degree, self.wanted_count + 1
        symbols = sum(map(bool, degrees))
        points = min(math.prod(degree + 1 for degree in degrees), math.comb(total + symbols, symbols))
        if points * (outputs + len(degrees)) > _MOST_VALUES:
            return math.inf
        terms = sum(map(len, chain(self.right, *map(dict.values, self.rows))))
        primes = self.coefficient.bit_length() // _PRIME_BITS + 1
        solving = max(points, 64) * (multiplications + terms + 50 * len(self.rows)) // 2
        return primes * (solving + points * outputs * (sum(degrees) + 2 * primes + 100) + 100 * terms)

    def solve(self) -> dict[int, Exact] | None:
        """The wanted values, or None if a pivot vanishes for most primes, as one that is always 0 would."""
        exponents, coefficient = _exponents_within(self.degrees, self.total_degree), self.coefficient
        count = len(exponents) * (self.wanted_count + 1)
        check_total_formula_digits(count * coefficient.bit_length() * 3 // 10)
        modular = _ModularCramer(self, exponents)
        images: dict[int, Array] = {}
        modulus, primes, unlucky = 1, primes_under(2**_PRIME_BITS), 0
        with progress("solving", coefficient.bit_length() // _PRIME_BITS + 1, unit="primes") as advance:
            while modulus <= 2 * coefficient:
                prime = next(primes)
                if (image := modular.coefficients(prime)) is not None:
                    images[prime], modulus = image, modulus * prime
                    advance(1)
                elif (unlucky := unlucky + 1) > _SPARE_PRIMES + len(images):
                    return None
        monomials = list(map(tuple, exponents.tolist()))
        *numerators, determinant = (
            self.ring.context.from_dict(dict(zip(monomials, row, strict=True)))
            for row in _chinese_remainders(images, modulus)
        )
        denominator = determinant * self.denominator
        wanted = self.order[len(self.order) - self.wanted_count :]
        return {
            unknown: formulas.simplest(quotient(self.ring, numerator, denominator))
            for unknown, numerator in zip(wanted, numerators, strict=True)
        }

    def _bounds(self) -> tuple[list[int], int, int]:
        """A term of a determinant has one factor from each row, and at most one from the right side."""

        def degree(measure: Callable[[tuple[int, ...]], int]) -> int:
            rows = [max(map(measure, chain(*row.values())), default=0) for row in self.rows]
            right = [max(map(measure, terms), default=0) for terms in self.right]
            return sum(rows) + max(0, *map(int.__sub__, right, rows))

        def norm(terms: Terms) -> int:
            return sum(map(abs, terms.values()))

        # Hadamard's inequality, where every symbol is on the unit circle. It bounds the cofactors too.
        squared = math.prod(sum(norm(terms) ** 2 for terms in row.values()) for row in self.rows)
        coefficient = (math.isqrt(squared) + 1) * max(1, sum(map(norm, self.right)))
        degrees = [degree(itemgetter(symbol)) for symbol in range(len(self.ring.names))]
        return degrees, degree(sum), coefficient


class _ModularCramer:
    """The point for a row of exponents is that row plus offsets, which are drawn anew for each prime."""

    def __init__(self, system: Cramer, exponents: Array) -> None:
        self.exponents, self.outputs, size = exponents, system.wanted_count + 1, len(system.rows)
        rows = [row | {size: right} for row, right in zip(system.rows, system.right, strict=True)]
        terms = [(column, *term) for row in rows for column, entry in row.items() for term in entry.items()]
        columns, monomials, self.integers = zip(*terms, strict=True)
        first = np.cumsum([0, *(sum(map(len, row.values())) for row in rows)])
        self.monomials, ids = np.unique(np.array(monomials, np.int32), axis=0, return_inverse=True)
        self.terms = [np.array(part, np.int32).ravel() for part in (first, columns, ids)]
        self.fill = _fill(rows)
        self.lines = [_lines_along(exponents, symbol) for symbol in range(exponents.shape[1])]

    def coefficients(self, prime: int) -> Array | None:
        """A row for each numerator and then the determinant, or None if a pivot vanishes at some point."""
        from exactprob.linear.kernels import residues as kernels

        offsets = _offsets(prime, len(self.lines))
        count, lanes, modulus = len(self.exponents), kernels.LANES, float(prime)
        padded = np.resize(self.exponents, (count + lanes, len(offsets)))
        points = ((padded + offsets) % prime).T.astype(float)
        residues = np.array([integer % prime for integer in self.integers], float)
        values, found = np.empty((self.outputs, count + lanes)), np.empty((self.outputs, lanes))
        factors = np.empty((len(self.fill[1]), lanes))
        for begin in range(0, count, lanes):
            monomials = kernels.monomials_at(points[:, begin : begin + lanes].copy(), self.monomials, modulus)
            kernels.determinants_at(*self.terms, residues, monomials, *self.fill, factors, modulus, found)
            if not found[-1].all():
                return None
            values[:, begin : begin + lanes] = found
        steps = np.arange(self.exponents.max() + 1)
        inverses = np.array([0, *(pow(step, -1, prime) for step in steps[1:].tolist())], float)
        # Every symbol's differences come first, since only they stay within the bound on the total degree.
        passes = [(kernels.divided_differences, inverses)] * len(offsets)
        passes += [(kernels.expand_newton, ((steps + offset) % prime).astype(float)) for offset in offsets]
        for (kernel, numbers), (order, lines) in zip(passes, 2 * self.lines, strict=True):
            for row in values:
                ordered = row[order]
                kernel(ordered, lines, numbers, modulus)
                row[order] = ordered
        return values[:, :count].astype(np.int32)


def _offsets(prime: int, count: int) -> list[int]:
    return random.Random(prime).choices(range(prime), k=count)


def _exponents_within(degrees: Sequence[int], total: int) -> Array:
    """A row for each monomial within the bounds."""
    exponents = np.zeros((1, 0), np.int64)
    for degree in degrees:
        counts = np.minimum(degree, total - exponents.sum(axis=1)) + 1
        own = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        exponents = np.column_stack([np.repeat(exponents, counts, axis=0), own])
    return exponents


def _lines_along(exponents: Array, symbol: int) -> tuple[Array, Array]:
    """An order in which that symbol's exponent runs fastest, and the bounds of its runs."""
    order = np.lexsort(np.roll(exponents, -symbol, axis=1).T)
    return order, np.append(np.flatnonzero(exponents[order, symbol] == 0), len(order)).astype(np.int32)


def _fill(rows: Sequence[Collection[int]]) -> tuple[Array, Array]:
    """The bounds and columns of each row of L and of U in turn, without the diagonal."""
    parts: list[list[int]] = []
    for row, own in enumerate(rows):
        columns, lower = set(own) | {row}, []
        while (earliest := min(columns)) < row:
            lower.append(earliest)
            columns.remove(earliest)
            columns.update(parts[2 * earliest + 1])
        parts += lower, sorted(columns - {row})
    return np.cumsum([0, *map(len, parts)], dtype=np.int32), np.fromiter(chain(*parts), np.int32)


def _chinese_remainders(images: dict[int, Array], modulus: int) -> Iterator[list[int]]:
    """Row by row, the integers of least size that have these residues."""
    basis = np.array([modulus // prime * pow(modulus // prime, -1, prime) for prime in images], object)
    for residues in zip(*images.values(), strict=True):
        yield ((basis @ np.array(residues, object) + modulus // 2) % modulus - modulus // 2).tolist()
