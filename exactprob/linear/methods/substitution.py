"""Solving on a system's own arrays where its components fill in little, with no renumbering and no factors.

That covers systems with no cycle, single cycles, narrow bands, and components with a few feedback states.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.linear import masks
from exactprob.linear.kernels.running import zeros
from exactprob.linear.kernels.substitution import NO_PIVOT, TOO_DENSE, Numbers
from exactprob.linear.methods.arithmetics import Arithmetic
from exactprob.linear.plan import Plan
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts, Combination, Computed, Values
from exactprob.model.model import Indices
from exactprob.progress import progress

# By arithmetic and sign, a number for each state. A part that is all 0 is None.
Parts: TypeAlias = Mapping[tuple[Arithmetic, int], Numbers]
PartOf: TypeAlias = Callable[[Scalar, Arithmetic, int], mpq]

PLAIN_EFFORT = 300_000  # multiplications in plain Python that take as long as loading the kernels

_EFFORT_PER_ENTRY = 48  # multiplications; past this, a fill-reducing order repays its search
_MOST_FILL_PER_ROW = 24
_SPARE_FILL = 2**22  # numbers, beyond two for each row of the largest component


class Substituted(Computed[Scalar]):
    """Its parts serve as the gains of another solve, with no work in Python for each state."""

    def __init__(
        self, support: masks.Mask, value: Callable[[int], Scalar], zero: Scalar, parts: Parts
    ) -> None:
        super().__init__(support, value, zero)
        self.parts = parts


class _Term(NamedTuple):
    """The marked states gain their amounts times their factors. With a stride of 0, all share one factor."""

    states: masks.Mask
    amounts: Amounts
    factors: Parts
    stride: int


class UnsuitedError(Exception):
    """The components fill in too much, or some number, which may not be in use, has no residue."""


def substituted(
    plan: Plan,
    gains: Amounts | Values[Scalar],
    arithmetics: Sequence[Arithmetic],
    part_of: PartOf[Scalar] | None = None,
    most_effort: int | None = None,
) -> Parts:
    """The solution in each arithmetic. Raises ZeroDivisionError if a pivot fails.

    `part_of` gives a part of one number, for gains that are a domain's values.
    """
    effort = min(_EFFORT_PER_ENTRY, (most_effort or 2**62) // plan.graph.weight)
    if effort <= min(plan.vain_efforts):
        raise UnsuitedError
    keys = [(arithmetic, sign) for arithmetic in arithmetics for sign in arithmetic.signs]
    terms = list(_terms(gains, masks.intersection(plan.kept, gains.support), keys, part_of))
    return {key: _in_some_order(plan, partial(_gains, terms, *key), key[0], effort) for key in keys}


def _in_some_order(
    plan: Plan, start: Callable[[], Numbers | None], arithmetic: Arithmetic, effort: int
) -> Numbers | None:
    """The search's postorder leaves few feedback states. Failing that, the states' own may show a band."""
    for is_banded in (False, True):
        if effort > plan.vain_efforts[is_banded]:
            if (values := start()) is None:
                return None
            order = plan.graph.banded_order if is_banded else plan.graph.sccs.order
            if _solve(plan, order, values, arithmetic, effort):
                return values
            plan.vain_efforts[is_banded] = effort
    raise UnsuitedError


def _solve(plan: Plan, order: Indices, values: Numbers, arithmetic: Arithmetic, effort: int) -> bool:
    graph, table, done = plan.graph, plan.coefficients, 0
    ends, largest, numbers = graph.sccs.ends, graph.largest, arithmetic.zeros
    chances = _embedded(arithmetic, table, arithmetic.signs[0])
    room = min(min(largest // 2, _MOST_FILL_PER_ROW) * largest, 2 * largest + _SPARE_FILL)
    arguments = (
        numbers(1) if chances is None else chances, numbers(len(table)), values, arithmetic.setting, effort,
        zeros(len(order) * (largest > 1)), numbers(largest), zeros(largest),
        zeros(largest + 1), zeros(room), numbers(room),
    )  # fmt: skip
    with progress("solving", len(ends)) as advance:
        while done < len(ends):
            reached = arithmetic.kernels.solve(*graph.rows, plan.kept, order, ends, done, *arguments)
            if reached == NO_PIVOT:
                raise ZeroDivisionError("a pivot may be 0")
            if reached == TOO_DENSE:
                return False
            advance(reached - done)
            done = reached
    return True


def _terms(
    gains: Amounts | Values[Scalar],
    kept: masks.Mask,
    keys: Sequence[tuple[Arithmetic, int]],
    part_of: PartOf[Scalar] | None,
) -> Iterator[_Term]:
    products: Sequence[tuple[Amounts, Values[Scalar] | None]]
    if isinstance(gains, Combination):
        products = gains.terms
    else:
        products = [(gains, None) if isinstance(gains, Amounts) else (Amounts.on(gains.support), gains)]
    for amounts, values in products:
        states = masks.intersection(kept, amounts.support)
        if values is None:
            yield _Term(states, amounts, {(way, sign): way.embedded([mpq(1)], sign) for way, sign in keys}, 0)
            continue
        states = masks.intersection(states, values.support)
        if isinstance(values, Substituted) and keys[0] in values.parts:
            yield _Term(states, amounts, values.parts, 1)
            continue
        assert part_of is not None
        numbers, zero = [values[state] if mark else None for state, mark in enumerate(states)], mpq(0)
        parts = {
            (way, sign): way.embedded([zero if x is None else part_of(x, way, sign) for x in numbers], sign)
            for way, sign in keys
        }
        yield _Term(states, amounts, parts, 1)


def _gains(terms: Sequence[_Term], arithmetic: Arithmetic, sign: int) -> Numbers | None:
    """That part of the gains. A product is positive where its factors have the same sign."""
    sums = None
    for (states, amounts, parts, stride), own_sign in product(terms, arithmetic.signs):
        factors = parts[arithmetic, own_sign]
        if factors is None or (table := _embedded(arithmetic, amounts.table, sign * own_sign)) is None:
            continue
        sums = arithmetic.zeros(len(states)) if sums is None else sums
        arithmetic.kernels.add_products(states, amounts.ids, table, factors, stride, sums, arithmetic.setting)
    return sums


def _embedded(arithmetic: Arithmetic, table: Sequence[mpq], sign: int) -> Numbers | None:
    try:
        return arithmetic.embedded(table, sign)
    except ZeroDivisionError:
        raise UnsuitedError from None
