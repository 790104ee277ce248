"""The ways that one arrow might run between placed nodes, each with the spots for its label."""

import cmath
import math
from collections.abc import Iterator
from functools import cached_property

from exactprob.render.diagrams.geometry import Curve, reach
from exactprob.render.diagrams.placements import Places
from exactprob.render.diagrams.sketch import Arrow, Sketch

CELL = 2.0  # collisions are looked for on a grid of this size
ROW = 1 << 14

# How far each control point lies to the left, as a share of the distance, and how far along the first is.
_BENDS = [
    (side * first, side * second, along)
    for first, second, along in [
        *((bend, bend, 0.28) for bend in (0.1, 0.18, 0.28, 0.4)),
        *((bend, bend, 0.1) for bend in (0.22, 0.36, 0.55, 0.8)),
        *((0.25, 0, 0.25), (0, 0.25, 0.25), (0.5, 0.1, 0.15), (0.1, 0.5, 0.15)),
    ]
    for side in (1, -1)
]
_LABEL_TIMES = (0.48, 0.4, 0.56, 0.32, 0.64, 0.25, 0.72, 0.18, 0.8, 0.12)
_LOOP_TURNS = (3, 9, 0, 6, 2, 4, 8, 10, 1, 5, 7, 11)  # in twelfths of a circle
_START_TURNS = (6, 3, 9, 0, 5, 7, 4, 8, 2, 10, 1, 11)
_HEAD = 6.0


class Route:
    """The `cost` is for its looks alone. A label lies on the line, unless it has a spot `beside` it."""

    def __init__(
        self,
        sketch: Sketch,
        places: Places,
        arrow: Arrow,
        whole: Curve,
        cost: float,
        beside: complex | None = None,
    ) -> None:
        self._sketch, self._places, self._arrow = sketch, places, arrow
        self._whole, self.cost, self._beside = whole, cost, beside

    @cached_property
    def curve(self) -> Curve:
        """From outline to outline."""
        nodes, places, (source, target, *_), whole = (
            self._sketch.nodes,
            self._places,
            self._arrow,
            self._whole,
        )

        def crossing(node: int, gap: float, inside: float) -> float:
            shape, place = nodes[node].shape, places[node]
            outside = next(
                (time for time in (0.5, abs(inside - 0.75)) if shape.distance(whole.at(time) - place) > gap),
                0.5,
            )
            return whole.leaving(lambda point: shape.distance(point - place) <= gap, inside, outside)

        return whole.between(0 if source is None else crossing(source, 0, 0), crossing(target, 0.6, 1))

    @cached_property
    def cells(self) -> set[int]:
        return set(map(cell_of, self.curve.points(CELL * 0.8)))

    @cached_property
    def surroundings(self) -> set[int]:
        """Its cells and their neighbours, and more round the head."""
        near = {cell + step for cell in self.cells for step in (0, 1, -1, ROW, -ROW)}
        curve = self.curve
        head = curve.head + cmath.rect(_HEAD / 2, cmath.phase(curve.second - curve.head))
        return near | cells_of(head, complex(_HEAD, _HEAD))

    @cached_property
    def spots(self) -> list[tuple[complex, set[int]]]:
        """The middle and the cells of each place for the label, the best first. None hides an end."""
        if self._arrow.label is None:
            return [(self.curve.head, set())]
        size, curve = self._arrow.label.size + 4 + 1j, self.curve
        if self._beside is not None:
            return [(self._beside, cells_of(self._beside, size))]
        middles = (curve.at(time) for time in _LABEL_TIMES)
        return [
            (middle, cells_of(middle, size))
            for middle in middles
            if _gap(middle, size, curve.head) > _HEAD + 1 and _gap(middle, size, curve.tail) > 3
        ]


def routes_of(sketch: Sketch, places: Places, arrow: Arrow) -> list[Route]:
    """The best looking first."""
    if arrow.source in (None, arrow.target):
        ways = _round_one_node(sketch, places, arrow)
    else:
        ways = _between_nodes(sketch, places, arrow)
    return sorted((Route(sketch, places, arrow, *way) for way in ways), key=lambda route: route.cost)


def cell_of(point: complex) -> int:
    return int(point.imag // CELL) * ROW + int(point.real // CELL)


def cells_of(middle: complex, size: complex) -> set[int]:
    low, high = middle - size / 2, middle + size / 2
    columns = range(int(low.real // CELL), int(high.real // CELL) + 1)
    rows = range(int(low.imag // CELL), int(high.imag // CELL) + 1)
    return {row * ROW + column for row in rows for column in columns}


def _between_nodes(
    sketch: Sketch, places: Places, arrow: Arrow
) -> Iterator[tuple[Curve, float, complex | None]]:
    assert arrow.source is not None
    tail, head = places[arrow.source], places[arrow.target]
    # Of two arrows between the same nodes, each keeps to its left.
    is_two_way = any(other[:2] == (arrow.target, arrow.source) for other in sketch.arrows)
    way = head - tail
    # Its label should clear the straight line too, or it would seem to belong to both.
    aside = reach(arrow.label.size, 1j * way / abs(way)) + 3 if arrow.label else 3
    for first, second, along in [(0, 0, 1 / 3), *_BENDS]:
        curve = Curve(tail, tail + way * complex(along, first), tail + way * complex(1 - along, second), head)
        bend = max(abs(first), abs(second))
        cost = bend * (2 + abs(way) / 14) + (first != second) + 0.5 * bool(bend)
        is_apart = 0.375 * (first + second) * abs(way) >= aside
        yield curve, cost + (3 + (first + second <= 0) if is_two_way and not is_apart else 0), None


def _round_one_node(
    sketch: Sketch, places: Places, arrow: Arrow
) -> Iterator[tuple[Curve, float, complex | None]]:
    """A loop, or the arrow to a start."""
    shape, place = sketch.nodes[arrow.target].shape, places[arrow.target]
    ways = [places[sum(link) - arrow.target] - place for link in sketch.links if arrow.target in link]
    for rank, turn in enumerate(_START_TURNS if arrow.source is None else _LOOP_TURNS):
        out = cmath.rect(1, math.tau * turn / 12)
        # On a long node, the arrow leaves from the nearest end.
        base = place + complex(
            0 if turn in (3, 9) else math.copysign(shape.size.real - shape.size.imag, out.real) / 2
        )
        radius = shape.size.imag / 2
        edge = base + out * (radius if shape.radius >= radius else reach(radius * (2 + 2j), out))
        if arrow.source is None:
            tip = edge + 16 * out
            curve = Curve(tip, tip + (base - tip) / 3, tip + (base - tip) * 2 / 3, base)
        else:
            curve = Curve(
                edge + out * (-4 + 2j),
                edge + out * (19 + 14j),
                edge + out * (19 - 14j),
                edge + out * (-4 - 2j),
            )
            tip = curve.at(0.5)
        size = arrow.label.size if arrow.label else 0j
        away = (abs(out.real) * size.real + abs(out.imag) * size.imag) / 2 + 2.5
        faces_a_neighbour = any(abs(cmath.phase(way / out)) < 0.45 for way in ways)
        yield curve, rank * 0.15 + 2 * faces_a_neighbour, tip + out * away


def _gap(middle: complex, size: complex, point: complex) -> float:
    offset = point - middle
    return abs(complex(max(0, abs(offset.real) - size.real / 2), max(0, abs(offset.imag) - size.imag / 2)))
