"""The twins of `arithmetics` in compiled kernels: residues under 2^63, and bounds of 126 or 254 bits."""

import inspect
import zlib
from array import array
from collections.abc import Sequence
from functools import cache, cached_property
from operator import attrgetter
from types import ModuleType

import numpy as np
from gmpy2 import mpfr, mpq

from exactprob.base.arrays import Array
from exactprob.base.running import prepared
from exactprob.linear.kernels import residues
from exactprob.linear.kernels import rounded as floating
from exactprob.linear.substitution import Kernels, Modulo, Numbers, Rounding, Setting, kernels_for
from exactprob.model.columns import Ratios
from exactprob.model.masks import everything


def _compiled(module: ModuleType) -> Kernels:
    operations = module.load, module.store, module.fma, module.geometric_sum, module.is_zero
    version = zlib.crc32(inspect.getsource(module).encode())
    solve, add_products = kernels_for(*operations, version)
    return Kernels(prepared(solve, True), prepared(add_products, True))


def _in_words(table: Sequence[mpq]) -> tuple[Array, Array] | None:
    """The numerators and the denominators, if all of them fit in 63 bits."""
    if isinstance(table, Ratios):
        parts = [table.numerators, table.denominators]
    else:
        try:
            parts = [array("q", map(attrgetter(name), table)) for name in ("numerator", "denominator")]
        except OverflowError:
            return None
    numerators, denominators = map(np.asarray, parts)
    return (numerators, denominators) if numerators.min() > -(2**63) else None


class CompiledModulo(Modulo):
    """In Montgomery's form."""

    kernels = _compiled(residues)

    @property
    def setting(self) -> Setting:
        return residues.modulus_of(self.prime)

    def zeros(self, count: int) -> Numbers:
        return np.zeros(count, np.int64)

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        words = _in_words(table) or (np.array(super().embedded(table, sign)), np.ones(len(table), np.int64))
        found = self.zeros(len(table))
        if not residues.quotients(*words, self.setting, found):
            raise ZeroDivisionError("the prime divides a denominator")
        return found

    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        return numbers.item(place) * self._unit % self.prime, 0

    def as_array(self, numbers: Numbers) -> Array:
        """A product with a plain 1 leaves Montgomery's form."""
        found: Array = self.zeros(len(numbers))
        each = everything(len(numbers))
        self.kernels.add_products(each, each, np.arange(2), numbers, 1, found, self.setting)
        return found

    @cached_property
    def _unit(self) -> int:
        return pow(2, -64, self.prime)


class CompiledRounding(Rounding):
    """`bits` is 2 short of a whole number of words."""

    kernels = _compiled(floating)

    @property
    def setting(self) -> Setting:
        return self.up

    def zeros(self, count: int) -> Numbers:
        return np.zeros(count, _record(self.bits))

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        found = self.zeros(len(table))
        if words := _in_words(table):
            numerators = np.maximum(0, words[0] * sign)
            if not numerators.any():
                return None
            if floating.quotients(numerators, words[1], self.up, found):
                return found
        rounded = Rounding(self.bits, self.up).embedded(table, sign)
        return rounded and np.frombuffer(bytearray().join(map(self._packed, rounded)), found.dtype)

    def read(self, numbers: Numbers, place: int) -> tuple[int, int]:
        packed = int.from_bytes(numbers[place].tobytes(), "little")
        return packed >> 64, packed and (packed & 2**64 - 1) - floating.BIAS - self.bits

    def _packed(self, number: mpfr) -> bytes:
        mantissa, power = number.as_mantissa_exp()
        packed = int(mantissa << 64 | power + self.bits + floating.BIAS) if mantissa else 0
        return packed.to_bytes(_record(self.bits).itemsize, "little")


@cache
def _record(bits: int) -> np.dtype[np.void]:
    """As a record, so that the number of words is part of a kernel's type."""
    return np.dtype([("exponent", np.int64), ("mantissa", np.int64, ((bits + 2) // 64,))])
