"""Cramer's determinants at many points modulo a prime, and Newton's interpolation through them.

Residues are doubles, so that the processor takes several points at once. The prime is under 2^26, so every
number here is an integer under 2^53 in size, and no operation on them rounds.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.compiling import compiled, helper

Indices: TypeAlias = NDArray[np.int32]
Residues: TypeAlias = NDArray[np.float64]

LANES = 64  # points in one call


@compiled
def monomials_at(points: Residues, exponents: Indices, prime: float) -> Residues:
    """Each row of exponents at each point. `points` has a row for each symbol."""
    values, powers = np.ones((len(exponents), LANES)), np.ones((exponents.max() + 1, LANES))
    for symbol in range(len(points)):
        for exponent in range(1, len(powers)):
            powers[exponent] = powers[exponent - 1]
            _multiply(powers[exponent], points[symbol], prime)
        for monomial in range(len(exponents)):
            _multiply(values[monomial], powers[exponents[monomial, symbol]], prime)
    return values


@compiled
def determinants_at(
    first: Indices, columns: Indices, monomial_ids: Indices, coefficients: Residues, monomials: Residues,
    bounds: Indices, places: Indices, factors: Residues, prime: float, found: Residues,
) -> None:  # fmt: skip
    """Put det * x for the last unknowns into the rows of `found`, and det into its last row.

    Row r has the terms `first[r]` to `first[r + 1]`, with the right side as the last column. Its row of L has
    the columns `places[bounds[2r]:bounds[2r + 1]]`, and that of U follows, up to the right side. Where a
    pivot vanishes, det is 0 and the rest means nothing.
    """
    size = len(first) - 1
    work, inverse, determinant = np.zeros((size + 1, LANES)), np.empty(LANES), np.ones(LANES)
    for row in range(size):
        for term in range(first[row], first[row + 1]):
            column, coefficient, monomial = columns[term], coefficients[term], monomial_ids[term]
            for lane in range(LANES):
                work[column, lane] = _reduced(
                    work[column, lane] + coefficient * monomials[monomial, lane], prime
                )
        for earlier in places[bounds[2 * row] : bounds[2 * row + 1]]:
            for entry in range(bounds[2 * earlier + 1], bounds[2 * earlier + 2]):
                _subtract(work[places[entry]], work[earlier], factors[entry], prime)
            work[earlier] = 0
        _multiply(determinant, work[row], prime)
        _invert(work[row], inverse, prime)
        work[row] = 0
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            for lane in range(LANES):
                factors[entry, lane] = _reduced(work[places[entry], lane] * inverse[lane], prime)
                work[places[entry], lane] = 0
    work[size] = -determinant
    begin = size + 1 - len(found)
    for row in range(size - 1, begin - 1, -1):
        for entry in range(bounds[2 * row + 1], bounds[2 * row + 2]):
            _subtract(work[row], work[places[entry]], factors[entry], prime)
    work[size] = determinant
    for row in range(len(found)):
        for lane in range(LANES):
            found[row, lane] = work[begin + row, lane]


@compiled
def divided_differences(values: Residues, lines: Indices, inverses: Residues, prime: float) -> None:
    """Along each line, turn values at consecutive nodes into Newton's coefficients. `inverses[k]` is 1/k."""
    for line in range(len(lines) - 1):
        own = values[lines[line] : lines[line + 1]]
        for level in range(1, len(own)):
            for place in range(len(own) - 1, level - 1, -1):
                own[place] = _reduced((own[place] - own[place - 1]) * inverses[level], prime)


@compiled
def expand_newton(values: Residues, lines: Indices, nodes: Residues, prime: float) -> None:
    """Along each line, turn Newton's coefficients into those of the powers, by Horner's rule."""
    for line in range(len(lines) - 1):
        own = values[lines[line] : lines[line + 1]]
        for level in range(len(own) - 2, -1, -1):
            rest, node = own[level:], nodes[level]
            for place in range(len(rest) - 1):
                rest[place] = _reduced(rest[place] - node * rest[place + 1], prime)


@helper
def _invert(values: Residues, inverses: Residues, prime: float) -> None:
    """By Fermat's little theorem. The values are used up."""
    inverses[:], exponent = 1, int(prime) - 2
    while exponent:
        if exponent & 1:
            _multiply(inverses, values, prime)
        for lane in range(LANES):
            values[lane] = _reduced(values[lane] * values[lane], prime)
        exponent >>= 1


@helper
def _multiply(values: Residues, factors: Residues, prime: float) -> None:
    for lane in range(LANES):
        values[lane] = _reduced(values[lane] * factors[lane], prime)


@helper
def _subtract(values: Residues, first: Residues, second: Residues, prime: float) -> None:
    for lane in range(LANES):
        values[lane] = _reduced(values[lane] - first[lane] * second[lane], prime)


@helper
def _reduced(value: float, prime: float) -> float:
    """A congruent integer of at most prime / 2 + 1 in size, so a multiple of the prime gives 0."""
    return value - np.rint(value * (1 / prime)) * prime  # type: ignore[no-any-return]
