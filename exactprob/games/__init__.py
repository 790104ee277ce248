"""What the built-in games share: reading a size or a symbol for it, and a limit."""

from typing import Any

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, is_sympy, read_exact
from exactprob.numbers.rationals import about, read_integer
from exactprob.pages.blocks import Document, paragraph

NO_FRACTION_ADVICE = "use --no-fraction, or in Python the game's decimal() or probability(mod=...)"


def count_or_symbol(value: Any, name: str) -> int | Formula:
    if not isinstance(value, (str, Formula)) and not is_sympy(value):
        return read_integer(value, name)
    try:
        exact = read_exact(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if isinstance(exact, Formula):
        if exact == Formula.symbol(exact.ring.names[0]):
            return exact
    elif exact.denominator == 1:
        return int(exact)
    raise InputError(f"{name} must be a whole number or a single name, not {described(exact)}")


def require_numbers(is_symbolic: bool, subject: str) -> None:
    if is_symbolic:
        raise InputError(f"{subject} needs numbers, and this game has a symbol")


def validity_note(holds: list[Any], formulas: int) -> Document:
    lead = "The formulas hold " if formulas > 1 else "The formula holds "
    return [paragraph(lead, *holds, ".")] if holds else []


def check_fraction(digits: float, size: str, way_out: str = NO_FRACTION_ADVICE) -> None:
    if digits > limits.MAX_FRACTION_DIGITS:
        raise LimitError(
            f"the fraction for {size} has about {about(digits)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {way_out}"
        )
