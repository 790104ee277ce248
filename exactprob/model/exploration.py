"""From a step function to a checked model."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.rationals import read_integer
from exactprob.errors import InputError, a_type
from exactprob.model.explorer import Explorer, Step
from exactprob.model.growth import batch_after
from exactprob.model.model import Distribution, Model
from exactprob.model.moves import Spread, range_count
from exactprob.model.states import State, is_hashable
from exactprob.model.turns import Moves
from exactprob.progress import progress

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
            from exactprob.model.compiler.attempts import compiled_rest
            from exactprob.model.compiler.path import DeclinedError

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
