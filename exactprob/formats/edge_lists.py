"""Reading a table with one move in each row."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import dropwhile

from exactprob.base.errors import InputError, LimitError, quoted
from exactprob.formats import drafts
from exactprob.formats.building import Loaded, build
from exactprob.formats.cells import SplitTable, TableRow, filled, is_comment, is_rule, name_in, width
from exactprob.formats.drafts import Draft, RewardDraft, is_number, is_words, note_lookalikes
from exactprob.formats.sources import PLAYERS, AdvisedError, ReadOptions, Refusal, normal
from exactprob.model.model import MAXIMIZER
from exactprob.model.states import suggestion

_Choices = dict[tuple[int, str], int]  # the number of each, by state and name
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
_FILLERS = {"state", "node", "id", "name", "transition", "edge", "move", "of", "in", "is"}
_GLUED_FILLERS = re.compile("^(?:id|state|node)+|(?:id|state|node)+$")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")
_UNIT = re.compile(r"\(.*\)$|\[.*\]$")
_NEXT_SETTING = re.compile(r",(?=\s*\w+\s*=)")
# Where spaces separate the cells, they also split headings such as "From State".
_SPACED_HEADING = re.compile(r"(?:transition\t)?[^\t]+(?:\t(?:state|node)\b)?", re.IGNORECASE)
TOTALS = re.compile(r"(row |column |grand |sub)?(totals?|sum):?", re.IGNORECASE)
_FRACTION = re.compile(r"[0-9]+/[0-9]+")
# Spreadsheets save truth values in their own language.
_YES = re.compile(r"true|1([.,]0)?|yes|[ytx]|wahr|vrai|verdadei?ro|vero|waar", re.IGNORECASE)
_MARK = re.compile(rf"{_YES.pattern}|false|0([.,]0)?|no|[nf-]?|falsch|faux|falso|onwaar", re.IGNORECASE)
_NO_PLAYER = ("", "-", "chance", "nobody", "none")
_MOST_LISTED = 8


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
        if (heading := normal(heading.strip())) in named.values() or role in named:
            raise InputError(f"{option} names {quoted(role if role in named else heading)} twice")
        named[role] = heading
    if all(role in named for role in _AMOUNTS):
        raise InputError(f"{option} names either a probability or a weight, not both")
    return named


def _role_of(cell: str) -> str | None:
    """The meaning of a heading such as `From State`, `to_node` or `Prob. (%)`."""
    words = _significant_words(cell)
    return _ROLES.get(words[0]) if len(words) == 1 else None


def loose_role_of(cell: str) -> str | None:
    """The meaning of a heading such as `source_page`, `old state` or `idstatefrom`."""
    words = (_GLUED_FILLERS.sub("", word) for word in _significant_words(cell))
    roles = {_LOOSE_ROLES.get(word) for word in words if word != "p"} - {None}
    return _role_of(cell) or (roles.pop() if len(roles) == 1 else None)


def is_header(cells: list[str]) -> bool:
    """Whether the row names the two ends of a move. `start,end,1/2` is a move itself."""
    roles = set(map(_role_of, cells))
    ends, has_amount = len(roles & {"from", "to"}), not roles.isdisjoint(_AMOUNTS) and "p" not in cells
    return ends + has_amount >= 2 and not any(re.match(r"[0-9.]", cell) for cell in cells)


def names_both_ends(cells: list[str]) -> bool:
    """Like `is_header`, with loose headings too."""
    roles = [loose_role_of(cell) for cell in cells]
    has_numbers = any(re.match(r"[0-9.]", cell) for cell in cells)
    return is_header(cells) or (roles.count("from") == roles.count("to") == 1 and not has_numbers)


def find_header(
    splittings: Sequence[SplitTable], options: ReadOptions, fits: Callable[[list[str]], bool] = is_header
) -> "HeadedList | None":
    """Under any separator: the first row that has most of the named headings, or else the first that fits."""
    if wanted := {heading.casefold() for heading in options.columns.values()}:
        rows = [(table, *row) for table in splittings for row in table.head] or [(splittings[0], 1, [""])]
        best = max(rows, key=lambda row: (len(wanted & set(map(str.casefold, row[2]))), width(row[2]) > 2))
        return HeadedList(*best, options)
    for table in splittings:
        if row := _header_row(table.head, fits):
            # Split at its spaces, "From state,To dry,To wet" has known headings too.
            others = (dict(other.head).get(row[0], []) for other in splittings if other is not table)
            if not table.is_spaced or all(width(cells) <= 2 for cells in others):
                return HeadedList(table, *row, options)
    return None


def _header_row(head: list[TableRow], fits: Callable[[list[str]], bool]) -> TableRow | None:
    for position, (line, cells) in enumerate(head):
        if fits(cells):
            below = [row for _, row in head[position + 1 :] if any(row)]
            is_matrix = [row[0] for row in below] == cells[1 : width(cells)]
            if {"probability", "weight"}.isdisjoint(map(loose_role_of, cells)):  # as in state,play,end
                names = set(map(str.casefold, filled(cells[1:])))
                is_matrix |= any(row[0].casefold() in names for row in below)
            # In start,end,p above start,lose,1-p the words are states.
            states = {cell for row in below if row != cells for cell in row[:2]}
            is_move = cells[2:3] == ["p"] and not states.isdisjoint(cells[:2])
            return None if is_matrix or is_move else (line, cells)
        if len(filled(cells)) >= 3 and is_number(cells[2]) and is_number(filled(cells)[-1]):
            return None  # moves have begun, so nothing further down is the header
    return None


class HeadedList:
    """An edge list, with its header on the given line."""

    def __init__(self, table: SplitTable, line: int, header: list[str], options: ReadOptions) -> None:
        self.table, self.line, self.header, self.options = table, line, header, options
        self.below = [cells for number, cells in table.head if number > line and not is_comment(cells)]
        if table.is_spaced:
            self.header = header[header[0] == "#" :]
            joined = [cell.replace("\t", " ") for cell in _SPACED_HEADING.findall("\t".join(self.header))]
            self.header = joined if set(map(width, self.below)) == {len(joined)} else self.header

    def read(self) -> Loaded:
        """A column of choices counts, unless it only labels moves whose chances add up in each state."""
        source, options = self.table.source, self.options
        if options.by_columns:
            raise source.error(None, f"this is an edge list, so leave out {options.flag('by_columns')}")
        places = self._places(is_game := options.wanted == "game")
        is_divided = "weight" in places or not options.has_sums  # then no sum shows pooled choices
        has_choices = "choice" in map(_role_of, self.header)
        if "choice" in places or (has_choices and is_divided):
            return self._read(options, self._places(True))
        # The choices may also stand under a heading that we do not know.
        ignored = {cell: at for at, cell in enumerate(self.header) if cell and at not in places.values()}
        try:
            loaded = self._read(options, places)
        except AdvisedError as error:
            if has_choices:
                try:
                    return self._read(options, self._places(True))
                except InputError as game_error:
                    raise (game_error if error.is_like_choices else error) from None
            if advice := self._choice_advice(ignored):
                error.advice = [(f"; {advice}", {})]
            raise
        suspects = {cell: at for cell, at in ignored.items() if is_game or _hints("choice", cell)}
        if is_divided and (advice := self._choice_advice(suspects)):
            way_out = "read the table as a chain" if is_game else "delete that column"
            cause = f"no state has a choice to make; {advice}; if not, {way_out}"
            loaded.notes.append(Refusal(f"{source.name}: {cause}"))
        return loaded

    def _places(self, with_choices: bool) -> dict[str, int]:
        try:
            return _places(self.header, self.options.columns, with_choices)
        except InputError as error:
            if self.options.columns:
                raise self.table.source.placed(self.line, error) from None
            raise unknown_header(self.table, self.options, self.line, str(error)) from None

    def _read(self, options: ReadOptions, places: dict[str, int]) -> Loaded:
        table, line, header = self.table, self.line, self.header
        draft = Draft(table.source, options)
        draft.mention(cells for number, cells in table.head if number < line)
        draft.mention([heading] for heading in header if heading not in options.columns.values())
        read_edges(draft, dropwhile(lambda row: row[0] <= line, table.rows()), places, header)
        for place, heading in enumerate(header if "done" not in places else ()):
            marks = (cells[place] for cells in self.below if place < len(cells))
            if place not in places.values() and _hints("done", heading) and all(map(_MARK.fullmatch, marks)):
                typed = options.typed_columns({**options.columns, "done": heading})
                cause = f"if the column {quoted(heading)} marks the moves that end the game, give {typed}"
                draft.refuse(line, f"{cause}; if not, delete it")
        table.respell(draft)
        return build(draft)

    def _choice_advice(self, ignored: dict[str, int]) -> str | None:
        """Of the ignored columns that make a game, the one with fewest choices. A remark is in one row."""
        options, ranks = self.options, {}
        as_game = replace(options, wanted="game", goal=MAXIMIZER)
        for heading, place in ignored.items():
            with suppress(InputError, LimitError):
                game = self._read(as_game, self._places(False) | {"choice": place}).model
                if len(game.choice_names) > len(game.states):
                    ranks[heading] = not _hints("choice", heading), len(game.choice_names)
        if not ranks:
            return None
        heading = min(ranks, key=ranks.__getitem__)
        typed = options.typed_columns({**options.columns, "choice": heading})
        if not options.goal and "player" not in {*options.columns, *map(_role_of, self.header)}:
            typed += " and --max or --min" if options.has_flags else ' and the goal "max" or "min"'
        reader = " to read_game" * (options.wanted == "chain")
        return f"if the ignored column {quoted(heading)} holds the choices, give {typed}{reader}"


def read_edges(draft: Draft, rows: Iterable[TableRow], places: dict[str, int], header: list[str]) -> None:
    """Fill the draft. `places` has each role's column, and `header` may be empty."""
    draft.kind = "weights" if "weight" in places else "chances"
    origin, target, chance = places["from"], places["to"], places.get("weight", places.get("probability", 0))
    reward, done, full_width = places.get("reward"), places.get("done"), width(header) or len(places)
    heading = header[chance].lower() if header else ""
    is_percent = draft.kind == "chances" and re.search("%|percent|pct", heading)
    has_choices, paid = "choice" in places or "player" in places, RewardDraft()
    if reward is not None:
        draft.rewards[drafts.DEFAULT_REWARD] = paid
        # What a user may call the column `Cost ($)`. A number would be an amount.
        texts = (header[reward], _UNIT.sub("", header[reward]).strip()) if header else ()
        aliases = (name for text in texts for name in (text, text.lower()) if name[:1].isalpha())
        draft.reward_aliases = dict.fromkeys(aliases, drafts.DEFAULT_REWARD)
    comments: list[TableRow] = []
    choices: _Choices = {}
    last_origin, state = None, -1
    for line, cells in rows:
        if len(cells) < full_width:
            cells += [""] * (full_width - len(cells))
        text, has_ends = cells[chance], cells[origin] and cells[target]
        is_whole = has_ends and text and not any(cells[full_width:])
        if not is_whole or cells[0][:1] == "#" or text[-1] in "-:" or text.lower() == heading:
            if is_comment(cells):
                comments.append((line, cells))
                continue
            is_repeated_header = list(map(str.lower, cells)) == list(map(str.lower, header))
            is_no_move = not has_ends and cells[origin] not in draft.numbers
            is_totals = is_no_move and any(map(TOTALS.fullmatch, cells))
            if is_repeated_header or is_totals or is_rule(cells) or not any(cells):
                continue
            if not is_whole:
                raise draft.source.error(line, _row_fault(cells, places, full_width))
        if cells[origin] != last_origin:
            last_origin, state = cells[origin], draft.state(name_in(draft, line, cells[origin]))
        if is_percent and not text.endswith("%"):
            text += "/100" if _FRACTION.fullmatch(text) else "%"
        choice = _choice(draft, (line, cells), places, state, choices) if has_choices else state
        if reward is not None and cells[reward] not in ("", "0"):
            paid.by_move[len(draft.targets)] = draft.amount(cells[reward], state, line)
        if done is not None and _is_done(draft, line, header[done], cells[done]):
            draft.done_moves.append(len(draft.targets))
        draft.add_move(choice, draft.state(name_in(draft, line, cells[target])), text, line)
    _check_states(draft, comments)
    draft.mention(cells for _, cells in comments)


