"""Comparing all the choices of a large game at once, in arrays. docs/exactness-of-play.md has the proofs."""

from array import array
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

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
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, mask_of
from exactprob.model.model import MINIMIZER, Indices, ModelBuilder
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.numbers.rationals import frexp
from exactprob.play import kernels
from exactprob.play.arena import Regions
from exactprob.play.objective import Doubles
from exactprob.questions.estimates import as_float

Candidates: TypeAlias = tuple[list[int], list[Interval]]  # those whose number may be largest, and its bounds

_PRIME = 2**50 - 27
_ESTIMATE_BITS = (56, 160)  # of the values, below the largest gain
_FIRST_BITS = 160
_MOST_BOUND_BITS = 5 * 10**9  # in the bounds on all states
_AUDIT_BITS = 96  # enough for four digits of an error in a double's last place
_GRID_BITS = 160  # below the largest float; differences are taken between integers on that grid
_CLEAR_GAIN = 2**12  # times its radius
_SHARP = 2.0**-40
_LARGEST = 2**900  # in units; a larger middle or radius might be no double
_MOST_SHIFTS = 4


class FloatBounds(NamedTuple):
    """The i-th number, divided by 2^exponents[i], is within `radii[i]` of `middles[i]`."""

    middles: Array
    radii: Array
    exponents: Array


class _Rows:
    """Some choices, with their moves in a row. The policy's at a settled state only gains the payoff."""

    def __init__(self, screen: "Screen", choices: Array) -> None:
        arena, regions, first = screen.arena, screen.regions, np.asarray(screen.arena.model.first_move)
        self.owners = owners = np.asarray(arena.owners)[choices]
        self.signs = np.where(np.frombuffer(arena.choosers, np.uint8)[owners] == MINIMIZER, -1, 1)
        is_played = marks(regions.open)[owners] | (screen.policy[owners] != choices)
        gain_ids, payoff_ids = np.asarray(screen.objective.gain_ids), np.asarray(regions.settled_ids)
        self.gain_ids = np.where(is_played, gain_ids[choices], payoff_ids[owners])
        self.counts = (first[choices + 1] - first[choices]) * is_played
        self.begins = np.cumsum(self.counts) - self.counts
        moves = np.arange(self.counts.sum()) + np.repeat(first[choices] - self.begins, self.counts)
        self.targets = np.asarray(arena.model.targets)[moves]
        self.chance_ids = np.asarray(arena.model.chance_ids)[moves]


