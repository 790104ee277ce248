"""Sparse LU, the operations of substitution, and determinants, modulo an odd prime under 2^63.

Products are Montgomery's: `_times(_ready(a), b)` is a * b. Under 2^31 the long inner loops do better still,
by keeping sums in [0, prime^2) and never reducing a product.
"""

import operator
from heapq import heappop, heappush
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from exactprob.base.compiling import compiled, helper, in_llvm

Indices: TypeAlias = NDArray[np.int32]
Words: TypeAlias = NDArray[np.int64]
Places: TypeAlias = NDArray[np.uint32]
Entries: TypeAlias = NDArray[Any]  # uint32 for a prime under NARROW, else int64
Modulus: TypeAlias = tuple[int, int, int]  # the prime, its inverse modulo 2^64, and 2^128 modulo it

NARROW = 2**31
_FULL = 32  # a row this long that fills half of what is left is stored whole, so its loop needs no index
_WORK_PER_CALL = 200_000_000


def modulus_of(prime: int) -> Modulus:
    return prime, (pow(prime, -1, 2**64) + 2**63) % 2**64 - 2**63, 2**128 % prime


@compiled
def factor_rows(  # noqa: C901
    first: Indices, columns: Indices, begins: Indices, ends: Indices, weights: Words,
    bounds: Words, places: Places, entries: Entries, pivots: Words, modulus: Modulus,
    start: int, work: Words, stamps: Indices,
) -> int:  # fmt: skip
    """Factor the blocks' rows from `start` on, and give the first one not done, or -1 if a pivot is 0.

    Row r of L is at bounds[2r]:bounds[2r + 1] of `places` and `entries`, and its row of U follows. Its
    pivot is replaced by the inverse, made ready. It stops early when out of room, and for Ctrl-C.
    """
    prime, effort = modulus[0], 0
    for row in range(start, len(pivots)):
        begin, end, stored = begins[row], ends[row], bounds[2 * row]
        if end - begin == 1:
            bounds[2 * row + 1] = bounds[2 * row + 2] = stored
            continue
        if stored + end - begin > len(places) or effort > _WORK_PER_CALL:
            return row
        work[row], stamps[row], heap = pivots[row], row + 1, [row]
        for entry in range(first[row], first[row + 1]):
            if columns[entry] >= begin:
                work[columns[entry]], stamps[columns[entry]] = (prime - weights[entry]) % prime, row + 1
                heappush(heap, columns[entry] + 0)  # widened, as the heap is
        column, is_full = -1, False  # a full row's columns are taken in turn, and not from the heap
        while column + 1 < end if is_full else len(heap) > 0:
            column = column + 1 if is_full else heappop(heap)
            value = work[column] if work[column] < prime else work[column] % prime
            work[column] = 0
            if column == row:
                if value == 0:
                    return -1
                bounds[2 * row + 1], pivots[row] = stored, _inverse(_ready(value, modulus), modulus)
                is_full = is_full or (len(heap) > _FULL and 2 * len(heap) > end - row)
                continue
            if column < row:
                value = _times(pivots[column], value, modulus)
                low, high = bounds[2 * column + 1], bounds[2 * column + 2]
                is_whole = high - low == end - column - 1
                is_full = is_full or (is_whole and high - low > _FULL)
                if not is_full:
                    for place in places[low:high]:
                        if stamps[place] != row + 1:
                            stamps[place] = row + 1
                            heappush(heap, int(np.int64(place)))
                _subtract(work, value, places[low:high], entries[low:high], is_whole, modulus)
                effort += high - low
            places[stored], entries[stored] = column, value
            stored += 1
        bounds[2 * row + 2] = stored
        effort += 100
    return len(pivots)


@compiled
def solve_in_place(
    first: Indices, columns: Indices, begins: Indices, ends: Indices, weights: Words,
    bounds: Words, places: Places, entries: Entries, inverses: Words, modulus: Modulus, vector: Words,
) -> None:  # fmt: skip
    """Turn the gains into the values, block by block."""
    prime, begin = modulus[0], 0
    while begin < len(vector):
        end = ends[begin]
        for row in range(begin, end):
            if begin:
                total = 0
                for entry in range(first[row], first[row + 1]):
                    if columns[entry] < begin:
                        total = _plus(total, _times(weights[entry], vector[columns[entry]], modulus), prime)
                vector[row] = _plus(vector[row], _ready(total, modulus), prime)
            _take_products(vector, row, places, entries, bounds[2 * row], bounds[2 * row + 1], modulus)
        for row in range(end - 1, begin - 1, -1):
            _take_products(vector, row, places, entries, bounds[2 * row + 1], bounds[2 * row + 2], modulus)
            vector[row] = _times(inverses[row], vector[row], modulus)
        begin = end


