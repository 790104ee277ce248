"""Solving a game: doubles suggest a policy, and proved comparisons improve it until none can.

The advantage of a choice is what its chooser gains by taking it once, and following the policy afterwards.
"""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress
from operator import not_, sub
from typing import TYPE_CHECKING, Any, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError
from exactprob.base.running import paused_collector, progress
from exactprob.base.tuning import prefers
from exactprob.linear.domains import Domain, Fractions
from exactprob.linear.ladder import CostEstimate, Finished, Form, Nested, evaluate, finish
from exactprob.linear.system import LongFractionError, System, Values
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, complement, difference, intersection, mask_of, members, union
from exactprob.model.model import MINIMIZER, NOBODY, Distribution, Indices
from exactprob.model.moves import expanded
from exactprob.model.states import mention
from exactprob.numbers.fields import Scalar
from exactprob.numbers.rationals import DIGITS_PER_BIT, frexp
from exactprob.play import kernels
from exactprob.play.arena import Arena, Regions, find_regions, opponent
from exactprob.play.objective import Aim, Doubles, Objective

if TYPE_CHECKING:
    from exactprob.play.screening import Screen

_MOST_NARROW_SOLVES = 2  # in one domain; a caller who asks for more states will probably ask for all
_MOST_KEPT_DOMAINS = 4
_MOST_SUGGESTIONS = 1_000  # after these only proved switches are made, which cannot go round in circles
_NOISE = 2.0**-46
_COMPILED_SWEEPS, _PLAIN_SWEEPS = 64, 8
_HEADROOM = 500  # the largest advantage becomes 2 to this power, so that far smaller ones are still doubles


def solve(objective: Objective) -> "Solution":
    arena = Arena(objective.model, objective.horizon.discount)
    search = _Search(find_regions(arena, objective))
    with paused_collector(), progress("improving", None, unit="strategies") as advance:
        while (solution := search.take_round()) is None:
            arena.count_round()
            advance(1)
    return solution


def written_out(solution: "Solution") -> "Solution":
    """The same game solved without hidden states, for what must see every move."""
    objective, shown = solution.objective, solution.model.shown
    if not solution.model.hidden or type(solution) is not Solution:
        return solution
    model = expanded(solution.model)
    return solve(
        replace(
            objective, model=model, targets=objective.targets[:shown], moving=objective.moving[:shown],
            gain_ids=objective.gain_ids[: model.first_choice[shown]], payoff_ids=objective.payoff_ids[:shown],
        )
    )  # fmt: skip


