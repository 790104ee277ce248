"""The part of a system that one solve needs, renumbered in the order of solving."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar, cast

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.csr import Components, Csr, IntegerRows
from exactprob.linear.graphs import routines_for
from exactprob.linear.masks import Mask
from exactprob.model.model import Indices

Derived = TypeVar("Derived")


class Plan:
    """Row r is the state `states[r]`, and state s the row `positions[s]`, or -1 if it is left out.

    A row refers only to earlier rows and to those of its own component. The components of several rows are
    `begins[i]` to `ends[i]`. A row's entry for itself is not in `rows` but in `loops`.
    """

    def __init__(self, rows: Csr, coefficients: Sequence[Exact], kept: Mask, found: Components) -> None:
        self.coefficients, self.kept = coefficients, kept
        self.states, self.begins, self.ends = found
        self.rows, self.loops, self.positions = routines_for(rows).renumbered(rows, self.states)
        self.size = len(self.states)
        self._derived: dict[object, object] = {}

    @cached_property
    def largest(self) -> int:
        """The size of the largest component."""
        return max(map(int.__sub__, self.ends, self.begins), default=1)

    @cached_property
    def is_acyclic(self) -> bool:
        return not self.begins and self.loops.count(0) == self.size

    @cached_property
    def integer_rows(self) -> IntegerRows:
        return routines_for(self.rows).integer_rows(self.rows, self.loops, self.coefficients)

    def by_row(self, entries: "bytes | Indices") -> Indices:
        """Entries by state, put in the order of the rows."""
        return routines_for(self.rows).picked(entries, self.states)

    def segments(self, longest: int) -> Iterator[tuple[range, bool]]:
        """All rows in order: each component of several with True, and runs of the others with False."""
        done = 0
        for begin, end in zip([*self.begins, self.size], [*self.ends, self.size], strict=True):
            for first in range(done, begin, longest):
                yield range(first, min(first + longest, begin)), False
            if begin < end:
                yield range(begin, end), True
            done = end

    def once(self, derive: Callable[["Plan"], Derived]) -> Derived:
        """`derive(self)`, such as an order of elimination, kept for later gains and other domains."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast(Derived, self._derived[derive])
