"""A process in one domain: the solves and walks that questions are made of, with any condition built in.

This is Doob's h-transform. Let h be the chance of meeting the condition. Conditioned, a move from s to t
has the chance P(s, t) h(t) / h(s). Those factors cancel along any path, so it is enough to multiply by h
where a path stops and divide by h at its start. The conditioned chances are never built.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby, islice, product, repeat
from operator import mul
from typing import Any, Generic, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, a_type
from exactprob.linear.domains import Domain, Formulas, Fractions
from exactprob.linear.ladder import CostEstimate, Other, decide
from exactprob.linear.system import CONDITION, Gains, System, Unknown, Values
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column, formulas_in
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Model
from exactprob.model.states import is_hashable, mention, suggestion
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import about
from exactprob.questions.process import Process
from exactprob.questions.selection import as_known

_WEIGHTED = ". Given the condition, it is multiplied by the state's h"
VISITS = Unknown("v", "the expected number of visits", _WEIGHTED)


class HTransform(Generic[Scalar]):
    def __init__(self, process: Process, domain: Domain[Scalar]) -> None:
        self.process, self.domain = process, domain

    @cached_property
    def chances(self) -> Values[Scalar] | None:
        """h, or None with no condition."""
        process = self.process
        if process.parent is None:
            return None
        met = Column.on(process.mask(process.met))
        return self.domain.solve(process.stopped_at(process.met), met, process.present, CONDITION)

    def weighted(self, state: int, number: Scalar) -> Scalar:
        return number if self.chances is None else number * self.chances[state]

    def gains(self, amounts: Column) -> Gains[Scalar]:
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

    def means(self, system: System, amounts: Column, unknown: Unknown) -> list[Scalar]:
        """For each start, the mean total of the amounts of all the states visited. It must be finite."""
        values = self.domain.solve(system, self.gains(amounts), self.process.start_mask, unknown)
        return [self.mean(start, values) for start in self.process.starts]

    def visits(self, system: System, start: Distribution, wanted: Mask) -> Values[Scalar]:
        """The mean visits to each state, weighted but not yet scaled. Those wanted must be finite."""
        found = self.domain.solve(system.transposed, Column.of(system.size, start), wanted, VISITS)
        return Values(found.support, lambda state: self.weighted(state, found[state]), self.domain.zero)

    def means_within(
        self, system: System, gains: Gains[Scalar], steps: int, held: Mask | None = None
    ) -> list[Scalar]:
        """For each start, the mean total of the weighted gains of the states at steps 0 to `steps` - 1.

        With `held`, it is the mean gain of the state after those steps, and the marked states hold the game.
        """
        domain, starts, support = self.domain, self.process.starts, gains.support
        if isinstance(gains, Column) and len(starts) > 1:
            return self._backwards(system, gains, steps, held)
        means, totalled = [], masks.intersection(held or support, support)
        for start in starts:
            spec = WalkSpec(system, start, steps, support, totalled, len(starts))
            found = domain.advance(spec).totals if held is None else self.settled(spec)
            earned = (
                found[state] * (gains[state] if isinstance(gains, Values) else domain.embed(gains[state]))
                for state in filter(support.__getitem__, found)
            )
            means.append(self.scaled(start, domain.total(earned)))
        return means

    def settled(self, spec: WalkSpec) -> dict[int, Scalar]:
        """Where a walk stands in the end, if its totalled states are absorbing and keep what reaches them."""
        spread, totals = self.domain.advance(spec)
        return {**spread, **{s: total + spread[s] if s in spread else total for s, total in totals.items()}}

    def arrivals(self, stops: frozenset[int], steps: int) -> Iterator[Sequence[Scalar]]:
        """For step 0, 1, ..., `steps`, each start's chance of first being at a stop then."""
        process, domain = self.process, self.domain
        system, starts = process.stopped_at(stops), process.starts

        def padded(found: Iterable[Any], zero: object) -> Iterator[Any]:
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
        return (domain.total(map(mul, factors, sums)) for sums in domain.trace(spec, [[s] for s in reached]))

    def _backwards(self, system: System, gains: Column, steps: int, held: Mask | None) -> list[Scalar]:
        """As `means_within`. One walk against the moves serves every start."""
        domain, starts, wanted = self.domain, self.process.starts, self.process.start_mask
        means = [domain.zero] * len(starts)
        for factor, shares in _as_shares(gains):
            totalled = shares if held is None else {s: share for s, share in shares.items() if held[s]}
            parts = [domain.advance(WalkSpec(system.transposed, totalled, steps, wanted, wanted)).totals]
            if held is not None:
                parts.append(domain.advance(WalkSpec(system.transposed, shares, steps, wanted)).spread)
            for part, (place, (state,)) in product(parts, enumerate(starts)):
                means[place] += domain.embed(factor) * part.get(state, domain.zero)
        return means

    def _drawn(self, start: Distribution, values: Values[Scalar]) -> Scalar:
        terms = []
        for chance, states in groupby(start, start.__getitem__):  # the members of a Between share one
            total = self.domain.total(map(values.__getitem__, states))
            terms.append(total if chance == 1 else self.domain.embed(chance) * total)
        return self.domain.total(terms)


