"""Places for a sketch, from Graphviz.

Graphviz sees only numbers and sizes, and never users' text. So a layout depends on no font either.
A point is a complex number in TeX's points, with the imaginary part upwards.
"""

import json
import math
from itertools import combinations, count, filterfalse
from typing import Any, NamedTuple

import numpy as np
import pygraphviz

from exactprob.render.blocks import Name
from exactprob.render.diagrams.sketch import Sketch
from exactprob.render.ordering import in_natural_order
from exactprob.render.tex_math import LINE

_PAGE = complex(LINE, 420)  # the rest is for a heading and the caption
_SMALLEST_SCALE = 0.6  # of 8 pt type
_INCH = 72
_TIGHT = 0.12  # inches, which leave a loop little room
# Layers across and down, roomy and tight. Where they are too many, the states wind in rows.
_LAYERS = [
    {"rankdir": way, "ranksep": gap, "nodesep": gap, "mclimit": 4}
    for gap in (0.3, _TIGHT, 0.55)
    for way in ("LR", "TB")
]
_ROWS = [
    {"layout": "neato", "splines": way, "nodesep": 0.4, "esep": "+8", "sep": "+10"}
    for way in ("true", "curved")
]
_COLUMNS = 5
_ROW_GAP = 1.05  # inches
_BLANK = (
    '<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}">'
    "<TR><TD></TD></TR></TABLE>>"
)
_ENOUGH_ROOM = 4  # between a label and anything else


class Route(NamedTuple):
    """`curve` has a start and three points for each cubic Bezier piece. The head leads on to `tip`."""

    curve: list[complex]
    tip: complex
    label_place: complex
    is_labelled_on_curve: bool = False


class Layout(NamedTuple):
    """`covering` counts the labels that cover an arrow or an outline."""

    sketch: Sketch
    size: complex
    places: list[complex]
    routes: list[Route]
    is_tight: bool
    covering: int = 0

    @property
    def scale(self) -> float:
        return min(1, _PAGE.real / self.size.real, _PAGE.imag / self.size.imag)


def lay_out(sketch: Sketch) -> Layout | None:
    """The tidiest that fits a page in legible type, if any does."""
    repeated = sketch.with_endings_repeated()

    def fitting(styles: list[dict[str, Any]], sketches: list[Sketch]) -> list[Layout]:
        layouts = (_by_graphviz(each, style) for each in sketches for style in styles)
        labelled = (_labelled(layout) for layout in layouts if layout.scale >= _SMALLEST_SCALE)
        return list(filterfalse(_hides_text, labelled))

    found = fitting(_LAYERS, [sketch, repeated][: 1 + repeated.repeats_endings])
    found = found or [layout for layout in fitting(_ROWS, [sketch]) if not layout.covering]
    return min(found, key=_untidiness, default=None)


def _hides_text(layout: Layout) -> bool:
    """Whether an arrow runs through the middle of a state, or one text lies on another."""
    drawn = np.concatenate([_along(route.curve) for route in layout.routes])
    names = [place for place, node in zip(layout.places, layout.sketch.nodes, strict=True) if node.label]
    if abs(drawn[:, None] - names).min() < _ENOUGH_ROOM:
        return True
    places = [*layout.places, *(route.label_place for route in layout.routes)]
    labels = [*(node.label for node in layout.sketch.nodes), *(arrow.label for arrow in layout.sketch.arrows)]
    texts = [(place, label.size / 2) for place, label in zip(places, labels, strict=True) if label]
    return any(
        abs((first - second).real) < (half + other).real and abs((first - second).imag) < (half + other).imag
        for (first, half), (second, other) in combinations(texts, 2)
    )


def _untidiness(layout: Layout) -> float:
    """In crossings: those, small type, height on the page, covered parts, repeated endings and tightness."""
    ends = [(number, _along(route.curve)[::5]) for number, route in enumerate(layout.routes)]
    owners = np.concatenate([[number] * (len(points) - 1) for number, points in ends])
    tails = np.concatenate([points[:-1] for _, points in ends])
    ways = np.concatenate([np.diff(points) for _, points in ends])
    to_tail = (ways.conj()[:, None] * (tails - tails[:, None])).imag
    is_across = to_tail * (to_tail + (ways.conj()[:, None] * ways).imag) < 0
    crossings = int((is_across & is_across.T & (owners < owners[:, None])).sum())
    bulk = 40 * (1 - layout.scale) + layout.scale * layout.size.imag / 25
    return crossings + bulk + 8 * layout.covering + 6 * layout.sketch.repeats_endings + 3 * layout.is_tight


