"""One answer in all the forms that were asked for, and in the types that Python users get."""

from dataclasses import dataclass
from typing import Any

from gmpy2 import mpq

from exactprob.base.errors import NoResidueError
from exactprob.numbers.formulas import Exact, Expression, Formula
from exactprob.numbers.rationals import fixed
from exactprob.numbers.residues import reduce_modulo


@dataclass(frozen=True)
class Value:
    """A field is None when it was not computed. With a modulus, a residue of None does not exist.

    The only floats in `exact` are the infinities.
    """

    exact: Exact | Expression | float | None = None
    decimal: str | None = None
    modulus: int | None = None
    residue: int | None = None


def value_of(exact: Exact | float, places: int, prime: int | None) -> Value:
    """An exact answer with its decimal and residue, which only a rational has."""
    if not isinstance(exact, mpq):
        return Value(exact)
    return Value(exact, fixed(exact, places), prime, reduce_modulo(exact, prime) if prime else None)


def as_mpq_or_sympy(answer: Exact | Expression | float, symbolic: bool = False) -> Any:
    """An mpq or an infinity as it is; a SymPy expression for a formula or for any `symbolic` input."""
    if isinstance(answer, float) or not (symbolic or isinstance(answer, Formula)):
        return answer
    from exactprob.numbers.sympy_bridge import as_sympy

    return as_sympy(answer)


def residue_or_raise(residue: int | None, prime: int, subject: str = "the answer") -> int:
    if residue is None:
        raise NoResidueError(prime, subject)
    return residue
