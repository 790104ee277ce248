"""The report on best play, with the proof that its strategy is best."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Any

from exactprob.base import limits
from exactprob.linear.domains import Fractions
from exactprob.model import masks
from exactprob.model.model import MAXIMIZER, MINIMIZER, Distribution, Model
from exactprob.model.states import distinct_names
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import equal, written
from exactprob.pages.blocks import Document, Name, Table, counted, heading, joined, names_of, paragraph
from exactprob.pages.results import PLAYERS
from exactprob.pages.tables import ValueRow, conclusion, in_natural_order, value_table
from exactprob.pages.text import JsonObject, notes_json
from exactprob.play import strategies
from exactprob.play.audit import PlayAudit
from exactprob.play.average import AverageSolution
from exactprob.play.objective import Aim, Objective
from exactprob.play.solution import Solution, written_out
from exactprob.questions.estimates import Simulation, Trial
from exactprob.reports.chains import opening, values_for
from exactprob.reports.derivations import derivation_blocks
from exactprob.reports.pictures import strategy_chart
from exactprob.reports.request import Answers, Chart, Request, simulation_json, simulation_note

_MOST_LISTED_STARTS = 12
_AIMS = {
    (): "Nobody chooses.",
    (MAXIMIZER,): "The player raises the {}.",
    (MINIMIZER,): "The player lowers the {}.",
    (MAXIMIZER, MINIMIZER): "One player raises the {}, and the other lowers it.",
}
_WORTH = (
    "Suppose that {} player makes one choice freely, and the strategy is followed afterwards. That choice is "
    "worth {}{}the mean of the values where it leads:"
)
_NO_CHOICE = "No state of finite value has several choices, so there is none to compare."
_NO_GAIN = (
    "No choice does better than the strategy's own. So a player who chooses otherwise, however often, "
    "gains nothing"
)
_ENOUGH = {
    Aim.REACH: ". Endless play does not upset this: it misses the target, which is worth 0",
    Aim.COST: (
        " in play that surely reaches the target, as the strategy's does. Any other play is worth infinity"
    ),
    Aim.TOTAL: " in play that surely ends, as the strategy's does. No other play counts",
}
_INFINITE = {
    Aim.COST: "The value is infinite at {}, where best play may miss the target.",
    Aim.TOTAL: "The value is infinite at {}, which can lead to a loop of favourable mean reward.",
}
_MIXED = (
    "A choice is worth its mean reward plus the mean value where it leads, and a turn its best choice. "
    "At a simultaneous turn each mix secures the value, whichever choice the other player makes."
)
_AVERAGE = (
    "A state's gain is its long-run average, and its bias what it earns beyond that. No choice leads to a "
    "better mean gain. Nor does one that keeps the gain improve the bias, earning its reward less the gain."
)
_MOST_SHOWN_TERMS = 6
_MOST_SHOWN_BITS = 120  # in all the terms of one sum


@dataclass(frozen=True, repr=False)
class PlayReport(Answers):
    """`values` has one for each start. `choices` are those of the start, if that is one state."""

    solution: Solution
    key: str  # of the value in JSON
    starts: Sequence[Distribution]
    values: Sequence[Value]
    choices: Mapping[Hashable, Value]
    mixes: Document
    explanation: Document
    simulation: Simulation | None
    audit: PlayAudit | None = None

    def _document(self) -> Document:
        solution, label = self.solution, _label(self.solution, self.key)
        model, is_alone = _game(solution).model, len(self.starts) == 1
        start = joined(_names(solution, self.starts[0]), " or ") if is_alone else []
        blocks = opening("Game", model, model.shown, start) + _setting(solution, label, min(self.starts[0]))
        if is_alone:
            played = self.simulation.estimates[self.key] if self.simulation else None
            blocks.append(value_table("", "exact", [ValueRow(label, self.values[0], played)]))
        else:
            rows = map(ValueRow, _names(solution, map(min, self.starts)), self.values)
            blocks.append(value_table("start", label, list(rows)))
        if self.choices:
            rows = map(ValueRow, names_of(self.choices), self.choices.values())
            blocks.append(value_table("choice", label, list(rows)))
        return [
            *blocks,
            *self.mixes,
            *_best_at_starts(solution, self.starts),
            *_infinity_note(solution, [*self.values, *self.choices.values()]),
            *simulation_note(self.simulation),
            *self.explanation,
            *(self.audit._document() if self.audit else []),
        ]

    def _json(self) -> JsonObject:
        solution = self.solution

        def answer(start: Distribution, value: Value) -> JsonObject:
            best = [[name.text for name in _best(solution, state)] for state in start]
            by_state = dict(zip((name.text for name in _names(solution, start)), best, strict=True))
            return {self.key: value, "best_choices": best[0] if len(start) == 1 else by_state}

        answers = list(map(answer, self.starts, self.values))
        names = (name.text for name in _names(solution, map(min, self.starts)))
        content: JsonObject = answers[0]
        if len(answers) > 1:
            content = {"starts": dict(zip(names, answers, strict=True))}
        if self.choices:
            choices = zip(distinct_names(list(self.choices)), self.choices.values(), strict=True)
            content["choice_values"] = dict(choices)
        content |= notes_json(self.values, [], self.explanation)
        if self.simulation:
            content |= simulation_json(self.simulation, self.simulation.estimates)
        return content | (self.audit._json() if self.audit else {})

    def _chart(self) -> Chart:
        return strategy_chart(self.solution)


def play_report(solution: Solution, key: str, starts: Sequence[Distribution], request: Request) -> PlayReport:
    if request.explain and strategies.is_explainable(solution):
        solution = written_out(solution)
    choices: dict[Hashable, Value] = {}
    simulation = None if request.trial is None else simulated(solution, key, starts, request.trial)
    if len(starts) == 1 and len(starts[0]) == 1 and key != "average":  # there most choices keep the value
        # This solve covers the start too, so it comes first.
        choices = values_for(request, lambda form: solution.choice_values(min(starts[0]), form))
    values = values_for(request, lambda form: solution.values(starts, form))
    explanation = [heading("Derivation"), *_derivation(solution)] if request.explain else []
    if request.explain and len(values) == 1:
        words = f"So with best play from the start, the {_label(solution, key)} is"
        explanation += conclusion([words], values[0])
    mixes = _mixes(solution, [state for start in starts for state in start][:_MOST_LISTED_STARTS], request)
    return PlayReport(solution, key, starts, values, choices, mixes, explanation, simulation)


def simulated(solution: Solution, key: str, starts: Sequence[Distribution], trial: Trial) -> Simulation:
    return trial.result({key: strategies.estimate_value(solution, strategies.sole_start(starts), trial)})


def _label(solution: Solution, key: str) -> str:
    if (objective := solution.objective).aim is Aim.AVERAGE:
        return "long-run average reward"
    noun = "total" if objective.has_payoff and objective.reward is not None else key
    if objective.horizon.discount is not None:
        return f"discounted {noun}"
    return noun if noun == "probability" else f"expected {noun}"


def _setting(solution: Solution, label: str, start: int) -> Document:
    """Such as "Target: win. One player raises the probability, and the other lowers it." Then the horizon."""
    game, (discount, within) = _game(solution), solution.objective.horizon
    words: list[Any] = [_AIMS[tuple(game.players)].format(label)]
    if game.has_target:
        targets = joined(_names(solution, masks.members(game.targets)), " or ")
        words = ["Target: ", *(targets or ["no state"]), ". ", *words]
    if discount is not None:
        words += [" Each step discounts all that follows by ", discount, "."]
    if within is not None:
        words += [
            " Play stops after ",
            *counted(within - start // game.model.shown, "step"),
            " at the latest.",
        ]
    return [paragraph(*words)]


def _best_at_starts(solution: Solution, starts: Sequence[Distribution]) -> Document:
    states = [state for start in starts for state in start if solution.has_turn(state)]
    states = [state for state in states if not solution.objective.simultaneous[state]]
    blocks: Document = []
    for state, name in zip(states[:_MOST_LISTED_STARTS], _names(solution, states), strict=False):
        best = _best(solution, state)
        words = "Best choices, which tie," if len(best) > 1 else "Best choice"
        blocks.append(paragraph(f"{words} at ", name, ": ", *joined(best, most=None)))
    if (more := len(states) - _MOST_LISTED_STARTS) > 0:
        blocks.append(paragraph("The choices at ", *counted(more, "more start"), " are not shown."))
    return blocks


def _mixes(solution: Solution, states: Iterable[int], request: Request) -> Document:
    blocks: Document = []
    for state in filter(solution.objective.simultaneous.__getitem__, states):
        blocks.append(paragraph("Best mixes at ", *names_of([solution.model.states[state]]), ":"))
        for side, mix in zip(("Max", "Min"), values_for(request, partial(solution.mix, state)), strict=True):
            blocks.append(value_table(side, "chance", list(map(ValueRow, names_of(mix), mix.values()))))
    return blocks


def _infinity_note(solution: Solution, values: Iterable[Value]) -> Document:
    infinities = {value.exact for value in values if isinstance(value.exact, float)}
    if solution.objective.aim is Aim.COST:
        return [paragraph("Play that may miss the target is worth infinity.")] if infinities else []
    notes = (
        "The total has no bound where the player can keep to a favourable loop, and still end the game."
        if infinity == solution.regions.infinity.value
        else "A choice after which no strategy surely ends the game is worth the worst infinity."
        for infinity in sorted(infinities)
    )
    return list(map(paragraph, notes))


def _best(solution: Solution, state: int) -> list[Name]:
    names = _choice_names(solution.model, state)
    return [names[choice] for choice in solution.best_choices(state)]


def _names(solution: Solution, states: Iterable[int]) -> list[Name]:
    """Without the steps left, which are the same for all of a report's starts."""
    model = _game(solution).model
    return names_of(model.states[state % model.shown] for state in states)


