"""What the players raise and lower, read from the arguments of `Game.solve`."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from gmpy2 import mpq, to_binary

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.inputs import described
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.masks import Mask
from exactprob.model.model import Indices, Model, Reward
from exactprob.model.selection import select_payoff, select_reward, select_targets
from exactprob.model.states import mention
from exactprob.play.kernels.running import Doubles, as_doubles, zeros

_NO_ORDER = "a symbol, and symbols have no order to choose by; give it a value"


class Aim(Enum):
    REACH = auto()  # the chance of reaching a target
    COST = auto()  # the total until a target
    TOTAL = auto()  # the total until an ending, and its payoff


@dataclass(frozen=True, eq=False)
class Objective:
    """Choice c earns `amounts[gain_ids[c]]` on average, and stopping in state s `amounts[payoff_ids[s]]`."""

    aim: Aim
    targets: Mask  # for a TOTAL, the endings
    moving: Mask  # the states that are neither targets nor endings
    amounts: list[mpq]  # the first is 0
    gain_ids: Indices
    payoff_ids: Indices
    reward: Reward | None
    has_payoff: bool

    @cached_property
    def float_amounts(self) -> Doubles:
        return as_doubles(self.amounts)

    @property
    def key(self) -> str:
        """The question's name in JSON."""
        if self.reward is None or self.has_payoff:
            return "probability" if self.aim is Aim.REACH else "payoff"
        return "steps" if self.reward == Reward(each_step=mpq(1)) else "reward"


def read_objective(model: Model, target: object, reward: object, payoff: object) -> Objective:
    if target is None and reward is None and payoff is None:
        raise InputError("give a target, a reward or a payoff, to say what the players are after")
    if target is not None and payoff is not None:
        raise InputError("give either a target or a payoff; a payoff is what each ending is worth")
    aim = Aim.TOTAL if target is None else Aim.REACH if reward is None else Aim.COST
    size, table = len(model.states), _Table()
    targets = model.endings if target is None else select_targets(model, target)
    moving = masks.complement(masks.mask_of(size, targets | model.endings))
    payoff_ids = zeros(size)
    paid = {} if payoff is None else select_payoff(model, payoff, targets)
    for state, amount in (dict.fromkeys(targets, mpq(1)) if aim is Aim.REACH else paid).items():
        if isinstance(amount, Formula):
            raise InputError(f"the payoff of {mention(model.states[state])} holds {_NO_ORDER}")
        payoff_ids[state] = table.number(amount)
    earned = None if reward is None else select_reward(model, reward)
    if earned is None:
        gain_ids = zeros(len(model.first_move) - 1)
    else:
        _check_reward(model, earned, moving, aim)
        gain_ids = _gain_ids(model, earned, moving, table)
    stops = masks.mask_of(size, targets)
    return Objective(aim, stops, moving, table.amounts, gain_ids, payoff_ids, earned, payoff is not None)


def check_numeric(model: Model) -> None:
    if not model.formulas:
        return
    for state, name in enumerate(model.states):
        if any(
            isinstance(chance, Formula) for each in model.choices(state) for _, chance in model.moves(each)
        ):
            raise InputError(f"a chance out of {mention(name)} holds {_NO_ORDER}")
    drawn = (state for start in model.starts for state in start if isinstance(start[state], Formula))
    raise InputError(f"the chance of starting at {mention(model.states[next(drawn, 0)])} holds {_NO_ORDER}")


class _Table:
    """Distinct amounts by number."""

    def __init__(self) -> None:
        self.amounts, self._numbers = [mpq(0)], {to_binary(mpq(0)): 0}

    def number(self, amount: mpq) -> int:
        number = self._numbers.setdefault(to_binary(amount), len(self.amounts))  # hashing an mpq is slow
        if number == len(self.amounts):
            self.amounts.append(amount)
        return number


def _gain_ids(model: Model, reward: Reward, moving: Mask, table: _Table) -> Indices:
    first, number, each_step = model.first_choice, table.number, reward.each_step
    if isinstance(each_step, Formula):  # no state moves, or it would have been refused
        return zeros(first[-1])
    ids = zeros(1)
    ids[0] = number(each_step)
    ids *= first[-1]
    last, gain = None, 0
    for state, amount in reward.by_state.items():
        if moving[state]:
            if amount is not last:
                last, gain = amount, number(each_step + amount)
            for choice in range(first[state], first[state + 1]):
                ids[choice] = gain
    for choice, amount in _choice_means(model, reward).items():
        if not isinstance(amount, Formula):  # as above, only a stopped state can still have a symbol
            ids[choice] = number(table.amounts[ids[choice]] + amount if ids[choice] else amount)
    return ids


def _choice_means(model: Model, reward: Reward) -> Mapping[int, Exact]:
    if not reward.by_move:
        return reward.by_choice
    means, by_move = dict(reward.by_choice), reward.by_move
    for choice in {choice for choice, _ in by_move}:
        paid = (chance * by_move.get((choice, target), 0) for target, chance in model.moves(choice))
        means[choice] = sum(paid, means.get(choice, mpq(0)))
    return means


def _check_reward(model: Model, reward: Reward, moving: Mask, aim: Aim) -> None:
    parts: tuple[Iterable[mpq], ...] = (
        reward.by_state.values(),
        reward.by_choice.values(),
        reward.by_move.values(),
        [reward.each_step],
    )
    if not reward.formulas and (aim is Aim.TOTAL or all(min(part, default=0) >= 0 for part in parts)):
        return
    for state, amounts in _amounts_by_move(model, reward, moving):
        if any(isinstance(amount, Formula) for amount in amounts):
            raise InputError(f"the reward of {mention(model.states[state])} holds {_NO_ORDER}")
        if aim is Aim.COST and sum(amounts) < 0:
            raise InputError(
                f"a step from {mention(model.states[state])} earns the negative {described(sum(amounts))}; "
                "with a target no reward may be negative, so leave the target out for a total until the end"
            )


def _amounts_by_move(model: Model, reward: Reward, moving: Mask) -> Iterator[tuple[int, list[mpq]]]:
    for state in masks.members(moving):
        for choice in model.choices(state):
            shared = [reward.each_step, reward.by_state.get(state, 0), reward.by_choice.get(choice, 0)]
            for target in model.successors(choice):
                yield state, [*shared, reward.by_move.get((choice, target), 0)]
