"""Reading a table of chances, wherever its state names stand."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import product
from os.path import commonprefix
from typing import NamedTuple

from exactprob.base.errors import InputError, amount_of, quoted
from exactprob.formats.cells import TableRow, cell_to_name, filled, is_rule, width
from exactprob.formats.drafts import (
    Draft,
    Place,
    are_genotypes,
    is_number,
    is_words,
    likeness,
    note_lookalikes,
)
from exactprob.formats.edge_lists import loose_role_of

TOTALS = re.compile(r"(row |column |grand )?(totals?|sum):?", re.IGNORECASE)
MARGINS = re.compile(rf"{TOTALS.pattern}|all", re.IGNORECASE)  # pandas calls its totals All
STATE_OR_TOTALS = "may be a state or the totals; rename it, or delete its row and column"
_SPELL_ALIKE = "spell both sides alike, or add an empty row for each column that is an ending"
NAME = re.compile(r"[^\W\d]\w*")
_SKIPPED = re.compile(rf"{TOTALS.pattern}|(note|remark|comment|description)s?", re.IGNORECASE)
_MOST_TITLE_ROWS = 20
_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[^\W\d])(?=\d)|(?<=[a-z])(?=[A-Z])")
_COUNTER = re.compile(r"\[,?([0-9]+),?\]|(?:[VX]|Unnamed: |Column ?)?([0-9]+)")
_MOST_COMPARED = 200
_NEAR = 0.7


class Pairing(NamedTuple):
    """The states of the rows and of the columns. A state may have only one of the two."""

    left: list[str]
    top: list[str]
    is_by_columns: bool = False  # the top says "from", and the left "to"


def are_related(left: Sequence[str], top: Sequence[str]) -> bool:
    is_counted = len(left) == len(top) and (_is_counter(left) or _is_counter(top))
    return is_counted or bool(_shared(*_without_affixes(left, top)[:2]))


def paired(left: Sequence[str], top: Sequence[str]) -> Pairing:
    """Names pair up by their text, less any prefix or suffix of one side. Only then does position count."""
    rows, columns, is_by_columns = _without_affixes(left, top)
    if not _shared(rows, columns):
        return _by_position(list(left), list(top))
    own = set(rows)
    alike = {_key(name): name for name in rows}
    if len(alike) == len(rows):
        likes = ((name, alike.get(_key(name), name)) for name in columns)
        columns = [name if name in own or are_genotypes(name, like) else like for name, like in likes]
    _check_leftovers(rows, columns)
    return Pairing(rows, columns, is_by_columns)


def _by_position(left: list[str], top: list[str]) -> Pairing:
    if len(left) != len(top):
        return Pairing(left, top)
    names, others = (top, left) if _is_counter(left) and not _is_counter(top) else (left, top)
    is_nameless = others[0].startswith("[") or _is_counter(others)  # a bracket is R's mark for no name
    for position, (name, other) in enumerate(zip(names, () if is_nameless else others, strict=False)):
        nearness = _nearness(name, other)
        rivals = others[:_MOST_COMPARED] if position < _MOST_COMPARED else ()
        if nearness < _NEAR or any(_nearness(name, rival) > nearness for rival in rivals):
            cause = f"the names along the top and the left differ, as {quoted(other)} and {quoted(name)} do"
            raise InputError(f"{cause}; {_SPELL_ALIKE}")
    return Pairing(names, names)


def _key(name: str) -> str:
    """R turns the spaces of a heading into dots."""
    return re.sub(r"(?<=\w)[ ._](?=[^\W\d])", " ", likeness(name))


def _shared(left: Sequence[str], top: Sequence[str]) -> int:
    return len(set(map(_key, left)).intersection(map(_key, top)))


def _without_affixes(left: Sequence[str], top: Sequence[str]) -> Pairing:
    """The cut that leaves the two sides most names in common, and of those the smallest."""
    best, most = Pairing(list(left), list(top)), _shared(left, top)
    if most == min(len(left), len(top)):
        return best
    for (left_affix, rows), (top_affix, columns) in product(_cuts(left), _cuts(top)):
        if (count := _shared(rows, columns)) > most:
            roles = loose_role_of(top_affix), loose_role_of(left_affix)
            is_by_columns = roles in (("from", "to"), ("from", None), (None, "to"))
            best, most = Pairing(rows, columns, is_by_columns), count
    return best


def _cuts(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each way to take whole words that all names share off their ends, with what was taken."""
    first = names[0]
    prefix, suffix = (len(commonprefix([name[::step] for name in names])) for step in (1, -1))  # noqa: RUF071
    edges = sorted({0, len(first), *(match.start() for match in _BOUNDARY.finditer(first[:80]))})
    for front in [edge for edge in edges if edge <= prefix][:8]:
        for back in [len(first) - edge for edge in reversed(edges) if len(first) - edge <= suffix][:8]:
            cut = [name[front : len(name) - back] for name in names]
            is_whole = all(cut) and _open_brackets(cut[0]) == _open_brackets(first)
            ends = [0] * bool(front) + [-1] * bool(back)  # where the `_` of `to_dry` may be left over
            if is_whole and not any(all(name[end] in " _.,:-=>" for name in cut) for end in ends):
                yield f"{first[:front]} {first[len(first) - back :]}", cut


