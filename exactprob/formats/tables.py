"""The ways to read a table or a workbook's sheet: as an edge list, or as a matrix."""

import datetime
import io
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, NoReturn

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, InputError, LimitError, quoted
from exactprob.formats import edge_lists, matrix_tables
from exactprob.formats.building import FALLBACK, LAST_RESORT, PLAIN, Loaded, Reading, best_reading
from exactprob.formats.cells import SplitTable, TableRow, filled, is_comment, width
from exactprob.formats.drafts import Draft, is_number, is_words
from exactprob.formats.edge_lists import names_both_ends, read_headed_list, unknown_header
from exactprob.formats.matrix_tables import MatrixLayout, read_matrix
from exactprob.formats.sources import UNCALCULATED, ReadOptions, Source, Workbook, check_size, normal
from exactprob.model.states import suggestion

_Header = tuple[SplitTable, int]  # a table, and the position of its header
_SEPARATOR = re.compile(r"[\t,;|]")
# openpyxl cannot tell us these two: it takes an absent fullCalcOnLoad for a set one, and has no merged
# cells in its read-only mode.
_NEVER_CALCULATED = re.compile(rb"""calcPr\s[^>]*(fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false))""")
_MERGED_RANGE = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # shown beside a number, without scaling it


def read_table(splittings: Sequence[SplitTable], options: ReadOptions) -> Loaded:
    """`splittings` has the same file under each separator that it may have."""
    if options.columns:
        return read_headed_list(*_named_header(splittings, options), options)
    loose = _first_header(splittings, names_both_ends)
    if found := _first_header(splittings, edge_lists.is_header):
        table, position = found
        line = table.head[position][0]
        others = [other for other in splittings if other is not table]
        if not table.is_spaced or all(width(dict(other.head).get(line, [])) <= 2 for other in others):
            return read_headed_list(table, position, options)
        # Split at its spaces, "From state,To dry,To wet" has known headings too.
        if not loose or loose[0].is_spaced:
            with suppress(InputError):
                return read_headed_list(table, position, options)
        return read_table(others, options)
    for table in splittings:  # the first separator that splits the last row or most rows
        are_split = [len(cells) > 1 for _, cells in table.head if not is_comment(cells)]
        if any(are_split[-1:]) or 2 * sum(are_split) > len(are_split):
            break
    try:
        return best_reading(table.source, _Headerless(table, options).readings())
    except InputError:
        # A seeming header, such as `,old,new`, is a matrix's if it names the states of the rows below.
        header, *below = [cells for _, cells in loose[0].head[loose[1] :]] if loose else [[]]
        if not loose or any(cells[0] in filled(header[1:]) for cells in below):
            raise
    return read_headed_list(*loose, options)


def _first_header(tables: Sequence[SplitTable], fits: Callable[[list[str]], bool]) -> _Header | None:
    found = ((table, edge_lists.header_position(table.head, fits)) for table in tables)
    return next(((table, position) for table, position in found if position is not None), None)


def _named_header(splittings: Sequence[SplitTable], options: ReadOptions) -> _Header:
    """The first row that has most of the named headings."""
    wanted = {heading.casefold() for heading in options.columns.values()}
    rows = [(table, place, cells) for table in splittings for place, (_, cells) in enumerate(table.head)]
    if not rows:
        raise splittings[0].source.error(None, f"there is no header for {options.option('columns')} to name")
    return max(rows, key=lambda row: (len(wanted & set(map(str.casefold, row[2]))), width(row[2]) > 2))[:2]


