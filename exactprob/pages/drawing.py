"""A state diagram, laid out by Graphviz, as TikZ for LaTeX and as SVG for notebooks.

Graphviz sees only numbers and sizes, and never users' text. So a layout depends on no font either.
Places and sizes are complex numbers in TeX's points, for 8 pt type, with the imaginary part upwards.
"""

import json
import math
import textwrap
from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from html import escape
from itertools import combinations, count, filterfalse
from typing import Any, NamedTuple

import numpy as np
import pygraphviz
from gmpy2 import mpq

from exactprob.base.errors import printable
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY
from exactprob.numbers.formulas import Exact, Expression, Formula, exact_text
from exactprob.numbers.rationals import number_text
from exactprob.pages.blocks import Block, Name, Picture, ShownState, StateDiagram, paragraph
from exactprob.pages.tables import in_natural_order
from exactprob.pages.tex import LINE, Typesetter, tex_of, typewriter, typewriter_letters, width_of

_EASY_SCALE = 0.7  # of 8 pt type; a diagram shrinks no further just to stay on its page
_TOO_LARGE = "There is no diagram: across or down, it is too large for a page in legible type."


def drawn_blocks(diagram: StateDiagram, title: str | None) -> list[Block | Picture]:
    if (layout := lay_out(sketch_of(diagram))) is None:
        return [paragraph(_TOO_LARGE)]
    key = [paragraph(short, " stands for ", meaning) for short, meaning in layout.sketch.abbreviations]
    caption = paragraph(" ".join(_legend(diagram, layout.sketch.repeats_endings)))
    size, least_share = layout.size * layout.scale, min(1, _EASY_SCALE / layout.scale)
    return [Picture(_as_tikz(layout), _as_svg(layout), size, least_share, caption, title), *key]


def _legend(diagram: StateDiagram, repeats_endings: bool) -> Iterator[str]:
    states = diagram.states
    choosers = {state.chooser for state in states}
    choices = [choice for state in states for choice in state.choices if choice.name is not None]
    yield f"An arrow from outside marks {'the' if len(diagram.starts) == 1 else 'a'} start" + (
        "." if all(state.choices for state in states) else ", and a double line an ending."
    )
    if repeats_endings:
        yield "An ending is drawn again for each arrow where that saves crossings."
    if choosers >= {MAXIMIZER, MINIMIZER}:
        yield "Max chooses in a white box, and Min in a grey one."
    elif choices:
        yield "The player chooses in a box."
    if any(len(choice.moves) > 1 for choice in choices):
        yield "At a dot, chance decides."
    if any(choice.is_best for choice in choices):
        yield "Thick arrows are the best choices."
    if diagram.remark:
        yield diagram.remark


_LETTER = 4.25  # a digit, or any letter of the fixed-width font
_LINE_HEIGHT = 9
_SMALLER = 0.88  # mathematics at 8 pt against 10 pt
_LETTERS_PER_LINE = 14
_MOST_LINES = 3
_WIDEST_CHANCE = 62
_MOST_ARROWS_TO_AN_ENDING = 3
_DOT = 4.4 + 4.4j
_INNER_LINE = 1.8 + 1.8j


class Label(NamedTuple):
    """`lines` is the same as plain text."""

    tex: str
    lines: list[str]
    size: complex


class Node(NamedTuple):
    """A state, or with no label the dot at which chance decides what a choice leads to."""

    size: complex
    label: Label | None = None
    is_ending: bool = False
    is_box: bool = False
    is_shaded: bool = False

    @property
    def outlines(self) -> list[complex]:
        """Half the size of each. An ending has two."""
        return [self.size / 2, self.size / 2 - _INNER_LINE][: 1 + self.is_ending]


class Arrow(NamedTuple):
    source: int | None  # None for the arrow to a start
    target: int
    label: Label | None
    is_best: bool = False


@dataclass
class Sketch:
    """What is too long to draw has a short name, and a row in `abbreviations`."""

    nodes: list[Node] = field(default_factory=list)
    arrows: list[Arrow] = field(default_factory=list)
    abbreviations: list[tuple[Expression, Name | Exact]] = field(default_factory=list)
    repeats_endings: bool = False

    def with_endings_repeated(self) -> "Sketch":
        """Each arrow to an ending that many reach gets a copy of its own."""
        reached = Counter(arrow.target for arrow in self.arrows if self.nodes[arrow.target].is_ending)
        nodes, arrows, seen = list(self.nodes), [], set()
        for arrow in self.arrows:
            if arrow.target in seen and reached[arrow.target] > _MOST_ARROWS_TO_AN_ENDING:
                nodes.append(nodes[arrow.target])
                arrow = arrow._replace(target=len(nodes) - 1)
            seen.add(arrow.target)
            arrows.append(arrow)
        return Sketch(nodes, arrows, self.abbreviations, len(nodes) > len(self.nodes))


