"""The built-in games, and how they read a size: a whole number, or a symbol that asks for a closed form."""

from typing import Any

from exactprob.base.errors import InputError
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described, is_sympy, read_exact
from exactprob.numbers.rationals import read_integer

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
