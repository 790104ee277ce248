"""What a game's graph alone settles: values of 0, 1 and infinity, and who must see to it that play ends.

Bellman's equations have wrong solutions where a player can stay in a loop. On the states left open here, a
solution is right if the policy is proper: the reach player's choices make play leave them with chance 1,
whatever the opponent does. docs/exactness-of-play.md has the proof.
"""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NoReturn

from gmpy2 import mpq

from exactprob.base.errors import InputError, UnsettledError
from exactprob.base.running import Arguments, Result, prepared, zeros
from exactprob.base.tuning import prefers
from exactprob.linear.graphs import Csr, Sccs, scc
from exactprob.linear.ladder import Infinity
from exactprob.model import masks
from exactprob.model.columns import longest_denominator
from exactprob.model.masks import Mask, complement, difference, intersection, mask_of, members, union
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY, Indices, Model
from exactprob.model.states import mention
from exactprob.play import kernels
from exactprob.play.objective import Aim, Doubles, Objective
from exactprob.questions.estimates import as_float
from exactprob.questions.process import discounted

# Up to these, fractions and plain Python mostly take under a tenth of a second, and load nothing.
_MOST_PLAIN_STATES = 1_500
_MOST_PLAIN_MOVES = 8_000
_MOST_PLAIN_BITS = 100_000
_MOST_ROUNDS_FOR_ONES = 30  # finding the sure wins only saves work, and may take a round for each state


def opponent(player: int) -> int:
    return MAXIMIZER + MINIMIZER - player


@dataclass(frozen=True, eq=False)
class Regions:
    """A state is open, infinite, without a value, or else worth `amounts[settled_ids[state]]`."""

    reach_player: int  # the player who loses by endless play among the open states
    open: Mask
    usable: Mask  # the choices of open states that lead to finite values only
    settled_ids: Indices
    policy: Indices  # best in the settled states; in the open ones, proper
    infinite: Mask
    valueless: Mask
    infinity: Infinity = Infinity.PLUS
    is_transient: bool = False  # whether every policy is proper


