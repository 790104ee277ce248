"""Reading a table of chances, wherever its state names stand."""

import re
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import chain, product, zip_longest
from os.path import commonprefix
from typing import NamedTuple

from exactprob.base.errors import InputError, amount_of, quoted
from exactprob.formats import drafts
from exactprob.formats.cells import TableRow, cell_to_name, filled, is_rule, width
from exactprob.formats.drafts import Draft, are_genotypes, is_number, is_words, likeness, note_lookalikes
from exactprob.formats.edge_lists import TOTALS, loose_role_of
from exactprob.formats.sources import ReadOptions, Source

PLAIN, FALLBACK, LAST_RESORT = range(3)
MARGINS = re.compile(rf"{TOTALS.pattern}|all", re.IGNORECASE)  # pandas calls its totals All
STATE_OR_TOTALS = "may be a state or the totals; rename it, or delete its row and column"
_SPELL_ALIKE = "spell both sides alike, or add an empty row for each column that is an ending"
_SKIPPED = re.compile(rf"{TOTALS.pattern}|(note|remark|comment|description)s?", re.IGNORECASE)
_NAMED_DIFFERENTLY = "a matrix whose rows and columns are named differently"
_MOST_TITLE_ROWS = 20
_WORD = re.compile(r"\([^()]*\)|\[[^\[\],]*\]|(?:[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z]))-?|\d+|.", re.DOTALL)
_MOST_AFFIX_WORDS = 8
_COUNTER = re.compile(r"\[,?([0-9]+),?\]|(?:[VX]|Unnamed: |Column ?)?([0-9]+)")
_MOST_COMPARED = 200
_NEAR = 0.7


class Pairing(NamedTuple):
    """The states of the rows and of the columns. A state may have only one of the two."""

    left: list[str]
    top: list[str]
    is_by_columns: bool = False  # the top says "from", and the left "to"


def are_related(left: Sequence[str], top: Sequence[str]) -> bool:
    is_counted = len(left) == len(top) and (_is_counter(left) or _is_counter(top))
    return is_counted or bool(_shared(*_without_affixes(left, top)[:2]))


def paired(left: Sequence[str], top: Sequence[str]) -> Pairing:
    """Names pair up by their text, less any prefix or suffix of one side. Only then does position count."""
    rows, columns, is_by_columns = _without_affixes(left, top)
    if _shared(rows, columns):
        own, alike = set(rows), {_key(name): name for name in rows}
        if len(alike) == len(rows):
            likes = ((name, alike.get(_key(name), name)) for name in columns)
            columns = [name if name in own or are_genotypes(name, like) else like for name, like in likes]
        _check_leftovers(rows, columns)
    elif len(rows) == len(columns):
        rows = columns = _by_position(rows, columns)
    return Pairing(rows, columns, is_by_columns)


def _by_position(left: list[str], top: list[str]) -> list[str]:
    names, others = (top, left) if _is_counter(left) and not _is_counter(top) else (left, top)
    for position, (name, other) in enumerate(zip(names, () if _is_counter(others) else others, strict=False)):
        rivals = others[:_MOST_COMPARED] if position < _MOST_COMPARED else ()
        if _nearness(name, other) < max([_NEAR, *(_nearness(name, rival) for rival in rivals)]):
            cause = f"the names along the top and the left differ, as {quoted(other)} and {quoted(name)} do"
            raise InputError(f"{cause}; {_SPELL_ALIKE}")
    return names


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
    for (left_affix, rows), (top_affix, columns) in product(_cuts(left), _cuts(top)):
        if (count := _shared(rows, columns)) > most:
            roles = loose_role_of(top_affix), loose_role_of(left_affix)
            is_by_columns = roles in (("from", "to"), ("from", None), (None, "to"))
            best, most = Pairing(rows, columns, is_by_columns), count
    return best


