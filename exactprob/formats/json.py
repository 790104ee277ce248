"""Reading and writing our JSON. Version 2 adds choices and players, and 3 repeated and done moves."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from itertools import chain, cycle, product
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, quoted
from exactprob.formats.building import Loaded, Reading, best_reading, distinct_choice_names
from exactprob.formats.drafts import Draft, Place, RewardDraft, discount_notes, note_lookalikes, unsettled
from exactprob.formats.sources import PLAYER_NAMES, PLAYERS, ReadOptions, Source, normal
from exactprob.formats.writing import ZERO, Export
from exactprob.model.states import suggestion
from exactprob.numbers.formulas import Exact, simplest
from exactprob.numbers.parsing import read_rational

_CHAIN_VERSION, _GAME_VERSION, _FULL_VERSION = 1, 2, 3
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
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ONE_ENTRY_A_LINE = ("players", "transitions", "labels", "rewards")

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


def parse(source: Source) -> Node:
    if _ONE_RECORD_A_LINE.match(source.text):
        source = source._replace(text="[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", source.text) + "]")
    try:
        top = _DECODER.decode(text := source.text)
    except json.JSONDecodeError as error:
        raise source.error(error.lineno, f"this is not valid JSON: {_fault(error)}") from None
    except RecursionError:
        cause = f"it is nested deeper than the limit of {limits.MAX_NESTING}"
        raise LimitError(f"{source.name}: {cause}") from None
    # Join the accents that escapes hid from `Source`. Two rows whose names differ only so stay apart.
    escaped = (each for each in set(_TEXT.findall(text) if "\\u" in text else ()) if "\\u" in each)
    spelled = {each: json.loads(each) for each in escaped}
    if joined := {each: json.dumps(normal(name)) for each, name in spelled.items() if normal(name) != name}:
        rows = dict(top).get("transitions") if type(top) is tuple else None
        names = set(map(_KEY, rows if type(rows) is tuple else ()))
        if len(set(map(normal, names))) == len(names):
            return parse(source._replace(text=_TEXT.sub(lambda each: joined.get(each[0], each[0]), text)))
    return Node(top, source)


def _fault(error: json.JSONDecodeError) -> str:
    before, after = error.doc[: error.pos].rstrip(), error.doc[error.pos :].lstrip()
    if not after or ("\n" not in after.rstrip() and error.msg.startswith("Invalid control")):
        return "it ends too early; is it truncated?"
    if after.startswith(("//", "/*", "#")):
        return "JSON has no comments"
    # From Python 3.13 the error points at the comma, and before that at the bracket.
    if "trailing comma" in error.msg or (before.endswith(",") and after.startswith(("]", "}"))):
        return "a comma stands after the last item"
    if after.startswith("'"):
        return "JSON has double quotes, as json.dump writes them"
    if after.startswith("/"):
        return 'a fraction needs quotes, as in "1/2"'
    return f"{error.msg[0].lower()}{error.msg[1:].removesuffix(' at')} at column {error.colno}"


def _line_of(text: str, path: Sequence[str | int]) -> int:
    """Walk the text again to the value at the path."""
    position = _after_gap(text, 0)
    for step in path:
        is_object = text[position] == "{"
        position, key = _after_gap(text, position + 1), 0
        while text[position] not in "]}":
            if is_object:
                key, position = _DECODER.raw_decode(text, position)
                position = _after_gap(text, position)
            if key == step:
                break
            position = _after_gap(text, _DECODER.raw_decode(text, position)[1])
            key = 0 if is_object else key + 1
    return text.count("\n", 0, position) + 1


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


class Settings(NamedTuple):
    start: Node | None
    discount: Exact | None
    notes: list[str]


def read_settings(fields: dict[str, Node], options: ReadOptions, known: Collection[str]) -> Settings:
    """Each key but the `known`, which the caller reads, is used here, or is a remark, or is refused."""
    start, notes = None, []
    discounts: dict[Exact, str] = {}
    for node in _settings(fields, known):
        key, word, source = node.key, _word(node.key), node.source
        if _START.fullmatch(word):
            if (start := start or node).value != node.value:
                raise node.error(f"give either {quoted(start.key)} or {quoted(key)}")
        elif _DISCOUNT.fullmatch(word):
            if discount := _discount(node.value):
                discounts.setdefault(discount, key)
            elif not options.is_discounted:
                raise node.error(f"{quoted(key)} must be above 0 and at most 1, such as 0.9")
            if len(discounts) > 1:
                keys = " and ".join(map(quoted, discounts.values()))
                raise source.error(None, f"{keys} give different discounts")
        elif _HORIZON.fullmatch(word):
            notes += [] if node.value in _NO_HORIZON else unsettled(source, options, key, "within")
        elif discount_notes(source, ReadOptions(), [key]):
            notes += [] if node.value in _NO_HORIZON else discount_notes(source, options, [key])
        elif len(node.path) == 1 and not _REMARK.fullmatch(word):
            _check_unknown(node, options, [each for each in known if each not in fields])
    return Settings(start, next((each for each in discounts if each != 1), None), notes)


def is_start_by_chance(key: str) -> bool:
    return bool(_START.fullmatch(word := _word(key))) and "dist" in word


def _settings(fields: dict[str, Node], known: Collection[str]) -> Iterator[Node]:
    """They also hide among remarks, and among the attributes of NetworkX's `graph`."""
    for key, node in fields.items():
        if key not in known and not key.startswith(_REMARK_MARKS):
            yield node
        if type(node.value) is tuple and (key == "graph" or _word(key) in ("meta", "metadata", "info")):
            yield from (node.child(*pair) for pair in node.value)


