"""Comparing all the choices of a large game at once, in arrays. docs/exactness-of-play.md has the proofs."""

from array import array
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.arrays import Array, indices, marks
from exactprob.linear.compiled_arithmetics import floating_bounds
from exactprob.linear.domains import Fractions
from exactprob.linear.enclosure import Enclosure, enclosed
from exactprob.linear.factorization import residues_of
from exactprob.linear.graphs import scc
from exactprob.linear.short_domains import Residues
from exactprob.linear.system import System
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.model import MINIMIZER, Indices, Model, ModelBuilder
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.numbers.rationals import frexp
from exactprob.play import kernels
from exactprob.play.arena import Arena, Regions
from exactprob.play.objective import Doubles, Objective
from exactprob.questions.estimates import as_float

_PRIME = 2**50 - 27
_ESTIMATE_BITS = (56, 160)  # of the values, below the largest gain
_FIRST_BITS = 160
_MOST_BOUND_BITS = 5 * 10**9  # in the bounds on all states
_AUDIT_BITS = 96  # enough for four digits of an error in a double's last place
_GRID_BITS = 160  # below the largest number; differences are taken between integers on that grid
_CLEAR_GAIN = 2**12  # times its radius
_SHARP = 2.0**-40
_LARGEST = 2**900  # in units; a larger middle or radius might be no double
_MOST_SHIFTS = 4


class FloatBounds(NamedTuple):
    """The i-th number, divided by 2^exponents[i], is within `radii[i]` of `middles[i]`."""

    middles: Array
    radii: Array
    exponents: Array


