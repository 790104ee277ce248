"""The one place that picks how a strongly connected component is solved."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import StrEnum
from itertools import takewhile
from typing import Any, NamedTuple

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.chains.closure import close_cycle
from exactprob.chains.elimination import Matrix, eliminate, solve_fraction_free, substitute_back
from exactprob.chains.ordering import Pivot, markowitz_pivots
from exactprob.chains.sizes import check_fraction_bits

# Crossovers, measured on walks, grids and random chains with 4 successors.
_SMALL = 24  # states; up to here, elimination in plain fractions takes a millisecond and loads nothing
_THIN = 5  # multiplications a state; up to here, fraction-free elimination beats lifting
_SPARSE = 3.5  # entries a row; past this, looking for such an order costs a small component more than FLINT
_DENSE = 110  # states; up to here, FLINT beats lifting
_DENSE_WITHOUT_NUMBA = 500  # and up to here, it beats loading Numba
_CYCLE = 300  # states; covers every cycle that a derivation shows
_LONG = 1000  # bits; from here, gcds cost more than taking out the gains' common denominator


class Method(StrEnum):
    SUBSTITUTION = "substitution"
    CLOSURE = "cycle closure"
    ELIMINATION = "elimination"
    DENSE = "dense solving"
    LIFTING = "p-adic lifting"


class Cycle(NamedTuple):
    order: list[int]
    gains: list[Any]
    stays: list[Any]


Solution = tuple[Method, dict[int, Any]]
Wanted = Callable[[], Collection[int]]  # finding them takes a pass over the chain, so only on need


def solve_component(rows: Matrix, gains: list[Any], wanted: Wanted) -> Solution:
    """Solve x[i] = gains[i] + the sum of rows[i][j] * x[j], at least for the wanted unknowns."""
    if len(rows) == 1 and not rows[0]:
        return Method.SUBSTITUTION, {0: gains[0]}
    rational = all(type(gain) is mpq for gain in gains) and all(
        type(value) is mpq for row in rows for value in row.values()
    )
    if rational and len(rows) > 1 and max(gain.denominator for gain in gains).bit_length() > _LONG:
        scale, whole = _cleared(gains)
        method, values = solve_component(rows, list(map(mpq, whole)), wanted)
        return method, {unknown: value / scale for unknown, value in values.items()}
    # A long cycle of rationals is left to elimination, which builds only the wanted fractions.
    if (not rational or len(rows) <= _CYCLE) and (cycle := as_cycle(rows, gains)):
        return Method.CLOSURE, dict(zip(cycle.order, close_cycle(cycle.gains, cycle.stays), strict=True))
    matrix = _identity_minus(rows, gains[0] * 0 + 1 if not rational else mpq(1))
    if len(rows) <= _SMALL:
        return _by_elimination(matrix, gains, range(len(rows)))
    return _over_integers(matrix, gains, wanted()) if rational else _by_elimination(matrix, gains, wanted())


def as_cycle(rows: Matrix, gains: list[Any]) -> Cycle | None:
    """The component as one cycle, if it is one. A loop from a state to itself is divided out."""
    if len(rows) == 1:
        return Cycle([0], gains, [rows[0][0]])
    if any(len(row) - (unknown in row) > 1 for unknown, row in enumerate(rows)):
        return None
    cycle, unknown = Cycle([], [], []), 0
    for _ in rows:
        row = rows[unknown]
        following = next(column for column in row if column != unknown)
        gain, stay = gains[unknown], row[following]
        if unknown in row:
            gain, stay = gain / (1 - row[unknown]), stay / (1 - row[unknown])
        cycle.order.append(unknown)
        cycle.gains.append(gain)
        cycle.stays.append(stay)
        unknown = following
    return cycle


def _identity_minus(rows: Matrix, one: Any) -> Matrix:
    matrix = [{column: -value for column, value in row.items()} for row in rows]
    for unknown, row in enumerate(matrix):
        row[unknown] = row[unknown] + 1 if unknown in row else one
    return matrix


def _by_elimination(matrix: Matrix, right: list[Any], wanted: Collection[int]) -> Solution:
    pivots = markowitz_pivots(matrix, wanted)
    if len(matrix) > _SMALL and type(right[0]).__name__ == "nmod":
        # One more unknown costs FLINT as much as left^2 / 600 + left / 8 multiplications here.
        pivots = _while_cheap(pivots, len(matrix), lambda left: left * left // 600 + left // 8 + 16)
    order = eliminate(matrix, right, pivots)
    if len(order) == len(matrix):
        return Method.ELIMINATION, substitute_back(matrix, right, order, {}, wanted)

    from exactprob.chains.dense import solve_residues

    values = solve_residues(matrix, right, sorted(set(range(len(matrix))).difference(order)))
    return Method.DENSE, substitute_back(matrix, right, order, values, wanted)


def _over_integers(matrix: Matrix, gains: list[mpq], wanted: Collection[int]) -> Solution:
    scale, right = _cleared(gains)
    for unknown, row in enumerate(matrix):
        row_scale, whole = _cleared(row.values())
        matrix[unknown] = dict(zip(row, whole, strict=True))
        right[unknown] *= row_scale
    # The determinant of such a matrix is at most the product of its diagonal.
    check_fraction_bits(sum((row[unknown] - 1).bit_length() for unknown, row in enumerate(matrix)))

    size, filled = len(matrix), sum(map(len, matrix))
    is_small = size <= (_DENSE if "numba" in sys.modules else _DENSE_WITHOUT_NUMBA)
    if filled <= (_SPARSE if size <= _DENSE else _THIN + 1) * size and (
        pivots := _thin_pivots(matrix, wanted)
    ):
        method, values = Method.ELIMINATION, solve_fraction_free(matrix, right, pivots, wanted)
    elif is_small or 5 * filled > size * size:
        from exactprob.chains.dense import solve_integers

        method, values = Method.DENSE, solve_integers(matrix, right, wanted)
    else:
        from exactprob.chains.lifting import solve_by_lifting

        # Once the rest is nearly full, its order no longer matters.
        sparse = _while_cheap(markowitz_pivots(matrix), size, lambda left: left * left // 16)
        order = [pivot.unknown for pivot in sparse]
        order += sorted(set(range(size)).difference(order))
        method, values = Method.LIFTING, solve_by_lifting(matrix, right, order)
    return method, {unknown: mpq(values[unknown][0], values[unknown][1] * scale) for unknown in wanted}


def _thin_pivots(matrix: Matrix, wanted: Collection[int]) -> list[Pivot] | None:
    """All the pivots, if they cost little."""
    budget, pivots = _THIN * len(matrix), []
    for pivot in markowitz_pivots(matrix, wanted):
        budget -= pivot.cost
        if budget < 0:
            return None
        pivots.append(pivot)
    return pivots


def _while_cheap(pivots: Iterator[Pivot], size: int, most: Callable[[int], int]) -> Iterator[Pivot]:
    """Pivots as long as each costs no more than `most` of the number of unknowns left."""
    left = iter(range(size, 0, -1))
    return takewhile(lambda pivot: pivot.cost <= most(next(left)), pivots)


def _cleared(values: Collection[mpq]) -> tuple[mpz, list[mpz]]:
    """The common denominator, and the numerators over it."""
    common = _common_multiple(value.denominator for value in values)
    return common, [value.numerator * gmpy2.divexact(common, value.denominator) for value in values]


def _common_multiple(numbers: Iterable[mpz]) -> mpz:
    common = mpz(1)
    for number in numbers:
        if common % number:
            common = gmpy2.lcm(common, number)
    return common
