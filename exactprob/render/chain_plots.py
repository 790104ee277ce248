"""The plot for a question about a chain."""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import Any, cast

from exactprob.arithmetic.rationals import brief
from exactprob.errors import LimitError
from exactprob.model.states import distinct_names
from exactprob.questions.after import After
from exactprob.questions.endings import Endings
from exactprob.questions.lengths import Lengths
from exactprob.questions.quantile import Quantile
from exactprob.questions.question import Options, Question, read_groups
from exactprob.questions.returns import Return
from exactprob.questions.stationary import Stationary
from exactprob.render.figures import (
    AS_TEXT,
    MARKED,
    PLAIN,
    Plot,
    add_legend,
    legible,
    new_plot,
    use_whole_ticks,
)
from exactprob.reports import pictures

_MOST_NAMES = 20
_MOST_BARS = 200
_WIDEST_AXIS = 10**300


def chain_plot(question: Question) -> Plot:
    """What the question asks, if that is a distribution, and else the endings and the lengths."""
    process = question.process
    pictures.check_drawable(process)
    figure, panels = new_plot(1 if isinstance(question, (After, Stationary, Lengths, Quantile)) else 2)
    if isinstance(question, After):
        title = f"After {brief(question.steps, 24)} step{'s' * (question.steps != 1)}"
        _draw_states(panels[0], pictures.table_heights(question), title, "chance")
    elif isinstance(question, Stationary):
        _draw_states(panels[0], pictures.table_heights(question), "In the long run", "share of the time")
    elif isinstance(question, Lengths):
        _draw_lengths(panels[0], pictures.listed_lengths(process, question.stops, question.within))
    elif isinstance(question, Quantile):
        _draw_quantile(panels[0], question)
    else:
        endings = _endings_of(question)
        chances, never = pictures.ending_heights(endings)
        _draw_names(panels[0], chances, "chance", [("(never ends)", never)] if never else [])
        panels[0].set_title("Endings")
        _draw_lengths(panels[1], pictures.likely_lengths(process, endings.stops))
    add_legend(figure)
    return figure


def _endings_of(question: Question) -> Endings:
    """A target ends the game too, unless the question is about coming back to it."""
    process = question.process
    if isinstance(question, Endings):
        return question
    if isinstance(question, Return):
        return Endings.read(process, Options())
    stops = filter(process.present.__getitem__, sorted(process.endings | question.stops))
    return Endings(process, question.targets, read_groups(process, stops, None))


def _draw_states(axes: Any, chances: Mapping[Hashable, float], title: str, measure: str) -> None:
    axes.set_title(title)
    if not chances or not all(type(state) is int and abs(state) < 2**53 for state in chances):
        likely = {state: chance for state, chance in chances.items() if chance}
        _draw_names(axes, likely if len(chances) > _MOST_NAMES else chances, measure, [])
        return
    numbered = {cast(int, state): chance for state, chance in chances.items()}
    if len(numbered) > _MOST_BARS:
        least = max(numbered.values()) / 10**4
        numbered = {state: chance for state, chance in numbered.items() if chance >= least}
    if max(numbered) - min(numbered) <= _MOST_BARS:
        axes.bar(list(numbered), list(numbered.values()), color=PLAIN)
    else:
        axes.vlines(list(numbered), 0, list(numbered.values()), color=PLAIN)
    axes.set(xlabel="state", ylabel=measure, ylim=(0, None))
    use_whole_ticks(axes.xaxis)


def _draw_names(
    axes: Any, chances: Mapping[Hashable, float], measure: str, last: list[tuple[str, float]]
) -> None:
    shown = list(zip(distinct_names(list(chances)), chances.values(), strict=True))
    if len(shown) > _MOST_NAMES:
        shown.sort(key=lambda bar: -bar[1])
        rest = shown[_MOST_NAMES - 1 :]
        shown[_MOST_NAMES - 1 :] = [(f"({len(rest):,} others)", sum(chance for _, chance in rest))]
    shown += last
    axes.barh(range(len(shown)), [chance for _, chance in shown], color=PLAIN)
    axes.set_yticks(range(len(shown)), [legible(name) for name, _ in shown], **AS_TEXT)
    axes.invert_yaxis()
    axes.set(xlabel=measure, xlim=(0, None))


def _draw_quantile(axes: Any, question: Quantile) -> None:
    (steps,) = question.least_steps()
    if steps is not None and steps > _WIDEST_AXIS:
        raise LimitError(f"a length of {brief(steps)} steps is too large to draw")
    _draw_lengths(axes, pictures.likely_lengths(question.process, question.stops, steps or 0))
    label = f"quantile {brief(question.share, 24)}: "
    if steps is None:
        axes.plot([], [], " ", label=label + "infinite")
    else:
        label += f"{brief(steps, 24)} step{'s' * (steps != 1)}"
        axes.axvline(float(steps), color=MARKED, linestyle="--", label=label)


def _draw_lengths(axes: Any, lengths: pictures.Histogram) -> None:
    edges, chances = lengths
    heights = [chance / (end - first) for chance, (first, end) in zip(chances, pairwise(edges), strict=True)]
    axes.stairs(heights, [edge - 0.5 for edge in edges], fill=True, color=PLAIN)
    axes.set_title(f"Length ({sum(chances):.1%} of games shown)", **AS_TEXT)
    measure = "chance" if edges[1] == 1 else f"chance, averaged over {brief(edges[1], 24)} lengths"
    axes.set(xlabel="steps", ylabel=measure, ylim=(0, max(heights) * 1.05 or 1))
    use_whole_ticks(axes.xaxis)
