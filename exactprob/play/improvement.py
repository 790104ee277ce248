"""Policy iteration: from a suggested policy to one that no choice improves."""

from collections.abc import Sequence
from dataclasses import replace

from exactprob.memory import paused_collector
from exactprob.model.model import Indices
from exactprob.model.ranges import expanded
from exactprob.play.arena import Arena, opponent
from exactprob.play.comparison import Comparison
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import Aim, Objective
from exactprob.play.regions import check_proper, find_regions, improper_states, with_unbounded
from exactprob.play.solution import Solution
from exactprob.play.suggestion import Suggester
from exactprob.progress import progress

_MOST_SUGGESTIONS = 1_000  # after these only proved switches are made, which cannot go round in circles


def solve(objective: Objective) -> Solution:
    arena = Arena(objective.model, objective.horizon.discount)
    search = _Search(arena, objective)
    with paused_collector(), progress("improving", None, unit="strategies") as advance:
        while (solution := search.take_round()) is None:
            arena.count_round()
            advance(1)
    return solution


def written_out(solution: Solution) -> Solution:
    """The same game solved without hidden states, for what must see every move."""
    objective, shown = solution.objective, solution.model.shown
    if not solution.model.has_hidden:
        return solution
    model = expanded(solution.model)
    return solve(
        replace(
            objective, model=model, targets=objective.targets[:shown], moving=objective.moving[:shown],
            gain_ids=objective.gain_ids[: model.first_choice[shown]], payoff_ids=objective.payoff_ids[:shown],
        )
    )  # fmt: skip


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
        found = Comparison(evaluation)
        for undecided in found.stages():
            if found.has_better and self._change(found, undecided):
                return None
            if not found.has_better and not undecided:
                check_proper(self.arena, self.regions, self.policy)
                return Solution(evaluation, found.tied)
        raise AssertionError("a choice is better, and yet no switch was made")

    def _change(self, found: Comparison, undecided: Sequence[int]) -> bool:
        """False if that must wait for a sharper comparison."""
        arena, switched = self.arena, self._safely_switched(found, undecided)
        # Only a loop of favourable mean can make a proved switch improper.
        if self.objective.aim is Aim.TOTAL and 1 in (
            loops := improper_states(arena, self.regions, switched, self.regions.usable)
        ):
            self.regions, self.policy = with_unbounded(arena, self.regions, loops, switched), switched
            self.suggester, self.run = Suggester(arena, self.regions), set()
            return True
        if len(self.tried) < _MOST_SUGGESTIONS:
            guess = self.suggester.refined(found)
            if _key(guess) not in self.tried:
                switched, self.run = guess, set()
        is_changed, self.policy = switched != self.policy, switched
        return is_changed

    def _safely_switched(self, found: Comparison, undecided: Sequence[int]) -> Indices:
        """Hoffman and Karp's rule: the reach player switches only against a best reply."""
        choosers, owners, player = self.arena.choosers, self.arena.owners, self.regions.reach_player
        if opponent(player) in choosers:
            replied = found.switched(resting=player)[0]
            if replied != self.policy or any(choosers[owners[choice]] != player for choice in undecided):
                return replied
        return found.switched()[0]


def _key(policy: Indices) -> int:
    return hash(policy.tobytes())
