"""The part of a system that one solve needs, renumbered in the order of solving."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TypeVar, cast

from exactprob.arithmetic.formulas import Exact
from exactprob.linear.csr import Components, Csr, IntegerRows, Renumbered
from exactprob.linear.graphs import Graph, routines_for
from exactprob.linear.masks import Mask
from exactprob.model.model import Indices

Derived = TypeVar("Derived")


class Plan:
    """Row r is the state `states[r]`, and state s the row `positions[s]`, or -1 if it is left out.

    A row refers only to earlier rows and to those of its own component. The components of several rows are
    `begins[i]` to `ends[i]`. A row's entry for itself is not in `rows` but in `loops`. All of that is
    made on first use, since substitution needs only the graph and the `kept` states.
    """

    def __init__(self, graph: Graph, coefficients: Sequence[Exact], kept: Mask) -> None:
        self.graph, self.coefficients, self.kept, self.size = graph, coefficients, kept, kept.count(1)
        self.vain_efforts = [-1, -1]  # with which substitution has failed, in each of its orders
        self._derived: dict[object, object] = {}

    @cached_property
    def _components(self) -> Components:
        return routines_for(self.graph.rows).components(self.graph.rows, self.kept)

    @cached_property
    def _renumbered(self) -> Renumbered:
        return routines_for(self.graph.rows).renumbered(self.graph.rows, self.states)

    @cached_property
    def states(self) -> Indices:
        return self._components.order

    @cached_property
    def begins(self) -> Indices:
        return self._components.begins

    @cached_property
    def ends(self) -> Indices:
        return self._components.ends

    @cached_property
    def rows(self) -> Csr:
        return self._renumbered.rows

    @cached_property
    def loops(self) -> Indices:
        return self._renumbered.loops

    @cached_property
    def positions(self) -> Indices:
        return self._renumbered.positions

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
