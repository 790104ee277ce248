"""A process in one domain: the solves and walks that questions are made of, with any condition built in.

This is Doob's h-transform. Let h be the chance of meeting the condition. Conditioned, a move from s to t
has the chance P(s, t) h(t) / h(s). Those factors cancel along any path, so it is enough to multiply by h
where a path stops and divide by h at its start. The conditioned chances are never built.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, islice, repeat
from typing import Generic, TypeVar

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.linear import masks
from exactprob.linear.derivation import CONDITION, Unknown
from exactprob.linear.domains.base import Domain, Gains
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts, Computed, Values
from exactprob.linear.walks.spec import WalkSpec
from exactprob.model.model import Distribution
from exactprob.questions.amounts import as_dict
from exactprob.questions.process import Process

Entry = TypeVar("Entry")

VISITS = Unknown(
    "v", "the expected number of visits", ". Given the condition, it is multiplied by the state's h"
)


class HTransform(Generic[Scalar]):
    def __init__(self, process: Process, domain: Domain[Scalar]) -> None:
        self.process, self.domain = process, domain

    @cached_property
    def chances(self) -> Values[Scalar] | None:
        """h, or None with no condition."""
        process = self.process
        if process.parent is None:
            return None
        met = Amounts.on(process.mask(process.met))
        return self.domain.solve(process.stopped_at(process.met), met, process.present, CONDITION)

    def weighted(self, state: int, number: Scalar) -> Scalar:
        return number if self.chances is None else number * self.chances[state]

    def gains(self, amounts: Amounts) -> Gains[Scalar]:
        """The amounts, each times its state's h."""
        if self.chances is None:
            return amounts
        if len(amounts.table) == 2 and amounts.table[1] == 1:
            return self.chances.only(masks.intersection(amounts.support, self.process.present))
        return self.domain.combination([(amounts, self.chances.only(self.process.present))])

    def scaled(self, start: Distribution, number: Scalar) -> Scalar:
        """A weighted sum over the games from a start, divided by that start's h."""
        return number if self.chances is None else number / self._drawn(start, self.chances)

    def mean(self, start: Distribution, values: Values[Scalar]) -> Scalar:
        return self.scaled(start, self._drawn(start, values))

    def means(self, system: System, amounts: Amounts, unknown: Unknown) -> list[Scalar]:
        """For each start, the mean total of the amounts of all the states visited. It must be finite."""
        values = self.domain.solve(system, self.gains(amounts), self.process.start_mask, unknown)
        return [self.mean(start, values) for start in self.process.starts]

    def visits(self, system: System, start: Distribution, wanted: Mask) -> Values[Scalar]:
        """The mean visits to each state, weighted but not yet scaled. Those wanted must be finite."""
        drawn = Amounts.of(system.size, start)
        found = self.domain.solve(system.transposed, drawn, wanted, VISITS)
        return Computed(found.support, lambda state: self.weighted(state, found[state]), self.domain.zero)

    def means_within(self, system: System, gains: Gains[Scalar], steps: int) -> list[Scalar]:
        """For each start, the mean total of the weighted gains of the states at steps 0 to `steps` - 1."""
        process, domain = self.process, self.domain
        if isinstance(gains, Amounts) and len(process.starts) > 1:
            return self._within_backwards(system, gains, steps)
        means = []
        for start in process.starts:
            totals = domain.advance(
                WalkSpec(system, start, steps, gains.support, gains.support, len(process.starts))
            ).totals
            earned = (
                total
                * (gains[state] if isinstance(gains, Values) else domain.embed(gains.table[gains.ids[state]]))
                for state, total in totals.items()
            )
            means.append(self.scaled(start, domain.total(earned)))
        return means

    def means_after(self, system: System, amounts: Amounts, steps: int, stops: Mask) -> list[Scalar]:
        """For each start, the mean amount of the state after that many steps. The stops hold the game."""
        domain, starts, held = self.domain, self.process.starts, masks.intersection(stops, amounts.support)
        if self.chances is None and len(starts) > 1:
            wanted, means = self.process.start_mask, [domain.zero] * len(starts)
            for factor, shares in _as_shares(amounts):
                now = domain.advance(WalkSpec(system.transposed, shares, steps, wanted)).spread
                stopped = {state: share for state, share in shares.items() if held[state]}
                earlier = domain.advance(WalkSpec(system.transposed, stopped, steps, wanted, wanted)).totals
                for place, (state,) in enumerate(starts):
                    share = now.get(state, domain.zero) + earlier.get(state, domain.zero)
                    means[place] += domain.embed(factor) * share
            return means
        paid = {
            state: self.weighted(state, domain.embed(amount)) for state, amount in as_dict(amounts).items()
        }
        walks = (
            self.settled(WalkSpec(system, start, steps, amounts.support, held, len(starts)))
            for start in starts
        )
        return [
            self.scaled(start, domain.total(amount * paid[s] for s, amount in walk.items() if s in paid))
            for start, walk in zip(starts, walks, strict=True)
        ]

    def settled(self, spec: WalkSpec) -> dict[int, Scalar]:
        """Where a walk stands in the end, if its totalled states are absorbing and keep what reaches them."""
        spread, totals = self.domain.advance(spec)
        return {**spread, **{s: total + spread[s] if s in spread else total for s, total in totals.items()}}

    def arrivals(self, stops: frozenset[int], steps: int) -> Iterator[Sequence[Scalar]]:
        """For step 0, 1, ..., `steps`, each start's chance of first being at a stop then."""
        process, domain = self.process, self.domain
        system, starts = process.stopped_at(stops), process.starts

        def padded(found: Iterable[Entry], zero: Entry) -> Iterator[Entry]:
            return islice(chain(found, repeat(zero)), steps + 1)

        if self.chances is None and len(starts) > 1:
            spec = WalkSpec(system.transposed, dict.fromkeys(stops, mpq(1)), steps, process.start_mask)
            return padded(domain.trace(spec, [list(start) for start in starts]), [domain.zero] * len(starts))
        walks = (padded(self._arrivals_from(start, system, stops, steps), domain.zero) for start in starts)
        # Several walks are taken one after another, so that only one is in memory.
        return zip(*(map(list, walks) if len(starts) > 1 else walks), strict=True)

    def _arrivals_from(
        self, start: Distribution, system: System, stops: frozenset[int], steps: int
    ) -> Iterator[Scalar]:
        domain, weights = self.domain, self.chances
        spec = WalkSpec(system, start, steps, self.process.mask(stops), repeats=len(self.process.starts))
        reached = list(stops.intersection(spec.states))
        if weights is None:
            return (arrived for (arrived,) in domain.trace(spec, [reached]))
        factors = [self.scaled(start, weights[state]) for state in reached]
        return (
            domain.total(factor * arrived for factor, arrived in zip(factors, sums, strict=True))
            for sums in domain.trace(spec, [[state] for state in reached])
        )

    def _within_backwards(self, system: System, amounts: Amounts, steps: int) -> list[Scalar]:
        """One walk against the moves serves every start."""
        domain, starts, wanted = self.domain, self.process.starts, self.process.start_mask
        means = [domain.zero] * len(starts)
        for factor, shares in _as_shares(amounts):
            totals = domain.advance(WalkSpec(system.transposed, shares, steps, wanted, wanted)).totals
            for place, (state,) in enumerate(starts):
                means[place] += domain.embed(factor) * totals.get(state, domain.zero)
        return means

    def _drawn(self, start: Distribution, values: Values[Scalar]) -> Scalar:
        terms = []
        for chance, states in groupby(start, start.__getitem__):  # the members of a Between share one
            total = self.domain.total(map(values.__getitem__, states))
            terms.append(total if chance == 1 else self.domain.embed(chance) * total)
        return self.domain.total(terms)


def _as_shares(amounts: Amounts) -> Iterator[tuple[Exact, Mapping[int, Exact]]]:
    """The amounts as a sum of multiples of vectors whose numbers are from 0 to 1, as a walk needs them."""
    by_state = as_dict(amounts)
    if any(isinstance(amount, Formula) for amount in amounts.table):
        yield mpq(1), by_state
        return
    numbers: Sequence[mpq] = amounts.table
    for extreme in filter(None, (max(numbers), min(numbers))):
        yield extreme, {state: amount / extreme for state, amount in by_state.items() if amount * extreme > 0}
