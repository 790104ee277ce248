"""Walks in fixed point that always round down, with a bound on what that loses.

One step loses at most three units for each move and state, and a later step never enlarges a loss.
docs/exactness.md has the proof.
"""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.intervals import Interval
from exactprob.linear.walks.sparse import SparseWalk
from exactprob.linear.walks.spec import Position, Walk, WalkSpec

if TYPE_CHECKING:
    from exactprob.arrays import Array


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

        from exactprob.linear.kernels.fixed_point import LIMB_BITS, follow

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
