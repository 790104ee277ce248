"""Square tables of chances, with state names along the top, the left, both or neither."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exactprob.errors import quoted
from exactprob.formats.readers.draft import Draft
from exactprob.formats.readers.lookalikes import likeness
from exactprob.formats.readers.records import Record, is_rule, width
from exactprob.formats.spreadsheet_names import cell_to_name

_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,/%eE+\s-]*")
_TOTALS = re.compile(r"(row |column |grand )?(totals?|sum):?", re.IGNORECASE)
_REMARKS = re.compile(r"(note|remark|comment|description)s?", re.IGNORECASE)
_MOST_TITLE_ROWS = 20


class Layout(NamedTuple):
    """One way to see a table as a matrix. `rows` holds no names, and `origins[i]` owns `rows[i]`."""

    description: str
    origins: Sequence[str]
    targets: Sequence[str]
    rows: Sequence[Record]
    top_line: int | None = None


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def fill_matrix(draft: Draft, layout: Layout) -> None:
    draft.kind = "matrix"
    origins = [draft.state(cell_to_name(name)) for name in layout.origins]
    if len(draft.names) < len(origins):
        raise draft.source.error(None, "two states of the matrix have the same name")
    targets = _columns(draft, layout)
    for state, (line, cells) in zip(origins, layout.rows, strict=True):
        if width(cells) > len(targets) or (len(cells) < len(targets) and not any(cells)):
            cause = f"the row of {quoted(draft.names[state])} has {width(cells)} chances, not {len(targets)}"
            raise draft.source.error(line, cause)
        for target, cell in zip(targets, cells, strict=False):
            if cell not in ("", "0"):
                draft.add_move(state, target, cell, line)


def _columns(draft: Draft, layout: Layout) -> list[int]:
    """The state of each column. Headings may be in another case than the names on the left."""
    numbers = draft.numbers
    alike = {likeness(name): state for name, state in numbers.items()}
    if len(alike) < len(numbers):
        alike = {}
    targets = []
    for name in map(cell_to_name, layout.targets):
        if (target := numbers.get(name, alike.get(likeness(name)))) is None:
            cause = f"the matrix has a column for {quoted(name)}, but no row; an ending needs an empty row"
            raise draft.source.error(layout.top_line, cause)
        targets.append(target)
    if lacking := set(numbers.values()).difference(targets):
        cause = f"the matrix has a row for {quoted(draft.names[min(lacking)])}, but no column"
        raise draft.source.error(layout.rows[min(lacking)][0], cause)
    if len(targets) > len(numbers):
        raise draft.source.error(layout.top_line, "two columns of the matrix have the same name")
    return targets


def named_on_both_sides(records: list[Record], nearly: bool = False) -> Layout | None:
    """The layout in which some record names the states of the records below it.

    With `nearly` it need only name half of them, so that the fault can be shown.
    """
    rows = [record for record in records if any(record[1]) and not is_rule(record[1])]
    if len(rows) < 2:
        return None
    last = max(width(cells) for _, cells in rows) - 1
    if width(rows[0][1]) == last and _are_names_alone(rows[0][1][:last]):
        right = [cells[last] if last < len(cells) else "" for _, cells in rows]
        if sorted(right[1:]) == sorted(rows[0][1][:last]):  # the names are on the right
            rows = [(line, [name, *cells[:last]]) for name, (line, cells) in zip(right, rows, strict=True)]
    for layout, corner in _headed_layouts(rows):
        top, left = (set(map(likeness, names)) for names in (layout.targets, layout.origins))
        are_names = _are_names_alone(list(layout.targets))
        if nearly:
            fits = (
                are_names
                and len(left) == len(layout.origins)
                and 2 * len(top & left) >= len(top | left) - 1 > 0
            )
        else:
            fits = (
                top == left
                and len(layout.targets) == len(layout.origins)
                and (are_names or not is_number(corner))
            )
        if fits:
            return layout
    return None


def without_totals(layout: Layout) -> Layout | None:
    """The layout less its last row and column, if both are named like totals."""
    if len(layout.origins) < 2 or not all(
        _TOTALS.fullmatch(names[-1]) for names in (layout.origins, layout.targets)
    ):
        return None
    rows = [(line, cells[: len(layout.targets) - 1]) for line, cells in layout.rows[:-1]]
    return Layout("a matrix with totals", layout.origins[:-1], layout.targets[:-1], rows, layout.top_line)


def _headed_layouts(rows: list[Record]) -> Iterator[tuple[Layout, str]]:
    """Each way to take one of the first rows for the headings, with the cell in its corner."""
    margin = min(next(place for place, cell in enumerate(cells) if cell) for _, cells in rows[-2:])
    left = [cells[margin] if margin < len(cells) else "" for _, cells in rows]
    for position, (top_line, cells) in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        for first in (margin + 1, margin):  # R leaves out the corner
            top = cells[first : width(cells)]
            origins = left[position + 1 :]
            if _TOTALS.fullmatch(origins[-1]) and origins[-1] not in top:
                origins.pop()
            size = len(top)
            while (
                top and top[-1] not in origins and (_TOTALS.fullmatch(top[-1]) or _REMARKS.fullmatch(top[-1]))
            ):
                top.pop()
            if _are_names(top) and all(origins):
                end = margin + 1 + len(top) if len(top) < size else None
                below = rows[position + 1 : position + 1 + len(origins)]
                chances = [(line, row[margin + 1 : end]) for line, row in below]
                corner = left[position] if first > margin else ""
                yield Layout("a matrix with state names", origins, top, chances, top_line), corner


def other_layouts(records: list[Record]) -> Iterator[Layout]:
    """Every layout with names on at most one side that fits the table's shape."""
    rows = [record for record in records if any(record[1])]
    for body in _squares(records, max(width(cells) for _, cells in rows)):
        names = [str(state) for state in range(len(body))]
        yield Layout("a matrix without state names", names, names, body)
    top = rows[0][1][: width(rows[0][1])]
    if _are_names_alone(top):
        for body in _squares(records[records.index(rows[0]) + 1 :], len(top)):
            if len(body) == len(top):
                yield Layout("a matrix with state names along the top", top, top, body)
    left = [cells[0] for _, cells in rows]
    if _are_names_alone(left) and _fits(rows, len(rows) + 1):
        yield Layout("a matrix with state names on the left", left, left, [(n, row[1:]) for n, row in rows])


def _squares(records: list[Record], least_size: int) -> Iterator[list[Record]]:
    """A row of bare separators may be spacing, or the row of an ending."""
    rows = [record for record in records if any(record[1])]
    if rows and len(rows) >= least_size and _fits(rows, len(rows)):
        yield rows
    size = max(least_size, records.index(rows[-1]) + 1 if rows else 0)
    if len(rows) < size <= len(records) and _fits(records[:size], size):
        yield records[:size]


def _fits(rows: list[Record], size: int) -> bool:
    return max(width(cells) for _, cells in rows) <= size <= max(len(cells) for _, cells in rows)


def _are_names(cells: list[str]) -> bool:
    is_one_number = len(cells) == 1 and is_number(cells[0])
    return bool(cells) and all(cells) and len(set(cells)) == len(cells) and not is_one_number


def _are_names_alone(cells: list[str]) -> bool:
    """With no second side to confirm them, numbers are names only if they cannot be chances."""
    numbers = [cell for cell in cells if is_number(cell)]
    return _are_names(cells) and (
        not numbers or (all(map(str.isdigit, numbers)) and (len(numbers) < len(cells) or len(cells) > 2))
    )
