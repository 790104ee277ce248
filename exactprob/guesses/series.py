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
        self.steps, self.indices = _lattice(sizes, self.points)
        self.stride = self.steps[0][0]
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
        return all(moved(point, step, sign) in self.values for step in self.steps for sign in (1, -1))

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


def moved(point: Point, step: Point, count: int = 1) -> Point:
    return tuple(size + count * more for size, more in zip(point, step, strict=True))


def _lattice(sizes: Sequence[Formula], points: Sequence[Point]) -> tuple[list[Point], list[Any]]:
    """The steps between neighbouring points, and the forms that count them.

    For odd n they are 2 and (n - 1)/2. Where n + k is even, as in a walk, they are diagonal.
    """
    first = points[0] if points else (0,) * len(sizes)
    strides = [math.gcd(*(point[axis] - start for point in points)) or 1 for axis, start in enumerate(first)]
    if strides == [1, 1] and len({sum(point) % 2 for point in points}) == 1:
        (n, k), parity = sizes, sum(first) % 2
        return [(1, 1), (1, -1)], [(n + k - parity) / 2, (n - k - parity) / 2]
    indices = [
        (size - start % stride) / stride for size, start, stride in zip(sizes, first, strides, strict=True)
    ]
    return [(strides[0],)] if len(sizes) == 1 else [(strides[0], 0), (0, strides[1])], indices


def times(first: Sequence[int | None], second: Sequence[int | None]) -> Residues:
    return [None if a is None or b is None else a * b % PRIME for a, b in zip(first, second, strict=True)]


def _if_defined(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return None if any(each is None for each in arguments) else function(*arguments)
    except ArithmeticError:
        return None
