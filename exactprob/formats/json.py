"""Reading JSON: our own, and the shapes that Python, pandas and NetworkX dump."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, starmap, zip_longest
from operator import itemgetter
from types import NoneType
from typing import Any

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, quoted
from exactprob.formats.building import Loaded, build, distinct_choice_names
from exactprob.formats.cells import SplitTable
from exactprob.formats.drafts import Draft, RewardDraft, note_lookalikes, settings_in
from exactprob.formats.edge_lists import names_both_ends
from exactprob.formats.matrices import started
from exactprob.formats.sources import PLAYERS, ReadOptions, Source, normal
from exactprob.formats.tables import read_table
from exactprob.formats.writing import CHAIN_VERSION, FULL_VERSION, GAME_VERSION
from exactprob.model.states import suggestion
from exactprob.numbers.parsing import read_rational

_KEYS = ("format_version", "states", "transitions", "players", "labels", "rewards")
_FULL_KEYS = ("done_endings", "default_reward")
_KEY, _VALUE = itemgetter(0), itemgetter(1)

_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_GAP = re.compile(r"[\s,:]*")
# Numbers stay text, and objects stay tuples of pairs so that a repeated key is seen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
_KINDS = {tuple: "an object", list: "a list", str: "a text or a number", bool: "true or false"}
_ONE_RECORD_A_LINE = re.compile(r"\s*(?:\{.*\}\s*\n\s*){2}")
_RECORD_KEYS = ("data", "edges", "links", "transitions", "records")
_LIBRARY_KEYS = ("columns", "index", "schema", "directed", "multigraph", "graph", "nodes", "states")
_AS_PANDAS = "{to: {from: chance}}, as pandas writes"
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
_ASIDE = ("_", "$", "#", "//", "x-")  # the first signs of a remark
_MAY_HIDE_SETTINGS = ("graph", "meta", "metadata", "info")  # the first has NetworkX's attributes
_UNKNOWN_KEY = 'say it with the question\'s options and delete it, or if it is a remark, start it with "_"'
_NO_HORIZON = (None, "Infinity", "inf", "infinite", "infinity")


@dataclass(slots=True)
class Node:
    """A value in a JSON file, which can name its line."""

    value: Any
    source: Source
    path: tuple[Any, ...] = ()  # keys, and positions in lists
    key: Any = None  # the last of them

    def child(self, key: str | int, value: Any) -> "Node":
        return Node(value, self.source, (*self.path, key), key)

    def field(self, key: str, default: Any = ()) -> "Node":
        return self.child(key, self.mapping().get(key, default))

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

    def children(self) -> list["Node"]:
        return list(starmap(self.child, self.mapping().items()))

    def error(self, cause: str) -> InputError:
        return self.source.error(_line_of(self.source.text, self.path), cause)


def read_json(source: Source, options: ReadOptions) -> Loaded:
    top = _parse(source)
    if _all_are(rows := top.value, tuple):
        return _read_table(source, _records(top), options)
    if type(rows) is tuple and (loaded := _read_dumped_object(top, options)):
        return loaded
    is_table = _all_are(rows, list) and len(set(map(len, rows))) == 1  # of rows such as ["a", "b", 0.5]
    if is_table and (options.columns or len(rows) != len(rows[0]) > 2):
        return _read_table(source, rows, options, has_header=False)
    if options.columns:
        raise source.error(None, f"this is no edge list, so leave out {options.option('columns')}")
    reader = _Reader(Draft(source, options))
    try:
        (reader.read_matrix if type(rows) is list else reader.read_fields)(top)
        return build(reader.draft)
    except InputError:
        if is_table:
            with suppress(InputError):
                return _read_table(source, rows, options, has_header=False)
        raise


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


def _read_settings(draft: Draft, top: Node, known: Collection[str]) -> Node | None:
    """Enter the discount, and return the start. Any other key is `known`, a remark, or refused."""
    nodes = [node for node in top.children() if node.key not in known and not node.key.startswith(_ASIDE)]
    for node in top.children():
        if type(node.value) is tuple and _word(node.key) in _MAY_HIDE_SETTINGS:
            nodes += starmap(node.child, node.value)
    found: dict[re.Pattern[str], Node] = {}
    for node in nodes:
        key, word = node.key, _word(node.key)
        if setting := next((each for each in (_START, _DISCOUNT) if each.fullmatch(word)), None):
            if found.setdefault(setting, node).value != node.value:
                raise node.error(f"give either {quoted(found[setting].key)} or {quoted(key)}")
        elif asked := ["within"] if _HORIZON.fullmatch(word) else settings_in(key):
            for option in asked if node.value not in _NO_HORIZON else ():
                draft.ask_for(option, key)
        elif len(node.path) == 1 and not _REMARK.fullmatch(word):
            raise node.error(f"the unknown key {quoted(key)} could change the answer; {_UNKNOWN_KEY}")
    if (discount := found.get(_DISCOUNT)) and discount.value is not None:
        with suppress(InputError):
            if 0 < (factor := read_rational(str(discount.value), "the discount")) <= 1:
                draft.discount = factor if factor < 1 else None
                return found.get(_START)
        if not draft.options.is_discounted:
            raise discount.error(f"{quoted(discount.key)} must be above 0 and at most 1, such as 0.9")
    return found.get(_START)


def _is_start_by_chance(key: str) -> bool:
    return bool(_START.fullmatch(word := _word(key))) and "dist" in word


def _word(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def _has_choices(row: Any) -> bool:
    return type(row) is tuple and bool(row) and type(row[0][1]) is tuple


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.is_game = self.is_full = False
        self.choices: dict[int, dict[str | None, int]] = {}  # of a game's states; None where nobody chooses

    def read_fields(self, top: Node) -> None:
        draft, fields = self.draft, top.mapping()
        rows, names, version = top.field("transitions"), top.field("states", []), top.field("format_version")
        self.is_game = type(rows.value) is tuple and any(map(_has_choices, map(_VALUE, rows.value)))
        if "format_version" in fields:
            self.read_version(version)
        if "transitions" not in fields:
            raise top.error('the key "transitions" is missing')
        start = _read_settings(draft, top, _KEYS + _FULL_KEYS * self.is_full)
        if type(rows.value) is list:
            self.read_matrix(rows, names.texts())
        elif draft.options.by_columns:
            raise rows.error(f'"transitions" is no matrix, so leave out {draft.options.flag("by_columns")}')
        else:
            self.read_transitions(rows, names.texts())
        if start:
            self.read_start(start, is_ordered=draft.kind == "matrix" or names.value == draft.names)
        if self.is_game:
            self.read_players(top.field("players"))
        for node in top.field("labels").children():
            draft.labels[node.key] = [self.state(name, node) for name in node.texts()]
        line = _line_of(top.source.text, ["rewards"]) if "rewards" in fields else 0
        draft.rewards = {node.key: self.read_reward(node, line) for node in top.field("rewards").children()}
        for node in (done := top.field("done_endings")).children():
            draft.done_endings[self.state(node.key, node)] = self.state(node.text(), node)
        if draft.done_endings and {*draft.done_endings.values()} & {*map(draft.state_of, draft.run_choices)}:
            raise done.error("a done ending must have no moves")
        if "default_reward" in fields:
            draft.default_reward = (default := top.field("default_reward")).text()
            if draft.default_reward not in draft.rewards:
                raise default.error(f"there is no reward {quoted(default.value)}")

    def read_version(self, node: Node) -> None:
        version = node.text().removesuffix(".0")
        if version not in map(str, range(CHAIN_VERSION, FULL_VERSION + 1)):
            cause = f"format_version is {quoted(version)}, but this exactprob reads up to {FULL_VERSION}"
            raise node.error(f"{cause}; a newer file needs a newer exactprob")
        if self.is_game and int(version) == CHAIN_VERSION:
            raise node.error(f"the transitions hold choices, so format_version must be {GAME_VERSION}")
        self.is_full = int(version) == FULL_VERSION

    def read_transitions(self, node: Node, names: list[str]) -> None:
        draft, by_state = self.draft, node.mapping()
        text, states = node.source.text, draft.names  # so that no cycle keeps the values alive
        draft.find_line = lambda state, _: _line_of(text, ("transitions", states[state]))
        draft.states_of(names)
        choices, rows = draft.states_of(list(by_state)), list(by_state.values())
        declared = len(draft.names)
        if self.is_game:
            nodes = [each for row in node.children() for each in self.add_choices(row)]
            choices, rows = range(len(nodes)), [each.value for each in nodes]
        if not _are_plain(rows):
            rows = list(map(self.moves, nodes if self.is_game else node.children()))
        moves = list(chain.from_iterable(rows))
        targets = draft.states_of(list(map(_KEY, moves)))
        draft.set_moves(choices, list(map(len, rows)), targets, list(map(_VALUE, moves)))
        note_lookalikes(draft, range(declared, len(draft.names)))

    def add_choices(self, row: Node) -> list[Node]:
        """Gives the moves of each."""
        state, nodes = self.draft.numbers[row.key], [row]
        names: Sequence[str | None] = [None]
        if _has_choices(row.value):
            nodes = list(starmap(row.child, row.value))
            names = distinct_choice_names([node.key for node in nodes])
            for empty in (node for node in nodes if node.value == ()):
                raise empty.error(f"the choice {quoted(empty.key)} of {quoted(row.key)} has no moves")
        self.choices[state] = {name: self.draft.add_choice(state, name or "") for name in names}
        return nodes

    def moves(self, row: Node) -> list[tuple[str, str]]:
        return [(node.key, chance) for node in row.children() for chance in self.repeated(node)]

    def repeated(self, node: Node) -> list[str]:
        """A move that is repeated has a list of chances, and may have a list of rewards."""
        return node.texts() if self.is_full and type(node.value) is list and node.value else [node.text()]

    def read_matrix(self, node: Node, names: Sequence[str] = ()) -> None:
        draft, by_columns, rows = self.draft, self.draft.options.by_columns, node.value
        draft.kind, size = "matrix", len(rows)
        draft.find_line = lambda state, _: _line_of(node.source.text, node.path + (state,) * (not by_columns))
        if list(draft.states_of(names or list(map(str, range(size))))) != list(range(size)):
            raise node.error(f'"states" must hold {amount_of(size, "name")}, a different one for each row')
        for row in starmap(node.child, enumerate(rows)):
            if (length := len(row.texts())) != size:
                cause = f"it has {amount_of(size, 'row')}, and this one has {amount_of(length, 'chance')}"
                raise row.error(f"the matrix is not square: {cause}")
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
        elif start.value in ([], ()):
            raise start.error(f"{key} names no state")
        elif type(start.value) is list and self.holds_chances(start):
            if not is_ordered or len(start.value) != len(draft.names):
                raise start.error(f'a list in {key} needs a chance for each name in "states"')
            draft.start_chances = dict(enumerate(start.value))
        elif type(start.value) is tuple:
            draft.start_chances = self.by_state(start)
        else:
            names = start.texts() if type(start.value) is list else [start.text()]
            draft.starts = [self.state(name, start) for name in names]
        line = _line_of(draft.source.text, start.path) if draft.start_chances else None
        for state, chance in draft.start_chances.items():
            draft.chance(chance, state, line)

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
        draft, reward = self.draft, RewardDraft()
        keys = ["states", *["choices"] * self.is_game, "moves", *["aliases"] * self.is_full]
        for unknown in (quoted(key) for key in node.mapping() if key not in keys):
            raise node.error(f"a reward has the keys {', '.join(map(quoted, keys))}, not {unknown}")
        draft.reward_aliases |= dict.fromkeys(node.field("aliases", []).texts(), node.key)
        for state, text in self.by_state(node.field("states")).items():
            reward.by_state[state] = draft.amount(text, state, line)
        for choice, amount in self.by_choice(node.field("choices")):
            reward.by_choice[choice] = draft.amount(amount.text(), draft.state_of(choice), line)
        for choice, amounts in self.by_choice(node.field("moves")):
            for entry in amounts.children():
                ends, texts = (choice, self.state(entry.key, entry)), self.repeated(entry)
                times = len(draft.moves_between.get(ends, ())) if type(entry.value) is str else 1
                draft.pay(reward, ends, texts * max(times, 1), node.source, line)
        return reward

    def by_choice(self, node: Node) -> Iterator[tuple[int, Node]]:
        """The entries of an object by state, in which a player's turn is an object by choice."""
        for entry in node.children():
            state = self.state(entry.key, entry)
            choices: dict[str | None, int] = self.choices.get(state, {}) if self.is_game else {None: state}
            if None in choices:
                yield choices[None], entry
                continue
            for part in entry.children():
                if part.key not in choices:
                    raise entry.error(f"state {quoted(entry.key)} has no choice {quoted(part.key)}")
                yield choices[part.key], part

    def by_state(self, node: Node) -> dict[int, str]:
        return {self.state(entry.key, entry): entry.text() for entry in node.children()}

    def state(self, name: str, place: Node) -> int:
        if name not in self.draft.numbers:
            raise place.error(f"there is no state {quoted(name)}{suggestion(name, self.draft.names)}")
        return self.draft.numbers[name]


