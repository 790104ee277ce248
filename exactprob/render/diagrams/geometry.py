"""Boxes and curves. A point is a complex number in TeX's points, with the imaginary part upwards."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import NamedTuple


class Shape(NamedTuple):
    """A rectangle round 0 whose corners have that radius."""

    size: complex
    radius: float

    def distance(self, point: complex) -> float:
        """From the outline, and not above 0 inside."""
        across = max(0.0, abs(point.real) - self.size.real / 2 + self.radius)
        up = max(0.0, abs(point.imag) - self.size.imag / 2 + self.radius)
        return abs(complex(across, up)) - self.radius


class Curve(NamedTuple):
    """A cubic Bezier curve."""

    tail: complex
    first: complex
    second: complex
    head: complex

    def at(self, time: float) -> complex:
        tail, first, second, head = self
        rest = 1 - time
        return rest * rest * (rest * tail + 3 * time * first) + time * time * (
            3 * rest * second + time * head
        )

    def points(self, apart: float) -> list[complex]:
        """From end to end, about that far apart."""
        count = int(sum(abs(later - earlier) for earlier, later in pairwise(self)) / apart) + 2
        return [self.at(place / count) for place in range(count + 1)]

    def between(self, begin: float, end: float) -> "Curve":
        tail, head, third = self.at(begin), self.at(end), (end - begin) / 3
        return Curve(tail, tail + third * self._velocity(begin), head - third * self._velocity(end), head)

    def leaving(self, is_inside: Callable[[complex], bool], inside: float, outside: float) -> float:
        """The time between these two at which the curve passes the edge of a region."""
        for _ in range(11):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if is_inside(self.at(middle)) else (inside, middle)
        return outside

    def _velocity(self, time: float) -> complex:
        early, middle, late = (later - earlier for earlier, later in pairwise(self))
        return 3 * ((1 - time) ** 2 * early + 2 * time * (1 - time) * middle + time**2 * late)


def reach(size: complex, direction: complex) -> float:
    """From the middle of a rectangle to its edge, along a direction of length 1."""
    return 0.5 / max(abs(direction.real) / size.real, abs(direction.imag) / size.imag)


def bounds(points: Iterable[complex]) -> tuple[complex, complex]:
    """The lower left corner and the upper right one."""
    across, up = zip(*((point.real, point.imag) for point in points), strict=True)
    return complex(min(across), min(up)), complex(max(across), max(up))


def stretched(point: complex, factors: complex) -> complex:
    return complex(point.real * factors.real, point.imag * factors.imag)


def cross(first: complex, second: complex) -> float:
    return first.real * second.imag - first.imag * second.real
