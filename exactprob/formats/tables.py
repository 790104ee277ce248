"""The ways to read a table or a workbook's sheet: as an edge list, or as a matrix."""

import datetime
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from decimal import Decimal
from functools import partial
from typing import Any

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, InputError, LimitError, quoted
from exactprob.formats import matrix_tables
from exactprob.formats.building import FALLBACK, LAST_RESORT, PLAIN, Loaded, Reading, best_reading
from exactprob.formats.cells import (
    SPACES,
    SplitTable,
    TableRow,
    filled,
    is_comment,
    is_number,
    is_words,
    listed_table,
    respell,
    width,
)
from exactprob.formats.drafts import UNCALCULATED, Draft, discount_notes
from exactprob.formats.edge_lists import (
    Columns,
    header_position,
    is_header,
    names_both_ends,
    read_edges,
    read_headed_list,
    unknown_header,
)
from exactprob.formats.matrix_tables import MatrixLayout, read_matrix
from exactprob.formats.sources import ReadOptions, Refusal, Source, Workbook, check_size, normal
from exactprob.model.states import suggestion

# The ways to read a table: as an edge list, or as a matrix in one of its layouts.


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
        named = matrix_tables.named_on_both_sides(self.body)
        unlike = None if named else matrix_tables.named_differently(self.body, self.has_sums)
        found = self.with_totals(named, PLAIN) if named else []
        is_named = named or (unlike and not could_be_edges and matrix_tables.is_surely_named(unlike))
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
        found += [self.matrix(each, LAST_RESORT) for each in matrix_tables.numbered_layouts(self.body)]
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
            for layout in matrix_tables.other_layouts(body)
            if not matrix_tables.has_headings_as_chances(layout, self.options.values, self.has_sums)
        ]

    def with_totals(self, layout: MatrixLayout, rank: int) -> list[Reading]:
        if not (trimmed := matrix_tables.without_totals(layout)):
            return [self.matrix(layout, rank)]
        if not self.has_sums:
            cause = matrix_tables.STATE_OR_TOTALS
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


# The sheets of an .xlsx workbook as tables. Only stored values are read, and no formula is evaluated.


_FORMULA = "f"
# openpyxl cannot tell us these two: it takes an absent fullCalcOnLoad for a set one, and has no merged
# cells in its read-only mode.
_NEVER_CALCULATED = re.compile(rb"""calcPr\s[^>]*(fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false))""")
_MERGED_RANGE = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # shown beside a number, without scaling it


def read_workbook(workbook: Workbook, options: ReadOptions) -> Loaded:
    """The named sheet, or else the only one that holds a chain."""
    found, faults, option = {}, {}, options.option("sheet")
    sheets, open_title = _sheets(workbook, options.sheet)
    tables = {
        title: _table(f"{workbook.name}, sheet {quoted(title)}", rows) for title, rows in sheets.items()
    }
    for title, table in tables.items():
        try:
            found[title] = read_table([table], options)
        except InputError as error:
            faults[title] = error
    if len(found) > 1:
        titles = ", ".join(map(quoted, list(found)[:6]))
        raise InputError(f"{workbook.name}: the sheets {titles} each hold a chain; choose one with {option}")
    if not sheets:
        raise InputError(f"{workbook.name}: the {'workbook' if options.sheet is None else 'sheet'} is empty")
    broken = [title for title in faults if _may_be_a_chain(tables[title])]
    if not found or (broken and open_title not in found):
        title = max(
            broken or faults, key=lambda each: (each == open_title, len(sheets[each]) * len(sheets[each][0]))
        )
        if not found:
            raise faults[title]
        raise InputError(
            f"{faults[title]}; if the sheet {quoted(next(iter(found)))} is meant, name it with {option}"
        )
    (loaded,) = found.values()
    for title in faults:  # a sheet of settings may hold the discount
        remarks = (" ".join(filled(cells)) for _, cells in tables[title].head if title not in broken)
        loaded.notes.extend(discount_notes(tables[title].source, options, remarks))
    return loaded


def _may_be_a_chain(table: SplitTable) -> bool:
    """Unlike a sheet of notes, or of settings with a name and a value in each row."""
    rows = [filled(cells) for _, cells in table.head]
    moves = sum(sum(map(is_number, cells)) > (len(cells) < 3) for cells in rows)
    return moves > 1 or any(map(names_both_ends, rows))


def _table(name: str, rows: list[list[str]]) -> SplitTable:
    top = next(number for number, row in enumerate(rows) if any(row))
    return listed_table(Source(name, "", locate=partial(_locate, rows)), rows[top:], top + 1)


def _locate(rows: list[list[str]], number: int, text: str | None) -> str:
    from openpyxl.utils import get_column_letter

    cells = rows[number - 1]
    for spelling in (text, text.removesuffix("%"), text.removesuffix("/100")) if text else ():
        if spelling in cells:
            return f"cell {get_column_letter(cells.index(spelling) + 1)}{number}"
    return f"row {number}"