def sketch_of(diagram: StateDiagram) -> Sketch:
    labeller = _Labeller(diagram)
    nodes = [_node(state, labeller.name(state.name, labeller.state_letter)) for state in diagram.states]
    arrows = [
        Arrow(None, state, None if chance is None else labeller.chance(chance))
        for state, chance in diagram.starts.items()
    ]
    for number, state in enumerate(diagram.states):
        for name, is_best, moves in state.choices:
            source = number
            if name is not None:
                target = moves[0][0] if len(moves) == 1 else len(nodes)
                arrows.append(Arrow(number, target, labeller.name(name, labeller.choice_letter), is_best))
                if len(moves) == 1:
                    continue
                source = target
                nodes.append(Node(_DOT))
            arrows += [Arrow(source, target, labeller.chance(chance)) for target, chance in moves]
    return Sketch(nodes, arrows, list(labeller.abbreviations.values()))


def _node(state: ShownState, label: Label) -> Node:
    is_box, text = state.chooser != NOBODY, label.size
    height = text.imag + 8
    # An ellipse must pass round the corners of the text.
    width = text.real + 8 if is_box else (text.real + 2) / math.sqrt(1 - ((text.imag - 1) / height) ** 2) + 3
    size = complex(max(height, width), height) + (0 if state.choices else 2 * _INNER_LINE)
    return Node(size, label, not state.choices, is_box, state.chooser == MINIMIZER)


class _Labeller:
    def __init__(self, diagram: StateDiagram) -> None:
        moves = (move for state in diagram.states for choice in state.choices for move in choice.moves)
        chances = [*(chance for _, chance in moves), *diagram.starts.values()]
        taken = {name[0] for chance in chances if isinstance(chance, Formula) for name in chance.degrees()}
        self.state_letter, self.choice_letter, self._chance_letter = (
            next((letter for letter in letters if letter not in taken), letters[0] + "'")
            for letters in ("sS", "aA", "pqrw")
        )
        self.abbreviations: dict[tuple[str, Hashable], tuple[Expression, Name | Exact]] = {}

    def name(self, text: str, letter: str) -> Label:
        lines = [text or '""']
        if _length(text) > _LETTERS_PER_LINE:
            lines = textwrap.wrap(text, _LETTERS_PER_LINE, break_long_words=False, break_on_hyphens=False)
        is_whole = " ".join(lines) == text or not text  # wrapping drops repeated spaces
        if not is_whole or len(lines) > _MOST_LINES or max(map(_length, lines)) > _LETTERS_PER_LINE + 2:
            return self._abbreviated(letter, text, Name(text))
        size = complex(_LETTER * max(map(_length, lines)), _LINE_HEIGHT * len(lines))
        return Label(r"\\".join(map(typewriter, lines)), list(map(printable, lines)), size)

    def chance(self, chance: Exact) -> Label:
        if isinstance(chance, Formula):
            setter = Typesetter()
            atoms = setter.atoms(chance)
            tex, text = tex_of(atoms), exact_text(chance, "^").replace(" ", "")
            width = max(_SMALLER * width_of(atoms), _LETTER * len(text))
            height = (19 if r"\frac" in tex else 8) + 3 * ("^" in tex) + 2 * ("_" in tex)
            if width <= _WIDEST_CHANCE and not setter.deferred:
                return Label(rf"$\displaystyle {tex}$", [text], complex(width, height))
            return self._abbreviated(self._chance_letter, chance, chance)
        text = number_text(mpq(chance))
        if _LETTER * len(text) > _WIDEST_CHANCE:
            return self._abbreviated(self._chance_letter, text, chance)
        return Label(f"${text}$", [text], complex(_LETTER * len(text), 8))

    def _abbreviated(self, letter: str, key: Hashable, meaning: Name | Exact) -> Label:
        number = 1 + sum(used == letter for used, _ in self.abbreviations)
        short, _ = self.abbreviations.setdefault(
            (letter, key), (Expression("indexed", (letter, number)), meaning)
        )
        atoms, text = Typesetter().atoms(short), "{}{}".format(*short.parts)
        return Label(f"${tex_of(atoms)}$", [text], complex(_LETTER * len(text), _LINE_HEIGHT))


def _length(text: str) -> int:
    return len(typewriter_letters(text))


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


_PIXELS_PER_POINT = 1.7
_MARGIN = 4


