"""Strongly connected components, without recursion."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

# A state on no cycle is a bare number: most states are, and a list for each would double the time.
Component: TypeAlias = int | list[int]
Successors: TypeAlias = Sequence[tuple[int, ...]]


def strong_components(successors: Successors, roots: Iterable[int]) -> list[Component]:
    """The components that the roots can reach, each after all that it leads to. Tarjan, O(moves)."""
    finished = len(successors) + 1
    rank = [0] * len(successors)
    order: list[Component] = []
    waiting: list[int] = []  # searched, but in the component of a state still on the path
    path: list[tuple[int, Iterator[int], int]] = []
    count = low = 0
    state, remaining = -1, iter(roots)  # a state above the roots makes one search of them all
    while True:
        for target in remaining:
            seen = rank[target]
            if not seen:
                path.append((state, remaining, low))
                rank[target] = low = count = count + 1
                state, remaining = target, iter(successors[target])
                break
            if seen < low:
                low = seen
        else:
            if not path:
                return order
            if low < rank[state]:
                waiting.append(state)
                reached = low
                state, remaining, low = path.pop()
                low = min(low, reached)
                continue
            if waiting and rank[waiting[-1]] > low:
                order.append(_collect(state, waiting, rank, finished))
            else:
                order.append([state] if state in successors[state] else state)
            rank[state] = finished
            state, remaining, low = path.pop()


def _collect(root: int, waiting: list[int], rank: list[int], finished: int) -> list[int]:
    members = [root]
    while waiting and rank[waiting[-1]] > rank[root]:
        members.append(waiting.pop())
        rank[members[-1]] = finished
    return members


def members(component: Component) -> list[int]:
    return [component] if isinstance(component, int) else component


def closed_classes(successors: Successors, components: Iterable[Component]) -> list[list[int]]:
    """The components that nothing leaves: endings, and sets of states that play forever."""
    closed = []
    for component in components:
        if isinstance(component, int):
            if not successors[component]:
                closed.append([component])
        elif all(map(set(component).issuperset, map(successors.__getitem__, component))):
            closed.append(component)
    return closed


def leading_to(successors: Successors, components: Iterable[Component], goals: Iterable[int]) -> set[int]:
    """The goals, and the states of the components that can reach one."""
    found = set(goals)
    if found:
        for states in map(members, components):
            if not all(found.isdisjoint(successors[state]) for state in states):
                found.update(states)
    return found
