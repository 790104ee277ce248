"""A fill-reducing order within each component, for the compiled factorisations."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import spilu

from exactprob.linear.kernels import ordering
from exactprob.linear.large_graphs import Array
from exactprob.linear.plan import Plan
from exactprob.progress import progress

_HUB_DEGREE = 10  # times the root of the size; the minimum degree order takes quadratic time on such states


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
            reached, is_left = ordering.order_components(
                first, columns, begins, ends, done, order, row_begins, row_ends
            )
            if is_left:
                begin, end = int(begins[reached - 1]), int(ends[reached - 1])
                order[begin:end] = begin + _minimum_degree_order(first, columns, begin, end)
            advance(int(np.sum(ends[done:reached] - begins[done:reached])))
            done = reached
    new_first, new_columns, entries = ordering.permuted(first, columns, order)
    return Blocks(new_first, new_columns, row_begins, row_ends, order, entries)


def _minimum_degree_order(first: Array, columns: Array, begin: int, end: int) -> Array:
    inner = columns[first[begin] : first[end]]
    links = csr_array((np.ones(len(inner)), inner, first[begin : end + 1] - first[begin]), (end - begin, end))
    links = links[:, begin:]
    degrees = links.sum(axis=0) + links.sum(axis=1)
    is_hub = degrees > _HUB_DEGREE * np.sqrt(end - begin)
    others = np.flatnonzero(~is_hub)
    if is_hub.any():
        links = links[others][:, others]
    # SciPy gives its order only with a factorisation, so this asks for one that drops everything.
    matrix = (diags_array(degrees[others] + 1) - links).tocsc()
    factors = spilu(matrix, 1e9, 1, permc_spec="MMD_AT_PLUS_A", options={"SymmetricMode": True})
    return np.concatenate([others[np.argsort(factors.perm_c)], np.flatnonzero(is_hub)])
