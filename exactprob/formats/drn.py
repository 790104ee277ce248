"""Reading and writing a DTMC or an MDP in Storm's DRN."""

import json
import re
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, compress, count, islice
from operator import eq

from exactprob.base.errors import InputError, amount_of, quoted
from exactprob.formats import drafts
from exactprob.formats.drafts import Draft, Place, RewardDraft, packed, picked
from exactprob.formats.sources import ReadOptions, Source
from exactprob.formats.writing import Export, ForChecker, file_text
from exactprob.numbers.formulas import Exact

# Comments that Storm skips and that make our own files come back unchanged.
_OURS = "// exactprob "
_NAME, _CHOICE = f"{_OURS}name: ", f"{_OURS}choice: "
_ADDED_LABELS, _ADDED_LOOPS = f"{_OURS}added labels: ", f"{_OURS}added loops: "
_NO_ACTION_NAME = "__NOLABEL__"

_KEYS = ("type", "value_type", "parameters", "placeholders", "reward_models", "nr_states", "nr_choices")
_OPENING = re.compile(r"^[ \t]*@(type[ \t]*:|(model|nr_states)[ \t]*$)", re.MULTILINE)
_LEADING_COMMENTS = re.compile(r"(?://.*\n)++")
_HEAD_CHARACTERS = 1 << 16
_REWARDS = re.compile(r"\[([^\]]*)\]")
_LABEL = re.compile(r'\s*(?:"([^"]*)"|//.*|([^\s"\[]+))')

_STATE_NAME = re.compile(rf'\n{_NAME}("(?:[^"\\\n]++|\\.)*+")(?=\n\taction )')
_COMMENT = re.compile(r"\n\t*//.*")
_BLOCK = re.compile(r"(?s:.{1,65536}.*?)(?=\nstate |\Z)")
_NUMBER = re.compile(r"\n\t\t([0-9]{1,9}+)")
_PIECE = re.compile(r"(?: : ([^\s/](?:(?!//).)*)|((?: [^:].*)?)(?=\n))(?:\n\taction (.*))?")
# For each bit of a piece's kind, a table for bytes.translate that picks it out.
_BIT_TABLES = [bytes(kind >> bit & 1 for kind in range(256)) for bit in range(3)]

_Payments = list[tuple[RewardDraft, str]]
_WORD = re.compile(r"\w+", re.ASCII)
_LEADING_MINUS = re.compile(r"(?<![^(])-(?=[^\W\d]|\()")
_LONG_INTEGER = re.compile(r"(?<!\w)[0-9]{10,}")


def is_drn(source: Source) -> bool:
    comments = _LEADING_COMMENTS.match(source.text)  # our own list of labels may be long
    start = comments.end() if comments else 0
    return bool(_OPENING.search(source.text, start, start + _HEAD_CHARACTERS))


def read_drn(source: Source, options: ReadOptions) -> Draft:
    reader = _Reader(Draft(source, options))
    if not reader.read_in_bulk():
        reader = _Reader(Draft(source, options))
        reader.read_lines()
    reader.check_counts()
    reader.read_texts()
    drafts.drop_added_loops(reader.draft, reader.added[_ADDED_LOOPS])
    reader.restore_names()
    return reader.draft


