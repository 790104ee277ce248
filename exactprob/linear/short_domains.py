"""The domains whose numbers stay short: residues, p-adic numbers and proved bounds."""

from array import array
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from gmpy2 import mpq, mpz

from exactprob.base.tuning import chooses, prefers
from exactprob.linear import substitution, walks
from exactprob.linear.domains import Domain, Fractions, Gains, WalkingDomain
from exactprob.linear.substitution import Modulo, Rounding, Substituted, UnsuitedError, substituted
from exactprob.linear.system import Plan, System, Values
from exactprob.linear.walks import FixedPoint, Modular, Position, SparseWalk, Walk, WalkSpec
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.numbers.formulas import Exact
from exactprob.numbers.residues import LongResidue, PAdic, residue_of

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.linear.factorization import ModularFactors

_LARGEST_PLAIN_COMPONENT = 60  # states; up to here, eliminating in Python beats loading the kernels
_SHORT_BITS = 64
_COMPILED_BITS = (126, 254)
_SPARE_BITS = 20  # for a value's integer part, and for the roundings along the longest way
_MOST_IN_MPFR = 500_000  # rows and entries; past this, refining in doubles is quicker
_TINY_BITS = 512
_GUARD_BITS = 4  # an operation of the kernels in B bits loses under 2^(4 - B) of its result
_MOST_STEPPED_BITS = 1022  # past this, Python's integers are as quick as a kernel


def _has_kernels(prime: int) -> bool:
    return 2 < prime < 2**63


class Residues(WalkingDomain[LongResidue]):
    """With `may_decline`, a large component that no kernel can take raises UndecidedError."""

    def __init__(self, prime: int, may_decline: bool = False) -> None:
        self.prime, self._long_prime, self.may_decline = prime, mpz(prime), may_decline
        self._factored: tuple[Plan, ModularFactors] | None = None  # the last, for further gains
        super().__init__()

    def embed(self, value: Exact) -> LongResidue:
        return LongResidue(residue_of(value, self.prime), self._long_prime)

    def advance(self, spec: WalkSpec) -> Position[LongResidue]:
        work = walks.recurrence_work(spec)
        if not prefers("recurrence", spec.stepping_work > 4 * work) or not spec.states:
            return super().advance(spec)
        spec.check_work(work)
        is_heavy = chooses("kernels", spec.moves * len(spec.states))
        return walks.by_recurrence(spec, self.prime, lambda: self._walk(spec, is_heavy))

    def _walk(self, spec: WalkSpec, is_heavy: bool | None = None) -> Walk[LongResidue]:
        if not _has_kernels(self.prime) or not (spec.suits_a_kernel if is_heavy is None else is_heavy):
            return SparseWalk(spec, Modular(self.prime))
        from exactprob.linear.compiled_arithmetics import CompiledModulo, CompiledWalk

        return CompiledWalk(spec, Modular(self.prime), CompiledModulo(self.prime))

    def _solve(self, plan: Plan, gains: Gains[LongResidue], wanted: Mask) -> Values[LongResidue]:
        if not plan.graph.rows.is_large and plan.largest <= _LARGEST_PLAIN_COMPONENT:
            return super()._solve(plan, gains, wanted)
        with suppress(UnsuitedError):
            return self._substituted(plan, gains)
        if not _has_kernels(self.prime):
            if self.may_decline and plan.largest > _LARGEST_PLAIN_COMPONENT:
                raise UndecidedError
            return super()._solve(plan, gains, wanted)
        vector = self._factored_solution(plan, gains)
        return Values(plan.kept, lambda state: LongResidue(vector.item(state), self._long_prime), self.zero)

    def solve_all(self, system: System, gains: Column) -> "Array":
        """The whole solution in an array, for a prime that has kernels."""
        from exactprob.linear.compiled_arithmetics import CompiledModulo

        plan, arithmetic = system.plan(everything(system.size), gains.support), CompiledModulo(self.prime)
        try:
            return arithmetic.integers(substituted(plan, gains, [arithmetic])[arithmetic, 0])
        except UnsuitedError:
            return self._factored_solution(plan, gains)

    def _substituted(self, plan: Plan, gains: Gains[LongResidue]) -> Values[LongResidue]:
        def solved(arithmetic: Modulo, most_effort: int | None = None) -> Values[LongResidue]:
            parts = substituted(plan, gains, [arithmetic], lambda number, *_: mpq(number.value), most_effort)

            def value(state: int) -> LongResidue:
                return LongResidue(arithmetic.read(parts[arithmetic, 0], state)[0], self._long_prime)

            return Substituted(plan.kept, value, self.zero, parts)

        if not _has_kernels(self.prime):
            return solved(Modulo(self.prime))
        if not plan.graph.is_compiled:
            with suppress(UnsuitedError):
                return solved(Modulo(self.prime), substitution.PLAIN_EFFORT)
        from exactprob.linear.compiled_arithmetics import CompiledModulo

        return solved(CompiledModulo(self.prime))

    def _factored_solution(self, plan: Plan, gains: Gains[LongResidue]) -> "Array":
        import numpy as np

        from exactprob.linear.factorization import ModularFactors, blocks_of_plan, residues_of

        blocks, prime = plan.once(blocks_of_plan), self.prime
        states, found = np.asarray(plan.states)[blocks.rows], np.zeros(len(plan.kept), np.int64)
        if isinstance(gains, Column):
            vector = residues_of(gains.table, np.asarray(memoryview(gains.ids))[states], prime)
        else:
            vector = np.array([int(gains[state]) for state in states.tolist()], np.int64)
        if not self._factored or self._factored[0] is not plan:
            loops = residues_of(plan.coefficients, np.asarray(plan.loops)[blocks.rows], prime)
            weights = residues_of(plan.coefficients, np.asarray(plan.rows.ids)[blocks.entries], prime)
            self._factored = plan, ModularFactors(blocks, (1 - loops) % prime, weights, prime)
        found[states] = self._factored[1].solve(vector)
        return found


