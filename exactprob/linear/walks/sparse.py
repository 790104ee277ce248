"""Walks in plain Python, which touch only the states that hold something."""

from abc import abstractmethod
from collections.abc import Collection, Iterable
from typing import Generic, TypeVar

import gmpy2
from gmpy2 import mpq, mpz

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.scalars import Scalar
from exactprob.linear.sizes import check_fraction_bits, check_total_bits
from exactprob.linear.walks.spec import Position, Walk, WalkSpec

Raw = TypeVar("Raw", bound=Exact)

_SLACK_BITS = 512


class SparseWalk(Walk[Scalar], Generic[Scalar, Raw]):
    """Works on raw numbers, mostly integers, which `_number` turns into the domain's."""

    def __init__(self, spec: WalkSpec, spread: dict[int, Raw]) -> None:
        self.spec, self.spread = spec, spread
        self.totals: dict[int, Raw] = {}
        self._rows: dict[int, list[tuple[int, Raw]]] = {}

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
            self._arrive(following)

    def position(self) -> Position[Scalar]:
        spread, totals = self.spread.items(), self.totals.items()
        return Position(
            {state: self._number(amount) for state, amount in spread},
            {state: self._number(amount) for state, amount in totals},
        )

    def sum_over(self, states: Collection[int]) -> Scalar:
        return self._number(sum(self.spread[state] for state in states if state in self.spread))

    def _leaving(self) -> Iterable[tuple[int, Raw]]:
        return self.spread.items()

    def _arrive(self, following: dict[int, Raw]) -> None:
        self.spread = following

    @abstractmethod
    def _row(self, state: int) -> list[tuple[int, Raw]]: ...

    @abstractmethod
    def _number(self, amount: Raw | int) -> Scalar: ...


class FormulaWalk(SparseWalk[Exact, Exact]):
    def __init__(self, spec: WalkSpec) -> None:
        super().__init__(spec, dict(spec.initial))

    def _row(self, state: int) -> list[tuple[int, Exact]]:
        return list(self.spec.system.moves(state))

    def _number(self, amount: Exact | int) -> Exact:
        return mpq(0) + amount


class FractionWalk(SparseWalk[mpq, mpz]):
    """Integers over one denominator, which each step multiplies by those of the rows that it leaves."""

    def __init__(self, spec: WalkSpec) -> None:
        self.denominator, spread = whole_numbers(spec.initial.items())
        super().__init__(spec, dict(spread))
        self._scales: dict[int, mpz] = {}
        self._longest = _SLACK_BITS

    def _row(self, state: int) -> list[tuple[int, mpz]]:
        self._scales[state], row = whole_numbers(list(self.spec.system.moves(state)))
        return row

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

    def _arrive(self, following: dict[int, mpz]) -> None:
        self.spread = following
        if self.denominator.bit_length() > self._longest:
            shared = gmpy2.gcd(self.denominator, *following.values(), *self.totals.values())
            self.denominator //= shared
            for amounts in (following, self.totals):
                amounts.update({state: amount // shared for state, amount in amounts.items()})
            bits = self.denominator.bit_length()
            check_fraction_bits(bits)
            check_total_bits(bits * (len(following) + len(self.totals)))
            self._longest = 2 * bits + _SLACK_BITS

    def _number(self, amount: mpz | int) -> mpq:
        return mpq(amount, self.denominator)


def whole_numbers(fractions: Collection[tuple[int, mpq]]) -> tuple[mpz, list[tuple[int, mpz]]]:
    """The common denominator, and each key with its numerator over that."""
    common = common_multiple(value.denominator for _, value in fractions)
    return common, [(key, value.numerator * (common // value.denominator)) for key, value in fractions]
