"""The contest's input: the number of cases, then `n c k` for each."""

import re
import warnings
from typing import NamedTuple

from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import ExactProbWarning, InputError, LimitError, quoted
from exactprob.formats.sources import Readable, Source, load
from exactprob.games.roulette.rules import Case, read_rules

_WHOLE = re.compile(r"[+-]?[0-9]+(\.00?)?")  # not 1.000, which may be a thousand
_SEPARATOR = re.compile(r"[,;|]")
_COLUMNS = {"n": 0, "players": 0, "c": 1, "chambers": 1, "k": 2, "passes": 2}


class _Line(NamedTuple):
    number: int
    words: list[str]


def read_contest(source: Readable) -> list[Case]:
    """The checked cases of a path, of `-` for standard input, or of an open file."""
    file = load(source)
    lines, titles, order = _content(file)
    numbers = [(_whole(file, line.number, word), line.number) for line in lines for word in line.words]
    if not numbers:
        raise file.error(titles[0].number if titles else None, "expected the number of cases, then n c k")
    if len(lines[0].words) == 1 or (len(lines) == 1 and len(numbers) % 3 == 1):
        _check_count(file, numbers.pop(0)[0], lines, len(numbers))
    else:
        _check_whole_cases(file, lines)
        if titles:  # with no count to confirm it, a title may be a mistyped case
            cause = f"skipped {quoted(' '.join(titles[-1].words))} as a title"
            warnings.warn(f"{file.place(titles[-1].number)}: {cause}", ExactProbWarning, stacklevel=2)
    return [
        _case(file, numbers[first][1], Case(*(numbers[first + column][0] for column in order)))
        for first in range(0, len(numbers), 3)
    ]


def _content(file: Source) -> tuple[list[_Line], list[_Line], list[int]]:
    """The lines of numbers, the titles above them, and the columns that hold n, c and k."""
    lines: list[_Line] = []
    titles: list[_Line] = []
    order = [0, 1, 2]
    for number, text in enumerate(file.text.split("\n"), 1):
        if not (words := _words(text.partition("#")[0])):
            continue
        columns = [_COLUMNS.get(word.lower(), -1) for word in words]
        if sorted(columns) == [0, 1, 2] and sum(len(line.words) for line in lines[:2]) <= 1:
            order = [columns.index(column) for column in range(3)]
        else:
            (lines if lines or not _is_title(words) else titles).append(_Line(number, words))
    return lines, titles, order


def _words(text: str) -> list[str]:
    cells = (cell.strip().strip('"') for cell in _SEPARATOR.split(text))
    filled = [cell for cell in cells if cell]
    return filled[0].split() if len(filled) == 1 else filled


def _is_title(words: list[str]) -> bool:
    return words[0][0].isalpha() and 2 * sum(word[0].isalpha() for word in words) >= len(words)


def _whole(file: Source, line: int, word: str) -> int:
    if not _WHOLE.fullmatch(word):
        raise file.error(line, f"{quoted(word)} is not a whole number")
    try:
        return int(read_rational(word, "a count"))
    except LimitError as error:
        raise file.placed(line, error) from None


def _check_count(file: Source, count: int, lines: list[_Line], numbers: int) -> None:
    if numbers == 3 * count:
        return
    if numbers % 3:
        _check_whole_cases(file, lines[1:])
    found = f"{numbers // 3} case{'' if numbers == 3 else 's'}"
    raise file.error(lines[0].number, f"the count says {brief(count)}, but the file has {found}")


def _check_whole_cases(file: Source, lines: list[_Line]) -> None:
    for number, words in lines:
        if len(words) % 3:
            raise file.error(number, f"a case is three numbers n c k, not {quoted(' '.join(words))}")


def _case(file: Source, line: int, case: Case) -> Case:
    try:
        read_rules(*case)
    except (InputError, LimitError) as error:
        raise file.placed(line, error) from None
    return case
