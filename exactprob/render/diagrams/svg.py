"""A laid out diagram as SVG, with the marks that TikZ gives it."""

from html import escape

from exactprob.render.diagrams.layout import Layout
from exactprob.render.diagrams.sketch import LINE_HEIGHT, Label, Sketch

_PIXELS_PER_POINT = 1.7
_MARGIN = 4


def as_svg(sketch: Sketch, layout: Layout) -> str:
    """SVG counts downwards, so every point is mirrored. The ground is white, in a dark notebook too."""
    width, height = layout.size.real + 2 * _MARGIN, layout.size.imag + 2 * _MARGIN
    left, top = -_MARGIN, _MARGIN - height
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="{left} {top:g} {width:g} {height:g}" '
        f'width="{width * _PIXELS_PER_POINT:.0f}" height="{height * _PIXELS_PER_POINT:.0f}" '
        'font-family="monospace" font-size="7" text-anchor="middle" stroke-width="0.5">',
        f'<rect x="{left}" y="{top:g}" width="{width:g}" height="{height:g}" fill="white"/>',
    ]
    for node, place in zip(sketch.nodes, layout.places, strict=True):
        fill = "black" if node.label is None else "#d9d9d9" if node.is_shaded else "white"
        for half in node.outlines:
            rounding = "" if node.is_box else f' rx="{half.real:g}" ry="{half.imag:g}"'
            lines.append(
                f'<rect x="{(place - half).real:g}" y="{-(place + half).imag:g}" width="{2 * half.real:g}" '
                f'height="{2 * half.imag:g}"{rounding} fill="{fill}" stroke="black"/>'
            )
        lines += _text(node.label, place)
    for arrow, (curve, tip, label_place) in zip(sketch.arrows, layout.routes, strict=True):
        colour, thickness = ("#0000a6", 1.5) if arrow.is_best else ("black", 0.5)
        wing = (tip - curve[-1]) * (0.25 + thickness / 5) * 1j
        lines += [
            f'<path d="M{_points(curve[0])} C{_points(*curve[1:])}" fill="none" stroke="{colour}" '
            f'stroke-width="{thickness}"/>',
            f'<polygon points="{_points(tip, curve[-1] + wing, curve[-1] - wing)}" fill="{colour}"/>',
            *_text(arrow.label, label_place),
        ]
    return "\n".join([*lines, "</svg>"])


def _text(label: Label | None, place: complex) -> list[str]:
    lines = label.lines if label else []
    first = 2.4 - place.imag - LINE_HEIGHT * (len(lines) - 1) / 2
    return [
        f'<text x="{place.real:g}" y="{first + LINE_HEIGHT * row:g}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    ]


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points)
