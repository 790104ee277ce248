"""A system's whole solution in arrays, for callers whose own loops are compiled."""

from typing import NamedTuple

import numpy as np

from exactprob.base.arrays import Array
from exactprob.linear.compiled_arithmetics import CompiledRounding
from exactprob.linear.graphs import kernels_past
from exactprob.linear.kernels.rounded import BIAS
from exactprob.linear.short_domains import Residues
from exactprob.linear.substitution import UnsuitedError, substituted
from exactprob.linear.system import System
from exactprob.model import masks
from exactprob.model.columns import Column

_BITS = 126
_ROUNDING = 2.0**-50  # above what four conversions and the sums of numbers up to 1 can lose


class FloatingBounds(NamedTuple):
    """State s has a value within `errors[s] * 2^e` of `values[s] * 2^e`, where e is `exponents[s]`.

    2^e is near the solution for the gains' absolute values. A value that is surely 0 has 0 in all three.
    """

    values: Array
    errors: Array
    exponents: Array


def floating_bounds(system: System, gains: Column) -> FloatingBounds | None:
    """None if the components fill in too much, or play lasts too long for the precision."""
    down, up = CompiledRounding(_BITS, False), CompiledRounding(_BITS, True)
    try:
        with kernels_past(0):
            parts = substituted(system.plan(masks.everything(system.size), gains.support), gains, (down, up))
    except (UnsuitedError, ZeroDivisionError):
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
    return FloatingBounds(values, errors + _ROUNDING * is_nonzero, (exponents - BIAS) * is_nonzero)


def residues_by_state(system: System, gains: Column, prime: int) -> Array | None:
    """For an odd prime under 2^63. None if it divides a divisor."""
    try:
        with kernels_past(0):
            plan = system.plan(masks.everything(system.size), gains.support)
            found: Array = Residues(prime).in_array(plan, gains)
    except ZeroDivisionError:
        return None
    return found


def _as_doubles(numbers: Array, exponents: Array) -> Array:
    shifts = np.maximum(numbers["exponent"] - exponents - 62, -2000).astype(np.int32)
    with np.errstate(under="ignore"):
        doubles: Array = np.ldexp(numbers["mantissa"][:, -1].astype(float), shifts)
    return doubles