def _game(solution: Solution) -> Objective:
    return solution.objective.base or solution.objective


def _derivation(solution: Solution) -> Document:
    if type(solution) is not Solution:
        return _certificate(solution)
    if (derivation := strategies.derive(solution)) is None:
        return _summary(solution)
    model, objective = solution.model, solution.objective
    names, is_for_two = names_of(model.states), len(objective.players) == 2
    blocks = _without_finite_value(solution, names)
    if derivation.decisions:
        rows = [
            (
                names[state],
                PLAYERS[model.choosers[state]],
                _choice_names(model, state)[solution.policy[state]],
            )
            for state in derivation.decisions
        ]
        table = [("state", "player", "choice"), *in_natural_order(rows)]
        headings, *body = table if is_for_two else [row[::2] for row in table]
        blocks += [paragraph("Take this strategy:"), Table(headings, body)]
        blocks.append(paragraph("It turns the game into a chain, whose values come first."))
    if objective.horizon.within is not None:
        blocks.append(paragraph("A state is paired with the number of steps left."))
    if (discount := objective.horizon.discount) is not None:
        blocks.append(paragraph("Every chance below is multiplied by the discount ", discount, "."))
    if objective.has_payoff and objective.reward is not None:
        blocks.append(paragraph("The payoff of an ending counts as its reward."))
    blocks += derivation_blocks(model.states, derivation.systems, {})
    if not derivation.decisions:
        return [*blocks, paragraph(_NO_CHOICE)]
    reward = "" if objective.earned is None else "its mean reward plus "
    worth = _WORTH.format("a" if is_for_two else "the", reward, "the discount times " * bool(discount))
    comparison = _comparison(solution, derivation, names)
    return [*blocks, paragraph(worth), comparison, paragraph(_NO_GAIN, _why_enough(objective), ".")]


