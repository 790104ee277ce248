"""Solving a plan by elimination, a component at a time: in any field, and in formulas of watched size."""

import heapq
import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, count
from typing import Generic, NamedTuple, TypeAlias

from gmpy2 import lcm, mpz

from exactprob.base import limits
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.linear import system
from exactprob.linear.system import Method, Plan
from exactprob.numbers.fields import Scalar, close_cycle
from exactprob.numbers.formulas import Exact

_SEGMENT = 1024  # rows between reports of progress

# The times of formulas, in nanoseconds, but estimated from the input alone.
_PER_PRODUCT = 15_000  # of two short formulas, with its sum
_PER_DIGIT = 300  # in one symbol; gcds in several cost four times as much
_CHEAP = 200_000_000  # up to here, elimination beats loading the kernels
_PATIENCE = 10_000_000_000  # with a formula that is predicted to be past the limit

_LONGEST_CYCLE = 120  # states; a longer cycle is better halved by elimination
_HOPELESS = 20  # times the limit; interpolation, which gains nothing from cancelling, is not considered
_SCRATCH = 20  # FLINT's memory for a product or a gcd, as a multiple of the formula's


class Cycle(NamedTuple, Generic[Scalar]):
    order: list[int]
    gains: list[Scalar]
    stays: list[Scalar]


Rows: TypeAlias = list[dict[int, Scalar]]  # each by column
# Told of each solved component: its rows, its method, and its cycle if it is one.
Observer: TypeAlias = Callable[[range, Method, "Cycle[Scalar] | None"], None]
# A component's method, its cycle if it is one, and at least the wanted values.
Solved: TypeAlias = tuple[Method, Cycle[Scalar] | None, dict[int, Scalar]]


class Pivot(NamedTuple):
    unknown: int
    users: set[int]  # the equations that still hold it
    cost: int  # multiplications to substitute it into them


class FieldSolver(Generic[Scalar]):
    """The methods that serve in any field."""

    def watch(self, row: int, value: Scalar) -> None:
        """Told of each value that is kept."""

    def release(self, rows: Collection[int]) -> None:
        """Told of the rows whose values are dropped."""

    def solve_component(
        self, rows: Rows[Scalar], gains: list[Scalar], zero: Scalar, wanted: Collection[int]
    ) -> Solved[Scalar]:
        """Solve x[i] = gains[i] + the sum of rows[i][j] * x[j]."""
        if closed := self.closed(rows, gains):
            return closed
        matrix, pivots = _identity_minus(rows, zero), markowitz_pivots(rows, wanted)
        return Method.ELIMINATION, None, _solve_in_field(matrix, gains, pivots, wanted)

    def closed(self, rows: Rows[Scalar], gains: list[Scalar]) -> Solved[Scalar] | None:
        """The solution of a lone state or of one cycle."""
        if not rows[0]:
            return Method.SUBSTITUTION, None, {0: gains[0]}
        if not (cycle := _as_cycle(rows, gains)):
            return None
        values = close_cycle(cycle.gains, cycle.stays)
        return Method.CLOSURE, cycle, dict(zip(cycle.order, values, strict=True))


def solve_plan(
    plan: Plan,
    coefficients: Sequence[Scalar],
    values: list[Scalar | None],
    wanted: Sequence[int],
    observe: "Observer[Scalar] | None" = None,
    solver: FieldSolver[Scalar] | None = None,
) -> None:
    """Turn the gains by row into the values, in place. None is a value that is 0 by the structure alone.

    `coefficients` are the plan's, in the field. `wanted` has 1 for each row whose value is kept.
    """
    (first, columns, ids), solver = plan.rows, solver or FieldSolver()
    segments = list(plan.segments(1 if observe else _SEGMENT))
    with progress("solving", plan.size) as advance:
        for (rows, is_cyclic), expiring in zip(segments, last_uses(plan, segments, wanted), strict=True):
            if is_cyclic or observe:
                method, cycle = _solve_together(plan, coefficients, values, rows, expiring, solver)
                if observe:
                    observe(rows, method, cycle)
            else:
                for row in rows:
                    total = values[row]
                    for entry in range(first[row], first[row + 1]):
                        if (value := values[columns[entry]]) is not None:
                            value = coefficients[ids[entry]] * value
                            total = value if total is None else total + value
                    if total is not None:
                        loop = plan.loops[row]
                        values[row] = total = total / (1 - coefficients[loop]) if loop else total
                        solver.watch(row, total)
            for row in expiring:
                values[row] = None
            solver.release(expiring)
            advance(len(rows))


