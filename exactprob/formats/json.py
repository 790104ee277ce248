"""Reading JSON: our own, and the shapes that Python, pandas and NetworkX dump."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle, zip_longest
from operator import itemgetter
from types import NoneType
from typing import Any

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, quoted
from exactprob.formats.building import FALLBACK, Loaded, Reading, best_reading, build, distinct_choice_names
from exactprob.formats.cells import SplitTable
from exactprob.formats.drafts import Draft, Place, RewardDraft, note_lookalikes, settings_in
from exactprob.formats.edge_lists import names_both_ends
from exactprob.formats.matrices import started
from exactprob.formats.sources import PLAYERS, ReadOptions, Source, normal
from exactprob.formats.tables import read_table
from exactprob.formats.writing import CHAIN_VERSION, FULL_VERSION, GAME_VERSION
from exactprob.model.model import Model
from exactprob.model.states import suggestion
from exactprob.numbers.formulas import Exact
from exactprob.numbers.parsing import read_rational

_KEYS = ("format_version", "states", "transitions", "players", "labels", "rewards")
_FULL_KEYS = ("done_endings", "default_reward")
_KEY, _VALUE = itemgetter(0), itemgetter(1)

_OPENING = re.compile(r'\s*(?://.*\s*)*+(?:\{\s*["\'}/]|\{\s*\w+\s*:|\[\s*[\[\]{]|[\[{]\s*$)')
_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_GAP = re.compile(r"[\s,:]*")
# Numbers stay text, and objects stay tuples of pairs so that a repeated key is seen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
_KINDS = {tuple: "an object", list: "a list", str: "a text or a number", bool: "true or false"}
_ONE_RECORD_A_LINE = re.compile(r"\s*(?:\{.*\}\s*\n\s*){2}")
_RECORD_KEYS = ("data", "edges", "links", "transitions", "records")
_LIBRARY_KEYS = ("columns", "index", "schema", "directed", "multigraph", "graph", "nodes", "states")
_BY_ORIGINS, _BY_TARGETS = "a dict of dicts by rows", "a dict of dicts by columns"
_ZERO = re.compile(r"0(\.0*)?|NaN")  # pandas has NaN for a gap

# These match a key in small letters, without its spaces, hyphens and underscores.
_START = re.compile(r"(start(ing)?|init(ial)?)(states?)?(dist(rib(ution)?)?)?|starts|s0")
_DISCOUNT = re.compile(r"discount(factor)?|gamma|\N{GREEK SMALL LETTER GAMMA}")
_HORIZON = re.compile(r"(n|num)?steps|episodelength|timehorizon|finitehorizon|[ht]")
_REMARK = re.compile(
    r"(game|model|chain|file)?(names?|title|id|description|version|info|type|)|desc|summary|about|label|"
    r"(comment|note|remark|author|credit|reference|source|tag|keyword|unit|doc)s?|documentation|citation|"
    r"(created|creat(or|ion)|generat(or|ed)|modified|updated|exported|lastmodified)(at|by|on|with|date)?|"
    r"date|timestamp|year|licen[cs]e|copyright|url|link|email|meta(data)?|schema(version)?|format|"
    r"actions|players|(n|num)(states|actions)"
)
_REMARK_MARKS = ("_", "$", "#", "//", "x-")
_UNKNOWN_KEY = 'say it with the question\'s options and delete it, or if it is a remark, start it with "_"'
_NO_HORIZON = (None, "Infinity", "inf", "infinite", "infinity")


@dataclass(slots=True)
class Node:
    """A value in a JSON file, which can name its line."""

    value: Any
    source: Source
    parent: "Node | None" = None
    key: Any = None  # in a list, the position

    @property
    def path(self) -> tuple[str | int, ...]:
        return (*self.parent.path, self.key) if self.parent else ()

    def child(self, key: str | int, value: Any) -> "Node":
        return Node(value, self.source, self, key)

    def expect(self, kind: type) -> Any:
        if type(self.value) is not kind:
            where = quoted("/".join(map(str, self.path))) if self.path else "the top"
            found = _KINDS.get(type(self.value), "null")
            raise self.error(f"expected {_KINDS[kind]} at {where}, not {found}")
        return self.value

    def text(self) -> str:
        return self.value if type(self.value) is str else str(self.expect(str))

    def texts(self) -> list[str]:
        items = enumerate(self.expect(list))
        return [item if type(item) is str else self.child(at, item).text() for at, item in items]

    def mapping(self) -> dict[str, Any]:
        if len(fields := dict(self.expect(tuple))) < len(self.value):
            repeated = Counter(map(_KEY, self.value)).most_common(1)[0][0]
            raise self.child(repeated, None).error(f"duplicate key {quoted(repeated)}")
        return fields

    def children(self) -> dict[str, "Node"]:
        return {key: Node(value, self.source, self, key) for key, value in self.mapping().items()}

    def error(self, cause: str) -> InputError:
        return self.source.error(self.line(), cause)

    def line(self) -> int:
        return _line_of(self.source.text, self.path)


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.text))


def read_json(source: Source, options: ReadOptions) -> Loaded:
    top = _parse(source)
    if _all_are(top.value, tuple):
        return read_table([_records_table(top)], options)
    if type(top.value) is tuple and (loaded := _read_dumped_object(top, options)):
        return loaded
    try:
        if options.columns:
            raise source.error(None, f"this is no edge list, so leave out {options.option('columns')}")
        reader = _Reader(Draft(source, options))
        (reader.read_matrix if type(top.value) is list else reader.read_fields)(top)
        return build(reader.draft)
    except InputError as error:
        if not (_all_are(rows := top.value, list) and len(set(map(len, rows))) == 1):
            raise
        try:  # rows such as ["a", "b", 0.5]
            return read_table([_table(source, rows, has_header=False)], options)
        except InputError:
            if len(rows) != len(rows[0]) > 2:  # these cannot be the rows of a matrix
                raise
            raise error from None


def _parse(source: Source) -> Node:
    if _ONE_RECORD_A_LINE.match(source.text):
        source = source._replace(text="[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", source.text) + "]")
    try:
        top = _DECODER.decode(text := source.text)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos :].strip().partition("\n")[0]
        cause = f"{error.msg.lower().removesuffix(' at')} at {quoted(rest) if rest else 'the end'}"
        raise source.error(error.lineno, f"this is not valid JSON: {cause}") from None
    except RecursionError:
        raise LimitError(f"{source.name}: its nesting is over the limit of {limits.MAX_NESTING}") from None
    # Join the accents that escapes hid from `Source`. Two rows whose names differ only so stay apart.
    escaped = (each for each in set(_TEXT.findall(text) if "\\u" in text else ()) if "\\u" in each)
    spelled = {each: json.loads(each) for each in escaped}
    if joined := {each: json.dumps(normal(name)) for each, name in spelled.items() if normal(name) != name}:
        rows = dict(top).get("transitions") if type(top) is tuple else None
        names = set(map(_KEY, rows if type(rows) is tuple else ()))
        if len(set(map(normal, names))) == len(names):
            return _parse(source._replace(text=_TEXT.sub(lambda each: joined.get(each[0], each[0]), text)))
    return Node(top, source)


def _line_of(text: str, path: Sequence[str | int]) -> int:
    """Walk the text again to the value at the path."""

    def after_gap(position: int) -> int:
        return gap.end() if (gap := _GAP.match(text, position)) else position

    position = after_gap(0)
    for step in path:
        is_object = text[position] == "{"
        position, key = after_gap(position + 1), 0
        while text[position] not in "]}":
            if is_object:
                key, position = _DECODER.raw_decode(text, position)
                position = after_gap(position)
            if key == step:
                break
            position = after_gap(_DECODER.raw_decode(text, position)[1])
            key = 0 if is_object else key + 1
    return text.count("\n", 0, position) + 1


def _read_settings(draft: Draft, fields: dict[str, Node], known: Collection[str]) -> Node | None:
    """Enter the discount, and return the start. Any other key is `known`, a remark, or refused."""
    start = None
    discounts: dict[Exact, str] = {}
    for node in _settings(fields, known):
        key, word = node.key, _word(node.key)
        if _START.fullmatch(word):
            if (start := start or node).value != node.value:
                raise node.error(f"give either {quoted(start.key)} or {quoted(key)}")
        elif _DISCOUNT.fullmatch(word):
            if discount := _discount(node.value):
                discounts.setdefault(discount, key)
            elif not draft.options.is_discounted:
                raise node.error(f"{quoted(key)} must be above 0 and at most 1, such as 0.9")
        elif asked := ["within"] if _HORIZON.fullmatch(word) else settings_in(key):
            for option in asked if node.value not in _NO_HORIZON else ():
                draft.ask_for(option, key)
        elif len(node.path) == 1 and not _REMARK.fullmatch(word):
            raise node.error(f"the unknown key {quoted(key)} could change the answer; {_UNKNOWN_KEY}")
    if len(discounts) > 1:
        raise node.error(f"{' and '.join(map(quoted, discounts.values()))} give different discounts")
    draft.discount = next((each for each in discounts if each != 1), None)
    return start


def _settings(fields: dict[str, Node], known: Collection[str]) -> Iterator[Node]:
    """They also hide among remarks, and among the attributes of NetworkX's `graph`."""
    for key, node in fields.items():
        if key not in known and not key.startswith(_REMARK_MARKS):
            yield node
        if type(node.value) is tuple and _word(key) in ("graph", "meta", "metadata", "info"):
            yield from (node.child(*pair) for pair in node.value)