class Evaluation:
    """The values of one proper policy, in any domain. States with no finite value count as 0."""

    def __init__(self, regions: Regions, policy: Indices) -> None:
        arena, objective = regions.arena, regions.objective
        self.arena, self.objective, self.regions, self.policy = arena, objective, regions, policy
        rows = arena.rows(policy, regions.open, arena.model)
        self.system = System(*rows, arena.model.chances, arena.is_large)
        ids, paid = regions.settled_ids[:], bytearray(arena.size)
        arena.kernel(kernels.gather_gains)(objective.gain_ids, policy, regions.open, ids, paid)
        self.gains = Column(ids, objective.amounts, bytes(paid))
        self.cost = CostEstimate(not arena.is_large, arena.fraction_bits)
        self._solved: dict[Hashable, tuple[Mask, Values[Any]]] = {}
        self._solves: Counter[Hashable] = Counter()
        self._all_fractions_fit = True

    def __reduce__(self) -> tuple[object, ...]:
        return Evaluation, (self.regions, self.policy)

    @cached_property
    def screen(self) -> "Screen | None":
        """For a large game with open states."""
        if not self.arena.is_large or 1 not in self.regions.open:
            return None
        from exactprob.play.screening import Screen

        return Screen(self.regions, self.policy, self.system, self.gains)

    def rivals(self, usable: Mask) -> list[int]:
        """The usable choices that the policy does not take."""
        return [each for each in members(usable) if self.policy[self.arena.owners[each]] != each]

    def values(self, domain: Domain[Scalar], states: Collection[int]) -> Values[Scalar]:
        """At least those of the states. They are kept, so asking state by state takes no quadratic time."""
        key = (type(domain), *(getattr(domain, name, None) for name in ("prime", "precision", "bits")))
        if key in self._solved and all(map(self._solved[key][0].__getitem__, states)):
            return self._solved[key][1]
        self._solves[key] += 1
        is_exact = isinstance(domain, Fractions)
        is_wide = self._solves[key] > _MOST_NARROW_SOLVES and (self._all_fractions_fit or not is_exact)
        wanted = self.arena.everywhere if is_wide else mask_of(self.arena.size, states)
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

    def choice_values(self, domain: Domain[Scalar], choices: Collection[int]) -> list[tuple[Scalar, Scalar]]:
        """What each choice is worth if the policy is followed afterwards, and the value of its state."""
        model, owners, gain_ids = self.arena.model, self.arena.owners, self.objective.gain_ids
        states = set(map(owners.__getitem__, choices)).union(*map(model.successors, choices))
        values = self.values(domain, states)
        table = {state: values[state] for state in states}
        # Only what is used is embedded, since another number may have no residue.
        chance = cache(lambda number: domain.embed(model.chances[number]))
        gain = cache(lambda number: domain.embed(self.objective.amounts[number]))
        worths = []
        for choice in choices:
            total = gain(gain_ids[choice])
            for move in range(model.first_move[choice], model.first_move[choice + 1]):
                total = total + chance(model.chance_ids[move]) * table[model.targets[move]]
            worths.append((total, table[owners[choice]]))
        return worths

    def advantages(self, domain: Domain[Scalar], choices: Collection[int]) -> list[Scalar]:
        owners, choosers = self.arena.owners, self.arena.choosers
        return [
            value - worth if choosers[owners[choice]] == MINIMIZER else worth - value
            for choice, (worth, value) in zip(choices, self.choice_values(domain, choices), strict=True)
        ]


