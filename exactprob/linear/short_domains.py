"""The domains whose numbers stay short: residues, p-adic numbers and proved bounds."""

from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple
from itertools import islice
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq, mpz

from exactprob.base.tuning import chooses, prefers
from exactprob.linear import substitution, walks
from exactprob.linear.domains import Domain, Fractions
from exactprob.linear.substitution import Arithmetic, Modulo, Parts, Rounding, UnsuitedError, substituted
from exactprob.linear.system import Gains, Plan, System, Values
from exactprob.linear.walks import FixedPointWalk, ModularWalk, Position, Walk, WalkSpec
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything
from exactprob.numbers.fields import Interval, UndecidedError
from exactprob.numbers.formulas import Exact
from exactprob.numbers.residues import LongResidue, PAdic, residue_of

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.linear.factorization import ModularFactors

_LARGEST_PLAIN_COMPONENT = 60  # states; up to here, eliminating in Python beats loading the kernels
_PLAIN_EFFORT = 300_000  # multiplications in plain Python that take as long as loading the kernels
_SHORT_BITS = 64
_COMPILED_BITS = (126, 254)
_SPARE_BITS = 20  # for a value's integer part, and for the roundings along the longest way
_MOST_IN_MPFR = 500_000  # rows and entries; past this, refining in doubles is quicker
_TINY_BITS = 512
_TWO = mpq(2)
_GUARD_BITS = 4  # an operation of the kernels in B bits loses under 2^(4 - B) of its result
_MOST_STEPPED_BITS = 1022  # past this, Python's integers are as quick as a kernel


