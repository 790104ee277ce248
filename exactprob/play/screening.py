"""Deciding most comparisons of a large game at once, in arrays."""

from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq, mpz

from exactprob.base.arrays import Array, indices, marks
from exactprob.linear.compiled_arithmetics import floating_bounds
from exactprob.linear.domains import Fractions
from exactprob.linear.elimination import common_multiple
from exactprob.linear.enclosure import Encloser, Enclosure
from exactprob.linear.factorization import residues_of
from exactprob.linear.graphs import scc
from exactprob.linear.system import System
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.model.model import MINIMIZER, Indices, Model, ModelBuilder
from exactprob.numbers.fields import UndecidedError
from exactprob.play import kernels
from exactprob.play.evaluation import FINGERPRINT_PRIME as _PRIME
from exactprob.play.evaluation import Evaluation
from exactprob.play.objective import split

# Finding the repeats among many rows of integers.


def paired(first: Array, second: Array) -> Array:
    words: Array = first.astype(np.uint64) << np.uint64(32) | second.astype(np.uint64)
    return words


def first_alike(heads: Array, entries: Array, begins: Array) -> Array:
    """For each row, the first with the same head and entries. Hashes suggest it, and a miss keeps its own."""
    counts, rows = np.diff(begins, append=len(entries)), np.arange(len(heads))
    offsets = np.arange(len(entries)) - np.repeat(begins, counts)
    hashes = _stirred(heads) + np.add.reduceat(
        _stirred(_stirred(entries) + offsets.astype(np.uint64)), begins
    )
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    alike = np.where(
        (heads == heads[firsts[places]]) & (counts == counts[firsts[places]]), firsts[places], rows
    )
    agree = entries == entries[np.repeat(begins[alike], counts) + offsets]
    found: Array = np.where(np.logical_and.reduceat(agree, begins), alike, rows)
    return found


