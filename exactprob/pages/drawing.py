"""A state diagram, laid out by Graphviz, as TikZ for LaTeX and as SVG for notebooks.

Graphviz sees only numbers and sizes, and never users' text. So a layout depends on no font either.
Places and sizes are complex numbers in TeX's points, for 8 pt type, with the imaginary part upwards.
"""

import json
import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Sequence
from html import escape
from itertools import combinations, count, filterfalse
from typing import Any, NamedTuple

import numpy as np
import pygraphviz

from exactprob.base.errors import printable
from exactprob.model.columns import formulas_in
from exactprob.model.model import MINIMIZER, NOBODY
from exactprob.numbers.formulas import Exact, Expression, Formula, exact_text
from exactprob.pages.blocks import Document, Name, Picture, StateDiagram, paragraph
from exactprob.pages.tables import in_natural_order
from exactprob.pages.tex import LINE, tex_of, typeset, typewriter, typewriter_letters, width_of

_LETTER, _LINE_HEIGHT = 4.25, 9  # of a digit, or any letter of the fixed-width font
_SMALLER = 0.88  # mathematics at 8 pt against 10 pt
_LETTERS_PER_LINE, _MOST_LINES = 14, 3  # of a name
_WIDEST_CHANCE = 62
_MOST_ARROWS_TO_AN_ENDING = 3
_DOT, _INNER_LINE = 4.4 + 4.4j, 1.8 + 1.8j
_ENOUGH_ROOM = 4  # between a label and anything else

_PAGE = complex(LINE, 420)  # the rest is for a heading and the caption
_SMALLEST_SCALE = 0.6  # of 8 pt type
_EASY_SCALE = 0.7  # a diagram shrinks no further just to stay on its page
_INCH = 72
_TIGHT = 0.12  # inches, which leave a loop little room
# Layers across and down, roomy and tight. Where they are too many, the states wind in rows.
_LAYERS = [
    {"rankdir": way, "ranksep": gap, "nodesep": gap, "mclimit": 4}
    for gap in (0.3, _TIGHT, 0.55)
    for way in ("LR", "TB")
]
_ROWS = [{"splines": way, "nodesep": 0.4, "esep": "+8", "sep": "+10"} for way in ("true", "curved")]
_COLUMNS, _ROW_GAP = 5, 1.05  # the gap is in inches
_BLANK = (
    '<<TABLE BORDER="0" CELLPADDING="0" CELLSPACING="0" FIXEDSIZE="TRUE" WIDTH="{}" HEIGHT="{}">'
    "<TR><TD></TD></TR></TABLE>>"
)
_PIXELS_PER_POINT, _MARGIN = 1.7, 4


class Label(NamedTuple):
    """`lines` is the same as plain text. One that stands on its arrow has a white ground."""

    tex: str
    lines: list[str]
    size: complex
    place: complex = 0
    has_ground: bool = False


class Node(NamedTuple):
    """A state, or with no label the dot at which chance decides what a choice leads to."""

    size: complex
    label: Label | None = None
    is_ending: bool = False
    chooser: int = NOBODY
    place: complex = 0

    @property
    def outlines(self) -> list[complex]:
        """Half the size of each. An ending has two."""
        return [self.size / 2, self.size / 2 - _INNER_LINE][: 1 + self.is_ending]


class Arrow(NamedTuple):
    """`curve` has a start and three points for each cubic Bezier piece. The head leads on to `tip`."""

    source: int | None  # None for the arrow to a start
    target: int
    label: Label | None
    is_best: bool = False
    curve: Sequence[complex] = ()
    tip: complex = 0


