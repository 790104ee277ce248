"""Solving a plan one component at a time in any field, and writing down how for a derivation."""

from collections.abc import Callable, Collection, Sequence
from typing import Generic, NamedTuple, TypeAlias

from exactprob.linear.closure import close_cycle
from exactprob.linear.derivation import Method
from exactprob.linear.methods.elimination import solve_in_field
from exactprob.linear.methods.markowitz import markowitz_pivots
from exactprob.linear.plan import Plan
from exactprob.linear.scalars import Scalar
from exactprob.progress import progress

_SEGMENT = 1024  # rows between reports of progress


class Cycle(NamedTuple, Generic[Scalar]):
    order: list[int]
    gains: list[Scalar]
    stays: list[Scalar]


# Told of each solved component: its rows, its method, and its cycle if it is one.
Observer: TypeAlias = Callable[[range, Method, "Cycle[Scalar] | None"], None]
# A component's method, its cycle if it is one, and at least the wanted values.
Solved: TypeAlias = tuple[Method, Cycle[Scalar] | None, dict[int, Scalar]]


class FieldSolver(Generic[Scalar]):
    """The methods that serve in any field."""

    def watch(self, row: int, value: Scalar) -> None:
        """Told of each value that is kept."""

    def release(self, rows: Collection[int]) -> None:
        """Told of the rows whose values are dropped."""

    def solve_component(
        self, rows: list[dict[int, Scalar]], gains: list[Scalar], zero: Scalar, wanted: Collection[int]
    ) -> Solved[Scalar]:
        """Solve x[i] = gains[i] + the sum of rows[i][j] * x[j]."""
        return self.closed(rows, gains) or (
            Method.ELIMINATION,
            None,
            solve_in_field(identity_minus(rows, zero), gains, markowitz_pivots(rows, wanted), wanted),
        )

    def closed(self, rows: list[dict[int, Scalar]], gains: list[Scalar]) -> Solved[Scalar] | None:
        """The solution of a lone state or of one cycle."""
        if not rows[0]:
            return Method.SUBSTITUTION, None, {0: gains[0]}
        if not (cycle := _as_cycle(rows, gains)):
            return None
        return (
            Method.CLOSURE,
            cycle,
            dict(zip(cycle.order, close_cycle(cycle.gains, cycle.stays), strict=True)),
        )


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
    inner: list[dict[int, Scalar]] = []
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
    method, cycle, solved = solver.solve_component(
        inner, gains, zero, {row - begin for row in rows if row not in expiring}
    )
    for unknown, solution in solved.items():
        values[begin + unknown] = solution
        solver.watch(begin + unknown, solution)
    return method, cycle


def identity_minus(rows: list[dict[int, Scalar]], zero: Scalar) -> list[dict[int, Scalar]]:
    matrix = [{column: -value for column, value in row.items()} for row in rows]
    for unknown, row in enumerate(rows):
        matrix[unknown][unknown] = 1 - row.get(unknown, zero)
    return matrix


def _as_cycle(rows: list[dict[int, Scalar]], gains: list[Scalar]) -> Cycle[Scalar] | None:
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
