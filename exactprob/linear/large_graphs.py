"""The routines of `small_graphs` on NumPy and SciPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gmpy2 import mpq
from scipy.sparse import csr_array

from exactprob.base.arrays import Array, indices, marks, row_of_entries
from exactprob.linear import small_graphs
from exactprob.linear.small_graphs import Components, Csr, IntegerRows, Renumbered
from exactprob.model.columns import Ratios
from exactprob.model.masks import Mask
from exactprob.model.model import Indices

_WORD_BITS = 62


class IntegerArrays(NamedTuple):
    """`IntegerRows` in 64-bit integers where those suffice, and else in Python's."""

    pivots: Array
    scales: Array
    weights: Array


def restricted(rows: Csr, sources: Mask, targets: Mask) -> Csr:
    first, columns, ids = map(np.asarray, rows)
    kept = np.repeat(marks(sources), np.diff(first))
    if 0 in targets:
        kept &= marks(targets)[columns]
    return _filtered(first, columns, ids, kept)


def transposed(rows: Csr) -> Csr:
    flipped = csr_array((np.asarray(rows.ids), rows.columns, rows.first), shape=(rows.size,) * 2).tocsc()
    return Csr(indices(flipped.indptr), indices(flipped.indices), indices(flipped.data))


def reachable(rows: Csr, roots: Mask) -> Mask:
    from scipy.sparse import csgraph

    # One more state, which leads to every root, makes it one search.
    columns = np.concatenate([rows.columns, np.flatnonzero(marks(roots))], dtype=np.int32)
    graph = _graph(np.append(rows.first, np.int32(len(columns))), columns)
    found = np.zeros(rows.size + 1, bool)
    found[csgraph.breadth_first_order(graph, rows.size, return_predecessors=False)] = True
    return found[:-1].tobytes()


def components(rows: Csr, kept: Mask) -> Components:
    """A component's states keep their order, which after exploring is that of a breadth-first search."""
    from scipy.sparse import csgraph

    inner = restricted(rows, kept, kept) if 0 in kept else rows
    first, columns = np.asarray(inner.first), np.asarray(inner.columns)
    labels = csgraph.connected_components(_graph(first, columns), connection="strong")[1]
    # SciPy numbers each component after those that it leads to, but does not promise so.
    if np.any(np.repeat(labels, np.diff(first)) < labels[columns]):
        return small_graphs.components(rows, kept)
    states = np.flatnonzero(marks(kept))
    order = states[np.argsort(labels[states], kind="stable")]
    begins = np.flatnonzero(np.diff(labels[order], prepend=-1))
    ends = np.append(begins, len(order))[1:]
    cyclic = ends - begins > 1
    return Components(indices(order), indices(begins[cyclic]), indices(ends[cyclic]))


def renumbered(rows: Csr, order: Indices) -> Renumbered:
    states, count = np.asarray(order), len(order)
    positions = np.full(rows.size, -1, np.int32)
    positions[states] = np.arange(count, dtype=np.int32)
    chosen = csr_array((np.asarray(rows.ids), rows.columns, rows.first), shape=(rows.size,) * 2)[states]
    columns, owners = positions[chosen.indices], row_of_entries(chosen.indptr)
    on_diagonal = columns == owners
    loops = np.zeros(count, np.int32)
    loops[owners[on_diagonal]] = chosen.data[on_diagonal]
    kept = _filtered(chosen.indptr, columns, chosen.data, (columns >= 0) & ~on_diagonal)
    return Renumbered(kept, indices(loops), indices(positions))


def integer_rows(rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerRows:
    return IntegerRows(*(part.tolist() for part in integer_arrays(rows, loops, coefficients)))


def integer_arrays(rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerArrays:
    if isinstance(coefficients, Ratios):
        parts = [np.asarray(coefficients.numerators), np.asarray(coefficients.denominators)]
    else:
        parts = [
            np.array([int(getattr(coefficient, name)) for coefficient in coefficients], object)
            for name in ("numerator", "denominator")
        ]
    ids, loop_ids, first = np.asarray(rows.ids), np.asarray(loops), np.asarray(rows.first)
    owners, filled = row_of_entries(first), np.diff(first) > 0

    def scaled(kind: type) -> IntegerArrays | None:
        numerators: Array = parts[0].astype(kind, copy=False)
        denominators: Array = parts[1].astype(kind, copy=False)
        scales, divisors = denominators[loop_ids], denominators[ids]
        if len(ids):
            scales[filled] = np.lcm(scales[filled], np.lcm.reduceat(divisors, first[:-1][filled]))
        multiples, remainders = scales[owners] // divisors, scales[owners] % divisors
        # After an overflow the scales are no common multiples. Any that are will do.
        if np.any(scales <= 0) or np.any(remainders) or np.any(scales % denominators[loop_ids]):
            return None
        pivots = scales - scales // denominators[loop_ids] * numerators[loop_ids]
        return IntegerArrays(pivots, scales, multiples * numerators[ids])

    fits = np.all((parts[0] >= 0) & (parts[0] <= parts[1])) and parts[1].max() < 2**_WORD_BITS
    integers = (scaled(np.int64) if fits else None) or scaled(object)
    assert integers is not None
    return integers


def picked(entries: "bytes | Indices", states: Indices) -> Indices:
    return indices(np.asarray(memoryview(entries))[np.asarray(states)])


def _filtered(first: Array, columns: Array, ids: Array, kept: Array) -> Csr:
    before = np.zeros(len(kept) + 1, np.int32)
    np.cumsum(kept, out=before[1:])
    return Csr(indices(before[first]), indices(columns[kept]), indices(ids[kept]))


def _graph(first: Array, columns: Array) -> Any:
    return csr_array((np.ones(len(columns)), columns, first), shape=(len(first) - 1,) * 2)
