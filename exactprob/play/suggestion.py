"""Guessing a best policy in doubles. Nothing here is trusted."""

from array import array
from functools import cached_property

from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.comparison import Comparison
from exactprob.play.doubles import Doubles, zero_doubles
from exactprob.play.kernels import bellman
from exactprob.play.objective import Objective
from exactprob.play.regions import Regions, make_proper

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
        arena.kernel(bellman.rescale)(found.mantissas, found.exponents, _HEADROOM - top, advantages)
        return self._swept(policy, self._each_choice, advantages, True, zero_doubles(arena.size))

    @cached_property
    def _each_choice(self) -> Indices:
        return array("i", range(self.arena.choice_count))

    def _swept(
        self, policy: Indices, gain_ids: Indices, gains: Doubles, are_advantages: bool, values: Doubles
    ) -> Indices:
        arena, regions, policy = self.arena, self.regions, policy[:]
        arena.kernel(bellman.sweep)(
            *arena.graph, arena.model.chance_ids, arena.float_chances, gain_ids, gains, are_advantages,
            arena.choosers, regions.usable, arena.leak, *self.components,
            _COMPILED_SWEEPS if arena.is_large else _PLAIN_SWEEPS, _NOISE, values, policy,
        )  # fmt: skip
        make_proper(arena, regions, policy, regions.usable)
        return policy
