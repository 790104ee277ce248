"""The report on best play as a document and as JSON."""

from collections.abc import Iterable
from typing import Any

from exactprob.arithmetic.values import Value
from exactprob.linear import masks
from exactprob.model.model import MAXIMIZER, MINIMIZER, Distribution
from exactprob.model.states import distinct_names
from exactprob.play.objective import Aim, Objective
from exactprob.play.play import solution_of
from exactprob.play.solution import Solution
from exactprob.render.blocks import Document, Name, counted, heading, joined, paragraph
from exactprob.render.chains import layout_note
from exactprob.render.json import JsonObject, notes_json, simulation_json
from exactprob.render.play_audits import play_audit_document, play_audit_json
from exactprob.render.play_derivations import choice_names, play_derivation_blocks
from exactprob.render.value_tables import ValueRow, conclusion, simulation_note, value_table
from exactprob.reports.play import PlayReport

_LABELS = {
    "probability": "probability",
    "steps": "expected steps",
    "reward": "expected reward",
    "payoff": "expected payoff",
}
_MOST_LISTED_STARTS = 12


def play_document(report: PlayReport) -> Document:
    solution, label = solution_of(report.play), _label(report)
    is_alone = len(report.starts) == 1
    start = [", from ", *joined(_names(solution, report.starts[0]), " or ")] if is_alone else []
    blocks: Document = [
        heading("Game of ", *counted(_game(solution).model.shown, "state"), *start),
        *layout_note(solution.model),
        paragraph(*_setting(solution, label)),
        *_horizon_note(solution, report),
    ]
    if is_alone:
        played = report.simulation.estimates[report.key] if report.simulation else None
        blocks.append(value_table("", "exact", [ValueRow(label, report.values[0], played)]))
    else:
        rows = map(ValueRow, _names(solution, map(min, report.starts)), report.values)
        blocks.append(value_table("start", label, list(rows)))
    if report.choices:
        names = map(Name, distinct_names(list(report.choices)))
        blocks.append(value_table("choice", label, list(map(ValueRow, names, report.choices.values()))))
    return [
        *blocks,
        *_best_at_starts(solution, report),
        *_infinity_note(solution, [*report.values, *report.choices.values()]),
        *simulation_note(report.simulation),
        *_explanation(report),
        *(play_audit_document(report.audit) if report.audit else []),
    ]


def play_json(report: PlayReport) -> JsonObject:
    solution = solution_of(report.play)

    def answer(start: Distribution, value: Value) -> JsonObject:
        best = [[name.text for name in _best(solution, state)] for state in start]
        by_state = dict(zip((name.text for name in _names(solution, start)), best, strict=True))
        return {report.key: value, "best_choices": best[0] if len(start) == 1 else by_state}

    answers = list(map(answer, report.starts, report.values))
    names = (name.text for name in _names(solution, map(min, report.starts)))
    content: JsonObject = (
        answers[0] if len(answers) == 1 else {"starts": dict(zip(names, answers, strict=True))}
    )
    if report.choices:
        choices = zip(distinct_names(list(report.choices)), report.choices.values(), strict=True)
        content["choice_values"] = dict(choices)
    content |= notes_json(report.values, [], _explanation(report))
    if report.simulation:
        content |= simulation_json(report.simulation, report.simulation.estimates)
    return content | (play_audit_json(report.audit) if report.audit else {})


def _label(report: PlayReport) -> str:
    objective = solution_of(report.play).objective
    label = "expected total" if objective.has_payoff and objective.reward is not None else _LABELS[report.key]
    return label if objective.horizon.discount is None else f"discounted {label.removeprefix('expected ')}"


def _setting(solution: Solution, label: str) -> list[Any]:
    """Such as "Target: win. One player raises the probability, and the other lowers it."""
    objective = _game(solution)
    raises, lowers = (player in objective.players for player in (MAXIMIZER, MINIMIZER))
    if raises and lowers:
        aim = f"One player raises the {label}, and the other lowers it."
    else:
        aim = (
            f"The player {'raises' if raises else 'lowers'} the {label}."
            if raises or lowers
            else "Nobody chooses."
        )
    if not objective.has_target:
        return [aim]
    targets = joined(_names(solution, masks.members(objective.targets)), " or ")
    return ["Target: ", *(targets or ["no state"]), f". {aim}"]


def _horizon_note(solution: Solution, report: PlayReport) -> Document:
    discount, within = solution.objective.horizon
    words: list[Any] = (
        [] if discount is None else ["Each step discounts all that follows by ", discount, ". "]
    )
    if within is not None:
        left = within - min(report.starts[0]) // _game(solution).model.shown
        words += ["Play stops after ", *counted(left, "step"), " at the latest. "]
    return [paragraph(*words[:-1], words[-1].rstrip())] if words else []


def _best_at_starts(solution: Solution, report: PlayReport) -> Document:
    states = [state for start in report.starts for state in start if solution.has_turn(state)]
    blocks: Document = []
    for state, name in zip(states[:_MOST_LISTED_STARTS], _names(solution, states), strict=False):
        best = _best(solution, state)
        words = "Best choices, which tie," if len(best) > 1 else "Best choice"
        blocks.append(paragraph(f"{words} at ", name, ": ", *joined(best, most=len(best))))
    if (more := len(states) - _MOST_LISTED_STARTS) > 0:
        blocks.append(paragraph("The choices at ", *counted(more, "more start"), " are not shown."))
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


def _explanation(report: PlayReport) -> Document:
    if not report.is_explained:
        return []
    blocks = [heading("Derivation"), *play_derivation_blocks(solution_of(report.play), report.derivation)]
    if len(report.values) == 1:
        blocks += conclusion([f"So with best play from the start, the {_label(report)} is"], report.values[0])
    return blocks


def _best(solution: Solution, state: int) -> list[Name]:
    names = choice_names(solution.model, state)
    return [names[choice] for choice in solution.best_choices(state)]


def _names(solution: Solution, states: Iterable[int]) -> list[Name]:
    """Without the steps left, which are the same for all of a report's starts."""
    model = _game(solution).model
    return list(map(Name, distinct_names([model.states[state % model.shown] for state in states])))


def _game(solution: Solution) -> Objective:
    return solution.objective.base or solution.objective
