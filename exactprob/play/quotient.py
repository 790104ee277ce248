"""Exact advantages of a large game, from one unknown for each class of states of equal value.

Residues suggest the classes. Values that are constant on each and satisfy every state's equation are the true
ones, since the system has one solution. Symmetric choices then tie with no fraction built at all.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.arrays import Array, indices, marks
from exactprob.linear import masks
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts, Values
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import MINIMIZER
from exactprob.play.enclosing import moves_of
from exactprob.play.evaluation import Evaluation
from exactprob.play.repeats import first_alike, paired

_LEAST_GAIN = 1.3  # states for each class


class _Equation(NamedTuple):
    """x[own] = the amount `gain` + the sum of chance times x[class]. The terms are sorted by class."""

    own: int
    gain: int
    terms: tuple[tuple[int, int], ...]  # a class, and the id of a chance in the quotient's builder


def lumped_advantages(evaluation: Evaluation, choices: Sequence[int]) -> list[mpq] | None:
    """None where the classes are too many to pay, or turn out wrong."""
    arena, rivals = evaluation.arena, np.array(choices)
    owners = np.asarray(arena.owners)[rivals]
    roots = np.zeros(arena.size, bool)
    roots[owners] = roots[np.asarray(arena.model.targets)[moves_of(arena.model, rivals)[0]]] = True
    needed = evaluation.system.reachable(roots.tobytes())
    if (classes := _classes(evaluation, needed)) is None:
        return None
    quotient = _Quotient(evaluation, needed, classes)
    is_nontrivial = quotient.are_nontrivial(rivals)
    equations, places = quotient.equations(rivals[is_nontrivial])
    if (gains := quotient.surpluses(equations)) is None:
        return None
    signed = np.array([[gain, -gain] for gain in gains], object).reshape(-1, 2)
    is_minimizer = np.frombuffer(arena.choosers, np.uint8)[owners[is_nontrivial]] == MINIMIZER
    advantages = np.full(len(rivals), mpq(0), object)
    advantages[is_nontrivial] = signed[places, is_minimizer.astype(int)]
    return list(advantages.tolist())


def _classes(evaluation: Evaluation, needed: masks.Mask) -> Array | None:
    """Open states by their residue, and settled ones by their amount."""
    if (prints := evaluation.fingerprints) is None:
        return None
    regions = evaluation.regions
    keys = np.where(marks(regions.open), prints, -1 - np.asarray(regions.settled_ids))
    classes = np.zeros(len(keys), np.int32)
    distinct, classes[marks(needed)] = np.unique(keys[marks(needed)], return_inverse=True)
    return classes if len(distinct) * _LEAST_GAIN <= needed.count(1) else None


class _Quotient:
    """`defining` has one equation for each class, and `others` the further ones that its states bring."""

    def __init__(self, evaluation: Evaluation, needed: masks.Mask, classes: Array) -> None:
        self.evaluation, self.classes, self.builder = evaluation, classes, ModelBuilder()
        self._own_ids = list(map(self.builder.chance_id, evaluation.arena.model.chances))
        regions, self.size = evaluation.regions, int(classes.max()) + 1
        settled = np.flatnonzero(marks(masks.difference(needed, regions.open)))
        paid = zip(classes[settled].tolist(), np.asarray(regions.settled_ids)[settled].tolist(), strict=True)
        self.defining = {own: _Equation(own, gain, ()) for own, gain in set(paid)}
        self.settled = masks.mask_of(self.size, self.defining)
        # In the order of solving, a class's first state is the likeliest to lead on without a new cycle.
        plan = evaluation.system.plan(evaluation.arena.everywhere, evaluation.gains.support)
        states = np.flatnonzero(marks(masks.intersection(needed, regions.open)))
        chosen = np.asarray(evaluation.policy)[states[np.argsort(np.asarray(plan.positions)[states])]]
        found = self.equations(chosen[self.are_nontrivial(chosen)])[0]
        self.others = {each for each in found if self.defining.setdefault(each.own, each) != each}

    def are_nontrivial(self, choices: Array) -> Array:
        """A choice that earns nothing and stays in its class says only x = x."""
        arena = self.evaluation.arena
        moves, begins = moves_of(arena.model, choices)
        reached, own = (
            self.classes[np.asarray(arena.model.targets)[moves]],
            self.classes[np.asarray(arena.owners)[choices]],
        )
        leaves = (np.minimum.reduceat(reached, begins) != own) | (np.maximum.reduceat(reached, begins) != own)
        nontrivial: Array = leaves | (np.asarray(self.evaluation.objective.gain_ids)[choices] != 0)
        return nontrivial

    def equations(self, choices: Array) -> tuple[list[_Equation], Array]:
        """Those of the choices with few repeats, in the order of meeting, and the place of each choice's."""
        arena, model = self.evaluation.arena, self.evaluation.arena.model
        moves, begins = moves_of(model, choices)
        reached, ids = self.classes[np.asarray(model.targets)[moves]], np.asarray(model.chance_ids)[moves]
        own, gains = (
            self.classes[np.asarray(arena.owners)[choices]],
            np.asarray(self.evaluation.objective.gain_ids)[choices],
        )
        kept, places = np.unique(
            first_alike(paired(own, gains), paired(reached, ids), begins), return_inverse=True
        )
        ends = np.append(begins[1:], len(moves))[kept].tolist()
        rows = zip(
            own[kept].tolist(), gains[kept].tolist(), map(slice, begins[kept].tolist(), ends), strict=True
        )
        classes, chances = indices(reached), indices(ids)
        return [
            _Equation(own, gain, self._merged(classes[row], chances[row])) for own, gain, row in rows
        ], places

    def surpluses(self, equations: Sequence[_Equation]) -> list[mpq] | None:
        """By how much each right side exceeds its class's value. None if the classes are wrong."""
        defining, zero = self.defining, mpq(0)
        fresh = {each for each in equations if each != defining.get(each.own)} | self.others
        if (values := self._solved(fresh)) is None:
            return None
        amounts, chances = self.evaluation.objective.amounts, self.builder.chances
        found = {
            each: sum((chances[chance] * values[to] for to, chance in each.terms), amounts[each.gain])
            - values[each.own]
            for each in fresh
        }
        return (
            None
            if any(map(found.__getitem__, self.others))
            else [found.get(each, zero) for each in equations]
        )

    def _solved(self, equations: Iterable[_Equation]) -> Values[mpq] | None:
        """The values that the equations mention. None unless the defining equations have one solution."""
        if len(self.defining) < self.size:
            return None
        builder, rows = self.builder, [self.defining[own] for own in range(self.size)]
        for row in rows:
            builder.add_choice([to for to, _ in row.terms], [chance for _, chance in row.terms])
        system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
        if 0 in system.leading_to(self.settled):
            return None
        mentioned = (to for each in equations for to in (each.own, *dict(each.terms)))
        ids = array("i", [row.gain for row in rows])
        gains = Amounts(ids, self.evaluation.objective.amounts, bytes(map(bool, ids)))
        return Fractions().solve(system, gains, masks.mask_of(self.size, mentioned))

    def _merged(self, classes: Sequence[int], chance_ids: Sequence[int]) -> tuple[tuple[int, int], ...]:
        """The terms of one choice's moves. Chances into one class add up."""
        terms, own_ids, builder = dict[int, int](), self._own_ids, self.builder
        for to, chance in zip(classes, chance_ids, strict=True):
            if to in terms:
                terms[to] = builder.chance_id(builder.chances[terms[to]] + builder.chances[own_ids[chance]])
            else:
                terms[to] = own_ids[chance]
        return tuple(sorted(terms.items()))
