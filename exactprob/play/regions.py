"""What the graph alone settles: values of 0, 1 and infinity, and who must see to it that the play ends.

Bellman's equations have wrong solutions where a player can stay in a loop. On the states left open here,
a solution is right if the policy is proper: the reach player's choices make play leave them with chance 1,
whatever the opponent does. docs/exactness-of-play.md has the proof.
"""

from dataclasses import dataclass, replace

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.ladder import Infinity
from exactprob.linear.masks import Mask, complement, difference, intersection
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY, Indices
from exactprob.model.states import mention
from exactprob.play.arena import Arena
from exactprob.play.objective import Aim, Objective

_MOST_ROUNDS_FOR_ONES = 30  # finding the sure wins only saves work, and may take a round for each state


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


def find_regions(arena: Arena, objective: Objective) -> Regions:
    if objective.horizon.is_limited:
        moving, nowhere = objective.moving, bytes(arena.size)
        settled = objective.payoff_ids, arena.first_choices(), nowhere, nowhere
        return Regions(MAXIMIZER, moving, arena.choices(moving), *settled, is_transient=True)
    if objective.aim is Aim.REACH:
        return _for_reaching(arena, objective)
    players = objective.players
    objective.check_loops(objective.start_mask)
    valueless = _endless_for_two(arena, objective) if len(players) == 2 else bytes(arena.size)
    if objective.paying_loops:
        loops = masks.mask_of(arena.size, objective.paying_loops)
        valueless = masks.union(valueless, arena.leading_to(loops, arena.choices(objective.moving)))
    if objective.aim is Aim.COST:
        return _for_cost(arena, objective, valueless)
    return _for_total(arena, objective, players[0] if players else MAXIMIZER, valueless)


def improper_states(arena: Arena, regions: Regions, policy: Indices, usable: Mask) -> Mask:
    """The open states in which the reach player's policy lets the opponent keep the play forever."""
    if regions.is_transient:
        return bytes(arena.size)
    left = arena.fix_policy(regions.reach_player, policy, usable)
    return complement(arena.attractor(complement(regions.open), regions.reach_player, left))


def check_proper(arena: Arena, regions: Regions, policy: Indices) -> None:
    """The certificate's first condition, which no part of the search is trusted to have kept."""
    if 1 in improper_states(arena, regions, policy, regions.usable):
        raise AssertionError("the policy that was found may keep the play among the open states")


def make_proper(arena: Arena, regions: Regions, policy: Indices, usable: Mask) -> None:
    """Where the policy is improper, give the reach player usable choices that leave."""
    if 1 in (trapped := improper_states(arena, regions, policy, usable)):
        arena.attractor(complement(trapped), regions.reach_player, usable, policy)


def with_unbounded(arena: Arena, regions: Regions, loops: Mask, policy: Indices) -> Regions:
    """The policy gains without bound in those loops. Wherever they can be reached, it is turned to them."""
    infinite = arena.leading_to(loops, regions.usable, policy)
    still_open = difference(regions.open, infinite)
    usable = intersection(regions.usable, arena.choices(still_open))
    return replace(regions, open=still_open, usable=usable, infinite=masks.union(regions.infinite, infinite))


def _for_reaching(arena: Arena, objective: Objective) -> Regions:
    moving, policy, nowhere = objective.moving, arena.first_choices(), bytes(arena.size)
    hopeful = arena.attractor(objective.targets, MAXIMIZER, arena.choices(moving), policy)
    hopeless = complement(hopeful)
    arena.pick_first(arena.choices(intersection(hopeless, moving), hopeless), policy)
    winning, settled_ids = policy[:], objective.payoff_ids[:]
    sure = arena.sure_attractor(objective.targets, MAXIMIZER, moving, winning, _MOST_ROUNDS_FOR_ONES)
    for state in masks.members(intersection(sure or nowhere, moving)):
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
    still_open, infinity = intersection(ending, objective.moving), Infinity.PLUS
    if player == MINIMIZER:
        infinity = Infinity.MINUS
    usable, nowhere = arena.choices(still_open, ending), bytes(arena.size)
    return Regions(
        player, still_open, usable, objective.payoff_ids, policy, nowhere, complement(ending), infinity
    )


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
    model, met, queue = arena.model, {start}, [start]
    for state in queue:
        if loops[state]:
            break
        fresh = {target for choice in model.choices(state) for target in model.successors(choice)} - met
        met |= fresh
        queue += sorted(filter(endless.__getitem__, fresh))
    arena.pick_first(arena.choices(loops, loops), way)
    walked = set()
    while state not in walked or state >= model.shown:
        walked.add(state)
        state = model.successors(way[state])[0]
    raise InputError(
        f"the game may never end, since play can keep to a loop through {mention(model.states[state])}; "
        "a total for two players needs a game that ends however they play"
    )
