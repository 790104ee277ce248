"""Policy iteration: from a suggested policy to one that no choice improves."""

from exactprob.model.model import Indices
from exactprob.play.arena import Arena, opponent
from exactprob.play.comparison import Comparison, comparisons
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Aim, Objective
from exactprob.play.regions import check_proper, find_regions, improper_states, with_unbounded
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
    """Its policy is always proper. `run` holds the policies that proved switches alone have led through."""

    def __init__(self, arena: Arena, objective: Objective) -> None:
        self.arena, self.objective, self.regions = arena, objective, find_regions(arena, objective)
        self.suggester = Suggester(arena, self.regions)
        self.policy = self.suggester.first(objective)
        self.tried: set[int] = set()
        self.run: set[int] = set()

    def take_round(self) -> Solution | None:
        """Prove that the policy is best, or else change it."""
        if (key := _key(self.policy)) in self.run:
            raise AssertionError("a proved switch led back to an earlier policy, so a comparison is wrong")
        self.tried.add(key)
        self.run.add(key)
        evaluation = Evaluation(self.arena, self.objective, self.regions, self.policy)
        for found in comparisons(evaluation):
            if found.better and self._change(found):
                return None
            if not found.better and not found.undecided:
                check_proper(self.arena, self.regions, self.policy)
                return Solution(evaluation, found.tied)
        raise AssertionError("the last comparison left a choice open")

    def _change(self, found: Comparison) -> bool:
        """False if that must wait for a sharper comparison."""
        arena, advantages, switched = self.arena, scaled_advantages(self.arena, found.sizes), self.policy[:]
        for choice in sorted(self._safe_switches(found), key=advantages.__getitem__):
            switched[arena.owners[choice]] = choice
        # Only a loop of favourable mean can make a proved switch improper.
        if self.objective.aim is Aim.TOTAL and 1 in (
            loops := improper_states(arena, self.regions, switched, self.regions.usable)
        ):
            self.regions, self.policy = with_unbounded(arena, self.regions, loops, switched), switched
            self.suggester, self.run = Suggester(arena, self.regions), set()
            return True
        if len(self.tried) < _MOST_SUGGESTIONS:
            guess = self.suggester.refined(self.policy, advantages)
            if _key(guess) not in self.tried:
                switched, self.run = guess, set()
        is_changed, self.policy = switched != self.policy, switched
        return is_changed

    def _safe_switches(self, found: Comparison) -> list[int]:
        """Hoffman and Karp's rule: the reach player switches only against a best reply."""
        choosers, owners, player = self.arena.choosers, self.arena.owners, self.regions.reach_player
        if opponent(player) not in choosers:
            return found.better
        replies = [choice for choice in found.better if choosers[owners[choice]] != player]
        if replies or any(choosers[owners[choice]] != player for choice in found.undecided):
            return replies
        return found.better


def _key(policy: Indices) -> int:
    return hash(policy.tobytes())