class _Reader:
    """Each action is one choice and one run of the draft. Lines repeat, so each text is parsed once, last."""

    def __init__(self, draft: Draft) -> None:
        self.draft, self.source, self.error = draft, draft.source, draft.source.error
        self.lines = enumerate(self.source.lines(), 1)
        self.header: dict[str, list[tuple[int, str]]] = {}  # the line of each key, then of its values
        self.added: dict[str, list[str]] = {_ADDED_LABELS: [], _ADDED_LOOPS: []}
        self.header_lines = self.read_header()
        self.has_choices = drafts.is_mdp(self.source, *self.value("type"))
        if "value_type" in self.header:
            line, kind = self.value("value_type")
            if kind.lower() not in ("double", "rational", "exact", "parametric"):
                cause = f"the value type is {quoted(kind)}; a chain is double, rational or parametric"
                raise self.error(line, cause)
        for line, text in self.header.get("placeholders", [])[1:]:
            name, colon, formula = (part.strip() for part in text.partition(":"))
            if not colon or not name.startswith("$") or name in draft.spellings:
                raise self.error(line, f"expected a new placeholder like $0 : 1-p, not {quoted(text)}")
            draft.spellings[name] = formula
        self.stated = self.count("nr_states")[1]
        draft.add_numbered_states(self.stated)
        draft.find_line = partial(_line_of, self.source.text)
        self.marks: list[str] = []  # the text after each state's number
        self.actions: list[str] = []  # the text after each `action`
        self.chances: dict[str, str] = {}  # the distinct ones, in order
        self.state_names: dict[int, str] = {}
        self.choice_names: dict[int, str] = {}

    def read_header(self) -> int:
        key = None
        for number, line in self.lines:
            for opening in filter(line.startswith, self.added):
                self.added[opening] = drafts.own_comment(self.source, number, line, opening, list)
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

    def read_in_bulk(self) -> bool:
        """Read a sound file that is spaced exactly as Storm writes it, with no Python step for each line."""
        head, _, body = self.source.text.partition("\n@model")
        cut = _STATE_NAME.split(body) if _OURS in body else [body]
        if head.count("\n") + 2 != self.header_lines or _OURS in (body := "".join(cut[::2])):
            return False
        pieces = _Pieces(self.chances)
        blocks = _BLOCK.finditer(_COMMENT.sub("", body) if "//" in body else body)
        try:
            states = islice(accumulate((part.count("\nstate ") for part in cut[::2]), initial=-1), 1, None)
            self.state_names = dict(zip(states, json.loads(f"[{','.join(cut[1::2])}]"), strict=False))
            return all(self.read_block(block[0].rstrip("\n"), pieces) for block in blocks)
        except json.JSONDecodeError:
            return False

    def read_block(self, text: str, pieces: "_Pieces") -> bool:
        """Cut the text at the number of each state and each target, which leaves few distinct pieces."""
        draft, first_state = self.draft, len(self.marks)
        alike = text.replace("\nstate ", "\n\t\t")  # a pattern with a fixed start is found much faster
        cut = _NUMBER.split(alike)
        if cut[0] or not text.startswith("\nstate ") or not (ids := pieces.ids_of(cut[2::2])):
            return False
        is_move, is_state, has_action = map(bytes(picked(pieces.kinds, ids)).translate, _BIT_TABLES)
        numbers = cut[1::2]
        names = list(compress(numbers, is_state))
        targets = json.loads(f"[{','.join(compress(numbers, is_move))}]")  # twice as fast as int
        if (
            names != draft.names[first_state : first_state + len(names)]
            or max(targets, default=0) >= self.stated
            or len(text) - len(alike) != len(names) * (len("state ") - len("\t\t"))
            or not (self.has_choices or has_action == is_state)
        ):
            return False
        ends = islice(accumulate(is_move, initial=len(draft.targets)), 1, None)
        draft.run_starts += packed(list(compress(ends, has_action)))
        draft.targets += packed(targets)
        texts = picked(pieces.texts, ids)
        draft.chances += compress(texts, is_move)
        self.marks += compress(texts, is_state)
        self.actions += picked(pieces.actions, list(compress(ids, has_action)))
        if self.has_choices:
            owners = islice(accumulate(is_state, initial=first_state - 1), 1, None)
            draft.choice_states += packed(list(compress(owners, has_action)))
        return True

    def read_lines(self) -> None:
        draft, last = self.draft, ""
        after_move = ["move", *["action"] * self.has_choices, "state"]
        allowed = {"": ["state"], "state": ["action"], "action": ["move"], "move": after_move}
        for number, line in self.lines:
            if not (words := line.split(None, 1)) or words[0].startswith("//"):
                self.read_comment(number, line.strip(), last)
                continue
            kind = words[0] if words[0] in ("state", "action") else "move"
            if kind not in allowed[last] or (kind == "move" and ":" not in line.partition("//")[0]):
                expected = " or ".join(allowed[last])
                raise self.error(number, f"expected the next {expected}, not {quoted(line.strip())}")
            if (last := kind) == "move":
                target, _, chance = map(str.strip, line.partition("//")[0].partition(":"))
                draft.targets.append(drafts.read_state(draft, self.source, number, target))
                draft.chances.append(self.chances.setdefault(chance, chance))
            elif kind == "action":
                self.actions.append("".join(words[1:]))
                draft.run_starts.append(len(draft.targets))
                if self.has_choices:
                    draft.choice_states.append(len(self.marks) - 1)
            elif (state := len(self.marks)) == self.stated:
                raise self.error(number, f"the header says {amount_of(state, 'state')}, but there are more")
            elif (words := line.split(None, 2))[1:2] == [str(state)]:
                self.marks.append("".join(words[2:]))
            else:
                raise self.error(number, f"expected state {state}, not {quoted(line.strip())}")
        if last == "state":
            raise self.no_moves(len(self.marks) - 1)

    def read_comment(self, number: int, line: str, last: str) -> None:
        comment = partial(drafts.own_comment, self.source, number, line)
        if line.startswith(_NAME) and last:
            self.state_names[len(self.marks) - 1] = comment(_NAME, str)
        elif line.startswith(_CHOICE) and last not in ("", "state") and self.has_choices:
            self.choice_names[len(self.actions) - 1] = comment(_CHOICE, str)

    def check_counts(self) -> None:
        draft = self.draft
        drafts.check_count(self.source, *self.count("nr_states"), len(self.marks), "state")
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

    def read_texts(self) -> None:
        draft, move = self.draft, 0
        for chance in self.chances:
            move = draft.chances.index(chance, move)
            state = draft.state_of(bisect_right(draft.run_starts, move) - 1)
            draft.chance_places[chance] = Place(chance, self.source, None, state)
        marks = {text: self.parsed_marks(text, state) for text, state in _firsts(self.marks)}
        for state in _telling(self.marks, {text: any(parsed) for text, parsed in marks.items()}):
            payments, labels = marks[self.marks[state]]
            for reward, amount in payments:
                reward.by_state[state] = amount
            for label in labels:
                draft.labels.setdefault(label, []).append(state)
        actions = {text: self.parsed_action(text, draft.state_of(at)) for text, at in _firsts(self.actions)}
        for choice in _telling(self.actions, {text: bool(paid) for text, (paid, _) in actions.items()}):
            for reward, amount in actions[self.actions[choice]][0]:
                reward.by_choice[choice] = amount
        if self.has_choices:
            draft.choice_names = [name for _, name in picked(actions, self.actions)]
        self.rewards(0)

    def parsed_marks(self, text: str, state: int) -> tuple[_Payments, list[str]]:
        payments, rest = self.payments(text.strip(), state, None)
        if _LABEL.sub("", rest):
            raise self.fault(state, None, f"expected labels after the state, not {quoted(rest)}")
        return payments, list(filter(None, map("".join, _LABEL.findall(rest))))

    def parsed_action(self, text: str, state: int) -> tuple[_Payments, str]:
        name, bracket, rest = text.partition("//")[0].partition("[")
        payments, rest = self.payments(bracket + rest, state, text)
        if len(name.split()) > 1 or rest:
            raise self.fault(state, text, f"expected action NAME [rewards], not {quoted('action ' + text)}")
        return payments, "" if name.strip() == _NO_ACTION_NAME else name.strip()

    def payments(self, text: str, state: int, at: str | None) -> tuple[_Payments, str]:
        """The rewards at the front of the text, and the rest."""
        if not (match := _REWARDS.match(text)):
            return [], text.strip()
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

    def restore_names(self) -> None:
        draft = self.draft
        draft.starts = draft.labels.get(drafts.START_LABEL, [])
        for label in self.added[_ADDED_LABELS]:
            draft.labels.pop(label, None)
        if "0" in draft.choice_names:
            # Storm numbers actions that have no names. A state whose one action is 0 has nothing to choose.
            owners = [-1, *draft.choice_states, -1]
            for choice, name in enumerate(draft.choice_names):
                if name == "0" and owners[choice] != owners[choice + 1] != owners[choice + 2]:
                    draft.choice_names[choice] = ""
        for choice, name in self.choice_names.items():
            draft.choice_names[choice] = name
        if names := self.state_names:
            draft.rename(drafts.normal_names(list(map(names.get, range(self.stated), draft.names))))
            if len(set(draft.names)) < len(draft.names):
                name = next(name for state, name in enumerate(draft.names) if draft.numbers[name] != state)
                raise self.error(None, f"two states are named {quoted(name)}")