class _Headerless:
    """A table without an edge list's header."""

    def __init__(self, table: SplitTable, options: ReadOptions) -> None:
        self.table, self.source, self.options = table, table.source, options
        self.has_sums = options.mending != "normalize"  # whether row sums can refute a reading
        rows = list(table.rows())
        self.comments = [row for row in rows if is_comment(row[1])]
        rows = [row for row in rows if not is_comment(row[1])]
        self.body = _below_title(rows)
        self.titles = rows[: len(rows) - len(self.body)]
        self.rows = [row for row in self.body if any(row[1])]
        if not self.rows:
            raise self.source.error(None, "the file holds no table, JSON, DRN or PRISM chain")

    def readings(self) -> list[Reading]:
        """At least one, the likeliest first."""
        line, first = self.rows[0]
        is_lone_header = len(self.rows) == 1 and all(map(is_words, filled(first)))
        if is_lone_header and self.has_sums and not self.options.values:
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
            edges = Reading("an edge list without a header", partial(self.drafted, self.read_bare_edges))
            found.insert(0 if has_names else len(found), edges)
        if unlike:
            position = 0 if not could_be_edges or is_words(first[2]) else len(found)
            found[position:position] = self.with_totals(unlike, FALLBACK)
        found += [self.matrix(each, LAST_RESORT) for each in matrix_tables.other_layouts(self.body, True)]
        if margin := min(next(place for place, cell in enumerate(cells) if cell) for _, cells in self.rows):
            top = self.body.index(self.rows[0])
            found += self.one_sided([(line, cells[margin:]) for line, cells in self.body[top:]], LAST_RESORT)
        return found or self.refuse_shape()

    def refuse_shape(self) -> NoReturn:
        line, first = self.rows[0]
        if width(first) > 2 and len(self.rows) > 1 and not any(map(is_number, first)):
            cause = "is not like from,to,probability, and the table is no matrix of the states that it names"
            header = f"the header {quoted(','.join(first))}"
            raise unknown_header(self.table, self.options, line, f"{header} {cause}")
        shape = f"{len(self.rows)} by {max(width(cells) for _, cells in self.rows)}"
        cause = "its chances are no square matrix, and it lacks an edge list's header from,to,probability"
        raise self.source.error(line, f"the table is {shape}: {cause}")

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
        remarks = [[cell] for cell in above if cell not in used]
        return Reading(description, partial(self.drafted, partial(read_matrix, layout=layout), remarks), rank)

    def drafted(self, fill: Callable[[Draft], None], remarks: Sequence[list[str]] = ()) -> Draft:
        draft = Draft(self.source, self.options)
        draft.mention([*(cells for _, cells in self.titles + self.comments), *remarks])
        fill(draft)
        self.table.respell(draft)
        return draft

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
        places = {"from": 0, "to": 1, "probability": 2}
        places |= {"reward": 3} if any(width(cells) > 3 for _, cells in self.rows) else {}
        edge_lists.read_edges(draft, ((line, list(cells)) for line, cells in self.rows), places, [])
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
            draft.refuse(line, f"{quoted(text)} may be a move or a title; {advice}")


def _could_be_edges(rows: list[TableRow]) -> bool:
    """Without a header, states such as 1/2 or 0.5 are more likely the chances of a broken matrix."""
    first = rows[0][1]
    if len(first) < 3 or width(first) > 4 or not all(first[:2]) or max(width(cells) for _, cells in rows) < 3:
        return False
    ends = [cell for _, cells in rows for cell in cells[:2] if cell]
    return not all(map(is_number, ends)) or all(cell.lstrip("-").isdigit() for cell in ends)


