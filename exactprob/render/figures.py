"""What all plots share. Importing this loads matplotlib, whose settings stay as the user has them."""

import io
import textwrap
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import MaxNLocator

from exactprob.errors import quoted

PLAIN, MARKED = "#4c78a8", "#d1495b"
AS_TEXT = {"parse_math": False, "usetex": False}  # for whatever holds users' text or a percent sign


class Plot(Figure):
    """A notebook shows a plain figure only once pyplot has set up its backend."""

    def _repr_png_(self) -> bytes:
        return as_picture(self, "png")


def new_plot(panels: int = 1, height: float = 3.8) -> tuple[Plot, Any]:
    """The figure and its row of axes."""
    figure = Plot(figsize=(5 + 2 * panels, height), dpi=130, layout="constrained")
    row = figure.subplots(1, panels, squeeze=False)[0]
    for axes in row:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def add_legend(
    figure: Plot, handles: Any = None, place: str = "outside lower right", columns: int = 2
) -> None:
    """By default, of all that has a label."""
    handles = handles or [each for axes in figure.axes for each in axes.get_legend_handles_labels()[0]]
    if handles:
        # Labels are set afterwards, since a legend drops those that start with an underscore.
        legend = figure.legend(handles, ["-"] * len(handles), loc=place, ncols=columns, frameon=False)
        for text, handle in zip(legend.get_texts(), handles, strict=True):
            text.set(text=handle.get_label(), **AS_TEXT)


def add_title(figure: Figure, title: str) -> Figure:
    figure.suptitle(textwrap.fill(legible(title, 200), 60), **AS_TEXT)
    return figure


def use_whole_ticks(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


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
