"""What a question may ask of its arithmetic, and the exact ones: fractions and formulas."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from typing import Generic, TypeAlias

from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.running import progress
from exactprob.base.tuning import chooses, prefers
from exactprob.linear import system as equations
from exactprob.linear import walks
from exactprob.linear.elimination import Cycle, FieldSolver, FormulaSolver, Observer, solve_plan
from exactprob.linear.fractions import SharedDenominators
from exactprob.linear.system import VALUE, Method, Plan, Products, SolvedSystem, System, Unknown, Values
from exactprob.linear.walks import Coding, FractionWalk, Position, SparseWalk, Walk, WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything
from exactprob.numbers.fields import Scalar, one_lap
from exactprob.numbers.formulas import Exact, simplest

Gains: TypeAlias = Column | Values[Scalar]

_MOVES_PER_CALL = 5_000_000  # between looks at Ctrl-C and the progress


class Domain(ABC, Generic[Scalar]):
    """Any method may raise ZeroDivisionError, which asks for a domain with more precision."""

    def __init__(self) -> None:
        self.zero, self.one = self.embed(mpq(0)), self.embed(mpq(1))

    @abstractmethod
    def embed(self, value: Exact) -> Scalar: ...

    def total(self, numbers: Iterable[Scalar]) -> Scalar:
        terms = iter(numbers)
        return sum(terms, next(terms, self.zero))

    def combination(self, terms: Products[Scalar]) -> Values[Scalar]:
        """For each state, the sum of its amounts times its values."""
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

        return equations.Combination(reduce(masks.union, supports), value, self.zero, terms)

    def solve(
        self, system: System, gains: Gains[Scalar], wanted: Mask, unknown: Unknown = VALUE
    ) -> Values[Scalar]:
        """The least solution of the system, at the wanted states. `unknown` names it in a derivation.

        A component that nothing leaves must gain nothing, unless no wanted state leads to it.
        """
        plan = system.plan(wanted, gains.support)
        if not plan.size:
            return Values(plan.kept, lambda _: self.zero, self.zero)
        return self._solve(plan, gains, wanted)

    @abstractmethod
    def advance(self, spec: WalkSpec) -> Position[Scalar]:
        """Where the walk stands after all its steps."""

    @abstractmethod
    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Scalar]]:
        """What is in each group of states at step 0, 1, ... up to the walk's last."""

    def _solve(self, plan: Plan, gains: Gains[Scalar], wanted: Mask) -> Values[Scalar]:
        return self._solve_in_field(plan, self._gains_by_row(plan, gains), wanted)

    def _solve_in_field(
        self,
        plan: Plan,
        values: list[Scalar | None],
        wanted: Mask,
        observe: "Observer[Scalar] | None" = None,
        solver: FieldSolver[Scalar] | None = None,
    ) -> Values[Scalar]:
        coefficients = [self.zero] * len(plan.coefficients)
        for number in {*plan.rows.ids, *plan.loops}:
            coefficients[number] = self.embed(plan.coefficients[number])
        solve_plan(plan, coefficients, values, plan.by_row(wanted), observe, solver)

        def value(state: int) -> Scalar:
            found = values[plan.positions[state]]
            return self.zero if found is None else found

        return Values(plan.kept, value, self.zero)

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


class ExactDomain(WalkingDomain[Exact]):
    """Writes down each system that it solves in `record`, if given, for a derivation."""

    def __init__(self, record: list[SolvedSystem] | None = None) -> None:
        super().__init__()
        self.record = record

    def embed(self, value: Exact) -> Exact:
        return value

    def solve(
        self, system: System, gains: Gains[Exact], wanted: Mask, unknown: Unknown = VALUE
    ) -> Values[Exact]:
        if self.record is None:
            return super().solve(system, gains, wanted)
        solved = SolvedSystem(unknown, system.reachable(wanted).count(1))
        self.record.append(solved)
        if solved.state_count <= limits.MAX_EXPLAINED_STATES:
            return self._explained(system, gains, wanted, solved)
        plan = system.plan(wanted, gains.support)
        solved.largest = plan.largest
        return self._counted(plan, gains, wanted, solved.components)

    @abstractmethod
    def _counted(
        self, plan: Plan, gains: Gains[Exact], wanted: Mask, methods: Counter[Method] | None = None
    ) -> Values[Exact]:
        """Solve without lumping, and add each component's method to `methods`."""

    def _lumped(self, plan: Plan, gains: Column, wanted: Mask) -> Values[Exact]:
        from exactprob.linear.lumping import lumped

        if not (found := lumped(plan, gains, wanted)):
            return self._counted(plan, gains, wanted)
        return self._counted(found.plan, found.gains, found.wanted).shared_by(plan.kept, found.class_of)

    def _explained(
        self, system: System, gains: Gains[Exact], wanted: Mask, solved: SolvedSystem
    ) -> Values[Exact]:
        """A derivation also shows the states whose value is 0."""
        plan = system.plan(wanted, everything(system.size))
        self._check(plan)
        own_gains = self._gains_by_row(plan, gains)
        values = own_gains.copy()

        def equation(row: int) -> equations.Equation:
            terms = tuple((chance, target) for target, chance in system.moves(plan.states[row]))
            gain, value = (simplest(each[row] or self.zero) for each in (own_gains, values))
            return equations.Equation(plan.states[row], gain, terms, value)

        def write_down(rows: range, method: Method, cycle: Cycle[Exact] | None) -> None:
            order = [rows[place] for place in cycle.order] if cycle else rows
            lap = one_lap(cycle.gains, cycle.stays) if cycle else None
            solved.stages.append(equations.Stage(method, tuple(map(equation, order)), lap))
            solved.components[method] += 1

        found = self._solve_in_field(plan, values, everything(system.size), write_down)
        found.support = system.plan(wanted, gains.support).kept
        return found

    def _check(self, plan: Plan) -> None:
        """Refuse what can be seen to be too long."""


