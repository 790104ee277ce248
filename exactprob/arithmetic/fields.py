"""What an algorithm may ask of its numbers."""

from typing import Any, Protocol, Self, TypeVar


class Number(Protocol):
    """A rational, a residue, a p-adic number, a rational function or a rounded bound."""

    def __add__(self, other: Any, /) -> Self: ...
    def __mul__(self, other: Any, /) -> Self: ...
    def __truediv__(self, other: Any, /) -> Self: ...
    def __rsub__(self, other: Any, /) -> Self: ...


F = TypeVar("F", bound=Number)
