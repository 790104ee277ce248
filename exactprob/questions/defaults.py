"""Refusing a question, about a chain or a game, whose answer would rest on a guess."""

from array import array
from collections.abc import Collection

from exactprob.errors import InputError, UnsettledError
from exactprob.linear import masks
from exactprob.linear.graphs import Graph
from exactprob.linear.masks import Mask
from exactprob.linear.system import System
from exactprob.model.model import Model, Reward
from exactprob.model.states import mention


def check_start(model: Model) -> None:
    """Refuse a start that nobody named, if it is an ending, or cannot reach a state that reaches all."""
    if model.start_refusal:
        raise InputError(model.start_refusal)
    if not model.is_start_assumed or (size := len(model.states)) == 1:
        return
    (first,), system = model.starts[0], _moves(model)
    own, is_ending = masks.mask_of(size, [first]), model.is_ending(first)
    reached, done = system.reachable(own), model.done_endings.items()
    # A done move reaches the state that it names, although the game ends there.
    while named := [state for state, ending in done if reached[ending] and not reached[state]]:
        reached = system.reachable(masks.union(reached, masks.mask_of(size, named)))
    if not is_ending and 1 not in masks.difference(system.leading_to(own), reached):
        return
    source = Graph(system.rows).sccs.order[-1]  # if any state reaches all, one of the last component does
    causes = ["is an ending"] * is_ending
    if not reached[source] and 0 not in system.reachable(masks.mask_of(size, [source])):
        causes.append(f"cannot reach {mention(model.states[source])}, which reaches every state")
    if causes:
        cause = f"no start is named, and the first state, {mention(model.states[first])}, "
        keywords, flags = (
            (", or pass a state to the question", "")
            if model.choosers
            else (", or answer from every state with from_states()", ", or give --every-start")
        )
        raise UnsettledError(
            cause + " and ".join(causes), f"name one with start={keywords}", f"name one with --start{flags}"
        )


def paying_loops(model: Model, reward: Reward) -> list[int]:
    """The absorbing states whose written moves to themselves have a reward, besides that of every step."""
    if not (reward.by_state or reward.by_move or reward.by_choice or reward.lotteries):
        return []
    return [
        state
        for state in model.endings
        for choice in filter(model.successors, model.choices(state))
        if state in reward.by_state
        or choice in reward.by_choice
        or any(amount for _, amount in reward.lottery(choice, state))
    ]


def check_loops(
    model: Model, reward: Reward, targets: Collection[int], starts: Mask, system: System | None = None
) -> None:
    """Refuse a total with no step limit and no discount, if it can reach a paying loop short of a target.

    `system` has the moves that count, if not all do.
    """
    if not (loops := set(paying_loops(model, reward)).difference(targets)) or reward.is_clock(model):
        return
    moving = masks.complement(masks.mask_of(len(starts), targets))
    reached = (system or _moves(model)).restricted(moving).reachable(starts)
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
