"""Fill-reducing orders of elimination, and what a factorisation would cost, from the structure alone.

Any order is safe: each principal minor of I - P is positive.
"""

from typing import Any, TypeAlias

import numpy as np
from numba import types
from numpy.typing import NDArray

from exactprob.base.compiling import compiled, helper, in_llvm

Indices: TypeAlias = NDArray[np.int32]
Bits: TypeAlias = NDArray[np.uint64]


@compiled
def markowitz(first: Indices, columns: Indices, begin: int, end: int, order: Indices) -> int:
    """Always the pivot with the fewest predecessors times successors. Gives about the multiplications."""
    size, work = end - begin, 0
    links = np.zeros((2, size, (size + 63) // 64), np.uint64)  # successors, then predecessors, as bit sets
    degrees = np.zeros((2, size), np.int64)
    for row in range(size):
        for entry in range(first[begin + row], first[begin + row + 1]):
            column = columns[entry] - begin
            if column >= 0:
                links[0, row, column >> 6] |= _bit(column)
                links[1, column, row >> 6] |= _bit(row)
                degrees[0, row] += 1
                degrees[1, column] += 1
    for place in range(size):
        left, best, least = size - place, place, size * size
        for other in range(place, size):
            state = order[begin + other] - begin
            if degrees[0, state] * degrees[1, state] < least:
                best, least = other, degrees[0, state] * degrees[1, state]
        if 3 * least > left * left:  # the rest is nearly full, so its order no longer matters
            return work + left**3 // 3
        work += least
        order[begin + place], order[begin + best] = order[begin + best], order[begin + place]
        for side in range(2):
            _inherit(links[side], links[1 - side], degrees[side], order[begin + place] - begin)
    return work


@compiled
def _inherit(links: Bits, reverse: Bits, degrees: NDArray[np.int64], pivot: int) -> None:
    """Give the pivot's links to each state that links to it."""
    for word in range(links.shape[1]):
        neighbours = reverse[pivot, word]
        while neighbours:
            lowest = neighbours & (~neighbours + np.uint64(1))
            neighbours ^= lowest
            state = 64 * word + _bit_count(lowest - np.uint64(1))
            own, inherited, degree = links[state], links[pivot], 0
            own[state >> 6] |= _bit(state)
            for place in range(len(own)):
                own[place] |= inherited[place]
                degree += _bit_count(own[place])
            own[state >> 6] ^= _bit(state)
            own[pivot >> 6] ^= _bit(pivot)
            degrees[state] = degree - 2


@helper
def _bit(place: int) -> np.uint64:
    return np.uint64(1) << np.uint64(place & 63)


@in_llvm(lambda _: types.int64(types.uint64))
def _bit_count(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)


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
