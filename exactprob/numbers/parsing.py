"""Exact values from text and from Python's objects. Nothing is ever run as code.

sum     = product { ("+" | "-") product }
product = signed { ("*" | "/") signed }
signed  = ("+" | "-") signed | atom [ ("^" | "**") signed ]
atom    = number [ "%" ] | name | "(" sum ")"
"""

import decimal
import math
import numbers
import operator
import re
import sys
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any

from gmpy2 import mpfr, mpq, mpz, to_binary

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.numbers.formulas import Exact, Formula, check_size, checked_power, exact_text, simplest
from exactprob.numbers.rationals import RoundedText, brief

_NAME = re.compile(r"[^\W\d]\w*")
_NUMBER = re.compile(r"(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:[eE]([+-]?[0-9]+))?")
_TOKEN = re.compile(rf"{_NUMBER.pattern}|{_NAME.pattern}|\*\*|\S")
_PLAIN_FRACTION = re.compile(r"[0-9]{1,1000}(/[1-9][0-9]{0,1000})?")
_MIXED_NUMBER = re.compile(r"\s*[+-]?[0-9]+\s+[0-9]+\s*/\s*[0-9]+\s*")
_NOT_NUMBERS = frozenset({"nan", "inf", "infinity", "oo"})
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def parse_exact(text: str, values: Mapping[str, Exact] | None = None) -> Exact:
    """A number, or a formula in the names that `values` leaves free. Decimals are exact as typed."""
    if _PLAIN_FRACTION.fullmatch(text):
        return mpq(text)
    if _MIXED_NUMBER.fullmatch(text):
        raise InputError(f"{quoted(text)} is a mixed number; write it as one fraction")
    try:
        return _Parser(text, values or {}).parse()
    except ZeroDivisionError:
        raise InputError(f"{quoted(text)} divides by zero") from None


def is_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text)) and text.isidentifier() and text.lower() not in _NOT_NUMBERS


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
        from exactprob.numbers.sympy_bridge import from_sympy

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


def read_named(value: object, name: str) -> mpq:
    """As `read_rational`, with the name in every refusal."""
    try:
        return read_rational(value, "it")
    except (InputError, LimitError) as error:
        raise type(error)(f"{name}: {error}") from None


def read_threshold(value: object, name: str) -> mpq:
    """A tolerance or a margin is only ever compared with, so a float is taken as it was typed."""
    threshold = read_named(repr(float(value)) if isinstance(value, float) else value, name)
    if threshold < 0:
        raise InputError(f"{name} must not be negative, and {brief(threshold)} is")
    return threshold


def is_sympy(value: Any) -> bool:
    """Tell without loading SymPy."""
    return isinstance(value, getattr(sys.modules.get("sympy"), "Basic", ()))


def is_function(value: Any) -> bool:
    """SymPy's symbols can be called too."""
    return callable(value) and not is_sympy(value)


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
    advice = meant if meant.denominator == 1 else spelling
    return InputError(f"the float {value!r} is not exact; write {advice}")


def key_of(written: object) -> Hashable:
    """A chance as written, but quick to hash. Other types have other keys, or 0.5 would pass for 1/2."""
    if type(written) is str or type(written) is int:
        return written
    if type(written) is Fraction:
        return written.as_integer_ratio()
    return to_binary(written) if type(written) is mpq else (type(written), written)


class _Parser:
    def __init__(self, text: str, values: Mapping[str, Exact]) -> None:
        self.source, self.values, self.depth = quoted(text), values, 0
        self.tokens = (match[0] for match in _TOKEN.finditer(text.replace("\N{MINUS SIGN}", "-")))
        self.token = next(self.tokens, "")

    def parse(self) -> Exact:
        if not self.token:
            raise InputError("a number is missing")
        value = self.sum()
        if self.token:
            raise self.unexpected()
        return simplest(value)

    def sum(self) -> Exact:
        value = self.product()
        while self.token in ("+", "-"):
            value = self.combine(self.take(), value, self.product())
        return value

    def product(self) -> Exact:
        value = self.signed()
        while self.token in ("*", "/"):
            value = self.combine(self.take(), value, self.signed())
        return value

    def signed(self) -> Exact:
        self.depth += 1
        if self.depth > limits.MAX_NESTING:
            raise LimitError(f"{self.source} is nested deeper than the limit of {limits.MAX_NESTING}")
        if self.token in ("+", "-"):
            value = self.signed() if self.take() == "+" else -self.signed()
        else:
            value = self.atom()
            if self.token in ("^", "**"):
                self.take()
                value = checked_power(value, self.exponent(), self.source)
        self.depth -= 1
        return value

    def exponent(self) -> mpz:
        value = simplest(self.signed())
        if isinstance(value, Formula) or value.denominator != 1:
            raise InputError(f"{self.source} has an exponent that is not a whole number")
        return value.numerator

    def atom(self) -> Exact:
        if self.token == "(":
            self.take()
            value = self.sum()
            if self.token != ")":
                raise self.unexpected()
            self.take()
            return value
        if is_name(self.token):
            name = self.take()
            return self.values[name] if name in self.values else Formula.symbol(name)
        return self.number()

    def number(self) -> mpq:
        match = _NUMBER.fullmatch(self.token)
        if not match:
            raise self.unexpected()
        integer, places, exponent = match.groups()
        if len(self.take()) > limits.MAX_NUMBER_DIGITS:
            raise LimitError(f"{self.source} is over the limit of {limits.MAX_NUMBER_DIGITS:,} digits")
        value = mpq(mpz(integer + places, 10), mpz(10) ** len(places))
        if exponent:
            value *= checked_power(mpq(10), mpz(exponent.lstrip("+"), 10), self.source)
        if self.token == "%":
            self.take()
            value /= 100
        return value

    def combine(self, sign: str, left: Exact, right: Exact) -> Exact:
        value = _OPERATIONS[sign](left, right)
        check_size(value, 1, self.source)
        return value

    def take(self) -> str:
        taken, self.token = self.token, next(self.tokens, "")
        return taken

    def unexpected(self) -> InputError:
        if self.token.lower() in _NOT_NUMBERS:
            return InputError(f"{self.source} is not a finite number")
        cause = f"unexpected {quoted(self.token)}" if self.token else "it ends too early"
        return InputError(f"{self.source} is not a number or a formula: {cause}")
