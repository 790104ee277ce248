"""What a question may ask of its arithmetic, and the exact ones: fractions and formulas."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import reduce
from typing import Generic

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.running import progress
from exactprob.base.tuning import chooses, prefers
from exactprob.linear import system as equations
from exactprob.linear import walks
from exactprob.linear.elimination import FieldSolver, FormulaSolver, Solver, cycle_order, whole_numbers
from exactprob.linear.fractions import SharedDenominators
from exactprob.linear.system import VALUE, Gains, Method, Plan, SolvedSystem, Stage, System, Unknown, Values
from exactprob.linear.walks import FractionWalk, Position, Walk, WalkSpec
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact, simplest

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

    def combination(self, terms: equations.Products[Scalar]) -> Values[Scalar]:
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

        return Values(reduce(masks.union, supports), value, self.zero, terms)

    def solve(
        self, system: System, gains: Gains[Scalar], wanted: Mask, unknown: Unknown = VALUE
    ) -> Values[Scalar]:
        """The least solution of the system, at the wanted states. `unknown` names it in a derivation.

        A component that nothing leaves must gain nothing, unless no wanted state leads to it.
        """
        if 1 not in system.between(wanted, gains.support):
            return Values.listed(system.size, {}, self.zero)
        return self._solve(system, gains, wanted)

    def advance(self, spec: WalkSpec) -> Position[Scalar]:
        """Where the walk stands after all its steps."""
        spec.check_work(spec.stepping_work)
        walk, batch = self._walk(spec), _MOVES_PER_CALL // (spec.moves + spec.system.size) + 1
        with progress("stepping", spec.steps) as advance:
            for done in range(0, spec.steps, batch):
                walk.advance(min(batch, spec.steps - done))
                advance(batch)
        return walk.position()

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Scalar]]:
        """What is in each group of states at step 0, 1, ... up to the walk's last."""
        spec.check_work(spec.stepping_work)
        walk = self._walk(spec)
        with progress("stepping", spec.steps) as advance:
            for _ in range(spec.steps + 1):
                yield [walk.sum_over(group) for group in groups]
                walk.advance(1)
                advance(1)

    def _solve(self, system: System, gains: Gains[Scalar], wanted: Mask) -> Values[Scalar]:
        return FieldSolver(system.plan(wanted, gains.support), gains, self.embed).solve(wanted)

    def _walk(self, spec: WalkSpec) -> Walk[Scalar]:
        return Walk(spec)


class ExactDomain(Domain[Exact]):
    """Writes down each system that it solves in `record`, if given, for a derivation."""

    _solver: Callable[[Plan, Gains[Exact]], Solver[Exact]]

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
        reached, plan = system.reachable(wanted), system.plan(wanted, gains.support)
        solver, stages = self._solver(plan, gains), []
        if reached.count(1) > limits.MAX_EXPLAINED_STATES:
            values = solver.solve(wanted)
        else:
            whole = system.plan(wanted, everything(system.size))  # also the states whose value is 0
            equations.check_formula_degree(equations.predicted_degree(whole), whole.coefficients)
            values = solver.solve(reached)
            stages = [_stage(system, gains, values, whole, rows) for rows, _ in whole.segments(1)]
        self.record.append(SolvedSystem(unknown, reached.count(1), stages, solver.methods, plan.largest))
        return values

    def _solve(self, system: System, gains: Gains[Exact], wanted: Mask) -> Values[Exact]:
        plan = system.plan(wanted, gains.support)
        if self._tries_lumping(plan, gains):
            from exactprob.linear.lumping import lumped

            plan, wanted = lumped(plan, gains, wanted) or (plan, wanted)
        return self._solver(plan, gains).solve(wanted)

    @abstractmethod
    def _tries_lumping(self, plan: Plan, gains: Gains[Exact]) -> bool: ...


class Formulas(ExactDomain):
    _solver = FormulaSolver

    def _tries_lumping(self, plan: Plan, gains: Gains[Exact]) -> bool:
        return chooses("formula_lumping", plan.size)

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Exact]]:
        _check_degree(spec, spec.steps * len(groups))
        return super().trace(spec, groups)

    def _walk(self, spec: WalkSpec) -> Walk[Exact]:
        _check_degree(spec, 1)
        return Walk(spec)


class Fractions(ExactDomain):
    _solver = SharedDenominators

    def _tries_lumping(self, plan: Plan, gains: Gains[mpq]) -> bool:
        return bool(plan.begins) and plan.rows.is_large and isinstance(gains, Column)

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
        walk, (scale, weights) = FractionWalk(spec), whole_numbers(spec.coefficients)
        walk.denominator *= scale**spec.steps if scale > 1 else 1
        return walks.by_squaring(walk, weights, scale)

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[mpq]]:
        if not spec.is_acyclic and spec.steps >= len(spec.states):
            bits = spec.steps * (spec.scale - 1).bit_length()
            equations.check_fraction_bits(bits)
            equations.check_total_bits(bits * spec.steps * len(groups) // 2)
        return super().trace(spec, groups)

    def _walk(self, spec: WalkSpec) -> Walk[mpq]:
        return FractionWalk(spec)


def _stage(system: System, gains: Gains[Exact], values: Values[Exact], plan: Plan, rows: range) -> Stage:
    """A solved component, with the method that a reader would take."""

    def equation(state: int) -> equations.Equation:
        terms = tuple((chance, target) for target, chance in system.moves(state))
        gain = gains[state] if gains.support[state] else mpq(0)
        return equations.Equation(state, simplest(gain), terms, simplest(values[state]))

    found = [equation(plan.states[row]) for row in rows]
    if not values.support[found[0].state] or (len(rows) == 1 and not plan.loops[rows.start]):
        return Stage(Method.SUBSTITUTION, found)
    cycle = cycle_order([[at - rows.start for at in plan.rows.successors(row) if at in rows] for row in rows])
    return Stage(Method.CLOSURE, [found[at] for at in cycle]) if cycle else Stage(Method.ELIMINATION, found)


def _check_degree(spec: WalkSpec, count: int) -> None:
    degree = spec.steps * max(map(equations.degree_of, spec.coefficients.values()), default=0)
    equations.check_formula_degree(degree, spec.coefficients.values(), count)