def _are_plain(rows: list[Any]) -> bool:
    """Whether each is an object of single chances. This is much faster than reading one at a time."""
    moves = list(chain.from_iterable(rows)) if set(map(type, rows)) == {tuple} else []
    return set(map(type, map(_VALUE, moves))) == {str} and sum(map(len, map(dict, rows))) == len(moves)


def _read_dumped_object(top: Node, options: ReadOptions) -> Loaded | None:
    fields = top.mapping()
    if type(own_rows := fields.get("transitions")) is tuple or _all_are(own_rows, list):
        return None
    if "columns" in fields and _all_are(fields.get("data"), list):  # pandas' "split"
        rows = [top.field("columns").texts(), *fields["data"]]
        if index := top.field("index", []).texts():
            if len(index) + 1 != len(rows):
                raise top.field("index").error('"index" needs a name for each row of "data"')
            rows = [[name, *row] for name, row in zip(["", *index], rows, strict=True)]
        return _read_with_settings(rows, top, "data", options)
    listed = [key for key in _RECORD_KEYS if _all_are(fields.get(key), tuple)]
    if len(listed) == 1 and fields.keys().isdisjoint(("labels", "rewards")):
        if fields.get("directed") is False:
            raise top.field("directed").error("the graph is undirected; save graph.to_directed() instead")
        return _read_with_settings(_records(top.field(listed[0])), top, listed[0], options)
    columns = [column for column in fields.values() if column is not None]
    if len(columns) == len(fields) and (options.columns or names_both_ends(list(fields))):
        # An edge list whose columns are lists, or objects whose keys are not states named like headings.
        keys = {tuple(map(_KEY, column)) for column in columns} if _all_are(columns, tuple) else set()
        if len(keys) == 1 and fields.keys().isdisjoint(*keys):
            columns = [list(map(_VALUE, column)) for column in columns]
        if _all_are(columns, list):
            return _read_table(top.source, [list(fields), *zip_longest(*columns)], options)
    if not _all_are(columns, tuple) or any(map(_is_start_by_chance, fields)):
        return None
    are_chances = set(map(type, map(_VALUE, chain.from_iterable(columns)))) <= {str, NoneType}
    return _read_nested(top, options) if are_chances else None


