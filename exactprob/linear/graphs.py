"""Which of the two sets of graph routines serves some rows."""

from collections.abc import Sequence
from typing import Protocol

from gmpy2 import mpq

from exactprob.linear import small_graphs
from exactprob.linear.masks import Mask
from exactprob.linear.rows import Components, Renumbered, Rows, WholeRows
from exactprob.model.model import Indices


class GraphRoutines(Protocol):
    def restricted(self, rows: Rows, sources: Mask, targets: Mask) -> Rows: ...
    def transposed(self, rows: Rows) -> Rows: ...
    def reachable(self, rows: Rows, roots: Mask) -> Mask: ...
    def components(self, rows: Rows, kept: Mask) -> Components: ...
    def renumbered(self, rows: Rows, order: Indices) -> Renumbered: ...
    def whole_rows(self, rows: Rows, loops: Indices, coefficients: Sequence[mpq]) -> WholeRows: ...
    def picked(self, entries: "bytes | Indices", states: Indices) -> Indices: ...


def routines_for(rows: Rows) -> GraphRoutines:
    if not rows.is_large:
        return small_graphs
    from exactprob.linear import large_graphs

    return large_graphs
