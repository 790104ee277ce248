"""Deciding most comparisons of a large game at once, from proved bounds held in doubles."""

from typing import NamedTuple

import numpy as np
from gmpy2 import mpq

from exactprob.arrays import Array, indices, marks
from exactprob.linear.by_state import floating_bounds
from exactprob.linear.masks import Mask
from exactprob.linear.vectors import Amounts
from exactprob.model.model import Indices
from exactprob.play.doubles import split
from exactprob.play.evaluation import Evaluation
from exactprob.play.kernels import bellman

_BITS = (56, 160)  # of the values, below the largest gain
_SHARP = 2.0**-40
_LARGEST = 2**900  # in units; a larger middle or radius might be no double
_MOST_SHIFTS = 4


class FloatBounds(NamedTuple):
    """The i-th number, divided by 2^exponents[i], is within `radii[i]` of `middles[i]`."""

    middles: Array
    radii: Array
    exponents: Array


def estimated(evaluation: Evaluation) -> FloatBounds | None:
    """The values by state. Where the bounds can only be absolute, very small values get more bits."""
    if (floating := floating_bounds(evaluation.system, evaluation.gains)) is not None:
        return _normalised(*floating)
    estimate = None
    for bits in _BITS:
        found = evaluation.enclosure(bits)
        if found is None or max(found.slack / found.unit, abs(found.middles).max()) > _LARGEST:
            break
        unit, exponent = split(found.unit)
        middles = found.middles.astype(float) * unit
        # The slack is rounded up to whole units, so that it cannot underflow.
        radii = found.durations * float(-int(-found.slack // found.unit))
        estimate = _normalised(middles, radii + abs(middles) * 2.0**-51, exponent)
        if np.all(radii <= abs(middles) * _SHARP):
            break
    return estimate


def shifts(evaluation: Evaluation) -> list[mpq]:
    """Payoffs that values may be very near to. A discount keeps all values away from them."""
    regions, objective = evaluation.regions, evaluation.objective
    if objective.horizon.discount is not None:
        return []
    used = np.flatnonzero(np.bincount(np.asarray(regions.settled_ids)[~marks(regions.open)])).tolist()
    amounts = [objective.amounts[number] for number in used]
    return [each for each in (amounts if len(used) <= _MOST_SHIFTS else [min(amounts), max(amounts)]) if each]


def shifted(evaluation: Evaluation, shift: mpq) -> FloatBounds | None:
    """The values less the shift. They have the same advantages, and show what 1 - 10^-400 hides."""
    ids, table = np.array(evaluation.gains.ids), evaluation.gains.table
    is_settled = ~marks(evaluation.regions.open)
    used, places = np.unique(ids[is_settled], return_inverse=True)
    lowered = [table[number] - shift for number in used.tolist()]
    ids[is_settled] = np.where(list(map(bool, lowered)), len(table) + np.arange(len(used)), 0)[places]
    gains = Amounts(indices(ids), [*table, *lowered], (ids != 0).tobytes())
    found = floating_bounds(evaluation.system, gains)
    return None if found is None else _normalised(*found)


def rivals(usable: Mask, policy: Indices) -> Array:
    """The usable choices that the policy does not take."""
    is_rival = marks(usable).copy()
    is_rival[np.asarray(policy)] = False
    return np.flatnonzero(is_rival)


def screened(evaluation: Evaluation, estimate: FloatBounds, choices: Array) -> FloatBounds:
    """The advantages of the choices."""
    arena, objective, model = evaluation.arena, evaluation.objective, evaluation.arena.model
    screen = FloatBounds(np.zeros(len(choices)), np.zeros(len(choices)), np.zeros(len(choices), np.int64))
    arena.kernel(bellman.enclose_advantages)(
        model.first_move, model.targets, model.chance_ids, arena.float_chances,
        objective.gain_ids, objective.float_amounts, arena.choosers, arena.owners, choices,
        *estimate, *screen,
    )  # fmt: skip
    return screen


def _normalised(middles: Array, radii: Array, exponents: Array | int) -> FloatBounds:
    """With no middle or radius past 1, and with the least exponent for an exact 0."""
    sizes, shifts = np.frexp(abs(middles) + radii)
    exponents = np.where(sizes == 0, bellman.LEAST_EXPONENT, shifts.astype(np.int64) + exponents)
    return FloatBounds(np.ldexp(middles, -shifts), np.ldexp(radii, -shifts), exponents)
