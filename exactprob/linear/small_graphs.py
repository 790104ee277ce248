"""The graph routines in plain Python, which load nothing."""

import math
from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, compress, pairwise
from typing import NamedTuple

from gmpy2 import mpq

from exactprob.base.running import prepared, zeros
from exactprob.model.masks import Mask
from exactprob.model.model import Indices

# The sparse matrices that the graph routines take and give.


# Up to this many rows and entries, plain Python takes milliseconds and NumPy is not loaded.
_MOST_SMALL = 6_000


class Csr(NamedTuple):
    """Row r has the entries `first[r]` to `first[r + 1]`, each with a column and its coefficient's id."""

    first: Indices
    columns: Indices
    ids: Indices

    @property
    def size(self) -> int:
        return len(self.first) - 1

    @property
    def weight(self) -> int:
        """The rows and the entries together, by which methods are chosen."""
        return len(self.first) + len(self.columns)

    @property
    def is_large(self) -> bool:
        return self.weight > _MOST_SMALL

    def successors(self, row: int) -> Sequence[int]:
        return self.columns[self.first[row] : self.first[row + 1]]

    def entries(self, row: int) -> "zip[tuple[int, int]]":
        return zip(self.successors(row), self.ids[self.first[row] : self.first[row + 1]], strict=True)


class Components(NamedTuple):
    """`order` lists the states, each component after all that it leads to.

    Those of more than one state are `order[begins[i]:ends[i]]`.
    """

    order: Indices
    begins: Indices
    ends: Indices


class Renumbered(NamedTuple):
    """Some states as rows 0, 1, ... with their entries among themselves, but for those on the diagonal.

    `loops` has the ids of the diagonal, and `positions` the row of each state, or -1.
    """

    rows: Csr
    loops: Indices
    positions: Indices


class IntegerRows(NamedTuple):
    """The equations in integers: pivots[r] * x[r] = scales[r] * gain[r] + the sum of weight * x[column]."""

    pivots: Sequence[int]
    scales: Sequence[int]
    weights: Sequence[int]


# Searches of a graph in compressed rows, which run as plain Python or compiled.


def reach(first: Indices, columns: Indices, found: bytearray, queue: Indices) -> None:
    """Mark all that the marked states lead to, breadth first."""
    done = count = 0
    for state in range(len(found)):
        if found[state]:
            queue[count] = state
            count += 1
    while done < count:
        state, done = queue[done], done + 1
        for entry in range(first[state], first[state + 1]):
            if not found[columns[entry]]:
                found[columns[entry]], queue[count] = 1, columns[entry]
                count += 1


def reach_back(first: Indices, columns: Indices, order: Indices, ends: Indices, found: bytearray) -> None:
    """Mark all that leads to a marked state. With the components in order, that needs no transposing."""
    begin = 0
    for end in ends:
        leads, place = False, begin
        while place < end and not leads:
            state, place = order[place], place + 1
            leads = found[state] != 0
            for entry in range(first[state], first[state + 1]):
                if found[columns[entry]]:
                    leads = True
                    break
        if leads:
            for place in range(begin, end):
                found[order[place]] = 1
        begin = end


# Strongly connected components, by Tarjan's algorithm without recursion.
#
# R. Tarjan, "Depth-first search and linear graph algorithms", SIAM Journal on Computing 1 (1972).


class Sccs(NamedTuple):
    """`order` lists the states, each component after all that it leads to. Component i stops at `ends[i]`."""

    order: Indices
    ends: Indices


def scc(first: Indices, columns: Indices, kept: Mask, is_large: bool, from_last: bool = False) -> Sccs:
    """Among the kept states, where state s leads to `columns[first[s]:first[s + 1]]`.

    The search starts at each state in turn, from the first or the last. A component is in its postorder.
    """
    count = kept.count(1)
    order, ends, *work = map(zeros, (count, count, len(kept), count, count))
    del ends[prepared(_tarjan, is_large)(first, columns, kept, from_last, order, ends, *work) :]
    return Sccs(order, ends)


