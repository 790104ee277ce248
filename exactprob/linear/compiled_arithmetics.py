"""Substituting and stepping in compiled arithmetics: residues under 2^63, and bounds of a few words."""

import inspect
import zlib
from array import array
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, cached_property
from types import ModuleType

import numpy as np
from gmpy2 import mpfr, mpq

from exactprob.base.arrays import Array, kernel_arguments
from exactprob.base.running import prepared
from exactprob.linear import substitution
from exactprob.linear.fractions import in_words
from exactprob.linear.kernels import residues
from exactprob.linear.kernels import rounded as floating
from exactprob.linear.substitution import Kernels, Modulo, Numbers, Rounding, Setting
from exactprob.linear.system import System
from exactprob.linear.walks import Position, Walk
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything
from exactprob.model.model import Indices
from exactprob.numbers.fields import Scalar

_DOUBLE_ROUNDING = 2.0**-50  # above what four conversions and the sums of numbers up to 1 can lose


def _compiled(module: ModuleType) -> tuple[Kernels, Callable[..., None], Callable[..., None]]:
    """The kernels of substitution and those of a walk, on the module's operations."""
    load, store, fma, magnitude = module.load, module.store, module.fma, module.magnitude
    version = zlib.crc32(inspect.getsource(module).encode())

    def follow(
        first: Indices, columns: Indices, ids: Indices, chances: Numbers, ones: Numbers, totalled: Mask,
        least: int, setting: Setting, spread: Numbers, following: Numbers, totals: Numbers, steps: int,
    ) -> None:  # fmt: skip
        """Take steps from `spread`, adding what they leave to `totals`. Amounts up to `least` are dropped."""
        zero, one, _ = load(chances, 0), load(ones, 0), version
        for _ in range(steps):
            is_alive = False
            for state in range(len(totalled)):
                amount = load(spread, state)
                if magnitude(amount) > least:
                    is_alive = True
                    if totalled[state]:
                        store(totals, state, fma(one, amount, load(totals, state), setting))
                    for entry in range(first[state], first[state + 1]):
                        target, chance = columns[entry], load(chances, ids[entry])
                        store(following, target, fma(chance, amount, load(following, target), setting))
            for state in range(len(totalled)):
                store(spread, state, load(following, state))
                store(following, state, zero)
            if not is_alive:
                break

    def add_up(states: Indices, numbers: Numbers, ones: Numbers, setting: Setting, total: Numbers) -> None:
        _ = version
        for state in states:
            store(total, 0, fma(load(ones, 0), load(numbers, state), load(total, 0), setting))

    plain = substitution.kernels_for(load, store, fma, module.geometric_sum, magnitude, version)
    kernels = Kernels(prepared(plain.solve, True), prepared(plain.add_products, True))
    return kernels, prepared(follow, True), prepared(add_up, True)


class CompiledModulo(Modulo):
    """In Montgomery's form."""

    kernels, follow, add_up = _compiled(residues)

    @cached_property
    def setting(self) -> Setting:
        return residues.modulus_of(self.prime)

    def zeros(self, count: int) -> Numbers:
        return np.zeros(count, np.int64)

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        words = in_words(table) or (np.array(super().embedded(table, sign)), np.ones(len(table), np.int64))
        found = self.zeros(len(table))
        if not residues.quotients(*words, self.setting, found):
            raise substitution.UnsuitedError
        return found

    def residue(self, numbers: Numbers, place: int) -> int:
        return int(numbers.item(place)) * self._unit % self.prime

    def converted(self, table: Sequence[mpq]) -> Numbers:
        return self.embedded(table, 0)

    def integers(self, numbers: Numbers, _bits: int = 0) -> Array:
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

    kernels, follow, add_up = _compiled(floating)

    @property
    def setting(self) -> Setting:
        return self.up

    def zeros(self, count: int) -> Numbers:
        return np.zeros(count, _record(self.bits))

    def embedded(self, table: Sequence[mpq], sign: int) -> Numbers | None:
        found = self.zeros(len(table))
        if words := in_words(table):
            numerators = np.maximum(0, words[0] * sign)
            if not numerators.any():
                return None
            if floating.quotients(numerators, words[1], self.up, found):
                return found
        return self.converted(part) if (part := substitution.part_of_sign(table, sign)) else None

    def converted(self, table: Sequence[mpq]) -> Numbers:
        """Each rounded once, by MPFR."""
        context = Rounding(self.bits, self.up).setting[0]
        packed = (self._packed(mpfr(number, self.bits, context)) for number in table)
        return np.frombuffer(bytearray().join(packed), _record(self.bits))

    def integers(self, numbers: Numbers, bits: int) -> Array:
        """Times 2^bits, rounded down. That must leave each under 2^self.bits."""
        found = np.zeros(len(numbers), object)
        for place in np.flatnonzero(numbers["exponent"]).tolist():
            mantissa, power = self.read(numbers, place)
            found[place] = mantissa >> -power - bits
        return found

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


