"""The linear systems that every question comes down to."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from exactprob.chains.components import Component, Successors, members, strong_components
from exactprob.chains.graph import Graph, Row


@dataclass(frozen=True)
class Equations:
    """x[s] = gain[s] + the sum of rows[row_of[s]][i] * x[needs[s][i]], to be solved for `wanted`."""

    needs: Successors
    row_of: Sequence[int]
    rows: Sequence[Row]
    wanted: Collection[int]

    @cached_property
    def components(self) -> list[Component]:
        return strong_components(self.needs, self.wanted)

    @cached_property
    def states(self) -> list[int]:
        """Those that the wanted ones depend on."""
        return [state for component in self.components for state in members(component)]

    @cached_property
    def entries(self) -> set[int]:
        """The states that are wanted, or needed from outside their component."""
        found = set(self.wanted)
        for component in self.components:
            if isinstance(component, int):
                found.update(self.needs[component])
            else:
                found.update(set().union(*map(self.needs.__getitem__, component)).difference(component))
        return found


def looking_ahead(graph: Graph, stops: Iterable[int], wanted: Collection[int] | None = None) -> Equations:
    """Each state's value comes from its successors', until a stop. The starts are wanted by default."""
    needs = list(graph.successors)
    for state in stops:
        needs[state] = ()
    if wanted is None:
        wanted = [state for start in graph.starts for state in start]
    return Equations(needs, graph.row_of, graph.rows, wanted)


def looking_back(
    graph: Graph, sources: Iterable[int], wanted: Collection[int], cut: Iterable[int] = ()
) -> Equations:
    """Each state's visits come from its predecessors' among `sources`, except for the states in `cut`."""
    arrivals: dict[int, list[tuple[int, object]]] = {}
    for source in sources:
        for target, chance in graph.moves(source):
            arrivals.setdefault(target, []).append((source, chance))
    for state in cut:
        arrivals.pop(state, None)
    needs: list[tuple[int, ...]] = [()] * len(graph.states)
    row_of = [0] * len(graph.states)
    row_numbers: dict[Row, int] = {(): 0}
    while arrivals:
        state, pairs = arrivals.popitem()
        needs[state], row = zip(*pairs, strict=True)
        row_of[state] = row_numbers.setdefault(row, len(row_numbers))
    return Equations(needs, row_of, list(row_numbers), wanted)
