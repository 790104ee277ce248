"""The contest: reading its files, solving its cases, and judging a contestant's output."""

import csv
import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, file_errors, printable, quoted
from exactprob.formats.cells import ERROR_VALUE, cells_of_any_length, filled, is_rule
from exactprob.formats.sources import Readable, Source, decoded, load
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Case, check_fractions, check_total, map_cases, read_case
from exactprob.numbers.answers import Value
from exactprob.numbers.fields import Interval
from exactprob.numbers.parsing import parse_exact, read_named
from exactprob.numbers.rationals import DEFAULT_PLACES, DIGITS_PER_BIT, brief, digit_count, fixed, number_text
from exactprob.numbers.residues import CONTEST_PRIME, reduce_modulo
from exactprob.pages.text import JsonObject, modulus_json

# Not 1.000, which may be a thousand, nor 1.23457E+11, which is how spreadsheets round a long number.
_WHOLE = re.compile(r"[+-]?[0-9]+(\.00?|(\.[0-9]+)?[eE]\+?(0?[0-9]|10))?")
_GROUPED = re.compile(r"[0-9]{1,3}([.,'\s][0-9]{3})+")
_SEPARATOR = re.compile(r"[,;|]")
_CELL_GAP = re.compile(r"[,;|\t]")
_COMMENT = re.compile(rf"(?!{ERROR_VALUE.pattern})(?<!#)#(?!#*[,;|\t] *[0-9]).*")
_QUOTED = re.compile(r'"[^"]*"')
_FULL_WIDTH = {code + 0xFEE0: code for code in range(ord("!"), ord("~") + 1)}
_COLUMNS = {"n": 0, "players": 0, "c": 1, "chambers": 1, "k": 2, "passes": 2}

_INTEGER = re.compile(r"[+-]?[0-9]+")
_DECIMAL = re.compile(r"[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?")
_MOST_PLACES = 50
_MOST_SEATS_SHOWN = 8

_Lines: TypeAlias = dict[int, list[str]]  # the words, by the number of their line
SolvedCase: TypeAlias = tuple[tuple[int, ...], Value]


