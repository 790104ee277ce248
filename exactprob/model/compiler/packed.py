"""States as rows of integers, which become Python objects only when they are asked for."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from exactprob.arrays import Array
from exactprob.model.compiler import kernel
from exactprob.model.compiler.path import LARGE
from exactprob.model.compiler.shapes import SHAPE_BITS, Shape, Shapes, foreign_kin, join
from exactprob.model.states import IndexedStates, State

_NARROW = 1 << 31
_DECODED_AT_ONCE = 1 << 15


class RowSet:
    """Distinct rows, numbered as they come. The hash table is made when it is needed."""

    def __init__(self, width: int, is_narrow: bool = False) -> None:
        self.rows: Array = np.zeros((0, width), np.int32 if is_narrow else np.int64)
        self.count = 0
        self._table: Array | None = None

    def __getstate__(self) -> dict[str, object]:
        return {"rows": self.rows[: self.count], "count": self.count, "_table": None}

    @property
    def bound(self) -> int:
        """Every field is smaller in size."""
        return _NARROW if self.rows.dtype == np.int32 else LARGE

    @property
    def table(self) -> Array:
        if self._table is None:
            self._table = np.zeros(1 << (2 * len(self.rows) + 1).bit_length(), np.uint32)
            kernel.index_rows(self.rows, self.count, self._table)
        return self._table

    def reserve(self, count: int = 0, width: int = 0, longest: int = 0) -> None:
        """Make room for so many rows of such fields."""
        old = self.rows
        if count > len(old) or width > old.shape[1] or longest >= self.bound:
            bits = max(count, 1 << 12).bit_length() + (count < 1 << 20)
            size = len(old) if count <= len(old) else (1 << bits) - 1
            self._table = None
            self.rows = np.zeros(
                (size, max(width, old.shape[1])), old.dtype if longest < self.bound else np.int64
            )
            self.rows[: self.count, : old.shape[1]] = old[: self.count]

    def number(self, row: Sequence[int], *, is_added: bool = True) -> int:
        """Negative for a row that is missing and not added."""
        if is_added:
            self.reserve(self.count + 1, len(row), max(map(abs, row)))
        elif len(row) > self.rows.shape[1]:
            return -1
        key = np.zeros(self.rows.shape[1], np.int64)
        key[: len(row)] = row
        number: int = kernel.number_row(
            key, self.rows, self.table, self.count if is_added else len(self.rows)
        )
        self.count += number == self.count
        return number

    def close(self) -> None:
        """No more rows will come."""
        self.rows, self._table = self.rows[: self.count], None


class PackedStates(IndexedStates):
    def __init__(self, shapes: Shapes, rows: list[tuple[int, ...]]) -> None:
        """From distinct states that `shapes` has packed."""
        self.shapes, self.set = shapes, RowSet(1, is_narrow=True)
        width = shapes.most_fields + 1
        padded = (row + (0,) * (width - len(row)) for row in rows)
        matrix = np.fromiter(chain.from_iterable(padded), np.int64).reshape(-1, width)
        self.set.reserve(len(rows), width, int(np.abs(matrix).max()))
        self.set.rows[: len(rows)], self.set.count = matrix, len(rows)

    def __len__(self) -> int:
        return self.set.count

    def __getitem__(self, index: Any) -> Any:
        rows = self.set.rows[: self.set.count][index]
        if rows.ndim == 2:
            return list(self.decoded(rows))
        tag, *fields = rows.tolist()
        return join(self.shapes.of(tag), iter(fields))

    def __iter__(self) -> Iterator[State]:
        return chain.from_iterable(
            self[at : at + _DECODED_AT_ONCE] for at in range(0, len(self), _DECODED_AT_ONCE)
        )

    def find(self, state: State) -> int | None:
        row: list[Any] = [0]
        kin = self.shapes.kins.get(foreign_kin(state, row))
        if kin is None:
            return None
        number = self.set.number([kin << SHAPE_BITS, *row[1:]], is_added=False)
        return number if number >= 0 else None

    def take(self, numbers: Sequence[int]) -> Iterator[State]:
        parts = (numbers[at : at + _DECODED_AT_ONCE] for at in range(0, len(numbers), _DECODED_AT_ONCE))
        return chain.from_iterable(self[np.asarray(part)] for part in parts)

    def mapped(self, *arguments: Any, **options: Any) -> Any:
        """As `mapping.mapped`, for callers that must not load it before they meet packed states."""
        from exactprob.model.compiler.mapping import mapped

        return mapped(self, *arguments, **options)

    def add(self, state: State) -> int:
        return self.set.number(self.shapes.packed(state))

    def decoded(self, rows: Array) -> Iterator[State]:
        tags = rows[:, 0]
        by_tag = {
            tag: _column(self.shapes.of(tag), iter(rows[tags == tag].T[1:]))
            for tag in np.unique(tags).tolist()
        }
        return map(next, map(by_tag.__getitem__, tags.tolist()))


def _column(shape: Shape, fields: Iterator[Array]) -> Iterator[Any]:
    """`join` for many rows at once."""
    if shape is int or shape is bool:
        values: list[int] = next(fields).astype(shape).tolist()
        return iter(values)
    if type(shape) is not tuple:
        return repeat(shape)
    items = zip(*[_column(each, fields) for each in shape[1:]], strict=False) if shape[1:] else repeat(())
    return items if shape[0] is tuple else map(partial(tuple.__new__, shape[0]), items)
