"""A chain's transition matrix, for SymPy."""

from collections.abc import Iterable
from typing import Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import about
from exactprob.errors import InputError, LimitError, a_type
from exactprob.model.model import Model
from exactprob.model.selection import as_known
from exactprob.model.states import is_hashable, mention, suggestion
from exactprob.questions.conditioned_model import written_out
from exactprob.questions.process import Process


def transition_matrix(process: Process, states: object) -> Any:
    from exactprob.arithmetic.sympy_bridge import as_sympy_matrix

    if states is None:
        _check_size(process.shown.count(1))
    model = written_out(process)
    places = {state: state for state in range(model.shown)} if states is None else _places(model, states)
    _check_size(len(places))
    entries: dict[tuple[int, int], Exact] = {}
    for state, row in places.items():
        moves = dict(model.moves(state)) or {state: mpq(1)}
        entries |= {(row, places[target]): chance for target, chance in moves.items() if target in places}
    return as_sympy_matrix(len(places), entries)


def _places(model: Model, states: object) -> dict[int, int]:
    if isinstance(states, (str, bytes)) or not isinstance(states, Iterable):
        raise InputError(f"the matrix takes a list of states, not {a_type(states)}")
    places: dict[int, int] = {}
    for state in (as_known(each, model.numbers) for each in states):
        if not is_hashable(state) or state not in model.numbers:
            raise InputError(f"unknown state {mention(state)}{suggestion(state, model.states)}")
        if model.numbers[state] in places:
            raise InputError(f"the state {mention(state)} is listed twice")
        places[model.numbers[state]] = len(places)
    return places


def _check_size(size: int) -> None:
    if size**2 > limits.MAX_TABLE_ENTRIES:
        raise LimitError(
            f"a matrix of {size:,} states is over the limit of {about(limits.MAX_TABLE_ENTRIES)} entries; "
            "name fewer states, or save the moves with write_chain"
        )
