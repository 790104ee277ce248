"""The domains whose numbers stay short: residues, p-adic numbers and proved bounds."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from gmpy2 import mpq, mpz

from exactprob.linear import walks
from exactprob.linear.domains import Domain, Fractions, Gains, WalkingDomain
from exactprob.linear.elimination import common_multiple
from exactprob.linear.graphs import kernels_past
from exactprob.linear.substitution import (
    PLAIN_EFFORT,
    Arithmetic,
    Modulo,
    Numbers,
    Rounding,
    Substituted,
    UnsuitedError,
    substituted,
)
from exactprob.linear.system import Computed, Plan, Values
from exactprob.linear.walks import (
    CompiledRoundedWalk,
    FixedPoint,
    FractionWalk,
    Position,
    SparseRoundedWalk,
    Walk,
    WalkSpec,
)
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.numbers.formulas import Exact
from exactprob.numbers.residues import LongResidue, PAdic

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.linear.factorization import ModularFactors


# The domains that give a residue and no fraction: residues, and p-adic numbers if a divisor vanishes.


_LARGEST_PLAIN_COMPONENT = 60  # states; up to here, eliminating in Python beats loading the kernels


def has_kernels(prime: int) -> bool:
    return 2 < prime < 2**63


class Residues(WalkingDomain[LongResidue]):
    """With `may_decline`, a large component that no kernel can take raises UndecidedError."""

    uses_kernels = True

    def __init__(self, prime: int, may_decline: bool = False) -> None:
        self.prime, self._long_prime, self.may_decline = prime, mpz(prime), may_decline
        self._factored: tuple[Plan, ModularFactors] | None = None
        super().__init__()

    def embed(self, value: Exact) -> LongResidue:
        return LongResidue(walks.residue_of(value, self.prime), self._long_prime)

    def advance(self, spec: WalkSpec) -> Position[LongResidue]:
        work = walks.recurrence_work(spec)
        if spec.stepping_work <= 4 * work or not spec.states:
            return super().advance(spec)
        spec.check_work(work)
        is_heavy = has_kernels(self.prime) and spec.moves * len(spec.states) > 50_000
        kind = walks.CompiledModularWalk if is_heavy else walks.SparseModularWalk
        return walks.by_recurrence(spec, self.prime, lambda: kind(spec, self.prime))

    def _walk(self, spec: WalkSpec) -> Walk[LongResidue]:
        is_heavy = has_kernels(self.prime) and spec.suits_a_kernel
        return (walks.CompiledModularWalk if is_heavy else walks.SparseModularWalk)(spec, self.prime)

    def _solve(self, plan: Plan, gains: Gains[LongResidue], wanted: Mask) -> Values[LongResidue]:
        if not plan.graph.rows.is_large and plan.largest <= _LARGEST_PLAIN_COMPONENT:
            return super()._solve(plan, gains, wanted)
        with suppress(UnsuitedError):
            return self._substituted(plan, gains)
        if not has_kernels(self.prime):
            if self.may_decline and plan.largest > _LARGEST_PLAIN_COMPONENT:
                raise UndecidedError
            return super()._solve(plan, gains, wanted)
        vector = self._factored_solution(plan, gains)
        return Computed(plan.kept, lambda state: LongResidue(vector.item(state), self._long_prime), self.zero)

    def in_array(self, plan: Plan, gains: Column) -> "Array":
        """The solution by state, for a prime that has kernels."""
        from exactprob.linear.compiled_arithmetics import CompiledModulo

        arithmetic = CompiledModulo(self.prime)
        try:
            return arithmetic.as_array(substituted(plan, gains, [arithmetic])[arithmetic, 0])
        except UnsuitedError:
            return self._factored_solution(plan, gains)

    def _substituted(self, plan: Plan, gains: Gains[LongResidue]) -> Values[LongResidue]:
        def solved(arithmetic: Modulo, most_effort: int | None = None) -> Values[LongResidue]:
            parts = substituted(plan, gains, [arithmetic], lambda number, *_: mpq(number.value), most_effort)

            def value(state: int) -> LongResidue:
                return LongResidue(arithmetic.read(parts[arithmetic, 0], state)[0], self._long_prime)

            return Substituted(plan.kept, value, self.zero, parts)

        if not has_kernels(self.prime):
            return solved(Modulo(self.prime))
        if not plan.graph.is_compiled:
            with suppress(UnsuitedError):
                return solved(Modulo(self.prime), PLAIN_EFFORT)
        from exactprob.linear.compiled_arithmetics import CompiledModulo

        return solved(CompiledModulo(self.prime))

    @kernels_past(None)
    def _factored_solution(self, plan: Plan, gains: Gains[LongResidue]) -> "Array":
        import numpy as np

        from exactprob.linear.factorization import ModularFactors, blocks_of_plan, residues_of

        blocks, prime = plan.once(blocks_of_plan), self.prime
        if self._factored is None or self._factored[0] is not plan:
            loops = residues_of(plan.coefficients, np.asarray(plan.loops)[blocks.rows], prime)
            weights = residues_of(plan.coefficients, np.asarray(plan.rows.ids)[blocks.entries], prime)
            self._factored = plan, ModularFactors(blocks, (1 - loops) % prime, weights, prime)
        states, found = np.asarray(plan.states)[blocks.rows], np.zeros(len(plan.kept), np.int64)
        if isinstance(gains, Column):
            vector = residues_of(gains.table, np.asarray(memoryview(gains.ids))[states], prime)
        else:
            vector = np.array([int(gains[state]) for state in states.tolist()], np.int64)
        found[states] = self._factored[1].solve(vector)
        return found


class PAdics(Domain[PAdic]):
    """Systems are solved to `precision` digits. Steps are taken in fractions."""

    def __init__(self, prime: int, precision: int) -> None:
        self.prime, self.precision = prime, precision
        super().__init__()

    def embed(self, value: Exact) -> PAdic:
        return PAdic.of(value, self.prime, self.precision)

    def advance(self, spec: WalkSpec) -> Position[PAdic]:
        exact = Fractions().advance(spec)
        spread, totals = ({state: self.embed(amount) for state, amount in part.items()} for part in exact)
        return Position(spread, totals)

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[PAdic]]:
        return (list(map(self.embed, sums)) for sums in Fractions().trace(spec, groups))


# The domain of proved bounds. It may raise UndecidedError, where doubles cannot solve a system.


_MOST_PLAIN_ROWS = 16  # up to here, intervals of fractions are quick and load nothing
_SHORT_BITS = 64
_COMPILED_BITS = (126, 254)
_SPARE_BITS = 20  # for a value's integer part, and for the roundings along the longest way
_MOST_IN_MPFR = 500_000  # rows and entries; past this, refining in doubles is quicker
_TINY_BITS = 512


class Bounds(WalkingDomain[Interval]):
    """Each solve or walk is within about 2^-bits. With `starts_exactly`, so are a trace's first steps.

    Those steps have short fractions, such as 1/2048, which may sit on a rounding boundary. Substitution
    gives that many bits of even a tiny value. Its ends are then long, so without `keeps_tiny`, which a
    divisor needs, it is only said to be tiny.
    """

    uses_kernels = True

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
        if spec.stepping_work <= 10 * spec.squaring_work + 100_000 or not spec.states:
            return super().advance(spec)
        spec.check_work(spec.squaring_work)
        from exactprob.linear.squaring import by_squaring

        fixed = self._fixed_point(spec)
        initial, weights = fixed.rounded(spec.initial), fixed.rounded(spec.coefficients)
        return fixed.position(*by_squaring(spec, initial, weights, mpz(1), fixed.bits))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Interval]]:
        spec.check_work(spec.stepping_work)
        done = 0
        if self.starts_exactly:
            exact = FractionWalk(spec)
            while done <= min(spec.steps, 4 * self.bits) and exact.denominator.bit_length() <= self.bits:
                yield [self.embed(exact.sum_over(group)) for group in groups]
                exact.advance(1)
                done += 1
        yield from islice(super().trace(spec, groups), done, None)

    def _walk(self, spec: WalkSpec) -> Walk[Interval]:
        return (CompiledRoundedWalk if spec.suits_a_kernel else SparseRoundedWalk)(self._fixed_point(spec))

    def _fixed_point(self, spec: WalkSpec) -> FixedPoint:
        self._has_walked = True
        return FixedPoint(spec, self.bits)

    def _solve(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        if plan.size <= _MOST_PLAIN_ROWS:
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
            if plan.graph.weight > _MOST_IN_MPFR:
                raise UnsuitedError
            return solved(Rounding, self.bits + _SHORT_BITS)
        if not plan.graph.is_compiled:
            with suppress(UnsuitedError):
                return solved(Rounding, bits, PLAIN_EFFORT // 2)
        from exactprob.linear.compiled_arithmetics import CompiledRounding

        return solved(CompiledRounding, bits)

    def _read(self, part: Sequence[tuple[Rounding, Numbers | None]], state: int) -> Interval:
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

    @kernels_past(None)
    def _refined(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        import numpy as np

        from exactprob.linear.enclosure import Encloser

        if isinstance(gains, Column):
            ids = np.asarray(plan.by_row(gains.ids))
            table, radius, scale = self._integers([self.embed(amount) for amount in gains.table])
        else:
            ids = np.arange(plan.size)
            table, radius, scale = self._integers([gains[state] for state in plan.states])
        integers = np.array(table, np.int64 if max(map(abs, table)) < 2**62 else object)[ids]
        rows = np.flatnonzero(plan.by_row(wanted))
        accuracy = self.bits + 1 - scale.bit_length()
        middles, unit, durations, slack = plan.once(Encloser).enclose(integers, radius, rows, accuracy)
        places = np.zeros(plan.size, np.int32)
        places[rows] = np.arange(len(rows))
        unit, slack = unit / scale, slack / scale

        def value(state: int) -> Interval:
            assert wanted[state]
            place = places.item(plan.positions[state])
            middle, error = middles[place] * unit, durations.item(place) * slack
            return Interval(middle - error, middle + error)

        return Computed(plan.kept, value, self.zero)

    def _integers(self, gains: Sequence[Interval]) -> tuple[list[int], int, mpz]:
        """Integers, a radius and a scale such that each gain times the scale is that near to its integer."""
        if len(gains) <= 1024 and all(gain.low == gain.high for gain in gains):
            scale = common_multiple(gain.low.denominator for gain in gains)
            if scale.bit_length() <= _SHORT_BITS:
                return [int(gain.low * scale) for gain in gains], 0, scale
        bits = self.bits + _SHORT_BITS
        width: mpq = max(gain.high - gain.low for gain in gains)
        lows = [int((gain.low.numerator << bits) // gain.low.denominator) for gain in gains]
        return lows, int((width.numerator << bits) // width.denominator) + 2, mpz(1) << bits


def _end_of(number: Interval, way: Arithmetic, sign: int) -> mpq:
    """The end that bounds the part of that sign from the side that `way` rounds to."""
    assert isinstance(way, Rounding)
    return number.high if way.up == (sign > 0) else number.low


def _dyadic(mantissa: int, power: int) -> mpq:
    if not mantissa:
        return mpq(0)
    return mpq(mantissa << power) if power >= 0 else mpq(mantissa, mpz(1) << -power)
