"""The start that a user gives in place of a file's or a matrix's own."""

from collections.abc import Callable, Iterable
from typing import Any

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.arithmetic.inputs import read_exact
from exactprob.errors import InputError, warn
from exactprob.formats.drafts.building import build
from exactprob.formats.drafts.python_values import MatrixDraft, is_float
from exactprob.formats.plurals import amount_of
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source
from exactprob.model.builder import check_row
from exactprob.model.model import Distribution, Model
from exactprob.model.states import State, is_hashable, mention, suggestion


def started(model: Model, start: Any, place: str, as_state: Callable[[Any], State]) -> Distribution:
    """From a state, a mapping of states to chances, or an array with a chance for each state."""
    if callable(getattr(start, "items", None)):  # a mapping, or a series
        given = [(_number(model, as_state(state), place), chance) for state, chance in start.items()]
    elif isinstance(start, list) or getattr(start, "ndim", 0) > 0:
        given = list(enumerate(_in_order(model, start, place)))
    else:
        given = [(_number(model, as_state(start), place), 1)]
    if any(is_float(chance) for _, chance in given):
        given = _mended(model, [pair for pair in given if pair[1] != 0], place)
    chances: dict[int, Exact] = {}
    for number, chance in given:
        chances[number] = simplest(chances.get(number, 0) + read_exact(chance))
    check_row(list(chances.values()), "the chances of the start")
    return {state: chance for state, chance in chances.items() if chance}


def _number(model: Model, state: State, place: str) -> int:
    if not is_hashable(state) or (number := model.numbers.get(state)) is None:
        hint = suggestion(state, model.states)
        raise InputError(f"{place}: there is no state {mention(state)} to start in{hint}")
    return number


def _in_order(model: Model, start: Any, place: str) -> Iterable[Any]:
    import numpy as np

    start = start.toarray() if hasattr(start, "toarray") else start
    chances = np.asarray(start, None if hasattr(start, "dtype") else object)
    size = len(model.states) - len(model.done_endings)
    if chances.shape not in ((size,), (1, size), (size, 1)):
        raise InputError(
            f"{place}: an array as the start has a chance for each of {amount_of(size, 'state')}, "
            f"but its shape is {chances.shape}"
        )
    names = list(map(str, model.states[:size]))
    if all(map(str.isdecimal, names)) and names != sorted(names, key=int):
        raise InputError(f"{place}: its numbered states are out of order, so give the start as a mapping")
    return list(chances.ravel())


def _mended(model: Model, given: list[tuple[int, Any]], place: str) -> list[tuple[int, Exact]]:
    """Floats are read as in a row of a matrix."""
    if not given:
        return []
    draft = MatrixDraft(Source(place, ""), ReadOptions(has_flags=False))
    draft.set_states([model.states[number] for number, _ in given])
    draft.set_start({position: chance for position, (_, chance) in enumerate(given)})
    (start,) = build(draft).starts
    for note in draft.notes:
        warn(note)
    return [(given[position][0], chance) for position, chance in start.items()]
