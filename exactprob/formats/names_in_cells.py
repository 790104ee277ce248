"""Telling names from symbols in a matrix from Python. The grammar would make a formula of any heading."""

import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.parsed_texts import is_placeholder
from exactprob.formats.tables.headings import names_both_ends
from exactprob.formats.tables.name_pairing import are_related
from exactprob.formats.tables.splitting import is_number, is_words

_NAME = re.compile(r"[^\W\d]\w*")
_LONGEST_SYMBOL = 2
_AS_EDGES = "for an edge list, give {from: {to: chance}}, or save it as CSV for read_chain"
_AS_INDEX = "make that column the index, with set_index or with index_col=0 in read_csv"
_AS_STATES = "leave the names out of the matrix, and give them as states=[...]"


class _Names(NamedTuple):
    example: Any
    advice: str
    is_sure: bool = True


def check_cells(matrix: Any, states: Sequence[Any] | None, has_sums: bool) -> None:
    """Refuse headings among the cells, and edge lists. With `has_sums`, call it only after a bad row sum."""
    if hasattr(matrix, "columns") and hasattr(matrix, "index"):
        columns = [
            column.tolist() if place == 0 or column.dtype.kind not in "biuf" else [1] * len(column)
            for place, (_, column) in enumerate(matrix.items())
        ]
        found = _in_frame(list(matrix.index), list(matrix.columns), columns)
    elif isinstance(matrix, Mapping):
        found = _in_dumped_frame(matrix)
    else:
        found = _in_rows(_rows(matrix), states)
    if found and (found.is_sure or not has_sums):
        symbols = "" if found.is_sure else "; if they are symbols, give them as SymPy's"
        cause = f"its cells hold names, such as {quoted(str(found.example))}, where chances should be"
        raise InputError(f"the matrix: {cause}; {found.advice}{symbols}") from None


def _rows(matrix: Any) -> list[list[Any]]:
    """The cells, or an empty list for a kind of matrix that cannot hold text."""
    if getattr(getattr(matrix, "dtype", None), "kind", None) in ("O", "U", "T"):
        matrix = matrix.tolist()
    if not isinstance(matrix, (list, tuple)):
        return []
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in matrix]
    are_rows = all(isinstance(row, (list, tuple)) and row for row in rows)
    return list(map(list, rows)) if are_rows else []


def _in_rows(rows: list[list[Any]], states: Sequence[Any] | None) -> _Names | None:
    if not any(isinstance(cell, str) or cell is None for row in rows for cell in row):
        return None
    columns = [list(column) for column in zip(*rows, strict=False)]
    (corner, *top), left = rows[0], columns[0][1:]
    words = _free_words(rows)
    if len(top) > 1 and names_both_ends(list(map(str, rows[0]))) and str(top[0]) not in map(str, left):
        return _Names(corner, _AS_EDGES) if _are_words(rows[0], words) else None
    if top and left and _is_corner(corner, top, left, words):
        return _Names(top[0], _AS_STATES)
    is_square = all(len(row) == len(rows) for row in rows)
    if is_square and states is not None and len(states) == len(rows) and words.isdisjoint(states):
        return None  # the states have other names
    if len(columns) > 2 and (name := _edge_end(columns, words)):
        return _Names(name, _AS_EDGES, not is_square or _is_long(name))
    if is_square and not any(_is_amount(cell) for row in rows for cell in row):
        return None
    for line in (rows[0], *columns):
        if len(line) > 1 and _are_words(line, words):
            name = max((cell for cell in line if isinstance(cell, str)), key=_is_long)
            return _Names(name, _AS_STATES, not is_square)
    return None


def _is_corner(corner: Any, top: list[Any], left: list[Any], words: set[str]) -> bool:
    """Whether the first row and column name the states, be it by numbers."""
    if not (_is_blank(corner) or (_is_word(corner, words) and _is_long(corner))):
        return False
    if _is_blank(corner) and _are_words(top + left, words):
        return True
    if not all(isinstance(cell, (str, Integral)) and not _is_blank(cell) for cell in top + left):
        return False
    names = set(map(str, top))
    return len(names) == len(top) > 1 and names == set(map(str, left)) and not any("/" in n for n in names)


