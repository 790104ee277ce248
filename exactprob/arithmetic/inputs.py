"""Exact values from whatever a Python program passes."""

import decimal
import math
import numbers
from fractions import Fraction
from typing import Any

from gmpy2 import mpfr, mpq

from exactprob.arithmetic.decimals import RoundedText
from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.grammar import parse_exact
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, quoted


def read_exact(value: Any) -> Exact:
    """An int, Fraction, mpq, Decimal, text or SymPy expression as a rational or a formula."""
    if isinstance(value, (mpq, Formula)):
        return value
    if isinstance(value, RoundedText):
        raise InputError(
            f"the decimal {quoted(str(value))} may be rounded; give the answer without digits=, "
            "or str() of it to mean just these digits"
        )
    if isinstance(value, (str, decimal.Decimal)):
        return parse_exact(str(value))
    if is_sympy(value):
        from exactprob.arithmetic.sympy_bridge import from_sympy

        return from_sympy(value)
    if isinstance(value, numbers.Rational):
        return mpq(int(value.numerator), int(value.denominator))
    if isinstance(value, (numbers.Real, mpfr)):
        raise _inexact(float(value))
    raise InputError(f"expected a number or a formula, not the {type(value).__name__} {quoted(repr(value))}")


def read_rational(value: Any, name: str) -> mpq:
    exact = read_exact(value)
    if isinstance(exact, Formula):
        raise InputError(f"{name} must be a number, not the formula {described(exact)}")
    return exact


def is_sympy(value: Any) -> bool:
    """Tell without loading SymPy."""
    return hasattr(value, "free_symbols") and hasattr(value, "is_Atom")


def described(value: Exact) -> str:
    """A value for a message."""
    return quoted(exact_text(value, "^"))[1:-1] if isinstance(value, Formula) else brief(value)


def _inexact(value: float) -> InputError:
    if not math.isfinite(value):
        return InputError(f"the float {value} is not a finite number")
    meant = Fraction(value).limit_denominator(10**6)
    if float(meant) != value or abs(value) > 2**53:  # so large a float is not the whole number that was typed
        return InputError(f'the float {value!r} is not exact; write "{value!r}" in quotes')
    spelling = f'"{meant}" or Fraction({meant.numerator}, {meant.denominator})'
    return InputError(
        f"the float {value!r} is not exact; write {meant if meant.denominator == 1 else spelling}"
    )
