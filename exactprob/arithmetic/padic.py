"""p-adic numbers that track their own precision.

They find a residue when a denominator on the way is divisible by the prime, at the cost of a few
p-adic digits rather than the whole fraction.
"""

from typing import Self

import gmpy2
from gmpy2 import mpq, mpz


class PAdic:
    """The number `prime**order * (unit + O(prime**digits))`.

    With `digits` > 0 the unit is not divisible by the prime. With none, all that is known is that
    `prime**order` divides the number, and dividing by it raises ZeroDivisionError.
    """

    __slots__ = ("digits", "order", "precision", "prime", "unit")

    def __init__(self, prime: mpz, precision: int, order: int, unit: mpz, digits: int) -> None:
        self.prime, self.precision = prime, precision
        self.order, self.unit, self.digits = order, unit, digits

    @classmethod
    def of(cls, value: mpq | int, prime: int, precision: int) -> Self:
        """A rational to `precision` digits."""
        prime, value = mpz(prime), mpq(value)
        if not value:
            return cls(prime, precision, precision, mpz(0), 0)
        numerator, up = gmpy2.remove(value.numerator, prime)
        denominator, down = gmpy2.remove(value.denominator, prime)
        modulus = prime**precision
        return cls(
            prime, precision, up - down, numerator * gmpy2.invert(denominator, modulus) % modulus, precision
        )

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
