"""Proved bounds on a solution, from a factorisation in doubles and exact residuals.

Doubles only suggest. The bound rests on integer arithmetic alone; docs/exactness.md has the proof.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq, mpz
from scipy.sparse import csr_array, eye_array
from scipy.sparse.linalg import splu

from exactprob.base.arrays import Array, row_of_entries
from exactprob.base.running import interruptible, progress
from exactprob.linear.elimination import common_multiple
from exactprob.linear.factorization import blocks_of_plan
from exactprob.linear.fractions import integer_arrays
from exactprob.linear.kernels import rounded
from exactprob.linear.system import Plan
from exactprob.model.masks import Mask
from exactprob.model.model import Indices
from exactprob.numbers.fields import Interval, UndecidedError

_WORD_BITS = 62
_DOUBLE_BITS = 52
_SHORT_BITS = 64
_LEAST_DIGIT_BITS = 36  # with shorter digits, Python's integers beat 64-bit ones


class Enclosure(NamedTuple):
    """Value i is within `durations[i] * slack` of `middles[i] * unit`."""

    middles: Array
    unit: mpq
    durations: Array
    slack: mpq


def enclosed(
    plan: Plan, ids: "bytes | Indices", gains: Sequence[Interval], wanted: Mask, bits: int
) -> Enclosure:
    """By state, to about 2^-bits at the wanted ones. State s gains `gains[ids[s]]`.

    Raises UndecidedError where doubles fail.
    """
    middles, durations = np.zeros(len(wanted), object), np.zeros(len(wanted), np.int64)
    if not plan.size:
        return Enclosure(middles, mpq(1), durations, mpq(0))
    table, radius, scale = _as_integers(gains, max(0, bits) + _SHORT_BITS)
    integers = np.array(table, np.int64 if max(map(abs, table)) < 2**_WORD_BITS else object)
    rows, accuracy = np.flatnonzero(plan.by_row(wanted)), bits + 1 - scale.bit_length()
    found = plan.once(Encloser).enclose(integers[np.asarray(plan.by_row(ids))], radius, rows, accuracy)
    states = np.asarray(plan.states)[rows]
    middles[states], durations[states] = found.middles, found.durations
    return Enclosure(middles, found.unit / scale, durations, found.slack / scale)


class Encloser:
    """Factors a plan once, for any gains and any accuracy. Raises UndecidedError where doubles fail."""

    def __init__(self, plan: Plan) -> None:
        self.blocks = blocks = plan.once(blocks_of_plan)
        pivots, scales, weights = integer_arrays(plan)
        # A row of the matrix times a vector is at most this many bits longer than the vector's entries.
        widest = int(np.diff(blocks.first).max()).bit_length()
        growth = 1 + max(_bits(pivots), int(weights.max(initial=0)).bit_length() + widest)
        self.word_bits = _WORD_BITS - 1 - growth
        is_narrow = self.word_bits >= _LEAST_DIGIT_BITS
        self.digit_bits = min(self.word_bits, _DOUBLE_BITS) if is_narrow else _DOUBLE_BITS
        kind = np.int64 if is_narrow else object
        self.pivots, self.scales = pivots[blocks.rows].astype(kind), scales[blocks.rows]
        self.weights = weights[blocks.entries].astype(kind, copy=False)
        self.factors = self._factored()
        self.durations = self._durations()

    def enclose(self, gains: Array, radius: int, wanted: Array, accuracy: int) -> Enclosure:
        """For integer gains by row that are each off by at most `radius`, to about 2^-accuracy.

        Here and in the result, rows are in the plan's order.
        """
        rows = self.blocks.rows
        chosen = np.argsort(rows)[wanted]
        fits = gains.dtype != object and _bits(gains) + _bits(self.scales) <= _WORD_BITS
        residual = gains[rows] * (self.scales if fits else self.scales.astype(object))
        middles, exponent = np.zeros(len(chosen), object), 0  # the values are near middles / 2^exponent
        longest = _bits(self.durations)
        error = self._largest_ratio(residual)
        with progress("refining", max(1, accuracy + longest + error.bit_length())) as advance:
            while error and error.bit_length() + longest - exponent > -accuracy:
                before = error.bit_length() - exponent
                digits, shift = self._digits(residual)
                product = self._product(digits)
                if shift < 0:
                    residual = residual - (product.astype(object) << -shift)
                    middles += digits[chosen].astype(object) << -shift
                else:
                    is_narrow = _bits(residual) + shift < _WORD_BITS
                    residual = (residual.astype(np.int64 if is_narrow else object) << shift) - product
                    middles, exponent = (middles << shift) + digits[chosen].astype(object), exponent + shift
                error = self._largest_ratio(residual)
                if error and error.bit_length() - exponent >= before:
                    raise UndecidedError
                advance(before - error.bit_length() + exponent)
        unit = mpq(1, 1 << exponent)
        slack = error * unit + (radius and radius * self._largest_ratio(self.scales))
        return Enclosure(middles, unit, self.durations[chosen], slack)

    def _largest_ratio(self, residual: Array) -> int:
        """The least integer that no |residual| / pivot exceeds."""
        return -int((-abs(residual) // self.pivots).min())

    def _digits(self, residual: Array) -> tuple[Array, int]:
        """Integers near 2^shift times the solution for this residual."""
        if residual.dtype == object or self.pivots.dtype == object:
            ratios = (residual.astype(object) << 64) // self.pivots
            dropped = max(0, _bits(ratios) - 128)
            guess, exponent = self._solved((ratios >> dropped).astype(float)), dropped - 64
        else:
            guess, exponent = self._solved(residual / self.pivots), 0
        lift = self.digit_bits - 1 - int(np.frexp(abs(guess).max())[1])
        return np.rint(np.ldexp(guess, lift)).astype(np.int64), lift - exponent

    def _product(self, vector: Array) -> Array:
        """The matrix times the vector, exactly."""
        first, columns = self.blocks[:2]
        if self.weights.dtype != object and vector.dtype != object and _bits(vector) <= self.word_bits:
            links = csr_array((self.weights, columns, first), (len(vector),) * 2)
            return np.asarray(self.pivots * vector - links @ vector)
        vector, filled = vector.astype(object), np.diff(first) > 0
        product = np.asarray(self.pivots * vector)
        if filled.any():
            product[filled] -= np.add.reduceat(self.weights * vector[columns], first[:-1][filled])
        return product

    def _durations(self) -> Array:
        """For each row, a proved bound on the solution whose gains all equal the pivots."""
        guess = self._solved(np.ones(len(self.pivots)))
        if not 0 < guess.min() <= guess.max() < 2**_DOUBLE_BITS:
            raise UndecidedError
        unit = 1 << max(3, self.digit_bits - 2 - int(guess.max()).bit_length())
        scaled = np.ceil(guess * 2 * unit).astype(np.int64)  # twice the guess leaves room for its error
        if np.any(self._product(scaled) < self.pivots * unit):
            raise UndecidedError
        durations: Array = scaled // unit + 1
        return durations

    def _factored(self) -> tuple[Array, ...]:
        first, columns, begins, ends = self.blocks[:4]
        owners = row_of_entries(first)
        try:
            chances = (self.weights / self.pivots[owners]).astype(float, copy=False)
        except OverflowError:
            raise UndecidedError from None
        places = np.cumsum(ends - begins > 1, dtype=np.int32) - np.int32(1)
        inside, count = columns >= begins[owners], int(places[-1]) + 1
        lower = upper = eye_array(1, format="csc")
        if count:
            positions = places[owners[inside]], places[columns[inside]]
            links = csr_array((chances[inside], positions), (count, count))
            try:
                lower, upper = interruptible(lambda: _triangles((eye_array(count) - links).tocsc()))
            except (RuntimeError, MemoryError):  # singular in doubles, or too large for SuperLU
                raise UndecidedError from None
        triangles = (part for each in (lower, upper) for part in (each.indptr, each.indices, each.data))
        return first, columns, chances, ends, places, *triangles, upper.diagonal()

    def _solved(self, gains: Array) -> Array:
        rounded.solve_in_place(*self.factors, gains)
        if not np.isfinite(gains).all():
            raise UndecidedError
        return gains


def _as_integers(gains: Sequence[Interval], bits: int) -> tuple[list[int], int, mpz]:
    """Integers, a radius and a scale such that each gain times the scale is that near to its integer."""
    if len(gains) <= 1024 and all(gain.low == gain.high for gain in gains):
        scale = common_multiple(gain.low.denominator for gain in gains)
        if scale.bit_length() <= _SHORT_BITS:
            return [int(gain.low * scale) for gain in gains], 0, scale
    width: mpq = max(gain.high - gain.low for gain in gains)
    lows = [int((gain.low.numerator << bits) // gain.low.denominator) for gain in gains]
    return lows, int((width.numerator << bits) // width.denominator) + 2, mpz(1) << bits


def _triangles(matrix: Any) -> tuple[Any, Any]:
    """SciPy frees a factorisation only in the thread that made it, so only copies leave here."""
    factors = splu(matrix, "NATURAL", 0, options={"SymmetricMode": True})
    return factors.L, factors.U


def _bits(numbers: Array) -> int:
    return max(int(numbers.max()), -int(numbers.min())).bit_length()
