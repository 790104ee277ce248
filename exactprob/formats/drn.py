"""Reading and writing a DTMC or an MDP in Storm's DRN."""

import json
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, compress, count, islice, repeat
from operator import eq
from typing import Any

from exactprob.base.errors import InputError, amount_of, quoted
from exactprob.formats import drafts
from exactprob.formats.drafts import Draft, RewardDraft, packed, picked
from exactprob.formats.sources import ReadOptions, Source
from exactprob.formats.writing import Export, ForChecker, file_text
from exactprob.numbers.formulas import Exact

_Entries = list[tuple[dict[int, Any], Any]]  # tables by state or by choice, each with what to enter in it

# Comments that Storm skips and that make our own files come back unchanged.
_OURS = "// exactprob "
_NAME, _CHOICE = f"{_OURS}name: ", f"{_OURS}choice: "
_ADDED_LABELS, _ADDED_LOOPS = f"{_OURS}added labels: ", f"{_OURS}added loops: "
_NO_ACTION_NAME = "__NOLABEL__"

_KEYS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices")
_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|//.*|([^\s"\[]+))')

_JSON_TEXT = r'"(?:[^"\\\0-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"'
_SPACE = r"[ \t\xa0]"  # a web page has the last
_STATE_NAME = re.compile(rf"{_NAME}({_JSON_TEXT})(?={_SPACE}*\n)")  # a zero byte takes its place
_COMMENT = re.compile(rf"\n{_SPACE}*+//(?! exactprob (?:name|choice): ).*")
_BLOCK = re.compile(r"(?s:.{1,65536}.*?)(?=\nstate |\Z)")
_NUMBER = re.compile(rf"\n{_SPACE}*+([0-9]++|state{_SPACE}++[0-9]++)")
_PIECE = re.compile(
    rf"(?:{_SPACE}*:(?P<chance>[^\n\0]*+)|(?!\S)(?P<marks>[^\n\0]*+)\s*+(?P<is_named>\0)?(?=\s*+action))"
    rf"(?:\s*+action(?!\S){_SPACE}*+(?P<action>[^\n\0]*+)(?:\s*+{_CHOICE}(?P<choice>{_JSON_TEXT}))?)?\s*"
)
# For each bit of a piece's kind, a table for bytes.translate that picks it out.
_BIT_TABLES = [bytes(kind >> bit & 1 for kind in range(256)) for bit in range(3)]

_WORD = re.compile(r"\w+", re.ASCII)
_LEADING_MINUS = re.compile(r"(?<![^(])-(?=[^\W\d]|\()")
_LONG_INTEGER = re.compile(r"(?<!\w)[0-9]{10,}")


def read_drn(source: Source, options: ReadOptions) -> Draft:
    return _Reader(Draft(source, options)).read()


