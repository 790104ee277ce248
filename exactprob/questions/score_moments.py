"""The rules of a score, and its moments, which need no distribution.

They come from the binomial moments of the score S, the means of C(S, j). By Vandermonde's identity, a step
that earns r turns those of the rest of the game into the sums of C(r, i) C(rest, j - i), which is linear.
For a small whole r nearly all of these terms are 0, so even a high moment is cheap.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from itertools import accumulate, pairwise, product
from operator import mul, neg
from typing import Any

from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.tuning import prefers
from exactprob.linear.short_domains import Bounds, Residues
from exactprob.linear.system import Gains, Plan, System, Unknown, Values
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column, formulas_in
from exactprob.model.model import ModelBuilder, Reward, ScoredMove
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.rationals import about
from exactprob.numbers.residues import residue_of
from exactprob.questions.occupancy import TotalReward
from exactprob.questions.process import HTransform

_NOTHING = Reward()
_NAMED = {
    1: Unknown("m", "the mean of the score S that is still to come"),
    2: Unknown("b", "the mean of S(S - 1)/2, so that the mean square is 2b + m"),
}
_HIGHEST_BY_STATE = 8  # that form has a term for every lower moment, but needs no loop over the moves
_LEAST_SERIES = 64  # terms; fewer are found sooner than FLINT loads


@dataclass(frozen=True)
class Scoring(TotalReward):
    """What each step earns, and what the last state pays. Without `within`, the game surely stops."""

    payoff: Mapping[int, Exact] = field(default_factory=dict)

    @cached_property
    def formulas(self) -> list[Formula]:
        return self.reward.formulas + formulas_in(self.paid.table)

    @cached_property
    def paid(self) -> Column:
        return Column.within(self.reached, self.payoff)

    @property
    def plan(self) -> Plan:
        """Of all that a game may reach."""
        return self.system.plan(self.process.start_mask, masks.everything(self.process.size))

    @property
    def has_reward(self) -> bool:
        return bool(self.reward.each_step or self.reward.by_state) or not self.reward.is_by_state

    def moves(self, state: int) -> list[ScoredMove]:
        reward = self.reward if state < self.process.model.shown else _NOTHING
        return reward.scored(state, self.system.moves(state))

    @cached_property
    def rows(self) -> dict[int, list[ScoredMove]]:
        """The moves of each state that a game may reach. A stop has none."""
        count = len(self.system.rows.columns)
        check_scored_moves(count, "the score", "ask for its mean, or for a smaller game")
        return {state: self.moves(state) for state in masks.members(self.reached)}

    @cached_property
    def amounts(self) -> list[mpq]:
        """What those moves earn, and 0."""
        return [mpq(0), *(amount for row in self.rows.values() for _, _, amount in row)]

    def moments(self, transform: HTransform[Scalar], orders: Sequence[int]) -> list[list[Scalar]]:
        """For each start, the mean of S^k for each k of the orders, which are at least 1."""
        domain, highest = transform.domain, max(orders)
        if not self.has_reward:
            by_order = [self._payoff_moment(transform, order) for order in orders]
            return [list(own) for own in zip(*by_order, strict=True)]
        prime = domain.prime if isinstance(domain, Residues) else None
        may_be_series = prefers("series", highest >= max(_LEAST_SERIES, self.process.size))
        if prime and may_be_series and (found := self._by_series(transform, highest, prime)):
            binomial = found
        elif self.within is None or (self.plan.is_acyclic and self.plan.size <= self.within):
            binomial = self._solved(transform, highest)  # every game stops in time
        elif highest == 1:
            rewards = transform.means_within(self.system, self.gains(transform), self.within)
            parts = zip(rewards, self._payoff_moment(transform, 1), strict=True)
            return [[earned + paid] for earned, paid in parts]
        else:
            binomial = self._walked(transform, highest)
        weights = [[domain.embed(mpq(count)) for count in _surjections(order, prime)] for order in orders]
        return [[domain.total(map(mul, row, own)) for row in weights] for own in binomial]

    def _payoff_moment(self, transform: HTransform[Scalar], order: int) -> list[Scalar]:
        powers = self.paid.changed(lambda amount: amount**order)
        if self.within is None:
            letter, words = ("y", "") if order == 1 else (f"y{order}", f" to the power {order}")
            return transform.means(self.system, powers, Unknown(letter, f"the mean of the payoff{words}"))
        return transform.means_within(self.system, transform.gains(powers), self.within, self.stopping)

    def _solved(self, transform: HTransform[Scalar], highest: int) -> list[list[Scalar]]:
        """The binomial moments from 1 on, by one solve each. Their gains hold the lower ones."""
        process, domain = self.process, transform.domain
        paid = Column.within(masks.intersection(self.stopping, self.reached), self.payoff)
        if not self.reward.is_by_state or highest > _HIGHEST_BY_STATE:
            gains_of = self._gains_by_move(transform, paid, highest)
        else:
            earned = self.reward.by_step(masks.intersection(self.moving, self.reached))
            gains_of = partial(_gains_by_state, transform, earned, paid)
        lower: list[Values[Scalar]] = []
        for order in range(1, highest + 1):
            wanted = self.reached if order < highest else process.start_mask
            unknown = _NAMED.get(order) or Unknown(f"b{order}", f"the mean of C(S, {order})")
            lower.append(domain.solve(self.system, gains_of(lower), wanted, unknown))
        return [[transform.mean(start, values) for values in lower] for start in process.starts]

    def _gains_by_move(
        self, transform: HTransform[Scalar], paid: Column, highest: int
    ) -> Callable[[Sequence[Values[Scalar]]], Gains[Scalar]]:
        domain, binomials = transform.domain, cache(partial(_binomials, highest))
        # For each i, the terms (state, target, chance times C(r, i)).
        by_rise: list[list[tuple[int, int, Scalar]]] = [[] for _ in range(highest)]
        for state in masks.members(self.reached):
            for target, chance, amount in self.moves(state):
                for terms, binomial in zip(by_rise, binomials(amount)[1:], strict=False):
                    terms.append((state, target, domain.embed(chance * binomial)))
        payoffs = {state: binomials(amount) for state, amount in paid.items()}

        def gains_of(lower: Sequence[Values[Scalar]]) -> Gains[Scalar]:
            order = len(lower) + 1
            owed = ((state, own[order]) for state, own in payoffs.items() if order < len(own))
            gains = {state: transform.weighted(state, domain.embed(amount)) for state, amount in owed}
            for terms, values in zip(by_rise, [*reversed(lower), transform.chances], strict=False):
                for state, target, factor in terms:
                    term = factor if values is None else factor * values[target]
                    gains[state] = gains[state] + term if state in gains else term
            return Values.listed(transform.process.size, gains, domain.zero)

        return gains_of

    def _by_series(self, transform: HTransform[Any], highest: int, prime: int) -> list[list[Any]]:
        """All at once, as the coefficients of the mean of (1 + x)^S. Nothing, if that is too much work.

        A move weighs its chance times (1 + x)^r. Until the last step, states with equal moves are one.
        """
        import flint

        ring: Any = flint.fmpz_mod_poly_ctx(prime)
        power = cache(lambda amount: ring([residue_of(term, prime) for term in _binomials(highest, amount)]))
        moves = {state: tuple(row or [(state, mpq(1), mpq(0))]) for state, row in self.rows.items()}
        # A stop stands for the states that move as it does, and never they for it.
        firsts = {moves[s]: s for s in sorted(moves, key=self.stopping.__getitem__)}
        size, steps, starts = len(firsts), self.within, self.process.starts
        work = sum(map(len, firsts)) if steps is None else size**2 * steps.bit_length()  # for each row
        if steps == 0 or not prefers("series", (size + len(starts)) * work <= 10 * highest):
            return []

        def row_of(own: Iterable[ScoredMove]) -> dict[int, Any]:
            row: dict[int, Any] = {}
            for target, chance, amount in own:
                first = firsts[moves[target]]
                row[first] = row.get(first, 0) + power(amount) * residue_of(chance, prime)
            return row

        def added(total: dict[int, Any], row: Mapping[int, Any]) -> dict[int, Any]:
            """The row times the matrix, added to the total."""
            for state, factor in row.items():
                for target, entry in matrix[state].items():
                    total[target] = total.get(target, 0) + factor.mul_low(entry, highest + 1)
            return total

        matrix = {state: row_of(row) for row, state in firsts.items()}
        walks = [row_of((state, chance, mpq(0)) for state, chance in start.items()) for start in starts]
        for state in filter(self.rows.get, firsts.values()) if steps is None else ():
            leaving = 1 - matrix[state].pop(state, ring(0))
            unit = residue_of(mpq(1, int(leaving[0])), prime)  # a ZeroDivisionError asks for another domain
            visits = (leaving * unit).inverse_series_trunc(highest + 1) * unit
            for row in (*matrix.values(), *walks):
                if state in row:
                    added(row, {state: row.pop(state).mul_low(visits, highest + 1)})
            del matrix[state]
        for bit, digit in enumerate(reversed(f"{steps - 1:b}") if steps else ()):
            matrix = {state: added({}, row) for state, row in matrix.items()} if bit else matrix
            walks = [added({}, walk) for walk in walks] if digit == "1" else walks
        for state in matrix:  # the last step, into one column
            paid = (
                power(amount + self.payoff.get(target, 0))
                * int(transform.weighted(target, transform.domain.embed(chance)))
                for target, chance, amount in moves[state]
            )
            matrix[state] = {0: sum(paid)}
        totals = (added({}, walk)[0].coeffs()[1:] for walk in walks)
        return [
            [transform.scaled(start, transform.domain.embed(mpq(int(each)))) for each in total]
            for start, total in zip(starts, totals, strict=True)
        ]

    def _walked(self, transform: HTransform[Scalar], highest: int) -> list[list[Scalar]]:
        """The same within K steps, by one walk over triples of a state, an order and a sign."""
        process, domain, steps = self.process, transform.domain, self.within or 0
        binomials, levels = cache(partial(_binomials, highest)), highest + 1
        system, unit = self._lifted(binomials, levels, isinstance(domain, Bounds))
        answers = []
        for start in process.starts:
            initial = {2 * levels * state: chance for state, chance in start.items()}
            spec = WalkSpec(system, initial, steps, masks.everything(system.size), None, len(process.starts))
            terms: list[list[Scalar]] = [[] for _ in range(levels)]
            for node, amount in domain.advance(spec).spread.items():
                state, order = divmod(node // 2, levels)
                weighted = transform.weighted(state, amount) * domain.embed((-1) ** (node % 2) / unit**order)
                paid = binomials(self.payoff.get(state, mpq(0)))
                for own, binomial in zip(terms[order:], paid, strict=False):
                    own.append(weighted * domain.embed(binomial))
            # Order 0 is the start's h, times all that the rows were scaled down by.
            scale, *sums = map(domain.total, terms)
            answers.append([each / scale for each in sums])
        return answers

    def _lifted(
        self, binomials: Callable[[Exact], Sequence[Exact]], levels: int, is_bounded: bool
    ) -> tuple[System, mpq]:
        """Node 2 (levels * state + j) holds the positive terms of C(S, j), and the next the negative ones.

        Bounds need rows that add up to at most 1. So for them order j is held times a small `unit` to the j,
        and all rows are divided by the largest sum, which over all the steps costs only a few bits.
        """
        unit = mpq(1)
        if is_bounded:
            unit /= 2 ** int(2 + 2 * max(map(abs, self.amounts)) * (self.within or 0)).bit_length()
        merged: dict[int, dict[tuple[int, int], Any]] = {}
        for state, row in self.rows.items():
            own = merged[state] = {}
            for target, chance, amount in row or [(state, mpq(1), mpq(0))]:
                for rise, binomial in enumerate(binomials(amount)):
                    own[target, rise] = own.get((target, rise), 0) + chance * binomial * unit**rise
        count = sum(levels - rise for own in merged.values() for _, rise in own)
        check_scored_moves(count, "this moment", "ask for a lower one, or write the steps into the state")
        divisor = max(sum(map(abs, own.values())) for own in merged.values()) if is_bounded else 1
        builder = ModelBuilder()
        for state in range(self.process.size):
            entries = []
            for (target, rise), weight in merged.get(state, {}).items():
                is_negative = not isinstance(weight := simplest(weight), Formula) and weight < 0
                number = builder.chance_id((-weight if is_negative else weight) / divisor)
                entries.append((2 * (levels * target + rise), rise, is_negative, number))
            for order, sign in product(range(levels), (False, True)):
                kept = [entry for entry in entries if order + entry[1] < levels]
                targets = [node + 2 * order + (sign != flips) for node, _, flips, _ in kept]
                builder.add_choice(targets, [entry[3] for entry in kept])
        return System(builder.first_move, builder.targets, builder.chance_ids, builder.chances), unit


def check_scored_moves(count: int, subject: str, way_out: str) -> None:
    if count > limits.MAX_SCORED_MOVES:
        raise LimitError(
            f"{subject} needs more than the limit of {about(limits.MAX_SCORED_MOVES)} moves "
            f"between pairs of a state and a score; {way_out}"
        )


def _gains_by_state(
    transform: HTransform[Scalar], earned: Column, paid: Column, lower: Sequence[Values[Scalar]]
) -> Gains[Scalar]:
    """C(rest, j) is the sum of C(-r, i) C(S, j - i), so a state's gain needs only its own lower moments."""
    if not lower and not paid:
        return transform.gains(earned)
    weights = transform.chances and transform.chances.only(transform.process.present)
    terms = [(paid.changed(partial(_binomial, len(lower) + 1)), weights)] * bool(paid)
    for step, values in enumerate([*reversed(lower), weights], 1):
        terms.append((earned.changed(neg).changed(partial(_binomial, step)).changed(neg), values))
    return transform.domain.combination(terms)


