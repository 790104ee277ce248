"""Reading a table with one move in each row."""

import re
from collections.abc import Iterable

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import DEFAULT_REWARD, Draft, RewardDraft
from exactprob.formats.drafts.lookalikes import are_genotypes, likeness, note_lookalikes
from exactprob.formats.drafts.parsed_texts import UNCALCULATED, UNCALCULATED_CAUSE
from exactprob.formats.read_options import PLAYERS, Refusal
from exactprob.formats.tables.headings import Columns, spellings_of
from exactprob.formats.tables.splitting import TableRow, filled, is_comment, is_rule, is_words, width
from exactprob.formats.tables.spreadsheet_names import ERROR_VALUE, cell_to_name

_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]+/[0-9]+")
# Spreadsheets save truth values in their own language.
YES = (
    "true",
    "1",
    "1.0",
    "1,0",
    "yes",
    "y",
    "t",
    "x",
    "wahr",
    "vrai",
    "verdadero",
    "verdadeiro",
    "vero",
    "waar",
)
NO = ("false", "0", "0.0", "0,0", "no", "n", "f", "", "-", "falsch", "faux", "falso", "onwaar")
_NO_PLAYER = ("", "-", "chance", "nobody", "none")


def read_edges(
    draft: Draft, rows: Iterable[TableRow], columns: Columns, header: list[str] | None
) -> list[str]:
    """Fill the draft from the rows below the header, and return the comments among them."""
    draft.kind = "weights" if columns.is_weight else "chances"
    origin, target, chance, reward, full_width = columns[:5]
    paid = RewardDraft()
    if reward is not None:
        draft.rewards[DEFAULT_REWARD] = paid
        draft.reward_aliases = dict.fromkeys(spellings_of(header[reward]) if header else (), DEFAULT_REWARD)
    comments: dict[str, int] = {}
    remarks = []
    choices: dict[tuple[int, str], int] = {}
    has_choices = columns.choice is not None or columns.player is not None
    chance_heading = header[chance].lower() if header else None
    last_origin, state = None, -1
    marks: list[tuple[int, str]] = []  # the line and the cell "done" of each move
    for line, cells in rows:
        if len(cells) < full_width:
            cells += [""] * (full_width - len(cells))
        text = cells[chance]
        is_plain = cells[origin] and cells[target] and text and cells[0][:1] != "#" and text[-1] not in "-:"
        if not is_plain or text.lower() == chance_heading or any(cells[full_width:]):
            if is_comment(cells):
                comments.setdefault(cells[0], line)
                remarks.append(" ".join(filled(cells)))
                continue
            if not _is_move(draft, line, cells, columns, header):
                continue
        if cells[origin] != last_origin:
            last_origin, state = cells[origin], _state(draft, line, cells[origin])
        if columns.is_percent and not text.endswith("%"):
            text += "/100" if _FRACTION.fullmatch(text) else "%"
        choice = _choice(draft, line, cells, columns, state, choices) if has_choices else state
        if reward is not None and cells[reward] not in ("", "0"):
            paid.by_move[len(draft.targets)] = draft.amount(cells[reward], state, line)
        if columns.done is not None:
            marks.append((line, cells[columns.done]))
        draft.add_move(choice, _state(draft, line, cells[target]), text, line)
    _check_states(draft, comments)
    if header and columns.done is not None:
        _read_done_marks(draft, header[columns.done], marks)
    return remarks


def _read_done_marks(draft: Draft, heading: str, marks: list[tuple[int, str]]) -> None:
    draft.done_moves = [move for move, (_, cell) in enumerate(marks) if cell.lower() in YES]
    lines = {cell: line for line, cell in reversed(marks)}
    odd = sorted((cell for cell in lines if cell.lower() not in YES + NO), key=lines.__getitem__)
    if not odd:
        return
    cause = f"the column {quoted(heading)} holds {quoted(odd[0])}, not true or false"
    if UNCALCULATED in odd:
        raise draft.source.error(lines[UNCALCULATED], UNCALCULATED_CAUSE, UNCALCULATED)
    advice = "; if it does not mark the moves that end the game, rename it"
    raise draft.source.error(lines[odd[0]], cause + advice, odd[0])


def _state(draft: Draft, line: int, cell: str) -> int:
    return draft.state(cell if cell.isascii() and cell[0] not in "#'" else _name(draft, line, cell))


def _name(draft: Draft, line: int, cell: str) -> str:
    if ERROR_VALUE.fullmatch(cell):
        cause = f"{quoted(cell)} is a spreadsheet's error, not a state"
        raise draft.source.error(line, UNCALCULATED_CAUSE if cell == UNCALCULATED else cause, cell)
    name = cell_to_name(cell)
    if cell.startswith("'") and name != cell:
        draft.guarded_names.add(name)
    return name


