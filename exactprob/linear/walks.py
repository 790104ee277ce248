"""Taking many steps: exactly, modulo a prime, or in fixed point that rounds down."""

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from operator import mul
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import progress
from exactprob.linear.elimination import common_multiple
from exactprob.linear.graphs import routines_for
from exactprob.linear.system import Plan, System, check_fraction_bits, check_total_bits
from exactprob.model.masks import Mask, mask_of, union
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import about, brief
from exactprob.numbers.residues import LongResidue, reduce_modulo

if TYPE_CHECKING:
    from exactprob.base.arrays import Array


# What a walk is to follow, and what every way of following it offers.


_COMPILED_WORK = 1_000_000  # moves to follow; past this, a kernel repays its loading
_LEAST_REPEATED_STEPS = 8  # fewer reach so few states that plain Python is quicker
_MOVES_PER_PRODUCT = 100  # multiplications in FLINT's matrices that count as one move


class Position(NamedTuple, Generic[Scalar]):
    """By state, what is there after k steps, and at steps 0 to k - 1 in all.

    Only a true 0 may be absent. A residue of 0 is listed, since its factor may have the prime as a divisor.
    """

    spread: Mapping[int, Scalar]
    totals: Mapping[int, Scalar]


class WalkSpec:
    """A step takes the row vector v to v A, from `initial`, for up to `steps` steps.

    No entry may ever be negative or above 1. The results are right for the states in `read`, and totals
    are kept for those in `totalled`. States that matter to neither are left out. `repeats` says how
    many such walks the caller takes, which together may repay loading a kernel.
    """

    def __init__(
        self,
        system: System,
        initial: Mapping[int, Exact],
        steps: int,
        read: Mask,
        totalled: Mask | None = None,
        repeats: int = 1,
    ) -> None:
        self.totalled, self.repeats = totalled or bytes(system.size), repeats
        plan = system.plan(mask_of(system.size, initial), union(read, self.totalled))
        self.system = plan.once(_restricted) if 0 in plan.kept else system
        self.states, self.is_acyclic = plan.states, plan.is_acyclic
        self.initial = {state: amount for state, amount in initial.items() if plan.kept[state]}
        self.moves = len(self.system.rows.columns)
        # With no cycle, nothing is left after as many steps as there are states.
        self.steps = min(steps, plan.size) if plan.is_acyclic else steps

    @cached_property
    def coefficients(self) -> Mapping[int, Exact]:
        """Those in use, by id."""
        return {number: self.system.coefficients[number] for number in set(self.system.rows.ids)}

    @cached_property
    def scale(self) -> mpz:
        """The common denominator of the coefficients."""
        return common_multiple(coefficient.denominator for coefficient in self.coefficients.values())

    @property
    def stepping_work(self) -> int:
        return self.steps * max(1, self.moves)

    @property
    def squaring_work(self) -> int:
        size = len(self.states)
        return (size**3 // _MOVES_PER_PRODUCT + size**2 + 100) * self.steps.bit_length()

    @property
    def suits_a_kernel(self) -> bool:
        """A kernel looks at every state in every step, which a long path cannot afford."""
        looks = self.steps * self.system.size
        repeats = self.repeats if self.steps >= _LEAST_REPEATED_STEPS else 1
        return self.stepping_work * repeats > _COMPILED_WORK and looks <= 4 * limits.MAX_STEPPING_WORK

    def check_work(self, work: int) -> None:
        # With no cycle, most states are passed once and not at every step.
        if work > limits.MAX_STEPPING_WORK and not self.is_acyclic:
            raise LimitError(
                f"{brief(self.steps)} steps take about {about(work)} operations, "
                f"over the limit of {about(limits.MAX_STEPPING_WORK)}"
            )


def _restricted(plan: Plan) -> System:
    rows = plan.graph.rows
    return System(*routines_for(rows).restricted(rows, plan.kept, plan.kept), plan.coefficients)


class Walk(ABC, Generic[Scalar]):
    @abstractmethod
    def advance(self, steps: int) -> None: ...

    @abstractmethod
    def position(self) -> Position[Scalar]: ...

    @abstractmethod
    def sum_over(self, states: Collection[int]) -> Scalar:
        """Of the present spread."""


# Walks in plain Python, which touch only the states that hold something.


Raw = TypeVar("Raw", bound=Exact)

_SLACK_BITS = 512


class SparseWalk(Walk[Scalar], Generic[Scalar, Raw]):
    """Works on raw numbers, mostly integers, which `_number` turns into the domain's."""

    def __init__(self, spec: WalkSpec, spread: dict[int, Raw]) -> None:
        self.spec, self.spread = spec, spread
        self.totals: dict[int, Raw] = {}
        self._rows: dict[int, list[tuple[int, Raw]]] = {}

    def advance(self, steps: int) -> None:
        totalled, totals, rows = self.spec.totalled, self.totals, self._rows
        for _ in range(steps):
            if not self.spread:
                return
            for state, amount in self.spread.items():
                if totalled[state]:
                    totals[state] = totals[state] + amount if state in totals else amount
                if state not in rows:
                    rows[state] = self._row(state)
            following: dict[int, Raw] = {}
            for state, amount in self._leaving():
                for target, weight in rows[state]:
                    following[target] = following.get(target, 0) + amount * weight
            self._arrive(following)

    def position(self) -> Position[Scalar]:
        spread, totals = self.spread.items(), self.totals.items()
        return Position(
            {state: self._number(amount) for state, amount in spread},
            {state: self._number(amount) for state, amount in totals},
        )

    def sum_over(self, states: Collection[int]) -> Scalar:
        return self._number(sum(self.spread[state] for state in states if state in self.spread))

    def _leaving(self) -> Iterable[tuple[int, Raw]]:
        return self.spread.items()

    def _arrive(self, following: dict[int, Raw]) -> None:
        self.spread = following

    @abstractmethod
    def _row(self, state: int) -> list[tuple[int, Raw]]: ...

    @abstractmethod
    def _number(self, amount: Raw | int) -> Scalar: ...


class FormulaWalk(SparseWalk[Exact, Exact]):
    def __init__(self, spec: WalkSpec) -> None:
        super().__init__(spec, dict(spec.initial))

    def _row(self, state: int) -> list[tuple[int, Exact]]:
        return list(self.spec.system.moves(state))

    def _number(self, amount: Exact | int) -> Exact:
        return mpq(0) + amount


class FractionWalk(SparseWalk[mpq, mpz]):
    """Integers over one denominator, which each step multiplies by those of the rows that it leaves."""

    def __init__(self, spec: WalkSpec) -> None:
        self.denominator, spread = whole_numbers(spec.initial.items())
        super().__init__(spec, dict(spread))
        self._scales: dict[int, mpz] = {}
        self._longest = _SLACK_BITS

    def _row(self, state: int) -> list[tuple[int, mpz]]:
        self._scales[state], row = whole_numbers(list(self.spec.system.moves(state)))
        return row

    def _leaving(self) -> Iterable[tuple[int, mpz]]:
        scales = self._scales
        growth = common_multiple({scales[state] for state in self.spread})
        if growth == 1:
            return self.spread.items()
        self.denominator *= growth
        for state in self.totals:
            self.totals[state] *= growth
        return (
            (state, amount if scales[state] == growth else amount * (growth // scales[state]))
            for state, amount in self.spread.items()
        )

    def _arrive(self, following: dict[int, mpz]) -> None:
        self.spread = following
        if self.denominator.bit_length() > self._longest:
            shared = gmpy2.gcd(self.denominator, *following.values(), *self.totals.values())
            self.denominator //= shared
            for amounts in (following, self.totals):
                amounts.update({state: amount // shared for state, amount in amounts.items()})
            bits = self.denominator.bit_length()
            check_fraction_bits(bits)
            check_total_bits(bits * (len(following) + len(self.totals)))
            self._longest = 2 * bits + _SLACK_BITS

    def _number(self, amount: mpz | int) -> mpq:
        return mpq(amount, self.denominator)


def whole_numbers(fractions: Collection[tuple[int, mpq]]) -> tuple[mpz, list[tuple[int, mpz]]]:
    """The common denominator, and each key with its numerator over that."""
    common = common_multiple(value.denominator for _, value in fractions)
    return common, [(key, value.numerator * (common // value.denominator)) for key, value in fractions]


# Walks modulo a prime: step by step, or for very many steps by the linear recurrence that they follow.


class ModularWalk(Walk[LongResidue]):
    @abstractmethod
    def vector(self) -> list[int]:
        """The present spread, in the order of the walk's states."""


class SparseModularWalk(SparseWalk[LongResidue, int], ModularWalk):
    def __init__(self, spec: WalkSpec, prime: int) -> None:
        self.prime = prime
        super().__init__(spec, {state: residue_of(amount, prime) for state, amount in spec.initial.items()})

    def vector(self) -> list[int]:
        return [self.spread.get(state, 0) for state in self.spec.states]

    def _row(self, state: int) -> list[tuple[int, int]]:
        return [(target, residue_of(chance, self.prime)) for target, chance in self.spec.system.moves(state)]

    def _arrive(self, following: dict[int, int]) -> None:
        self.spread = {state: amount % self.prime for state, amount in following.items()}

    def _number(self, amount: int) -> LongResidue:
        return LongResidue(amount, mpz(self.prime))


class CompiledModularWalk(ModularWalk):
    def __init__(self, spec: WalkSpec, prime: int) -> None:
        import numpy as np

        from exactprob.linear.kernels import residues

        first, columns, ids = map(np.asarray, spec.system.rows)
        table = np.zeros(len(spec.system.coefficients), np.int64)
        table[list(spec.coefficients)] = [residue_of(each, prime) for each in spec.coefficients.values()]
        self.spread, self.totals = np.zeros((2, spec.system.size), np.int64)
        self.spread[list(spec.initial)] = [residue_of(each, prime) for each in spec.initial.values()]
        self.prime, self.states = mpz(prime), np.asarray(spec.states)
        self._follow, self.totalled = residues.follow, spec.totalled
        self._matrix = (
            first,
            columns,
            table[ids],
            residues.modulus_of(prime),
            np.frombuffer(spec.totalled, bool),
        )

    def advance(self, steps: int) -> None:
        self._follow(*self._matrix, self.spread, self.totals, steps)

    def vector(self) -> list[int]:
        return list(self.spread[self.states].tolist())

    def position(self) -> Position[LongResidue]:
        states, zero = self.states.tolist(), LongResidue(0, self.prime)
        spread, totals = (
            [LongResidue(entry, self.prime) if entry else zero for entry in part[self.states].tolist()]
            for part in (self.spread, self.totals)
        )
        return Position(
            dict(zip(states, spread, strict=True)),
            {state: total for state, total in zip(states, totals, strict=True) if self.totalled[state]},
        )

    def sum_over(self, states: Collection[int]) -> LongResidue:
        return LongResidue(sum(map(self.spread.item, states)), self.prime)


def residue_of(value: Exact, prime: int) -> int:
    residue = reduce_modulo(value, prime)
    if residue is None:
        raise ZeroDivisionError("the prime divides a denominator")
    return residue


def recurrence_work(spec: WalkSpec) -> int:
    size = len(spec.states)
    return 4 * size * (spec.moves + 2 * size) + 2_000


def by_recurrence(spec: WalkSpec, prime: int, start: Callable[[], ModularWalk]) -> Position[LongResidue]:
    """If f(A) takes the initial vector to 0, then A^k acts on it as the remainder of x^k modulo f does.

    Berlekamp and Massey's method finds f from a random projection of the walk. That may miss a factor, so
    f is checked on the whole vector.
    """
    import flint

    ring: Any = flint.fmpz_mod_poly_ctx(prime)
    size, annihilator, draw = len(spec.states), ring(1), random.Random(0)
    while True:
        projection, walk, sequence = [draw.randrange(prime) for _ in range(size)], start(), []
        with progress("stepping", 2 * size) as advance:
            for _ in range(2 * size):
                sequence.append(sum(map(mul, projection, walk.vector())) % prime)
                walk.advance(1)
                advance(1)
        found = ring.minpoly(sequence)
        annihilator *= found // found.gcd(annihilator)
        less_one = ring([-1, 1])
        power = ring([0, 1]).pow_mod(spec.steps, annihilator * less_one)
        polynomials = annihilator, power % annihilator, (power - 1) // less_one
        rest, *parts = _applied(
            [[int(each) for each in part.coeffs()] for part in polynomials], start(), size
        )
        if not any(entry % prime for entry in rest):
            spread, totals = (
                {
                    state: LongResidue(entry, mpz(prime))
                    for state, entry in zip(spec.states, part, strict=True)
                }
                for part in parts
            )
            return Position(spread, {state: totals[state] for state in totals if spec.totalled[state]})


def _applied(polynomials: list[list[int]], walk: ModularWalk, size: int) -> list[list[int]]:
    """Each polynomial of the matrix, applied to the walk's initial vector."""
    sums = [[0] * size for _ in polynomials]
    for degree in range(max(map(len, polynomials))):
        vector = walk.vector()
        for place, coefficients in enumerate(polynomials):
            if degree < len(coefficients) and (factor := coefficients[degree]):
                sums[place] = [
                    total + factor * entry for total, entry in zip(sums[place], vector, strict=True)
                ]
        walk.advance(1)
    return sums


# Walks in fixed point that always round down, with a bound on what that loses.
#
# One step loses at most three units for each move and state, and a later step never enlarges a loss.
# docs/exactness.md has the proof.


class FixedPoint:
    """The precision for a walk's results to be within 2^-accuracy, and their bounds."""

    def __init__(self, spec: WalkSpec, accuracy: int) -> None:
        self.spec = spec
        loss = 3 * (spec.moves + len(spec.states))
        self.spread_error = (spec.steps + 1) * loss
        self.total_error = (spec.steps + 1) * self.spread_error
        self.bits = accuracy + (self.total_error if 1 in spec.totalled else self.spread_error).bit_length()
        self._one = mpz(1) << self.bits

    def rounded(self, values: Mapping[int, Exact], extra_bits: int = 0) -> dict[int, int]:
        bits = self.bits + extra_bits
        return {key: int((value.numerator << bits) // value.denominator) for key, value in values.items()}

    def interval(self, units: int, error: int) -> Interval:
        return Interval(mpq(units, self._one), mpq(units + error, self._one))

    def position(self, spread: Mapping[int, int], totals: Mapping[int, int]) -> Position[Interval]:
        """A state that holds no unit may still hold something."""
        states, totalled = self.spec.states, self.spec.totalled
        empty = self.interval(0, self.spread_error)
        return Position(
            {s: self.interval(spread[s], self.spread_error) if s in spread else empty for s in states},
            {s: self.interval(totals.get(s, 0), self.total_error) for s in states if totalled[s]},
        )


class SparseRoundedWalk(SparseWalk[Interval, int]):
    def __init__(self, fixed: FixedPoint) -> None:
        super().__init__(fixed.spec, fixed.rounded(fixed.spec.initial))
        self.fixed = fixed

    def position(self) -> Position[Interval]:
        return self.fixed.position(self.spread, self.totals)

    def sum_over(self, states: Collection[int]) -> Interval:
        units = sum(self.spread.get(state, 0) for state in states)
        return self.fixed.interval(units, len(states) * self.fixed.spread_error)

    def _row(self, state: int) -> list[tuple[int, int]]:
        return list(self.fixed.rounded(dict(self.spec.system.moves(state))).items())

    def _arrive(self, following: dict[int, int]) -> None:
        bits = self.fixed.bits
        self.spread = {state: kept for state, amount in following.items() if (kept := amount >> bits)}

    def _number(self, amount: int) -> Interval:
        return self.fixed.interval(amount, self.fixed.spread_error)


class CompiledRoundedWalk(Walk[Interval]):
    def __init__(self, fixed: FixedPoint) -> None:
        import numpy as np

        from exactprob.linear.kernels.rounded import LIMB_BITS, follow

        spec, self.fixed, self._follow, self._limb_bits = fixed.spec, fixed, follow, LIMB_BITS
        # With a limb more and a few bits, all that the kernel leaves out of a product is under one unit.
        limbs = (fixed.bits + fixed.bits.bit_length() + 2) // LIMB_BITS + 3
        self._extra_bits = (limbs - 1) * LIMB_BITS - fixed.bits

        def in_limbs(count: int, values: Mapping[int, Exact]) -> Any:
            table = np.zeros((count, limbs), np.int64)
            numbers = np.array(list(fixed.rounded(values, self._extra_bits).values()), object)
            for limb in range(limbs):
                table[list(values), limb] = numbers >> (limbs - 1 - limb) * LIMB_BITS & (1 << LIMB_BITS) - 1
            return table

        chances = in_limbs(len(spec.system.coefficients), spec.coefficients)
        self._matrix = *map(np.asarray, spec.system.rows), chances, np.frombuffer(spec.totalled, bool)
        self.spread = in_limbs(spec.system.size, spec.initial)
        self.totals = np.zeros_like(self.spread)

    def advance(self, steps: int) -> None:
        self._follow(*self._matrix, self.spread, self.totals, steps)

    def position(self) -> Position[Interval]:
        return self.fixed.position(self._by_state(self.spread), self._by_state(self.totals))

    def sum_over(self, states: Collection[int]) -> Interval:
        units = self._units(self.spread[list(states)].sum(axis=0).tolist())
        return self.fixed.interval(units, len(states) * self.fixed.spread_error)

    def _by_state(self, numbers: "Array") -> dict[int, int]:
        states = (numbers != 0).sum(axis=1).nonzero()[0]
        return dict(zip(states.tolist(), self._units(numbers[states].T.astype(object)).tolist(), strict=True))

    def _units(self, limbs: Any) -> Any:
        """Of one number's limbs, or of an array for each limb."""
        number = 0
        for limb in limbs:
            number = (number << self._limb_bits) + limb
        return number >> self._extra_bits
