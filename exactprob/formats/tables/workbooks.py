"""The sheets of an .xlsx workbook as tables. Only stored values are read, and no formula is evaluated."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from functools import partial
from typing import Any

from exactprob import limits
from exactprob.errors import ExactProbError, InputError, LimitError, quoted
from exactprob.formats.discounts import discount_notes
from exactprob.formats.drafts.parsed_texts import UNCALCULATED
from exactprob.formats.guessing import Loaded
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source, Workbook, check_size, normal
from exactprob.formats.tables.headings import names_both_ends
from exactprob.formats.tables.reader import read_table
from exactprob.formats.tables.splitting import SplitTable, filled, is_number, listed_table, width
from exactprob.model.states import suggestion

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
