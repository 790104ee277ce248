"""Walks modulo a prime: step by step, or for very many steps by the linear recurrence that they follow."""

import random
from abc import abstractmethod
from collections.abc import Callable, Collection
from operator import mul
from typing import Any

from gmpy2 import mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.long_residues import LongResidue
from exactprob.arithmetic.residues import reduce_modulo
from exactprob.linear.walks.sparse import SparseWalk
from exactprob.linear.walks.spec import Position, Walk, WalkSpec
from exactprob.progress import progress


class ModularWalk(Walk[LongResidue]):
    @abstractmethod
    def vector(self) -> list[int]:
        """The present spread, in the order of the walk's states."""


class SparseModularWalk(SparseWalk[LongResidue, int], ModularWalk):
    def __init__(self, spec: WalkSpec, prime: int) -> None:
        self.prime = prime
        super().__init__(spec, {state: residue_of(amount, prime) for state, amount in spec.initial.items()})

    def vector(self) -> list[int]:
        return [self.spread.get(state, 0) for state in self.spec.states]

    def _row(self, state: int) -> list[tuple[int, int]]:
        return [(target, residue_of(chance, self.prime)) for target, chance in self.spec.system.moves(state)]

    def _arrive(self, following: dict[int, int]) -> None:
        self.spread = {state: amount % self.prime for state, amount in following.items()}

    def _number(self, amount: int) -> LongResidue:
        return LongResidue(amount, mpz(self.prime))


class CompiledModularWalk(ModularWalk):
    def __init__(self, spec: WalkSpec, prime: int) -> None:
        import numpy as np

        from exactprob.linear.kernels import residues

        first, columns, ids = map(np.asarray, spec.system.rows)
        table = np.zeros(len(spec.system.coefficients), np.int64)
        table[list(spec.coefficients)] = [residue_of(each, prime) for each in spec.coefficients.values()]
        self.spread, self.totals = np.zeros((2, spec.system.size), np.int64)
        self.spread[list(spec.initial)] = [residue_of(each, prime) for each in spec.initial.values()]
        self.prime, self.states = mpz(prime), np.asarray(spec.states)
        self._follow, self.totalled = residues.follow, spec.totalled
        self._matrix = (
            first,
            columns,
            table[ids],
            residues.modulus_of(prime),
            np.frombuffer(spec.totalled, bool),
        )

    def advance(self, steps: int) -> None:
        self._follow(*self._matrix, self.spread, self.totals, steps)

    def vector(self) -> list[int]:
        return list(self.spread[self.states].tolist())

    def position(self) -> Position[LongResidue]:
        states, zero = self.states.tolist(), LongResidue(0, self.prime)
        spread, totals = (
            [LongResidue(entry, self.prime) if entry else zero for entry in part[self.states].tolist()]
            for part in (self.spread, self.totals)
        )
        return Position(
            dict(zip(states, spread, strict=True)),
            {state: total for state, total in zip(states, totals, strict=True) if self.totalled[state]},
        )

    def sum_over(self, states: Collection[int]) -> LongResidue:
        return LongResidue(sum(map(self.spread.item, states)), self.prime)


def residue_of(value: Exact, prime: int) -> int:
    residue = reduce_modulo(value, prime)
    if residue is None:
        raise ZeroDivisionError("the prime divides a denominator")
    return residue


def recurrence_work(spec: WalkSpec) -> int:
    size = len(spec.states)
    return 4 * size * (spec.moves + 2 * size) + 2_000


def by_recurrence(spec: WalkSpec, prime: int, start: Callable[[], ModularWalk]) -> Position[LongResidue]:
    """If f(A) takes the initial vector to 0, then A^k acts on it as the remainder of x^k modulo f does.

    Berlekamp and Massey's method finds f from a random projection of the walk. That may miss a factor, so
    f is checked on the whole vector.
    """
    import flint

    ring: Any = flint.fmpz_mod_poly_ctx(prime)
    size, annihilator, draw = len(spec.states), ring(1), random.Random(0)
    while True:
        projection, walk, sequence = [draw.randrange(prime) for _ in range(size)], start(), []
        with progress("stepping", 2 * size) as advance:
            for _ in range(2 * size):
                sequence.append(sum(map(mul, projection, walk.vector())) % prime)
                walk.advance(1)
                advance(1)
        found = ring.minpoly(sequence)
        annihilator *= found // found.gcd(annihilator)
        less_one = ring([-1, 1])
        power = ring([0, 1]).pow_mod(spec.steps, annihilator * less_one)
        polynomials = annihilator, power % annihilator, (power - 1) // less_one
        rest, *parts = _applied(
            [[int(each) for each in part.coeffs()] for part in polynomials], start(), size
        )
        if not any(entry % prime for entry in rest):
            spread, totals = (
                {
                    state: LongResidue(entry, mpz(prime))
                    for state, entry in zip(spec.states, part, strict=True)
                }
                for part in parts
            )
            return Position(spread, {state: totals[state] for state in totals if spec.totalled[state]})


def _applied(polynomials: list[list[int]], walk: ModularWalk, size: int) -> list[list[int]]:
    """Each polynomial of the matrix, applied to the walk's initial vector."""
    sums = [[0] * size for _ in polynomials]
    for degree in range(max(map(len, polynomials))):
        vector = walk.vector()
        for place, coefficients in enumerate(polynomials):
            if degree < len(coefficients) and (factor := coefficients[degree]):
                sums[place] = [
                    total + factor * entry for total, entry in zip(sums[place], vector, strict=True)
                ]
        walk.advance(1)
    return sums
