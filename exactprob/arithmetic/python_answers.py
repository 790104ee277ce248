"""Answers in the types that Python users get."""

from typing import Any

from exactprob.arithmetic.expressions import Expression
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.errors import NoResidueError


def as_mpq_or_sympy(answer: Exact | Expression | float, symbolic: bool = False) -> Any:
    """An mpq or an infinity as it is; a SymPy expression for a formula or for any `symbolic` input."""
    if isinstance(answer, float) or not (symbolic or isinstance(answer, Formula)):
        return answer
    from exactprob.arithmetic.sympy_bridge import as_sympy

    return as_sympy(answer)


def residue_or_raise(residue: int | None, prime: int, subject: str = "the answer") -> int:
    if residue is None:
        raise NoResidueError(prime, subject)
    return residue