def unknown_header(table: SplitTable, options: ReadOptions, line: int, cause: str = "") -> AdvisedError:
    """A refusal that shows the --columns to type, if the table has no column to spare."""
    header, *rows = [cells for number, cells in table.head if number >= line and any(cells)] or [[]]
    cause = cause or f"the header {quoted(','.join(header))} is not like from,to,probability"
    error, headings = AdvisedError(f"{table.source.place(line)}: {cause}"), filled(header)
    roles = list(map(loose_role_of, headings))
    if "to" not in roles:  # in initial,terminal,p the second column holds states
        roles = [None if role == "done" else role for role in roles]
    # No sum confirms a guessed weight, which would also hide a mistyped chance. So it must be a count.
    last = [place for place, cell in enumerate(header) if cell and not loose_role_of(cell)][-1:]
    are_counts = all(row[place].isdigit() for row in rows for place in last if place < len(row))
    amount = "weight" if "weight" in roles or (are_counts and "probability" not in roles) else "probability"
    lacking = (role for role in ("from", "to", amount) if role not in roles)
    guess = {role or next(lacking, ""): heading for role, heading in zip(roles, headings, strict=True)}
    if "" not in guess and len(guess) == len(headings) and not guess.keys() >= set(_AMOUNTS):
        error.advice = [(f"; if this is meant, give {options.typed_columns(guess)}", {"columns": guess})]
    listed = f"the columns are {', '.join(map(quoted, headings[:_MOST_LISTED]))}"
    error.advice = [*error.advice, (f"; {listed}; {options.option('columns')} gives each its role", {})]
    return error


