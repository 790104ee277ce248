"""What the players raise and lower, under what discount and step limit."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import chain, compress, repeat
from operator import add, sub
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.base.running import Indices, prepared, zeros
from exactprob.base.tuning import chooses, prefers
from exactprob.model import masks
from exactprob.model.columns import Amounts, Column, formulas_in
from exactprob.model.masks import Mask
from exactprob.model.model import BOTH, MAXIMIZER, MINIMIZER, NOBODY, Distribution, Hidden, Model, Reward
from exactprob.model.moves import expanded
from exactprob.model.states import IndexedStates, State, mention
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import described
from exactprob.play import kernels
from exactprob.questions.estimates import as_float
from exactprob.questions.process import paying_loops, start_refusal, with_loops_played
from exactprob.questions.selection import needs_moves, select_payoff, select_reward, select_targets

Doubles: TypeAlias = "array[float]"

_NO_ORDER = "a symbol, and symbols have no order to choose by; give it a value"


class Horizon(NamedTuple):
    """With either, every policy is proper: a discount is a chance of stopping before each step."""

    discount: mpq | None = None
    within: int | None = None

    @property
    def is_limited(self) -> bool:
        return self.discount is not None or self.within is not None


class Aim(Enum):
    REACH = auto()  # the chance of reaching a target
    COST = auto()  # the total until a target
    TOTAL = auto()  # the total until an ending, a discount or a step limit stops play, and the payoff there
    AVERAGE = auto()  # the mean reward a step in the long run


@dataclass(frozen=True, eq=False)
class Objective:
    """Choice c earns `amounts[gain_ids[c]]` on average, and stopping in state s `amounts[payoff_ids[s]]`.

    Under a step limit, `base` is the objective as it was read, and the rewards are in its numbers.
    """

    model: Model
    aim: Aim
    horizon: Horizon
    targets: Mask  # with no target named, the endings
    moving: Mask  # the states that are neither targets nor endings
    amounts: list[mpq]  # the first is 0
    gain_ids: Indices
    payoff_ids: Indices
    reward: Reward | None = None
    earned: Reward | None = None  # the reward, and the payoffs of the endings whose loops are played
    has_target: bool = True
    has_payoff: bool = False
    base: "Objective | None" = None

    @cached_property
    def float_amounts(self) -> Doubles:
        return array("d", map(as_float, self.amounts))

    @cached_property
    def players(self) -> list[int]:
        """Those who have a turn."""
        choosers = set(compress(self.model.choosers, self.moving))
        return [MAXIMIZER, MINIMIZER] if BOTH in choosers else sorted(choosers - {NOBODY})

    @cached_property
    def simultaneous(self) -> Mask:
        """The turns at which both choose."""
        return masks.intersection(self.moving, self.model.choosers.translate(masks.mask_of(256, [BOTH])))

    @cached_property
    def start_refusal(self) -> str | None:
        """Why the model's start is not to be trusted."""
        return start_refusal((self.base or self).model)

    @cached_property
    def start_mask(self) -> Mask:
        """Empty if the start is not to be trusted."""
        starts = () if self.start_refusal else self.model.starts
        return masks.mask_of(len(self.moving), (state for start in starts for state in start))

    @property
    def asked(self) -> Mask:
        """The states that must have an answer."""
        return self.moving if self.start_refusal else self.start_mask

    @property
    def starts(self) -> Sequence[Distribution]:
        """For a question about the start."""
        if self.start_refusal:
            raise InputError(self.start_refusal)
        return self.model.starts

    def paying_loops_of(self, reward: Reward) -> list[int]:
        """The endings that earn on their loops, and are no targets."""
        loops = () if reward.is_clock(self.model) else paying_loops(self.model, reward)
        return [state for state in loops if not (self.has_target and self.targets[state])]

    @cached_property
    def paying_loops(self) -> list[int]:
        """The endings that would earn forever, with nothing to stop the total there."""
        return [] if self.reward is None or self.horizon.is_limited else self.paying_loops_of(self.reward)

    def in_game(self, policy: Indices) -> tuple[Sequence[int], Sequence[int]]:
        """Each state and its choice by their numbers before any unrolling, as the rewards have them."""
        if self.base is None:
            return range(len(policy)), policy
        game, copies = self.base.model, self.horizon.within or 0
        states = [*range(game.shown)] * (copies + 1) + [*range(game.shown, game.size)] * copies
        places = map(sub, policy, self.model.first_choice)
        return states, list(map(add, map(game.first_choice.__getitem__, states), places))

    @property
    def counts_steps(self) -> bool:
        reward = self.reward or Reward()
        if reward.is_clock(self.model) or (reward.each_step and reward == Reward(each_step=reward.each_step)):
            return True
        stepping = masks.members(self.moving[: self.model.shown])
        return all(amount == 1 for state in stepping for amount in reward.amounts(self.model, state))

    @property
    def key(self) -> str:
        """The question's name in JSON."""
        if self.aim is Aim.AVERAGE:
            return "average"
        if self.reward is None or self.has_payoff:
            return "probability" if self.aim is Aim.REACH else "payoff"
        return "steps" if self.reward == Reward(each_step=mpq(1)) else "reward"