class Sketch(NamedTuple):
    """It has places and a size once it is laid out. `covering` counts the labels that cover a line."""

    nodes: list[Node]
    arrows: list[Arrow]
    key: Document  # what the short names stand for
    repeats_endings: bool = False
    size: complex = 0
    is_tight: bool = False
    covering: int = 0

    @property
    def scale(self) -> float:
        return min(1, _PAGE.real / self.size.real, _PAGE.imag / self.size.imag)

    @property
    def labels(self) -> list[Label]:
        names = [node.label._replace(place=node.place) for node in self.nodes if node.label]
        return names + [arrow.label for arrow in self.arrows if arrow.label]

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
        return Sketch(nodes, arrows, self.key, len(nodes) > len(self.nodes))


def drawn_blocks(diagram: StateDiagram, title: str | None) -> Document:
    if (sketch := lay_out(sketch_of(diagram))) is None:
        return [paragraph("There is no diagram: across or down, it is too large for a page in legible type.")]
    choosers = {choice.chooser for choice in diagram.choices} - {NOBODY}
    start = f"An arrow from outside marks {'the' if len(diagram.starts) == 1 else 'a'} start"
    has_endings = any(node.is_ending for node in sketch.nodes)
    legend = {
        start + ", and a double line an ending" * has_endings + ".": True,
        "An ending is drawn again for each arrow where that saves crossings.": sketch.repeats_endings,
        "Max chooses in a white box, and Min in a grey one.": len(choosers) == 2,
        "The player chooses in a box.": len(choosers) == 1,
        "At a dot, chance decides.": any(node.label is None for node in sketch.nodes),
        "Thick arrows are the best choices.": any(arrow.is_best for arrow in sketch.arrows),
        diagram.remark: bool(diagram.remark),
    }
    caption = paragraph(" ".join(words for words, applies in legend.items() if applies))
    size, least_share = sketch.size * sketch.scale, min(1, _EASY_SCALE / sketch.scale)
    return [Picture(_as_tikz(sketch), _as_svg(sketch), size, least_share, caption, title), *sketch.key]


def sketch_of(diagram: StateDiagram) -> Sketch:
    labeller, choosers = _Labeller(diagram), {choice.state: choice.chooser for choice in diagram.choices}
    nodes = [_node(labeller.name(name, "sS"), choosers.get(at)) for at, name in enumerate(diagram.states)]
    starts = diagram.starts.items()
    arrows = [Arrow(None, at, None if chance == 1 else labeller.chance(chance)) for at, chance in starts]
    for source, _, name, is_best, moves in diagram.choices:
        if name is not None:
            end = moves[0][0] if len(moves) == 1 else len(nodes)
            arrows.append(Arrow(source, end, labeller.name(name, "aA"), is_best))
            if len(moves) == 1:
                continue
            source = end
            nodes.append(Node(_DOT))
        arrows += [Arrow(source, target, labeller.chance(chance)) for target, chance in moves]
    return Sketch(nodes, arrows, labeller.key)


def _node(label: Label, chooser: int | None) -> Node:
    """An ending has no chooser."""
    is_box, text = bool(chooser), label.size
    height = text.imag + 8
    # An ellipse must pass round the corners of the text.
    width = text.real + 8 if is_box else (text.real + 2) / math.sqrt(1 - ((text.imag - 1) / height) ** 2) + 3
    size = complex(max(height, width), height) + (2 * _INNER_LINE if chooser is None else 0)
    return Node(size, label, chooser is None, chooser or NOBODY)


