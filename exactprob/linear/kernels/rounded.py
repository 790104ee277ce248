"""Arithmetic that rounds: doubles, whose results only ever suggest, and floating point of several words."""

from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from exactprob.base.arrays import Array
from exactprob.base.compiling import compiled, helper, in_llvm

Indices: TypeAlias = NDArray[np.int32]
Doubles: TypeAlias = NDArray[np.float64]


@compiled
def solve_in_place(
    first: Indices, columns: Indices, chances: Doubles, ends: Indices, places: Indices,
    lower_first: Indices, lower_rows: Indices, lower: Doubles,
    upper_first: Indices, upper_rows: Indices, upper: Doubles, diagonal: Doubles, vector: Doubles,
) -> None:  # fmt: skip
    """Turn gains into values. In a block of several, row r is `places[r]` of L and U, stored by columns."""
    begin = 0
    while begin < len(vector):
        end = ends[begin]
        for row in range(begin, end):
            for entry in range(first[row], first[row + 1]):
                if columns[entry] < begin:
                    vector[row] += chances[entry] * vector[columns[entry]]
        if end - begin > 1:
            low = places[begin]
            block = vector[begin - low :]
            for column in range(low, low + end - begin):
                value = block[column]
                for entry in range(np.uint32(lower_first[column]), np.uint32(lower_first[column + 1])):
                    block[np.uint32(lower_rows[entry])] -= lower[entry] * value
                block[column] = value  # the loop met the diagonal too
            for column in range(low + end - begin - 1, low - 1, -1):
                value = block[column] / diagonal[column]
                for entry in range(np.uint32(upper_first[column]), np.uint32(upper_first[column + 1])):
                    block[np.uint32(upper_rows[entry])] -= upper[entry] * value
                block[column] = value
        begin = end


# Floating-point numbers of several words that are not negative, and round down or up as they are told.
#
# A number is an exponent e and a mantissa m of N bits, low word first. Its value is m 2^(e - BIAS - N + 2),
# where m is from 2^(N - 3) to 2^(N - 2). Zero has no bit set at all. Cutting bits off rounds down, and adding
# one unit after each cut rounds up.


Number: TypeAlias = tuple[int, ...]

BIAS = 2**60
_WORD = ir.IntType(64)


@helper
def load(numbers: Array, place: int) -> Any:
    return _load(numbers, place)


@helper
def store(numbers: Array, place: int, number: Number) -> None:
    _store(numbers, place, number)


@helper
def magnitude(number: Number) -> int:
    return number[0]


@helper
def fma(first: Number, second: Number, addend: Number, up: bool) -> Any:
    return addend if first[0] == 0 or second[0] == 0 else _fma(first, second, addend, up)


@helper
def geometric_sum(ratio: Number, up: bool) -> Any:
    return _inverse(_one_minus(ratio, not up), up)


@compiled
def quotients(numerators: Array, denominators: Array, up: bool, found: Array) -> bool:
    """Fill `found`, which is all 0. False if the check of an inverse fails."""
    zero, is_proved = _load(found, 0), True
    for place in range(len(numerators)):
        inverse = _inverse(_scaled(denominators[place], 0, zero), up)
        _store(found, place, fma(_scaled(numerators[place], 0, zero), inverse, zero, up))
        is_proved &= inverse[0] != 0
    return is_proved


@helper
def _inverse(number: Number, up: bool) -> Any:
    """Or 0, if there is none. A double suggests it, a little too low."""
    if not magnitude(number):
        return number
    guess = _scaled(np.int64(2.0**123 / number[-1]) - 2**11, BIAS - number[0] - 61, number)
    return proved_inverse(number, guess, up)


