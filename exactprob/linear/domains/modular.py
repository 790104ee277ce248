"""The domains that give a residue and no fraction: residues, and p-adic numbers if a divisor vanishes."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.long_residues import LongResidue
from exactprob.arithmetic.padic import PAdic
from exactprob.linear.domains.base import Domain, Gains, WalkingDomain
from exactprob.linear.domains.exact import Fractions
from exactprob.linear.graphs import kernels_past
from exactprob.linear.intervals import UndecidedError
from exactprob.linear.masks import Mask
from exactprob.linear.methods.arithmetics import Modulo
from exactprob.linear.methods.substitution import PLAIN_EFFORT, Substituted, UnsuitedError, substituted
from exactprob.linear.plan import Plan
from exactprob.linear.vectors import Amounts, Computed, Values
from exactprob.linear.walks import modular
from exactprob.linear.walks.spec import Position, Walk, WalkSpec

if TYPE_CHECKING:
    from exactprob.arrays import Array
    from exactprob.linear.methods.modular import ModularFactors

_LARGEST_PLAIN_COMPONENT = 60  # states; up to here, eliminating in Python beats loading the kernels


def has_kernels(prime: int) -> bool:
    return 2 < prime < 2**63


class Residues(WalkingDomain[LongResidue]):
    """With `may_decline`, a large component that no kernel can take raises UndecidedError."""

    uses_kernels = True

    def __init__(self, prime: int, may_decline: bool = False) -> None:
        self.prime, self._long_prime, self.may_decline = prime, mpz(prime), may_decline
        self._factored: tuple[Plan, ModularFactors] | None = None
        super().__init__()

    def embed(self, value: Exact) -> LongResidue:
        return LongResidue(modular.residue_of(value, self.prime), self._long_prime)

    def advance(self, spec: WalkSpec) -> Position[LongResidue]:
        work = modular.recurrence_work(spec)
        if spec.stepping_work <= 4 * work or not spec.states:
            return super().advance(spec)
        spec.check_work(work)
        is_heavy = has_kernels(self.prime) and spec.moves * len(spec.states) > 50_000
        kind = modular.CompiledModularWalk if is_heavy else modular.SparseModularWalk
        return modular.by_recurrence(spec, self.prime, lambda: kind(spec, self.prime))

    def _walk(self, spec: WalkSpec) -> Walk[LongResidue]:
        is_heavy = has_kernels(self.prime) and spec.suits_a_kernel
        return (modular.CompiledModularWalk if is_heavy else modular.SparseModularWalk)(spec, self.prime)

    def _solve(self, plan: Plan, gains: Gains[LongResidue], wanted: Mask) -> Values[LongResidue]:
        if not plan.graph.rows.is_large and plan.largest <= _LARGEST_PLAIN_COMPONENT:
            return super()._solve(plan, gains, wanted)
        with suppress(UnsuitedError):
            return self._substituted(plan, gains)
        if not has_kernels(self.prime):
            if self.may_decline and plan.largest > _LARGEST_PLAIN_COMPONENT:
                raise UndecidedError
            return super()._solve(plan, gains, wanted)
        vector = self._factored_solution(plan, gains)
        return Computed(plan.kept, lambda state: LongResidue(vector.item(state), self._long_prime), self.zero)

    def in_array(self, plan: Plan, gains: Amounts) -> "Array":
        """The solution by state, for a prime that has kernels."""
        from exactprob.linear.methods.compiled_arithmetics import CompiledModulo

        arithmetic = CompiledModulo(self.prime)
        try:
            return arithmetic.as_array(substituted(plan, gains, [arithmetic])[arithmetic, 0])
        except UnsuitedError:
            return self._factored_solution(plan, gains)

    def _substituted(self, plan: Plan, gains: Gains[LongResidue]) -> Values[LongResidue]:
        def solved(arithmetic: Modulo, most_effort: int | None = None) -> Values[LongResidue]:
            parts = substituted(plan, gains, [arithmetic], lambda number, *_: mpq(number.value), most_effort)

            def value(state: int) -> LongResidue:
                return LongResidue(arithmetic.read(parts[arithmetic, 0], state)[0], self._long_prime)

            return Substituted(plan.kept, value, self.zero, parts)

        if not has_kernels(self.prime):
            return solved(Modulo(self.prime))
        if not plan.graph.is_compiled:
            with suppress(UnsuitedError):
                return solved(Modulo(self.prime), PLAIN_EFFORT)
        from exactprob.linear.methods.compiled_arithmetics import CompiledModulo

        return solved(CompiledModulo(self.prime))

    @kernels_past(None)
    def _factored_solution(self, plan: Plan, gains: Gains[LongResidue]) -> "Array":
        import numpy as np

        from exactprob.linear.methods.elimination_order import blocks_of_plan
        from exactprob.linear.methods.modular import ModularFactors, residues_of

        blocks, prime = plan.once(blocks_of_plan), self.prime
        if self._factored is None or self._factored[0] is not plan:
            loops = residues_of(plan.coefficients, np.asarray(plan.loops)[blocks.rows], prime)
            weights = residues_of(plan.coefficients, np.asarray(plan.rows.ids)[blocks.entries], prime)
            self._factored = plan, ModularFactors(blocks, (1 - loops) % prime, weights, prime)
        states, found = np.asarray(plan.states)[blocks.rows], np.zeros(len(plan.kept), np.int64)
        if isinstance(gains, Amounts):
            vector = residues_of(gains.table, np.asarray(memoryview(gains.ids))[states], prime)
        else:
            vector = np.array([int(gains[state]) for state in states.tolist()], np.int64)
        found[states] = self._factored[1].solve(vector)
        return found


class PAdics(Domain[PAdic]):
    """Systems are solved to `precision` digits. Steps are taken in fractions."""

    def __init__(self, prime: int, precision: int) -> None:
        self.prime, self.precision = prime, precision
        super().__init__()

    def embed(self, value: Exact) -> PAdic:
        return PAdic.of(value, self.prime, self.precision)

    def advance(self, spec: WalkSpec) -> Position[PAdic]:
        exact = Fractions().advance(spec)
        spread, totals = ({state: self.embed(amount) for state, amount in part.items()} for part in exact)
        return Position(spread, totals)

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[PAdic]]:
        return (list(map(self.embed, sums)) for sums in Fractions().trace(spec, groups))
