"""The chances that a step function returns, each read once however often it is written."""

import math
from collections.abc import Hashable
from fractions import Fraction

from gmpy2 import mpq, to_binary

from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.inputs import read_exact
from exactprob.model.builder import ModelBuilder

_LONGEST_UNIT = 512  # bits


class WrittenChances:
    """`ids` maps the key of a written chance to its place in the builder's table.

    `weights[id] / unit` is that chance, so that a row is checked by adding integers. A chance that has no
    such weight, being negative, symbolic or too long, has `unfit`, which lifts any sum over `unit`.
    """

    unfit = 1 << (_LONGEST_UNIT + 1)

    def __init__(self, builder: ModelBuilder) -> None:
        self.builder = builder
        self.ids: dict[Hashable, int] = {}
        self.weights: list[int] = []
        self.unit = 1

    def read(self, written: object) -> int:
        key = key_of(written)
        try:
            return self.ids[key]
        except (KeyError, TypeError):
            number = self.ids[key] = self.builder.chance_id(read_exact(written))
        for chance in self.builder.chances[len(self.weights) :]:
            self.weights.append(self.unfit if isinstance(chance, Formula) else self._weight(chance))
        return number

    def _weight(self, chance: mpq) -> int:
        above, below = int(chance.numerator), int(chance.denominator)
        unit = math.lcm(self.unit, below)
        if not 0 <= above <= below or unit.bit_length() > _LONGEST_UNIT:
            return self.unfit
        if unit != self.unit:
            self.weights[:] = [min(self.unfit, weight * (unit // self.unit)) for weight in self.weights]
            self.unit = unit
        return above * (unit // below)


def key_of(written: object) -> Hashable:
    """Quick to hash, as fractions are not. Only the same type has the same key, or 0.5 would pass for 1/2."""
    if type(written) is str or type(written) is int:
        return written
    if type(written) is Fraction:
        return written.as_integer_ratio()
    return to_binary(written) if type(written) is mpq else (type(written), written)
