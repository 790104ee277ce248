"""Deciding most comparisons of a large game at once, from proved bounds held in doubles."""

from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq, mpz

from exactprob.linear import masks
from exactprob.linear.intervals import UndecidedError
from exactprob.linear.large_graphs import Array, marks
from exactprob.linear.masks import Mask
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.methods.enclosure import Encloser, Enclosure
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.kernels import doubles
from exactprob.play.kernels.running import Doubles
from exactprob.play.objective import Objective
from exactprob.play.suggestion import as_doubles
from exactprob.simulation.estimates import as_float

_BITS = 56  # of the values, below the largest gain
_SHORT_BITS = 32
_RANGE = 10**100  # gains within it, and its inverse, keep every double far from overflow


class Estimate(NamedTuple):
    """Each state's true value is within its error of its value here."""

    values: Array
    errors: Array

    def copied_values(self) -> Doubles:
        return array("d", self.values.tobytes())


class Screen(NamedTuple):
    """The advantage of `choices[i]` is within `radii[i]` of `middles[i]`."""

    choices: Array
    middles: Array
    radii: Array

    def better(self) -> dict[int, float]:
        is_better = self.middles > self.radii
        return dict(zip(self.choices[is_better].tolist(), self.middles[is_better].tolist(), strict=True))

    def undecided(self) -> list[int]:
        found: list[int] = self.choices[abs(self.middles) <= self.radii].tolist()
        return found


def estimated(system: System, gains: Amounts) -> Estimate | None:
    if (found := enclosed(system, gains, _BITS)) is None:
        return None
    values = found.middles.astype(float) * as_float(found.unit)
    errors = found.durations * as_float(found.slack) + abs(values) * 2.0**-51
    return Estimate(values, errors) if max(abs(values).max(), errors.max()) < 1e140 else None


def enclosed(system: System, gains: Amounts, bits: int) -> Enclosure | None:
    """Bounds for all states, to that many bits below the largest gain. None where doubles fail."""
    middles, durations = np.zeros(system.size, object), np.zeros(system.size, np.int64)
    amounts: Sequence[mpq] = gains.table
    largest = max(map(abs, amounts))
    if largest and not mpq(1, _RANGE) < largest < _RANGE:
        return None
    plan = system.plan(masks.everything(system.size), gains.support)
    if not plan.size:
        return Enclosure(middles, mpq(1), durations, mpq(0))
    whole, radius, scale = _whole(amounts, largest, 2 * bits)
    longest = max(map(abs, whole)).bit_length()
    by_row = np.array(whole, np.int64 if longest < 62 else object)[np.asarray(plan.by_row(gains.ids))]
    try:
        found = plan.once(Encloser).enclose(by_row, radius, np.arange(plan.size), bits - longest)
    except UndecidedError:
        return None
    middles[np.asarray(plan.states)], durations[np.asarray(plan.states)] = found.middles, found.durations
    unit = found.unit / scale
    # So neither a middle nor the unit leaves the range of doubles.
    is_moderate = unit * _RANGE**2 > 1 and unit * _RANGE**2 > largest
    return Enclosure(middles, unit, durations, found.slack / scale) if is_moderate else None


def rivals(usable: Mask, strategy: Indices) -> Array:
    """The usable choices that the strategy does not take."""
    is_rival = marks(usable).copy()
    is_rival[np.asarray(strategy)] = False
    return np.flatnonzero(is_rival)


def screened(arena: Arena, objective: Objective, estimate: Estimate, choices: Array) -> Screen:
    model, screen = arena.model, Screen(choices, np.zeros(len(choices)), np.zeros(len(choices)))
    arena.kernel(doubles.bound_advantages)(
        model.first_move, model.targets, model.chance_ids, as_doubles(model.chances),
        objective.gain_ids, as_doubles(objective.amounts), arena.choosers, arena.owners, choices,
        *estimate, screen.middles, screen.radii,
    )  # fmt: skip
    return screen


def _whole(amounts: Sequence[mpq], largest: mpq, bits: int) -> tuple[list[int], int, mpq]:
    """Integers, a radius and a scale such that each amount times the scale is that near to its integer."""
    denominators = {amount.denominator for amount in amounts}
    if len(denominators) < _SHORT_BITS and (multiple := common_multiple(denominators)) < 2**_SHORT_BITS:
        return [int(amount * multiple) for amount in amounts], 0, mpq(multiple)
    scale = mpq(mpz(1) << (bits + largest.denominator.bit_length()), mpz(1) << largest.numerator.bit_length())
    return [int(amount * scale) for amount in amounts], 1, scale
