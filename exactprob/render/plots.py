"""Charts as matplotlib figures. Importing this loads matplotlib."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from exactprob.arithmetic.rationals import brief
from exactprob.audits.roulette.sweep import SweepResult
from exactprob.render.figures import (
    AS_TEXT,
    MARKED,
    PLAIN,
    Plot,
    add_legend,
    add_title,
    draw_mark,
    new_plot,
    use_integer_ticks,
)
from exactprob.render.roulette import roulette_heading
from exactprob.render.state_plots import draw_distribution
from exactprob.render.strategy_plots import draw_best_choices
from exactprob.render.text import as_text
from exactprob.reports.charts import BestChoices, Chart, DiceCurve, Distribution, Histogram, Seats
from exactprob.simulation.estimates import as_float

_MOST_BARS = 60


def figure_of(chart: Chart, title: str | None = None) -> Plot:
    figure, row = new_plot(len(chart))
    for axes, panel in zip(row, chart, strict=True):
        _DRAWERS[type(panel)](axes, panel)
    add_legend(figure)
    if title:
        add_title(figure, title)
    return figure


def _draw_lengths(axes: Any, lengths: Histogram) -> None:
    edges, chances, mark = lengths
    heights = [chance / (end - first) for chance, (first, end) in zip(chances, pairwise(edges), strict=True)]
    axes.stairs(heights, [edge - 0.5 for edge in edges], fill=True, color=PLAIN)
    axes.set_title(f"Length ({sum(chances):.1%} of games shown)", **AS_TEXT)
    measure = "chance" if edges[1] == 1 else f"chance, averaged over {brief(edges[1], 24)} lengths"
    axes.set(xlabel="steps", ylabel=measure, ylim=(0, max(heights) * 1.05 or 1))
    use_integer_ticks(axes.xaxis)
    draw_mark(axes, mark)


def _draw_seats(axes: Any, panel: Seats) -> None:
    rules, chances, best = panel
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
    use_integer_ticks(axes.xaxis)


def _draw_dice(axes: Any, curve: DiceCurve) -> None:
    sides, chances = curve
    axes.plot(list(map(float, chances)), list(chances.values()), ".-", color=PLAIN)
    axes.axhline(1 / math.e, color="gray", linestyle="--", label="1/e")
    if isinstance(sides, int) and sides in chances:
        axes.plot(float(sides), chances[sides], "o", color=MARKED, label=f"{brief(sides, 24)} sides")
    axes.set(title="Dice duel", xlabel="sides", ylabel="first player's chance")
    if max(chances) > _MOST_BARS:
        axes.set_xscale("log")
    else:
        use_integer_ticks(axes.xaxis)


def _draw_gaps(axes: Any, result: SweepResult) -> None:
    bins = result.gap_histogram
    # Bins differ in width, so the height is a density, or the picture would be a comb.
    heights = [count / math.log10(end / start) for start, end, count in bins]
    widths = [end - start for start, end, _ in bins]
    axes.bar([start for start, _, _ in bins], heights, widths, align="edge", color=PLAIN)
    if margin := min(as_float(result.margin), 2):
        axes.axvline(margin, color=MARKED, linestyle="--", label=f"margin {margin:.4g}")
    title = f"All {result.cases:,} cases with up to {result.max_chambers:,} chambers"
    axes.set(xscale="log", yscale="log", title=title)
    axes.set(xlabel="gap between the best seat and the runner-up", ylabel="cases per decade")


_DRAWERS: dict[type, Callable[[Any, Any], None]] = {
    Distribution: draw_distribution,
    Histogram: _draw_lengths,
    Seats: _draw_seats,
    DiceCurve: _draw_dice,
    BestChoices: draw_best_choices,
    SweepResult: _draw_gaps,
}
