"""Matrices and graphs that a Python program hands over, as moves of a draft."""

import sys
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Rational, Real
from typing import Any

from exactprob.base.errors import InputError, LimitError, a_type, amount_of, quoted, warn
from exactprob.formats.building import FALLBACK, Loaded, Read, Reading, best_reading, build, with_tried_advice
from exactprob.formats.drafts import Draft, Place, is_number, is_placeholder, is_words, note_lookalikes
from exactprob.formats.edge_lists import loose_role_of, names_both_ends
from exactprob.formats.matrix_tables import MARGINS, NAME, STATE_OR_TOTALS, TOTALS, are_related, paired
from exactprob.formats.sources import ReadOptions, Source, mending_of, normal
from exactprob.model.model import Model, check_row
from exactprob.model.states import State, is_hashable, mention, state_name, suggestion
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.parsing import key_of, read_exact

ARRAY, FRAME, SERIES = "numpy.ndarray", "pandas.DataFrame", "pandas.Series"
SPARSE = "scipy.sparse.sparray", "scipy.sparse.spmatrix"
SYMPY_MATRIX, _GRAPH = "sympy.MatrixBase", "networkx.Graph"

_SOURCE = Source("the matrix", "")
_BLANKS = ("", "None", "nan")
_WAYS_TO_NAME = (
    "give names as states=[...] or as a frame's index (index_col=0 in read_csv), "
    "an edge list as {from: {to: chance}}, and symbols as SymPy's"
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
    read: Read, options: ReadOptions, start: Any, place: str, are_texts: bool = False
) -> Model:
    model, notes = with_tried_advice(read, options)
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
    if any(_is_float(chance) and chance for _, chance in given):
        given = _mended(model, [pair for pair in given if pair[1] != 0], place)
    chances: dict[int, Exact] = {}
    for number, chance in given:
        chances[number] = simplest(chances.get(number, 0) + (read_exact(chance) if chance != 0 else 0))
    check_row(list(chances.values()), "the chances of the start")
    starts = [{state: chance for state, chance in chances.items() if chance}]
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

    def set_start(self, chances: Mapping[int, Any]) -> None:
        for state, chance in chances.items():
            text = self.start_chances[state] = self.text_of(chance, state)
            self.chance_places.setdefault(text, Place(text, self.source, None, state))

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
        texts = np.array(list(map(self.text_of, distinct, owners.tolist())), object)
        for text, state in zip(texts, owners.tolist(), strict=True):
            if text not in self.chance_places:
                self.chance_places[text] = Place(text, self.source, None, state)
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


def _mended(model: Model, given: list[tuple[int, Any]], place: str) -> list[tuple[int, Exact]]:
    """Floats are read as in a row of a matrix."""
    draft = MatrixDraft(Source(place, ""), ReadOptions(has_flags=False))
    draft.set_states([model.states[number] for number, _ in given])
    draft.set_start({position: chance for position, (_, chance) in enumerate(given)})
    mended, notes = build(draft)
    for note in notes:
        warn(note)
    return [(given[position][0], chance) for position, chance in mended.starts[0].items()]


def _read(matrix: Any, states: list[State] | None, options: ReadOptions) -> Loaded:
    drafts: list[MatrixDraft] = []

    def drafted(content: Any, as_weights: bool = False) -> MatrixDraft:
        drafts.append(draft := MatrixDraft(_SOURCE, options))
        draft.kind = "weights" if as_weights else "matrix"
        _fill(draft, content, states)
        return draft

    readings, skipped = [Reading(None, partial(drafted, matrix))], []
    if is_a(matrix, _GRAPH) and _edge_key(matrix) == "weight":  # weights that are chances may be rounded ones
        readings.insert(0, Reading(None, partial(drafted, matrix, True), FALLBACK))
    row, column, rest = _margins(matrix, states or ())
    if name := row or column:
        without = Reading(None, partial(drafted, rest), FALLBACK)
        is_sure = not (row and column) and TOTALS.fullmatch(name)
        if is_sure or not (row if options.by_columns else column):  # no sum refutes a state that none enters
            readings = [without]
            skipped = [] if is_sure else [f"the matrix: skipped {quoted(name)} as totals"]
        elif options.mending == "normalize":
            raise _SOURCE.error(None, f"{quoted(name)} {STATE_OR_TOTALS}")
        else:
            readings.insert(0, without)
    if options.mending == "normalize":  # no sum will tell names from symbols
        _refuse_names(matrix, states)
    try:
        model, notes = best_reading(_SOURCE, readings)
    except InputError:
        _refuse_names(matrix, states)
        raise
    return Loaded(replace(model, states=drafts[-1].states), skipped + notes)


