"""Which of the two sets of graph routines serves some rows."""

from collections.abc import Sequence
from typing import Protocol

from gmpy2 import mpq

from exactprob.linear import small_graphs
from exactprob.linear.csr import Components, Csr, IntegerRows, Renumbered
from exactprob.linear.masks import Mask
from exactprob.model.model import Indices


class GraphRoutines(Protocol):
    def restricted(self, rows: Csr, sources: Mask, targets: Mask) -> Csr: ...
    def transposed(self, rows: Csr) -> Csr: ...
    def reachable(self, rows: Csr, roots: Mask) -> Mask: ...
    def components(self, rows: Csr, kept: Mask) -> Components: ...
    def renumbered(self, rows: Csr, order: Indices) -> Renumbered: ...
    def integer_rows(self, rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerRows: ...
    def picked(self, entries: "bytes | Indices", states: Indices) -> Indices: ...


def routines_for(rows: Csr) -> GraphRoutines:
    if not rows.is_large:
        return small_graphs
    from exactprob.linear import large_graphs

    return large_graphs
