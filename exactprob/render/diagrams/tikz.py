"""A laid out diagram as TikZ that needs none of its libraries."""

from collections.abc import Iterator

from exactprob.render.diagrams.layout import Layout
from exactprob.render.diagrams.sketch import Label, Node, Sketch

_OPTIONS = (
    "x=1pt, y=1pt, >=stealth, line width=0.5pt,\n"
    r"  every node/.style={font=\fontsize{8}{9}\selectfont, inner sep=1pt, align=center}"
)
_BEST = "line width=1.5pt, blue!65!black"
_INNER_LINE = 1.8


def as_tikz(sketch: Sketch, layout: Layout) -> str:
    """It shrinks further in a column narrower than the article class's."""
    low, high = layout.corners
    width = f"{(high - low).real * layout.scale:.1f}pt"
    lines = [
        rf"\resizebox{{\ifdim{width}>\linewidth\linewidth\else{width}\fi}}{{!}}{{%",
        rf"\begin{{tikzpicture}}[{_OPTIONS}]",
        rf"\useasboundingbox {_point(low)} rectangle {_point(high)};",
    ]
    for node, place in zip(sketch.nodes, layout.places, strict=True):
        lines += _node(node, place)
    for arrow, (curve, label_place) in zip(sketch.arrows, layout.arrows, strict=True):
        tail, first, second, head = map(_point, curve)
        style = f"->, {_BEST}" if arrow.is_best else "->"
        lines.append(rf"\draw[{style}] {tail} .. controls {first} and {second} .. {head};")
        if arrow.label:
            lines.append(_text(arrow.label, label_place, "[fill=white]"))
    return "\n".join([*lines, r"\end{tikzpicture}}"])


def _node(node: Node, place: complex) -> Iterator[str]:
    size, radius = node.shape
    if node.label is None:
        yield rf"\fill {_point(place)} circle ({radius});"
        return
    for inset in (0, _INNER_LINE)[: 1 + node.is_ending]:
        half = size / 2 - complex(inset, inset)
        style = f"rounded corners={radius - inset:.1f}pt" if radius else "fill=black!15" * node.is_shaded
        yield rf"\draw[{style}] {_point(place - half)} rectangle {_point(place + half)};"
    yield _text(node.label, place)


def _text(label: Label, place: complex, style: str = "") -> str:
    return rf"\node{style} at {_point(place)} {{{label.tex}}};"


def _point(point: complex) -> str:
    return f"({round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g})"
