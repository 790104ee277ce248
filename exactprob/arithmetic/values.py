"""One answer in all the forms that were asked for."""

from dataclasses import dataclass

from gmpy2 import mpq

from exactprob.arithmetic.decimals import fixed
from exactprob.arithmetic.expressions import Expression
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.residues import reduce_modulo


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