def _significant_words(cell: str) -> list[str]:
    words = [word.lower() for word in _WORD.findall(_UNIT.sub("", cell[:60]))]
    return [word for word in words if word not in _FILLERS] or words


def _hints(role: str, cell: str) -> bool:
    """Whether a heading that has no role, such as `move` or `episode_done`, may be meant to have this one."""
    words = [_GLUED_FILLERS.sub("", word.lower()) for word in _WORD.findall(cell[:60])]
    return any(word.removesuffix("s") in f"{_SYNONYMS[role]} {_HINTS[role]}".split() for word in words)


def _places(header: list[str], named: Mapping[str, str], with_choices: bool) -> dict[str, int]:
    """The column of each role: as the user names it, or else by a known heading, or else by a loose one."""
    places = {}
    for role, heading in named.items():
        alike = [place for place, cell in enumerate(header) if cell.casefold() == heading.casefold()]
        if not (found := [place for place in alike if header[place] == heading] or alike):
            raise InputError(f"there is no column {quoted(heading)}{suggestion(heading, filled(header))}")
        if len(found) > 1:
            raise InputError(f"two columns are headed {quoted(heading)}; rename one")
        places[role] = found[0]
    for finder in (_role_of, loose_role_of):
        has_amount = any(role in places for role in _AMOUNTS)
        settled = {*places, *_AMOUNTS * has_amount, *(() if with_choices else ("choice", "player"))}
        firsts: dict[str, str] = {}
        for place, cell in enumerate(header):
            if place not in places.values() and (meant := finder(cell)) and meant not in settled:
                meaning = "hold the chances" if meant in _AMOUNTS else f'be "{meant}"'
                if meaning in firsts:
                    both = f"{quoted(firsts[meaning])} and {quoted(cell)}"
                    raise InputError(f"the columns {both} could each {meaning}")
                places[meant], firsts[meaning] = place, cell
        lacking = [role for role in ("from", "to", "probability") if role not in places]
        if lacking == (["probability"] if "weight" in places else []):
            return places
    raise InputError(f'the header has no column "{lacking[0]}"')