class PAdics(Domain[PAdic]):
    """For where a divisor vanishes. Solves to `precision` digits, and steps in fractions."""

    def __init__(self, prime: int, precision: int) -> None:
        self.prime, self.precision = prime, precision
        super().__init__()

    def embed(self, value: Exact) -> PAdic:
        return PAdic.of(value, self.prime, self.precision)

    def advance(self, spec: WalkSpec) -> Position[PAdic]:
        exact = Fractions().advance(spec)
        return Position(*({state: self.embed(amount) for state, amount in part.items()} for part in exact))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[PAdic]]:
        return (list(map(self.embed, sums)) for sums in Fractions().trace(spec, groups))


class Bounds(WalkingDomain[Interval]):
    """Each solve or walk is within about 2^-bits. With `starts_exactly`, so are a trace's first steps.

    Those steps have short fractions, such as 1/2048, which may sit on a rounding boundary. Substitution
    gives that many bits of even a tiny value. Its ends are then long, so without `keeps_tiny`, which a
    divisor needs, it is only said to be tiny. Raises UndecidedError where doubles cannot solve a system.
    """

    def __init__(self, bits: int, starts_exactly: bool = False, keeps_tiny: bool = False) -> None:
        super().__init__()
        self.bits, self.starts_exactly, self.keeps_tiny = bits, starts_exactly, keeps_tiny
        self.has_dropped_tiny = self._has_walked = False
        self._deepest = 0  # the most zeros after the point of a value that substitution gave, in bits

    @property
    def may_magnify(self) -> bool:
        """Whether the error of a walk, which is in fixed point, may have been divided by a tiny value."""
        return self._has_walked and self._deepest > self.bits

    def embed(self, value: Exact) -> Interval:
        return Interval(value, value)

    def advance(self, spec: WalkSpec) -> Position[Interval]:
        if not prefers("squaring", spec.stepping_work > 10 * spec.squaring_work + 100_000) or not spec.states:
            return super().advance(spec)
        spec.check_work(spec.squaring_work)
        fixed = self._fixed_point(spec)
        parts = spec.initial, spec.coefficients
        initial, weights = ({key: fixed.encoded(value) for key, value in part.items()} for part in parts)
        return fixed.position(*walks.by_squaring(spec, initial, weights, mpz(1), fixed.bits))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Interval]]:
        spec.check_work(spec.stepping_work)
        done = 0
        if self.starts_exactly:
            exact, last = walks.FractionWalk(spec), min(spec.steps, 4 * self.bits)
            while done <= last and exact.coding.denominator.bit_length() <= self.bits:
                yield [self.embed(exact.sum_over(group)) for group in groups]
                exact.advance(1)
                done += 1
        yield from islice(super().trace(spec, groups), done, None)

    def _walk(self, spec: WalkSpec) -> Walk[Interval]:
        fixed = self._fixed_point(spec)
        # An operation then loses under a unit, even in a total of all steps or a sum of all states.
        bits = fixed.bits + max(spec.steps, len(spec.states)).bit_length() + _GUARD_BITS
        if not spec.suits_a_kernel or bits > _MOST_STEPPED_BITS:
            return SparseWalk(spec, fixed)
        from exactprob.linear.compiled_arithmetics import CompiledRounding, CompiledWalk

        down = CompiledRounding(max(126, (bits + 65) // 64 * 64 - 2), False)
        return CompiledWalk(spec, fixed, down, fixed.bits)

    def _fixed_point(self, spec: WalkSpec) -> FixedPoint:
        self._has_walked = True
        return FixedPoint(spec, self.bits)

    def _solve(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        if not chooses("rounding", plan.size):
            return super()._solve(plan, gains, wanted)
        try:
            return self._substituted(plan, gains)
        except (UnsuitedError, ZeroDivisionError):
            return self._refined(plan, gains, wanted)

    def _substituted(self, plan: Plan, gains: Gains[Interval]) -> Values[Interval]:
        def solved(kind: type[Rounding], bits: int, most_effort: int | None = None) -> Values[Interval]:
            down, up = kind(bits, False), kind(bits, True)
            parts = substituted(plan, gains, (down, up), _end_of, most_effort)
            positive, negative = ([(way, parts[way, sign]) for way in (down, up)] for sign in (1, -1))

            def value(state: int) -> Interval:
                found = self._read(positive, state)
                return found if negative[1][1] is None else found - self._read(negative, state)

            return Substituted(plan.kept, value, self.zero, parts)

        bits = next((bits for bits in _COMPILED_BITS if self.bits + _SPARE_BITS <= bits), None)
        if bits is None:
            if plan.graph.rows.weight > _MOST_IN_MPFR:
                raise UnsuitedError
            return solved(Rounding, self.bits + _SHORT_BITS)
        if not plan.graph.is_compiled:
            with suppress(UnsuitedError):
                return solved(Rounding, bits, substitution.PLAIN_EFFORT // 2)
        from exactprob.linear.compiled_arithmetics import CompiledRounding

        return solved(CompiledRounding, bits)

    def _read(self, part: Sequence[tuple[Rounding, substitution.Numbers]], state: int) -> Interval:
        (low, low_power), (high, high_power) = (
            (0, 0) if numbers is None else way.read(numbers, state) for way, numbers in part
        )
        if not high:
            return self.zero
        depth, floor = -high_power - high.bit_length(), self.bits + _TINY_BITS
        if depth > floor and not self.keeps_tiny:
            self.has_dropped_tiny = True
            return Interval(mpq(0), _dyadic(1, -floor))
        self._deepest = max(self._deepest, depth)
        return Interval(_dyadic(low, low_power), _dyadic(high, high_power))

    def _refined(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        from exactprob.linear.enclosure import enclosed

        if isinstance(gains, Column):
            ids, table = gains.ids, list(map(self.embed, gains.table))
        else:
            ids = array("i", range(len(wanted)))
            table = [gains[state] if is_kept else self.zero for state, is_kept in enumerate(plan.kept)]
        middles, unit, durations, slack = enclosed(plan, ids, table, wanted, self.bits)

        def value(state: int) -> Interval:
            assert wanted[state]
            middle, error = middles[state] * unit, durations.item(state) * slack
            return Interval(middle - error, middle + error)

        return Values(plan.kept, value, self.zero)


def _end_of(number: Interval, way: substitution.Arithmetic, sign: int) -> mpq:
    """The end that bounds the part of that sign from the side that `way` rounds to."""
    assert isinstance(way, Rounding)
    return number.high if way.up == (sign > 0) else number.low


def _dyadic(mantissa: int, power: int) -> mpq:
    if not mantissa:
        return mpq(0)
    return mpq(mantissa << power) if power >= 0 else mpq(mantissa, mpz(1) << -power)
