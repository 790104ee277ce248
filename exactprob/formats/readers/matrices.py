"""Square tables of chances, with state names along the top, the left, both or neither."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from exactprob.errors import quoted
from exactprob.formats.readers.draft import Draft
from exactprob.formats.readers.records import Record, width
from exactprob.formats.spreadsheet_names import cell_to_name

_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,/%eE+\s-]*")
_TOTALS = re.compile(r"(row )?(totals?|sum)", re.IGNORECASE)


class Layout(NamedTuple):
    """One way to see a table as a matrix. `rows` holds no names, and `origins[i]` owns `rows[i]`."""

    description: str
    origins: Sequence[str]
    targets: Sequence[str]
    rows: Sequence[Record]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def fill_matrix(draft: Draft, layout: Layout) -> None:
    draft.kind = "matrix"
    origins = [draft.state(cell_to_name(name)) for name in layout.origins]
    targets = [draft.state(cell_to_name(name)) for name in layout.targets]
    if len(draft.names) < len(origins):
        raise draft.source.error(None, "two states of the matrix have the same name")
    for state, (line, cells) in zip(origins, layout.rows, strict=True):
        if width(cells) > len(targets) or (len(cells) < len(targets) and not any(cells)):
            cause = f"the row of {quoted(draft.names[state])} has {width(cells)} chances, not {len(targets)}"
            raise draft.source.error(line, cause)
        for target, cell in zip(targets, cells, strict=False):
            if cell not in ("", "0"):
                draft.add_move(state, target, cell, line)


def named_on_both_sides(records: list[Record]) -> Layout | None:
    """The layout in which some record names the states of all the records below it."""
    rows = [record for record in records if any(record[1])]
    if not rows:
        return None
    margin = min(next(place for place, cell in enumerate(cells) if cell) for _, cells in rows[-2:])
    left = [cells[margin] if margin < len(cells) else "" for _, cells in rows]
    for position, (_, cells) in enumerate(rows[: min(20, len(rows) - 1)]):
        origins, below = left[position + 1 :], rows[position + 1 :]
        for top in (
            cells[margin + 1 : width(cells)],
            cells[margin : width(cells)],
        ):  # R leaves out the corner
            has_totals = len(top) == len(origins) + 1 and _TOTALS.fullmatch(top[-1])
            targets = top[:-1] if has_totals else top
            if _are_names(targets) and sorted(targets) == sorted(origins):
                end = margin + len(top) if has_totals else None
                chances = [(line, row[margin + 1 : end]) for line, row in below]
                return Layout("a matrix with state names", origins, targets, chances)
    return None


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
