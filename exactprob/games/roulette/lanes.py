"""Kernels that run many recurrences side by side, one in each lane of a vector of doubles.

The gun's cycles depend only on the passes, so the lanes can differ in their prime or in their chambers.
LLVM splits these vectors into whatever the processor has. Both kernels share this file with the vector
type because Numba's cache would not notice a change in another.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gmpy2 import mpq
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model

from exactprob.base.arrays import Array
from exactprob.base.compiling import compiled, helper, in_llvm
from exactprob.games.roulette.rules import Case, Rules

# Enough lanes to hide the latency of one step, and few enough for a layer to stay in the cache.
# Both must be powers of two, or LLVM pads the rows.
PRIME_LANES = 64
CHAMBER_LANES = 16

PRIME_BITS = 50
LIMB_BITS = 48

_LIMB = 2.0**LIMB_BITS
_ROUNDER = 1.5 * 2.0**52  # adding it rounds to a whole number

# The proof in docs/exactness.md needs every hit chance to be at least the number of players times this.
# It also needs few enough players, which `limits.MAX_PLAYERS` sees to.
LEAST_HIT_PER_PLAYER = 2.0**-40

_UNIT = 1.05 * 2.0**-53  # one rounding; the extra 5% covers products of errors
_TAIL = 2.0**-64  # over e^-45, the weight of the terms past `lap_terms`
_FAR_WEIGHT = 1 / 2900  # over e^-8
_SLACK = 2.0**-50  # covers rounding the gap, the margin and the sums that compare them


def gun_steps(rules: Rules) -> Array:
    """`steps[i]` is how far a miss moves the gun among i + 1 players."""
    if rules.passes < 2**63:
        return rules.passes % np.arange(1, rules.players + 1, dtype=np.int64)
    return np.array([rules.passes % size for size in range(1, rules.players + 1)], np.int64)


def by_seat(layer: Array) -> Array:
    """The last layer in the order of the seats: seat t has the gun at position -t."""
    return np.concatenate((layer[:1], layer[:0:-1]))


def lap_terms(hits: Array) -> Array:
    """How many terms of a cycle's sum can matter."""
    return _steps_to_decay(hits, 45).astype(np.int64) + 1


def kernel_error(hits: Array) -> tuple[Array, Array]:
    """For our kernels, which fuse each step and take a correctly rounded miss chance.

    After each layer, a computed chance x is within relative * x + absolute of the true one; this gives both.
    The last axis of `hits` runs over the layers, from 1 other left.
    """
    return _accumulate(hits, roundings_per_step=2, additions=0)


def write_up_error(hits: Array) -> tuple[Array, Array]:
    """For the write-up's program, whose miss chance is off by a rounding of 1 rather than of itself."""
    return _accumulate(hits, 2 + 1 / (1 - hits), lap_terms(hits))


def _accumulate(hits: Array, roundings_per_step: Array | int, additions: Array | int) -> tuple[Array, Array]:
    near, sizes = np.floor(_steps_to_decay(hits, 8)), np.arange(2, hits.shape[-1] + 2)
    relative = 8 + np.minimum(additions, sizes) + 2 / hits + roundings_per_step * np.minimum(near, 2 * sizes)
    far = roundings_per_step * _FAR_WEIGHT / hits * (near < 2 * sizes)
    return _UNIT * relative.cumsum(axis=-1), (_UNIT * far + _TAIL).cumsum(axis=-1)


def _steps_to_decay(hits: Array, exponent: int) -> Array:
    """An m with (1 - hit)^m <= e^-exponent, because -ln(1 - hit) >= 1 / (1/hit - 1/2)."""
    return exponent * (1 / hits - 0.5)


def rows(count: int, lanes: int) -> Array:
    """Zeroed rows that start on cache lines."""
    space = np.zeros(count * lanes + 8)
    skipped = -space.ctypes.data % 64 // 8
    return space[skipped : skipped + count * lanes].reshape(count, lanes)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"vector{lanes}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(ir.DoubleType(), vector.lanes))