def _sides(matrix: Any) -> tuple[list[Any], list[Any]]:
    """The outer and inner names of a frame, or of a dict of dicts such as its `to_dict` gives."""
    if is_a(matrix, FRAME):
        return list(matrix.index), list(matrix.columns)
    if isinstance(matrix, Mapping) and all(isinstance(row, Mapping) for row in matrix.values()):
        top = list(next(iter(matrix.values()), ()))
        if all(len(row) == len(top) and list(row) == top for row in matrix.values()):
            return list(matrix), top
    return [], []


def _margins(matrix: Any, states: Sequence[Any]) -> tuple[str | None, str | None, Any]:
    """The names of a last row and column of totals, as `crosstab` adds them, and the matrix without."""

    def margin(side: list[Any]) -> str | None:
        label = side[-1] if len(side) > 1 and side[-1] not in states else None
        if isinstance(label, tuple) and set(label[1:]) == {""}:  # of an index with several levels
            label = label[0]
        return label if isinstance(label, str) and MARGINS.fullmatch(label) else None

    left, top = _sides(matrix)
    row, column = margin(left), margin(top)
    if not (row and column) and not ((row and left[-1] not in top) or (column and top[-1] not in left)):
        return None, None, matrix  # a name on both sides is a state, if it is not the last of both
    left, top = left[: -1 if row else None], top[: -1 if column else None]
    if is_a(matrix, FRAME):
        return row, column, matrix.iloc[: len(left), : len(top)]
    return row, column, {state: {other: matrix[state][other] for other in top} for state in left}


def _refuse_names(matrix: Any, states: list[State] | None) -> None:
    """The grammar would make a formula of any heading, and of the states of an edge list."""
    left, top = _sides(matrix)
    name = None
    if isinstance(matrix, Mapping):  # to_dict() gives {heading: {number of the row: cell}}
        if top and top == list(range(len(top))) and all(isinstance(heading, str) for heading in left):
            name = _name_in_frame(top, left, [list(matrix[heading].values()) for heading in left], states)
    elif left and top:
        columns = [
            [1] * len(left) if place > 2 and column.dtype.kind in "biuf" else column.tolist()
            for place, (_, column) in enumerate(matrix.items())
        ]
        name = _name_in_frame(left, top, columns, states)
    elif matrix.ndim and matrix.dtype.kind in "OUT" if is_a(matrix, ARRAY) else isinstance(matrix, Sequence):
        rows = [list(row) if is_list(row) else [] for row in matrix]
        if rows and all(rows):
            name = _name_in_cells([list(column) for column in zip(*rows, strict=False)], states)
    if name is not None:
        cause = f"its cells hold names, such as {quoted(str(name))}, where chances should be"
        raise _SOURCE.error(None, f"{cause}; {_WAYS_TO_NAME}") from None


def _name_in_frame(index: list[Any], headings: list[Any], columns: list[list[Any]], states: Any) -> Any:
    left, top, first = (list(map(str, side)) for side in (index, headings, columns[0]))
    if set(left) == set(top) and headings != list(range(len(top))):
        return None
    roles = set(map(loose_role_of, top))
    if "to" in roles and roles & {"probability", "weight"} and set(left).isdisjoint(top):
        return first[0]  # an edge list whose index is the column "from"
    if not all(isinstance(label, Integral) for label in index):
        if len(left) == len(top) and not are_related(left, top):
            return _name_in_cells(columns, None)
        # The targets of an edge list are bare words among numbers, under a heading that is no state.
        texts = [list(map(str, column)) for column in columns]
        words = (column[0] for column in texts if all(map(is_words, column)))
        has_numbers = any(is_number(cell) for column in texts for cell in column)
        return next(words, None) if has_numbers and set(left).isdisjoint(top) else None
    is_repeated = len(set(first).intersection(top[1:])) == len(first) > 1 and not is_number(top[0])
    if is_repeated or (len(top) > 2 and names_both_ends(top)):
        return first[0]
    if (name := _name_in_cells(columns, None)) is None and not set(headings) <= set(states or ()):
        if len(left) != len(top):  # a frame without headings has 0, 1, ...
            is_bare = len(left) > len(top) > 2 and headings + index == [*range(len(top)), *range(len(left))]
            is_edges = is_bare or not are_related(left, top)
        else:  # n moves that hang together have at most n + 1 states, and none has the weight 0
            ends = {str(cell).removesuffix(".0") for column in columns[:2] for cell in column}
            is_edges = len(top) in (3, 4) and set(left).isdisjoint(top) and 0 not in columns[2]
            is_edges = is_edges and len(ends) <= len(left) + 1 and all(map(str.isdigit, ends))
        if is_edges:
            raise _SOURCE.error(None, f"its rows may be the moves of an edge list; {_WAYS_TO_NAME}") from None
    return name


