"""Dixon's p-adic lifting on one sparse factorisation modulo a prime.

Each digit of the solution costs one pair of triangular solves. Digits are added until the fractions that
they suggest satisfy the equations exactly, so short answers are found early.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpz

from exactprob.chains import lifting_kernels as kernels
from exactprob.chains.elimination import Matrix
from exactprob.chains.sizes import check_total_bits

_PRIME_BOUND = 2**31
_SPARE_BITS = 20  # a random residue passes for a fraction once in 2^40
_ROWS_PER_CALL = 64  # keeps Ctrl-C prompt


def solve_by_lifting(matrix: Matrix, right: list[mpz], order: Sequence[int]) -> dict[int, tuple[mpz, mpz]]:
    """All values as unreduced fractions. `order` is the order of elimination."""
    system = _System(matrix, order)
    digits = system.digits([right[unknown] for unknown in order])
    expansion, modulus = np.zeros(len(order), object), mpz(1)
    batch = 8
    while True:
        check_total_bits(len(order) * (modulus.bit_length() + 31 * batch))
        expansion += _from_digits(np.array(list(islice(digits, batch))), system.prime) * modulus
        modulus *= mpz(system.prime) ** batch
        if guess := _fractions(expansion, modulus):
            numerators, denominator = dict(zip(order, guess[0], strict=True)), guess[1]
            if _satisfies(matrix, right, numerators, denominator):
                return {unknown: (numerator, denominator) for unknown, numerator in numerators.items()}
        batch = max(8, 1 << (modulus.bit_length() // 31 // 4).bit_length())


class _System:
    """The matrix in compressed rows, in the order of elimination, with its factors."""

    def __init__(self, matrix: Matrix, order: Sequence[int]) -> None:
        place_of = {unknown: place for place, unknown in enumerate(order)}
        rows = [matrix[unknown] for unknown in order]
        self.starts = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        self.columns = np.array([place_of[column] for row in rows for column in row], np.int64)
        fits = max(sum(map(abs, row.values())) for row in rows) < _PRIME_BOUND
        self.values = np.array(
            [int(value) for row in rows for value in row.values()], np.int64 if fits else object
        )
        self.prime = int(gmpy2.prev_prime(_PRIME_BOUND))
        while not self._factor():
            self.prime = int(gmpy2.prev_prime(self.prime))

    def _factor(self) -> bool:
        size = len(self.starts) - 1
        residues = (self.values % self.prime).astype(np.int64)
        bounds, inverses = np.zeros(2 * size + 1, np.int64), np.zeros(size, np.int64)
        places = entries = np.empty(0, np.uint32)
        row = 0
        while 0 <= row < size:
            if bounds[2 * row] + size > len(places):
                room = 2 * len(places) + 16 * size
                check_total_bits(64 * room)
                places, entries = np.resize(places, room), np.resize(entries, room)
            self.factors = bounds, places, entries, inverses
            last = min(size, row + _ROWS_PER_CALL)
            row = kernels.factor_rows(
                self.starts, self.columns, residues, self.prime, row, last, *self.factors
            )
        return row == size

    def digits(self, right: list[mpz]) -> Iterator[Any]:
        """The solution's digits in base `prime`, a vector at a time."""
        residual = np.array([int(value) for value in right], object)
        while True:
            if residual.dtype != self.values.dtype and max(map(abs, residual)) < 2**61:
                residual = residual.astype(np.int64)
            digit = (residual % self.prime).astype(np.int64)
            kernels.solve_in_place(*self.factors, self.prime, digit)
            product = np.add.reduceat(self.values * digit[self.columns], self.starts[:-1])
            residual = (residual - product) // self.prime
            yield digit


def _from_digits(digits: Any, prime: int) -> Any:
    """The numbers whose digits are the rows, lowest first. The rows' count is a power of two."""
    numbers = (digits[::2] + digits[1::2] * prime).astype(object)
    base = mpz(prime) ** 2
    while len(numbers) > 1:
        numbers = numbers[::2] + numbers[1::2] * np.array([base], object)
        base *= base
    return numbers[0]


def _fractions(expansion: Any, modulus: mpz) -> tuple[list[mpz], mpz] | None:
    """Short numerators over one short denominator that equal the expansion modulo `modulus`, if any."""
    bits = modulus.bit_length() // 2 - _SPARE_BITS
    denominator, found = mpz(1), []
    for value in expansion:
        numerator = value * denominator % modulus
        if (modulus - numerator).bit_length() <= bits:
            numerator -= modulus
        elif numerator.bit_length() > bits:
            numerator, extra = _reconstruct(numerator, modulus, bits)
            denominator *= extra
            if denominator.bit_length() > bits:
                return None
        found.append((numerator, denominator))
    return [
        above if below is denominator else above * (denominator // below) for above, below in found
    ], denominator


def _reconstruct(residue: mpz, modulus: mpz, bits: int) -> tuple[mpz, mpz]:
    """Wang's rational reconstruction: Euclid's algorithm, stopped at a numerator of `bits` bits."""
    previous, previous_factor, factor = modulus, mpz(0), mpz(1)
    while residue.bit_length() > bits:
        quotient, remainder = divmod(previous, residue)
        previous, residue = residue, remainder
        previous_factor, factor = factor, previous_factor - quotient * factor
    return (residue, factor) if factor > 0 else (-residue, -factor)


def _satisfies(matrix: Matrix, right: list[mpz], numerators: dict[int, mpz], denominator: mpz) -> bool:
    return all(
        sum(value * numerators[column] for column, value in row.items()) == target * denominator
        for row, target in zip(matrix, right, strict=True)
    )