def read_objective(
    model: Model, target: object, reward: object, payoff: object, horizon: Horizon
) -> Objective:
    _check_numeric(model)
    _check_size(model, horizon.within or 0)
    aim = Aim.TOTAL if target is None or horizon.is_limited else Aim.COST
    if target is not None and reward is None and payoff is None:
        aim = Aim.REACH
    if aim is Aim.COST and payoff is not None:
        raise InputError("give either a target or a payoff; a payoff is what each ending is worth")
    model = expanded(model) if needs_moves(reward) else model
    endings, size, table = model.endings, model.size, Amounts()
    model = with_loops_played(model) if horizon.is_limited else model
    targets = model.endings if target is None else select_targets(model, target)
    moving = masks.complement(masks.mask_of(size, targets | model.endings))
    payable = endings | targets if horizon.within is None else range(model.shown)
    paid = {} if payoff is None else select_payoff(model, payoff, payable)
    payoff_ids = zeros(size)
    for state, amount in (dict.fromkeys(targets, mpq(1)) if aim is Aim.REACH else paid).items():
        if isinstance(amount, Formula):
            raise InputError(f"the payoff of {mention(model.states[state])} holds {_NO_ORDER}")
        payoff_ids[state] = table.number(amount)
    earned = selected = None
    if reward is not None or (target is None and payoff is None):
        earned = selected = select_reward(model, reward)
        _check_reward(model, selected, moving, aim)
    if horizon.discount is not None and (looping := [s for s in endings.intersection(paid) if moving[s]]):
        # Under the discount g, earning (1 - g) x at every step of a loop is worth as much as x at once.
        own, leak = selected or Reward(), 1 - horizon.discount
        sums = {state: own.by_state.get(state, 0) + leak * paid[state] for state in looping}
        earned = replace(own, by_state={**own.by_state, **sums})
    gain_ids = _gain_ids(model, earned or Reward(), moving, table)
    objective = Objective(
        model, aim, horizon, masks.mask_of(size, targets), moving, table.amounts, gain_ids, payoff_ids,
        selected, earned, has_target=target is not None, has_payoff=payoff is not None,
    )  # fmt: skip
    return objective if horizon.within is None else _unrolled(objective, horizon.within)


def _check_numeric(model: Model) -> None:
    if not model.formulas:
        return
    for state, name in enumerate(model.states):
        if any(isinstance(p, Formula) for choice in model.choices(state) for _, p in model.moves(choice)):
            raise InputError(f"a chance out of {mention(name)} holds {_NO_ORDER}")
    drawn = (state for start in model.starts for state in start if isinstance(start[state], Formula))
    raise InputError(f"the chance of starting at {mention(model.states[next(drawn, 0)])} holds {_NO_ORDER}")


def _gain_ids(model: Model, reward: Reward, moving: Mask, table: Amounts) -> Indices:
    first, number, by_state = model.first_choice, table.number, Column.of(len(moving), reward.by_state)
    # Only a stopped state can still have a symbol, or it would have been refused.
    totals = (reward.each_step + each for each in by_state.table)
    numbers = [0 if isinstance(each, Formula) else number(each) for each in totals]
    ids, stepping = zeros(first[-1]), moving[: model.shown]  # a hidden state takes no step
    spread = prepared(kernels.spread_over_choices, prefers("screening", len(ids) > kernels.MOST_PLAIN_MOVES))
    spread(first, stepping, by_state.ids, array("i", numbers), ids)
    means = {choice: reward.mean(model, choice) for choice in {choice for choice, _ in reward.by_move}}
    for choice, amount in {**reward.by_choice, **means}.items():
        if not isinstance(amount, Formula):
            ids[choice] = number(table.amounts[ids[choice]] + amount if ids[choice] else amount)
    return ids


