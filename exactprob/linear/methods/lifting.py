"""Dixon's p-adic lifting on one sparse factorisation modulo a prime.

Each digit of the solution costs one pair of triangular solves. Digits are added until the fractions that
they suggest are proved, so short answers are found early.
"""

from collections.abc import Collection, Iterator
from itertools import chain, islice, repeat

import gmpy2
import numpy as np
from gmpy2 import mpz
from scipy.sparse import csr_array

from exactprob.arrays import Array
from exactprob.linear.methods.elimination import IntegerMatrix, Quotients
from exactprob.linear.methods.elimination_order import ordered_blocks
from exactprob.linear.methods.modular import ModularFactors
from exactprob.linear.sizes import check_total_bits
from exactprob.progress import progress

_PRIME_BITS = 31
_SPARE_BITS = 20  # a random residue passes for a fraction once in 2^40


def solve_by_lifting(matrix: IntegerMatrix, right: list[mpz], wanted: Collection[int]) -> Quotients:
    system = _IntegerSystem(matrix)
    order, prime = system.order.tolist(), mpz(system.prime)
    vectors = system.digits([int(right[unknown]) for unknown in order])
    # The denominator of a random sum of the values is nearly always that of them all.
    mixture = np.random.default_rng(0).integers(1, 2**31 // len(order) + 2, len(order))
    digits: list[Array] = []
    mixed, modulus, largest = mpz(0), mpz(1), max(map(abs, right))
    with progress("solving", None, unit="digits") as advance:
        while True:
            batch = 8 + len(digits) // 6
            check_total_bits(len(order) * _PRIME_BITS * (len(digits) + batch))
            for digit in islice(vectors, batch):
                digits.append(digit.astype(np.uint32))
                mixed += int(digit @ mixture) * modulus
                modulus *= prime
                advance(9)
            guess = _reconstructed(mixed % modulus, modulus, largest // system.norm)
            if guess and (proved := _proved(digits, system, *guess, largest)):
                numerators, denominator = proved
                pairs = zip(order, numerators, strict=True)
                return {
                    unknown: (numerator, denominator) for unknown, numerator in pairs if unknown in wanted
                }


class _IntegerSystem:
    """The matrix in the order of elimination, with its factors. `norm` is its largest absolute row sum."""

    def __init__(self, matrix: IntegerMatrix) -> None:
        self.norm = max(sum(map(abs, row.values())) for row in matrix)
        kind = np.int64 if self.norm < 2**_PRIME_BITS else object
        diagonal = np.array([row.pop(unknown) for unknown, row in enumerate(matrix)], kind)
        first = np.cumsum([0, *map(len, matrix)], dtype=np.int32)
        columns = np.fromiter(chain.from_iterable(matrix), np.int32)
        weights = -np.array([value for row in matrix for value in row.values()], kind)
        self.blocks = ordered_blocks(first, columns, np.zeros(1, np.int32), np.array([len(matrix)], np.int32))
        self.order = self.blocks.rows
        self.diagonal, self.weights = diagonal[self.order], weights[self.blocks.entries]
        self.prime = 2**_PRIME_BITS
        while True:
            self.prime = int(gmpy2.prev_prime(self.prime))
            residues = ((part % self.prime).astype(np.int64) for part in (self.diagonal, self.weights))
            try:
                self.factors = ModularFactors(self.blocks, next(residues), next(residues), self.prime)
                return
            except ZeroDivisionError:
                continue

    def digits(self, right: list[int]) -> Iterator[Array]:
        """The solution's digits in base `prime`, a vector at a time."""
        first, columns = self.blocks[:2]
        is_narrow = self.weights.dtype != object
        links = csr_array((self.weights, columns, first), shape=(len(right),) * 2) if is_narrow else None
        residual = np.zeros(len(right), self.weights.dtype)
        for gain in _digits_of(right, self.prime):
            residual = residual + gain
            digit = self.factors.solve((residual % self.prime).astype(np.int64))
            moved = (
                np.add.reduceat(self.weights * digit[columns], first[:-1]) if links is None else links @ digit
            )
            residual = (residual - (self.diagonal * digit - moved)) // self.prime
            yield digit


def _digits_of(numbers: list[int], prime: int) -> Iterator[Array]:
    """Vectors of short integers that give the numbers in base `prime`, and then zeros without end."""
    rest = np.array(numbers, object)
    for _ in range(max(map(abs, numbers)).bit_length() // (2 * prime.bit_length() - 2) + 1):
        pairs = (rest % prime**2).astype(np.int64)
        rest //= prime**2
        yield from np.divmod(pairs, prime)[::-1]
    yield rest.astype(np.int64)  # -1 for a negative number
    yield from repeat(np.zeros(len(numbers), np.int64))


def _proved(
    digits: list[Array], system: _IntegerSystem, numerator: mpz, denominator: mpz, largest: mpz
) -> tuple[list[mpz], mpz] | None:
    """All the numerators and their denominator, if they are short enough to be right.

    They satisfy matrix * numerators = denominator * right modulo a power of the prime. Where neither side
    can reach half that power, they are equal. So about half of the digits suffice. `numerator` and
    `denominator` are only suggestions, and `largest` is the largest absolute value on the right side.
    """
    bits = max(numerator * system.norm, denominator * largest).bit_length() + 4 * _PRIME_BITS
    for count in sorted({min(len(digits), bits // (_PRIME_BITS - 1)), len(digits)}):
        modulus = mpz(system.prime) ** count
        expansions = _from_digits(np.array(digits[:count]), system.prime)
        longest = modulus // (4 * system.norm << _SPARE_BITS)
        numerators = _short_multiples(expansions, denominator, modulus, longest)
        if isinstance(numerators, int):  # the sum has lost a factor of this value's denominator
            full_modulus = mpz(system.prime) ** len(digits)
            value = _from_digits(
                np.array([digit[numerators : numerators + 1] for digit in digits]), system.prime
            )
            missing = _reconstructed(
                value[0] * denominator % full_modulus, full_modulus, largest // system.norm
            )
            if missing and missing[1] > 1 and (denominator * missing[1]) ** 2 < full_modulus:
                return _proved(digits, system, numerator * missing[1], denominator * missing[1], largest)
        elif 4 * denominator * largest < modulus:
            return numerators, denominator
    return None


def _short_multiples(expansions: list[mpz], factor: mpz, modulus: mpz, longest: mpz) -> list[mpz] | int:
    """The residues of least size of the multiples, or the place of the first that is too long."""
    multiples = []
    for place, expansion in enumerate(expansions):
        multiple = expansion * factor % modulus
        if multiple > longest and (multiple := multiple - modulus) < -longest:
            return place
        multiples.append(multiple)
    return multiples


def _from_digits(digits: Array, prime: int) -> list[mpz]:
    """The numbers whose digits are the rows, lowest first.

    Each round joins neighbours within one long integer, in which every digit has a slot of its own.
    """
    count, size = digits.shape
    slots = 1 << (count - 1).bit_length()
    padded = np.zeros((size, slots), "<u4")
    padded[:, :count] = digits.T
    rounds = []
    for level in range(slots.bit_length() - 1):
        width = 4 << level
        lows = mpz(int.from_bytes((b"\xff" * width + bytes(width)) * (slots >> level + 1), "little"))
        rounds.append((lows, 8 * width, mpz(prime) ** (1 << level)))
    numbers = []
    for row in padded:
        packed = mpz(int.from_bytes(row.tobytes(), "little"))
        for lows, shift, base in rounds:
            packed = (packed & lows) + (packed >> shift & lows) * base
        numbers.append(packed)
    return numbers


def _reconstructed(residue: mpz, modulus: mpz, size: mpz) -> tuple[mpz, mpz] | None:
    """A short fraction with that residue, as its numerator's size and its denominator.

    This is Wang's rational reconstruction: Euclid's algorithm, stopped halfway. The fraction is expected to
    be at least about `size`, so its numerator gets that much more of the room.
    """
    bits = (modulus.bit_length() - size.bit_length()) // 2 - _SPARE_BITS
    previous, previous_factor, factor = modulus, mpz(0), mpz(1)
    while bits > 0 and residue.bit_length() > bits + size.bit_length():
        quotient, remainder = divmod(previous, residue)
        previous, residue = residue, remainder
        previous_factor, factor = factor, previous_factor - quotient * factor
    return (residue, abs(factor)) if factor.bit_length() <= bits else None
