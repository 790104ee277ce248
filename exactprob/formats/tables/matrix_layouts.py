"""Where the state names of a matrix may stand: along the top, on the left, on both sides or nowhere."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from exactprob.formats.drafts.lookalikes import likeness
from exactprob.formats.tables.matrix_reader import MatrixLayout
from exactprob.formats.tables.name_pairing import are_related
from exactprob.formats.tables.splitting import TableRow, filled, is_number, is_rule, is_words, width

TOTALS = re.compile(r"(row |column |grand )?(totals?|sum):?", re.IGNORECASE)
MARGINS = re.compile(rf"{TOTALS.pattern}|all", re.IGNORECASE)  # pandas calls its totals All
STATE_OR_TOTALS = "may be a state or the totals; rename it, or delete its row and column"
_NAME = re.compile(r"[^\W\d]\w*")
_REMARKS = re.compile(r"(note|remark|comment|description)s?", re.IGNORECASE)
_MOST_TITLE_ROWS = 20
_DIFFERENCES = {  # by the sign of the number of rows less that of columns
    -1: "a matrix with no rows for its endings",
    0: "a matrix whose rows and columns are named differently",
    1: "a matrix with no column for its start",
}


def named_on_both_sides(table: list[TableRow]) -> MatrixLayout | None:
    """The layout in which some row names the states of the rows below it."""
    for layout, corner in _headed_layouts(table):
        top, left = layout.top, layout.left
        is_square = len(top) == len(left) and set(map(likeness, top)) == set(map(likeness, left))
        if is_square and (_are_names_alone(list(layout.top)) or not is_number(corner or "")):
            return layout
    return None


def named_differently(table: list[TableRow], has_sums: bool) -> MatrixLayout | None:
    """The layout with names on both sides that are not the same two lists."""
    for layout, corner in _headed_layouts(table):
        if not all(map(_could_be_name, layout.top)) or not _holds_chances(layout, corner):
            continue
        left, top = list(layout.left), list(layout.top)
        if is_number(corner or "") or len(set(left)) < len(left):
            continue
        is_numbered = all(map(is_number, top))  # then only the corner tells the headings from chances
        if are_related(left, top):
            fits = corner == "" or (
                (not is_numbered or (corner is not None and all(map(is_number, left))))
                and (has_sums or not corner or not all(map(is_number, left)))
            )
        else:
            fits = len(left) in (1, len(top)) and not any(map(is_number, top)) and not corner
        if fits and all(map(_could_be_name, left)):
            return layout._replace(description=_DIFFERENCES[(len(left) > len(top)) - (len(left) < len(top))])
    return None


def _holds_chances(layout: MatrixLayout, corner: str | None) -> bool:
    """Whether most rows fit under the headings, and no column is the targets of an edge list."""
    rows, size = [cells for _, cells in layout.rows], len(layout.top)
    if 2 * sum(width(cells) > size for cells in rows) >= len(rows) or max(map(len, rows)) < size:
        return False
    are_words = [all(map(is_words, column)) for column in _columns(layout) if column]
    return not (any(are_words) if corner else all(are_words))


def _columns(layout: MatrixLayout) -> Iterator[list[str]]:
    for place in range(len(layout.top)):
        yield [cells[place] for _, cells in layout.rows if place < len(cells)]


def is_surely_named(layout: MatrixLayout) -> bool:
    """Whether the sides are too alike to be the first row and column of a matrix of counts."""
    top, left = set(layout.top), set(layout.left)
    return _are_names_alone(list(layout.top)) and 2 * len(top & left) >= len(top | left) - 1


def has_headings_as_chances(layout: MatrixLayout, symbols: Container[str], has_sums: bool) -> bool:
    """Whether the first row or a column is words, in a table of numbers.

    A symbol that stands only once cannot add up to 1. With no sums to go by, long names are suspect too.
    """
    rows = [cells for _, cells in layout.rows]
    texts = Counter(cell for cells in rows for cell in cells)
    if not any(map(is_number, texts)) or not any(map(is_words, texts)):
        return False
    counts = Counter(name for text, count in texts.items() for name in _NAME.findall(text) * min(count, 2))
    free = {name: count for name, count in counts.items() if name not in symbols}
    if not has_sums and not free.keys().isdisjoint(layout.left):
        return True
    suspects = {name for name, count in free.items() if count == 1 or (not has_sums and len(name) > 2)}
    return any(
        len(cells) > 1 and all(map(is_words, cells)) and suspects.intersection(_NAME.findall(" ".join(cells)))
        for cells in map(filled, (rows[0], *_columns(layout)))
    )


def without_totals(layout: MatrixLayout) -> MatrixLayout | None:
    """The layout less its last row and column, if both are named like totals."""
    if len(layout.left) < 2 or not all(MARGINS.fullmatch(names[-1]) for names in (layout.left, layout.top)):
        return None
    rows = [(line, cells[: len(layout.top) - 1]) for line, cells in layout.rows[:-1]]
    return MatrixLayout("a matrix with totals", layout.left[:-1], layout.top[:-1], rows, layout.top_line)


def _headed_layouts(table: list[TableRow]) -> Iterator[tuple[MatrixLayout, str | None]]:
    """Each way to take one of the first rows for the headings, with the cell in its corner."""
    rows = _names_moved_left([row for row in table if any(row[1]) and not is_rule(row[1])])
    if len(rows) < 2:
        return
    margin = min(next(place for place, cell in enumerate(cells) if cell) for _, cells in rows[-2:])
    left = [cells[margin] if margin < len(cells) else "" for _, cells in rows]
    for position, (top_line, cells) in enumerate(rows[: min(_MOST_TITLE_ROWS, len(rows) - 1)]):
        for first in (margin + 1, margin):  # R leaves out the corner
            top = cells[first : width(cells)]
            origins = left[position + 1 :]
            if TOTALS.fullmatch(origins[-1]) and origins[-1] not in top:
                origins.pop()
            size = len(top)
            while (
                top and top[-1] not in origins and (TOTALS.fullmatch(top[-1]) or _REMARKS.fullmatch(top[-1]))
            ):
                top.pop()
            if _are_names(top) and all(origins):
                end = margin + 1 + len(top) if len(top) < size else None
                below = rows[position + 1 : position + 1 + len(origins)]
                chances = [(line, row[margin + 1 : end]) for line, row in below]
                corner = left[position] if first > margin else None
                yield MatrixLayout("a matrix with state names", origins, top, chances, top_line), corner


def _names_moved_left(rows: list[TableRow]) -> list[TableRow]:
    last = max((width(cells) for _, cells in rows), default=0) - 1
    if len(rows) < 2 or not _are_names_alone(top := rows[0][1][:last]):
        return rows
    right = [cells[last] if last < len(cells) else "" for _, cells in rows]
    is_square = not right[0] and sorted(right[1:]) == sorted(top)
    has_numbers_left = all(not cells[0] or is_number(cells[0]) for _, cells in rows[1:])
    if is_square or (
        has_numbers_left and all(map(is_words, right[1:] + top)) and are_related(right[1:], top)
    ):
        return [(line, [name, *cells[:last]]) for name, (line, cells) in zip(right, rows, strict=True)]
    return rows


def other_layouts(table: list[TableRow]) -> Iterator[MatrixLayout]:
    """Every layout with names on at most one side that fits the table's shape."""
    rows = [record for record in table if any(record[1])]
    for body in _squares(table, max(width(cells) for _, cells in rows)):
        names = [str(state) for state in range(len(body))]
        yield MatrixLayout("a matrix without state names", names, names, body)
    top = rows[0][1][: width(rows[0][1])]
    if _are_names_alone(top):
        for body in _squares(table[table.index(rows[0]) + 1 :], len(top)):
            if len(body) == len(top):
                yield MatrixLayout("a matrix with state names along the top", top, top, body)
    left = [cells[0] for _, cells in rows]
    if _are_names_alone(left) and _fits(rows, len(rows) + 1):
        yield MatrixLayout(
            "a matrix with state names on the left", left, left, [(n, row[1:]) for n, row in rows]
        )


