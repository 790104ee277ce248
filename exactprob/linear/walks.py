"""Taking many steps: one by one, by a linear recurrence modulo a prime, or by squaring the matrix."""

import random
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from operator import mul
from typing import Any, Generic, NamedTuple, TypeAlias, cast

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import progress
from exactprob.base.tuning import chooses
from exactprob.linear.elimination import common_multiple, whole_numbers
from exactprob.linear.system import Plan, System, check_fraction_bits, check_total_bits
from exactprob.model.masks import Mask, mask_of, union
from exactprob.numbers.fields import Interval, Scalar
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import about, brief
from exactprob.numbers.residues import LongResidue, residue_of

_LEAST_REPEATED_STEPS = 8  # fewer reach so few states that plain Python is quicker
_MOVES_PER_PRODUCT = 100  # multiplications in FLINT's matrices that count as one move
_SLACK_BITS = 512

Raw: TypeAlias = Any  # an integer of Python or GMP, a fraction or a formula


class Position(NamedTuple, Generic[Scalar]):
    """By state, what is there after k steps, and at steps 0 to k - 1 in all.

    Only a true 0 may be absent. A residue of 0 is listed, since its factor may have the prime as a divisor.
    """

    spread: Mapping[int, Scalar]
    totals: Mapping[int, Scalar]


