"""A draft that is filled with Python values, so that floats follow the files' rule for decimals."""

import math
import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.inputs import read_exact
from exactprob.errors import InputError, LimitError
from exactprob.formats.drafts.draft import Draft, Place
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source
from exactprob.model.states import State, is_hashable, state_name
from exactprob.model.written_chances import key_of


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
