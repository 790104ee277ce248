"""Matrices and graphs that a Python program hands over, as moves of a draft."""

import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from numbers import Integral, Rational, Real
from typing import Any

from exactprob.base.errors import InputError, LimitError, a_type, amount_of, quoted, warn
from exactprob.base.running import paused_collector
from exactprob.formats import matrix_tables
from exactprob.formats.building import Loaded, build
from exactprob.formats.drafts import Draft, Place, is_number, is_words, note_lookalikes
from exactprob.formats.edge_lists import TOTALS, loose_role_of
from exactprob.formats.sources import AdvisedError, ReadOptions, Refusal, Source, mending_of, normal
from exactprob.model.columns import totals
from exactprob.model.model import Model
from exactprob.model.states import State, is_hashable, mention, state_name, suggestion
from exactprob.numbers.formulas import Formula
from exactprob.numbers.parsing import key_of, read_exact

ARRAY, FRAME, SERIES = "numpy.ndarray", "pandas.DataFrame", "pandas.Series"
SPARSE = "scipy.sparse.sparray", "scipy.sparse.spmatrix"
SYMPY_MATRIX, _GRAPH = "sympy.MatrixBase", "networkx.Graph"

_SOURCE = Source("the matrix", "")
_NAMES_IN_CELLS = (
    "its cells may hold names, or the moves of an edge list; give a matrix's names as states=[...] or as a "
    "frame's index (index_col=0 in read_csv), an edge list as {from: {to: chance}}, and symbols as SymPy's"
)


def matrix_model(
    matrix: Any, states: Any, start: Any, by_columns: bool, snap: bool, normalize: bool
) -> Model:
    """The model behind `Chain.from_matrix`."""
    options = ReadOptions(mending=mending_of(snap, normalize, False), by_columns=by_columns, has_flags=False)
    if isinstance(matrix, Iterable) and iter(matrix) is matrix:  # advice is tried by reading again
        matrix = list(matrix)
    read = partial(_read, matrix, given_names(states, "states"))
    return finished_model(read, options, start, _SOURCE.name)


def finished_model(
    read: Callable[..., Loaded], options: ReadOptions, start: Any, place: str, are_texts: bool = False
) -> Model:
    """Read, and set the start. A fault gets the first of its advice that does make the input readable."""

    def works(changes: Mapping[str, Any]) -> bool:
        with suppress(InputError, LimitError):
            return bool(read(replace(options, **changes)))
        return False

    with paused_collector():
        try:
            model, notes = read(options)
        except AdvisedError as error:
            working = (text for text, changes in error.advice if not changes or works(changes))
            raise InputError(f"{error}{next(working, '')}") from None
    if refusals := [str(note) for note in notes if isinstance(note, Refusal)]:
        raise InputError(refusals[0])
    model = started(model, start, place, are_texts)
    for note in notes:
        warn(note)
    return model


def started(model: Model, start: Any, place: str, are_texts: bool = False) -> Model:
    """`start` is a state, a mapping of states to chances, or an array with a chance for each state."""
    if start is None:
        return model
    if isinstance(start, list) or is_a(start, ARRAY, *SPARSE):
        given = list(enumerate(_in_order(model, dense(start), place)))
    else:
        pairs = start.items() if isinstance(start, Mapping) or is_a(start, SERIES) else [(start, 1)]
        given = [(_number(model, state, place, are_texts), chance) for state, chance in pairs]
    numbers, chances = zip(*([pair for pair in given if pair[1] != 0] or [(0, 0)]), strict=True)
    draft = MatrixDraft(Source(place, ""), ReadOptions(has_flags=False))  # it reads floats as in any row
    draft.set_states([model.states[number] for number in numbers])
    draft.set_start(enumerate(chances))
    mended, notes = build(draft)
    for note in notes:
        warn(note)
    starts = [totals((numbers[position], chance) for position, chance in mended.starts[0].items())]
    return replace(model, starts=starts, is_start_assumed=False, start_refusal=None)


