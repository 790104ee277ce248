"""A solved game, by the numbers of its states and choices."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cached_property
from operator import sub

from exactprob.errors import InputError
from exactprob.linear import masks
from exactprob.linear.domains.base import Domain
from exactprob.linear.ladder import Finished, Form, Infinity, Nested, evaluate
from exactprob.linear.scalars import Scalar
from exactprob.model.model import MINIMIZER, NOBODY, Distribution, Indices
from exactprob.model.states import mention
from exactprob.play.evaluation import Evaluation
from exactprob.play.missing import infinite_by_missing, refuse_missing
from exactprob.play.objective import Aim
from exactprob.play.regions import check_proper, make_proper


class Solution:
    """No choice improves the evaluated policy, and `tied` marks all the others that do as well."""

    def __init__(self, evaluation: Evaluation, tied: Sequence[int]) -> None:
        self.evaluation, self.tied = evaluation, masks.mask_of(evaluation.arena.choice_count, tied)
        self.arena, self.objective, self.regions = evaluation.arena, evaluation.objective, evaluation.regions
        self.model = self.objective.model

    def has_turn(self, state: int) -> bool:
        """Whether a player chooses there. Nobody does at a target or an ending."""
        return bool(self.objective.moving[state]) and self.arena.choosers[state] != NOBODY

    def best_choices(self, state: int) -> list[int]:
        """Every choice that is worth the state's value, in the order given. None where it has no value."""
        if not self.has_turn(state) or self.regions.valueless[state]:
            return []
        choices, regions = self.model.choices(state), self.regions
        if regions.open[state]:
            return [each for each in choices if each == self.evaluation.policy[state] or self.tied[each]]
        if regions.infinite[state]:
            return [each for each in choices if self.infinity_of(each) is regions.infinity]
        # The value is 0 or 1, so a mean equals it only if every term does.
        return [
            each
            for each in choices
            if all(
                not regions.open[target] and regions.settled_ids[target] == regions.settled_ids[state]
                for target in self.model.successors(each)
            )
        ]

    def infinity_of(self, choice: int) -> Infinity | None:
        """A choice after which the game cannot surely end is worth the worst infinity."""
        successors, regions = self.model.successors(choice), self.regions
        if any(map(regions.valueless.__getitem__, successors)):
            return Infinity.PLUS if regions.reach_player == MINIMIZER else Infinity.MINUS
        return regions.infinity if any(map(regions.infinite.__getitem__, successors)) else None

    @cached_property
    def policy(self) -> Indices:
        """The first of tied choices, except where that would not attain the value."""
        arena, regions, policy = self.arena, self.regions, self.evaluation.policy[:]
        if 1 in self.tied:
            best = masks.union(masks.mask_of(arena.choice_count, policy), self.tied)
            best = masks.intersection(best, regions.usable)
            arena.pick_first(best, policy)
            replies = arena.choices(masks.difference(regions.open, arena.states_of(regions.reach_player)))
            make_proper(arena, regions, policy, masks.union(best, replies))
            check_proper(arena, regions, policy)
        return policy

    @cached_property
    def attained(self) -> masks.Mask:
        """The moving states whose value the policy earns."""
        moving = masks.difference(self.objective.moving, self.regions.valueless)
        return masks.difference(moving, self.regions.infinite) if self.objective.aim is Aim.TOTAL else moving

    @cached_property
    def finite(self) -> masks.Mask:
        return masks.complement(masks.union(self.regions.infinite, self.regions.valueless))

    @cached_property
    def decisions(self) -> masks.Mask:
        """The states that have a value and several choices."""
        first = self.model.first_choice
        has_several = bytes(map((1).__lt__, map(sub, first[1:], first)))
        return masks.difference(
            masks.intersection(has_several, self.objective.moving), self.regions.valueless
        )

    @cached_property
    def ties(self) -> list[int]:
        """The states with several best choices."""
        settled = masks.members(masks.difference(self.decisions, self.regions.open))
        tied = {state for state in settled if len(self.best_choices(state)) > 1}
        return sorted(tied.union(map(self.arena.owners.__getitem__, masks.members(self.tied))))

    def check_attained(self, states: Iterable[int]) -> None:
        for state in filter(
            self.regions.infinite.__getitem__, states if self.objective.aim is Aim.TOTAL else ()
        ):
            raise InputError(
                f"no strategy attains the infinite value of {mention(self.model.states[state])}: "
                "one more time round a favourable loop is always better"
            )

    def values(self, starts: Sequence[Distribution], form: Form) -> list[Nested[Finished]]:
        """The mean value of each distribution of states."""
        self.check_valued([state for start in starts for state in start])
        is_infinite = [any(map(self.regions.infinite.__getitem__, start)) for start in starts]
        wanted = {
            state for start, skip in zip(starts, is_infinite, strict=True) if not skip for state in start
        }

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            values = self.evaluation.values(domain, wanted)
            return [
                self.regions.infinity
                if skip
                else domain.total(domain.embed(chance) * values[state] for state, chance in start.items())
                for start, skip in zip(starts, is_infinite, strict=True)
            ]

        found = evaluate(compute, form, self.evaluation.cost)
        assert isinstance(found, list)
        return found

    def choice_values(self, state: int, form: Form) -> dict[Hashable, Nested[Finished]]:
        """By name, what each choice is worth with best play afterwards."""
        self.check_valued([state])
        infinities = {
            each: self.infinity_of(each) for each in self.model.choices(state) if self.has_turn(state)
        }
        finite = [each for each, infinity in infinities.items() if infinity is None]

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            worths = dict(zip(finite, self.evaluation.choice_values(domain, finite), strict=True))
            return {self.model.choice_names[each]: infinities[each] or worths[each] for each in infinities}

        found = evaluate(compute, form, self.evaluation.cost)
        assert isinstance(found, dict)
        return found

    @cached_property
    def _missed(self) -> masks.Mask:
        return infinite_by_missing(self.arena, self.objective, self.regions.infinite)

    def check_not_missed(self, states: masks.Mask) -> None:
        if (
            self.objective.aim is Aim.COST
            and (state := masks.intersection(states, self._missed).find(1)) >= 0
        ):
            refuse_missing(self.objective, state)

    def check_valued(self, states: Sequence[int]) -> None:
        for state in filter(self._missed.__getitem__, states):
            refuse_missing(self.objective, state)
        for state in filter(self.regions.valueless.__getitem__, states):
            self.objective.check_loops(masks.mask_of(self.arena.size, [state]))
            raise InputError(
                f"state {mention(self.model.states[state])} has no value: from there the game may never end"
            )
