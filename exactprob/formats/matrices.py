"""Matrices and graphs that a Python program hands over. Their libraries are recognised, never imported."""

import math
import numbers
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

from exactprob.base.errors import InputError, LimitError, a_type, amount_of, quoted, warn
from exactprob.formats.building import FALLBACK, Loaded, Reading, best_reading, build, with_tried_advice
from exactprob.formats.cells import is_number, is_words
from exactprob.formats.drafts import Draft, Place, is_placeholder, note_lookalikes
from exactprob.formats.edge_lists import names_both_ends
from exactprob.formats.matrix_tables import MARGINS, STATE_OR_TOTALS, TOTALS, are_related, paired
from exactprob.formats.sources import ReadOptions, Source, mending_of
from exactprob.model.model import Distribution, Model, check_row
from exactprob.model.states import State, is_hashable, mention, state_name, suggestion
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.parsing import key_of, read_exact

# A draft that is filled with Python values, so that floats follow the files' rule for decimals.


class MatrixDraft(Draft):
    """Entries are given by row and column, and turned round here if the matrix is by columns.

    In a game, set `choice` before each matrix. A state gets that choice unless its row holds only zeros, or
    is among the `lacking`.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        super().__init__(source, options)
        self.states: Sequence[State] = ()
        self.choice: str | None = None
        self.choices: dict[tuple[int, str], int] = {}
        self.lacking: set[int] = set()
        self._texts: dict[Hashable, str] = {}
        self._amounts: dict[Hashable, str] = {}

    def choice_of(self, state: int) -> int:
        """The number of the state's present choice, which is added if it is new."""
        if self.choice is None:
            return state
        if (state, self.choice) not in self.choices:
            self.choices[state, self.choice] = self.add_choice(state, self.choice)
        return self.choices[state, self.choice]

    def reward_text(self, value: Any, state: int) -> str:
        """Enter a reward. A float is read as typed, since no sum shows that it was rounded."""
        key = key_of(value)
        if is_hashable(key) and key in self._amounts:
            return self._amounts[key]
        try:
            if is_float(value) and not math.isfinite(value):
                raise InputError(f"the reward is {float(value)}, which is no finite number")
            text = self._amounts[key] = self._exact_text(str(value) if is_float(value) else value)
        except (InputError, LimitError) as error:
            raise self.placed(Place("", self.source, None, state), error) from None
        return self.amount(text, state, None)

    def set_states(self, states: Sequence[State]) -> None:
        self.check_size(len(states))
        self.states = list(states)
        self.rename(list(map(str if isinstance(states, range) else state_name, states)))

    def set_start(self, chances: Mapping[int, Any]) -> None:
        for state, chance in chances.items():
            text = self.start_chances[state] = self.chance_text(chance, state)
            self.chance_places.setdefault(text, Place(text, self.source, None, state))

    def add_entry(self, row: int, column: int, value: Any) -> None:
        origin, target = (column, row) if self.options.by_columns else (row, column)
        if origin not in self.lacking and (text := self.chance_text(value, origin)) not in ("0", "0.0"):
            self.add_move(self.choice_of(origin), target, text)

    def add_frame(self, frame: Any, rows: list[int], columns: list[int]) -> None:
        """A gap, as a pivot leaves, is a chance of 0."""
        import numpy as np

        is_uniform = len(set(frame.dtypes)) == 1  # else large integers would pass through floats
        values = frame.to_numpy(copy=True) if is_uniform else frame.astype(object).to_numpy(copy=True)
        values[np.asarray(frame.isna(), bool)] = 0
        self.add_array(values, np.array(rows), np.array(columns))

    def add_array(self, matrix: Any, row_states: Any, column_states: Any) -> None:
        """From NumPy or SciPy, with no work for the zeros of a sparse matrix and little for each entry."""
        import numpy as np

        if hasattr(matrix, "tocoo"):
            entries = matrix.tocoo()  # repeated entries stay apart, so that they are added exactly
            rows, columns, values = entries.row, entries.col, entries.data
        else:
            dense = np.asarray(matrix.filled(0) if hasattr(matrix, "filled") else matrix)
            rows, columns = np.nonzero(dense if dense.dtype.kind in "biuf" else np.ones(dense.shape, bool))
            values = dense[rows, columns]
        self.check_size(len(self.states), len(self.targets) + len(values))
        if row_states is not None:
            rows, columns = row_states[rows], column_states[columns]
        if values.dtype.kind not in "biuf":
            for row, column, value in zip(rows.tolist(), columns.tolist(), values.tolist(), strict=True):
                self.add_entry(row, column, value)
            return
        origins, targets = (columns, rows) if self.options.by_columns else (rows, columns)
        order = np.flatnonzero(values)  # a sparse matrix may store zeros
        order = order[~np.isin(origins[order], list(self.lacking))] if self.lacking else order
        order = order[np.argsort(origins[order], kind="stable")]
        origins, targets, values = origins[order], targets[order], values[order]
        distinct, firsts, kinds = np.unique(values, return_index=True, return_inverse=True)
        owners = origins[firsts].tolist()
        texts = [self.chance_text(value, state) for value, state in zip(distinct, owners, strict=True)]
        for text, state in zip(texts, owners, strict=True):
            self.chance_places.setdefault(text, Place(text, self.source, None, state))
        starts = np.flatnonzero(np.diff(origins, prepend=-1))
        self.run_choices.extend(map(self.choice_of, origins[starts].tolist()))
        for field, part in (
            (self.run_starts, starts + len(self.targets)),
            (self.run_lines, 0 * starts),
            (self.targets, targets),
        ):
            field.frombytes(part.astype(np.intc).tobytes())
        self.chances += np.array(texts, object)[kinds].tolist()

    def chance_text(self, value: Any, state: int) -> str:
        key = key_of(value)
        if is_hashable(key) and key in self._texts:
            return self._texts[key]
        try:
            text = self._texts[key] = self._new_text(value)
        except (InputError, LimitError) as error:
            raise self.placed(Place("", self.source, None, state), error) from None
        return text

    def _new_text(self, value: Any) -> str:
        if isinstance(value, str):
            return value.strip() or "0"
        kind = getattr(getattr(value, "dtype", None), "kind", None)
        if kind == "f" and value.dtype.itemsize == 4:
            self.has_singles = True
            return str(value)
        return repr(float(value)) if is_float(value) else self._exact_text(value)

    def _exact_text(self, value: Any) -> str:
        is_bool = getattr(getattr(value, "dtype", None), "kind", None) == "b"
        exact = read_exact(int(value) if is_bool else value)
        if not exact:
            return "0"
        # A key that no user's text equals, since SymPy's symbols must keep their assumptions.
        text = f"\0{len(self.known_values)}" if isinstance(exact, Formula) else str(exact)
        self.known_values[text] = exact
        return text