class Solution:
    """No choice improves the evaluated policy, and `tied` marks all the others that do as well."""

    def __init__(self, evaluation: Evaluation, tied: Sequence[int]) -> None:
        self.evaluation, self.tied = evaluation, mask_of(evaluation.arena.choice_count, tied)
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
            return [each for each in choices if self.infinity_of(each) == regions.infinity]
        # The value is 0 or 1, so a mean equals it only if every term does.
        ids, is_open, successors = regions.settled_ids, regions.open, self.model.successors
        return [c for c in choices if all(ids[s] == ids[state] and not is_open[s] for s in successors(c))]

    def pick(self, state: int) -> int:
        return self.policy[state]

    def mix(self, state: int, form: Form) -> Any:
        """For Max and for Min, the chance of each choice that is played."""
        self.check_valued([state])
        self.check_attained([state])
        if not self.has_turn(state):
            return [{}, {}]
        pure = {self.model.choice_names[self.pick(state)]: finish(mpq(1), form)}
        return [{}, pure] if self.model.choosers[state] == MINIMIZER else [pure, {}]

    def check_pure(self, consequence: str, turn: int | None = None) -> None:
        """Refuse a simultaneous turn: that one, or any."""
        turns = self.objective.simultaneous
        if turns[state := turns.find(1) if turn is None else turn]:
            name = mention(self.model.states[state])
            raise InputError(f"both players choose at once at {name}, so {consequence}; ask for play.mix")

    def infinity_of(self, choice: int) -> float | None:
        """A choice after which the game cannot surely end is worth the worst infinity."""
        successors, regions = self.model.successors(choice), self.regions
        if any(map(regions.valueless.__getitem__, successors)):
            return math.inf if regions.reach_player == MINIMIZER else -math.inf
        return regions.infinity if any(map(regions.infinite.__getitem__, successors)) else None

    @cached_property
    def policy(self) -> Indices:
        """The first of tied choices, except where that would not attain the value."""
        arena, regions, policy = self.arena, self.regions, self.evaluation.policy[:]
        if 1 in self.tied:
            best = intersection(union(mask_of(arena.choice_count, policy), self.tied), regions.usable)
            arena.pick_first(best, policy)
            replies = arena.choices(difference(regions.open, arena.states_of(regions.reach_player)))
            regions.make_proper(policy, union(best, replies))
            regions.check_proper(policy)
        return policy

    @cached_property
    def attained(self) -> Mask:
        """The moving states whose value the policy earns."""
        moving = difference(self.objective.moving, self.regions.valueless)
        return difference(moving, self.regions.infinite) if self.objective.aim is Aim.TOTAL else moving

    @cached_property
    def finite(self) -> Mask:
        return complement(union(self.regions.infinite, self.regions.valueless))

    @cached_property
    def decisions(self) -> Mask:
        """The states that have a value and several choices."""
        first = self.model.first_choice
        has_several = bytes(map((1).__lt__, map(sub, first[1:], first)))
        return difference(intersection(has_several, self.objective.moving), self.regions.valueless)

    @cached_property
    def ties(self) -> list[int]:
        """The states with several best choices."""
        settled = members(difference(self.decisions, self.regions.open))
        tied = {state for state in settled if len(self.best_choices(state)) > 1}
        return sorted(tied.union(map(self.arena.owners.__getitem__, members(self.tied))))

    def check_attained(self, states: Iterable[int]) -> None:
        unbounded = states if self.objective.aim is Aim.TOTAL else ()
        for state in filter(self.regions.infinite.__getitem__, unbounded):
            raise InputError(
                f"no strategy attains the infinite value of {mention(self.model.states[state])}: "
                "one more time round a favourable loop is always better"
            )

    def values(self, starts: Sequence[Distribution], form: Form) -> list[Nested[Finished]]:
        """The mean value of each distribution of states."""
        self.check_valued([state for start in starts for state in start])
        finite = [not any(map(self.regions.infinite.__getitem__, start)) for start in starts]
        wanted = set().union(*compress(starts, finite))

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            values = self.evaluation.values(domain, wanted)
            return [
                domain.total(domain.embed(start[s]) * values[s] for s in start)
                if ends
                else self.regions.infinity
                for start, ends in zip(starts, finite, strict=True)
            ]

        return cast(list[Nested[Finished]], evaluate(compute, form, self.evaluation.cost))

    def choice_values(self, state: int, form: Form) -> dict[Hashable, Nested[Finished]]:
        """By name, what each choice is worth with best play afterwards."""
        self.check_valued([state])
        choices = self.model.choices(state) if self.has_turn(state) else ()
        infinities = {each: self.infinity_of(each) for each in choices}
        finite = [each for each, infinity in infinities.items() if infinity is None]

        def compute(domain: Domain[Scalar]) -> Nested[Scalar]:
            worths = dict(zip(finite, self.evaluation.choice_values(domain, finite), strict=True))
            return {self.model.choice_names[each]: infinities[each] or worths[each][0] for each in infinities}

        return cast(dict[Hashable, Nested[Finished]], evaluate(compute, form, self.evaluation.cost))

    def check_valued(self, states: Sequence[int]) -> None:
        game = (self.objective.base or self.objective).model
        for used, state in (divmod(each, game.shown) for each in states if game.layers):
            if state >= game.layers[min(used, len(game.layers) - 1)]:
                raise LimitError(
                    f"the game is too large to list, so {mention(game.states[state])} was solved only "
                    "for as many steps as play from the start can have left there"
                )
        self.regions.check_valued(states)


class Comparison:
    """Choice c has an advantage of about `mantissas[c] * 2**exponents[c]`, whose sign is proved.

    The mantissa is 0 for the policy's own choices, the unusable, the `tied`, and those not decided yet.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self.evaluation, self.arena = evaluation, evaluation.arena
        # The exponents have 64 bits, since a kernel views 32-bit integers as unsigned.
        self.mantissas = array("d", [0]) * self.arena.choice_count
        self.exponents = array("q", [0]) * self.arena.choice_count
        self.tied: list[int] = []

    def stages(self) -> Iterator[Sequence[int]]:
        """Make ever dearer comparisons, and give the undecided choices after each. The last leaves none."""
        evaluation, screen = self.evaluation, self.evaluation.screen
        if screen:
            choices = yield from screen.stages(self.mantissas, self.exponents)
        else:
            choices = evaluation.rivals(evaluation.regions.usable)
        try:
            lumped = screen and choices and screen.lumped_advantages(choices)
            advantages = lumped or evaluation.advantages(Fractions(), choices)
        except LongFractionError:
            raise too_close(evaluation.objective.model.states[self.arena.owners[choices[0]]]) from None
        self.tied = list(compress(choices, map(not_, advantages)))
        for choice, advantage in compress(zip(choices, advantages, strict=True), advantages):
            self.mantissas[choice], self.exponents[choice] = frexp(advantage)
        yield []

    def switched(self, resting: int = NOBODY) -> tuple[Indices, int]:
        """The policy with the best proved switch in each state but the resting player's, and its exponent."""
        arena, policy = self.arena, self.evaluation.policy[:]
        arguments = arena.model.first_choice, arena.choosers, resting, self.mantissas, self.exponents
        return policy, arena.kernel(kernels.switch)(*arguments, policy)


