"""The derivation of a question about a chain."""

from collections.abc import Sequence

from exactprob.linear import masks
from exactprob.linear.derivation import SolvedSystem
from exactprob.questions.after import After
from exactprob.questions.question import Question
from exactprob.reports.request import Derivation

_MOST_MATRIX_STATES = 10


def derivation_of(question: Question, systems: Sequence[SolvedSystem]) -> Derivation:
    """A small chain also has its moves, for the matrices Q and R. Under a condition they would mislead."""
    process, moves = question.process, {}
    if (
        process.size <= _MOST_MATRIX_STATES
        and process.parent is None
        and (systems or isinstance(question, After))
    ):
        stops = process.endings | question.stops
        moving = (state for state in masks.members(process.present) if state not in stops)
        moves = {state: dict(process.system.moves(state)) for state in moving}
    return Derivation(process.names, systems, moves)
