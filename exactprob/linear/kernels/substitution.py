"""Solving x = gain + P x on a system's own arrays, a component at a time, in any arithmetic.

The same source runs as plain Python and compiled. It uses two operations, a * b + c and 1 / (1 - s). Both
rise with numbers that are not negative, so rounding them down, or up, gives a bound.
"""

from collections.abc import Callable
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeAlias

from exactprob.linear.masks import Mask
from exactprob.model.model import Indices

# The types of an arithmetic, which are Numba's when compiled: a number, a vector, and a prime or a rounding.
Number: TypeAlias = Any
Numbers: TypeAlias = Any
Setting: TypeAlias = Any

NO_PIVOT, TOO_DENSE = -1, -2
_ROWS_PER_CALL = 1_000_000


class Kernels(NamedTuple):
    solve: Callable[..., int]
    add_products: Callable[..., None]


def kernels_for(  # noqa: C901
    load: Callable[[Numbers, int], Number],
    store: Callable[[Numbers, int, Number], None],
    fma: Callable[[Number, Number, Number, Setting], Number],
    geometric_sum: Callable[[Number, Setting], Number],
    is_zero: Callable[[Number], bool],
    version: int = 0,
) -> Kernels:
    """`geometric_sum` is 1 / (1 - s), or 0 if it cannot be had. A new `version` makes Numba's cache stale."""

    def solve(  # noqa: C901
        first: Indices, columns: Indices, ids: Indices, kept: Mask, order: Indices, ends: Indices, done: int,
        chances: Numbers, loop_sums: Numbers, values: Numbers, setting: Setting, effort_per_entry: int,
        places: Indices, work: Numbers, stamps: Indices,
        upper_first: Indices, upper_columns: Indices, upper: Numbers,
    ) -> int:  # fmt: skip
        """Turn gains into values from component `done` on, and give the first one not done, or a fault.

        Within a component, each row is rewritten in terms of later rows alone, which `upper` keeps.
        """
        zero, heap, _ = load(chances, 0), [0], version
        start = begin = ends[done - 1] + 0 if done else 0
        heap.pop()
        while done < len(ends) and begin - start < _ROWS_PER_CALL:
            end, state = ends[done] + 0, order[begin]
            if kept[state] and end == begin + 1:
                total, loop = load(values, state), 0
                for entry in range(first[state], first[state + 1]):
                    if columns[entry] == state:
                        loop = ids[entry]
                    else:
                        total = fma(load(chances, ids[entry]), load(values, columns[entry]), total, setting)
                if loop:
                    if is_zero(load(loop_sums, loop)):
                        store(loop_sums, loop, geometric_sum(load(chances, loop), setting))
                        if is_zero(load(loop_sums, loop)):
                            return NO_PIVOT
                    total = fma(load(loop_sums, loop), total, zero, setting)
                store(values, state, total)
            elif kept[state]:
                for place in range(begin, end):
                    places[order[place]] = place + 1
                stored = credit = 0
                for row in range(end - begin):
                    state, stamp = order[begin + row], begin + row + 1
                    total = load(values, state)
                    for entry in range(first[state], first[state + 1]):
                        column, credit = places[columns[entry]] - 1 - begin, credit + effort_per_entry
                        if column < 0:
                            total = fma(
                                load(chances, ids[entry]), load(values, columns[entry]), total, setting
                            )
                        else:
                            store(work, column, load(chances, ids[entry]))
                            stamps[column] = stamp
                            heappush(heap, column)
                    while heap and heap[0] < row:
                        earlier = heappop(heap)
                        factor = load(work, earlier)
                        total = fma(factor, load(values, order[begin + earlier]), total, setting)
                        for at in range(upper_first[earlier], upper_first[earlier + 1]):
                            column, credit = upper_columns[at] + 0, credit - 1  # signed, as the heap is
                            if stamps[column] != stamp:
                                store(work, column, zero)
                                stamps[column] = stamp
                                heappush(heap, column)
                            store(work, column, fma(factor, load(upper, at), load(work, column), setting))
                    if credit < 0 or stored + len(heap) > len(upper_columns):
                        return TOO_DENSE
                    has_loop, factor = stamps[row] == stamp, zero
                    if has_loop:
                        factor = geometric_sum(load(work, heappop(heap)), setting)
                        if is_zero(factor):
                            return NO_PIVOT
                        total = fma(factor, total, zero, setting)
                    store(values, state, total)
                    while heap:
                        upper_columns[stored] = column = heap.pop()
                        weight = load(work, column)
                        store(upper, stored, fma(factor, weight, zero, setting) if has_loop else weight)
                        stored += 1
                    upper_first[row + 1] = stored
                for row in range(end - begin - 2, -1, -1):
                    total = load(values, order[begin + row])
                    for at in range(upper_first[row], upper_first[row + 1]):
                        later = load(values, order[begin + upper_columns[at]])
                        total = fma(load(upper, at), later, total, setting)
                    store(values, order[begin + row], total)
            begin, done = end, done + 1
        return done

    def add_products(
        states: Mask, ids: Indices, table: Numbers, values: Numbers, stride: int,
        sums: Numbers, setting: Setting
    ) -> None:  # fmt: skip
        """For the marked states, add amount times value. With a stride of 0, all share the first value."""
        _ = version
        for state in range(len(states)):
            if states[state]:
                amount, value = load(table, ids[state]), load(values, state * stride)
                store(sums, state, fma(amount, value, load(sums, state), setting))

    return Kernels(solve, add_products)
