"""Ways to place a diagram's nodes, about one unit apart. No one way suits every game, so all are tried."""

import cmath
import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import TypeAlias

from exactprob.render.diagrams.geometry import cross
from exactprob.render.diagrams.sketch import Sketch

Places: TypeAlias = list[complex]
_Links: TypeAlias = Sequence[tuple[int, int]]

_DENSE = 0.7  # of all possible links
_SWEEPS = 4
_RELAXATIONS = 60
_ROW_LENGTHS = (4, 5, 6, 7)


def placements(sketch: Sketch) -> Iterator[tuple[Places, float]]:
    """Each with a penalty for how much less it shows of the game's order. They run from left to right."""
    count, links = len(sketch.nodes), sketch.links
    starts = [arrow.target for arrow in sketch.arrows if arrow.source is None]
    order = _depth_first(count, links, starts)
    ring = _ring(order)
    yield ring, 1
    if len(links) > _DENSE * count * (count - 1) and count > 3:
        return  # no other way has a shape to show
    distances = _distances(count, [*links, *((target, source) for source, target in links)])
    ahead = _distances(count, links)
    nearest = [min(ahead[start][node] for start in starts) for node in range(count)]
    for depths in dict.fromkeys(map(tuple, _layerings(sketch, order, nearest))):
        layered = _layered(depths, links)
        # An arrow within a layer hides the order too.
        level = sum(depths[source] == depths[target] for source, target in links)
        yield layered, 0.5 * tangles(layered, links) + 2.5 * level
    relaxed = _relaxed(ring, distances, starts[0])
    yield relaxed, 2.5 + 2.5 * tangles(relaxed, links)
    # A line runs from its end with the lowest number, as 0 does in a gambler's ruin.
    line = sorted(range(count), key=lambda node: relaxed[node].real)
    if all(abs(line.index(source) - line.index(target)) == 1 for source, target in links):
        names = [sketch.nodes[end].label or "" for end in (line[0], line[-1])]
        line = line[::-1] if line[0] not in starts and str(names[0]) > str(names[1]) else line
        yield _folded(line, count), -1
        order = line
    for length in _ROW_LENGTHS:
        if count > length + 2:
            yield _folded(order, length), 3 + tangles(_folded(order, length), links)


def tangles(places: Places, links: _Links) -> int:
    """How often straight arrows would cross each other, or run through a node, which counts twice."""
    pairs = {(min(link), max(link)) for link in links}
    lines = [(places[first], places[second] - places[first]) for first, second in pairs]
    crossings = sum(
        cross(way, other - tail) * cross(way, other + along - tail) < -1e-9
        and cross(along, tail - other) * cross(along, tail + way - other) < -1e-9
        for (tail, way), (other, along) in combinations(lines, 2)
    )
    seen = (((place - tail) / way, abs(way)) for tail, way in lines if way for place in places)
    return crossings + 2 * sum(0.01 < at.real < 0.99 and abs(at.imag) * length < 0.15 for at, length in seen)


def _layerings(sketch: Sketch, order: list[int], nearest: list[int]) -> Iterator[list[int]]:
    """By the fewest steps from a start, and by the most; each also with the endings last."""
    furthest, links = [0] * len(order), set(sketch.links)
    for earlier, later in combinations(order, 2):
        if (earlier, later) in links:
            furthest[later] = max(furthest[later], furthest[earlier] + 1)
    for depths in (nearest, furthest):
        yield depths
        pairs = list(zip(depths, sketch.nodes, strict=True))
        last = 1 + max((depth for depth, node in pairs if not node.is_ending), default=0)
        yield [last if node.is_ending else depth for depth, node in pairs]


def _layered(depths: Sequence[int], links: _Links) -> Places:
    """Each layer is sorted by where its neighbours are, and then neighbours swap while that helps."""
    layers = [[node for node, own in enumerate(depths) if own == depth] for depth in sorted(set(depths))]
    places = [0j] * len(depths)

    def settle(column: int) -> None:
        for row, node in enumerate(layers[column]):
            places[node] = complex(column, (len(layers[column]) - 1) / 2 - row)

    def pull(node: int) -> float:
        near = [sum(link) - node for link in links if node in link]
        earlier = [places[other].imag for other in near if depths[other] < depths[node]]
        return -sum(earlier) / max(1, len(earlier))

    for column, layer in enumerate(layers):
        layer.sort(key=pull)
        settle(column)
    least = tangles(places, links)
    for _ in range(_SWEEPS):
        before = least
        for first, second in (pair for layer in layers for pair in combinations(layer, 2) if least):
            places[first], places[second] = places[second], places[first]
            if (found := tangles(places, links)) < least:
                least = found
            else:
                places[first], places[second] = places[second], places[first]
        if least == before:
            break
    return places


def _ring(order: list[int]) -> Places:
    count = len(order)
    radius = 0.5 / math.sin(math.pi / max(2, count))
    return [-cmath.rect(radius, -math.tau * order.index(node) / count) for node in range(count)]


def _folded(order: list[int], length: int) -> Places:
    """Rows that run right and left in turn."""
    cells = (divmod(order.index(node), length) for node in range(len(order)))
    return [complex(length - 1 - column if row % 2 else column, -row) for row, column in cells]


def _relaxed(places: Places, distances: list[list[int]], start: int) -> Places:
    """Stress majorisation: nodes move until they are about as far apart as in the graph."""
    places, count = list(places), len(places)
    for _ in range(_RELAXATIONS * (count > 1)):
        for node, row in enumerate(distances):
            pulls = [
                (place + cmath.rect(apart, cmath.phase(places[node] - place)), apart**-2)
                for place, apart in zip(places, row, strict=True)
                if apart
            ]
            places[node] = sum(to * weight for to, weight in pulls) / sum(weight for _, weight in pulls)
    middle = sum(places) / count
    turn = cmath.rect(1, -cmath.phase(sum((place - middle) ** 2 for place in places)) / 2)
    turn *= -1 if ((places[start] - middle) * turn).real > 0 else 1
    return [(place - middle) * turn for place in places]


def _depth_first(count: int, links: _Links, starts: list[int]) -> list[int]:
    """Reverse postorder, in which every arrow runs forwards unless it closes a cycle."""
    seen: set[int] = set()
    order: list[int] = []

    def visit(node: int) -> None:
        if node not in seen:
            seen.add(node)
            for source, target in reversed(links):
                if source == node:
                    visit(target)
            order.insert(0, node)

    for root in (*starts, *range(count)):
        visit(root)
    return order


def _distances(count: int, links: _Links) -> list[list[int]]:
    """The fewest links between each two nodes. Where there is no way, one more than the most."""
    table = []
    for root in range(count):
        found, edge = {root: 0}, {root}
        while edge:
            depth = found[min(edge)] + 1
            edge = {target for source, target in links if source in edge and target not in found}
            found.update(dict.fromkeys(edge, depth))
        table.append(found)
    beyond = 1 + max(max(found.values()) for found in table)
    return [[found.get(node, beyond) for node in range(count)] for found in table]
