"""The map of the best choices, for a game whose turns are pairs of numbers."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from exactprob.errors import InputError, LimitError
from exactprob.model.states import distinct_names, mention, state_name
from exactprob.play.solution import Solution
from exactprob.render.figures import Plot, add_legend, legible, new_plot, use_whole_ticks

# The user's own numbers.
_Pair: TypeAlias = tuple[Any, Any]
_Best: TypeAlias = Mapping[_Pair, tuple[Hashable, ...]]

_NUMBER = r"-?[0-9]{1,30}(?:\.[0-9]{1,30}|/[1-9][0-9]{0,30})?"
_WRITTEN_PAIR = re.compile(rf"[(\[]? ?({_NUMBER})(?:, ?|[ ;:_-])({_NUMBER}) ?[)\]]?")
_SHADES = "summer"  # light throughout, so that the dots of ties show
_MOST_COLOURS = 10
_MOST_CELLS = 16_000_000
_MOST_TIED_NAMES = 3
_AXES_WIDTH = 250  # points, at least


def strategy_plot(solution: Solution) -> Plot:
    best = _best_by_pair(solution)
    columns, rows = (_places([pair[side] for pair in best]) for side in (0, 1))
    if len(columns) * len(rows) > _MOST_CELLS:
        raise LimitError(f"a map of {len(columns):,} by {len(rows):,} states is too large to draw")
    figure, (axes,) = new_plot(height=5)
    cells = np.array([(columns[across], rows[up]) for across, up in best])
    (left, bottom), (right, top) = cells.min(axis=0), cells.max(axis=0)

    def paint(shades: Sequence[float], **style: object) -> Any:
        grid = np.full((top - bottom + 1, right - left + 1), np.nan, np.float32)
        grid[cells[:, 1] - bottom, cells[:, 0] - left] = shades
        extent = (left - 0.5, right + 0.5, bottom - 0.5, top + 0.5)
        return axes.imshow(
            grid, origin="lower", extent=extent, aspect="auto", interpolation="nearest", **style
        )

    kinds = Counter(best.values())
    handles: list[Any] = []
    if len(kinds) > _MOST_COLOURS and (least := _least_choices(kinds)):
        image = paint([least[kind] for kind in best.values()], cmap=_SHADES)
        figure.colorbar(image, ax=axes, label="the least of the best choices")
    else:
        shades, handles = _colours(kinds)
        colours = ListedColormap([handle.get_facecolor() for handle in handles])
        paint([shades[kind] for kind in best.values()], cmap=colours, vmin=-0.5, vmax=len(handles) - 0.5)
    if len(tied := cells[[len(kind) > 1 for kind in best.values()]]):
        size = min(5, max(1.2, _AXES_WIDTH / max(len(columns), len(rows)) / 2.5))
        handles += axes.plot(*tied.T, "o", color="black", markersize=size, markeredgewidth=0, label="a tie")
    fields = getattr(next(iter(best)), "_fields", ("first number of the state", "second number"))
    axes.set(title="Best choices", xlabel=legible(fields[0], 40), ylabel=legible(fields[1], 40))
    _mark(axes.xaxis, columns)
    _mark(axes.yaxis, rows)
    add_legend(figure, handles, "outside lower center", columns=3)
    return figure


def _best_by_pair(solution: Solution) -> _Best:
    model, best = solution.model, {}
    for number, state in enumerate(model.states):
        if choices := solution.best_choices(number):
            pair = _as_pair(state)
            if pair is None:
                raise InputError(
                    f"a strategy's map needs states that are pairs of numbers, unlike {mention(state)}"
                )
            if pair in best:
                raise InputError(f"the state {mention(state)} has the same place on the map as another")
            best[pair] = tuple(model.choice_names[choice] for choice in choices)
    if not best:
        raise InputError("there is no strategy to draw, since the game has no best choice anywhere")
    return best


def _as_pair(state: Hashable) -> _Pair | None:
    """A file's states are text, such as "(3, 4)"."""
    if isinstance(state, str) and (match := _WRITTEN_PAIR.fullmatch(state)):
        state = tuple(map(_as_number, match.groups()))
    return state if isinstance(state, tuple) and len(state) == 2 and all(map(_is_number, state)) else None


def _as_number(name: Any) -> Any:
    """The number that some text spells, or else the name as it is."""
    if not isinstance(name, str) or not re.fullmatch(_NUMBER, name):
        return name
    return Decimal(name) if "." in name else Fraction(name) if "/" in name else int(name)


def _is_number(value: Any) -> bool:
    return isinstance(value, (Real, Decimal)) and value == value


def _least_choices(kinds: Iterable[tuple[Hashable, ...]]) -> dict[tuple[Hashable, ...], float] | None:
    """None unless all choices are numbers, such as stakes."""
    numbers = {kind: list(map(_as_number, kind)) for kind in kinds}
    if all(_is_number(number) and abs(number) < 10**30 for kind in numbers.values() for number in kind):
        return {kind: float(min(own)) for kind, own in numbers.items()}
    return None


def _places(numbers: Sequence[Any]) -> dict[Any, int]:
    """Consecutive integers stand for themselves, and any other numbers are evenly spaced in order."""
    ordered = sorted(set(numbers))
    is_plain = all(type(number) is int and abs(number) < 10**6 for number in ordered)
    first = ordered[0] if is_plain and ordered[-1] - ordered[0] < len(ordered) else 0
    return {number: place for place, number in enumerate(ordered, first)}


def _mark(axis: Any, places: Mapping[Any, int]) -> None:
    names = {place: number for number, place in places.items()}
    use_whole_ticks(axis)
    axis.set_major_formatter(lambda place, _: legible(state_name(names[place]), 12) if place in names else "")


def _colours(kinds: Counter[tuple[Hashable, ...]]) -> tuple[dict[tuple[Hashable, ...], int], list[Any]]:
    """The colour's number for each set of best choices, and the legend. The rarest share the last."""
    choices = list(dict.fromkeys(name for kind in kinds for name in kind))
    names = dict(zip(choices, distinct_names(choices), strict=True))
    shown = [kind for kind, _ in kinds.most_common(_MOST_COLOURS - (len(kinds) > _MOST_COLOURS))]
    shown.sort(key=len)
    labels = [
        " or ".join(legible(names[name], 16) for name in kind)
        if len(kind) <= _MOST_TIED_NAMES
        else f"{legible(names[kind[0]], 16)} or {len(kind) - 1:,} others"
        for kind in shown
    ] + ["other choices"] * (len(kinds) > len(shown))
    handles = [Patch(color=colormaps["tab10"](place), label=label) for place, label in enumerate(labels)]
    return dict.fromkeys(kinds, len(shown)) | {kind: place for place, kind in enumerate(shown)}, handles
