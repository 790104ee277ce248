"""Sparse Gaussian elimination, over a field or over the integers.

A matrix is a list of rows `{column: coefficient}`, and `matrix * x = right`. Both are used up.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.chains.ordering import Pivot
from exactprob.chains.sizes import check_total_bits

Matrix: TypeAlias = list[dict[int, Any]]


def eliminate(matrix: Matrix, right: list[Any], pivots: Iterable[Pivot]) -> list[int]:
    """Over a field, solve each pivot's row for it and substitute. Gives the pivots' order."""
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
    return order


def substitute_back(
    matrix: Matrix, right: list[Any], order: Sequence[int], values: dict[int, Any], wanted: Collection[int]
) -> dict[int, Any]:
    """After `eliminate`, extend `values` until they hold all that is wanted."""
    for unknown in _needed(order, wanted):
        value = right[unknown]
        for column, coefficient in matrix[unknown].items():
            value -= coefficient * values[column]
        values[unknown] = value
    return values


def solve_fraction_free(
    matrix: Matrix, right: list[mpz], pivots: Sequence[Pivot], wanted: Collection[int]
) -> dict[int, tuple[mpz, mpz]]:
    """Over the integers, the wanted values as unreduced fractions.

    Cross-multiplying leaves a common factor in a row. It is taken out only when the row has doubled in
    length, so most steps need no gcd.
    """
    clean_bits = [row[unknown].bit_length() for unknown, row in enumerate(matrix)]
    diagonal = {}
    for unknown, users, _ in pivots:
        pivot = diagonal[unknown] = matrix[unknown].pop(unknown)
        for user in users:
            factor = -matrix[user].pop(unknown)
            row = matrix[user] = {column: value * pivot for column, value in matrix[user].items()}
            _add_multiple(row, factor, matrix[unknown])
            right[user] = right[user] * pivot + factor * right[unknown]
            if row[user].bit_length() > 2 * clean_bits[user] + 64:
                content = gmpy2.gcd(*row.values(), right[user])
                matrix[user] = {column: gmpy2.divexact(value, content) for column, value in row.items()}
                right[user] = gmpy2.divexact(right[user], content)
                clean_bits[user] = matrix[user][user].bit_length()

    # Values share one denominator, which grows only when a division does not come out.
    values: dict[int, tuple[mpz, mpz]] = {}
    common = mpz(1)
    for unknown in _needed([pivot.unknown for pivot in pivots], wanted):
        total = right[unknown] * common
        for column, coefficient in matrix[unknown].items():
            above, below = values[column]
            total -= coefficient * (above if below is common else above * gmpy2.divexact(common, below))
        above, remainder = divmod(total, diagonal[unknown])
        if remainder:
            quotient = mpq(total, diagonal[unknown])
            above, common = quotient.numerator, common * quotient.denominator
            check_total_bits(len(wanted) * common.bit_length())
        values[unknown] = above, common
    return values


def _add_multiple(row: dict[int, Any], factor: Any, other: dict[int, Any]) -> None:
    for column, value in other.items():
        present = row.get(column)
        row[column] = factor * value if present is None else present + factor * value


def _needed(order: Sequence[int], wanted: Collection[int]) -> Sequence[int]:
    """From the last pivot back to the earliest wanted one."""
    first = next((place for place, unknown in enumerate(order) if unknown in wanted), len(order))
    return order[first:][::-1]