def _open_brackets(name: str) -> int:
    return sum(map(name.count, "([")) - sum(map(name.count, ")]"))


def _check_leftovers(rows: list[str], columns: list[str]) -> None:
    """An ending needs no row and a start no column, but a mistyped name would pass for one of each."""
    shared = set(rows).intersection(columns)
    lone_rows, lone_columns = ([name for name in side if name not in shared] for side in (rows, columns))
    lines_up = all(
        row == top or shared.isdisjoint((row, top)) for row, top in zip(rows, columns, strict=False)
    )
    is_doubtful = lines_up and (len(rows) == len(columns) or rows[0] != columns[0] or len(lone_rows) > 1)
    for row, column in product(lone_rows[:_MOST_COMPARED], lone_columns[:_MOST_COMPARED]):
        if is_doubtful or _nearness(row, column) >= _NEAR:
            cause = f"a column for {quoted(column)}, but no row, and a row for {quoted(row)}, but no column"
            raise InputError(f"the matrix has {cause}; {_SPELL_ALIKE}")


def _nearness(first: str, second: str) -> float:
    first, second = _key(first)[:100], _key(second)[:100]
    if re.sub(r"\d", "", first) == re.sub(r"\d", "", second) and first.lstrip("0") != second.lstrip("0"):
        return 0  # s10 and s11 are meant to differ
    is_shortened = first.startswith(second) or second.startswith(first)
    return 1 if is_shortened else SequenceMatcher(None, first, second).ratio()


def _is_counter(names: Sequence[str]) -> bool:
    """Whether a program numbered this side: 0, 1, 2 or V1, V2, V3 or [1,], [2,], [3,]."""
    numbers = [match and (match[1] or match[2]) for match in map(_COUNTER.fullmatch, names)]
    return any(numbers == [str(first + each) for each in range(len(names))] for first in (0, 1))


class MatrixLayout(NamedTuple):
    """One way to see a table as a matrix. `rows` holds no names, and `left[i]` owns `rows[i]`."""

    description: str
    left: Sequence[str]
    top: Sequence[str]
    rows: Sequence[TableRow]
    top_line: int | None = None


