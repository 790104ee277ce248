"""A fill-reducing order of elimination for a matrix of Python objects, from its structure alone."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple


class Pivot(NamedTuple):
    unknown: int
    users: set[int]  # the equations that still hold it
    cost: int  # multiplications to substitute it into them


def markowitz_pivots(rows: Sequence[Iterable[int]], last: Collection[int] = ()) -> Iterator[Pivot]:
    """Every unknown, always the cheapest next, with those in `last` at the end.

    Any order is safe: each principal minor of I - P is positive when the states can be left. Of equally
    cheap unknowns the one untouched for longest goes first, so a path is halved again and again and its
    numbers stay balanced.
    """
    successors = [set(row) - {unknown} for unknown, row in enumerate(rows)]
    users: list[set[int]] = [set() for _ in rows]
    for unknown, row in enumerate(successors):
        for other in row:
            users[other].add(unknown)
    clock = count()

    def entry_of(unknown: int) -> tuple[bool, int, int, int]:
        return unknown in last, max(4, len(successors[unknown]) * len(users[unknown])), next(clock), unknown

    current = [entry_of(unknown) for unknown in range(len(rows))]
    heap = sorted(current)
    while heap:
        entry = heapq.heappop(heap)
        unknown = entry[-1]
        if entry is not current[unknown]:
            continue
        yield Pivot(unknown, users[unknown], entry[1])
        for links, neighbours in ((successors, users[unknown]), (users, successors[unknown])):
            for other in neighbours:
                links[other] |= links[unknown]
                links[other].discard(unknown)
                links[other].discard(other)
        for other in users[unknown] | successors[unknown]:
            current[other] = entry_of(other)
            heapq.heappush(heap, current[other])
