"""FLINT's dense solver."""

from collections.abc import Collection
from typing import Any

import flint
from gmpy2 import mpz

from exactprob.linear.elimination import IntegerMatrix, Quotients


def solve_dense(matrix: IntegerMatrix, right: list[mpz], wanted: Collection[int]) -> Quotients:
    square = flint.fmpz_mat(len(matrix), len(matrix))
    for number, row in enumerate(matrix):
        for column, value in row.items():
            square[number, column] = int(value)
    solution: Any = square.solve(flint.fmpz_mat([[int(value)] for value in right]))
    numerators, denominator = solution.numer_denom()
    common = mpz(int(denominator))
    return {unknown: (mpz(int(numerators[unknown, 0])), common) for unknown in wanted}