class _Labeller:
    def __init__(self, diagram: StateDiagram) -> None:
        chances = (chance for choice in diagram.choices for _, chance in choice.moves)
        formulas = formulas_in([*chances, *diagram.starts.values()])
        self.taken = {name[0] for formula in formulas for name in formula.degrees()}
        self.key: Document = []
        self._meanings: defaultdict[str, list[Name | Exact]] = defaultdict(list)

    def name(self, text: str, letters: str) -> Label:
        lines = [text or '""']
        if _length(text) > _LETTERS_PER_LINE:
            lines = textwrap.wrap(text, _LETTERS_PER_LINE, break_long_words=False, break_on_hyphens=False)
        is_whole = " ".join(lines) == text or not text  # wrapping drops repeated spaces
        if not is_whole or len(lines) > _MOST_LINES or max(map(_length, lines)) > _LETTERS_PER_LINE + 2:
            return self._abbreviated(letters, Name(text))
        size = complex(_LETTER * max(map(_length, lines)), _LINE_HEIGHT * len(lines))
        return Label(r"\\".join(map(typewriter, lines)), list(map(printable, lines)), size)

    def chance(self, chance: Exact) -> Label:
        text = exact_text(chance, "^").replace(" ", "")
        label = Label(f"${text}$", [text], complex(_LETTER * len(text), 8))
        if isinstance(chance, Formula):
            atoms = typeset(chance, widest=math.inf)[0]
            tex, width = tex_of(atoms), max(_SMALLER * width_of(atoms), label.size.real)
            height = (19 if r"\frac" in tex else 8) + 3 * ("^" in tex) + 2 * ("_" in tex)
            label = Label(rf"$\displaystyle {tex}$", [text], complex(width, height))
        return label if label.size.real <= _WIDEST_CHANCE else self._abbreviated("pqrw", chance)

    def _abbreviated(self, letters: str, meaning: Name | Exact) -> Label:
        letter = next((each for each in letters if each not in self.taken), letters[0] + "'")
        if meaning not in (known := self._meanings[letter]):
            known.append(meaning)
            self.key.append(paragraph(Expression("indexed", (letter, len(known))), " stands for ", meaning))
        number = known.index(meaning) + 1
        text = f"{letter}{number}"
        return Label(f"${letter}_{{{number}}}$", [text], complex(_LETTER * len(text), _LINE_HEIGHT))


def _length(text: str) -> int:
    return len(typewriter_letters(text))


def lay_out(sketch: Sketch) -> Sketch | None:
    """The tidiest that fits a page in legible type, if any does."""
    repeated = sketch.with_endings_repeated()

    def fitting(styles: list[dict[str, Any]], sketches: list[Sketch]) -> list[Sketch]:
        layouts = (_by_graphviz(each, style) for each in sketches for style in styles)
        labelled = (_labelled(layout) for layout in layouts if layout.scale >= _SMALLEST_SCALE)
        return list(filterfalse(_hides_text, labelled))

    found = fitting(_LAYERS, [sketch, repeated][: 1 + repeated.repeats_endings])
    found = found or [layout for layout in fitting(_ROWS, [sketch]) if not layout.covering]
    return min(found, key=_untidiness, default=None)


def _hides_text(sketch: Sketch) -> bool:
    """Whether an arrow runs through the middle of a state, or one text lies on another."""
    drawn = np.concatenate([_along(arrow.curve) for arrow in sketch.arrows])
    if abs(drawn[:, None] - [node.place for node in sketch.nodes if node.label]).min() < _ENOUGH_ROOM:
        return True
    return any(_room(a.place - b.place, a.size + b.size) < 0 for a, b in combinations(sketch.labels, 2))


def _room(apart: Any, sizes: Any) -> Any:
    """Between two boxes, from the way between their middles and the sum of their sizes."""
    return np.maximum(abs(apart.real) - sizes.real / 2, abs(apart.imag) - sizes.imag / 2)


def _untidiness(sketch: Sketch) -> float:
    """In crossings: those, small type, height on the page, covered parts, repeated endings and tightness."""
    paths = [_along(arrow.curve)[2:-2] for arrow in sketch.arrows]  # they may meet at their ends
    crossings = sum(int(abs(first[:, None] - second).min() < 1.5) for first, second in combinations(paths, 2))
    bulk = 40 * (1 - sketch.scale) + sketch.scale * sketch.size.imag / 25
    return crossings + bulk + 8 * sketch.covering + 6 * sketch.repeats_endings + 3 * sketch.is_tight


