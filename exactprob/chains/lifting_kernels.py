"""Compiled sparse LU modulo a prime under 2^31.

Sums stay in [0, prime^2) by adding prime^2 whenever they turn negative, so inner loops never divide.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.compiling import compiled

Integers: TypeAlias = NDArray[np.int64]
Packed: TypeAlias = NDArray[np.uint32]


@compiled
def factor_rows(
    starts: Integers, columns: Integers, values: Integers, prime: int,
    first: int, last: int, bounds: Integers, places: Packed, entries: Packed, inverses: Integers,
) -> int:  # fmt: skip
    """Factor rows `first` to `last` of a matrix in compressed rows, and give the first one not done.

    Row r of L is at bounds[2r]:bounds[2r + 1] of `places` and `entries`; its row of U follows. U's
    diagonal is kept inverted in `inverses`. Stops early when out of room; gives -1 if a pivot is 0.
    """
    size, square = len(inverses), prime * prime
    work = np.zeros(size, np.int64)
    for row in range(first, last):
        end = bounds[2 * row]
        if end + size > len(places):
            return row
        for at in range(starts[row], starts[row + 1]):
            work[columns[at]] = values[at]
        for column in range(size):
            if column == row:
                bounds[2 * row + 1] = end
                inverses[row] = _inverse(work[row] % prime, prime)
                if inverses[row] == 0:
                    return -1
            elif work[column]:
                value = work[column] % prime
                if column < row:
                    value = value * inverses[column] % prime
                    for at in range(np.uint64(bounds[2 * column + 1]), np.uint64(bounds[2 * column + 2])):
                        total = work[places[at]] - value * np.int64(entries[at])
                        work[places[at]] = total + (total >> 63 & square)
                places[end], entries[end] = column, value
                end += 1
            work[column] = 0
        bounds[2 * row + 2] = end
    return last


@compiled
def solve_in_place(
    bounds: Integers, places: Packed, entries: Packed, inverses: Integers, prime: int, vector: Integers
) -> None:
    """Replace the residues `vector` by the x with L U x = vector."""
    size = len(vector)
    for row in range(size):
        vector[row] = _less_products(
            vector, row, places, entries, bounds[2 * row], bounds[2 * row + 1], prime
        )
    for row in range(size - 1, -1, -1):
        total = _less_products(vector, row, places, entries, bounds[2 * row + 1], bounds[2 * row + 2], prime)
        vector[row] = total * inverses[row] % prime


@compiled
def _less_products(
    vector: Integers, row: int, places: Packed, entries: Packed, begin: int, end: int, prime: int
) -> int:
    # The halves of the products are summed apart, so that no step waits for a reduction.
    low = high = 0
    for at in range(np.uint64(begin), np.uint64(end)):
        product = np.int64(entries[at]) * vector[places[at]]
        low += product & 0x7FFFFFFF
        high += product >> 31
    return (vector[row] - low - (high % prime << 31)) % prime  # type: ignore[no-any-return]


@compiled
def _inverse(value: int, prime: int) -> int:
    result, exponent = 1, prime - 2
    while exponent:
        if exponent & 1:
            result = result * value % prime
        value = value * value % prime
        exponent >>= 1
    return result
