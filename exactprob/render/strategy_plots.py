"""The best choices of a game whose turns are numbers, or pairs of numbers."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeAlias

from matplotlib import colormaps
from matplotlib.colors import ListedColormap

from exactprob.errors import InputError
from exactprob.model.states import distinct_names, mention
from exactprob.render.figures import AS_TEXT, PLAIN, as_label, draw_map, legible, use_integer_ticks
from exactprob.render.ordering import numbers_in, on_a_line
from exactprob.reports.charts import BestChoices

_Choices: TypeAlias = tuple[Hashable, ...]  # those that are best in one state
_ByPlace: TypeAlias = Mapping[tuple[Any, ...], _Choices]

_SHADES = "summer"  # light throughout, so that the dots of ties show
_MOST_COLOURS = 10
_MOST_TIED_NAMES = 3
_MOST_NAMED_ROWS = 30
_AXES_WIDTH = 250  # points, at least


def draw_best_choices(axes: Any, panel: BestChoices) -> None:
    best = _by_place(panel.by_state)
    axes.set_title("Best choices")
    if len(next(iter(best))) == 1:
        _draw_on_a_line(axes, best)
    else:
        _draw_as_map(axes, best, next(iter(panel.by_state)))
    if panel.is_timed:
        axes.set(xlabel="state", ylabel="steps left")


def _by_place(by_state: Mapping[Hashable, _Choices]) -> _ByPlace:
    if not by_state:
        raise InputError("there is no strategy to draw, since the game has no best choice anywhere")
    best, size = {}, 2 if on_a_line(next(iter(by_state))) is None else 1
    for state, choices in by_state.items():
        place = numbers_in(state) or ()
        if len(place) != size or (size == 1 and on_a_line(state) is None):
            raise InputError(
                f"a strategy's map needs states that are all numbers or all pairs of numbers, "
                f"unlike {mention(state)}"
            )
        if place in best:
            raise InputError(f"the state {mention(state)} has the same place on the map as another")
        best[place] = choices
    return best


def _draw_on_a_line(axes: Any, best: _ByPlace) -> None:
    """A dot for each best choice, so those that tie stand above one another."""
    choices = list(dict.fromkeys(name for own in best.values() for name in own))
    rows = {name: on_a_line(name) for name in choices}
    if None in rows.values():
        rows = {name: row for row, name in enumerate(choices)}
        every = len(choices) // _MOST_NAMED_ROWS + 1
        names = list(map(legible, distinct_names(choices)[::every]))
        axes.set_yticks(range(0, len(choices), every), names, **AS_TEXT)
        axes.set_ylim(-0.5, len(choices) - 0.5)
    else:
        use_integer_ticks(axes.yaxis)
    dots = [(float(state), rows[name]) for (state,), own in best.items() for name in own]
    axes.plot(
        *zip(*dots, strict=True), "o", color=PLAIN, markersize=max(1.5, min(7, _AXES_WIDTH / len(best)))
    )
    axes.set(xlabel="state", ylabel="best choice")
    axes.grid(alpha=0.25)
    use_integer_ticks(axes.xaxis)


def _draw_as_map(axes: Any, best: _ByPlace, state: Hashable) -> None:
    kinds = Counter(best.values())
    if len(kinds) > _MOST_COLOURS and (least := _least_choices(kinds)):
        image, cells = draw_map(
            axes, list(best), [least[kind] for kind in best.values()], state, cmap=_SHADES
        )
        axes.figure.colorbar(image, ax=axes, label="the least of the best choices")
    else:
        shades, labels = _colours(kinds)
        colours = [colormaps["tab10"](place) for place in range(len(labels))]
        for colour, label in zip(colours, labels, strict=True):
            axes.fill([], [], color=colour, label=as_label(label))
        style = {"cmap": ListedColormap(colours), "vmin": -0.5, "vmax": len(labels) - 0.5}
        image, cells = draw_map(axes, list(best), [shades[kind] for kind in best.values()], state, **style)
    if len(tied := cells[[len(kind) > 1 for kind in best.values()]]):
        size = min(5, max(1.2, _AXES_WIDTH / max(image.get_size()) / 2.5))
        axes.plot(*tied.T, "o", color="black", markersize=size, markeredgewidth=0, label="a tie")


def _least_choices(kinds: Iterable[_Choices]) -> dict[_Choices, float] | None:
    """None unless all choices are numbers, such as stakes."""
    numbers = {kind: [at for at in map(on_a_line, kind) if at is not None] for kind in kinds}
    is_numeric = all(len(own) == len(kind) for kind, own in numbers.items())
    return {kind: min(own) for kind, own in numbers.items()} if is_numeric else None


def _colours(kinds: Counter[_Choices]) -> tuple[dict[_Choices, int], list[str]]:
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
    return dict.fromkeys(kinds, len(shown)) | {kind: place for place, kind in enumerate(shown)}, labels
