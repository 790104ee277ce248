"""A laid out diagram as TikZ that needs none of its libraries."""

from collections.abc import Iterator

from exactprob.render.diagrams.layout import Layout
from exactprob.render.diagrams.sketch import Label, Node, Sketch

_OPTIONS = (
    "x=1pt, y=1pt, >=stealth, line width=0.5pt,\n"
    r"  every node/.style={font=\fontsize{8}{9}\selectfont, inner sep=0pt, align=center}"
)
_BEST = "line width=1.5pt, blue!65!black"


def as_tikz(sketch: Sketch, layout: Layout) -> str:
    """It shrinks further in a column narrower than the article class's."""
    width = f"{layout.size.real * layout.scale:.1f}pt"
    lines = [
        rf"\resizebox{{\ifdim{width}>\linewidth\linewidth\else{width}\fi}}{{!}}{{%",
        rf"\begin{{tikzpicture}}[{_OPTIONS}]",
        rf"\useasboundingbox (0,0) rectangle {_point(layout.size)};",
    ]
    for node, place in zip(sketch.nodes, layout.places, strict=True):
        lines += _node(node, place)
    for arrow, (curve, tip, label_place) in zip(sketch.arrows, layout.routes, strict=True):
        path = ("{}" + " .. controls {} and {} .. {}" * (len(curve) // 3)).format(*map(_point, curve))
        style = f"->, {_BEST}" if arrow.is_best else "->"
        lines.append(rf"\draw[{style}] {path} -- {_point(tip)};")
        if arrow.label:
            lines.append(_text(arrow.label, label_place))
    return "\n".join([*lines, r"\end{tikzpicture}}"])


def _node(node: Node, place: complex) -> Iterator[str]:
    style = "[fill=black]" if node.label is None else "[fill=black!15]" * node.is_shaded
    for half in node.outlines:
        if node.is_box:
            yield rf"\draw{style} {_point(place - half)} rectangle {_point(place + half)};"
        else:
            yield rf"\draw{style} {_point(place)} ellipse ({half.real:.1f} and {half.imag:.1f});"
    if node.label:
        yield _text(node.label, place)


def _text(label: Label, place: complex) -> str:
    return rf"\node at {_point(place)} {{{label.tex}}};"


def _point(point: complex) -> str:
    return f"({round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g})"
