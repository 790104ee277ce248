"""Residues modulo a prime of any length, and the p-adic numbers that stand in when a divisor vanishes."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any, Self, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.numbers.rationals import brief, digit_count, read_integer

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


def primes_under(bound: int) -> Iterator[int]:
    while True:
        yield (bound := int(gmpy2.prev_prime(bound)))


def reduce_modulo(value: mpq, prime: int) -> int | None:
    """p * q^-1 for the reduced fraction p/q, or None when the prime divides q."""
    denominator = value.denominator % prime
    return int(value.numerator % prime * gmpy2.invert(denominator, prime) % prime) if denominator else None


def residue_of(value: mpq, prime: int) -> int:
    if (residue := reduce_modulo(value, prime)) is None:
        raise ZeroDivisionError("the prime divides a denominator")
    return residue


def reduce_quotients(numerators: Iterable[mpz], denominator: mpz, prime: int) -> list[int | None]:
    """`reduce_modulo` for fractions over one denominator. They need not be in lowest terms."""
    unit, order = gmpy2.remove(denominator, prime)
    power, inverse = mpz(prime) ** order, gmpy2.invert(unit, prime)
    divided = (divmod(numerator, power) for numerator in numerators)
    return [None if rest else int(quotient * inverse % prime) for quotient, rest in divided]


def compute_p_adically(prime: int, compute: Computation) -> list[int | None]:
    """The residues of the rationals that `compute` finds with field operations; None where none exists.

    It takes more and more p-adic digits, which ends because no divisor is 0 as a rational.
    """
    attempts = (try_p_adically(prime, precision, compute) for precision in p_adic_precisions(prime))
    return next(residues for residues in attempts if residues is not None)


def try_p_adically(prime: int, precision: int, compute: Computation) -> list[int | None] | None:
    """None if that many p-adic digits are too few."""
    try:
        return [value.residue() for value in compute(partial(PAdic.of, prime=prime, precision=precision))]
    except ZeroDivisionError:
        return None


def p_adic_precisions(prime: int) -> Iterator[int]:
    """The numbers of digits to try, without end."""
    return (max(4, 128 // prime.bit_length()) * 4**tries for tries in count())


def _modular(operation: Callable[[Any, Any], Any]) -> Callable[[Any, "LongResidue | int"], "LongResidue"]:
    return lambda own, other: LongResidue(
        operation(own.value, other.value if isinstance(other, LongResidue) else other), own.prime
    )


class LongResidue:
    """For a prime of any length. It mixes with whole numbers, and any division by 0 raises.

    FLINT's `fmpz_mod` will not do: it takes 0/0 to be 0, which would hide a divisor that vanishes.
    """

    __slots__ = ("prime", "value")

    def __init__(self, value: mpz | int, prime: mpz) -> None:
        self.value, self.prime = value % prime, prime

    __add__ = __radd__ = _modular(operator.add)
    __mul__ = __rmul__ = _modular(operator.mul)
    __sub__ = _modular(operator.sub)

    def __rsub__(self, other: int) -> "LongResidue":
        return LongResidue(other - self.value, self.prime)

    def __truediv__(self, other: "LongResidue | int") -> "LongResidue":
        divisor = other.value if isinstance(other, LongResidue) else other
        return LongResidue(self.value * gmpy2.invert(divisor, self.prime), self.prime)

    def __rtruediv__(self, other: int) -> "LongResidue":
        return LongResidue(other, self.prime) / self

    def __neg__(self) -> "LongResidue":
        return LongResidue(-self.value, self.prime)

    def __eq__(self, other: object) -> bool:
        return not self - other if isinstance(other, (LongResidue, int, mpz)) else NotImplemented

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)


class PAdic:
    """The number `prime**order * (unit + O(prime**digits))`.

    With `digits` > 0 the unit is not divisible by the prime. With none, all that is known is that
    `prime**order` divides the number, and dividing by it raises ZeroDivisionError.
    """

    __slots__ = ("digits", "order", "precision", "prime", "unit")

    def __init__(self, prime: mpz, precision: int, order: int, unit: mpz, digits: int) -> None:
        self.prime, self.precision, self.order, self.unit, self.digits = prime, precision, order, unit, digits

    @classmethod
    def of(cls, value: mpq | int, prime: int, precision: int) -> Self:
        """A rational to `precision` digits."""
        prime, value = mpz(prime), mpq(value)
        if not value:
            return cls(prime, precision, precision, mpz(0), 0)
        numerator, up = gmpy2.remove(value.numerator, prime)
        denominator, down = gmpy2.remove(value.denominator, prime)
        modulus = prime**precision
        unit = numerator * gmpy2.invert(denominator, modulus) % modulus
        return cls(prime, precision, up - down, unit, precision)

    def residue(self) -> int | None:
        """The residue, or None when there is none. Raises ZeroDivisionError when that is not yet known."""
        if self.order > 0:
            return 0
        if not self.digits:
            raise ZeroDivisionError("no p-adic digit is left")
        return int(self.unit % self.prime) if self.order == 0 else None

    def __add__(self, other: "PAdic | int") -> "PAdic":
        other = self._like(other)
        low, high = (self, other) if self.order <= other.order else (other, self)
        shift = high.order - low.order
        if shift >= low.digits:
            return low
        digits = min(low.digits, shift + high.digits)
        total = (low.unit + high.unit * self.prime**shift) % self.prime**digits
        unit, cancelled = gmpy2.remove(total, self.prime) if total else (total, digits)
        return PAdic(self.prime, self.precision, low.order + cancelled, unit, digits - cancelled)

    def __mul__(self, other: "PAdic | int") -> "PAdic":
        other = self._like(other)
        digits = min(self.digits, other.digits)
        unit = self.unit * other.unit % self.prime**digits
        return PAdic(self.prime, self.precision, self.order + other.order, unit, digits)

    def __truediv__(self, other: "PAdic | int") -> "PAdic":
        other = self._like(other)
        if not other.digits:
            raise ZeroDivisionError("no p-adic digit is left")
        inverse = gmpy2.invert(other.unit, self.prime**other.digits)
        return self * PAdic(self.prime, self.precision, -other.order, inverse, other.digits)

    def __pow__(self, exponent: int) -> "PAdic":
        """The power for an exponent of any size that is not negative."""
        if not exponent:
            return self._like(1)
        unit = pow(self.unit, exponent, self.prime**self.digits)
        return PAdic(self.prime, self.precision, self.order * exponent, unit, self.digits)

    def __neg__(self) -> "PAdic":
        unit = -self.unit % self.prime**self.digits
        return PAdic(self.prime, self.precision, self.order, unit, self.digits)

    def __sub__(self, other: "PAdic | int") -> "PAdic":
        return self + -other

    def __rsub__(self, other: int) -> "PAdic":
        return -self + other

    def __rtruediv__(self, other: int) -> "PAdic":
        return self._like(other) / self

    __radd__ = __add__
    __rmul__ = __mul__

    def _like(self, other: "PAdic | int") -> "PAdic":
        return other if isinstance(other, PAdic) else PAdic.of(other, self.prime, self.precision)
