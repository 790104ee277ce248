"""Solving a plan by elimination, a component at a time: in any field, and in formulas of watched size."""

import heapq
import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, count
from typing import Generic, NamedTuple, TypeAlias

from gmpy2 import lcm, mpq, mpz

from exactprob.base import limits
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.linear import system
from exactprob.linear.system import Gains, Method, Plan, Values
from exactprob.model.masks import Mask
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact

SEGMENT = 256  # rows between reports of progress, and between freeing values

# The times of formulas, in nanoseconds, but estimated from the input alone.
_PER_PRODUCT = 15_000  # of two short formulas, with its sum
_PER_DIGIT = 300  # in one symbol; gcds in several cost four times as much
_CHEAP = 200_000_000  # up to here, elimination beats loading the kernels
_PATIENCE = 10_000_000_000  # with a formula that is predicted to be past the limit

_LONGEST_CYCLE = 120  # states; a longer cycle is better halved by elimination
_HOPELESS = 20  # times the limit; interpolation, which gains nothing from cancelling, is not considered
_SCRATCH = 20  # FLINT's memory for a product or a gcd, as a multiple of the formula's

Rows: TypeAlias = list[dict[int, Scalar]]  # each by column
Solved: TypeAlias = tuple[Method, dict[int, Scalar]]  # at least the wanted values of a component


class Pivot(NamedTuple):
    unknown: int
    users: set[int]  # the equations that still hold it
    cost: int  # multiplications to substitute it into them


class Solver(ABC, Generic[Scalar]):
    """Solves a plan in order, and drops each value after its last use. `methods` counts the components."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.methods = plan, Counter[Method]()

    def solve(self, wanted: Mask) -> Values[Scalar]:
        segments = list(self.plan.segments(SEGMENT))
        with progress("solving", self.plan.size) as advance:
            for (rows, is_cyclic), expiring in zip(segments, self._last_uses(segments, wanted), strict=True):
                if is_cyclic:
                    needed = frozenset(row - rows.start for row in rows if row not in expiring)
                    self.methods[self._solve_together(rows, needed)] += 1
                else:
                    self._substitute(rows)
                    self.methods[Method.SUBSTITUTION] += len(rows)
                self._release(rows, expiring)
                advance(len(rows))
        return self._by_state(self.plan.positions)

    def _last_uses(self, segments: list[tuple[range, bool]], wanted: Mask) -> list[set[int]]:
        """For each segment, the rows that it is the last to use, and that are not wanted."""
        first, columns, _ = self.plan.rows
        needed = {row for row, mark in enumerate(self.plan.by_row(wanted)) if mark}
        expiring = []
        for rows, _ in reversed(segments):
            expiring.append(set(columns[first[rows.start] : first[rows.stop]]) - needed)
            needed |= expiring[-1]
        return expiring[::-1]

    @abstractmethod
    def _substitute(self, rows: Iterable[int]) -> None:
        """Solve rows that each refer only to solved ones."""

    @abstractmethod
    def _solve_together(self, rows: range, wanted: frozenset[int]) -> Method:
        """Solve a component, whose unknowns are numbered from 0."""

    @abstractmethod
    def _release(self, solved: range, expiring: set[int]) -> None: ...

    @abstractmethod
    def _by_state(self, rows: Sequence[int]) -> Values[Scalar]: ...


class FieldSolver(Solver[Scalar]):
    """The methods that serve in any field."""

    def __init__(self, plan: Plan, gains: Gains[Scalar], embed: Callable[[Exact], Scalar]) -> None:
        super().__init__(plan)
        self.zero, self.values = embed(mpq(0)), dict[int, Scalar]()
        self.coefficients = {id_: embed(plan.coefficients[id_]) for id_ in {*plan.rows.ids, *plan.loops}}
        if isinstance(gains, Values):
            self.gains = [gains[state] if gains.support[state] else None for state in plan.states]
        else:
            ids = plan.by_row(gains.ids)
            self.gains = list(map({id_: embed(gains.table[id_]) for id_ in set(ids) if id_}.get, ids))

    def _substitute(self, rows: Iterable[int]) -> None:
        for row in rows:
            total, loop = self._known(row, row), self.plan.loops[row]
            self._keep(row, total / (1 - self.coefficients[loop]) if loop else total)

    def _solve_together(self, rows: range, wanted: frozenset[int]) -> Method:
        begin, inner = rows.start, []
        for row in rows:
            entries = *self.plan.rows.entries(row), (row, self.plan.loops[row])
            inner.append({at - begin: self.coefficients[id_] for at, id_ in entries if at >= begin and id_})
        method, values = self._solve_component(inner, [self._known(row, begin) for row in rows], wanted)
        for unknown, value in values.items():
            self._keep(begin + unknown, value)
        return method

    def _solve_component(
        self, rows: Rows[Scalar], gains: list[Scalar], wanted: Collection[int]
    ) -> Solved[Scalar]:
        if not (cycle := cycle_order(rows)):
            return Method.ELIMINATION, _eliminated(rows, gains, markowitz_pivots(rows, wanted), wanted)
        # Each in turn is substituted into the first, whose loop is then one lap.
        pivots = [*(Pivot(unknown, {0}, 1) for unknown in cycle[1:]), Pivot(0, set(), 0)]
        return Method.CLOSURE, _eliminated(rows, gains, pivots, wanted)

    def _known(self, row: int, begin: int) -> Scalar:
        """The row's gain, and all that it takes from the rows before `begin`."""
        (first, columns, ids), total = self.plan.rows, self.gains[row]
        for entry in range(first[row], first[row + 1]):
            if columns[entry] < begin:
                term = self.coefficients[ids[entry]] * self.values[columns[entry]]
                total = term if total is None else total + term
        return self.zero if total is None else total

    def _keep(self, row: int, value: Scalar) -> None:
        self.values[row] = value

    def _release(self, solved: range, expiring: set[int]) -> None:
        for row in expiring:
            self.values.pop(row, None)

    def _by_state(self, rows: Sequence[int]) -> Values[Scalar]:
        values = self.values
        return Values(self.plan.kept, lambda state: values[rows[state]], self.zero)


