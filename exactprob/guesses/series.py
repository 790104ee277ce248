"""The values to fit, with their residues and those of the atoms."""

import math
import random
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.guesses.algebra import PRIME, residue, substituted
from exactprob.guesses.atoms import Atom, Factor
from exactprob.guesses.guess import Point

Residues = list[int | None]  # None where there is no value
_ANY_CHANCE = 1_000_003


class Series:
    """Finite values by their sizes. Fits read the last points, which are least likely to be exceptions.

    For residues, each symbolic chance is one arbitrary integer. Exact values keep the symbol.
    """

    def __init__(self, sizes: Sequence[Formula], values: Mapping[Point, Exact]) -> None:
        self.sizes, self.values = sizes, values
        self.points = sorted(values)
        if len(sizes) == 2:
            random.Random(0).shuffle(self.points)  # points on a few lines would fit too much
            self.points.sort(key=self.is_interior)
        symbols = {
            name: symbol
            for value in values.values()
            if isinstance(value, Formula)
            for name, symbol in zip(value.ring.names, value.ring.symbols, strict=True)
            if name in value.degrees()
        }
        self.chances = list(map(Formula.symbol, symbols, symbols.values()))
        self._chances = {name: _ANY_CHANCE * 31**place + place for place, name in enumerate(sorted(symbols))}
        self._numbers: dict[Exact, list[Any]] = {}
        self._factors: dict[Factor, Residues] = {}

    def is_interior(self, point: Point) -> bool:
        n, k = point
        return all(each in self.values for each in ((n - 1, k), (n + 1, k), (n, k - 1), (n, k + 1)))

    @cached_property
    def stride(self) -> int:
        """The step between sizes, such as 2 if all are odd."""
        return math.gcd(*(point[0] - self.points[0][0] for point in self.points)) or 1

    @cached_property
    def index(self) -> Any:
        """The one size in steps of the stride, such as (n - 1)/2."""
        return (self.sizes[0] - self.points[0][0] % self.stride) / self.stride

    @cached_property
    def steps(self) -> list[Point]:
        """To the next point along each size."""
        return [(self.stride,)] if len(self.sizes) == 1 else [(1, 0), (0, 1)]

    def differences(self, step: Point) -> dict[Point, Exact]:
        pairs = ((point, moved(point, step)) for point in self.values)
        return {here: self.values[there] - self.values[here] for here, there in pairs if there in self.values}

    @cached_property
    def numbers(self) -> list[Any]:
        """The values, with integers for the chances."""
        return [substituted(self.values[point], self._chances) for point in self.points]

    @cached_property
    def residues(self) -> Residues:
        return [_if_defined(residue, number) for number in self.numbers]

    def at(self, point: Point) -> dict[str, int]:
        return {size.ring.names[0]: value for size, value in zip(self.sizes, point, strict=True)}

    def numbers_of(self, form: Exact) -> list[Any]:
        """A rational function at each point, with integers for the chances."""
        if form not in self._numbers:
            assignments = (self.at(point) | self._chances for point in self.points)
            self._numbers[form] = [_if_defined(substituted, form, each) for each in assignments]
        return self._numbers[form]

    def residues_of(self, atom: Atom) -> Residues:
        product: Residues = [1] * len(self.points)
        for factor in atom:
            if factor not in self._factors:
                arguments = zip(*map(self.numbers_of, factor.arguments), strict=True)
                self._factors[factor] = [_if_defined(factor.residue, *each) for each in arguments]
            product = times(product, self._factors[factor])
        return product


def moved(point: Point, step: Point) -> Point:
    return tuple(size + more for size, more in zip(point, step, strict=True))


def times(first: Sequence[int | None], second: Sequence[int | None]) -> Residues:
    return [None if a is None or b is None else a * b % PRIME for a, b in zip(first, second, strict=True)]


def _if_defined(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return None if any(each is None for each in arguments) else function(*arguments)
    except ArithmeticError:
        return None
