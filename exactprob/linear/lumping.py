"""Exact lumping by probabilistic bisimulation: bisimilar rows have one value, so one is solved for all.

Hashes suggest the classes. They count only if each row has the gain of its class, and the same coefficients
into the same classes. A solution for the classes then solves every row, and there is only one solution.
"""

from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np

from exactprob.base.arrays import Array, indices, row_of_entries
from exactprob.linear.system import Plan, System
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, mask_of
from exactprob.model.model import ModelBuilder

_ROUNDS_PER_COUNT = 4
_MOST_ROUNDS = 96  # all of them cost about a quarter of what solving a row does
_LEAST_SHRINKAGE = 1.3  # rows for each class


class Lumped(NamedTuple):
    """What is to be solved, with a state for each class of bisimilar states."""

    plan: Plan
    gains: Column
    wanted: Mask
    class_of: Callable[[int], int]


def lumped(plan: Plan, amounts: Column, wanted: Mask) -> Lumped | None:
    """None unless lumping is found quickly, and pays."""
    first, columns, ids = map(np.asarray, plan.rows)
    loops, gains = np.asarray(plan.loops), np.asarray(plan.by_row(amounts.ids))
    hashes = _stable_hashes(first, columns, ids, loops, gains)
    if hashes is None:
        return None
    _, members, classes = np.unique(hashes, return_index=True, return_inverse=True)
    if not _is_bisimulation(plan, gains, members[classes]):
        return None

    builder, targets = ModelBuilder(), indices(classes[columns])
    used = np.flatnonzero(np.bincount(np.concatenate([ids, loops]))).tolist()
    new_ids = {number: builder.chance_id(plan.coefficients[number]) for number in used}
    for state, row in enumerate(members.tolist()):
        own = slice(plan.rows.first[row], plan.rows.first[row + 1])
        chances = [new_ids[number] for number in (*plan.rows.ids[own], plan.loops[row])]
        builder.add_choice([*targets[own], state], chances)
    system = System(builder.first_move, builder.targets, builder.chance_ids, builder.chances)
    own_gains = Column(indices(gains[members]), amounts.table)
    own_wanted = mask_of(system.size, compress(classes.tolist(), plan.by_row(wanted)))
    own_plan = system.plan(own_wanted, own_gains.support)
    return Lumped(own_plan, own_gains, own_wanted, lambda state: classes.item(plan.positions[state]))


def _is_bisimulation(plan: Plan, gains: Array, representatives: Array) -> bool:
    """Whether each row has its representative's gain and loop, and its coefficients into each class."""
    first, columns, ids = map(np.asarray, plan.rows)
    if any(np.any(part != part[representatives]) for part in (gains, np.asarray(plan.loops), np.diff(first))):
        return False
    owners = row_of_entries(first)
    entries = representatives[columns].astype(np.int64) * len(plan.coefficients) + ids
    entries = entries[np.lexsort((entries, owners))]
    counterparts = np.arange(len(entries)) + (first[representatives] - first[:-1])[owners]
    return np.array_equal(entries, entries[counterparts])


def _stable_hashes(first: Array, columns: Array, ids: Array, loops: Array, gains: Array) -> Array | None:
    """Partition refinement: each round splits the rows that differ one move later, until no class splits."""
    hashes, factors = _mixed(_mixed(gains.astype(np.uint64)) + loops.astype(np.uint64)), _mixed(ids)
    sums, count = np.zeros(len(columns) + 1, np.uint64), 0
    for _ in range(_MOST_ROUNDS // _ROUNDS_PER_COUNT):
        for _ in range(_ROUNDS_PER_COUNT):
            np.cumsum(factors * hashes[columns], out=sums[1:])
            hashes = _mixed(hashes + np.diff(sums[first]))
        count, before = 1 + int(np.count_nonzero(np.diff(np.sort(hashes)))), count
        if count * _LEAST_SHRINKAGE > len(hashes):
            return None
        if count == before:
            return hashes
    return None


def _mixed(numbers: Array) -> Array:
    words = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed: Array = words ^ words >> np.uint64(29)
    return mixed
