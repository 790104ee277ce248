"""The domain of proved bounds. It may raise UndecidedError, where doubles cannot solve a system."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.domains.base import Gains, WalkingDomain
from exactprob.linear.graphs import kernels_past
from exactprob.linear.intervals import Interval
from exactprob.linear.kernels.substitution import Numbers
from exactprob.linear.masks import Mask
from exactprob.linear.methods.arithmetics import Arithmetic, Rounding
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.methods.substitution import PLAIN_EFFORT, Substituted, UnsuitedError, substituted
from exactprob.linear.plan import Plan
from exactprob.linear.vectors import Amounts, Computed, Values
from exactprob.linear.walks.rounded import CompiledRoundedWalk, FixedPoint, SparseRoundedWalk
from exactprob.linear.walks.sparse import FractionWalk
from exactprob.linear.walks.spec import Position, Walk, WalkSpec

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
        from exactprob.linear.walks.squaring import by_squaring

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
        from exactprob.linear.methods.compiled_arithmetics import CompiledRounding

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

        from exactprob.linear.methods.enclosure import Encloser

        if isinstance(gains, Amounts):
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
