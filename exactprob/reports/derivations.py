"""The systems that the solver worked through, as a document."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from itertools import accumulate
from operator import add
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.linear.ladder import Form
from exactprob.linear.system import CHANCE, CONDITION, Equation, Method, SolvedSystem, Stage
from exactprob.model import masks
from exactprob.model.model import Distribution
from exactprob.model.states import State
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import Exact, Expression, Formula, equal, exact_text, simplest, written
from exactprob.numbers.rationals import brief
from exactprob.pages.blocks import Display, Document, Name, Table, counted, joined, names_of, paragraph
from exactprob.pages.tables import in_natural_order
from exactprob.questions.endings import Probability
from exactprob.questions.occupancy import After
from exactprob.questions.process import Process
from exactprob.questions.question import Question

_Moves: TypeAlias = Mapping[int, Distribution]  # of each state that is not absorbing
_Unknown: TypeAlias = Callable[[int], Expression]  # a state's, as it is written

_MOST_MATRIX_STATES = 10
_LONGEST_INDEX = 16
_LONGEST_FOLLOWED_CYCLE = 8
_MOST_PUT_IN, _LONGEST_PUT_IN = 6, 40  # values, and their characters
_WIDEST_MATRIX = 80  # characters
_ONE_MATRIX = "The matrix P has the chance of a step from each row's state to each column's:"
_TWO_MATRICES = (
    "The matrix Q has the chances of a step among the transient states, where play goes on, and R those of a "
    "step from them to the absorbing states, where it stops:"
)
_CONDITIONING = (
    "Given the condition, the chance of a move is multiplied by h where it leads, and divided by h where it "
    "leaves. Along a game these factors cancel, so the equations keep the plain chances, less the moves that "
    "miss the condition, and the result is divided by h at the start."
)


def question_blocks(question: Question, systems: Sequence[SolvedSystem]) -> Document:
    """A small chain also shows its matrices Q and R. Under a condition they would mislead."""
    process, moves = question.process, {}
    has_matrices = bool(systems) or isinstance(question, After)
    if has_matrices and process.size <= _MOST_MATRIX_STATES and process.parent is None:
        stops = process.endings | question.stops
        moving = (state for state in masks.members(process.present) if state not in stops)
        moves = {state: dict(process.system.moves(state)) for state in moving}
    return derivation_blocks(process.names, systems, moves)


def winning_blocks(process: Process) -> Document:
    """The derivation of the chance that a built-in game's chain ends in "win"."""
    systems: list[SolvedSystem] = []
    Probability.ask(process, {"target": "win"}).answers(Form(), systems)
    return derivation_blocks(process.model.states, systems, {})


def derivation_blocks(states: Sequence[State], systems: Sequence[SolvedSystem], moves: _Moves) -> Document:
    """The systems that were solved, in order, after the matrices of any `moves`."""
    names, indices = _indexed(states, systems, moves)
    blocks: Document = []
    if indices != names:
        rows = [(indices[state], Name(name)) for state, name in names.items()]
        blocks += [paragraph("The states are numbered:"), Table(("number", "state"), rows)]
    elif names:
        blocks.append(paragraph("The states are ", *joined([*map(Name, names.values())], most=None), "."))
    blocks += _matrices(moves, indices) if moves else []
    is_conditioned = False
    for system in systems:
        blocks += _system(system, indices, states, is_conditioned)
        if system.unknown is CONDITION and not is_conditioned:
            blocks.append(paragraph(*_with_symbols(_CONDITIONING)))
            is_conditioned = True
    return blocks


def conditioned_quotient(
    process: Process, systems: Sequence[SolvedSystem], answer: Value
) -> list[Expression]:
    """The last unknown over h at the start, in letters and in numbers, if that is the answer."""
    conditions = [system for system in systems if system.unknown is CONDITION]
    if not conditions or conditions[-1] is systems[-1] or len(process.starts[0]) > 1:
        return []
    (state,), pair = process.starts[0], (systems[-1], conditions[-1])
    weighted, chance = (_values(system).get(state) for system in pair)
    if weighted is None or chance is None or simplest(weighted / chance) != answer.exact:
        return []
    index = _indexed(process.names, systems, {})[1][state]
    letters = tuple(Expression("indexed", (system.unknown.letter, index)) for system in pair)
    return [Expression("/", letters), Expression("/", (weighted, chance))]