def numbered_layouts(table: list[TableRow]) -> Iterator[MatrixLayout]:
    """Two states that are numbered on one side. So few numbers could also be chances."""
    rows = [row for row in table if any(row[1])]
    for names in (["0", "1"], ["1", "2"]):
        if len(rows) == 3 and filled(rows[0][1]) == names and _fits(rows[1:], 2):
            yield MatrixLayout("a matrix with state names along the top", names, names, rows[1:])
        if [cells[0] for _, cells in rows] == names and _fits(rows, 3):
            chances = [(line, cells[1:]) for line, cells in rows]
            yield MatrixLayout("a matrix with state names on the left", names, names, chances)


def _could_be_name(cell: str) -> bool:
    return not is_number(cell) or cell.removeprefix("-").isdigit()


def _squares(table: list[TableRow], least_size: int) -> Iterator[list[TableRow]]:
    """A row of bare separators may be spacing, or the row of an ending."""
    rows = [record for record in table if any(record[1])]
    if rows and len(rows) >= least_size and _fits(rows, len(rows)):
        yield rows
    size = max(least_size, table.index(rows[-1]) + 1 if rows else 0)
    if len(rows) < size <= len(table) and _fits(table[:size], size):
        yield table[:size]


def _fits(rows: list[TableRow], size: int) -> bool:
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
