"""The rules of a score: what each step earns, where the game stops, and what it is paid there."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from exactprob import limits
from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.rationals import about
from exactprob.errors import LimitError
from exactprob.linear import masks
from exactprob.linear.masks import Mask
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.model.model import Reward
from exactprob.model.tables import formulas_in
from exactprob.questions.amounts import ScoredMove, amounts_on, scored_moves
from exactprob.questions.question import Question


@dataclass(frozen=True)
class Scoring(Question):
    """Without `within`, the game surely stops."""

    stops_at_endings = skips_hidden = True

    reward: Reward = field(default_factory=Reward)
    payoff: Mapping[int, Exact] = field(default_factory=dict)
    within: int | None = None

    @property
    def horizon(self) -> int | None:
        return self.within

    @cached_property
    def formulas(self) -> list[Formula]:
        return self.reward.formulas + formulas_in(self.paid.table)

    @cached_property
    def system(self) -> System:
        return self.process.stopped_at(self.stops)

    @cached_property
    def reached(self) -> Mask:
        return self.system.reachable(self.process.start_mask)

    @cached_property
    def stopping(self) -> Mask:
        return self.process.mask(self.stops)

    @cached_property
    def paid(self) -> Amounts:
        return amounts_on(self.payoff, self.reached)

    @property
    def has_reward(self) -> bool:
        return self.depends_on_moves or bool(self.reward.each_step or self.reward.by_state)

    @property
    def depends_on_moves(self) -> bool:
        return bool(self.reward.by_move or self.reward.lotteries)

    def moves(self, state: int) -> list[ScoredMove]:
        reward = self.reward if state < self.process.model.shown else _NOTHING
        return scored_moves(self.system.moves(state), state, reward)

    @cached_property
    def rows(self) -> dict[int, list[ScoredMove]]:
        """The moves of each state that a game may reach. A stop has none."""
        check_scored_moves(
            len(self.system.rows.columns), "the score", "ask for its mean, or for a smaller game"
        )
        return {state: self.moves(state) for state in masks.members(self.reached)}


_NOTHING = Reward()


def check_scored_moves(count: int, subject: str, way_out: str) -> None:
    if count > limits.MAX_SCORED_MOVES:
        raise LimitError(
            f"{subject} needs more than the limit of {about(limits.MAX_SCORED_MOVES)} moves "
            f"between pairs of a state and a score; {way_out}"
        )