class Screen:
    """The values of the policy solve `system` for `gains`."""

    def __init__(self, regions: Regions, policy: Indices, system: System, gains: Column) -> None:
        self.arena, self.objective, self.regions = regions.arena, regions.objective, regions
        self.policy, self.system, self.gains = np.asarray(policy), system, gains
        self._enclosed: tuple[int, Enclosure | None] = 0, None

    def stages(
        self, mantissas: Doubles, exponents: "array[int]"
    ) -> Generator[Sequence[int], None, list[int]]:
        """Write down the advantages whose sign ever dearer bounds prove, and give the undecided choices."""

        def in_doubles(estimate: FloatBounds, choices: Array) -> tuple[Array, bool]:
            middles, radii, scales = self.screened(estimate, choices)
            is_decided = abs(middles) > radii
            np.asarray(mantissas)[choices], shifts = np.frexp(np.where(is_decided, middles, 0))
            np.asarray(exponents)[choices] = scales + shifts
            is_faint = np.any(middles > radii) and not np.any(middles > _CLEAR_GAIN * radii)
            return choices[~is_decided], bool(is_faint)

        rivals = self._rivals(self.regions.usable)
        close, is_faint = in_doubles(self.estimate, rivals) if self.estimate else (rivals, False)
        # Gains that barely show have many more hidden below them, and would take a round for each layer.
        if not is_faint:
            yield indices(close)
        # No bounds can decide a tie, so they are not tried where residues suggest one.
        seem_tied = self.seem_tied(close)
        ties, close = close[seem_tied], close[~seem_tied]
        for estimate in self._shifted_estimates() if len(close) else ():
            close = in_doubles(estimate, close)[0]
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
        rows, chances = _Rows(self, choices), self.arena.model.chances
        unit = found.unit / (mpz(1) << bits)  # so fine that rounding each term down loses next to nothing
        numerators = np.array([int(chance.numerator) << bits for chance in chances], object)[rows.chance_ids]
        denominators = np.array([int(chance.denominator) for chance in chances], object)[rows.chance_ids]
        gains = np.array([int(amount / unit) for amount in self.objective.amounts], object)[rows.gain_ids]
        terms = found.middles[rows.targets] * numerators // denominators
        totals = gains + np.add.reduceat(terms, rows.begins) - (found.middles[rows.owners] << bits)
        steps = found.durations[rows.owners] + np.maximum.reduceat(found.durations[rows.targets], rows.begins)
        radii = steps.astype(object) * (int(found.slack / unit) + 1) + rows.counts + 1
        return totals * rows.signs, radii, unit

    def seem_tied(self, choices: Array) -> Array:
        """For each choice, whether the residue of its advantage is 0. False where there are no residues."""
        is_zero: Array = np.zeros(len(choices), bool)
        if len(choices) and (prints := self.fingerprints) is not None:
            with suppress(ZeroDivisionError):
                rows = _Rows(self, choices)
                chances = residues_of(self.arena.model.chances, rows.chance_ids, _PRIME)
                gains = residues_of(self.objective.amounts, rows.gain_ids, _PRIME)
                values = prints[rows.targets]
                # A double has the quotient to within 1, so the remainder is small though both products wrap.
                terms = chances * values - np.rint(chances / _PRIME * values).astype(np.int64) * _PRIME
                is_zero = (gains + np.add.reduceat(terms, rows.begins) - prints[rows.owners]) % _PRIME == 0
        return is_zero

    def lumped_advantages(self, choices: Sequence[int]) -> list[mpq] | None:
        """Exact ones, from one unknown for each class of equal residues. None if the classes are wrong."""
        if self.fingerprints is None:
            return None
        rivals = np.array(choices)
        rows, roots = _Rows(self, rivals), np.zeros(self.arena.size, bool)
        roots[rows.owners] = roots[rows.targets] = True
        found = _Quotient(self, self.system.reachable(roots.tobytes()), self.fingerprints).surpluses(rivals)
        return None if found is None else list(found * rows.signs)

    def closest_choices(self, usable: Mask) -> Candidates | None:
        """For an audit: the rivals that may lose least, with bounds on their advantages."""
        if self.estimate is None:
            return None
        rivals = self._rivals(usable)
        return _candidates(rivals, self.screened(self.estimate, rivals))

    def farthest_states(self, floats: Doubles, finite: Mask) -> Candidates | None:
        """The states whose float may be farthest from the value, with bounds on the distances."""
        if (found := self.enclosure(_AUDIT_BITS)) is None:
            return None
        states = np.flatnonzero(marks(finite))
        given = np.asarray(floats)[states]
        shift = _GRID_BITS - int(np.frexp(abs(given).max(initial=1e-140))[1])
        unit, slack = found.unit * mpq(2) ** shift, as_float(found.slack * mpq(2) ** shift)
        values = found.middles[states] * int(unit.numerator) // int(unit.denominator)
        distances = abs(values - np.frompyfunc(int, 1, 1)(np.ldexp(given, shift)))
        if max(distances.max(), slack) > _LARGEST:
            return None
        middles = distances.astype(float)
        # The bounds' own error, a step of the grid for each number, and the distance's rounding.
        radii = 2 * found.durations[states] * slack + 4 + middles * 2.0**-51
        return _candidates(states, FloatBounds(middles, radii, np.array(-shift)))

    def _rivals(self, usable: Mask) -> Array:
        is_rival = marks(usable).copy()
        is_rival[self.policy] = False
        return np.flatnonzero(is_rival)

    def _shifted_estimates(self) -> Iterator[FloatBounds]:
        """The values less a payoff have the same advantages, and show what 1 - 10^-400 hides."""
        if self.objective.horizon.discount is not None:
            return
        amounts, ids, is_settled = self.gains.table, np.array(self.gains.ids), ~marks(self.regions.open)
        used, places = np.unique(ids[is_settled], return_inverse=True)
        payoffs = [amounts[number] for number in used.tolist()]
        for shift in filter(None, payoffs if len(payoffs) <= _MOST_SHIFTS else [min(payoffs), max(payoffs)]):
            lowered = [payoff - shift for payoff in payoffs]
            ids[is_settled] = np.where(np.array(lowered, bool)[places], len(amounts) + places, 0)
            gains = Column(indices(ids), [*amounts, *lowered], (ids != 0).tobytes())
            if (found := floating_bounds(self.system, gains)) is not None:
                yield _normalised(*found)


class _Equation(NamedTuple):
    """x[own] = the amount `gain` + the sum of chance times x[class]."""

    own: int
    gain: int
    terms: dict[int, mpq]