def _binomials(highest: int, amount: Exact) -> list[Exact]:
    """C(amount, i) from i = 0, up to the highest or to the last that is not 0."""
    found: list[Exact] = [mpq(1)]
    while len(found) <= highest and amount != len(found) - 1:
        found.append(simplest(found[-1] * (amount - len(found) + 1) / len(found)))
    return found


def _binomial(order: int, amount: Exact) -> Exact:
    return (_binomials(order, amount)[order:] or [mpq(0)])[0]


def _surjections(order: int, prime: int | None) -> list[mpz]:
    """S^k is the sum over j from 1 of C(S, j) times the number of maps from k things onto j."""
    if prime and prefers("series", order >= _LEAST_SERIES):
        import flint

        # By inclusion and exclusion, a convolution. The number is a multiple of j!, so 0 from the prime on.
        ring: Any = flint.fmpz_mod_poly_ctx(prime)
        factorials = list(accumulate(range(1, min(order + 1, prime)), lambda a, b: a * b % prime, initial=1))
        inverses = [pow(each, -1, prime) for each in factorials]
        powers = ring([pow(i, order, prime) * each for i, each in enumerate(inverses)])
        stirling = powers * ring([(-1) ** i * each for i, each in enumerate(inverses)])
        return [mpz(int(stirling[j]) * each) for j, each in enumerate(factorials)][1:]
    counts = [mpz(1)]
    for _ in range(order - 1):
        counts = [j * (fewer + same) for j, (fewer, same) in enumerate(pairwise([0, *counts, 0]), 1)]
    return counts
