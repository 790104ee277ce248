"""Edge lists that have a header: finding it, and reading the rows below as a chain or as a game."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import TypeAlias

from exactprob.arithmetic.formulas import Formula
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.discounts import discount_notes
from exactprob.formats.drafts.choosers import ChooserError
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.guessing import Loaded, Reading, best_reading
from exactprob.formats.read_options import Advice, AdvisedError, ReadOptions, Refusal
from exactprob.formats.tables.edge_list_reader import NO, YES, read_edges
from exactprob.formats.tables.headings import found_places, hints_at, loose_role_of, named_columns, role_of
from exactprob.formats.tables.splitting import (
    SPACES,
    SplitTable,
    TableRow,
    filled,
    is_comment,
    is_number,
    width,
)
from exactprob.formats.tables.spreadsheet_numbers import respell
from exactprob.model.model import MAXIMIZER

_Read: TypeAlias = Callable[[ReadOptions, bool], Loaded]  # with or without the columns of a game

_MOST_GUESSES = 4
_MOST_LISTED = 8
# Where spaces separate the cells, they also split headings such as "From State".
_SPACED_HEADING = re.compile(r"(?:transition\t)?[^\t]+(?:\t(?:state|node)\b)?", re.IGNORECASE)
_OPTIONAL_ROLES = ("choice", "player", "reward", "done")


def header_position(head: list[TableRow], is_header: Callable[[list[str]], bool]) -> int | None:
    for position, (_, cells) in enumerate(head):
        if is_header(cells):
            below = [row for _, row in head[position + 1 :] if any(row)]
            corner_and_names = cells[1 : width(cells)]
            is_matrix = [row[0] for row in below] == corner_and_names
            if {"probability", "weight"}.isdisjoint(map(loose_role_of, cells)):  # as in state,play,end
                names = set(map(str.casefold, filled(cells[1:])))
                is_matrix |= any(row[0].casefold() in names for row in below)
            # In start,end,p above start,lose,1-p the words are states.
            is_move = cells[2:3] == ["p"] and any(
                cell in row[:2] for row in below if row != cells for cell in cells[:2]
            )
            return None if is_matrix or is_move else position
        if len(filled(cells)) >= 3 and is_number(cells[2]) and is_number(filled(cells)[-1]):
            return None  # moves have begun, so nothing further down is the header
    return None


def read_headed_list(table: SplitTable, position: int, options: ReadOptions) -> Loaded:
    """A column of choices counts, unless it only labels moves, whose chances add up to 1 in each state."""
    if options.by_columns:
        flag = options.flag("by_columns")
        raise table.source.error(None, f"this is an edge list and no matrix, so leave out {flag}")

    def read(wishes: ReadOptions, with_choices: bool) -> Loaded:
        draft = partial(_draft, table, position, wishes, with_choices)
        return best_reading(table.source, [Reading(None, draft)])

    header, places = _header(table, position), {}
    with suppress(InputError):  # reading says what is wrong
        places = found_places(header, options.columns, True)
    is_divided = "weight" in places or options.mending == "normalize"  # then no sum shows pooled choices
    if "choice" not in places and "choice" not in options.columns and "choice" not in map(role_of, header):
        ignored = [
            heading for place, heading in enumerate(header) if heading and place not in places.values()
        ]
        return _read_without_choices(table, ignored if places else [], options, read, is_divided)
    if options.wanted == "game" or "choice" in options.columns or is_divided:
        return read(options, True)
    try:
        return read(options, False)
    except InputError as error:
        try:
            return read(options, True)
        except InputError as game_error:
            raise (
                game_error if isinstance(game_error, ChooserError) or _spans_choices(error) else error
            ) from None


def _header(table: SplitTable, position: int) -> list[str]:
    header = table.head[position][1]
    if table.delimiter != SPACES:
        return header
    header = header[header[0] == "#" :]
    joined = _SPACED_HEADING.findall("\t".join(header))
    widths = {width(cells) for _, cells in table.head[position + 1 :] if not is_comment(cells)}
    return [cell.replace("\t", " ") for cell in joined] if widths == {len(joined)} else header


def _read_without_choices(
    table: SplitTable, ignored: list[str], options: ReadOptions, read: _Read, is_divided: bool
) -> Loaded:
    """A table without a column of choices may have them under a heading that we do not know."""
    is_game = options.wanted == "game"
    try:
        loaded = read(options, is_game)
    except AdvisedError as error:
        if error.total is not None and (advice := _choice_advice(ignored, options, read)):
            error.advice = [Advice(f"; {advice}")]
        raise
    suspects = [heading for heading in ignored if is_divided and (is_game or hints_at("choice", heading))]
    if advice := _choice_advice(suspects, options, read):
        way_out = "read the table as a chain" if is_game else "delete that column"
        cause = f"no state has a choice to make; {advice}; if not, {way_out}"
        loaded.notes.append(Refusal(f"{table.source.name}: {cause}"))
    return loaded


def _choice_advice(ignored: list[str], options: ReadOptions, read: _Read) -> str | None:
    """Of the ignored columns that make a game, the one with fewest choices. Remarks differ in every row."""
    games = []
    for place, heading in enumerate(ignored):
        columns = {**options.columns, "choice": heading}
        with suppress(InputError, LimitError):
            game = read(replace(options, wanted="game", columns=columns, goal=MAXIMIZER), True).model
            if len(game.choice_names) > len(game.states):
                is_numeric = all(is_number(str(name)) for name in game.choice_names if name)
                games.append(
                    (not hints_at("choice", heading), is_numeric, len(game.choice_names), place, columns)
                )
    if not games:
        return None
    columns = min(games)[-1]
    goal = ""
    if not options.goal:
        try:
            read(replace(options, wanted="game", columns=columns), True)
        except ChooserError:
            goal = " and --max or --min" if options.has_flags else ' and the goal "max" or "min"'
    reader = " to read_game" * (options.wanted == "chain")
    typed = options.typed_columns(columns)
    return f"if the ignored column {quoted(columns['choice'])} holds the choices, give {typed}{goal}{reader}"


def _spans_choices(error: InputError) -> bool:
    """Whether a state's chances add up to more like two choices than one."""
    total = error.total if isinstance(error, AdvisedError) else None
    return total is not None and not isinstance(total, Formula) and bool(2 * total > 3)


