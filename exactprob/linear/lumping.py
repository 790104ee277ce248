"""Exact lumping by probabilistic bisimulation: bisimilar rows have one value, so one is solved for all.

Hashes suggest the classes. They count only if each row has the gain of its class, and the same coefficients
into the same classes. A solution for the classes then solves every row, and there is only one solution.
"""

import numpy as np

from exactprob.base.arrays import Array, indices, row_of_entries
from exactprob.linear.system import Gains, Plan, System
from exactprob.model.columns import Column
from exactprob.model.masks import Mask, everything, mask_of
from exactprob.model.model import ModelBuilder
from exactprob.numbers.formulas import Exact

_ROUNDS_PER_COUNT = 4
_MOST_ROUNDS = 96  # all of them cost about a quarter of what solving a row does
_LEAST_SHRINKAGE = 1.3  # rows for each class


def lumped(plan: Plan, amounts: Gains[Exact], wanted: Mask) -> tuple[Plan, Mask] | None:
    """A plan whose bisimilar states share the row of one of them, and which of those are wanted.

    None unless lumping is found quickly, and pays.
    """
    if not isinstance(amounts, Column):
        amounts = Column.of(len(wanted), {state: amounts[state] for state in plan.states})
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
    shared = system.plan(everything(system.size), everything(system.size))
    states = np.asarray(plan.states)[members]
    shared.kept, shared.states = plan.kept, indices(states[shared.states])
    shared.positions = indices(np.asarray(shared.positions)[classes][plan.positions])
    return shared, mask_of(len(wanted), states[classes[np.flatnonzero(plan.by_row(wanted))]].tolist())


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