def _plain_or_compiled(system: System, gains: Gains[Any], wanted: Mask, ways: Sequence[Arithmetic]) -> Parts:
    """Substitution in plain Python, while that is quicker than loading the kernels."""
    if not system.graph.is_compiled:
        with suppress(UnsuitedError):
            return substituted(system, gains, wanted, ways, _PLAIN_EFFORT // len(ways))
    from exactprob.linear.compiled_arithmetics import CompiledModulo, CompiledRounding

    kind = CompiledModulo if isinstance(ways[0], Modulo) else CompiledRounding
    return substituted(system, gains, wanted, [kind(*astuple(way)) for way in ways])


class Residues(Domain[LongResidue]):
    """With `may_decline`, a large component that no kernel can take raises UndecidedError."""

    def __init__(self, prime: int, may_decline: bool = False) -> None:
        self.prime, self._long_prime, self.may_decline = prime, mpz(prime), may_decline
        self._has_kernels = 2 < prime < 2**63
        self._factored: tuple[Plan, ModularFactors] | None = None  # the last, for further gains
        super().__init__()

    def embed(self, value: Exact) -> LongResidue:
        return LongResidue(residue_of(value, self.prime), self._long_prime)

    def advance(self, spec: WalkSpec) -> Position[LongResidue]:
        if not prefers("recurrence", spec.stepping_work > 4 * spec.recurrence_work) or not spec.states:
            return super().advance(spec)
        spec.check_work(spec.recurrence_work)
        is_heavy = chooses("kernels", spec.moves * len(spec.states))
        return walks.by_recurrence(spec, self.prime, lambda: self._walk(spec, is_heavy))

    def _walk(self, spec: WalkSpec, is_heavy: bool | None = None) -> Walk[LongResidue]:
        plain = ModularWalk(spec, self.prime)
        if not self._has_kernels or not (spec.suits_a_kernel if is_heavy is None else is_heavy):
            return plain
        from exactprob.linear.compiled_arithmetics import CompiledModulo, CompiledWalk

        return CompiledWalk(plain, CompiledModulo(self.prime))

    def _solve(self, system: System, gains: Gains[LongResidue], wanted: Mask) -> Values[LongResidue]:
        if system.rows.is_large or system.plan(wanted, gains.support).largest > _LARGEST_PLAIN_COMPONENT:
            with suppress(UnsuitedError):
                return self._substituted(system, gains, wanted)
            plan, prime = system.plan(wanted, gains.support), self._long_prime
            if self._has_kernels:
                vector = self._factored_solution(plan, gains)
                return Values(plan.kept, lambda state: LongResidue(vector.item(state), prime), self.zero)
            if self.may_decline and plan.largest > _LARGEST_PLAIN_COMPONENT:
                raise UndecidedError
        return super()._solve(system, gains, wanted)

    def solve_all(self, system: System, gains: Column) -> "Array":
        """The whole solution in an array, for a prime that has kernels."""
        from exactprob.linear.compiled_arithmetics import CompiledModulo

        each, arithmetic = everything(system.size), CompiledModulo(self.prime)
        try:
            return arithmetic.integers(substituted(system, gains, each, [arithmetic])[arithmetic, 0])
        except UnsuitedError:
            return self._factored_solution(system.plan(each, gains.support), gains)

    def _substituted(self, system: System, gains: Gains[LongResidue], wanted: Mask) -> Values[LongResidue]:
        solve = _plain_or_compiled if self._has_kernels else substituted
        parts = solve(system, gains, wanted, [Modulo(self.prime)])
        [((way, _), numbers)] = parts.items()
        assert isinstance(way, Modulo)

        def value(state: int) -> LongResidue:
            return LongResidue(way.residue(numbers, state), self._long_prime)

        return Values(system.between(wanted, gains.support), value, self.zero, parts=parts)

    def _factored_solution(self, plan: Plan, gains: Gains[LongResidue]) -> "Array":
        import numpy as np

        from exactprob.linear.factorization import ModularFactors, blocks_of_plan, residues_of

        blocks, prime = plan.once(blocks_of_plan), self.prime
        states, found = np.asarray(plan.states)[blocks.rows], np.zeros(len(plan.kept), np.int64)
        if isinstance(gains, Column):
            vector = residues_of(gains.table, np.asarray(memoryview(gains.ids))[states], prime)
        else:
            vector = np.array([int(gains[state]) for state in states.tolist()], np.int64)
        if not self._factored or self._factored[0] is not plan:
            loops = residues_of(plan.coefficients, np.asarray(plan.loops)[blocks.rows], prime)
            weights = residues_of(plan.coefficients, np.asarray(plan.rows.ids)[blocks.entries], prime)
            self._factored = plan, ModularFactors(blocks, (1 - loops) % prime, weights, prime)
        found[states] = self._factored[1].solve(vector)
        return found


class PAdics(Domain[PAdic]):
    """For where a divisor vanishes. Solves to `precision` digits, and steps in fractions."""

    def __init__(self, prime: int, precision: int) -> None:
        self.prime, self.precision = prime, precision
        super().__init__()

    def embed(self, value: Exact) -> PAdic:
        return PAdic.of(value, self.prime, self.precision)

    def advance(self, spec: WalkSpec) -> Position[PAdic]:
        exact = Fractions().advance(spec)
        return Position(*({state: self.embed(amount) for state, amount in part.items()} for part in exact))

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[PAdic]]:
        return (list(map(self.embed, sums)) for sums in Fractions().trace(spec, groups))


