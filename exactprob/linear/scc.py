"""Strongly connected components, by Tarjan's algorithm without recursion.

R. Tarjan, "Depth-first search and linear graph algorithms", SIAM Journal on Computing 1 (1972).
"""

from typing import NamedTuple

from exactprob.linear.kernels.running import prepared, zeros
from exactprob.linear.masks import Mask
from exactprob.model.model import Indices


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
