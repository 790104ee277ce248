"""The ways to read a table: as an edge list, or as a matrix in one of its layouts."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from exactprob.errors import InputError, quoted
from exactprob.formats.discounts import discount_notes
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.guessing import FALLBACK, LAST_RESORT, PLAIN, Loaded, Reading, best_reading
from exactprob.formats.read_options import ReadOptions, Refusal
from exactprob.formats.tables import matrix_layouts
from exactprob.formats.tables.edge_list_reader import read_edges
from exactprob.formats.tables.headed_lists import header_position, read_headed_list, unknown_header
from exactprob.formats.tables.headings import Columns, is_header, names_both_ends
from exactprob.formats.tables.matrix_reader import MatrixLayout, read_matrix
from exactprob.formats.tables.splitting import (
    SPACES,
    SplitTable,
    TableRow,
    filled,
    is_comment,
    is_number,
    is_words,
    width,
)
from exactprob.formats.tables.spreadsheet_numbers import respell

_SEPARATOR = re.compile(r"[\t,;|]")


def read_table(splittings: Sequence[SplitTable], options: ReadOptions) -> Loaded:
    """`splittings` has the same file under each separator that it may have."""
    if options.columns:
        return read_headed_list(*_named_header(splittings, options), options)
    loose = _first_header(splittings, names_both_ends)
    if found := _first_header(splittings, is_header):
        table, position = found
        line = table.head[position][0]
        if table.delimiter != SPACES or not any(
            width(dict(other.head).get(line, [])) > 2 for other in splittings if other is not table
        ):
            return read_headed_list(table, position, options)
        # Split at its spaces, "From state,To dry,To wet" has known headings too.
        if not (loose and loose[0].delimiter != SPACES):
            with suppress(InputError):
                return read_headed_list(table, position, options)
        return read_table([other for other in splittings if other is not table], options)
    table = next((each for each in splittings if _is_split(each.head)), splittings[-1])
    try:
        return best_reading(table.source, _Headerless(table, options).readings())
    except InputError:
        if not loose or _is_matrix(*loose):
            raise
    return read_headed_list(*loose, options)


def _is_matrix(table: SplitTable, position: int) -> bool:
    """Whether the seeming header, such as `,old,new`, names the states of the rows below."""
    header = table.head[position][1]
    return any(cells[0] and cells[0] in header[1:] for _, cells in table.head[position + 1 :])


def _first_header(
    splittings: Sequence[SplitTable], fits: Callable[[list[str]], bool]
) -> tuple[SplitTable, int] | None:
    for table in splittings:
        if (position := header_position(table.head, fits)) is not None:
            return table, position
    return None


def _named_header(splittings: Sequence[SplitTable], options: ReadOptions) -> tuple[SplitTable, int]:
    """The first row that has most of the named headings."""
    wanted = {heading.casefold() for heading in options.columns.values()}
    rows = [
        (table, position, cells) for table in splittings for position, (_, cells) in enumerate(table.head)
    ]
    if not rows:
        raise splittings[0].source.error(None, f"there is no header for {options.option('columns')} to name")
    return max(
        rows, key=lambda row: (len(wanted.intersection(map(str.casefold, row[2]))), width(row[2]) > 2)
    )[:2]


def _is_split(head: list[TableRow]) -> bool:
    rows = [cells for _, cells in head if not is_comment(cells)]
    return bool(rows) and (len(rows[-1]) > 1 or 2 * sum(len(cells) > 1 for cells in rows) > len(rows))


class _Headerless:
    """A table without an edge list's header."""

    def __init__(self, table: SplitTable, options: ReadOptions) -> None:
        self.table, self.source, self.options = table, table.source, options
        self.has_sums = options.mending != "normalize"  # whether row sums can refute a reading
        rows = list(table.rows())
        self.comments = [" ".join(filled(cells)) for _, cells in rows if is_comment(cells)]
        rows = [row for row in rows if not is_comment(row[1])]
        self.body = _below_title(rows)
        self.titles = rows[: len(rows) - len(self.body)]
        self.rows = [row for row in self.body if any(row[1])]
        if not self.rows:
            raise self.source.error(None, "the file holds no table, JSON, DRN or PRISM chain")

    def readings(self) -> list[Reading]:
        """At least one, the likeliest first."""
        line, first = self.rows[0]
        if (
            len(self.rows) == 1
            and self.has_sums
            and not self.options.values
            and all(map(is_words, filled(first)))
        ):
            raise self.source.error(line, "the table has only this row of words, and no chances")
        could_be_edges = _could_be_edges(self.rows) and not self.options.by_columns
        named = matrix_layouts.named_on_both_sides(self.body)
        unlike = None if named else matrix_layouts.named_differently(self.body, self.has_sums)
        found = self.with_totals(named, PLAIN) if named else []
        is_named = named or (unlike and not could_be_edges and matrix_layouts.is_surely_named(unlike))
        if self.has_sums or not is_named:
            found += self.one_sided(self.body, PLAIN)
        if could_be_edges and not (named and not is_number(first[2])):
            has_names = any(not is_number(cells[1]) for _, cells in self.rows if len(cells) > 1)
            found.insert(
                0 if has_names else len(found),
                self.reading("an edge list without a header", self.read_bare_edges, PLAIN),
            )
        if unlike:
            is_likeliest = not could_be_edges or is_words(first[2])
            position = 0 if is_likeliest else len(found)
            found[position:position] = self.with_totals(unlike, FALLBACK)
        found += [self.matrix(each, LAST_RESORT) for each in matrix_layouts.numbered_layouts(self.body)]
        if margin := min(next(place for place, cell in enumerate(cells) if cell) for _, cells in self.rows):
            top = self.body.index(self.rows[0])
            found += self.one_sided([(line, cells[margin:]) for line, cells in self.body[top:]], LAST_RESORT)
        if not found:
            raise self.shapeless()
        return found

    def shapeless(self) -> InputError:
        line, first = self.rows[0]
        if width(first) > 2 and len(self.rows) > 1 and not any(map(is_number, first)):
            cause = "is not like from,to,probability, and the table is no matrix of the states that it names"
            return unknown_header(
                self.table, self.options, line, f"the header {quoted(','.join(first))} {cause}"
            )
        shape = f"{len(self.rows)} by {max(width(cells) for _, cells in self.rows)}"
        return self.source.error(
            line,
            f"the table is {shape}: it is not a square matrix, nor one with state names along the top and "
            "the left, and it lacks an edge list's header from,to,probability",
        )

    def one_sided(self, body: list[TableRow], rank: int) -> list[Reading]:
        return [
            self.matrix(layout, rank)
            for layout in matrix_layouts.other_layouts(body)
            if not matrix_layouts.has_headings_as_chances(layout, self.options.values, self.has_sums)
        ]

    def with_totals(self, layout: MatrixLayout, rank: int) -> list[Reading]:
        if not (trimmed := matrix_layouts.without_totals(layout)):
            return [self.matrix(layout, rank)]
        if not self.has_sums:
            cause = matrix_layouts.STATE_OR_TOTALS
            raise self.source.error(layout.rows[-1][0], f"{quoted(layout.left[-1])} {cause}")
        return [self.matrix(trimmed, rank), self.matrix(layout, rank)]

    def matrix(self, layout: MatrixLayout, rank: int) -> Reading:
        description = "a matrix by columns" if self.options.by_columns else layout.description
        first = layout.top_line or layout.rows[0][0]
        above = [cell for line, cells in self.body if line <= first for cell in cells]
        used = {*layout.top, *layout.left, *layout.rows[0][1]}
        remarks = [cell for cell in above if cell not in used]
        return self.reading(description, partial(read_matrix, layout=layout), rank, remarks)

    def reading(
        self, description: str, fill: Callable[[Draft], None], rank: int, remarks: Sequence[str] = ()
    ) -> Reading:
        def drafted() -> Draft:
            draft = Draft(self.source, self.options)
            titles = (" ".join(filled(cells)) for _, cells in self.titles)
            draft.notes += discount_notes(self.source, self.options, (*titles, *remarks, *self.comments))
            fill(draft)
            respell(draft, self.table.delimiter)
            return draft

        return Reading(description, drafted, rank)

    def read_bare_edges(self, draft: Draft) -> None:
        (line, first), *others = self.rows
        states = {cell for _, cells in others for cell in cells[:2]}
        is_lone = first[0] not in states and all(first[2] not in cells[2] for _, cells in others if cells[2:])
        # With no sums, the names along the top of a matrix could pass for a move with a weight.
        is_short = bool(others) and all(width(cells) > width(first) for _, cells in others)
        is_top = not self.has_sums and (is_short or first[2] in states)
        if others and is_words(first[2]) and first[2] not in self.options.values and (is_lone or is_top):
            cause = f"the header {quoted(','.join(first))} is not like from,to,probability"
            raise unknown_header(self.table, self.options, line, cause)
        has_rewards = any(width(cells) > 3 for _, cells in self.rows)
        columns = Columns(0, 1, 2, 3, 4) if has_rewards else Columns(0, 1, 2, None, 3)
        read_edges(draft, ((line, list(cells)) for line, cells in self.rows), columns, None)
        _note_doubtful_titles(draft, self.titles)