class MatrixDraft(Draft):
    """A draft of Python's values. An exact one is entered as known, and a float as the decimal it prints."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.states: Sequence[State] = ()
        self._texts: list[dict[Hashable, str]] = [{}, {}]  # of chances and of rewards

    def set_states(self, states: Sequence[State]) -> None:
        self.check_size(len(states))
        self.states = list(states)
        self.rename(list(map(str if isinstance(states, range) else state_name, states)))

    def name_states(self, origins: Collection[State], targets: Iterable[State], names: Any) -> dict[Any, int]:
        """Set the states of a matrix that has names of its own, and give the number of each."""
        own = list(dict.fromkeys([*origins, *targets]))
        states, numbers = numbered(own, names, "state")
        self.set_states(states)
        rowless = own[len(set(origins)) :]
        note_lookalikes(self, (numbers[state] for state in rowless if isinstance(state, str)))
        return numbers

    def set_start(self, chances: Iterable[tuple[int, Any]]) -> None:
        self.start_chances = {state: self.chance(self.text_of(each, state), state) for state, each in chances}

    def built(self) -> Loaded:
        model, notes = build(self)
        endings = self.names[len(self.states) :]  # NAME (done)
        return Loaded(replace(model, states=[*self.states, *endings]), notes)

    def add_entry(self, row: int, column: int, value: Any) -> None:
        origin, target = (column, row) if self.options.by_columns else (row, column)
        if (text := self.text_of(value, origin)) != "0":
            self.add_move(origin, target, text)

    def moves_in(self, matrix: Any, states: Any = None) -> tuple[Any, Any, Any]:
        """Arrays of the row, the column and the text of each move. `states` has the state of each row."""
        import numpy as np

        rows, columns, values = entries(matrix)
        self.check_size(len(self.states), len(values))
        rows = rows if states is None else states[rows]
        if values.dtype.kind == "O":
            distinct, kinds = values, np.arange(len(values))
        else:
            distinct = np.unique(values)
            kinds = np.searchsorted(distinct, values)
        owners = np.zeros(len(distinct), int)
        owners[kinds[::-1]] = rows[::-1]  # the first row with each value
        firsts = owners.tolist()
        texts = np.array(list(map(self.chance, map(self.text_of, distinct, firsts), firsts)), object)
        kept = (texts != "0")[kinds] if "0" in texts else slice(None)
        return rows[kept], columns[kept], texts[kinds[kept]]

    def reward_text(self, value: Any, state: int) -> str:
        """Enter a reward. A float is read as typed, since no sum shows that it was rounded."""
        return self.amount(self.text_of(value, state, is_reward=True), state, None)

    def text_of(self, value: Any, state: int, is_reward: bool = False) -> str:
        """The draft's name for a value, which is "0" for every zero."""
        texts, key = self._texts[is_reward], key_of(value)
        if is_hashable(key) and key in texts:
            return texts[key]
        try:
            text = texts[key] = self._new_text(value, is_reward)
        except (InputError, LimitError) as error:
            raise self.placed(Place("", self.source, None, state), error) from None
        return text

    def _new_text(self, value: Any, is_reward: bool) -> str:
        if is_reward and (_is_float(value) or isinstance(value, str)):
            value = read_exact(str(value))
        if _is_float(value):
            is_single = not isinstance(value, float) and is_a(value, "numpy.float32")
            self.has_singles |= is_single
            return str(value if is_single else float(value)) if value else "0"
        if isinstance(value, str):
            exact = read_exact(text := value.strip() or "0")
        else:
            exact = read_exact(int(value) if is_a(value, "numpy.bool_") else value)
            # A name that no user's text equals, since SymPy's symbols must keep their assumptions.
            text = f"\0{len(self.known_values)}" if isinstance(exact, Formula) else str(exact)
        self.known_values[text] = exact
        return text if exact else "0"