def _read_with_settings(rows: list[list[Any]], top: Node, key: str, options: ReadOptions) -> Loaded:
    model, notes = _read_table(top.source, rows, options)
    settings = Draft(top.source, options)
    if start := _read_settings(settings, top, (key, *_LIBRARY_KEYS)):
        is_drawn = type(start.value) is tuple
        named = {node.key: node.text() for node in start.children()} if is_drawn else start.text()
        model = started(model, named, top.source.place(_line_of(top.source.text, start.path)))
    unsettled = {**settings.unsettled, **model.unsettled}
    return Loaded(replace(model, discount=settings.discount, unsettled=unsettled), notes)


def _records(node: Node) -> list[list[Any]]:
    """As a header and rows."""
    rows = [record.mapping() for record in starmap(node.child, enumerate(node.value))]
    header = list(dict.fromkeys(chain.from_iterable(rows)))
    return [header, *(list(map(row.get, header)) for row in rows)]


def _read_table(source: Source, rows: Sequence[Any], options: ReadOptions, has_header: bool = True) -> Loaded:
    def locate(number: int, _: str | None) -> str:
        return f"record {number - has_header}" if number > has_header else "the keys"

    cells = [list(map(_cell, row)) for row in rows]
    return read_table([SplitTable.listed(source._replace(locate=locate), cells)], options)