@compiled
def quotients(numerators: Words, denominators: Words, modulus: Modulus, found: Words) -> bool:
    """Fill `found` with the fractions, made ready, by one inversion. False if a denominator is 0."""
    prime, product = modulus[0], _ready(1, modulus)
    for place in range(len(found)):
        found[place] = _times(product, _ready(numerators[place] % prime, modulus), modulus)
        product = _times(product, _ready(denominators[place] % prime, modulus), modulus)
    inverse = _inverse(product, modulus)
    for place in range(len(found) - 1, -1, -1):
        found[place] = _times(found[place], inverse, modulus)
        inverse = _times(inverse, _ready(denominators[place] % prime, modulus), modulus)
    return bool(product != 0)


# The operations of substituting and stepping, on ready values.
load, store, magnitude = operator.getitem, operator.setitem, operator.pos


@helper
def fma(first: int, second: int, addend: int, modulus: Modulus) -> Any:
    return _plus(_times(first, second, modulus), addend, modulus[0])


@helper
def geometric_sum(ratio: int, modulus: Modulus) -> Any:
    rest = _ready(1, modulus) - ratio
    return _inverse(rest + (rest >> 63 & modulus[0]), modulus)


@helper
def _subtract(
    work: Words, factor: int, places: Places, entries: Entries, is_whole: bool, modulus: Modulus
) -> None:
    prime = modulus[0]
    if entries.itemsize == 8:
        negated = _ready((prime - factor) % prime, modulus)
        for at in range(len(places)):
            work[places[at]] = _plus(work[places[at]], _times(negated, np.int64(entries[at]), modulus), prime)
    elif is_whole and len(places):
        run, narrow = work[places[0] :], np.int64(np.uint32(factor))
        for at in range(len(entries)):
            total = run[at] - narrow * np.int64(entries[at])
            run[at] = total + prime * prime if total < 0 else total
    else:
        for at in range(len(places)):
            total = work[places[at]] - factor * np.int64(entries[at])
            work[places[at]] = total + (total >> 63 & prime * prime)


@helper
def _take_products(
    vector: Words, row: int, places: Places, entries: Entries, begin: int, end: int, modulus: Modulus
) -> None:
    prime, low, high = modulus[0], 0, 0
    if begin == end:
        return
    if entries.itemsize == 8:
        for at in range(begin, end):
            low = _plus(low, _times(np.int64(entries[at]), vector[places[at]], modulus), prime)
        vector[row] = _plus(vector[row], (prime - _ready(low, modulus)) % prime, prime)
        return
    # The halves of the products are summed apart, so that no step waits for a reduction.
    for at in range(np.uint64(begin), np.uint64(end)):
        product = np.int64(entries[at]) * vector[places[at]]
        low, high = low + (product & 0x7FFFFFFF), high + (product >> 31)
    vector[row] = (vector[row] - low - (high % prime << 31)) % prime


@helper
def _inverse(value: int, modulus: Modulus) -> int:
    """Of a ready value, and itself ready."""
    result, exponent = _ready(1, modulus), modulus[0] - 2
    while exponent:
        if exponent & 1:
            result = _times(result, value, modulus)
        value, exponent = _times(value, value, modulus), exponent >> 1
    return result  # type: ignore[no-any-return]


@helper
def _ready(value: int, modulus: Modulus) -> int:
    return _times(value, modulus[2], modulus)  # type: ignore[no-any-return]


@helper
def _times(first: int, second: int, modulus: Modulus) -> int:
    """first * second / 2^64."""
    result: int = _high_word(first, second) - _high_word(first * second * modulus[1], modulus[0])
    return result + (result >> 63 & modulus[0])


@helper
def _plus(first: int, second: int, prime: int) -> int:
    total = first - prime + second
    return total + (total >> 63 & prime)


@in_llvm(lambda *_: types.int64(types.int64, types.int64))
def _high_word(builder: Any, first: Any, second: Any) -> Any:
    """Of the product of two words taken as unsigned."""
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(first, wide), builder.zext(second, wide))
    return builder.trunc(builder.lshr(product, wide(64)), first.type)


# Cramer's determinants at many points modulo a prime, and Newton's interpolation through them.
#
# Residues are doubles, so that the processor takes several points at once. The prime is under 2^26, so every
# number here is an integer under 2^53 in size, and no operation on them rounds.


Residues: TypeAlias = NDArray[np.float64]

LANES = 64  # points in one call


