"""A decision process as the arrays of an MDP toolbox, or as Gymnasium's table."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol, runtime_checkable

from exactprob.base.errors import InputError, a_type
from exactprob.formats import matrices
from exactprob.formats.building import Loaded
from exactprob.formats.drafts import DEFAULT_REWARD, RewardDraft
from exactprob.formats.matrices import ARRAY, SPARSE, MatrixDraft, dense, entries, is_a, is_list
from exactprob.formats.sources import ReadOptions, Source, mending_of, player_of
from exactprob.model.model import MAXIMIZER, Model
from exactprob.model.states import State, distinct_names, is_hashable, mention

# The classes whose `step` and `reset` keep the rules. A time limit only truncates an episode.
_KEEPING_THE_RULES = {
    *("Wrapper", "ObservationWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}
_SOURCE = Source("the game", "")
_TABLE = "{state: {choice: [(chance, next, reward, done), ...]}}"
_NO_START = "a bare table has no start; name the state, or give from_matrix start= or the environment itself"

Names = list[Hashable] | None


@runtime_checkable
class _Environment(Protocol):
    unwrapped: Any


def game_model(
    transitions: Any,
    rewards: Any = None,
    goal: str = "max",
    start: Any = None,
    states: Sequence[State] | None = None,
    choices: Sequence[Hashable] | None = None,
    snap: bool = False,
    normalize: bool = False,
) -> Model:
    """The model behind `Game.from_matrix`."""
    mending = mending_of(snap, normalize, False)
    options = ReadOptions("game", player_of(goal), mending=mending, has_flags=False)
    names = matrices.given_names(states, "states"), matrices.given_names(choices, "choices")
    is_environment = isinstance(transitions, _Environment)
    transitions, drawn = _table_and_start(transitions) if is_environment else (transitions, None)
    read = partial(_read_one_way, *names, drawn if start is None else None)
    return matrices.finished_model(partial(_read, read, transitions, rewards), options, start, _SOURCE.name)


def _read(read: Callable[..., Loaded], transitions: Any, rewards: Any, options: ReadOptions) -> Loaded:
    """An array with as many choices as states may be by state, and then no shape shows it."""
    loaded = read(transitions, rewards, options)
    shape: Sequence[int] = transitions.shape if is_a(transitions, ARRAY) else ()
    if len(shape) != 3 or shape[0] != shape[1]:
        return loaded
    axes, turned = len(_shape(rewards, "rewards")), rewards
    if axes == 2 or (axes == 3 and not is_a(rewards[0], *SPARSE)):
        turned = rewards.T if is_a(rewards, *SPARSE) else list(zip(*rewards, strict=True))
    # Square rewards leave their order open too, so it must not matter either.
    tried = [rewards, turned] if axes == 2 else [turned]
    by_state, own = transitions.swapaxes(0, 1), _rules(loaded.model)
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
    if isinstance(transitions, Mapping):
        draft.start_refusal = _NO_START if drawn is None else None
        named = _fill_from_table(draft, transitions, rewards, states, choices, drawn)
    else:
        named = _fill_from_arrays(draft, transitions, rewards, states, choices)
    model, notes = draft.built()
    return Loaded(replace(model, choice_names=list(map(named.get, model.choice_names))), notes)


def _by_text(choices: Sequence[Hashable]) -> dict[Any, Hashable]:
    """A draft names its choices by texts, of which the empty one means that nobody chooses."""
    return {text or "''": choice for text, choice in zip(distinct_names(choices), choices, strict=True)}


def _fill_from_arrays(
    draft: MatrixDraft, transitions: Any, rewards: Any, states: Names, choices: Names
) -> dict[Any, Hashable]:
    import numpy as np

    count, size = _checked_shape(transitions)
    draft.set_states(matrices.counted(size, states, "state"))
    named = _by_text(matrices.counted(count, choices, "choice"))
    paid, axes = RewardDraft(), _reward_axes(rewards, count, size)
    if axes:
        draft.rewards[DEFAULT_REWARD] = paid
    table = dense(rewards).reshape(size, -1) if axes in (1, 2) else np.zeros((size, 1))
    numbers: dict[tuple[int, int], int] = {}
    chances: list[str] = []
    sizes, all_targets, lacking = [], [], set()
    for column, (name, matrix) in enumerate(zip(named, transitions, strict=True)):
        origins, targets, texts = draft.moves_in(matrix)
        amounts = table[origins, column] if axes == 2 else np.zeros(len(origins))
        if axes == 3:
            amounts = _amounts_at(draft, rewards[column], origins, targets)
        forbidden = origins[amounts == _worst(draft)]
        lacking.update(forbidden.tolist())
        kept = ~np.isin(origins, forbidden)
        origins, amounts = origins[kept], amounts[kept]
        for move in np.flatnonzero(amounts != 0).tolist() if axes == 3 else ():
            paid.by_move[len(chances) + move] = draft.reward_text(amounts[move], int(origins[move]))
        movers, moves = np.unique(origins, return_counts=True)
        numbers |= {(state, column): draft.add_choice(state, name) for state in movers.tolist()}
        sizes += moves.tolist()
        all_targets += targets[kept].tolist()
        chances += texts[kept].tolist()
    draft.chance_places.clear()  # the row of a forbidden choice may hold anything, such as nan
    draft.set_moves(range(len(sizes)), sizes, all_targets, chances)
    _check_choices_left(draft, lacking)
    moving, (rows, columns, amounts) = set(draft.choice_states), entries(table)
    for state, column, amount in zip(rows.tolist(), columns.tolist(), amounts, strict=True):
        if axes == 1 or amount != _worst(draft):
            text = draft.reward_text(amount, state)
            if axes == 1 or state not in moving:  # a question refuses what an ending would never earn
                paid.by_state[state] = text
            elif (state, column) in numbers:
                paid.by_choice[numbers[state, column]] = text
    return named


def _reward_axes(rewards: Any, count: int, size: int) -> int:
    """1, 2 or 3 for rewards by state, by choice or by move, and 0 for none."""
    shape, fitting = _shape(rewards, "rewards"), ((size,), (size, count), (count, size, size))
    if rewards is None or shape in fitting:
        return len(shape)
    turns = {(count, size): "(rewards)", (size, count, size): "(rewards, (1, 0, 2))"}
    advice = f"; turn them with numpy.transpose{turns[shape]}" if shape in turns else ""
    wanted = f"the rewards must have the shape {fitting[0]}, {fitting[1]} or {fitting[2]}"
    raise InputError(f"the transitions have the shape {fitting[2]}, so {wanted}, not {shape}{advice}")


def _amounts_at(draft: MatrixDraft, matrix: Any, origins: Any, targets: Any) -> Any:
    """A reward for a move that cannot happen means nothing, as in the toolboxes, but nan is a fault."""
    matrix = matrix.tocsr() if is_a(matrix, *SPARSE) else dense(matrix)
    rows, _, amounts = entries(matrix)
    for row in rows[amounts != amounts]:
        draft.reward_text(math.nan, row)
    return dense(matrix[origins, targets]).ravel()


def _worst(draft: MatrixDraft) -> float:
    """The reward that marks a choice which its state lacks."""
    return -math.inf if draft.options.goal == MAXIMIZER else math.inf


def _check_choices_left(draft: MatrixDraft, lacking: set[int]) -> None:
    """Such a state would pass for an ending, which is worth 0."""
    for state in sorted(lacking.difference(draft.choice_states)):
        cause = f"every choice of state {mention(draft.states[state])} has the reward {_worst(draft)}"
        raise _SOURCE.error(None, f"{cause}; allow one, or for an ending give it no moves")


def _checked_shape(transitions: Any) -> tuple[int, int]:
    """The numbers of choices and of states."""
    shape = _shape(transitions, "transitions")
    if len(shape) == 3 and shape[1] == shape[2] and all(shape):
        return shape[0], shape[1]
    if not shape:
        raise InputError(f"expected a matrix for each choice or a table {_TABLE}, not {a_type(transitions)}")
    advice = ""
    if len(shape) == 3 and all(shape) and shape[0] in shape[1:]:
        order, axes = ("[choice][next]", (1, 0, 2)) if shape[0] == shape[2] else ("[next][choice]", (2, 0, 1))
        turning = f"turn them with numpy.transpose(transitions, {axes})"
        advice = f"; if they are in the order [state]{order}, {turning}"
    raise InputError(f"the transitions must have the shape (choices, states, states), not {shape}{advice}")


def _shape(content: Any, what: str) -> tuple[int, ...]:
    """Of an array, or of nested lists that may hold arrays. A single entry has the shape ()."""
    if isinstance(content, Mapping) or is_a(content, matrices.FRAME, matrices.SERIES):
        raise InputError(f"{what} is {a_type(content)}, whose names would be lost; give a list or an array")
    holds_objects = is_a(content, ARRAY) and is_list(content) and content.dtype == "O"
    if is_a(content, ARRAY, matrices.SYMPY_MATRIX, *SPARSE) and not holds_objects:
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


def _table_and_start(environment: Any) -> tuple[Mapping[Any, Any], Any]:
    """The start is None, or a chance for each state by its number."""
    bare = environment.unwrapped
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


def _fill_from_table(
    draft: MatrixDraft, table: Mapping[Any, Any], rewards: Any, states: Names, choices: Names, drawn: Any
) -> dict[Any, Hashable]:
    if rewards is not None:
        raise InputError(f"a table {_TABLE} holds its own rewards, so give no others")
    rows = list(_table_rows(table))
    numbers = draft.name_states(table, (move[1] for _, _, moves in rows for move in moves), states)
    ordered, positions = matrices.numbered(list(dict.fromkeys(row[1] for row in rows)), choices, "choice")
    named = _by_text(ordered)
    texts = list(named)
    paid = draft.rewards[DEFAULT_REWARD] = RewardDraft()
    lacking = set()
    for state, choice, moves in rows:
        origin = numbers[state]
        if any(move[2] == _worst(draft) and draft.text_of(move[0], origin) != "0" for move in moves):
            lacking.add(origin)
            continue
        number = draft.add_choice(origin, texts[positions[choice]]) if moves else 0
        for chance, target, reward, is_done in moves:
            move, text = len(draft.targets), draft.reward_text(reward, origin)
            draft.add_move(number, numbers[target], draft.text_of(chance, origin))
            if text != "0":
                paid.by_move[move] = text
            if is_done:
                draft.done_moves.append(move)
    _check_choices_left(draft, lacking)
    if drawn is not None:
        if len(drawn) != len(table) or not all(map(table.__contains__, range(len(drawn)))):
            raise InputError("the environment's initial_state_distrib does not fit its table; give start=")
        draft.set_start((numbers[state], chance) for state, chance in enumerate(drawn))
    return named


def _table_rows(table: Mapping[Any, Any]) -> Iterator[tuple[State, Hashable, Sequence[Any]]]:
    def is_move(move: Any) -> bool:
        has_four = isinstance(move, (tuple, list)) and len(move) == 4
        return has_four and is_hashable((move[1], move[3])) and move[3] in (0, 1)

    for state, turn in table.items():
        lists: Any = turn.values() if isinstance(turn, Mapping) else [None]
        if not all(is_list(moves) and all(map(is_move, moves)) for moves in lists):
            raise InputError(f"the entry of {mention(state)} does not fit {_TABLE}, with done true or false")
        yield from ((state, choice, moves) for choice, moves in turn.items())
