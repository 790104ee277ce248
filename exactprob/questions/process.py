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
from exactprob.model.copies import doubled
from exactprob.model.model import Distribution, Model
from exactprob.model.ranges import expanded
from exactprob.model.states import State, mention, state_name
from exactprob.model.tables import longest_denominator
from exactprob.questions.defaults import check_start

# Up to these, even a fraction takes only milliseconds.
_LIGHT_MOVES = 1_500
_LIGHT_BITS = 20_000
_LIGHT_STEPPING = 50_000
_MOST_KEPT_SYSTEMS = 2


@dataclass(frozen=True, eq=False)
class Process:
    """With a `condition`, only those games of `parent` count that reach it. They are played to their end.

    `met` has the states in which every condition is met, and no move leaves them. Unless the condition
    is on endings, that takes a second copy of the parent's states.

    The chances stay those of the model, less the moves that miss the condition. `HTransform` makes up for it.
    """

    model: Model
    starts: Sequence[Distribution]
    is_by_start: bool  # whether answers are keyed by their start, which is then a single state
    parent: "Process | None" = None
    condition: frozenset[int] = frozenset()  # in the parent's numbers
    met: frozenset[int] = frozenset()

    @staticmethod
    def of(model: Model) -> "Process":
        return Process(model, model.starts, len(model.starts) > 1)

    def __reduce__(self) -> tuple[object, ...]:
        return Process, (self.model, self.starts, self.is_by_start, self.parent, self.condition, self.met)

    @property
    def size(self) -> int:
        return len(self.model.states)

    @cached_property
    def possible(self) -> Mask:
        """The states from which every condition can still be met."""
        if self.parent is None:
            return masks.everything(self.size)
        return self._whole.leading_to(self.mask(self.met))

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

    @cached_property
    def originals(self) -> Mask:
        """The shown states, each once however many of its copies are."""
        if self.model.original is None:
            return self.shown
        return self.mask(map(self.model.original_of, masks.members(self.shown)))

    @property
    def names(self) -> Sequence[State]:
        """The states, under names that tell their copies apart."""
        if self.parent is None or self.model.original is None:
            return self.model.states
        names = self.parent.names
        if self.size == self.parent.size:
            return names
        after = " or ".join(dict.fromkeys(state_name(self.model.states[s]) for s in sorted(self.condition)))
        later = (
            name if state in self.condition else f"{state_name(name)} (after {after})"
            for state, name in enumerate(names)
        )
        return [*names, *later]

    @property
    def expanded(self) -> "Process":
        """With each `Between` written out. The shown states keep their numbers."""
        return self._expanded if self.model.has_hidden else self

    @cached_property
    def endings(self) -> frozenset[int]:
        return self.model.endings if self.parent is None else self.model.endings & self.met

    @cached_property
    def system(self) -> System:
        """The moves, without those of an ending to itself."""
        return self._whole if self.parent is None else self._whole.restricted(self.possible, self.possible)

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
        if targets <= self.model.endings:
            met = targets if self.parent is None else targets & self.met
            given = Process(self.model, self.starts, self.is_by_start, self, targets, met)
            vars(given).update(_whole=self._whole)
        else:
            parent = self.expanded
            model, size = doubled(parent.model, self.starts, targets), parent.size
            met = frozenset(map(size.__add__, range(size) if self.parent is None else self.met))
            given = Process(model, model.starts, self.is_by_start, parent, targets, met)
        starts = [{state: start[state] for state in start if given.possible[state]} for start in given.starts]
        if not any(starts):
            self.check_start()
            named = " or ".join(
                list(dict.fromkeys(mention(self.model.states[s]) for s in sorted(targets)))[:3]
            )
            raise InputError(f"cannot condition on {named or 'that target'}, which the game never reaches")
        return given._started(list(filter(None, starts)), self.is_by_start, given.parent)

    def entered(self, state: int) -> int:
        """The copy of an original state in which a game starts."""
        if self.parent is None or self.model.original is None:
            return state
        state = self.parent.entered(state)
        return state + self.parent.size if self.size > self.parent.size and state in self.condition else state

    def check_start(self) -> None:
        if not self.is_by_start:
            check_start(self.model.original or self.model)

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

    def _started(
        self, starts: Sequence[Distribution], is_by_start: bool, parent: "Process | None" = None
    ) -> "Process":
        if parent is None and self.parent is not None:
            size = self.parent.size
            own = [{state % size: chance for state, chance in start.items()} for start in starts]
            parent = self.parent._started(own, is_by_start)
        started = replace(self, starts=starts, is_by_start=is_by_start, parent=parent)
        vars(started).update(
            _whole=self._whole, system=self.system, possible=self.possible, _stopped=self._stopped
        )
        return started

    @cached_property
    def _whole(self) -> System:
        """The same with no condition."""
        model = self.model
        whole = System(model.first_move, model.targets, model.chance_ids, model.chances)
        has_loops = any(map(model.successors, model.endings))
        return whole.restricted(masks.complement(self.mask(model.endings))) if has_loops else whole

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
