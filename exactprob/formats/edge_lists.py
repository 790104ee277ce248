"""Reading a table with one move in each row."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice, product
from typing import NamedTuple, TypeAlias

from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.formats.building import ChooserError, Loaded, Reading, best_reading
from exactprob.formats.cells import (
    ERROR_VALUE,
    SPACES,
    SplitTable,
    TableRow,
    cell_to_name,
    filled,
    is_comment,
    is_number,
    is_rule,
    is_words,
    respell,
    width,
)
from exactprob.formats.drafts import (
    DEFAULT_REWARD,
    UNCALCULATED,
    UNCALCULATED_CAUSE,
    Draft,
    RewardDraft,
    are_genotypes,
    discount_notes,
    likeness,
    note_lookalikes,
)
from exactprob.formats.sources import PLAYERS, Advice, AdvisedError, ReadOptions, Refusal, normal
from exactprob.model.model import MAXIMIZER
from exactprob.model.states import suggestion
from exactprob.numbers.formulas import Formula

# Which column of an edge list holds what.


_SYNONYMS = {
    "from": "from source src origin state start current tail",
    "to": "to target dst dest destination next successor end head",
    "probability": "probability probabilities prob pr p chance likelihood percent percentage",
    "weight": "weight weights count frequency freq",
    "reward": "reward rewards payoff payout cost",
    "choice": "choice action decision",
    "player": "player",
    "done": "done dones terminal terminated",
}
# These, and any synonym among other words, count only for a column that is not found otherwise.
_LOOSE_SYNONYMS = {
    "from": "prev previous old before now today",
    "to": "new after following then tomorrow",
    "probability": "proba probs chances pct",
    "weight": "counts frequencies",
}
_HINTS = {"choice": "move act option strategy policy control", "done": "finished ended over final"}
_ROLES = {word: role for role, words in _SYNONYMS.items() for word in words.split()}
_LOOSE_ROLES = {word: role for word, role in _ROLES.items() if role != "done"} | {
    word: role for role, words in _LOOSE_SYNONYMS.items() for word in words.split()
}
_AMOUNTS = ("probability", "weight")
_GAME_ROLES = ("choice", "player")
_FILLERS = {"state", "node", "id", "name", "transition", "edge", "move", "of", "in", "is"}
_GLUED_FILLERS = re.compile("^(?:id|state|node)+|(?:id|state|node)+$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_UNIT = re.compile(r"\(.*\)$|\[.*\]$")
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")


class Columns(NamedTuple):
    """Positions in a row. Cells past `width` belong to no column."""

    origin: int
    target: int
    chance: int
    reward: int | None
    width: int
    is_weight: bool = False
    is_percent: bool = False
    choice: int | None = None
    player: int | None = None
    done: int | None = None


def named_headings(columns: Mapping[str, str] | str | None, option: str) -> dict[str, str]:
    """The heading for each role, from a mapping or from the text of --columns. Errors name `option`."""
    if columns is None or isinstance(columns, Mapping):
        pairs = [(str(role), str(heading)) for role, heading in (columns or {}).items()]
    else:
        pairs = [setting.partition("=")[::2] for setting in _NEXT_SETTING.split(str(columns))]
    named: dict[str, str] = {}
    for word, heading in pairs:
        if not heading.strip():
            raise InputError(f"{option} takes the form from=A,to=B,weight=C, not {quoted(str(columns))}")
        if not (role := _ROLES.get(word.strip().lower())):
            raise InputError(f"{option} has no role {quoted(word)}; the roles are {', '.join(_SYNONYMS)}")
        heading = normal(heading)
        if role in named or heading.strip() in named.values():
            raise InputError(f"{option} names {quoted(role if role in named else heading)} twice")
        named[role] = heading.strip()
    if all(role in named for role in _AMOUNTS):
        raise InputError(f"{option} names either a probability or a weight, not both")
    return named


def role_of(cell: str) -> str | None:
    """The meaning of a heading such as `From State`, `to_node` or `Prob. (%)`."""
    words = _significant_words(cell)
    return _ROLES.get(words[0]) if len(words) == 1 else None


def loose_role_of(cell: str) -> str | None:
    """The meaning of a heading such as `source_page`, `old state` or `idstatefrom`."""
    words = (_GLUED_FILLERS.sub("", word) for word in _significant_words(cell))
    roles = {_LOOSE_ROLES.get(word) for word in words if word != "p"} - {None}
    return role_of(cell) or (roles.pop() if len(roles) == 1 else None)


def hints_at(role: str, cell: str) -> bool:
    """Whether a heading that has no role, such as `move` or `episode_done`, may be meant to have this one."""
    words = [_GLUED_FILLERS.sub("", word.lower()) for word in _WORD.findall(cell[:60])]
    return any(word.removesuffix("s") in f"{_SYNONYMS[role]} {_HINTS[role]}".split() for word in words)


def spellings_of(heading: str) -> set[str]:
    """What a user may call the column `Cost ($)`. A number would be an amount."""
    bare = _UNIT.sub("", heading).strip()
    return {name for text in (heading, bare) for name in (text, text.lower()) if name[:1].isalpha()}


def _significant_words(cell: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(_UNIT.sub("", cell[:60]))]
    return [word for word in words if word not in _FILLERS] or words


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of a move. `start,end,1/2` is a move itself."""
    roles = [role_of(cell) for cell in cells]
    if any(re.match(r"[0-9.]", cell) for cell in cells):
        return False
    has_amount = "probability" in roles or "weight" in roles
    return ("from" in roles) + ("to" in roles) + has_amount >= 2 and (
        ("from" in roles and "to" in roles) or "p" not in cells
    )


