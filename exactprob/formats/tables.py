"""The ways to read a table or a workbook's sheet: as an edge list, or as a matrix."""

import datetime
import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache, partial
from typing import Any

from exactprob.base import limits
from exactprob.base.errors import ExactProbError, InputError, LimitError, quoted
from exactprob.formats.building import Loaded, build
from exactprob.formats.cells import SplitTable, TableRow, filled, is_comment, width
from exactprob.formats.drafts import Draft, is_number, is_words
from exactprob.formats.edge_lists import find_header, names_both_ends, read_edges, unknown_header
from exactprob.formats.matrix_tables import Layout, matrix_layouts, read_matrix
from exactprob.formats.sources import UNCALCULATED, ReadOptions, Source, Workbook, check_size, normal
from exactprob.model.states import suggestion

_SEPARATOR = re.compile(r"[\t,;|]")
# openpyxl cannot tell us these two: it takes an absent fullCalcOnLoad for a set one, and has no merged
# cells in its read-only mode.
_NEVER_CALCULATED = re.compile(rb"""calcPr\s[^>]*(fullCalcOnLoad=["'](1|true)|calcOnSave=["'](0|false))""")
_MERGED_RANGE = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_FORMAT_LITERAL = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')  # shown beside a number, without scaling it


def read_table(splittings: Sequence[SplitTable], options: ReadOptions) -> Loaded:
    """`splittings` has the same file under each separator that it may have."""
    if found := find_header(splittings, options):
        return found.read()
    for table in splittings:  # the first separator that splits the last row or most rows
        are_split = [len(cells) > 1 for _, cells in table.head if not is_comment(cells)]
        if any(are_split[-1:]) or 2 * sum(are_split) > len(are_split):
            break
    try:
        return _read_headerless(table, options)
    except InputError:
        if not (found := find_header(splittings, options, names_both_ends)):
            raise
    return found.read()


def _read_headerless(table: SplitTable, options: ReadOptions) -> Loaded:
    """The one layout whose chances add up. If none does, the fault of the likeliest is shown."""
    rows = list(table.rows())
    layouts, faults = _layouts(table, options, rows), {}
    for rank in sorted({layout.rank for layout in layouts}):
        found = []
        for position, layout in (each for each in enumerate(layouts) if each[1].rank == rank):
            try:
                draft = (_matrix if layout.top else _bare_edges)(table, options, rows, layout)
                table.respell(draft)
                found.append(
                    build(draft, "a matrix by columns" if options.by_columns else layout.description)
                )
            except InputError as error:
                faults[position] = error
        if len(found) > 1:
            cause = f"the table is ambiguous: it could be {found[0].model.layout} or {found[1].model.layout}"
            advice = "the header from,to,probability, or a matrix state names along the top and the left"
            raise table.source.error(None, f"{cause}; give an edge list {advice}")
        if found:
            return found[0]
    raise faults[0]


def _layouts(table: SplitTable, options: ReadOptions, all_rows: list[TableRow]) -> list[Layout]:
    """At least one, the likeliest first."""
    body = _below_title([row for row in all_rows if not is_comment(row[1])])
    if not (rows := [row for row in body if any(row[1])]):
        raise table.source.error(None, "the file holds no table, JSON, DRN or PRISM chain")
    found, (line, first) = matrix_layouts(table.source, body, options), rows[0]
    if _could_be_edges(rows) and not options.by_columns:
        has_names = any(cells[1:] and not is_number(cells[1]) for _, cells in rows)
        is_headed = found and found[0].top_line and not is_number(first[2])
        edges = Layout("an edge list without a header", (), (), rows)
        found.insert(0 if has_names and not is_headed else len(found), edges)
    if found:
        return found
    if width(first) > 2 and not any(map(is_number, first)):
        raise unknown_header(table, options, line)
    shape = f"{len(rows)} by {max(width(cells) for _, cells in rows)}"
    cause = "it is no square matrix of chances, and it lacks an edge list's header from,to,probability"
    raise table.source.error(line, f"the table is {shape}: {cause}")


def _matrix(table: SplitTable, options: ReadOptions, all_rows: list[TableRow], layout: Layout) -> Draft:
    draft, first = Draft(table.source, options), layout.top_line or layout.rows[0][0]
    used = {*layout.top, *layout.left, *layout.rows[0][1]}
    remarks = (cells for line, cells in all_rows if line <= first or is_comment(cells))
    draft.mention([cell for cell in cells if cell not in used] for cells in remarks)
    read_matrix(draft, layout)
    return draft


def _bare_edges(table: SplitTable, options: ReadOptions, all_rows: list[TableRow], layout: Layout) -> Draft:
    (top, first), *others = rows = layout.rows
    # A symbol comes again in the state's other chances. With no sums, nothing else shows that it is none.
    is_symbol = first[2] in options.values or any(first[2] in "".join(cells[2:3]) for _, cells in others)
    is_checked = options.has_sums and any(first[0] in cells[:2] for _, cells in others)
    if is_words(first[2]) and not is_symbol and not is_checked:
        raise unknown_header(table, options, top)
    draft, places = Draft(table.source, options), {"from": 0, "to": 1, "probability": 2}
    places |= {"reward": 3} if any(width(cells) > 3 for _, cells in rows) else {}
    read_edges(draft, ((line, list(cells)) for line, cells in all_rows if line >= top), places, [])
    for line, cells in (row for row in all_rows if row[0] < top):
        draft.mention([cells])
        text = " ".join(filled(cells))  # a title may be a move with the wrong separator
        words = _SEPARATOR.sub(" ", text).split()
        has_ends = draft.numbers.keys() & words[:2] or len(_SEPARATOR.findall(text)) > 1
        if has_ends and any(map(is_number, words[2:])) and not is_comment(cells):
            advice = 'separate it like the rows below, or start it with "# "'
            draft.refuse(line, f"{quoted(text)} may be a move or a title; {advice}")
    return draft


def _below_title(table: list[TableRow]) -> list[TableRow]:
    """Drop the leading rows that hold one piece of text, and the empty rows around them."""
    first = 0
    for position, (_, cells) in enumerate(table):
        texts = filled(cells)
        if len(texts) > 1 or (texts and is_number(texts[0])):
            return table[position if first else 0 :]
        first = first or len(texts)
    return []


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
    book, sheets = opened(io.BytesIO(workbook.content)), {}
    stored = cache(partial(opened, io.BytesIO(workbook.content), data_only=True))
    for title in _titles(workbook, book, wanted):
        rows = _cells(workbook, book[title])
        if any(UNCALCULATED in row for row in rows):
            _enter_stored_values(rows, stored()[title], doubts_zeros)
        if any(map(any, rows)):
            sheets[title] = _unmerged(rows, book[title])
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