def is_a(value: object, *classes: str) -> bool:
    """`isinstance` for the classes of libraries that only the user imports."""
    paths = (name.rpartition(".") for name in classes)
    return isinstance(value, tuple(getattr(sys.modules.get(module), name, ()) for module, _, name in paths))


def is_list(content: Any) -> bool:
    if isinstance(content, Sequence):
        return not isinstance(content, (str, bytes))
    return is_a(content, ARRAY, SERIES) and bool(content.ndim == 1)


def dense(matrix: Any) -> Any:
    """A NumPy array of numbers, or else of the user's own objects."""
    import numpy as np

    if is_a(matrix, *SPARSE):
        return matrix.toarray()
    if is_a(matrix, ARRAY):
        matrix = np.asarray(np.ma.filled(matrix, 0))
        if matrix.dtype.kind in "biuf":
            return matrix
    if is_list(matrix):  # as lists, floats of 32 bits stay what they are
        matrix = [list(row) if is_list(row) else row for row in matrix]
    return np.asarray(matrix, object)


def entries(matrix: Any) -> tuple[Any, Any, Any]:
    """Arrays of the row, the column and the value of each entry but 0, by rows."""
    import numpy as np

    if is_a(matrix, *SPARSE):
        stored = matrix.tocoo()  # repeated entries stay apart, so that they are added exactly
        order = np.argsort(stored.row, kind="stable")
        order = order[stored.data[order] != 0]
        return stored.row[order], stored.col[order], stored.data[order]
    matrix = dense(matrix)
    rows, columns = np.nonzero(matrix != 0)
    return rows, columns, matrix[rows, columns]


def given_names(states: Any, what: str) -> Any:
    """A list of distinct names, or None for None."""
    if states is None:
        return None
    if isinstance(states, (set, frozenset)) or not issubclass(type(states), Iterable):
        raise InputError(f"{what} must be a list of names in order, not {a_type(states)}")
    listed = list(states.tolist() if is_a(states, ARRAY) else states)
    seen = set()
    for state in listed:
        if not is_hashable(state) or state in seen:
            fault = "stands twice" if is_hashable(state) else "is not hashable"
            raise InputError(f"in {what}, {mention(state)} {fault}")
        seen.add(state)
    return listed


def counted(count: int, names: Any, what: str) -> Sequence[Hashable]:
    """The names of the numbers from 0."""
    if names is not None and len(names) != count:
        found = f"{what}s has {amount_of(len(names), 'name')}"
        raise InputError(f"the matrix has {amount_of(count, what)}, but {found}")
    return names or range(count)


def numbered(own: list[Hashable], names: Any, what: str) -> tuple[list[Hashable], dict[Any, int]]:
    """The names in order, and the number of each of `own`. `names` orders those, or stands for 0, 1, ..."""
    ordered = own if names is None else names
    for candidates in (ordered, range(len(ordered))):
        numbers = {name: number for number, name in enumerate(candidates)}
        if all(name in numbers for name in own):
            return ordered, numbers
    lost = next(name for name in own if name not in ordered)
    raise InputError(f"the matrix has the {what} {mention(lost)}, which is not among those named")


def _is_float(value: object) -> bool:
    return isinstance(value, float) or (isinstance(value, Real) and not isinstance(value, Rational))


def _number(model: Model, state: State, place: str, are_texts: bool) -> int:
    if are_texts:  # as the states of a file are
        state = name if (name := state_name(state)) in model.numbers else normal(name)
    if not is_hashable(state) or (number := model.numbers.get(state)) is None:
        hint = suggestion(state, model.states)
        raise InputError(f"{place}: there is no state {mention(state)} to start in{hint}")
    return number


