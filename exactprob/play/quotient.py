"""Exact advantages of a large game, from one unknown for each class of states of equal value.

Residues suggest the classes. Values that are constant on each and satisfy every state's equation are the true
ones, since the system has one solution. Symmetric choices then tie with no fraction built at all.
"""

from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.arrays import Array, indices, marks
from exactprob.linear import masks
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.scc import scc
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import MINIMIZER
from exactprob.play.enclosing import moves_of
from exactprob.play.evaluation import Evaluation
from exactprob.play.repeats import first_alike, paired


class _Equation(NamedTuple):
    """x[own] = the amount `gain` + the sum of chance times x[class]. The terms are sorted by class."""

    own: int
    gain: int
    terms: tuple[tuple[int, int], ...]  # a class, and the id of a chance in the quotient's builder


def lumped_advantages(evaluation: Evaluation, choices: Sequence[int]) -> list[mpq] | None:
    """None where the classes turn out wrong."""
    if (prints := evaluation.fingerprints) is None:
        return None
    arena, rivals = evaluation.arena, np.array(choices)
    owners = np.asarray(arena.owners)[rivals]
    roots = np.zeros(arena.size, bool)
    roots[owners] = roots[np.asarray(arena.model.targets)[moves_of(arena.model, rivals)[0]]] = True
    quotient = _Quotient(evaluation, evaluation.system.reachable(roots.tobytes()), prints)
    is_nontrivial = quotient.are_nontrivial(rivals)
    equations, places = quotient.equations(rivals[is_nontrivial])
    if (gains := quotient.surpluses(equations)) is None:
        return None
    signed = np.array([[gain, -gain] for gain in gains], object).reshape(-1, 2)
    is_minimizer = np.frombuffer(arena.choosers, np.uint8)[owners[is_nontrivial]] == MINIMIZER
    advantages = np.full(len(rivals), mpq(0), object)
    advantages[is_nontrivial] = signed[places, is_minimizer.astype(int)]
    return list(advantages.tolist())


