"""A chain as its questions see it: a model with its starts and any condition, and its solves in a domain."""

import copy
import numbers
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, groupby, islice, product, repeat
from operator import mul
from typing import Any, Generic, Self, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, UnsettledError
from exactprob.base.tuning import chooses
from exactprob.linear.domains import Domain, Formulas, Fractions
from exactprob.linear.ladder import CostEstimate, Other, decide
from exactprob.linear.system import CONDITION, Gains, System, Unknown, Values
from exactprob.linear.walks import WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column, formulas_in, longest_denominator
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Model, Reward
from exactprob.model.moves import expanded
from exactprob.model.states import State, mention, state_name
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact, Formula
from exactprob.numbers.parsing import read_named
from exactprob.numbers.rationals import brief

# Up to these, even a fraction takes only milliseconds.
_LIGHT_BITS = 20_000
_LIGHT_STEPPING = 50_000
_WEIGHTED = ". Given the condition, it is multiplied by the state's h"
VISITS = Unknown("v", "the expected number of visits", _WEIGHTED)


@dataclass(frozen=True, eq=False)
class Process:
    """With a `condition`, only those games of `parent` count that reach it. They are played to their end.

    `met` has the states in which every condition is met, and no move leaves them. Unless the condition
    is on endings, that takes a second copy of the parent's states.

    The chances stay those of the model, less the moves that miss the condition. `HTransform` makes up for it.
    """

    model: Model
    starts: Sequence[Distribution]
    is_by_start: bool  # whether answers are keyed by their start, which is then a single state
    parent: "Process | None" = None
    condition: frozenset[int] = frozenset()  # in the parent's numbers
    met: frozenset[int] = frozenset()

    @staticmethod
    def of(model: Model) -> "Process":
        return Process(model, model.starts, len(model.starts) > 1)

    def __reduce__(self) -> tuple[object, ...]:
        return Process, (self.model, self.starts, self.is_by_start, self.parent, self.condition, self.met)

    @property
    def size(self) -> int:
        return self.model.size

    @cached_property
    def possible(self) -> Mask:
        """The states from which every condition can still be met."""
        if self.parent is None:
            return masks.everything(self.size)
        return self._whole.leading_to(self.mask(self.met))

    @cached_property
    def present(self) -> Mask:
        """The chain's states: under a condition those that it can reach, and else all."""
        return self.possible if self.parent is None else self.system.reachable(self.start_mask)

    @cached_property
    def shown(self) -> Mask:
        """Those present that are not the hidden states of a `Between`. Only these take a step."""
        return masks.intersection(self.present, self.model.shown_mask)

    @cached_property
    def originals(self) -> Mask:
        """The shown states, each once however many of its copies are."""
        if self.model.original is None:
            return self.shown
        return self.mask(map(self.model.original_of, masks.members(self.shown)))

    @property
    def names(self) -> Sequence[State]:
        """The states, under names that tell their copies apart."""
        if self.parent is None or self.model.original is None:
            return self.model.states
        names = self.parent.names
        if self.size == self.parent.size:
            return names
        after = " or ".join(dict.fromkeys(state_name(self.model.states[s]) for s in sorted(self.condition)))
        met = self.condition
        later = (name if s in met else f"{state_name(name)} (after {after})" for s, name in enumerate(names))
        return [*names, *later]

    @property
    def expanded(self) -> "Process":
        """With each `Between` written out. The shown states keep their numbers."""
        return self._expanded if self.model.hidden else self

    @cached_property
    def endings(self) -> frozenset[int]:
        return self.model.endings if self.parent is None else self.model.endings & self.met

    @cached_property
    def system(self) -> System:
        """The moves, without those of an ending to itself."""
        return self._whole if self.parent is None else self._whole.restricted(self.possible, self.possible)

    @cached_property
    def start_mask(self) -> Mask:
        return self.mask(state for start in self.starts for state in start)

    def mask(self, states: Iterable[int]) -> Mask:
        return masks.mask_of(self.size, states)

    def moving(self, stops: frozenset[int]) -> Mask:
        """The states that take a step before the stops."""
        return masks.difference(self.shown, self.mask(stops))

    def stops(self, targets: frozenset[int] | None) -> frozenset[int]:
        """The targets that can count, or with none the endings."""
        if targets is None:
            return self.endings
        return targets if self.parent is None else frozenset(filter(self.possible.__getitem__, targets))

    def ends(self, targets: frozenset[int] | None) -> frozenset[int]:
        return self.endings if targets is None else self.endings | self.stops(targets)

    def stopped_at(self, stops: frozenset[int]) -> System:
        """The moves of a game that also ends at the stops."""
        return self._without_moves(moving) if (moving := stops - self.endings) else self.system

    def given(self, targets: frozenset[int]) -> "Process":
        if targets <= self.model.endings:
            met = targets if self.parent is None else targets & self.met
            given = Process(self.model, self.starts, self.is_by_start, self, targets, met)
            vars(given).update(_whole=self._whole)
        else:
            parent = self.expanded
            model, size = _doubled(parent.model, self.starts, targets), parent.size
            met = frozenset(map(size.__add__, range(size) if self.parent is None else self.met))
            given = Process(model, model.starts, self.is_by_start, parent, targets, met)
        starts = [{state: start[state] for state in start if given.possible[state]} for start in given.starts]
        if not any(starts):
            self.check_start()
            names = list(dict.fromkeys(mention(self.model.states[s]) for s in sorted(targets)))
            named = " or ".join(names[:3]) or "that target"
            raise InputError(f"cannot condition on {named}, which the game never reaches")
        return given._started(list(filter(None, starts)), self.is_by_start)

    def restarted(self, origins: Sequence[int]) -> "Process":
        """From each of those states of the original that can meet the conditions. There may be none."""
        if self.parent is None:
            return self.from_states(origins)
        parent = self.parent.restarted(origins)
        shift = self.size - parent.size  # a game that starts at the target starts in its second copy
        entered = (state + shift * (state in self.condition) for (state,) in parent.starts)
        return self.from_states(filter(self.possible.__getitem__, entered), parent)

    def check_start(self) -> None:
        if not self.is_by_start:
            check_start(self.model.original or self.model)

    def from_states(self, states: Iterable[int], parent: Self | None = None) -> Self:
        one = mpq(1)
        return self._started([{state: one} for state in states], True, parent)

    def from_start(self, start: Distribution) -> "Process":
        return self._started([start], is_by_start=False)

    def start_state(self, start: Distribution) -> State:
        return self.model.states[next(iter(start))]

    def cost(
        self,
        steps: int = 0,
        formulas: Sequence[Formula] = (),
        discount: mpq | None = None,
        unfolded: tuple[int, int] | None = None,
    ) -> CostEstimate:
        """For a question that takes that many steps, and has those formulas of its own.

        `unfolded` counts the states and moves of a system that it solves in place of the chain's.
        """
        size, moves = unfolded or (self.size, len(self.model.targets))
        bits = self._longest_chance + (0 if discount is None else discount.denominator.bit_length())
        fraction_bits = (size + steps * min(len(self.model.chances), 64)) * bits
        is_short = fraction_bits <= _LIGHT_BITS and steps * moves <= _LIGHT_STEPPING
        is_light = is_short and not chooses("bounds", moves)
        return CostEstimate(is_light, fraction_bits, bool(self.model.formulas or formulas))

    def _started(self, starts: Sequence[Distribution], is_by_start: bool, parent: Self | None = None) -> Self:
        started = replace(self, starts=starts, is_by_start=is_by_start, parent=parent or self.parent)
        shared = ("_whole", "system", "possible", "_without_moves")  # they keep what is found about the moves
        vars(started).update({name: getattr(self, name) for name in shared})
        return started

    @cached_property
    def _whole(self) -> System:
        """The same with no condition."""
        whole, endings = _moves(self.model), self.model.endings
        has_loops = any(map(self.model.successors, endings))
        return whole.restricted(masks.complement(self.mask(endings))) if has_loops else whole

    @cached_property
    def _expanded(self) -> "Process":
        return replace(self, model=expanded(self.model), parent=self.parent and self.parent.expanded)

    @cached_property
    def _without_moves(self) -> Callable[[frozenset[int]], System]:
        system, size = self.system, self.size
        return lru_cache(2)(lambda states: system.restricted(masks.complement(masks.mask_of(size, states))))

    @cached_property
    def _longest_chance(self) -> int:
        return longest_denominator(self.model.chances)


