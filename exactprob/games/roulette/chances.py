"""One game's chances, worked out only as far as the questions about them need."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.games.roulette import rules as plain
from exactprob.games.roulette.rules import Rules, SeatBounds
from exactprob.numbers.formulas import Exact, common_ring, over_one_denominator, plain_terms, simplest
from exactprob.numbers.rationals import DIGITS_PER_BIT, fixed
from exactprob.numbers.residues import Embedding, p_adic_precisions, reduce_quotients, try_p_adically
from exactprob.pages.blocks import Table

_KERNEL_CALL_SECONDS = 1e-4
_LOOP_SECONDS = 0.01  # a program that asks about one game mostly asks about many
_Polynomial = Any  # flint.fmpz_poly
_SHORT_INTERVAL = 16  # evaluating this many points costs about as much as one test for roots


class Chances:
    """The chances of a game with no symbol. Each method is chosen here, by its predicted time.

    Questions about order and rounding are put to proved bounds, which are tightened until they answer.
    Exact values take over as soon as they are cheaper than the next precision, so a tie ends too.
    A kernel is used where it saves more than `loading` seconds.
    """

    def __init__(self, rules: Rules, loading: float = _LOOP_SECONDS) -> None:
        self.rules, self.loading = rules, loading
        self._bounds: SeatBounds | None = None  # the tightest that cover every seat
        self._precision = 0  # the working precision that gave them
        self._exact = SeatBounds({}, 0, 1)  # of the seats that last needed it

    def kernels_pay(self, saved_seconds: float) -> bool:
        return prefers("roulette_kernels", saved_seconds > self.loading + _KERNEL_CALL_SECONDS)

    def best(self, seats: Sequence[int]) -> tuple[int, ...]:
        """Those of the seats that have the largest chance among them."""
        bounds = self.bounds(seats)
        while len(seats := bounds.contenders(seats)) > 1 and bounds.width:
            bounds = self.tighten(seats)
        return tuple(seats)

    def decimals(self, seats: Sequence[int], places: int) -> list[str]:
        self.expect_decimals(places, len(seats))
        bits = int(places / DIGITS_PER_BIT)
        bounds = self.bounds(seats, bits)
        while True:
            lows = [fixed(bounds.interval(seat).low, places) for seat in seats]
            highs = (fixed(bounds.interval(seat).high, places) for seat in seats)
            if not bounds.width or all(map(str.__eq__, lows, highs)):
                return lows
            bounds = self.tighten(seats, bits)

    def residues(self, seats: Sequence[int], prime: int) -> list[int | None]:
        """None for a seat whose reduced denominator is divisible by the prime."""
        rules, seat_residues = self.rules, plain.seat_residues
        if prime < plain.WORD_PRIME_BOUND and self.kernels_pay(plain.pass_seconds(rules)):
            from exactprob.games.roulette.kernels import seat_residues
        if residues := seat_residues(rules, prime):
            return [residues[seat] for seat in seats]

        def compute(embed: Embedding) -> Iterable[object]:
            return map(plain.seat_chances(rules, embed).__getitem__, seats)

        # Nothing tells how many p-adic digits will cancel, so the tries end once fractions would cost less.
        seconds_left = 0 if self._knows(seats) else self._exact_seconds(len(seats))
        for precision in p_adic_precisions(prime):
            seconds_left -= 12 * plain.pass_seconds(rules, precision * prime.bit_length())
            if not prefers("residues_alone", seconds_left >= 0):
                break
            if found := try_p_adically(prime, precision, compute):
                return found
        exact = self._exact_bounds(seats)
        return reduce_quotients((exact.lows[seat] for seat in seats), exact.scale, prime)

    def fractions(self, seats: Sequence[int]) -> list[mpq]:
        self.expect_fractions(len(seats))
        exact, fractions = self._exact_bounds(seats), []
        with progress("reducing", len(seats)) as advance:
            for seat in seats:
                fractions.append(mpq(exact.lows[seat], exact.scale))
                advance(1)
        return fractions

    def expect_fractions(self, count: int) -> None:
        """Refuse fractions that are too long. If they come for all seats at once, no bounds are needed."""
        plain.check_fractions(self.rules, count)
        if not self._multimodular_pays(count):
            self._exact_bounds(range(count))

    def expect_decimals(self, places: int, count: int) -> None:
        """Refuse decimals that neither bounds nor fractions could give."""
        subject = f"the decimals of {count:,} seats"
        plain.check_total(places * count, subject, "ask for one seat or fewer digits")
        bits = int(places / DIGITS_PER_BIT)
        if bits > plain.WIDE_BITS and not plain.fractions_fit(self.rules, count):
            plain.check_bounds(self.rules, bits)

    def bounds(self, seats: Sequence[int], bits: int = 0) -> SeatBounds:
        return self._bounds or self.tighten(seats, bits)

    def tighten(self, seats: Sequence[int], bits: int = 0) -> SeatBounds:
        """Better bounds on these seats than so far. `bits` skips precisions that cannot show that many."""
        if self._knows(seats):
            return self._exact
        rules, least = self.rules, self.rules.least_hit
        # A hit chance h costs about log(1/h) bits.
        lost = least.denominator.bit_length() - least.numerator.bit_length()
        needed = max(self._precision + 1, bits + lost)
        if needed <= plain.WIDE_BITS and self.kernels_pay(plain.pass_seconds(rules)):
            from exactprob.games.roulette.kernels import double_bounds, wide_bounds

            doubles = double_bounds(rules) if needed <= plain.DOUBLE_BITS else None
            self._precision = plain.DOUBLE_BITS if doubles else plain.WIDE_BITS
            self._bounds = doubles or wide_bounds(rules)
        elif needed <= plain.DOUBLE_BITS:
            self._precision, self._bounds = plain.DOUBLE_BITS, plain.float_bounds(rules)
        else:
            precision = max(256, 2 * self._precision, needed + 64)
            if self._exact_seconds(len(seats)) < 2 * plain.pass_seconds(rules, precision):
                return self._exact_bounds(seats)
            plain.check_bounds(rules, precision)
            self._precision, self._bounds = precision, plain.precise_bounds(rules, precision)
        return self._bounds

    def _knows(self, seats: Sequence[int]) -> bool:
        return all(seat in self._exact.lows for seat in seats)

    def _exact_seconds(self, count: int) -> float:
        rules = self.rules
        if not plain.fractions_fit(rules, count):
            return math.inf
        return min(plain.exact_seconds(rules), plain.multimodular_seconds(rules, count) + self.loading)

    def _multimodular_pays(self, count: int) -> bool:
        saved = plain.exact_seconds(self.rules) - plain.multimodular_seconds(self.rules, count)
        return self.kernels_pay(saved) or not plain.fractions_fit(self.rules, self.rules.players)

    def _exact_bounds(self, seats: Sequence[int]) -> SeatBounds:
        if self._knows(seats):
            return self._exact
        if self._multimodular_pays(len(seats)):
            from exactprob.games.roulette.kernels import exact_bounds

            self._exact = exact_bounds(self.rules, seats)
        else:
            numerators = dict(enumerate(whole.numerator for whole in plain.scaled_chances(self.rules)))
            denominator = plain.common_denominator(self.rules).numerator
            self._bounds = self._exact = SeatBounds(numerators, 0, denominator)
        return self._exact


def exact_chances(rules: Rules, seats: Sequence[int]) -> list[Exact]:
    """The reduced fractions or formulas of some seats."""
    if not rules.is_symbolic:
        return Chances(rules).fractions(seats)
    plain.check_formulas(rules)
    numerators, denominator = plain.scaled_chances(rules), plain.common_denominator(rules)
    return [simplest(numerators[seat] / denominator) for seat in seats]


class SeatRange(NamedTuple):
    """`seats` are the best for `first <= chambers <= last`. A `last` of None is infinity."""

    first: int
    last: int | None
    seats: tuple[int, ...]

    @staticmethod
    def _table(ranges: "Sequence[SeatRange]") -> Table:
        rows = [(first, last or math.inf, ", ".join(map(str, seats))) for first, last, seats in ranges]
        return Table(("from chambers", "to", "best seat"), rows)


def best_seat_ranges(chances: Sequence[Exact], players: int) -> tuple[SeatRange, ...]:
    """Split the integers from `players` up by their best seats, as Descartes' rule of signs proves them."""
    import flint

    # The numerators compare as the chances do, since no denominator has a root from `players` up.
    numerators = [
        flint.fmpz_poly([terms.get((power,), 0) for power in range(max(terms, default=(0,))[0] + 1)])
        for terms in map(plain_terms, over_one_denominator(chances, common_ring(chances))[0])
    ]
    ranges: list[SeatRange] = []
    first: int | None = players
    while first is not None:
        values = [numerator(first) for numerator in numerators]
        top = max(values)
        seats = tuple(seat for seat, value in enumerate(values) if value == top)
        leader = numerators[seats[0]]
        following = first + 1 if any(numerators[seat] != leader for seat in seats) else None  # a passing tie
        # The nearest rivals go first, since each find shortens the later searches.
        for rival in sorted(set(range(players)).difference(seats), key=values.__getitem__, reverse=True):
            following = _first_loss(leader - numerators[rival], first, following) or following
        start = ranges.pop().first if ranges and ranges[-1].seats == seats else first
        ranges.append(SeatRange(start, None if following is None else following - 1, seats))
        first = following
    return tuple(ranges)


def _first_loss(lead: _Polynomial, low: int, high: int | None) -> int | None:
    """The least integer with low < x <= high where a polynomial that is positive at `low` is no longer."""
    polynomial = type(lead)
    # With no upper end, this loop still ends: past every root's real part, all coefficients have one sign.
    while high is None:
        if _is_positive_from_zero(lead(polynomial([low, 1]))):
            return None
        if found := _first_loss(lead, low, 2 * low):
            return found
        low *= 2
    if high - low <= _SHORT_INTERVAL:
        return next((point for point in range(low + 1, high + 1) if lead(point) <= 0), None)
    # x -> low + (high - low) / (x + 1) maps [0, infinity) onto (low, high].
    reversed_lead = polynomial(lead(polynomial([low, high - low])).coeffs()[::-1])
    if _is_positive_from_zero(reversed_lead(polynomial([1, 1]))):
        return None
    middle = (low + high) // 2
    return _first_loss(lead, low, middle) or _first_loss(lead, middle, high)


def _is_positive_from_zero(polynomial: _Polynomial) -> bool:
    return polynomial[0] > 0 and all(coefficient >= 0 for coefficient in polynomial.coeffs())
