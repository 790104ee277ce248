"""A formula in factored form, as plain data, and its spelling in SymPy's syntax."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

from gmpy2 import mpq, mpz

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula, Polynomial
from exactprob.arithmetic.rationals import number_text

Term: TypeAlias = tuple[mpz, tuple[int, ...]]  # a coefficient, and the power of each name
Factor: TypeAlias = tuple[tuple[Term, ...], int]  # a sum of terms, and its power


@dataclass(frozen=True)
class Factored:
    """A constant times a ratio of products. The factors are irreducible up to MAX_FACTORED_DEGREE."""

    names: tuple[str, ...]
    constant: mpq
    numerator: tuple[Factor, ...]
    denominator: tuple[Factor, ...]


def factor(formula: Formula) -> Factored:
    numerator_content, numerator = _factors(formula.numerator)
    denominator_content, denominator = _factors(formula.denominator)
    constant = mpq(numerator_content, denominator_content)
    if constant < 0 and (_negate_one_factor(numerator) or _negate_one_factor(denominator)):
        constant = -constant
    return Factored(formula.ring.names, constant, tuple(numerator), tuple(denominator))


def exact_text(value: Exact, power: str = "**") -> str:
    """A fraction or a factored formula in full. Both SymPy and our own grammar read it back."""
    if not isinstance(value, Formula):
        return number_text(value)
    form = factor(value)
    numerator = _product_text(abs(form.constant.numerator), form.numerator, form.names, power)
    denominator = _product_text(form.constant.denominator, form.denominator, form.names, power)
    sign = "-" if form.constant < 0 else ""
    if not denominator:
        is_one_sum = not sign and len(numerator) == 1 and numerator[0].endswith(")")
        return numerator[0][1:-1] if is_one_sum else sign + ("*".join(numerator) or "1")
    divisor = denominator[0] if len(denominator) == 1 else f"({'*'.join(denominator)})"
    return f"{sign}{'*'.join(numerator) or '1'}/{divisor}"


def _factors(polynomial: Polynomial) -> tuple[mpz, list[Factor]]:
    content, factors = _split(polynomial.context(), _terms(polynomial))
    return content, list(factors)


@lru_cache(maxsize=8)  # the answers of one game mostly share their denominator
def _split(context: Any, terms: tuple[Term, ...]) -> tuple[mpz, tuple[Factor, ...]]:
    import flint

    # python-flint overflows when it sorts integer factors with long coefficients, but not rational ones.
    rationals: Any = flint.fmpq_mpoly_ctx.get(context.names(), context.ordering())
    polynomial = rationals.from_dict({powers: int(coefficient) for coefficient, powers in terms})
    is_readable = polynomial.total_degree() <= limits.MAX_FACTORED_DEGREE
    content, pairs = polynomial.factor() if is_readable else polynomial.factor_squarefree()
    factors = [(_terms(base), int(power)) for base, power in pairs]
    return _integer(content), tuple(sorted(factors, key=_simplest_first))


def _terms(polynomial: Polynomial) -> tuple[Term, ...]:
    return tuple(
        (_integer(coefficient), tuple(map(int, powers))) for powers, coefficient in polynomial.terms()
    )


def _integer(number: Any) -> mpz:
    """FLINT's factors of an integer polynomial are integer polynomials."""
    assert number.denominator == 1
    return mpz(number.numerator)


def _simplest_first(item: Factor) -> Any:
    terms, multiplicity = item
    sizes = [([-power for power in powers], abs(c)) for c, powers in terms]
    return len(terms) > 1, sum(terms[0][1]), sizes, multiplicity, terms


def _negate_one_factor(factors: list[Factor]) -> bool:
    """Absorb a minus sign by writing some `p - 1` as `1 - p`."""
    for position, (terms, power) in enumerate(factors):
        if power % 2 and terms[-1][0] < 0:
            factors[position] = tuple((-coefficient, powers) for coefficient, powers in terms[::-1]), power
            return True
    return False


def _product_text(constant: mpz, factors: Sequence[Factor], names: Sequence[str], power: str) -> list[str]:
    parts = [] if constant == 1 else [str(constant)]
    for terms, exponent in factors:
        text = " + ".join(_term_text(term, names, power) for term in terms).replace(" + -", " - ")
        text = f"({text})" if len(terms) > 1 else text
        parts.append(text if exponent == 1 else f"{text}{power}{exponent}")
    return parts


def _term_text(term: Term, names: Sequence[str], power: str) -> str:
    coefficient, exponents = term
    pairs = zip(names, exponents, strict=True)
    parts = [name if exponent == 1 else f"{name}{power}{exponent}" for name, exponent in pairs if exponent]
    if abs(coefficient) != 1 or not parts:
        parts.insert(0, str(abs(coefficient)))
    return ("-" if coefficient < 0 else "") + "*".join(parts)