class _Reader:
    """Each action is one choice and one run of the draft.

    The model is cut at the number of each state and each target. A piece between two numbers has a state's
    marks or a move's chance, and then perhaps an action. Pieces repeat, so each is parsed once, and a line
    takes no step in Python.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft, self.source, self.error = draft, draft.source, draft.source.error
        self.lines = enumerate(self.source.lines(), 1)
        self.header: dict[str, list[tuple[int, str]]] = {}  # the line of each key, then of its values
        self.added: dict[str, list[str]] = {_ADDED_LABELS: [], _ADDED_LOOPS: []}
        self.body = "\n" + self.source.text.split("\n", self.read_header())[-1]
        self.has_choices = drafts.is_mdp(self.source, *self.value("type"))
        self.states = 0  # how many are read
        self.ids: dict[str, int] = defaultdict(count().__next__)
        # These four are by a piece's id. A kind has a bit each for: is a move, is a state, has an action.
        self.kinds: list[int] = []
        self.chances: list[str] = []
        self.of_state: list[_Entries] = []
        self.of_action: list[_Entries] = []
        # These are by state or by choice.
        self.labels: dict[str, dict[int, None]] = defaultdict(dict)
        self.named: dict[int, None] = {}
        self.actions: dict[int, str] = {}
        self.choice_names: dict[int, str] = {}

    def read(self) -> Draft:
        draft = self.draft
        line, kind = self.value("value_type") if "value_type" in self.header else (None, "double")
        if kind.lower() not in ("double", "rational", "exact", "parametric"):
            raise self.error(line, f"the value type is {quoted(kind)}, not double, rational or parametric")
        for line, text in self.header.get("placeholders", [])[1:]:
            name, colon, formula = (part.strip() for part in text.partition(":"))
            if not colon or not name.startswith("$") or name in draft.spellings:
                raise self.error(line, f"expected a new placeholder like $0 : 1-p, not {quoted(text)}")
            draft.spellings[name] = formula
        draft.add_numbered_states(self.count("nr_states")[1])
        draft.find_line = partial(_line_of, self.source.text)
        body = _COMMENT.sub("", self.body) if "//" in self.body else self.body
        cut = _STATE_NAME.split(body) if _NAME in body else [body]
        if not all(self.read_block(block[0]) for block in _BLOCK.finditer("\0".join(cut[::2]))):
            raise self.first_fault()
        self.check_counts()
        self.rewards(0)
        draft.labels = {label: list(states) for label, states in self.labels.items()}
        given = dict(zip(self.named, json.loads(f"[{','.join(cut[1::2])}]"), strict=True))
        names = list(map(given.get, count(), draft.names)) if given else []
        drafts.restore(draft, names, self.added[_ADDED_LABELS], self.added[_ADDED_LOOPS])
        draft.choice_names = self.names_of_choices()
        return draft

    def read_header(self) -> int:
        """Gives its last line."""
        key = None
        for number, line in self.lines:
            for opening in filter(line.startswith, self.added):
                self.added[opening] = drafts.own_list(self.source, number, line.removeprefix(opening))
            text = line.partition("//")[0]
            if text.strip() == "@model":
                return number
            if text.lstrip().startswith("@"):
                key, _, text = (part.strip() for part in text.lstrip()[1:].partition(":"))
                if key in self.header or key not in _KEYS:
                    fault = "repeated" if key in self.header else "unknown"
                    raise self.error(number, f"the header key {quoted('@' + key)} is {fault}")
                self.header[key] = [(number, "")]
            if text.strip() and key:  # text above the first key is a title
                self.header[key].append((number, text))
        raise self.error(None, "the file ends before @model; is it truncated?")

    def value(self, key: str) -> tuple[int, str]:
        """The line and the text of a key's one value."""
        if key not in self.header:
            raise self.error(None, f"the header has no @{key}")
        for line, text in self.header[key][2:]:
            raise self.error(line, f"unexpected {quoted(text.strip())} in the header")
        return self.header[key][-1]

    def count(self, key: str) -> tuple[int, int]:
        line, text = self.value(key)
        return line, drafts.read_count(self.source, line, text.strip(), f"a count after @{key}")

    def read_block(self, text: str) -> bool:
        """Whether it is sound."""
        draft, first_state, first_choice = self.draft, self.states, len(self.draft.run_starts)
        cut = _NUMBER.split(text)
        numbers, pieces = cut[1::2], cut[2::2]
        ids, state, end = picked(self.ids, pieces), first_state - 1, 0
        for new in range(len(self.kinds), len(self.ids)):
            start, end = end, ids.index(new, end) + 1
            state += "".join(numbers[start:end]).count("state")
            if state < 0 or not (match := _PIECE.fullmatch(pieces[end - 1])):
                return False
            self.add_piece(match, state)
        is_move, is_state, has_action = map(bytes(picked(self.kinds, ids)).translate, _BIT_TABLES)
        self.states += is_state.count(1)
        names = "".join(compress(numbers, is_state)).replace(" ", "").replace("\t", "").replace("\xa0", "")
        try:
            targets = json.loads(f"[{','.join(compress(numbers, is_move))}]")  # twice as fast as int
        except ValueError:
            return False
        if (
            cut[0].strip()
            or names != "state".join(["", *draft.names[first_state : self.states]])
            or max(targets, default=-1) >= len(draft.names)
            or not (self.has_choices or has_action == is_state)
        ):
            return False
        ends = islice(accumulate(is_move, initial=len(draft.targets)), 1, None)
        draft.run_starts += packed(list(compress(ends, has_action)))
        draft.targets += packed(targets)
        draft.chances += compress(picked(self.chances, ids), is_move)
        _enter(picked(self.of_state, list(compress(ids, is_state))), first_state)
        if self.has_choices or draft.rewards:
            _enter(picked(self.of_action, list(compress(ids, has_action))), first_choice)
        if self.has_choices:
            owners = islice(accumulate(is_state, initial=first_state - 1), 1, None)
            draft.choice_states += packed(list(compress(owners, has_action)))
        return True

    def add_piece(self, match: re.Match[str], state: int) -> None:
        chance, marks, is_named, action, choice = match.groups()
        self.kinds.append((1 if marks is None else 2) | (action is not None) << 2)
        text = (chance or "").partition("//")[0].strip()
        self.chances.append(self.draft.chance(text, state) if marks is None else "")
        self.of_state.append([] if marks is None else self.state_entries(marks, is_named, state))
        self.of_action.append([] if action is None else self.action_entries(action, choice, state))

    def state_entries(self, marks: str, is_named: str | None, state: int) -> _Entries:
        paid, rest = self.payments(marks.strip(), state, None)
        if _LABEL.sub("", rest):
            raise self.fault(state, None, f"expected labels after the state, not {quoted(rest)}")
        entries: _Entries = [(reward.by_state, amount) for reward, amount in paid]
        entries += [(self.labels[label], None) for label in map("".join, _LABEL.findall(rest)) if label]
        return [*entries, (self.named, None)] if is_named else entries

    def action_entries(self, action: str, choice: str | None, state: int) -> _Entries:
        name, bracket, rest = map(str.strip, action.partition("//")[0].partition("["))
        paid, rest = self.payments(bracket + rest, state, action)
        if len(name.split()) > 1 or rest:
            raise self.fault(state, action, f"expected action NAME [rewards], not {quoted(action)}")
        entries: _Entries = [(reward.by_choice, amount) for reward, amount in paid]
        if not self.has_choices or name == _NO_ACTION_NAME:
            return entries
        return [*entries, (self.choice_names, json.loads(choice)) if choice else (self.actions, name)]

    def first_fault(self) -> InputError:
        """Go through the lines to find what is unsound."""
        states, last, stated = 0, "", len(self.draft.names)
        after_move = ["move", *["action"] * self.has_choices, "state"]
        allowed = {"": ["state"], "state": ["action"], "action": ["move"], "move": after_move}
        for number, line in self.lines:
            if not (words := (text := line.partition("//")[0].strip()).split()):
                continue
            kind = words[0] if words[0] in ("state", "action") else "move"
            target, colon, _ = text.partition(":")
            if kind not in allowed[last] or (kind == "move" and not colon):
                cause = f"expected the next {' or '.join(allowed[last])}, not {quoted(text)}"
                return self.error(number, cause)
            if kind == "move" and target.strip() not in self.draft.numbers:
                return self.error(number, f"there is no state {quoted(target.strip())}")
            if kind == "state" and states == stated:
                return self.error(number, f"the header says {amount_of(stated, 'state')}, but there are more")
            if kind == "state" and words[1:2] != [str(states)]:
                return self.error(number, f"expected state {states}, not {quoted(text)}")
            states, last = states + (kind == "state"), kind
        return self.no_moves(states - 1) if last == "state" else self.error(None, drafts.DAMAGED_COMMENT)

    def check_counts(self) -> None:
        draft = self.draft
        drafts.check_count(self.source, *self.count("nr_states"), self.states, "state")
        starts, ends = draft.run_starts, draft.run_starts[1:] + array("i", [len(draft.targets)])
        draft.run_choices = packed(range(len(starts)))
        for choice in compress(count(), map(eq, starts, ends)):
            raise self.no_moves(draft.state_of(choice))
        if "nr_choices" in self.header:
            drafts.check_count(self.source, *self.count("nr_choices"), len(starts), "choice")

    def no_moves(self, state: int) -> InputError:
        cause = "has no moves, or an action without any; is the file truncated? An ending moves to itself"
        return self.fault(state, None, f'state "{state}" {cause}')

    def fault(self, state: int, text: str | None, cause: str) -> InputError:
        return self.error(_line_of(self.source.text, state, text), cause)

    def payments(self, text: str, state: int, at: str | None) -> tuple[list[tuple[RewardDraft, str]], str]:
        """The rewards at the front of the text, and the rest."""
        if not (match := _REWARDS.match(text)):
            return [], text
        amounts = [amount.strip() for amount in match[1].split(",")] if match[1].strip() else []
        if len(amounts) != len(rewards := self.rewards(len(amounts))):
            found = amount_of(len(amounts), "reward")
            raise self.fault(state, at, f'state "{state}" has {found}, but the header names {len(rewards)}')
        paid = zip(rewards.values(), amounts, strict=True)
        payments = [(reward, self.draft.amount(each, state, None)) for reward, each in paid if each != "0"]
        return payments, text[match.end() :].strip()

    def rewards(self, count: int) -> dict[str, RewardDraft]:
        """`count` is how many a line has, which tells whether one is nameless."""
        if self.draft.rewards:
            return self.draft.rewards
        line, text = self.value("reward_models") if "reward_models" in self.header else (None, "")
        names = text.split()
        # A nameless reward is a gap. Storm ends each name with a space, and PRISM only separates them.
        slots = text.split(" ") if names else [""] * count
        if len(names) < count <= len(slots) <= count + 1 and not any(slots[count:]):
            is_lone = count == len(names) + 1
            numbered = enumerate(slots[:count], 1)
            names = [name or drafts.DEFAULT_REWARD + str(at) * (not is_lone) for at, name in numbered]
        if len(set(names)) < len(names):
            raise self.error(line, "two reward models have the same name")
        self.draft.rewards = {name: RewardDraft() for name in names}
        return self.draft.rewards

    def names_of_choices(self) -> list[str]:
        """Storm numbers actions that have no names. A state whose one action is 0 has nothing to choose."""
        owners = [-1, *self.draft.choice_states, -1]
        for choice in compress(self.actions, map("0".__eq__, self.actions.values())):
            if owners[choice] != owners[choice + 1] != owners[choice + 2]:
                self.choice_names.setdefault(choice, "")
        return list(map((self.actions | self.choice_names).get, range(len(owners) - 2), repeat("")))


