"""Fill-reducing orders of elimination, and what a factorisation would cost, from the structure alone.

Any order is safe: each principal minor of I - P is positive.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.base.compiling import compiled, helper

Indices: TypeAlias = NDArray[np.int32]
Bits: TypeAlias = NDArray[np.uint64]

_BAND = 12  # a component whose moves span no more rows is left as it is
_FEEDBACK = 8  # feedback states; with no more, putting them last is as good as any order
_LARGE_FEEDBACK = 256  # the same where the alternative ignores the direction of the moves
_MARKOWITZ = 12_000  # rows; the search takes quadratic time and memory
_ROWS_PER_CALL = 20_000

COSTLY = 30_000_000  # multiplications; past this, trying other orders is cheap beside the factorisation


@compiled
def order_components(
    first: Indices, columns: Indices, begins: Indices, ends: Indices, done: int,
    order: Indices, row_begins: Indices, row_ends: Indices,
) -> tuple[int, int]:  # fmt: skip
    """Order some components from number `done` on, and give each row its component's bounds.

    Gives the number of the next component, and what the last one's order costs if the caller should look
    for a better one: its multiplications, or -1 if it was too large to order here. Else that is 0.
    """
    rows = 0
    while done < len(begins) and rows < _ROWS_PER_CALL:
        begin, end = int(begins[done]), int(ends[done])
        done, rows = done + 1, rows + end - begin
        row_begins[begin:end], row_ends[begin:end] = begin, end
        if _bandwidth(first, columns, begin, end) <= _BAND:
            continue
        is_large = end - begin > _MARKOWITZ
        if _put_feedback_last(first, columns, begin, end, _LARGE_FEEDBACK if is_large else _FEEDBACK, order):
            continue
        if is_large:
            return done, -1
        work = _markowitz(first, columns, begin, end, order)
        if work > COSTLY:
            return done, work
    return done, 0


@compiled
def _bandwidth(first: Indices, columns: Indices, begin: int, end: int) -> int:
    width = 0
    for row in range(begin, end):
        for entry in range(first[row], first[row + 1]):
            if columns[entry] >= begin:
                width = max(width, abs(columns[entry] - row))
    return width


@compiled
def _put_feedback_last(
    first: Indices, columns: Indices, begin: int, end: int, most: int, order: Indices
) -> bool:
    """Depth-first order with the targets of back edges last, if they are few. Only their columns fill."""
    size = end - begin
    uses, cursors = np.zeros(size, np.int32), np.zeros(size, np.int32)
    for entry in range(first[begin], first[end]):
        if columns[entry] >= begin:
            uses[columns[entry] - begin] += 1
    status = np.zeros(size, np.int8)  # 1 on the path, 2 a feedback state, 3 finished
    path, found = np.empty(size, np.int32), np.empty(size, np.int32)
    path[0] = np.argmax(uses)
    status[path[0]], depth, finished, feedback = 1, 0, 0, 0
    while depth >= 0:
        state = path[depth]
        entry = first[begin + state] + cursors[state]
        if entry == first[begin + state + 1]:
            if status[state] == 1:
                status[state], found[finished] = 3, begin + state
                finished += 1
            depth -= 1
            continue
        cursors[state] += 1
        target = columns[entry] - begin
        if target >= 0 and status[target] == 0:
            depth += 1
            status[target], path[depth] = 1, target
        elif target >= 0 and status[target] == 1:
            feedback += 1
            if feedback > most:
                return False
            status[target], found[size - feedback] = 2, begin + target
    for place in range(size):
        order[begin + place] = found[place]
    return True


@compiled
def _markowitz(first: Indices, columns: Indices, begin: int, end: int, order: Indices) -> int:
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


@helper
def _bit_count(word: np.uint64) -> np.int64:
    word -= word >> np.uint64(1) & np.uint64(0x5555555555555555)
    word = (word & np.uint64(0x3333333333333333)) + (word >> np.uint64(2) & np.uint64(0x3333333333333333))
    word = word + (word >> np.uint64(4)) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64(word * np.uint64(0x0101010101010101) >> np.uint64(56))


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