def _in_order(model: Model, chances: Any, place: str) -> Iterable[Any]:
    size = len(model.states) - len(model.done_endings)
    if chances.shape not in ((size,), (1, size), (size, 1)):
        wanted = f"an array as the start has a chance for each of {amount_of(size, 'state')}"
        raise InputError(f"{place}: {wanted}, but its shape is {chances.shape}")
    names = list(map(str, model.states[:size]))
    if all(map(str.isdecimal, names)) and names != sorted(names, key=int):
        raise InputError(f"{place}: its numbered states are out of order, so give the start as a mapping")
    return list(chances.ravel())


def _read(matrix: Any, states: list[State] | None, options: ReadOptions) -> Loaded:
    def read(content: Any, as_weights: bool = False) -> Loaded:
        draft = MatrixDraft(_SOURCE, options)
        draft.kind = "weights" if as_weights else "matrix"
        _fill(draft, content, states)
        return draft.built()

    if is_a(matrix, _GRAPH) and _edge_key(matrix) == "weight":
        with suppress(InputError):  # weights that are chances may be rounded ones
            return read(matrix)
        return read(matrix, as_weights=True)
    (left, top), notes = _sides(matrix), []
    if margins := _margins(left, top, states or ()):
        name = quoted("".join(margins[0]))
        if len(margins) == 1 and margins[0] not in (left if options.by_columns else top):
            notes.append(f"the matrix: skipped {name} as totals")  # no sum refutes a state that none enters
        elif options.has_sums:
            with suppress(InputError):
                return read(matrix)
        elif len(margins) > 1 or not TOTALS.fullmatch("".join(margins[0])):
            raise _SOURCE.error(None, f"{name} {matrix_tables.STATE_OR_TOTALS}")
        matrix = _without(matrix, margins)
    if not options.has_sums:
        _refuse_names(matrix, states)
    try:
        model, mended = read(matrix)
    except InputError:
        _refuse_names(matrix, states)
        raise
    return Loaded(model, notes + mended)


def _sides(matrix: Any) -> tuple[list[Any], list[Any]]:
    """The outer and inner names of a frame, or of a dict of dicts such as its `to_dict` gives."""
    if is_a(matrix, FRAME):
        return list(matrix.index), list(matrix.columns)
    if isinstance(matrix, Mapping) and all(isinstance(row, Mapping) for row in matrix.values()):
        top = list(next(iter(matrix.values()), ()))
        if all(len(row) == len(top) and list(row) == top for row in matrix.values()):
            return list(matrix), top
    return [], []


def _margins(left: list[Any], top: list[Any], states: Sequence[Any]) -> list[Any]:
    """The names of a last row and column of totals. `crosstab` has ("All", "") in an index of two levels."""
    lasts = (side[-1] for side in (left, top) if side[1:] and isinstance(side[-1], (str, tuple)))
    named = (label for label in lasts if matrix_tables.MARGINS.fullmatch("".join(map(str, label))))
    return [label for label in named if label not in (*left[:-1], *top[:-1], *states)]


def _without(matrix: Any, names: list[Any]) -> Any:
    if is_a(matrix, FRAME):
        return matrix.loc[~matrix.index.isin(names), ~matrix.columns.isin(names)]
    rows = ((state, row) for state, row in matrix.items() if state not in names)
    return {state: {other: row[other] for other in row if other not in names} for state, row in rows}


def _refuse_names(matrix: Any, states: list[State] | None) -> None:
    """The grammar would make a formula of any heading, and a matrix of a short edge list."""
    index, headings = _sides(matrix)
    columns: list[Any] = []
    if is_a(matrix, FRAME) and not matrix.columns.name:  # a pivot names its axes, and holds only chances
        columns = [each for at, (_, each) in enumerate(matrix.items()) if at < 5 or each.dtype.kind == "O"]
    elif isinstance(matrix, Mapping):  # to_dict() gives {heading: {number of the row: cell}}
        if headings == list(range(len(headings))) and all(isinstance(name, str) for name in index):
            index, headings, columns = headings, index, [matrix[name].values() for name in index]
    elif is_list(matrix) or (is_a(matrix, ARRAY) and matrix.ndim == 2 and matrix.dtype.kind in "OUT"):
        columns = list(zip(*filter(is_list, matrix), strict=False))
        columns = columns if any(isinstance(cell, str) for cell in chain(*columns)) else []
    rows = [list(map(_cell_text, row)) for row in zip(*columns, strict=True)]
    if rows and _may_hold_names(rows, index, headings, states or []):
        raise _SOURCE.error(None, _NAMES_IN_CELLS) from None


