"""Correctly rounded decimals. A tie goes to the even digit."""

import decimal
import math
import numbers
import operator
import re
from collections.abc import Callable
from typing import Any, NoReturn

from gmpy2 import mpfr, mpq, mpz

from exactprob import limits
from exactprob.arithmetic.rationals import brief, digit_count, read_integer
from exactprob.errors import LimitError

DEFAULT_PLACES = 10

_TEXT_FORMAT = re.compile(r"(.?[<>^])?([1-9]\d*)?|.*s", re.DOTALL)  # it only pads, or asks for text


def _by_value(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def compared(text: str, other: object) -> bool:
        value = _value(other)
        return compare(str(text), other) if value is None else compare(_value(text), value)

    return compared


class RoundedText(str):
    """The answer to `digits=`. Its order, truth and formats go by value, and `latex` shows it as rounded."""

    __slots__ = ()
    __lt__, __le__ = _by_value(operator.lt), _by_value(operator.le)
    __gt__, __ge__ = _by_value(operator.gt), _by_value(operator.ge)

    def __bool__(self) -> bool:
        return bool(_value(self))

    def __format__(self, spec: str) -> str:
        if _TEXT_FORMAT.fullmatch(spec):
            return super().__format__(spec)
        with decimal.localcontext(rounding=decimal.ROUND_HALF_EVEN):
            return format(decimal.Decimal(self), spec)

    def __add__(self, other: object) -> str:
        return str(self) + self._joinable(other)

    def __radd__(self, other: object) -> str:
        # pandas sums text from "", so that must not make it plain.
        return text + str(self) if (text := self._joinable(other)) else self

    def _joinable(self, other: object) -> str:
        return other if isinstance(other, str) and not isinstance(other, RoundedText) else self._refuse(other)

    def _refuse(self, _other: object) -> NoReturn:
        raise TypeError(
            "an answer of digits= is rounded text: calculate without digits= and round the result with "
            "exactprob.decimal, or convert it with float()"
        )

    __mul__ = __rmul__ = _refuse


def _value(number: object) -> mpq | float | None:
    """A float counts as it was typed, so that "0.10" is not below 0.1."""
    if isinstance(number, numbers.Rational):
        return mpq(int(number.numerator), int(number.denominator))
    if not isinstance(number, (str, numbers.Real, decimal.Decimal, mpfr)):
        return None
    try:
        return mpq(str(number))
    except (ValueError, ZeroDivisionError):
        return {"inf": math.inf, "-inf": -math.inf}.get(str(number), math.nan if number != number else None)


def check_places(digits: object) -> int:
    places = read_integer(digits, "the number of digits", least=0)
    if places > limits.MAX_DECIMAL_PLACES:
        raise LimitError(
            f"{brief(places)} decimal places are over the limit of {limits.MAX_DECIMAL_PLACES:,}"
        )
    return places


def fixed(value: mpq, places: int) -> str:
    """The value with exactly that many decimal places."""
    scaled = _nearest(abs(value.numerator) * mpz(10) ** places, value.denominator)
    digits = str(scaled).rjust(places + 1, "0")
    sign = "-" if value < 0 and scaled else ""
    return f"{sign}{digits[:-places]}.{digits[-places:]}" if places else sign + digits


def scientific(value: mpq, significant: int = 4) -> str:
    """The value as `2.619e-16`; zero is `0.000e+00`."""
    size = abs(mpq(value))
    exponent = digit_count(size.numerator) - digit_count(size.denominator) if size else 0
    if size and size < mpq(10) ** exponent:
        exponent -= 1
    scaled = size * mpq(10) ** (significant - 1 - exponent)
    digits = str(_nearest(scaled.numerator, scaled.denominator)).rjust(significant, "0")
    exponent += len(digits) - significant  # 9.9996 rounds up to 10.00
    return f"{'-' if value < 0 else ''}{digits[0]}.{digits[1:significant]}e{exponent:+03d}"


def is_exact(value: mpq, places: int) -> bool:
    """Whether that many places show the value with no rounding."""
    return bool(mpz(10) ** places % value.denominator == 0)


def _nearest(numerator: mpz, denominator: mpz) -> mpz:
    quotient, remainder = divmod(numerator, denominator)
    twice = 2 * remainder
    return quotient + 1 if twice > denominator or (twice == denominator and quotient % 2) else quotient
