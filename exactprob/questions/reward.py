"""The mean total of a reward: until a target or the end of the game, or over a number of steps."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.derivation import Unknown
from exactprob.linear.domains.base import Gains
from exactprob.linear.domains.exact import Formulas, Fractions
from exactprob.linear.ladder import CostEstimate, Infinity
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts, Listed
from exactprob.model.model import Reward
from exactprob.model.selection import needs_moves, select_reward
from exactprob.model.states import mention
from exactprob.questions.amounts import as_dict, earned_by_state
from exactprob.questions.defaults import check_loops, paying_loops
from exactprob.questions.discounts import read_discount, with_loops_played
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import DISCOUNT, TARGET, WITHIN, Option, Options
from exactprob.questions.process import Process, scaled
from exactprob.questions.question import Answer, Phrase, Question, discount_setting, read_targets, read_within
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.stationary import shares_within

REWARD = Option("reward", "reward", "NAME", "which of the file's rewards to add up")
MEAN_REWARD = Unknown("r", "the expected reward still to come")


@dataclass(frozen=True)
class TotalReward(Question):
    """Any ending stops the total, and so does a target. Under a limit, a written loop is no ending."""

    name = "reward"
    takes = (TARGET, REWARD, WITHIN, DISCOUNT)
    labels: ClassVar = {"reward": ("expected reward",)}
    skips_hidden = True
    stops_at_endings = is_for_games = True

    reward: Reward = field(default_factory=Reward)
    within: int | None = None
    discount: mpq | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        discount = read_discount(options.get("discount"), process.model.discount)
        within, targets = read_within(options), read_targets(process, options)
        process, reward = read_reward(process, options.get("reward"), targets, within, discount)
        return cls(process, targets, reward, within, discount)

    @property
    def horizon(self) -> int | None:
        return self.within

    @property
    def formulas(self) -> list[Formula]:
        return self.reward.formulas

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(self.within or 0, self.formulas, self.discount)

    def settings(self) -> list[Phrase]:
        return super().settings() + discount_setting(self.process, self.discount)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        if self.within is not None:
            return self.keyed(self.means(transform))
        process, system, gains = self.process, self._system, self._gains(transform)
        totals = list(zip(process.starts, self._infinities, strict=True))
        wanted = process.mask(state for start, infinity in totals if infinity is None for state in start)
        values = transform.domain.solve(system, gains, wanted, MEAN_REWARD)
        return self.keyed(infinity or transform.mean(start, values) for start, infinity in totals)

    def means(self, transform: HTransform[Scalar]) -> list[Scalar]:
        """For each start, within the steps."""
        return transform.means_within(self._system, self._gains(transform), self.within or 0)

    def estimate(self, sampler: Sampler) -> Estimates:
        final = [*self.stops]
        for states in self.endless_classes():
            if not self._earns(states):
                final += states
            elif self.within is None and self.discount is None:
                raise InputError(
                    "the reward cannot be simulated, since the game may go on earning it forever"
                )
        games = sampler.play(
            self.process, self.process.mask(final), self.within, reward=self.reward, discount=self.discount
        )
        return {"reward": sampler.mean(Counter(game.total for game in games))}

    def _earns(self, states: list[int]) -> bool:
        reward, successors = self.reward, self.process.system.rows.successors
        return any(
            reward.each_step + reward.by_state.get(state, 0) + amount
            for state in states
            for target in successors(state)
            for _, amount in reward.lottery(state, target)
            if self._moving[state]
        )

    @cached_property
    def _system(self) -> System:
        system = self.process.stopped_at(self.stops)
        return system if self.discount is None else scaled(system, self.discount)

    @cached_property
    def _moving(self) -> Mask:
        return self.process.moving(self.stops)

    @cached_property
    def _earned(self) -> Amounts:
        """The mean of one step from each state. Under a condition, `_gains` adds the moves' rewards."""
        return self._step_means if self.process.parent is None else earned_by_state(self.reward, self._moving)

    @cached_property
    def _step_means(self) -> Amounts:
        """By the model's own chances, which also hold once every condition is met."""
        by_state = earned_by_state(self.reward, self._moving)
        if not self._paid_moves:
            return by_state
        earned = as_dict(by_state)
        for state, moves in self._paid_moves.items():
            paid = (chance * amount for _, chance, amount in moves)
            earned[state] = simplest(sum(paid, earned.get(state, mpq(0))))
        return Amounts.of(len(self._moving), earned)

    @cached_property
    def _paid_moves(self) -> dict[int, list[tuple[int, Exact, Exact]]]:
        """By state: the target, the chance and the reward of each move that has one."""
        by_move, system = self.reward.by_move, self.process.system
        return {
            state: [
                (to, chance, by_move[state, to])
                for to, chance in system.moves(state)
                if (state, to) in by_move
            ]
            for state in {state for state, _ in by_move if self._moving[state]}
        }

    @cached_property
    def _infinities(self) -> list[Infinity | None]:
        """For each start, the infinity that its total is."""
        process, system = self.process, self.process.stopped_at(self.stops)
        earners: dict[int, list[int]] = {}  # a state of each recurrent class, by the sign of its mean reward
        for states in filter(self._earns, self.endless_classes() if self.discount is None else ()):
            earners.setdefault(self._drift_sign(states), []).append(states[0])
        reaching = {sign: system.leading_to(process.mask(states)) for sign, states in earners.items()}
        totals: list[Infinity | None] = []
        for start in process.starts:
            signs = [sign for sign, states in reaching.items() if any(map(states.__getitem__, start))]
            if len(signs) > 1 or 0 in signs:
                state = mention(process.model.states[earners[0 if 0 in signs else signs[0]][0]])
                raise InputError(
                    "the total reward has no expected value: the game may go on forever, "
                    f"as through state {state}, with rewards that have no one sign on average"
                )
            totals.append((Infinity.PLUS if signs[0] > 0 else Infinity.MINUS) if signs else None)
        return totals

    def _gains(self, transform: HTransform[Scalar]) -> Gains[Scalar]:
        gains, domain = transform.gains(self._earned), transform.domain
        if isinstance(gains, Amounts) or not self._paid_moves:
            return gains
        earned = {state: gains[state] for state in masks.members(gains.support)}
        for state, moves in self._paid_moves.items():
            paid = (
                transform.weighted(target, domain.embed(chance * amount)) for target, chance, amount in moves
            )
            earned[state] = gains[state] + domain.total(paid)
        return Listed(self.process.size, earned, domain.zero)

    def _drift_sign(self, states: list[int]) -> int:
        """The sign of the long-run reward for a step in a closed class; 0 also when symbols leave it open."""
        amounts: list[mpq] = [self._step_means.table[self._step_means.ids[state]] for state in states]
        if any(isinstance(amount, Formula) for amount in amounts):
            return 0
        if len(signs := {1 if amount > 0 else -1 for amount in amounts if amount}) == 1:
            return signs.pop()
        domain = Formulas() if self.process.model.formulas else Fractions()
        shares = shares_within(self.process, domain, [states])
        drift = simplest(
            domain.total(shares[state] * amount for state, amount in zip(states, amounts, strict=True))
        )
        return 0 if isinstance(drift, Formula) else (drift > 0) - (drift < 0)


def read_reward(
    process: Process,
    written: object,
    targets: frozenset[int] | None,
    within: int | None,
    discount: mpq | None = None,
) -> tuple[Process, Reward]:
    """Also the process that earns it. Under a step limit or a discount, that plays the loops that pay.

    One amount for every step is written on no loop. It counts the game's steps, unless they are discounted.
    """
    is_limited = discount is not None or within is not None
    process = process.expanded if needs_moves(written) or is_limited else process
    model = with_loops_played(process.model) if is_limited else process.model
    reward = select_reward(model, written)
    if not is_limited:
        check_loops(model, reward, targets or (), process.start_mask, process.system)
    elif paying_loops(process.model, reward) or (discount is not None and reward.each_step):
        process = replace(process, model=model)
    return process, reward
