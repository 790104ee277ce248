"""Storm's DRN format."""

import json
import re
from collections.abc import Iterator
from typing import Any

from exactprob.errors import quoted
from exactprob.formats.readers.counts import check_count, check_model_type, no_such_state, read_count
from exactprob.formats.readers.draft import DEFAULT_REWARD, START_LABEL, Draft, RewardDraft
from exactprob.formats.sources import Source

# Comments that Storm skips and that make our own files come back unchanged.
NAME_COMMENT = "// exactprob name: "
ADDED_LABELS_COMMENT = "// exactprob added labels: "

_OPENING = re.compile(r"^[ \t]*@(type[ \t]*:|(model|nr_states)[ \t]*$)", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?://.*\n)++")
_INLINE_KEYS = ("@type", "@value_type")
_BLOCK_KEYS = ("@parameters", "@placeholders", "@reward_models", "@nr_states", "@nr_choices")
_VALUE_TYPES = ("double", "rational", "exact", "parametric")
_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|(//.*)|([^\s"\[]+))')
_HEAD_CHARACTERS = 1 << 16


def is_drn(source: Source) -> bool:
    comments = _LEADING_COMMENTS.match(source.text)  # our own list of labels may be long
    start = comments.end() if comments else 0
    return bool(_OPENING.search(source.text, start, start + _HEAD_CHARACTERS))


def read_drn(source: Source, max_states: int) -> Draft:
    return _Reader(source, max_states).read()


class _Reader:
    def __init__(self, source: Source, max_states: int) -> None:
        self.source = source
        self.draft = Draft(source, max_states)
        self.header: dict[str, list[tuple[int, str]]] = {}  # the line of each key, then of its values
        self.state = -1
        self.has_action = False
        self.names: dict[int, str] = {}
        self.added_labels: list[str] = []
        self.zeros: set[str] = set()  # checked texts such as [0, 0], which most states and actions have

    def read(self) -> Draft:
        lines = enumerate(self.source.text.split("\n"), 1)
        self.read_header(lines)
        self.check_types()
        self.read_placeholders()
        stated = self.count("@nr_states")
        self.draft.add_numbered_states(stated)
        self.read_model(lines)
        check_count(self.source, self.header["@nr_states"][-1][0], stated, self.state + 1, "states")
        if "@nr_choices" in self.header:
            line = self.header["@nr_choices"][-1][0]
            check_count(self.source, line, self.count("@nr_choices"), stated, "choices")
        if not all(self.draft.targets):
            state = self.draft.targets.index([])
            cause = f'state "{state}" has no moves; is the file truncated? An ending moves to itself'
            raise self.source.error(self.draft.lines[state], cause)
        if not self.draft.rewards:
            self.name_rewards(0)
        self.draft.starts = self.draft.labels.get(START_LABEL, [])
        self.restore_names()
        return self.draft

    def read_header(self, lines: Iterator[tuple[int, str]]) -> None:
        key = None
        for number, line in lines:
            if line.startswith(ADDED_LABELS_COMMENT):
                self.added_labels = self.own_comment(number, line.removeprefix(ADDED_LABELS_COMMENT), list)
            text = line.partition("//")[0]
            if text.strip() == "@model":
                return
            if text.lstrip().startswith("@"):
                key, _, text = (part.strip() for part in text.partition(":"))
                if key in self.header or key not in _INLINE_KEYS + _BLOCK_KEYS:
                    fault = "repeated" if key in self.header else "unknown"
                    raise self.source.error(number, f"the header key {quoted(key)} is {fault}")
                self.header[key] = [(number, "")]
            if text.strip() and key:  # text above the first key is a title
                self.header[key].append((number, text))
        raise self.source.error(None, "the file ends before @model; is it truncated?")

    def value(self, key: str) -> tuple[int, str]:
        """The line and the text of a key's one value."""
        if key not in self.header:
            raise self.source.error(None, f"the header has no {key}")
        if len(self.header[key]) > 2:
            line, text = self.header[key][2]
            raise self.source.error(line, f"unexpected {quoted(text.strip())} in the header")
        return self.header[key][-1]

    def count(self, key: str) -> int:
        line, text = self.value(key)
        return read_count(self.source, line, text.strip(), f"a count after {key}")

    def check_types(self) -> None:
        check_model_type(self.source, *self.value("@type"))
        if "@value_type" in self.header:
            line, value_type = self.value("@value_type")
            if value_type.lower() not in _VALUE_TYPES:
                cause = f"the value type is {quoted(value_type)}; a chain is double, rational or parametric"
                raise self.source.error(line, cause)

    def read_placeholders(self) -> None:
        for line, text in self.header.get("@placeholders", [])[1:]:
            name, colon, formula = (part.strip() for part in text.partition(":"))
            if not colon or not name.startswith("$") or name in self.draft.spellings:
                raise self.source.error(line, f"expected a new placeholder like $0 : 1-p, not {quoted(text)}")
            self.draft.spellings[name] = formula

    def read_model(self, lines: Iterator[tuple[int, str]]) -> None:
        # Most lines are moves, so they are read here without a call.
        draft = self.draft
        numbers, places = draft.numbers, draft.chance_places
        targets: list[int] = []
        chances: list[str] = []
        for number, line in lines:
            words = line.split(None, 2)
            match words:
                case [target, ":", chance] if chance in places and self.has_action and target in numbers:
                    targets.append(numbers[target])
                    chances.append(chance)
                case ["action", *_]:
                    self.read_action(number, words)
                case ["state", *_]:
                    self.read_state(number, words)
                    targets, chances = draft.targets[self.state], draft.chances[self.state]
                case [_, *_]:
                    self.read_other(number, line.strip())

    def read_state(self, number: int, words: list[str]) -> None:
        self.state += 1
        self.has_action = False
        if self.state == len(self.draft.names):
            raise self.source.error(number, f"the header says {self.state} states, but the file has more")
        if len(words) < 2 or words[1] != self.draft.names[self.state]:
            raise self.source.error(number, f"expected state {self.state}, not {quoted(' '.join(words))}")
        self.draft.lines[self.state] = number
        if len(words) > 2 and (rest := self.read_rewards(number, words[2])):
            self.read_labels(number, rest)

    def read_action(self, number: int, words: list[str]) -> None:
        if self.state < 0:
            raise self.source.error(number, "an action stands before the first state")
        if self.has_action:
            raise self.source.error(number, f'state "{self.state}" has a second action, as in an MDP')
        self.has_action = True
        if len(words) == 3 and words[2] in self.zeros and "[" not in words[1]:
            return
        if len(words) > 2 or "[" in words[-1]:
            name, bracket, rest = " ".join(words[1:]).partition("//")[0].partition("[")
            if len(name.split()) > 1 or self.read_rewards(number, bracket + rest):
                raise self.source.error(
                    number, f"expected action NAME [rewards], not {quoted(' '.join(words))}"
                )

    def read_rewards(self, number: int, text: str) -> str:
        """Take the rewards off the front of the text, and return the rest."""
        if text in self.zeros:
            return ""
        match = _REWARDS.match(text)
        if not match:
            return text.strip()
        amounts = [amount.strip() for amount in match[1].split(",")] if match[1].strip() else []
        rewards = self.draft.rewards
        if not rewards:
            self.name_rewards(len(amounts))
        if len(amounts) != len(rewards):
            cause = f'state "{self.state}" has {len(amounts)} rewards, but the header names {len(rewards)}'
            raise self.source.error(number, cause)
        if set(amounts) == {"0"}:
            self.zeros.add(match[0])
        for reward, amount in zip(rewards.values(), amounts, strict=True):
            if amount != "0":
                reward.by_state.append((self.state, self.draft.amount(amount, self.state, number)))
        return text[match.end() :].strip()

    def name_rewards(self, count: int) -> None:
        line, text = self.value("@reward_models") if "@reward_models" in self.header else (None, "")
        names = text.split()
        if count == len(names) + 1 and len(slots := text.removesuffix(" ").split(" ")) == count:
            names = [name or DEFAULT_REWARD for name in slots]  # Storm writes a nameless reward as a gap
        if len(set(names)) < len(names):
            raise self.source.error(line, "two reward models have the same name")
        self.draft.rewards.update((name, RewardDraft()) for name in names)

    def read_labels(self, number: int, text: str) -> None:
        position = 0
        while position < len(text):
            if not (match := _LABEL.match(text, position)):
                raise self.source.error(number, f"expected labels after the state, not {quoted(text)}")
            if label := match[1] or match[3]:
                self.draft.labels.setdefault(label, []).append(self.state)
            position = match.end()

    def read_other(self, number: int, line: str) -> None:
        """A comment, or a move that is spaced in another way or has a new chance."""
        if line.startswith(NAME_COMMENT) and self.state >= 0:
            self.names[self.state] = self.own_comment(number, line.removeprefix(NAME_COMMENT), str)
        if line.startswith("//"):
            return
        target, colon, chance = map(str.strip, line.partition("//")[0].partition(":"))
        if not colon or not self.has_action:
            expected = (
                "a move like 3 : 1/2" if self.has_action else "an action" if self.state >= 0 else "state 0"
            )
            raise self.source.error(number, f"expected {expected}, not {quoted(line)}")
        if target not in self.draft.numbers:
            raise no_such_state(self.draft, self.source, number, target)
        self.draft.add_move(self.state, self.draft.numbers[target], chance, number)

    def own_comment(self, number: int, text: str, kind: type[str] | type[list[str]]) -> Any:
        try:
            content: Any = json.loads(text)
        except (ValueError, RecursionError):
            content = None
        if not isinstance(content, kind) or not all(isinstance(item, str) for item in content):
            raise self.source.error(number, "this comment of exactprob's is damaged; mend or delete it")
        return content

    def restore_names(self) -> None:
        draft = self.draft
        for label in self.added_labels:
            draft.labels.pop(label, None)
        if self.names:
            draft.rename([self.names.get(state, name) for state, name in enumerate(draft.names)])
            for state, name in enumerate(draft.names):
                if draft.numbers[name] != state:
                    raise self.source.error(draft.lines[state], f"two states are named {quoted(name)}")
