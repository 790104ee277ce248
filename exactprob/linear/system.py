"""The sparse equations that every question comes down to, their plan, and the size of their answers."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeAlias, TypeVar, cast

from gmpy2 import mpz

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.linear.graphs import Csr, Graph, scc
from exactprob.model.columns import Column, formulas_in
from exactprob.model.masks import Mask, everything, intersection, mask_of
from exactprob.model.model import Indices
from exactprob.numbers.formulas import Exact, Formula
from exactprob.numbers.rationals import DIGITS_PER_BIT, about

T = TypeVar("T")


class Plan:
    """The part of a system that one solve needs, renumbered in the order of solving.

    Row r is the state `states[r]`, and a `kept` state s is the row `positions[s]`. A row refers only to
    earlier rows and to those of its own component. The components of several rows are `begins[i]` to
    `ends[i]`. A row's entry for itself is not in `rows` but in `loops`.
    """

    def __init__(self, graph: Graph, coefficients: Sequence[Exact], kept: Mask) -> None:
        self.graph, self.coefficients, self.kept, self.size = graph, coefficients, kept, kept.count(1)
        self.states, self.begins, self.ends = graph.components(kept)
        self.rows, self.loops, self.positions = graph.renumbered(self.states, kept)
        self.largest = max(map(int.__sub__, self.ends, self.begins), default=1)  # of the components
        self.is_acyclic = not self.begins and self.loops.count(0) == self.size
        self._derived: dict[object, object] = {}

    def by_row(self, entries: "bytes | Indices") -> Indices:
        """Entries by state, put in the order of the rows."""
        if not self.graph.is_compiled:
            return array("i", map(entries.__getitem__, self.states))
        import numpy as np

        from exactprob.base.arrays import indices

        return indices(np.asarray(memoryview(entries))[self.states])

    def segments(self, longest: int) -> Iterator[tuple[range, bool]]:
        """All rows in order: each component of several with True, and runs of the others with False."""
        done = 0
        for begin, end in zip([*self.begins, self.size], [*self.ends, self.size], strict=True):
            for first in range(done, begin, longest):
                yield range(first, min(first + longest, begin)), False
            if begin < end:
                yield range(begin, end), True
            done = end

    def once(self, derive: Callable[["Plan"], T]) -> T:
        """`derive(self)`, such as an order of elimination, kept for later gains and other domains."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(T, self._derived[derive])


class System:
    """x[s] = gain[s] + the sum of coefficients[ids[m]] * x[columns[m]], for m from first[s] to first[s + 1].

    The arrays are `array("i")`, a row's columns are distinct, and `coefficients[0]` is 0 and unused.
    Coefficients that are numbers are above 0, and add up to at most 1 in each row, or else in each column.
    Whatever is found about the structure is kept, for other gains and other domains.
    """

    def __init__(
        self,
        first: Indices,
        columns: Indices,
        ids: Indices,
        coefficients: Sequence[Exact],
        is_compiled: bool = False,
    ) -> None:
        self.rows, self.coefficients, self.size = Csr(first, columns, ids), coefficients, len(first) - 1
        self.graph = Graph(self.rows, is_compiled)
        self.reachable, self.leading_to = self.graph.reachable, self.graph.leading_to
        self.between = lru_cache(2)(self.graph.between)
        self._plan = lru_cache(2)(partial(Plan, self.graph, coefficients))

    def __reduce__(self) -> tuple[object, ...]:
        return System, (*self.rows, self.coefficients)

    @cached_property
    def transposed(self) -> "System":
        """The system in which each state depends on its predecessors."""
        return System(*self.graph.transposed(), self.coefficients)

    def moves(self, state: int) -> Iterator[tuple[int, Exact]]:
        return ((column, self.coefficients[number]) for column, number in self.rows.entries(state))

    def restricted(self, sources: Mask, targets: Mask | None = None) -> "System":
        """Only the entries of the marked rows, and of those only the ones in the marked columns."""
        rows = self.graph.restricted(sources, targets or everything(self.size))
        return System(*rows, self.coefficients)

    def plan(self, wanted: Mask, sources: Mask) -> Plan:
        """For the wanted states, where only `sources` have gains. All that leads to no source is 0."""
        return self._plan(self.between(wanted, sources))

    def closed_classes(self, among: Mask) -> list[list[int]]:
        """The components that nothing leaves, each in rising order. Nothing may lead out of `among`."""
        if 1 not in among:
            return []
        order, ends = scc(*self.rows[:2], among, self.graph.is_compiled)
        components = (set(order[begin:end]) for begin, end in pairwise([0, *ends]))
        successors = self.rows.successors
        return [sorted(each) for each in components if all(map(each.issuperset, map(successors, each)))]


@dataclass(eq=False)
class Values(Generic[T]):
    """A number of one domain for each state, made when it is asked for.

    Those outside `support` are 0. Of the others, only the wanted ones can be had. The last three fields
    say how the numbers came about, which spares work when they are the gains of another system.
    """

    support: Mask
    value: Callable[[int], T]
    zero: T
    terms: "Products[T]" = ()  # of which each is the sum
    parts: Mapping[Any, Any] | None = None  # the arrays that substitution left
    quotient: Callable[[int], tuple[mpz, mpz]] | None = None  # a fraction that is not yet reduced

    def __getitem__(self, state: int) -> T:
        return self.value(state) if self.support[state] else self.zero

    def only(self, mask: Mask) -> "Values[T]":
        """With 0 outside the mask."""
        return replace(self, support=intersection(self.support, mask))

    @staticmethod
    def listed(size: int, entries: Mapping[int, T], zero: T) -> "Values[T]":
        return Values(mask_of(size, entries), entries.__getitem__, zero)


