"""The arithmetics that `substitution` runs in, in plain Python. `compiled_arithmetics` has their twins."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from operator import getitem, neg, not_, setitem
from typing import Any, ClassVar

import gmpy2
from gmpy2 import mpfr, mpq

from exactprob.linear.kernels.substitution import Kernels, Numbers, Setting, kernels_for
from exactprob.linear.walks.modular import residue_of


class Arithmetic(ABC):
    """Residues have the one sign 0. Bounds hold x as two parts, max(x, 0) and max(-x, 0)."""

    kernels: ClassVar[Kernels]
    signs: ClassVar[tuple[int, ...]] = (0,)

    @property
    @abstractmethod
    def setting(self) -> Setting: ...

    @abstractmethod
    def zeros(self, count: int) -> Numbers: ...

    @abstractmethod
    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        """That part of each number. None if those are all 0."""

    @abstractmethod
    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        """An integer, and the power of 2 that multiplies it."""


def _part_of(table: Sequence[mpq], sign: int) -> Sequence[mpq] | None:
    part = [number if number > 0 else 0 for number in (table if sign > 0 else map(neg, table))]
    return part if any(part) else None


def _geometric_residue(ratio: int, prime: int) -> int:
    return 0 if ratio == 1 else pow(1 - ratio, -1, prime)


@dataclass(frozen=True)
class Modulo(Arithmetic):
    prime: int

    kernels = kernels_for(
        getitem, setitem, lambda a, b, c, prime: (a * b + c) % prime, _geometric_residue, not_
    )

    @property
    def setting(self) -> Setting:
        return self.prime

    def zeros(self, count: int) -> Numbers:
        return [0] * count

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        return [residue_of(number, self.prime) for number in table]

    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        return numbers[place], 0


def _geometric_bound(ratio: mpfr, contexts: tuple[Any, Any]) -> mpfr | int:
    own, opposite = contexts
    with own:  # `own.div` would ignore its context in gmpy2 2.2
        return 1 / opposite.sub(1, ratio) if ratio < 1 else 0


@dataclass(frozen=True)
class Rounding(Arithmetic):
    """MPFR's numbers, whose exponents reach 2^30."""

    bits: int
    up: bool

    signs = (1, -1)
    kernels = kernels_for(
        getitem, setitem, lambda a, b, c, contexts: contexts[0].fma(a, b, c), _geometric_bound, not_
    )

    @property
    def setting(self) -> Setting:
        ways = (gmpy2.RoundUp, gmpy2.RoundDown)[:: 1 if self.up else -1]
        return tuple(gmpy2.context(precision=self.bits, round=way) for way in ways)

    def zeros(self, count: int) -> Numbers:
        return [mpfr(0)] * count

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        context, part = self.setting[0], _part_of(table, sign)
        return part and [mpfr(number, self.bits, context) for number in part]

    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        mantissa, power = numbers[place].as_mantissa_exp()
        return mantissa, int(power)
