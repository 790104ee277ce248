"""The totals of a frame or a dict of dicts, as `crosstab(margins=True)` adds them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from exactprob.formats.tables.matrix_layouts import MARGINS, TOTALS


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
