"""Solving a plan in fractions that share their denominator, so that a state takes no gcd of long numbers.

A new value is an integer over the current denominator. That grows only when a division does not come out,
and older values keep the one that they were made with, until a wide row uses them.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base.running import progress
from exactprob.linear.components import last_uses
from exactprob.linear.elimination import (
    WIDE,
    Feedback,
    IntegerMatrix,
    Pivot,
    Quotients,
    feedback_system,
    find_feedback,
    markowitz_pivots,
    solve_fraction_free,
)
from exactprob.linear.system import Method, Plan, check_fraction_bits, check_total_bits

# The one place that picks how a component of integer equations is solved.


# Crossovers, measured on walks, grids and random chains with 4 successors.
_FEEDBACK = 3  # feedback states; up to here, two passes beat an elimination
_SMALL = 24  # states; up to here, elimination takes a millisecond and loads nothing
_THIN = 5  # multiplications a state; up to here, elimination beats the dense solver
_THIN_GROWTH = 400  # states that allow one more, since lifting takes quadratic time on a long, thin component
_SPARSE = 3.5  # entries a row; past this, looking for such an order costs a small component more than FLINT
_DENSE = 150  # states; up to here, FLINT beats lifting


class ComponentValues(NamedTuple):
    """The unknowns in `remaining` follow from `values` by substitution, in that order."""

    method: Method
    values: Quotients
    remaining: Sequence[int] = ()


class Sparsity:
    """What follows from where a component's entries are. Games repeat one shape at every score or round."""

    def __init__(self, columns: Sequence[Collection[int]], wanted: Collection[int]) -> None:
        self.columns, self.wanted = columns, wanted

    @cached_property
    def feedback(self) -> Feedback | None:
        return find_feedback(self.columns, min(_FEEDBACK, len(self.columns) // 2))

    @cached_property
    def cheap_pivots(self) -> list[Pivot] | None:
        """All the pivots, if elimination is the best method."""
        size, entries = len(self.columns), sum(map(len, self.columns))
        budget = size**3 if size <= _SMALL else (_THIN + size // _THIN_GROWTH) * size
        if entries > (_SPARSE * size if _SMALL < size <= _DENSE else budget + size):
            return None
        pivots: list[Pivot] = []
        for pivot in markowitz_pivots(self.columns, self.wanted):
            budget -= pivot.cost
            # Later pivots are hardly ever cheaper, so stop once the rest cannot fit the budget.
            if budget < min(pivot.cost, 64) * (size - len(pivots) - 1) // 2:
                return None
            pivots.append(pivot)
        return pivots


def solve_component(matrix: IntegerMatrix, right: list[mpz], sparsity: Sparsity) -> ComponentValues:
    """Solve `matrix * x = right`, at least for the wanted unknowns. The matrix is a scaled I - P."""
    feedback, wanted = sparsity.feedback, sparsity.wanted
    # The determinant of such a matrix is at most the product of its diagonal.
    check_fraction_bits(sum((row[unknown] - 1).bit_length() for unknown, row in enumerate(matrix)))
    if feedback and (reduced := feedback_system(matrix, right, feedback)):
        count = len(feedback.states)
        in_order = [Pivot(unknown, set(range(unknown + 1, count)), 0) for unknown in range(count)]
        values = solve_fraction_free(*reduced, in_order, range(count))
        remaining = feedback.others if any(unknown not in feedback.states for unknown in wanted) else ()
        return ComponentValues(
            Method.CLOSURE, {feedback.states[place]: values[place] for place in values}, remaining
        )

    if pivots := sparsity.cheap_pivots:
        matrix = [{column: mpz(value) for column, value in row.items()} for row in matrix]
        return ComponentValues(Method.ELIMINATION, solve_fraction_free(matrix, right, pivots, wanted))
    if len(matrix) <= _DENSE:
        from exactprob.linear.dense import solve_dense

        return ComponentValues(Method.DENSE, solve_dense(matrix, right, wanted))
    from exactprob.linear.factorization import solve_by_lifting

    return ComponentValues(Method.LIFTING, solve_by_lifting(matrix, right, wanted))


_SEGMENT = 256  # rows between freeing values and checking the denominator's length
_SLACK_BITS = 512
_KEPT_SPARSITIES = 64
_ZERO, _ONE = mpz(0), mpz(1)


class SharedDenominators:
    """After `solve`, row r has the value `numerators[r] / denominators[r]`, if it was wanted.

    The gain of row r is `gains[gain_ids[r]]`, a numerator and a denominator. The id 0 stands for 0.
    """

    def __init__(self, plan: Plan, gain_ids: Sequence[int], gains: Sequence[tuple[mpz, mpz]]) -> None:
        self.plan, self.gain_ids = plan, gain_ids
        self.first, self.columns = plan.rows.first.tolist(), plan.rows.columns.tolist()
        self.pivots, self.scales, self.weights = plan.integer_rows
        # The gains follow the rows, and so are added as any value is.
        self.numerators = [_ZERO] * plan.size + [numerator for numerator, _ in gains]
        self.denominators = [_ONE] * plan.size + [denominator for _, denominator in gains]
        self.methods: Counter[Method] = Counter()
        self.common = _ONE
        self._ratios: dict[int, tuple[mpz, mpz]] = {}  # by id: a denominator, and `common` divided by it
        self._longest = _SLACK_BITS
        self._sparsity_of = lru_cache(_KEPT_SPARSITIES)(Sparsity)

    def solve(self, wanted: Sequence[int]) -> None:
        """`wanted` has 1 for each row whose value is kept."""
        segments = list(self.plan.segments(_SEGMENT))
        held = since_check = 0
        with progress("solving", self.plan.size) as advance:
            for (rows, is_cyclic), expiring in zip(
                segments, last_uses(self.plan, segments, wanted), strict=True
            ):
                if is_cyclic:
                    self._solve_together(rows, expiring)
                else:
                    self._substitute(rows)
                    self.methods[Method.SUBSTITUTION] += len(rows)
                held += len(rows) - len(expiring)
                if (since_check := since_check + len(rows)) >= _SEGMENT:
                    since_check = 0
                    self._shorten(rows[-1])
                    check_total_bits(held * self.common.bit_length())
                for row in expiring:
                    self.numerators[row], self.denominators[row] = _ZERO, _ONE
                advance(len(rows))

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
                    total, common = add(total, weights[entry], column, len(entries) > WIDE), self.common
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

    def _solve_together(self, rows: range, expiring: set[int]) -> None:
        begin = rows.start
        matrix, right = self._equations(rows)
        scale = self.common
        wanted = frozenset(row - begin for row in rows if row not in expiring)
        sparsity = self._sparsity_of(tuple(map(tuple, matrix)), wanted)
        method, values, remaining = solve_component(matrix, right, sparsity)
        self.methods[method] += 1
        longest = max((denominator for _, denominator in values.values()), default=_ONE)
        scaled = {id(longest): self._grown(longest) if longest != 1 else scale}
        for unknown, (numerator, denominator) in values.items():
            if id(denominator) not in scaled:
                scaled[id(denominator)] = denominator * scale
            self.numerators[begin + unknown], self.denominators[begin + unknown] = (
                numerator,
                scaled[id(denominator)],
            )
        self._substitute([begin + unknown for unknown in remaining])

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
                    total = self._added(total, weights[entry], column, first[row + 1] - first[row] > WIDE)
            if self.gain_ids[row]:
                total = self._added(total, self.scales[row], self.plan.size + self.gain_ids[row])
            matrix.append(entries)
            totals.append((total, self.common))
        common = self.common
        return matrix, [
            total * gmpy2.divexact(common, denominator) if total and denominator is not common else total
            for total, denominator in totals
        ]
