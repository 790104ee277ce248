"""Sparse Gaussian elimination, over a field or over the integers.

A matrix is a list of rows `{column: coefficient}`, and `matrix * x = right`. Both are used up.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.linear.methods.markowitz import Pivot
from exactprob.linear.scalars import Scalar
from exactprob.linear.sizes import check_total_bits

IntegerMatrix: TypeAlias = list[dict[int, mpz]]
Quotients: TypeAlias = dict[int, tuple[mpz, mpz]]  # unreduced fractions; equal denominators are one object

_LONG_ROW = 32  # entries more than the pivot's row has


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


def common_multiple(numbers: Iterable[mpz]) -> mpz:
    common = mpz(1)
    for number in numbers:
        if common % number:
            common = gmpy2.lcm(common, number)
    return common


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