def last_uses(plan: Plan, segments: list[tuple[range, bool]], wanted: Sequence[int]) -> list[set[int]]:
    """For each segment, the rows that it is the last to use, and that are not wanted."""
    first, columns = plan.rows[:2]
    needed = {row for row, mark in enumerate(wanted) if mark}
    expiring = []
    for rows, _ in reversed(segments):
        expiring.append(set(columns[first[rows.start] : first[rows.stop]]) - needed)
        needed |= expiring[-1]
    return expiring[::-1]


def _solve_together(
    plan: Plan,
    coefficients: Sequence[Scalar],
    values: list[Scalar | None],
    rows: range,
    expiring: set[int],
    solver: FieldSolver[Scalar],
) -> tuple[Method, Cycle[Scalar] | None]:
    begin, zero = rows.start, coefficients[0]
    inner: Rows[Scalar] = []
    gains: list[Scalar] = []
    has_gain = False
    for row in rows:
        gain = values[row]
        entries = {row - begin: coefficients[plan.loops[row]]} if plan.loops[row] else {}
        for column, number in plan.rows.entries(row):
            if column >= begin:
                entries[column - begin] = coefficients[number]
            elif (value := values[column]) is not None:
                gain = coefficients[number] * value if gain is None else gain + coefficients[number] * value
        inner.append(entries)
        gains.append(zero if gain is None else gain)
        has_gain = has_gain or gain is not None
    if not has_gain:
        return Method.SUBSTITUTION, None
    wanted = {row - begin for row in rows if row not in expiring}
    method, cycle, solved = solver.solve_component(inner, gains, zero, wanted)
    for unknown, solution in solved.items():
        values[begin + unknown] = solution
        solver.watch(begin + unknown, solution)
    return method, cycle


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


def _solve_in_field(
    matrix: Rows[Scalar], right: list[Scalar], pivots: Iterable[Pivot], wanted: Collection[int]
) -> dict[int, Scalar]:
    """At least the wanted values in matrix * x = right. Both are used up."""
    order = []
    for unknown, users, _ in pivots:
        order.append(unknown)
        inverse = 1 / matrix[unknown].pop(unknown)
        solved = matrix[unknown] = {column: value * inverse for column, value in matrix[unknown].items()}
        right[unknown] *= inverse
        for user in users:
            factor = -matrix[user].pop(unknown)
            add_multiple(matrix[user], factor, solved)
            right[user] += factor * right[unknown]
    values: dict[int, Scalar] = {}
    for unknown in back_to_wanted(order, wanted):
        value = right[unknown]
        for column, coefficient in matrix[unknown].items():
            value -= coefficient * values[column]
        values[unknown] = value
    return values


def add_multiple(row: dict[int, Scalar], factor: Scalar, other: dict[int, Scalar]) -> None:
    for column, value in other.items():
        present = row.get(column)
        row[column] = factor * value if present is None else present + factor * value


def back_to_wanted(order: Sequence[int], wanted: Collection[int]) -> Sequence[int]:
    """From the last pivot back to the earliest wanted one."""
    first = next((place for place, unknown in enumerate(order) if unknown in wanted), len(order))
    return order[first:][::-1]


def common_multiple(numbers: Iterable[mpz]) -> mpz:
    common = mpz(1)
    for number in numbers:
        if common % number:
            common = lcm(common, number)
    return common


def _identity_minus(rows: Rows[Scalar], zero: Scalar) -> Rows[Scalar]:
    matrix = [{column: -value for column, value in row.items()} for row in rows]
    for unknown, row in enumerate(rows):
        matrix[unknown][unknown] = 1 - row.get(unknown, zero)
    return matrix


def _as_cycle(rows: Rows[Scalar], gains: list[Scalar]) -> Cycle[Scalar] | None:
    """The component as one cycle, if it is one. A loop from a state to itself is divided out."""
    if len(rows) == 1:
        return Cycle([0], gains, [rows[0][0]])
    if any(len(row) - (unknown in row) > 1 for unknown, row in enumerate(rows)):
        return None
    cycle: Cycle[Scalar] = Cycle([], [], [])
    unknown = 0
    for _ in rows:
        row = rows[unknown]
        following = next(column for column in row if column != unknown)
        gain, stay = gains[unknown], row[following]
        if unknown in row:
            gain, stay = gain / (1 - row[unknown]), stay / (1 - row[unknown])
        cycle.order.append(unknown)
        cycle.gains.append(gain)
        cycle.stays.append(stay)
        unknown = following
    return cycle


class _TooSlowError(Exception):
    """Elimination is given up."""


