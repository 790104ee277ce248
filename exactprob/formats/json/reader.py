"""Reading our JSON. Version 2 adds choices and players, and version 3 repeated and done moves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, cycle
from operator import itemgetter
from typing import Any

from exactprob.errors import quoted
from exactprob.formats.drafts.choosers import distinct_choice_names
from exactprob.formats.drafts.draft import Draft, Place, RewardDraft
from exactprob.formats.drafts.lookalikes import note_lookalikes
from exactprob.formats.guessing import Loaded, Reading, best_reading
from exactprob.formats.json.parsed_json import JsonDocument, KeyPath
from exactprob.formats.json.settings import is_start_by_chance, read_settings
from exactprob.formats.plurals import amount_of
from exactprob.formats.read_options import PLAYERS, ReadOptions
from exactprob.model.states import suggestion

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