def _by_graphviz(sketch: Sketch, style: dict[str, Any]) -> Sketch:
    graph = pygraphviz.AGraph(directed=True, strict=False, **style)
    graph.node_attr.update(label="", fixedsize=True)
    graph.edge_attr.update(arrowsize=0.5)
    for number, node in enumerate(sketch.nodes):
        shape = "ellipse" if node.chooser == NOBODY else "box"
        graph.add_node(number, shape=shape, width=node.size.real / _INCH, height=node.size.imag / _INCH)
    if style in _ROWS:
        names = (Name(" ".join(node.label.lines) if node.label else "") for node in sketch.nodes)
        for place, (_, number) in enumerate(in_natural_order(zip(names, count(), strict=False))):
            row, column = divmod(place, _COLUMNS)
            across = _COLUMNS - 1 - column if row % 2 else column
            graph.add_node(number, pos=f"{across * _ROW_GAP},{-row * _ROW_GAP}!")
    for number, (source, target, label, *_) in enumerate(sketch.arrows):
        if source is None:
            graph.add_node(f"start{number}", shape="point", width=0.01)
            if style in _ROWS:
                corner = _point(graph.get_node(target).attr["pos"].rstrip("!")) - 0.35 + 0.35j
                graph.add_node(f"start{number}", pos=f"{corner.real},{corner.imag}!")
        room = _BLANK.format(math.ceil(label.size.real) + 4, math.ceil(label.size.imag) + 2) if label else ""
        graph.add_edge(f"start{number}" if source is None else source, target, id=number, label=room)
    found = json.loads(graph.draw(format="json0", prog="neato" if style in _ROWS else "dot"))
    arrows = list(sketch.arrows)
    for edge in found["edges"]:
        arrow, (tip, *curve) = arrows[int(edge["id"])], map(_point, edge["pos"].split())
        label = arrow.label and arrow.label._replace(place=_point(edge.get("lp", "0,0")))
        arrows[int(edge["id"])] = arrow._replace(label=label, curve=curve, tip=tip)
    nodes = [node._replace(place=_point(found["objects"][at]["pos"])) for at, node in enumerate(sketch.nodes)]
    size = _point(found["bb"])
    return sketch._replace(nodes=nodes, arrows=arrows, size=size, is_tight=style["nodesep"] == _TIGHT)


def _labelled(sketch: Sketch) -> Sketch:
    """A label beside its arrow may seem another's, so all but a loop's move onto their own."""
    paths, arrows, covering = [_along(arrow.curve) for arrow in sketch.arrows], list(sketch.arrows), 0
    boxes = [(node.place, node.size) for node in sketch.nodes] + [(arrow.tip, 4 + 4j) for arrow in arrows]
    for number, (source, target, label, *_) in enumerate(sketch.arrows):
        if label:
            places = np.array([label.place]) if source == target else paths[number]
            others = np.concatenate([*paths[:number], *paths[number + 1 :], [place for place, _ in boxes]])
            sizes = np.pad([size for _, size in boxes], (len(others) - len(boxes), 0)) + label.size
            room = _room(places[:, None] - others, sizes).min(axis=1)
            best = int(np.argmax(np.minimum(room, _ENOUGH_ROOM) - abs(np.linspace(-1, 1, len(places)))))
            label = label._replace(place=complex(places[best]), has_ground=source != target)
            arrows[number] = arrows[number]._replace(label=label)
            boxes.append((label.place, label.size))
            covering += bool(room[best] < 0)
    return sketch._replace(arrows=arrows, covering=covering)


