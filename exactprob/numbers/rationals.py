"""Integers, fractions and correctly rounded decimals of any length. A tie goes to the even digit.

Python refuses to convert ints of over 4,300 digits, so all conversion goes through gmpy2.
"""

import decimal
import math
import numbers
import operator
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, SupportsIndex

import gmpy2
from gmpy2 import mpfr, mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, printable

DIGITS_PER_BIT = math.log10(2)
DEFAULT_PLACES = 10
_TEXT_FORMAT = re.compile(r"(.?[<>^])?([1-9]\d*)?|.*s", re.DOTALL)  # it only pads, or asks for text


@contextmanager
def _default_context() -> Iterator[None]:
    """Run under gmpy2's default settings, and leave the caller's context as it was.

    That context can trap a rounding, narrow the range of exponents, or turn `mpz / mpz` into a fraction.
    Whatever makes an `mpfr` needs this: `mpz / mpz`, `mpq * 0.5`, `gmpy2.log2` and `f"{mpz:,}"` all do.
    The body of a generator would run outside it.
    """
    with gmpy2.context():
        yield


in_own_context = _default_context()  # a decorator


def number_text(number: mpq | int) -> str:
    """An integer or a reduced fraction in full."""
    return str(mpq(number))


def digit_count(number: mpz | int) -> int:
    count: int = mpz(number).num_digits()  # may be one too many
    return count - 1 if count > 1 and abs(number) < mpz(10) ** (count - 1) else count


def brief(number: mpq | int, most: int = 40) -> str:
    """A number for a message, with the middle of each long part left out."""
    parts = number_text(number).split("/")
    return "/".join(
        part if len(part) <= most else f"{part[:10]}...{part[-10:]} ({len(part.lstrip('-')):,} digits)"
        for part in parts
    )


def about(count: float) -> str:
    """A rough size for a message, such as `35 million`."""
    if count >= 10**15:
        return f"10^{int(math.log10(count))}"
    for size, name in ((10**12, "trillion"), (10**9, "billion"), (10**6, "million")):
        if count >= size:
            return f"{count / size:.3g} {name}"
    return f"{round(count):,}"


def read_integer(value: Any, name: str, least: int | None = None) -> int:
    """Check an argument that counts something. A float or a bool is refused even when it is whole."""
    if isinstance(value, bool) or not isinstance(value, (int, SupportsIndex)):
        shown = printable(repr(value))[:60]
        raise InputError(f"{name} must be a whole number, not the {type(value).__name__} {shown}")
    number = int(operator.index(value))
    if least is not None and number < least:
        raise InputError(f"{name} must be at least {least}, not {brief(number)}")
    return number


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
        most = limits.MAX_DECIMAL_PLACES
        raise LimitError(f"{brief(places)} decimal places are over the limit of {most:,}")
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


def frexp(number: mpq) -> tuple[float, int]:
    """As `math.frexp`, for a number of any size."""
    numerator, denominator = int(number.numerator), int(number.denominator)
    shift = numerator.bit_length() - denominator.bit_length()
    mantissa, exponent = math.frexp((numerator << max(0, -shift)) / (denominator << max(0, shift)))
    return mantissa, exponent + shift


def _nearest(numerator: mpz, denominator: mpz) -> mpz:
    """A tie goes to the even number. `round` would obey the caller's gmpy2 context."""
    quotient, remainder = divmod(numerator, denominator)
    twice = 2 * remainder
    return quotient + 1 if twice > denominator or (twice == denominator and quotient % 2) else quotient