def _enter(found: Sequence[_Entries], first: int) -> None:
    """For the states or the choices from `first` on. Most have nothing but rewards of 0."""
    for number, entries in compress(enumerate(found, first), found):
        for table, value in entries:
            table[number] = value


def _line_of(text: str, state: int, value: str | None) -> int | None:
    """The line of the state, or the first from there on with this chance, reward or action."""
    if not (found := re.search(rf"\n[^\S\n]*state[^\S\n]+{state}\b", text)):
        return None
    if value is not None:
        pattern = re.compile(rf"(?:[:\[,]|action)[^\S\n]*{re.escape(value)}[^\S\n]*(?:[\n,\]]|//)")
        found = pattern.search(text, found.start()) or found
    return text.count("\n", 0, found.start() + 1) + 1


def drn_text(export: Export) -> str:
    model = export.model
    held = ForChecker(
        export,
        is_label=lambda name: name and name.isprintable() and '"' not in name,
        as_word=lambda name: re.sub(r"\W", "_", name) or "_",
    )
    export.lose_rewards_of_moves("DRN")
    formulas = [*model.formulas, *(amount for reward in model.rewards.values() for amount in reward.formulas)]
    parameters = sorted({name for formula in formulas for name in formula.degrees()})
    if parameters:
        export.spell_with(_parametric_text)
    added = {_ADDED_LABELS: held.added_labels, _ADDED_LOOPS: held.added_loops}
    header = [
        *(opening + json.dumps(listed) for opening, listed in added.items() if listed),
        f"@type: {'MDP' if export.is_game else 'DTMC'}",
        f"@value_type: {'parametric' if parameters else 'rational'}",
        *("@parameters", " ".join(parameters)),
        *("@reward_models", " ".join(held.rewards)),
        *("@nr_states", str(len(model.states))),
        *("@nr_choices", str(len(model.first_move) - 1)),
        "@model",
    ]
    return "\n".join([*header, *_states(export, held), ""])


