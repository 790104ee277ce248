"""Splitting a table into rows of cells."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain, repeat, takewhile
from operator import add
from typing import NamedTuple, TypeAlias

from exactprob.errors import InputError
from exactprob.formats.sources import Source

TableRow: TypeAlias = tuple[int, list[str]]  # the first line, and the cells without padding

SPACES = " "
_DELIMITERS = ("\t", ";", ",", "|", SPACES)  # a comma may also stand in the numbers of the first two
_DECLARED_DELIMITER = re.compile(r'"?sep=([^"\n])"?[ \t]*\n', re.IGNORECASE)
_HEAD_LINES = 60
_HEAD = re.compile(rf"\s*(?:.*\n){{1,{_HEAD_LINES}}}")
_END = "\0"  # no source holds this
_DASHES = re.compile(r":?-+:?")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]")
_NUMBER = re.compile(r"[+-]?[.,]?[0-9][0-9.,/%eE+\s-]*")
_OPERATORS = frozenset("+*^")


class SplitTable(NamedTuple):
    """`head` has the first rows. `rows` gives all of them afresh, since readers may change them."""

    source: Source
    delimiter: str
    head: list[TableRow]
    rows: Callable[[], Iterator[TableRow]]


def splittings(source: Source) -> list[SplitTable]:
    """The text as a table for each separator that it may have, the likeliest first."""
    delimiters: tuple[str, ...] = _DELIMITERS
    if declared := _DECLARED_DELIMITER.match(source.text):
        delimiters, source = (declared[1],), source._replace(text=source.text[declared.end() - 1 :])
    return [
        SplitTable(source, mark, _head(source, mark), partial(_rows, source, mark)) for mark in delimiters
    ]


def listed_table(source: Source, rows: Sequence[list[str]], first: int = 1) -> SplitTable:
    """A table whose cells were never text, so that a point always marks decimals."""

    def numbered() -> Iterator[TableRow]:
        return (
            (number, list(cells)) for number, cells in enumerate(rows, first) if len(cells) > 1 or any(cells)
        )

    filled_rows = (row for row in numbered() if any(row[1]))
    last = max((line for _, (line, _) in zip(range(_HEAD_LINES), filled_rows, strict=False)), default=0)
    return SplitTable(source, ",", list(takewhile(lambda row: row[0] <= last, numbered())), numbered)


def _head(source: Source, delimiter: str) -> list[TableRow]:
    match = _HEAD.match(source.text)
    head = []
    try:
        for row in _rows(source._replace(text=match[0] if match else ""), delimiter):
            head.append(row)
    except InputError:
        pass  # the cut may fall inside quotes; a fault of the file itself shows when it is read
    return head


def _rows(source: Source, delimiter: str) -> Iterator[TableRow]:
    """Every row but blank lines. Quoted cells may span lines."""
    text = source.text.replace("\t", " ") if delimiter == SPACES else source.text
    lines = source._replace(text=text if text.isascii() else _INVISIBLE.sub("", text)).lines()
    if delimiter == SPACES:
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


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_words(cell: str) -> bool:
    """Whether the cell could be a heading. The grammar would take most of those for a formula."""
    return cell[:1].isalpha() and _OPERATORS.isdisjoint(cell)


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
