"""Splitting a table into cells, and the names and numbers in them as spreadsheets save them."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice, repeat, takewhile
from operator import add
from typing import NamedTuple, Self, TypeAlias

from exactprob.base.errors import InputError, quoted
from exactprob.formats.drafts import Draft
from exactprob.formats.sources import Source, normal

TableRow: TypeAlias = tuple[int, list[str]]  # the first line, and the cells without padding

_SPACES = " "
_DELIMITERS = ("\t", ";", ",", "|", _SPACES)  # a comma may also stand in the numbers of the first two
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n])"?[ \t]*\n', re.IGNORECASE)
_HEAD_LINES = 60
_HEAD = re.compile(rf"\s*(?:.*\n){{1,{_HEAD_LINES}}}")
_END = "\0"  # no source holds this
_DASHES = re.compile(r":?-+:?")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]")

# A spreadsheet makes 6-Mrz of 6/3, which would pass for a formula. Stored tables also guard these names.
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?|mrz|mär|mai|okt|dez|janv|févr|mars|avr|juin|juil|août|déc"
    r"|ene|abr|ago|dic)"
)
ERROR_VALUE = re.compile(r"#(?:[A-ZÀ-Þ][A-ZÀ-Þ/0]*[!?]|N/A|NV)(?!\w)")  # #DIV/0!, #NAME?, #WERT!
_CONVERTED = re.compile(
    rf"""
    (?!(?:0|[1-9][0-9]{{0,10}})\Z)                          # a short whole number comes back as it was
    (?: [=+@\#-].*                                          # a formula, or a comment of ours
      | true | false
      | (?=.*[0-9]) (?:[0-9.,:/%()$€£\s+-] | (?<=[0-9])e(?=[+-]?[0-9]) | [ap]m | {_MONTH})*+
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_UNBROKEN_SPACES = str.maketrans("\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "  ")

DATE = re.compile(
    rf"""
    (?: [0-9]{{1,2}} [-./\s]+ {_MONTH} \.? (?:[-./\s]+ [0-9]{{2,4}})?     # 6-Jan, 01. Jun 2024
      | {_MONTH} [-./\s]+ [0-9]{{1,4}} (?:[-,/\s]+ [0-9]{{2,4}})?         # Jan-36, Jun 1, 2024
      | [0-9]{{1,2}} ([-./]) [0-9]{{1,2}} \1 (?:[0-9]{{2}}){{1,2}}       # 1/6/2024, 01.06.24
      | [0-9]{{4}} ([-./]) [0-9]{{1,2}} \2 [0-9]{{1,2}}                  # 2024-01-06
      | [0-9]{{1,2}} \. [0-9]{{1,2}} \.
      | [0-9]{{1,2}} [月월] \s* [0-9]{{1,2}} [日일]
    ) (?:[\sT] [0-9:.]+ \s* (?:[ap]m|z)?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_PLAIN = re.compile(r"[0-9]+(?:/[0-9]+)?")
_SAVED_NUMBER = re.compile(r"(?<![0-9])[0-9]*+(?:[.,][0-9]+|(?<=[0-9])['\s][0-9]{3}(?![0-9/]))+")
_EITHER = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")  # 1,234 may be over a thousand or just over one
_GROUPED = re.compile(r"[1-9][0-9]{0,2}([.,'\s])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)([.,])[0-9]+)?")
_FORCED_TEXT = re.compile(r"""'(.+)|="(.+)"|=([^A-Za-z]+)""")  # '1/6, ="1/6" and =1/6
_ONE_CHARACTER_FRACTION = re.compile(r"[¼-¾⅐-⅞]")
_BRACKETED_NUMBER = re.compile(r"\([0-9.,\s]+\)")
_CURRENCY = re.compile(r"^([+-]?)[$€£]\s*|\s?[€£]$")
_SIGNS = str.maketrans("\N{FRACTION SLASH}\N{MINUS SIGN}\N{EN DASH}\N{RIGHT SINGLE QUOTATION MARK}", "/--'")
_SIGNS.update((0xFF00 + code, 0x20 + code) for code in range(1, 0x5F))  # full-width digits and signs

_R_MARK = re.compile(r"^(?:#[#>])?[ \t]*(?:\[1,\][ \t]|\[,1\]\s)", re.MULTILINE)
_R_PROMPT = re.compile(r"\s*(?:>|#(?!#|>)|$)")
_KNITTED = re.compile(r"^#[#>]")
_NUMPY_ROW = r"\[[-+0-9.e\s]+\]"
_NUMPY_PRINT = re.compile(
    rf"\s*\[{_NUMPY_ROW}(?:\s*\n\s*{_NUMPY_ROW})+\]\s*|\s*(?:np\.)?(?:array|matrix)\(\[\[[^()]*\]\]\)\s*"
)
_HEAD_CHARACTERS = 1 << 12


class SplitTable(NamedTuple):
    """`head` has the first rows. `rows` gives all of them afresh, since readers may change them."""

    source: Source
    delimiter: str
    head: list[TableRow]
    rows: Callable[[], Iterator[TableRow]]

    @classmethod
    def listed(cls, source: Source, rows: Sequence[list[str]], first: int = 1) -> Self:
        """A table whose cells were never text, so that a point always marks decimals."""

        def numbered() -> Iterator[TableRow]:
            return ((line, list(row)) for line, row in enumerate(rows, first) if len(row) > 1 or any(row))

        last = max(islice((line for line, cells in numbered() if any(cells)), _HEAD_LINES), default=0)
        return cls(source, ",", list(takewhile(lambda row: row[0] <= last, numbered())), numbered)

    @property
    def is_spaced(self) -> bool:
        return self.delimiter == _SPACES

    def respell(self, draft: Draft) -> None:
        """Give the draft a spelling that the grammar reads for each of its texts."""
        places = draft.chance_places | draft.amount_places
        plain = {text: _without_formatting(text) for text in places if not _PLAIN.fullmatch(text)}
        marks = _decimal_marks(plain.values(), self.delimiter)
        for text, bare in plain.items():
            try:
                draft.spellings[text] = _with_points(bare, marks, is_amount=text in draft.amount_places)
            except InputError as error:
                raise draft.placed(places[text], error) from None


def splittings(source: Source) -> Iterator[SplitTable]:
    """The text as a table for each separator that it may have, the likeliest first."""
    if declared := _DECLARED_DELIMITER.match(source.text):
        source = source._replace(text=source.text[declared.end() - 1 :])
    top = source._replace(text=match[0] if (match := _HEAD.match(source.text)) else "")
    for mark in [declared[1]] if declared else _DELIMITERS:
        head: list[TableRow] = []
        with suppress(InputError):  # the cut may fall inside quotes; a fault shows when all is read
            head.extend(_rows(top, mark))
        yield SplitTable(source, mark, head, partial(_rows, source, mark))


def _rows(source: Source, delimiter: str) -> Iterator[TableRow]:
    """Every row but blank lines. Quoted cells may span lines."""
    text = source.text.replace("\t", " ") if delimiter == _SPACES else source.text
    lines = source._replace(text=text if text.isascii() else _INVISIBLE.sub("", text)).lines()
    if delimiter == _SPACES:
        lines = map(str.strip, lines)
    ended = map(add, lines, repeat("\n")) if '"' in text else lines
    reader = csv.reader(chain(ended, [_END]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and cells[-1].endswith(_END):
            if cells != [_END]:
                raise source.error(line, "a quotation mark is never closed")
        elif len(cells) > 1 or (cells and cells[0].strip()):
            yield line, list(map(str.strip, cells))
        line = reader.line_num + 1


def filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def width(cells: list[str]) -> int:
    """The number of cells without the empty ones at the end."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1]), 0)


def is_comment(cells: list[str]) -> bool:
    """`#1,#2,1/2` is a move, but `# 1,2,1/2` and `#note` are comments."""
    first = cells[0]
    return first.startswith("#") and (first[1:2] in ("", " ") or width(cells) == 1)


def is_rule(cells: list[str]) -> bool:
    """A row of dashes, as under the header of a Markdown table or for columns that have no unit."""
    return any(cells) and all(map(_DASHES.fullmatch, filled(cells)))


@contextmanager
def cells_of_any_length(source: Source) -> Iterator[None]:
    """The csv module refuses long cells, and an exact number may have a million digits."""
    before = csv.field_size_limit(max(csv.field_size_limit(), len(source.text) + 1))
    try:
        yield
    finally:
        csv.field_size_limit(before)


def name_to_cell(name: str) -> str:
    """Spelled so that neither a spreadsheet nor our reader changes it.

    A name that a spreadsheet would run or convert gets an apostrophe in front: `'=1+1`, `'01`, `'1/2`.
    One that a table cannot hold at all follows the apostrophe as a JSON string: `'" padded "`.
    """
    if not name or name != normal(name.strip()) or not name.isprintable() or name.startswith("'\""):
        return "'" + json.dumps(name)
    return "'" + name if _CONVERTED.fullmatch(name.lstrip("'")) else name


def cell_to_name(cell: str) -> str:
    """The name in a cell without padding. An apostrophe that guards nothing is part of the name."""
    if cell.isascii() and not cell.startswith("'"):
        return cell
    cell = normal(cell).translate(_UNBROKEN_SPACES)  # as copied from a web page
    if cell.startswith("'\""):
        with suppress(ValueError):
            return str(json.loads(cell[1:]))
    return cell[1:] if cell.startswith("'") and _CONVERTED.fullmatch(cell.lstrip("'")) else cell


def name_in(draft: Draft, line: int, cell: str) -> str:
    if cell.isascii() and cell[:1] not in "#'":
        return cell
    if ERROR_VALUE.fullmatch(cell):
        raise draft.source.error(line, f"{quoted(cell)} is a spreadsheet's error, not a state", cell)
    name = cell_to_name(cell)
    if cell.startswith("'") and name != cell:
        draft.guarded_names.add(name)
    return name


def _without_formatting(text: str) -> str:
    if _ONE_CHARACTER_FRACTION.fullmatch(text):
        text = unicodedata.normalize("NFKC", text)
    text = text.translate(_SIGNS)
    if forced := _FORCED_TEXT.fullmatch(text):
        text = forced[1] or forced[2] or forced[3]
    return _CURRENCY.sub(r"\1", text)


def _decimal_marks(texts: Iterable[str], delimiter: str) -> dict[str, bool]:
    """Whether a point and a comma mark decimals, where the rest of the file leaves no doubt."""
    seen = set()
    for text in texts:
        for number in _SAVED_NUMBER.findall(text):
            grouped = _GROUPED.fullmatch(number)
            seen.add(grouped[2] if grouped else "," if "," in number else ".")
    if ("." in seen) != ("," in seen):
        return {mark: mark in seen for mark in ".,"}
    # Semicolons come from countries that write a thousand as 1.000.
    return {} if delimiter == ";" or "," in seen else {".": True}


def _with_points(text: str, marks: dict[str, bool], is_amount: bool) -> str:
    if DATE.fullmatch(text):
        raise InputError(
            f"{quoted(text)} is a date; spreadsheets make one of a fraction such as 1/6, "
            "so format the column as text and type the fraction again"
        )
    if is_amount and _BRACKETED_NUMBER.fullmatch(text):
        raise InputError(f"{quoted(text)} may be a negative number; write it without brackets, with its sign")

    def respelled(match: re.Match[str]) -> str:
        number = match[0]
        if either := _EITHER.fullmatch(number):
            is_whole_chance = not is_amount and number == text.rstrip("% ")
            if is_whole_chance or marks.get(either[1]):
                return number.replace(",", ".")
            if either[1] not in marks:
                advice = f"write {number.replace(either[1], '')}, or {number}0 for a decimal"
                raise InputError(f"{quoted(number)} is ambiguous; {advice}")
        if grouped := _GROUPED.fullmatch(number):
            number = number.replace(grouped[1], "")
        return number.replace(",", ".")

    return _SAVED_NUMBER.sub(respelled, text)


def printed_table(source: Source) -> SplitTable | None:
    """A matrix as R or NumPy prints it."""
    if _NUMPY_PRINT.fullmatch(source.text):
        rows = [row.replace(",", " ").split() for row in re.findall(r"\[([^\[\]]+)\]", source.text)]
        if any("..." in row for row in rows):
            raise source.error(None, "NumPy left out a part of this matrix; save it with numpy.savetxt")
        return SplitTable.listed(source._replace(locate=lambda number, _: f"row {number}"), rows)
    head = source.text[:_HEAD_CHARACTERS]
    return _r_table(source) if "[" in head and _R_MARK.search(head) else None


def _r_table(source: Source) -> SplitTable:
    """R prints a wide matrix as blocks of columns, each with an indented line of headings."""
    rows: list[list[str]] = [[] for _ in source.lines()]
    header: list[str] | None = None
    lines_by_name: dict[str, int] = {}
    for number, line in enumerate(source.lines()):
        if _R_PROMPT.match(line) or not (cells := _KNITTED.sub("", line).split()):
            continue
        is_row = cells[0].endswith(",]") or re.match(r"[-0-9.]", cells[-1])
        if header is None or cells[0].startswith("[,") or not is_row:
            if header is None or not lines_by_name:
                rows[:number] = [[] for _ in range(number)]  # what stood above was a title
                header = rows[number] = [""]
            header += cells
        else:
            row = rows[lines_by_name.setdefault(cells[0], number)]
            row += cells[1:] if row else cells
    return SplitTable.listed(source, rows)
