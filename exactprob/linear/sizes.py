"""Refusing answers that are too long, before GMP or FLINT run out of memory."""

import math
from collections.abc import Iterable

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import DIGITS_PER_BIT, about
from exactprob.errors import LimitError
from exactprob.linear.plan import Plan

_WAY_OUT = "ask for a decimal or work modulo a prime, with --no-fraction, digits=D or mod=P"
_DIGITS_PER_TERM = 10  # for its sign and powers


class LongFractionError(LimitError):
    """The fraction is past a limit, but a decimal or a residue need not be."""


def check_fraction_bits(bits: int) -> None:
    if bits > limits.MAX_FRACTION_DIGITS / DIGITS_PER_BIT:
        raise LongFractionError(
            f"the fraction may have {about(bits * 3 // 10)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {_WAY_OUT}"
        )


def check_total_bits(bits: int) -> None:
    if bits > limits.MAX_TOTAL_DIGITS / DIGITS_PER_BIT:
        raise LongFractionError(
            f"the fractions need about {about(bits * 3 // 10)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; {_WAY_OUT}"
        )


def check_fill(entries: int) -> None:
    if entries > limits.MAX_FACTOR_ENTRIES:
        raise LimitError(
            f"the states are so interlinked that eliminating them takes more than the limit of "
            f"{about(limits.MAX_FACTOR_ENTRIES)} numbers"
        )


def degree_of(value: Exact) -> int:
    return sum(value.degrees().values()) if isinstance(value, Formula) else 0


def predicted_degree(plan: Plan) -> int:
    """The rows' degrees summed along the longest way through the components."""
    by_id, rows = list(map(degree_of, plan.coefficients)), plan.rows
    degrees = [0] * plan.size
    for component, _ in plan.segments(1):
        behind = max((degrees[other] for row in component for other in rows.successors(row)), default=0)
        own = (
            max([by_id[plan.loops[row]], *(by_id[id_] for _, id_ in rows.entries(row))]) for row in component
        )
        degrees[component.start : component.stop] = [behind + sum(own)] * len(component)
    return max(degrees, default=0)


def symbol_count(values: Iterable[Exact]) -> int:
    return len({name for value in values if isinstance(value, Formula) for name in value.degrees()})


def predicted_digits(degree: int, symbols: int) -> int:
    # Past two symbols formulas are mostly sparse, and the limit on terms watches them as they grow.
    return math.comb(degree + min(2, symbols), degree) * degree * 3 // 10


def digits_of(value: Exact) -> int:
    """About the real length of a formula's longer part, from its terms and a few of their coefficients."""
    if not isinstance(value, Formula):
        return 0
    part = max(value.numerator, value.denominator, key=len)
    count = len(part)
    bits = sum(part.coefficient(count * sixth // 6).bit_length() for sixth in (1, 3, 5)) if value else 0
    return count * (_DIGITS_PER_TERM + int(bits) // 10)


def check_total_formula_digits(digits: int) -> None:
    if digits > limits.MAX_TOTAL_DIGITS:
        raise LimitError(
            f"the formulas need about {about(digits)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; give their symbols values, as with --set"
        )


def check_formula_degree(degree: int, coefficients: Iterable[Exact], count: int = 1) -> None:
    """For `count` formulas of that degree."""
    digits = predicted_digits(degree, symbol_count(coefficients))
    if digits > limits.MAX_FORMULA_DIGITS or count * digits > limits.MAX_TOTAL_DIGITS:
        raise LongFormulaError(degree, digits)


class LongFormulaError(LimitError):
    def __init__(self, degree: int, digits: int) -> None:
        super().__init__(degree, digits)

    def __str__(self) -> str:
        return f"the formula {self.size}; give its symbols values, as with --set"

    @property
    def size(self) -> str:
        degree, digits = self.args
        limit = about(limits.MAX_FORMULA_DIGITS)
        return f"may have degree {about(degree)} and {about(digits)} digits, over the limit of {limit}"
