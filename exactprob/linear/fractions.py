"""Solving a plan in fractions that share their denominator, so that a state takes no gcd of long numbers.

A new value is an integer over the current denominator. That grows only when a division does not come out,
and older values keep the one that they were made with, until a wide row uses them.
"""

import math
from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base.tuning import chooses, prefers
from exactprob.linear import elimination
from exactprob.linear.elimination import (
    SEGMENT,
    Pivot,
    Solver,
    common_multiple,
    markowitz_pivots,
    whole_numbers,
)
from exactprob.linear.system import Gains, Method, Plan, Values, check_fraction_bits, check_total_bits
from exactprob.model.columns import Column, Ratios

if TYPE_CHECKING:
    from exactprob.base.arrays import Array

IntegerMatrix: TypeAlias = list[dict[int, mpz]]  # rows {column: coefficient}, which solving uses up
Quotients: TypeAlias = dict[int, tuple[mpz, mpz]]  # unreduced fractions; equal denominators are one object
# All cycles pass through the first states. Each of the others depends only on those and the others before it.
_Feedback: TypeAlias = tuple[list[int], list[int]]

_SLACK_BITS = 512
_WIDE = 16  # entries; the values that a wider row uses are kept over its denominator
_LONG_ROW = 32  # entries more than the pivot's row has
_ZERO, _ONE = mpz(0), mpz(1)

_MOST_FEEDBACK = 3  # states; up to here, two passes beat an elimination
_LONGEST_SCALE = 20_000  # bits; a longer cycle of narrow rows is better halved by elimination

# What elimination may cost before the dense solver or lifting is better.
_SMALL = 24  # states; up to here, it takes a millisecond and loads nothing
_THIN = 5  # multiplications a state
_THIN_GROWTH = 400  # states that allow one more, since lifting takes quadratic time on a long, thin component
_SPARSE = 3.5  # entries a row; past this, looking for such an order costs a small component more than FLINT