def _certificate(solution: Solution) -> Document:
    """Where no one chain of totals has the values, they are listed with what every choice is worth."""
    model, parts, words = solution.model, {"value": solution.evaluation}, _MIXED
    if isinstance(solution, AverageSolution):
        parts, words = {"gain": solution.evaluation, "bias": solution.biases}, _AVERAGE
    if not strategies.is_explainable(solution):
        return [paragraph(words, " The game is too large to list the numbers.")]
    blocks: Document = [paragraph(words)]
    names, states = names_of(model.states), list(masks.members(solution.regions.open[: model.shown]))
    for noun, part in parts.items():
        values = part.values(Fractions(), range(len(names)))
        worth = partial(strategies.worth_of, solution, part.objective, values)
        rows = [
            (names[state], name if solution.has_turn(state) else "", _calculation(worth(each)), values[state])
            for state in states
            for each, name in _choice_names(model, state).items()
            if part.regions.usable[each]
        ]
        blocks.append(Table(("state", "choice", "worth", noun), in_natural_order(rows), labels=2))
    return blocks + _mixes(solution, states, Request())


def _why_enough(objective: Objective) -> str:
    if objective.horizon.within is not None:
        return ", as follows by counting back from the last step"
    if objective.horizon.discount is not None:
        return ", since the discount leaves ever less to the steps far ahead"
    if objective.aim is Aim.REACH and MINIMIZER in objective.players:
        player = "Min" if len(objective.players) == 2 else "the player"
        return f"{_ENOUGH[Aim.REACH]}, and wherever {player} can force it, the strategy does"
    return _ENOUGH[objective.aim]


