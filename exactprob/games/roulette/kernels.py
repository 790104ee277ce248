"""One large roulette in machine arithmetic: bounds, residues, and fractions from many residues."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import Any

import gmpy2
import numpy as np
from gmpy2 import mpz
from llvmlite import ir
from numba import int64, types, uint32, uint64
from numba.core import cgutils

from exactprob.base.arrays import Array
from exactprob.base.compiling import compiled, helper, in_llvm
from exactprob.base.errors import ExactProbError
from exactprob.base.running import map_on_cores, progress
from exactprob.games.roulette import lanes
from exactprob.games.roulette import rules as plain
from exactprob.games.roulette.lanes import LIMB_BITS, PRIME_BITS, PRIME_LANES, by_seat, gun_steps
from exactprob.games.roulette.rules import DOUBLE_SCALE, Rules, SeatBounds, layer_runs
from exactprob.numbers.residues import primes_under, reduce_modulo

# In fixed point, a chance of winning is stored times 2^127, so that 1 fits, and a factor times 2^128.
_ONE = 2**127
_WIDE = types.UniTuple(uint64, 2)  # the low word first


def double_bounds(rules: Rules) -> SeatBounds | None:
    """None when a hit chance is too small for doubles."""
    if rules.least_hit < rules.players * lanes.LEAST_HIT_PER_PLAYER:
        return None
    # Each hit and miss chance is correctly rounded.
    if isinstance(rules.chambers, int):
        loaded = np.arange(1, rules.players)
        hits, misses = loaded / rules.chambers, (rules.chambers - loaded) / rules.chambers
    else:
        ratios = [(int(hit.numerator), int(hit.denominator)) for hit in rules.hits]
        hits, misses = np.array([a / b for a, b in ratios]), np.array([(b - a) / b for a, b in ratios])
    layer, steps, terms = np.zeros(rules.players), gun_steps(rules), lanes.lap_terms(hits)
    layer[0] = 1
    for first, end in layer_runs(rules, "bounds"):
        lanes.close_in_doubles(layer, first, end, hits, misses, terms, steps, None)
    relative, absolute = (by_layer.max(initial=0) for by_layer in lanes.kernel_error(hits))
    error = math.ceil((relative * layer.max() + absolute) * DOUBLE_SCALE)
    lows = (by_seat(layer) * DOUBLE_SCALE).astype(np.int64) - error
    return SeatBounds(dict(enumerate(lows.tolist())), 2 * error + 1, DOUBLE_SCALE)


def wide_bounds(rules: Rules) -> SeatBounds:
    """From 128-bit fixed point, rounding down."""
    # Each stored hit is under the true one by at most 1, so its complement in bits is under the miss.
    hits = _words([((hit.numerator << 128) - 1) // hit.denominator for hit in rules.hits])
    layer, steps = _words([_ONE] + [0] * (rules.players - 1)), gun_steps(rules)
    for first, end in layer_runs(rules, "bounds"):
        _close_in_fixed_point(layer, first, end, hits, steps)
    return plain.from_lower_bounds([high << 64 | low for low, high in by_seat(layer).tolist()], _ONE)


def _words(numbers: list[Any]) -> Array:
    packed = bytearray().join(number.to_bytes(16, "little") for number in numbers)
    return np.frombuffer(packed, "<u8").astype(np.uint64).reshape(-1, 2)


@in_llvm(lambda *_: _WIDE(_WIDE, _WIDE, _WIDE))
def _add_product(builder: Any, addend: Any, factor: Any, value: Any) -> Any:
    """addend + factor * value / 2^128, rounded down."""
    word, huge = ir.IntType(64), ir.IntType(256)

    def joined(pair: Any) -> Any:
        low, high = (builder.zext(builder.extract_value(pair, half), huge) for half in (0, 1))
        return builder.or_(low, builder.shl(high, huge(64)))

    total = builder.add(joined(addend), builder.lshr(builder.mul(joined(factor), joined(value)), huge(128)))
    return cgutils.pack_array(builder, [builder.trunc(builder.lshr(total, huge(by)), word) for by in (0, 64)])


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
def _wide_power(base: Any, exponent: int) -> Any:
    result, exponent = base, exponent - 1
    while exponent:
        if exponent & 1:
            result = _product(result, base)
        base, exponent = _product(base, base), exponent >> 1
    return result


@compiled
def _close_in_fixed_point(layer: Array, first: int, end: int, hits: Array, steps: Array) -> None:
    zero = uint64(0), uint64(0)
    for others in range(first, end):
        size, step, hit = others + 1, steps[others], _read(hits, others - 1)
        miss = ~hit[0], ~hit[1]
        cycles = math.gcd(size, step)
        length = size // cycles
        kept = int(min(length, 89 * 2.0**64 / hit[1]))  # later terms weigh under e^-89, or 2^-128
        lap_miss = _wide_power(miss, length)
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


def seat_residues(rules: Rules, prime: int) -> list[int] | None:
    """Every seat's residue modulo a prime under 2^31, or None if that divides a denominator on the way."""
    if isinstance(rules.chambers, int):
        if not rules.chambers % prime:
            return None
        hits = np.arange(rules.players, dtype=np.int64) * pow(rules.chambers % prime, -1, prime) % prime
    elif None in (given := [0, *(reduce_modulo(hit, prime) for hit in rules.hits)]):
        return None
    else:
        hits = np.array(given, np.int64)
    layer, steps = np.zeros(rules.players, np.uint32), gun_steps(rules)
    layer[0] = scale = 1
    for first, end in layer_runs(rules, "residues"):
        scale = scale * _close_in_residues(layer, first, end, hits, steps, prime) % prime
        if not scale:
            return None
    residues: list[int] = (by_seat(layer).astype(np.int64) * scale % prime).tolist()
    return residues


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
    return _product((uint64(0), uint64(value) * multiplier), (uint64(prime), uint64(0)))[0]