def _may_hold_names(rows: list[list[str]], index: list[Any], headings: list[Any], states: list[Any]) -> bool:
    left, top = list(map(str, index)), list(map(str, headings))
    if set(left) == set(top) and headings != list(range(len(top))):
        return False
    words = matrix_tables.bare_words(texts := set(chain.from_iterable(rows)))
    if len(states) >= len(top or rows[0]):
        return not words.isdisjoint(states)
    corner, *first = rows[0]
    is_repeated = len(set(first)) == len(first) > 1 and set(first) == {row[0] for row in rows[1:]}
    has_line = any(map(is_number, texts)) and matrix_tables.has_line_of(words, rows)
    if has_line or (is_repeated and corner in ("", *words)):
        return True
    if not top:
        return bool(words) and (len(rows) != len(rows[0]) or _could_be_moves(rows))
    if len({"from", "to", "probability", "weight"}.intersection(map(loose_role_of, top))) > 1:
        return set(left).isdisjoint(top)
    has_own_index = not is_number(top[0]) and {row[0] for row in rows} <= set(top)
    is_misfit = len(left) != len(top) and (has_own_index or not matrix_tables.are_related(left, top))
    return all(isinstance(label, Integral) for label in index) and (is_misfit or _could_be_moves(rows))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell.strip()
    if cell is None or (_is_float(cell) and cell != cell):
        return ""
    text = mention(cell).removesuffix(".0")
    return text if is_number(text) else "?"  # a symbol of SymPy's is no word


def _could_be_moves(rows: list[list[str]]) -> bool:
    """n moves that hang together have at most n + 1 states, and none has the weight 0."""
    ends, size = {cell for row in rows for cell in row[:2]}, len(rows[0])
    if size not in (3, 4) or not all(cell.lstrip("-").isdigit() or is_words(cell) for cell in ends):
        return False
    has_weights = all(is_number(row[2]) and row[2] != "0" for row in rows)
    return len(rows) > size or (has_weights and len(ends) <= len(rows) + 1)


def _fill(draft: MatrixDraft, matrix: Any, states: list[State] | None) -> None:
    if is_a(matrix, _GRAPH):
        _fill_from_graph(draft, matrix, states)
    elif is_a(matrix, FRAME):
        _fill_from_frame(draft, matrix, states)
    elif is_a(matrix, ARRAY, *SPARSE):
        _number_states(draft, matrix.shape, states)
        _set_moves(draft, *draft.moves_in(matrix.T if draft.options.by_columns else matrix))
    elif is_a(matrix, SYMPY_MATRIX):
        _number_states(draft, matrix.shape, states)
        for (row, column), value in sorted(matrix.todok().items(), key=lambda entry: entry[0]):
            draft.add_entry(row, column, value)
    elif isinstance(matrix, Mapping):
        _fill_from_dicts(draft, matrix, states)
    elif is_list(matrix):
        _fill_from_lists(draft, matrix, states)
    else:
        raise InputError(f"expected a matrix, a dict of dicts or a graph, not {a_type(matrix)}")


def _set_moves(draft: MatrixDraft, origins: Any, targets: Any, texts: Any) -> None:
    import numpy as np

    from exactprob.base.arrays import indices

    starts = np.flatnonzero(np.diff(origins, prepend=-1))
    draft.run_choices, draft.run_starts, draft.run_lines = map(indices, (origins[starts], starts, 0 * starts))
    draft.targets, draft.chances = indices(targets), texts.tolist()


