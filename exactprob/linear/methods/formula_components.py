"""The one place that picks how a component of formulas is solved, and that watches their real size.

What cancels cannot be known beforehand, so elimination is tried first. It is given up when it would cost more
than interpolation, whose cost is known. Where both are slow, the predicted size decides whether to go on.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.linear import sizes
from exactprob.linear.derivation import Method
from exactprob.linear.methods.elimination import solve_in_field
from exactprob.linear.methods.field_components import FieldSolver, Solved, identity_minus
from exactprob.linear.methods.markowitz import Pivot, markowitz_pivots
from exactprob.linear.plan import Plan

# In nanoseconds, but estimated from the input alone.
_PER_PRODUCT = 15_000  # of two short formulas, with its sum
_PER_DIGIT = 300  # in one symbol; gcds in several cost four times as much
_CHEAP = 200_000_000  # up to here, elimination beats loading the kernels
_PATIENCE = 10_000_000_000  # with a formula that is predicted to be past the limit

_LONGEST_CYCLE = 120  # states; a longer cycle is better halved by elimination
_HOPELESS = 20  # times the limit; interpolation, which gains nothing from cancelling, is not considered
_SCRATCH = 20  # FLINT's memory for a product or a gcd, as a multiple of the formula's


class _TooSlowError(Exception):
    """Elimination is given up."""


class FormulaSolver(FieldSolver[Exact]):
    """A formula is refused only if its predicted size is past the limit, and the work bears that out."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self._digits, self._held = plan, [0] * plan.size, 0

    def watch(self, row: int, value: Exact) -> None:
        self._digits[row] = self._checked_digits(value)
        self._held += self._digits[row]
        sizes.check_total_formula_digits(self._held)

    def release(self, rows: Collection[int]) -> None:
        self._held -= sum(map(self._digits.__getitem__, rows))

    def solve_component(
        self, rows: list[dict[int, Exact]], gains: list[Exact], zero: Exact, wanted: Collection[int]
    ) -> Solved[Exact]:
        degree = sum(max(map(sizes.degree_of, row.values()), default=0) for row in rows)
        degree += max(map(sizes.degree_of, gains))
        predicted = sizes.predicted_digits(degree, self._symbols)
        refusal = self._refusal if predicted > limits.MAX_FORMULA_DIGITS else None
        if len(rows) <= (1 if refusal else _LONGEST_CYCLE) and (closed := self.closed(rows, gains)):
            return closed
        pivots, products = [], 0
        for pivot in markowitz_pivots(rows, wanted):
            pivots.append(pivot)
            products += pivot.cost
            if refusal and products * _PER_PRODUCT > _PATIENCE:
                raise refusal

        def eliminated(budget: float) -> Solved[Exact]:
            matrix, right = identity_minus(rows, zero), gains.copy()
            watched = self._watched(matrix, right, pivots, len(wanted), budget)
            return Method.ELIMINATION, None, solve_in_field(matrix, right, watched, wanted)

        hopeless = refusal if predicted > _HOPELESS * limits.MAX_FORMULA_DIGITS else None
        with suppress(_TooSlowError):
            return eliminated(_PATIENCE if hopeless else _CHEAP)
        if hopeless:
            raise hopeless
        from exactprob.linear.methods.interpolation import Cramer

        cramer = Cramer(identity_minus(rows, zero), gains, pivots, wanted)
        cost, patience = cramer.nanoseconds(), _PATIENCE if refusal else math.inf
        if cost > _CHEAP:
            with suppress(_TooSlowError):
                return eliminated(min(cost, patience))
        if refusal and cost > patience:
            raise refusal
        values = cramer.solve()
        return eliminated(math.inf) if values is None else (Method.INTERPOLATION, None, values)

    def _watched(
        self,
        matrix: list[dict[int, Exact]],
        right: list[Exact],
        pivots: Sequence[Pivot],
        wanted: int,
        budget: float,
    ) -> Iterator[Pivot]:
        """The pivots of the elimination that changes `matrix` and `right`, while it may fit the budget."""
        products, done, spent = sum(pivot.cost for pivot in pivots), 0, 0
        per_digit = _PER_DIGIT * (4 if self._symbols > 1 else 1)
        for pivot in pivots:
            rows = (pivot.unknown, *pivot.users)
            sample = chain((matrix[row][row] for row in rows), map(right.__getitem__, rows))
            digits = max(map(self._checked_digits, sample))
            done, spent = done + pivot.cost, spent + pivot.cost * (_PER_PRODUCT + per_digit * digits)
            # The products that are left will cost no less. A few early ones say too little about them.
            if spent * products > budget * max(done, products // 8):
                raise _TooSlowError
            yield pivot
        digits = self._checked_digits(right[pivots[-1].unknown])
        sizes.check_total_formula_digits(self._held + wanted * digits)
        if spent + (wanted - 1) * per_digit * digits > budget:
            raise _TooSlowError

    def _checked_digits(self, value: Exact) -> int:
        digits = sizes.digits_of(value)
        if digits > limits.MAX_FORMULA_DIGITS:
            if self._refusal:
                raise self._refusal
            sizes.check_total_formula_digits(_SCRATCH * digits)
        return digits

    @cached_property
    def _symbols(self) -> int:
        return sizes.symbol_count(self.plan.coefficients)

    @cached_property
    def _refusal(self) -> sizes.LongFormulaError | None:
        degree = sizes.predicted_degree(self.plan)
        digits = sizes.predicted_digits(degree, self._symbols)
        return sizes.LongFormulaError(degree, digits) if digits > limits.MAX_FORMULA_DIGITS else None
