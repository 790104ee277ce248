"""A chain in two copies, so that a game's state says whether it has been at a target yet."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from exactprob import limits
from exactprob.errors import LimitError
from exactprob.model.model import Distribution, Model, Reward

Entry = TypeVar("Entry")


def doubled(model: Model, starts: Sequence[Distribution], targets: frozenset[int]) -> Model:
    """Of n states, s + n is s after a target. A move to a target enters that copy, and none leaves it."""
    size, moves = len(model.states), len(model.targets)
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


def states_in_copies(model: Model, states: Iterable[int]) -> frozenset[int]:
    """All the copies of those states of the original."""
    size, step = len(model.states), len((model.original or model).states)
    return frozenset(copy for state in states for copy in range(state, size, step))


def amounts_in_copies(model: Model, amounts: Mapping[int, Entry]) -> dict[int, Entry]:
    size, step = len(model.states), len((model.original or model).states)
    return {copy: amount for state, amount in amounts.items() for copy in range(state, size, step)}


def reward_in_copies(model: Model, reward: Reward) -> Reward:
    if model.original is None:
        return reward
    step = len(model.original.states)

    def by_move(entries: Mapping[tuple[int, int], Entry]) -> dict[tuple[int, int], Entry]:
        return {
            (state, target): entries[move]
            for state in states_in_copies(model, {state for state, _ in entries})
            for target in model.successors(state)
            if (move := (state % step, target % step)) in entries
        }

    by_state = amounts_in_copies(model, reward.by_state)
    return replace(
        reward, by_state=by_state, by_move=by_move(reward.by_move), lotteries=by_move(reward.lotteries)
    )
