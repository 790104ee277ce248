"""The sparse matrices that the graph routines take and give."""

from collections.abc import Sequence
from typing import NamedTuple

from exactprob.model.model import Indices

# Up to this many rows and entries, plain Python takes milliseconds and NumPy is not loaded.
_MOST_SMALL = 6_000


class Csr(NamedTuple):
    """Row r has the entries `first[r]` to `first[r + 1]`, each with a column and its coefficient's id."""

    first: Indices
    columns: Indices
    ids: Indices

    @property
    def size(self) -> int:
        return len(self.first) - 1

    @property
    def weight(self) -> int:
        """The rows and the entries together, by which methods are chosen."""
        return len(self.first) + len(self.columns)

    @property
    def is_large(self) -> bool:
        return self.weight > _MOST_SMALL

    def successors(self, row: int) -> Sequence[int]:
        return self.columns[self.first[row] : self.first[row + 1]]

    def entries(self, row: int) -> "zip[tuple[int, int]]":
        return zip(self.successors(row), self.ids[self.first[row] : self.first[row + 1]], strict=True)


class Components(NamedTuple):
    """`order` lists the states, each component after all that it leads to.

    Those of more than one state are `order[begins[i]:ends[i]]`.
    """

    order: Indices
    begins: Indices
    ends: Indices


class Renumbered(NamedTuple):
    """Some states as rows 0, 1, ... with their entries among themselves, but for those on the diagonal.

    `loops` has the ids of the diagonal, and `positions` the row of each state, or -1.
    """

    rows: Csr
    loops: Indices
    positions: Indices


class IntegerRows(NamedTuple):
    """The equations in integers: pivots[r] * x[r] = scales[r] * gain[r] + the sum of weight * x[column]."""

    pivots: Sequence[int]
    scales: Sequence[int]
    weights: Sequence[int]