def _parametric_text(value: Exact) -> str:
    """Storm takes -p^2 for (-p)^2, and overflows on a long integer unless it is written as a decimal."""
    return _LONG_INTEGER.sub(r"\g<0>.0", _LEADING_MINUS.sub("(-1)*", file_text(value)))


def _states(export: Export, held: ForChecker) -> Iterator[str]:
    idle, rewards = set(export.idle_states), list(held.rewards.values())
    marks = held.marks(label if _WORD.fullmatch(label) else f'"{label}"' for label in held.labels)

    def bracketed(state: int, amounts: Iterable[Exact]) -> str:
        if not rewards:
            return ""
        # An added loop must earn nothing.
        return f" [{', '.join('0' if state in idle else export.text(each) for each in amounts)}]"

    for state, name in enumerate(export.names):
        paid = bracketed(state, (export.state_reward(reward, state) for reward in rewards))
        yield f"state {state}{paid}{marks.get(state, '')}"
        if name != str(state):
            yield _NAME + json.dumps(name)
        for position, (choice, called) in enumerate(export.choices(state)):
            is_plain = called and _WORD.fullmatch(called) and called not in ("0", _NO_ACTION_NAME)
            paid = bracketed(state, (reward.mean(export.model, choice) for reward in rewards))
            yield f"\taction {called if is_plain else position}{paid}"
            if called is not None and not is_plain:
                yield _CHOICE + json.dumps(called)
            for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
                yield f"\t\t{target} : {chance}"
