"""Playing a best strategy at random."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.model.model import Distribution
from exactprob.play.objective import Aim
from exactprob.play.solution import Solution
from exactprob.play.strategies import chain_of_all
from exactprob.play.unrolling import in_each_copy
from exactprob.questions.process import Process
from exactprob.simulation.estimates import Estimate, Trial
from exactprob.simulation.walker import Walker


def estimate_value(solution: Solution, start: Distribution, trial: Trial) -> Estimate:
    """A game that can no longer reach its goal is cut off, and a discount cuts games off at random."""
    objective = solution.objective
    solution.check_valued(list(start))
    solution.check_attained(start)
    reward = objective.earned and in_each_copy(objective, objective.earned)
    process = Process.of(chain_of_all(replace(objective.model, rewards={}, default_reward=reward), solution))
    stops = final = masks.complement(objective.moving)
    if objective.aim is Aim.REACH or not objective.horizon.is_limited:
        stops = objective.targets
        final = masks.union(stops, masks.complement(process.system.leading_to(stops)))
    walker = Walker(process, trial, process.model.default_reward, discount=objective.horizon.discount)
    if objective.aim is Aim.REACH:
        return trial.share(sum(game.last >= 0 and stops[game.last] for game in walker.games(start, final)))

    def payoff(last: int) -> float:
        if last < 0:
            return 0
        return objective.float_amounts[objective.payoff_ids[last]] if stops[last] else math.inf

    return trial.mean(Counter(game.total + payoff(game.last) for game in walker.games(start, final)))


def sole_start(starts: Sequence[Distribution]) -> Distribution:
    if len(starts) > 1:
        raise InputError(
            "a simulation needs one start, and this game has several; choose one with --start or state="
        )
    return starts[0]