def _draft(table: SplitTable, position: int, options: ReadOptions, with_choices: bool) -> Draft:
    rows = table.rows()
    line, header = next(islice(rows, position, None))[0], _header(table, position)
    try:
        columns = named_columns(header, options.columns, with_choices)
    except InputError as error:
        if options.columns:
            raise table.source.placed(line, error) from None
        raise unknown_header(table, options, line, str(error)) from None
    draft = Draft(table.source, options)
    comments = read_edges(draft, rows, columns, header)
    titles = (" ".join(filled(cells)) for _, cells in table.head[:position])
    headings = (heading for heading in header if heading not in options.columns.values())
    draft.notes += discount_notes(table.source, options, (*titles, *headings, *comments))
    taken = found_places(header, options.columns, with_choices).values()
    for place, heading in enumerate(header if columns.done is None else ()):
        marks = (cells[place].lower() for _, cells in table.head[position + 1 :] if place < len(cells))
        if place not in taken and hints_at("done", heading) and set(marks) <= {*YES, *NO}:
            typed = options.typed_columns({**options.columns, "done": heading})
            cause = f"if the column {quoted(heading)} marks the moves that end the game, give {typed}"
            draft.notes.append(Refusal(f"{table.source.place(line)}: {cause}; if not, delete it"))
    respell(draft, table.delimiter)
    return draft


def unknown_header(table: SplitTable, options: ReadOptions, line: int, cause: str) -> AdvisedError:
    """A refusal that shows the --columns to type."""
    error = AdvisedError(f"{table.source.place(line)}: {cause}")
    rows = [cells for number, cells in table.head if number >= line and any(cells)]
    guesses = islice(_guessed_columns(rows[0], rows[1:]), _MOST_GUESSES) if rows else ()
    option = options.option("columns")
    listed = f"the columns are {', '.join(map(quoted, filled(rows[0])[:_MOST_LISTED]))}; " if rows else ""
    error.advice = [
        *(
            Advice(f"; if this is meant, give {options.typed_columns(guess)}", {"columns": guess})
            for guess in guesses
        ),
        Advice(f"; {listed}an edge list's header is from,to,probability, and {option} names other headings"),
    ]
    return error


def _guessed_columns(header: list[str], rows: list[list[str]]) -> Iterator[dict[str, str]]:
    """Known headings keep their roles. Else states come first, and the chances are a column of numbers.

    There is no guess where another unknown column, such as that of the choices, would fit as well.
    """
    roles = {heading: loose_role_of(heading) for heading in header if heading}
    # In initial,terminal,p the second column holds states.
    roles |= {heading: None for heading in roles if roles[heading] == "done" and "to" not in roles.values()}
    numeric = [
        heading
        for place, heading in enumerate(header)
        if heading and all(is_number(cells[place]) for cells in rows if place < len(cells) and cells[place])
    ]
    free = sorted((heading for heading, role in roles.items() if not role), key=numeric.__contains__)
    known = {role: [heading for heading in roles if roles[heading] == role] for role in set(roles.values())}
    origins = known.get("from") or free[:1]
    targets = known.get("to") or [heading for heading in free if heading not in origins][:1]
    amounts = [*known.get("probability", ()), *known.get("weight", ())] or free[::-1]
    others = {
        role: known[role][0] for role in _OPTIONAL_ROLES if role in known and not role_of(known[role][0])
    }
    for origin, target, amount in product(origins, targets, amounts):
        spare = set(free) - {origin, target, amount}
        guessed_kinds = {end in numeric for end in (origin, target) if end in free}
        if amount in (origin, target) or any((other in numeric) in guessed_kinds for other in spare):
            continue
        cells = (cell for row in rows for cell in row[header.index(amount) :][:1] if cell)
        if roles[amount] != "weight":
            yield {"from": origin, "to": target, "probability": amount, **others}
        # No sum confirms a guessed weight, which would also hide a mistyped chance or pool choices.
        if roles[amount] == "weight" or (not roles[amount] and not spare and all(map(str.isdigit, cells))):
            yield {"from": origin, "to": target, "weight": amount, **others}
