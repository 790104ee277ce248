"""Deciding most comparisons of a large game at once, from proved bounds held in doubles."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.arrays import Array, marks
from exactprob.linear.masks import Mask
from exactprob.linear.methods.enclosure import Enclosure
from exactprob.linear.vectors import Amounts
from exactprob.model.model import Indices
from exactprob.play.arena import Arena
from exactprob.play.enclosing import Screen, largest_gain
from exactprob.play.kernels import doubles
from exactprob.play.objective import Objective
from exactprob.simulation.estimates import as_float

_BITS = (56, 160)  # of the values, below the largest gain
_SHARP = 2.0**-40
_RANGE = 10**100  # gains within it, and its inverse, keep every double far from overflow


class FloatBounds(NamedTuple):
    """Each state's true value is within its error of its value here."""

    values: Array
    errors: Array


def estimated(enclosure: Callable[[int], Enclosure | None], gains: Amounts) -> FloatBounds | None:
    """The bounds are absolute, so a game with some very small values gets more bits."""
    estimate, largest = None, largest_gain(gains)
    for bits in _BITS if mpq(1, _RANGE) < largest < _RANGE else ():
        found = enclosure(bits)
        if found is None or max(1 / found.unit, found.slack, abs(found.middles).max()) > _RANGE**3:
            break  # one of them would be no double
        values = found.middles.astype(float) * as_float(found.unit)
        errors = found.durations * as_float(found.slack)
        if max(abs(values).max(), errors.max()) >= 1e140:
            break
        estimate = FloatBounds(values, errors + abs(values) * 2.0**-51)
        if np.all(errors <= abs(values) * _SHARP):
            break
    return estimate


def rivals(usable: Mask, policy: Indices) -> Array:
    """The usable choices that the policy does not take."""
    is_rival = marks(usable).copy()
    is_rival[np.asarray(policy)] = False
    return np.flatnonzero(is_rival)


def screened(arena: Arena, objective: Objective, estimate: FloatBounds, choices: Array) -> Screen:
    model, screen = arena.model, Screen(choices, np.zeros(len(choices)), np.zeros(len(choices)))
    arena.kernel(doubles.bound_advantages)(
        model.first_move, model.targets, model.chance_ids, arena.float_chances,
        objective.gain_ids, objective.float_amounts, arena.choosers, arena.owners, choices,
        *estimate, screen.middles, screen.radii,
    )  # fmt: skip
    return screen
