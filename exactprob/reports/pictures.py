"""What the state diagram and the chart of a game show. Heights are floats from proved bounds."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.linear.ladder import Form, Nested, decide, map_numbers
from exactprob.model.masks import Mask
from exactprob.model.model import Model
from exactprob.model.moves import expanded
from exactprob.model.states import distinct_names
from exactprob.numbers.fields import Interval
from exactprob.numbers.rationals import brief
from exactprob.pages.blocks import ShownChoice, StateDiagram
from exactprob.questions.endings import Endings, Lengths, Probability, Quantile, Return
from exactprob.questions.estimates import as_float
from exactprob.questions.occupancy import After, Stationary
from exactprob.questions.process import Process, written_out
from exactprob.questions.question import Options, Question
from exactprob.questions.scores import ScoreQuestion
from exactprob.questions.selection import read_groups
from exactprob.reports.request import Chart

if TYPE_CHECKING:
    from exactprob.play.solution import Solution

_Bins: TypeAlias = tuple[Sequence[int], list[float]]  # their edges and their chances

_BITS, _PLACES, _WIDEST_BOUNDS = 48, 15, 1e-12
_SHOWN_SHARE = mpq(999, 1000)
_MOST_LISTED_STEPS = 2_000
_MOST_MOVES_FOLLOWED = 2 * 10**7
_WIDE_BINS = 30
_MOST_STATES_BINNED = 30  # so few that any number of steps is cheap
_FURTHEST_HORIZON = 10**15
_WIDEST_AXIS = 10**300


def chain_diagram(process: Process) -> StateDiagram:
    if process.model.layers:
        return no_diagram("the game is too large to list")
    # The size is checked first, since writing out a condition takes fractions.
    shown = _too_many_states(process.shown.count(1)) or _diagram(written_out(process, may_split=True))
    if process.parent is None:
        return shown
    plain = chain_diagram(process.parent)
    shown = with_remark(shown, "The chances are those given the condition.")
    return replace(shown, unsolved=plain.unsolved or plain)


def play_diagram(solution: "Solution") -> StateDiagram:
    if 1 in solution.objective.simultaneous:
        return no_diagram("simultaneous turns are not drawn")
    unmarked = _diagram(solution.model, solution.objective.moving)
    return replace(_diagram(solution.model, solution.objective.moving, solution), unsolved=unmarked)


def with_remark(diagram: StateDiagram, remark: str) -> StateDiagram:
    return replace(diagram, remark=remark) if diagram.states else diagram


def no_diagram(cause: str) -> StateDiagram:
    return StateDiagram(remark=f"There is no diagram: {cause}.")


def question_chart(question: Question) -> Chart:
    """What the question asks, if that is a distribution, and else the endings and the lengths."""
    from exactprob.pages.plots import draw_distribution, draw_lengths

    process = question.process
    if process.model.layers and not isinstance(question, (After, Lengths, ScoreQuestion)):
        raise LimitError("a picture of the endings needs a game that can be listed")
    question.check_single("a picture", bool(process.model.formulas))
    match question:
        case After():
            chances = _heights(question)[question.name]
            return [partial(draw_distribution, f"After {_steps(question.within)}", chances)]
        case Stationary():
            shares = _heights(question)[question.name]
            return [partial(draw_distribution, "In the long run", shares, measure="share of the time")]
        case Lengths():
            return [partial(draw_lengths, *_listed_lengths(process, question.stops, question.within))]
        case Quantile():
            (steps,) = question.least_steps
            if steps is not None and steps > _WIDEST_AXIS:
                raise LimitError(f"a length of {brief(steps)} steps is too large to draw")
            label = f"quantile {brief(question.share, 24)}: {'infinite' if steps is None else _steps(steps)}"
            bins = _likely_lengths(process, question.stops, steps or 0)
            return [partial(draw_lengths, *bins, mark=(label, steps))]
        case ScoreQuestion():
            if question.up_to is None and question.obstacle(is_cut=False):  # endless scores are cut far out
                question = replace(question, up_to=mpq(question.quantile(process.starts[0], _SHOWN_SHARE)))
            found = cast(list[Any], question.answers(Form(places=_PLACES)))[0][question.name]
            scores, mean = {s: float(text) for s, text in found["distribution"].items()}, float(found["mean"])
            share = min(total := sum(scores.values()), as_float(_SHOWN_SHARE))
            title = "Score" if total > 1 - 1e-6 else f"Score ({share:.1%} of games shown)"
            mark = (f"mean {mean:.6g}", mean)
            return [partial(draw_distribution, title, scores, subject="score", mark=mark)]
    endings = _endings_of(question)
    found, (edges, chances) = _heights(endings), _likely_lengths(process, endings.stops)
    panel = partial(draw_distribution, "Endings", found["endings"], subject="ending", never=found["never"])
    has_one_length = sum(found["endings"].values()) - max(chances) < 1e-9
    return [panel] if has_one_length else [panel, partial(draw_lengths, edges, chances)]


def strategy_chart(solution: "Solution") -> Chart:
    from exactprob.pages.plots import draw_best_choices

    model = solution.model
    best = ((state, solution.best_choices(number)) for number, state in enumerate(model.states))
    named = {state: tuple(model.choice_names[at] for at in own) for state, own in best if own}
    return [partial(draw_best_choices, named, is_timed=solution.objective.base is not None)]


def _diagram(model: Model, moving: Mask | None = None, marked: "Solution | None" = None) -> StateDiagram:
    if absent := _too_many_states(model.shown):
        return absent
    model = expanded(model)
    choices = []
    for state, chooser in enumerate(model.choosers or bytes(len(model.states))):
        if state not in model.endings and (not moving or moving[state]):
            own, best = model.choices(state), marked.best_choices(state) if marked and chooser else []
            names = distinct_names([model.choice_names[at] for at in own]) if chooser else [None]
            for name, at in zip(names, own, strict=True):
                choices.append(ShownChoice(state, chooser, name, at in best, list(model.moves(at))))
    if (moves := sum(len(choice.moves) for choice in choices)) > limits.MAX_DIAGRAM_MOVES:
        return no_diagram(f"the game has {moves:,} moves, and at most {limits.MAX_DIAGRAM_MOVES} are drawn")
    starts = {state: chance for start in model.starts for state, chance in start.items()}
    return StateDiagram(distinct_names(list(model.states)), choices, starts)


def _too_many_states(count: int) -> StateDiagram | None:
    if count <= limits.MAX_DIAGRAM_STATES:
        return None
    return no_diagram(f"the game has {count:,} states, and at most {limits.MAX_DIAGRAM_STATES} are drawn")


def _endings_of(question: Question) -> Endings:
    """A target ends the game too, unless the question is about coming back to it."""
    process = question.process
    if isinstance(question, Endings):
        return Endings(process, question.targets, groups=question.groups)
    if isinstance(question, Return):
        return Endings.ask(process, Options())
    stops = filter(process.present.__getitem__, sorted(process.endings | question.stops))
    return Endings(process, question.targets, groups=read_groups(process, stops, None))


def _steps(count: int) -> str:
    return f"{brief(count, 24)} step{'s' * (count != 1)}"


def _listed_lengths(process: Process, stops: frozenset[int], longest: int) -> _Bins:
    chances = _heights(Lengths(process, stops, longest))["lengths"]
    width = longest // (_MOST_LISTED_STEPS + 1) + 1
    edges = [*range(0, longest + 1, width), longest + 1]
    return edges, [sum(chances[first:end]) for first, end in pairwise(edges)]


def _likely_lengths(process: Process, stops: frozenset[int], marked: int = 0) -> _Bins:
    """Nearly all games that stop, as far as that is cheap, and in any case past the marked length."""
    most = min(_MOST_LISTED_STEPS, max(100, _MOST_MOVES_FOLLOWED // max(1, len(process.model.targets))))
    least = marked + marked // 4
    if least > most:
        return _binned_lengths(process, stops, least)
    enough, longest = as_float(_SHOWN_SHARE) * _stopped(process, stops, None), max(least, 32)
    while sum(chances := _listed_lengths(process, stops, longest)[1]) < enough and longest < most:
        longest = min(4 * longest, most)
    if sum(chances) < enough / 2 and process.size <= _MOST_STATES_BINNED:
        while longest < _FURTHEST_HORIZON and _stopped(process, stops, longest) < 0.99 * enough:
            longest *= 2
        return _binned_lengths(process, stops, longest)
    last = next((steps for steps, total in enumerate(accumulate(chances)) if total >= enough), longest)
    count = max(last, least) + 1
    return range(count + 1), chances[:count]


def _binned_lengths(process: Process, stops: frozenset[int], longest: int) -> _Bins:
    width = longest // _WIDE_BINS + 1
    edges = [width * place for place in range(_WIDE_BINS + 1)]
    totals = [0.0, *(_stopped(process, stops, edge - 1) for edge in edges[1:])]
    return edges, [max(0.0, later - earlier) for earlier, later in pairwise(totals)]


def _stopped(process: Process, stops: frozenset[int], within: int | None) -> float:
    return float(_heights(Probability(process, stops, within))["probability"])


def _heights(question: Question) -> Any:
    """Bounds are enough for a picture, since it has no rounding to decide."""

    def verdict(found: Nested[Interval]) -> Nested[float] | None:
        widths: list[float] = []
        map_numbers(found, lambda bounds: widths.append(as_float(bounds.high - bounds.low)))
        if max(widths, default=0) > _WIDEST_BOUNDS:
            return None
        return map_numbers(found, lambda bounds: max(0.0, as_float(bounds.low)))

    heights = decide(question.compute, verdict, question.cost, _BITS)
    if heights is None:
        raise LimitError("the picture's chances cannot be bounded, and their fractions are past the limits")
    return cast(list[Any], heights)[0]
