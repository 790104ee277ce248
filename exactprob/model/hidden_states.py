"""Hidden states, through which ranges share their work. Importing this module loads NumPy.

All ranges are slices of one list of members. Each is cut at a pivot into a suffix, which ends there, and a
prefix, which begins there. A suffix draws its first member or else the rest, and a prefix its last or else
the rest, so all those at one pivot form two chains. As in a disjoint sparse table, the pivot is the roundest
position inside. Sliding windows then need O(n) hidden states, and any ranges O(n log n).
"""

from array import array
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np
from gmpy2 import mpq

from exactprob.base.arrays import Array, indices, row_of_entries
from exactprob.base.errors import LimitError
from exactprob.model.columns import Amounts, Ratios, formulas_in, longest_denominator
from exactprob.model.model import Hidden, Indices, Model, ModelBuilder
from exactprob.numbers.formulas import Exact

_MOST_STATES_PER_SHARER = 4


def with_hidden_states(model: Model, ranges: Indices, links: Indices, max_moves: int) -> Model:
    """From a model whose negative targets are ranges, as a `RangeLog` has them."""
    shown = len(model.states)
    fields, firsts, widths = np.asarray(ranges).reshape(-1, 3).T
    members, begins = _lined_up(np.asarray(links).reshape(-1, 3), fields, firsts, shown)
    pivots = _pivots(begins, begins + widths)
    # At pivot p, chain 2p holds the suffixes and chain 2p + 1 the prefixes: one for each length from 2 up.
    chains = np.stack([2 * pivots, 2 * pivots + 1], 1)
    lengths = np.stack([pivots - begins, begins + widths - pivots], 1)
    counts, is_cut = np.zeros(2 * len(members) + 2, np.int32), lengths.all(1)
    np.maximum.at(counts, chains.ravel(), lengths.ravel() - 1)
    chained, shortest = int(counts.sum()), shown + np.cumsum(counts, dtype=np.int32) - counts
    count = chained + int(is_cut.sum())
    if len(model.targets) + 2 * count >= min(15 * max_moves, 2**31):
        raise LimitError(f"the game's ranges need {2 * count:,} moves, which is too many; raise max_states")

    def farthest(chains: Array, lengths: Array) -> Array:
        places: Array = chains // 2 + np.where(chains & 1, lengths - 1, -lengths)
        return members.take(places, mode="clip")

    def drawing(chains: Array, lengths: Array) -> Array:
        return np.where(lengths == 1, farthest(chains, lengths), shortest[chains] + lengths - 2)

    halves = drawing(chains, lengths)  # a range that is cut gets a state that draws one of its two halves
    wholes = np.where(lengths[:, 0], halves[:, 0], halves[:, 1])
    wholes[is_cut] = np.arange(shown + chained, shown + count)
    # A state of a chain draws its farthest member, or else goes to the next shorter one.
    own = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    sizes = np.arange(shown, shown + chained, dtype=np.int32) - shortest[own] + 2
    moves = np.stack([farthest(own, sizes), drawing(own, sizes - 1)], 1)
    targets = np.concatenate([model.targets, moves.ravel(), halves[is_cut].ravel()], dtype=np.int32)
    targets[targets < 0] = wholes[~targets[targets < 0]]
    spans = np.append(own // 2 - (1 - own % 2) * sizes, begins[is_cut]), np.append(sizes, widths[is_cut])
    chances, ids = _chances(model.chances, sizes, lengths[is_cut])
    steps = np.arange(1, count + 1, dtype=np.int32)
    return replace(
        model,
        first_choice=model.first_choice + indices(model.first_choice[-1] + steps),
        first_move=model.first_move + indices(model.first_move[-1] + 2 * steps),
        targets=indices(targets),
        chance_ids=model.chance_ids + indices(ids.ravel()),
        chances=chances,
        choosers=model.choosers and model.choosers + bytes(count),
        choice_names=[*model.choice_names, *repeat(None, count)] if model.choosers else (),
        hidden=Hidden(indices(members), indices(spans[0]), indices(spans[1]), max_moves),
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
    pairs, kinds = np.unique(ids.astype(np.int64) << 32 | widths, return_inverse=True)
    shares = [builder.chance_id(model.chances[pair >> 32] / (pair % 2**32)) for pair in pairs.tolist()]
    first, reached = bounds[first], indices(members)
    chance_ids = indices(np.repeat(np.array(shares, np.int32)[kinds], widths))
    if np.diff(np.sort(row_of_entries(first) * np.int64(shown) + members)).all():
        builder.add_tidy_choices(indices(first[1:]), reached, chance_ids)
    else:  # some choice's ranges overlap
        for begin, end in pairwise(first.tolist()):
            builder.add_choice(reached[begin:end], chance_ids[begin:end])
    return replace(
        builder.moves_of(model),
        first_choice=model.first_choice[: shown + 1],
        choosers=model.choosers[:shown],
        choice_names=model.choice_names[:choices],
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


def _chances(table: Sequence[Exact], sizes: Array, halves: Array) -> tuple[Sequence[Exact], Array]:
    """The table, and the ids of both moves of each state in a chain and then of each that cuts a range."""
    rests = np.arange(1, sizes.max(initial=1))
    shares = np.concatenate([np.stack([np.ones_like(rests), rests], 1), halves], dtype=np.int64)
    shares //= np.gcd(*shares.T)[:, None]
    table, ids = _extended(table, shares.ravel(), np.repeat(shares.sum(1), 2))
    ids = ids.astype(np.int32).reshape(-1, 2)
    return table, np.concatenate([ids[sizes - 2], ids[len(rests) :]])


def _extended(table: Any, tops: Array, bottoms: Array) -> tuple[Sequence[Exact], Array]:
    """The table with these short fractions in lowest terms added, and the place of each in it."""
    if formulas_in(table) or longest_denominator(table) > 63:
        longer = Amounts()
        ids = list(map(longer.number, chain(table, map(mpq, tops.tolist(), bottoms.tolist()))))
        return longer.amounts, np.array(ids[len(table) :])
    if not isinstance(table, Ratios):
        table = Ratios(array("q", [x.numerator for x in table]), array("q", [x.denominator for x in table]))
    tops, bottoms = np.append(table.numerators, tops), np.append(table.denominators, bottoms)
    keys = np.where(bottoms < 2**31, bottoms << 31 | tops, ~np.arange(len(tops)))  # a long one has no like
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    kept = np.sort(firsts, kind="stable")
    table, places = Ratios(*(array("q", x[kept].tobytes()) for x in (tops, bottoms))), kinds[len(table) :]
    return table, np.searchsorted(kept, firsts)[places]