Products = Sequence[tuple[Column, Values[T] | None]]  # amounts times values; None stands for values of 1
Gains: TypeAlias = Column | Values[T]


# Answers that are too long are refused before GMP or FLINT run out of memory.
_WAY_OUT = "ask for a decimal or work modulo a prime, with --no-fraction, digits=D or mod=P"
_DIGITS_PER_TERM = 10  # for its sign and powers


class LongFractionError(LimitError):
    """The fraction is past a limit, but a decimal or a residue need not be."""


def check_fraction_bits(bits: int) -> None:
    if bits > limits.MAX_FRACTION_DIGITS / DIGITS_PER_BIT:
        raise LongFractionError(
            f"the fraction may have {about(bits * 3 // 10)} digits, "
            f"over the limit of {about(limits.MAX_FRACTION_DIGITS)}; {_WAY_OUT}"
        )


def check_total_bits(bits: int) -> None:
    if bits > limits.MAX_TOTAL_DIGITS / DIGITS_PER_BIT:
        raise LongFractionError(
            f"the fractions need about {about(bits * 3 // 10)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; {_WAY_OUT}"
        )


def degree_of(value: Exact) -> int:
    return sum(value.degrees().values()) if isinstance(value, Formula) else 0


def predicted_degree(plan: Plan) -> int:
    """The rows' degrees summed along the longest way through the components."""
    by_id, rows = list(map(degree_of, plan.coefficients)), plan.rows
    degrees = [0] * plan.size
    for component, _ in plan.segments(1):
        behind = max((degrees[other] for row in component for other in rows.successors(row)), default=0)
        own = (max([by_id[plan.loops[r]], *(by_id[id_] for _, id_ in rows.entries(r))]) for r in component)
        degrees[component.start : component.stop] = [behind + sum(own)] * len(component)
    return max(degrees, default=0)


def symbol_count(values: Iterable[Exact]) -> int:
    return len({name for formula in formulas_in(values) for name in formula.degrees()})


def predicted_digits(degree: int, symbols: int) -> int:
    # Past two symbols formulas are mostly sparse, and the limit on terms watches them as they grow.
    return math.comb(degree + min(2, symbols), degree) * degree * 3 // 10


def digits_of(value: Exact) -> int:
    """About the real length of a formula's longer part, from its terms and a few of their coefficients."""
    if not isinstance(value, Formula):
        return 0
    part = max(value.numerator, value.denominator, key=len)
    count = len(part)
    bits = sum(part.coefficient(count * sixth // 6).bit_length() for sixth in (1, 3, 5)) if value else 0
    return count * (_DIGITS_PER_TERM + int(bits) // 10)


def check_total_formula_digits(digits: int) -> None:
    if digits > limits.MAX_TOTAL_DIGITS:
        raise LimitError(
            f"the formulas need about {about(digits)} digits in all, "
            f"over the limit of {about(limits.MAX_TOTAL_DIGITS)}; give their symbols values, as with --set"
        )


def check_formula_degree(degree: int, coefficients: Iterable[Exact], count: int = 1) -> None:
    """For `count` formulas of that degree."""
    digits = predicted_digits(degree, symbol_count(coefficients))
    if digits > limits.MAX_FORMULA_DIGITS or count * digits > limits.MAX_TOTAL_DIGITS:
        raise LongFormulaError(degree, digits)


class LongFormulaError(LimitError):
    """Its arguments are the predicted degree and digits."""

    def __str__(self) -> str:
        return f"the formula {self.size}; give its symbols values, as with --set"

    @property
    def size(self) -> str:
        degree, digits = self.args
        limit = about(limits.MAX_FORMULA_DIGITS)
        return f"may have degree {about(degree)} and {about(digits)} digits, over the limit of {limit}"


class Method(StrEnum):
    SUBSTITUTION = "substitution"
    CLOSURE = "cycle closure"
    ELIMINATION = "elimination"
    DENSE = "dense solving"
    LIFTING = "p-adic lifting"
    INTERPOLATION = "interpolation"


@dataclass(frozen=True)
class Unknown:
    """What a derivation calls a system's unknowns: "Let `letter` be, for each state, `words`".

    `conditioned` is added to the words under a condition. Each question declares its own unknowns.
    """

    letter: str = "x"
    words: str = "the value"
    conditioned: str = ", given the condition, times h"


VALUE = Unknown()
# A derivation ends the words of these two with the states that are reached.
CHANCE = Unknown("x", "the chance of reaching ")
CONDITION = Unknown("h", CHANCE.words, " and meeting the conditions before it")


@dataclass(frozen=True)
class Equation:
    """x[state] = gain + the sum of coefficient * x[other], which comes to `value`."""

    state: int
    gain: Exact
    terms: tuple[tuple[Exact, int], ...]
    value: Exact


class Stage(NamedTuple):
    """One component. A cycle is in its order."""

    method: Method
    equations: list[Equation]


class SolvedSystem(NamedTuple):
    """Past the limit of explained states it has no stages."""

    unknown: Unknown
    state_count: int
    stages: list[Stage]
    components: Counter[Method]
    largest: int