def _doubled(model: Model, starts: Sequence[Distribution], targets: frozenset[int]) -> Model:
    """Two copies of n states: s + n is s after a target. A move to a target enters it, and none leaves."""
    size, moves = model.size, len(model.targets)
    if 2 * size > limits.MAX_COMPILED_STATES or 2 * moves > limits.MAX_COMPILED_MOVES:
        raise LimitError(
            f"a condition on a state that is no ending doubles the chain's {size:,} states and {moves:,} "
            "moves, which is over the limit; condition on endings, or use a smaller game"
        )
    entered = array("i", range(size))
    for target in targets:
        entered[target] += size
    return replace(
        model,
        original=model.original or model,
        states=list(model.states) * 2,
        first_choice=array("i", range(2 * size + 1)),
        first_move=model.first_move + array("i", map(moves.__add__, model.first_move[1:])),
        targets=array("i", map(entered.__getitem__, model.targets))
        + array("i", map(size.__add__, model.targets)),
        chance_ids=model.chance_ids * 2,
        starts=[{entered[state]: chance for state, chance in start.items()} for start in starts],
    )


def check_start(model: Model) -> None:
    """Refuse a start that nobody named, if it is an ending, or cannot reach a state that reaches all."""
    if model.start_refusal:
        raise InputError(model.start_refusal)
    if not model.is_start_assumed or (size := model.size) == 1:
        return
    (first,), system = model.starts[0], _moves(model)
    own, is_ending = masks.mask_of(size, [first]), model.is_ending(first)
    reached, done = system.reachable(own), model.done_endings.items()
    # A done move reaches the state that it names, although the game ends there.
    while named := [state for state, ending in done if reached[ending] and not reached[state]]:
        reached = system.reachable(masks.union(reached, masks.mask_of(size, named)))
    if not is_ending and 1 not in masks.difference(system.leading_to(own), reached):
        return
    source = system.graph.sccs.order[-1]  # if any state reaches all, one of the last component does
    causes = ["is an ending"] * is_ending
    if not reached[source] and 0 not in system.reachable(masks.mask_of(size, [source])):
        causes.append(f"cannot reach {mention(model.states[source])}, which reaches every state")
    if causes:
        cause = f"no start is named, and the first state, {mention(model.states[first])}, "
        other = "answer from every state with from_states()"
        other = "pass a state to the question" if model.choosers else other
        flags = "name one with --start" + ", or give --every-start" * (not model.choosers)
        raise UnsettledError(cause + " and ".join(causes), f"name one with start=, or {other}", flags)


