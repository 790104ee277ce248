"""From a step function to a checked model, and calling a user's function on many states."""

import inspect
import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, InputError, a_type
from exactprob.base.running import progress
from exactprob.explore.explorer import Explorer, Step, failure
from exactprob.model.columns import Column
from exactprob.model.model import Distribution, Model
from exactprob.model.moves import Moves, Spread, batch_after, range_count
from exactprob.model.states import State, is_hashable
from exactprob.numbers.formulas import Exact
from exactprob.numbers.rationals import read_integer

if TYPE_CHECKING:
    from exactprob.base.arrays import Array
    from exactprob.explore.packed import Mapped


# From a step function to a checked model.


__all__ = ["Step", "explore", "explore_each", "sure_start"]

_LEAST_COMPILED = 80_000  # states and moves; Python takes nearly as long over them as loading Numba does
_MOST_UNREACHED_MEMBERS = 100_000


def sure_start(start: State) -> Moves:
    return [(_checked_start(start), 1)]


def explore(
    starts: Moves,
    step: Step,
    max_states: int | None,
    *,
    with_choices: bool = False,
    compiled: bool | None = None,
) -> Model:
    """Every state that the game can reach from a distribution of starts, breadth first."""
    explorer = _explorer(step, max_states, with_choices, compiled)
    return _explored(explorer, [explorer.read_start(starts)], max_states, compiled)


def explore_each(
    states: Iterable[State], step: Step, max_states: int | None, *, compiled: bool | None = None
) -> Model:
    """A chain with each of the states as a start of its own."""
    explorer = _explorer(step, max_states, False, compiled)
    if isinstance(states, (str, bytes)) or not isinstance(states, Iterable):
        raise InputError(f"the starts must be a list of states, not {a_type(states)}")
    for state in states:
        explorer.start_numbers(_checked_start(state))
        if len(explorer.states) > explorer.max_states:
            raise explorer.too_large()
    if not explorer.states:
        raise InputError("the game needs at least one start")
    one = mpq(1)
    return _explored(explorer, [{start: one} for start in range(len(explorer.states))], max_states, compiled)


def _checked_start(start: State) -> State:
    if not is_hashable(start):
        raise InputError(f"the start must be hashable, such as a tuple, not {a_type(start)}")
    return start


def _explorer(step: Step, max_states: int | None, with_choices: bool, compiled: object) -> Explorer:
    most = limits.MAX_STATES if max_states is None else read_integer(max_states, "max_states", least=1)
    if not callable(step):
        raise InputError(f"step must be a function of the state, not {a_type(step)}")
    if compiled is not None and not isinstance(compiled, bool):
        raise InputError(f"compiled must be True, False or None, not {a_type(compiled)}")
    return Explorer(step, most, with_choices)


def _explored(
    explorer: Explorer, starts: Sequence[Distribution], max_states: int | None, compiled: bool | None
) -> Model:
    with progress("exploring", None, unit="states") as advance:
        finisher = _expand_all(explorer, max_states is not None, compiled, advance)
    model = finisher.model(starts)
    unreached = frozenset(state for state in _members(finisher.named) if state not in model.numbers)
    whole = finisher.log.resolved(replace(model, unreached=unreached, is_explored=True), explorer.max_moves)
    vars(whole)["numbers"] = model.numbers  # fills the cached property
    return whole


def _expand_all(
    explorer: Explorer, has_own_limit: bool, compiled: bool | None, advance: Callable[[int], None]
) -> Explorer:
    """In Python, until the game has proved large and its step function compiles. Returns who finished."""
    due = _LEAST_COMPILED if compiled is None else 0 if compiled else math.inf
    waiting, done = iter(explorer.states), 0  # the list grows on the way
    while done < len(explorer.states):
        if (work := len(explorer.builder.targets) + len(explorer.states)) >= due:
            from exactprob.explore.attempts import compiled_rest
            from exactprob.rules.values import DeclinedError

            try:
                if finisher := compiled_rest(explorer, done, has_own_limit, bool(compiled), advance):
                    return finisher
                due = 2 * work
            except DeclinedError:
                due = math.inf
        count = explorer.expand(islice(waiting, batch_after(done)))
        done += count
        advance(count)
        if done < len(explorer.states):
            explorer.weigh()
    return explorer


def _members(named: Iterable[State]) -> Iterator[State]:
    """With the ranges written out, as far as that is cheap."""
    room = _MOST_UNREACHED_MEMBERS
    for state in named:
        if not range_count(state):
            yield state
            continue
        try:
            spread = Spread(state)
        except InputError:
            continue
        if spread.width <= room:
            room -= spread.width
            yield from spread.members()


# Calling a user's function on many states: in Python, or compiled where the states are packed.


_LEAST_COMPILED_CALLS = 3_000  # calls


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
    return calls >= _LEAST_COMPILED_CALLS and hasattr(model.shown_states, "mapped")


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
) -> Column | None:
    """For those states, or with None for all that take a step."""
    import numpy as np

    from exactprob.base.arrays import indices

    numbers = _moving(model) if states is None else np.fromiter(states, np.int32)
    if (found := _mapped(model, function, numbers)) is None or (table := _table(found, read)) is None:
        return None
    ids = np.zeros(len(model.states), np.int32)
    ids[numbers] = table[1][found.ids]
    return Column(indices(ids), table[0], (ids != 0).tobytes())


def compiled_move_amounts(
    model: Model, function: Callable[..., Any], takes_choice: bool, read: Callable[[Any], Exact]
) -> dict[tuple[int, int], Exact] | None:
    import numpy as np

    from exactprob.base.arrays import row_of_entries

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
