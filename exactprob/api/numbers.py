"""Turning one exact answer into another form."""

import math
from collections.abc import Mapping
from typing import Any

from exactprob.numbers.answers import as_mpq_or_sympy, residue_or_raise
from exactprob.numbers.parsing import is_sympy, read_exact, read_rational
from exactprob.numbers.rationals import DEFAULT_PLACES, RoundedText, check_places, fixed
from exactprob.numbers.residues import CONTEST_PRIME, check_prime, reduce_modulo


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
    if is_infinite(value):
        from exactprob.numbers.sympy_bridge import as_sympy

        return as_sympy(value)
    return value if is_sympy(value) else as_mpq_or_sympy(read_exact(value), symbolic=True)


def is_infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)
