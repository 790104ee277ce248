"""Places for a sketch, from Graphviz's `dot`.

Graphviz sees only numbers and sizes, and never users' text. So a layout depends on no font either.
A point is a complex number in TeX's points, with the imaginary part upwards.
"""

import json
import math
from typing import NamedTuple

import pygraphviz

from exactprob.render.diagrams.sketch import Sketch
from exactprob.render.tex_math import LINE

_PAGE = complex(LINE, 450)  # the rest is for a heading and the caption
_SMALLEST_SCALE = 0.6  # of 8 pt type
_INCH = 72
# The direction, and the points between ranks and within one.
_STYLES = (("LR", 14, 16), ("TB", 14, 20), ("LR", 4, 8), ("TB", 8, 6))
_BLANK = (
    '<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}">'
    "<TR><TD></TD></TR></TABLE>>"
)


class Route(NamedTuple):
    """`curve` has a start and three points for each cubic Bezier piece. The head leads on to `tip`."""

    curve: list[complex]
    tip: complex
    label_place: complex


class Layout(NamedTuple):
    size: complex
    places: list[complex]
    routes: list[Route]

    @property
    def scale(self) -> float:
        return min(1, _PAGE.real / self.size.real, _PAGE.imag / self.size.imag)


def lay_out(sketch: Sketch) -> Layout | None:
    """Across or down, whichever keeps the type large and the page free. None if neither would be legible."""
    layouts = (_by_dot(sketch, *style) for style in _STYLES)
    costs = [
        (50 * (1 - each.scale) + each.scale * each.size.imag / 45 + 5 * (number > 1), each)
        for number, each in enumerate(layouts)
        if each.scale >= _SMALLEST_SCALE
    ]
    return min(costs, key=lambda pair: pair[0])[1] if costs else None


def _by_dot(sketch: Sketch, direction: str, between: float, within: float) -> Layout:
    graph = pygraphviz.AGraph(
        directed=True, strict=False, rankdir=direction, ranksep=between / _INCH, nodesep=within / _INCH
    )
    for number, node in enumerate(sketch.nodes):
        width, height = node.size.real / _INCH, node.size.imag / _INCH
        graph.add_node(
            number,
            label="",
            shape="box" if node.is_box else "ellipse",
            fixedsize=True,
            width=width,
            height=height,
        )
    for number, (source, target, label, _) in enumerate(sketch.arrows):
        if source is None:
            graph.add_node(f"start{number}", shape="point", width=0.01)
        room = _BLANK.format(math.ceil(label.size.real) + 5, math.ceil(label.size.imag) + 4) if label else ""
        graph.add_edge(
            f"start{number}" if source is None else source, target, id=number, label=room, arrowsize=0.5
        )
    found = json.loads(graph.draw(format="json0", prog="dot"))
    routes = []
    for edge in sorted(found["edges"], key=lambda edge: int(edge["id"])):
        tip, *curve = map(_point, edge["pos"].split())
        routes.append(Route(curve, tip, _point(edge.get("lp", "0,0"))))
    places = [_point(node["pos"]) for node in found["objects"][: len(sketch.nodes)]]
    return Layout(_point(found["bb"]), places, routes)


def _point(text: str) -> complex:
    """The last two numbers of "1,2", "e,1,2" or the box "0,0,1,2"."""
    return complex(*map(float, text.split(",")[-2:]))
