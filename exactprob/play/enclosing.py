"""Proved bounds of any precision on all of a policy's values at once, held in arrays of integers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from gmpy2 import mpq, mpz

from exactprob.arrays import Array
from exactprob.linear import masks
from exactprob.linear.intervals import UndecidedError
from exactprob.linear.methods.elimination import common_multiple
from exactprob.linear.methods.enclosure import Encloser, Enclosure
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.model.model import MINIMIZER, Model

if TYPE_CHECKING:
    from exactprob.play.evaluation import Evaluation

_SHORT_BITS = 32


def _largest_gain(gains: Amounts) -> mpq:
    """The size that bits are counted from. It is 1 if there is no gain."""
    amounts: Sequence[mpq] = gains.table
    return max(map(abs, amounts)) or mpq(1)


def enclosed(system: System, gains: Amounts, bits: int) -> Enclosure | None:
    """Bounds by state, to that many bits below the largest gain. None where doubles fail."""
    middles, durations = np.zeros(system.size, object), np.zeros(system.size, np.int64)
    plan = system.plan(masks.everything(system.size), gains.support)
    if not plan.size:
        return Enclosure(middles, mpq(1), durations, mpq(0))
    integers, radius, scale = _as_integers(gains.table, _largest_gain(gains), 2 * bits)
    longest = max(map(abs, integers)).bit_length()
    by_row = np.array(integers, np.int64 if longest < 62 else object)[np.asarray(plan.by_row(gains.ids))]
    try:
        found = plan.once(Encloser).enclose(by_row, radius, np.arange(plan.size), bits - longest)
    except UndecidedError:
        return None
    middles[np.asarray(plan.states)], durations[np.asarray(plan.states)] = found.middles, found.durations
    return Enclosure(middles, found.unit / scale, durations, found.slack / scale)


def moves_of(model: Model, choices: Array) -> tuple[Array, Array]:
    """The moves of all the choices in a row, and where those of each begin."""
    first = np.asarray(model.first_move)
    counts = first[choices + 1] - first[choices]
    begins = np.cumsum(counts) - counts
    return np.arange(counts.sum()) + np.repeat(first[choices] - begins, counts), begins


def integer_advantages(
    evaluation: "Evaluation", found: Enclosure, choices: Array, bits: int
) -> tuple[Array, Array, mpq]:
    """Their middles and radii in integers, and the unit of both."""
    arena, objective, model = evaluation.arena, evaluation.objective, evaluation.arena.model
    owners = np.asarray(arena.owners)[choices]
    moves, begins = moves_of(model, choices)
    targets, ids = np.asarray(model.targets)[moves], np.asarray(model.chance_ids)[moves]
    unit = found.unit / (mpz(1) << bits)  # so fine that rounding each term down loses nothing that matters
    numerators = np.array([int(chance.numerator) << bits for chance in model.chances], object)
    denominators = np.array([int(chance.denominator) for chance in model.chances], object)
    gains = np.array([int(amount / unit) for amount in objective.amounts], object)
    totals = np.add.reduceat(found.middles[targets] * numerators[ids] // denominators[ids], begins)
    totals += gains[np.asarray(objective.gain_ids)[choices]] - (found.middles[owners] << bits)
    totals[np.frombuffer(arena.choosers, np.uint8)[owners] == MINIMIZER] *= -1
    durations = found.durations[owners] + np.maximum.reduceat(found.durations[targets], begins)
    radii = durations.astype(object) * (int(found.slack / unit) + 1) + (
        np.diff(begins, append=len(moves)) + 1
    )
    return totals, radii, unit


def _as_integers(amounts: Sequence[mpq], largest: mpq, bits: int) -> tuple[list[int], int, mpq]:
    """Integers, a radius and a scale such that each amount times the scale is that near to its integer."""
    denominators = {amount.denominator for amount in amounts}
    if len(denominators) < _SHORT_BITS and (multiple := common_multiple(denominators)) < 2**_SHORT_BITS:
        return [int(amount * multiple) for amount in amounts], 0, mpq(multiple)
    scale = mpq(mpz(1) << (bits + largest.denominator.bit_length()), mpz(1) << largest.numerator.bit_length())
    return [int(amount * scale) for amount in amounts], 1, scale
