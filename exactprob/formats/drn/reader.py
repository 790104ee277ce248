"""Reading a DTMC or an MDP in DRN."""

import json
import re
from array import array
from collections.abc import Iterator
from itertools import accumulate, islice
from operator import eq

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import START_LABEL, Draft, Place
from exactprob.formats.drn.header import CHOICE_COMMENT, NAME_COMMENT, Header
from exactprob.formats.drn.line_parts import LineParts
from exactprob.formats.drn.regular_states import read_regular_states
from exactprob.formats.model_checkers import (
    check_count,
    drop_added_loops,
    normal_names,
    own_comment,
    read_state,
)
from exactprob.formats.packing import packed
from exactprob.formats.plurals import amount_of
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source

_OPENING = re.compile(r"^[ \t]*@(type[ \t]*:|(model|nr_states)[ \t]*$)", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?://.*\n)++")
_STATE_NAME = re.compile(rf'\n{NAME_COMMENT}(".*")(?=\n\taction )')
_HEAD_CHARACTERS = 1 << 16


def is_drn(source: Source) -> bool:
    comments = _LEADING_COMMENTS.match(source.text)  # our own list of labels may be long
    start = comments.end() if comments else 0
    return bool(_OPENING.search(source.text, start, start + _HEAD_CHARACTERS))


def read_drn(source: Source, options: ReadOptions) -> Draft:
    lines = enumerate(source.lines(), 1)
    header = Header(source, lines)
    reader = _Reader(Draft(source, options), header)
    if not reader.read_regular():
        reader = _Reader(Draft(source, options), header)
        reader.read_lines(lines)
    reader.check_counts()
    drop_added_loops(reader.draft, header.added_loops)
    reader.restore_names()
    return reader.draft


class _Reader:
    """Each action is one choice and one run of the draft."""

    def __init__(self, draft: Draft, header: Header) -> None:
        self.draft, self.source, self.header = draft, draft.source, header
        self.parts = LineParts(draft, header)
        draft.spellings = header.placeholders()
        self.stated = header.count("@nr_states")[1]
        draft.check_size(self.stated)
        self.state, self.has_action = -1, False
        self.state_names: dict[int, str] = {}
        self.choice_names: dict[int, str] = {}

    def read_regular(self) -> bool:
        draft = self.draft
        head, _, body = self.source.text.partition("\n@model")
        if head.count("\n") + 2 != self.header.last_line:
            return False
        body, *cut = _STATE_NAME.split(body) if NAME_COMMENT in body else [body]
        names, parts = cut[::2], [body, *cut[1::2]]
        if not read_regular_states(draft, self.parts, "".join(parts), self.stated):
            return False
        self.state = self.stated - 1
        if names:
            try:
                decoded = json.loads(f"[{','.join(names)}]")
            except (ValueError, RecursionError):
                return False
            if len(decoded) != len(names) or set(map(type, decoded)) != {str}:
                return False
            states = accumulate((part.count("\nstate ") for part in parts), initial=-1)
            self.state_names = dict(zip(islice(states, 1, None), decoded, strict=False))
        return True

    def read_lines(self, lines: Iterator[tuple[int, str]]) -> None:
        draft, state_lines = self.draft, []
        draft.add_numbered_states(self.stated)
        for number, line in lines:
            match line.split(None, 1):
                case ["state", *rest]:
                    state_lines.append(number)
                    self.read_state(number, "".join(rest).split(None, 1))
                case ["action", *rest]:
                    self.read_action(number, "".join(rest))
                case [_, *_]:
                    self.read_other(number, line.strip())
        self.close_state()
        draft.find_line = lambda state, _: state_lines[state]

    def read_state(self, number: int, words: list[str]) -> None:
        self.close_state()
        self.state, self.has_action = self.state + 1, False
        if self.state == self.stated:
            raise self.source.error(
                number, f"the header says {amount_of(self.state, 'state')}, but the file has more"
            )
        if words[:1] != [self.draft.names[self.state]]:
            raise self.source.error(
                number, f"expected state {self.state}, not {quoted(' '.join(['state', *words]))}"
            )
        self.parts.marks("".join(words[1:]), self.state, number).apply(self.state)

    def read_action(self, number: int, text: str) -> None:
        draft = self.draft
        if self.state < 0:
            raise self.source.error(number, "an action stands before the first state")
        if self.has_action and not self.header.is_mdp:
            raise self.source.error(number, f'state "{self.state}" has a second action, but the type is DTMC')
        self.has_action = True
        action = self.parts.action(text, self.state, number)
        action.pay(len(draft.run_starts))
        draft.run_starts.append(len(draft.targets))
        if self.header.is_mdp:
            draft.add_choice(self.state, action.name)

    def read_other(self, number: int, line: str) -> None:
        """A comment or a move."""
        draft, source, state = self.draft, self.source, self.state
        if line.startswith(NAME_COMMENT) and state >= 0:
            self.state_names[state] = own_comment(source, number, line, NAME_COMMENT, str)
        elif line.startswith(CHOICE_COMMENT) and self.has_action and self.header.is_mdp:
            self.choice_names[len(draft.run_starts) - 1] = own_comment(
                source, number, line, CHOICE_COMMENT, str
            )
        elif not line.startswith("//"):
            target, colon, chance = map(str.strip, line.partition("//")[0].partition(":"))
            if not colon or not self.has_action:
                expected = (
                    "a move like 3 : 1/2" if self.has_action else "an action" if state >= 0 else "state 0"
                )
                raise source.error(number, f"expected {expected}, not {quoted(line)}")
            draft.targets.append(read_state(draft, source, number, target))
            if chance not in draft.chance_places:
                draft.chance_places[chance] = Place(chance, source, number, state)
            draft.chances.append(draft.chance_places[chance].text)

    def close_state(self) -> None:
        """A state without an action gets one without moves, which `check_counts` refuses."""
        if self.state >= 0 and not self.has_action:
            self.read_action(0, "")

    def check_counts(self) -> None:
        draft = self.draft
        check_count(self.source, *self.header.count("@nr_states"), self.state + 1, "state")
        starts, ends = draft.run_starts, draft.run_starts[1:] + array("i", [len(draft.targets)])
        draft.run_choices = packed(range(len(starts)))
        if any(map(eq, starts, ends)):
            choice = list(map(eq, starts, ends)).index(True)
            cause = "has no moves, or an action without any; is the file truncated? An ending moves to itself"
            raise self.source.error(draft.line_of(choice), f'state "{draft.state_of(choice)}" {cause}')
        if "@nr_choices" in self.header.entries:
            check_count(self.source, *self.header.count("@nr_choices"), len(starts), "choice")

    def restore_names(self) -> None:
        draft = self.draft
        self.parts.rewards(0)
        draft.starts = draft.labels.get(START_LABEL, [])
        for label in self.header.added_labels:
            draft.labels.pop(label, None)
        if "0" in draft.choice_names:
            _unname_lone_actions(draft)
        for choice, name in self.choice_names.items():
            draft.choice_names[choice] = name
        if self.state_names:
            draft.rename(normal_names(list(map(self.state_names.get, range(self.stated), draft.names))))
            if len(set(draft.names)) < len(draft.names):
                state = next(state for state, name in enumerate(draft.names) if draft.numbers[name] != state)
                raise self.source.error(None, f"two states are named {quoted(draft.names[state])}")


def _unname_lone_actions(draft: Draft) -> None:
    """Storm numbers actions that have no names. A state whose one action is 0 has nothing to choose."""
    owners = [-1, *draft.choice_states, -1]
    for choice, name in enumerate(draft.choice_names):
        if name == "0" and owners[choice] != owners[choice + 1] != owners[choice + 2]:
            draft.choice_names[choice] = ""
