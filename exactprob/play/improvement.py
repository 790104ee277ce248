"""Strategy improvement: from a suggested strategy to one that no choice improves."""

from exactprob.play.arena import Arena, opponent
from exactprob.play.comparison import Comparison, comparisons
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Aim, Objective
from exactprob.play.regions import find_regions, stuck, with_unbounded
from exactprob.play.solution import Solution
from exactprob.play.suggestion import Suggester, scaled_advantages
from exactprob.progress import progress

_MOST_SUGGESTIONS = 1_000  # after these only proved switches are made, which cannot go round in circles


def solve(arena: Arena, objective: Objective) -> Solution:
    search = _Search(arena, objective)
    with progress("improving", None, unit="strategies") as advance:
        while (solution := search.take_round()) is None:
            arena.count_round()
            advance(1)
    return solution


class _Search:
    """Its strategy always leaves the open states surely, however the runner's opponent plays."""

    def __init__(self, arena: Arena, objective: Objective) -> None:
        self.arena, self.objective, self.regions = arena, objective, find_regions(arena, objective)
        self.suggester = Suggester(arena, self.regions)
        self.strategy = self.suggester.first(objective)
        self.tried: set[int] = set()

    def take_round(self) -> Solution | None:
        """Prove that the strategy is best, or else change it."""
        evaluation = Evaluation(self.arena, self.objective, self.regions, self.strategy)
        self.tried.add(hash(self.strategy.tobytes()))
        for found in comparisons(evaluation):
            if found.better and self._change(found):
                return None
            if not found.better and not found.undecided:
                break
        assert not found.better
        return Solution(evaluation, found.tied)

    def _change(self, found: Comparison) -> bool:
        """False if that must wait for a sharper comparison."""
        arena, advantages, switched = self.arena, scaled_advantages(self.arena, found.sizes), self.strategy[:]
        for choice in sorted(self._safe_switches(found), key=advantages.__getitem__):
            switched[arena.owners[choice]] = choice
        # Only a loop of favourable mean can make a proved switch get stuck.
        if self.objective.aim is Aim.TOTAL and 1 in (
            loops := stuck(arena, self.regions, switched, self.regions.usable)
        ):
            self.regions, self.strategy = with_unbounded(arena, self.regions, loops), switched
            self.suggester = Suggester(arena, self.regions)
            return True
        if len(self.tried) < _MOST_SUGGESTIONS:
            guess = self.suggester.refined(self.strategy, advantages)
            if hash(guess.tobytes()) not in self.tried:
                switched = guess
        is_changed, self.strategy = switched != self.strategy, switched
        return is_changed

    def _safe_switches(self, found: Comparison) -> list[int]:
        """Hoffman and Karp's rule: the runner switches only against a best reply."""
        choosers, owners, runner = self.arena.choosers, self.arena.owners, self.regions.runner
        if opponent(runner) not in choosers:
            return found.better
        replies = [choice for choice in found.better if choosers[owners[choice]] != runner]
        if replies or any(choosers[owners[choice]] != runner for choice in found.undecided):
            return replies
        return found.better
