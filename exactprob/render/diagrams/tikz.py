"""A laid out diagram as TikZ that needs none of its libraries."""

from collections.abc import Iterator

from exactprob.render.diagrams.layout import Layout
from exactprob.render.diagrams.sketch import Label, Node

_OPTIONS = (
    "x=1pt, y=1pt, >=stealth, line width=0.5pt,\n"
    r"  every node/.style={font=\fontsize{8}{9}\selectfont, inner sep=1.5pt, align=center}"
)
_BEST = "line width=1.5pt, blue!65!black"


def as_tikz(layout: Layout) -> str:
    lines = [
        rf"\begin{{tikzpicture}}[{_OPTIONS}]",
        rf"\useasboundingbox (0,0) rectangle {_point(layout.size)};",
    ]
    for node, place in zip(layout.sketch.nodes, layout.places, strict=True):
        lines += _node(node, place)
    for arrow, (curve, tip, *_) in zip(layout.sketch.arrows, layout.routes, strict=True):
        path = ("{}" + " .. controls {} and {} .. {}" * (len(curve) // 3)).format(*map(_point, curve))
        style = f"->, {_BEST}" if arrow.is_best else "->"
        lines.append(rf"\draw[{style}] {path} -- {_point(tip)};")
    for arrow, route in zip(layout.sketch.arrows, layout.routes, strict=True):
        if arrow.label:
            lines.append(_text(arrow.label, route.label_place, "[fill=white]" * route.is_labelled_on_curve))
    return "\n".join([*lines, r"\end{tikzpicture}"])


def _node(node: Node, place: complex) -> Iterator[str]:
    style = "[fill=black]" if node.label is None else "[fill=black!15]" * node.is_shaded
    for half in node.outlines:
        if node.is_box:
            yield rf"\draw{style} {_point(place - half)} rectangle {_point(place + half)};"
        else:
            yield rf"\draw{style} {_point(place)} ellipse ({half.real:.1f} and {half.imag:.1f});"
    if node.label:
        yield _text(node.label, place)


def _text(label: Label, place: complex, style: str = "") -> str:
    return rf"\node{style} at {_point(place)} {{{label.tex}}};"


def _point(point: complex) -> str:
    return f"({round(point.real, 1) + 0:g},{round(point.imag, 1) + 0:g})"
