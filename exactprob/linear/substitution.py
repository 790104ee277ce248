"""Solving x = gain + P x on a system's own arrays where its components fill in little, in any arithmetic.

That covers systems with no cycle, single cycles, narrow bands, and components with a few feedback states.
The same source runs as plain Python and compiled. It uses two operations, a * b + c and 1 / (1 - s). Both
rise with numbers that are not negative, so rounding them down, or up, gives a bound.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from itertools import product
from operator import getitem, neg, setitem
from typing import Any, NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.base.running import progress, zeros
from exactprob.base.tuning import prefers
from exactprob.linear.system import Gains, Products, System
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, intersection
from exactprob.model.model import Indices
from exactprob.numbers.fields import Interval
from exactprob.numbers.residues import LongResidue, reduce_modulo

# The types of an arithmetic, which are Numba's when compiled: a number, a vector, and a prime or a rounding.
Number: TypeAlias = Any
Numbers: TypeAlias = Any
Setting: TypeAlias = Any

NO_PIVOT, TOO_DENSE = -1, -2
_ROWS_PER_CALL = 1_000_000
_EFFORT_PER_ENTRY = 48  # multiplications; past this, a fill-reducing order repays its search
_MOST_FILL_PER_ROW = 24
_SPARE_FILL = 2**22  # numbers, beyond two for each row of the largest component


class Kernels(NamedTuple):
    solve: Callable[..., int]
    add_products: Callable[..., None]


def kernels_for(  # noqa: C901
    load: Callable[[Numbers, int], Number],
    store: Callable[[Numbers, int, Number], None],
    fma: Callable[[Number, Number, Number, Setting], Number],
    geometric_sum: Callable[[Number, Setting], Number],
    magnitude: Callable[[Number], object],
    version: int = 0,
) -> Kernels:
    """`geometric_sum` is 1 / (1 - s), or 0 if it cannot be had. `magnitude` is false for 0 alone.

    A new `version` makes Numba's cache stale.
    """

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
                    if not magnitude(load(loop_sums, loop)):
                        store(loop_sums, loop, geometric_sum(load(chances, loop), setting))
                        if not magnitude(load(loop_sums, loop)):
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
                        if not magnitude(factor):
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


class UnsuitedError(ZeroDivisionError):
    """The components fill in too much, or some number, which may not be in use, has no residue."""


def part_of_sign(table: Sequence[mpq], sign: int) -> Sequence[mpq] | None:
    part = [number if number > 0 else 0 for number in (table if sign > 0 else map(neg, table))]
    return part if any(part) else None


def _geometric_residue(ratio: int, prime: int) -> int:
    return 0 if ratio == 1 else pow(1 - ratio, -1, prime)


@dataclass(frozen=True)
class Modulo:
    """Residues, which have the one sign 0."""

    prime: int

    signs = (0,)
    kernels = kernels_for(
        getitem, setitem, lambda a, b, c, prime: (a * b + c) % prime, _geometric_residue, bool
    )

    @property
    def setting(self) -> Setting:
        return self.prime

    def zeros(self, count: int) -> Numbers:
        return [0] * count

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        residues = [reduce_modulo(number, self.prime) for number in table]
        if None in residues:
            raise UnsuitedError
        return residues

    def fraction(self, number: LongResidue, sign: int) -> mpq:
        return mpq(number.value)

    def residue(self, numbers: Numbers, place: int) -> int:
        return int(numbers[place])


def _geometric_bound(ratio: mpfr, contexts: tuple[Any, Any]) -> mpfr | int:
    own, opposite = contexts
    with own:  # `own.div` would ignore its context in gmpy2 2.2
        return 1 / opposite.sub(1, ratio) if ratio < 1 else 0


@dataclass(frozen=True)
class Rounding:
    """MPFR's numbers, whose exponents reach 2^30. A part for each sign holds max(x, 0) and max(-x, 0)."""

    bits: int
    up: bool

    signs = (1, -1)
    kernels = kernels_for(
        getitem, setitem, lambda a, b, c, contexts: contexts[0].fma(a, b, c), _geometric_bound, bool
    )

    @property
    def setting(self) -> Setting:
        ways = (gmpy2.RoundUp, gmpy2.RoundDown)[:: 1 if self.up else -1]
        return tuple(gmpy2.context(precision=self.bits, round=way) for way in ways)

    def zeros(self, count: int) -> Numbers:
        return [mpfr(0)] * count

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        """That part of each number. None if those are all 0."""
        context, part = self.setting[0], part_of_sign(table, sign)
        return part and [mpfr(number, self.bits, context) for number in part]

    def fraction(self, number: Interval, sign: int) -> mpq:
        """The end that bounds the part of that sign from the side that this rounds to."""
        return number.high if self.up == (sign > 0) else number.low

    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        """An integer, and the power of 2 that multiplies it."""
        mantissa, power = numbers[place].as_mantissa_exp()
        return mantissa, int(power)