def cycle_order(rows: Sequence[Iterable[int]]) -> list[int] | None:
    """A component's unknowns from 0 on, if they are one cycle. Each may also have a loop."""
    successors = [set(row) - {unknown} for unknown, row in enumerate(rows)]
    if any(len(each) > 1 for each in successors):
        return None
    order = [0]
    while len(order) < len(rows):
        order += successors[order[-1]]
    return order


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


def _eliminated(
    rows: Rows[Scalar], gains: list[Scalar], pivots: Iterable[Pivot], wanted: Collection[int]
) -> dict[int, Scalar]:
    """At least the wanted values in x[i] = gains[i] + the sum of rows[i][j] * x[j]. Both are used up."""
    order = []
    for unknown, users, _ in pivots:
        order.append(unknown)
        if unknown in rows[unknown]:
            visits = 1 / (1 - rows[unknown].pop(unknown))
            rows[unknown] = {column: value * visits for column, value in rows[unknown].items()}
            gains[unknown] *= visits
        for user in users:
            factor = rows[user].pop(unknown)
            add_multiple(rows[user], factor, rows[unknown])
            gains[user] += factor * gains[unknown]
    values: dict[int, Scalar] = {}
    for unknown in back_to_wanted(order, wanted):
        values[unknown] = sum((value * values[at] for at, value in rows[unknown].items()), gains[unknown])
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


