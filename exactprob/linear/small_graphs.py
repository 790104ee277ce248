"""The graph routines in plain Python, which load nothing. `large_graphs` has the same on arrays."""

import math
from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from gmpy2 import mpq

from exactprob.linear.masks import Mask, members
from exactprob.linear.rows import Components, Renumbered, Rows, WholeRows
from exactprob.model.model import Indices


def restricted(rows: Rows, sources: Mask, targets: Mask) -> Rows:
    """Only the entries from a marked source to a marked target."""
    return _packed(
        [entry for entry in rows.entries(row) if targets[entry[0]]] if sources[row] else ()
        for row in range(rows.size)
    )


def transposed(rows: Rows) -> Rows:
    arrivals: list[list[tuple[int, int]]] = [[] for _ in range(rows.size)]
    for row in range(rows.size):
        for column, coefficient in rows.entries(row):
            arrivals[column].append((row, coefficient))
    return _packed(arrivals)


def reachable(rows: Rows, roots: Mask) -> Mask:
    found, queue = bytearray(roots), list(members(roots))
    for state in queue:
        for target in rows.successors(state):
            if not found[target]:
                found[target] = 1
                queue.append(target)
    return bytes(found)


def components(rows: Rows, kept: Mask) -> Components:
    """The strongly connected components among the kept states. Tarjan's method, without recursion."""
    finished = rows.size + 1
    rank = [0 if mark else finished for mark in kept]
    found = Components(array("i"), array("i"), array("i"))
    waiting: list[int] = []  # searched, but in the component of a state still on the path
    path: list[tuple[int, Iterator[int], int]] = []
    count = low = 0
    state, remaining = -1, members(kept)  # a state above all the others makes one search of them
    while True:
        for target in remaining:
            if not (seen := rank[target]):
                path.append((state, remaining, low))
                rank[target] = low = count = count + 1
                state, remaining = target, iter(rows.successors(target))
                break
            if seen < low:
                low = seen
        else:
            if not path:
                return found
            if low < rank[state]:
                waiting.append(state)
                reached = low
                state, remaining, low = path.pop()
                low = min(low, reached)
            else:
                _collect(found, state, waiting, rank, finished)
                state, remaining, low = path.pop()


def renumbered(rows: Rows, order: Indices) -> Renumbered:
    positions, loops = array("i", [-1]) * rows.size, array("i", bytes(4 * len(order)))
    for position, state in enumerate(order):
        positions[state] = position
    kept = Rows(array("i", [0]), array("i"), array("i"))
    for position, state in enumerate(order):
        for column, coefficient in rows.entries(state):
            if column == state:
                loops[position] = coefficient
            elif positions[column] >= 0:
                kept.columns.append(positions[column])
                kept.ids.append(coefficient)
        kept.first.append(len(kept.columns))
    return Renumbered(kept, loops, positions)


def whole_rows(rows: Rows, loops: Indices, coefficients: Sequence[mpq]) -> WholeRows:
    ratios = {
        number: (int(coefficients[number].numerator), int(coefficients[number].denominator))
        for number in set(chain(rows.ids, loops))
    }
    pivots, scales, weights = [], [], []
    for row, loop in enumerate(loops):
        entries = [ratios[number] for number in rows.ids[rows.first[row] : rows.first[row + 1]]]
        above, below = ratios[loop]
        scale = math.lcm(below, *[entry[1] for entry in entries])
        scales.append(scale)
        pivots.append(scale - scale // below * above)
        weights += [scale // below * above for above, below in entries]
    return WholeRows(pivots, scales, weights)


def picked(entries: "bytes | Indices", states: Indices) -> Indices:
    return array("i", map(entries.__getitem__, states))


def _collect(found: Components, root: int, waiting: list[int], rank: list[int], finished: int) -> None:
    begin = len(found.order)
    found.order.append(root)
    while waiting and rank[waiting[-1]] > rank[root]:
        found.order.append(waiting.pop())
        rank[found.order[-1]] = finished
    rank[root] = finished
    if len(found.order) > begin + 1:
        found.begins.append(begin)
        found.ends.append(len(found.order))


def _packed(entries_by_row: Iterable[Iterable[tuple[int, int]]]) -> Rows:
    rows = Rows(array("i", [0]), array("i"), array("i"))
    for entries in entries_by_row:
        for column, coefficient in entries:
            rows.columns.append(column)
            rows.ids.append(coefficient)
        rows.first.append(len(rows.columns))
    return rows