def _check_reward(model: Model, reward: Reward, moving: Mask, aim: Aim) -> None:
    parts: Sequence[Iterable[mpq]] = reward.parts()
    if not reward.formulas and (aim is Aim.TOTAL or all(min(part, default=0) >= 0 for part in parts)):
        return
    for state in masks.members(moving[: model.shown]):
        amounts: list[mpq] = list(reward.amounts(model, state))
        if formulas_in(amounts):
            raise InputError(f"the reward of {mention(model.states[state])} holds {_NO_ORDER}")
        if aim is Aim.COST and (least := min(amounts)) < 0:
            raise InputError(
                f"a step from {mention(model.states[state])} earns the negative {described(least)}; "
                "with a target no reward may be negative, so leave the target out for a total until the end"
            )


class _Pairs(IndexedStates):
    """(state, steps left)."""

    def __init__(self, model: Model, steps: int) -> None:
        self._model, self._steps = model, steps

    def __len__(self) -> int:
        return self._model.shown * (self._steps + 1)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(number := range(len(self))[index], range):
            return list(map(self.__getitem__, number))
        used, state = divmod(number, self._model.shown)
        return self._model.states[state], self._steps - used

    def __iter__(self) -> Iterator[State]:
        states = list(self._model.states)
        return chain.from_iterable(zip(states, repeat(left)) for left in range(self._steps, -1, -1))

    def find(self, state: State) -> int | None:
        if not isinstance(state, tuple) or len(state) != 2 or state[1] not in range(self._steps + 1):
            return None
        number = self._model.numbers.get(state[0])
        return None if number is None else (self._steps - int(state[1])) * self._model.shown + number


def _check_size(model: Model, steps: int) -> None:
    each = model.size + len(model.targets)
    if each * steps > limits.MAX_UNROLLED_SIZE:
        raise LimitError(
            f"{steps:,} steps of a game with {model.shown:,} states and {len(model.targets):,} moves are "
            f"past the limit; take at most {limits.MAX_UNROLLED_SIZE // each:,} steps, or a discount instead"
        )


def _unrolled(base: Objective, steps: int) -> Objective:
    """A step limit as one copy of the game for each number of steps left, with no labels or rewards.

    The copy with `used` steps used has the states from `used * shown` on, so every step leads to a higher
    number. With no step left, every state stops and has its payoff. Hidden states take no step, and stay
    last: one copy of them stands between each two copies of the others.
    """
    model, shown = base.model, base.model.shown
    choices = model.first_choice[shown]
    hidden, moves = model.size - shown, model.first_move[choices]
    hidden_moves, all_shown = len(model.targets) - moves, shown * (steps + 1)

    def tiled(part: Indices, start: int, stride: int, split: int = 2**31 - 1) -> Indices:
        copies = zeros(len(part) * steps)
        tile = prepared(kernels.tile, chooses("kernels", len(copies) // 4))  # an entry is little work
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
        _Pairs(model, steps), first_choice, first_move, targets, chance_ids, model.chances, model.starts,
        choosers=model.choosers[:shown] * steps + bytes(rest),
        choice_names=list(model.choice_names[:choices]) * steps + [None] * rest,
        layout=model.layout,
    )  # fmt: skip
    if ranges := model.hidden:
        members, begins = tiled(ranges.members, shown, shown), tiled(ranges.begins, 0, len(ranges.members))
        copies = replace(copies, hidden=Hidden(members, begins, ranges.widths * steps, ranges.max_moves))
    # In a part of a game, nobody moves where the steps left could lead out of it.
    known = [*model.layers, *[shown] * steps][:steps]
    moving = b"".join(base.moving[:count].ljust(shown, b"\0") for count in known)
    return replace(
        base,
        model=copies,
        targets=base.targets[:shown] * (steps + 1) + bytes(hidden * steps),
        moving=moving + bytes(shown) + base.moving[shown:] * steps,
        gain_ids=base.gain_ids[:choices] * steps + zeros(rest),
        payoff_ids=base.payoff_ids[:shown] * (steps + 1) + zeros(hidden * steps),
        base=base,
    )
