"""Proved bounds on a rational. The ends are exact, so no operation rounds."""

from gmpy2 import mpq


class UndecidedError(Exception):
    """This domain cannot do the work at any precision, so fractions must. It never reaches a user."""


class Interval:
    __slots__ = ("high", "low")

    def __init__(self, low: mpq, high: mpq) -> None:
        self.low, self.high = low, high

    @staticmethod
    def of(value: "Interval | mpq | int") -> "Interval":
        if isinstance(value, Interval):
            return value
        exact = mpq(value)
        return Interval(exact, exact)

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
