"""A matplotlib figure of a game or a result."""

import os
from typing import TYPE_CHECKING

from exactprob.audits.roulette.sweep import SweepResult
from exactprob.errors import InputError, a_type
from exactprob.formats.saving import check_writable, write_atomically
from exactprob.games.dice.game import Dice, chances_of
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.game import Roulette
from exactprob.play.game import Game
from exactprob.play.play import Play, solution_of
from exactprob.questions.chain import Chain, process_of
from exactprob.questions.question import Options
from exactprob.questions.summary import Summary
from exactprob.render.picture_formats import picture_format, require_matplotlib
from exactprob.reports.additions import IllustratedReport, TitledReport
from exactprob.reports.chains import ChainReport
from exactprob.reports.dice import DiceReport
from exactprob.reports.play import PlayReport
from exactprob.reports.roulette import RouletteReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot(subject: object, path: str | os.PathLike[str] | None = None) -> "Figure":
    """Draw a Roulette, Dice, Chain or solved Game, a report on one of them, or a sweep's result.

    A chain's report draws what it asks, as with `quantile` or `after`. A solved game whose turns are pairs
    of numbers gives the map of its best choices. A `path` ends in .png, .svg or .pdf.
    """
    require_matplotlib()
    if path is None:
        return _figure(subject)
    from exactprob.render.figures import as_picture

    if not isinstance(path, (str, os.PathLike)):
        raise InputError(f"the path must be text or a Path, not {a_type(path)}")
    name = os.fsdecode(path)
    suffix = picture_format(name)
    check_writable(name)
    figure = _figure(subject)
    write_atomically(name, as_picture(figure, suffix))
    return figure


def _figure(subject: object) -> "Figure":
    from exactprob.render.figures import add_title

    if isinstance(subject, IllustratedReport):
        return _figure(subject.report)
    if isinstance(subject, TitledReport):
        return add_title(_figure(subject.report), subject.title)
    return _untitled(subject.play if isinstance(subject, PlayReport) else subject)


def _untitled(subject: object) -> "Figure":
    from exactprob.render import chain_plots, plots, strategy_plots

    match subject:
        case Roulette():
            require_numbers(subject.rules.is_symbolic, "a picture")
            return plots.roulette_plot(subject.rules, subject.best_seats())
        case RouletteReport():
            return plots.roulette_plot(subject.rules, subject.best_seats)
        case Dice():
            return plots.dice_plot(chances_of(subject)[0].sides)
        case DiceReport():
            return plots.dice_plot(subject.sides)
        case Chain():
            return chain_plots.chain_plot(Summary.read(process_of(subject), Options()))
        case ChainReport():
            return chain_plots.chain_plot(subject.question)
        case Play():
            return strategy_plots.strategy_plot(solution_of(subject))
        case SweepResult():
            return plots.sweep_plot(subject)
        case Game():
            raise InputError("a Game has no strategy to draw until it is solved; plot game.solve(...)")
    raise InputError(
        "expected a Roulette, Dice, Chain or solved Game, a report on one, or a sweep's result, "
        f"not {a_type(subject)}"
    )
