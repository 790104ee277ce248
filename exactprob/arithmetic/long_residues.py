"""Residues modulo a prime that is too long for a machine word.

FLINT's `fmpz_mod` will not do: it takes 0/0 to be 0, which would hide a divisor that vanishes.
"""

import gmpy2
from gmpy2 import mpz


class LongResidue:
    """Mixes with whole numbers. Any division by 0 raises ZeroDivisionError."""

    __slots__ = ("prime", "value")

    def __init__(self, value: mpz | int, prime: mpz) -> None:
        self.value, self.prime = value % prime, prime

    def __add__(self, other: "LongResidue | int") -> "LongResidue":
        return LongResidue(self.value + _integer(other), self.prime)

    def __sub__(self, other: "LongResidue | int") -> "LongResidue":
        return LongResidue(self.value - _integer(other), self.prime)

    def __rsub__(self, other: int) -> "LongResidue":
        return LongResidue(other - self.value, self.prime)

    def __mul__(self, other: "LongResidue | int") -> "LongResidue":
        return LongResidue(self.value * _integer(other), self.prime)

    def __truediv__(self, other: "LongResidue | int") -> "LongResidue":
        return LongResidue(self.value * gmpy2.invert(_integer(other), self.prime), self.prime)

    def __rtruediv__(self, other: int) -> "LongResidue":
        return LongResidue(other, self.prime) / self

    def __pow__(self, exponent: int) -> "LongResidue":
        base = self if exponent >= 0 else 1 / self
        return LongResidue(pow(base.value, abs(exponent), self.prime), self.prime)

    def __neg__(self) -> "LongResidue":
        return LongResidue(-self.value, self.prime)

    __radd__ = __add__
    __rmul__ = __mul__

    def __eq__(self, other: object) -> bool:
        return not self - other if isinstance(other, (LongResidue, int, mpz)) else NotImplemented

    def __bool__(self) -> bool:
        return bool(self.value)

    def __int__(self) -> int:
        return int(self.value)


def _integer(number: LongResidue | int) -> mpz | int:
    return number.value if isinstance(number, LongResidue) else number
