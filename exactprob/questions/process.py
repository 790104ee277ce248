"""A chain as its questions see it: a model with its starts, and perhaps conditioned on reaching targets."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.masks import Mask
from exactprob.linear.system import System
from exactprob.model.model import Distribution, Model
from exactprob.model.ranges import expanded
from exactprob.model.states import State, mention
from exactprob.model.tables import longest_denominator

# Up to these, even a fraction takes only milliseconds.
_LIGHT_MOVES = 1_500
_LIGHT_BITS = 20_000
_LIGHT_STEPPING = 50_000
_MOST_KEPT_SYSTEMS = 2


@dataclass(frozen=True, eq=False)
class Process:
    """With a `condition`, only those games of `parent` count that reach it, and they end there.

    The chances stay those of the model, less the moves that miss the condition. `HTransform` makes up for it.
    """

    model: Model
    starts: Sequence[Distribution]
    is_by_start: bool  # whether answers are keyed by their start, which is then a single state
    parent: "Process | None" = None
    condition: frozenset[int] = frozenset()

    @staticmethod
    def of(model: Model) -> "Process":
        return Process(model, model.starts, len(model.starts) > 1)

    def __reduce__(self) -> tuple[object, ...]:
        return Process, (self.model, self.starts, self.is_by_start, self.parent, self.condition)

    @property
    def size(self) -> int:
        return len(self.model.states)

    @cached_property
    def possible(self) -> Mask:
        """The states from which every condition can still be met."""
        if self.parent is None:
            return masks.everything(self.size)
        met = masks.intersection(self.mask(self.condition), self.parent.possible)
        return self.parent.stopped_at(self.condition).leading_to(met)

    @cached_property
    def present(self) -> Mask:
        """The chain's states: under a condition those that it can reach, and else all."""
        return self.possible if self.parent is None else self.system.reachable(self.start_mask)

    @cached_property
    def shown(self) -> Mask:
        """Those present that are not the hidden states of a `Between`. Only these take a step."""
        return (
            masks.intersection(self.present, self.model.shown_mask) if self.model.has_hidden else self.present
        )

    @property
    def expanded(self) -> "Process":
        """With each `Between` written out. The shown states keep their numbers."""
        return self._expanded if self.model.has_hidden else self

    @cached_property
    def endings(self) -> frozenset[int]:
        if self.parent is None:
            return self.model.endings
        return frozenset(state for state in self.condition if self.possible[state])

    @cached_property
    def system(self) -> System:
        """The moves, without those of an ending to itself."""
        if self.parent is not None:
            return self.parent.stopped_at(self.condition).restricted(self.possible, self.possible)
        model = self.model
        whole = System(model.first_move, model.targets, model.chance_ids, model.chances)
        has_loops = any(map(model.successors, model.endings))
        return whole.restricted(masks.complement(self.mask(model.endings))) if has_loops else whole

    @cached_property
    def trapped(self) -> Mask:
        """The states that lead to no absorbing state."""
        return masks.difference(self.present, self.system.leading_to(self.mask(self.endings)))

    @cached_property
    def start_mask(self) -> Mask:
        return self.mask(state for start in self.starts for state in start)

    def mask(self, states: Iterable[int]) -> Mask:
        return masks.mask_of(self.size, states)

    def moving(self, stops: frozenset[int]) -> Mask:
        """The states that take a step before the stops."""
        return masks.difference(self.shown, self.mask(stops))

    def stops(self, targets: frozenset[int] | None) -> frozenset[int]:
        """The targets that can count, or with none the endings."""
        if targets is None:
            return self.endings
        return targets if self.parent is None else frozenset(filter(self.possible.__getitem__, targets))

    def stopped_at(self, stops: frozenset[int]) -> System:
        """The moves of a game that also ends at the stops."""
        moving, kept = stops - self.endings, self._stopped
        if not moving:
            return self.system
        if moving not in kept:
            if len(kept) == _MOST_KEPT_SYSTEMS:
                del kept[next(iter(kept))]
            kept[moving] = self.system.restricted(masks.complement(self.mask(moving)))
        return kept[moving]

    def given(self, targets: frozenset[int]) -> "Process":
        possible = Process(self.model, self.starts, self.is_by_start, self, targets).possible
        starts = [{state: start[state] for state in start if possible[state]} for start in self.starts]
        if not any(starts):
            named = " or ".join(mention(self.model.states[state]) for state in sorted(targets)[:3])
            raise InputError(f"cannot condition on {named or 'that target'}, which the game never reaches")
        return Process(self.model, list(filter(None, starts)), self.is_by_start, self, targets)

    def from_states(self, states: Iterable[int]) -> "Process":
        one = mpq(1)
        return self._started([{state: one} for state in states], is_by_start=True)

    def from_start(self, start: Distribution) -> "Process":
        return self._started([start], is_by_start=False)

    def start_state(self, start: Distribution) -> State:
        return self.model.states[next(iter(start))]

    def cost(
        self,
        steps: int = 0,
        formulas: Sequence[Formula] = (),
        discount: mpq | None = None,
        unfolded: tuple[int, int] | None = None,
    ) -> CostEstimate:
        """For a question that takes that many steps, and has those formulas of its own.

        `unfolded` counts the states and moves of a system that it solves in place of the chain's.
        """
        size, moves = unfolded or (self.size, len(self.model.targets))
        bits = self._longest_chance + (0 if discount is None else discount.denominator.bit_length())
        fraction_bits = (size + steps * min(len(self.model.chances), 64)) * bits
        is_light = moves <= _LIGHT_MOVES and fraction_bits <= _LIGHT_BITS and steps * moves <= _LIGHT_STEPPING
        return CostEstimate(is_light, fraction_bits, bool(self.model.formulas or formulas))

    def _started(self, starts: Sequence[Distribution], is_by_start: bool) -> "Process":
        parent = self.parent and self.parent._started(starts, is_by_start)
        started = replace(self, starts=starts, is_by_start=is_by_start, parent=parent)
        vars(started).update(system=self.system, possible=self.possible, _stopped=self._stopped)
        return started

    @cached_property
    def _expanded(self) -> "Process":
        return replace(self, model=expanded(self.model), parent=self.parent and self.parent.expanded)

    @cached_property
    def _stopped(self) -> dict[frozenset[int], System]:
        return {}

    @cached_property
    def _longest_chance(self) -> int:
        return longest_denominator(self.model.chances)


def scaled(system: System, factor: Exact) -> System:
    """With every step weighted by the factor."""
    return System(*system.rows, [chance * factor if chance else chance for chance in system.coefficients])
