"""Hidden states, through which ranges share their work. Importing this module loads NumPy.

All ranges are slices of one list of members. Each is cut at a pivot into a suffix, which ends there, and a
prefix, which begins there. A suffix draws its first member or else the rest, and a prefix its last or else
the rest, so all those at one pivot form two chains. As in a disjoint sparse table, the pivot is the roundest
position inside. Sliding windows then need O(n) hidden states, and any ranges O(n log n).
"""

from array import array
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from exactprob.base.arrays import Array, indices, row_of_entries
from exactprob.base.errors import LimitError
from exactprob.model.columns import distinct_pairs, extended
from exactprob.model.model import Hidden, Indices, Model, ModelBuilder
from exactprob.model.states import State

_MOST_STATES_PER_SHARER = 4


def with_hidden_states(model: Model, ranges: Indices, links: Indices, max_moves: int) -> Model:
    """From a model whose negative targets are ranges, as a `RangeLog` has them."""
    shown = len(model.states)
    fields, firsts, widths = np.asarray(ranges).reshape(-1, 3).T
    members, begins = _lined_up(np.asarray(links).reshape(-1, 3), fields, firsts, shown)
    kept, range_ids = distinct_pairs(begins, widths)
    begins, ends = begins[kept], begins[kept] + widths[kept]
    pivots = _pivots(begins, ends)
    is_cut = (begins < pivots) & (pivots < ends)
    suffixes = _Chains(members, pivots, pivots - begins, -1, shown)
    prefixes = _Chains(members, pivots, ends - pivots, 1, suffixes.end)
    count = prefixes.end + int(is_cut.sum()) - shown
    if len(model.targets) + 2 * count >= min(15 * max_moves, 2**31):
        raise LimitError(f"the game's ranges need {2 * count:,} moves, which is too many; raise max_states")
    drawing = np.where(begins < pivots, suffixes.of_ranges, prefixes.of_ranges)
    drawing[is_cut] = np.arange(prefixes.end, shown + count)

    (left, left_spans), (right, right_spans) = suffixes.states(), prefixes.states()
    cut = np.stack([suffixes.of_ranges[is_cut], prefixes.of_ranges[is_cut]], 1)
    spans = np.concatenate([left_spans, right_spans, np.stack([begins, ends - begins], 1)[is_cut]])
    lengths = spans[: prefixes.end - shown, 1]
    chances, ids = _chances(model, lengths, (pivots - begins)[is_cut], (ends - pivots)[is_cut])

    targets = np.concatenate([model.targets, left.ravel(), right.ravel(), cut.ravel()], dtype=np.int32)
    is_range = targets < 0
    targets[is_range] = drawing[range_ids[~targets[is_range]]]
    steps = np.arange(1, count + 1, dtype=np.int32)
    return replace(
        model,
        states=_Padded(model.states, shown + count),
        first_choice=model.first_choice + indices(model.first_choice[-1] + steps),
        first_move=model.first_move + indices(model.first_move[-1] + 2 * steps),
        targets=indices(targets),
        chance_ids=model.chance_ids + indices(ids.ravel()),
        chances=chances,
        choosers=model.choosers and model.choosers + bytes(count),
        choice_names=[*model.choice_names, *repeat(None, count)] if model.choosers else (),
        hidden=Hidden(model.states, indices(members), indices(spans[:, 0]), indices(spans[:, 1]), max_moves),
    )


def without_hidden_states(model: Model) -> Model:
    hidden, shown, builder = model.hidden, model.shown, ModelBuilder()
    assert hidden is not None
    choices, own = model.first_choice[shown], np.arange(shown, dtype=np.int32)
    first = np.asarray(model.first_move)[: choices + 1]
    targets, ids = np.asarray(model.targets)[: first[-1]], np.asarray(model.chance_ids)[: first[-1]]
    widths = np.append(np.ones_like(own), hidden.widths)[targets]  # a shown state is a range of one
    bounds = np.append(0, np.cumsum(widths))
    if bounds[-1] > hidden.max_moves:
        raise LimitError(
            f"this needs each Between written out, which makes {bounds[-1]:,} moves, over the limit of "
            f"{hidden.max_moves:,}; ask for chances, endings, mean steps or rewards by state, "
            "or raise max_states"
        )
    shifts = (np.append(own, shown + np.asarray(hidden.begins))[targets] - bounds[:-1]).astype(np.int32)
    places = np.repeat(shifts, widths) + np.arange(bounds[-1], dtype=np.int32)
    members = np.append(own, hidden.members)[places]
    kept, kinds = distinct_pairs(ids, widths)
    shares = [builder.chance_id(model.chances[ids[move]] / int(widths[move])) for move in kept]
    first, reached = bounds[first], indices(members)
    chance_ids = indices(np.repeat(np.array(shares, np.int32)[kinds], widths))
    if np.diff(np.sort(row_of_entries(first) * np.int64(shown) + members)).all():
        builder.add_tidy_choices(indices(first[1:]), reached, chance_ids)
    else:  # some choice's ranges overlap
        for begin, end in pairwise(first.tolist()):
            builder.add_choice(reached[begin:end], chance_ids[begin:end])
    reward = model.default_reward
    return replace(
        builder.moves_of(model),
        states=model.shown_states,
        first_choice=model.first_choice[: shown + 1],
        choosers=model.choosers[:shown],
        choice_names=model.choice_names[:choices],
        default_reward=reward and replace(reward, by_state=dict(reward.by_state)),
        hidden=None,
    )