def _sheets(workbook: Workbook, wanted: str | None) -> tuple[dict[str, list[list[str]]], str | None]:
    """The cells of each sheet in question that has any, in rows of one length, and the open sheet."""
    with _faults_of(workbook):
        _check_archive(workbook)
        with closing(_opened(workbook, with_values=False)) as book:
            titles, open_title = _titles(workbook, book, wanted), getattr(book.active, "title", None)
            sheets = {title: _cells(workbook, book[title]) for title in titles}
            merged = {title: _merged_ranges(book[title]) for title in titles}
        if with_formulas := [title for title in titles if any(UNCALCULATED in row for row in sheets[title])]:
            doubts_zeros = _is_never_calculated(workbook)
            with closing(_opened(workbook, with_values=True)) as book:
                for title in with_formulas:
                    _enter_stored_values(sheets[title], book[title], doubts_zeros)
    tidy = {title: _unmerged(rows, merged[title]) for title, rows in sheets.items() if any(map(any, rows))}
    return tidy, open_title


@contextmanager
def _faults_of(workbook: Workbook) -> Iterator[None]:
    """A damaged workbook can raise nearly anything in the library, which also warns about styles."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        try:
            yield
        except (ExactProbError, MemoryError):
            raise
        except Exception:
            cause = "this is no .xlsx workbook, or it is damaged or locked; save the sheet as CSV or .xlsx"
            raise InputError(f"{workbook.name}: {cause}") from None


def _check_archive(workbook: Workbook) -> None:
    """The zipfile module never unpacks more than the size that a member states."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(workbook.content)) as archive:
        check_size(sum(member.file_size for member in archive.infolist()), workbook.name)


def _is_never_calculated(workbook: Workbook) -> bool:
    """A library that cannot calculate stores 0 for each formula, and marks the book so."""
    import zipfile

    with zipfile.ZipFile(io.BytesIO(workbook.content)) as archive:
        parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        return any(map(_NEVER_CALCULATED.search, parts))


def _opened(workbook: Workbook, with_values: bool) -> Any:
    import openpyxl

    content = io.BytesIO(workbook.content)
    return openpyxl.load_workbook(content, read_only=True, data_only=with_values, keep_links=False)


def _titles(workbook: Workbook, book: Any, wanted: str | None) -> list[str]:
    if wanted is None:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    titles = [sheet.title for sheet in book.worksheets]
    if not (
        named := [title for title in titles if normal(title).casefold().strip() == wanted.casefold().strip()]
    ):
        raise InputError(f"{workbook.name}: there is no sheet {quoted(wanted)}{suggestion(wanted, titles)}")
    return [wanted] if wanted in named else named[:1]


def _cells(workbook: Workbook, sheet: Any) -> list[list[str]]:
    """Every formula is UNCALCULATED."""
    sheet.reset_dimensions()  # programs often state them wrongly
    rows, widest, count = [], 0, 0
    for cells in sheet.iter_rows():
        texts = list(map(_text, cells))
        rows.append(texts[: width(texts)])
        widest, count = max(widest, len(rows[-1])), count + max(len(texts), 1)
        if max(count, widest * len(rows) if rows[-1] else 0) > limits.MAX_SHEET_CELLS:
            limit = f"the limit of {limits.MAX_SHEET_CELLS:,} cells"
            raise LimitError(f"{workbook.name}: the sheet {quoted(sheet.title)} is over {limit}")
    while rows and not rows[-1]:
        rows.pop()
    return [row + [""] * (widest - len(row)) for row in rows]


def _enter_stored_values(rows: list[list[str]], sheet: Any, doubts_zeros: bool) -> None:
    sheet.reset_dimensions()
    for texts, cells in zip(rows, sheet.iter_rows(), strict=False):
        for place, cell in enumerate(cells[: len(texts)]):
            is_missing = cell.data_type == "n" and (cell.value is None or (doubts_zeros and cell.value == 0))
            if texts[place] == UNCALCULATED and not is_missing:
                texts[place] = _text(cell)


def _merged_ranges(sheet: Any) -> list[tuple[int, ...]]:
    """The first column, first row, last column and last row of each, counted from 1."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:
        return [range_boundaries(found.decode()) for found in _MERGED_RANGE.findall(xml.read())]


def _unmerged(rows: list[list[str]], ranges: list[tuple[int, ...]]) -> list[list[str]]:
    """A merged value holds in each of its rows. A row with nothing of its own only makes the last taller."""
    for column, first, _, last in ranges:
        if first <= len(rows) and column <= len(rows[0]):
            for row in filter(any, rows[first:last]):
                row[column - 1] = rows[first - 1][column - 1]
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == _FORMULA:
        return UNCALCULATED
    if isinstance(value, datetime.date):
        return str(value).removesuffix(" 00:00:00")
    shown_as = cell.number_format or ""
    if type(value) in (int, float) and "%" in shown_as and "%" in _FORMAT_LITERAL.sub("", shown_as):
        sign, digits, exponent = Decimal(repr(value)).as_tuple()  # under a heading with %, 0.25 is not 0.25%
        return f"{Decimal((sign, digits, int(exponent) + 2)):f}%"
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return "" if value is None else normal(str(value).strip())
