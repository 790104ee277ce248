"""The recurrence modulo one prime under 2^31, in machine integers."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import int64, uint32, uint64

from exactprob.arithmetic.residues import reduce_modulo
from exactprob.compiling import compiled, helper, intrinsic
from exactprob.games.roulette.kernels.runs import Array, by_seat, gun_steps, layer_runs
from exactprob.games.roulette.rules import Rules


def seat_residues(rules: Rules, prime: int) -> list[int] | None:
    """Every seat's residue, or None if the prime divides a denominator on the way."""
    hits = _hit_residues(rules, prime)
    if hits is None:
        return None
    layer, steps = np.zeros(rules.players, np.uint32), gun_steps(rules)
    layer[0] = scale = 1
    for first, end in layer_runs(rules, "residues"):
        scale = scale * _close_layers(layer, first, end, hits, steps, prime) % prime
        if not scale:
            return None
    residues: list[int] = (by_seat(layer).astype(np.int64) * scale % prime).tolist()
    return residues


def _hit_residues(rules: Rules, prime: int) -> Array | None:
    if isinstance(rules.chambers, int):
        if not rules.chambers % prime:
            return None
        return np.arange(rules.players, dtype=np.int64) * pow(rules.chambers % prime, -1, prime) % prime
    hits = [0, *(reduce_modulo(hit, prime) for hit in rules.hits)]
    return None if None in hits else np.array(hits, np.int64)


@intrinsic
def _high_product(_: Any, left: Any, right: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, wide) for argument in arguments))
        return builder.trunc(builder.lshr(product, wide(64)), ir.IntType(64))

    return uint64(uint64, uint64), generate


@helper
def _multiplier(factor: int, prime: int) -> Any:
    """factor / prime as a 64-bit binary fraction, just above the true one."""
    high, rest = divmod(factor << 32, prime)
    return (uint64(high) << uint64(32)) + uint64((rest << 32) // prime + 1)


@helper
def _times(value: Any, multiplier: Any, prime: int) -> Any:
    """value * factor mod prime, for a value under 2^32.

    The wrapped product is the fractional part of value * factor / prime, too large by under 2^-32.
    """
    return _high_product(uint64(value) * multiplier, uint64(prime))


@helper
def _add_times(gain: Any, value: Any, multiplier: Any, prime: int) -> Any:
    """gain + value * factor, under twice the prime if `gain` is."""
    return min(gain, gain - uint64(prime)) + _times(value, multiplier, prime)


@helper
def _inverse(value: int, prime: int) -> int:
    """By Euclid's algorithm."""
    rest, weight, next_weight = prime, 0, 1
    while value:
        quotient = int64(uint32(rest) // uint32(value))
        rest, value = value, rest - quotient * value
        weight, next_weight = next_weight, weight - quotient * next_weight
    return weight % prime


@helper
def _power(base: int, exponent: int, prime: int) -> int:
    result = 1
    while exponent:
        if exponent & 1:
            result = int64(uint64(result * base) % uint64(prime))
        base, exponent = int64(uint64(base * base) % uint64(prime)), exponent >> 1
    return result


@helper
def _back(position: int, step: int, size: int) -> int:
    position -= step
    return position + size if position < 0 else position


@helper
def _step(layer: Array, position: int, value: Any, miss: Any, prime: int, keep: bool) -> Any:
    """The value at a position from the one after it. It is returned under twice the prime."""
    value = layer[uint64(position)] + _times(value, miss, prime)
    if keep:
        layer[uint64(position)] = min(value, value - uint64(prime))
    return value


@helper
def _walk_arcs(layer: Array, cycle: Any, values: Any, miss: Any, prime: int, keep: bool) -> Any:
    """Walk a cycle backwards as four arcs, from the value after each; the last takes the spare steps.

    Each step waits for the one before it, so the processor needs several arcs to stay busy.
    """
    start, step, size, arc, spare = cycle
    a, b, c, d = values
    stride = arc * step % size
    at_a = _back(start, step, size)
    at_b = _back(at_a, stride, size)
    at_c = _back(at_b, stride, size)
    at_d = _back(at_c, stride, size)
    for _ in range(arc):
        a, at_a = _step(layer, at_a, a, miss, prime, keep), _back(at_a, step, size)
        b, at_b = _step(layer, at_b, b, miss, prime, keep), _back(at_b, step, size)
        c, at_c = _step(layer, at_c, c, miss, prime, keep), _back(at_c, step, size)
        d, at_d = _step(layer, at_d, d, miss, prime, keep), _back(at_d, step, size)
    for _ in range(spare):
        d, at_d = _step(layer, at_d, d, miss, prime, keep), _back(at_d, step, size)
    return a, b, c, d


@compiled
def _close_layers(layer: Array, first: int, end: int, hits: Array, steps: Array, prime: int) -> int:
    """Leaves out the factor `hit` of each layer, and returns their product; 0 if a divisor vanishes."""
    scale, zero = 1, uint64(0)
    for others in range(first, end):
        size, step, miss = others + 1, steps[others], (1 - hits[others]) % prime
        cycles = math.gcd(size, step)
        arc, spare = divmod(size // cycles, 4)
        arc_miss = _power(miss, arc, prime)
        last_arc_miss = arc_miss * _power(miss, spare, prime) % prime
        lap_miss = _power(arc_miss, 3, prime) * last_arc_miss % prime
        if lap_miss == 1:
            return 0
        scale = scale * hits[others] % prime
        by_miss, by_arc = _multiplier(miss, prime), _multiplier(arc_miss, prime)
        by_last_arc = _multiplier(last_arc_miss, prime)
        by_closure = _multiplier(_inverse((1 - lap_miss) % prime, prime), prime)
        layer[others], layer[0] = layer[0], 0
        for start in range(cycles):
            cycle = start, step, size, arc, spare
            a, b, c, d = _walk_arcs(layer, cycle, (zero, zero, zero, zero), by_miss, prime, False)
            three_arcs = _add_times(c, _add_times(b, a, by_arc, prime), by_arc, prime)
            head = _times(_add_times(d, three_arcs, by_last_arc, prime), by_closure, prime)
            after_b = _add_times(a, head, by_arc, prime)
            after_c = _add_times(b, after_b, by_arc, prime)
            after_d = _add_times(c, after_c, by_arc, prime)
            _walk_arcs(layer, cycle, (head, after_b, after_c, after_d), by_miss, prime, True)
    return scale
