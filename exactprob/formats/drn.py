"""Reading and writing a DTMC or an MDP in Storm's DRN."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import accumulate, compress, count, islice
from operator import eq
from typing import NamedTuple, TypeAlias

from exactprob.base.errors import InputError, amount_of, quoted
from exactprob.formats.drafts import (
    DEFAULT_REWARD,
    START_LABEL,
    Draft,
    Place,
    RewardDraft,
    check_count,
    drop_added_loops,
    is_mdp,
    normal_names,
    own_comment,
    packed,
    picked,
    read_count,
    read_state,
)
from exactprob.formats.export import Export, file_text
from exactprob.formats.sources import ReadOptions, Source
from exactprob.model.model import Reward
from exactprob.numbers.formulas import Exact

# The part of a DRN file above its states, and our own comments.


# Comments that Storm skips and that make our own files come back unchanged.
NAME_COMMENT = "// exactprob name: "
CHOICE_COMMENT = "// exactprob choice: "
ADDED_LABELS_COMMENT = "// exactprob added labels: "
ADDED_LOOPS_COMMENT = "// exactprob added loops: "
NO_ACTION_NAME = "__NOLABEL__"

_INLINE_KEYS = ("@type", "@value_type")
_BLOCK_KEYS = ("@parameters", "@placeholders", "@reward_models", "@nr_states", "@nr_choices")
_VALUE_TYPES = ("double", "rational", "exact", "parametric")


class Header:
    """Takes the lines up to `@model`."""

    def __init__(self, source: Source, lines: Iterator[tuple[int, str]]) -> None:
        self.source = source
        self.entries: dict[str, list[tuple[int, str]]] = {}  # the line of each key, then of its values
        self.added_labels: list[str] = []
        self.added_loops: list[str] = []
        self.last_line = 0
        self._read(lines)
        self.is_mdp = is_mdp(source, *self.value("@type"))
        if "@value_type" in self.entries:
            line, value_type = self.value("@value_type")
            if value_type.lower() not in _VALUE_TYPES:
                cause = f"the value type is {quoted(value_type)}; a chain is double, rational or parametric"
                raise source.error(line, cause)

    def value(self, key: str) -> tuple[int, str]:
        """The line and the text of a key's one value."""
        if key not in self.entries:
            raise self.source.error(None, f"the header has no {key}")
        if len(self.entries[key]) > 2:
            line, text = self.entries[key][2]
            raise self.source.error(line, f"unexpected {quoted(text.strip())} in the header")
        return self.entries[key][-1]

    def count(self, key: str) -> tuple[int, int]:
        """The line and the count."""
        line, text = self.value(key)
        return line, read_count(self.source, line, text.strip(), f"a count after {key}")

    def placeholders(self) -> dict[str, str]:
        formulas: dict[str, str] = {}
        for line, text in self.entries.get("@placeholders", [])[1:]:
            name, colon, formula = (part.strip() for part in text.partition(":"))
            if not colon or not name.startswith("$") or name in formulas:
                raise self.source.error(line, f"expected a new placeholder like $0 : 1-p, not {quoted(text)}")
            formulas[name] = formula
        return formulas

    def reward_names(self, count: int) -> list[str]:
        """`count` is how many rewards the states have."""
        line, text = self.value("@reward_models") if "@reward_models" in self.entries else (None, "")
        names = text.split()
        # A nameless reward is a gap. Storm ends each name with a space, and PRISM only separates them.
        slots = text.split(" ") if names else [""] * count
        if len(names) < count <= len(slots) <= count + 1 and not any(slots[count:]):
            is_lone = count == len(names) + 1
            numbered = enumerate(slots[:count], 1)
            names = [name or f"{DEFAULT_REWARD}{'' if is_lone else number}" for number, name in numbered]
        if len(set(names)) < len(names):
            raise self.source.error(line, "two reward models have the same name")
        return names

    def _read(self, lines: Iterator[tuple[int, str]]) -> None:
        key = None
        for number, line in lines:
            if line.startswith(ADDED_LABELS_COMMENT):
                self.added_labels = own_comment(self.source, number, line, ADDED_LABELS_COMMENT, list)
            if line.startswith(ADDED_LOOPS_COMMENT):
                self.added_loops = own_comment(self.source, number, line, ADDED_LOOPS_COMMENT, list)
            text = line.partition("//")[0]
            if text.strip() == "@model":
                self.last_line = number
                return
            if text.lstrip().startswith("@"):
                key, _, text = (part.strip() for part in text.partition(":"))
                if key in self.entries or key not in _INLINE_KEYS + _BLOCK_KEYS:
                    fault = "repeated" if key in self.entries else "unknown"
                    raise self.source.error(number, f"the header key {quoted(key)} is {fault}")
                self.entries[key] = [(number, "")]
            if text.strip() and key:  # text above the first key is a title
                self.entries[key].append((number, text))
        raise self.source.error(None, "the file ends before @model; is it truncated?")


