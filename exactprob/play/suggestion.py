"""Guessing a best strategy in floating point. Nothing here is trusted."""

from array import array
from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.kernels import doubles
from exactprob.play.kernels.running import Doubles
from exactprob.play.objective import Objective
from exactprob.play.regions import Regions, make_leaving
from exactprob.simulation.estimates import as_float

_NOISE = 2.0**-46
_COMPILED_SWEEPS, _PLAIN_SWEEPS = 64, 16


def as_doubles(numbers: Sequence[mpq]) -> Doubles:
    return array("d", map(as_float, numbers))


class Suggester:
    def __init__(self, arena: Arena, objective: Objective, regions: Regions) -> None:
        self.arena, self.objective, self.regions = arena, objective, regions
        self.chances, self.amounts = as_doubles(arena.model.chances), as_doubles(objective.amounts)
        self.components = arena.components(regions.open)

    def suggest(self, strategy: Indices, values: "Doubles | None" = None) -> Indices:
        """A strategy that surely leaves the open states, by value iteration from this one and its values."""
        arena, regions, strategy = self.arena, self.regions, strategy[:]
        values = values or array("d", map(self.amounts.__getitem__, regions.settled_ids))
        arena.kernel(doubles.sweep)(
            *arena.graph, arena.model.chance_ids, self.chances, self.objective.gain_ids, self.amounts,
            arena.choosers, regions.usable, *self.components,
            _COMPILED_SWEEPS if arena.is_large else _PLAIN_SWEEPS, _NOISE, values, strategy,
        )  # fmt: skip
        make_leaving(arena, regions, strategy, regions.usable)
        return strategy
