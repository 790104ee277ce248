"""A step limit as a change of the model: one copy of the game for each number of steps left.

The copy with `used` steps used has the states from `used * shown` on, so every step leads to a higher number.
Hidden states take no step, and stay last: one copy of them stands between each two copies of the others.
"""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat
from typing import Any, TypeVar

from exactprob import limits
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.kernels.running import prepared, zeros
from exactprob.model.model import Hidden, Indices, Model, Reward
from exactprob.model.selection import select_targets
from exactprob.model.states import IndexedStates, State
from exactprob.play.kernels import graphs
from exactprob.play.objective import Objective

Value = TypeVar("Value")

_MOST_PLAIN_ENTRIES = 200_000


class _Pairs(IndexedStates):
    """(state, steps left), and then a placeholder for each hidden state."""

    def __init__(self, model: Model, steps: int, hidden: int) -> None:
        self._model, self._steps, self._hidden = model, steps, hidden

    def __len__(self) -> int:
        return self._model.shown * (self._steps + 1) + self._hidden

    def __getitem__(self, index: Any) -> Any:
        if isinstance(number := range(len(self))[index], range):
            return list(map(self.__getitem__, number))
        used, state = divmod(number, self._model.shown)
        return (self._model.states[state], self._steps - used) if used <= self._steps else ...

    def __iter__(self) -> Iterator[State]:
        states = list(self._model.shown_states)
        copies = (zip(states, repeat(left)) for left in range(self._steps, -1, -1))
        return chain(chain.from_iterable(copies), repeat(..., self._hidden))

    def find(self, state: State) -> int | None:
        if not isinstance(state, tuple) or len(state) != 2 or state[1] not in range(self._steps + 1):
            return None
        number = self._model.numbers.get(state[0])
        return None if number is None else (self._steps - int(state[1])) * self._model.shown + number


def check_size(model: Model, steps: int) -> None:
    each = len(model.states) + len(model.targets)
    if each * steps > limits.MAX_UNROLLED_SIZE:
        raise LimitError(
            f"{steps:,} steps of a game with {model.shown:,} states and {len(model.targets):,} moves are "
            f"past the limit; take at most {limits.MAX_UNROLLED_SIZE // each:,} steps, or a discount instead"
        )


def unrolled(base: Objective, steps: int) -> Objective:
    """With no step left, every state stops and has its payoff. Labels and rewards wait for `labelled`."""
    model, shown = base.model, base.model.shown
    choices = model.first_choice[shown]
    hidden, moves = len(model.states) - shown, model.first_move[choices]
    hidden_moves, all_shown = len(model.targets) - moves, shown * (steps + 1)

    def tiled(part: Indices, start: int, stride: int, split: int = 2**31 - 1) -> Indices:
        copies = zeros(len(part) * steps)
        tile = prepared(graphs.tile, len(copies) > _MOST_PLAIN_ENTRIES)
        tile(part, steps, start, stride, split, all_shown - shown, hidden, copies)
        return copies

    first_choice = tiled(model.first_choice[:shown], 0, choices)
    first_choice.extend(range(choices * steps, choices * steps + shown + hidden * steps + 1))
    first_move = tiled(model.first_move[:choices], 0, moves) + array("i", [moves * steps]) * (shown + 1)
    first_move += tiled(model.first_move[choices + 1 :], moves * (steps - 1), hidden_moves)
    targets = tiled(model.targets[:moves], shown, shown, shown)
    targets += tiled(model.targets[moves:], shown, shown, shown)
    chance_ids = model.chance_ids[:moves] * steps
    chance_ids += model.chance_ids[moves:] * steps
    rest = shown + hidden * steps  # states, each with one choice that nobody makes and that earns nothing
    copies = Model(
        _Pairs(model, steps, hidden * steps), first_choice, first_move, targets, chance_ids,
        model.chances, model.starts,
        choosers=model.choosers[:shown] * steps + bytes(rest),
        choice_names=list(model.choice_names[:choices]) * steps + [None] * rest,
        layout=model.layout,
    )  # fmt: skip
    if ranges := model.hidden:
        members, begins = tiled(ranges.members, shown, shown), tiled(ranges.begins, 0, len(ranges.members))
        in_copies = Hidden(_Pairs(model, steps, 0), members, begins, ranges.widths * steps, ranges.max_moves)
        copies = replace(copies, hidden=in_copies)
    return replace(
        base,
        model=copies,
        targets=base.targets[:shown] * (steps + 1) + bytes(hidden * steps),
        moving=base.moving[:shown] * steps + bytes(shown) + base.moving[shown:] * steps,
        gain_ids=base.gain_ids[:choices] * steps + zeros(rest),
        payoff_ids=base.payoff_ids[:shown] * (steps + 1) + zeros(hidden * steps),
        base=base,
    )


def labelled(objective: Objective) -> Model:
    """The model with the game's labels and rewards. An ending or target named by text is a label too."""
    if objective.base is None:
        return objective.model
    model, shown = objective.base.model, objective.base.model.shown
    stops = model.endings.union(masks.members(objective.base.targets))
    names = [*model.labels, *(name for state in stops if isinstance(name := model.states[state], str))]
    labels = {name: model.labels.get(name) or select_targets(model, name) for name in names}
    return replace(
        objective.model,
        labels={
            name: frozenset(each for state in states for each in range(state, objective.model.shown, shown))
            for name, states in labels.items()
        },
        rewards={name: in_each_copy(objective, reward) for name, reward in model.rewards.items()},
        reward_aliases=model.reward_aliases,
    )


def in_each_copy(objective: Objective, reward: Reward) -> Reward:
    """A reward of the game, for the objective's model."""
    if objective.base is None:
        return reward
    shown, copies = objective.base.model.shown, range(objective.horizon.within or 0)
    choices = objective.base.model.first_choice[shown]

    def by_number(amounts: Mapping[int, Value], stride: int) -> dict[int, Value]:
        return {used * stride + key: value for key, value in amounts.items() for used in copies}

    def by_move(amounts: Mapping[tuple[int, int], Value]) -> dict[tuple[int, int], Value]:
        return {
            (used * choices + choice, (used + 1) * shown + target): value
            for (choice, target), value in amounts.items()
            for used in copies
        }

    return Reward(
        *(by_number(reward.by_state, shown), by_move(reward.by_move), by_number(reward.by_choice, choices)),
        each_step=reward.each_step,
        lotteries=by_move(reward.lotteries),
    )
