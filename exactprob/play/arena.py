"""What a game's graph alone settles: values of 0, 1 and infinity, and who must see to it that play ends.

Bellman's equations have wrong solutions where a player can stay in a loop. On the states left open here, a
solution is right if the policy is proper: the reach player's choices make play leave them with chance 1,
whatever the opponent does. docs/exactness-of-play.md has the proof.
"""

import math
from array import array
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NoReturn

from gmpy2 import mpq

from exactprob.base.errors import InputError, UnsettledError
from exactprob.base.running import Arguments, Result, prepared, zeros
from exactprob.base.tuning import prefers
from exactprob.linear.graphs import Csr, Graph, Sccs, scc
from exactprob.model.columns import longest_denominator
from exactprob.model.masks import Mask, complement, difference, intersection, mask_of, members, union
from exactprob.model.model import BOTH, MAXIMIZER, MINIMIZER, NOBODY, Indices, Model
from exactprob.model.states import mention
from exactprob.play import kernels
from exactprob.play.objective import Aim, Objective
from exactprob.questions.estimates import as_float
from exactprob.questions.process import check_loops, discounted

# Up to these, fractions mostly take under a tenth of a second, and load nothing.
_MOST_PLAIN_STATES = 1_500
_MOST_PLAIN_BITS = 100_000
_MOST_ROUNDS_FOR_ONES = 30  # finding the sure wins only saves work, and may take a round for each state


def opponent(player: int) -> int:
    return MAXIMIZER + MINIMIZER - player