class Bounds(Domain[Interval]):
    """Each solve or walk is within about 2^-bits. With `starts_exactly`, so are a trace's first steps.

    Those steps have short fractions, such as 1/2048, which may sit on a rounding boundary. Substitution
    gives that many bits of even a tiny value. Its ends are then long, so without `keeps_tiny`, which a
    divisor needs, it is only said to be tiny. Raises UndecidedError where doubles cannot solve a system.
    """

    def __init__(self, bits: int, starts_exactly: bool = False, keeps_tiny: bool = False) -> None:
        super().__init__()
        self.bits, self.starts_exactly, self.keeps_tiny = bits, starts_exactly, keeps_tiny
        self.has_dropped_tiny = self._has_walked = False
        self._deepest = 0  # the most zeros after the point of a value that substitution gave, in bits

    @property
    def may_magnify(self) -> bool:
        """Whether the error of a walk, which is in fixed point, may have been divided by a tiny value."""
        return self._has_walked and self._deepest > self.bits

    def embed(self, value: Exact) -> Interval:
        return Interval(value, value)

    def advance(self, spec: WalkSpec) -> Position[Interval]:
        if not prefers("squaring", spec.stepping_work > 10 * spec.squaring_work + 100_000) or not spec.states:
            return super().advance(spec)
        spec.check_work(spec.squaring_work)
        walk = self._fixed_point(spec)
        weights = {number: walk.encoded(value) for number, value in spec.coefficients.items()}
        return walks.by_squaring(walk, weights, mpz(1), walk.bits)

    def trace(self, spec: WalkSpec, groups: Sequence[Collection[int]]) -> Iterator[list[Interval]]:
        spec.check_work(spec.stepping_work)
        done = 0
        if self.starts_exactly:
            exact, last = walks.FractionWalk(spec), min(spec.steps, 4 * self.bits)
            while done <= last and exact.denominator.bit_length() <= self.bits:
                yield [self.embed(exact.sum_over(group)) for group in groups]
                exact.advance(1)
                done += 1
        yield from islice(super().trace(spec, groups), done, None)

    def _walk(self, spec: WalkSpec) -> Walk[Interval]:
        fixed = self._fixed_point(spec)
        # An operation then loses under a unit, even in a total of all steps or a sum of all states.
        bits = fixed.bits + max(spec.steps, len(spec.states)).bit_length() + _GUARD_BITS
        if not spec.suits_a_kernel or bits > _MOST_STEPPED_BITS:
            return fixed
        from exactprob.linear.compiled_arithmetics import CompiledRounding, CompiledWalk

        down = CompiledRounding(max(126, (bits + 65) // 64 * 64 - 2), False)
        return CompiledWalk(fixed, down, fixed.bits)

    def _fixed_point(self, spec: WalkSpec) -> FixedPointWalk:
        self._has_walked = True
        return FixedPointWalk(spec, self.bits)

    def _solve(self, system: System, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        kept = system.between(wanted, gains.support)
        if not chooses("rounding", kept.count(1)):
            return super()._solve(system, gains, wanted)
        compiled_bits = next((bits for bits in _COMPILED_BITS if self.bits + _SPARE_BITS <= bits), None)
        if compiled_bits or system.rows.weight <= _MOST_IN_MPFR:
            ways = [Rounding(compiled_bits or self.bits + _SHORT_BITS, up) for up in (False, True)]
            with suppress(ZeroDivisionError):
                parts = (_plain_or_compiled if compiled_bits else substituted)(system, gains, wanted, ways)
                return self._from_parts(kept, parts)
        return self._refined(system.plan(wanted, gains.support), gains, wanted)

    def _from_parts(self, kept: Mask, parts: Mapping[Any, substitution.Numbers]) -> Values[Interval]:
        positive, negative = ([(way, parts[way, s]) for way, s in parts if s == sign] for sign in (1, -1))

        def value(state: int) -> Interval:
            found = self._read(positive, state)
            return found if negative[1][1] is None else found - self._read(negative, state)

        return Values(kept, value, self.zero, parts=parts)

    def _read(self, part: Sequence[tuple[Rounding, substitution.Numbers]], state: int) -> Interval:
        (low, low_power), (high, high_power) = (
            (0, 0) if numbers is None else way.read(numbers, state) for way, numbers in part
        )
        if not high:
            return self.zero
        depth, floor = -high_power - high.bit_length(), self.bits + _TINY_BITS
        if depth > floor and not self.keeps_tiny:
            self.has_dropped_tiny = True
            return Interval(mpq(0), _TWO**-floor)
        self._deepest = max(self._deepest, depth)
        return Interval(low * _TWO**low_power, high * _TWO**high_power)

    def _refined(self, plan: Plan, gains: Gains[Interval], wanted: Mask) -> Values[Interval]:
        from exactprob.linear.enclosure import enclosed

        if isinstance(gains, Column):
            ids, table = gains.ids, list(map(self.embed, gains.table))
        else:
            ids = array("i", range(len(wanted)))
            table = [gains[state] if is_kept else self.zero for state, is_kept in enumerate(plan.kept)]
        middles, unit, durations, slack = enclosed(plan, ids, table, wanted, self.bits)

        def value(state: int) -> Interval:
            assert wanted[state]
            middle, error = middles[state] * unit, durations.item(state) * slack
            return Interval(middle - error, middle + error)

        return Values(plan.kept, value, self.zero)
