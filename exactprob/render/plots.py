"""Pictures of results, from figures that were already worked out. Importing this loads matplotlib."""

import io
import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from exactprob.arithmetic.rationals import brief
from exactprob.errors import quoted

_PLAIN, _MARKED = "#4c78a8", "#d1495b"
_MOST_BARS = 60
_MOST_NAMES = 20
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,
    "svg.hashsalt": "exactprob",
}


def seats_picture(chances: Sequence[float], best: Sequence[int], title: str, format: str) -> bytes:
    with rc_context(_STYLE):
        figure, (axes,) = _figure()
        seats, label = (
            range(len(chances)),
            f"best seat{'s' * (len(best) > 1)}: {', '.join(map(str, best[:8]))}",
        )
        tops = [chances[seat] for seat in best]
        if len(chances) <= _MOST_BARS:
            axes.bar(seats, chances, color=_PLAIN)
            axes.bar(best, tops, color=_MARKED, label=label)
        else:
            axes.plot(seats, chances, ".", color=_PLAIN, markersize=3)
            axes.plot(best, tops, "o", color=_MARKED, label=label)
        axes.set(title=title, xlabel="seat", ylabel="chance of winning")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return _saved(figure, format)


def dice_picture(chances: Mapping[int, float], sides: int | None, format: str) -> bytes:
    with rc_context({**_STYLE, "text.parse_math": True}):
        figure, (axes,) = _figure()
        axes.plot(list(map(float, chances)), list(chances.values()), ".-", color=_PLAIN)
        axes.axhline(1 / math.e, color="gray", linestyle="--", label="1/e")
        if sides is not None and sides in chances:
            axes.plot(float(sides), chances[sides], "o", color=_MARKED, label=f"{brief(sides, 24)} sides")
        axes.set(title="Dice duel", xlabel="sides", ylabel="first player's chance")
        if max(chances) > _MOST_BARS:
            axes.set_xscale("log")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        return _saved(figure, format)


def gaps_picture(bins: Sequence[tuple[float, float, int]], margin: float, title: str, format: str) -> bytes:
    with rc_context({**_STYLE, "text.parse_math": True}):
        figure, (axes,) = _figure()
        # Bins differ in width, so the height is a density, or the picture would be a comb.
        heights = [count / math.log10(end / start) for start, end, count in bins]
        widths = [end - start for start, end, _ in bins]
        axes.bar([start for start, _, _ in bins], heights, widths, align="edge", color=_PLAIN)
        if margin:
            axes.axvline(margin, color=_MARKED, linestyle="--", label=f"margin {margin:.4g}")
        axes.set(xscale="log", yscale="log", title=title)
        axes.set(xlabel="gap between the best seat and the runner-up", ylabel="cases per decade")
        return _saved(figure, format)


def chain_picture(endings: Sequence[tuple[str, float]], lengths: Sequence[float], format: str) -> bytes:
    with rc_context(_STYLE):
        figure, (left, right) = _figure(panels=2)
        shown = list(endings)
        if len(shown) > _MOST_NAMES:
            shown.sort(key=lambda ending: -ending[1])
            rest = shown[_MOST_NAMES - 1 :]
            shown[_MOST_NAMES - 1 :] = [(f"({len(rest):,} others)", sum(chance for _, chance in rest))]
        left.barh(range(len(shown)), [chance for _, chance in shown], color=_PLAIN)
        left.set_yticks(range(len(shown)), [quoted(name, 24)[1:-1] for name, _ in shown])
        left.invert_yaxis()
        left.set(title="Endings", xlabel="chance")
        right.stairs(lengths, [step - 0.5 for step in range(len(lengths) + 1)], fill=True, color=_PLAIN)
        right.set(title=f"Length ({sum(lengths):.1%} of games shown)", xlabel="steps", ylabel="chance")
        right.set_ylim(0, max(lengths) * 1.05 or 1)
        right.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        return _saved(figure, format)


def _figure(panels: int = 1) -> tuple[Any, Any]:
    figure = Figure(figsize=(5 + 2 * panels, 3.8), dpi=130, layout="constrained")
    return figure, figure.subplots(1, panels, squeeze=False)[0]


def _saved(figure: Any, format: str) -> bytes:
    if any(axes.get_legend_handles_labels()[0] for axes in figure.axes):
        figure.legend(loc="outside lower right", ncols=2, frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format=format)
    return content.getvalue()
