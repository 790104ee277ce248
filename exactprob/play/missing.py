"""Refusing a total until a target that is infinite only because Max can miss the target."""

from itertools import compress
from typing import NoReturn

from exactprob.errors import UnsettledError
from exactprob.linear.masks import Mask, complement, difference, intersection, mask_of, members, union
from exactprob.model.model import MAXIMIZER, MINIMIZER
from exactprob.model.states import mention
from exactprob.play.arena import Arena
from exactprob.play.objective import Aim, Objective


def infinite_by_missing(arena: Arena, objective: Objective, infinite: Mask) -> Mask:
    """Missing takes infinitely many steps, but a reward that Max collects may well stay small."""
    is_maximized = objective.aim is Aim.COST and MAXIMIZER in objective.players
    if not is_maximized or 1 not in infinite or objective.counts_steps:
        return bytes(arena.size)
    return difference(infinite, _earning_forever(arena, objective))


def refuse_missing(objective: Objective, state: int) -> NoReturn:
    model, moving, targets = objective.model, objective.moving, objective.targets
    met, queue = {state}, [state]
    for origin in filter(moving.__getitem__, queue):
        fresh = {to for choice in model.choices(origin) for to in model.successors(choice)} - met
        met |= fresh
        queue += sorted(fresh)
    ending = next((each for each in queue if not moving[each] and not targets[each]), None)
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