def _cell(value: Any) -> str:
    if type(value) is list:  # a state that was a tuple
        return f"({', '.join(map(_cell, value))})"
    return value.strip() if type(value) is str else "" if value is None else str(value)


def _all_are(content: Any, inner: type) -> bool:
    return type(content) is list and set(map(type, content)) == {inner}


def _read_nested(top: Node, options: ReadOptions) -> Loaded:
    """Python programs write {from: {to: chance}}, but pandas writes {to: {from: chance}}."""
    source, flag = top.source, options.flag("by_columns")
    outer = {name: top.child(name, row or ()).mapping() for name, row in top.value}
    inner = dict.fromkeys(chain.from_iterable(outer.values()))
    cells = [(name, *pair) for name, row in outer.items() for pair in row.items() if pair[1] is not None]
    cells = [cell for cell in cells if not _ZERO.fullmatch(cell[2])]
    mirrored = [(other, name, chance) for name, other, chance in cells]

    def read(by_targets: bool, options: ReadOptions) -> Loaded:
        draft = Draft(source, options)
        draft.kind = "matrix"
        draft.states_of([*inner, *outer] if by_targets else [*outer, *inner])
        draft.find_line = lambda state, _: None if by_targets else _line_of(source.text, [draft.names[state]])
        for origin, target, chance in mirrored if by_targets else cells:
            draft.add_move(draft.numbers[origin], draft.numbers[target], chance)
        note_lookalikes(draft, range(len(inner if by_targets else outer), len(draft.names)))
        return build(draft, f"a dict of dicts by {'columns' if by_targets else 'rows'}")

    if options.by_columns or set(cells) == set(mirrored):
        return read(options.by_columns, options)
    is_full = all(len(row) == len(inner) for row in outer.values())  # as from pandas
    is_loose = options.mending == "normalize" and not is_full  # any dict would pass
    try:
        model, notes = read(True, replace(options, mending="long decimals") if is_loose else options)
    except InputError:
        return read(False, options)
    try:
        read(False, options)
        cause = 'it can be read in two ways: for {from: {to: chance}}, put it inside {"transitions": ...}'
        cause += f"; for {_AS_PANDAS}, give {flag}"
    except InputError:
        if is_full:
            note = f"{source.name}: only {_AS_PANDAS}, adds up to 1, so the file is read that way"
            return Loaded(model, [*notes, note])
        cause = f"the chances add up only as {_AS_PANDAS}; mend them, or give {flag}"
    raise source.error(None, cause)
