"""Choosing each arrow's route and its label's spot, so that nothing hides anything else."""

from collections import Counter
from typing import NamedTuple

from exactprob.render.diagrams.geometry import Curve
from exactprob.render.diagrams.placements import Places
from exactprob.render.diagrams.routes import Route, cells_of, routes_of
from exactprob.render.diagrams.sketch import Sketch

_PASSES = 4
_FAULT = 1000.0  # a line through a node or another's label, or a label on something
_SHARED_CELL = 0.22  # a crossing shares about three
_MOST_SHARED = 0.6  # of a line's cells; with more, it cannot be told from the others
_HOPELESS = 0.3  # the share of faulty arrows that later passes do not mend


class Routed(NamedTuple):
    curve: Curve
    label_place: complex


class _Taken(NamedTuple):
    cost: float
    route: Route
    label_place: complex
    label_cells: set[int]


def route_arrows(sketch: Sketch, places: Places) -> tuple[list[Routed], float] | None:
    """The arrows and how untidy they are, or None if something would be hidden."""
    board = _Board(sketch, places)
    lengths = [0 if source is None else abs(places[source] - places[to]) for source, to, *_ in sketch.arrows]
    # Short arrows have the least freedom, and loops and starts the most.
    order = sorted(range(len(lengths)), key=lambda number: (not lengths[number], round(lengths[number])))
    for count in range(_PASSES):
        costs = [board.reroute(number) for number in order]
        faults = sum(cost >= _FAULT for cost in costs)
        if count and not faults:
            taken = (board.taken[number] for number in range(len(order)))
            return [Routed(each.route.curve, each.label_place) for each in taken], sum(costs)
        if faults > 2 + _HOPELESS * len(order) / (1 + count):
            break
    return None


class _Board:
    def __init__(self, sketch: Sketch, places: Places) -> None:
        self._arrows = sketch.arrows
        self._routes = [routes_of(sketch, places, arrow) for arrow in sketch.arrows]
        self._of_node = [
            cells_of(place, node.shape.size + 2 + 2j)
            for node, place in zip(sketch.nodes, places, strict=True)
        ]
        self._nodes: set[int] = set().union(*self._of_node)
        self._lines: Counter[int] = Counter()
        self._labels: Counter[int] = Counter()
        self.taken: dict[int, _Taken] = {}

    def reroute(self, number: int) -> float:
        """Give the arrow its best route among all the others, and tell what that costs."""
        if old := self.taken.pop(number, None):
            _remove(self._lines, old.route.surroundings)
            _remove(self._labels, old.label_cells)
        source, target, *_ = self._arrows[number]
        own = self._of_node[target] | self._of_node[target if source is None else source]
        best = None
        for route in self._routes[number]:
            if best and route.cost >= best.cost:
                break
            shared = len(self._lines.keys() & route.cells)
            faults = (
                2 * (not route.cells & self._nodes <= own)
                + (not self._labels.keys().isdisjoint(route.cells))
                + (shared > _MOST_SHARED * len(route.cells))
            )
            cost = route.cost + _SHARED_CELL * shared + _FAULT * faults
            if best is None or cost < best.cost:
                labelled = self._labelled(route, cost)
                best = labelled if best is None or labelled.cost < best.cost else best
        assert best is not None
        self.taken[number] = best
        self._lines.update(best.route.surroundings)
        self._labels.update(best.label_cells)
        return best.cost

    def _labelled(self, route: Route, cost: float) -> _Taken:
        best = _Taken(cost + 3 * _FAULT, route, route.curve.head, set())
        for rank, (place, cells) in enumerate(route.spots):
            hides = (self._nodes, self._labels.keys(), self._lines.keys())
            faults = sum(not taken.isdisjoint(cells) for taken in hides)
            if (total := cost + 0.1 * rank + _FAULT * faults) < best.cost:
                best = _Taken(total, route, place, cells)
            if not faults:
                break
        return best


def _remove(counts: Counter[int], cells: set[int]) -> None:
    for cell in cells:
        if count := counts.pop(cell) - 1:
            counts[cell] = count
