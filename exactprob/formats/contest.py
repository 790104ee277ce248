"""The contest's input: the number of cases, then `n c k` for each. Also a contestant's output."""

import csv
import re
import sys
import unicodedata
from contextlib import nullcontext
from typing import NamedTuple

from exactprob import limits
from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError, file_errors, printable, quoted
from exactprob.formats.sources import Readable, Source, decoded, load
from exactprob.formats.tables.splitting import cells_of_any_length, filled, is_rule
from exactprob.formats.tables.spreadsheet_names import ERROR_VALUE
from exactprob.games.roulette.rules import Case, read_rules

# Not 1.000, which may be a thousand, nor 1.23457E+11, which is how spreadsheets round a long number.
_WHOLE = re.compile(r"[+-]?[0-9]+(\.00?|(\.[0-9]+)?[eE]\+?(0?[0-9]|10))?")
_GROUPED = re.compile(r"[0-9]{1,3}([.,'\s][0-9]{3})+")
_SEPARATOR = re.compile(r"[,;|]")
_CELL_GAP = re.compile(r"[,;|\t]")
_COMMENT = re.compile(rf"(?!{ERROR_VALUE.pattern})(?<!#)#(?!#*[,;|\t] *[0-9]).*")
_QUOTED = re.compile(r'"[^"]*"')
_FULL_WIDTH = re.compile(r"[\uff01-\uff5e]")
_COLUMNS = {"n": 0, "players": 0, "c": 1, "chambers": 1, "k": 2, "passes": 2}


class _Line(NamedTuple):
    number: int
    words: list[str]


def read_contest(source: Readable) -> list[Case]:
    """The checked cases of a path, of `-` for standard input, or of an open file."""
    file = load(source)
    with cells_of_any_length(file):
        lines, titles, order = _content(file)
    numbers = [(_integer(file, line.number, word), line.number) for line in lines for word in line.words]
    if not numbers:
        raise file.error(titles[0].number if titles else None, "expected the number of cases, then n c k")
    if len(lines[0].words) == 1 or (len(lines) == 1 and len(numbers) % 3 == 1):
        _check_count(file, numbers.pop(0)[0], lines, len(numbers))
    else:
        _check_complete_cases(file, lines)
        for number, words in titles:  # with no count to confirm it, a title may be a mistyped case
            if len(words) == 3 and any(word.isdigit() or len(word) == 1 for word in words):
                cause = f"{quoted(' '.join(words))} is not three numbers; if it is a title, start it with #"
                raise file.error(number, cause)
    return [
        _case(file, numbers[first][1], Case(*(numbers[first + column][0] for column in order)))
        for first in range(0, len(numbers), 3)
    ]


def read_answers(path: str, cases: int) -> list[str]:
    """The words of a contestant's output, up to the first one too many. No content is an error."""
    if path == "-" and sys.stdin is None:
        raise InputError("cannot read standard input: it is closed")
    with file_errors(f"read {'standard input' if path == '-' else printable(path)}"):
        stream = nullcontext(getattr(sys.stdin, "buffer", sys.stdin)) if path == "-" else open(path, "rb")  # noqa: SIM115
        with stream as file:
            content = file.read(limits.MAX_FILE_BYTES)
    if isinstance(content, bytes):
        content = decoded(content, "replace")
    return content.split(maxsplit=2 * cases + 1)[: 2 * cases + 1]


def _content(file: Source) -> tuple[list[_Line], list[_Line], list[int]]:
    """The lines of numbers, the titles above them, and the columns that hold n, c and k."""
    lines: list[_Line] = []
    titles: list[_Line] = []
    order = [0, 1, 2]
    places: list[int] = []  # of n, c and k, if the header has further columns
    for number, raw in enumerate(file.text.split("\n"), 1):
        text = _COMMENT.sub("", unicodedata.normalize("NFKC", raw) if _FULL_WIDTH.search(raw) else raw)
        if not (words := _words(text)):
            continue
        if sum(len(line.words) for line in lines[:2]) <= 1:
            headings = words if len(words) == 3 else _cells(text)
            columns = [_COLUMNS.get(word.lower()) for word in headings]
            named = [column for column in columns if column is not None]
            if sorted(named) == [0, 1, 2]:
                order = [named.index(column) for column in range(3)]
                places = [] if len(words) == 3 else sorted(map(columns.index, named))
                continue
        if places and len(words) > 1 and len(cells := _cells(text)) > 1:
            words = [cells[place] if place < len(cells) else "" for place in places]
        if not is_rule(words):
            (lines if lines or places or not _is_title(words) else titles).append(_Line(number, words))
    return lines, titles, order


def _cells(text: str) -> list[str]:
    """The cells of a table's row, with the empty ones."""
    gap = _CELL_GAP.search(_QUOTED.sub("", text))
    row = next(csv.reader([text], delimiter=gap[0], skipinitialspace=True)) if gap else [text]
    return [cell.strip() for cell in row]


def _words(text: str) -> list[str]:
    cells = _cells(text) if '"' in text else _SEPARATOR.split(text)
    words = filled([cell.strip().strip('"') for cell in cells])
    return [word.strip('"') or word for word in words[0].split()] if len(words) == 1 else words


def _is_title(words: list[str]) -> bool:
    return words[0][0].isalpha() and 2 * sum(word[0].isalpha() for word in words) >= len(words)


def _integer(file: Source, line: int, word: str) -> int:
    try:
        if _WHOLE.fullmatch(word) and (number := read_rational(word, "a count")).denominator == 1:
            return int(number)
    except LimitError as error:
        raise file.placed(line, error) from None
    advice = "; write it without a mark between the thousands" if _GROUPED.fullmatch(word) else ""
    raise file.error(line, f"{quoted(word)} is not a whole number{advice}")


def _check_count(file: Source, count: int, lines: list[_Line], numbers: int) -> None:
    if numbers == 3 * count:
        return
    if numbers % 3:
        _check_complete_cases(file, lines[1:])
    found = f"{numbers // 3} case{'' if numbers == 3 else 's'}"
    raise file.error(lines[0].number, f"the count says {brief(count)}, but the file has {found}")


def _check_complete_cases(file: Source, lines: list[_Line]) -> None:
    for number, words in lines:
        if len(words) % 3:
            raise file.error(number, f"a case is three numbers n c k, not {quoted(' '.join(words))}")


def _case(file: Source, line: int, case: Case) -> Case:
    try:
        read_rules(*case)
    except (InputError, LimitError) as error:
        raise file.placed(line, error) from None
    return case
