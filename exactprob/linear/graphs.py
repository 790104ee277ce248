"""A system's graph and its searches. Each loop has one source, which runs as plain Python or compiled."""

from array import array
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from exactprob.base.running import prepared, zeros
from exactprob.base.tuning import chooses, prefers
from exactprob.model.masks import Mask, everything, intersection
from exactprob.model.model import Indices

_LONGEST_UNSORTED = 12  # states of a component, which any order suits


class Csr(NamedTuple):
    """Row r has the entries `first[r]` to `first[r + 1]`, each with a column and its coefficient's id."""

    first: Indices
    columns: Indices
    ids: Indices

    @property
    def weight(self) -> int:
        """The rows and the entries together, by which methods are chosen."""
        return len(self.first) + len(self.columns)

    @property
    def is_large(self) -> bool:
        return chooses("arrays", self.weight)

    def successors(self, row: int) -> Sequence[int]:
        return self.columns[self.first[row] : self.first[row + 1]]

    def entries(self, row: int) -> "zip[tuple[int, int]]":
        return zip(self.successors(row), self.ids[self.first[row] : self.first[row + 1]], strict=True)


class Sccs(NamedTuple):
    """`order` lists the states, each component after all that it leads to. Component i stops at `ends[i]`."""

    order: Indices
    ends: Indices


class Graph:
    """`is_compiled` is for a caller that has loaded Numba in any case."""

    def __init__(self, rows: Csr, is_compiled: bool = False) -> None:
        self.rows, self._is_compiled = rows, is_compiled or chooses("kernels", rows.weight)
        self.size = len(rows.first) - 1
        self.vain_efforts: dict[tuple[Mask, bool], int] = {}  # of substitution, by kept states and order

    @property
    def is_compiled(self) -> bool:
        """Work that makes several passes over the graph loads Numba for a middling one too."""
        return self._is_compiled or (prefers("many_passes", False) and self.rows.is_large)

    @cached_property
    def sccs(self) -> Sccs:
        """The search starts from the last state. Where moves lead to higher numbers, it is then one sweep."""
        first, columns, _ = self.rows
        return scc(first, columns, everything(self.size), self.is_compiled, start=self.size - 1)

    @cached_property
    def largest(self) -> int:
        """The size of the largest component."""
        begins, ends = self._cyclic(self.sccs.ends)
        return max(map(int.__sub__, ends, begins), default=1)

    @cached_property
    def banded_order(self) -> Indices:
        """That of `sccs`, but with each component's states in falling order."""
        order = self.sccs.order[:]
        for begin, end in zip(*self._cyclic(self.sccs.ends), strict=True):
            if end - begin > _LONGEST_UNSORTED:
                order[begin:end] = array("i", sorted(order[begin:end], reverse=True))
        return order

    def components(self, kept: Mask) -> tuple[Indices, Indices, Indices]:
        """The order of `scc`, and where the components of several states begin and end in it.

        A component's states are in reverse postorder, which follows its moves. In a large graph a long one's
        keep their own order, which after exploring shows a band.
        """
        order, all_ends = scc(self.rows.first, self.rows.columns, kept, self.is_compiled)
        begins, ends = self._cyclic(all_ends)
        longest = _LONGEST_UNSORTED if self.rows.is_large else len(order)
        for begin, end in zip(begins, ends, strict=True):
            states = order[begin:end]
            order[begin:end] = array("i", sorted(states)) if end - begin > longest else states[::-1]
        return order, begins, ends

    def reachable(self, roots: Mask) -> Mask:
        if 0 not in roots or 1 not in roots:
            return roots
        found = bytearray(roots)
        self._run(_reach, *self.rows[:2], found, zeros(len(found)))
        return bytes(found)

    def leading_to(self, goals: Mask) -> Mask:
        if 0 not in goals or 1 not in goals:
            return goals
        found = bytearray(goals)
        self._run(_reach_back, *self.rows[:2], *self.sccs, found)
        return bytes(found)

    def between(self, roots: Mask, goals: Mask) -> Mask:
        """All that lies on a way from a root to a goal."""
        return intersection(self.reachable(roots), self.leading_to(goals))

    def restricted(self, sources: Mask, targets: Mask, picks: "Indices | None" = None) -> Csr:
        """Only the entries from a marked source to a marked target. With `picks`, s has the row picks[s]."""
        if self.is_compiled or not self.rows.is_large or picks is not None:
            return self._built(_restrict, len(sources), sources, targets, picks)
        import numpy as np

        from exactprob.base.arrays import indices, marks

        first, columns, ids = map(np.asarray, self.rows)
        is_kept = np.repeat(marks(sources), np.diff(first)) & marks(targets)[columns]
        return Csr(*map(indices, (np.append(0, np.cumsum(is_kept))[first], columns[is_kept], ids[is_kept])))

    def transposed(self) -> Csr:
        return self._built(_transpose, self.size)

    def renumbered(self, order: Indices, kept: Mask) -> tuple[Csr, Indices, Indices]:
        """The kept states as rows in that order, the ids of their loops, and each state's row or -1."""
        loops, positions = zeros(len(order)), array("i", [-1]) * self.size
        return self._built(_renumber, len(order), order, kept, loops, positions), loops, positions

    def _cyclic(self, all_ends: Indices) -> tuple[Indices, Indices]:
        """Where the components of several states begin and end."""
        begins, ends = zeros(len(all_ends)), zeros(len(all_ends))
        count = self._run(_find_cyclic, all_ends, begins, ends)
        return begins[:count], ends[:count]

    def _built(self, kernel: Callable[..., None], size: int, *arguments: object) -> Csr:
        new = Csr(zeros(size + 1), zeros(len(self.rows.ids)), zeros(len(self.rows.ids)))
        self._run(kernel, *self.rows, *new, *arguments)
        del new.columns[new.first[-1] :], new.ids[new.first[-1] :]
        return new

    def _run(self, kernel: Callable[..., int | None], *arguments: object) -> int | None:
        return prepared(kernel, self.is_compiled)(*arguments)