def _name_in_cells(columns: list[list[Any]], states: list[State] | None) -> Any:
    """Bare words are names if they fill the first row or a column, or if the cells are not square."""
    top, left = [str(column[0]) for column in columns], list(map(str, columns[0]))
    texts = {cell for column in columns for cell in column if isinstance(cell, str)}
    words = {text for text in texts if is_words(text.strip()) and not is_placeholder(text)}
    symbols = {name for text in texts - words if not text.isalnum() for name in NAME.findall(text)}
    words = {word for word in words if not symbols.issuperset(NAME.findall(word))}  # 1-p makes p a symbol
    is_blank = top[0].strip() in _BLANKS
    is_repeated = len(set(top[1:])) == len(top) - 1 > 1 and set(top[1:]) == set(left[1:])
    if is_repeated and (is_blank or (top[0] in words and len(top[0]) > 2)) and "/" not in "".join(top[1:]):
        return top[1]
    if not words or len(top) != len(left):
        return min(words, default=None)
    if states and len(states) == len(top) and words.isdisjoint(states):
        return None  # the states have other names
    lines = [top, *(list(map(str, column)) for column in columns)]
    if not is_blank and not any(is_number(cell) for line in lines for cell in line):
        return None
    for line in lines:
        if len(line) > 1 and words.issuperset(line[line[0].strip() in _BLANKS :]):
            return line[-1]
    # An edge list may mix numbered states with named ones.
    has_weights = len(top) in (3, 4) and all(is_number(cell) and cell != "0" for cell in lines[3])
    return next((cell for cell in lines[2] if cell in words and len(cell) > 2), None) if has_weights else None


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
    if states is not None and len(states) != shape[0]:
        found = f"states has {amount_of(len(states), 'name')}"
        raise InputError(f"the matrix has {amount_of(shape[0], 'row')}, but {found}")
    draft.set_states(range(shape[0]) if states is None else states)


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
    numbers = _place_states(draft, origins, targets, states)
    for state, row in rows.items():
        for other, value in row.items():
            draft.add_entry(numbers[state], numbers[other], value)


def _fill_from_frame(draft: MatrixDraft, frame: Any, states: list[State] | None) -> None:
    import numpy as np

    left, top = given_names(frame.index, "the index"), given_names(frame.columns, "the columns")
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
    is_uniform = len(set(frame.dtypes)) == 1  # else large integers would pass through floats
    values = (frame if is_uniform else frame.astype(object)).to_numpy(copy=True)
    values[np.asarray(frame.isna(), bool)] = 0  # a gap, as a pivot leaves
    sources, ends = (np.array([numbers[name] for name in side], int) for side in (origins, targets))
    rows, columns, texts = draft.moves_in(values.T if draft.options.by_columns else values, sources)
    _set_moves(draft, rows, ends[columns], texts)


def _edge_key(graph: Any) -> str:
    return "probability" if any("probability" in data for *_, data in graph.edges(data=True)) else "weight"


def _fill_from_graph(draft: MatrixDraft, graph: Any, states: list[State] | None) -> None:
    numbers, key = _place_states(draft, graph.nodes, (), states), _edge_key(graph)
    check_endings(draft, (node for node in graph.nodes if not graph[node]), numbers)
    for origin, target, data in graph.edges(data=True):
        if key not in data:
            raise InputError(f'the edge from {mention(origin)} to {mention(target)} has no "{key}"')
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
            raise InputError(f"the matrix has the state {mention(state)}, which is not among those named")
    check_endings(draft, named[len(set(origins)) :], numbers)
    return numbers


def check_endings(draft: MatrixDraft, rowless: Iterable[State], numbers: Mapping[State, int]) -> None:
    """A mistyped name would pass for an ending."""
    note_lookalikes(draft, (numbers[state] for state in rowless if isinstance(state, str)))
