"""Refusing answers that are too long, before GMP or FLINT run out of memory."""

import math
from collections.abc import Iterable

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import DIGITS_PER_BIT, about
from exactprob.chains.components import members
from exactprob.chains.equations import Equations
from exactprob.errors import LimitError

_WAY_OUT = "work modulo a prime, with --mod P --no-fraction or mod=P"


def check_fraction_bits(bits: int) -> None:
    if bits > limits.MAX_FRACTION_DIGITS / DIGITS_PER_BIT:
        raise LimitError(
            f"the fraction may have {about(bits * 3 // 10)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {_WAY_OUT}"
        )


def check_total_bits(bits: int) -> None:
    if bits > limits.MAX_TOTAL_DIGITS / DIGITS_PER_BIT:
        raise LimitError(
            f"the states' fractions need about {about(bits * 3 // 10)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; {_WAY_OUT}"
        )


def check_growth(samples: Iterable[object], state_count: int) -> None:
    """Judge all the states by a sample of those solved. No cheap bound would know what cancels."""
    lengths = [value.denominator.bit_length() if isinstance(value, mpq) else 0 for value in samples]
    check_fraction_bits(max(lengths, default=0))
    check_total_bits(sum(lengths) * state_count // max(len(lengths), 1))


def row_degree(row: Iterable[Exact]) -> int:
    return max((sum(chance.degrees().values()) for chance in row if isinstance(chance, Formula)), default=0)


def predicted_degree(equations: Equations) -> int:
    """The rows' degrees summed along the longest way through the components."""
    row_degrees = [row_degree(row) for row in equations.rows]
    degrees = [0] * len(equations.needs)
    for states in map(members, equations.components):
        behind = max((degrees[other] for state in states for other in equations.needs[state]), default=0)
        degree = behind + sum(
            row_degrees[equations.row_of[state]] for state in states if equations.needs[state]
        )
        for state in states:
            degrees[state] = degree
    return max(degrees)


def check_formula_degree(degree: int, formulas: Iterable[Formula]) -> None:
    # Past two symbols formulas are mostly sparse, and the limit on terms watches them as they grow.
    symbols = min(2, len({name for formula in formulas for name in formula.degrees()}))
    digits = math.comb(degree + symbols, symbols) * degree * 3 // 10
    if digits > limits.MAX_FORMULA_DIGITS:
        raise LimitError(
            f"the formula may have degree {about(degree)} and {about(digits)} digits, over the limit of "
            f"{about(limits.MAX_FORMULA_DIGITS)}; give its symbols values, as with --set"
        )
