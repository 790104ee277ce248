"""Block substitution in doubles. Its results only ever suggest."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.compiling import compiled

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