def _loader(lanes: int) -> Any:
    @in_llvm(lambda array, _: _Vector(lanes)(array, types.intp))
    def load(builder: Any, array: Any, row: Any) -> Any:
        vectors = builder.bitcast(array, ir.VectorType(ir.DoubleType(), lanes).as_pointer())
        return builder.load(builder.gep(vectors, [row]), align=8)

    return load


_load_primes, _load_lanes, _load_one = map(_loader, (PRIME_LANES, CHAMBER_LANES, 1))


@helper
def _load_chambers(array: Array, row: int) -> Any:
    """A flat array has one lane, so the same kernel serves one game."""
    return _load_one(array, row) if array.ndim == 1 else _load_lanes(array, row)


@in_llvm(lambda array, _, vector: types.void(array, types.intp, vector))
def _store(builder: Any, array: Any, row: Any, value: Any) -> None:
    builder.store(value, builder.gep(builder.bitcast(array, value.type.as_pointer()), [row]), align=8)


@in_llvm(lambda vector, _: vector(vector, types.float64))
def _filled(builder: Any, like: Any, number: Any) -> Any:
    first = builder.insert_element(like, number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), like.type.count)(None))


@in_llvm(lambda vector, *_: vector(vector, vector, vector))
def _fused(builder: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, rounded once."""
    kind = ir.FunctionType(left.type, [left.type] * 3)
    fma = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fma.v{left.type.count}f64")
    return builder.call(fma, [left, right, addend])


_lane_by_lane = in_llvm(lambda vector, _: vector(vector, vector))
_add = _lane_by_lane(lambda builder, a, b: builder.fadd(a, b))
_subtract = _lane_by_lane(lambda builder, a, b: builder.fsub(a, b))
_multiply = _lane_by_lane(lambda builder, a, b: builder.fmul(a, b))
_divide = _lane_by_lane(lambda builder, a, b: builder.fdiv(a, b))
_larger = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_smaller = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@compiled
def close_in_doubles(
    layer: Array, first: int, end: int, hits: Array, misses: Array, terms: Array, steps: Array, leaders: Any
) -> None:
    """Close some layers, for one number of chambers in each lane. Row i is for i + 1 others left.

    `leaders`, unless None, is two arrays that get the two largest chances of every layer.
    """
    zero = _filled(_load_chambers(hits, 0), 0)
    one = _filled(zero, 1)
    for row in range(first - 1, end - 1):
        size, hit, miss = row + 2, _load_chambers(hits, row), _load_chambers(misses, row)
        step = steps[row + 1]
        cycles = math.gcd(size, step)
        length = size // cycles
        kept = min(length, terms[row])
        _store(layer, size - 1, _load_chambers(layer, 0))
        _store(layer, 0, zero)
        largest = next_largest = zero
        for start in range(cycles):
            at, lap_gain, lap_miss = (start + kept * step) % size, zero, one
            for _ in range(kept):
                at += size - step if at < step else -step
                lap_gain = _fused(miss, lap_gain, _load_chambers(layer, at))
                lap_miss = _multiply(lap_miss, miss)
            value = _multiply(lap_gain, _divide(hit, _subtract(one, lap_miss)) if kept == length else hit)
            for _ in range(length):
                _store(layer, at, value)
                next_largest = _larger(next_largest, _smaller(largest, value))
                largest = _larger(largest, value)
                at += size - step if at < step else -step
                value = _fused(miss, value, _multiply(hit, _load_chambers(layer, at)))
        if leaders is not None:
            _store(leaders[0], row, largest)
            _store(leaders[1], row, next_largest)


@helper
def _modular_fused(left: Any, right: Any, addend: Any, field: Any) -> Any:
    """left * right + addend modulo primes p under 2^50, for whole numbers of size at most 3p/4.

    The rounded result `rough` is off by under p/14, and that error is recovered exactly. Its quotient by p
    is off by under 1/2 + 1/14, so the result is again at most 3p/4 in size.
    """
    negated_primes, reciprocals, rounder = field
    rough = _fused(left, right, addend)
    quotient = _subtract(_fused(rough, reciprocals, rounder), rounder)
    error = _add(_fused(left, right, _multiply(rough, _filled(rough, -1))), addend)
    return _add(_fused(quotient, negated_primes, rough), error)


@helper
def _modular_product(left: Any, right: Any, field: Any) -> Any:
    return _modular_fused(left, right, _filled(left, 0), field)


@helper
def _from_limbs(limbs: Array, row: int, field: Any) -> Any:
    value = _filled(field[0], limbs[row, 0])
    for place in range(1, limbs.shape[1]):
        value = _modular_fused(value, _filled(value, _LIMB), _filled(value, limbs[row, place]), field)
    return value


@helper
def _invert_rows(values: Array, scratch: Array, count: int, exponent_bits: Array, field: Any) -> Any:
    """Invert the first rows in place with one Fermat power, and return the inverse of their product.

    A lane that holds a 0 gets 0 everywhere.
    """
    one = product = _filled(field[0], 1)
    for row in range(count):
        _store(scratch, row, product)
        product = _modular_product(product, _load_primes(values, row), field)
    inverse = one
    for bit in range(len(exponent_bits)):
        factor = _fused(_load_primes(exponent_bits, bit), _subtract(product, one), one)
        inverse = _modular_product(_modular_product(inverse, inverse, field), factor, field)
    rest = inverse
    for row in range(count - 1, -1, -1):
        value = _load_primes(values, row)
        _store(values, row, _modular_product(rest, _load_primes(scratch, row), field))
        rest = _modular_product(rest, value, field)
    return inverse


@compiled
def close_modulo_primes(
    layer: Array, first: int, end: int, ratios: Any, steps: Array, moduli: Any, scratch: Any, scale: Array
) -> None:
    """Close some layers modulo one prime in each lane, gathering in `scale` a factor for the last layer.

    `ratios` has the limbs of each hit chance's numerator and denominator, and `moduli` has the primes and
    the bits of each less 2, all from the top. A prime that divides a denominator gets a scale of 0.
    """
    (numerators, denominators), (primes, exponent_bits) = ratios, moduli
    misses, closures, products = scratch
    modulus, factor = _load_primes(primes, 0), _load_primes(scale, 0)
    zero, one = _filled(modulus, 0), _filled(modulus, 1)
    field = _subtract(zero, modulus), _divide(one, modulus), _filled(zero, _ROUNDER)
    for row in range(end - first):
        _store(misses, row, _from_limbs(denominators, first + row - 1, field))
    _invert_rows(misses, products, end - first, exponent_bits, field)
    for row in range(end - first):
        numerator = _from_limbs(numerators, first + row - 1, field)
        hit = _modular_product(numerator, _load_primes(misses, row), field)
        factor, square, lap_miss = _modular_product(factor, hit, field), _subtract(one, hit), one
        _store(misses, row, square)
        exponent = (first + row + 1) // math.gcd(first + row + 1, steps[first + row])
        while exponent:
            if exponent & 1:
                lap_miss = _modular_product(lap_miss, square, field)
            square, exponent = _modular_product(square, square, field), exponent >> 1
        _store(closures, row, _subtract(one, lap_miss))
    usable = _invert_rows(closures, products, end - first, exponent_bits, field)
    _store(scale, 0, _multiply(factor, _smaller(one, _multiply(usable, usable))))
    for others in range(first, end):
        size, step, miss = others + 1, steps[others], _load_primes(misses, others - first)
        cycles = math.gcd(size, step)
        _store(layer, others, _load_primes(layer, 0))
        _store(layer, 0, zero)
        for start in range(cycles):
            at, value = start, zero
            for _ in range(size // cycles):
                at += size - step if at < step else -step
                value = _modular_fused(miss, value, _load_primes(layer, at), field)
            value = _modular_product(value, _load_primes(closures, others - first), field)
            for _ in range(size // cycles):
                at += size - step if at < step else -step
                value = _modular_fused(miss, value, _load_primes(layer, at), field)
                _store(layer, at, value)
    if end == len(layer):
        for position in range(end):
            _store(layer, position, _modular_product(_load_primes(layer, position), factor, field))


def screen_block(
    block: Sequence[int], margin: mpq, closest: int, bins: tuple[int, int]
) -> tuple[int, list[tuple[Case, float, float, bool]], list[int]]:
    """How many cases are proved close, the cases that need another look, and a histogram of the gaps.

    Those cases come with bounds on their gap and whether their verdict is open; the others among them may be
    of the `closest`. `bins` has the bins in an octave, and the least exponent.
    """
    first, last, first_passes, last_passes = block
    layers, chambers = last - 1, np.minimum(first + np.arange(CHAMBER_LANES), last)[:, None]
    # A lane runs on past its own last layer with a legal hit chance, and nothing reads the result.
    loaded = np.minimum(np.arange(1, layers + 1), chambers - 1)
    by_lane = loaded / chambers
    errors = tuple(part.T.copy() for part in (*kernel_error(by_lane), *write_up_error(by_lane)))
    terms = lap_terms(by_lane).max(axis=0)
    layer, hits, misses, best, second = (rows(layers + 1, CHAMBER_LANES) for _ in range(5))
    hits[:layers], misses[:layers] = by_lane.T, ((chambers - loaded) / chambers).T
    least_highs, flagged = np.full(closest, 2.0), np.zeros((layers * CHAMBER_LANES, 5))
    edge, sizes = float(min(margin, 2)), np.arange(1, last + 1)
    close, cases, histogram = 0, [], np.zeros(1 - bins[0] * bins[1], np.int64)
    for passes in range(first_passes, last_passes + 1):
        layer[0] = 1
        close_in_doubles(layer, 1, last, hits, misses, terms, passes % sizes, (best, second))
        span = first, last, passes
        proved, count = _screen(best, second, errors, span, edge, least_highs, bins, histogram, flagged)
        close += proved
        cases += [
            (Case(int(players), int(size), passes), low, high, bool(undecided))
            for players, size, low, high, undecided in flagged[:count].tolist()
            if undecided or low <= least_highs.max()
        ]
    return close, cases, histogram.tolist()


@compiled
def _screen(
    best: Array, second: Array, errors: Any, span: Any, margin: float,
    least_highs: Array, bins: Any, histogram: Array, flagged: Array,
) -> tuple[int, int]:  # fmt: skip
    """Count the cases proved close, and flag those that are undecided or may be among the closest."""
    (relative, absolute, their_relative, their_absolute), (first, last, passes) = errors, span
    per_octave, least_exponent = bins
    least_gap, cutoff, close, count = 2.0**least_exponent, least_highs.max(), 0, 0
    for row in range(max(passes, 2) - 2, last - 1):
        for lane in range(max(row + 2 - first, 0), last - first + 1):
            top = best[row, lane]
            gap = top - second[row, lane]
            error = 2 * (relative[row, lane] * top + absolute[row, lane]) + _SLACK * gap
            low, high = gap - error, gap + error
            may_mislead = low <= 2 * (their_relative[row, lane] * top + their_absolute[row, lane])
            undecided = may_mislead or low < margin <= high
            close += not undecided and high < margin
            fraction, exponent = math.frexp(max(gap, least_gap))
            histogram[int(per_octave * (exponent - 2 - least_exponent + 2 * fraction))] += 1
            if undecided or low <= cutoff:
                flagged[count] = row + 2.0, float(first + lane), low, high, 1.0 * undecided
                count += 1
                least_highs[least_highs.argmax()] = min(high, cutoff)
                cutoff = least_highs.max()
    return close, count
