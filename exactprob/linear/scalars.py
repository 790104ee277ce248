"""What the solvers and the questions may ask of a domain's numbers."""

from typing import Protocol, Self, TypeVar

from exactprob.arithmetic.fields import Number


class FieldNumber(Number, Protocol):
    """Also mixes with whole numbers. Dividing by what may be 0 raises ZeroDivisionError."""

    def __sub__(self, other: Self | int, /) -> Self: ...
    def __neg__(self) -> Self: ...
    def __rtruediv__(self, other: int, /) -> Self: ...


Scalar = TypeVar("Scalar", bound=FieldNumber)