def _edge_end(columns: list[list[Any]], words: set[str]) -> str | None:
    """A state's name, if the first two columns look like the ends of moves."""
    ends, chances = columns[0] + columns[1], columns[2]
    names = [cell for cell in ends if _is_word(cell, words)]
    known = set(names)
    if len(columns) > 4 or not names or any(_is_word(cell, known) for cell in chances):
        return None
    if len(names) == len(ends):
        fits = len(known) < len(names) or all(map(_is_amount, chances))
    else:  # some states are numbers
        is_whole = all(str(cell).isdigit() or _is_word(cell, known) for cell in ends)
        has_weights = all(_is_amount(cell) and str(cell) != "0" for cell in chances)
        fits = (
            is_whole and has_weights and any(_is_word(cell, known) and _is_long(cell) for cell in columns[1])
        )
    return max(names, key=_is_long) if fits else None


def _in_dumped_frame(matrix: Mapping[Any, Any]) -> _Names | None:
    """`to_dict` gives {heading: {number of the row: cell}}."""
    columns = list(matrix.values())
    if not columns or not all(isinstance(key, str) for key in matrix):
        return None
    if not all(isinstance(each, Mapping) and list(each) == list(range(len(columns[0]))) for each in columns):
        return None
    return _in_frame(list(columns[0]), list(matrix), [list(each.values()) for each in columns])


def _in_frame(index: list[Any], headings: list[Any], columns: list[list[Any]]) -> _Names | None:
    if not index or not headings:
        return None
    if index == headings == list(range(len(index))):
        return _in_rows([list(row) for row in zip(*columns, strict=True)], None)
    left, top, first = (list(map(str, side)) for side in (index, headings, columns[0]))
    words, is_numbered = _free_words(columns), all(isinstance(label, Integral) for label in index)
    if is_numbered and names_both_ends(top) and len(top) > 2:
        return _Names(first[0], _AS_EDGES)
    if set(left) == set(top) or (not is_numbered and are_related(left, top)):
        return None
    is_square = len(left) == len(top)
    if len(columns) > 2 and (name := _edge_end(columns, words)):
        return _Names(name, _AS_EDGES, not is_square or _is_long(name))
    if is_numbered and len(top) > 1:
        is_repeated = len(first) > 1 and set(first) <= set(top[1:]) and len(set(first)) == len(first)
        if (top[0] == "Unnamed: 0" and not is_square) or (is_repeated and not is_number(top[0])):
            return _Names(first[0], _AS_INDEX)
    if not is_numbered and not is_square:
        return None  # the columns are endings
    has_numbers = any(_is_amount(cell) for column in columns for cell in column)
    for column in columns:
        names = [cell for cell in column if _is_word(cell, words)]
        if names and (not is_square or (has_numbers and _are_words(column, words))):
            is_header = all(_is_word(each[0], words) for each in columns[1:]) and len(columns) > 1
            advice = "give the names as the frame's index and columns" if is_header else _AS_INDEX
            return _Names(names[0], advice, not is_square or any(map(_is_long, names)))
    return None


def _free_words(lines: list[list[Any]]) -> set[str]:
    """The texts that could be names. The p of 1-p is a symbol wherever it stands."""
    texts = {cell for line in lines for cell in line if isinstance(cell, str)}
    words = {text for text in texts if is_words(text.strip()) and not is_placeholder(text)}
    symbols = {name for text in texts - words if not text.isalnum() for name in _NAME.findall(text)}
    return {word for word in words if not symbols.issuperset(_NAME.findall(word))}


def _is_word(cell: Any, words: set[str]) -> bool:
    return isinstance(cell, str) and cell in words


def _are_words(line: list[Any], words: set[str]) -> bool:
    """Whether the line holds names, except perhaps in its first cell, the corner."""
    return all(_is_word(cell, words) for cell in (line[1:] if _is_blank(line[0]) and line[2:] else line))


def _is_long(word: str) -> bool:
    return any(len(name) > _LONGEST_SYMBOL for name in _NAME.findall(word))


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, (str, float)) and str(cell).strip() in ("", "nan"))


def _is_amount(cell: Any) -> bool:
    return is_number(cell) if isinstance(cell, str) else hasattr(cell, "__float__")
