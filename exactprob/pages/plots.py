"""Charts as matplotlib figures. Importing this loads matplotlib, whose settings stay as the user has them."""

import io
import textwrap
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import MaxNLocator

from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.model.states import distinct_names, mention, state_name
from exactprob.numbers.rationals import brief
from exactprob.pages.blocks import joined
from exactprob.pages.tables import numbers_in, on_a_line

_Named: TypeAlias = list[tuple[str, float]]
_Mark: TypeAlias = tuple[str, float | None]  # words for the legend, and the place of a dashed line
_Choices: TypeAlias = tuple[Hashable, ...]  # those that are best in one state
_ByPlace: TypeAlias = Mapping[tuple[Any, ...], _Choices]

PLAIN, MARKED = "#4c78a8", "#d1495b"
MOST_BARS = 60
CHART_PLACES = 12  # of the proved bounds that heights are taken from
_AS_TEXT = {"parse_math": False, "usetex": False}  # for whatever holds users' text or a percent sign
_MOST_CELLS = 16_000_000
_MOST_NAMES = 20
_MOST_NAMES_BESIDE = 4  # such as "bust" beside the totals of a hand
_MOST_STATE_BARS = 200
_MOST_TICKS = 12
_MOST_COLOURS = 10
_AXES_WIDTH = 250  # points, at least


class Plot(Figure):
    """A notebook shows a plain figure only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        return as_picture(self, "png")


def figure_of(panels: Sequence[Callable[[Any], None]], title: str | None = None) -> Plot:
    """Each panel draws on axes of its own, from left to right."""
    figure = Plot(figsize=(5 + 2 * len(panels), 3.8), dpi=130, layout="constrained")
    for axes, draw in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.spines[["top", "right"]].set_visible(False)
        draw(axes)
    if handles := [each for axes in figure.axes for each in axes.get_legend_handles_labels()[0]]:
        legend = figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
        for text in legend.get_texts():  # users' text comes after a space, or a leading _ would hide it
            text.set(text=text.get_text().strip(), **_AS_TEXT)
    if title:
        figure.suptitle(textwrap.fill(_legible(title, 200), 60), **_AS_TEXT)
    return figure


def as_picture(figure: Figure, picture_format: str) -> bytes:
    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "exactprob"}):  # the same ids in every run
        figure.savefig(content, format=picture_format)
    return content.getvalue()


def draw_distribution(
    title: str,
    heights: Mapping[Any, float],
    axes: Any,
    measure: str = "chance",
    subject: str = "state",
    never: float = 0,
    mark: _Mark | None = None,
) -> None:
    """Heights by state, group or score. `never` is the chance of playing forever."""
    endless = [("(never ends)", never)] * bool(never)
    axes.set_title(title, **_AS_TEXT)
    numbers = {state: at for state in heights if (at := on_a_line(state)) is not None}
    pairs = {state: pair for state in heights if len(pair := numbers_in(state) or ()) == 2}
    for side in (0, 1) if not numbers else ():
        # Endings such as (rolls, total) differ in one number, and their map would have one column.
        if len({pair[1 - side] for pair in pairs.values()}) == 1 < len(pairs):
            numbers = {state: at for state in pairs if (at := on_a_line(pairs[state][side])) is not None}
            subject = _field_names(next(iter(pairs)))[side]
    if _covers(numbers, heights):
        bars = {at: heights[state] for state, at in numbers.items()}
        _draw_on_a_line(axes, bars, _named(heights, numbers) + endless)
        axes.set(xlabel=subject, ylabel=measure, ylim=(0, None))
        _draw_mark(axes, mark)
    elif _covers(pairs, heights) and len(pairs) > 1:
        shades = {pair: heights[state] for state, pair in pairs.items()}
        _draw_map(axes, shades, next(iter(pairs)), measure, cmap="Blues", vmin=0)
        axes.set_facecolor("0.85")  # where there is no state
        for name, height in _named(heights, pairs) + endless:
            _draw_mark(axes, (f"{_legible(name)}: {height:.3g}", None))
    else:
        _draw_names(axes, _named(heights, {}), endless)
        axes.set(xlabel=measure, xlim=(0, None))


def draw_lengths(edges: Sequence[int], chances: list[float], axes: Any, mark: _Mark | None = None) -> None:
    """`chances[i]` is that of a length from `edges[i]` up to, but without, `edges[i + 1]`."""
    heights = [chance / (end - first) for chance, (first, end) in zip(chances, pairwise(edges), strict=True)]
    axes.stairs(heights, [edge - 0.5 for edge in edges], fill=True, color=PLAIN)
    axes.set_title(f"Length ({sum(chances):.1%} of games shown)", **_AS_TEXT)
    measure = "chance" if edges[1] == 1 else f"chance, averaged over {brief(edges[1], 24)} lengths"
    axes.set(xlabel="steps", ylabel=measure, ylim=(0, max(heights) * 1.05 or 1))
    use_integer_ticks(axes.xaxis)
    _draw_mark(axes, mark)


def draw_best_choices(by_state: Mapping[Hashable, _Choices], axes: Any, *, is_timed: bool) -> None:
    """If `is_timed`, the states are pairs of a state and the steps left."""
    if not by_state:
        raise InputError("there is no strategy to draw, since the game has no best choice anywhere")
    first = next(iter(by_state))
    best, size = {}, 2 if on_a_line(first) is None else 1
    for state, choices in by_state.items():
        place = numbers_in(state) or ()
        if len(place) != size or (size == 1 and on_a_line(state) is None):
            needed = "states that are all numbers or all pairs of numbers"
            raise InputError(f"a strategy's map needs {needed}, unlike {mention(state)}")
        if place in best:
            raise InputError(f"the state {mention(state)} has the same place on the map as another")
        best[place] = choices
    axes.set_title("Best choices")
    if size == 1:
        _draw_choices_on_a_line(axes, best)
    else:
        _draw_choices_on_a_map(axes, best, first)
    if is_timed:
        axes.set(xlabel="state", ylabel="steps left")


def use_integer_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _legible(name: str, most: int = 24) -> str:
    """Users' text, short and on one line. A letter that the fonts lack is spelled as an escape."""
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in FontProperties().get_family()]
    return "".join(
        letter if any(font.get_char_index(ord(letter)) for font in fonts) else ascii(letter)[1:-1]
        for letter in quoted(name, most)[1:-1]
    )