def _below_title(table: list[TableRow]) -> list[TableRow]:
    """Drop the leading rows that hold one piece of text, and the empty rows around them."""
    first = 0
    for position, (_, cells) in enumerate(table):
        texts = filled(cells)
        if len(texts) > 1 or (texts and is_number(texts[0])):
            return table[position if first else 0 :]
        first = first or len(texts)
    return []


def _note_doubtful_titles(draft: Draft, titles: list[TableRow]) -> None:
    """With no header below it, a title may be a move with the wrong separator."""
    for line, cells in titles:
        text = " ".join(filled(cells))
        parts = [part.strip() for part in _SEPARATOR.split(text)]
        words = parts if len(parts) > 2 else _SEPARATOR.sub(" ", text).split()
        has_state = any(word in draft.numbers for word in words[:2])
        if len(words) > 2 and (has_state or len(parts) > 2) and any(map(is_number, words[2:])):
            advice = 'separate it like the rows below, or start it with "# "'
            cause = f"{quoted(text)} may be a move or a title; {advice}"
            draft.notes.append(Refusal(f"{draft.source.place(line)}: {cause}"))


def _could_be_edges(rows: list[TableRow]) -> bool:
    """Without a header, states such as 1/2 or 0.5 are more likely the chances of a broken matrix."""
    first = rows[0][1]
    if len(first) < 3 or width(first) > 4 or not all(first[:2]) or max(width(cells) for _, cells in rows) < 3:
        return False
    ends = (cell for _, cells in rows for cell in cells[:2] if cell)
    return any(not is_number(cell) for cell in ends) or all(
        cell.lstrip("-").isdigit() for _, cells in rows for cell in cells[:2] if cell
    )
