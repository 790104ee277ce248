"""Strategy improvement: from a suggested strategy to one that no choice improves."""

from collections.abc import Mapping

from gmpy2 import mpq

from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.comparison import Comparison, comparisons
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Aim, Objective
from exactprob.play.regions import find_regions, stuck, with_unbounded
from exactprob.play.solution import Solution
from exactprob.play.suggestion import Suggester
from exactprob.progress import progress

_MOST_SUGGESTIONS = 200  # after these only proved switches are made, which cannot go round in circles


def solve(arena: Arena, objective: Objective) -> Solution:
    regions = find_regions(arena, objective)
    suggester = Suggester(arena, objective, regions)
    strategy, suggested = suggester.suggest(regions.strategy), set[int]()
    with progress("improving", None, unit="strategies") as advance:
        while True:
            evaluation = Evaluation(arena, objective, regions, strategy)
            for found in comparisons(evaluation):
                if found.better and evaluation.estimate and len(suggested) < _MOST_SUGGESTIONS:
                    guess = suggester.suggest(strategy, evaluation.estimate.copied_values())
                    if guess != strategy and (mark := hash(guess.tobytes())) not in suggested:
                        suggested.add(mark)
                        strategy = guess
                        break
                if switches := _safe_switches(arena, regions.runner, found):
                    strategy = _switched(arena, strategy, switches)
                    # Only a loop of favourable mean can make a proved switch get stuck.
                    if objective.aim is Aim.TOTAL and 1 in (
                        loops := stuck(arena, regions, strategy, regions.usable)
                    ):
                        regions = with_unbounded(arena, regions, loops)
                        suggester = Suggester(arena, objective, regions)
                    break
                if not found.undecided:
                    return Solution(evaluation, found.tied)
            advance(1)


def _safe_switches(arena: Arena, runner: int, found: Comparison) -> Mapping[int, float | mpq]:
    """Hoffman and Karp's rule: the runner switches only against a best reply."""
    choosers, owners = arena.choosers, arena.owners
    replies = {choice: gain for choice, gain in found.better.items() if choosers[owners[choice]] != runner}
    if replies or not found.better or any(choosers[owners[choice]] != runner for choice in found.undecided):
        return replies
    return found.better


def _switched(arena: Arena, strategy: Indices, switches: Mapping[int, float | mpq]) -> Indices:
    """Each state takes the choice that gains most."""
    strategy = strategy[:]
    for choice in sorted(switches, key=switches.__getitem__):
        strategy[arena.owners[choice]] = choice
    return strategy