class Formulas(ExactDomain):
    def _check(self, plan: Plan) -> None:
        equations.check_formula_degree(equations.predicted_degree(plan), plan.coefficients)

    def _solve(self, plan: Plan, gains: Gains[Exact], wanted: Mask) -> Values[Exact]:
        if not chooses("formula_lumping", plan.size):
            return self._counted(plan, gains, wanted)
        if isinstance(gains, Values):
            gains = Column.of(len(wanted), {state: gains[state] for state in plan.states})
        return self._lumped(plan, gains, wanted)

    def _counted(
        self, plan: Plan, gains: Gains[Exact], wanted: Mask, methods: Counter[Method] | None = None
    ) -> Values[Exact]:
        values = self._gains_by_row(plan, gains)
        observe = None if methods is None else lambda _, method, __: methods.update([method])
        return self._solve_in_field(plan, values, wanted, observe, FormulaSolver(plan))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Exact]]:
        equations.check_formula_degree(
            _degree_after(spec), spec.coefficients.values(), spec.steps * len(groups)
        )
        return super().trace(spec, groups)

    def _walk(self, spec: WalkSpec) -> Walk[Exact]:
        equations.check_formula_degree(_degree_after(spec), spec.coefficients.values())
        return SparseWalk(spec, Coding())


class Fractions(ExactDomain):
    def _solve(self, plan: Plan, gains: Gains[mpq], wanted: Mask) -> Values[mpq]:
        if plan.begins and plan.rows.is_large and isinstance(gains, Column):
            return self._lumped(plan, gains, wanted)
        return self._counted(plan, gains, wanted)

    def _counted(
        self, plan: Plan, gains: Gains[mpq], wanted: Mask, methods: Counter[Method] | None = None
    ) -> "_Unreduced":
        solver = SharedDenominators(plan, *_quotients(plan, gains))
        solver.solve(plan.by_row(wanted))
        if methods is not None:
            methods += solver.methods
        rows, numerators, denominators = plan.positions, solver.numerators, solver.denominators
        return _Unreduced(plan.kept, lambda state: (numerators[rows[state]], denominators[rows[state]]))

    def advance(self, spec: WalkSpec) -> Position[mpq]:
        if spec.is_acyclic or spec.steps < len(spec.states):
            return super().advance(spec)  # few rows may take part, so the walk checks the real length
        step_bits = (spec.scale - 1).bit_length()
        equations.check_fraction_bits(spec.steps * step_bits)
        # In nanoseconds. The last squaring costs as much as all before it, on numbers of half the length.
        size, words = len(spec.states), spec.steps * step_bits // 128
        stepping = spec.steps * (spec.moves * (150 + 2 * words) + size * words * (step_bits // 64 + 1))
        squaring = 100 * spec.squaring_work + (6 * size**3 + 600 * size**2) * words + 10**7
        if not prefers("squaring", squaring <= stepping):
            return super().advance(spec)
        spec.check_work(spec.squaring_work)
        equations.check_total_bits(size**2 * words * 64)
        scale, weights = walks.whole_numbers(spec.coefficients.items())
        denominator, initial = walks.whole_numbers(spec.initial.items())
        numerators = walks.by_squaring(spec, dict(initial), dict(weights), scale)
        denominator *= scale**spec.steps if scale > 1 else 1
        return Position(*({state: mpq(x, denominator) for state, x in part.items()} for part in numerators))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[mpq]]:
        if not spec.is_acyclic and spec.steps >= len(spec.states):
            bits = spec.steps * (spec.scale - 1).bit_length()
            equations.check_fraction_bits(bits)
            equations.check_total_bits(bits * spec.steps * len(groups) // 2)
        return super().trace(spec, groups)

    def _walk(self, spec: WalkSpec) -> Walk[mpq]:
        return FractionWalk(spec)


class _Unreduced(Values[mpq]):
    """A fraction is reduced only when it is asked for, and not when it is the gain of another system."""

    def __init__(self, support: Mask, quotient: Callable[[int], tuple[mpz, mpz]]) -> None:
        super().__init__(support, lambda state: mpq(*quotient(state)), mpq(0))
        self.quotient = quotient

    def shared_by(self, support: Mask, class_of: Callable[[int], int]) -> "_Unreduced":
        return _Unreduced(support, lambda state: self.quotient(class_of(state)))


def _quotients(plan: Plan, gains: Gains[mpq]) -> tuple[Sequence[int], list[tuple[mpz, mpz]]]:
    """The id of each row's gain, and the gains as numerators and denominators."""
    if isinstance(gains, Column):
        return plan.by_row(gains.ids), [(amount.numerator, amount.denominator) for amount in gains.table]
    quotient = gains.quotient if isinstance(gains, _Unreduced) else lambda at: gains[at].as_integer_ratio()
    ids, table = [0] * plan.size, [(mpz(0), mpz(1))]
    for row, state in enumerate(plan.states):
        if gains.support[state]:
            ids[row] = len(table)
            table.append(quotient(state))
    return ids, table


def _degree_after(spec: WalkSpec) -> int:
    steps = min(spec.steps, len(spec.states)) if spec.is_acyclic else spec.steps
    return steps * max(map(equations.degree_of, spec.coefficients.values()), default=0)
