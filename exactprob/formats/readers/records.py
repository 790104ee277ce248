"""Splitting a table into records of cells."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import TypeAlias

from exactprob.formats.sources import Source

Record: TypeAlias = tuple[int, list[str]]  # the first line, and the cells without padding

SPACES = " "
_END = "\0"  # no source holds this
_DASHES = re.compile(r":?-+:?")
_INVISIBLE = re.compile(r"[\u200b\u2060\ufeff]")


def records(source: Source, delimiter: str) -> Iterator[Record]:
    """Every record but blank lines. Quoted cells may span lines."""
    text = source.text.replace("\t", " ") if delimiter == SPACES else source.text
    lines: Iterator[str] = io.StringIO(text if text.isascii() else _INVISIBLE.sub("", text))
    if delimiter == SPACES:
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(chain(lines, [_END]), delimiter=delimiter, skipinitialspace=True)
    line = 1
    for cells in reader:
        if cells and cells[-1].endswith(_END):
            if cells != [_END]:
                raise source.error(line, "a quotation mark is never closed")
        elif len(cells) > 1 or (cells and cells[0].strip()):
            yield line, [cell.strip() for cell in cells]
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