def _as_svg(layout: Layout) -> str:
    """SVG counts downwards, so every point is mirrored. The ground is white, in a dark notebook too."""
    width, height = layout.size.real + 2 * _MARGIN, layout.size.imag + 2 * _MARGIN
    left, top = -_MARGIN, _MARGIN - height
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top:g} {width:g} {height:g}" '
        f'width="{width * _PIXELS_PER_POINT:.0f}" height="{height * _PIXELS_PER_POINT:.0f}" '
        'font-family="monospace" font-size="7" text-anchor="middle" stroke-width="0.5">',
        f'<rect x="{left}" y="{top:g}" width="{width:g}" height="{height:g}" fill="white"/>',
    ]
    for node, place in zip(layout.sketch.nodes, layout.places, strict=True):
        fill = "black" if node.label is None else "#d9d9d9" if node.is_shaded else "white"
        for half in node.outlines:
            rounding = "" if node.is_box else f' rx="{half.real:g}" ry="{half.imag:g}"'
            lines.append(_box(place, half, f'fill="{fill}" stroke="black"{rounding}'))
        lines += _svg_text(node.label, place)
    for arrow, (curve, tip, *_) in zip(layout.sketch.arrows, layout.routes, strict=True):
        colour, thickness = ("#0000a6", 1.5) if arrow.is_best else ("black", 0.5)
        wing = (tip - curve[-1]) * (0.25 + thickness / 5) * 1j
        lines += [
            f'<path d="M{_points(curve[0])} C{_points(*curve[1:])}" fill="none" stroke="{colour}" '
            f'stroke-width="{thickness}"/>',
            f'<polygon points="{_points(tip, curve[-1] + wing, curve[-1] - wing)}" fill="{colour}"/>',
        ]
    for arrow, (_, _, place, is_on_curve) in zip(layout.sketch.arrows, layout.routes, strict=True):
        if arrow.label:
            ground = _box(place, arrow.label.size / 2 + 1.5 + 1j, 'fill="white"')
            lines += [ground] * is_on_curve + _svg_text(arrow.label, place)
    return "\n".join([*lines, "</svg>"])


def _box(middle: complex, half: complex, style: str) -> str:
    corner = f'x="{(middle - half).real:g}" y="{-(middle + half).imag:g}"'
    return f'<rect {corner} width="{2 * half.real:g}" height="{2 * half.imag:g}" {style}/>'


def _svg_text(label: Label | None, place: complex) -> list[str]:
    lines = label.lines if label else []
    first = 2.4 - place.imag - _LINE_HEIGHT * (len(lines) - 1) / 2
    return [
        f'<text x="{place.real:g}" y="{first + _LINE_HEIGHT * row:g}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    ]


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points)


_OPTIONS = (
    "x=1pt, y=1pt, >=stealth, line width=0.5pt,\n"
    r"  every node/.style={font=\fontsize{8}{9}\selectfont, inner sep=1.5pt, align=center}"
)
_BEST = "line width=1.5pt, blue!65!black"


def _as_tikz(layout: Layout) -> str:
    """It needs none of TikZ's libraries."""
    lines = [
        rf"\begin{{tikzpicture}}[{_OPTIONS}]",
        rf"\useasboundingbox (0,0) rectangle {_tikz_point(layout.size)};",
    ]
    for node, place in zip(layout.sketch.nodes, layout.places, strict=True):
        lines += _tikz_node(node, place)
    for arrow, (curve, tip, *_) in zip(layout.sketch.arrows, layout.routes, strict=True):
        path = ("{}" + " .. controls {} and {} .. {}" * (len(curve) // 3)).format(*map(_tikz_point, curve))
        style = f"->, {_BEST}" if arrow.is_best else "->"
        lines.append(rf"\draw[{style}] {path} -- {_tikz_point(tip)};")
    for arrow, route in zip(layout.sketch.arrows, layout.routes, strict=True):
        if arrow.label:
            lines.append(
                _tikz_text(arrow.label, route.label_place, "[fill=white]" * route.is_labelled_on_curve)
            )
    return "\n".join([*lines, r"\end{tikzpicture}"])


def _tikz_node(node: Node, place: complex) -> Iterator[str]:
    style = "[fill=black]" if node.label is None else "[fill=black!15]" * node.is_shaded
    for half in node.outlines:
        if node.is_box:
            yield rf"\draw{style} {_tikz_point(place - half)} rectangle {_tikz_point(place + half)};"
        else:
            yield rf"\draw{style} {_tikz_point(place)} ellipse ({half.real:.1f} and {half.imag:.1f});"
    if node.label:
        yield _tikz_text(node.label, place)


def _tikz_text(label: Label, place: complex, style: str = "") -> str:
    return rf"\node{style} at {_tikz_point(place)} {{{label.tex}}};"


def _tikz_point(point: complex) -> str:
    return f"({round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g})"
