"""FLINT's dense solvers."""

from collections.abc import Collection, Sequence
from typing import Any

import flint
from gmpy2 import mpz

from exactprob.chains.elimination import Matrix


def solve_integers(matrix: Matrix, right: list[mpz], wanted: Collection[int]) -> dict[int, tuple[mpz, mpz]]:
    """The wanted values as unreduced fractions."""
    square = flint.fmpz_mat(len(matrix), len(matrix))
    for number, row in enumerate(matrix):
        for column, value in row.items():
            square[number, column] = int(value)
    solution: Any = square.solve(flint.fmpz_mat([[int(value)] for value in right]))
    return {unknown: (mpz(solution[unknown, 0].p), mpz(solution[unknown, 0].q)) for unknown in wanted}


def solve_residues(matrix: Matrix, right: list[Any], unknowns: Sequence[int]) -> dict[int, Any]:
    """Solve the rows of `unknowns`, which hold no others. Raises ZeroDivisionError if they are singular."""
    prime = right[0].modulus()
    places = {unknown: place for place, unknown in enumerate(unknowns)}
    square = flint.nmod_mat(len(unknowns), len(unknowns), prime)
    for unknown, place in places.items():
        for column, value in matrix[unknown].items():
            square[place, places[column]] = value
    solution = square.solve(flint.nmod_mat([[int(right[unknown])] for unknown in unknowns], prime))
    return dict(zip(unknowns, solution.entries(), strict=True))