class Arena:
    """A policy is an array with the number of a choice for each state. `usable` is a mask of choices.

    With a discount, the chances out of the `discounted` states add up to that, and `leak` is the rest.
    """

    def __init__(self, model: Model, discount: mpq | None = None) -> None:
        self.discounted, self.leak = bytes(len(model.states)), 0.0
        if discount is not None:
            self.discounted, self.leak = model.shown_mask, as_float(1 - discount)
            model = discounted(model, discount)
        self.model, self.size, self.choice_count = model, len(model.states), len(model.first_move) - 1
        self.choosers = model.choosers or bytes([NOBODY]) * self.size
        self.everywhere = masks.everything(self.size)
        self.fraction_bits = self.size * longest_denominator(model.chances)
        self._rounds = 0
        self.count_round()
        self.graph = model.first_choice, model.first_move, model.targets
        self.owners = zeros(self.choice_count)
        self.kernel(kernels.fill_owners)(model.first_choice, self.owners)

    def kernel(self, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        return prepared(function, self.is_large)

    def count_round(self) -> None:
        """A small game whose policy needs many rounds of improvement comes to count as large."""
        self._rounds += 1
        is_heavy = self._rounds * len(self.model.targets) > _MOST_PLAIN_MOVES
        is_long = self.size > _MOST_PLAIN_STATES or self.fraction_bits > _MOST_PLAIN_BITS
        self.is_large = prefers("screening", is_heavy or is_long)

    @cached_property
    def float_chances(self) -> Doubles:
        return array("d", map(as_float, self.model.chances))

    @cached_property
    def _arrivals(self) -> tuple[Indices, Indices]:
        arrivals = zeros(self.size + 1), zeros(len(self.model.targets))
        self.kernel(kernels.fill_predecessors)(*self.graph[1:], *arrivals)
        return arrivals

    def first_choices(self) -> Indices:
        return self.model.first_choice[:-1]

    def states_of(self, player: int) -> Mask:
        return self.choosers.translate(bytes(int(chooser == player) for chooser in range(256)))

    def choices(self, sources: Mask, region: Mask | None = None) -> Mask:
        """The choices of the sources, or with a region those that surely lead into it."""
        marks = bytearray(self.choice_count)
        self.kernel(kernels.mark_choices)(*self.graph, sources, region or self.everywhere, marks)
        return bytes(marks)

    def pick_first(self, usable: Mask, policy: Indices) -> None:
        self.kernel(kernels.pick_first)(self.model.first_choice, usable, policy)

    def attractor(self, goals: Mask, player: int, usable: Mask, policy: "Indices | None" = None) -> Mask:
        """The states from which the player can reach a goal with a chance above 0, against any opponent.

        The player's way there is written into `policy`. For NOBODY, they are those where no play avoids it.
        """
        return self._attracted(goals, self.choosers, player, usable, policy)

    def leading_to(self, goals: Mask, usable: Mask, policy: "Indices | None" = None) -> Mask:
        """The states from which some play may reach a goal. A way there is written into `policy`."""
        return self._attracted(goals, bytes(self.size), NOBODY, usable, policy)

    def _attracted(
        self, goals: Mask, choosers: bytes, player: int, usable: Mask, policy: "Indices | None"
    ) -> Mask:
        inside, arrays = bytearray(goals), (policy or zeros(self.size), zeros(self.size), zeros(self.size))
        attract = self.kernel(kernels.attract)
        attract(self.owners, *self._arrivals, choosers, player, bytearray(usable), inside, *arrays)
        return bytes(inside)

    def sure_attractor(
        self, goals: Mask, player: int, moving: Mask, policy: Indices, most_rounds: int | None = None
    ) -> Mask | None:
        """As `attractor`, with chance 1. None if that takes more rounds; each is linear in the moves."""
        region, every_choice = self.everywhere, self.choices(moving)
        # Waiting in place saves nobody, and would hold back the opponent's attractor for a round each time.
        idle = bytearray(self.choice_count)
        self.kernel(kernels.mark_idle)(self.owners, *self.graph[1:], idle)
        usable, leaving = every_choice, difference(every_choice, bytes(idle))
        for _ in range(most_rounds or self.size + 1):
            hopeful = self.attractor(goals, player, usable, policy)
            if hopeful == region:
                return region
            region = complement(self.attractor(complement(hopeful), opponent(player), leaving))
            usable = self.choices(intersection(region, moving), region)
        return None

    def fix_policy(self, player: int, policy: Indices, usable: Mask) -> Mask:
        """The usable choices that are left when the player follows the policy."""
        left = bytearray(usable)
        self.kernel(kernels.fix_policy)(self.owners, self.choosers, player, policy, left)
        return bytes(left)

    def rows(self, policy: Indices, moving: Mask, model: Model) -> Csr:
        """The policy's chain in the model, which may be the undiscounted one. Other states are endings."""
        rows = Csr(zeros(self.size + 1), zeros(len(model.targets)), zeros(len(model.targets)))
        self.kernel(kernels.gather_moves)(
            model.first_move, model.targets, model.chance_ids, policy, moving, *rows
        )
        del rows.columns[rows.first[-1] :], rows.ids[rows.first[-1] :]
        return rows

    def components(self, kept: Mask) -> Sccs:
        """The strongly connected components of the kept states, under all choices."""
        first_choice, first_move, targets = self.graph
        first = array("i", map(first_move.__getitem__, first_choice))
        return scc(first, targets, kept, self.is_large)

    def improper_states(self, regions: Regions, policy: Indices, usable: Mask) -> Mask:
        """The open states in which the reach player's policy lets the opponent keep the play forever."""
        if regions.is_transient:
            return bytes(self.size)
        left = self.fix_policy(regions.reach_player, policy, usable)
        return complement(self.attractor(complement(regions.open), regions.reach_player, left))

    def check_proper(self, regions: Regions, policy: Indices) -> None:
        """The certificate's first condition, which no part of the search is trusted to have kept."""
        if 1 in self.improper_states(regions, policy, regions.usable):
            raise AssertionError("the policy that was found may keep the play among the open states")

    def make_proper(self, regions: Regions, policy: Indices, usable: Mask) -> None:
        """Where the policy is improper, give the reach player usable choices that leave."""
        if 1 in (trapped := self.improper_states(regions, policy, usable)):
            self.attractor(complement(trapped), regions.reach_player, usable, policy)

    def with_unbounded(self, regions: Regions, loops: Mask, policy: Indices) -> Regions:
        """The policy gains without bound in those loops. It is turned to them wherever it can be."""
        infinite = self.leading_to(loops, regions.usable, policy)
        still_open = difference(regions.open, infinite)
        usable = intersection(regions.usable, self.choices(still_open))
        return replace(regions, open=still_open, usable=usable, infinite=union(regions.infinite, infinite))


def limited_regions(arena: Arena, objective: Objective) -> Regions:
    """All that moves is open."""
    moving, nowhere = objective.moving, bytes(arena.size)
    settled = objective.payoff_ids, arena.first_choices(), nowhere, nowhere
    return Regions(MAXIMIZER, moving, arena.choices(moving), *settled, is_transient=True)


def find_regions(arena: Arena, objective: Objective) -> Regions:
    if objective.horizon.is_limited:
        return limited_regions(arena, objective)
    if objective.aim is Aim.REACH:
        return _for_reaching(arena, objective)
    players = objective.players
    objective.check_loops(objective.start_mask)
    valueless = _endless_for_two(arena, objective) if len(players) == 2 else bytes(arena.size)
    if objective.paying_loops:
        loops = mask_of(arena.size, objective.paying_loops)
        valueless = union(valueless, arena.leading_to(loops, arena.choices(objective.moving)))
    if objective.aim is Aim.COST:
        return _for_cost(arena, objective, valueless)
    return _for_total(arena, objective, players[0] if players else MAXIMIZER, valueless)


def _for_reaching(arena: Arena, objective: Objective) -> Regions:
    moving, policy, nowhere = objective.moving, arena.first_choices(), bytes(arena.size)
    hopeful = arena.attractor(objective.targets, MAXIMIZER, arena.choices(moving), policy)
    hopeless = complement(hopeful)
    arena.pick_first(arena.choices(intersection(hopeless, moving), hopeless), policy)
    winning, settled_ids = policy[:], objective.payoff_ids[:]
    sure = arena.sure_attractor(objective.targets, MAXIMIZER, moving, winning, _MOST_ROUNDS_FOR_ONES)
    for state in members(intersection(sure or nowhere, moving)):
        policy[state], settled_ids[state] = winning[state], objective.amounts.index(1)
    still_open = difference(intersection(hopeful, moving), sure or nowhere)
    return Regions(MAXIMIZER, still_open, arena.choices(still_open), settled_ids, policy, nowhere, nowhere)


def _for_cost(arena: Arena, objective: Objective, valueless: Mask) -> Regions:
    moving, policy = objective.moving, arena.first_choices()
    finite = arena.sure_attractor(objective.targets, MINIMIZER, moving, policy)
    assert finite is not None
    if 0 in finite:
        # The maximizer attains infinity by heading for where the target can be avoided for good.
        every_choice = arena.choices(moving)
        avoiding = complement(arena.attractor(objective.targets, MINIMIZER, every_choice))
        arena.pick_first(arena.choices(intersection(avoiding, moving), avoiding), policy)
        arena.attractor(avoiding, MAXIMIZER, every_choice, policy)
    still_open = difference(intersection(finite, moving), valueless)
    usable, infinite = arena.choices(still_open, finite), difference(complement(finite), valueless)
    return Regions(MINIMIZER, still_open, usable, objective.payoff_ids, policy, infinite, valueless)


def _for_total(arena: Arena, objective: Objective, player: int, valueless: Mask) -> Regions:
    policy = arena.first_choices()
    ending = arena.sure_attractor(objective.targets, player, objective.moving, policy)
    assert ending is not None
    ending = difference(ending, valueless)
    if (start := difference(objective.start_mask, ending).find(1)) >= 0:
        raise InputError(
            f"no strategy surely ends the game from {mention(arena.model.states[start])}, so it has no total"
        )
    still_open = intersection(ending, objective.moving)
    infinity = Infinity.MINUS if player == MINIMIZER else Infinity.PLUS
    settled = objective.payoff_ids, policy, bytes(arena.size), complement(ending)
    return Regions(player, still_open, arena.choices(still_open, ending), *settled, infinity)


def _endless_for_two(arena: Arena, objective: Objective) -> Mask:
    """The states from which two players could play forever. It is an error if a start is one."""
    every_choice, way = arena.choices(objective.moving), arena.first_choices()
    loops = complement(arena.attractor(complement(objective.moving), NOBODY, every_choice))
    if 1 not in loops:
        return loops
    endless = arena.leading_to(loops, every_choice)
    if (start := intersection(endless, objective.start_mask).find(1)) < 0:
        return endless
    # The message names a state that the start leads to, and to which the play can keep returning.
    model = arena.model
    state = next(filter(loops.__getitem__, _nearest_first(model, start, endless)))
    arena.pick_first(arena.choices(loops, loops), way)
    walked = set()
    while state not in walked or state >= model.shown:
        walked.add(state)
        state = model.successors(way[state])[0]
    raise InputError(
        f"the game may never end, since play can keep to a loop through {mention(model.states[state])}; "
        "a total for two players needs a game that ends however they play"
    )


def _nearest_first(model: Model, start: int, moving: Mask) -> Iterator[int]:
    """The states that the start leads to by way of moving ones. A message needs only the first few."""
    met, queue = {start}, [start]
    for state in queue:
        yield state
        if moving[state]:
            fresh = {to for choice in model.choices(state) for to in model.successors(choice)} - met
            met |= fresh
            queue += sorted(fresh)


def infinite_by_missing(arena: Arena, objective: Objective, infinite: Mask) -> Mask:
    """Missing takes infinitely many steps, but a reward that Max collects may well stay small."""
    is_maximized = objective.aim is Aim.COST and MAXIMIZER in objective.players
    if not is_maximized or 1 not in infinite or objective.counts_steps:
        return bytes(arena.size)
    return difference(infinite, _earning_forever(arena, objective))


def refuse_missing(objective: Objective, state: int) -> NoReturn:
    model, moving, targets = objective.model, objective.moving, objective.targets
    endings = (each for each in _nearest_first(model, state, moving) if not moving[each])
    ending = next((each for each in endings if not targets[each]), None)
    way = "by playing forever" if ending is None else f"by ending at {mention(model.states[ending])}"
    keywords, flags = "give within= or discount=", "give --within or --discount"
    if model.endings.issuperset(members(targets)):
        keywords = flags = "for the total until any ending, leave the target out"
    elif ending is not None:
        keywords = flags = "to stop there too, make it a target"
    raise UnsettledError(
        f"the total from {mention(model.states[state])} would be infinite only because Max can miss the "
        f"target, {way}",
        keywords,
        flags,
    )


def _earning_forever(arena: Arena, objective: Objective) -> Mask:
    """States from which Max can, with a chance above 0, take choices that earn again and again."""
    every_choice, is_paid = arena.choices(objective.moving), bytes(map(bool, objective.gain_ids))

    def owners(choices: Mask) -> Mask:
        return mask_of(arena.size, compress(arena.owners, choices))

    region, hopeful = None, objective.moving
    while hopeful != region:
        region = complement(arena.attractor(complement(hopeful), MINIMIZER, every_choice))
        staying = arena.choices(region, region)
        unpaid = difference(staying, is_paid)
        chosen = intersection(owners(intersection(staying, is_paid)), arena.states_of(MAXIMIZER))
        hopeful = arena.attractor(union(chosen, difference(region, owners(unpaid))), MAXIMIZER, unpaid)
    return arena.attractor(hopeful, MAXIMIZER, every_choice)
