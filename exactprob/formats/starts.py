"""The start that a user gives in place of a file's or a matrix's own."""

from collections.abc import Callable, Mapping
from typing import Any

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.arithmetic.inputs import read_exact
from exactprob.errors import InputError
from exactprob.model.builder import check_row
from exactprob.model.model import Distribution, Model
from exactprob.model.states import State, is_hashable, mention, suggestion


def started(model: Model, start: Any, place: str, as_state: Callable[[Any], State]) -> Distribution:
    """From a state, or a mapping of states to chances."""
    chances: dict[int, Exact] = {}
    for written, chance in start.items() if isinstance(start, Mapping) else [(start, 1)]:
        state = as_state(written)
        if not is_hashable(state) or (number := model.numbers.get(state)) is None:
            hint = suggestion(state, model.states)
            raise InputError(f"{place}: there is no state {mention(state)} to start in{hint}")
        chances[number] = simplest(chances.get(number, 0) + read_exact(chance))
    check_row(list(chances.values()), "the chances of the start")
    return {state: chance for state, chance in chances.items() if chance}