def _tarjan(  # noqa: C901
    first: Indices, columns: Indices, kept: Mask, from_last: bool,
    order: Indices, ends: Indices, index: Indices, stack: Indices, lowlinks: Indices,
) -> int:  # fmt: skip
    """Gives the number of components.

    The path of the search grows from the bottom of `stack`, and the states that it has left from the top.
    A state on the path keeps its next entry in the unused top of `ends`.
    """
    size = top = len(order)
    finished = size + 1
    seen = placed = count = 0
    for turn in range(len(kept)):
        root = len(kept) - 1 - turn if from_last else turn
        if index[root] or not kept[root]:
            continue
        seen += 1
        index[root] = lowlink = seen
        state, entry, depth = root, first[root], 0
        while depth >= 0:
            if entry < first[state + 1]:
                target = columns[entry]
                entry += 1
                if index[target]:
                    if index[target] < lowlink:
                        lowlink = index[target]
                elif kept[target]:
                    stack[depth], lowlinks[depth], ends[size - 1 - depth] = state, lowlink, entry
                    seen += 1
                    index[target] = lowlink = seen
                    state, entry, depth = target, first[target], depth + 1
                continue
            top -= 1
            stack[top] = state
            if lowlink == index[state]:
                bottom = top + 1
                while bottom < size and index[stack[bottom]] > lowlink:
                    bottom += 1
                for place in range(bottom - 1, top - 1, -1):
                    order[placed], index[stack[place]] = stack[place], finished
                    placed += 1
                top, ends[count] = bottom, placed
                count += 1
            depth -= 1
            if depth >= 0:
                state, entry = stack[depth], ends[size - 1 - depth]
                if lowlinks[depth] < lowlink:
                    lowlink = lowlinks[depth]
    return count


def restricted(rows: Csr, sources: Mask, targets: Mask) -> Csr:
    """Only the entries from a marked source to a marked target."""
    is_kept = [
        sources[row] & targets[column] for row, column in zip(_owners(rows), rows.columns, strict=True)
    ]
    before = list(accumulate(is_kept, initial=0))
    columns, ids = (array("i", compress(part, is_kept)) for part in (rows.columns, rows.ids))
    return Csr(picked(before, rows.first), columns, ids)


def transposed(rows: Csr) -> Csr:
    order, counts = sorted(range(len(rows.ids)), key=rows.columns.__getitem__), [0] * rows.size
    for column in rows.columns:
        counts[column] += 1
    return Csr(
        array("i", accumulate(counts, initial=0)), picked(_owners(rows), order), picked(rows.ids, order)
    )


def components(rows: Csr, kept: Mask) -> Components:
    """A component's states are in reverse postorder, which follows its moves."""
    order, ends = scc(rows.first, rows.columns, kept, False)
    found = Components(order, array("i"), array("i"))
    for begin, end in pairwise([0, *ends]):
        if end - begin > 1:
            order[begin:end] = order[begin:end][::-1]
            found.begins.append(begin)
            found.ends.append(end)
    return found


def renumbered(rows: Csr, order: Indices) -> Renumbered:
    positions, loops = array("i", [-1]) * rows.size, array("i", bytes(4 * len(order)))
    for position, state in enumerate(order):
        positions[state] = position
    first, columns, ids = rows.first, picked(positions, rows.columns), rows.ids
    kept, ends = [], [0]
    for position, state in enumerate(order):
        for entry in range(first[state], first[state + 1]):
            if columns[entry] == position:
                loops[position] = ids[entry]
            elif columns[entry] >= 0:
                kept.append(entry)
        ends.append(len(kept))
    return Renumbered(Csr(array("i", ends), picked(columns, kept), picked(ids, kept)), loops, positions)


def integer_rows(rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerRows:
    @cache
    def scaled(*ids: int) -> tuple[int, list[int]]:
        ratios = [(int(coefficients[id_].numerator), int(coefficients[id_].denominator)) for id_ in ids]
        scale = math.lcm(*[denominator for _, denominator in ratios])
        return scale, [scale // denominator * numerator for numerator, denominator in ratios]

    pivots, scales, weights = [], [], []
    for loop, (begin, end) in zip(loops, pairwise(rows.first), strict=True):
        scale, integers = scaled(loop, *rows.ids[begin:end])
        scales.append(scale)
        pivots.append(scale - integers[0])
        weights += integers[1:]
    return IntegerRows(pivots, scales, weights)


def picked(entries: Sequence[int], states: Iterable[int]) -> Indices:
    return array("i", [entries[state] for state in states])


def _owners(rows: Csr) -> list[int]:
    """The row of each entry."""
    begun = [0] * (len(rows.columns) + 1)
    for begin in rows.first[1:]:
        begun[begin] += 1
    return list(accumulate(begun[:-1]))
