"""What the players raise and lower, read from the arguments of `Game.solve`."""

from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from itertools import compress

from gmpy2 import mpq, to_binary

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.inputs import described, is_sympy
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.kernels.running import prepared, zeros
from exactprob.linear.masks import Mask
from exactprob.linear.vectors import Amounts
from exactprob.model.calling import check_no_choice
from exactprob.model.model import NOBODY, Distribution, Indices, Model, Reward
from exactprob.model.ranges import expanded
from exactprob.model.selection import needs_moves, select_payoff, select_reward, select_targets
from exactprob.model.states import mention
from exactprob.model.tables import StateAmounts
from exactprob.play.doubles import Doubles, as_doubles
from exactprob.play.horizon import Horizon
from exactprob.play.kernels import graphs
from exactprob.questions.defaults import check_loops, check_start, paying_loops
from exactprob.questions.discounts import with_loops_played

_MOST_PLAIN_CHOICES = 50_000
_NO_ORDER = "a symbol, and symbols have no order to choose by; give it a value"


class Aim(Enum):
    REACH = auto()  # the chance of reaching a target
    COST = auto()  # the total until a target
    TOTAL = (
        auto()
    )  # the total until an ending, a discount or a step limit stops the play, and the payoff there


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
    reward: Reward | None
    earned: Reward | None  # the reward, and the payoffs of the endings whose loops are played
    has_target: bool
    has_payoff: bool
    start_refusal: str | None  # why the model's start is not to be trusted
    base: "Objective | None" = None

    @cached_property
    def float_amounts(self) -> Doubles:
        return as_doubles(self.amounts)

    @cached_property
    def players(self) -> list[int]:
        """Those who have a turn."""
        return sorted(set(compress(self.model.choosers, self.moving)) - {NOBODY})

    @cached_property
    def start_mask(self) -> Mask:
        """Empty if the start is not to be trusted."""
        starts = () if self.start_refusal else self.model.starts
        return masks.mask_of(len(self.moving), (state for start in starts for state in start))

    @property
    def starts(self) -> Sequence[Distribution]:
        """For a question about the start."""
        if self.start_refusal:
            raise InputError(self.start_refusal)
        return self.model.starts

    @cached_property
    def paying_loops(self) -> list[int]:
        """The endings that would earn forever, with nothing to stop the total there."""
        if self.reward is None or self.horizon.is_limited or self.reward.is_clock(self.model):
            return []
        loops = paying_loops(self.model, self.reward)
        return [state for state in loops if not (self.has_target and self.targets[state])]

    def check_loops(self, starts: Mask) -> None:
        if self.reward is not None and self.paying_loops:
            targets = frozenset(masks.members(self.targets) if self.has_target else ())
            check_loops(self.model, self.reward, targets, starts)

    @property
    def counts_steps(self) -> bool:
        reward = self.reward or Reward()
        if reward.is_clock(self.model) or (reward.each_step and reward == Reward(each_step=reward.each_step)):
            return True
        return all(sum(amounts) == 1 for _, amounts in _amounts_by_move(self.model, reward, self.moving))

    @property
    def key(self) -> str:
        """The question's name in JSON."""
        if self.reward is None or self.has_payoff:
            return "probability" if self.aim is Aim.REACH else "payoff"
        return "steps" if self.reward == Reward(each_step=mpq(1)) else "reward"


def read_objective(
    model: Model, target: object, reward: object, payoff: object, horizon: Horizon
) -> Objective:
    aim, start_refusal = _aim(target, reward, payoff, horizon), _start_refusal(model)
    if callable(reward) and not is_sympy(reward):
        check_no_choice(reward)
    model = expanded(model) if needs_moves(reward) else model
    endings, size, table = model.endings, len(model.states), _Table()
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
    if horizon.leak and (looping := [state for state in endings.intersection(paid) if moving[state]]):
        earned = _with_instalments(selected or Reward(), {s: paid[s] * horizon.leak for s in looping})
    gain_ids = _gain_ids(model, earned or Reward(), moving, table)
    return Objective(
        *(model, aim, horizon, masks.mask_of(size, targets), moving, table.amounts, gain_ids, payoff_ids),
        *(selected, earned, target is not None, payoff is not None, start_refusal),
    )


def _start_refusal(model: Model) -> str | None:
    try:
        check_start(model)
    except InputError as error:
        return str(error)
    return None


def _aim(target: object, reward: object, payoff: object, horizon: Horizon) -> Aim:
    if target is not None and reward is None and payoff is None:
        return Aim.REACH
    if target is None or horizon.is_limited:
        return Aim.TOTAL
    if payoff is not None:
        raise InputError("give either a target or a payoff; a payoff is what each ending is worth")
    return Aim.COST


def _with_instalments(reward: Reward, instalments: Mapping[int, Exact]) -> Reward:
    """Under the discount g, earning (1 - g) x at every step of a loop is worth as much as x at once."""
    sums = {state: reward.by_state.get(state, 0) + amount for state, amount in instalments.items()}
    return replace(reward, by_state={**reward.by_state, **sums})


def check_numeric(model: Model) -> None:
    if not model.formulas:
        return
    for state, name in enumerate(model.shown_states):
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
    by_state = Amounts.of(len(moving), reward.by_state)
    # As above, only a stopped state can still have a symbol.
    numbers = [0 if isinstance(each, Formula) else number(each_step + each) for each in by_state.table]
    ids, spread = zeros(first[-1]), prepared(graphs.spread_over_choices, first[-1] > _MOST_PLAIN_CHOICES)
    spread(
        first, moving[: model.shown], by_state.ids, array("i", numbers), ids
    )  # a hidden state takes no step
    for choice, amount in _choice_means(model, reward).items():
        if not isinstance(amount, Formula):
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
        reward.by_state.table if isinstance(reward.by_state, StateAmounts) else reward.by_state.values(),
        reward.by_choice.values(),
        reward.by_move.values(),
        [reward.each_step],
        [amount for lottery in reward.lotteries.values() for _, amount in lottery],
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
    for state in masks.members(moving[: model.shown]):
        for choice in model.choices(state):
            shared = [reward.each_step, reward.by_state.get(state, 0), reward.by_choice.get(choice, 0)]
            for target in model.successors(choice):
                for _, amount in reward.lottery(choice, target):
                    yield state, [*shared, amount]
