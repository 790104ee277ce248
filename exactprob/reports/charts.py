"""What the chart of a chain's question, or of a strategy, shows. Heights are floats from proved bounds."""

from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, cast

from exactprob.base.errors import InputError, LimitError
from exactprob.linear.ladder import Nested, decide, map_numbers
from exactprob.numbers.fields import Interval
from exactprob.numbers.rationals import brief
from exactprob.pages.plots import CHART_PLACES, BestChoices, Distribution, Histogram, Mark
from exactprob.questions.endings import Endings, Probability
from exactprob.questions.estimates import as_float
from exactprob.questions.lengths import Lengths, Quantile, Return
from exactprob.questions.occupancy import After, Stationary
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_groups
from exactprob.questions.scores import ScoreQuestion
from exactprob.reports.request import Chart

if TYPE_CHECKING:
    from exactprob.play.solution import Solution

_BITS = 48
_SHOWN_SHARE = 0.999
_MOST_LISTED_STEPS = 2_000
_MOST_MOVES_FOLLOWED = 2 * 10**7
_WIDE_BINS = 30
_MOST_STATES_BINNED = 30  # so few that any number of steps is cheap
_FURTHEST_HORIZON = 10**15
_WIDEST_AXIS = 10**300


def question_chart(question: Question) -> Chart:
    return [panel.draw for panel in _panels(question)]


def strategy_chart(solution: "Solution") -> Chart:
    model = solution.model
    best = ((state, solution.best_choices(number)) for number, state in enumerate(model.shown_states))
    named = {state: tuple(model.choice_names[at] for at in own) for state, own in best if own}
    return [BestChoices(named, solution.objective.base is not None).draw]


def _panels(question: Question) -> list[Distribution | Histogram]:
    """What the question asks, if that is a distribution, and else the endings and the lengths."""
    process = question.process
    if process.model.formulas:
        raise InputError("a picture needs numbers, and this chain has symbols")
    if len(process.starts) > 1:
        raise InputError(
            "a picture needs one start, and this chain has several; choose one with --start or from_states"
        )
    match question:
        case After():
            return [Distribution(f"After {_steps(question.steps)}", _table(question))]
        case Stationary():
            return [Distribution("In the long run", _table(question), "share of the time")]
        case Lengths():
            return [_listed_lengths(process, question.stops, question.within)]
        case Quantile():
            return [_quantile(question)]
        case ScoreQuestion():
            return [_scores(question)]
    endings = _endings_of(question)
    found, lengths = _heights(endings), _likely_lengths(process, endings.stops)
    chances, never = cast(dict[Hashable, float], found["endings"]), cast(float, found["never"])
    panel = Distribution("Endings", chances, subject="ending", never=never)
    has_one_length = sum(chances.values()) - max(lengths.chances) < 1e-9
    return [panel] if has_one_length else [panel, lengths]


def _endings_of(question: Question) -> Endings:
    """A target ends the game too, unless the question is about coming back to it."""
    process = question.process
    if isinstance(question, Endings):
        return Endings(process, question.targets, question.groups)
    if isinstance(question, Return):
        return Endings.ask(process, Options())
    stops = filter(process.present.__getitem__, sorted(process.endings | question.stops))
    return Endings(process, question.targets, read_groups(process, stops, None))


def _table(question: Question) -> dict[Hashable, float]:
    return cast(dict[Hashable, float], _heights(question)[question.name])


def _steps(count: int) -> str:
    return f"{brief(count, 24)} step{'s' * (count != 1)}"


def _scores(question: ScoreQuestion) -> Distribution:
    chances, mean = question.histogram()
    shown = sum(chances.values())
    title = "Score" if shown > 1 - 1e-6 else f"Score ({min(shown, _SHOWN_SHARE):.1%} of games shown)"
    heights = cast(dict[Hashable, float], chances)
    return Distribution(title, heights, subject="score", mark=Mark(f"mean {mean:.6g}", mean))


def _quantile(question: Quantile) -> Histogram:
    (steps,) = question.least_steps()
    if steps is not None and steps > _WIDEST_AXIS:
        raise LimitError(f"a length of {brief(steps)} steps is too large to draw")
    label = f"quantile {brief(question.share, 24)}: "
    mark = Mark(label + "infinite", None) if steps is None else Mark(label + _steps(steps), float(steps))
    return _likely_lengths(question.process, question.stops, steps or 0)._replace(mark=mark)


def _listed_lengths(process: Process, stops: frozenset[int], longest: int) -> Histogram:
    chances = cast(list[float], _heights(Lengths(process, stops, longest))["lengths"])
    width = longest // (_MOST_LISTED_STEPS + 1) + 1
    edges = [*range(0, longest + 1, width), longest + 1]
    return Histogram(edges, [sum(chances[first:end]) for first, end in pairwise(edges)])


def _likely_lengths(process: Process, stops: frozenset[int], marked: int = 0) -> Histogram:
    """Nearly all games that stop, as far as that is cheap, and in any case past the marked length."""
    most = min(_MOST_LISTED_STEPS, max(100, _MOST_MOVES_FOLLOWED // max(1, len(process.model.targets))))
    least = marked + marked // 4
    if least > most:
        return _binned_lengths(process, stops, least)
    enough, longest = _SHOWN_SHARE * _stopped(process, stops, None), max(least, 32)
    while sum(chances := _listed_lengths(process, stops, longest).chances) < enough and longest < most:
        longest = min(4 * longest, most)
    if sum(chances) < enough / 2 and process.size <= _MOST_STATES_BINNED:
        return _binned_lengths(process, stops, _horizon(process, stops, longest, 0.99 * enough))
    last = next((steps for steps, total in enumerate(accumulate(chances)) if total >= enough), longest)
    count = max(last, least) + 1
    return Histogram(range(count + 1), chances[:count])


def _horizon(process: Process, stops: frozenset[int], steps: int, chance: float) -> int:
    """About the steps within which the game stops with that chance."""
    while steps < _FURTHEST_HORIZON and _stopped(process, stops, steps) < chance:
        steps *= 2
    return steps


def _binned_lengths(process: Process, stops: frozenset[int], longest: int) -> Histogram:
    width = longest // _WIDE_BINS + 1
    edges = [width * place for place in range(_WIDE_BINS + 1)]
    totals = [0.0, *(_stopped(process, stops, edge - 1) for edge in edges[1:])]
    return Histogram(edges, [max(0.0, later - earlier) for earlier, later in pairwise(totals)])


def _stopped(process: Process, stops: frozenset[int], within: int | None) -> float:
    return cast(float, _heights(Probability(process, stops, within))["probability"])


def _heights(question: Question) -> Answer[float]:
    """Bounds are enough for a picture, since it has no rounding to decide."""

    def verdict(found: Nested[Interval]) -> Nested[float] | None:
        widths: list[float] = []
        map_numbers(found, lambda bounds: widths.append(as_float(bounds.high - bounds.low)))
        if max(widths, default=0) > 10**-CHART_PLACES:
            return None
        return map_numbers(found, lambda bounds: max(0.0, as_float(bounds.low)))

    heights = decide(question.compute, verdict, question.cost, _BITS)
    if heights is None:
        raise LimitError("the picture's chances cannot be bounded, and their fractions are past the limits")
    return cast(list[Answer[float]], heights)[0]