def is_float(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)


# The start that a user gives in place of a file's or a matrix's own.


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


# The totals of a frame or a dict of dicts, as `crosstab(margins=True)` adds them.


class Trimmed(NamedTuple):
    """A matrix less a last row or column that is named like totals."""

    matrix: Any
    name: str
    had_row: bool
    had_column: bool

    @property
    def is_sure(self) -> bool:
        """Whether the name stands on one side only, so that it cannot be a state."""
        return self.had_row != self.had_column and bool(TOTALS.fullmatch(self.name))


def without_margins(matrix: Any, states: Sequence[Any] | None) -> Trimmed | None:
    """The matrix less its totals, if it has any. A name in `states` is never taken for them."""
    if is_frame := hasattr(matrix, "columns") and hasattr(matrix, "iloc"):
        left, top = list(matrix.index), list(matrix.columns)
    elif isinstance(matrix, Mapping) and all(isinstance(row, Mapping) for row in matrix.values()):
        left, top = list(matrix), list(next(iter(matrix.values()), ()))
        if not all(len(row) == len(top) and list(row) == top for row in matrix.values()):
            return None  # this is no frame's to_dict()
    else:
        return None
    row, column = (_margin(side, states or ()) for side in (left, top))
    if not (row and column):  # a name on both sides is a state, if it is not the last of both
        row, column = (
            (None if left[-1:] and left[-1] in top else row),
            (None if top[-1:] and top[-1] in left else column),
        )
    if not (name := row or column):
        return None
    left, top = left[: -1 if row else None], top[: -1 if column else None]
    if is_frame:
        rest = matrix.iloc[: len(left), : len(top)]
    else:
        rest = {state: {other: matrix[state][other] for other in top} for state in left}
    return Trimmed(rest, name, bool(row), bool(column))