def _number_states(draft: MatrixDraft, shape: Sequence[int], states: list[State] | None) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise InputError(f"the matrix must be square, but its shape is {tuple(shape)}")
    draft.set_states(counted(shape[0], states, "state"))


def _fill_from_lists(draft: MatrixDraft, matrix: Any, states: list[State] | None) -> None:
    _number_states(draft, (len(matrix), len(matrix)), states)
    for row, values in enumerate(matrix):
        if not (is_row := is_list(values)) or len(values) != len(matrix):
            found = f"has {amount_of(len(values), 'entry', 'entries')}" if is_row else f"is {a_type(values)}"
            raise InputError(f"the matrix must be square, but row {row} of its {len(matrix):,} {found}")
        for column, value in enumerate(values):
            draft.add_entry(row, column, value)


def _fill_from_dicts(draft: MatrixDraft, matrix: Mapping[Any, Any], states: list[State] | None) -> None:
    for state, row in matrix.items():
        if row is not None and not isinstance(row, Mapping) and not is_a(row, SERIES):
            cause = f"must be a dict of next states and chances, not {a_type(row)}"
            raise InputError(f"the row of {mention(state)} {cause}")
    rows = {state: {} if row is None else dict(row.items()) for state, row in matrix.items()}
    inner = [state for row in rows.values() for state in row]
    origins, targets = (inner, rows) if draft.options.by_columns else (rows, inner)
    numbers = draft.name_states(origins, targets, states)
    for state, row in rows.items():
        for other, value in row.items():
            draft.add_entry(numbers[state], numbers[other], value)


def _fill_from_frame(draft: MatrixDraft, frame: Any, states: list[State] | None) -> None:
    import numpy as np

    left, top = given_names(frame.index, "the index"), given_names(frame.columns, "the columns")
    if left and top and set(left) != set(top):
        texts = [list(map(str, side)) for side in (left, top)]
        pairing = matrix_tables.paired(*texts)
        labels = dict(zip(texts[1] + texts[0], top + left, strict=True))
        if len(set(pairing.top)) == len(top):  # else two columns would pass for one
            left, top = ([labels.get(name, name) for name in side] for side in (pairing.left, pairing.top))
        if pairing.is_by_columns:
            draft.options = replace(draft.options, by_columns=True)
    origins, targets = (top, left) if draft.options.by_columns else (left, top)
    numbers = draft.name_states(origins, targets, states)
    is_uniform = len(set(frame.dtypes)) == 1  # else large integers would pass through floats
    values = (frame if is_uniform else frame.astype(object)).to_numpy(copy=True)
    values[np.asarray(frame.isna(), bool)] = 0  # a gap, as a pivot leaves
    sources, ends = (np.array([numbers[name] for name in side], int) for side in (origins, targets))
    rows, columns, texts = draft.moves_in(values.T if draft.options.by_columns else values, sources)
    _set_moves(draft, rows, ends[columns], texts)


def _edge_key(graph: Any) -> str:
    return "probability" if any("probability" in data for *_, data in graph.edges(data=True)) else "weight"


def _fill_from_graph(draft: MatrixDraft, graph: Any, states: list[State] | None) -> None:
    movers = [node for node in graph.nodes if graph[node]]
    numbers, key = draft.name_states(movers, graph.nodes, states or list(graph.nodes)), _edge_key(graph)
    for origin, target, data in graph.edges(data=True):
        if key not in data:
            raise InputError(f'the edge from {mention(origin)} to {mention(target)} has no "{key}"')
        draft.add_entry(numbers[origin], numbers[target], data[key])
        if not graph.is_directed() and origin != target:
            draft.add_entry(numbers[target], numbers[origin], data[key])