def read_workbook(workbook: Workbook, options: ReadOptions) -> Loaded:
    """The named sheet, or else the only one that holds a chain. No formula is evaluated."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # it warns about styles
            sheets, open_title = _sheets(workbook, options.sheet)
    except (ExactProbError, MemoryError):
        raise
    except Exception:  # a damaged workbook can raise nearly anything in the library
        cause = "this is no .xlsx workbook, or it is damaged or locked; save the sheet as CSV or .xlsx"
        raise InputError(f"{workbook.name}: {cause}") from None
    if not sheets:
        raise InputError(f"{workbook.name}: the {'workbook' if options.sheet is None else 'sheet'} is empty")
    found, faults, broken, option = {}, {}, [], options.option("sheet")
    unsettled: dict[str, str] = {}
    for title, rows in sheets.items():
        source = Source(f"{workbook.name}, sheet {quoted(title)}", "", locate=partial(_locate, rows))
        top = next(number for number, row in enumerate(rows) if any(row))
        table = SplitTable.listed(source, rows[top:], top + 1)
        try:
            found[title] = read_table([table], options)
        except InputError as error:
            faults[title], head = error, [filled(cells) for _, cells in table.head]
            moves = sum(sum(map(is_number, cells)) > (len(cells) < 3) for cells in head)
            if moves > 1 or any(map(names_both_ends, head)):
                broken.append(title)
            else:  # a sheet of notes, or of settings with a name and a value in each row
                (settings := Draft(source, options)).mention(head)
                unsettled |= settings.unsettled
    if len(found) > 1:
        titles = ", ".join(map(quoted, list(found)[:6]))
        raise InputError(f"{workbook.name}: the sheets {titles} each hold a chain; choose one with {option}")
    if not found or (broken and open_title not in found):
        title = max(broken or faults, key=lambda each: (each == open_title, sum(map(len, sheets[each]))))
        advice = "".join(f"; if the sheet {quoted(sound)} is meant, name it with {option}" for sound in found)
        raise InputError(f"{faults[title]}{advice}") if found else faults[title]
    ((model, notes),) = found.values()
    return Loaded(replace(model, unsettled={**unsettled, **model.unsettled}), notes)


def _locate(rows: list[list[str]], number: int, text: str | None) -> str:
    from openpyxl.utils import get_column_letter

    cells = rows[number - 1]
    for spelling in (text, text.removesuffix("%"), text.removesuffix("/100")) if text else ():
        if spelling in cells:
            return f"cell {get_column_letter(cells.index(spelling) + 1)}{number}"
    return f"row {number}"


def _sheets(workbook: Workbook, wanted: str | None) -> tuple[dict[str, list[list[str]]], str | None]:
    """The cells of each sheet in question that has any, in rows of one length, and the open sheet."""
    import zipfile

    import openpyxl

    with zipfile.ZipFile(io.BytesIO(workbook.content)) as archive:  # it never unpacks more than is stated
        check_size(sum(member.file_size for member in archive.infolist()), workbook.name)
        parts = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        # A library that cannot calculate stores 0 for each formula, and marks the book so.
        doubts_zeros = any(map(_NEVER_CALCULATED.search, parts))
    opened = partial(openpyxl.load_workbook, read_only=True, keep_links=False)
    with closing(opened(io.BytesIO(workbook.content))) as book:
        sheets = {title: _cells(workbook, book[title]) for title in _titles(workbook, book, wanted)}
        if with_formulas := [title for title in sheets if any(UNCALCULATED in row for row in sheets[title])]:
            with closing(opened(io.BytesIO(workbook.content), data_only=True)) as values:
                for title in with_formulas:
                    _enter_stored_values(sheets[title], values[title], doubts_zeros)
        used = [title for title, rows in sheets.items() if any(map(any, rows))]
        sheets = {title: _unmerged(sheets[title], book[title]) for title in used}
        return sheets, getattr(book.active, "title", None)


def _unmerged(rows: list[list[str]], sheet: Any) -> list[list[str]]:
    """A merged value holds in each of its rows. A row with nothing of its own only makes the last taller."""
    from openpyxl.utils import range_boundaries

    with sheet._get_source() as xml:
        ranges = [range_boundaries(found.decode()) for found in _MERGED_RANGE.findall(xml.read())]
    for column, first, _, last in ranges:
        if first <= len(rows) and column <= len(rows[0]):
            for row in filter(any, rows[first:last]):
                row[column - 1] = rows[first - 1][column - 1]
    return rows


def _titles(workbook: Workbook, book: Any, wanted: str | None) -> list[str]:
    if wanted is None:
        return [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    titles = [sheet.title for sheet in book.worksheets]
    if named := [title for title in titles if normal(title).casefold().strip() == wanted.casefold().strip()]:
        return [wanted] if wanted in named else named[:1]
    raise InputError(f"{workbook.name}: there is no sheet {quoted(wanted)}{suggestion(wanted, titles)}")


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


def _text(cell: Any) -> str:
    value = cell.value
    if cell.data_type == "f":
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