def _choice(
    draft: Draft,
    line: int,
    cells: list[str],
    columns: Columns,
    state: int,
    choices: dict[tuple[int, str], int],
) -> int:
    """The number of the row's choice. Its player is entered too."""
    name = "" if columns.choice is None else _name(draft, line, cells[columns.choice])
    if (state, name) not in choices:
        choices[state, name] = draft.add_choice(state, name)
    if columns.player is not None and (player := cells[columns.player].lower()) not in _NO_PLAYER:
        subject = f"state {quoted(draft.names[state])}"
        if player not in PLAYERS:
            cause = f'the player in {subject} is {quoted(cells[columns.player])}, not "max" or "min"'
            raise draft.source.error(line, cause, cells[columns.player])
        if draft.players.setdefault(state, PLAYERS[player]) != PLAYERS[player]:
            raise draft.source.error(line, f"both max and min choose in {subject}")
    return choices[state, name]


def _check_states(draft: Draft, comments: dict[str, int]) -> None:
    if not draft.names:
        raise draft.source.error(None, "the table has a header but no moves")
    has_row = bytearray(len(draft.names))
    for state in draft.choice_states or draft.run_choices:
        has_row[state] = True
    for cell, line in comments.items():  # a state named like a comment would lose its moves
        if cell in draft.numbers and not has_row[draft.numbers[cell]]:
            cause = f"this is a comment, but {quoted(cell)} is also a state; for a move, start it with '#"
            raise draft.source.error(line, cause)
    if _starts_with_headings(draft, has_row):
        raise draft.source.error(
            draft.run_lines[0], "this row holds headings or units, and no move; delete it"
        )
    note_lookalikes(draft, (state for state, has in enumerate(has_row) if not has))
    is_divided = draft.kind == "weights" or draft.options.mending == "normalize"
    if is_divided or draft.choice_states:  # no sum shows that a mistyped name took some of a state's rows
        unentered = sorted(set(range(len(draft.names))).difference(draft.targets))
        note_lookalikes(draft, unentered, "rename {}, which no move enters")
    if is_divided:
        _note_split_choices(draft)


def _note_split_choices(draft: Draft) -> None:
    """No sum of weights shows that a mistyped name, or a merged cell saved as empty, split a choice."""
    named = {state for state, name in zip(draft.choice_states, draft.choice_names, strict=True) if name}
    firsts: dict[tuple[int, str], str] = {}
    for choice, (state, name) in enumerate(zip(draft.choice_states, draft.choice_names, strict=True)):
        first = firsts.setdefault((state, likeness(name)), name)
        if not name and state in named:
            cause = "an empty choice, unlike its others; fill in the name"
        elif first != name and not are_genotypes(first, name):
            cause = f"the choice {quoted(name)}, like {quoted(first)}; spell them alike, or rename one"
        else:
            continue
        place = draft.source.place(draft.line_of(choice))
        draft.notes.append(Refusal(f"{place}: this row of {quoted(draft.names[state])} has {cause}"))
        return


def _starts_with_headings(draft: Draft, has_row: bytearray) -> bool:
    """A lone weight is divided by itself, so a second header would pass for a sure move from the start."""
    text, target = draft.chances[0], draft.targets[0]
    if not is_words(text) or text in draft.options.values or draft.run_starts[1:2].tolist() != [1]:
        return False
    is_cut_off = draft.targets.count(target) == 1 and (target == 0 or not has_row[target])
    return is_cut_off and draft.run_choices.count(0) == 1


def _is_move(draft: Draft, line: int, cells: list[str], columns: Columns, header: list[str] | None) -> bool:
    """Tell an unusual move from a row to skip, and refuse what is neither."""
    ends = cells[columns.origin], cells[columns.target]
    is_repeated_header = header and list(map(str.lower, cells)) == list(map(str.lower, header))
    if not any(cells) or is_repeated_header or is_rule(cells):
        return False
    if not all(ends) and any(_TOTALS.fullmatch(cell) for cell in cells) and ends[0] not in draft.numbers:
        return False
    if width(cells) > columns.width:
        raise draft.source.error(
            line,
            f"the row has {width(cells)} cells, but the table has {columns.width} columns; "
            "put a cell that holds the separator, such as a decimal comma, in quotes",
        )
    if not all(ends) or not cells[columns.chance]:
        raise draft.source.error(line, _what_is_missing(*ends))
    return True


def _what_is_missing(origin: str, target: str) -> str:
    if not origin:
        return 'the row has no "from" state'
    if not target:
        return f'the row for {quoted(origin)} has no "to" state'
    return f"the move from {quoted(origin)} to {quoted(target)} has no chance"