class SharedDenominators(Solver[mpq]):
    """Row r has the value `numerators[r] / denominators[r]`, which is reduced only when it is asked for.

    The gains follow the rows, and so are added as any value is. That of row r is `gain_ids[r]` past them.
    """

    def __init__(self, plan: Plan, gains: Gains[mpq]) -> None:
        super().__init__(plan)
        self.first, self.columns = plan.rows.first.tolist(), plan.rows.columns.tolist()
        self.pivots, self.scales, self.weights = plan.once(_integer_lists)
        self.gain_ids, table = _quotients(plan, gains)
        self.numerators = [_ZERO] * plan.size + [numerator for numerator, _ in table]
        self.denominators = [_ONE] * plan.size + [denominator for _, denominator in table]
        self.common = _ONE
        self._ratios: dict[int, tuple[mpz, mpz]] = {}  # by id: a denominator, and `common` divided by it
        self._longest, self._held, self._since_check = _SLACK_BITS, 0, 0
        # Games repeat one shape of component at every score or round.
        self._feedback_of, self._pivots_of = lru_cache(64)(_find_feedback), lru_cache(64)(_cheap_pivots)

    def _release(self, solved: range, expiring: set[int]) -> None:
        self._held += len(solved) - len(expiring)
        self._since_check += len(solved)
        if self._since_check >= SEGMENT:
            self._since_check = 0
            self._shorten(solved[-1])
            check_total_bits(self._held * self.common.bit_length())
        for row in expiring:
            self.numerators[row], self.denominators[row] = _ZERO, _ONE

    def _by_state(self, rows: Sequence[int]) -> Values[mpq]:
        numerators, denominators = self.numerators, self.denominators

        def quotient(state: int) -> tuple[mpz, mpz]:
            return numerators[rows[state]], denominators[rows[state]]

        return Values(self.plan.kept, lambda state: mpq(*quotient(state)), mpq(0), quotient=quotient)

    def _substitute(self, rows: Iterable[int]) -> None:
        numerators, denominators, gain_ids = self.numerators, self.denominators, self.gain_ids
        first, columns, weights, pivots = self.first, self.columns, self.weights, self.pivots
        common, add = self.common, self._added
        for row in rows:
            total, entries = _ZERO, range(first[row], first[row + 1])
            for entry in entries:
                column = columns[entry]
                if denominators[column] is common:
                    total += weights[entry] * numerators[column]
                else:
                    total, common = add(total, weights[entry], column, len(entries) > _WIDE), self.common
            if gain_ids[row]:
                total, common = add(total, self.scales[row], len(pivots) + gain_ids[row]), self.common
            if (pivot := pivots[row]) != 1:
                quotient, remainder = divmod(total, pivot)
                if remainder:
                    shared = gmpy2.gcd(remainder, pivot)
                    numerators[row] = total if shared == 1 else total // shared
                    denominators[row] = self._grown(pivot // shared)
                    if self.common.bit_length() > self._longest:
                        self._shorten(row)
                    common = self.common
                    continue
                total = quotient
            numerators[row], denominators[row] = total, common

    def _added(self, total: mpz, weight: int, row: int, is_wide: bool = False) -> mpz:
        """total + weight * that row's value, over `common`, which grows if it must.

        Wide rows share their values, so a long one is stored again over `common`. The next row then
        multiplies it by a short ratio at most.
        """
        denominator = self.denominators[row]
        if denominator is self.common:
            return total + weight * self.numerators[row]
        known = self._ratios.get(id(denominator))
        if known is None:
            ratio, remainder = divmod(self.common, denominator)
            if remainder:
                shared = gmpy2.gcd(remainder, denominator)
                ratio, total = self.common // shared, total * (denominator // shared)
                self._grown(denominator // shared)
            known = self._ratios[id(denominator)] = denominator, ratio
        if is_wide and denominator.bit_length() > _SLACK_BITS:
            self.numerators[row], self.denominators[row] = known[1] * self.numerators[row], self.common
            return total + weight * self.numerators[row]
        return total + weight * known[1] * self.numerators[row]

    def _grown(self, factor: mpz) -> mpz:
        before = self.common
        self.common = before * factor
        self._ratios = {id(before): (before, factor)}
        return self.common

    def _shorten(self, row: int) -> None:
        """Go on from this row's own denominator if it is far shorter, as where a product telescopes."""
        if self.common.bit_length() > _SLACK_BITS and self.numerators[row]:
            value = mpq(self.numerators[row], self.denominators[row])
            check_fraction_bits(value.denominator.bit_length())
            if 4 * value.denominator.bit_length() + _SLACK_BITS < self.common.bit_length():
                self.common, self._ratios = value.denominator, {}
                self.numerators[row], self.denominators[row] = value.numerator, self.common
        self._longest = 2 * self.common.bit_length() + _SLACK_BITS

    def _solve_together(self, rows: range, wanted: frozenset[int]) -> Method:
        begin = rows.start
        matrix, right = self._equations(rows)
        scale = self.common
        method, values, remaining = self._solve_component(matrix, right, wanted)
        longest = max((denominator for _, denominator in values.values()), default=_ONE)
        scaled = {id(longest): self._grown(longest) if longest != 1 else scale}
        for unknown, (numerator, denominator) in values.items():
            if id(denominator) not in scaled:
                scaled[id(denominator)] = denominator * scale
            self.numerators[begin + unknown] = numerator
            self.denominators[begin + unknown] = scaled[id(denominator)]
        self._substitute([begin + unknown for unknown in remaining])
        return method

    def _solve_component(
        self, matrix: IntegerMatrix, right: list[mpz], wanted: frozenset[int]
    ) -> tuple[Method, Quotients, Sequence[int]]:
        """Some values, and the unknowns that then follow by substitution, in that order."""
        # The determinant of a scaled I - P is at most the product of its diagonal.
        check_fraction_bits(sum((row[unknown] - 1).bit_length() for unknown, row in enumerate(matrix)))
        columns = tuple(map(tuple, matrix))
        if (feedback := self._feedback_of(columns)) and (values := _closed(matrix, right, feedback)):
            return Method.CLOSURE, values, () if wanted <= values.keys() else feedback[1]
        if pivots := self._pivots_of(columns, wanted):
            matrix = [{column: mpz(value) for column, value in row.items()} for row in matrix]
            return Method.ELIMINATION, _solve_fraction_free(matrix, right, pivots, wanted), ()
        if not chooses("lifting", len(matrix)):
            return Method.DENSE, _solve_dense(matrix, right, wanted), ()
        from exactprob.linear.factorization import solve_by_lifting

        return Method.LIFTING, solve_by_lifting(matrix, right, wanted), ()

    def _equations(self, rows: range) -> tuple[IntegerMatrix, list[mpz]]:
        """The component's matrix, and over `common` all that comes from outside it."""
        begin, first, columns, weights = rows.start, self.first, self.columns, self.weights
        matrix, totals = [], []
        for row in rows:
            entries, total = {row - begin: self.pivots[row]}, _ZERO
            for entry in range(first[row], first[row + 1]):
                if (column := columns[entry]) >= begin:
                    entries[column - begin] = -weights[entry]
                else:
                    total = self._added(total, weights[entry], column, first[row + 1] - first[row] > _WIDE)
            if self.gain_ids[row]:
                total = self._added(total, self.scales[row], self.plan.size + self.gain_ids[row])
            matrix.append(entries)
            totals.append((total, self.common))
        common = self.common
        return matrix, [
            total * gmpy2.divexact(common, denominator) if total and denominator is not common else total
            for total, denominator in totals
        ]


def _quotients(plan: Plan, gains: Gains[mpq]) -> tuple[Sequence[int], list[tuple[mpz, mpz]]]:
    """The id of each row's gain, with 0 for none, and the gains as numerators and denominators."""
    if isinstance(gains, Column):
        return plan.by_row(gains.ids), [(amount.numerator, amount.denominator) for amount in gains.table]
    ids, table = [0] * plan.size, [(_ZERO, _ONE)]
    for row, state in enumerate(plan.states):
        if gains.support[state]:
            ids[row] = len(table)
            table.append(gains.quotient(state) if gains.quotient else gains[state].as_integer_ratio())
    return ids, table


def _integer_lists(plan: Plan) -> Sequence[Sequence[int]]:
    if plan.graph.is_compiled:
        return [part.tolist() for part in integer_arrays(plan)]
    return _integer_rows(plan)


def _integer_rows(plan: Plan) -> Sequence[Sequence[int]]:
    """The pivots, scales and weights in pivot * x[row] = scale * gain + the sum of weight * x[column]."""
    rows, loops, coefficients = plan.rows, plan.loops, plan.coefficients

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
    return pivots, scales, weights


def in_words(table: Sequence[mpq]) -> "tuple[Array, Array] | None":
    """The numerators and the denominators, if all of them fit in 63 bits."""
    import numpy as np

    if not isinstance(table, Ratios):
        try:
            tops = array("q", [each.numerator for each in table])
            table = Ratios(tops, array("q", [each.denominator for each in table]))
        except OverflowError:
            return None
    numerators, denominators = np.asarray(table.numerators), np.asarray(table.denominators)
    return (numerators, denominators) if numerators.min() > -(2**63) else None


def integer_arrays(plan: Plan) -> "Sequence[Array]":
    """`_integer_rows` in 64-bit integers where those suffice, and else in Python's."""
    import numpy as np

    if words := in_words(plan.coefficients):
        numerators, denominators = words
        first, ids, loops = map(np.asarray, (plan.rows.first, plan.rows.ids, plan.loops))
        scales, divisors, counts = denominators[loops], denominators[ids], np.diff(first)
        filled = counts > 0
        scales[filled] = np.lcm(scales[filled], np.lcm.reduceat(divisors, first[:-1][filled]))
        multiples, remainders = np.divmod(np.repeat(scales, counts), divisors)
        # After an overflow the scales are no common multiples. Any that are will do.
        are_common = (
            np.all(scales > 0) and not np.any(remainders) and not np.any(scales % denominators[loops])
        )
        if are_common and np.all((numerators >= 0) & (numerators <= denominators)):
            pivots = scales - scales // denominators[loops] * numerators[loops]
            return pivots, scales, multiples * numerators[ids]
    return [np.array(part, object) for part in _integer_rows(plan)]


def _cheap_pivots(columns: Sequence[Collection[int]], wanted: Collection[int]) -> list[Pivot] | None:
    """All the pivots, if elimination is the best method."""
    size, entries = len(columns), sum(map(len, columns))
    budget = size**3 if size <= _SMALL else (_THIN + size // _THIN_GROWTH) * size
    most_entries = _SPARSE * size if size > _SMALL and not chooses("lifting", size) else budget + size
    if not prefers("elimination", entries <= most_entries):
        return None
    pivots: list[Pivot] = []
    for pivot in markowitz_pivots(columns, wanted):
        budget -= pivot.cost
        # Later pivots are hardly ever cheaper, so stop once the rest cannot fit the budget.
        if budget < min(pivot.cost, 64) * (size - len(pivots) - 1) // 2:
            return None
        pivots.append(pivot)
    return pivots


def _solve_fraction_free(
    matrix: IntegerMatrix, right: list[mpz], pivots: Sequence[Pivot], wanted: Collection[int]
) -> Quotients:
    """Over the integers, at least the wanted values.

    Cross-multiplying leaves a common factor in a row. It is taken out only when the row has doubled in
    length, so most steps need no gcd. A long row would be multiplied through at every step, so it holds
    fractions until its own turn.
    """
    clean_bits = [row[unknown].bit_length() for unknown, row in enumerate(matrix)]
    diagonal, fractional = {}, set()
    for unknown, users, _ in pivots:
        if unknown in fractional:
            _, matrix[unknown] = whole_numbers(matrix[unknown] | {-1: right[unknown]})
            right[unknown] = matrix[unknown].pop(-1)
        pivot = diagonal[unknown] = matrix[unknown].pop(unknown)
        for user in users:
            factor = -matrix[user].pop(unknown)
            if user in fractional or len(matrix[user]) > _LONG_ROW + 2 * len(matrix[unknown]):
                fractional.add(user)
                factor = mpq(factor) / pivot
                elimination.add_multiple(matrix[user], factor, matrix[unknown])
                right[user] += factor * right[unknown]
                continue
            row = matrix[user] = {column: value * pivot for column, value in matrix[user].items()}
            elimination.add_multiple(row, factor, matrix[unknown])
            right[user] = right[user] * pivot + factor * right[unknown]
            if row[user].bit_length() > 2 * clean_bits[user] + 64:
                content = gmpy2.gcd(*row.values(), right[user])
                matrix[user] = {column: gmpy2.divexact(value, content) for column, value in row.items()}
                right[user] = gmpy2.divexact(right[user], content)
                clean_bits[user] = matrix[user][user].bit_length()
    order = elimination.back_to_wanted([pivot.unknown for pivot in pivots], wanted)
    return _substituted_back(matrix, right, diagonal, order)


def _substituted_back(
    matrix: IntegerMatrix, right: list[mpz], diagonal: dict[int, mpz], order: Sequence[int]
) -> Quotients:
    """The values share one denominator, which grows only when a division does not come out."""
    values: Quotients = {}
    common = mpz(1)
    for unknown in order:
        total = right[unknown] * common
        for column, coefficient in matrix[unknown].items():
            numerator, denominator = values[column]
            if denominator is not common:
                numerator *= gmpy2.divexact(common, denominator)
            total -= coefficient * numerator
        numerator, remainder = divmod(total, diagonal[unknown])
        if remainder:
            shared = gmpy2.gcd(remainder, diagonal[unknown])
            numerator, common = total // shared, common * (diagonal[unknown] // shared)
            check_total_bits(len(order) * common.bit_length())
        values[unknown] = numerator, common
    return values


def _solve_dense(matrix: IntegerMatrix, right: list[mpz], wanted: Collection[int]) -> Quotients:
    import flint

    square = flint.fmpz_mat(len(matrix), len(matrix))
    for number, row in enumerate(matrix):
        for column, value in row.items():
            square[number, column] = int(value)
    solution: Any = square.solve(flint.fmpz_mat([[int(value)] for value in right]))
    numerators, denominator = solution.numer_denom()
    common = mpz(int(denominator))
    return {unknown: (mpz(int(numerators[unknown, 0])), common) for unknown in wanted}


def _find_feedback(columns: Sequence[Iterable[int]]) -> _Feedback | None:
    """The targets of the back edges of a depth-first search from the most used state, if they are few."""
    root = Counter(chain.from_iterable(columns)).most_common(1)[0][0]
    is_open: dict[int, bool] = {root: True}
    feedback: dict[int, None] = {}
    path, finished = [(root, iter(columns[root]))], []
    while path:
        state, remaining = path[-1]
        for target in remaining:
            if target not in is_open:
                is_open[target] = True
                path.append((target, iter(columns[target])))
                break
            if is_open[target] and target != state:
                feedback[target] = None
                if not prefers("closure", len(feedback) <= min(_MOST_FEEDBACK, len(columns) // 2)):
                    return None
        else:
            is_open[state] = False
            finished.append(path.pop()[0])
    return list(feedback), [state for state in finished if state not in feedback]


def _closed(matrix: IntegerMatrix, right: list[mpz], feedback: _Feedback) -> Quotients | None:
    """The feedback states' values, by writing all others in terms of them. None if numbers grow too long."""
    (states, others), count = feedback, len(feedback[0])
    longest = _LONGEST_SCALE * (1 + sum(map(len, matrix)) // (_WIDE * len(matrix)))
    # State s is (terms[s][-1] + the sum of terms[s][i] * feedback state i) / scales[s].
    scales = [mpz(1)] * len(matrix)
    terms: list[list[mpz]] = [[]] * len(matrix)
    for place, state in enumerate(states):
        terms[state] = [int(other == place) for other in range(count + 1)]

    def expanded(state: int) -> tuple[mpz, list[mpz]]:
        row = matrix[state].copy()
        pivot = row.pop(state)
        distinct = {id(scales[column]): scales[column] for column in row}
        scale = common_multiple(distinct.values())
        ratios = {key: scale // each for key, each in distinct.items()}
        sums = [0] * count + [right[state] * scale]
        for column, value in row.items():
            factor = ratios[id(scales[column])]
            if len(row) > _WIDE:  # the next rows use this state too, and will need only a short ratio
                scales[column], terms[column], factor = scale, [factor * each for each in terms[column]], 1
            factor *= value
            for place, term in enumerate(terms[column]):
                sums[place] -= factor * term
        return scale * pivot, sums

    for state in others:
        scales[state], terms[state] = expanded(state)
        if scales[state].bit_length() > longest:
            return None
    rows = [expanded(state) for state in states]
    reduced = [
        {column: scale * (column == place) - sums[column] for column in range(count)}
        for place, (scale, sums) in enumerate(rows)
    ]
    in_order = [Pivot(place, set(range(place + 1, count)), 0) for place in range(count)]
    values = _solve_fraction_free(reduced, [sums[-1] for _, sums in rows], in_order, range(count))
    return {states[place]: value for place, value in values.items()}
