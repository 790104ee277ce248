"""Matrices and graphs that a Python program hands over. Their libraries are recognised, never imported."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from exactprob.errors import InputError, a_type, quoted, warn
from exactprob.formats.drafts.lookalikes import note_lookalikes
from exactprob.formats.drafts.python_values import MatrixDraft
from exactprob.formats.guessing import FALLBACK, Loaded, Reading, best_reading, with_tried_advice
from exactprob.formats.margins import without_margins
from exactprob.formats.names_in_cells import check_cells
from exactprob.formats.plurals import amount_of
from exactprob.formats.read_options import ReadOptions, mending_of
from exactprob.formats.sources import Source
from exactprob.formats.starts import started
from exactprob.formats.tables.matrix_layouts import STATE_OR_TOTALS
from exactprob.formats.tables.name_pairing import paired
from exactprob.model.model import Model
from exactprob.model.states import State, is_hashable, mention

_SOURCE = Source("the matrix", "")


def matrix_model(
    matrix: Any,
    states: Sequence[State] | None = None,
    *,
    start: Any = None,
    by_columns: bool = False,
    snap: bool = False,
    normalize: bool = False,
) -> Model:
    """The model behind `Chain.from_matrix`."""
    options = ReadOptions(mending=mending_of(snap, normalize, False), by_columns=by_columns, has_flags=False)
    names = None if states is None else distinct_list(states, "states")
    if isinstance(matrix, Iterable) and iter(matrix) is matrix:  # advice is tried by reading again
        matrix = list(matrix)
    return finished_model(partial(_read, matrix, names), options, start, _SOURCE.name)


def finished_model(
    read: Callable[[ReadOptions], Loaded], options: ReadOptions, start: Any, place: str
) -> Model:
    model, notes = with_tried_advice(read, options)
    if start is not None:
        starts = [started(model, start, place, lambda state: state)]
        model = replace(model, starts=starts, is_start_assumed=False, start_refusal=None)
    for note in notes:
        warn(note)
    return model


def _read(matrix: Any, states: list[State] | None, options: ReadOptions) -> Loaded:
    has_sums = options.mending != "normalize"
    if not has_sums:
        check_cells(matrix, states, has_sums)
    try:
        return _best(matrix, states, options)
    except InputError:
        check_cells(matrix, states, has_sums)
        raise


def _best(matrix: Any, states: list[State] | None, options: ReadOptions) -> Loaded:
    drafts: list[MatrixDraft] = []

    def drafted(content: Any, as_weights: bool = False) -> MatrixDraft:
        drafts.append(draft := MatrixDraft(_SOURCE, options))
        draft.kind = "weights" if as_weights else "matrix"
        fill_from_matrix(draft, content, states)
        return draft

    readings = [Reading(None, partial(drafted, matrix))]
    if _is_graph(matrix) and _edge_key(matrix) == "weight":  # weights that are chances may be rounded ones
        readings.insert(0, Reading(None, partial(drafted, matrix, True), FALLBACK))
    skipped = []
    if trimmed := without_margins(matrix, states):
        without = Reading(None, partial(drafted, trimmed.matrix), FALLBACK)
        is_entered = trimmed.had_row if options.by_columns else trimmed.had_column
        if trimmed.is_sure or not is_entered:  # no sum would refute a state that nothing enters
            readings = [without]
            skipped = [] if trimmed.is_sure else [f"{_SOURCE.name}: skipped {quoted(trimmed.name)} as totals"]
        elif options.mending == "normalize":
            raise _SOURCE.error(None, f"{quoted(trimmed.name)} {STATE_OR_TOTALS}")
        else:
            readings.insert(0, without)
    model, notes = best_reading(_SOURCE, readings)
    return Loaded(replace(model, states=drafts[-1].states), skipped + notes)


def fill_from_matrix(draft: MatrixDraft, matrix: Any, states: list[State] | None) -> None:
    if _is_graph(matrix):
        _fill_from_graph(draft, matrix, states)
    elif hasattr(matrix, "columns") and hasattr(matrix, "index"):
        _fill_from_frame(draft, matrix, states)
    elif hasattr(matrix, "tocoo") or (hasattr(matrix, "dtype") and hasattr(matrix, "shape")):
        _number_states(draft, matrix.shape, states)
        draft.add_array(matrix, None, None)
    elif isinstance(matrix, Mapping):
        _fill_from_dicts(draft, matrix, states)
    elif hasattr(matrix, "todok"):
        _number_states(draft, matrix.shape, states)
        for (row, column), value in sorted(matrix.todok().items(), key=lambda entry: entry[0]):
            draft.add_entry(row, column, value)
    else:
        _fill_from_lists(draft, matrix, states)


def _number_states(draft: MatrixDraft, shape: Sequence[int], states: list[State] | None) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix must be square, but its shape is {tuple(shape)}")
    if states is not None and len(states) != shape[0]:
        raise InputError(
            f"the matrix has {amount_of(shape[0], 'row')}, but states has {amount_of(len(states), 'name')}"
        )
    draft.set_states(range(shape[0]) if states is None else states)


def _fill_from_lists(draft: MatrixDraft, matrix: Any, states: list[State] | None) -> None:
    if hasattr(matrix, "tolist"):
        matrix = matrix.tolist()
    if not is_list(matrix):
        advice = (
            "; read_chain reads a file" if isinstance(matrix, str) or hasattr(matrix, "__fspath__") else ""
        )
        raise InputError(f"expected a matrix, a dict of dicts or a graph, not {a_type(matrix)}{advice}")
    _number_states(draft, (len(matrix), len(matrix)), states)
    for row, values in enumerate(matrix):
        if not is_list(values) or len(values) != len(matrix):
            found = f"is {a_type(values)}"
            if is_list(values):
                found = f"has {amount_of(len(values), 'entry', 'entries')}"
            raise InputError(f"the matrix must be square, but row {row} of its {len(matrix):,} {found}")
        for column, value in enumerate(values):
            draft.add_entry(row, column, value)


def is_list(content: Any) -> bool:
    is_sequence = isinstance(content, Sequence) and not isinstance(content, (str, bytes))
    return is_sequence or getattr(content, "ndim", 0) == 1


def _fill_from_dicts(draft: MatrixDraft, matrix: Mapping[Any, Any], states: list[State] | None) -> None:
    for state, row in matrix.items():
        if row is not None and not hasattr(row, "items"):
            cause = f"must be a dict of next states and chances, not {a_type(row)}"
            raise InputError(f"the row of {mention(state)} {cause}")
    rows = {state: {} if row is None else dict(row.items()) for state, row in matrix.items()}
    inner = [state for row in rows.values() for state in row]
    origins, targets = (inner, rows) if draft.options.by_columns else (rows, inner)
    numbers = _place_states(draft, origins, targets, states)
    for state, row in rows.items():
        for other, value in row.items():
            draft.add_entry(numbers[state], numbers[other], value)


def _fill_from_frame(draft: MatrixDraft, frame: Any, states: list[State] | None) -> None:
    left, top = distinct_list(frame.index, "the index"), distinct_list(frame.columns, "the columns")
    if left and top and set(left) != set(top):
        texts = [list(map(str, side)) for side in (left, top)]
        pairing = paired(*texts)
        labels = dict(zip(texts[1] + texts[0], top + left, strict=True))
        if len(set(pairing.top)) == len(top):  # else two columns would pass for one
            left, top = ([labels.get(name, name) for name in side] for side in (pairing.left, pairing.top))
        if pairing.is_by_columns:
            draft.options = replace(draft.options, by_columns=True)
    origins, targets = (top, left) if draft.options.by_columns else (left, top)
    own = list(dict.fromkeys(origins + targets))
    if states is not None and len(states) == len(own) and not set(own) <= set(states):
        numbers = dict(zip(own, range(len(own)), strict=True))
        draft.set_states(states)
    else:
        numbers = _place_states(draft, origins, targets, states)
    draft.add_frame(frame, [numbers[name] for name in left], [numbers[name] for name in top])


def _is_graph(matrix: Any) -> bool:
    return hasattr(matrix, "is_directed") and hasattr(matrix, "edges")


def _edge_key(graph: Any) -> str:
    return "probability" if any("probability" in data for *_, data in graph.edges(data=True)) else "weight"


def _fill_from_graph(draft: MatrixDraft, graph: Any, states: list[State] | None) -> None:
    numbers, key = _place_states(draft, graph.nodes, (), states), _edge_key(graph)
    check_endings(draft, (node for node in graph.nodes if not graph[node]), numbers)
    for origin, target, data in graph.edges(data=True):
        if key not in data:
            lacking = '"probability"' if key == "probability" else '"probability" or "weight"'
            raise InputError(f"the edge from {mention(origin)} to {mention(target)} has no {lacking}")
        draft.add_entry(numbers[origin], numbers[target], data[key])
        if not graph.is_directed() and origin != target:
            draft.add_entry(numbers[target], numbers[origin], data[key])


def _place_states(
    draft: MatrixDraft, origins: Collection[State], targets: Iterable[State], states: list[State] | None
) -> dict[State, int]:
    """For a matrix with names of its own, `states` gives their order."""
    named = list(dict.fromkeys([*origins, *targets]))
    draft.set_states(named if states is None else states)
    numbers = {state: number for number, state in enumerate(draft.states)}
    for state in named:
        if state not in numbers:
            raise InputError(
                f"the matrix has the state {mention(state)}, which is not among the states named"
            )
    check_endings(draft, named[len(set(origins)) :], numbers)
    return numbers


def check_endings(draft: MatrixDraft, rowless: Iterable[State], numbers: Mapping[State, int]) -> None:
    """A mistyped name would pass for an ending."""
    note_lookalikes(draft, (numbers[state] for state in rowless if isinstance(state, str)))


def distinct_list(states: Any, what: str) -> list[State]:
    if not isinstance(states, Iterable) or isinstance(states, (set, frozenset)):
        raise InputError(f"{what} must be a list of names in order, not {a_type(states)}")
    listed = list(states.tolist() if hasattr(states, "tolist") else states)
    seen = set()
    for state in listed:
        if not is_hashable(state) or state in seen:
            fault = "stands twice" if is_hashable(state) else "is not hashable"
            raise InputError(f"in {what}, {mention(state)} {fault}")
        seen.add(state)
    return listed
