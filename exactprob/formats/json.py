"""Reading and writing our JSON."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import chain, cycle, product
from math import prod
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from exactprob.base import limits
from exactprob.base.errors import InputError, LimitError, amount_of, quoted
from exactprob.formats.building import Loaded, Reading, best_reading, distinct_choice_names
from exactprob.formats.drafts import Draft, Place, RewardDraft, discount_notes, note_lookalikes, unsettled
from exactprob.formats.sources import PLAYER_NAMES, PLAYERS, ReadOptions, Source, normal
from exactprob.formats.writing import ZERO, Export
from exactprob.model.states import suggestion
from exactprob.numbers.formulas import Exact, simplest
from exactprob.numbers.parsing import read_rational

# A parsed JSON file that can name the line of each of its values.


KeyPath: TypeAlias = tuple[str | int, ...]

_OPENING = re.compile(r'\s*(?://.*\s*)*+(?:\{\s*["\'}/]|\{\s*\w+\s*:|\[\s*[\[\]{]|[\[{]\s*$)')
_TEXT = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_GAP = re.compile(r"[\s,:]*")
# Numbers stay text, and objects stay tuples of pairs so that a repeated key is seen.
_DECODER = json.JSONDecoder(object_pairs_hook=tuple, parse_float=str, parse_int=str, parse_constant=str)
_KINDS = {tuple: "an object", list: "a list", str: "a text or a number", bool: "true or false"}
_ONE_RECORD_A_LINE = re.compile(r"\s*(?:\{.*\}\s*\n\s*){2}")


def is_json(source: Source) -> bool:
    return bool(_OPENING.match(source.text))


class JsonDocument:
    def __init__(self, source: Source) -> None:
        if _ONE_RECORD_A_LINE.match(source.text):
            source = source._replace(text="[" + re.sub(r"\}(?=[ \t]*\n\s*\{)", "},", source.text) + "]")
        self.source = source
        try:
            self.top: Any = _DECODER.decode(source.text)
        except json.JSONDecodeError as error:
            raise source.error(error.lineno, f"this is not valid JSON: {_fault(error)}") from None
        except RecursionError:
            raise LimitError(
                f"{source.name}: it is nested deeper than the limit of {limits.MAX_NESTING}"
            ) from None
        if "\\u" in source.text:
            self._join_accents()

    def _join_accents(self) -> None:
        """Those that escapes hid from `Source`. Two rows whose names differ only so stay apart."""
        text = self.source.text
        spelled = {each: json.loads(each) for each in set(_TEXT.findall(text)) if "\\u" in each}
        joined = {each: json.dumps(normal(name)) for each, name in spelled.items() if normal(name) != name}
        rows = dict(self.top).get("transitions") if type(self.top) is tuple else None
        names = {name for name, _ in rows} if joined and type(rows) is tuple else set()
        if joined and len(set(map(normal, names))) == len(names):
            self.source = self.source._replace(
                text=_TEXT.sub(lambda each: joined.get(each[0], each[0]), text)
            )
            self.top = _DECODER.decode(self.source.text)

    def texts(self, content: Any, path: KeyPath) -> list[str]:
        items = self.expect(content, list, path)
        return [self.expect(item, str, (*path, position)) for position, item in enumerate(items)]

    def mapping(self, content: Any, path: KeyPath) -> dict[str, Any]:
        fields = dict(self.expect(content, tuple, path))
        if len(fields) < len(content):
            repeated = Counter(key for key, _ in content).most_common(1)[0][0]
            raise self.error((*path, repeated), f"duplicate key {quoted(repeated)}")
        return fields

    def expect(self, content: Any, kind: type, path: KeyPath) -> Any:
        if type(content) is not kind:
            where = quoted("/".join(map(str, path))) if path else "the top"
            raise self.error(
                path, f"expected {_KINDS[kind]} at {where}, not {_KINDS.get(type(content), 'null')}"
            )
        return content

    def line(self, path: KeyPath) -> int:
        return _line_of(self.source.text, path)

    def error(self, path: KeyPath, cause: str) -> InputError:
        return self.source.error(self.line(path), cause)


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


def _line_of(text: str, path: KeyPath) -> int:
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


# The keys beside a JSON file's moves. Each is used, or is a remark, or is refused.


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


class Settings(NamedTuple):
    start: tuple[KeyPath, Any] | None
    discount: Exact | None
    notes: list[str]


def is_start_by_chance(key: object) -> bool:
    return bool(_START.fullmatch(word := _word(str(key)))) and "dist" in word


def read_settings(
    document: JsonDocument, options: ReadOptions, fields: dict[str, Any], known: Collection[str]
) -> Settings:
    """`known` are the keys that the caller reads."""
    source, notes = document.source, []
    starts: list[tuple[KeyPath, Any]] = []
    discounts: dict[Exact, str] = {}
    for path, value in _entries(fields, known):
        word = _word(key := str(path[-1]))
        if _START.fullmatch(word):
            if starts and starts[0][1] != value:
                raise document.error(path, f"give either {quoted(str(starts[0][0][-1]))} or {quoted(key)}")
            starts.append((path, value))
        elif _DISCOUNT.fullmatch(word) and (discount := _discount(value)):
            discounts.setdefault(discount, key)
        elif _DISCOUNT.fullmatch(word):
            cause = f"{quoted(key)} must be above 0 and at most 1, such as 0.9"
            if not options.is_discounted:
                raise document.error(path, cause)
        elif value in _NO_HORIZON and (
            _HORIZON.fullmatch(word) or discount_notes(source, ReadOptions(), [key])
        ):
            continue
        elif _HORIZON.fullmatch(word):
            notes += unsettled(source, options, key, "within")
        elif discount_notes(source, ReadOptions(), [key]):
            notes += discount_notes(source, options, [key])
        elif len(path) == 1 and not _REMARK.fullmatch(word):
            _check_unknown(document, options, key, value, [each for each in known if each not in fields])
    if len(discounts) > 1:
        first, second, *_ = discounts.values()
        raise source.error(None, f"{quoted(first)} and {quoted(second)} give different discounts")
    return Settings(
        starts[0] if starts else None, next((each for each in discounts if each != 1), None), notes
    )


def _entries(fields: dict[str, Any], known: Collection[str]) -> Iterator[tuple[KeyPath, Any]]:
    """Settings also hide among remarks, and among the attributes of NetworkX's `graph`."""
    for key, value in fields.items():
        if key not in known and not key.startswith(_REMARK_MARKS):
            yield (key,), value
        if type(value) is tuple and (key == "graph" or _word(key) in ("meta", "metadata", "info")):
            yield from (((key, inner), each) for inner, each in value)