def _choice(draft: Draft, row: TableRow, places: dict[str, int], state: int, choices: _Choices) -> int:
    """The number of the row's choice. Its player is entered too."""
    line, cells = row
    name = name_in(draft, line, cells[places["choice"]]) if "choice" in places else ""
    if (state, name) not in choices:
        choices[state, name] = draft.add_choice(state, name)
    if "player" in places and (cell := cells[places["player"]]).lower() not in _NO_PLAYER:
        subject = f"state {quoted(draft.names[state])}"
        if not (player := PLAYERS.get(cell.lower())):
            cause = f'the player in {subject} is {quoted(cell)}, not "max" or "min"'
            raise draft.source.error(line, cause, cell)
        if draft.players.setdefault(state, player) != player:
            raise draft.source.error(line, f"both max and min choose in {subject}")
    return choices[state, name]


def _is_done(draft: Draft, line: int, heading: str, cell: str) -> bool:
    if not _MARK.fullmatch(cell):
        cause = f"the column {quoted(heading)} holds {quoted(cell)}, not true or false"
        advice = "if it does not mark the moves that end the game, rename it"
        raise draft.source.error(line, f"{cause}; {advice}", cell)
    return bool(_YES.fullmatch(cell))


def _row_fault(cells: list[str], places: dict[str, int], full_width: int) -> str:
    if width(cells) > full_width:
        advice = "put a cell that holds the separator, such as a decimal comma, in quotes"
        return f"the row has {width(cells)} cells, but the table has {full_width} columns; {advice}"
    lacking = next(role for role in ("from", "to", *_AMOUNTS) if role in places and not cells[places[role]])
    return f'the row has nothing in the column "{lacking}"'