Arithmetic: TypeAlias = Modulo | Rounding
# By arithmetic and sign, a number for each state. A part that is all 0 is None.
Parts: TypeAlias = Mapping[tuple[Arithmetic, int], Numbers]
# The marked states gain their amounts times their factors. With a stride of 0, all share one factor.
_Term: TypeAlias = tuple[Mask, Column, Parts, int]


def substituted(
    system: System,
    gains: Gains[Any],
    wanted: Mask,
    arithmetics: Sequence[Arithmetic],
    most_effort: int = 2**62,
) -> Parts:
    """The solution in each arithmetic. Raises ZeroDivisionError if a pivot fails."""
    graph, kept = system.graph, system.between(wanted, gains.support)
    effort = min(_EFFORT_PER_ENTRY, most_effort // graph.rows.weight)
    keys, terms = [(way, sign) for way in arithmetics for sign in way.signs], list[_Term]()
    # The search's postorder leaves few feedback states. Failing that, the states' own may show a band.
    for is_banded in (False, True):
        if prefers("substitution", True) and effort > graph.vain_efforts.get((kept, is_banded), -1):
            terms = terms or list(_terms(gains, intersection(kept, gains.support), keys))
            order, parts = graph.banded_order if is_banded else graph.sccs.order, {}
            for way, sign in keys:
                values = parts[way, sign] = _gains(terms, way, sign)
                if values is not None and not _solve(system, kept, order, values, way, effort):
                    graph.vain_efforts[kept, is_banded] = effort
                    break
            else:
                return parts
    raise UnsuitedError


def _solve(system: System, kept: Mask, order: Indices, values: Numbers, way: Arithmetic, effort: int) -> bool:
    graph, table, done = system.graph, system.coefficients, 0
    ends, largest, numbers = graph.sccs.ends, graph.largest, way.zeros
    chances = way.embedded(table, way.signs[0])
    room = min(min(largest // 2, _MOST_FILL_PER_ROW) * largest, 2 * largest + _SPARE_FILL)
    arguments = (
        numbers(1) if chances is None else chances, numbers(len(table)), values, way.setting, effort,
        zeros(len(order) * (largest > 1)), numbers(largest), zeros(largest),
        zeros(largest + 1), zeros(room), numbers(room),
    )  # fmt: skip
    with progress("solving", len(ends)) as advance:
        while done < len(ends):
            reached = way.kernels.solve(*graph.rows, kept, order, ends, done, *arguments)
            if reached == NO_PIVOT:
                raise ZeroDivisionError("a pivot may be 0")
            if reached == TOO_DENSE:
                return False
            advance(reached - done)
            done = reached
    return True


def _terms(gains: Gains[Any], kept: Mask, keys: Sequence[tuple[Arithmetic, int]]) -> Iterator[_Term]:
    products: Products[Any] = (
        [(gains, None)] if isinstance(gains, Column) else gains.terms or [(Column.on(gains.support), gains)]
    )
    for amounts, values in products:
        states = intersection(kept, amounts.support)
        if values is None:
            yield states, amounts, {(way, sign): way.embedded([mpq(1)], sign) for way, sign in keys}, 0
            continue
        states = intersection(states, values.support)
        if not (parts := values.parts) or keys[0] not in parts:
            numbers, zero = [values[state] if mark else None for state, mark in enumerate(states)], mpq(0)
            parts = {
                (way, sign): way.embedded(
                    [zero if x is None else way.fraction(x, sign) for x in numbers], sign
                )
                for way, sign in keys
            }
        yield states, amounts, parts, 1


def _gains(terms: Sequence[_Term], way: Arithmetic, sign: int) -> Numbers | None:
    """That part of the gains. A product is positive where its factors have the same sign."""
    sums = None
    for (states, amounts, parts, stride), own_sign in product(terms, way.signs):
        factors = parts[way, own_sign]
        if factors is None or (table := way.embedded(amounts.table, sign * own_sign)) is None:
            continue
        sums = way.zeros(len(states)) if sums is None else sums
        way.kernels.add_products(states, amounts.ids, table, factors, stride, sums, way.setting)
    return sums
