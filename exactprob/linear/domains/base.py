"""What a question may ask of the arithmetic that it is answered in."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from typing import Generic, TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact
from exactprob.linear import masks
from exactprob.linear.derivation import VALUE, Unknown
from exactprob.linear.masks import Mask
from exactprob.linear.methods.field_components import Observer, solve_plan
from exactprob.linear.plan import Plan
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts, Combination, Computed, Values
from exactprob.linear.walks.spec import Position, Walk, WalkSpec
from exactprob.progress import progress

Gains: TypeAlias = Amounts | Values[Scalar]

_MOVES_PER_CALL = 5_000_000  # between looks at Ctrl-C and the progress


class Domain(ABC, Generic[Scalar]):
    """Any method may raise ZeroDivisionError, which asks for a domain with more precision."""

    uses_kernels = False  # whether its large solves need Numba, and no SciPy

    def __init__(self) -> None:
        self.zero, self.one = self.embed(mpq(0)), self.embed(mpq(1))

    @abstractmethod
    def embed(self, value: Exact) -> Scalar: ...

    def total(self, numbers: Iterable[Scalar]) -> Scalar:
        terms = iter(numbers)
        return sum(terms, next(terms, self.zero))

    def combination(self, terms: Sequence[tuple[Amounts, Values[Scalar] | None]]) -> Values[Scalar]:
        """For each state, the sum of its amounts times its values. None stands for values of 1."""
        supports = [
            amounts.support if values is None else masks.intersection(amounts.support, values.support)
            for amounts, values in terms
        ]

        def value(state: int) -> Scalar:
            return self.total(
                self.embed(amounts.table[amounts.ids[state]])
                * (self.one if values is None else values[state])
                for (amounts, values), support in zip(terms, supports, strict=True)
                if support[state]
            )

        return Combination(reduce(masks.union, supports), value, self.zero, terms)

    def solve(
        self, system: System, gains: Gains[Scalar], wanted: Mask, unknown: Unknown = VALUE
    ) -> Values[Scalar]:
        """The least solution of the system, at the wanted states. `unknown` names it in a derivation.

        A component that nothing leaves must gain nothing, unless no wanted state leads to it.
        """
        plan = system.plan(wanted, gains.support)
        return (
            self._solve(plan, gains, wanted)
            if plan.size
            else Computed(plan.kept, lambda _: self.zero, self.zero)
        )

    @abstractmethod
    def advance(self, spec: WalkSpec) -> Position[Scalar]:
        """Where the walk stands after all its steps."""

    @abstractmethod
    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Scalar]]:
        """What is in each group of states at step 0, 1, ... up to the walk's last."""

    def _solve(self, plan: Plan, gains: Gains[Scalar], wanted: Mask) -> Values[Scalar]:
        return self._solve_in_field(plan, self._gains_by_row(plan, gains), wanted)

    def _solve_in_field(
        self, plan: Plan, values: list[Scalar | None], wanted: Mask, observe: "Observer[Scalar] | None" = None
    ) -> Values[Scalar]:
        coefficients = [self.zero] * len(plan.coefficients)
        for number in {*plan.rows.ids, *plan.loops}:
            coefficients[number] = self.embed(plan.coefficients[number])
        solve_plan(plan, coefficients, values, plan.by_row(wanted), observe)

        def value(state: int) -> Scalar:
            found = values[plan.positions[state]]
            return self.zero if found is None else found

        return Computed(plan.kept, value, self.zero)

    def _gains_by_row(self, plan: Plan, gains: Gains[Scalar]) -> list[Scalar | None]:
        if isinstance(gains, Values):
            return [gains[state] if gains.support[state] else None for state in plan.states]
        ids = plan.by_row(gains.ids)
        table = {number: self.embed(gains.table[number]) for number in set(ids) if number}
        return list(map(table.get, ids))


class WalkingDomain(Domain[Scalar]):
    """A domain that takes the steps of a walk one by one in its own numbers."""

    def advance(self, spec: WalkSpec) -> Position[Scalar]:
        spec.check_work(spec.stepping_work)
        walk, batch = self._walk(spec), _MOVES_PER_CALL // (spec.moves + spec.system.size) + 1
        with progress("stepping", spec.steps) as advance:
            for done in range(0, spec.steps, batch):
                walk.advance(min(batch, spec.steps - done))
                advance(batch)
        return walk.position()

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Scalar]]:
        spec.check_work(spec.stepping_work)
        walk = self._walk(spec)
        with progress("stepping", spec.steps) as advance:
            for _ in range(spec.steps + 1):
                yield [walk.sum_over(group) for group in groups]
                walk.advance(1)
                advance(1)

    @abstractmethod
    def _walk(self, spec: WalkSpec) -> Walk[Scalar]: ...
