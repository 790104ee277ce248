"""Solving a plan in fractions that share their denominator, so that a state takes no gcd of long numbers.

A new value is an integer over the current denominator. That grows only when a division does not come out,
and older values keep the one that they were made with, until a wide row uses them.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.linear.derivation import Method
from exactprob.linear.methods.elimination import IntegerMatrix
from exactprob.linear.methods.feedback import WIDE
from exactprob.linear.methods.field_components import last_uses
from exactprob.linear.methods.integer_components import Sparsity, solve_component
from exactprob.linear.plan import Plan
from exactprob.linear.sizes import check_fraction_bits, check_total_bits
from exactprob.progress import progress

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
