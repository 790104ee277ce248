"""Small steps on rationals and rational functions, treated alike."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

from gmpy2 import invert, mpq, mpz

from exactprob.arithmetic.factored import factor
from exactprob.arithmetic.formulas import Exact, Formula, simplest

# It is far from a power of 2, since denominators such as 2^61 - 1 do occur.
PRIME = 3_141_592_653_589_793_239

Assignment = Mapping[str, int]


def substituted(value: Exact, assignment: Assignment) -> Exact:
    """The value with integers for some of its symbols. Raises ZeroDivisionError at a pole."""
    if not isinstance(value, Formula):
        return value
    names, parts = value.ring.names, (value.numerator, value.denominator)
    if all(name in assignment for name in names):
        return mpq(*(mpz(part(*(assignment[name] for name in names))) for part in parts))
    places = {place: assignment[name] for place, name in enumerate(names) if name in assignment}
    numerator, denominator = (_from_polynomial(value, part.subs(places)) for part in parts)
    return simplest(numerator / denominator)


def names_in(value: Exact) -> set[str]:
    return set(value.degrees()) if isinstance(value, Formula) else set()


def residue(number: Any, modulus: int = PRIME) -> int:
    """Raises ZeroDivisionError if there is none."""
    return int(number.numerator * invert(number.denominator, modulus) % modulus)


def numerator_of(value: Exact) -> Exact:
    if isinstance(value, Formula):
        return simplest(_from_polynomial(value, value.numerator))
    return mpq(value.numerator)


def content(values: Iterable[Exact]) -> Exact:
    """The greatest common divisor, up to sign: the values over it are coprime integer polynomials."""
    return simplest(reduce(lambda first, second: first / numerator_of(first / second), values))


def irreducible_factors(value: Exact) -> tuple[mpq, list[tuple[Formula, int]]]:
    """A constant, and polynomials with their powers, which are negative in the denominator."""
    if not isinstance(value := simplest(value), Formula):
        return value, []
    form, context = factor(value), value.ring.context
    return form.constant, [
        (_from_polynomial(value, context.from_dict({powers: int(c) for c, powers in terms})), sign * power)
        for sign, factors in ((1, form.numerator), (-1, form.denominator))
        for terms, power in factors
    ]


def _from_polynomial(like: Formula, polynomial: Any) -> Formula:
    return Formula(like.ring, polynomial, like.ring.context.constant(1))