Solver: TypeAlias = Callable[[HTransform[Any]], Any]  # in any domain


def decided(
    process: Process, solve: Solver, verdict: Callable[[Any], Other | None], cost: CostEstimate, bits: int
) -> Other | None:
    """The ladder's `decide`, for what `solve` finds about the process."""
    return decide(lambda domain: solve(HTransform(process, domain)), verdict, cost, bits)


def _as_shares(amounts: Column) -> list[tuple[Exact, Mapping[int, Exact]]]:
    """The amounts as a sum of multiples of vectors whose numbers are from 0 to 1, as a walk needs them."""
    if formulas_in(amounts.table):
        return [(mpq(1), dict(amounts))]
    numbers: Sequence[mpq] = amounts.table
    extremes = filter(None, (max(numbers), min(numbers)))
    return [(top, {s: amount / top for s, amount in amounts.items() if amount * top > 0}) for top in extremes]


def written_out(process: Process, may_split: bool = False) -> Model:
    """The process as a model of its own, with the conditioned chances, for files and diagrams.

    With `may_split`, a state that comes both before and after a condition is met stands twice.
    """
    process = process.expanded
    model = process.model
    if process.parent is None and process.starts is model.starts:
        return model
    if process.parent is None:
        return replace(model, starts=process.starts, is_start_assumed=False, start_refusal=None)
    process.check_start()
    copies = Counter(map(model.original_of, masks.members(process.present)))
    twice = [state for state, count in copies.items() if count > 1]
    if twice and not may_split:
        raise InputError(
            f"the state {mention(model.states[twice[0]])} comes both before and after the condition is met, "
            "so no one row holds its chances; take the chain without the condition"
        )
    weights = HTransform(process, Formulas() if model.formulas else Fractions()).chances
    assert weights is not None
    kept = {state: state for state in masks.members(process.present)}
    named = replace(model, states=process.names if twice else model.states, starts=process.starts)
    return named.select(kept, {state: weights[state] for state in kept})


def transition_matrix(process: Process, states: object) -> Any:
    from exactprob.numbers.sympy_bridge import as_sympy_matrix

    if isinstance(states, (str, bytes)) or not (states is None or isinstance(states, Iterable)):
        raise InputError(f"the matrix takes a list of states, not {a_type(states)}")
    named = None if states is None else list(states)
    if (size := process.shown.count(1) if named is None else len(named)) ** 2 > limits.MAX_TABLE_ENTRIES:
        raise LimitError(
            f"a matrix of {size:,} states is over the limit of {about(limits.MAX_TABLE_ENTRIES)} entries; "
            "name fewer states, or save the moves with write_chain"
        )
    model = written_out(process)
    places = {state: state for state in range(model.shown)} if named is None else {}
    for state in (as_known(each, model.numbers) for each in named or ()):
        if not is_hashable(state) or state not in model.numbers:
            raise InputError(f"unknown state {mention(state)}{suggestion(state, model.states)}")
        if model.numbers[state] in places:
            raise InputError(f"the state {mention(state)} is listed twice")
        places[model.numbers[state]] = len(places)
    entries: dict[tuple[int, int], Exact] = {}
    for state, row in places.items():
        moves = dict(model.moves(state)) or {state: mpq(1)}
        entries |= {(row, places[target]): chance for target, chance in moves.items() if target in places}
    return as_sympy_matrix(len(places), entries)
