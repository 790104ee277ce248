"""Which name along the top of a matrix means which name on its left."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.lookalikes import are_genotypes, likeness
from exactprob.formats.tables.headings import loose_role_of

_BOUNDARY = re.compile(r"(?<=[\W_])|(?=[\W_])|(?<=[^\W\d])(?=\d)|(?<=[a-z])(?=[A-Z])")
_COUNTER = re.compile(r"\[,?([0-9]+),?\]|(?:[VX]|Unnamed: |Column ?)?([0-9]+)")
_MOST_COMPARED = 200
_NEAR = 0.7


class Pairing(NamedTuple):
    """The states of the rows and of the columns. A state may have only one of the two."""

    left: list[str]
    top: list[str]
    is_by_columns: bool = False  # the top says "from", and the left "to"


def are_related(left: Sequence[str], top: Sequence[str]) -> bool:
    return bool(_shared(*_without_affixes(left, top)[:2])) or (
        len(left) == len(top) and (_is_counter(left) or _is_counter(top))
    )


def paired(left: Sequence[str], top: Sequence[str]) -> Pairing:
    """Names pair up by their text, less any prefix or suffix of one side. Only then does position count."""
    rows, columns, is_by_columns = _without_affixes(left, top)
    if not _shared(rows, columns):
        return _by_position(list(left), list(top))
    own = set(rows)
    alike = {_key(name): name for name in rows}
    if len(alike) == len(rows):
        likes = ((name, alike.get(_key(name), name)) for name in columns)
        columns = [name if name in own or are_genotypes(name, like) else like for name, like in likes]
    _check_leftovers(rows, columns)
    return Pairing(rows, columns, is_by_columns=is_by_columns)


def _key(name: str) -> str:
    """R turns the spaces of a heading into dots."""
    return re.sub(r"(?<=\w)[ ._](?=[^\W\d])", " ", likeness(name))


def _shared(left: Sequence[str], top: Sequence[str]) -> int:
    return len(set(map(_key, left)).intersection(map(_key, top)))


def _without_affixes(left: Sequence[str], top: Sequence[str]) -> Pairing:
    """The cut that leaves the two sides most names in common, and of those the smallest."""
    best, most = Pairing(list(left), list(top)), _shared(left, top)
    if most == min(len(left), len(top)):
        return best
    tops = list(_cuts(top))
    for left_affix, rows in _cuts(left):
        for top_affix, columns in tops:
            if (count := _shared(rows, columns)) > most:
                roles = loose_role_of(top_affix), loose_role_of(left_affix)
                is_by_columns = roles in (("from", "to"), ("from", None), (None, "to"))
                best, most = Pairing(rows, columns, is_by_columns=is_by_columns), count
    return best


def _cuts(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each way to take whole words that all names share off their ends, with what was taken."""
    first = names[0]
    prefix, suffix = (_common_length([name[::step] for name in names]) for step in (1, -1))
    edges = sorted({0, len(first), *(match.start() for match in _BOUNDARY.finditer(first[:80]))})
    for front in [edge for edge in edges if edge <= prefix][:8]:
        for back in [len(first) - edge for edge in reversed(edges) if len(first) - edge <= suffix][:8]:
            cut = [name[front : len(name) - back] for name in names]
            is_whole = all(cut) and _open_brackets(cut[0]) == _open_brackets(first)
            if is_whole and not _keeps_separator(cut, 0, front) and not _keeps_separator(cut, -1, back):
                yield f"{first[:front]} {first[len(first) - back :]}", cut


def _open_brackets(name: str) -> int:
    return sum(map(name.count, "([")) - sum(map(name.count, ")]"))


def _keeps_separator(names: list[str], end: int, taken: int) -> bool:
    """Whether the cut left the `_` of `to_dry` on the names."""
    return taken > 0 and all(name[end] in " _.,:-=>" for name in names)


def _common_length(names: Sequence[str]) -> int:
    return sum(
        1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(min(names), max(names), strict=False))
    )


def _check_leftovers(rows: list[str], columns: list[str]) -> None:
    """An ending needs no row and a start no column, but a mistyped name would pass for one of each."""
    lone_rows = sorted(set(rows).difference(columns), key=rows.index)
    lone_columns = sorted(set(columns).difference(rows), key=columns.index)
    if not lone_rows or not lone_columns:
        return
    shared = set(rows).intersection(columns)
    for row, column in zip(rows, columns, strict=False):
        if row != column and (row in shared or column in shared):
            break
    else:  # the sides line up but for these
        if len(rows) == len(columns) or rows[0] != columns[0] or len(lone_rows) > 1:
            raise _mistyped_error(lone_rows[0], lone_columns[0])
    for row in lone_rows[:_MOST_COMPARED]:
        for column in lone_columns[:_MOST_COMPARED]:
            if _nearness(row, column) >= _NEAR:
                raise _mistyped_error(row, column)


def _mistyped_error(row: str, column: str) -> InputError:
    return InputError(
        f"the matrix has a column for {quoted(column)}, but no row, and a row for {quoted(row)}, but no "
        "column; spell them alike if they are one state, or else add an empty row for the first"
    )


def _nearness(first: str, second: str) -> float:
    from difflib import SequenceMatcher

    first, second = _key(first)[:100], _key(second)[:100]
    if re.sub(r"\d", "", first) == re.sub(r"\d", "", second) and first.lstrip("0") != second.lstrip("0"):
        return 0  # s10 and s11 are meant to differ
    return (
        1
        if first.startswith(second) or second.startswith(first)
        else SequenceMatcher(None, first, second).ratio()
    )


def _is_counter(names: Sequence[str]) -> bool:
    """Whether a program numbered this side: 0, 1, 2 or V1, V2, V3 or [1,], [2,], [3,]."""
    numbers = [match and (match[1] or match[2]) for match in map(_COUNTER.fullmatch, names)]
    return any(numbers == [str(first + each) for each in range(len(names))] for first in (0, 1))


def _by_position(left: list[str], top: list[str]) -> Pairing:
    if len(left) != len(top):
        return Pairing(left, top)
    names, others = (top, left) if _is_counter(left) and not _is_counter(top) else (left, top)
    if others[0].startswith("["):  # R's mark for a side that has no names
        return Pairing(names, names)
    for position, name in enumerate(names if not _is_counter(others) else ()):
        nearness = _nearness(name, others[position])
        rivals = others[:_MOST_COMPARED] if position < _MOST_COMPARED else ()
        if nearness < _NEAR or any(_nearness(name, other) > nearness for other in rivals):
            both = f"{quoted(others[position])} and {quoted(name)}"
            raise InputError(
                f"the names along the top and the left differ, as {both} do; "
                "spell both sides alike, or add an empty row for each column that is an ending"
            )
    return Pairing(names, names)
