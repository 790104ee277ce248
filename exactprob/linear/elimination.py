"""Gaussian elimination: sparse over a field or the integers, or dense by FLINT.

A matrix is a list of rows `{column: coefficient}`, and `matrix * x = right`. Both are used up.
"""

import heapq
import math
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import count, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.linear.system import Plan, check_total_bits
from exactprob.model.columns import Ratios
from exactprob.numbers.fields import Scalar

if TYPE_CHECKING:
    from exactprob.base.arrays import Array

IntegerMatrix: TypeAlias = list[dict[int, mpz]]
Quotients: TypeAlias = dict[int, tuple[mpz, mpz]]  # unreduced fractions; equal denominators are one object

_LONG_ROW = 32  # entries more than the pivot's row has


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


def solve_in_field(
    matrix: list[dict[int, Scalar]], right: list[Scalar], pivots: Iterable[Pivot], wanted: Collection[int]
) -> dict[int, Scalar]:
    """At least the wanted values."""
    order = []
    for unknown, users, _ in pivots:
        order.append(unknown)
        inverse = 1 / matrix[unknown].pop(unknown)
        solved = matrix[unknown] = {column: value * inverse for column, value in matrix[unknown].items()}
        right[unknown] *= inverse
        for user in users:
            factor = -matrix[user].pop(unknown)
            _add_multiple(matrix[user], factor, solved)
            right[user] += factor * right[unknown]
    values: dict[int, Scalar] = {}
    for unknown in _back_to_wanted(order, wanted):
        value = right[unknown]
        for column, coefficient in matrix[unknown].items():
            value -= coefficient * values[column]
        values[unknown] = value
    return values


def solve_fraction_free(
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
            *entries, right[unknown] = _cleared([*matrix[unknown].values(), right[unknown]])
            matrix[unknown] = dict(zip(matrix[unknown], entries, strict=True))
        pivot = diagonal[unknown] = matrix[unknown].pop(unknown)
        for user in users:
            factor = -matrix[user].pop(unknown)
            if user in fractional or len(matrix[user]) > _LONG_ROW + 2 * len(matrix[unknown]):
                fractional.add(user)
                factor = mpq(factor) / pivot
                _add_multiple(matrix[user], factor, matrix[unknown])
                right[user] += factor * right[unknown]
                continue
            row = matrix[user] = {column: value * pivot for column, value in matrix[user].items()}
            _add_multiple(row, factor, matrix[unknown])
            right[user] = right[user] * pivot + factor * right[unknown]
            if row[user].bit_length() > 2 * clean_bits[user] + 64:
                content = gmpy2.gcd(*row.values(), right[user])
                matrix[user] = {column: gmpy2.divexact(value, content) for column, value in row.items()}
                right[user] = gmpy2.divexact(right[user], content)
                clean_bits[user] = matrix[user][user].bit_length()
    order = _back_to_wanted([pivot.unknown for pivot in pivots], wanted)
    return _substituted_back(matrix, right, diagonal, order)


def solve_dense(matrix: IntegerMatrix, right: list[mpz], wanted: Collection[int]) -> Quotients:
    import flint

    square = flint.fmpz_mat(len(matrix), len(matrix))
    for number, row in enumerate(matrix):
        for column, value in row.items():
            square[number, column] = int(value)
    solution: Any = square.solve(flint.fmpz_mat([[int(value)] for value in right]))
    numerators, denominator = solution.numer_denom()
    common = mpz(int(denominator))
    return {unknown: (mpz(int(numerators[unknown, 0])), common) for unknown in wanted}


def common_multiple(numbers: Iterable[mpz]) -> mpz:
    common = mpz(1)
    for number in numbers:
        if common % number:
            common = gmpy2.lcm(common, number)
    return common


def integer_rows(plan: Plan) -> Sequence[Sequence[int]]:
    """The pivots, scales and weights in pivot * x[row] = scale * gain + the sum of weight * x[column]."""
    if plan.graph.is_compiled:
        return [part.tolist() for part in integer_arrays(plan)]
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


def integer_arrays(plan: Plan) -> "tuple[Array, Array, Array]":
    """`integer_rows` in 64-bit integers where those suffice, and else in Python's."""
    import numpy as np

    rows, loops, coefficients = plan.rows, plan.loops, plan.coefficients
    if isinstance(coefficients, Ratios):
        parts = [np.asarray(coefficients.numerators), np.asarray(coefficients.denominators)]
    else:
        parts = [
            np.array([int(getattr(coefficient, name)) for coefficient in coefficients], object)
            for name in ("numerator", "denominator")
        ]
    ids, loop_ids, first = np.asarray(rows.ids), np.asarray(loops), np.asarray(rows.first)
    owners, filled = np.repeat(np.arange(plan.size), np.diff(first)), np.diff(first) > 0

    def scaled(kind: type) -> "tuple[Array, Array, Array] | None":
        numerators: Array = parts[0].astype(kind, copy=False)
        denominators: Array = parts[1].astype(kind, copy=False)
        scales, divisors = denominators[loop_ids], denominators[ids]
        if len(ids):
            scales[filled] = np.lcm(scales[filled], np.lcm.reduceat(divisors, first[:-1][filled]))
        multiples, remainders = scales[owners] // divisors, scales[owners] % divisors
        # After an overflow the scales are no common multiples. Any that are will do.
        if np.any(scales <= 0) or np.any(remainders) or np.any(scales % denominators[loop_ids]):
            return None
        pivots = scales - scales // denominators[loop_ids] * numerators[loop_ids]
        return pivots, scales, multiples * numerators[ids]

    fits = np.all((parts[0] >= 0) & (parts[0] <= parts[1])) and parts[1].max() < 2**62
    integers = (scaled(np.int64) if fits else None) or scaled(object)
    assert integers is not None
    return integers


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
            total -= coefficient * (
                numerator if denominator is common else numerator * gmpy2.divexact(common, denominator)
            )
        numerator, remainder = divmod(total, diagonal[unknown])
        if remainder:
            shared = gmpy2.gcd(remainder, diagonal[unknown])
            numerator, common = total // shared, common * (diagonal[unknown] // shared)
            check_total_bits(len(order) * common.bit_length())
        values[unknown] = numerator, common
    return values


def _cleared(values: Sequence[mpq]) -> list[mpz]:
    common = common_multiple(value.denominator for value in values)
    return [value.numerator * (common // value.denominator) for value in values]


def _add_multiple(row: dict[int, Scalar], factor: Scalar, other: dict[int, Scalar]) -> None:
    for column, value in other.items():
        present = row.get(column)
        row[column] = factor * value if present is None else present + factor * value


def _back_to_wanted(order: Sequence[int], wanted: Collection[int]) -> Sequence[int]:
    """From the last pivot back to the earliest wanted one."""
    first = next((place for place, unknown in enumerate(order) if unknown in wanted), len(order))
    return order[first:][::-1]