# The rewards, labels and action names on a DRN file's lines. Lines repeat, so each is parsed once.


_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|(//.*)|([^\s"\[]+))')

Payments: TypeAlias = list[tuple[RewardDraft, str]]


class Action(NamedTuple):
    name: str
    payments: Payments

    def pay(self, choice: int) -> None:
        for reward, amount in self.payments:
            reward.by_choice[choice] = amount


class Marks(NamedTuple):
    """What follows a state's number: its rewards, and the lists of states of its labels."""

    payments: Payments
    labels: list[list[int]]

    def apply(self, state: int) -> None:
        for reward, amount in self.payments:
            reward.by_state[state] = amount
        for states in self.labels:
            states.append(state)


class LineParts:
    """`state` and `line` say where a part stands, in case it is new."""

    def __init__(self, draft: Draft, header: Header) -> None:
        self.draft, self.source, self.header = draft, draft.source, header
        self._actions: dict[str, Action] = {}
        self._marks: dict[str, Marks] = {}

    def action(self, text: str, state: int, line: int | None) -> Action:
        """From the text after the word `action`."""
        if text not in self._actions:
            name, bracket, rest = text.partition("//")[0].partition("[")
            payments, rest = self._payments(bracket + rest, state, line)
            if len(name.split()) > 1 or rest:
                raise self.source.error(
                    line, f"expected action NAME [rewards], not {quoted('action ' + text)}"
                )
            self._actions[text] = Action("" if name.strip() == NO_ACTION_NAME else name.strip(), payments)
        return self._actions[text]

    def marks(self, text: str, state: int, line: int | None) -> Marks:
        if text not in self._marks:
            payments, rest = self._payments(text, state, line)
            labels, position = [], 0
            while position < len(rest):
                if not (match := _LABEL.match(rest, position)):
                    raise self.source.error(line, f"expected labels after the state, not {quoted(rest)}")
                if label := match[1] or match[3]:
                    labels.append(self.draft.labels.setdefault(label, []))
                position = match.end()
            self._marks[text] = Marks(payments, labels)
        return self._marks[text]

    def rewards(self, count: int) -> dict[str, RewardDraft]:
        """`count` is how many a line has, which tells whether one is nameless."""
        if not self.draft.rewards:
            self.draft.rewards = {name: RewardDraft() for name in self.header.reward_names(count)}
        return self.draft.rewards

    def _payments(self, text: str, state: int, line: int | None) -> tuple[Payments, str]:
        """The rewards at the front of the text, and the rest."""
        if not (match := _REWARDS.match(text)):
            return [], text.strip()
        amounts = [amount.strip() for amount in match[1].split(",")] if match[1].strip() else []
        rewards = self.rewards(len(amounts))
        if len(amounts) != len(rewards):
            found = amount_of(len(amounts), "reward")
            cause = f'state "{state}" has {found}, but the header names {len(rewards)}'
            raise self.source.error(line, cause)
        paid = zip(rewards.values(), amounts, strict=True)
        payments = [(reward, self.draft.amount(each, state, line)) for reward, each in paid if each != "0"]
        return payments, text[match.end() :].strip()


# The states of a DRN file that is spaced exactly as Storm writes it, read with no Python step per line.
#
# Cut the text at the number of each state and of each target. The pieces in between are few distinct ones:
# a state's marks or a move's chance, and then perhaps the next action. Each is parsed once.


_NUMBER = re.compile(r"\n\t\t([0-9]{1,9}+)")
_PIECE = re.compile(r"(?: : ([^\s/](?:(?!//).)*)|((?: [^:].*)?)(?=\n))(?:\n\taction (.*))?")
_COMMENT = re.compile(r"\n\t*//(?! exactprob ).*")
_BLOCK = re.compile(r"(?s:.{1,65536}.*?)(?=\nstate |\Z)")
# For each bit of `_Reader.kinds`, a table for bytes.translate that picks it out.
_BIT_TABLES = [bytes(kind >> bit & 1 for kind in range(256)) for bit in range(5)]


class _IrregularError(Exception):
    pass


def read_regular_states(draft: Draft, parts: LineParts, body: str, stated: int) -> bool:
    """Fill the draft from the text after `@model`, or say that it has to be read line by line."""
    reader = _RegularReader(draft, parts, stated)
    try:
        for block in _BLOCK.finditer(_COMMENT.sub("", body) if "//" in body else body):
            reader.read_block(block[0].rstrip("\n"))
    except (InputError, json.JSONDecodeError, _IrregularError):
        return False
    draft.find_line = partial(_line_of, draft.source.text)
    return len(draft.names) == stated


def _line_of(text: str, state: int, value: str | None) -> int | None:
    """The line of the state, or the first from there on with this chance or reward."""
    if not (found := re.search(rf"\nstate {state}\b", text)):
        return None
    pattern = re.compile(rf"(?:: |\[|,) *{re.escape(value or '')} *[\n,\]]")
    found = (pattern.search(text, found.start()) if value else None) or found
    return text.count("\n", 0, found.start() + 1) + 1


class _RegularReader:
    """Distinct pieces are numbered in `ids`, and the other tables go by those numbers."""

    def __init__(self, draft: Draft, parts: LineParts, stated: int) -> None:
        self.draft, self.parts, self.stated = draft, parts, stated
        self.ids: dict[str, int] = defaultdict(count().__next__)
        self.kinds: list[int] = []  # a bit each: is a move, is a state, has an action, has marks, pays
        self.chances: list[str] = []
        self.marks: dict[int, Marks] = {}
        self.actions: dict[int, Action] = {}

    def read_block(self, text: str) -> None:
        draft = self.draft
        first_state, first_choice = len(draft.names), len(draft.run_starts)
        alike = text.replace("\nstate ", "\n\t\t")  # a pattern with a fixed start is found much faster
        cut = _NUMBER.split(alike)
        if cut[0] or not text.startswith("\nstate "):
            raise _IrregularError
        numbers, pieces = cut[1::2], cut[2::2]
        ids = picked(self.ids, pieces)
        self.parse_new(pieces, ids)
        kinds = bytes(picked(self.kinds, ids))
        is_move, is_state, has_action, has_marks, pays = map(kinds.translate, _BIT_TABLES)
        names = list(compress(numbers, is_state))
        targets = json.loads(f"[{','.join(compress(numbers, is_move))}]")  # twice as fast as int
        expected = map(repr, range(first_state, first_state + len(names)))
        if names != list(expected) or max(targets, default=0) >= self.stated:
            raise _IrregularError
        if len(text) - len(alike) != len(names) * (len("state ") - len("\t\t")):
            raise _IrregularError
        draft.names += names
        ends = islice(accumulate(is_move, initial=len(draft.targets)), 1, None)
        draft.run_starts += packed(list(compress(ends, has_action)))
        draft.targets += packed(targets)
        draft.chances += compress(picked(self.chances, ids), is_move)
        for state, piece in _numbered(ids, has_marks, is_state, first_state):
            self.marks[piece].apply(state)
        for choice, piece in _numbered(ids, pays, has_action, first_choice):
            self.actions[piece].pay(choice)
        if self.parts.header.is_mdp:
            owners = islice(accumulate(is_state, initial=first_state - 1), 1, None)
            draft.choice_states += packed(list(compress(owners, has_action)))
            draft.choice_names += [
                action.name for action in picked(self.actions, list(compress(ids, has_action)))
            ]
        elif has_action != is_state:
            raise _IrregularError

    def parse_new(self, pieces: list[str], ids: Sequence[int]) -> None:
        draft, position, state = self.draft, 0, len(self.draft.names) - 1
        for new in range(len(self.kinds), len(self.ids)):
            counted, position = position, ids.index(new, position)
            if not (match := _PIECE.fullmatch(pieces[position])):
                raise _IrregularError
            chance, marks, action = match.groups()
            state += picked(self.chances, ids[counted:position]).count("")
            owner = state if chance else state + 1
            if chance := (chance or "").strip():
                chance = draft.chance_places.setdefault(chance, Place(chance, draft.source, None, owner)).text
            else:
                self.marks[new] = self.parts.marks(marks.strip(), owner, None)
            if action is not None:
                self.actions[new] = self.parts.action(action, owner, None)
            has_marks, pays = not chance and any(self.marks[new]), action and self.actions[new].payments
            facts = chance, not chance, action is not None, has_marks, pays
            self.kinds.append(sum(bool(fact) << bit for bit, fact in enumerate(facts)))
            self.chances.append(chance)


def _numbered(ids: Sequence[int], wanted: bytes, counted: bytes, first: int) -> Iterable[tuple[int, int]]:
    """The wanted pieces, each with its number among the counted ones."""
    if 1 not in wanted:
        return ()
    return zip(compress(count(first), compress(wanted, counted)), compress(ids, wanted), strict=True)


# Reading a DTMC or an MDP in DRN.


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


# Writing a chain, or a game of one player, in DRN.


_WORD = re.compile(r"\w+", re.ASCII)
_LEADING_MINUS = re.compile(r"(?<![^(])-(?=[^\W\d]|\()")
_LONG_INTEGER = re.compile(r"(?<!\w)[0-9]{10,}")


def drn_text(export: Export) -> str:
    model = export.model
    export.check_one_player("DRN")
    labels = export.labels_for("DRN", lambda name: name and name.isprintable() and '"' not in name)
    words = export.reward_words("DRN", lambda name: re.sub(r"\W", "_", name) or "_")
    rewards = {word: model.rewards[name] for word, name in words.items()}
    export.note_checkers_losses("DRN")
    for name in model.rewards:
        export.note_means("DRN", name)
    formulas = [*model.formulas, *(amount for reward in rewards.values() for amount in reward.formulas)]
    parameters = sorted({name for formula in formulas for name in formula.degrees()})
    if parameters:
        export.spell_with(_parametric_text)
    added = [label for label in labels if label not in model.labels]
    loops = list(map(str, export.idle_states))
    header = [
        *([ADDED_LABELS_COMMENT + json.dumps(added)] if added else []),
        *([ADDED_LOOPS_COMMENT + json.dumps(loops)] if loops else []),
        f"@type: {'MDP' if export.is_game else 'DTMC'}",
        f"@value_type: {'parametric' if parameters else 'rational'}",
        *("@parameters", " ".join(parameters)),
        *("@reward_models", " ".join(rewards)),
        *("@nr_states", str(len(model.states))),
        *("@nr_choices", str(len(model.first_move) - 1)),
        "@model",
    ]
    return "\n".join([*header, *_states(export, labels, list(rewards.values())), ""])


def _parametric_text(value: Exact) -> str:
    """Storm takes -p^2 for (-p)^2, and overflows on a long integer unless it is written as a decimal."""
    return _LONG_INTEGER.sub(r"\g<0>.0", _LEADING_MINUS.sub("(-1)*", file_text(value)))


def _states(export: Export, labels: Mapping[str, Iterable[int]], rewards: list[Reward]) -> Iterator[str]:
    idle = set(export.idle_states)
    marks: dict[int, list[str]] = {}
    for label, states in labels.items():
        for state in states:
            marks.setdefault(state, []).append(label if _WORD.fullmatch(label) else f'"{label}"')

    def bracketed(state: int, amounts: Iterable[Exact]) -> str:
        if not rewards:
            return ""
        # An added loop must earn nothing.
        return f" [{', '.join('0' if state in idle else export.text(each) for each in amounts)}]"

    for state, name in enumerate(export.names):
        paid = bracketed(state, (export.state_reward(reward, state) for reward in rewards))
        yield " ".join([f"state {state}{paid}", *marks.get(state, ())])
        if name != str(state):
            yield NAME_COMMENT + json.dumps(name)
        for position, (choice, called) in enumerate(export.choices(state)):
            is_plain = called and _WORD.fullmatch(called) and called not in ("0", NO_ACTION_NAME)
            paid = bracketed(state, (export.mean_reward(reward, choice) for reward in rewards))
            yield f"\taction {called if is_plain else position}{paid}"
            if called is not None and not is_plain:
                yield CHOICE_COMMENT + json.dumps(called)
            for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
                yield f"\t\t{target} : {chance}"
