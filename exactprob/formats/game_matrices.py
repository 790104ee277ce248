"""A decision process as the arrays of an MDP toolbox, or as Gymnasium's table."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

from exactprob.base.errors import InputError, a_type, amount_of
from exactprob.formats.building import Loaded, build
from exactprob.formats.drafts import DEFAULT_REWARD, RewardDraft
from exactprob.formats.matrices import (
    MatrixDraft,
    check_endings,
    distinct_list,
    fill_from_matrix,
    finished_model,
    is_list,
)
from exactprob.formats.sources import ReadOptions, Source, mending_of, player_of
from exactprob.model.model import MAXIMIZER, Model
from exactprob.model.states import State, distinct_names, is_hashable, mention
from exactprob.numbers.parsing import read_exact

# The rules and the start of a Gymnasium environment. The library is recognised, never imported.


# The classes whose `step` and `reset` keep the rules. A time limit only truncates an episode.
_KEEPING_THE_RULES = {
    *("Wrapper", "ObservationWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}


def is_environment(content: Any) -> bool:
    return hasattr(content, "unwrapped") or hasattr(content, "initial_state_distrib")


def table_and_start(environment: Any) -> tuple[Mapping[Any, Any], Any]:
    """The start is None, or a chance for each state by its number."""
    bare = getattr(environment, "unwrapped", environment)
    while environment is not bare and environment is not None:
        for method in ("step", "reset"):
            owner = next((kind for kind in type(environment).__mro__ if method in vars(kind)), None)
            if owner and owner.__name__ not in _KEEPING_THE_RULES:
                raise InputError(
                    f"the wrapper {type(environment).__name__} may change the rules, which the table P does "
                    "not show; for the game without it, pass env.unwrapped"
                )
        environment = getattr(environment, "env", None)
    if not isinstance(table := getattr(bare, "P", None), Mapping):
        raise InputError("the environment has no table P of its moves; state its rules as a step function")
    if getattr(bare, "fickle_passenger", False):
        raise InputError("the table P does not show a fickle passenger; make it with fickle_passenger=False")
    return table, getattr(bare, "initial_state_distrib", getattr(bare, "isd", None))


_SOURCE = Source("the game", "")
_TABLE = "{state: {choice: [(chance, next, reward, done), ...]}}"
_NO_START = (
    "a bare table has no start; name the state, as in play.value(0), or give from_matrix start= or the "
    "environment itself"
)

Names = list[Hashable] | None


def game_model(
    transitions: Any,
    rewards: Any = None,
    *,
    goal: str = "max",
    start: Any = None,
    states: Sequence[State] | None = None,
    choices: Sequence[Hashable] | None = None,
    snap: bool = False,
    normalize: bool = False,
) -> Model:
    """The model behind `Game.from_matrix`."""
    options = ReadOptions(
        "game", player_of(goal), mending=mending_of(snap, normalize, False), has_flags=False
    )
    state_names = None if states is None else distinct_list(states, "states")
    choice_names = None if choices is None else distinct_list(choices, "choices")
    transitions, drawn = table_and_start(transitions) if is_environment(transitions) else (transitions, None)
    read = partial(_read_one_way, state_names, choice_names, drawn if start is None else None)
    return finished_model(partial(_read, read, transitions, rewards), options, start, _SOURCE.name)


def _read(read: Callable[..., Loaded], transitions: Any, rewards: Any, options: ReadOptions) -> Loaded:
    """An array with as many choices as states may be by state, and then no shape shows it."""
    loaded, shape = read(transitions, rewards, options), tuple(getattr(transitions, "shape", ()))
    if len(shape) != 3 or shape[0] != shape[1]:
        return loaded
    import numpy as np

    axes, turned = len(_shape(rewards, "rewards")), rewards
    if axes == 2 or (axes == 3 and not hasattr(rewards[0], "tocoo")):
        turned = rewards.T if hasattr(rewards, "tocoo") else list(zip(*rewards, strict=True))
    # Square rewards leave their order open too, so it must not matter either.
    tried = [rewards, turned] if axes == 2 else [turned]
    by_state, own = np.transpose(transitions, (1, 0, 2)), _rules(loaded.model)
    try:
        if all(_rules(read(by_state, each, options).model) == own for each in tried):
            return loaded
    except InputError:
        return loaded
    advice = {2: "; the rewards are [state][choice] in both", 3: ", with the rewards turned likewise"}
    raise InputError(
        f"the transitions of shape {shape} may be [choice][state][next] or [state][choice][next]; pass "
        "list(transitions) for the first, or list(transitions.swapaxes(0, 1)) for the second"
        + advice.get(axes, "")
    )


def _rules(model: Model) -> tuple[object, ...]:
    chances = [model.chances[number] for number in model.chance_ids]
    return model.first_choice, model.choice_names, model.first_move, model.targets, chances, model.rewards


def _read_one_way(
    states: Names, choices: Names, drawn: Any, transitions: Any, rewards: Any, options: ReadOptions
) -> Loaded:
    draft = MatrixDraft(_SOURCE, options)
    if is_table := isinstance(transitions, Mapping):
        named = _fill_from_table(draft, transitions, rewards, states, choices, drawn)
    else:
        named = _fill_from_arrays(draft, transitions, rewards, states, choices)
    model = build(draft)
    if is_table and drawn is None:
        model = replace(model, start_refusal=_NO_START)
    all_states = [*draft.states, *draft.names[len(draft.states) :]]  # and the endings NAME (done)
    by_text: Mapping[Any, Hashable] = named
    choice_names = list(map(by_text.get, model.choice_names))
    return Loaded(replace(model, states=all_states, choice_names=choice_names), draft.notes)


def _by_text(choices: Sequence[Hashable]) -> dict[str, Hashable]:
    """A draft names its choices by texts, of which the empty one means that nobody chooses."""
    return {text or "''": choice for text, choice in zip(distinct_names(choices), choices, strict=True)}


def _fill_from_arrays(
    draft: MatrixDraft, transitions: Any, rewards: Any, states: Names, choices: Names
) -> dict[str, Hashable]:
    count, size = _checked_shape(transitions)
    for names, number, what in ((states, size, "state"), (choices, count, "choice")):
        if names is not None and len(names) != number:
            found = f"{what}s has {amount_of(len(names), 'name')}"
            raise InputError(
                f"the transitions of shape {(count, size, size)} have {amount_of(number, what)}, but {found}"
            )
    named = _by_text(choices or range(count))
    forbidden = _forbidden(transitions, rewards, count, size, _worst(draft))
    for draft.choice, matrix, draft.lacking in zip(named, transitions, forbidden, strict=True):
        fill_from_matrix(draft, matrix, states)
    _check_choices_left(draft, set().union(*forbidden))
    if rewards is not None:
        _pay(draft, rewards, list(named))
    return named


def _worst(draft: MatrixDraft) -> float:
    """The reward that marks a choice which its state lacks."""
    return -math.inf if draft.options.goal == MAXIMIZER else math.inf


def _forbidden(transitions: Any, rewards: Any, count: int, size: int, worst: float) -> list[set[int]]:
    """For each choice, the states in which it has a move that earns the worst reward."""
    import numpy as np

    def marked(matrix: Any, shape: Sequence[int]) -> Any:
        places, values = _entries(matrix, shape)
        return places[values == worst]

    shape, forbidden = _shape(rewards, "rewards"), [set[int]() for _ in range(count)]
    if shape == (size, count):
        rows, columns = np.divmod(marked(rewards, shape), count)
        marks = [rows[columns == choice] for choice in range(count)]
    elif shape == (count, size, size):
        marks = [marked(matrix, (size, size)) for matrix in rewards]
    else:
        return forbidden
    for states, matrix, marks_of_choice in zip(forbidden, transitions, marks, strict=True):
        if len(marks_of_choice):
            places, values = _entries(matrix, (size, size))
            is_marked = np.isin(places if len(shape) == 3 else places // size, marks_of_choice)
            moves = zip(places[is_marked].tolist(), values[is_marked], strict=True)
            states.update(place // size for place, chance in moves if _is_possible(chance))
    return forbidden


def _is_possible(chance: Any) -> bool:
    return bool(read_exact(chance.strip() or 0) if isinstance(chance, str) else chance)


def _check_choices_left(draft: MatrixDraft, lacking: set[int]) -> None:
    """Such a state would pass for an ending, which is worth 0."""
    for state in sorted(lacking.difference(draft.choice_states)):
        raise _SOURCE.error(
            None,
            f"every choice of state {mention(draft.states[state])} has the reward {_worst(draft)}; "
            "allow one, or for an ending give it no moves",
        )


def _checked_shape(transitions: Any) -> tuple[int, int]:
    """The numbers of choices and of states."""
    shape = _shape(transitions, "transitions")
    if len(shape) == 3 and shape[1] == shape[2] and all(shape):
        return shape[0], shape[1]
    if not shape:
        advice = "; read_game reads a file" * isinstance(transitions, (str, PathLike))
        raise InputError(
            f"expected a matrix for each choice or a table {_TABLE}, not {a_type(transitions)}{advice}"
        )
    advice = ""
    if len(shape) == 3 and all(shape) and shape[0] in shape[1:]:
        order, axes = ("[choice][next]", (1, 0, 2)) if shape[0] == shape[2] else ("[next][choice]", (2, 0, 1))
        advice = (
            f"; if they are in the order [state]{order}, turn them with numpy.transpose(transitions, {axes})"
        )
    elif len(shape) == 2 and shape[0] == shape[1]:
        advice = "; Chain.from_matrix takes a single matrix"
    raise InputError(f"the transitions must have the shape (choices, states, states), not {shape}{advice}")


def _shape(content: Any, what: str) -> tuple[int, ...]:
    """Of an array, or of nested lists that may hold arrays. A single entry has the shape ()."""
    if isinstance(content, Mapping) or hasattr(content, "iloc"):
        raise InputError(f"{what} is {a_type(content)}, whose names would be lost; give a list or an array")
    if hasattr(content, "shape") and not (is_list(content) and getattr(content, "dtype", None) == object):  # noqa: E721
        return tuple(content.shape)
    if not is_list(content):
        return ()
    if set(map(type, content)) <= {int, float, str}:
        return (len(content),)
    first, *others = (_shape(part, f"{what}[{place}]") for place, part in enumerate(content))
    for place, other in enumerate(others, 1):
        if other != first:
            raise InputError(f"{what}[0] has the shape {first}, but {what}[{place}] has the shape {other}")
    return (len(content), *first)


def _pay(draft: MatrixDraft, rewards: Any, choices: list[str]) -> None:
    size, count, shape = len(draft.states), len(choices), _shape(rewards, "rewards")
    paid = draft.rewards[DEFAULT_REWARD] = RewardDraft()
    if shape == (size,):
        paid.by_state = {state: text for state, _, text in _amounts(draft, rewards, (size, 1))}
    elif shape == (size, count):
        moving = set(draft.choice_states)
        for state, column, text in _amounts(draft, rewards, shape, skipped=_worst(draft)):
            if (choice := draft.choices.get((state, choices[column]))) is not None:
                paid.by_choice[choice] = text
            elif state not in moving:
                paid.by_state[state] = text  # to be refused, since it is never earned
    elif shape == (count, size, size):
        _pay_moves(draft, rewards, choices, paid)
    else:
        advice = "; turn them with numpy.transpose(rewards)" if shape == (count, size) else ""
        if shape == (size, count, size):
            advice = "; turn them with numpy.transpose(rewards, (1, 0, 2))"
        raise InputError(
            f"the transitions have the shape {(count, size, size)}, so the rewards must have the shape "
            f"{(size,)}, {(size, count)} or {(count, size, size)}, not {shape}{advice}"
        )


def _pay_moves(draft: MatrixDraft, rewards: Any, choices: list[str], paid: RewardDraft) -> None:
    """A reward for a move that cannot happen means nothing, as in the toolboxes."""
    import numpy as np

    size = len(draft.states)
    of_moves = np.repeat(draft.run_choices, np.diff([*draft.run_starts, len(draft.targets)]))
    origins, targets = np.asarray(draft.choice_states)[of_moves], np.array(draft.targets)
    names = np.array(draft.choice_names, object)[of_moves]
    for name, matrix in zip(choices, rewards, strict=True):
        moves = np.flatnonzero(names == name)
        keys = origins[moves].astype(np.int64) * size + targets[moves]
        amounts = {
            row * size + column: text for row, column, text in _amounts(draft, matrix, (size, size), keys)
        }
        paid.by_move |= {
            move: amounts[key]
            for move, key in zip(moves.tolist(), keys.tolist(), strict=True)
            if key in amounts
        }


def _entries(matrix: Any, shape: Sequence[int]) -> tuple[Any, Any]:
    """The places in the flat matrix of the entries but 0, and those entries."""
    import numpy as np

    if hasattr(matrix, "tocoo"):
        entries = matrix.reshape(shape).tocoo(copy=True)
        entries.sum_duplicates()
        places, values = entries.row.astype(np.int64) * shape[1] + entries.col, entries.data
    else:
        if is_list(matrix) and not hasattr(matrix, "dtype") and len(shape) == 2 and shape[1] > 1:
            matrix = [list(row) for row in matrix]  # keeps floats of 32 bits as they are
        matrix = matrix.filled(0) if hasattr(matrix, "filled") else matrix
        flat = np.asarray(matrix, None if hasattr(matrix, "dtype") else object).ravel()
        places = np.flatnonzero(flat != 0)
        values = flat[places]
    return places, values


def _amounts(
    draft: MatrixDraft, matrix: Any, shape: Sequence[int], wanted: Any = None, skipped: float = 0
) -> Iterator[tuple[int, int, str]]:
    """The row, column and text of each reward but 0. `wanted` narrows them to places in the flat matrix."""
    import numpy as np

    places, values = _entries(matrix, shape)
    if wanted is not None:
        is_kept = np.isin(places, wanted) | (values != values)  # nan is a fault wherever it stands
        places, values = places[is_kept], values[is_kept]
    for place, value in zip(places.tolist(), values, strict=True):
        row, column = divmod(place, shape[1])
        if value != skipped:
            yield row, column, draft.reward_text(value, row)


def _fill_from_table(
    draft: MatrixDraft, table: Mapping[Any, Any], rewards: Any, states: Names, choices: Names, drawn: Any
) -> dict[str, Hashable]:
    if rewards is not None:
        raise InputError(f"a table {_TABLE} holds its own rewards, so give no others")
    rows = list(_table_rows(table))
    own_states = [*table, *(move[1] for _, _, moves in rows for move in moves)]
    all_states, numbers = _numbered(own_states, states, "states")
    all_choices, positions = _numbered((choice for _, choice, _ in rows), choices, "choices")
    named = _by_text(all_choices)
    texts = list(named)
    draft.set_states(all_states)
    check_endings(draft, (state for state in dict.fromkeys(own_states) if state not in table), numbers)
    paid = draft.rewards[DEFAULT_REWARD] = RewardDraft()
    lacking = set()
    for state, choice, moves in rows:
        if any(reward == _worst(draft) and _is_possible(chance) for chance, _, reward, _ in moves):
            lacking.add(numbers[state])
            continue
        origin, draft.choice = numbers[state], texts[positions[choice]]
        number = draft.choice_of(origin) if moves else 0
        for chance, target, reward, is_done in moves:
            move, text = len(draft.targets), draft.reward_text(reward, origin)
            draft.add_move(number, numbers[target], draft.chance_text(chance, origin))
            if text != "0":
                paid.by_move[move] = text
            if is_done:
                draft.done_moves.append(move)
    _check_choices_left(draft, lacking)
    if drawn is not None:
        if len(drawn) != len(table) or not all(map(table.__contains__, range(len(drawn)))):
            raise InputError("the environment's initial_state_distrib does not fit its table; give start=")
        draft.set_start({numbers[state]: chance for state, chance in enumerate(drawn)})
    return named


def _table_rows(table: Mapping[Any, Any]) -> Iterator[tuple[State, Hashable, Sequence[Any]]]:
    for state, turn in table.items():
        if not isinstance(turn, Mapping):
            raise InputError(f"a table is {_TABLE}, but the entry of {mention(state)} is {a_type(turn)}")
        for choice, moves in turn.items():
            if not is_list(moves) or not all(map(_is_move, moves)):
                raise InputError(
                    f"the moves of the choice {mention(choice)} in state {mention(state)} must be a list of "
                    "(chance, next, reward, done), with done true or false"
                )
            yield state, choice, moves


def _is_move(move: Any) -> bool:
    return (
        isinstance(move, (tuple, list))
        and len(move) == 4
        and is_hashable((move[1], move[3]))
        and move[3] in (0, 1)
    )


def _numbered(own: Iterable[Hashable], names: Names, what: str) -> tuple[list[Hashable], dict[Any, int]]:
    """The names in order, and the number of each of the table's own.

    `names` puts those in order, or else stands for the table's 0, 1, ...
    """
    distinct = list(dict.fromkeys(own))
    ordered = distinct if names is None else names
    for candidates in (ordered, range(len(ordered))):
        numbers = {name: number for number, name in enumerate(candidates)}
        if all(name in numbers for name in distinct):
            return ordered, numbers
    lost = next((name for name in distinct if name not in numbers and name not in ordered), distinct[0])
    raise InputError(f"the table has {mention(lost)}, which is not among the {what} named")