class _Pieces:
    """What stands between two numbers: a state's marks or a move's chance, and then perhaps an action."""

    def __init__(self, chances: dict[str, str]) -> None:
        self.chances = chances
        self.ids: dict[str, int] = defaultdict(count().__next__)
        self.kinds: list[int] = []  # a bit each: is a move, is a state, has an action
        self.texts: list[str] = []
        self.actions: list[str] = []

    def ids_of(self, pieces: list[str]) -> Sequence[int] | None:
        ids, position = picked(self.ids, pieces), 0
        for new in range(len(self.kinds), len(self.ids)):
            position = ids.index(new, position)
            if not (match := _PIECE.fullmatch(pieces[position])):
                return None
            chance, marks, action = match.groups()
            self.kinds.append((1 if chance else 2) | (action is not None) << 2)
            self.texts.append(self.chances.setdefault(chance.strip(), chance.strip()) if chance else marks)
            self.actions.append(action)
        return ids


def _firsts(texts: list[str]) -> Iterator[tuple[str, int]]:
    """Each distinct text, and where it first stands."""
    position = 0
    for text in dict.fromkeys(texts):
        yield text, (position := texts.index(text, position))


def _telling(texts: list[str], is_telling: dict[str, bool]) -> Iterable[int]:
    """The places of the texts that say something. Most have only rewards of 0."""
    return compress(count(), picked(is_telling, texts)) if any(is_telling.values()) else ()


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
            paid = bracketed(state, (export.mean_reward(reward, choice) for reward in rewards))
            yield f"\taction {called if is_plain else position}{paid}"
            if called is not None and not is_plain:
                yield _CHOICE + json.dumps(called)
            for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
                yield f"\t\t{target} : {chance}"
