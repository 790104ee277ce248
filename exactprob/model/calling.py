"""Calling a user's function on many states: in Python, or compiled where the states are packed."""

import inspect
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact
from exactprob.errors import ExactProbError, InputError
from exactprob.model.explorer import failure
from exactprob.model.model import Model
from exactprob.model.states import State
from exactprob.model.tables import StateAmounts

if TYPE_CHECKING:
    from exactprob.arrays import Array
    from exactprob.model.compiler.mapping import Mapped

_LEAST_COMPILED = 3_000  # calls


def call(role: str, function: Callable[..., Any], *states: State) -> Any:
    """Call a user's function. If it fails, the error names its role and the first state."""
    try:
        return function(*states)
    except Exception as error:
        raise failure(role, states[0], error) from error


def required_parameters(function: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some built-ins have no signature
        return ["state"]
    positional = (
        each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
    )
    return [each.name for each in positional if each.default is each.empty]


def check_no_choice(reward: Callable[..., Any]) -> None:
    """A reward function's last argument is a state, so its name must not ask for the choice."""
    *others, last = required_parameters(reward) or [""]
    is_short = last.lower() == "a" and len(others) == 1
    if is_short or last.lower() in ("act", "action", "choice"):
        raise InputError(
            f"the reward function's parameter {last} would get the {'next ' * bool(others)}state; for a "
            f"game's choice take three, as in lambda state, {last}, next_state: ..., or else rename it"
        )


def may_compile(model: Model, calls: int) -> bool:
    return calls >= _LEAST_COMPILED and hasattr(model.shown_states, "mapped")


def _mapped(
    model: Model, function: Callable[..., Any], *arguments: "Array", **options: Any
) -> "Mapped | None":
    found: Mapped | None = getattr(model.shown_states, "mapped")(function, arguments, **options)  # noqa: B009
    return found


# Each of these returns None where Python must do it.


def compiled_targets(model: Model, predicate: Callable[..., Any]) -> frozenset[int] | None:
    import numpy as np

    found = _mapped(model, predicate, np.arange(model.shown, dtype=np.int32), as_bool=True)
    return found and frozenset(np.flatnonzero(np.array(found.values)[found.ids]).tolist())


def compiled_groups(
    model: Model, by: Callable[..., Any], states: Collection[int]
) -> dict[Hashable, list[int]] | None:
    import numpy as np

    numbers = np.fromiter(states, np.int32, len(states))
    if (found := _mapped(model, by, numbers)) is None:
        return None
    places: dict[Hashable, int] = {}
    ids = np.array([places.setdefault(group, len(places)) for group in found.values])[found.ids]
    members, ends = numbers[np.argsort(ids, kind="stable")].tolist(), np.cumsum(np.bincount(ids)).tolist()
    return {group: members[begin:end] for group, begin, end in zip(places, [0, *ends], ends, strict=False)}


def compiled_amounts(
    model: Model, function: Callable[..., Any], states: Iterable[int] | None, read: Callable[[Any], Exact]
) -> StateAmounts | None:
    """For those states, or with None for all that take a step."""
    import numpy as np

    from exactprob.arrays import indices

    numbers = _moving(model) if states is None else np.fromiter(states, np.int32)
    if (found := _mapped(model, function, numbers)) is None or (table := _table(found, read)) is None:
        return None
    ids = np.zeros(len(model.states), np.int32)
    ids[numbers] = table[1][found.ids]
    return StateAmounts(indices(ids), table[0], (ids != 0).tobytes())


def compiled_move_amounts(
    model: Model, function: Callable[..., Any], takes_choice: bool, read: Callable[[Any], Exact]
) -> dict[tuple[int, int], Exact] | None:
    import numpy as np

    from exactprob.arrays import row_of_entries

    choices = row_of_entries(np.asarray(model.first_move))
    sources = row_of_entries(np.asarray(model.first_choice))[choices]
    is_made = np.isin(sources, list(model.endings), invert=True)
    choices, sources, targets = choices[is_made], sources[is_made], np.asarray(model.targets)[is_made]
    names = None
    if takes_choice:
        distinct = dict(zip(map(id, model.choice_names), model.choice_names, strict=True))
        spelled = {repr(name): name for name in distinct.values()}
        places = dict(zip(spelled, range(len(spelled)), strict=True))
        by_id = {key: places[repr(name)] for key, name in distinct.items()}
        of_choices = np.fromiter(map(by_id.__getitem__, map(id, model.choice_names)), np.int32)
        names = of_choices[choices], list(spelled.values())
    found = _mapped(model, function, sources, targets, names=names)
    if found is None or (table := _table(found, read)) is None:
        return None
    paid = np.flatnonzero(ids := table[1][found.ids])
    moves = zip(choices[paid].tolist(), targets[paid].tolist(), strict=True)
    return dict(zip(moves, map(table[0].__getitem__, ids[paid].tolist()), strict=True))


def _moving(model: Model) -> "Array":
    import numpy as np

    return np.delete(np.arange(model.shown, dtype=np.int32), list(model.endings))


def _table(found: "Mapped", read: Callable[[Any], Exact]) -> "tuple[list[Exact], Array] | None":
    """The amounts after a first of 0, and the place of each value. Python names the state of a bad one."""
    import numpy as np

    try:
        amounts = [read(value) for value in found.values]
    except ExactProbError:
        return None
    is_paid = np.array(list(map(bool, amounts)), bool)
    return [mpq(0), *filter(None, amounts)], (np.cumsum(is_paid) * is_paid).astype(np.int32)