def _discount(value: Any) -> Exact | None:
    """Null stands for 1, which is no discount."""
    with suppress(InputError):
        factor = read_rational("1" if value is None else str(value), "the discount")
        return factor if 0 < factor <= 1 else None
    return None


def _is_start_by_chance(key: str) -> bool:
    return bool(_START.fullmatch(word := _word(key))) and "dist" in word


def _word(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def _version(node: Node, is_game: bool) -> int:
    version = node.text().removesuffix(".0")
    if version not in map(str, range(CHAIN_VERSION, FULL_VERSION + 1)):
        cause = f"format_version is {quoted(version)}, but this exactprob reads up to {FULL_VERSION}"
        raise node.error(f"{cause}; a newer file needs a newer exactprob")
    if is_game and int(version) == CHAIN_VERSION:
        raise node.error(f"the transitions hold choices, so format_version must be {GAME_VERSION}")
    return int(version)


def _has_choices(row: Any) -> bool:
    return type(row) is tuple and bool(row) and type(row[0][1]) is tuple


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.is_game = self.is_full = False
        self.choices: dict[int, dict[str | None, int]] = {}  # of a game's states; None where nobody chooses

    def read_fields(self, top: Node) -> None:
        draft, fields = self.draft, top.children()
        if (rows := fields.get("transitions")) and type(rows.value) is tuple:
            self.is_game = any(map(_has_choices, map(_VALUE, rows.value)))
        if version := fields.get("format_version"):
            self.is_full = _version(version, self.is_game) == FULL_VERSION
        if not rows:
            raise top.error('the key "transitions" is missing')
        start = _read_settings(draft, fields, _KEYS + _FULL_KEYS * self.is_full)
        if type(rows.value) is list:
            self.read_matrix(rows, fields.get("states"))
        elif draft.options.by_columns:
            raise rows.error(f'"transitions" is no matrix, so leave out {draft.options.flag("by_columns")}')
        else:
            self.read_transitions(rows, fields["states"].texts() if "states" in fields else [])
        if start:
            listed = fields["states"].value if "states" in fields else None
            self.read_start(start, is_ordered=draft.kind == "matrix" or listed == draft.names)
        if self.is_game and "players" in fields:
            self.read_players(fields["players"])
        self.read_extras(fields)

    def read_extras(self, fields: dict[str, Node]) -> None:
        draft = self.draft
        for label, node in _children(fields, "labels"):
            draft.labels[label] = [self.state(name, node) for name in node.texts()]
        line = fields["rewards"].line() if "rewards" in fields else 0
        for name, node in _children(fields, "rewards"):
            draft.rewards[name] = self.read_reward(node, line)
        for name, node in _children(fields, "done_endings"):
            draft.done_endings[self.state(name, node)] = self.state(node.text(), node)
        if draft.done_endings and {*draft.done_endings.values()} & {*map(draft.state_of, draft.run_choices)}:
            raise fields["done_endings"].error("a done ending must have no moves")
        if default := fields.get("default_reward"):
            if default.text() not in draft.rewards:
                raise default.error(f"there is no reward {quoted(default.value)}")
            draft.default_reward = default.value

    def read_transitions(self, node: Node, names: list[str]) -> None:
        draft, rows = self.draft, node.expect(tuple)
        text, states = node.source.text, draft.names  # so that no cycle keeps the values alive
        draft.find_line = lambda state, _: _line_of(text, ("transitions", states[state]))
        draft.states_of(names)
        origins = draft.states_of(list(map(_KEY, rows)))
        declared = len(draft.names)
        if self.is_game or not self.read_sound_rows(origins, list(map(_VALUE, rows))):
            for state, row in zip(origins, node.children().values(), strict=True):
                self.read_row(state, row)
        note_lookalikes(draft, range(declared, len(draft.names)))

    def read_sound_rows(self, origins: Sequence[int], rows: list[Any]) -> bool:
        """All moves at once, unless there is a fault to find."""
        if set(map(type, rows)) != {tuple} or len(set(origins)) < len(origins):
            return False
        moves = list(chain.from_iterable(rows))
        chances = list(map(_VALUE, moves))
        if set(map(type, chances)) != {str} or sum(map(len, map(dict, rows))) < len(moves):
            return False
        targets = self.draft.states_of(list(map(_KEY, moves)))
        self.draft.set_moves(origins, list(map(len, rows)), targets, chances)
        return True

    def read_row(self, state: int, row: Node) -> None:
        if not self.is_game:
            self.read_moves(state, row)
        elif not _has_choices(row.value):
            self.choices[state] = {None: (choice := self.draft.add_choice(state, ""))}
            self.read_moves(choice, row)
        else:
            choices = self.choices[state] = {}
            for name, pair in zip(distinct_choice_names(list(map(_KEY, row.value))), row.value, strict=True):
                if (moves := row.child(*pair)).value == ():
                    raise moves.error(f"the choice {quoted(moves.key)} of {quoted(row.key)} has no moves")
                choices[name] = self.draft.add_choice(state, name)
                self.read_moves(choices[name], moves)

    def read_moves(self, choice: int, moves: Node) -> None:
        for target, chance in moves.mapping().items():
            for part in (chance,) if type(chance) is str else self.repeated(moves.child(target, chance)):
                self.draft.add_move(choice, self.draft.state(target), part)

    def repeated(self, node: Node) -> list[str]:
        """A move that is repeated has a list of chances, and may have a list of rewards."""
        return node.texts() if self.is_full and type(node.value) is list and node.value else [node.text()]

    def read_matrix(self, node: Node, names: Node | None = None) -> None:
        draft, by_columns, rows = self.draft, self.draft.options.by_columns, node.value
        draft.kind = "matrix"
        draft.find_line = lambda state, _: (node if by_columns else node.child(state, None)).line()
        draft.add_numbered_states(size := len(rows))
        draft.rename(names.texts() if names else draft.names)
        if names and not len(draft.names) == len(draft.numbers) == size:
            raise names.error(f'"states" must hold {amount_of(size, "name")}, a different one for each row')
        for state, row in enumerate(rows):
            if len(node.child(state, row).texts()) != size:
                cause = f"it has {amount_of(size, 'row')}, and this one has {amount_of(len(row), 'chance')}"
                raise node.child(state, row).error(f"the matrix is not square: {cause}")
        for state, chances in enumerate(zip(*rows, strict=True) if by_columns else rows):
            for target, chance in enumerate(chances):
                if chance != "0":
                    draft.add_move(state, target, chance)

    def read_start(self, start: Node, is_ordered: bool) -> None:
        """`is_ordered` says whether the file lists its states in an order, as a list of chances needs."""
        draft, key = self.draft, quoted(start.key)
        if start.value is None:
            cause = f"the file has no start; give {draft.options.option('start')}"
            draft.start_refusal = f"{draft.source.name}: {cause}"
            return
        if type(start.value) is list and self.holds_chances(start):
            if not is_ordered or len(start.value) != len(draft.names):
                raise start.error(f'a list in {key} needs a chance for each name in "states"')
            draft.start_chances = dict(enumerate(start.value))
        elif type(start.value) is tuple:
            draft.start_chances = self.by_state(start)
        else:
            names = start.texts() if type(start.value) is list else [start.text()]
            draft.starts = [self.state(name, start) for name in names]
        if not draft.starts and not draft.start_chances:
            raise start.error(f"{key} names no state")
        line = start.line() if draft.start_chances else None
        for state, chance in draft.start_chances.items():
            draft.chance_places.setdefault(chance, Place(chance, draft.source, line, state))

    def holds_chances(self, start: Node) -> bool:
        """Whether a list has a chance for each state, and not the names of several starts."""
        names, texts = self.draft.numbers, start.texts()
        if _is_start_by_chance(start.key) or len(texts) != len(names):
            return _is_start_by_chance(start.key)
        if sorted(texts) == ["0", "1"] == sorted(names) and start.path != ("starts",):
            cause = 'could hold states or chances; call it "starts" or "initial_distribution"'
            raise start.error(f"{quoted(start.key)} {cause}")
        return names.keys() != set(texts) and not any(text[:1].isalpha() for text in texts)

    def read_players(self, node: Node) -> None:
        turns = dict.fromkeys((state for state, each in self.choices.items() if None not in each), node.value)
        for state, player in (turns if type(node.value) is str else self.by_state(node)).items():
            subject = f"state {quoted(self.draft.names[state])}"
            if player.lower() not in PLAYERS:
                raise node.error(f'the player in {subject} is {quoted(player)}, not "max" or "min"')
            if state not in turns:
                raise node.error(f"{subject} has a player, but no choices")
            self.draft.players[state] = PLAYERS[player.lower()]

    def read_reward(self, node: Node, line: int) -> RewardDraft:
        draft, reward, parts = self.draft, RewardDraft(), node.children()
        keys = ["states", *["choices"] * self.is_game, "moves", *["aliases"] * self.is_full]
        for unknown in (quoted(key) for key in parts if key not in keys):
            raise node.error(f"a reward has the keys {', '.join(map(quoted, keys))}, not {unknown}")
        if "aliases" in parts:
            draft.reward_aliases |= dict.fromkeys(parts["aliases"].texts(), node.key)
        for state, text in self.by_state(parts["states"]).items() if "states" in parts else ():
            reward.by_state[state] = draft.amount(text, state, line)
        for choice, amount in self.by_choice(parts, "choices"):
            reward.by_choice[choice] = draft.amount(amount.text(), draft.state_of(choice), line)
        for choice, amounts in self.by_choice(parts, "moves"):
            moves = draft.moves_by_target(choice)
            for name, entry in amounts.children().items():
                target, texts = self.state(name, entry), self.repeated(entry)
                if target not in moves:
                    raise amounts.error(draft.unpayable(choice, target))
                if type(entry.value) is list and len(texts) != len(moves[target]):
                    raise amounts.error(f"the move to {quoted(name)} needs a reward for each of its chances")
                for move, text in zip(moves[target], cycle(texts)):
                    reward.by_move[move] = draft.amount(text, draft.state_of(choice), line)
        return reward

    def by_choice(self, parts: dict[str, Node], key: str) -> Iterator[tuple[int, Node]]:
        """The entries of an object by state, in which a player's turn is an object by choice."""
        for name, entry in _children(parts, key):
            state = self.state(name, entry)
            choices: dict[str | None, int] = self.choices.get(state, {}) if self.is_game else {None: state}
            for called, part in [(None, entry)] if None in choices else entry.children().items():
                if called not in choices:
                    raise entry.error(f"state {quoted(name)} has no choice {quoted(str(called))}")
                yield choices[called], part

    def by_state(self, node: Node) -> dict[int, str]:
        return {self.state(name, entry): entry.text() for name, entry in node.children().items()}

    def state(self, name: str, place: Node) -> int:
        if name not in self.draft.numbers:
            raise place.error(f"there is no state {quoted(name)}{suggestion(name, self.draft.names)}")
        return self.draft.numbers[name]


def _children(fields: dict[str, Node], key: str) -> Iterable[tuple[str, Node]]:
    return fields[key].children().items() if key in fields else ()


def _read_dumped_object(top: Node, options: ReadOptions) -> Loaded | None:
    fields, values = top.children(), top.mapping()
    own_rows = values.get("transitions")
    may_be_table = type(own_rows) is not tuple and not _all_are(own_rows, list)
    listed = [key for key in _RECORD_KEYS if _all_are(values.get(key), tuple)]
    if may_be_table and "columns" in fields and _all_are(values.get("data"), list):  # pandas' "split"
        rows = [fields["columns"].texts(), *values["data"]]
        if index := "index" in fields and fields["index"].texts():
            if len(index) + 1 != len(rows):
                raise fields["index"].error('"index" needs a name for each row of "data"')
            rows = [[name, *row] for name, row in zip(["", *index], rows, strict=True)]
        return _read_with_settings(_table(top.source, rows), fields, "data", options)
    if may_be_table and len(listed) == 1 and fields.keys().isdisjoint(("labels", "rewards")):
        if values.get("directed") is False:
            raise fields["directed"].error("the graph is undirected; save graph.to_directed() instead")
        return _read_with_settings(_records_table(fields[listed[0]]), fields, listed[0], options)
    if "transitions" not in fields and (options.columns or names_both_ends(list(fields))):
        # An edge list whose columns are lists, or objects whose keys are not states named like headings.
        columns = list(values.values())
        keys = {tuple(key for key, _ in each) for each in columns} if _all_are(columns, tuple) else set()
        if len(keys) == 1 and fields.keys().isdisjoint(*keys):
            columns = [[cell for _, cell in column] for column in columns]
        if _all_are(columns, list):
            return read_table([_table(top.source, [list(fields), *zip_longest(*columns)])], options)
    return _read_nested(top, options) if _is_nested(values) else None


def _read_with_settings(table: SplitTable, fields: dict[str, Node], key: str, options: ReadOptions) -> Loaded:
    model, notes = read_table([table], options)
    settings = Draft(fields[key].source, options)
    if start := _read_settings(settings, fields, (key, *_LIBRARY_KEYS)):
        if type(named := start.value) is tuple:
            named = {name: chance.text() for name, chance in start.children().items()}
        elif type(named) is not str:
            raise start.error(f"{quoted(start.key)} takes a state, or states with their chances")
        model = started(model, named, start.source.place(start.line()))
    unsettled = {**settings.unsettled, **model.unsettled}
    return Loaded(replace(model, discount=settings.discount, unsettled=unsettled), notes)


def _records_table(records: Node) -> SplitTable:
    rows = list(map(dict, records.value))
    if sum(map(len, rows)) < sum(map(len, records.value)):  # `mapping` refuses the repeated key
        rows = [records.child(*numbered).mapping() for numbered in enumerate(records.value)]
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    return _table(records.source, [header, *(list(map(row.get, header)) for row in rows)])


def _table(source: Source, rows: Sequence[Sequence[Any]], has_header: bool = True) -> SplitTable:
    def locate(number: int, _: str | None) -> str:
        return f"record {number - has_header}" if number > has_header else "the keys"

    return SplitTable.listed(source._replace(locate=locate), [list(map(_cell, row)) for row in rows])


def _cell(value: Any) -> str:
    if type(value) is list:  # a state that was a tuple
        return f"({', '.join(map(_cell, value))})"
    return value.strip() if type(value) is str else "" if value is None else str(value)


def _all_are(content: Any, inner: type) -> bool:
    return type(content) is list and bool(content) and all(type(item) is inner for item in content)


def _is_nested(rows: dict[str, Any]) -> bool:
    """Whether this is an object of objects of chances."""
    if not any(rows.values()) or not rows.get("transitions", True) or any(map(_is_start_by_chance, rows)):
        return False
    filled = [row for row in rows.values() if row is not None]
    return _all_are(filled, tuple) and all(type(cell) in (str, NoneType) for row in filled for _, cell in row)


def _read_nested(top: Node, options: ReadOptions) -> Loaded:
    """Python programs write {from: {to: chance}}, but pandas writes {to: {from: chance}}."""
    source, flag = top.source, options.flag("by_columns")
    if options.by_columns:
        return build(_nested_draft(top, options, True), _BY_TARGETS)
    by_origins = Reading(_BY_ORIGINS, partial(_nested_draft, top, options, False))
    by_targets = Reading(_BY_TARGETS, partial(_nested_draft, top, options, True), FALLBACK)
    model, notes = loaded = best_reading(source, [by_origins, by_targets])
    is_full = len({frozenset(key for key, _ in row or ()) for _, row in top.value}) == 1  # as from pandas
    as_pandas = "{to: {from: chance}}, as pandas writes"
    if model.layout == _BY_TARGETS:
        if not is_full:
            raise source.error(None, f"the chances add up only as {as_pandas}; mend them, or give {flag}")
        notes.append(f"{source.name}: only {as_pandas}, adds up to 1, so the file is read that way")
        return loaded
    if options.mending == "normalize" and not is_full:  # any dict would pass
        options = replace(options, mending="long decimals")
    try:
        if _named_moves(model) == _named_moves(build(_nested_draft(top, options, True)).model):
            return loaded
    except InputError:
        return loaded
    cause = 'it can be read in two ways: for {from: {to: chance}}, put it inside {"transitions": ...}'
    raise source.error(None, f"{cause}; for {as_pandas}, give {flag}")


def _named_moves(model: Model) -> dict[tuple[Any, Any], Exact]:
    names = model.states
    return {(name, names[to]): chance for at, name in enumerate(names) for to, chance in model.moves(at)}


def _nested_draft(top: Node, options: ReadOptions, by_targets: bool) -> Draft:
    draft = Draft(top.source, options)
    draft.kind = "matrix"
    outer = {name: top.child(name, row or ()).mapping() for name, row in top.value}
    inner = dict.fromkeys(name for row in outer.values() for name in row)
    for name in (*inner, *outer) if by_targets else (*outer, *inner):
        draft.state(name)
    if not by_targets:
        draft.find_line = lambda state, _: top.child(draft.names[state], None).line()
    for name, row in outer.items():
        for other, chance in row.items():
            if chance is not None and not _ZERO.fullmatch(chance):
                origin, target = (other, name) if by_targets else (name, other)
                draft.add_move(draft.numbers[origin], draft.numbers[target], chance)
    note_lookalikes(draft, range(len(inner if by_targets else outer), len(draft.names)))
    return draft
