"""Guessing a best policy in doubles. Nothing here is trusted."""

from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.kernels import doubles
from exactprob.play.kernels.running import Doubles, zero_doubles
from exactprob.play.objective import Objective
from exactprob.play.regions import Regions, make_proper
from exactprob.simulation.estimates import as_float

_NOISE = 2.0**-46
_COMPILED_SWEEPS, _PLAIN_SWEEPS = 64, 8
_HEADROOM = 2**500  # the largest advantage becomes this, so that far smaller ones are still doubles
_HOPELESS = -(2.0**900)


class Advantages(NamedTuple):
    """`choices[i]` has about `sizes[i] * unit`. They are lists with fractions, or NumPy's arrays."""

    choices: Any
    sizes: Any
    unit: mpq


def scaled_advantages(arena: Arena, parts: Sequence[Advantages]) -> Doubles:
    """By choice and in one unit, with 0 for those not named. At least one must be above 0."""
    largest = max(_exact(_largest(part.sizes)) * part.unit for part in parts if len(part.sizes))
    scaled = zero_doubles(arena.choice_count)
    for choices, sizes, unit in parts:
        factor = unit * _HEADROOM / largest
        if isinstance(sizes, list) or sizes.dtype == object:
            for choice, size in zip(choices, sizes, strict=True):
                scaled[choice] = max(_HOPELESS, as_float(size * factor))
        else:
            import numpy as np

            with np.errstate(over="ignore"):
                np.asarray(scaled)[choices] = np.maximum(_HOPELESS, sizes * as_float(factor))
    return scaled


class Suggester:
    """Its policies surely leave the open states."""

    def __init__(self, arena: Arena, regions: Regions) -> None:
        self.arena, self.regions, self.components = arena, regions, arena.components(regions.open)

    def first(self, objective: Objective) -> Indices:
        """By value iteration from 0."""
        amounts, regions = objective.float_amounts, self.regions
        values = array("d", map(amounts.__getitem__, regions.settled_ids))
        return self._swept(regions.policy, objective.gain_ids, amounts, False, values)

    def refined(self, policy: Indices, advantages: Doubles) -> Indices:
        """By value iteration on what can be gained over this policy.

        That is the same game with the advantages as its rewards, so doubles see gains of any smallness.
        """
        return self._swept(policy, self._each_choice, advantages, True, zero_doubles(self.arena.size))

    @cached_property
    def _each_choice(self) -> Indices:
        return array("i", range(self.arena.choice_count))

    def _swept(
        self, policy: Indices, gain_ids: Indices, gains: Doubles, are_advantages: bool, values: Doubles
    ) -> Indices:
        arena, regions, policy = self.arena, self.regions, policy[:]
        arena.kernel(doubles.sweep)(
            *arena.graph, arena.model.chance_ids, arena.float_chances, gain_ids, gains, are_advantages,
            arena.choosers, regions.usable, *self.components,
            _COMPILED_SWEEPS if arena.is_large else _PLAIN_SWEEPS, _NOISE, values, policy,
        )  # fmt: skip
        make_proper(arena, regions, policy, regions.usable)
        return policy


def _largest(sizes: Any) -> Any:
    return max(sizes) if isinstance(sizes, list) else sizes.max()


def _exact(size: Any) -> mpq:
    return mpq(*size.as_integer_ratio())
