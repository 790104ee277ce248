"""The plots of the built-in games, and every picture that the commands write. This loads matplotlib."""

import math
from collections.abc import Sequence

from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.rationals import brief
from exactprob.audits.roulette.sweep import SweepResult
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.rules import Rules
from exactprob.questions.question import Question
from exactprob.render.chain_plots import chain_plot
from exactprob.render.figures import MARKED, PLAIN, Plot, add_legend, as_picture, new_plot, use_whole_ticks
from exactprob.render.roulette import roulette_heading
from exactprob.render.text import as_text
from exactprob.reports.dice import DiceReport
from exactprob.reports.pictures import dice_heights, seat_heights
from exactprob.reports.roulette import RouletteReport
from exactprob.simulation.estimates import as_float

_MOST_BARS = 60


def roulette_picture(report: RouletteReport, picture_format: str) -> bytes:
    return as_picture(roulette_plot(report.rules, report.best_seats), picture_format)


def dice_picture(report: DiceReport, picture_format: str) -> bytes:
    return as_picture(dice_plot(report.sides), picture_format)


def sweep_picture(result: SweepResult, picture_format: str) -> bytes:
    return as_picture(sweep_plot(result), picture_format)


def chain_picture(question: Question, picture_format: str) -> bytes:
    return as_picture(chain_plot(question), picture_format)


def roulette_plot(rules: Rules, best: Sequence[int]) -> Plot:
    require_numbers(rules.is_symbolic, "a picture")
    chances, (figure, (axes,)) = seat_heights(rules), new_plot()
    seats, tops = range(len(chances)), [chances[seat] for seat in best]
    label = f"best seat{'s' * (len(best) > 1)}: {', '.join(map(str, best[:8]))}"
    if len(chances) <= _MOST_BARS:
        axes.bar(seats, chances, color=PLAIN)
        axes.bar(best, tops, color=MARKED, label=label)
    else:
        axes.plot(seats, chances, ".", color=PLAIN, markersize=3)
        axes.plot(best, tops, "o", color=MARKED, label=label)
    title = as_text([roulette_heading(rules)]).partition("\n")[0]
    axes.set(title=title, xlabel="seat", ylabel="chance of winning")
    use_whole_ticks(axes.xaxis)
    add_legend(figure)
    return figure


def dice_plot(sides: int | Formula) -> Plot:
    chances, (figure, (axes,)) = dice_heights(sides), new_plot()
    axes.plot(list(map(float, chances)), list(chances.values()), ".-", color=PLAIN)
    axes.axhline(1 / math.e, color="gray", linestyle="--", label="1/e")
    if isinstance(sides, int) and sides in chances:
        axes.plot(float(sides), chances[sides], "o", color=MARKED, label=f"{brief(sides, 24)} sides")
    axes.set(title="Dice duel", xlabel="sides", ylabel="first player's chance")
    if max(chances) > _MOST_BARS:
        axes.set_xscale("log")
    else:
        use_whole_ticks(axes.xaxis)
    add_legend(figure)
    return figure


def sweep_plot(result: SweepResult) -> Plot:
    bins, (figure, (axes,)) = result.gap_histogram, new_plot()
    # Bins differ in width, so the height is a density, or the picture would be a comb.
    heights = [count / math.log10(end / start) for start, end, count in bins]
    widths = [end - start for start, end, _ in bins]
    axes.bar([start for start, _, _ in bins], heights, widths, align="edge", color=PLAIN)
    if margin := min(as_float(result.margin), 2):
        axes.axvline(margin, color=MARKED, linestyle="--", label=f"margin {margin:.4g}")
    title = f"All {result.cases:,} cases with up to {result.max_chambers:,} chambers"
    axes.set(xscale="log", yscale="log", title=title)
    axes.set(xlabel="gap between the best seat and the runner-up", ylabel="cases per decade")
    add_legend(figure)
    return figure