def _draw_mark(axes: Any, mark: _Mark | None) -> None:
    words, place = mark or ("", None)
    if place is not None:
        axes.axvline(float(place), color=MARKED, linestyle="--", label=words)
    elif words:
        axes.plot([], [], " ", label=f" {words}")


def _draw_map(axes: Any, shades: Mapping[Any, float], state: object, scale: str, **style: object) -> Any:
    """Gives the cell of each pair. The fields of a named `state` label the axes, and `scale` a colour bar."""
    columns = _places(axes.xaxis, {across for across, _ in shades})
    rows = _places(axes.yaxis, {up for _, up in shades})
    if len(columns) * len(rows) > _MOST_CELLS:
        raise LimitError(f"a map of {len(columns):,} by {len(rows):,} states is too large to draw")
    cells = np.array([(columns[across], rows[up]) for across, up in shades])
    (left, bottom), (right, top) = cells.min(axis=0), cells.max(axis=0)
    grid = np.full((top - bottom + 1, right - left + 1), np.nan, np.float32)
    grid[cells[:, 1] - bottom, cells[:, 0] - left] = list(shades.values())
    extent = (left - 0.5, right + 0.5, bottom - 0.5, top + 0.5)
    axes.set(xlabel=_field_names(state)[0], ylabel=_field_names(state)[1])
    axes.figure.set_figheight(5)
    image = axes.imshow(grid, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **style)
    if scale:
        axes.figure.colorbar(image, ax=axes, label=scale)
    return cells


def _field_names(pair: object) -> list[str]:
    fields = getattr(pair, "_fields", ("first number of the state", "second number of the state"))
    return [_legible(field, 40) for field in fields]


def _places(axis: Any, numbers: set[Any]) -> dict[Any, int]:
    """Consecutive integers stand for themselves, and any other numbers are evenly spaced in order."""
    ordered = sorted(numbers)
    is_plain = all(type(number) is int and abs(number) < 10**6 for number in ordered)
    first = ordered[0] if is_plain and ordered[-1] - ordered[0] < len(ordered) else 0
    shown = dict(enumerate(ordered, first))
    use_integer_ticks(axis)
    axis.set_major_formatter(lambda at, _: _legible(state_name(shown[at]), 12) if at in shown else "")
    return {number: place for place, number in shown.items()}


def _covers(places: Mapping[Hashable, Any], heights: Mapping[Hashable, float]) -> bool:
    """Whether all but a few states have a place, and each its own."""
    others = len(heights) - len(places)
    return others < len(places) == len(set(places.values())) and others <= _MOST_NAMES_BESIDE


