"""Proved bounds on the seats' chances. docs/exactness.md has the proofs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.games.roulette.recurrence import seat_chances
from exactprob.games.roulette.rules import Rules


class Interval(NamedTuple):
    low: mpq
    high: mpq


class SeatBounds(NamedTuple):
    """A seat's chance times `scale` is from its low to its low plus `width`. A width of 0 is exact."""

    lows: Mapping[int, int]
    width: int
    scale: int

    def interval(self, seat: int) -> Interval:
        low = self.lows[seat]
        return Interval(mpq(low, self.scale), mpq(low + self.width, self.scale))

    def contenders(self, seats: Sequence[int]) -> list[int]:
        """Those of the seats that are not proved to be worse than another of them."""
        lows = self.lows
        needed = max(lows[seat] for seat in seats) - self.width
        return [seat for seat in seats if lows[seat] >= needed]


def from_lower_bounds(lows: Sequence[int], scale: int) -> SeatBounds:
    """The chances add up to 1, so no seat can be short of more than all of them are together."""
    return SeatBounds(dict(enumerate(lows)), scale - sum(lows), scale)


def precise_bounds(rules: Rules, bits: int) -> SeatBounds:
    """Bounds from floats of any precision that round down."""
    with gmpy2.context(precision=bits, round=gmpy2.RoundDown):
        # Rounding a divisor down is the one step that errs upward, once in each layer.
        scale = mpz(1) << bits
        shrunk = scale - 2 * rules.players
        return from_lower_bounds(
            [mpz(gmpy2.floor(x * shrunk)) for x in seat_chances(rules, gmpy2.mpfr)], scale
        )
