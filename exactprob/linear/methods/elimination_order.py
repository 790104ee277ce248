"""A fill-reducing order within each component, for the compiled factorisations."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spilu

from exactprob.arrays import Array
from exactprob.cores import interruptible
from exactprob.linear.kernels import ordering
from exactprob.linear.kernels.fill import multiplications
from exactprob.linear.plan import Plan
from exactprob.progress import progress

_HUB_DEGREE = 10  # times the root of the size; the minimum degree order takes quadratic time on such states
_HOPELESS = 10**12  # multiplications; counting further would only fill the memory


class Blocks(NamedTuple):
    """A block triangular matrix without its diagonal, in compressed rows, in the order of elimination.

    Row r was row `rows[r]`, and entry e was `entries[e]`. Its block is `begins[r]` to `ends[r]`.
    """

    first: Array
    columns: Array
    begins: Array
    ends: Array
    rows: Array
    entries: Array


def blocks_of_plan(plan: Plan) -> Blocks:
    first, columns, _ = map(np.asarray, plan.rows)
    return ordered_blocks(first, columns, np.asarray(plan.begins), np.asarray(plan.ends))


def ordered_blocks(first: Array, columns: Array, begins: Array, ends: Array) -> Blocks:
    """`begins` and `ends` bound the components of several rows."""
    size = len(first) - 1
    order = np.arange(size, dtype=np.int32)
    row_begins, row_ends = order.copy(), order + np.int32(1)
    done = 0
    with progress("ordering", int(np.sum(ends - begins))) as advance:
        while done < len(begins):
            reached, work = ordering.order_components(
                first, columns, begins, ends, done, order, row_begins, row_ends
            )
            if work:
                _improve(order, work, first, columns, int(begins[reached - 1]), int(ends[reached - 1]))
            advance(int(np.sum(ends[done:reached] - begins[done:reached])))
            done = reached
    new_first, new_columns, entries = ordering.permuted(first, columns, order)
    return Blocks(new_first, new_columns, row_begins, row_ends, order, entries)


def _improve(order: Array, work: int, first: Array, columns: Array, begin: int, end: int) -> None:
    """Replace a component's order, which takes that work or with -1 is none, by the cheapest one found.

    No one order suits all games. That of A + A' is best where moves can be undone, as on a grid. That of
    A'A may be five times cheaper where they mostly go one way, as in a race.
    """
    inner = columns[first[begin] : first[end]]
    links = csr_array((np.ones(len(inner)), inner, first[begin : end + 1] - first[begin]), (end - begin, end))
    links = links[:, begin:]
    if 2 * links.multiply(links.T).nnz > links.nnz:
        if work < 0:
            order[begin:end] = begin + _minimum_degree_order(links, "MMD_AT_PLUS_A")
        return
    squaring_work = int(np.sum(np.diff(links.indptr).astype(np.int64) ** 2))
    for method in ("MMD_AT_PLUS_A", "COLAMD") if work < 0 else ("COLAMD",):
        if work < 0 or work > max(ordering.COSTLY, 10 * squaring_work):
            found = _minimum_degree_order(links, method)
            moved = links[found][:, found]
            most = work if work >= 0 else _HOPELESS
            own_work = interruptible(partial(multiplications, moved.indptr, moved.indices, most))
            if work < 0 or own_work < work:
                order[begin:end], work = begin + found, own_work


def _minimum_degree_order(links: Any, method: str) -> Array:
    degrees = links.sum(axis=0) + links.sum(axis=1)
    is_hub = degrees > _HUB_DEGREE * np.sqrt(len(degrees))
    others = np.flatnonzero(~is_hub)
    if not len(others):
        return np.arange(len(degrees))
    if is_hub.any():
        links = links[others][:, others]
    # SciPy gives its order only with a factorisation, so this asks for one that drops everything.
    matrix = (diags_array(1e6 * (degrees[others] + 1)) - links).tocsc()
    order = interruptible(
        lambda: np.argsort(spilu(matrix, 1e9, 1, permc_spec=method, options={"SymmetricMode": True}).perm_c)
    )
    return np.concatenate([others[order], np.flatnonzero(is_hub)])
