"""The searches of `graphs.py` on SciPy, which loads sooner than Numba."""

from typing import Any

import numpy as np
from scipy.sparse import csgraph, csr_array

from exactprob.base.arrays import indices, kept_entries, marks, row_of_entries
from exactprob.model.masks import Mask
from exactprob.model.model import Indices

Rows = tuple[Indices, ...]


def reachable(rows: Rows, roots: Mask, is_backward: bool) -> Mask:
    links, size = _matrix(rows).T.tocsr() if is_backward else _matrix(rows), len(roots)
    # One more state, which leads to every root, makes it one search.
    columns = np.append(links.indices, np.flatnonzero(marks(roots)))
    rooted = np.append(links.indptr, len(columns)), columns, np.ones(len(columns))
    found = csgraph.breadth_first_order(_matrix(rooted), size, return_predecessors=False)
    return np.bincount(found)[:size].astype(bool).tobytes()


def scc(inner: Rows, kept: Mask) -> tuple[Indices, Indices] | None:
    """None unless each component comes after those that it leads to, which SciPy does not promise."""
    links, states = _matrix(inner), np.flatnonzero(marks(kept))
    labels = csgraph.connected_components(links, connection="strong")[1]
    if np.any(labels[row_of_entries(links.indptr)] < labels[links.indices]):
        return None
    sizes = np.bincount(labels[states])
    return indices(states[np.argsort(labels[states], kind="stable")]), indices(np.cumsum(sizes[sizes > 0]))


def renumbered(rows: Rows, order: Indices, kept: Mask) -> tuple[Rows, Indices, Indices]:
    positions, links = np.full(len(kept), -1, np.int32), _matrix(rows)[np.asarray(order)]
    positions[order] = np.arange(len(order))
    links.indices, owners = positions[links.indices], row_of_entries(links.indptr)
    loops = np.bincount(owners, links.data * (links.indices == owners), len(order))
    is_kept = (links.indices >= 0) & (links.indices != owners)
    return kept_entries(links.indptr, links.indices, links.data, is_kept), indices(loops), indices(positions)


def _matrix(rows: tuple[Any, ...]) -> Any:
    return csr_array(rows[::-1], (len(rows[0]) - 1,) * 2, copy=True)
