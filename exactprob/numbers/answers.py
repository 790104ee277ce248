"""One answer in all the forms that were asked for, and in the types that Python users get."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base.errors import NoResidueError
from exactprob.numbers.formulas import Exact, Expression, Formula
from exactprob.numbers.parsing import is_sympy, read_exact, read_rational
from exactprob.numbers.rationals import DEFAULT_PLACES, RoundedText, check_places, fixed
from exactprob.numbers.residues import CONTEST_PRIME, check_prime, reduce_modulo


@dataclass(frozen=True)
class Value:
    """A field is None when it was not computed. With a modulus, a residue of None does not exist.

    The only floats in `exact` are the infinities.
    """

    exact: Exact | Expression | float | None = None
    decimal: str | None = None
    modulus: int | None = None
    residue: int | None = None


class Estimate(NamedTuple):
    """A simulated mean and its interval."""

    mean: float
    low: float
    high: float


def residue(value: Any, mod: int = CONTEST_PRIME) -> int:
    """p * q^-1 modulo a prime, for the reduced fraction p/q. Raises NoResidueError if the prime divides q.

    >>> residue("1/2", 998244353)
    499122177
    """
    prime = check_prime(mod)
    return residue_or_raise(reduce_modulo(read_rational(value, "the value"), prime), prime, "the value")


def decimal(value: Any, digits: int = DEFAULT_PLACES) -> str:
    """The value correctly rounded to that many places. A tie goes to the even digit.

    >>> decimal("33/65", 4)
    '0.5077'
    """
    places = check_places(digits)
    return RoundedText(value if is_infinite(value) else fixed(read_rational(value, "the value"), places))


def to_sympy(value: Any) -> Any:
    """An answer, or a list or dict of answers, as exact SymPy objects."""
    if isinstance(value, Mapping):
        return {key: to_sympy(entry) for key, entry in value.items()}
    if isinstance(value, (list, tuple)):
        return [to_sympy(entry) for entry in value]
    from exactprob.numbers.sympy_bridge import as_sympy

    if isinstance(value, (mpq, Formula, Expression)) or is_infinite(value):
        return as_sympy(value)
    return value if is_sympy(value) else as_sympy(read_exact(value))


def is_infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)


def value_of(exact: Exact | float, places: int, prime: int | None) -> Value:
    """An exact answer with its decimal and residue, which only a rational has."""
    if not isinstance(exact, mpq):
        return Value(exact)
    return Value(exact, fixed(exact, places), prime, reduce_modulo(exact, prime) if prime else None)


def residue_or_raise(residue: int | None, prime: int, subject: str = "the answer") -> int:
    if residue is None:
        raise NoResidueError(prime, subject)
    return residue
