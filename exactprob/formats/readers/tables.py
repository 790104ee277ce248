"""Telling what a table is: its separator, and whether it is an edge list or a matrix."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple

from exactprob.arithmetic.grammar import is_name
from exactprob.errors import InputError, quoted
from exactprob.formats.readers.columns import Columns, is_header, named_columns
from exactprob.formats.readers.draft import Draft
from exactprob.formats.readers.edge_lists import read_edges
from exactprob.formats.readers.matrices import fill_matrix, is_number, named_on_both_sides, other_layouts
from exactprob.formats.readers.notation import respell
from exactprob.formats.readers.records import SPACES, Record, filled, is_comment, records, width
from exactprob.formats.sources import Source

_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # a comma may also stand in the numbers of the first two
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n])"?[ \t]*\n', re.IGNORECASE)
_HEAD_LINES = 60
_HEAD = re.compile(rf"\s*(?:.*\n){{1,{_HEAD_LINES}}}")


class Reading(NamedTuple):
    """One way to read a table. A small table without a header may have several."""

    description: str
    draft: Callable[[], Draft]


def table_readings(source: Source, max_states: int) -> list[Reading]:
    """At least one reading, the likeliest first."""
    delimiters: tuple[str, ...] = _DELIMITERS
    if declared := _DECLARED_DELIMITER.match(source.text):
        delimiters, source = (declared[1],), source._replace(text=source.text[declared.end() - 1 :])
    heads = {delimiter: _head(source, delimiter) for delimiter in delimiters}
    fillings: list[tuple[str, Callable[[Draft], None]]] = []
    for delimiter, head in heads.items():
        if (position := _header_position(head)) is not None:
            fillings = [("an edge list", partial(_fill_below_header, delimiter=delimiter, position=position))]
            break
    else:
        delimiter = next((mark for mark, head in heads.items() if _is_split(head)), delimiters[-1])
        fillings = list(_without_header(source, list(records(source, delimiter))))

    def drafted(fill: Callable[[Draft], None]) -> Draft:
        draft = Draft(source, max_states)
        fill(draft)
        respell(draft, delimiter)
        return draft

    return [Reading(description, partial(drafted, fill)) for description, fill in fillings]


def _head(source: Source, delimiter: str) -> list[Record]:
    match = _HEAD.match(source.text)
    head = []
    try:
        for record in records(source._replace(text=match[0] if match else ""), delimiter):
            head.append(record)
    except InputError:
        pass  # the cut may fall inside quotes; a fault of the file itself shows when it is read
    return head


def _header_position(head: list[Record]) -> int | None:
    for position, (_, cells) in enumerate(head):
        if is_header(cells):
            below = [row for _, row in head[position + 1 :] if any(row)]
            corner_and_names = cells[1 : width(cells)]
            return None if [row[0] for row in below] == corner_and_names else position
        if len(filled(cells)) >= 3 and is_number(cells[2]) and is_number(filled(cells)[-1]):
            return None  # moves have begun, so nothing further down is the header
    return None


def _is_split(head: list[Record]) -> bool:
    rows = [cells for _, cells in head if not is_comment(cells)]
    return bool(rows) and (len(rows[-1]) > 1 or 2 * sum(len(cells) > 1 for cells in rows) > len(rows))


def _fill_below_header(draft: Draft, delimiter: str, position: int) -> None:
    rest = records(draft.source, delimiter)
    line, header = next(islice(rest, position, None))
    if delimiter == SPACES and header[0] == "#":
        del header[0]
    try:
        columns = named_columns(header)
    except InputError as error:
        raise draft.source.placed(line, error) from None
    read_edges(draft, rest, columns, header)


def _without_header(source: Source, table: list[Record]) -> Iterator[tuple[str, Callable[[Draft], None]]]:
    table = _below_title([record for record in table if not is_comment(record[1])])
    rows = [record for record in table if any(record[1])]
    if not rows:
        raise source.error(None, "the file holds no table, JSON, DRN or PRISM chain")
    layouts = list(other_layouts(table))
    if named := named_on_both_sides(table):
        layouts.insert(0, named)
    found = [(layout.description, partial(fill_matrix, layout=layout)) for layout in layouts]
    if _could_be_edges(rows) and not (named and not is_number(rows[0][1][2])):
        has_names = any(not is_number(cells[1]) for _, cells in rows if len(cells) > 1)
        found.insert(0 if has_names else len(found), ("an edge list", partial(_fill_bare_edges, rows=rows)))
    if not found:
        shape = f"{len(rows)} by {max(width(cells) for _, cells in rows)}"
        raise source.error(
            rows[0][0],
            f"the table is {shape}: it is not a square matrix whose names along the top and the left "
            "match, and it lacks an edge list's header from,to,probability",
        )
    yield from found


def _below_title(table: list[Record]) -> list[Record]:
    """Drop the leading rows that hold one piece of text, and the empty rows around them."""
    first = 0
    for position, (_, cells) in enumerate(table):
        texts = filled(cells)
        if len(texts) > 1 or (texts and is_number(texts[0])):
            return table[position if first else 0 :]
        first = first or len(texts)
    return []


def _could_be_edges(rows: list[Record]) -> bool:
    """Without a header, states such as 1/2 or 0.5 are more likely the chances of a broken matrix."""
    if width(rows[0][1]) not in (3, 4) or not all(rows[0][1][:3]):
        return False
    ends = (cell for _, cells in rows for cell in cells[:2] if cell)
    return any(not is_number(cell) for cell in ends) or all(
        cell.lstrip("-").isdigit() for _, cells in rows for cell in cells[:2] if cell
    )


def _fill_bare_edges(draft: Draft, rows: list[Record]) -> None:
    line, first = rows[0]
    if len(rows) > 1 and is_name(first[2]) and all(first[0] not in cells[:2] for _, cells in rows[1:]):
        raise draft.source.error(
            line, f"the header {quoted(','.join(first))} is not like from,to,probability"
        )
    has_rewards = any(width(cells) > 3 for _, cells in rows)
    columns = Columns(0, 1, 2, 3, 4) if has_rewards else Columns(0, 1, 2, None, 3)
    read_edges(draft, ((line, list(cells)) for line, cells in rows), columns, None)
