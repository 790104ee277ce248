"""Playing a best strategy at random."""

import math
from collections import Counter
from collections.abc import Sequence

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.model.model import Distribution
from exactprob.play.objective import Aim
from exactprob.play.solution import Solution
from exactprob.play.strategies import chain_of_all
from exactprob.questions.process import Process
from exactprob.simulation.estimates import Estimate, Trial
from exactprob.simulation.walker import Walker


def estimate_value(solution: Solution, start: Distribution, trial: Trial) -> Estimate:
    """A game that can no longer reach its goal is cut off."""
    objective = solution.objective
    solution.check_valued(list(start))
    solution.check_attained(start)
    rewards = {} if objective.reward is None else {"reward": objective.reward}
    process = Process.of(chain_of_all(solution.arena, solution.policy, objective.moving, rewards))
    final = masks.union(objective.targets, masks.complement(process.system.leading_to(objective.targets)))
    games = Walker(process, trial, process.model.rewards.get("reward")).games(start, final)
    if objective.aim is Aim.REACH:
        return trial.share(sum(objective.targets[game.last] for game in games))
    payoffs = objective.float_amounts
    totals = (
        game.total + payoffs[objective.payoff_ids[game.last]] if objective.targets[game.last] else math.inf
        for game in games
    )
    return trial.mean(Counter(totals))


def sole_start(starts: Sequence[Distribution]) -> Distribution:
    if len(starts) > 1:
        raise InputError(
            "a simulation needs one start, and this game has several; choose one with --start or state="
        )
    return starts[0]