@helper
def proved_inverse(number: Number, guess: Number, up: bool) -> Any:
    """For any z, 1 / x = z (1 + e + e^2 + ...) with e = 1 - x z. Gives 0 unless 0 < e <= 1/2."""
    zero, one = _scaled(0, 0, number), _scaled(1, 0, number)
    error = _one_minus(_fma(number, guess, zero, not up), up)
    if not 0 < error[0] < BIAS:
        return zero
    series = _scaled(1 + up, 0, number)  # the whole sum is from 1 to 2
    for _ in range(3 * (len(number) - 1) // 2):
        series = _fma(error, series, one, up)
    return _fma(guess, series, zero, up)


@in_llvm(lambda numbers, _: types.UniTuple(types.int64, numbers.dtype.size // 8)(numbers, types.int64))
def _load(builder: Any, numbers: Any, place: Any) -> Any:
    words = ir.ArrayType(_WORD, numbers.type.pointee.count // 8)  # a record is an array of bytes
    return builder.load(builder.gep(builder.bitcast(numbers, words.as_pointer()), [place]), align=8)


@in_llvm(lambda numbers, _, number: types.none(numbers, types.int64, number))
def _store(builder: Any, numbers: Any, place: Any, number: Any) -> None:
    builder.store(number, builder.gep(builder.bitcast(numbers, number.type.as_pointer()), [place]), align=8)


@in_llvm(lambda _integer, _power, like: like(types.int64, types.int64, like))
def _scaled(builder: Any, integer: Any, power: Any, like: Any) -> Any:
    """integer * 2^power, exactly."""
    wide = ir.IntType(64 * (like.type.count - 1))
    exponent = builder.add(power, _WORD(BIAS + wide.width - 2))
    return _normalized(builder, exponent, builder.zext(integer, wide), wide(0))


@in_llvm(lambda number, *_: number(number, number, number, types.boolean))
def _fma(builder: Any, first: Any, second: Any, addend: Any, up: Any) -> Any:
    (power, left), (other_power, right) = _parts(builder, first), _parts(builder, second)
    own_power, own = _parts(builder, addend)
    wide, double, unit = left.type, ir.IntType(2 * left.type.width), builder.zext(up, left.type)
    product = builder.mul(builder.zext(left, double), builder.zext(right, double))
    product = builder.add(builder.trunc(builder.lshr(product, double(wide.width - 2)), wide), unit)
    power = builder.sub(builder.add(power, other_power), _WORD(BIAS))
    leads = builder.icmp_signed(">", power, own_power)
    high, low = builder.select(leads, power, own_power), builder.select(leads, own_power, power)
    smaller = _shifted(builder, builder.select(leads, own, product), builder.sub(high, low), unit)
    return _normalized(builder, high, builder.add(builder.select(leads, product, own), smaller), unit)


@in_llvm(lambda number, _: number(number, types.boolean))
def _one_minus(builder: Any, number: Any, up: Any) -> Any:
    """Or 0, in place of a negative number."""
    power, mantissa = _parts(builder, number)
    wide, gap = mantissa.type, builder.sub(_WORD(BIAS), power)
    taken = _shifted(builder, mantissa, gap, builder.zext(builder.not_(up), wide))
    rest = builder.sub(wide(1 << wide.width - 2), taken)
    is_large, is_short = builder.icmp_signed("<", gap, _WORD(0)), builder.icmp_signed("<", rest, wide(0))
    rest = builder.select(builder.or_(is_large, is_short), wide(0), rest)
    return _normalized(builder, _WORD(BIAS), rest, wide(0))


def _parts(builder: Any, number: Any) -> tuple[Any, Any]:
    wide = ir.IntType(64 * (number.type.count - 1))
    mantissa = wide(0)
    for word in range(number.type.count - 1):
        part = builder.zext(builder.extract_value(number, word + 1), wide)
        mantissa = builder.or_(mantissa, builder.shl(part, wide(64 * word)))
    return builder.extract_value(number, 0), mantissa


def _shifted(builder: Any, mantissa: Any, bits: Any, unit: Any) -> Any:
    most = _WORD(mantissa.type.width - 1)
    bits = builder.select(builder.icmp_unsigned("<", bits, most), bits, most)
    return builder.add(builder.lshr(mantissa, builder.zext(bits, mantissa.type)), unit)


def _normalized(builder: Any, power: Any, mantissa: Any, unit: Any) -> Any:
    """It is exact for a mantissa under 2^(N - 2), with a unit of 0."""
    wide = mantissa.type
    lead = builder.ctlz(builder.or_(mantissa, wide(1)), ir.IntType(1)(1))
    power = builder.sub(builder.add(power, _WORD(2)), builder.trunc(lead, _WORD))
    power = builder.select(builder.icmp_unsigned("==", mantissa, wide(0)), _WORD(0), power)
    mantissa = builder.add(builder.lshr(builder.shl(mantissa, lead), wide(2)), unit)
    number = builder.insert_value(ir.ArrayType(_WORD, wide.width // 64 + 1)(ir.Undefined), power, 0)
    for word in range(wide.width // 64):
        part = builder.trunc(builder.lshr(mantissa, wide(64 * word)), _WORD)
        number = builder.insert_value(number, part, word + 1)
    return number
