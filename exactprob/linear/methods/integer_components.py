"""The one place that picks how a component of integer equations is solved."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from gmpy2 import mpz

from exactprob.linear.derivation import Method
from exactprob.linear.methods.elimination import IntegerMatrix, Quotients, solve_fraction_free
from exactprob.linear.methods.feedback import Feedback, feedback_system, find_feedback
from exactprob.linear.methods.markowitz import Pivot, markowitz_pivots
from exactprob.linear.sizes import check_fraction_bits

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
        from exactprob.linear.methods.dense import solve_dense

        return ComponentValues(Method.DENSE, solve_dense(matrix, right, wanted))
    from exactprob.linear.methods.lifting import solve_by_lifting

    return ComponentValues(Method.LIFTING, solve_by_lifting(matrix, right, wanted))