class _Search:
    """Its policy is always proper. `run` holds the policies that proved switches alone have led through."""

    def __init__(self, regions: Regions) -> None:
        self.arena, self.regions, self.policy = regions.arena, regions, regions.policy
        self.components, self.tried, self.run = self.arena.components(regions.open), set[int](), set[int]()
        if prefers("suggestions", True):
            amounts, values = regions.objective.float_amounts, array("d", [0]) * self.arena.size
            self.arena.kernel(kernels.take)(amounts, regions.settled_ids, values)
            self.policy = self._suggested(regions.policy[:], amounts, False, values)

    def take_round(self) -> Solution | None:
        """Prove that the policy is best, or else change it."""
        if (key := _key(self.policy)) in self.run:
            raise AssertionError("a proved switch led back to an earlier policy, so a comparison is wrong")
        self.tried.add(key)
        self.run.add(key)
        found = Comparison(Evaluation(self.regions, self.policy))
        for undecided in found.stages():
            if found.switched()[0] != self.policy:
                if self._change(found, undecided):
                    return None
            elif not undecided:
                self.regions.check_proper(self.policy)
                return Solution(found.evaluation, found.tied)
        raise AssertionError("a choice is better, and yet no switch was made")

    def _change(self, found: Comparison, undecided: Sequence[int]) -> bool:
        """False if that must wait for a sharper comparison."""
        regions, switched = self.regions, self._safely_switched(found, undecided)
        # Only a loop of favourable mean can make a proved switch improper.
        if regions.objective.aim is Aim.TOTAL and 1 in (
            loops := regions.improper_states(switched, regions.usable)
        ):
            self.regions, self.policy, self.run = regions.with_unbounded(loops, switched), switched, set()
            return True
        if prefers("suggestions", len(self.tried) < _MOST_SUGGESTIONS):
            guess = self._refined(found)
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

    def _refined(self, found: Comparison) -> Indices:
        """For the same game with the advantages as its rewards, where doubles see gains of any smallness."""
        arena, (policy, top) = self.arena, found.switched()
        advantages, values = array("d", [0]) * arena.choice_count, array("d", [0]) * arena.size
        arena.kernel(kernels.rescale)(found.mantissas, found.exponents, _HEADROOM - top, advantages)
        return self._suggested(policy, advantages, True, values)

    def _suggested(self, policy: Indices, gains: Doubles, are_advantages: bool, values: Doubles) -> Indices:
        """By value iteration in doubles. The guess is proper, and nothing else of it is trusted."""
        arena, usable, gain_ids = self.arena, self.regions.usable, self.regions.objective.gain_ids
        arena.kernel(kernels.sweep)(
            *arena.arrays, arena.model.chance_ids, arena.float_chances, gain_ids, gains, are_advantages,
            arena.choosers, usable, arena.leak, *self.components,
            _COMPILED_SWEEPS if arena.is_large else _PLAIN_SWEEPS, _NOISE, values, policy,
        )  # fmt: skip
        self.regions.make_proper(policy, usable)
        return policy


def too_close(state: Hashable) -> LimitError:
    cause = f"bounds cannot tell the choices at {mention(state)} apart"
    return LimitError(f"{cause}, and the fractions are past the limits")


def _key(policy: Indices) -> int:
    return hash(policy.tobytes())
