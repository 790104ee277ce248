"""Heights by state, drawn as the states' shape suggests: on a number line, as a heat map, or by name."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, TypeAlias

from exactprob.model.states import distinct_names
from exactprob.render.figures import (
    AS_TEXT,
    PLAIN,
    draw_map,
    draw_mark,
    field_names,
    legible,
    use_integer_ticks,
)
from exactprob.render.ordering import numbers_in, on_a_line
from exactprob.reports.charts import Distribution, Mark

_Named: TypeAlias = list[tuple[str, float]]

_MOST_NAMES = 20
_MOST_NAMES_BESIDE = 4  # such as "bust" beside the totals of a hand
_MOST_BARS = 200
_MOST_TICKS = 12


def draw_distribution(axes: Any, panel: Distribution) -> None:
    heights, never = panel.heights, [("(never ends)", panel.never)] * bool(panel.never)
    axes.set_title(panel.title, **AS_TEXT)
    numbers = {state: at for state in heights if (at := on_a_line(state)) is not None}
    pairs = {state: pair for state in heights if len(pair := numbers_in(state) or ()) == 2}
    subject = panel.subject
    for side in (0, 1) if not numbers else ():
        # Endings such as (rolls, total) differ in one number, and their map would have one column.
        if len({pair[1 - side] for pair in pairs.values()}) == 1 < len(pairs):
            line = {state: at for state in pairs if (at := on_a_line(pairs[state][side])) is not None}
            numbers, subject = line, field_names(next(iter(pairs)))[side]
    if _covers(numbers, heights):
        bars = {at: heights[state] for state, at in numbers.items()}
        _draw_on_a_line(axes, bars, _named(heights, numbers) + never)
        axes.set(xlabel=subject, ylabel=panel.measure, ylim=(0, None))
        draw_mark(axes, panel.mark)
    elif _covers(pairs, heights) and len(pairs) > 1:
        shades = [heights[state] for state in pairs]
        image, _ = draw_map(axes, list(pairs.values()), shades, next(iter(pairs)), cmap="Blues", vmin=0)
        axes.set_facecolor("0.85")  # where there is no state
        axes.figure.colorbar(image, ax=axes, label=panel.measure)
        for name, height in _named(heights, pairs) + never:
            draw_mark(axes, Mark(f"{legible(name)}: {height:.3g}", None))
    else:
        _draw_names(axes, _named(heights, {}), never)
        axes.set(xlabel=panel.measure, xlim=(0, None))


def _covers(places: Mapping[Hashable, Any], heights: Mapping[Hashable, float]) -> bool:
    """Whether all but a few states have a place, and each its own."""
    others = len(heights) - len(places)
    return others < len(places) == len(set(places.values())) and others <= _MOST_NAMES_BESIDE


def _named(heights: Mapping[Hashable, float], placed: Mapping[Hashable, Any]) -> _Named:
    states = [state for state in heights if state not in placed]
    return list(zip(distinct_names(states), map(heights.__getitem__, states), strict=True))


def _draw_on_a_line(axes: Any, bars: Mapping[float, float], beside: _Named) -> None:
    least = max(bars.values()) / 10**4 if len(bars) > _MOST_BARS else 0  # lower ones would not show
    places = sorted(at for at, height in bars.items() if height >= least)
    span, gap = places[-1] - places[0], min((right - left for left, right in pairwise(places)), default=1)
    if span <= _MOST_BARS * gap:
        gap = min(gap, max(1, span / 8))
        axes.bar(places, [bars[at] for at in places], 0.8 * gap, color=PLAIN)
    else:
        axes.vlines(places, 0, [bars[at] for at in places], color=PLAIN)
    if all(at.is_integer() for at in places):
        use_integer_ticks(axes.xaxis)
    ticks = places
    if len(places) > _MOST_TICKS or span > 2 * _MOST_TICKS * gap:
        ticks = [at for at in axes.get_xticks() if places[0] - gap <= at <= places[-1] + gap]
    labels = [f"{at:.0f}" if at.is_integer() else f"{at:.4g}" for at in ticks]
    step = max(1.5 * gap, span / 5)
    further = [places[-1] + step * number for number in range(1, len(beside) + 1)]
    axes.bar(further, [height for _, height in beside], max(0.8 * gap, span / 50), color="gray")
    axes.set_xticks([*ticks, *further], [*labels, *(legible(name, 12) for name, _ in beside)], **AS_TEXT)


def _draw_names(axes: Any, shown: _Named, last: _Named) -> None:
    if len(shown) > _MOST_NAMES:
        shown = sorted((bar for bar in shown if bar[1]), key=lambda bar: -bar[1])
    if len(shown) > _MOST_NAMES:
        rest = shown[_MOST_NAMES - 1 :]
        shown[_MOST_NAMES - 1 :] = [(f"({len(rest):,} others)", sum(height for _, height in rest))]
    shown += last
    axes.barh(range(len(shown)), [height for _, height in shown], color=PLAIN)
    axes.set_yticks(range(len(shown)), [legible(name) for name, _ in shown], **AS_TEXT)
    axes.invert_yaxis()