class CompiledWalk(Walk[Scalar]):
    """The plain walk's raw numbers are the arithmetic's times 2^bits. Amounts under one unit are dropped."""

    def __init__(
        self, plain: Walk[Scalar], arithmetic: CompiledModulo | CompiledRounding, bits: int = 0
    ) -> None:
        super().__init__(plain.spec)
        spec, self.plain, self.arithmetic, self.bits = plain.spec, plain, arithmetic, bits
        system, self._states = spec.system, np.asarray(spec.states)

        def placed(count: int, values: Mapping[int, mpq]) -> Numbers:
            numbers = arithmetic.zeros(count)
            if values:
                numbers[list(values)] = arithmetic.converted(list(values.values()))
            return numbers

        self._ones, least = placed(1, {0: mpq(1)}), floating.BIAS - bits if bits else 0
        self._spread, self._totals = placed(system.size, spec.initial), arithmetic.zeros(system.size)
        # Viewed once, since a recurrence takes its steps one by one.
        *rows, totalled = kernel_arguments([*system.rows, spec.totalled])
        self._arguments = (
            *rows, placed(len(system.coefficients), spec.coefficients), self._ones, totalled,
            least, arithmetic.setting, self._spread, arithmetic.zeros(system.size), self._totals,
        )  # fmt: skip

    def advance(self, steps: int) -> None:
        type(self.arithmetic).follow(*self._arguments, steps)

    def position(self) -> Position[Scalar]:
        return self.plain.placed(self.vector(), self._raw(self._totals[self._states]))

    def sum_over(self, states: Collection[int]) -> Scalar:
        total, setting = self.arithmetic.zeros(1), self.arithmetic.setting
        type(self.arithmetic).add_up(array("i", states), self._spread, self._ones, setting, total)
        return self.plain.decoded(self._raw(total)[0], len(states))

    def vector(self) -> list[int]:
        return self._raw(self._spread[self._states])

    def _raw(self, numbers: Numbers) -> list[int]:
        return list(self.arithmetic.integers(numbers, self.bits).tolist())


def floating_bounds(system: System, gains: Column) -> tuple[Array, Array, Array] | None:
    """State s has a value within `errors[s] * 2^e` of `values[s] * 2^e`, where e is `exponents[s]`.

    2^e is near the solution for the gains' absolute values. A value that is surely 0 has 0 in all three.
    None if the components fill in too much, or play lasts too long for 126 bits.
    """
    down, up = CompiledRounding(126, False), CompiledRounding(126, True)
    try:
        parts = substitution.substituted(system, gains, everything(system.size), (down, up))
    except ZeroDivisionError:
        return None
    signs = [sign for sign in up.signs if parts[up, sign] is not None]
    values, errors, exponents = np.zeros(system.size), np.zeros(system.size), np.zeros(system.size, np.int64)
    for sign in signs:
        np.maximum(exponents, parts[up, sign]["exponent"], out=exponents)
    for sign in signs:
        low, high = (_as_doubles(parts[way, sign], exponents) for way in (down, up))
        values += sign * low
        errors += high - low
    is_nonzero = exponents > 0
    errors += _DOUBLE_ROUNDING * is_nonzero
    return values, errors, (exponents - floating.BIAS) * is_nonzero


def _as_doubles(numbers: Array, exponents: Array) -> Array:
    shifts = np.maximum(numbers["exponent"] - exponents - 62, -2000).astype(np.int32)
    with np.errstate(under="ignore"):
        return np.asarray(np.ldexp(numbers["mantissa"][:, -1].astype(float), shifts))