def _margin(side: list[Any], states: Sequence[Any]) -> str | None:
    if len(side) < 2 or side[-1] in states:
        return None
    label = side[-1]
    if isinstance(label, tuple) and set(label[1:]) == {""}:  # of an index with several levels
        label = label[0]
    return label if isinstance(label, str) and MARGINS.fullmatch(label) else None


# Telling names from symbols in a matrix from Python. The grammar would make a formula of any heading.


_NAME = re.compile(r"[^\W\d]\w*")
_LONGEST_SYMBOL = 2
_AS_EDGES = "for an edge list, give {from: {to: chance}}, or save it as CSV for read_chain"
_AS_INDEX = "make that column the index, with set_index or with index_col=0 in read_csv"
_AS_STATES = "leave the names out of the matrix, and give them as states=[...]"


class _Names(NamedTuple):
    example: Any
    advice: str
    is_sure: bool = True


def check_cells(matrix: Any, states: Sequence[Any] | None, has_sums: bool) -> None:
    """Refuse headings among the cells, and edge lists. With `has_sums`, call it only after a bad row sum."""
    if hasattr(matrix, "columns") and hasattr(matrix, "index"):
        columns = [
            column.tolist() if place == 0 or column.dtype.kind not in "biuf" else [1] * len(column)
            for place, (_, column) in enumerate(matrix.items())
        ]
        found = _in_frame(list(matrix.index), list(matrix.columns), columns)
    elif isinstance(matrix, Mapping):
        found = _in_dumped_frame(matrix)
    else:
        found = _in_rows(_rows(matrix), states)
    if found and (found.is_sure or not has_sums):
        symbols = "" if found.is_sure else "; if they are symbols, give them as SymPy's"
        cause = f"its cells hold names, such as {quoted(str(found.example))}, where chances should be"
        raise InputError(f"the matrix: {cause}; {found.advice}{symbols}") from None


def _rows(matrix: Any) -> list[list[Any]]:
    """The cells, or an empty list for a kind of matrix that cannot hold text."""
    if getattr(getattr(matrix, "dtype", None), "kind", None) in ("O", "U", "T"):
        matrix = matrix.tolist()
    if not isinstance(matrix, (list, tuple)):
        return []
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in matrix]
    are_rows = all(isinstance(row, (list, tuple)) and row for row in rows)
    return list(map(list, rows)) if are_rows else []


def _in_rows(rows: list[list[Any]], states: Sequence[Any] | None) -> _Names | None:
    if not any(isinstance(cell, str) or cell is None for row in rows for cell in row):
        return None
    columns = [list(column) for column in zip(*rows, strict=False)]
    (corner, *top), left = rows[0], columns[0][1:]
    words = _free_words(rows)
    if len(top) > 1 and names_both_ends(list(map(str, rows[0]))) and str(top[0]) not in map(str, left):
        return _Names(corner, _AS_EDGES) if _are_words(rows[0], words) else None
    if top and left and _is_corner(corner, top, left, words):
        return _Names(top[0], _AS_STATES)
    is_square = all(len(row) == len(rows) for row in rows)
    if is_square and states is not None and len(states) == len(rows) and words.isdisjoint(states):
        return None  # the states have other names
    if len(columns) > 2 and (name := _edge_end(columns, words)):
        return _Names(name, _AS_EDGES, not is_square or _is_long(name))
    if is_square and not any(_is_amount(cell) for row in rows for cell in row):
        return None
    for line in (rows[0], *columns):
        if len(line) > 1 and _are_words(line, words):
            name = max((cell for cell in line if isinstance(cell, str)), key=_is_long)
            return _Names(name, _AS_STATES, not is_square)
    return None


def _is_corner(corner: Any, top: list[Any], left: list[Any], words: set[str]) -> bool:
    """Whether the first row and column name the states, be it by numbers."""
    if not (_is_blank(corner) or (_is_word(corner, words) and _is_long(corner))):
        return False
    if _is_blank(corner) and _are_words(top + left, words):
        return True
    if not all(isinstance(cell, (str, Integral)) and not _is_blank(cell) for cell in top + left):
        return False
    names = set(map(str, top))
    return len(names) == len(top) > 1 and names == set(map(str, left)) and not any("/" in n for n in names)


