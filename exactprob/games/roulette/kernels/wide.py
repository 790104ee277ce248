"""Bounds from the recurrence in 128-bit fixed point, rounding down."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64

from exactprob.compiling import compiled, helper, intrinsic
from exactprob.games.roulette.bounds import SeatBounds, from_lower_bounds
from exactprob.games.roulette.kernels.runs import Array, by_seat, gun_steps, layer_runs
from exactprob.games.roulette.rules import Rules

# A chance of winning is stored times 2^127, so that 1 fits. A factor is stored times 2^128.
_ONE = 2**127
_WIDE = types.UniTuple(uint64, 2)  # the low word first


def wide_bounds(rules: Rules) -> SeatBounds:
    # Each stored hit is under the true one by at most 1, so its complement in bits is under the miss.
    hits = _words([((hit.numerator << 128) - 1) // hit.denominator for hit in rules.hits])
    layer, steps = _words([_ONE] + [0] * (rules.players - 1)), gun_steps(rules)
    for first, end in layer_runs(rules, "bounds"):
        _close_layers(layer, first, end, hits, steps)
    return from_lower_bounds([high << 64 | low for low, high in by_seat(layer).tolist()], _ONE)


def _words(numbers: list[Any]) -> Array:
    packed = bytearray().join(number.to_bytes(16, "little") for number in numbers)
    return np.frombuffer(packed, "<u8").astype(np.uint64).reshape(-1, 2)


@intrinsic
def _add_product(_: Any, addend: Any, factor: Any, value: Any) -> Any:
    """addend + factor * value / 2^128, rounded down."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, huge = ir.IntType(64), ir.IntType(256)

        def joined(pair: Any) -> Any:
            low, high = (builder.zext(builder.extract_value(pair, half), huge) for half in (0, 1))
            return builder.or_(low, builder.shl(high, huge(64)))

        addend, factor, value = map(joined, arguments)
        total = builder.add(addend, builder.lshr(builder.mul(factor, value), huge(128)))
        halves = [builder.trunc(builder.lshr(total, huge(shift)), word) for shift in (0, 64)]
        return context.make_tuple(builder, _WIDE, halves)

    return _WIDE(_WIDE, _WIDE, _WIDE), generate


@helper
def _product(factor: Any, value: Any) -> Any:
    return _add_product((uint64(0), uint64(0)), factor, value)


@helper
def _read(numbers: Array, row: int) -> Any:
    return numbers[uint64(row), 0], numbers[uint64(row), 1]


@helper
def _write(numbers: Array, row: int, value: Any) -> None:
    numbers[uint64(row), 0], numbers[uint64(row), 1] = value


@helper
def _power(base: Any, exponent: int) -> Any:
    result, exponent = base, exponent - 1
    while exponent:
        if exponent & 1:
            result = _product(result, base)
        base, exponent = _product(base, base), exponent >> 1
    return result


@compiled
def _close_layers(layer: Array, first: int, end: int, hits: Array, steps: Array) -> None:
    zero = uint64(0), uint64(0)
    for others in range(first, end):
        size, step, hit = others + 1, steps[others], _read(hits, others - 1)
        miss = ~hit[0], ~hit[1]
        cycles = math.gcd(size, step)
        length = size // cycles
        kept = int(min(length, 89 * 2.0**64 / hit[1]))  # later terms weigh under e^-89, or 2^-128
        lap_miss = _power(miss, length)
        _write(layer, others, _read(layer, 0))
        _write(layer, 0, zero)
        for position in range(1, size):
            _write(layer, position, _product(hit, _read(layer, position)))
        for start in range(cycles):
            at, value, stay = (start + kept * step) % size, zero, lap_miss
            for _ in range(kept):
                at += size - step if at < step else -step
                value = _add_product(_read(layer, at), miss, value)
            while stay[0] | stay[1]:  # 1 / (1 - s) = (1 + s)(1 + s^2)(1 + s^4)...
                value, stay = _add_product(value, stay, value), _product(stay, stay)
            _write(layer, start, value)
            for _ in range(length - 1):
                at += size - step if at < step else -step
                value = _add_product(_read(layer, at), miss, value)
                _write(layer, at, value)
