"""The systems that the solver worked through, as a document."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from exactprob import limits
from exactprob.arithmetic.expressions import Expression, equal, written
from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.values import Value
from exactprob.linear.derivation import Equation, Method, SolvedSystem, Stage, Unknown
from exactprob.model.model import Distribution
from exactprob.model.states import State, distinct_names
from exactprob.render.blocks import Display, Document, Name, Paragraph, Table, counted, joined, paragraph
from exactprob.reports.request import Derivation


class _Meaning(NamedTuple):
    """`conditioned` is what it adds to the words under a condition."""

    letter: str
    words: str
    conditioned: str = ", given the condition, times h"


_LONGEST_INDEX = 16
_REACHING = "the chance of reaching "
_MEANINGS = {
    Unknown.CHANCE: _Meaning("x", _REACHING),
    Unknown.CONDITION: _Meaning("h", _REACHING, " and meeting the conditions before it"),
    Unknown.STEPS: _Meaning("t", "the mean number of steps left"),
    Unknown.SUMMED_STEPS: _Meaning("u", "the mean sum of the steps left, counted afresh before every step"),
    Unknown.REWARD: _Meaning("r", "the expected reward still to come"),
    Unknown.PAYOFF: _Meaning("y", "the expected payoff of the game's ending"),
    Unknown.GENERATING: _Meaning("g", "the generating function of the number of steps left"),
    Unknown.VISITS: _Meaning(
        "v", "the expected number of visits", ". Given the condition, it is multiplied by the state's h"
    ),
    Unknown.VISITS_PER_RETURN: _Meaning(
        "w", "the expected number of visits between two returns to a state of value 1"
    ),
}
_CONDITIONING = (
    "Given the condition, the chance of a move is multiplied by h where it leads, and divided by h where it "
    "leaves. Along a game these factors cancel, so the equations keep the plain chances, less the moves that "
    "miss the condition, and the result is divided by h at the start."
)


def derivation_blocks(derivation: Derivation) -> Document:
    names, indices = _indexed(derivation)
    blocks: Document = []
    if indices != names:
        rows = [(indices[state], Name(name)) for state, name in names.items()]
        blocks += [paragraph("The states are numbered:"), Table(("number", "state"), rows)]
    elif names:
        blocks.append(
            paragraph("The states are ", *joined([*map(Name, names.values())], most=len(names)), ".")
        )
    is_conditioned = False
    for system in derivation.systems:
        blocks += _system(system, indices, derivation.states, is_conditioned)
        if system.unknown is Unknown.CONDITION and not is_conditioned:
            blocks.append(paragraph(*_with_h(_CONDITIONING)))
            is_conditioned = True
    return blocks


def conditioned_quotient(derivation: Derivation, start: Distribution, answer: Value) -> list[Expression]:
    """The last unknown over h at the start, in letters and in numbers, if that is the answer."""
    conditions = [system for system in derivation.systems if system.unknown is Unknown.CONDITION]
    if not conditions or len(start) > 1 or isinstance(answer.exact, float):
        return []
    (state,), pair = start, (derivation.systems[-1], conditions[-1])
    above, below = (_value_at(system, state) for system in pair)
    if pair[0] is pair[1] or above is None or below is None or simplest(above / below) != answer.exact:
        return []
    index = _indexed(derivation)[1][state]
    letters = tuple(Expression("indexed", (_MEANINGS[system.unknown].letter, index)) for system in pair)
    return [Expression("/", letters), Expression("/", (above, below))]


def _with_h(words: str) -> list[Any]:
    """The words, with each lone h set as mathematics."""
    return [Formula.symbol("h") if piece == "h" else piece for piece in re.split(r"\b(h)\b", words) if piece]


def _value_at(system: SolvedSystem, state: int) -> Exact | None:
    equations = (equation for stage in system.stages for equation in stage.equations)
    return next((equation.value for equation in equations if equation.state == state), None)


def _indexed(derivation: Derivation) -> tuple[dict[int, str], Mapping[int, str | int]]:
    """The name of each state that is shown, and its index: that name, or a number if any is unwieldy."""
    stages = (stage for system in derivation.systems for stage in system.stages)
    shown = sorted({equation.state for stage in stages for equation in stage.equations})
    names = dict(zip(shown, distinct_names([derivation.states[state] for state in shown]), strict=True))
    if any(not name or len(name) > _LONGEST_INDEX or not name.isascii() for name in names.values()):
        return names, {state: number for number, state in enumerate(shown, 1)}
    return names, names


def _system(
    system: SolvedSystem, indices: Mapping[int, str | int], states: Sequence[State], is_conditioned: bool
) -> Document:
    letter, words, conditioned = _MEANINGS[system.unknown]
    if system.state_count > limits.MAX_EXPLAINED_STATES:
        goal = "the target" if system.unknown is Unknown.CHANCE else "the condition, called h,"
        return [_summary(system, words + goal * (words == _REACHING))]

    def unknown(state: int) -> Expression:
        return Expression("indexed", (letter, indices[state]))

    goals: list[Any] = []
    if words == _REACHING:
        equations = (equation for stage in system.stages for equation in stage.equations)
        reached = [states[equation.state] for equation in equations if equation.gain]
        goals = joined([*map(Name, distinct_names(reached))], " or ") or ["the target"]
    ending = f"{conditioned if is_conditioned else ''}."
    blocks: Document = [
        paragraph("Let ", Formula.symbol(letter), f" be, for each state, {words}", *goals, *_with_h(ending))
    ]
    was_simple = True
    for stage in system.stages:
        is_simple = len(stage.equations) == 1 and not stage.lap
        if is_simple and not was_simple:
            blocks.append(paragraph("By substitution:"))
        blocks += [_substituted(stage.equations[0], unknown)] if is_simple else _together(stage, unknown)
        was_simple = is_simple
    return blocks if system.stages else []


def _summary(system: SolvedSystem, meaning: str) -> Paragraph:
    methods = ", ".join(f"{count:,} by {method}" for method, count in system.components.most_common())
    return paragraph(
        f"The equations for {meaning} span {system.state_count:,} states, over the limit of "
        f"{limits.MAX_EXPLAINED_STATES} for a full derivation, so this is a summary. They fall into ",
        *counted(system.components.total(), "component"),
        f" of up to {system.largest:,} states that depend on one another, solved in order: {methods}.",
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
