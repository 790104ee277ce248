"""A system's graph, and which routines search it: plain Python, SciPy's, or compiled kernels."""

from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from itertools import pairwise
from typing import Protocol

from gmpy2 import mpq

from exactprob.base.running import prepared, zeros
from exactprob.linear import small_graphs
from exactprob.linear import small_graphs as searches
from exactprob.linear.small_graphs import Components, Csr, IntegerRows, Renumbered, Sccs, scc
from exactprob.model.masks import Mask, everything
from exactprob.model.model import Indices

# In rows and entries. Loading Numba and its kernels takes as long as plain Python does on the first.
MOST_PLAIN = 50_000
_MOST_FOR_SCIPY = 2_000_000  # past this, its copies of the graph cost more than loading Numba

_LONGEST_UNSORTED = 12  # states of a component, which any order suits

_most_plain: ContextVar[int | None] = ContextVar("most_plain", default=None)


class GraphRoutines(Protocol):
    def restricted(self, rows: Csr, sources: Mask, targets: Mask) -> Csr: ...
    def transposed(self, rows: Csr) -> Csr: ...
    def components(self, rows: Csr, kept: Mask) -> Components: ...
    def renumbered(self, rows: Csr, order: Indices) -> Renumbered: ...
    def integer_rows(self, rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerRows: ...
    def picked(self, entries: "bytes | Indices", states: Indices) -> Indices: ...


@contextmanager
def kernels_past(weight: int | None) -> Iterator[None]:
    """For work that needs no SciPy: plain Python up to that many rows and entries, and then kernels.

    None is the rule outside it, for work such as fractions that needs no Numba: SciPy for all large rows.
    """
    token = _most_plain.set(weight)
    try:
        yield
    finally:
        _most_plain.reset(token)


def routines_for(rows: Csr) -> GraphRoutines:
    if not rows.is_large or rows.weight <= (_most_plain.get() or 0):
        return small_graphs
    from exactprob.linear import large_graphs

    return large_graphs


class Graph:
    def __init__(self, rows: Csr) -> None:
        self.rows, self.weight = rows, rows.weight

    @property
    def is_compiled(self) -> bool:
        most = _most_plain.get()
        return self.weight > (_MOST_FOR_SCIPY if most is None else most)

    @property
    def has_sccs(self) -> bool:
        """Whether the work at hand finds all the components in any case."""
        return self.is_compiled or _most_plain.get() is not None

    @cached_property
    def sccs(self) -> Sccs:
        """The search starts from the last state. Where moves lead to higher numbers, it is then one sweep."""
        first, columns, _ = self.rows
        return scc(first, columns, everything(self.rows.size), self.is_compiled, from_last=True)

    @cached_property
    def largest(self) -> int:
        """The size of the largest component."""
        order, ends = self.sccs
        if len(ends) == len(order):
            return 1
        if not self.is_compiled:
            return max(map(int.__sub__, ends, [0, *ends]))
        import numpy as np

        return int(np.diff(ends, prepend=0).max())

    @cached_property
    def banded_order(self) -> Indices:
        """That of `sccs`, but with each component's states in falling order."""
        order = self.sccs.order[:]
        for begin, end in pairwise([0, *self.sccs.ends]):
            if end - begin > _LONGEST_UNSORTED:
                order[begin:end] = array("i", sorted(order[begin:end], reverse=True))
        return order

    def reachable(self, roots: Mask) -> Mask:
        if self.rows.is_large and not self.has_sccs:
            from exactprob.linear import large_graphs

            return large_graphs.reachable(self.rows, roots)
        found = bytearray(roots)
        prepared(searches.reach, self.is_compiled)(*self.rows[:2], found, zeros(len(found)))
        return bytes(found)

    def leading_to(self, goals: Mask) -> Mask:
        found = bytearray(goals)
        prepared(searches.reach_back, self.is_compiled)(*self.rows[:2], *self.sccs, found)
        return bytes(found)
