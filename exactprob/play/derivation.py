"""The proof of best play for a small game, as data: the policy's equations, and every choice's worth."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from gmpy2 import mpq

from exactprob import limits
from exactprob.linear import masks
from exactprob.linear.derivation import CHANCE, SolvedSystem, Unknown
from exactprob.linear.domains.exact import Fractions
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Aim
from exactprob.play.solution import Solution
from exactprob.questions.payoff import MEAN_PAYOFF
from exactprob.questions.reward import MEAN_REWARD
from exactprob.questions.steps import STEPS

MOST_EXPLAINED_CHOICES = 4 * limits.MAX_EXPLAINED_STATES

_DISCOUNTED = Unknown("v", "the discounted value")
_UNKNOWNS = {"probability": CHANCE, "steps": STEPS, "reward": MEAN_REWARD}


class Worth(NamedTuple):
    """A choice is worth its gain plus the sum of chance times value over its terms, or an infinity."""

    choice: int
    gain: mpq
    terms: Sequence[tuple[mpq, mpq]]
    total: mpq | float


class PlayDerivation(NamedTuple):
    """`decisions` has the states with several choices and a finite value, each with its choices' worths."""

    systems: Sequence[SolvedSystem]
    decisions: dict[int, list[Worth]]


def is_explainable(solution: Solution) -> bool:
    shown, first = solution.model.shown, solution.model.first_choice
    return shown <= limits.MAX_EXPLAINED_STATES and first[shown] <= MOST_EXPLAINED_CHOICES


def derive(solution: Solution) -> PlayDerivation | None:
    """None for a game past the limits. The equations also cover the states that the graph settles."""
    arena, objective, model = solution.arena, solution.objective, solution.arena.model
    if not is_explainable(solution):
        return None
    moving = masks.intersection(objective.moving, solution.finite)
    regions = replace(solution.regions, open=moving, settled_ids=objective.payoff_ids)
    evaluation, systems = Evaluation(arena, objective, regions, solution.policy), list[SolvedSystem]()
    is_mixed = objective.aim is Aim.TOTAL and objective.reward is not None and objective.has_payoff
    unknown = MEAN_REWARD if is_mixed else _UNKNOWNS.get(objective.key, MEAN_PAYOFF)
    if objective.horizon.discount is not None:
        unknown = _DISCOUNTED
    values = Fractions(systems).solve(evaluation.system, evaluation.gains, solution.finite, unknown)

    def worth(choice: int) -> Worth:
        gain = objective.amounts[objective.gain_ids[choice]]
        if infinity := solution.infinity_of(choice):
            return Worth(choice, gain, (), infinity.value)
        terms = [(chance, values[target]) for target, chance in model.moves(choice)]
        return Worth(choice, gain, terms, sum((chance * value for chance, value in terms), gain))

    deciding = (state for state in masks.members(moving) if len(model.choices(state)) > 1)
    return PlayDerivation(systems, {state: list(map(worth, model.choices(state))) for state in deciding})