class WalkSpec:
    """A step takes the row vector v to v A, from `initial`, for up to `steps` steps.

    No entry may ever be negative or above 1. The results are right for the states in `read`, and totals
    are kept for those in `totalled`. States that matter to neither are left out. `repeats` says how
    many such walks the caller takes, which together may repay loading a kernel.
    """

    def __init__(
        self,
        system: System,
        initial: Mapping[int, Exact],
        steps: int,
        read: Mask,
        totalled: Mask | None = None,
        repeats: int = 1,
    ) -> None:
        self.totalled, self.repeats = totalled or bytes(system.size), repeats
        plan = system.plan(mask_of(system.size, initial), union(read, self.totalled))
        self.system = plan.once(_restricted) if 0 in plan.kept else system
        self.states, self.is_acyclic = plan.states, plan.is_acyclic
        self.initial = {state: amount for state, amount in initial.items() if plan.kept[state]}
        self.moves, size = len(self.system.rows.columns), plan.size
        # With no cycle, nothing is left after as many steps as there are states.
        self.steps = min(steps, size) if plan.is_acyclic else steps
        # What each method costs, in moves.
        self.stepping_work = self.steps * max(1, self.moves)
        self.squaring_work = (size**3 // _MOVES_PER_PRODUCT + size**2 + 100) * self.steps.bit_length()
        self.recurrence_work = 4 * size * (self.moves + 2 * size) + 2_000

    @cached_property
    def coefficients(self) -> Mapping[int, Exact]:
        """Those in use, by id."""
        return {number: self.system.coefficients[number] for number in set(self.system.rows.ids)}

    @cached_property
    def scale(self) -> mpz:
        """The common denominator of the coefficients."""
        return common_multiple(coefficient.denominator for coefficient in self.coefficients.values())

    @property
    def suits_a_kernel(self) -> bool:
        """A kernel looks at every state in every step, which a long path cannot afford."""
        is_affordable = self.steps * self.system.size <= 4 * limits.MAX_STEPPING_WORK
        repeats = self.repeats if self.steps >= _LEAST_REPEATED_STEPS else 1
        return is_affordable and chooses("stepping_kernel", self.stepping_work * repeats)

    def check_work(self, work: int) -> None:
        # With no cycle, most states are passed once and not at every step.
        if work > limits.MAX_STEPPING_WORK and not self.is_acyclic:
            raise LimitError(
                f"{brief(self.steps)} steps take about {about(work)} operations, "
                f"over the limit of {about(limits.MAX_STEPPING_WORK)}"
            )


def _restricted(plan: Plan) -> System:
    return System(*plan.graph.restricted(plan.kept, plan.kept), plan.coefficients)


class Walk(Generic[Scalar]):
    """Steps in plain Python, which touch only the states that hold something.

    It holds a domain's numbers as raw ones, which it only adds and multiplies. Formulas are raw as they are.
    """

    def __init__(self, spec: WalkSpec) -> None:
        self.spec = spec
        self.spread = {state: self.encoded(amount) for state, amount in spec.initial.items()}
        self.totals: dict[int, Raw] = {}
        self._rows: dict[int, list[tuple[int, Raw]]] = {}

    def encoded(self, value: Exact) -> Raw:
        return value

    def decoded(self, raw: Raw, terms: int = 1) -> Scalar:
        """Of the sum of that many states' amounts."""
        return cast(Scalar, mpq(0) + raw)

    def advance(self, steps: int) -> None:
        totalled, totals, rows = self.spec.totalled, self.totals, self._rows
        for _ in range(steps):
            if not self.spread:
                return
            for state, amount in self.spread.items():
                if totalled[state]:
                    totals[state] = totals[state] + amount if state in totals else amount
                if state not in rows:
                    rows[state] = self._row(state)
            following: dict[int, Raw] = {}
            for state, amount in self._leaving():
                for target, weight in rows[state]:
                    following[target] = following.get(target, 0) + amount * weight
            self.spread = self._settled(following)

    def position(self) -> Position[Scalar]:
        parts = self.spread, self.totals
        return Position(*({state: self.decoded(raw) for state, raw in part.items()} for part in parts))

    def placed(self, spread: Iterable[Raw], totals: Iterable[Raw]) -> Position[Scalar]:
        """The position with these raw numbers, found in another way, in the order of the walk's states."""
        states, totalled = self.spec.states, self.spec.totalled
        self.spread = dict(zip(states, spread, strict=True))
        self.totals = {state: total for state, total in zip(states, totals, strict=True) if totalled[state]}
        return self.position()

    def sum_over(self, states: Collection[int]) -> Scalar:
        """Of the present spread."""
        return self.decoded(sum(self.spread[s] for s in states if s in self.spread), len(states))

    def vector(self) -> list[Raw]:
        """The present spread in raw numbers, in the order of the walk's states."""
        return [self.spread.get(state, 0) for state in self.spec.states]

    def _row(self, state: int) -> list[tuple[int, Raw]]:
        return [(target, self.encoded(chance)) for target, chance in self.spec.system.moves(state)]

    def _leaving(self) -> Iterable[tuple[int, Raw]]:
        return self.spread.items()

    def _settled(self, sums: dict[int, Raw]) -> dict[int, Raw]:
        """From sums of products of raw numbers, raw numbers again."""
        return sums


class ModularWalk(Walk[LongResidue]):
    def __init__(self, spec: WalkSpec, prime: int) -> None:
        self.prime, self._long_prime = prime, mpz(prime)
        super().__init__(spec)

    def encoded(self, value: Exact) -> int:
        return residue_of(value, self.prime)

    def decoded(self, raw: int, terms: int = 1) -> LongResidue:
        return LongResidue(raw, self._long_prime)

    def _settled(self, sums: dict[int, int]) -> dict[int, int]:
        return {state: amount % self.prime for state, amount in sums.items()}


class FixedPointWalk(Walk[Interval]):
    """Always rounds down, with the bits for its results to be within 2^-accuracy.

    One step loses at most three units for each move and state, and a later step never enlarges a loss.
    docs/exactness.md has the proof.
    """

    def __init__(self, spec: WalkSpec, accuracy: int) -> None:
        loss = 3 * (spec.moves + len(spec.states))
        self.spread_error = (spec.steps + 1) * loss
        self.total_error = (spec.steps + 1) * self.spread_error
        self.bits = accuracy + (self.total_error if 1 in spec.totalled else self.spread_error).bit_length()
        self._one = mpz(1) << self.bits
        super().__init__(spec)

    def encoded(self, value: Exact) -> int:
        return int((value.numerator << self.bits) // value.denominator)

    def decoded(self, raw: int, terms: int = 1) -> Interval:
        return self.interval(raw, terms * self.spread_error)

    def position(self) -> Position[Interval]:
        """A state that holds no unit may still hold something."""
        states, totalled, spread, empty = self.spec.states, self.spec.totalled, self.spread, self.decoded(0)
        return Position(
            {s: self.decoded(spread[s]) if spread.get(s) else empty for s in states},
            {s: self.interval(self.totals.get(s, 0), self.total_error) for s in states if totalled[s]},
        )

    def interval(self, units: int, error: int) -> Interval:
        return Interval(mpq(units, self._one), mpq(units + error, self._one))

    def _settled(self, sums: dict[int, int]) -> dict[int, int]:
        bits = self.bits
        return {state: kept for state, amount in sums.items() if (kept := amount >> bits)}


class FractionWalk(Walk[mpq]):
    """Integers over one denominator, which a step multiplies only by those of the rows that it leaves."""

    def __init__(self, spec: WalkSpec) -> None:
        super().__init__(spec)
        self.denominator, self.spread = whole_numbers(spec.initial)
        self._scales, self._longest = dict[int, mpz](), _SLACK_BITS

    def decoded(self, raw: mpz, terms: int = 1) -> mpq:
        return mpq(raw, self.denominator)

    def _row(self, state: int) -> list[tuple[int, mpz]]:
        self._scales[state], row = whole_numbers(dict(self.spec.system.moves(state)))
        return list(row.items())

    def _leaving(self) -> Iterable[tuple[int, mpz]]:
        scales = self._scales
        growth = common_multiple({scales[state] for state in self.spread})
        if growth == 1:
            return self.spread.items()
        self.denominator *= growth
        for state in self.totals:
            self.totals[state] *= growth
        return (
            (state, amount if scales[state] == growth else amount * (growth // scales[state]))
            for state, amount in self.spread.items()
        )

    def _settled(self, sums: dict[int, mpz]) -> dict[int, mpz]:
        if self.denominator.bit_length() > self._longest:
            shared = gmpy2.gcd(self.denominator, *sums.values(), *self.totals.values())
            self.denominator //= shared
            for amounts in (sums, self.totals):
                amounts.update({state: amount // shared for state, amount in amounts.items()})
            bits = self.denominator.bit_length()
            check_fraction_bits(bits)
            check_total_bits(bits * (len(sums) + len(self.totals)))
            self._longest = 2 * bits + _SLACK_BITS
        return sums


def by_recurrence(spec: WalkSpec, prime: int, start: Callable[[], Walk[Any]]) -> Position[LongResidue]:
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
        rest, *parts = _applied([list(map(int, part.coeffs())) for part in polynomials], start(), size)
        if not any(entry % prime for entry in rest):
            return ModularWalk(spec, prime).placed(*parts)


def _applied(polynomials: list[list[int]], walk: Walk[LongResidue], size: int) -> list[list[int]]:
    """Each polynomial of the matrix, applied to the walk's initial vector."""
    sums = [[0] * size for _ in polynomials]
    for degree in range(max(map(len, polynomials))):
        vector = walk.vector()
        for place, coefficients in enumerate(polynomials):
            if degree < len(coefficients) and (factor := coefficients[degree]):
                sums[place] = [total + factor * x for total, x in zip(sums[place], vector, strict=True)]
        walk.advance(1)
    return sums


def by_squaring(
    walk: Walk[Scalar], weights: Mapping[int, mpz], scale: mpz, shift: int = 0
) -> Position[Scalar]:
    """All steps at once, with FLINT's matrices. `weights` are the coefficients by id, times scale * 2^shift.

    Every product is divided by 2^shift and rounded down. The raw numbers gain the factor scale^steps.
    """
    import flint

    spec, states, rows = walk.spec, walk.spec.states, walk.spec.system.rows

    def matrix(by_row: Iterable[Mapping[int, mpz]]) -> Any:
        return flint.fmpz_mat([[int(entries.get(state, 0)) for state in states] for entries in by_row])

    def times(left: Any, right: Any) -> Any:
        product = left * right
        if not shift:
            return product
        return flint.fmpz_mat(product.nrows(), len(states), [entry >> shift for entry in product.entries()])

    square = matrix({target: weights[number] for target, number in rows.entries(state)} for state in states)
    square_scale, spread_scale = flint.fmpz(int(scale)), flint.fmpz(1)
    spread = matrix([walk.spread])
    totals, block = spread * 0, spread * square_scale  # the block is the total of the first 2^bit steps
    with progress("stepping", spec.steps.bit_length()) as advance:
        for bit in range(spec.steps.bit_length()):
            if bit:
                block = block * square_scale + times(block, square)
                square, square_scale = times(square, square), square_scale * square_scale
            if spec.steps >> bit & 1:
                spread, totals = times(spread, square), block * spread_scale + times(totals, square)
                spread_scale *= square_scale
            advance(1)
    return walk.placed(map(int, spread.entries()), map(int, totals.entries()))