def _check_unknown(
    document: JsonDocument, options: ReadOptions, key: str, value: Any, missing: list[str]
) -> None:
    if near := get_close_matches(key.lower(), [*missing, "start", "discount", "horizon"], n=1, cutoff=0.8):
        raise document.error((key,), f"the key {quoted(key)} is unknown; did you mean {quoted(near[0])}?")
    advice = (
        f"say it with the question's options and delete it, or if it is a remark, call it {quoted('_' + key)}"
    )
    if type(value) is str and (goal := re.fullmatch("(max|min)(imi[sz]e)?", value.lower())):
        if options.goal == PLAYERS[goal[1]]:
            return
        advice = f"give --{goal[1]}" if options.has_flags else f'give read_game the goal "{goal[1]}"'
    raise document.error((key,), f"the unknown key {quoted(key)} could change the answer; {advice}")


def _discount(value: Any) -> Exact | None:
    """Null stands for 1, which is no discount."""
    with suppress(InputError):
        if value is None or type(value) is str:
            factor = read_rational("1" if value is None else value, "the discount")
            return factor if 0 < factor <= 1 else None
    return None


def _word(key: str) -> str:
    return re.sub(r"[\s_-]", "", key.lower())


# Reading our JSON. Version 2 adds choices and players, and version 3 repeated and done moves.


_KEY, _VALUE = itemgetter(0), itemgetter(1)
CHAIN_VERSION, GAME_VERSION, FULL_VERSION = 1, 2, 3
_KEYS = ("format_version", "states", "transitions", "players", "labels", "rewards")
_FULL_KEYS = ("done_endings", "default_reward")


def read_own_json(document: JsonDocument, options: ReadOptions) -> Loaded:
    reader = _Reader(document, options)
    if isinstance(document.top, list):
        reader.read_matrix(document.top, (), None)
    else:
        reader.read_fields(document.mapping(document.top, ()))
    model, notes = best_reading(document.source, [Reading(None, lambda: reader.draft)])
    if reader.default_reward is not None:
        model = replace(model, default_reward=model.rewards[reader.default_reward])
    if reader.has_no_start:
        cause = f"the file has no start; give {options.option('start')}"
        model = replace(model, start_refusal=f"{document.source.name}: {cause}")
    return Loaded(model, notes)