def start_refusal(model: Model) -> str | None:
    """What `check_start` would say."""
    try:
        check_start(model)
    except InputError as error:
        return str(error)
    return None


def paying_loops(model: Model, reward: Reward) -> list[int]:
    """The absorbing states whose written moves to themselves have a reward, besides that of every step."""
    endings = filter(model.has_moves, model.endings) if reward.by_state or not reward.is_by_state else ()
    return [at for at in endings if any(paid != reward.each_step for paid in reward.amounts(model, at))]


def check_loops(model: Model, loops: list[int], moving: Mask, starts: Mask) -> None:
    """Refuse a total with no step limit and no discount, if moving states lead to one of the paying loops."""
    reached = _moves(model).restricted(moving).reachable(starts) if loops else starts
    if (state := min(filter(reached.__getitem__, loops), default=None)) is not None:
        raise UnsettledError(
            f"{mention(model.states[state])} has a reward on its loop to itself, so the total never stops",
            "give within= or discount=, or stop there by making it a target; a single prize is a payoff",
            "give --within or --discount, or stop there with --target; a single prize is a --payoff",
        )


def _moves(model: Model) -> System:
    """Those of all a state's choices together. Only its graph has a meaning."""
    first = model.first_move
    if model.choosers:
        first = array("i", map(first.__getitem__, model.first_choice))
    return System(first, model.targets, model.chance_ids, model.chances)


def scaled(system: System, factor: Exact) -> System:
    """With every step weighted by the factor."""
    return System(*system.rows, [chance * factor if chance else chance for chance in system.coefficients])


def read_discount(discount: object, default: object = None) -> mpq | None:
    """None for no discount, which is also what 1 means. A float is read as it was typed, so 0.9 is 9/10."""
    if (discount := default if discount is None else discount) is None:
        return None
    is_float = isinstance(discount, numbers.Real) and not isinstance(discount, numbers.Rational)
    if not 0 < (factor := read_named(str(discount) if is_float else discount, "the discount")) <= 1:
        raise InputError(f"the discount must be above 0 and at most 1, such as 0.9, not {brief(factor)}")
    return None if factor == 1 else factor


def with_loops_played(model: Model) -> Model:
    """Only a state with no move is an ending. One whose moves lead to itself goes on earning."""
    played = copy.copy(model)  # unlike `replace`, this keeps what is cached
    idle = frozenset(filterfalse(model.has_moves, model.endings))
    vars(played).update(endings=idle, original=model.original and with_loops_played(model.original))
    return played


def discounted(model: Model, discount: mpq) -> Model:
    """Its rows add up to the discount. A step's mean reward is still that of the original chances."""
    chances = [chance * discount for chance in model.chances]
    if not model.hidden:
        return replace(model, chances=chances)
    import numpy as np

    # A hidden state takes no step, so its moves keep their chances.
    ids = model.chance_ids[:]
    np.asarray(ids)[model.first_move[model.first_choice[model.shown]] :] += len(chances) - 1
    return replace(model, chances=[*chances, *model.chances[1:]], chance_ids=ids)


class HTransform(Generic[Scalar]):
    """A process in one domain: the solves and walks that questions are made of, with any condition built in.

    This is Doob's h-transform. Let h be the chance of meeting the condition. Conditioned, a move from s to t
    has the chance P(s, t) h(t) / h(s). Those factors cancel along any path, so it is enough to multiply by h
    where a path stops and divide by h at its start. The conditioned chances are never built.
    """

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