def _lined_up(links: Array, fields: Array, firsts: Array, size: int) -> tuple[Array, Array]:
    """The members, with neighbours side by side, and where each range begins among them."""
    members, begins = array("i"), np.empty(len(firsts), np.int32)
    for field in np.flatnonzero(np.bincount(fields)):
        _, sources, successors = links[links[:, 0] == field].T
        following, offset = np.full(size, -1, np.int32), len(members)
        following[sources] = successors
        is_head = following >= 0
        is_head[successors] = False
        after = following.data
        for state in np.flatnonzero(is_head).tolist():
            while state >= 0:
                members.append(state)
                state = after[state]
        positions = np.empty(size, np.int32)
        positions[np.asarray(members[offset:])] = np.arange(offset, len(members))
        begins[fields == field] = positions[firsts[fields == field]]
    return np.asarray(members), begins


def _pivots(begins: Array, ends: Array) -> Array:
    """Ranges with a common end need no cut, if there are enough of them to fill one chain."""
    levels = np.frexp(begins ^ (ends - 1))[1] - 1
    pivots: Array = (ends - 1) >> levels << levels
    for shared in (begins, ends):
        is_short = ends - begins <= _MOST_STATES_PER_SHARER * (np.bincount(shared)[shared] - 1)
        pivots = np.where(is_short, shared, pivots)
    return pivots


class _Chains:
    """At each pivot, a state for each length from 2 up that draws from so many members on one side of it."""

    def __init__(self, members: Array, pivots: Array, lengths: Array, side: int, first: int) -> None:
        self.members, self.side, self.first = members, side, first
        self.counts = np.zeros(len(members) + 1, np.int32)
        np.maximum.at(self.counts, pivots, lengths - 1)
        self.starts = first + np.cumsum(self.counts) - self.counts
        self.end = first + int(self.counts.sum())
        self.of_ranges = self._state(pivots, lengths)

    def states(self) -> tuple[Array, Array]:
        """For each, its farthest member and the state for the rest; and where it begins, with its length."""
        pivots = np.repeat(np.arange(len(self.counts), dtype=np.int32), self.counts)
        lengths = (np.arange(self.first, self.end) - self.starts[pivots] + 2).astype(np.int32)
        targets = np.stack([self._member(pivots, lengths), self._state(pivots, lengths - 1)], 1)
        return targets, np.stack([pivots if self.side > 0 else pivots - lengths, lengths], 1)

    def _member(self, pivots: Array, distances: Array) -> Array:
        return self.members.take(pivots + distances - 1 if self.side > 0 else pivots - distances, mode="clip")

    def _state(self, pivots: Array, lengths: Array) -> Array:
        found = np.where(lengths == 1, self._member(pivots, lengths), self.starts[pivots] + lengths - 2)
        return found.astype(np.int32)


def _chances(model: Model, lengths: Array, lefts: Array, rights: Array) -> tuple[Sequence[Any], Array]:
    """The table, and the ids of both moves of each state in a chain and then of each that cuts a range."""
    rests = np.arange(1, lengths.max(initial=1))
    lefts, rights = np.append(np.ones_like(rests), lefts), np.append(rests, rights)
    shares = np.stack([lefts, rights], 1).astype(np.int64)
    table, ids = extended(model.chances, shares.ravel(), np.repeat(shares.sum(1), 2))
    ids = ids.reshape(-1, 2)
    return table, np.concatenate([ids[lengths - 2], ids[len(rests) :]])


class _Padded(Sequence[State]):
    """The states, and then a placeholder for each hidden one."""

    def __init__(self, states: Sequence[State], size: int) -> None:
        self._states, self._size = states, size

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: Any) -> Any:
        number = range(self._size)[index]
        if isinstance(number, range):
            return list(map(self.__getitem__, number))
        return self._states[number] if number < len(self._states) else ...

    def __iter__(self) -> Iterator[State]:
        return chain(self._states, repeat(..., self._size - len(self._states)))