class FormulaSolver(FieldSolver[Exact]):
    """Picks a component's method, and watches the formulas' real size.

    What cancels cannot be known beforehand, so elimination is tried first. It is given up when it would cost
    more than interpolation, whose cost is known. A formula is refused only if its predicted size is past the
    limit, and the work bears that out.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self._digits, self._held = plan, [0] * plan.size, 0

    def watch(self, row: int, value: Exact) -> None:
        self._digits[row] = self._checked_digits(value)
        self._held += self._digits[row]
        system.check_total_formula_digits(self._held)

    def release(self, rows: Collection[int]) -> None:
        self._held -= sum(map(self._digits.__getitem__, rows))

    def solve_component(
        self, rows: Rows[Exact], gains: list[Exact], zero: Exact, wanted: Collection[int]
    ) -> Solved[Exact]:
        degree = sum(max(map(system.degree_of, row.values()), default=0) for row in rows)
        degree += max(map(system.degree_of, gains))
        predicted = system.predicted_digits(degree, self._symbols)
        refusal = self._refusal if predicted > limits.MAX_FORMULA_DIGITS else None
        interpolates = prefers("interpolation", False)  # at once, with no try of another method
        longest_cycle = 1 if refusal or interpolates else _LONGEST_CYCLE
        if len(rows) <= longest_cycle and (closed := self.closed(rows, gains)):
            return closed
        pivots, products = [], 0
        for pivot in markowitz_pivots(rows, wanted):
            pivots.append(pivot)
            products += pivot.cost
            if refusal and products * _PER_PRODUCT > _PATIENCE:
                raise refusal

        def eliminated(budget: float) -> Solved[Exact]:
            matrix, right = _identity_minus(rows, zero), gains.copy()
            watched = self._watched(matrix, right, pivots, len(wanted), budget)
            return Method.ELIMINATION, None, _solve_in_field(matrix, right, watched, wanted)

        hopeless = refusal if predicted > _HOPELESS * limits.MAX_FORMULA_DIGITS else None
        if not interpolates:
            with suppress(_TooSlowError):
                return eliminated(_PATIENCE if hopeless else _CHEAP)
        if hopeless:
            raise hopeless
        from exactprob.linear.interpolation import Cramer

        cramer = Cramer(_identity_minus(rows, zero), gains, [pivot.unknown for pivot in pivots], len(wanted))
        cost, patience = cramer.nanoseconds(products), _PATIENCE if refusal else math.inf
        if cost > _CHEAP and not interpolates:
            with suppress(_TooSlowError):
                return eliminated(min(cost, patience))
        if refusal and cost > patience:
            raise refusal
        values = cramer.solve()
        return eliminated(math.inf) if values is None else (Method.INTERPOLATION, None, values)

    def _watched(
        self, matrix: Rows[Exact], right: list[Exact], pivots: Sequence[Pivot], wanted: int, budget: float
    ) -> Iterator[Pivot]:
        """The pivots of the elimination that changes `matrix` and `right`, while it may fit the budget."""
        products, done, spent = sum(pivot.cost for pivot in pivots), 0, 0
        per_digit = _PER_DIGIT * (4 if self._symbols > 1 else 1)
        for pivot in pivots:
            rows = (pivot.unknown, *pivot.users)
            sample = chain((matrix[row][row] for row in rows), map(right.__getitem__, rows))
            digits = max(map(self._checked_digits, sample))
            done, spent = done + pivot.cost, spent + pivot.cost * (_PER_PRODUCT + per_digit * digits)
            # The products that are left will cost no less. A few early ones say too little about them.
            if spent * products > budget * max(done, products // 8):
                raise _TooSlowError
            yield pivot
        digits = self._checked_digits(right[pivots[-1].unknown])
        system.check_total_formula_digits(self._held + wanted * digits)
        if spent + (wanted - 1) * per_digit * digits > budget:
            raise _TooSlowError

    def _checked_digits(self, value: Exact) -> int:
        digits = system.digits_of(value)
        if digits > limits.MAX_FORMULA_DIGITS:
            if self._refusal:
                raise self._refusal
            system.check_total_formula_digits(_SCRATCH * digits)
        return digits

    @cached_property
    def _symbols(self) -> int:
        return system.symbol_count(self.plan.coefficients)

    @cached_property
    def _refusal(self) -> system.LongFormulaError | None:
        degree = system.predicted_degree(self.plan)
        digits = system.predicted_digits(degree, self._symbols)
        return system.LongFormulaError(degree, digits) if digits > limits.MAX_FORMULA_DIGITS else None