def _by_graphviz(sketch: Sketch, style: dict[str, Any]) -> Layout:
    graph = pygraphviz.AGraph(directed=True, strict=False, **style)
    graph.node_attr.update(label="", fixedsize=True)
    graph.edge_attr.update(arrowsize=0.5)
    for number, node in enumerate(sketch.nodes):
        shape = "box" if node.is_box else "ellipse"
        graph.add_node(number, shape=shape, width=node.size.real / _INCH, height=node.size.imag / _INCH)
    if style in _ROWS:
        names = (Name(" ".join(node.label.lines) if node.label else "") for node in sketch.nodes)
        for place, (_, number) in enumerate(in_natural_order(zip(names, count(), strict=False))):
            row, column = divmod(place, _COLUMNS)
            across = _COLUMNS - 1 - column if row % 2 else column
            graph.add_node(number, pos=f"{across * _ROW_GAP},{-row * _ROW_GAP}!")
    for number, (source, target, label, _) in enumerate(sketch.arrows):
        if source is None:
            graph.add_node(f"start{number}", shape="point", width=0.01)
            if style in _ROWS:
                corner = _point(graph.get_node(target).attr["pos"].rstrip("!")) - 0.35 + 0.35j
                graph.add_node(f"start{number}", pos=f"{corner.real},{corner.imag}!")
        room = _BLANK.format(math.ceil(label.size.real) + 4, math.ceil(label.size.imag) + 2) if label else ""
        graph.add_edge(f"start{number}" if source is None else source, target, id=number, label=room)
    found = json.loads(graph.draw(format="json0", prog=style.get("layout", "dot")))
    routes = []
    for edge in sorted(found["edges"], key=lambda edge: int(edge["id"])):
        tip, *curve = map(_point, edge["pos"].split())
        routes.append(Route(curve, tip, _point(edge.get("lp", "0,0"))))
    places = [_point(node["pos"]) for node in found["objects"][: len(sketch.nodes)]]
    return Layout(sketch, _point(found["bb"]), places, routes, style.get("nodesep") == _TIGHT)


def _labelled(layout: Layout) -> Layout:
    """Graphviz sets a label beside its arrow. If any then may seem another's, all move onto their own."""
    paths = [_along(route.curve) for route in layout.routes]
    for is_beside in (True, False):
        boxes = [(place, node.size) for place, node in zip(layout.places, layout.sketch.nodes, strict=True)]
        boxes += [(route.tip, 4 + 4j) for route in layout.routes]
        routes, rooms = list(layout.routes), []
        for number, (source, target, label, _) in enumerate(layout.sketch.arrows):
            if label is None:
                continue
            places = (
                np.array([routes[number].label_place]) if is_beside or source == target else paths[number]
            )
            others = np.concatenate([*paths[:number], *paths[number + 1 :], [place for place, _ in boxes]])
            sizes = np.pad([size for _, size in boxes], (len(others) - len(boxes), 0)) + label.size
            apart = places[:, None] - others
            room = np.maximum(abs(apart.real) - sizes.real / 2, abs(apart.imag) - sizes.imag / 2).min(axis=1)
            best = int(np.argmax(np.minimum(room, _ENOUGH_ROOM) - abs(np.linspace(-1, 1, len(places)))))
            routes[number] = routes[number]._replace(
                label_place=complex(places[best]), is_labelled_on_curve=len(places) > 1
            )
            boxes.append((routes[number].label_place, label.size))
            rooms.append(room[best] if source != target else room[best] + _ENOUGH_ROOM * is_beside)
        if min(rooms, default=_ENOUGH_ROOM) >= _ENOUGH_ROOM - 1:
            break
    return layout._replace(routes=routes, covering=sum(bool(room < 0) for room in rooms))


def _along(curve: list[complex]) -> Any:
    """Points of the curve, about two points of length apart."""
    t = np.linspace(0, 1, 20)
    pieces = (curve[start : start + 4] for start in range(0, len(curve) - 1, 3))
    points = np.concatenate(
        [(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for a, b, c, d in pieces]
    )
    lengths = np.cumsum(abs(np.diff(points, prepend=points[0])))
    return np.interp(np.linspace(0, lengths[-1], 5 * int(lengths[-1] / 10) + 6), lengths, points)


def _point(text: str) -> complex:
    """The last two numbers of "1,2", "e,1,2" or the box "0,0,1,2"."""
    return complex(*map(float, text.split(",")[-2:]))