class _Quotient:
    """The equation of `representatives[c]` defines class c. Those of the `others` must then hold too.

    A proper policy leaves any set of open classes. So each class has an equation that is not trivial. And if
    the defining ones never leave some set, one of the others does, which makes `_solved` meet that set.
    """

    def __init__(self, evaluation: Evaluation, needed: masks.Mask, prints: Array) -> None:
        self.evaluation, self.arena, self.builder = evaluation, evaluation.arena, ModelBuilder()
        self.policy, self.is_open = np.asarray(evaluation.policy), marks(evaluation.regions.open)
        chances, chance_id = self.arena.model.chances, self.builder.chance_id
        self._own_id = cache(lambda number: chance_id(chances[number]))
        self.classes = np.zeros(len(needed), np.int32)
        self.classes[marks(needed)] = np.unique(prints[marks(needed)], return_inverse=True)[1]
        self._class_of = indices(self.classes)
        # In the order of solving, a class's first state is the likeliest to lead on without a new cycle.
        order = np.asarray(scc(*evaluation.system.rows[:2], needed, True).order)
        moving = order[self.is_open[order]]
        states = np.append(order[~self.is_open[order]], moving[self.are_nontrivial(self.policy[moving])])
        firsts = np.unique(self.classes[states], return_index=True)[1]
        self.representatives, self.others = states[firsts], np.delete(states, firsts)

    def are_nontrivial(self, choices: Array) -> Array:
        """A choice that earns nothing, is not discounted and stays in its class says only x = x."""
        model, owners = self.arena.model, np.asarray(self.arena.owners)[choices]
        moves, begins = moves_of(model, choices)
        reached, own = self.classes[np.asarray(model.targets)[moves]], self.classes[owners]
        leaves = (np.minimum.reduceat(reached, begins) != own) | (np.maximum.reduceat(reached, begins) != own)
        earns = np.asarray(self.evaluation.objective.gain_ids)[choices] != 0
        nontrivial: Array = leaves | earns | marks(self.arena.discounted)[owners]
        return nontrivial

    def equations(self, choices: Array) -> tuple[list[_Equation], Array]:
        """Those of the choices with few repeats, and the place of each choice's."""
        model, gain_ids = self.arena.model, np.asarray(self.evaluation.objective.gain_ids)
        moves, begins = moves_of(model, choices)
        heads = paired(self.classes[np.asarray(self.arena.owners)[choices]], gain_ids[choices])
        entries = paired(self.classes[np.asarray(model.targets)[moves]], np.asarray(model.chance_ids)[moves])
        kept, places = np.unique(first_alike(heads, entries, begins), return_inverse=True)
        return list(map(self._equation, choices[kept].tolist())), places

    def surpluses(self, equations: Sequence[_Equation]) -> list[mpq] | None:
        """By how much each right side exceeds its class's value. None if the classes are wrong."""
        is_open, zero = self.is_open[self.others], mpq(0)
        settled = self.others[~is_open]
        paid = zip(self.classes[settled].tolist(), self._settled_ids[settled].tolist(), strict=True)
        others = {_Equation(own, gain, ()) for own, gain in set(paid)}
        others.update(self.equations(self.policy[self.others[is_open]])[0])
        fresh = [each for each in others.union(equations) if each != self._defining(each.own)]
        values = self._solved(to for each in fresh for to in (each.own, *dict(each.terms)))
        if values is None:
            return None
        amounts, chances = self.evaluation.objective.amounts, self.builder.chances
        found = {
            each: sum((chances[chance] * values[to] for to, chance in each.terms), amounts[each.gain])
            - values[each.own]
            for each in fresh
        }
        return None if any(map(found.get, others)) else [found.get(each, zero) for each in equations]

    @property
    def _settled_ids(self) -> Array:
        return np.asarray(self.evaluation.regions.settled_ids)

    def _solved(self, classes: Iterable[int]) -> dict[int, mpq] | None:
        """From only the equations that those classes lead to. None unless these have one solution."""
        order, builder, ids = list(dict.fromkeys(classes)), self.builder, array("i")
        rows, wanted = {own: row for row, own in enumerate(order)}, len(order)
        for own in order:
            _, gain, terms = self._defining(own)
            for to, _ in terms:
                if rows.setdefault(to, len(order)) == len(order):
                    order.append(to)
            builder.add_choice([rows[to] for to, _ in terms], [chance for _, chance in terms])
            ids.append(gain)
        system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
        states = self.representatives[order]
        if 0 in system.leading_to((~self.is_open[states] | marks(self.arena.discounted)[states]).tobytes()):
            return None
        gains = Amounts(ids, self.evaluation.objective.amounts, bytes(map(bool, ids)))
        values = Fractions().solve(system, gains, masks.mask_of(len(order), range(wanted)))
        return {own: values[row] for row, own in enumerate(order[:wanted])}

    def _defining(self, own: int) -> _Equation:
        state, evaluation = self.representatives.item(own), self.evaluation
        if evaluation.regions.open[state]:
            return self._equation(evaluation.policy[state])
        return _Equation(own, evaluation.regions.settled_ids[state], ())

    def _equation(self, choice: int) -> _Equation:
        """Chances into one class add up."""
        model, builder, terms = self.arena.model, self.builder, dict[int, int]()
        for move in range(model.first_move[choice], model.first_move[choice + 1]):
            to, chance = self._class_of[model.targets[move]], self._own_id(model.chance_ids[move])
            if to in terms:
                chance = builder.chance_id(builder.chances[terms[to]] + builder.chances[chance])
            terms[to] = chance
        own = self._class_of[self.arena.owners[choice]]
        return _Equation(own, self.evaluation.objective.gain_ids[choice], tuple(sorted(terms.items())))