def whole_numbers(fractions: Mapping[int, mpq]) -> tuple[mpz, dict[int, mpz]]:
    """The common denominator, and the numerators over it."""
    common = common_multiple(value.denominator for value in fractions.values())
    return common, {key: value.numerator * (common // value.denominator) for key, value in fractions.items()}


class _TooSlowError(Exception):
    """Elimination is given up."""


class FormulaSolver(FieldSolver[Exact]):
    """Picks a component's method, and watches the formulas' real size.

    What cancels cannot be known beforehand, so elimination is tried first. It is given up when it would cost
    more than interpolation, whose cost is known. A formula is refused only if its predicted size is past the
    limit, and the work bears that out.
    """

    def __init__(self, plan: Plan, gains: Gains[Exact]) -> None:
        super().__init__(plan, gains, lambda value: value)
        self._symbols = system.symbol_count(plan.coefficients)
        self._digits, self._held = [0] * plan.size, 0

    def _keep(self, row: int, value: Exact) -> None:
        self.values[row], self._digits[row] = value, self._checked_digits(value)
        self._held += self._digits[row]
        system.check_total_formula_digits(self._held)

    def _release(self, solved: range, expiring: set[int]) -> None:
        super()._release(solved, expiring)
        self._held -= sum(map(self._digits.__getitem__, expiring))

    def _solve_component(
        self, rows: Rows[Exact], gains: list[Exact], wanted: Collection[int]
    ) -> Solved[Exact]:
        degree = sum(max(map(system.degree_of, row.values()), default=0) for row in rows)
        degree += max(map(system.degree_of, gains))
        predicted = system.predicted_digits(degree, self._symbols)
        refusal = self._refusal if predicted > limits.MAX_FORMULA_DIGITS else None
        interpolates = prefers("interpolation", False)  # at once, with no try of another method
        if not refusal and not interpolates and len(rows) <= _LONGEST_CYCLE and cycle_order(rows):
            return super()._solve_component(rows, gains, wanted)
        pivots, products = [], 0
        for pivot in markowitz_pivots(rows, wanted):
            pivots.append(pivot)
            products += pivot.cost
            if refusal and products * _PER_PRODUCT > _PATIENCE:
                raise refusal

        def eliminated(budget: float) -> Solved[Exact]:
            matrix, right = list(map(dict.copy, rows)), gains.copy()
            watched = self._watched(matrix, right, pivots, len(wanted), budget)
            return Method.ELIMINATION, _eliminated(matrix, right, watched, wanted)

        hopeless = refusal if predicted > _HOPELESS * limits.MAX_FORMULA_DIGITS else None
        if not interpolates:
            with suppress(_TooSlowError):
                return eliminated(_PATIENCE if hopeless else _CHEAP)
        if hopeless:
            raise hopeless
        from exactprob.linear.interpolation import Cramer

        matrix = [{column: -value for column, value in row.items()} for row in rows]
        for unknown, row in enumerate(matrix):
            row[unknown] = 1 + row.get(unknown, self.zero)
        cramer = Cramer(matrix, gains, [pivot.unknown for pivot in pivots], len(wanted))
        cost, patience = cramer.nanoseconds(products), _PATIENCE if refusal else math.inf
        if cost > _CHEAP and not interpolates:
            with suppress(_TooSlowError):
                return eliminated(min(cost, patience))
        if refusal and cost > patience:
            raise refusal
        values = cramer.solve()
        return eliminated(math.inf) if values is None else (Method.INTERPOLATION, values)

    def _watched(
        self, matrix: Rows[Exact], right: list[Exact], pivots: Sequence[Pivot], wanted: int, budget: float
    ) -> Iterator[Pivot]:
        """The pivots of the elimination that changes `matrix` and `right`, while it may fit the budget."""
        products, done, spent = sum(pivot.cost for pivot in pivots), 0, 0
        per_digit = _PER_DIGIT * (4 if self._symbols > 1 else 1)
        for pivot in pivots:
            rows = (pivot.unknown, *pivot.users)
            sample = chain((matrix[row].get(row, self.zero) for row in rows), map(right.__getitem__, rows))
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
    def _refusal(self) -> system.LongFormulaError | None:
        degree = system.predicted_degree(self.plan)
        digits = system.predicted_digits(degree, self._symbols)
        return system.LongFormulaError(degree, digits) if digits > limits.MAX_FORMULA_DIGITS else None