@helper
def _add_times(gain: Any, value: Any, multiplier: Any, prime: int) -> Any:
    """gain + value * factor, under twice the prime if `gain` is."""
    return min(gain, gain - uint64(prime)) + _times(value, multiplier, prime)


@helper
def _power(base: int, exponent: int, prime: int) -> int:
    result = 1
    while exponent:
        if exponent & 1:
            result = int64(uint64(result * base) % uint64(prime))
        base, exponent = int64(uint64(base * base) % uint64(prime)), exponent >> 1
    return result


@helper
def _inverse(value: int, prime: int) -> int:
    """By Euclid's algorithm, which is quicker than a power."""
    rest, weight, next_weight = prime, 0, 1
    while value:
        quotient = int64(uint32(rest) // uint32(value))
        rest, value = value, rest - quotient * value
        weight, next_weight = next_weight, weight - quotient * next_weight
    return weight % prime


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
def _close_in_residues(layer: Array, first: int, end: int, hits: Array, steps: Array, prime: int) -> int:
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


class Remainders:
    """Chinese remaindering by a product tree, for numbers that were all divided by one `factor`."""

    def __init__(self, primes: Sequence[int], factor: mpz) -> None:
        self._levels = [list(map(mpz, primes))]
        while len(level := self._levels[-1]) > 1:
            paired = [left * right for left, right in zip(level[::2], level[1::2], strict=False)]
            self._levels.append(paired + level[2 * len(paired) :])
        self._modulus, self._factor = level[0], factor
        # The sum of modulus / prime over all primes is, modulo each prime, that prime's own term.
        cofactors = [self._sum_over_cofactors([mpz(1)] * len(primes))]
        for level in self._levels[-2::-1]:
            cofactors = [cofactors[place // 2] % product for place, product in enumerate(level)]
        self._weights = list(map(gmpy2.invert, cofactors, primes))

    def recover(self, residues: Sequence[int]) -> mpz:
        """The number under the primes' product that is `factor` times each residue, modulo its prime."""
        weighted = zip(residues, self._weights, self._levels[0], strict=True)
        total = self._sum_over_cofactors([residue * weight % prime for residue, weight, prime in weighted])
        return total * self._factor % self._modulus

    def _sum_over_cofactors(self, terms: list[mpz]) -> mpz:
        """The sum of term * modulus / prime."""
        for level in self._levels[:-1]:
            pairs = zip(terms[::2], terms[1::2], level[::2], level[1::2], strict=False)
            paired = [first * right + second * left for first, second, left, right in pairs]
            terms = paired + terms[2 * len(paired) :]
        return terms[0]


def exact_bounds(rules: Rules, seats: Sequence[int]) -> SeatBounds:
    """The numerators of some seats over the common denominator, from their residues modulo many primes."""
    denominator = plain.common_denominator(rules).numerator
    primes, tables = _enough_residues(rules, seats, denominator.bit_length())
    remainders = Remainders(primes, denominator)

    def recover(row: int) -> mpz:
        with gmpy2.context(allow_release_gil=True):
            return remainders.recover(np.concatenate([table[row] for table in tables]).tolist())

    numerators = {}
    with progress("numerators", len(seats)) as advance:
        for seat, numerator in zip(seats, map_on_cores(recover, range(len(seats))), strict=True):
            numerators[seat] = numerator
            advance(1)
    _check(rules, numerators, denominator)
    return SeatBounds(numerators, 0, denominator)


def _enough_residues(rules: Rules, seats: Sequence[int], bits: int) -> tuple[list[int], list[Array]]:
    """Primes whose product has more bits than that, and tables of residues by seat and prime."""
    ratios = _limbs([hit.numerator for hit in rules.hits]), _limbs([hit.denominator for hit in rules.hits])
    steps, positions = gun_steps(rules), -np.array(seats, np.int64) % rules.players

    def residues(group: list[int]) -> tuple[list[int], Array]:
        """Those of a group of primes that divide no denominator, and the residues modulo them."""
        row = np.array([group], np.int64)
        moduli = row.astype(float), ((row - 2) >> np.arange(PRIME_BITS)[::-1, None] & 1).astype(float)
        layer, *scratch = lanes.rows(4 * rules.players, PRIME_LANES).reshape(4, rules.players, PRIME_LANES)
        layer[0], scale = 1, np.ones_like(moduli[0])
        for first, end in layer_runs(rules, "residues"):
            lanes.close_modulo_primes(layer, first, end, ratios, steps, moduli, tuple(scratch), scale)
        usable = scale[0] != 0
        return row[0, usable].tolist(), layer[positions][:, usable].astype(np.int64)

    wanted, unused = math.ceil((bits + 1) / (PRIME_BITS - 0.01)), primes_under(2**PRIME_BITS)
    primes: list[int] = []
    tables = []
    with progress("primes", wanted) as advance:
        while len(primes) < wanted:
            groups = (list(islice(unused, PRIME_LANES)) for _ in range(len(primes), wanted, PRIME_LANES))
            for usable, table in plain.map_passes(residues, groups, rules.states):
                advance(min(len(usable), wanted - len(primes)))
                primes += usable
                tables.append(table)
    return primes, tables


def _limbs(numbers: Sequence[mpz]) -> Array:
    """A row for each number, with its limbs from the top."""
    width = math.ceil(max((number.bit_length() for number in numbers), default=1) / LIMB_BITS)
    table = np.zeros((len(numbers), width))
    for row, number in zip(table, numbers, strict=True):
        limbs = [int(limb) for limb in reversed(gmpy2.unpack(number, LIMB_BITS))]
        row[width - len(limbs) :] = limbs
    return table


def _check(rules: Rules, numerators: dict[int, mpz], denominator: mpz) -> None:
    """Compare with another kernel, modulo a prime that took no part."""
    for prime in primes_under(plain.WORD_PRIME_BOUND):
        if (residues := seat_residues(rules, prime)) is not None:
            scale = denominator % prime
            if any(number % prime != residues[seat] * scale % prime for seat, number in numerators.items()):
                raise ExactProbError(f"a fraction failed its check modulo {prime}; please report this game")
            return
