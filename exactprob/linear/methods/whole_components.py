"""The one place that picks how a component of integer equations is solved."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from gmpy2 import mpz

from exactprob.linear.derivation import Method
from exactprob.linear.methods.elimination import Quotients, WholeMatrix, solve_fraction_free
from exactprob.linear.methods.feedback import feedback_system, find_feedback
from exactprob.linear.methods.markowitz import Pivot, markowitz_pivots
from exactprob.linear.sizes import check_fraction_bits

# Crossovers, measured on walks, grids and random chains with 4 successors.
_FEEDBACK = 3  # feedback states; up to here, two passes beat an elimination
_SMALL = 24  # states; up to here, elimination takes a millisecond and loads nothing
_THIN = 5  # multiplications a state; up to here, elimination beats the dense solver
_THIN_GROWTH = 400  # states that allow one more, since lifting takes quadratic time on a long, thin component
_SPARSE = 3.5  # entries a row; past this, looking for such an order costs a small component more than FLINT
_DENSE = 150  # states; up to here, FLINT beats lifting


class Solution(NamedTuple):
    """The unknowns in `remaining` follow from `values` by substitution, in that order."""

    method: Method
    values: Quotients
    remaining: Sequence[int] = ()


def solve_component(matrix: WholeMatrix, right: list[mpz], wanted: Collection[int]) -> Solution:
    """Solve `matrix * x = right`, at least for the wanted unknowns. The matrix is a scaled I - P."""
    size, entries = len(matrix), sum(map(len, matrix))
    # The determinant of such a matrix is at most the product of its diagonal.
    check_fraction_bits(sum((row[unknown] - 1).bit_length() for unknown, row in enumerate(matrix)))
    feedback = find_feedback(matrix, min(_FEEDBACK, size // 2))
    if feedback and (reduced := feedback_system(matrix, right, feedback)):
        count = len(feedback.states)
        in_order = [Pivot(unknown, set(range(unknown + 1, count)), 0) for unknown in range(count)]
        values = solve_fraction_free(*reduced, in_order, range(count))
        remaining = feedback.others if any(unknown not in feedback.states for unknown in wanted) else ()
        return Solution(
            Method.CLOSURE, {feedback.states[place]: values[place] for place in values}, remaining
        )

    budget = size**3 if size <= _SMALL else (_THIN + size // _THIN_GROWTH) * size
    may_be_thin = entries <= (_SPARSE * size if _SMALL < size <= _DENSE else budget + size)
    if may_be_thin and (pivots := _cheap_pivots(matrix, wanted, budget)):
        matrix = [{column: mpz(value) for column, value in row.items()} for row in matrix]
        return Solution(Method.ELIMINATION, solve_fraction_free(matrix, right, pivots, wanted))
    if size <= _DENSE:
        from exactprob.linear.methods.dense import solve_dense

        return Solution(Method.DENSE, solve_dense(matrix, right, wanted))
    from exactprob.linear.methods.lifting import solve_by_lifting

    return Solution(Method.LIFTING, solve_by_lifting(matrix, right, wanted))


def _cheap_pivots(matrix: WholeMatrix, wanted: Collection[int], budget: int) -> list[Pivot] | None:
    """All the pivots, if they take no more multiplications than that."""
    pivots: list[Pivot] = []
    for pivot in markowitz_pivots(matrix, wanted):
        budget -= pivot.cost
        # Later pivots are hardly ever cheaper, so a lost cause shows early.
        if budget < min(pivot.cost, 64) * (len(matrix) - len(pivots) - 1) // 2:
            return None
        pivots.append(pivot)
    return pivots
