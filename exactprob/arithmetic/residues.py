"""Residues modulo a prime: of a fraction, or of a computation that never builds the fraction."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, TypeAlias

import gmpy2
from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.padic import PAdic
from exactprob.arithmetic.rationals import brief, digit_count, whole_number
from exactprob.errors import InputError, LimitError

CONTEST_PRIME = 10**9 + 9

# Turns a rational into a number of the field that a computation runs in.
Embedding: TypeAlias = Callable[[mpq], Any]


def check_prime(modulus: object) -> int:
    prime = whole_number(modulus, "the modulus")
    if digit_count(prime) > limits.MAX_MODULUS_DIGITS:
        raise LimitError(f"the modulus is over the limit of {limits.MAX_MODULUS_DIGITS:,} digits")
    if prime < 2 or not gmpy2.is_prime(prime):
        raise InputError(f"the modulus must be a prime, and {brief(prime)} is not")
    return prime


def reduce_modulo(value: mpq, prime: int) -> int | None:
    """p * q^-1 for the reduced fraction p/q, or None when the prime divides q."""
    below = value.denominator % prime
    return int(value.numerator % prime * gmpy2.invert(below, prime) % prime) if below else None


def compute_modulo(prime: int, compute: Callable[[Embedding], Iterable[Any]]) -> list[int | None]:
    """The residues of the rationals that `compute` finds with field operations; None where none exists.

    It runs modulo the prime first. If a divisor vanishes there, it runs over p-adic numbers with more
    and more digits, which ends because no divisor is 0 as a rational.
    """
    try:
        return [int(value) for value in compute(_residue_embedding(prime))]
    except ZeroDivisionError:
        return compute_p_adically(prime, compute)


def compute_p_adically(prime: int, compute: Callable[[Embedding], Iterable[Any]]) -> list[int | None]:
    precision = max(4, 128 // prime.bit_length())
    while True:
        try:
            return [value.residue() for value in compute(partial(PAdic.of, prime=prime, precision=precision))]
        except ZeroDivisionError:
            precision *= 4


def _residue_embedding(prime: int) -> Embedding:
    import flint

    make: Any = (lambda number: flint.nmod(number, prime)) if prime < 2**64 else flint.fmpz_mod_ctx(prime)

    def embed(value: mpq) -> Any:
        residue = reduce_modulo(value, prime)
        if residue is None:
            raise ZeroDivisionError("the prime divides a denominator")
        return make(residue)

    return embed