def _along(curve: Sequence[complex]) -> Any:
    """Points of the curve, about two points of length apart."""
    t = np.linspace(0, 1, 20)
    pieces = (curve[start : start + 4] for start in range(0, len(curve) - 1, 3))
    points = np.concatenate(
        [(1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d for a, b, c, d in pieces]
    )
    lengths = np.cumsum(abs(np.diff(points, prepend=points[0])))
    return np.interp(np.linspace(0, lengths[-1], int(lengths[-1] / 2) + 6), lengths, points)


def _point(text: str) -> complex:
    """The last two numbers of "1,2", "e,1,2" or the box "0,0,1,2"."""
    return complex(*map(float, text.split(",")[-2:]))


def _as_svg(sketch: Sketch) -> str:
    """SVG counts downwards, so every point is mirrored. The ground is white, in a dark notebook too."""

    def box(middle: complex, half: complex, style: str = 'fill="white"') -> str:
        corner = f'x="{(middle - half).real:g}" y="{-(middle + half).imag:g}"'
        return f'<rect {corner} width="{2 * half.real:g}" height="{2 * half.imag:g}" {style}/>'

    def at(*points: complex) -> str:
        return " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points)

    size = sketch.size + 2 * _MARGIN * (1 + 1j)
    lines = [
        f'<svg viewBox="{-_MARGIN} {_MARGIN - size.imag:g} {size.real:g} {size.imag:g}" font-size="7" '
        f'width="{size.real * _PIXELS_PER_POINT:.0f}" height="{size.imag * _PIXELS_PER_POINT:.0f}" '
        'xmlns="http://www.w3.org/2000/svg" font-family="monospace" text-anchor="middle" stroke-width="0.5">',
        box(sketch.size / 2, size / 2),
    ]
    for node in sketch.nodes:
        fill = "black" if node.label is None else "#d9d9d9" if node.chooser == MINIMIZER else "white"
        for half in node.outlines:
            rounding = f' rx="{half.real:g}" ry="{half.imag:g}"' * (node.chooser == NOBODY)
            lines.append(box(node.place, half, f'fill="{fill}" stroke="black"{rounding}'))
    for *_, is_best, (start, *curve), tip in sketch.arrows:
        colour, width = ("#0000a6", 1.5) if is_best else ("black", 0.5)
        wing, style = (tip - curve[-1]) * (0.25 + width / 5) * 1j, f'stroke="{colour}" stroke-width="{width}"'
        lines.append(f'<path d="M{at(start)} C{at(*curve)}" fill="none" {style}/>')
        lines.append(f'<polygon points="{at(tip, curve[-1] + wing, curve[-1] - wing)}" fill="{colour}"/>')
    for _, texts, size, place, has_ground in sketch.labels:
        lines += [box(place, size / 2 + 1.5 + 1j)] * has_ground
        for row, text in enumerate(texts):
            down = 2.4 - place.imag + _LINE_HEIGHT * (row - (len(texts) - 1) / 2)
            lines.append(f'<text x="{place.real:g}" y="{down:g}">{escape(text)}</text>')
    return "\n".join([*lines, "</svg>"])


def _as_tikz(sketch: Sketch) -> str:
    """It needs none of TikZ's libraries."""

    def at(point: complex) -> str:
        return f"({round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g})"

    lines = [
        r"\begin{tikzpicture}[x=1pt, y=1pt, >=stealth, line width=0.5pt,",
        r"  every node/.style={font=\fontsize{8}{9}\selectfont, inner sep=1.5pt, align=center}]",
        rf"\useasboundingbox (0,0) rectangle {at(sketch.size)};",
    ]
    for node in sketch.nodes:
        fill = "[fill=black]" if node.label is None else "[fill=black!15]" * (node.chooser == MINIMIZER)
        for half in node.outlines:
            ellipse = f"{at(node.place)} ellipse ({half.real:.1f} and {half.imag:.1f})"
            box = f"{at(node.place - half)} rectangle {at(node.place + half)}"
            lines.append(rf"\draw{fill} {ellipse if node.chooser == NOBODY else box};")
    for *_, is_best, curve, tip in sketch.arrows:
        path = ("{}" + " .. controls {} and {} .. {}" * (len(curve) // 3)).format(*map(at, curve))
        lines.append(rf"\draw[->{', line width=1.5pt, blue!65!black' * is_best}] {path} -- {at(tip)};")
    for label in sketch.labels:
        lines.append(rf"\node{'[fill=white]' * label.has_ground} at {at(label.place)} {{{label.tex}}};")
    return "\n".join([*lines, r"\end{tikzpicture}"])
