"""The domain of proved bounds. It may raise UndecidedError, where doubles cannot solve a system."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.domains.base import Gains, WalkingDomain
from exactprob.linear.intervals import Interval
from exactprob.linear.masks import Mask
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.plan import Plan
from exactprob.linear.vectors import Amounts, Computed, Values
from exactprob.linear.walks.rounded import CompiledRoundedWalk, FixedPoint, SparseRoundedWalk
from exactprob.linear.walks.sparse import FractionWalk
from exactprob.linear.walks.spec import Position, Walk, WalkSpec

_MOST_PLAIN_ROWS = 16  # up to here, intervals of fractions are quick and load nothing
_SHORT_BITS = 64


class Bounds(WalkingDomain[Interval]):
    """Each solve or walk is within about 2^-bits. With `starts_exactly`, so are a trace's first steps.

    Those steps have short fractions, such as 1/2048, which may sit on a rounding boundary.
    """

    def __init__(self, bits: int, starts_exactly: bool = False) -> None:
        super().__init__()
        self.bits, self.starts_exactly = bits, starts_exactly

    def embed(self, value: Exact) -> Interval:
        return Interval(value, value)

    def advance(self, spec: WalkSpec) -> Position[Interval]:
        if spec.stepping_work <= 10 * spec.squaring_work + 100_000 or not spec.states:
            return super().advance(spec)
        spec.check_work(spec.squaring_work)
        from exactprob.linear.walks.squaring import by_squaring

        fixed = FixedPoint(spec, self.bits)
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
        return (CompiledRoundedWalk if spec.suits_a_kernel else SparseRoundedWalk)(
            FixedPoint(spec, self.bits)
        )

    def _solve(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        if plan.size <= _MOST_PLAIN_ROWS:
            return super()._solve(plan, gains, wanted)
        import numpy as np

        from exactprob.linear.methods.enclosure import Encloser

        if isinstance(gains, Amounts):
            ids = np.asarray(plan.by_row(gains.ids))
            table, radius, scale = self._whole([self.embed(amount) for amount in gains.table])
        else:
            ids = np.arange(plan.size)
            table, radius, scale = self._whole([gains[state] for state in plan.states])
        whole = np.array(table, np.int64 if max(map(abs, table)) < 2**62 else object)[ids]
        rows = np.flatnonzero(plan.by_row(wanted))
        accuracy = self.bits + 1 - scale.bit_length()
        middles, unit, durations, slack = plan.once(Encloser).enclose(whole, radius, rows, accuracy)
        places = np.zeros(plan.size, np.int32)
        places[rows] = np.arange(len(rows))
        unit, slack = unit / scale, slack / scale

        def value(state: int) -> Interval:
            assert wanted[state]
            place = places.item(plan.positions[state])
            middle, error = middles[place] * unit, durations.item(place) * slack
            return Interval(middle - error, middle + error)

        return Computed(plan.kept, value, self.zero)

    def _whole(self, gains: Sequence[Interval]) -> tuple[list[int], int, mpz]:
        """Integers, a radius and a scale such that each gain times the scale is that near to its integer."""
        if len(gains) <= 1024 and all(gain.low == gain.high for gain in gains):
            scale = common_multiple(gain.low.denominator for gain in gains)
            if scale.bit_length() <= _SHORT_BITS:
                return [int(gain.low * scale) for gain in gains], 0, scale
        bits = self.bits + _SHORT_BITS
        width: mpq = max(gain.high - gain.low for gain in gains)
        lows = [int((gain.low.numerator << bits) // gain.low.denominator) for gain in gains]
        return lows, int((width.numerator << bits) // width.denominator) + 2, mpz(1) << bits
