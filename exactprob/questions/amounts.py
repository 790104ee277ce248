"""Rewards and payoffs as the solver takes them: by state in arrays, or move by move."""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeAlias

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.linear import masks
from exactprob.linear.masks import Mask
from exactprob.linear.vectors import Amounts
from exactprob.model.model import Reward
from exactprob.model.tables import StateAmounts

# A target, the chance of going there with this reward, and the whole reward of that step.
ScoredMove: TypeAlias = tuple[int, Exact, Exact]


def amounts_on(by_state: Mapping[int, Exact], kept: Mask) -> Amounts:
    """Those of the kept states alone."""
    if not isinstance(by_state, StateAmounts):
        return Amounts.of(len(kept), {state: amount for state, amount in by_state.items() if kept[state]})
    # They may have been selected before the hidden states were written out.
    support = masks.intersection(by_state.support[: len(kept)], kept)
    return (
        Amounts(by_state.ids, by_state.table, support)
        if support == by_state.support
        else _within(by_state, support)
    )


def changed(amounts: Amounts, change: Callable[[Exact], Exact]) -> Amounts:
    """A function of each amount that is not 0."""
    table = [simplest(change(amount)) if number else amount for number, amount in enumerate(amounts.table)]
    if all(table[1:]):
        return amounts._replace(table=table)
    return Amounts.of(
        len(amounts.support), {s: table[amounts.ids[s]] for s in masks.members(amounts.support)}
    )


def as_dict(amounts: Amounts) -> dict[int, Exact]:
    return {state: amounts.table[amounts.ids[state]] for state in masks.members(amounts.support)}


def earned_by_state(reward: Reward, moving: Mask) -> Amounts:
    """What a step earns wherever it leads."""
    if not reward.by_state:
        return Amounts.on(moving, reward.each_step)
    if not reward.each_step:
        return amounts_on(reward.by_state, moving)
    earned = {state: reward.each_step + reward.by_state.get(state, 0) for state in masks.members(moving)}
    return Amounts.of(len(moving), earned)


def scored_moves(moves: Iterable[tuple[int, Exact]], state: int, reward: Reward) -> list[ScoredMove]:
    """A move that may pay several amounts stands once for each."""
    base = reward.each_step + reward.by_state.get(state, 0)
    if not reward.by_move and not reward.lotteries:
        return [(target, chance, base) for target, chance in moves]
    return [
        (target, chance * share, base + amount)
        for target, chance in moves
        for share, amount in reward.lottery(state, target)
    ]


def _within(amounts: StateAmounts, support: Mask) -> Amounts:
    import numpy as np

    from exactprob.arrays import indices, marks

    return Amounts(indices(np.asarray(amounts.ids)[: len(support)] * marks(support)), amounts.table, support)
