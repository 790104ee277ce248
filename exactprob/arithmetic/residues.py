"""Residues modulo a prime: of a fraction, or of a computation that never builds the fraction."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob import limits
from exactprob.arithmetic.long_residues import LongResidue
from exactprob.arithmetic.padic import PAdic
from exactprob.arithmetic.rationals import brief, digit_count, read_integer
from exactprob.errors import InputError, LimitError

CONTEST_PRIME = 10**9 + 9

# Turns a rational into a number of the field that a computation runs in.
Embedding: TypeAlias = Callable[[mpq], Any]
Computation: TypeAlias = Callable[[Embedding], Iterable[Any]]


def check_prime(modulus: object) -> int:
    prime = read_integer(modulus, "the modulus")
    if digit_count(prime) > limits.MAX_MODULUS_DIGITS:
        raise LimitError(f"the modulus is over the limit of {limits.MAX_MODULUS_DIGITS:,} digits")
    if prime < 2 or not gmpy2.is_prime(prime):
        raise InputError(f"the modulus must be a prime, and {brief(prime)} is not")
    return prime


def reduce_modulo(value: mpq, prime: int) -> int | None:
    """p * q^-1 for the reduced fraction p/q, or None when the prime divides q."""
    denominator = value.denominator % prime
    return int(value.numerator % prime * gmpy2.invert(denominator, prime) % prime) if denominator else None


def reduce_quotients(numerators: Iterable[mpz], denominator: mpz, prime: int) -> list[int | None]:
    """`reduce_modulo` for fractions over one denominator. They need not be in lowest terms."""
    unit, order = gmpy2.remove(denominator, prime)
    power, inverse = mpz(prime) ** order, gmpy2.invert(unit, prime)
    divided = (divmod(numerator, power) for numerator in numerators)
    return [None if rest else int(quotient * inverse % prime) for quotient, rest in divided]


def compute_modulo(prime: int, compute: Computation) -> list[int | None]:
    """The residues of the rationals that `compute` finds with field operations; None where none exists.

    It runs modulo the prime first. If a divisor vanishes there, it runs over p-adic numbers with more
    and more digits, which ends because no divisor is 0 as a rational.
    """
    residues = try_modulo(prime, compute)
    return compute_p_adically(prime, compute) if residues is None else residues


def compute_p_adically(prime: int, compute: Computation) -> list[int | None]:
    attempts = (try_p_adically(prime, precision, compute) for precision in p_adic_precisions(prime))
    return next(residues for residues in attempts if residues is not None)


def try_modulo(prime: int, compute: Computation) -> list[int | None] | None:
    """None if a divisor vanishes modulo the prime."""
    try:
        return [int(value) for value in compute(_residue_embedding(prime))]
    except ZeroDivisionError:
        return None


def try_p_adically(prime: int, precision: int, compute: Computation) -> list[int | None] | None:
    """None if that many p-adic digits are too few."""
    try:
        return [value.residue() for value in compute(partial(PAdic.of, prime=prime, precision=precision))]
    except ZeroDivisionError:
        return None


def p_adic_precisions(prime: int) -> Iterator[int]:
    """The numbers of digits to try, without end."""
    precision = max(4, 128 // prime.bit_length())
    while True:
        yield precision
        precision *= 4


def _residue_embedding(prime: int) -> Embedding:
    make: Callable[[int], object]
    if prime < 2**64:
        import flint

        def make(number: int) -> object:
            return flint.nmod(number, prime)
    else:
        make = partial(LongResidue, prime=mpz(prime))

    def embed(value: mpq) -> Any:
        residue = reduce_modulo(value, prime)
        if residue is None:
            raise ZeroDivisionError("the prime divides a denominator")
        return make(residue)

    return embed
