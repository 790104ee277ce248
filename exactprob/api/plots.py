"""A matplotlib figure of a game or a result."""

import os
from typing import TYPE_CHECKING

from exactprob.api.kinds.table import KINDS
from exactprob.audits.roulette.sweep import SweepResult
from exactprob.errors import InputError, a_type
from exactprob.formats.saving import check_writable, write_atomically
from exactprob.play.game import Game
from exactprob.render.picture_formats import picture_format, require_matplotlib
from exactprob.reports.charts import Chart
from exactprob.reports.pages import Page

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(subject: object, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draw a Roulette, Dice, Chain, Score or solved Game, a report on one of them, or a sweep's result.

    A chain's report draws what it asks, as with `quantile` or `after`. A solved game whose turns are numbers,
    or pairs of them, gives its best choices. A `path` ends in .png, .svg or .pdf.

    >>> plot(Dice(6)).axes[0].get_title()
    'Dice duel'
    """
    require_matplotlib()
    from exactprob.render.figures import as_picture
    from exactprob.render.plots import figure_of

    if path is not None:
        if not isinstance(path, (str, os.PathLike)):
            raise InputError(f"the path must be text or a Path, not {a_type(path)}")
        path = os.fsdecode(path)
        suffix = picture_format(path)
        check_writable(path)
    figure = figure_of(_chart(subject), subject.title if isinstance(subject, Page) else None)
    if path is not None:
        write_atomically(path, as_picture(figure, suffix))
    return figure


def _chart(subject: object) -> Chart:
    if isinstance(subject, Page):
        return _chart(subject.result)
    for kind in KINDS:
        if isinstance(subject, kind.game_type):
            return kind.chart(subject)
        if isinstance(subject, kind.report_type):
            return kind.report_chart(subject)
    if isinstance(subject, SweepResult):
        return [subject]
    if isinstance(subject, Game):
        raise InputError("a Game has no strategy to draw until it is solved; plot game.solve(...)")
    raise InputError(
        "expected a Roulette, Dice, Chain, Score or solved Game, a report on one, or a sweep's result, "
        f"not {a_type(subject)}"
    )