def _named(heights: Mapping[Hashable, float], placed: Mapping[Hashable, Any]) -> _Named:
    states = [state for state in heights if state not in placed]
    return list(zip(distinct_names(states), map(heights.__getitem__, states), strict=True))


def _draw_on_a_line(axes: Any, bars: Mapping[float, float], beside: _Named) -> None:
    least = max(bars.values()) / 10**4 if len(bars) > _MOST_STATE_BARS else 0  # lower ones would not show
    places = sorted(at for at, height in bars.items() if height >= least)
    span, gap = places[-1] - places[0], min((right - left for left, right in pairwise(places)), default=1)
    if span <= _MOST_STATE_BARS * gap:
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
    axes.set_xticks([*ticks, *further], [*labels, *(_legible(name, 12) for name, _ in beside)], **_AS_TEXT)


def _draw_names(axes: Any, shown: _Named, last: _Named) -> None:
    if len(shown) > _MOST_NAMES:
        shown = sorted((bar for bar in shown if bar[1]), key=lambda bar: -bar[1])
    if len(shown) > _MOST_NAMES:
        rest = shown[_MOST_NAMES - 1 :]
        shown[_MOST_NAMES - 1 :] = [(f"({len(rest):,} others)", sum(height for _, height in rest))]
    shown += last
    axes.barh(range(len(shown)), [height for _, height in shown], color=PLAIN)
    axes.set_yticks(range(len(shown)), [_legible(name) for name, _ in shown], **_AS_TEXT)
    axes.invert_yaxis()


def _draw_choices_on_a_line(axes: Any, best: _ByPlace) -> None:
    """A dot for each best choice, so those that tie stand above one another."""
    choices = list(dict.fromkeys(name for own in best.values() for name in own))
    rows = {name: on_a_line(name) for name in choices}
    if None in rows.values():
        rows = {name: row for row, name in enumerate(choices)}
        every = len(choices) // _MOST_NAMES + 1
        names = list(map(_legible, distinct_names(choices)[::every]))
        axes.set_yticks(range(0, len(choices), every), names, **_AS_TEXT)
        axes.set_ylim(-0.5, len(choices) - 0.5)
    else:
        use_integer_ticks(axes.yaxis)
    dots = [(float(state), rows[name]) for (state,), own in best.items() for name in own]
    axes.plot(*np.array(dots).T, "o", color=PLAIN, markersize=np.clip(_AXES_WIDTH / len(best), 1.5, 7))
    axes.set(xlabel="state", ylabel="best choice")
    axes.grid(alpha=0.25)
    use_integer_ticks(axes.xaxis)


def _draw_choices_on_a_map(axes: Any, best: _ByPlace, state: Hashable) -> None:
    """Each set of best choices has a colour, and the rarest share the last. Many numbers get a scale."""
    kinds = Counter(best.values())
    choices = list(dict.fromkeys(name for kind in kinds for name in kind))
    numbers = {name: at for name in choices if (at := on_a_line(name)) is not None}
    if len(kinds) > _MOST_COLOURS and len(numbers) == len(choices):
        least = {pair: min(map(numbers.__getitem__, kind)) for pair, kind in best.items()}
        # This scale is light throughout, so that the dots of ties show.
        cells = _draw_map(axes, least, state, "the least of the best choices", cmap="summer")
    else:
        names = dict(zip(choices, distinct_names(choices), strict=True))
        common = kinds.most_common(_MOST_COLOURS - (len(kinds) > _MOST_COLOURS))
        shown = sorted((kind for kind, _ in common), key=len)
        labels = ["".join(joined([_legible(names[name], 16) for name in kind], " or ", 3)) for kind in shown]
        for shade, label in enumerate(labels + ["other choices"] * (len(kinds) > len(shown))):
            axes.fill([], [], color=colormaps["tab10"](shade), label=f" {label}")
        shades = {pair: shown.index(kind) if kind in shown else len(shown) for pair, kind in best.items()}
        cells = _draw_map(axes, shades, state, "", cmap="tab10", vmin=-0.5, vmax=_MOST_COLOURS - 0.5)
    if len(tied := cells[[len(kind) > 1 for kind in best.values()]]):
        size = np.clip(_AXES_WIDTH / (np.ptp(cells, axis=0).max() + 1) / 2.5, 1.2, 5)
        axes.plot(*tied.T, "o", color="black", markersize=size, markeredgewidth=0, label="a tie")