def _with_symbols(words: str) -> list[Any]:
    """The words, with each lone h, P, Q or R set as mathematics."""
    pieces = enumerate(re.split(r"\b([hPQR])\b", words))
    return [Formula.symbol(piece) if place % 2 else piece for place, piece in pieces if piece]


def _values(system: SolvedSystem) -> dict[int, Exact]:
    return {equation.state: equation.value for stage in system.stages for equation in stage.equations}


def _indexed(
    states: Sequence[State], systems: Sequence[SolvedSystem], moves: _Moves
) -> tuple[dict[int, str], Mapping[int, str | int]]:
    """The name of each state that is shown, and its index: that name, or a number if any is unwieldy."""
    shown = sorted(set(moves).union(*moves.values(), *map(_values, systems)))
    rows = zip(names_of(states[state] for state in shown), shown, strict=True)
    names = {state: name.text for name, state in in_natural_order(rows)}
    if any(not name or len(name) > _LONGEST_INDEX or not name.isascii() for name in names.values()):
        return names, {state: number for number, state in enumerate(names, 1)}
    return names, names


def _matrices(moves: _Moves, indices: Mapping[int, str | int]) -> Document:
    """The textbook's canonical form, unless it is too wide for a page."""
    transient = [state for state in indices if state in moves]
    absorbing = [state for state in indices if state not in moves]
    names = {state: Name(index) if isinstance(index, str) else index for state, index in indices.items()}
    tables: Document = []
    for letter, columns in (("Q" if absorbing else "P", transient), ("R", absorbing)):
        cells = [[moves[state].get(column, mpq(0)) for column in columns] for state in transient]
        texts = [[str(indices[column]) for column in columns], *(map(exact_text, row) for row in cells)]
        if sum(max(map(len, column)) + 2 for column in zip(*texts, strict=True)) > _WIDEST_MATRIX:
            return []
        rows = [(names[state], *row) for state, row in zip(transient, cells, strict=True)]
        tables.append(Table((Formula.symbol(letter), *map(names.get, columns)), rows))
    if not absorbing:
        return [paragraph(*_with_symbols(_ONE_MATRIX)), tables[0]]
    return [paragraph(*_with_symbols(_TWO_MATRICES)), *tables]


def _system(
    system: SolvedSystem, indices: Mapping[int, str | int], states: Sequence[State], is_conditioned: bool
) -> Document:
    letter, words, conditioned = system.unknown.letter, system.unknown.words, system.unknown.conditioned
    if system.state_count > limits.MAX_EXPLAINED_STATES:
        goal = "the target" if system.unknown is CHANCE else "the condition, called h,"
        return _summary(system, words + goal * (words == CHANCE.words))

    def unknown(state: int) -> Expression:
        return Expression("indexed", (letter, indices[state]))

    goals: list[Any] = []
    if words == CHANCE.words:
        equations = (equation for stage in system.stages for equation in stage.equations)
        reached = [states[equation.state] for equation in equations if equation.gain]
        goals = joined(names_of(reached), " or ") or ["the target"]
    meaning = [f" be, for each state, {words}", *goals, *_with_symbols(f"{conditioned * is_conditioned}.")]
    blocks: Document = [paragraph("Let ", Formula.symbol(letter), *meaning)]
    values, was_simple = _values(system), True
    for stage in system.stages:
        is_simple = len(stage.equations) == 1 and stage.method is Method.SUBSTITUTION
        if is_simple and not was_simple:
            blocks.append(paragraph("By substitution:"))
        blocks += _substituted(stage, unknown, values) if is_simple else _together(stage, unknown)
        was_simple = is_simple
    return blocks if system.stages else []


def _summary(system: SolvedSystem, meaning: str) -> Document:
    methods = ", ".join(f"{count:,} by {method}" for method, count in system.components.most_common())
    size = (
        f"The equations for {meaning} span {system.state_count:,} states, over the limit of "
        f"{limits.MAX_EXPLAINED_STATES} for a full derivation, so this is a summary. They fall into "
    )
    order = f" of up to {system.largest:,} states that depend on one another, solved in order: {methods}."
    return [paragraph(size, *counted(system.components.total(), "component"), order)]