def _check_states(draft: Draft, comments: list[TableRow]) -> None:
    if not draft.names:
        raise draft.source.error(None, "the table has a header but no moves")
    rowless = set(range(len(draft.names))).difference(draft.choice_states or draft.run_choices)
    for line, (cell, *_) in comments:  # a state named like a comment would lose its moves
        if draft.numbers.get(cell) in rowless:
            cause = f"this is a comment, but {quoted(cell)} is also a state; for a move, start it with '#"
            raise draft.source.error(line, cause)
    # A lone weight is divided by itself, so a second header would pass for a sure move from the start.
    text, target = draft.chances[0], draft.targets[0]
    if is_words(text) and text not in draft.options.values and draft.run_starts[1:2].tolist() == [1]:
        is_cut_off = draft.targets.count(target) == 1 and (target == 0 or target in rowless)
        if is_cut_off and draft.run_choices.count(0) == 1:
            cause = "this row holds headings or units, and no move; delete it"
            raise draft.source.error(draft.run_lines[0], cause)
    note_lookalikes(draft, sorted(rowless))
    is_divided = draft.kind == "weights" or not draft.options.has_sums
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
        first = firsts.setdefault((state, drafts.likeness(name)), name)
        if (first != name and not drafts.are_genotypes(first, name)) or (not name and state in named):
            cause = f"the choice {quoted(name)}, like {quoted(first)}; spell them alike, or rename one"
            cause = cause if name else "an empty choice, unlike its others; fill in the name"
            draft.refuse(draft.line_of(choice), f"this row of {quoted(draft.names[state])} has {cause}")
            return
