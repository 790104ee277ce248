"""What all plots share. Importing this loads matplotlib, whose settings stay as the user has them."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import MaxNLocator

from exactprob.errors import LimitError, quoted
from exactprob.model.states import state_name
from exactprob.reports.charts import Mark

PLAIN, MARKED = "#4c78a8", "#d1495b"
AS_TEXT = {"parse_math": False, "usetex": False}  # for whatever holds users' text or a percent sign
_MOST_CELLS = 16_000_000


class Plot(Figure):
    """A notebook shows a plain figure only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        return as_picture(self, "png")


def new_plot(panels: int) -> tuple[Plot, Any]:
    """The figure and its row of axes."""
    figure = Plot(figsize=(5 + 2 * panels, 3.8), dpi=130, layout="constrained")
    row = figure.subplots(1, panels, squeeze=False)[0]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def add_legend(figure: Plot) -> None:
    """Of all that has a label."""
    if handles := [each for axes in figure.axes for each in axes.get_legend_handles_labels()[0]]:
        legend = figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
        for text in legend.get_texts():
            text.set(text=text.get_text().strip(), **AS_TEXT)


def as_label(text: str) -> str:
    """A legend would drop users' text that starts with an underscore. `add_legend` strips the space."""
    return f" {text}"


def add_title(figure: Figure, title: str) -> None:
    figure.suptitle(textwrap.fill(legible(title, 200), 60), **AS_TEXT)


def draw_mark(axes: Any, mark: Mark | None) -> None:
    if mark and mark.place is None:
        axes.plot([], [], " ", label=as_label(mark.label))
    elif mark:
        axes.axvline(mark.place, color=MARKED, linestyle="--", label=as_label(mark.label))


def draw_map(
    axes: Any, pairs: Sequence[Any], shades: Sequence[float], state: object, **style: object
) -> tuple[Any, Any]:
    """The image, and the place of each pair's cell. The fields of a named `state` label the axes."""
    columns, rows = (_places([pair[side] for pair in pairs]) for side in (0, 1))
    if len(columns) * len(rows) > _MOST_CELLS:
        raise LimitError(f"a map of {len(columns):,} by {len(rows):,} states is too large to draw")
    cells = np.array([(columns[across], rows[up]) for across, up in pairs])
    (left, bottom), (right, top) = cells.min(axis=0), cells.max(axis=0)
    grid = np.full((top - bottom + 1, right - left + 1), np.nan, np.float32)
    grid[cells[:, 1] - bottom, cells[:, 0] - left] = shades
    extent = (left - 0.5, right + 0.5, bottom - 0.5, top + 0.5)
    axes.set(xlabel=field_names(state)[0], ylabel=field_names(state)[1])
    axes.figure.set_figheight(5)
    image = axes.imshow(grid, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **style)
    _name_ticks(axes.xaxis, columns)
    _name_ticks(axes.yaxis, rows)
    return image, cells


def field_names(pair: object) -> list[str]:
    fields = getattr(pair, "_fields", ("first number of the state", "second number of the state"))
    return [legible(field, 40) for field in fields]


def _places(numbers: Sequence[Any]) -> dict[Any, int]:
    """Consecutive integers stand for themselves, and any other numbers are evenly spaced in order."""
    ordered = sorted(set(numbers))
    is_plain = all(type(number) is int and abs(number) < 10**6 for number in ordered)
    first = ordered[0] if is_plain and ordered[-1] - ordered[0] < len(ordered) else 0
    return {number: place for place, number in enumerate(ordered, first)}


def _name_ticks(axis: Any, places: Mapping[Any, int]) -> None:
    names = {place: number for number, place in places.items()}
    use_integer_ticks(axis)
    axis.set_major_formatter(lambda place, _: legible(state_name(names[place]), 12) if place in names else "")


def use_integer_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(8, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def legible(name: str, most: int = 24) -> str:
    """Users' text, short and on one line. A letter that the fonts lack is spelled as an escape."""
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in FontProperties().get_family()]
    return "".join(
        letter if any(font.get_char_index(ord(letter)) for font in fonts) else ascii(letter)[1:-1]
        for letter in quoted(name, most)[1:-1]
    )


def as_picture(figure: Figure, picture_format: str) -> bytes:
    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "exactprob"}):  # the same ids in every run
        figure.savefig(content, format=picture_format)
    return content.getvalue()
