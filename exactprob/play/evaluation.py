"""The values of one policy in any domain, and a solved game."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import cached_property
from operator import sub
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError
from exactprob.linear.domains import Domain, Fractions
from exactprob.linear.ladder import CostEstimate, Finished, Form, Infinity, Nested, evaluate
from exactprob.linear.short_domains import Residues
from exactprob.linear.system import LongFractionError, System, Values
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.model.model import MINIMIZER, NOBODY, Distribution, Indices
from exactprob.model.states import mention
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import DIGITS_PER_BIT
from exactprob.play import kernels
from exactprob.play.arena import (
    Arena,
    Regions,
    check_proper,
    infinite_by_missing,
    make_proper,
    refuse_missing,
)
from exactprob.play.objective import Aim, Objective

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.linear.enclosure import Enclosure
    from exactprob.play.screening import FloatBounds


# The values of one policy, in any domain. The linear layer solves them.


FINGERPRINT_PRIME = 2**50 - 27

_MOST_NARROW_SOLVES = 2  # in one domain; a caller who asks for more states will probably ask for all
_MOST_KEPT_DOMAINS = 4


class Evaluation:
    """The policy must be proper. States with no finite value count as 0."""

    def __init__(self, arena: Arena, objective: Objective, regions: Regions, policy: Indices) -> None:
        self.arena, self.objective, self.regions, self.policy = arena, objective, regions, policy
        self.system = System(
            *arena.rows(policy, regions.open, arena.model), arena.model.chances, arena.is_large
        )
        ids, paid = regions.settled_ids[:], bytearray(arena.size)
        arena.kernel(kernels.gather_gains)(objective.gain_ids, policy, regions.open, ids, paid)
        self.gains = Column(ids, objective.amounts, bytes(paid))
        self.cost = CostEstimate(not arena.is_large, arena.fraction_bits)
        self._solved: dict[Hashable, tuple[Mask, Values[Any]]] = {}
        self._solves: Counter[Hashable] = Counter()
        self._all_fractions_fit = True
        self._enclosed: tuple[int, Enclosure | None] = 0, None

    def __reduce__(self) -> tuple[object, ...]:
        return Evaluation, (self.arena, self.objective, self.regions, self.policy)

    @cached_property
    def estimate(self) -> "FloatBounds | None":
        """All values in doubles with proved errors, for a large game that doubles can solve."""
        if not self.arena.is_large or 1 not in self.regions.open:
            return None
        from exactprob.play.screening import estimated

        return estimated(self)

    @cached_property
    def fingerprints(self) -> "Array | None":
        """All values modulo a prime, or None if it divides a divisor."""
        try:
            return Residues(FINGERPRINT_PRIME).solve_all(self.system, self.gains)
        except ZeroDivisionError:
            return None

    def enclosure(self, bits: int) -> "Enclosure | None":
        """Bounds on all values, to at least that many bits below the largest gain."""
        from exactprob.play.screening import enclosed

        if bits > self._enclosed[0]:
            self._enclosed = bits, enclosed(self.system, self.gains, bits)
        return self._enclosed[1]

    def values(self, domain: Domain[Scalar], states: Collection[int]) -> Values[Scalar]:
        """At least those of the states. They are kept, so asking state by state takes no quadratic time."""
        key = (type(domain), *(getattr(domain, name, None) for name in ("prime", "precision", "bits")))
        if key in self._solved and all(map(self._solved[key][0].__getitem__, states)):
            return self._solved[key][1]
        self._solves[key] += 1
        is_exact = isinstance(domain, Fractions)
        is_wide = self._solves[key] > _MOST_NARROW_SOLVES and (self._all_fractions_fit or not is_exact)
        wanted = self.arena.everywhere if is_wide else masks.mask_of(self.arena.size, states)
        try:
            values = domain.solve(self.system, self.gains, wanted)
        except LongFractionError:
            if not is_wide or not is_exact:
                raise
            self._all_fractions_fit = False
            return self.values(domain, states)
        if is_exact and states:
            sample: mpq = values[min(states)]
            digits = sample.denominator.bit_length() * DIGITS_PER_BIT * self.arena.size
            self._all_fractions_fit &= 4 * digits < limits.MAX_TOTAL_DIGITS
        if len(self._solved) >= _MOST_KEPT_DOMAINS:
            del self._solved[next(iter(self._solved))]
        self._solved[key] = wanted, values
        return values

    def choice_values(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        """What each choice is worth if the policy is followed afterwards."""
        return self._worths(domain, choices, self._table(domain, choices))

    def advantages(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        """How much its chooser gains by taking each choice once."""
        owners, choosers = list(map(self.arena.owners.__getitem__, choices)), self.arena.choosers
        table = self._table(domain, choices)
        return [
            table[state] - worth if choosers[state] == MINIMIZER else worth - table[state]
            for state, worth in zip(owners, self._worths(domain, choices, table), strict=True)
        ]

    def _table(self, domain: Domain[Scalar], choices: Collection[int]) -> dict[int, Scalar]:
        """The values of the choices' states and of their successors."""
        first, targets = self.arena.model.first_move, self.arena.model.targets
        states = set(map(self.arena.owners.__getitem__, choices))
        for choice in choices:
            states.update(targets[first[choice] : first[choice + 1]])
        values = self.values(domain, states)
        return {state: values[state] for state in states}

    def _worths(
        self, domain: Domain[Scalar], choices: Iterable[int], table: dict[int, Scalar]
    ) -> list[Scalar]:
        model, gain_ids = self.arena.model, self.objective.gain_ids
        first, targets, chance_ids = model.first_move, model.targets, model.chance_ids
        chances, gains = _Embedded(domain, model.chances), _Embedded(domain, self.objective.amounts)
        worths = []
        for choice in choices:
            total = gains[gain_ids[choice]]
            for move in range(first[choice], first[choice + 1]):
                total = total + chances[chance_ids[move]] * table[targets[move]]
            worths.append(total)
        return worths


class _Embedded(dict[int, Scalar]):
    """Only what is used is embedded, since another number may have no residue."""

    def __init__(self, domain: Domain[Scalar], numbers: Sequence[Exact]) -> None:
        self._embed, self._numbers = domain.embed, numbers

    def __missing__(self, place: int) -> Scalar:
        self[place] = self._embed(self._numbers[place])
        return self[place]


# A solved game, by the numbers of its states and choices.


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
