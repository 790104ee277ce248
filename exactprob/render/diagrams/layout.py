"""The tidiest layout that fits a page: each placement is spread out until its arrows have room."""

import cmath
import heapq
import math
from collections.abc import Iterator
from itertools import combinations, count
from typing import NamedTuple

from exactprob.render.diagrams.geometry import bounds, reach, stretched
from exactprob.render.diagrams.placements import Places, placements, tangles
from exactprob.render.diagrams.routing import Routed, route_arrows
from exactprob.render.diagrams.sketch import Sketch
from exactprob.render.tex_math import LINE

_PAGE = complex(LINE, 450)  # the rest is for a heading and the caption
_SMALLEST_SCALE = 0.68  # of 8 pt type
_ROOM_FOR_LOOPS = 24 + 24j
_NODE_GAP = 14
_SHAFT = 24  # what shows of an arrow beside its label
_ASPECTS = (1, 0.8, 1.25, 0.6, 1.6, 0.45, 2.2)
# Multiples of the least distances, each as far as that share of the page's width and height has room.
_SPREADS = (
    (1.15, 1 + 0.65j),
    (1.35, 1 + 0.8j),
    (1.7, 1 + 1j),
    (2.2, 1 + 1j),
    (3, 1.2 + 1.2j),
    (4, 1.4 + 1.4j),
)
_TANGLE = 1.5  # about what a crossing costs once it is routed
# The arrows routed in all tries, which bounds the time.
_WORK_TO_FIND = 700
_WORK_TO_IMPROVE = 300


class Layout(NamedTuple):
    places: Places
    arrows: list[Routed]
    corners: tuple[complex, complex]

    @property
    def scale(self) -> float:
        return _scale(self.corners[1] - self.corners[0])


class _Try(NamedTuple):
    """One spread of a placement. Tries are ordered by the `guess` at their cost, and then by `number`."""

    guess: float
    number: int
    penalty: float
    tangles: int
    places: Places
    roomier: Iterator[Places]


def lay_out(sketch: Sketch) -> Layout | None:
    """None if every try hides something, or needs type too small to read."""
    queue: list[_Try] = []
    numbers = count()

    def offer(penalty: float, tangled: int, spreads: Iterator[Places]) -> None:
        if places := next(spreads, None):
            guess = penalty + _TANGLE * tangled + _bulk(_extent(sketch, places))
            heapq.heappush(queue, _Try(guess, next(numbers), penalty, tangled, places, spreads))

    for across, penalty in placements(sketch):
        tangled, downwards = tangles(across, sketch.links), [-1j * place.conjugate() for place in across]
        offer(penalty, tangled, _spreads(sketch, across, tangled))
        offer(penalty + 0.5, tangled, _spreads(sketch, downwards, tangled))
    best, least, work = None, math.inf, 0
    while queue and queue[0].guess < least and work < (_WORK_TO_IMPROVE if best else _WORK_TO_FIND):
        tried, work = heapq.heappop(queue), work + len(sketch.arrows)
        if (routed := route_arrows(sketch, tried.places)) is None:
            offer(tried.penalty, tried.tangles, tried.roomier)
            continue
        layout = Layout(tried.places, routed[0], _corners(sketch, tried.places, routed[0]))
        cost = tried.penalty + routed[1] + _bulk(layout.corners[1] - layout.corners[0])
        if cost < least and layout.scale >= _SMALLEST_SCALE:
            best, least = layout, cost
    return best


def _spreads(sketch: Sketch, unit: Places, tangled: int) -> Iterator[Places]:
    """Ever roomier, from the tightest that leaves a gap between nodes and space for each label."""

    def placed(factors: complex) -> Places:
        return [stretched(place, factors) for place in unit]

    def tightest(aspect: float) -> tuple[float, complex]:
        factors = complex(aspect, 1) * _least_factor(sketch, placed(complex(aspect, 1)))
        return _bulk(_extent(sketch, placed(factors))) + 2 * abs(math.log(aspect)), factors

    if any(abs(first - second) < 0.01 for first, second in combinations(unit, 2)):
        return
    _, least = min(map(tightest, _ASPECTS), key=lambda pair: pair[0])
    low, high = bounds(unit)
    span = high - low
    margin, tried = _extent(sketch, placed(least)) - stretched(span, least) + _ROOM_FOR_LOOPS, []
    for spread, share in _SPREADS:
        spread *= min(2.2, 1 + 0.45 * math.sqrt(tangled))  # crossing arrows need more room for their labels
        room = stretched(_PAGE, share) - margin
        across = max(least.real, min(spread * least.real, room.real / (span.real or 1e-9)))
        up = max(least.imag, min(spread * least.imag, room.imag / (span.imag or 1e-9)))
        places = placed(complex(across, up))
        if places not in tried and _scale(_extent(sketch, places)) >= _SMALLEST_SCALE:
            tried.append(places)
            yield places


def _least_factor(sketch: Sketch, places: Places) -> float:
    sizes, factors = [node.shape.size for node in sketch.nodes], [1.0]
    for first, second in combinations(range(len(places)), 2):
        apart = places[second] - places[first]
        both = sizes[first] + sizes[second] + _NODE_GAP * (2 + 2j)
        factors.append(reach(both, apart / abs(apart)) / abs(apart))
    for source, target, label, _ in sketch.arrows:
        if source is not None and source != target and label is not None:
            length, angle = cmath.polar(places[target] - places[source])
            parts = (sizes[source], sizes[target], 2 * label.size)
            factors.append((sum(reach(size, cmath.rect(1, angle)) for size in parts) + _SHAFT) / length)
    return max(factors)


def _extent(sketch: Sketch, places: Places) -> complex:
    low, high = _corners(sketch, places, [])
    return high - low


def _corners(sketch: Sketch, places: Places, arrows: list[Routed]) -> tuple[complex, complex]:
    boxes = [(place, node.shape.size) for place, node in zip(places, sketch.nodes, strict=True)]
    for (curve, label_place), arrow in zip(arrows, sketch.arrows, strict=False):
        boxes += [(point, 2 + 2j) for point in curve.points(5)]
        boxes += [(label_place, arrow.label.size)] if arrow.label else []
    return bounds(middle + side * (size / 2 + 1 + 1j) for middle, size in boxes for side in (-1, 1))


def _scale(extent: complex) -> float:
    return min(1, _PAGE.real / extent.real, _PAGE.imag / extent.imag)


def _bulk(extent: complex) -> float:
    """The cost of small type, and of the part of the page that is used."""
    scale = _scale(extent)
    return 50 * (1 - scale) + scale * (extent.imag / 45 + extent.real / 400)