def read_matrix(draft: Draft, layout: MatrixLayout) -> None:
    draft.kind = "matrix"
    try:
        sides = (list(map(cell_to_name, side)) for side in (layout.left, layout.top))
        rows, columns, is_turned = paired(*sides)
        for side, what in ((rows, "states"), (columns, "columns")):
            if len(set(side)) < len(side):
                raise InputError(f"two {what} of the matrix have the same name")
    except InputError as error:
        raise draft.source.placed(layout.top_line, error) from None
    by_columns = draft.options.by_columns or is_turned
    origins, targets = map(draft.states_of, (columns, rows) if by_columns else (rows, columns))
    left, top = (targets, origins) if by_columns else (origins, targets)
    if len(unentered := set(origins).difference(targets)) == 1 and origins[0] not in unentered:
        draft.starts = list(unentered)  # the one state that nothing can enter
    way_out = f"give {{}} a {'column' if by_columns else 'row'} of zeros"
    note_lookalikes(draft, sorted(set(targets).difference(origins)), way_out)
    for state, (line, cells) in zip(left, layout.rows, strict=True):
        if width(cells) > len(top) or (len(cells) < len(top) and not any(cells)):
            found = amount_of(width(cells), "chance")
            cause = f"the row of {quoted(draft.names[state])} has {found}, not {len(top)}"
            raise draft.source.error(line, cause)
        for other, cell in zip(top, cells, strict=False):
            if cell not in ("", "0"):
                if by_columns:  # a sum belongs to no line, but a cell does
                    draft.chance_places.setdefault(cell, Place(cell, draft.source, line, other))
                    draft.add_move(other, state, cell)
                else:
                    draft.add_move(state, other, cell, line)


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
        left, top = layout.left, layout.top
        are_names = all(not is_number(cell) or cell.removeprefix("-").isdigit() for cell in (*top, *left))
        is_named = are_names and not is_number(corner or "") and len(set(left)) == len(left)
        if not is_named or not _holds_chances(layout, corner):
            continue
        if not are_related(left, top):
            fits = len(left) in (1, len(top)) and not any(map(is_number, top)) and not corner
        elif all(map(is_number, top)):  # then only the corner tells the headings from chances
            fits = corner == "" or (corner is not None and has_sums and all(map(is_number, left)))
        else:
            fits = has_sums or not corner or not all(map(is_number, left))
        if fits:
            return layout._replace(description="a matrix whose rows and columns are named differently")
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

    A symbol that stands only once cannot add up to 1. With no sums to go by, every one is suspect.
    """
    rows = [cells for _, cells in layout.rows]
    texts = Counter(cell for cells in rows for cell in cells)
    if not any(map(is_number, texts)) or not any(map(is_words, texts)):
        return False
    counts = Counter(name for text, count in texts.items() for name in NAME.findall(text) * min(count, 2))
    free = {name: count for name, count in counts.items() if name not in symbols}
    if not has_sums and not free.keys().isdisjoint(layout.left):
        return True
    suspects = {name for name, count in free.items() if count == 1 or not has_sums}
    return any(
        len(cells) > 1 and all(map(is_words, cells)) and suspects.intersection(NAME.findall(" ".join(cells)))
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
            while top and top[-1] not in origins and _SKIPPED.fullmatch(top[-1]):
                top.pop()
            if _are_names(top) and all(origins):
                end = margin + 1 + len(top) if len(top) < size else None
                below = rows[position + 1 : position + 1 + len(origins)]
                chances = [(line, row[margin + 1 : end]) for line, row in below]
                corner = left[position] if first > margin else None
                yield MatrixLayout("a matrix with state names", origins, top, chances, top_line), corner


def _names_moved_left(rows: list[TableRow]) -> list[TableRow]:
    """A last column that repeats the headings holds the names, as when the columns were reversed."""
    last = max((width(cells) for _, cells in rows), default=0) - 1
    if len(rows) < 2 or not _are_names_alone(top := rows[0][1][:last]):
        return rows
    corner, *right = names = ["".join(cells[last : last + 1]) for _, cells in rows]
    is_named = all(map(is_words, top + right)) and all(is_number(cells[0] or "0") for _, cells in rows[1:])
    if (not corner and sorted(right) == sorted(top)) or (is_named and are_related(right, top)):
        return [(line, [name, *cells[:last]]) for name, (line, cells) in zip(names, rows, strict=True)]
    return rows


def other_layouts(table: list[TableRow], are_numbered: bool = False) -> Iterator[MatrixLayout]:
    """Every layout with names on at most one side that fits the table's shape.

    With `are_numbered`, only those of two states that are numbered. So few numbers could also be chances.
    """
    rows = [record for record in table if any(record[1])]
    for body in _squares(table, max(width(cells) for _, cells in rows)) if not are_numbered else ():
        names = [str(state) for state in range(len(body))]
        yield MatrixLayout("a matrix without state names", names, names, body)
    are_names = [["0", "1"], ["1", "2"]].__contains__ if are_numbered else _are_names_alone
    top, left = rows[0][1][: width(rows[0][1])], [cells[0] for _, cells in rows]
    for body in _squares(table[table.index(rows[0]) + 1 :], len(top)) if are_names(top) else ():
        if len(body) == len(top):
            yield MatrixLayout("a matrix with state names along the top", top, top, body)
    if are_names(left) and _fits(rows, len(rows) + 1):
        chances = [(line, cells[1:]) for line, cells in rows]
        yield MatrixLayout("a matrix with state names on the left", left, left, chances)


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
    numbers = list(filter(is_number, cells))
    return _are_names(cells) and all(map(str.isdigit, numbers)) and not len(numbers) == len(cells) <= 2