def _edge_end(columns: list[list[Any]], words: set[str]) -> str | None:
    """A state's name, if the first two columns look like the ends of moves."""
    ends, chances = columns[0] + columns[1], columns[2]
    names = [cell for cell in ends if _is_word(cell, words)]
    known = set(names)
    if len(columns) > 4 or not names or any(_is_word(cell, known) for cell in chances):
        return None
    if len(names) == len(ends):
        fits = len(known) < len(names) or all(map(_is_amount, chances))
    else:  # some states are numbers
        is_whole = all(str(cell).isdigit() or _is_word(cell, known) for cell in ends)
        has_weights = all(_is_amount(cell) and str(cell) != "0" for cell in chances)
        fits = (
            is_whole and has_weights and any(_is_word(cell, known) and _is_long(cell) for cell in columns[1])
        )
    return max(names, key=_is_long) if fits else None


def _in_dumped_frame(matrix: Mapping[Any, Any]) -> _Names | None:
    """`to_dict` gives {heading: {number of the row: cell}}."""
    columns = list(matrix.values())
    if not columns or not all(isinstance(key, str) for key in matrix):
        return None
    if not all(isinstance(each, Mapping) and list(each) == list(range(len(columns[0]))) for each in columns):
        return None
    return _in_frame(list(columns[0]), list(matrix), [list(each.values()) for each in columns])


def _in_frame(index: list[Any], headings: list[Any], columns: list[list[Any]]) -> _Names | None:
    if not index or not headings:
        return None
    if index == headings == list(range(len(index))):
        return _in_rows([list(row) for row in zip(*columns, strict=True)], None)
    left, top, first = (list(map(str, side)) for side in (index, headings, columns[0]))
    words, is_numbered = _free_words(columns), all(isinstance(label, Integral) for label in index)
    if is_numbered and names_both_ends(top) and len(top) > 2:
        return _Names(first[0], _AS_EDGES)
    if set(left) == set(top) or (not is_numbered and are_related(left, top)):
        return None
    is_square = len(left) == len(top)
    if len(columns) > 2 and (name := _edge_end(columns, words)):
        return _Names(name, _AS_EDGES, not is_square or _is_long(name))
    if is_numbered and len(top) > 1:
        is_repeated = len(first) > 1 and set(first) <= set(top[1:]) and len(set(first)) == len(first)
        if (top[0] == "Unnamed: 0" and not is_square) or (is_repeated and not is_number(top[0])):
            return _Names(first[0], _AS_INDEX)
    if not is_numbered and not is_square:
        return None  # the columns are endings
    has_numbers = any(_is_amount(cell) for column in columns for cell in column)
    for column in columns:
        names = [cell for cell in column if _is_word(cell, words)]
        if names and (not is_square or (has_numbers and _are_words(column, words))):
            is_header = all(_is_word(each[0], words) for each in columns[1:]) and len(columns) > 1
            advice = "give the names as the frame's index and columns" if is_header else _AS_INDEX
            return _Names(names[0], advice, not is_square or any(map(_is_long, names)))
    return None


def _free_words(lines: list[list[Any]]) -> set[str]:
    """The texts that could be names. The p of 1-p is a symbol wherever it stands."""
    texts = {cell for line in lines for cell in line if isinstance(cell, str)}
    words = {text for text in texts if is_words(text.strip()) and not is_placeholder(text)}
    symbols = {name for text in texts - words if not text.isalnum() for name in _NAME.findall(text)}
    return {word for word in words if not symbols.issuperset(_NAME.findall(word))}


def _is_word(cell: Any, words: set[str]) -> bool:
    return isinstance(cell, str) and cell in words


def _are_words(line: list[Any], words: set[str]) -> bool:
    """Whether the line holds names, except perhaps in its first cell, the corner."""
    return all(_is_word(cell, words) for cell in (line[1:] if _is_blank(line[0]) and line[2:] else line))


def _is_long(word: str) -> bool:
    return any(len(name) > _LONGEST_SYMBOL for name in _NAME.findall(word))


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, (str, float)) and str(cell).strip() in ("", "nan"))


def _is_amount(cell: Any) -> bool:
    return is_number(cell) if isinstance(cell, str) else hasattr(cell, "__float__")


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
