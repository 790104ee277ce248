"""Telling what a table is: its separator, and whether it is an edge list or a matrix."""

import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeAlias

from exactprob.arithmetic.grammar import is_name
from exactprob.errors import InputError, quoted
from exactprob.formats.readers.columns import Columns, is_header, named_columns
from exactprob.formats.readers.draft import Draft
from exactprob.formats.readers.edge_lists import read_edges
from exactprob.formats.readers.matrices import (
    Layout,
    fill_matrix,
    is_number,
    named_on_both_sides,
    other_layouts,
    without_totals,
)
from exactprob.formats.readers.notation import respell
from exactprob.formats.readers.records import SPACES, Record, filled, is_comment, records, width
from exactprob.formats.sources import Source

_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # a comma may also stand in the numbers of the first two
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n])"?[ \t]*\n', re.IGNORECASE)
_HEAD_LINES = 60
_HEAD = re.compile(rf"\s*(?:.*\n){{1,{_HEAD_LINES}}}")
_WORD_GAP = re.compile(r"[\s,;|]+")

_Filling: TypeAlias = tuple[str, Callable[[Draft], None]]


class Reading(NamedTuple):
    """One way to read a table. A small table without a header may have several."""

    description: str
    draft: Callable[[], Draft]


def table_readings(source: Source, max_states: int, has_sums: bool) -> list[Reading]:
    """At least one reading, the likeliest first. `has_sums` tells that rows must add up to 1 as typed."""
    delimiters: tuple[str, ...] = _DELIMITERS
    if declared := _DECLARED_DELIMITER.match(source.text):
        delimiters, source = (declared[1],), source._replace(text=source.text[declared.end() - 1 :])
    heads = {delimiter: _head(source, delimiter) for delimiter in delimiters}
    fillings: list[_Filling] = []
    notes: list[str] = []
    for delimiter, head in heads.items():
        if (position := _header_position(head)) is not None:
            fillings = [("an edge list", partial(_fill_below_header, delimiter=delimiter, position=position))]
            break
    else:
        delimiter = next((mark for mark, head in heads.items() if _is_split(head)), delimiters[-1])
        table = [record for record in records(source, delimiter) if not is_comment(record[1])]
        body = _below_title(table)
        notes = _doubtful_titles(source, table[: len(table) - len(body)])
        fillings = _without_header(source, body, has_sums)

    def drafted(fill: Callable[[Draft], None]) -> Draft:
        draft = Draft(source, max_states, notes=list(notes))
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
            is_matrix = [row[0] for row in below] == corner_and_names
            # In start,end,p above start,lose,1-p the words are states.
            is_move = cells[2:3] == ["p"] and any(
                cell in row[:2] for row in below if row != cells for cell in cells[:2]
            )
            return None if is_matrix or is_move else position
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


def _without_header(source: Source, table: list[Record], has_sums: bool) -> list[_Filling]:
    rows = [record for record in table if any(record[1])]
    if not rows:
        raise source.error(None, "the file holds no table, JSON, DRN or PRISM chain")
    could_be_edges = _could_be_edges(rows)
    named = named_on_both_sides(table) or (
        None if could_be_edges else named_on_both_sides(table, nearly=True)
    )
    layouts = _named_layouts(source, named, has_sums) if named else []
    if has_sums or not named:  # with no sums to refute it, names could always pass for symbols or weights
        layouts += other_layouts(table)
    found: list[_Filling] = [(layout.description, partial(fill_matrix, layout=layout)) for layout in layouts]
    if could_be_edges and not (named and not is_number(rows[0][1][2])):
        has_names = any(not is_number(cells[1]) for _, cells in rows if len(cells) > 1)
        found.insert(0 if has_names else len(found), ("an edge list", partial(_fill_bare_edges, rows=rows)))
    if not found:
        shape = f"{len(rows)} by {max(width(cells) for _, cells in rows)}"
        raise source.error(
            rows[0][0],
            f"the table is {shape}: it is not a square matrix whose names along the top and the left "
            "match, and it lacks an edge list's header from,to,probability",
        )
    return found


def _named_layouts(source: Source, named: Layout, has_sums: bool) -> list[Layout]:
    if not (trimmed := without_totals(named)):
        return [named]
    if not has_sums:
        cause = "may be a state or the totals; rename it, or delete its row and column"
        raise source.error(named.rows[-1][0], f"{quoted(named.origins[-1])} {cause}")
    return [trimmed, named]


def _below_title(table: list[Record]) -> list[Record]:
    """Drop the leading rows that hold one piece of text, and the empty rows around them."""
    first = 0
    for position, (_, cells) in enumerate(table):
        texts = filled(cells)
        if len(texts) > 1 or (texts and is_number(texts[0])):
            return table[position if first else 0 :]
        first = first or len(texts)
    return []


def _doubtful_titles(source: Source, titles: list[Record]) -> list[str]:
    """With no header below it, a title may be a move with the wrong separator."""
    texts = ((line, " ".join(filled(cells))) for line, cells in titles)
    return [
        f"{source.place(line)}: skipped {quoted(text)} as a title"
        for line, text in texts
        if len(words := _WORD_GAP.split(text)) >= 3 and is_number(words[-1])
    ]


def _could_be_edges(rows: list[Record]) -> bool:
    """Without a header, states such as 1/2 or 0.5 are more likely the chances of a broken matrix."""
    first = rows[0][1]
    if len(first) < 3 or width(first) > 4 or not all(first[:2]) or max(width(cells) for _, cells in rows) < 3:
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