@compiled
def monomials_at(points: Residues, exponents: Indices, prime: float) -> Residues:
    """Each row of exponents at each point. `points` has a row for each symbol."""
    values, powers = np.ones((len(exponents), LANES)), np.ones((exponents.max() + 1, LANES))
    for symbol in range(len(points)):
        for exponent in range(1, len(powers)):
            powers[exponent] = powers[exponent - 1]
            _multiply(powers[exponent], points[symbol], prime)
        for monomial in range(len(exponents)):
            _multiply(values[monomial], powers[exponents[monomial, symbol]], prime)
    return values


@compiled
def determinants_at(
    first: Indices, columns: Indices, monomial_ids: Indices, coefficients: Residues, monomials: Residues,
    bounds: Indices, places: Indices, factors: Residues, prime: float, found: Residues,
) -> None:  # fmt: skip
    """Put det * x for the last unknowns into the rows of `found`, and det into its last row.

    Row r has the terms `first[r]` to `first[r + 1]`, with the right side as the last column. Its row of L has
    the columns `places[bounds[2r]:bounds[2r + 1]]`, and that of U follows, up to the right side. Where a
    pivot vanishes, det is 0 and the rest means nothing.
    """
    size = len(first) - 1
    work, inverse, determinant = np.zeros((size + 1, LANES)), np.empty(LANES), np.ones(LANES)
    for row in range(size):
        for term in range(first[row], first[row + 1]):
            column, coefficient, monomial = columns[term], coefficients[term], monomial_ids[term]
            for lane in range(LANES):
                work[column, lane] = _reduced(
                    work[column, lane] + coefficient * monomials[monomial, lane], prime
                )
        for earlier in places[bounds[2 * row] : bounds[2 * row + 1]]:
            for entry in range(bounds[2 * earlier + 1], bounds[2 * earlier + 2]):
                _subtract_product(work[places[entry]], work[earlier], factors[entry], prime)
            work[earlier] = 0
        _multiply(determinant, work[row], prime)
        _invert(work[row], inverse, prime)
        work[row] = 0
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            for lane in range(LANES):
                factors[entry, lane] = _reduced(work[places[entry], lane] * inverse[lane], prime)
                work[places[entry], lane] = 0
    work[size] = -determinant
    begin = size + 1 - len(found)
    for row in range(size - 1, begin - 1, -1):
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            _subtract_product(work[row], work[places[entry]], factors[entry], prime)
    work[size] = determinant
    for row in range(len(found)):
        for lane in range(LANES):
            found[row, lane] = work[begin + row, lane]


@compiled
def divided_differences(values: Residues, lines: Indices, inverses: Residues, prime: float) -> None:
    """Along each line, turn values at consecutive nodes into Newton's coefficients. `inverses[k]` is 1/k."""
    for line in range(len(lines) - 1):
        own = values[lines[line] : lines[line + 1]]
        for level in range(1, len(own)):
            for place in range(len(own) - 1, level - 1, -1):
                own[place] = _reduced((own[place] - own[place - 1]) * inverses[level], prime)


@compiled
def expand_newton(values: Residues, lines: Indices, nodes: Residues, prime: float) -> None:
    """Along each line, turn Newton's coefficients into those of the powers, by Horner's rule."""
    for line in range(len(lines) - 1):
        own = values[lines[line] : lines[line + 1]]
        for level in range(len(own) - 2, -1, -1):
            rest, node = own[level:], nodes[level]
            for place in range(len(rest) - 1):
                rest[place] = _reduced(rest[place] - node * rest[place + 1], prime)


@helper
def _invert(values: Residues, inverses: Residues, prime: float) -> None:
    """By Fermat's little theorem. The values are used up."""
    inverses[:], exponent = 1, int(prime) - 2
    while exponent:
        if exponent & 1:
            _multiply(inverses, values, prime)
        for lane in range(LANES):
            values[lane] = _reduced(values[lane] * values[lane], prime)
        exponent >>= 1


@helper
def _multiply(values: Residues, factors: Residues, prime: float) -> None:
    for lane in range(LANES):
        values[lane] = _reduced(values[lane] * factors[lane], prime)


@helper
def _subtract_product(values: Residues, first: Residues, second: Residues, prime: float) -> None:
    for lane in range(LANES):
        values[lane] = _reduced(values[lane] - first[lane] * second[lane], prime)


@helper
def _reduced(value: float, prime: float) -> float:
    """A congruent integer of at most prime / 2 + 1 in size, so a multiple of the prime gives 0."""
    return value - np.rint(value * (1 / prime)) * prime  # type: ignore[no-any-return]