def _cuts(names: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each way to take words that all names share off their ends, with what was taken."""
    words = list(map(_WORD.findall, names))
    prefix, suffix = (commonprefix([each[::step] for each in words]) for step in (1, -1))  # noqa: RUF071
    for front, back in product(*(range(min(len(end), _MOST_AFFIX_WORDS) + 1) for end in (prefix, suffix))):
        cut = ["".join(each[front : len(each) - back]).strip(" _.,:=>").rstrip("-") for each in words]
        if all(cut):
            yield " ".join([*prefix[:front], *suffix[:back]]), cut


def _check_leftovers(rows: list[str], columns: list[str]) -> None:
    """An ending needs no row and a start no column, but a mistyped name would pass for one of each."""
    shared = set(rows).intersection(columns)
    lone_rows, lone_columns = ([name for name in side if name not in shared] for side in (rows, columns))
    lines_up = all(
        row == top or shared.isdisjoint((row, top)) for row, top in zip(rows, columns, strict=False)
    )
    is_doubtful = lines_up and (len(rows) == len(columns) or rows[0] != columns[0] or len(lone_rows) > 1)
    for row, column in product(lone_rows[:_MOST_COMPARED], lone_columns[:_MOST_COMPARED]):
        if is_doubtful or _nearness(row, column) >= _NEAR:
            cause = f"a column for {quoted(column)}, but no row, and a row for {quoted(row)}, but no column"
            raise InputError(f"the matrix has {cause}; {_SPELL_ALIKE}")


def _nearness(first: str, second: str) -> float:
    first, second = _key(first)[:100], _key(second)[:100]
    if re.sub(r"\d", "", first) == re.sub(r"\d", "", second) and first.lstrip("0") != second.lstrip("0"):
        return 0  # s10 and s11 are meant to differ
    is_shortened = first.startswith(second) or second.startswith(first)
    return 1 if is_shortened else SequenceMatcher(None, first, second).ratio()


def _is_counter(names: Sequence[str]) -> bool:
    """Whether a program numbered this side: 0, 1, 2 or V1, V2, V3 or [1,], [2,], [3,]."""
    numbers = [match and (match[1] or match[2]) for match in map(_COUNTER.fullmatch, names)]
    return any(numbers == [str(first + each) for each in range(len(names))] for first in (0, 1))


class Layout(NamedTuple):
    """One way to see a table, which counts only if none of a lower rank works.

    In a matrix, `rows` holds no names, and `left[i]` owns `rows[i]`. An edge list has no sides.
    """

    description: str
    left: Sequence[str]
    top: Sequence[str]
    rows: Sequence[TableRow]
    top_line: int | None = None
    corner: str | None = None
    rank: int = PLAIN


def read_matrix(draft: Draft, layout: Layout) -> None:
    draft.kind = "matrix"
    try:
        sides = (list(map(cell_to_name, side)) for side in (layout.left, layout.top))
        rows, columns, is_turned = paired(*sides)
        for side, what in ((rows, "states"), (columns, "columns")):
            if len(set(side)) < len(side):
                raise InputError(f"two {what} of the matrix have the same name")
    except InputError as error:
        raise draft.source.placed(layout.top_line, error) from None
    by_columns = draft.options.by_columns or is_turned
    origins, targets = map(draft.states_of, (columns, rows) if by_columns else (rows, columns))
    left, top = (targets, origins) if by_columns else (origins, targets)
    if len(unentered := set(origins).difference(targets)) == 1 and origins[0] not in unentered:
        draft.starts = list(unentered)  # the one state that nothing can enter
    way_out = f"give {{}} a {'column' if by_columns else 'row'} of zeros"
    note_lookalikes(draft, sorted(set(targets).difference(origins)), way_out)
    for state, (line, cells) in zip(left, layout.rows, strict=True):
        if width(cells) > len(top) or (len(cells) < len(top) and not any(cells)):
            found = amount_of(width(cells), "chance")
            cause = f"the row of {quoted(draft.names[state])} has {found}, not {len(top)}"
            raise draft.source.error(line, cause)
        for other, cell in zip(top, cells, strict=False):
            if cell not in ("", "0"):
                if by_columns:  # a sum belongs to no line, but a cell does
                    draft.add_move(other, state, draft.chance(cell, other, line))
                else:
                    draft.add_move(state, other, cell, line)


def matrix_layouts(source: Source, table: list[TableRow], options: ReadOptions) -> list[Layout]:
    """Every layout that fits the table's shape, the likeliest first."""
    found = [named] if (named := _two_sided(table, options)) else []
    if named and named.left[1:] and all(MARGINS.fullmatch(side[-1]) for side in (named.left, named.top)):
        if not options.has_sums:
            raise source.error(named.rows[-1][0], f"{quoted(named.left[-1])} {STATE_OR_TOTALS}")
        rows = [(line, cells[: len(named.top) - 1]) for line, cells in named.rows[:-1]]
        rest = named._replace(left=named.left[:-1], top=named.top[:-1], rows=rows)
        found.insert(0, rest._replace(description="a matrix with totals"))
    if named and named.rank == PLAIN and not options.has_sums and not is_number(named.corner or ""):
        return found  # whole numbers as names would also pass for counts
    return found + [each for each in _one_sided(table) if not _holds_names(each, options)]


def bare_words(texts: set[str], symbols: Collection[str] = ()) -> set[str]:
    """The texts that may be names as well as formulas. 1-p makes p a symbol."""
    words = set(filter(is_words, texts))
    known = {*symbols, *(name for text in texts - words if words for name in drafts.NAME.findall(text))}
    return {word for word in words if not known.issuperset(drafts.NAME.findall(word))}


def has_line_of(words: set[str], rows: list[list[str]]) -> bool:
    """Whether one of the words stands in a first row or a column that holds only words."""
    lines = (filled(list(line)) for line in (rows[0], *zip_longest(*rows)) if words.intersection(line))
    return bool(words) and any(line[1:] and all(map(is_words, line)) for line in lines)


def _holds_names(layout: Layout, options: ReadOptions) -> bool:
    rows = [cells for _, cells in layout.rows]
    words = bare_words(texts := set(chain.from_iterable(rows)), options.values)
    return words == texts or not words.isdisjoint(layout.left) or has_line_of(words, rows)


def _two_sided(table: list[TableRow], options: ReadOptions) -> Layout | None:
    """The first layout whose sides have the same names, or else the first whose sides could be names."""
    rows = [row for row in table if any(row[1]) and not is_rule(row[1])]
    last = max((width(cells) for _, cells in rows), default=0) - 1
    turned = [(line, ["".join(cells[last : last + 1]), *cells[:last]]) for line, cells in rows]
    on_right = (  # as when the columns were reversed
        each
        for each in _headed_layouts(turned)
        if all(map(is_words, each.left)) or (each.corner == "" and set(each.left) == set(each.top))
    )
    found = None
    for layout in chain(_headed_layouts(rows), on_right):
        left, top = (sorted(map(likeness, side)) for side in (layout.left, layout.top))
        if left == top and (_are_names_alone(layout.top) or not is_number(layout.corner or "")):
            return layout
        if not found and _are_sides(layout, options.has_sums) and not _holds_names(layout, options):
            is_alike = 2 * len({*top} & {*left}) >= len({*top, *left}) - 1
            rank = PLAIN if is_alike and _are_names_alone(layout.top) and not layout.corner else FALLBACK
            found = layout._replace(description=_NAMED_DIFFERENTLY, rank=rank)
    return found


def _are_sides(layout: Layout, has_sums: bool) -> bool:
    """Whether two sides that differ are names, and no part of a smaller matrix or of an edge list."""
    left, top, corner, rows = layout.left, layout.top, layout.corner, [cells for _, cells in layout.rows]
    has_fractions = any(is_number(cell) and not cell.removeprefix("-").isdigit() for cell in (*top, *left))
    if has_fractions or is_number(corner or "") or len(set(left)) < len(left):
        return False
    if 2 * sum(width(cells) > len(top) for cells in rows) >= len(rows) or max(map(len, rows)) < len(top):
        return False
    if not are_related(left, top):
        return len(left) in (1, len(top)) and not any(map(is_number, top)) and not corner
    if all(map(is_number, top)):  # then only the corner tells the headings from chances
        return corner == "" or (corner is not None and has_sums and all(map(is_number, left)))
    return has_sums or not corner or not all(map(is_number, left))


def _headed_layouts(rows: list[TableRow]) -> Iterator[Layout]:
    """Each way to take one of the first rows for the headings, and the first column for the names."""
    margin = _margin(rows[-2:])
    left = [cells[margin] if margin < len(cells) else "" for _, cells in rows]
    for position, (top_line, cells) in enumerate(rows[:-1][:_MOST_TITLE_ROWS]):
        for first, corner in ((margin + 1, left[position]), (margin, None)):  # R leaves out the corner
            top, origins, end = cells[first : width(cells)], left[position + 1 :], None
            if TOTALS.fullmatch(origins[-1]) and origins[-1] not in top:
                origins.pop()
            while top and top[-1] not in origins and _SKIPPED.fullmatch(top[-1]):
                top, end = top[:-1], margin + len(top)
            if _are_names(top) and origins and all(origins):
                below = [(line, row[margin + 1 : end]) for line, row in rows[position + 1 :][: len(origins)]]
                yield Layout("a matrix with state names", origins, top, below, top_line, corner)
        if len(filled(cells)) > 2 and is_number(filled(cells)[-1]):
            return  # chances have begun, so no row further down holds the headings


def _one_sided(table: list[TableRow], rank: int = PLAIN) -> Iterator[Layout]:
    """The layouts with names on at most one side."""
    rows = [row for row in table if any(row[1])]
    below, top = table[table.index(rows[0]) + 1 :], rows[0][1][: width(rows[0][1])]
    for body in _squares(table, max(width(cells) for _, cells in rows)):
        names = list(map(str, range(len(body))))
        yield Layout("a matrix without state names", names, names, body, rank=rank)
    named = [("along the top", top, body) for body in _squares(below, len(top)) if len(body) == len(top)]
    if _fits(rows, len(rows) + 1):
        named += [("on the left", [row[0] for _, row in rows], [(line, row[1:]) for line, row in rows])]
    for side, names, body in named:
        if (is_sure := _are_names_alone(names)) or names in (["0", "1"], ["1", "2"]):
            description = f"a matrix with state names {side}"
            yield Layout(description, names, names, body, rank=rank if is_sure else LAST_RESORT)
    if margin := _margin(rows):  # an empty first column may also be one of zeros
        yield from _one_sided([(line, cells[margin:]) for line, cells in (rows[0], *below)], LAST_RESORT)


def _margin(rows: list[TableRow]) -> int:
    """The number of empty columns at the left."""
    return min((cells.index(filled(cells)[0]) for _, cells in rows), default=0)


def _squares(table: list[TableRow], least_size: int) -> Iterator[list[TableRow]]:
    """A row of bare separators may be spacing, or the row of an ending."""
    rows = [row for row in table if any(row[1])]
    if rows and len(rows) >= least_size and _fits(rows, len(rows)):
        yield rows
    size = max(least_size, table.index(rows[-1]) + 1 if rows else 0)
    if len(rows) < size <= len(table) and _fits(table[:size], size):
        yield table[:size]


def _fits(rows: list[TableRow], size: int) -> bool:
    return max(width(cells) for _, cells in rows) <= size <= max(len(cells) for _, cells in rows)


def _are_names(cells: Sequence[str]) -> bool:
    is_one_number = len(cells) == 1 and is_number(cells[0])
    return bool(cells) and all(cells) and len(set(cells)) == len(cells) and not is_one_number


def _are_names_alone(cells: Sequence[str]) -> bool:
    """With no second side to confirm them, numbers are names only if they cannot be chances."""
    numbers = list(filter(is_number, cells))
    return _are_names(cells) and all(map(str.isdigit, numbers)) and not len(numbers) == len(cells) <= 2
