"""Mathematics as it is written, unevaluated: the lines of a derivation, and powers such as (n-2)^n."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

Kind: TypeAlias = Literal[
    "+", "-", "*", "/", "^", "=",  # on their parts, from the left
    "modulo",  # value, residue, prime
    "call",  # a function's letter, its argument
    "indexed",  # an unknown's letter, and its state's number or name
    "sum",  # term, index, first, last
    "limit",  # term, the symbol that goes to infinity
    "e",
    "template",  # its plain text, its TeX with %s for each further part, and those parts
]  # fmt: skip


@dataclass(frozen=True)
class Expression:
    """Each part is another expression, a rational, a formula or an infinity, except as `Kind` says."""

    kind: Kind
    parts: tuple[Any, ...] = ()

    def __add__(self, other: Any) -> "Expression":
        return Expression("+", (self, other))

    def __radd__(self, other: Any) -> "Expression":
        return Expression("+", (other, self))

    def __sub__(self, other: Any) -> "Expression":
        return Expression("-", (self, other))

    def __rsub__(self, other: Any) -> "Expression":
        return Expression("-", (other, self))

    def __mul__(self, other: Any) -> "Expression":
        return Expression("*", (self, other))

    def __rmul__(self, other: Any) -> "Expression":
        return Expression("*", (other, self))

    def __truediv__(self, other: Any) -> "Expression":
        return Expression("/", (self, other))

    def __rtruediv__(self, other: Any) -> "Expression":
        return Expression("/", (other, self))

    def __pow__(self, other: Any) -> "Expression":
        return Expression("^", (self, other))


def written(value: Any) -> Expression:
    """A value that operators build on rather than evaluate."""
    return Expression("+", (value,))


def equal(*sides: Any) -> Expression:
    return Expression("=", sides)