def read_contest(source: Readable) -> list[Case]:
    """The checked cases of a path, of `-` for standard input, or of an open file."""
    file = load(source)
    with cells_of_any_length(file):
        lines, titles, order = _content(file)
    numbers = [(_integer(file, line, word), line) for line, words in lines.items() for word in words]
    if not numbers:
        raise file.error(min(titles, default=None), "expected the number of cases, then n c k")
    count, first_line = numbers[0]
    has_count = len(lines[first_line]) == 1 or (len(lines) == 1 and len(numbers) % 3 == 1)
    if has_count:
        del numbers[0], lines[first_line]
    for line, words in lines.items():
        if len(words) % 3 and (len(numbers) % 3 or not has_count):
            raise file.error(line, f"a case is three numbers n c k, not {quoted(' '.join(words))}")
    if has_count and len(numbers) != 3 * count:
        found = amount_of(len(numbers) // 3, "case")
        raise file.error(first_line, f"the count says {brief(count)}, but the file has {found}")
    for line, words in titles.items():  # with no count to confirm it, a title may be a mistyped case
        if not has_count and len(words) == 3 and any(word.isdigit() or len(word) == 1 for word in words):
            cause = f"{quoted(' '.join(words))} is not three numbers; if it is a title, start it with #"
            raise file.error(line, cause)
    return [
        _case(file, numbers[first][1], [numbers[first + column][0] for column in order])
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


def _content(file: Source) -> tuple[_Lines, _Lines, list[int]]:
    """The lines of numbers, the titles above them, and the columns that hold n, c and k."""
    lines: _Lines = {}
    titles: _Lines = {}
    order = [0, 1, 2]
    places: list[int] = []  # of n, c and k, if the header has further columns
    for number, raw in enumerate(file.text.split("\n"), 1):
        text = _COMMENT.sub("", raw.translate(_FULL_WIDTH))
        if not (words := _words(text)):
            continue
        if len(lines) <= 1 and sum(map(len, lines.values())) <= 1:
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
            (lines if lines or places or not _is_title(words) else titles)[number] = words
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
    if _WHOLE.fullmatch(word) and (number := read_named(word, file.place(line))).denominator == 1:
        return int(number)
    advice = "; write it without a mark between the thousands" if _GROUPED.fullmatch(word) else ""
    raise file.error(line, f"{quoted(word)} is not a whole number{advice}")


def _case(file: Source, line: int, sizes: list[int]) -> Case:
    try:
        return read_case(*sizes)
    except (InputError, LimitError) as error:
        raise file.placed(line, error) from None


def solve_contest(
    cases: Sequence[Case], *, easy: bool, fractions: bool, places: int, prime: int
) -> list[SolvedCase]:
    """Each case's best seats, and their chance: a decimal if `easy`, else a residue.

    With `fractions`, that comes from the whole fraction, which is given too.
    """
    if fractions:
        way_out, games = "leave out --fractions", [case.rules for case in dict.fromkeys(cases)]
        for rules in games:
            check_fractions(rules, 1, way_out)
        digits = sum(rules.bits for rules in games) * DIGITS_PER_BIT
        check_total(digits, f"the fractions of {len(games):,} cases", way_out)

    def solve(case: Case, loading: float) -> SolvedCase:
        chances = Chances(case.rules, loading)
        if fractions:
            chances.expect_fractions(1)
        best = chances.best(range(case.players))
        exact = chances.fractions(best[:1])[0] if fractions else None
        if easy:
            decimal = chances.decimals(best[:1], places)[0] if exact is None else fixed(exact, places)
            return best, Value(exact, decimal)
        residue = chances.residues(best[:1], prime)[0] if exact is None else reduce_modulo(exact, prime)
        return best, Value(exact, None, prime, residue)

    return map_cases(solve, cases, fractions)


def answer_text(value: Value) -> str:
    """A chance as the contest's output has it."""
    return value.decimal or ("none" if value.residue is None else number_text(value.residue))


def contest_json(cases: Sequence[Case], solutions: Sequence[SolvedCase]) -> JsonObject:
    solved = zip(cases, solutions, strict=True)
    listed = [{**case._asdict(), "best_seats": best, "value": value} for case, (best, value) in solved]
    return {"cases": listed, **modulus_json(value for _, value in solutions)}


def first_mistake(cases: Sequence[Case], words: Sequence[str], tolerance: mpq | None) -> str | None:
    """One line on the first wrong case, or None. With a tolerance the chances are decimals, else residues."""
    # The expected decimal that a mistake shows must itself be within the tolerance.
    needed = digit_count(tolerance.denominator // tolerance.numerator) if tolerance else 0
    places = min(max(DEFAULT_PLACES, needed), _MOST_PLACES)
    reached = cases[: len(words) // 2 + 1]
    solutions = solve_contest(
        reached, easy=tolerance is not None, fractions=False, places=places, prime=CONTEST_PRIME
    )
    for index, (case, solution) in enumerate(zip(reached, solutions, strict=True)):
        given = words[2 * index : 2 * index + 2]
        if len(given) < 2 or not _is_right(case, solution, given, tolerance, places):
            best, value = solution
            seats = " or ".join([*map(str, best[:_MOST_SEATS_SHOWN]), "..."][: len(best)])
            found = [quoted(" ".join(given))] * bool(given) + ["the end of the output"] * (len(given) < 2)
            expected = f"seat {seats} with {answer_text(value)}"
            return f"case {index + 1}: expected {expected}, found {' and '.join(found)}"
    if extra := words[2 * len(cases) :]:
        return f"after case {len(cases)}: expected the end of the output, found {quoted(extra[0])}"
    return None


def _is_right(
    case: Case, solution: SolvedCase, given: Sequence[str], tolerance: mpq | None, places: int
) -> bool:
    (best, value), (seat, chance) = solution, given
    if _number(seat, _INTEGER) not in best:
        return False
    if tolerance is None:
        return chance == "none" if value.residue is None else _number(chance, _INTEGER) == value.residue
    if (answer := _number(chance, _DECIMAL)) is None:
        return False
    # No chance is over 1, so the absolute error is the lesser one.
    least, most, half_place = answer - tolerance, answer + tolerance, mpq(1, 2 * 10**places)
    exact, chances = Interval(-half_place, half_place) + mpq(value.decimal), Chances(case.rules)
    while exact.low < least <= exact.high or exact.low <= most < exact.high:
        exact = chances.tighten(best[:1]).interval(best[0])
    return bool(least <= exact.low <= most)


def _number(word: str, spelling: re.Pattern[str]) -> mpq | None:
    try:
        return parse_exact(word) if spelling.fullmatch(word) else None
    except (InputError, LimitError):  # too long to read
        return None