def _stirred(words: Array) -> Array:
    stirred: Array = (words ^ words >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    stirred ^= stirred >> np.uint64(32)
    return stirred


# Proved bounds of any precision on all of a policy's values at once, held in arrays of integers.


_SHORT_BITS = 32


def _largest_gain(gains: Column) -> mpq:
    """The size that bits are counted from. It is 1 if there is no gain."""
    amounts: Sequence[mpq] = gains.table
    return max(map(abs, amounts)) or mpq(1)


def enclosed(system: System, gains: Column, bits: int) -> Enclosure | None:
    """Bounds by state, to that many bits below the largest gain. None where doubles fail."""
    middles, durations = np.zeros(system.size, object), np.zeros(system.size, np.int64)
    plan = system.plan(masks.everything(system.size), gains.support)
    if not plan.size:
        return Enclosure(middles, mpq(1), durations, mpq(0))
    integers, radius, scale = _as_integers(gains.table, _largest_gain(gains), 2 * bits)
    longest = max(map(abs, integers)).bit_length()
    by_row = np.array(integers, np.int64 if longest < 62 else object)[np.asarray(plan.by_row(gains.ids))]
    try:
        found = plan.once(Encloser).enclose(by_row, radius, np.arange(plan.size), bits - longest)
    except UndecidedError:
        return None
    middles[np.asarray(plan.states)], durations[np.asarray(plan.states)] = found.middles, found.durations
    return Enclosure(middles, found.unit / scale, durations, found.slack / scale)


def moves_of(model: Model, choices: Array) -> tuple[Array, Array]:
    """The moves of all the choices in a row, and where those of each begin."""
    first = np.asarray(model.first_move)
    counts = first[choices + 1] - first[choices]
    begins = np.cumsum(counts) - counts
    return np.arange(counts.sum()) + np.repeat(first[choices] - begins, counts), begins


def integer_advantages(
    evaluation: "Evaluation", found: Enclosure, choices: Array, bits: int
) -> tuple[Array, Array, mpq]:
    """Their middles and radii in integers, and the unit of both."""
    arena, objective, model = evaluation.arena, evaluation.objective, evaluation.arena.model
    owners = np.asarray(arena.owners)[choices]
    moves, begins = moves_of(model, choices)
    targets, ids = np.asarray(model.targets)[moves], np.asarray(model.chance_ids)[moves]
    unit = found.unit / (mpz(1) << bits)  # so fine that rounding each term down loses nothing that matters
    numerators = np.array([int(chance.numerator) << bits for chance in model.chances], object)
    denominators = np.array([int(chance.denominator) for chance in model.chances], object)
    gains = np.array([int(amount / unit) for amount in objective.amounts], object)
    totals = np.add.reduceat(found.middles[targets] * numerators[ids] // denominators[ids], begins)
    totals += gains[np.asarray(objective.gain_ids)[choices]] - (found.middles[owners] << bits)
    totals[np.frombuffer(arena.choosers, np.uint8)[owners] == MINIMIZER] *= -1
    durations = found.durations[owners] + np.maximum.reduceat(found.durations[targets], begins)
    radii = durations.astype(object) * (int(found.slack / unit) + 1) + (
        np.diff(begins, append=len(moves)) + 1
    )
    return totals, radii, unit


def _as_integers(amounts: Sequence[mpq], largest: mpq, bits: int) -> tuple[list[int], int, mpq]:
    """Integers, a radius and a scale such that each amount times the scale is that near to its integer."""
    denominators = {amount.denominator for amount in amounts}
    if len(denominators) < _SHORT_BITS and (multiple := common_multiple(denominators)) < 2**_SHORT_BITS:
        return [int(amount * multiple) for amount in amounts], 0, mpq(multiple)
    scale = mpq(mpz(1) << (bits + largest.denominator.bit_length()), mpz(1) << largest.numerator.bit_length())
    return [int(amount * scale) for amount in amounts], 1, scale


# A policy's values modulo one long prime. Equal residues suggest equal values, and prove nothing.


def seem_tied(evaluation: Evaluation, choices: Array) -> Array:
    """For each choice, whether the residue of its advantage is 0. False where there are no residues."""
    if not len(choices) or (prints := evaluation.fingerprints) is None:
        return np.zeros(len(choices), bool)
    arena, objective = evaluation.arena, evaluation.objective
    moves, begins = moves_of(arena.model, choices)
    try:
        chances = residues_of(arena.model.chances, np.asarray(arena.model.chance_ids)[moves], _PRIME)
        gains = residues_of(objective.amounts, np.asarray(objective.gain_ids)[choices], _PRIME)
    except ZeroDivisionError:
        return np.zeros(len(choices), bool)
    values = prints[np.asarray(arena.model.targets)[moves]]
    # A double has the quotient to within 1, so the remainder is small although both products wrap around.
    terms = chances * values - np.rint(chances / _PRIME * values).astype(np.int64) * _PRIME
    totals = gains + np.add.reduceat(terms, begins) - prints[np.asarray(arena.owners)[choices]]
    is_zero: Array = totals % _PRIME == 0
    return is_zero


_BITS = (56, 160)  # of the values, below the largest gain
_SHARP = 2.0**-40
_LARGEST = 2**900  # in units; a larger middle or radius might be no double
_MOST_SHIFTS = 4


class FloatBounds(NamedTuple):
    """The i-th number, divided by 2^exponents[i], is within `radii[i]` of `middles[i]`."""

    middles: Array
    radii: Array
    exponents: Array


def estimated(evaluation: Evaluation) -> FloatBounds | None:
    """The values by state. Where the bounds can only be absolute, very small values get more bits."""
    if (floating := floating_bounds(evaluation.system, evaluation.gains)) is not None:
        return _normalised(*floating)
    estimate = None
    for bits in _BITS:
        found = evaluation.enclosure(bits)
        if found is None or max(found.slack / found.unit, abs(found.middles).max()) > _LARGEST:
            break
        unit, exponent = split(found.unit)
        middles = found.middles.astype(float) * unit
        # The slack is rounded up to whole units, so that it cannot underflow.
        radii = found.durations * float(-int(-found.slack // found.unit))
        estimate = _normalised(middles, radii + abs(middles) * 2.0**-51, exponent)
        if np.all(radii <= abs(middles) * _SHARP):
            break
    return estimate


def shifts(evaluation: Evaluation) -> list[mpq]:
    """Payoffs that values may be very near to. A discount keeps all values away from them."""
    regions, objective = evaluation.regions, evaluation.objective
    if objective.horizon.discount is not None:
        return []
    used = np.flatnonzero(np.bincount(np.asarray(regions.settled_ids)[~marks(regions.open)])).tolist()
    amounts = [objective.amounts[number] for number in used]
    return [each for each in (amounts if len(used) <= _MOST_SHIFTS else [min(amounts), max(amounts)]) if each]


def shifted(evaluation: Evaluation, shift: mpq) -> FloatBounds | None:
    """The values less the shift. They have the same advantages, and show what 1 - 10^-400 hides."""
    ids, table = np.array(evaluation.gains.ids), evaluation.gains.table
    is_settled = ~marks(evaluation.regions.open)
    used, places = np.unique(ids[is_settled], return_inverse=True)
    lowered = [table[number] - shift for number in used.tolist()]
    ids[is_settled] = np.where(list(map(bool, lowered)), len(table) + np.arange(len(used)), 0)[places]
    gains = Column(indices(ids), [*table, *lowered], (ids != 0).tobytes())
    found = floating_bounds(evaluation.system, gains)
    return None if found is None else _normalised(*found)


def rivals(usable: Mask, policy: Indices) -> Array:
    """The usable choices that the policy does not take."""
    is_rival = marks(usable).copy()
    is_rival[np.asarray(policy)] = False
    return np.flatnonzero(is_rival)


def screened(evaluation: Evaluation, estimate: FloatBounds, choices: Array) -> FloatBounds:
    """The advantages of the choices."""
    arena, objective, model = evaluation.arena, evaluation.objective, evaluation.arena.model
    screen = FloatBounds(np.zeros(len(choices)), np.zeros(len(choices)), np.zeros(len(choices), np.int64))
    arena.kernel(kernels.enclose_advantages)(
        model.first_move, model.targets, model.chance_ids, arena.float_chances,
        objective.gain_ids, objective.float_amounts, arena.choosers, arena.owners, choices,
        *estimate, *screen,
    )  # fmt: skip
    return screen


def _normalised(middles: Array, radii: Array, exponents: Array | int) -> FloatBounds:
    """With no middle or radius past 1, and with the least exponent for an exact 0."""
    sizes, shifts = np.frexp(abs(middles) + radii)
    exponents = np.where(sizes == 0, kernels.LEAST_EXPONENT, shifts.astype(np.int64) + exponents)
    return FloatBounds(np.ldexp(middles, -shifts), np.ldexp(radii, -shifts), exponents)


# Exact advantages of a large game, from one unknown for each class of states of equal value.
#
# Residues suggest the classes. Values that are constant on each and satisfy every state's equation are the
# true ones, since the system has one solution. Symmetric choices then tie with no fraction built at all.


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
        gains = Column(ids, self.evaluation.objective.amounts, bytes(map(bool, ids)))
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