class Arena:
    """A policy is an array with the number of a choice for each state. `usable` is a mask of choices.

    With a discount, the chances out of the `discounted` states add up to that, and `leak` is the rest.
    """

    def __init__(self, model: Model, discount: mpq | None = None) -> None:
        self.size, self.choice_count = model.size, len(model.first_move) - 1
        self.nowhere, self.everywhere = bytes(self.size), b"\1" * self.size
        self.discounted, self.leak = self.nowhere, 0.0
        if discount is not None:
            self.discounted, self.leak = model.shown_mask, as_float(1 - discount)
            model = discounted(model, discount)
        self.model, self.choosers = model, model.choosers or bytes([NOBODY]) * self.size
        self.fraction_bits, self._rounds = self.size * longest_denominator(model.chances), 0
        self.count_round()
        self.arrays = model.first_choice, model.first_move, model.targets
        self.owners = self._owners(model.first_choice)
        self.float_chances = array("d", map(as_float, model.chances))

    def kernel(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        return prepared(function, self.is_large)

    def count_round(self) -> None:
        """A small game whose policy needs many rounds of improvement comes to count as large."""
        self._rounds += 1
        is_heavy = self._rounds * len(self.model.targets) > kernels.MOST_PLAIN_MOVES
        is_long = self.size > _MOST_PLAIN_STATES or self.fraction_bits > _MOST_PLAIN_BITS
        self.is_large = prefers("screening", is_heavy or is_long)

    def _owners(self, first: Indices) -> Indices:
        owners = zeros(first[-1])
        self.kernel(kernels.fill_owners)(first, owners)
        return owners

    @cached_property
    def graph(self) -> Graph:
        """The moves of all a state's choices together."""
        model, first = self.model, zeros(self.size + 1)
        self.kernel(kernels.take)(model.first_move, model.first_choice, first)
        return Graph(Csr(first, model.targets, model.chance_ids), self.is_large)

    @cached_property
    def _arrivals(self) -> tuple[Indices, Indices]:
        by_choice = self.graph.rows._replace(ids=self._owners(self.model.first_move))
        first, _, choices = Graph(by_choice, self.is_large).transposed()
        return first, choices

    def components(self, kept: Mask) -> Sccs:
        return scc(*self.graph.rows[:2], kept, self.is_large)

    def reached(self, roots: Mask, moving: Mask) -> Mask:
        """The roots, and all that they may lead to by way of moving states."""
        return Graph(self.graph.restricted(moving, self.everywhere), self.is_large).reachable(roots)

    def first_choices(self) -> Indices:
        return self.model.first_choice[:-1]

    def states_of(self, player: int) -> Mask:
        return self.choosers.translate(mask_of(256, [player]))

    def choices(self, sources: Mask, region: Mask | None = None) -> Mask:
        """The choices of the sources, or with a region those that surely lead into it."""
        marks = bytearray(self.choice_count)
        self.kernel(kernels.mark_choices)(*self.arrays, sources, region or self.everywhere, marks)
        return bytes(marks)

    def pick_first(self, usable: Mask, policy: Indices) -> None:
        self.kernel(kernels.pick_first)(self.owners, usable, policy)

    def attractor(self, goals: Mask, player: int, usable: Mask, policy: "Indices | None" = None) -> Mask:
        """The states from which the player can reach a goal with a chance above 0, against any opponent.

        The way there goes into `policy`. For BOTH, some play may reach a goal; for NOBODY, none avoids it.
        """
        choosers = bytes([BOTH]) * self.size if player == BOTH else self.choosers
        inside, arrays = bytearray(goals), (policy or zeros(self.size), zeros(self.size), zeros(self.size))
        attract = self.kernel(kernels.attract)
        attract(self.owners, *self._arrivals, choosers, player, bytearray(usable), inside, *arrays)
        return bytes(inside)

    def sure_attractor(self, goals: Mask, player: int, moving: Mask, policy: Indices, rounds: int) -> Mask:
        """As `attractor`, with chance 1. Only the goals if that takes more rounds, each of linear time."""
        region, usable = self.everywhere, self.choices(moving)
        # Waiting in place saves nobody, and would hold back the opponent's attractor for a round each time.
        idle = bytearray(self.choice_count)
        self.kernel(kernels.mark_idle)(self.owners, *self.arrays[1:], idle)
        leaving = difference(usable, bytes(idle))
        for _ in range(rounds):
            hopeful = self.attractor(goals, player, usable, policy)
            if hopeful == region:
                return region
            region = complement(self.attractor(complement(hopeful), opponent(player), leaving))
            usable = self.choices(intersection(region, moving), region)
        return goals

    def rows(self, policy: Indices, moving: Mask, model: Model) -> Csr:
        """The policy's chain in the model, which may be the undiscounted one. Other states are endings."""
        by_choice = Graph(Csr(model.first_move, model.targets, model.chance_ids), self.is_large)
        return by_choice.restricted(moving, self.everywhere, policy)


@dataclass(frozen=True, eq=False)
class Regions:
    """A state is open, infinite, without a value, or else worth `amounts[settled_ids[state]]`."""

    arena: Arena
    objective: Objective
    open: Mask
    usable: Mask  # the choices of open states that lead to finite values only
    settled_ids: Indices
    policy: Indices  # best in the settled states; in the open ones, proper
    infinite: Mask
    valueless: Mask
    missed: Mask  # infinite only because Max can miss the target, and so refused

    @property
    def reach_player(self) -> int:
        """The player who loses by endless play among the open states."""
        return MINIMIZER if self.objective.aim is Aim.COST or self.infinity < 0 else MAXIMIZER

    @property
    def infinity(self) -> float:
        is_lowered = self.objective.aim is Aim.TOTAL and self.objective.players == [MINIMIZER]
        return -math.inf if is_lowered else math.inf

    def improper_states(self, policy: Indices, usable: Mask) -> Mask:
        """The open states in which the reach player's policy lets the opponent keep the play forever."""
        if self.objective.horizon.is_limited or self.objective.aim is Aim.AVERAGE:
            return self.arena.nowhere
        arena, player, left = self.arena, self.reach_player, bytearray(usable)
        arena.kernel(kernels.fix_policy)(arena.owners, arena.choosers, player, policy, left)
        return complement(arena.attractor(complement(self.open), player, bytes(left)))

    def check_proper(self, policy: Indices) -> None:
        """The certificate's first condition, which no part of the search is trusted to have kept."""
        if 1 in self.improper_states(policy, self.usable):
            raise AssertionError("the policy that was found may keep the play among the open states")

    def make_proper(self, policy: Indices, usable: Mask) -> None:
        """Where the policy is improper, give the reach player usable choices that leave."""
        if 1 in (trapped := self.improper_states(policy, usable)):
            self.arena.attractor(complement(trapped), self.reach_player, usable, policy)

    def with_unbounded(self, loops: Mask, policy: Indices) -> "Regions":
        """The policy gains without bound in those loops. It is turned to them wherever it can be."""
        infinite = self.arena.attractor(loops, BOTH, self.usable, policy)
        still_open = difference(self.open, infinite)
        usable = intersection(self.usable, self.arena.choices(still_open))
        return replace(self, open=still_open, usable=usable, infinite=union(self.infinite, infinite))

    def check_valued(self, states: Collection[int]) -> None:
        arena, objective = self.arena, self.objective
        for state in filter(self.missed.__getitem__, states):
            _refuse_missing(arena, objective, state)
        for state in filter(self.valueless.__getitem__, states):
            check_loops(arena.model, objective.paying_loops, objective.moving, mask_of(arena.size, [state]))
            raise InputError(
                f"state {mention(arena.model.states[state])} has no value: from there the game may never end"
            )


def limited_regions(arena: Arena, objective: Objective) -> Regions:
    """All that moves is open."""
    settled = objective.payoff_ids, arena.first_choices(), arena.nowhere, arena.nowhere, arena.nowhere
    return Regions(arena, objective, objective.moving, arena.choices(objective.moving), *settled)


def find_regions(arena: Arena, objective: Objective) -> Regions:
    regions = limited_regions(arena, objective)
    if objective.horizon.is_limited:
        return regions
    return _for_reaching(regions) if objective.aim is Aim.REACH else _for_total(regions)


def _for_reaching(regions: Regions) -> Regions:
    arena, moving, policy = regions.arena, regions.open, regions.policy
    sure = arena.sure_attractor(regions.objective.targets, MAXIMIZER, moving, policy, _MOST_ROUNDS_FOR_ONES)
    hopeful = arena.attractor(sure, MAXIMIZER, regions.usable, policy)
    arena.pick_first(arena.choices(difference(moving, hopeful), complement(hopeful)), policy)
    still_open, ids = difference(hopeful, sure), array("i", iter(sure))  # the amounts are 0 and 1
    return replace(regions, open=still_open, usable=arena.choices(still_open), settled_ids=ids)


def _for_total(regions: Regions) -> Regions:
    arena, objective, every_choice = regions.arena, regions.objective, regions.usable
    endless, moving, rounds = _endless(arena, objective, every_choice), objective.moving, arena.size + 1
    sure = arena.sure_attractor(objective.targets, regions.reach_player, moving, regions.policy, rounds)
    finite = difference(sure, endless)
    valueless = endless if objective.aim is Aim.COST else complement(finite)
    if (start := intersection(objective.start_mask, valueless).find(1)) >= 0:
        name = mention(arena.model.states[start])
        raise InputError(f"no strategy surely ends the game from {name}, so it has no total")
    still_open, infinite = intersection(finite, moving), complement(union(finite, valueless))
    usable = arena.choices(still_open, finite)
    regions = replace(regions, open=still_open, usable=usable, infinite=infinite, valueless=valueless)
    return _with_misses(regions, every_choice) if 1 in infinite else regions


def _endless(arena: Arena, objective: Objective, every_choice: Mask) -> Mask:
    """The states that lead to a paying loop, or to one that two players can keep to. No start may."""
    check_loops(arena.model, objective.paying_loops, objective.moving, objective.start_mask)
    loops = mask_of(arena.size, objective.paying_loops)
    if len(objective.players) == 2:
        loops = union(loops, complement(arena.attractor(complement(objective.moving), NOBODY, every_choice)))
    if 1 not in loops:
        return loops
    if 1 in (met := intersection(loops, arena.reached(objective.start_mask, objective.moving))):
        order, ends = arena.components(met)  # the first leads to no other, so play can keep returning there
        name = mention(arena.model.states[min(order[: ends[0]])])
        raise InputError(
            f"the game may never end, since play can keep to a loop through {name}; "
            "a total for two players needs a game that ends however they play"
        )
    return arena.attractor(loops, BOTH, every_choice)


def _with_misses(regions: Regions, every_choice: Mask) -> Regions:
    """Max attains infinity by heading for where the target can be avoided for good."""
    arena, objective = regions.arena, regions.objective
    avoiding = complement(arena.attractor(objective.targets, MINIMIZER, every_choice))
    arena.pick_first(arena.choices(intersection(avoiding, objective.moving), avoiding), regions.policy)
    arena.attractor(avoiding, MAXIMIZER, every_choice, regions.policy)
    # Missing takes infinitely many steps, but a reward that Max collects may well stay small.
    if MAXIMIZER not in objective.players or objective.counts_steps:
        return regions
    missed = difference(regions.infinite, _earning_forever(arena, objective, every_choice))
    if (state := intersection(missed, objective.asked).find(1)) >= 0:
        _refuse_missing(arena, objective, state)
    return replace(regions, missed=missed)


def _refuse_missing(arena: Arena, objective: Objective, state: int) -> NoReturn:
    model, moving, targets = objective.model, objective.moving, objective.targets
    ending = difference(arena.reached(mask_of(arena.size, [state]), moving), union(moving, targets)).find(1)
    way = "by playing forever" if ending < 0 else f"by ending at {mention(model.states[ending])}"
    keywords, flags = "give within= or discount=", "give --within or --discount"
    if model.endings.issuperset(members(targets)):
        keywords = flags = "for the total until any ending, leave the target out"
    elif ending >= 0:
        keywords = flags = "to stop there too, make it a target"
    cause = f"the total from {mention(model.states[state])} would be infinite only because Max can miss"
    raise UnsettledError(f"{cause} the target, {way}", keywords, flags)


def _earning_forever(arena: Arena, objective: Objective, every_choice: Mask) -> Mask:
    """States from which Max can, with a chance above 0, take choices that earn again and again."""

    def owners(choices: Mask) -> Mask:
        return mask_of(arena.size, compress(arena.owners, choices))

    region, hopeful, is_paid = None, objective.moving, bytes(map(bool, objective.gain_ids))
    while hopeful != region:
        region = complement(arena.attractor(complement(hopeful), MINIMIZER, every_choice))
        staying = arena.choices(region, region)
        unpaid = difference(staying, is_paid)
        chosen = intersection(owners(intersection(staying, is_paid)), arena.states_of(MAXIMIZER))
        hopeful = arena.attractor(union(chosen, difference(region, owners(unpaid))), MAXIMIZER, unpaid)
    return arena.attractor(hopeful, MAXIMIZER, every_choice)
