"""What an algorithm may ask of its numbers, and proved bounds on them."""

from typing import Any, Protocol, Self, TypeVar

from gmpy2 import mpq


class _FieldNumber(Protocol):
    """A rational, a residue, a p-adic number, a rational function or a bound.

    It mixes with whole numbers. Dividing by what may be 0 raises ZeroDivisionError.
    """

    def __add__(self, other: Any, /) -> Self: ...
    def __sub__(self, other: Self | int, /) -> Self: ...
    def __rsub__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...
    def __truediv__(self, other: Any, /) -> Self: ...
    def __rtruediv__(self, other: int, /) -> Self: ...
    def __neg__(self) -> Self: ...


Scalar = TypeVar("Scalar", bound=_FieldNumber)


class UndecidedError(Exception):
    """This domain cannot do the work at any precision, so fractions must. It never reaches a user."""


class Interval:
    """Proved bounds on a rational. The ends are exact, so no operation rounds."""

    __slots__ = ("high", "low")

    def __init__(self, low: mpq, high: mpq) -> None:
        self.low, self.high = low, high

    @staticmethod
    def of(value: "Interval | mpq | int") -> "Interval":
        return value if isinstance(value, Interval) else Interval(exact := mpq(value), exact)

    def __add__(self, other: "Interval | int") -> "Interval":
        other = Interval.of(other)
        return Interval(self.low + other.low, self.high + other.high)

    def __neg__(self) -> "Interval":
        return Interval(-self.high, -self.low)

    def __sub__(self, other: "Interval | int") -> "Interval":
        return self + -other

    def __rsub__(self, other: int) -> "Interval":
        return -self + other

    def __mul__(self, other: "Interval | int") -> "Interval":
        other = Interval.of(other)
        if self.low is self.high and self.low == 1:
            return other
        if self.low >= 0 and other.low >= 0:
            return Interval(self.low * other.low, self.high * other.high)
        products = [mine * theirs for mine in (self.low, self.high) for theirs in (other.low, other.high)]
        return Interval(min(products), max(products))

    def __truediv__(self, other: "Interval | int") -> "Interval":
        other = Interval.of(other)
        if other.low <= 0 <= other.high:
            raise ZeroDivisionError("the divisor may be 0")
        return self * Interval(1 / other.high, 1 / other.low)

    def __rtruediv__(self, other: int) -> "Interval":
        return Interval.of(other) / self

    __radd__ = __add__
    __rmul__ = __mul__