def _has_choices(row: Any) -> bool:
    return type(row) is tuple and bool(row) and type(row[0][1]) is tuple


def _line_of_row(document: JsonDocument, names: list[str], state: int, _: str | None) -> int:
    return document.line(("transitions", names[state]))


class _Reader:
    def __init__(self, document: JsonDocument, options: ReadOptions) -> None:
        self.document, self.error = document, document.error
        self.draft = Draft(document.source, options)
        self.is_game = self.is_full = self.has_no_start = False
        self.default_reward: str | None = None
        self.choices: dict[int, dict[str | None, int]] = {}  # of a game's states; None where nobody chooses

    def read_fields(self, fields: dict[str, Any]) -> None:
        document = self.document
        self.check_version(fields)
        keys = _KEYS + _FULL_KEYS * self.is_full
        if "transitions" not in fields:
            raise self.error((), 'the key "transitions" is missing')
        start, self.draft.discount, notes = read_settings(document, self.draft.options, fields, keys)
        self.draft.notes += notes
        names = document.texts(fields["states"], ("states",)) if "states" in fields else None
        if isinstance(fields["transitions"], list):
            self.read_matrix(fields["transitions"], ("transitions",), names)
        elif self.draft.options.by_columns:
            flag = self.draft.options.flag("by_columns")
            raise self.error(("transitions",), f'"transitions" is no matrix, so leave out {flag}')
        else:
            self.read_transitions(document.expect(fields["transitions"], tuple, ("transitions",)), names)
        if start:
            is_ordered = self.draft.kind == "matrix" or names == self.draft.names
            self.read_start(*start, is_ordered)
        if self.is_game and "players" in fields:
            self.read_players(fields["players"])
        for label, states in document.mapping(fields.get("labels", ()), ("labels",)).items():
            self.draft.labels[label] = self.states(states, ("labels", label))
        if "rewards" in fields:
            line = document.line(("rewards",))
            for name, reward in document.mapping(fields["rewards"], ("rewards",)).items():
                self.draft.rewards[name] = self.read_reward(reward, ("rewards", name), line)
        if self.is_full:
            self.read_full_fields(fields)

    def read_full_fields(self, fields: dict[str, Any]) -> None:
        draft, path = self.draft, ("done_endings",)
        for state, name in self.by_state(fields.get("done_endings", ()), path).items():
            draft.done_endings[state] = self.state(name, path)
        if not set(draft.done_endings.values()).isdisjoint(map(draft.state_of, draft.run_choices)):
            raise self.error(path, "a done ending must have no moves")
        if "default_reward" in fields:
            self.default_reward = self.document.expect(fields["default_reward"], str, ("default_reward",))
            if self.default_reward not in draft.rewards:
                raise self.error(
                    ("default_reward",), f"there is no reward {quoted(fields['default_reward'])}"
                )

    def check_version(self, fields: dict[str, Any]) -> None:
        path, rows = ("format_version",), fields.get("transitions")
        self.is_game = type(rows) is tuple and any(_has_choices(row) for _, row in rows)
        if "format_version" in fields:
            version = self.document.expect(fields["format_version"], str, path).removesuffix(".0")
            if version not in map(str, range(CHAIN_VERSION, FULL_VERSION + 1)):
                cause = f"format_version is {quoted(version)}, but this exactprob reads up to {FULL_VERSION}"
                raise self.error(path, f"{cause}; a newer file needs a newer exactprob")
            if self.is_game and version == str(CHAIN_VERSION):
                raise self.error(
                    path, f"the transitions hold choices, so format_version must be {GAME_VERSION}"
                )
            self.is_full = version == str(FULL_VERSION)

    def read_transitions(self, rows: tuple[tuple[str, Any], ...], names: list[str] | None) -> None:
        draft = self.draft
        draft.find_line = partial(_line_of_row, self.document, draft.names)  # no cycle keeps the document
        draft.states_of(names or ())
        origins = draft.states_of(list(map(_KEY, rows)))
        declared = len(draft.names)
        if len(set(origins)) < len(origins):
            self.document.mapping(rows, ("transitions",))
        if self.is_game:
            self.read_turns(origins, rows)
        elif not self.read_sound_rows(origins, list(map(_VALUE, rows))):
            for state, (name, row) in zip(origins, rows, strict=True):
                self.read_moves(state, row, ("transitions", name))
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

    def read_turns(self, origins: Sequence[int], rows: tuple[tuple[str, Any], ...]) -> None:
        draft = self.draft
        for state, (name, row) in zip(origins, rows, strict=True):
            path = ("transitions", name)
            if not _has_choices(row):
                self.choices[state] = {None: draft.add_choice(state, "")}
                self.read_moves(self.choices[state][None], row, path)
            else:
                self.choices[state] = {}
                for called, (key, moves) in zip(
                    distinct_choice_names([key for key, _ in row]), row, strict=True
                ):
                    if moves == ():
                        raise self.error(
                            (*path, key), f"the choice {quoted(key)} of {quoted(name)} has no moves"
                        )
                    self.choices[state][called] = draft.add_choice(state, called)
                    self.read_moves(self.choices[state][called], moves, (*path, key))

    def read_moves(self, choice: int, moves: Any, path: KeyPath) -> None:
        draft = self.draft
        for target, chance in self.document.mapping(moves, path).items():
            for part in (chance,) if type(chance) is str else self.repeated(chance, (*path, target)):
                draft.add_move(choice, draft.state(target), part)

    def repeated(self, content: Any, path: KeyPath) -> list[str]:
        """A move that is repeated has a list of chances, and may have a list of rewards."""
        if self.is_full and type(content) is list and content:
            return self.document.texts(content, path)
        return [self.document.expect(content, str, path)]

    def read_matrix(self, rows: list[Any], path: KeyPath, names: list[str] | None) -> None:
        draft, by_columns = self.draft, self.draft.options.by_columns
        draft.kind = "matrix"
        draft.find_line = lambda state, _: self.document.line(path if by_columns else (*path, state))
        draft.add_numbered_states(len(rows))
        if names is not None:
            if not len(names) == len(set(names)) == len(rows):
                cause = f'"states" must hold {amount_of(len(rows), "name")}, a different one for each row'
                raise self.error(("states",), cause)
            draft.rename(names)
        for state, row in enumerate(rows):
            if len(self.document.texts(row, (*path, state))) != len(rows):
                cause = (
                    f"it has {amount_of(len(rows), 'row')}, and this one has {amount_of(len(row), 'chance')}"
                )
                raise self.error((*path, state), f"the matrix is not square: {cause}")
        for state, chances in enumerate(zip(*rows, strict=True) if by_columns else rows):
            for target, chance in enumerate(chances):
                if chance != "0":
                    draft.add_move(state, target, chance)

    def read_start(self, path: KeyPath, start: Any, is_ordered: bool) -> None:
        """`is_ordered` says whether the file lists its states in an order, as a list of chances needs."""
        draft, key = self.draft, quoted(str(path[-1]))
        if start is None:
            self.has_no_start = True
            return
        if isinstance(start, list) and self.holds_chances(self.document.texts(start, path), path):
            if not is_ordered or len(start) != len(draft.names):
                raise self.error(path, f'a list in {key} needs a chance for each name in "states"')
            start = tuple(zip(draft.names, start, strict=True))
        if isinstance(start, tuple):
            draft.start_chances = self.by_state(start, path)
            line = self.document.line(path)
            for state, chance in draft.start_chances.items():
                draft.chance_places.setdefault(chance, Place(chance, draft.source, line, state))
        elif isinstance(start, list):
            draft.starts = self.states(start, path)
        else:
            draft.starts = [self.state(self.document.expect(start, str, path), path)]
        if not draft.starts and not draft.start_chances:
            raise self.error(path, f"{key} names no state")

    def holds_chances(self, start: list[str], path: KeyPath) -> bool:
        """Whether a list has a chance for each state, and not the names of several starts."""
        names = self.draft.numbers
        if is_start_by_chance(path[-1]) or len(start) != len(names):
            return is_start_by_chance(path[-1])
        if sorted(start) == ["0", "1"] == sorted(names) and path != ("starts",):
            cause = 'could hold states or chances; call it "starts" or "initial_distribution"'
            raise self.error(path, f"{quoted(str(path[-1]))} {cause}")
        return names.keys() != set(start) and not any(text[:1].isalpha() for text in start)

    def read_players(self, content: Any) -> None:
        path = ("players",)
        turns = [state for state, choices in self.choices.items() if None not in choices]
        named = dict.fromkeys(turns, content) if isinstance(content, str) else self.by_state(content, path)
        for state, player in named.items():
            subject = f"state {quoted(self.draft.names[state])}"
            if player.lower() not in PLAYERS:
                raise self.error(path, f'the player in {subject} is {quoted(player)}, not "max" or "min"')
            if None in self.choices.get(state, [None]):
                raise self.error(path, f"{subject} has a player, but no choices")
            self.draft.players[state] = PLAYERS[player.lower()]

    def read_reward(self, content: Any, path: KeyPath, line: int) -> RewardDraft:
        draft, reward = self.draft, RewardDraft()
        parts = self.document.mapping(content, path)
        keys: tuple[str, ...] = ("states", "choices", "moves") if self.is_game else ("states", "moves")
        keys += ("aliases",) * self.is_full
        if unknown := [key for key in parts if key not in keys]:
            raise self.error(
                path, f"a reward has the keys {', '.join(map(quoted, keys))}, not {quoted(unknown[0])}"
            )
        for alias in self.document.texts(parts.get("aliases", []), (*path, "aliases")):
            draft.reward_aliases[alias] = str(path[-1])
        for state, text in self.by_state(parts.get("states", ()), (*path, "states")).items():
            reward.by_state[state] = draft.amount(text, state, line)
        for choice, text, where in self.by_choice(parts.get("choices", ()), (*path, "choices")):
            text = self.document.expect(text, str, where)
            reward.by_choice[choice] = draft.amount(text, draft.state_of(choice), line)
        for choice, amounts, where in self.by_choice(parts.get("moves", ()), (*path, "moves")):
            moves = draft.moves_by_target(choice)
            for name, entry in self.document.mapping(amounts, where).items():
                target, texts = self.state(name, (*where, name)), self.repeated(entry, (*where, name))
                if target not in moves:
                    raise self.error(where, draft.unpayable(choice, target))
                if type(entry) is list and len(texts) != len(moves[target]):
                    raise self.error(
                        where, f"the move to {quoted(name)} needs a reward for each of its chances"
                    )
                for move, text in zip(moves[target], cycle(texts)):
                    reward.by_move[move] = draft.amount(text, draft.state_of(choice), line)
        return reward

    def by_choice(self, content: Any, path: KeyPath) -> list[tuple[int, Any, KeyPath]]:
        """The entries of an object by state, in which a player's turn is an object by choice."""
        entries: list[tuple[int, Any, KeyPath]] = []
        for name, entry in self.document.mapping(content, path).items():
            where = (*path, name)
            state = self.state(name, where)
            choices: dict[str | None, int] = self.choices.get(state, {}) if self.is_game else {None: state}
            if None in choices:
                entries.append((choices[None], entry, where))
                continue
            for called, part in self.document.mapping(entry, where).items():
                if called not in choices:
                    raise self.error(where, f"state {quoted(name)} has no choice {quoted(called)}")
                entries.append((choices[called], part, (*where, called)))
        return entries

    def by_state(self, content: Any, path: KeyPath) -> dict[int, str]:
        return {
            self.state(name, (*path, name)): self.document.expect(text, str, (*path, name))
            for name, text in self.document.mapping(content, path).items()
        }

    def states(self, content: Any, path: KeyPath) -> list[int]:
        return [self.state(name, path) for name in self.document.texts(content, path)]

    def state(self, name: str, path: KeyPath) -> int:
        if name not in self.draft.numbers:
            raise self.error(path, f"there is no state {quoted(name)}{suggestion(name, self.draft.names)}")
        return self.draft.numbers[name]


# Writing a chain or a game as our JSON.


_Repeats = dict[int, dict[int, list[tuple[str, dict[str, str]]]]]  # by choice and target
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ONE_ENTRY_A_LINE = ("players", "transitions", "labels", "rewards")


def json_text(export: Export) -> str:
    model, names = export.model, export.names
    rewards, repeats = model.rewards, _repeated_moves(export)
    document: dict[str, Any] = {"format_version": GAME_VERSION if export.is_game else CHAIN_VERSION}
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
        document["format_version"] = FULL_VERSION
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
        if amount and (state in reward.by_state or model.successors(model.first_choice[state])):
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
