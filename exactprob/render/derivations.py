"""The solver's workings as a document."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add
from typing import Any

from exactprob import limits
from exactprob.arithmetic.expressions import Expression, equal, written
from exactprob.arithmetic.formulas import Formula, simplest
from exactprob.chains.derivation import Equation, Stage, Unknown, Working
from exactprob.chains.methods import Method
from exactprob.chains.states import State, distinct_names
from exactprob.render.blocks import Display, Document, Name, Table, counted, joined, paragraph
from exactprob.reports.request import Derivation

_LONGEST_INDEX = 16
_MEANINGS = {
    Unknown.CHANCE: ("x", "the chance of reaching "),
    Unknown.STEPS: ("t", "the mean number of steps left"),
    Unknown.SQUARED_STEPS: ("u", "the mean square of the number of steps left"),
    Unknown.REWARD: ("r", "the expected reward still to come"),
    Unknown.VISITS: ("v", "the expected number of visits"),
    Unknown.VISITS_PER_RETURN: (
        "w",
        "the expected number of visits between two returns to a state of value 1",
    ),
}


def derivation_blocks(derivation: Derivation) -> Document:
    workings = derivation.workings
    shown = sorted({eq.state for working in workings for stage in working.stages for eq in stage.equations})
    names = dict(zip(shown, distinct_names([derivation.states[state] for state in shown]), strict=True))
    blocks: Document = []
    indices: dict[int, Any] = dict(names)
    if any(not name or len(name) > _LONGEST_INDEX or not name.isascii() for name in names.values()):
        indices = {state: number for number, state in enumerate(shown, 1)}
        rows = [(indices[state], Name(names[state])) for state in shown]
        blocks += [paragraph("The states are numbered:"), Table(("number", "state"), rows)]
    elif shown:
        blocks.append(
            paragraph("The states are ", *joined([*map(Name, names.values())], most=len(shown)), ".")
        )
    for working in workings:
        blocks += _working(working, indices, derivation.states)
    return blocks


def _working(working: Working, indices: dict[int, Any], states: Sequence[State]) -> Document:
    letter, meaning = _MEANINGS[working.unknown]
    if working.state_count > limits.MAX_EXPLAINED_STATES:
        return [_summary(working, meaning + "the target" * (working.unknown is Unknown.CHANCE))]

    def unknown(state: int) -> Expression:
        return Expression("indexed", (letter, indices[state]))

    goals: list[Any] = []
    if working.unknown is Unknown.CHANCE:
        equations = (equation for stage in working.stages for equation in stage.equations)
        reached = [states[equation.state] for equation in equations if equation.gain]
        goals = joined([*map(Name, distinct_names(reached))], " or ") or ["the target"]
    blocks: Document = [
        paragraph("Let ", Formula.symbol(letter), f" be, for each state, {meaning}", *goals, ".")
    ]
    was_simple = True
    for stage in working.stages:
        is_simple = len(stage.equations) == 1 and not stage.lap
        if is_simple and not was_simple:
            blocks.append(paragraph("By substitution:"))
        blocks += [_substituted(stage.equations[0], unknown)] if is_simple else _together(stage, unknown)
        was_simple = is_simple
    return blocks if working.stages else []


def _summary(working: Working, meaning: str) -> Any:
    methods = ", ".join(f"{count:,} by {method}" for method, count in working.components.most_common())
    return paragraph(
        f"The equations for {meaning} span {working.state_count:,} states, over the limit of "
        f"{limits.MAX_EXPLAINED_STATES} for a full derivation, so this is a summary. They fall into ",
        *counted(working.components.total(), "component"),
        f" of up to {working.largest:,} states that depend on one another, solved in order: {methods}.",
    )


def _substituted(equation: Equation, unknown: Callable[[int], Expression]) -> Display:
    steps = [_right_side(equation, unknown)] if equation.terms else []
    return Display(equal(unknown(equation.state), *steps, equation.value))


def _together(stage: Stage, unknown: Callable[[int], Expression]) -> Document:
    first, *rest = stage.equations
    system = [Display(equal(unknown(each.state), _right_side(each, unknown))) for each in stage.equations]
    values = [Display(equal(unknown(each.state), each.value)) for each in stage.equations]
    if stage.lap is None:
        idle = stage.method is Method.SUBSTITUTION
        return [
            paragraph(f"These {len(system)} states depend on one another:"),
            *system,
            paragraph(
                "Nothing is gained among them, so" if idle else f"Solving them by {stage.method} gives"
            ),
            *values,
        ]
    head, (gain, stay) = unknown(first.state), map(simplest, stage.lap)
    closed = Display(equal(head, gain / (1 - written(stay)), first.value))
    if not rest:
        return [paragraph("This state leads back to itself, and its loop is closed:"), *system, closed]
    return [
        paragraph(f"These {len(system)} states form a cycle:"),
        *system,
        paragraph("One lap leads back to the first, which closes the cycle; the others follow backwards:"),
        Display(equal(head, gain + stay * head)),
        closed,
        *values[:0:-1],
    ]


def _right_side(equation: Equation, unknown: Callable[[int], Expression]) -> Any:
    terms = [unknown(state) if chance == 1 else chance * unknown(state) for chance, state in equation.terms]
    return reduce(add, [equation.gain, *terms] if equation.gain else terms)