def _substituted(stage: Stage, unknown: _Unknown, values: Mapping[int, Exact]) -> Document:
    (equation,) = stage.equations
    steps = [_right_side(equation, unknown)] if equation.terms else []
    terms = [(chance, values.get(state)) for chance, state in equation.terms if values.get(state, 1)]
    return [Display(equal(unknown(equation.state), *steps, *put_in(equation.gain, terms), equation.value))]


def put_in(gain: Exact, terms: Sequence[tuple[Exact, Exact | None]]) -> list[Expression]:
    """The gain plus each chance times its value, where that is short and says more than the result."""
    size = sum(len(brief(value)) if isinstance(value, mpq) else _LONGEST_PUT_IN for _, value in terms)
    if len(terms) + bool(gain) < 2 or len(terms) > _MOST_PUT_IN or size >= _LONGEST_PUT_IN:
        return []
    return [_sum(gain, [(chance, written(value)) for chance, value in terms])]


def _together(stage: Stage, unknown: _Unknown) -> Document:
    if stage.method is Method.CLOSURE:
        return _cycle(stage.equations, unknown)
    system = [Display(equal(unknown(each.state), _right_side(each, unknown))) for each in stage.equations]
    values = [Display(equal(unknown(each.state), each.value)) for each in stage.equations]
    is_idle = stage.method is Method.SUBSTITUTION
    how = "Nothing is gained among them, so" if is_idle else f"Solving them by {stage.method} gives"
    return [paragraph(f"These {len(system)} states depend on one another:"), *system, paragraph(how), *values]


class _Step(NamedTuple):
    """x = gain + stay times the unknown of the following equation."""

    gain: Exact
    stay: Exact
    following: Equation

    def of(self, value: Expression) -> Any:
        return _sum(self.gain, [(self.stay, value)])

    def then(self, step: "_Step") -> "_Step":
        return _Step(self.gain + self.stay * step.gain, self.stay * step.stay, step.following)


def _cycle(equations: Sequence[Equation], unknown: _Unknown) -> Document:
    """Each equation names the next state and some that are solved already. One lap is x = gain + stay x."""
    head, steps, system = unknown(equations[0].state), [], []
    for equation, following in zip(equations, [*equations[1:], equations[0]], strict=True):
        chances = {state: chance for chance, state in equation.terms}
        chance = chances.pop(following.state)
        chance /= 1 - chances.get(equation.state, 0)  # its own loop is closed first
        step = _Step(simplest(equation.value - chance * following.value), simplest(chance), following)
        known = [step.of(unknown(following.state))] * (len(equation.terms) > 1)
        system.append(Display(equal(unknown(equation.state), _right_side(equation, unknown), *known)))
        steps.append(step)
    so_far = list(accumulate(steps, _Step.then))
    gain, stay = simplest(so_far[-1].gain), simplest(so_far[-1].stay)
    closed = Display(equal(head, gain / (1 - written(stay)), equations[0].value))
    if len(equations) == 1:
        return [paragraph("This state leads back to itself, and its loop is closed:"), *system, closed]
    laps, followed = [], steps[1:] if len(steps) <= _LONGEST_FOLLOWED_CYCLE else []
    for step, before, after in zip(followed, so_far, so_far[1:], strict=False):
        reached = unknown(step.following.state)
        laps.append(Display(equal(head, before.of(step.of(reached)), after.of(reached))))
    return [
        paragraph(f"These {len(system)} states form a cycle:"),
        *system,
        paragraph("Substituting each in turn leads back to the first, which closes the cycle:"),
        *(laps or [Display(equal(head, gain + stay * head))]),
        closed,
        paragraph("The others follow backwards:" if len(steps) > 2 else "The other follows:"),
        *(
            Display(equal(unknown(equation.state), step.of(written(step.following.value)), equation.value))
            for equation, step in zip(equations[:0:-1], steps[:0:-1], strict=True)
        ),
    ]


def _right_side(equation: Equation, unknown: _Unknown) -> Any:
    return _sum(equation.gain, [(chance, unknown(state)) for chance, state in equation.terms])


def _sum(gain: Exact, terms: Sequence[tuple[Exact, Expression]]) -> Any:
    products = [value if chance == 1 else chance * value for chance, value in terms]
    return reduce(add, [gain, *products] if gain else products)
