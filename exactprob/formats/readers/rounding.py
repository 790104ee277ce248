"""Decimals that were fractions before a spreadsheet or a model checker saved them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import digit_count

LONG_PLACES = 9
_DECIMAL = re.compile(r"[+-]?([0-9]{0,20})\.([0-9]{1,400})(?:[eE]([+-]?[0-9]{1,3}))?\s*(%?)")
_DOUBLE_DIGITS = range(15, 18)
_SPARE_DIGITS_OF_A_FRACTION = 3  # about one decimal in a thousand has as many by accident


@dataclass(frozen=True)
class Decimal:
    """A decimal as typed, with its number of places and of significant digits."""

    value: mpq
    places: int
    digits: int

    @cached_property
    def slack(self) -> mpq:
        """How far the number that was rounded may lie from this one."""
        half_unit = mpq(1, 2) / mpq(10) ** self.places
        if self.digits not in _DOUBLE_DIGITS:
            return half_unit
        # A double printed in full also shows the error of its arithmetic, as in 0.30000000000000004.
        size = abs(self.value)
        return max(half_unit, min(max(size, 1) / mpq(2**51), size / 10**12))

    @cached_property
    def fraction(self) -> mpq:
        """The simplest fraction within the rounding."""
        size = abs(self.value)
        fraction = simplest_between(size - self.slack, size + self.slack)
        return fraction if self.value > 0 else -fraction

    @cached_property
    def spare_digits(self) -> int:
        """How many digits shorter the fraction is. Negative for 0.3, which is hardly meant as 1/3."""
        return self.digits - digit_count(self.fraction.numerator) - digit_count(self.fraction.denominator)

    @property
    def is_long(self) -> bool:
        return self.places >= LONG_PLACES

    @property
    def looks_rounded(self) -> bool:
        return self.fraction != self.value and self.spare_digits >= _SPARE_DIGITS_OF_A_FRACTION


def as_decimal(text: str, value: Exact) -> Decimal | None:
    """None unless the text is a plain decimal that is not 0."""
    match = _DECIMAL.fullmatch(text)
    if not match or not value:
        return None
    whole, places, exponent, percent = match.groups()
    count = len(places) - int(exponent or 0) + 2 * len(percent)
    return Decimal(value, count, len((whole + places).lstrip("0")))


def simplest_between(low: mpq, high: mpq) -> mpq:
    """The fraction of smallest denominator in [low, high], for 0 < low <= high, by continued fractions."""
    above, below, last_above, last_below = mpz(1), mpz(0), mpz(0), mpz(1)
    while (whole := -(-low.numerator // low.denominator)) > high:
        whole -= 1
        above, below, last_above, last_below = (
            whole * above + last_above,
            whole * below + last_below,
            above,
            below,
        )
        low, high = 1 / (high - whole), 1 / (low - whole)
    return mpq(whole * above + last_above, whole * below + last_below)


def misses_by_rounding(row: Sequence[Exact], decimals: Sequence[Decimal | None], least_places: int) -> bool:
    total = sum(row, mpq(0))
    slack = sum(decimal.slack for decimal in decimals if decimal and decimal.places >= least_places)
    return not isinstance(total, Formula) and bool(abs(total - 1) <= slack)


def snapped(
    row: Sequence[Exact], decimals: Sequence[Decimal | None], least_places: int
) -> list[Exact] | None:
    """The row with decimals read as simplest fractions, or None if it then does not add up to 1.

    Long decimals go first, and shorter ones only as far as needed, so that the 0.1 in
    0.333, 0.333, 0.233, 0.1 does not become 1/7.
    """
    lengths = {min(decimal.places, LONG_PLACES) for decimal in decimals if decimal}
    for places in sorted((length for length in lengths if length >= least_places), reverse=True):
        mended = [
            decimal.fraction if decimal and decimal.places >= places else chance
            for chance, decimal in zip(row, decimals, strict=True)
        ]
        if sum(mended, mpq(0)) == 1:
            return mended
    return None
