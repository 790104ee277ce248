"""What an LU factorisation would cost, from the structure alone."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.compiling import compiled, helper

Indices: TypeAlias = NDArray[np.int32]


@compiled
def multiplications(first: Indices, columns: Indices, most: int) -> int:
    """Of eliminating the rows in their order, or any number over `most` once that is passed.

    A row's entries are all that it reaches through earlier rows of U. By Eisenstat and Liu's pruning, the
    search takes about as long as the factors are.
    """
    size, work = len(first) - 1, 0
    starts, pruned_ends = np.zeros(size + 1, np.int64), np.zeros(size, np.int64)
    upper, found, stamps = np.empty(size, np.int32), np.empty(size, np.int32), np.full(size, -1, np.int32)
    for row in range(size):
        stamps[row] = row
        count, searched = _add_new(found, 0, columns[first[row] : first[row + 1]], stamps, row), 0
        if starts[row] + size > len(upper):
            upper = np.concatenate((upper, upper))
        end = starts[row]
        while searched < count:
            column, searched = found[searched], searched + 1
            if column > row:
                upper[end], end = column, end + 1
                continue
            work += starts[column + 1] - starts[column]
            links = upper[starts[column] : pruned_ends[column]]
            count = _add_new(found, count, links, stamps, row)
            pruned_ends[column] = starts[column] + _prune(links, row)
        starts[row + 1] = pruned_ends[row] = end
        if work > most:
            break
    return work


@helper
def _add_new(found: Indices, count: int, columns: Indices, stamps: Indices, row: int) -> int:
    for column in columns:
        if stamps[column] != row:
            stamps[column], found[count] = row, column
            count += 1
    return count


@helper
def _prune(links: Indices, row: int) -> int:
    """If the links include the row, it now leads to all the later ones. Gives how many are kept."""
    if row not in links:
        return len(links)
    kept = 0
    for link in links:
        if link <= row:
            links[kept], kept = link, kept + 1
    return kept