@dataclass(eq=False)
class Screen:
    """The values of the policy solve `system` for `gains`."""

    arena: Arena
    objective: Objective
    regions: Regions
    policy: Indices
    system: System
    gains: Column
    _enclosed: tuple[int, Enclosure | None] = 0, None

    def stages(
        self, mantissas: Doubles, exponents: "array[int]"
    ) -> Generator[Sequence[int], None, list[int]]:
        """Write down the advantages whose sign ever dearer bounds prove, and give the undecided choices."""

        def in_doubles(estimate: FloatBounds | None, choices: Array) -> tuple[Array, bool]:
            if estimate is None:
                return choices, False
            middles, radii, scales = self.screened(estimate, choices)
            is_decided = abs(middles) > radii
            np.asarray(mantissas)[choices], shifts = np.frexp(np.where(is_decided, middles, 0))
            np.asarray(exponents)[choices] = scales + shifts
            is_faint = np.any(middles > radii) and not np.any(middles > _CLEAR_GAIN * radii)
            return choices[~is_decided], bool(is_faint)

        close, is_faint = in_doubles(self.estimate, self._rivals(self.regions.usable))
        # Gains that barely show have many more hidden below them, and would take a round for each layer.
        if not is_faint:
            yield indices(close)
        # No bounds can decide a tie, so they are not tried where residues suggest one.
        seem_tied = self.seem_tied(close)
        ties, close = close[seem_tied], close[~seem_tied]
        for shift in self._shifts() if len(close) else ():
            close = in_doubles(self._shifted(shift), close)[0]
            yield indices(np.append(ties, close))
            if not len(close):
                break
        bits, most_bits = _FIRST_BITS, min(limits.MAX_BOUND_BITS, _MOST_BOUND_BITS // self.arena.size)
        while len(close) and bits <= most_bits and (found := self.enclosure(bits)):
            middles, radii, unit = self.integer_advantages(found, close, bits)
            is_decided = abs(middles) > radii
            for choice, middle in zip(close[is_decided].tolist(), middles[is_decided], strict=True):
                mantissas[choice], exponents[choice] = frexp(middle * unit)
            close, bits = close[~is_decided], 4 * bits
            yield indices(np.append(ties, close))
        if is_faint:
            yield indices(np.append(ties, close))
        return list(np.append(ties, close).tolist())

    @cached_property
    def estimate(self) -> FloatBounds | None:
        """The values by state. Where the bounds can only be absolute, very small values get more bits."""
        if (floating := floating_bounds(self.system, self.gains)) is not None:
            return _normalised(*floating)
        estimate = None
        for bits in _ESTIMATE_BITS:
            found = self.enclosure(bits)
            if found is None or max(found.slack / found.unit, abs(found.middles).max()) > _LARGEST:
                break
            unit, exponent = frexp(found.unit)
            middles = found.middles.astype(float) * unit
            # The slack is rounded up to whole units, so that it cannot underflow.
            radii = found.durations * float(-int(-found.slack // found.unit))
            estimate = _normalised(middles, radii + abs(middles) * 2.0**-51, exponent)
            if np.all(radii <= abs(middles) * _SHARP):
                break
        return estimate

    @cached_property
    def fingerprints(self) -> Array | None:
        """All values modulo a prime, or None if it divides a divisor. Equal ones prove nothing."""
        try:
            return Residues(_PRIME).solve_all(self.system, self.gains)
        except ZeroDivisionError:
            return None

    def enclosure(self, bits: int) -> Enclosure | None:
        """Bounds on all values, to that many bits below the largest gain. None where doubles fail."""
        if bits > self._enclosed[0]:
            gains, everywhere, self._enclosed = self.gains, self.arena.everywhere, (bits, None)
            plan, amounts = self.system.plan(everywhere, gains.support), list(map(Interval.of, gains.table))
            places = bits + 1 - frexp(max(map(abs, self.objective.amounts)))[1]
            with suppress(UndecidedError):
                self._enclosed = bits, enclosed(plan, gains.ids, amounts, everywhere, places)
        return self._enclosed[1]

    def screened(self, estimate: FloatBounds, choices: Array) -> FloatBounds:
        """The advantages of the choices."""
        arena, objective, model = self.arena, self.objective, self.arena.model
        screen = FloatBounds(np.zeros(len(choices)), np.zeros(len(choices)), np.zeros(len(choices), np.int64))
        arena.kernel(kernels.enclose_advantages)(
            model.first_move, model.targets, model.chance_ids, arena.float_chances,
            objective.gain_ids, objective.float_amounts, arena.choosers, arena.owners, choices,
            *estimate, *screen,
        )  # fmt: skip
        return screen

    def integer_advantages(self, found: Enclosure, choices: Array, bits: int) -> tuple[Array, Array, mpq]:
        """Their middles and radii in integers, and the unit of both."""
        arena, objective, model = self.arena, self.objective, self.arena.model
        owners = np.asarray(arena.owners)[choices]
        moves, begins = _moves_of(model, choices)
        targets, ids = np.asarray(model.targets)[moves], np.asarray(model.chance_ids)[moves]
        unit = found.unit / (mpz(1) << bits)  # so fine that rounding each term down loses next to nothing
        numerators = np.array([int(chance.numerator) << bits for chance in model.chances], object)
        denominators = np.array([int(chance.denominator) for chance in model.chances], object)
        gains = np.array([int(amount / unit) for amount in objective.amounts], object)
        totals = np.add.reduceat(found.middles[targets] * numerators[ids] // denominators[ids], begins)
        totals += gains[np.asarray(objective.gain_ids)[choices]] - (found.middles[owners] << bits)
        totals[np.frombuffer(arena.choosers, np.uint8)[owners] == MINIMIZER] *= -1
        durations = found.durations[owners] + np.maximum.reduceat(found.durations[targets], begins)
        terms = np.diff(begins, append=len(moves)) + 1
        return totals, durations.astype(object) * (int(found.slack / unit) + 1) + terms, unit

    def seem_tied(self, choices: Array) -> Array:
        """For each choice, whether the residue of its advantage is 0. False where there are no residues."""
        if not len(choices) or (prints := self.fingerprints) is None:
            return np.zeros(len(choices), bool)
        arena, objective = self.arena, self.objective
        moves, begins = _moves_of(arena.model, choices)
        try:
            chances = residues_of(arena.model.chances, np.asarray(arena.model.chance_ids)[moves], _PRIME)
            gains = residues_of(objective.amounts, np.asarray(objective.gain_ids)[choices], _PRIME)
        except ZeroDivisionError:
            return np.zeros(len(choices), bool)
        values = prints[np.asarray(arena.model.targets)[moves]]
        # A double has the quotient to within 1, so the remainder is small though both products wrap.
        terms = chances * values - np.rint(chances / _PRIME * values).astype(np.int64) * _PRIME
        totals = gains + np.add.reduceat(terms, begins) - prints[np.asarray(arena.owners)[choices]]
        is_zero: Array = totals % _PRIME == 0
        return is_zero

    def lumped_advantages(self, choices: Sequence[int]) -> list[mpq] | None:
        """Exact ones, from one unknown for each class of equal residues. None if the classes are wrong."""
        if (prints := self.fingerprints) is None:
            return None
        arena, rivals = self.arena, np.array(choices)
        owners = np.asarray(arena.owners)[rivals]
        roots = np.zeros(arena.size, bool)
        roots[owners] = roots[np.asarray(arena.model.targets)[_moves_of(arena.model, rivals)[0]]] = True
        quotient = _Quotient(self, self.system.reachable(roots.tobytes()), prints)
        is_nontrivial = quotient.are_nontrivial(rivals)
        equations, places = quotient.equations(rivals[is_nontrivial])
        if (gains := quotient.surpluses(equations)) is None:
            return None
        signed = np.array([[gain, -gain] for gain in gains], object).reshape(-1, 2)
        is_minimizer = np.frombuffer(arena.choosers, np.uint8)[owners[is_nontrivial]] == MINIMIZER
        advantages = np.full(len(rivals), mpq(0), object)
        advantages[is_nontrivial] = signed[places, is_minimizer.astype(int)]
        return list(advantages.tolist())

    def closest_choices(self, usable: masks.Mask) -> tuple[list[int], list[Interval]] | None:
        """For an audit: the rivals that may lose least, with bounds on their advantages."""
        if self.estimate is None:
            return None
        rivals = self._rivals(usable)
        middles, radii = _in_plain_doubles(self.screened(self.estimate, rivals))
        if not np.isfinite(radii).all():
            return None
        kept = _may_be_largest(middles, radii)
        return rivals[kept].tolist(), _intervals(middles[kept], radii[kept])

    def farthest_states(self, floats: Doubles, finite: masks.Mask) -> tuple[list[int], list[Interval]] | None:
        """The states whose float may be farthest from the value, with bounds on the differences."""
        if self.estimate is None or (found := self.enclosure(_AUDIT_BITS)) is None:
            return None
        states = np.flatnonzero(marks(finite))
        given = np.asarray(floats)[states]
        largest = max(1e-140, *(abs(part).max() for part in (given, *_in_plain_doubles(self.estimate))))
        if largest > 1e140:
            return None
        shift = _GRID_BITS - int(np.frexp(largest)[1])
        numerator, denominator = map(int, (found.unit * mpq(2) ** shift).as_integer_ratio())
        on_grid = np.frompyfunc(int, 1, 1)(np.ldexp(given, shift))
        middles = np.ldexp((found.middles[states] * numerator // denominator - on_grid).astype(float), -shift)
        # The bounds' own error, a step of the grid for each number, and the difference's rounding.
        radii = 2 * found.durations[states] * as_float(found.slack) + 2.0 ** (2 - shift)
        radii += abs(middles) * 2.0**-51
        kept = _may_be_largest(abs(middles), radii)
        return states[kept].tolist(), _intervals(middles[kept], radii[kept])

    def _rivals(self, usable: masks.Mask) -> Array:
        is_rival = marks(usable).copy()
        is_rival[np.asarray(self.policy)] = False
        return np.flatnonzero(is_rival)

    def _shifts(self) -> list[mpq]:
        """Payoffs that values may be very near to. A discount keeps all values away from them."""
        regions, objective = self.regions, self.objective
        if objective.horizon.discount is not None:
            return []
        used = np.flatnonzero(np.bincount(np.asarray(regions.settled_ids)[~marks(regions.open)])).tolist()
        amounts = [objective.amounts[number] for number in used]
        return list(filter(None, amounts if len(used) <= _MOST_SHIFTS else [min(amounts), max(amounts)]))

    def _shifted(self, shift: mpq) -> FloatBounds | None:
        """The values less the shift. They have the same advantages, and show what 1 - 10^-400 hides."""
        ids, table = np.array(self.gains.ids), self.gains.table
        is_settled = ~marks(self.regions.open)
        used, places = np.unique(ids[is_settled], return_inverse=True)
        lowered = [table[number] - shift for number in used.tolist()]
        ids[is_settled] = np.where(list(map(bool, lowered)), len(table) + np.arange(len(used)), 0)[places]
        gains = Column(indices(ids), [*table, *lowered], (ids != 0).tobytes())
        found = floating_bounds(self.system, gains)
        return None if found is None else _normalised(*found)


class _Equation(NamedTuple):
    """x[own] = the amount `gain` + the sum of chance times x[class]. The terms are sorted by class."""

    own: int
    gain: int
    terms: tuple[tuple[int, int], ...]  # a class, and the id of a chance in the quotient's builder


class _Quotient:
    """The equation of `representatives[c]` defines class c. Those of the `others` must then hold too.

    Values that are constant on each class and satisfy every state's equation are the true ones, since the
    system has one solution. Symmetric choices then tie with no fraction built at all.

    A proper policy leaves any set of open classes. So each class has an equation that is not trivial. And if
    the defining ones never leave some set, one of the others does, which makes `_solved` meet that set.
    """

    def __init__(self, screen: Screen, needed: masks.Mask, prints: Array) -> None:
        self.screen, self.arena, self.builder = screen, screen.arena, ModelBuilder()
        self.policy, self.is_open = np.asarray(screen.policy), marks(screen.regions.open)
        chances, chance_id = self.arena.model.chances, self.builder.chance_id
        self._own_id = cache(lambda number: chance_id(chances[number]))
        self.classes = np.zeros(len(needed), np.int32)
        self.classes[marks(needed)] = np.unique(prints[marks(needed)], return_inverse=True)[1]
        self._class_of = indices(self.classes)
        # In the order of solving, a class's first state is the likeliest to lead on without a new cycle.
        order = np.asarray(scc(*screen.system.rows[:2], needed, True).order)
        moving = order[self.is_open[order]]
        states = np.append(order[~self.is_open[order]], moving[self.are_nontrivial(self.policy[moving])])
        firsts = np.unique(self.classes[states], return_index=True)[1]
        self.representatives, self.others = states[firsts], np.delete(states, firsts)

    def are_nontrivial(self, choices: Array) -> Array:
        """A choice that earns nothing, is not discounted and stays in its class says only x = x."""
        model, owners = self.arena.model, np.asarray(self.arena.owners)[choices]
        moves, begins = _moves_of(model, choices)
        reached, own = self.classes[np.asarray(model.targets)[moves]], self.classes[owners]
        leaves = (np.minimum.reduceat(reached, begins) != own) | (np.maximum.reduceat(reached, begins) != own)
        earns = np.asarray(self.screen.objective.gain_ids)[choices] != 0
        nontrivial: Array = leaves | earns | marks(self.arena.discounted)[owners]
        return nontrivial

    def equations(self, choices: Array) -> tuple[list[_Equation], Array]:
        """Those of the choices with few repeats, and the place of each choice's."""
        model, gain_ids = self.arena.model, np.asarray(self.screen.objective.gain_ids)
        moves, begins = _moves_of(model, choices)
        heads = _paired(self.classes[np.asarray(self.arena.owners)[choices]], gain_ids[choices])
        entries = _paired(self.classes[np.asarray(model.targets)[moves]], np.asarray(model.chance_ids)[moves])
        kept, places = np.unique(first_alike(heads, entries, begins), return_inverse=True)
        return list(map(self._equation, choices[kept].tolist())), places

    def surpluses(self, equations: Sequence[_Equation]) -> list[mpq] | None:
        """By how much each right side exceeds its class's value. None if the classes are wrong."""
        is_open, zero = self.is_open[self.others], mpq(0)
        settled, settled_ids = self.others[~is_open], np.asarray(self.screen.regions.settled_ids)
        paid = zip(self.classes[settled].tolist(), settled_ids[settled].tolist(), strict=True)
        others = {_Equation(own, gain, ()) for own, gain in set(paid)}
        others.update(self.equations(self.policy[self.others[is_open]])[0])
        fresh = [each for each in others.union(equations) if each != self._defining(each.own)]
        values = self._solved(to for each in fresh for to in (each.own, *dict(each.terms)))
        if values is None:
            return None
        amounts, chances = self.screen.objective.amounts, self.builder.chances
        found = {
            each: sum((chances[chance] * values[to] for to, chance in each.terms), amounts[each.gain])
            - values[each.own]
            for each in fresh
        }
        return None if any(map(found.get, others)) else [found.get(each, zero) for each in equations]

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
        gains = Column(ids, self.screen.objective.amounts)
        values = Fractions().solve(system, gains, masks.mask_of(len(order), range(wanted)))
        return {own: values[row] for row, own in enumerate(order[:wanted])}

    def _defining(self, own: int) -> _Equation:
        state, screen = self.representatives.item(own), self.screen
        if screen.regions.open[state]:
            return self._equation(screen.policy[state])
        return _Equation(own, screen.regions.settled_ids[state], ())

    def _equation(self, choice: int) -> _Equation:
        """Chances into one class add up."""
        model, builder, terms = self.arena.model, self.builder, dict[int, int]()
        for move in range(model.first_move[choice], model.first_move[choice + 1]):
            to, chance = self._class_of[model.targets[move]], self._own_id(model.chance_ids[move])
            if to in terms:
                chance = builder.chance_id(builder.chances[terms[to]] + builder.chances[chance])
            terms[to] = chance
        own = self._class_of[self.arena.owners[choice]]
        return _Equation(own, self.screen.objective.gain_ids[choice], tuple(sorted(terms.items())))


def _moves_of(model: Model, choices: Array) -> tuple[Array, Array]:
    """The moves of all the choices in a row, and where those of each begin."""
    first = np.asarray(model.first_move)
    counts = first[choices + 1] - first[choices]
    begins = np.cumsum(counts) - counts
    return np.arange(counts.sum()) + np.repeat(first[choices] - begins, counts), begins


def _normalised(middles: Array, radii: Array, exponents: Array | int) -> FloatBounds:
    """With no middle or radius past 1, and with the least exponent for an exact 0."""
    sizes, shifts = np.frexp(abs(middles) + radii)
    exponents = np.where(sizes == 0, kernels.LEAST_EXPONENT, shifts.astype(np.int64) + exponents)
    return FloatBounds(np.ldexp(middles, -shifts), np.ldexp(radii, -shifts), exponents)


def _in_plain_doubles(bounds: FloatBounds) -> tuple[Array, Array]:
    """The radius covers what underflows, and is infinite where anything overflows."""
    with np.errstate(all="ignore"):
        middles, radii = (np.ldexp(part, bounds.exponents.clip(-2000, 2000)) for part in bounds[:2])
        return middles, np.where(abs(middles) + radii < 1e300, radii + 1e-320, np.inf)


def _may_be_largest(middles: Array, radii: Array) -> Array:
    """Rounding is monotone, so it can only keep more."""
    return np.flatnonzero(middles + radii >= (middles - radii).max(initial=-np.inf))


def _intervals(middles: Array, radii: Array) -> list[Interval]:
    exact = ([mpq(*number.as_integer_ratio()) for number in numbers.tolist()] for numbers in (middles, radii))
    return [Interval(middle - radius, middle + radius) for middle, radius in zip(*exact, strict=True)]


def _paired(first: Array, second: Array) -> Array:
    words: Array = first.astype(np.uint64) << np.uint64(32) | second.astype(np.uint64)
    return words


def first_alike(heads: Array, entries: Array, begins: Array) -> Array:
    """For each row, the first with the same head and entries. Hashes suggest it, and a miss keeps its own."""
    counts, rows = np.diff(begins, append=len(entries)), np.arange(len(heads))
    offsets = np.arange(len(entries)) - np.repeat(begins, counts)
    terms = _stirred(_stirred(entries) + offsets.astype(np.uint64))
    hashes = _stirred(heads) + np.add.reduceat(terms, begins)
    _, firsts, places = np.unique(hashes, return_index=True, return_inverse=True)
    guessed = firsts[places]
    alike = np.where((heads == heads[guessed]) & (counts == counts[guessed]), guessed, rows)
    agree = entries == entries[np.repeat(begins[alike], counts) + offsets]
    found: Array = np.where(np.logical_and.reduceat(agree, begins), alike, rows)
    return found


def _stirred(words: Array) -> Array:
    stirred: Array = (words ^ words >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9)
    stirred ^= stirred >> np.uint64(32)
    return stirred