def names_both_ends(cells: list[str]) -> bool:
    """Like `is_header`, with loose headings too."""
    roles = [loose_role_of(cell) for cell in cells]
    has_numbers = any(re.match(r"[0-9.]", cell) for cell in cells)
    return is_header(cells) or (roles.count("from") == roles.count("to") == 1 and not has_numbers)


def place_of(heading: str, header: list[str]) -> int | None:
    for fold in (str, str.casefold):
        places = [place for place, cell in enumerate(header) if fold(cell) == fold(heading)]
        if len(places) > 1:
            raise InputError(f"two columns are headed {quoted(heading)}; rename one")
        if places:
            return places[0]
    return None


def found_places(header: list[str], named: Mapping[str, str], with_choices: bool) -> dict[str, int]:
    """The place of each role: as the user names it, or else by a known heading, or else by a loose one."""
    places = {}
    for role, heading in named.items():
        if (place := place_of(heading, header)) is None:
            raise InputError(
                f"there is no column {quoted(heading)}{suggestion(heading, filter(None, header))}"
            )
        places[role] = place
    for finder in (role_of, loose_role_of):
        has_amount = any(role in places for role in _AMOUNTS)
        if finder is loose_role_of and has_amount and "from" in places and "to" in places:
            break
        settled = {*places, *(_AMOUNTS if has_amount else ()), *(() if with_choices else _GAME_ROLES)}
        places |= dict(_open_places(header, finder, settled, set(places.values())))
    return places


def _open_places(
    header: list[str], finder: Callable[[str], str | None], settled: set[str], taken: set[int]
) -> Iterator[tuple[str, int]]:
    places: dict[str, int] = {}
    for place, cell in enumerate(header):
        if place not in taken and (role := finder(cell)) and role not in settled:
            first = places.setdefault("amount" if role in _AMOUNTS else role, place)
            if first != place:
                meaning = "hold the chances" if role in _AMOUNTS else f'be "{role}"'
                raise InputError(
                    f"the columns {quoted(header[first])} and {quoted(cell)} could each {meaning}"
                )
            yield role, place


def named_columns(header: list[str], named: Mapping[str, str], with_choices: bool) -> Columns:
    places = found_places(header, named, with_choices)
    is_weight = "weight" in places
    for role in ("from", "to", "weight" if is_weight else "probability"):
        if role not in places:
            raise InputError(f'the header has no column "{role}"')
    chance = places["weight" if is_weight else "probability"]
    return Columns(
        *(places["from"], places["to"], chance, places.get("reward")),
        width=max(place for place, cell in enumerate(header) if cell) + 1,
        is_weight=is_weight,
        is_percent=not is_weight and bool(re.search("%|percent|pct", header[chance], re.IGNORECASE)),
        choice=places.get("choice") if with_choices else None,
        player=places.get("player") if with_choices else None,
        done=places.get("done"),
    )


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


# Edge lists that have a header: finding it, and reading the rows below as a chain or as a game.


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