class _Quotient:
    """One choice of the policy defines each class. The equations of its `others` must then hold too.

    Values that are constant on each class and satisfy every state's equation are the true ones, since the
    system has one solution. Symmetric choices then tie with no fraction built at all.

    A proper policy leaves any set of open classes. So each class has an equation that is not trivial. And if
    the defining ones never leave some set, one of the others does, which makes `_solved` meet that set.
    """

    def __init__(self, screen: Screen, needed: Mask, classes: Array) -> None:
        self.screen, self.arena, self.classes = screen, screen.arena, classes
        is_open = marks(screen.regions.open)
        self.may_stop, self._equation = ~is_open | marks(self.arena.discounted), cache(self._written)
        # In the order of solving, a class's first state is the likeliest to lead on without a new cycle.
        order = np.asarray(scc(*screen.system.rows[:2], needed, True).order)
        states = np.append(order[~is_open[order]], order[is_open[order]])
        states = states[self._are_nontrivial(screen.policy[states])]
        names, firsts = np.unique(classes[states], return_index=True)
        self.defining = dict(zip(names.tolist(), screen.policy[states[firsts]].tolist(), strict=True))
        self.others = screen.policy[np.delete(states, firsts)]

    def surpluses(self, choices: Array) -> Array | None:
        """By how much each choice's worth exceeds its class's value. None if the classes are wrong."""
        is_nontrivial, zero = self._are_nontrivial(choices), mpq(0)
        asked, others = self._first_alike(choices[is_nontrivial]), set(self._first_alike(self.others))
        equations = {choice: self._equation(choice) for choice in others.union(asked)}
        fresh = {
            at: each for at, each in equations.items() if each != self._equation(self.defining[each.own])
        }
        values = self._solved(to for each in fresh.values() for to in (each.own, *each.terms))
        if values is None:
            return None
        amounts, surpluses = self.screen.objective.amounts, np.full(len(choices), zero, object)
        found = {
            choice: sum((chance * values[to] for to, chance in terms.items()), amounts[gain] - values[own])
            for choice, (own, gain, terms) in fresh.items()
        }
        surpluses[is_nontrivial] = [found.get(choice, zero) for choice in asked]
        return None if any(map(found.get, others)) else surpluses

    def _are_nontrivial(self, choices: Array) -> Array:
        """A choice that earns nothing, surely goes on and stays in its class says only x = x."""
        rows = _Rows(self.screen, choices)
        leaves = self.classes[rows.targets] != np.repeat(self.classes[rows.owners], rows.counts)
        nontrivial: Array = (rows.gain_ids != 0) | self.may_stop[rows.owners]
        nontrivial[np.repeat(np.arange(len(choices)), rows.counts)[leaves]] = True
        return nontrivial

    def _first_alike(self, choices: Array) -> list[int]:
        """For each choice, the first with the same class, gain and moves by class."""
        rows = _Rows(self.screen, choices)
        heads = np.column_stack([self.classes[rows.owners], rows.gain_ids])
        moves = np.column_stack([self.classes[rows.targets], rows.chance_ids])
        pairs = np.insert(moves, rows.begins, heads, axis=0)
        ends = (np.cumsum(rows.counts + 1) * 2 * pairs.itemsize).tolist()
        keys = map(pairs.tobytes().__getitem__, map(slice, [0, *ends], ends))
        return list(map(dict[bytes, int]().setdefault, keys, choices.tolist()))

    def _solved(self, classes: Iterable[int]) -> dict[int, mpq] | None:
        """From only the equations that those classes lead to. None unless these have one solution."""
        order, builder, ids = list(dict.fromkeys(classes)), ModelBuilder(), array("i")
        rows, wanted = {own: row for row, own in enumerate(order)}, len(order)
        for own in order:
            _, gain, terms = self._equation(self.defining[own])
            for to in terms:
                if rows.setdefault(to, len(order)) == len(order):
                    order.append(to)
            builder.add_choice([rows[to] for to in terms], list(map(builder.chance_id, terms.values())))
            ids.append(gain)
        system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
        states = [self.arena.owners[self.defining[own]] for own in order]
        if 0 in system.leading_to(self.may_stop[states].tobytes()):
            return None
        gains = Column(ids, self.screen.objective.amounts)
        values = Fractions().solve(system, gains, mask_of(len(order), range(wanted)))
        return {own: values[row] for row, own in enumerate(order[:wanted])}

    def _written(self, choice: int) -> _Equation:
        """Chances into one class add up."""
        regions, state, terms = self.screen.regions, self.arena.owners[choice], dict[int, mpq]()
        if not regions.open[state] and self.screen.policy[state] == choice:
            return _Equation(self.classes.item(state), regions.settled_ids[state], terms)
        for target, chance in self.arena.model.moves(choice):
            to = self.classes.item(target)
            terms[to] = terms[to] + chance if to in terms else chance
        return _Equation(self.classes.item(state), regions.objective.gain_ids[choice], terms)


def _normalised(middles: Array, radii: Array, exponents: Array | int) -> FloatBounds:
    """With no middle or radius past 1, and with the least exponent for an exact 0."""
    sizes, shifts = np.frexp(abs(middles) + radii)
    exponents = np.where(sizes == 0, kernels.LEAST_EXPONENT, shifts.astype(np.int64) + exponents)
    return FloatBounds(np.ldexp(middles, -shifts), np.ldexp(radii, -shifts), exponents)


def _candidates(owners: Array, bounds: FloatBounds) -> Candidates | None:
    """None if a number is too large for a double. Rounding is monotone, so it can only keep more."""
    with np.errstate(all="ignore"):
        middles, radii = (np.ldexp(part, bounds.exponents.clip(-2000, 2000)) for part in bounds[:2])
        radii += 1e-320  # for what underflows
        if not np.all(abs(middles) + radii < 1e300):
            return None
    kept = np.flatnonzero(middles + radii >= (middles - radii).max(initial=-np.inf))
    exact = zip(map(mpq, middles[kept].tolist()), map(mpq, radii[kept].tolist()), strict=True)
    return owners[kept].tolist(), [Interval(middle - radius, middle + radius) for middle, radius in exact]