def scc(first: Indices, columns: Indices, kept: Mask, is_large: bool, start: int = 0) -> Sccs:
    """Among the kept states, where state s leads to `columns[first[s]:first[s + 1]]`.

    By R. Tarjan, "Depth-first search and linear graph algorithms", SIAM Journal on Computing 1 (1972).
    The search starts at each state from `start` down, and then at the rest. A component is in its postorder.
    """
    count = kept.count(1)
    order, ends, *work = map(zeros, (count, count, len(kept), count, count))
    del ends[prepared(_tarjan, is_large)(first, columns, kept, start, order, ends, *work) :]
    return Sccs(order, ends)


def _tarjan(  # noqa: C901
    first: Indices, columns: Indices, kept: Mask, start: int,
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
        root = start - turn if turn <= start else turn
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


def _reach(first: Indices, columns: Indices, found: bytearray, queue: Indices) -> None:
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


def _reach_back(first: Indices, columns: Indices, order: Indices, ends: Indices, found: bytearray) -> None:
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


def _find_cyclic(all_ends: Indices, begins: Indices, ends: Indices) -> int:
    count = begin = 0
    for end in all_ends:
        if end > begin + 1:
            begins[count], ends[count] = begin, end
            count += 1
        begin = end
    return count


def _restrict(
    first: Indices, columns: Indices, ids: Indices,
    new_first: Indices, new_columns: Indices, new_ids: Indices,
    sources: Mask, targets: Mask, picks: "Indices | None",
) -> None:  # fmt: skip
    count = 0
    for state in range(len(sources)):
        if sources[state]:
            row = state if picks is None else picks[state] + 0  # signed, as the state is
            for entry in range(first[row], first[row + 1]):
                if targets[columns[entry]]:
                    new_columns[count], new_ids[count] = columns[entry], ids[entry]
                    count += 1
        new_first[state + 1] = count


def _transpose(
    first: Indices, columns: Indices, ids: Indices, new_first: Indices, new_columns: Indices, new_ids: Indices
) -> None:
    """Each new row is filled backwards from its end, which so becomes its start. Entries keep their order."""
    for column in columns:
        new_first[column] += 1
    for state in range(1, len(new_first)):
        new_first[state] += new_first[state - 1]
    for state in range(len(first) - 2, -1, -1):
        for entry in range(first[state + 1] - 1, first[state] - 1, -1):
            new_first[columns[entry]] = place = new_first[columns[entry]] - 1
            new_columns[place], new_ids[place] = state, ids[entry]


def _renumber(
    first: Indices, columns: Indices, ids: Indices,
    new_first: Indices, new_columns: Indices, new_ids: Indices,
    order: Indices, kept: Mask, loops: Indices, positions: Indices,
) -> None:  # fmt: skip
    for row, state in enumerate(order):
        positions[state] = row
    count = 0
    for row, state in enumerate(order):
        for entry in range(first[state], first[state + 1]):
            if columns[entry] == state:
                loops[row] = ids[entry]
            elif kept[columns[entry]]:
                new_columns[count], new_ids[count] = positions[columns[entry]], ids[entry]
                count += 1
        new_first[row + 1] = count