def _check_unknown(node: Node, options: ReadOptions, missing: list[str]) -> None:
    key, remark = quoted(node.key), quoted("_" + node.key)
    if near := get_close_matches(node.key.lower(), [*missing, "start", "discount", "horizon"], cutoff=0.8):
        raise node.error(f"the key {key} is unknown; did you mean {quoted(near[0])}?")
    advice = f"say it with the question's options and delete it, or if it is a remark, call it {remark}"
    if type(node.value) is str and (goal := re.fullmatch("(max|min)(imi[sz]e)?", node.value.lower())):
        if options.goal == PLAYERS[goal[1]]:
            return
        advice = f"give --{goal[1]}" if options.has_flags else f'give read_game the goal "{goal[1]}"'
    raise node.error(f"the unknown key {key} could change the answer; {advice}")


def _discount(value: Any) -> Exact | None:
    """Null stands for 1, which is no discount."""
    with suppress(InputError):
        if value is None or type(value) is str:
            factor = read_rational("1" if value is None else value, "the discount")
            return factor if 0 < factor <= 1 else None
    return None


def _word(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


def read_own_json(top: Node, options: ReadOptions) -> Loaded:
    reader = _Reader(Draft(top.source, options))
    if type(top.value) is list:
        reader.read_matrix(top, None)
    else:
        reader.read_fields(top)
    model, notes = best_reading(top.source, [Reading(None, lambda: reader.draft)])
    if default := reader.default_reward:
        if default.text() not in model.rewards:
            raise default.error(f"there is no reward {quoted(default.value)}")
        model = replace(model, default_reward=model.rewards[default.value])
    return Loaded(replace(model, start_refusal=reader.start_refusal), notes)


def _has_choices(row: Any) -> bool:
    return type(row) is tuple and bool(row) and type(row[0][1]) is tuple


def _line_of_row(text: str, names: list[str], state: int, _: str | None) -> int:
    return _line_of(text, ("transitions", names[state]))


class _Reader:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.is_game = self.is_full = False
        self.default_reward: Node | None = None
        self.start_refusal: str | None = None
        self.choices: dict[int, dict[str | None, int]] = {}  # of a game's states; None where nobody chooses

    def read_fields(self, top: Node) -> None:
        draft, fields = self.draft, top.children()
        rows = fields.get("transitions")
        if rows and type(rows.value) is tuple:
            self.is_game = any(map(_has_choices, map(_VALUE, rows.value)))
        if version := fields.get("format_version"):
            self.read_version(version)
        if not rows:
            raise top.error('the key "transitions" is missing')
        start, draft.discount, notes = read_settings(fields, draft.options, _KEYS + _FULL_KEYS * self.is_full)
        draft.notes += notes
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
        for label, node in _children(fields, "labels"):
            draft.labels[label] = [self.state(name, node) for name in node.texts()]
        line = fields["rewards"].line() if "rewards" in fields else 0
        for name, node in _children(fields, "rewards"):
            draft.rewards[name] = self.read_reward(node, line)
        for name, node in _children(fields, "done_endings"):
            draft.done_endings[self.state(name, node)] = self.state(node.text(), node)
        if draft.done_endings and {*draft.done_endings.values()} & {*map(draft.state_of, draft.run_choices)}:
            raise fields["done_endings"].error("a done ending must have no moves")
        self.default_reward = fields.get("default_reward")

    def read_version(self, node: Node) -> None:
        version = node.text().removesuffix(".0")
        if version not in map(str, range(_CHAIN_VERSION, _FULL_VERSION + 1)):
            cause = f"format_version is {quoted(version)}, but this exactprob reads up to {_FULL_VERSION}"
            raise node.error(f"{cause}; a newer file needs a newer exactprob")
        if self.is_game and version == str(_CHAIN_VERSION):
            raise node.error(f"the transitions hold choices, so format_version must be {_GAME_VERSION}")
        self.is_full = version == str(_FULL_VERSION)

    def read_transitions(self, node: Node, names: list[str]) -> None:
        draft, rows = self.draft, node.expect(tuple)
        draft.find_line = partial(_line_of_row, node.source.text, draft.names)  # no cycle keeps the values
        draft.states_of(names)
        origins = draft.states_of(list(map(_KEY, rows)))
        declared = len(draft.names)
        is_plain = not self.is_game and len(set(origins)) == len(origins)
        if not (is_plain and self.read_sound_rows(origins, list(map(_VALUE, rows)))):
            for state, row in zip(origins, node.children().values(), strict=True):
                self.read_row(state, row)
        note_lookalikes(draft, range(declared, len(draft.names)))

    def read_sound_rows(self, origins: Sequence[int], rows: list[Any]) -> bool:
        """All moves at once, unless there is a fault to find."""
        if set(map(type, rows)) != {tuple}:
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

    def read_matrix(self, node: Node, names: Node | None) -> None:
        draft, by_columns, rows = self.draft, self.draft.options.by_columns, node.value
        draft.kind = "matrix"
        draft.find_line = lambda state, _: (node if by_columns else node.child(state, None)).line()
        draft.add_numbered_states(size := len(rows))
        if names:
            if not len(names.texts()) == len(set(names.value)) == size:
                cause = f"must hold {amount_of(size, 'name')}, a different one for each row"
                raise names.error(f'"states" {cause}')
            draft.rename(names.value)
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
            advice = f"give {draft.options.option('start')}"
            self.start_refusal = f"{draft.source.name}: the file has no start; {advice}"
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
        if is_start_by_chance(start.key) or len(texts) != len(names):
            return is_start_by_chance(start.key)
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


_Repeats = dict[int, dict[int, list[tuple[str, dict[str, str]]]]]  # by choice and target


def json_text(export: Export) -> str:
    model, names = export.model, export.names
    rewards, repeats = model.rewards, _repeated_moves(export)
    document: dict[str, Any] = {"format_version": _GAME_VERSION if export.is_game else _CHAIN_VERSION}
    document |= _start(export)
    if model.discount is not None:
        document["discount"] = export.text(model.discount)
    if export.is_game:
        turns = zip(names, model.choosers, strict=True)
        document["players"] = {name: PLAYER_NAMES[chooser] for name, chooser in turns if chooser}

    def chances(choice: int) -> dict[str, Any]:
        row: dict[int, Any] = dict(export.moves(choice))
        for target, parts in repeats.get(choice, {}).items():
            row[target] = [part[0] for part in parts]
        return {names[target]: chance for target, chance in row.items()}

    document["transitions"] = _by_state(export, chances)
    if model.done_endings:
        document["done_endings"] = {names[state]: names[end] for state, end in model.done_endings.items()}
    if model.labels:
        labels = model.labels.items()
        document["labels"] = {label: [names[state] for state in sorted(states)] for label, states in labels}
    if rewards:
        document["rewards"] = {name: _reward(export, name, repeats) for name in rewards}
    if len(rewards) > 1 and export.default_reward is not None:
        document["default_reward"] = export.default_reward
    # Older releases would pass over some of these, so they must refuse the file.
    has_aliases = any("aliases" in reward for reward in document.get("rewards", {}).values())
    if repeats or has_aliases or document.keys() & {"discount", "done_endings", "default_reward"}:
        document["format_version"] = _FULL_VERSION
    return _laid_out(document)


def _repeated_moves(export: Export) -> _Repeats:
    """The moves that may pay several amounts. Each part has a chance, and an amount of each reward."""
    rewards, repeats = export.model.rewards, _Repeats()
    for choice, target in dict.fromkeys(move for reward in rewards.values() for move in reward.lotteries):
        whole = dict(export.model.moves(choice))[target]
        repeats.setdefault(choice, {})[target] = [
            (
                export.text(simplest(prod((share for share, _ in drawn), start=whole))),
                {name: export.text(amount) for name, (_, amount) in zip(rewards, drawn, strict=True)},
            )
            for drawn in product(*(reward.lottery(choice, target) for reward in rewards.values()))
        ]
    return repeats


def _by_state(export: Export, entry_of: Callable[[int], Any]) -> dict[str, Any]:
    """Each state's entry, or at a player's turn the entries of its choices. Empty choices are left out."""
    return {
        name: {called: entry for choice, called in export.choices(state) if (entry := entry_of(choice))}
        if export.player(state)
        else entry_of(export.model.first_choice[state])
        for state, name in enumerate(export.names)
    }


def _start(export: Export) -> dict[str, Any]:
    first, *others = export.model.starts
    if export.model.start_refusal:
        return {"start": None}
    if export.model.is_start_assumed and 0 in first:
        return {"states": export.names}  # so that a tool which sorts keys leaves the first state first
    if len(first) > 1:
        return {"start": {export.names[state]: export.text(chance) for state, chance in first.items()}}
    names = [export.names[state] for state in export.starts]
    return {"starts": names} if others else {"start": names[0]}


def _reward(export: Export, key: str, repeats: _Repeats) -> dict[str, Any]:
    model, names, reward = export.model, export.names, export.model.rewards[key]
    states, choices = {}, {}
    for state, name in enumerate(names):
        amount = export.state_reward(reward, state)
        for choice, called in export.choices(state) if reward.by_choice else ():
            if called is None:
                amount = simplest(amount + reward.by_choice.get(choice, ZERO))
            elif choice in reward.by_choice:
                choices[choice] = export.text(reward.by_choice[choice])
        if amount and (state in reward.by_state or model.has_moves(state)):
            states[name] = export.text(amount)
    moves: dict[int, dict[str, Any]] = {}
    for (choice, target), amount in reward.by_move.items():
        moves.setdefault(choice, {})[names[target]] = export.text(amount)
    for choice, target in reward.lotteries:
        moves.setdefault(choice, {})[names[target]] = [paid[key] for _, paid in repeats[choice][target]]
    aliases = [alias for alias, name in model.reward_aliases.items() if name == key != alias.lower()]
    parts: dict[str, Any] = {"aliases": aliases, "states": states}
    for kind, entries in (("choices", choices), ("moves", moves)):
        if entries:
            parts[kind] = {name: entry for name, entry in _by_state(export, entries.get).items() if entry}
    return {kind: part for kind, part in parts.items() if part}


def _laid_out(document: dict[str, Any]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    fields = []
    for key, value in document.items():
        if key in _ONE_ENTRY_A_LINE:
            entries = ",\n".join(f"    {encode(name)}: {encode(entry)}" for name, entry in value.items())
            fields.append(f'  "{key}": {{\n{entries}\n  }}')
        else:
            fields.append(f'  "{key}": {encode(value)}')
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    # Escapes keep two spellings of an accent apart.
    return text if normal(text) == text else _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
