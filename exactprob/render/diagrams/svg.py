"""A laid out diagram as SVG, with the marks that TikZ gives it."""

from html import escape

from exactprob.render.diagrams.layout import Layout
from exactprob.render.diagrams.sketch import LINE_HEIGHT, Label

_PIXELS_PER_POINT = 1.7
_MARGIN = 4


def as_svg(layout: Layout) -> str:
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
        lines += _text(node.label, place)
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
            lines += [ground] * is_on_curve + _text(arrow.label, place)
    return "\n".join([*lines, "</svg>"])


def _box(middle: complex, half: complex, style: str) -> str:
    corner = f'x="{(middle - half).real:g}" y="{-(middle + half).imag:g}"'
    return f'<rect {corner} width="{2 * half.real:g}" height="{2 * half.imag:g}" {style}/>'


def _text(label: Label | None, place: complex) -> list[str]:
    lines = label.lines if label else []
    first = 2.4 - place.imag - LINE_HEIGHT * (len(lines) - 1) / 2
    return [
        f'<text x="{place.real:g}" y="{first + LINE_HEIGHT * row:g}">{escape(line)}</text>'
        for row, line in enumerate(lines)
    ]


def _points(*points: complex) -> str:
    return " ".join(f"{point.real:.1f},{-point.imag:.1f}" for point in points)
