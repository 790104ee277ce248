"""Correctly rounded decimals. A tie goes to the even digit."""

from gmpy2 import mpq, mpz

from exactprob import limits
from exactprob.arithmetic.rationals import brief, digit_count, read_integer
from exactprob.errors import LimitError

DEFAULT_PLACES = 10


class RoundedText(str):
    """The answer to `digits=`. Its type lets `latex` show it as rounded, and not as an exact fraction."""

    __slots__ = ()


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