def _choice_names(model: Model, state: int) -> dict[int, Name]:
    choices = model.choices(state)
    return dict(zip(choices, names_of(model.choice_names[choices.start : choices.stop]), strict=False))


def _comparison(solution: Solution, derivation: strategies.PlayDerivation, names: list[Name]) -> Table:
    rows = []
    for state, worths in derivation.decisions.items():
        choices, best = _choice_names(solution.model, state), solution.best_choices(state)
        for worth in worths:
            is_taken = worth.choice == solution.policy[state]
            verdict = "taken" if is_taken else "ties" if worth.choice in best else "worse"
            rows.append((names[state], choices[worth.choice], _calculation(worth), verdict))
    return Table(("state", "choice", "worth", ""), in_natural_order(rows), labels=2)


def _calculation(worth: strategies.Worth) -> Any:
    """With its sum written out, if that is short and says more than the result."""
    numbers = [worth.gain, *(number for term in worth.terms for number in term)]
    bits = sum(number.numerator.bit_length() + number.denominator.bit_length() for number in numbers)
    if not worth.terms or len(worth.terms) > _MOST_SHOWN_TERMS or bits > _MOST_SHOWN_BITS:
        return worth.total
    terms = [written(value) if chance == 1 else written(chance) * value for chance, value in worth.terms]
    parts = [written(worth.gain), *terms] if worth.gain else terms
    return worth.total if len(parts) == 1 else equal(reduce(add, parts), worth.total)


def _without_finite_value(solution: Solution, names: list[Name]) -> Document:
    blocks: Document = []
    sentences = (
        (solution.regions.infinite, _INFINITE.get(solution.objective.aim, "")),
        (solution.regions.valueless, "There is no value at {}, where the game may never end."),
    )
    for mask, sentence in sentences:
        if 1 in mask:
            before, after = sentence.split("{}")
            blocks.append(paragraph(before, *joined([names[state] for state in masks.members(mask)]), after))
    return blocks


def _summary(solution: Solution) -> Document:
    limit = f"{limits.MAX_EXPLAINED_STATES} states and {strategies.MOST_EXPLAINED_CHOICES} choices"
    return [
        paragraph(
            f"A full derivation is for games of up to {limit}, so this is a summary. ",
            "One strategy was solved as a chain. A player has several choices in ",
            *counted(solution.decisions.count(1), "state"),
            ", and each was compared with the strategy's own: by its moves alone, by proved bounds or in "
            "fractions. None does better, and the best choices tie in ",
            *counted(len(solution.ties), "state"),
            ".",
        )
    ]
