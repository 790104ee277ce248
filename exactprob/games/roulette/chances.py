"""One game's chances, worked out only as far as the questions about them need."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from gmpy2 import mpq

from exactprob.base.running import progress
from exactprob.games.roulette import rules as costs
from exactprob.games.roulette import rules as sizes
from exactprob.games.roulette.rules import (
    Rules,
    SeatBounds,
    common_denominator,
    precise_bounds,
    scaled_chances,
    seat_chances,
)
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.rationals import DIGITS_PER_BIT, fixed
from exactprob.numbers.residues import (
    Embedding,
    p_adic_precisions,
    reduce_quotients,
    try_modulo,
    try_p_adically,
)
from exactprob.pages.blocks import Table

Answer = TypeVar("Answer")

# Importing FLINT for its residues takes longer than fractions that cost less than this.
_SMALL_GAME_SECONDS = 0.03
_LOOP_SECONDS = 0.01  # a program that asks about one game mostly asks about many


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
        return costs.kernels_pay(saved_seconds, self.loading)

    def best(self, seats: Sequence[int]) -> tuple[int, ...]:
        """Those of the seats that have the largest chance among them."""
        bounds = self._bounds
        while len(seats) > 1:
            bounds = bounds or self.tighten(seats)
            seats = bounds.contenders(seats)
            if not bounds.width:
                break
            bounds = None
        return tuple(seats)

    def settle(
        self, seats: Sequence[int], decide: Callable[[SeatBounds], Answer | None], bits: int = 0
    ) -> Answer:
        """Tighten the bounds on some seats until `decide` answers, which it must for exact ones."""
        bounds = self._bounds or self.tighten(seats, bits)
        while (answer := decide(bounds)) is None:
            bounds = self.tighten(seats, bits)
        return answer

    def decimals(self, seats: Sequence[int], places: int) -> list[str]:
        def rounded(bounds: SeatBounds) -> list[str] | None:
            lows = [fixed(bounds.interval(seat).low, places) for seat in seats]
            highs = (fixed(bounds.interval(seat).high, places) for seat in seats)
            return lows if not bounds.width or all(map(str.__eq__, lows, highs)) else None

        self.expect_decimals(places, len(seats))
        return self.settle(seats, rounded, int(places / DIGITS_PER_BIT))

    def residues(self, seats: Sequence[int], prime: int) -> list[int | None]:
        """None for a seat whose reduced denominator is divisible by the prime."""
        rules = self.rules
        if prime < costs.WORD_PRIME_BOUND and self.kernels_pay(costs.plain_pass_seconds(rules)):
            from exactprob.games.roulette.kernels import seat_residues

            if (residues := seat_residues(rules, prime)) is not None:
                return [residues[seat] for seat in seats]
        is_small = costs.plain_exact_seconds(rules, self._denominator_bits) < _SMALL_GAME_SECONDS
        if not (self._knows(seats) or is_small) and (found := self._residues_alone(seats, prime)):
            return found
        exact = self._exact_bounds(seats)
        return reduce_quotients((exact.lows[seat] for seat in seats), exact.scale, prime)

    def fractions(self, seats: Sequence[int]) -> list[mpq]:
        if not self._knows(seats):
            self.expect_fractions(len(seats))
        exact, fractions = self._exact_bounds(seats), []
        with progress("reducing", len(seats)) as advance:
            for seat in seats:
                fractions.append(mpq(exact.lows[seat], exact.scale))
                advance(1)
        return fractions

    def expect_fractions(self, count: int) -> None:
        """Refuse fractions that are too long. If they come for all seats at once, no bounds are needed."""
        sizes.check_fractions(self.rules, self._denominator_bits, count)
        if not self._multimodular_pays(count):
            self._plain_exact_bounds()

    def expect_decimals(self, places: int, count: int) -> None:
        """Refuse decimals that neither bounds nor fractions could give."""
        sizes.check_decimals(places, count)
        bits = int(places / DIGITS_PER_BIT)
        if bits > costs.WIDE_BITS and not sizes.fractions_fit(self._denominator_bits, count):
            sizes.check_bounds(self.rules, bits)

    def tighten(self, seats: Sequence[int], bits: int = 0) -> SeatBounds:
        """Better bounds on these seats than so far. `bits` skips precisions that cannot show that many."""
        rules, least = self.rules, self.rules.least_hit
        # A hit chance h costs about log(1/h) bits.
        needed = max(
            self._precision + 1, bits + least.denominator.bit_length() - least.numerator.bit_length()
        )
        if needed <= costs.WIDE_BITS and self.kernels_pay(costs.plain_pass_seconds(rules)):
            self._precision, self._bounds = _compiled_bounds(rules, needed)
            return self._bounds
        precision = max(256, 2 * self._precision, needed + 64)
        if self._knows(seats) or self._exact_seconds(len(seats)) < 2 * costs.plain_pass_seconds(
            rules, precision
        ):
            return self._exact_bounds(seats)
        sizes.check_bounds(rules, precision)
        self._precision, self._bounds = precision, precise_bounds(rules, precision)
        return self._bounds

    @cached_property
    def _denominator_bits(self) -> float:
        return sizes.denominator_bits(self.rules)

    def _knows(self, seats: Sequence[int]) -> bool:
        return all(seat in self._exact.lows for seat in seats)

    def _residues_alone(self, seats: Sequence[int], prime: int) -> list[int | None] | None:
        """Residues with no fraction, or None once the attempts would cost more than the fractions.

        Nothing tells in advance how many p-adic digits will cancel, so only this bounds the time.
        """
        rules, bits = self.rules, prime.bit_length()

        def compute(embed: Embedding) -> list[object]:
            chances = seat_chances(rules, embed)
            return [chances[seat] for seat in seats]

        seconds_left = self._exact_seconds(len(seats)) + costs.LOADING_SECONDS
        if costs.plain_pass_seconds(rules, bits) > seconds_left:
            return None
        found, precisions = try_modulo(prime, compute), p_adic_precisions(prime)
        while found is None:
            precision = next(precisions)
            seconds_left -= costs.p_adic_pass_seconds(rules, precision * bits)
            if seconds_left < 0:
                return None
            found = try_p_adically(prime, precision, compute)
        return found

    def _exact_seconds(self, count: int) -> float:
        rules, bits = self.rules, self._denominator_bits
        if not sizes.fractions_fit(bits, count):
            return math.inf
        return min(costs.plain_exact_seconds(rules, bits), costs.multimodular_seconds(rules, bits, count))

    def _multimodular_pays(self, count: int) -> bool:
        rules, bits = self.rules, self._denominator_bits
        saved = costs.plain_exact_seconds(rules, bits) - costs.multimodular_seconds(rules, bits, count)
        return self.kernels_pay(saved) or not sizes.fractions_fit(bits, rules.players)

    def _exact_bounds(self, seats: Sequence[int]) -> SeatBounds:
        if self._knows(seats):
            return self._exact
        if not self._multimodular_pays(len(seats)):
            return self._plain_exact_bounds()
        from exactprob.games.roulette.kernels import exact_bounds

        self._exact = exact_bounds(self.rules, seats)
        return self._exact

    def _plain_exact_bounds(self) -> SeatBounds:
        if not self._knows(range(self.rules.players)):
            numerators = {seat: whole.numerator for seat, whole in enumerate(scaled_chances(self.rules))}
            self._bounds = self._exact = SeatBounds(numerators, 0, common_denominator(self.rules).numerator)
        return self._exact


def _compiled_bounds(rules: Rules, needed: int) -> tuple[int, SeatBounds]:
    if needed <= costs.DOUBLE_BITS:
        from exactprob.games.roulette.kernels import double_bounds

        if (bounds := double_bounds(rules)) is not None:
            return costs.DOUBLE_BITS, bounds
    from exactprob.games.roulette.kernels import wide_bounds

    return costs.WIDE_BITS, wide_bounds(rules)


# What a roulette is asked for: best seats, and seats' chances in every form.


def best_seats(rules: Rules) -> tuple[int, ...]:
    """Every seat with the largest chance, in a game with no symbol."""
    return Chances(rules).best(range(rules.players))


def exact_chances(rules: Rules, seats: Sequence[int]) -> list[Exact]:
    """The reduced fractions or formulas of some seats."""
    if not rules.is_symbolic:
        return Chances(rules).fractions(seats)
    sizes.check_formulas(rules)
    numerators, denominator = scaled_chances(rules), common_denominator(rules)
    return [simplest(numerators[seat] / denominator) for seat in seats]


def seat_values(
    rules: Rules, seats: Sequence[int] | None, *, fraction: bool, places: int, prime: int
) -> tuple[tuple[int, ...], dict[int, Value]]:
    """For a game with no symbol: the best seats, and the values of `seats`, or else of the best."""
    chances, count = Chances(rules, costs.LOADING_SECONDS), 1 if seats is None else len(seats)
    chances.expect_decimals(places, count)
    if fraction:
        chances.expect_fractions(count)
    best = chances.best(range(rules.players))
    seats = best if seats is None else seats
    if fraction:
        values = [value_of(chance, places, prime) for chance in chances.fractions(seats)]
    else:
        forms = zip(chances.decimals(seats, places), chances.residues(seats, prime), strict=True)
        values = [Value(None, decimal, prime, residue) for decimal, residue in forms]
    return best, dict(zip(seats, values, strict=True))


# The best seats for every number of chambers at once, proved by Descartes' rule of signs.


_Polynomial = Any  # flint.fmpz_poly
_SHORT_INTERVAL = 16  # evaluating this many points costs about as much as one test for roots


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
    """Split the integers from `players` up by their best seats, given each seat's chance as a formula."""
    numerators = _over_one_denominator(chances)
    ranges: list[SeatRange] = []
    first: int | None = players
    while first is not None:
        values = [numerator(first) for numerator in numerators]
        top = max(values)
        seats = tuple(seat for seat, value in enumerate(values) if value == top)
        leader = numerators[seats[0]]
        if any(numerators[seat] != leader for seat in seats):
            following: int | None = first + 1  # a tie at this point alone
        else:
            rivals = sorted(set(range(players)).difference(seats), key=values.__getitem__, reverse=True)
            following = _first_loss((leader - numerators[rival] for rival in rivals), first)
        start = ranges.pop().first if ranges and ranges[-1].seats == seats else first
        ranges.append(SeatRange(start, None if following is None else following - 1, seats))
        first = following
    return tuple(ranges)


