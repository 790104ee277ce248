"""Policy iteration: floats suggest a policy, and exact comparisons improve it until none can."""

from array import array
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from operator import not_
from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import paused_collector, progress
from exactprob.linear.domains import Fractions
from exactprob.linear.system import LongFractionError
from exactprob.model import masks
from exactprob.model.model import NOBODY, Indices
from exactprob.model.moves import expanded
from exactprob.model.states import mention
from exactprob.play import kernels
from exactprob.play.arena import (
    Arena,
    Regions,
    check_proper,
    find_regions,
    improper_states,
    make_proper,
    opponent,
    with_unbounded,
)
from exactprob.play.evaluation import Evaluation, Solution
from exactprob.play.objective import Aim, Doubles, Exponents, Objective, split, zero_doubles

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.play.screening import FloatBounds


# Which choices are better than a policy's, and which tie with it. Every verdict is proved.
#
# The advantage of a choice is what its chooser gains by taking it once, and following the policy afterwards.


_FIRST_BITS = 160
_CLEAR_GAIN = 2**12  # times its radius
_MOST_BOUND_BITS = 5 * 10**9  # in the bounds on all states


class Comparison:
    """Choice c has an advantage of about `mantissas[c] * 2**exponents[c]`, whose sign is proved.

    The mantissa is 0 for the policy's own choices, the unusable, the `tied`, and those not decided yet.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.arena = evaluation, evaluation.arena
        self.mantissas = zero_doubles(self.arena.choice_count)
        self.exponents: Exponents = array("q", [0]) * self.arena.choice_count
        self.tied: list[int] = []
        self.has_better = self._has_clear_gain = False

    def stages(self) -> Iterator[Sequence[int]]:
        """Make ever dearer comparisons, and give the undecided choices after each. The last leaves none."""
        evaluation, owners = self.evaluation, self.arena.owners
        if self.arena.is_large and 1 in evaluation.regions.open:
            undecided = yield from self._by_bounds()
        else:
            usable = masks.members(evaluation.regions.usable)
            undecided = [each for each in usable if evaluation.policy[owners[each]] != each]
        self._exactly(undecided)
        yield []

    def switched(self, resting: int = NOBODY) -> tuple[Indices, int]:
        """The policy with the best proved switch in each state but the resting player's, and its exponent."""
        arena, policy = self.arena, self.evaluation.policy[:]
        arguments = arena.model.first_choice, arena.choosers, resting, self.mantissas, self.exponents
        return policy, arena.kernel(kernels.switch)(*arguments, policy)

    def _by_bounds(self) -> Generator[Sequence[int], None, list[int]]:
        import numpy as np

        from exactprob.base.arrays import indices
        from exactprob.play import screening
        from exactprob.play import screening as enclosing
        from exactprob.play import screening as fingerprints

        evaluation, arena = self.evaluation, self.arena
        close = screening.rivals(evaluation.regions.usable, evaluation.policy)
        close = self._in_doubles(evaluation.estimate, close)
        # Gains that barely show have many more hidden below them, and would take a round for each layer.
        if not (is_faint := self.has_better and not self._has_clear_gain):
            yield indices(close)
        # No bounds can decide a tie, so they are not tried where residues suggest one.
        seem_tied = fingerprints.seem_tied(evaluation, close)
        ties, close = close[seem_tied], close[~seem_tied]
        for shift in screening.shifts(evaluation) if len(close) else ():
            close = self._in_doubles(screening.shifted(evaluation, shift), close)
            yield indices(np.append(ties, close))
            if not len(close):
                break
        bits, most_bits = _FIRST_BITS, min(limits.MAX_BOUND_BITS, _MOST_BOUND_BITS // arena.size)
        while len(close) and bits <= most_bits and (found := evaluation.enclosure(bits)):
            middles, radii, unit = enclosing.integer_advantages(evaluation, found, close, bits)
            is_decided = abs(middles) > radii
            self._record(close[is_decided].tolist(), middles[is_decided] * unit)
            close, bits = close[~is_decided], 4 * bits
            yield indices(np.append(ties, close))
        if is_faint:
            yield indices(np.append(ties, close))
        return list(np.append(ties, close).tolist())

    def _in_doubles(self, estimate: "FloatBounds | None", choices: "Array") -> "Array":
        """Those of the choices that stay undecided."""
        import numpy as np

        from exactprob.play.screening import screened

        if estimate is None:
            return choices
        middles, radii, exponents = screened(self.evaluation, estimate, choices)
        is_decided = abs(middles) > radii
        mantissas, shifts = np.frexp(np.where(is_decided, middles, 0))
        np.asarray(self.mantissas)[choices], np.asarray(self.exponents)[choices] = (
            mantissas,
            exponents + shifts,
        )
        self.has_better |= bool(np.any(mantissas > 0))
        self._has_clear_gain |= bool(np.any(middles > _CLEAR_GAIN * radii))
        undecided: Array = choices[~is_decided]
        return undecided

    def _exactly(self, choices: list[int]) -> None:
        try:
            advantages = _exact_advantages(self.evaluation, choices)
        except LongFractionError:
            state = self.evaluation.objective.model.states[self.arena.owners[choices[0]]]
            raise LimitError(
                f"bounds cannot tell the choices at {mention(state)} apart, "
                "and the fractions are past the limits"
            ) from None
        self.tied = list(compress(choices, map(not_, advantages)))
        self._record(compress(choices, advantages), filter(None, advantages))

    def _record(self, choices: Iterable[int], advantages: Iterable[mpq]) -> None:
        for choice, advantage in zip(choices, advantages, strict=True):
            self.mantissas[choice], self.exponents[choice] = split(advantage)
            self.has_better |= advantage > 0


def _exact_advantages(evaluation: Evaluation, choices: list[int]) -> list[mpq]:
    if evaluation.arena.is_large and choices:
        from exactprob.play.screening import lumped_advantages

        if found := lumped_advantages(evaluation, choices):
            return found
    return evaluation.advantages(Fractions(), choices)


# Guessing a best policy in doubles. Nothing here is trusted.


_NOISE = 2.0**-46
_COMPILED_SWEEPS, _PLAIN_SWEEPS = 64, 8
_HEADROOM = 500  # the largest advantage becomes 2 to this power, so that far smaller ones are still doubles


class Suggester:
    """Its policies are proper."""

    def __init__(self, arena: Arena, regions: Regions) -> None:
        self.arena, self.regions, self.components = arena, regions, arena.components(regions.open)

    def first(self, objective: Objective) -> Indices:
        """By value iteration from 0."""
        amounts, regions = objective.float_amounts, self.regions
        values = array("d", map(amounts.__getitem__, regions.settled_ids))
        return self._swept(regions.policy, objective.gain_ids, amounts, False, values)

    def refined(self, found: Comparison) -> Indices:
        """By value iteration on what can be gained over the compared policy.

        That is the same game with the advantages as its rewards, so doubles see gains of any smallness.
        """
        arena, (policy, top) = self.arena, found.switched()
        advantages = zero_doubles(arena.choice_count)
        arena.kernel(kernels.rescale)(found.mantissas, found.exponents, _HEADROOM - top, advantages)
        return self._swept(policy, self._each_choice, advantages, True, zero_doubles(arena.size))

    @cached_property
    def _each_choice(self) -> Indices:
        return array("i", range(self.arena.choice_count))

    def _swept(
        self, policy: Indices, gain_ids: Indices, gains: Doubles, are_advantages: bool, values: Doubles
    ) -> Indices:
        arena, regions, policy = self.arena, self.regions, policy[:]
        arena.kernel(kernels.sweep)(
            *arena.graph, arena.model.chance_ids, arena.float_chances, gain_ids, gains, are_advantages,
            arena.choosers, regions.usable, arena.leak, *self.components,
            _COMPILED_SWEEPS if arena.is_large else _PLAIN_SWEEPS, _NOISE, values, policy,
        )  # fmt: skip
        make_proper(arena, regions, policy, regions.usable)
        return policy


# Policy iteration: from a suggested policy to one that no choice improves.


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