def _over_one_denominator(chances: Sequence[Exact]) -> list[_Polynomial]:
    """Numerators that compare as the chances do: no denominator has a root from `players` up."""
    import flint

    def in_one_variable(part: Any) -> _Polynomial:
        terms = part.to_dict()
        return flint.fmpz_poly([terms.get((power,), 0) for power in range(part.total_degree() + 1)])

    pairs = [
        (in_one_variable(chance.numerator), in_one_variable(chance.denominator))
        if isinstance(chance, Formula)
        else (flint.fmpz_poly([int(chance.numerator)]), flint.fmpz_poly([int(chance.denominator)]))
        for chance in chances
    ]
    common = flint.fmpz_poly([1])
    for _, denominator in pairs:
        common *= denominator // common.gcd(denominator)
    return [numerator * (common // denominator) for numerator, denominator in pairs]


def _first_loss(leads: Iterable[_Polynomial], low: int) -> int | None:
    """The least integer above `low` where some lead is gone. Each find shortens the later searches."""
    found = None
    for lead in leads:
        found = _first_not_positive(lead, low) if found is None else _first_between(lead, low, found) or found
    return found


def _first_not_positive(lead: _Polynomial, low: int) -> int | None:
    """The least integer from `low` up where the polynomial is 0 or less, if there is one."""
    # The loop ends: past every root's real part, all coefficients have the sign of the leading one.
    while not _is_positive_from_zero(_substituted(lead, low, 1)):
        if (found := _first_between(lead, low, 2 * low)) is not None:
            return found
        low *= 2
    return None


def _first_between(lead: _Polynomial, low: int, high: int) -> int | None:
    """The same among low < x <= high, given that the polynomial is positive at `low`."""
    if high - low <= _SHORT_INTERVAL:
        return next((point for point in range(low + 1, high + 1) if lead(point) <= 0), None)
    # x -> low + (high - low) / (x + 1) maps [0, infinity) onto (low, high].
    reversed_lead = type(lead)(_substituted(lead, low, high - low).coeffs()[::-1])
    if _is_positive_from_zero(_substituted(reversed_lead, 1, 1)):
        return None
    middle = (low + high) // 2
    return _first_between(lead, low, middle) or _first_between(lead, middle, high)


def _substituted(polynomial: _Polynomial, offset: int, slope: int) -> _Polynomial:
    return polynomial(type(polynomial)([offset, slope]))


def _is_positive_from_zero(polynomial: _Polynomial) -> bool:
    return polynomial[0] > 0 and all(coefficient >= 0 for coefficient in polynomial.coeffs())
