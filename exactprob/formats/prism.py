"""Reading and writing a DTMC or an MDP in PRISM's explicit files, and reading Storm's variant of them.

PRISM allows no comment in a .tra or a .lab, so our side file holds the names. Its checksums tell whether the
moves and the other files are still those that we wrote.
"""

import json
import os
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import count, groupby, islice, pairwise, takewhile
from operator import itemgetter
from typing import Any, TypeAlias
from urllib.parse import unquote

from exactprob.base.errors import InputError, amount_of, file_errors, printable, quoted
from exactprob.formats import drafts
from exactprob.formats.drafts import DEFAULT_REWARD, Draft, RewardDraft, read_count, read_state, words_of
from exactprob.formats.sources import ReadOptions, Source, load
from exactprob.formats.writing import ZERO, Export, ForChecker, file_text
from exactprob.model.model import Reward
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.rationals import fixed, is_exact

_Lines: TypeAlias = Iterable[tuple[int, list[str]]]  # the number and the words of each
_RewardFiles: TypeAlias = dict[str, dict[str, Source]]  # by the reward's number, if it has one, and suffix

_REWARD_SUFFIXES = {"State": ".srew", "Transition": ".trew"}
_SIDE_SUFFIX = ".exactprob.json"
_SIDE_HEADER = {"format": "exactprob names", "format_version": 1}
_SIDE_LISTS = ("states", "choices", "added_labels", "added_loops")
_OLD_COMMENT = "# exactprob "  # releases 0.2.0 and 0.3.0 had comments for what is now in the side file

_SECTION = re.compile(
    r"^# (?:(States|Labels)|Reward structure.*\n# (State|Transition) rewards)[ \t]*$", re.MULTILINE
)
_FIRST_DATA = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)
_ACTION = re.compile(r"[^\W\d][^:]*")
_DECLARED_LABEL = re.compile(r'([0-9]+)="([^"]*)"')
_STORMS_LABELS = re.compile(r"#DECLARATION(.*?)#END", re.DOTALL)
_REWARD_NAME = re.compile(r'^#\s*Reward structure:?\s*"([^"\n]+)"', re.MULTILINE)

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_WORD = re.compile(r"\w+", re.ASCII)
# PRISM refuses its keywords as the name of an action or a reward.
_FREE_NAME = re.compile(
    "(?!([ACEFGISUWXPR]|[PR]?(min|max){1,2}|true|false|bool|int|double|const|clock|formula|filter|func|global|"
    "label|of|observable|prob|rate|ctmc|dtmc|mdp|pomdp|popta|pta|nondeterministic|probabilistic|stochastic|"
    "(end)?(init|invariant|module|observables|rewards|system))$)[A-Za-z_][A-Za-z0-9_]*"
)
_NUMBER_THEM = "give each reward a line that numbers its choice"
_MOST_PLACES = 8  # a longer decimal would look rounded


def read_prism(source: Source, options: ReadOptions) -> Draft:
    source, labels, rewards = _sections(source)
    if title := drafts.PRISM_TITLE.match(source.text):
        drafts.is_mdp(source, source.text.count("\n", 0, title.end()) + 1, title[1])
    reader, side = _Reader(draft := Draft(source, options)), {}
    if not (labels or rewards) and (stem := drafts.tra_stem(source.path)) is not None:
        side = _read_side_file(stem)
        _check_whole(draft, stem, side)
        labels = load(path) if (path := _beside(stem, ".lab")) else None
        for each in [stem] if _reward_paths(stem) else _numbered_stems(stem):
            rewards[each.removeprefix(stem)] = {key: load(path) for key, path in _reward_paths(each).items()}
    if labels:
        _read_labels(draft, labels)
    for number, files in rewards.items():
        reader.read_reward(number, files)
    for lost in (quoted(label) for label in side.get("added_labels", ()) if label not in draft.labels):
        raise source.error(None, f"the {_SIDE_SUFFIX} beside it lists {lost}, which is no label")
    states = side.get("states") or _in_old_comment(source, "names")
    added_labels = side.get("added_labels") or _in_old_comment(labels or source, "added labels")
    drafts.restore(draft, states, added_labels, side.get("added_loops", []))
    if choices := side.get("choices") or _in_old_comment(source, "choices"):
        if len(choices) != len(draft.choice_names):
            raise source.error(None, drafts.MISFIT)
        draft.choice_names = choices
    return draft


class _Reader:
    """Reads the transitions at once. Storm's variant has the model's type in place of all counts."""

    def __init__(self, draft: Draft) -> None:
        self.draft, source, lines = draft, draft.source, words_of(draft.source)
        self.choices: dict[int, dict[int, int]] = defaultdict(dict)  # the draft's, by state and position
        line, header = next(lines, (1, []))
        self.has_counts = len(header) != 1
        if self.has_counts:
            states, *choices, moves = _counts(source, line, header, (2, 3), "transitions")
            self.has_choices = bool(choices)
            draft.check_size(states, moves)
            self.read_moves(states, lines)
            drafts.check_count(source, line, moves, len(draft.targets), "transition")
            for stated in choices:
                drafts.check_count(source, line, stated, len(draft.choice_names), "choice")
            return
        self.has_choices = drafts.is_mdp(source, line, header[0])
        rows = islice(words_of(source), 1, None)
        ends = (word for _, words in rows for word in (words[:3:2] if self.has_choices else words[:2]))
        self.read_moves(max(map(int, filter(drafts.is_count, ends)), default=-1) + 1, lines)
        # With no counts, this is the only sign of a lost end.
        if idle := set(range(len(draft.names))).difference(map(draft.state_of, draft.run_choices)):
            cause = "has no moves; is the file truncated? An ending moves to itself"
            raise source.error(None, f'state "{min(idle)}" {cause}')

    def entries(self, source: Source, lines: _Lines) -> Iterator[tuple[int, int, int, int, str, str]]:
        """The line, state, choice's position, target, value and action of each move of a .tra or a .trew.

        A line is `state [choice] target value [action]`, or in the row form a whole choice:
        `state value:target[:action] ... [action]`.
        """
        draft, size, rows = self.draft, 3 + self.has_choices, Counter[int]()
        is_tra, number = source is draft.source, draft.numbers.get  # `read_state` is much slower
        for line, words in lines:
            state = number(words[0]) or read_state(draft, source, line, words[0])
            is_move = len(words) == size or (
                is_tra and len(words) == size + 1 and (self.has_choices or _ACTION.fullmatch(words[-1]))
            )
            if is_move and ":" not in words[1]:
                at = read_count(source, line, words[1], "the number of a choice") if self.has_choices else 0
                target = number(words[size - 2]) or read_state(draft, source, line, words[size - 2])
                yield line, state, at, target, words[size - 1], "".join(words[size:])
                continue
            action = words[-1] if len(words) > 2 and _ACTION.fullmatch(words[-1]) else ""
            parts = [word.split(":") for word in words[1 : -1 if action else None]]
            if any(len(part) not in (2, 3) for part in parts) or (is_tra and not parts):
                example = f"a move like 0 {'0 ' * self.has_choices}1 0.5"
                raise source.error(line, f"expected {example}, not {quoted(' '.join(words))}")
            for value, name, *_ in parts:
                yield line, state, rows[state], read_state(draft, source, line, name), value, action
            rows[state] += 1

    def read_moves(self, states: int, lines: _Lines) -> None:
        draft, choices, has_choices = self.draft, self.choices, self.has_choices
        draft.add_numbered_states(states)
        for line, state, at, target, chance, action in self.entries(draft.source, lines):
            if has_choices and at not in choices[state]:
                choices[state][at] = draft.add_choice(state, action)
            draft.add_move(choices[state][at] if has_choices else state, target, chance, line)

    def read_reward(self, number: str, files: dict[str, Source]) -> None:
        draft, default = self.draft, DEFAULT_REWARD + number
        names = {suffix: name for suffix, file in files.items() if (name := _reward_name(file))}
        if number and (default := next(iter(names.values()), default)) in draft.rewards:
            raise next(iter(files.values())).error(None, f"two rewards are named {quoted(default)}")
        for suffix, source in files.items():
            reward = draft.rewards.setdefault(names.get(suffix, default), RewardDraft())
            if (lines := list(words_of(source))) and self.has_counts:
                line, header = lines.pop(0)
                sizes = (2, 3) if self.has_choices and suffix == ".trew" else (2,)
                states, *_, stated = _counts(source, line, header, sizes, "rewards")
                if states != len(draft.names):
                    cause = f"the header says {amount_of(states, 'state')}, but the chain has"
                    raise source.error(line, f"{cause} {len(draft.names):,}")
                found = sum(sum(":" in word for word in each) if _is_row(each) else 1 for _, each in lines)
                drafts.check_count(source, line, stated, found, "reward")
            (self.pay_states if suffix == ".srew" else self.pay_moves)(source, lines, reward)

    def pay_states(self, source: Source, lines: _Lines, reward: RewardDraft) -> None:
        for line, words in lines:
            if len(words) != 2:
                raise source.error(line, f"expected STATE REWARD, not {quoted(' '.join(words))}")
            if (state := read_state(self.draft, source, line, words[0])) in reward.by_state:
                raise source.error(line, f"an earlier line already has a reward for {state}")
            reward.by_state[state] = self.draft.amount(words[1], state, line, source)

    def pay_moves(self, source: Source, lines: _Lines, reward: RewardDraft) -> None:
        """Two actions to one state are two lines of the .tra, and their rewards pay those lines in order."""
        draft, rows = self.draft, {line for line, words in lines if _is_row(words)}
        counts = Counter(words[0] for _, words in lines)
        paid: dict[tuple[int, int], list[tuple[int, str]]] = defaultdict(list)
        for (line, state, at), group in groupby(self.entries(source, lines), itemgetter(0, 1, 2)):
            amounts = [(target, text) for *_, target, text, _ in group]
            known = self.choices[state] if self.has_choices else {at: state}
            fits = [known[at]] if at in known else []
            if self.has_choices and line in rows and counts[str(state)] != len(known):  # the targets decide
                moves = draft.moves_between
                fits = [each for each in known.values() if all((each, to) in moves for to, _ in amounts)]
            if len(fits) != 1:
                raise source.error(line, f"this line fits {len(fits)} choices of its state; {_NUMBER_THEM}")
            for target, amount in amounts:
                paid[fits[0], target].append((line, amount))
        for ends, listed in paid.items():
            draft.pay(reward, ends, [amount for _, amount in listed], source, listed[-1][0])


def _counts(source: Source, line: int, header: list[str], sizes: tuple[int, ...], what: str) -> list[int]:
    if len(header) not in sizes:
        raise source.error(line, f"expected the counts of states and {what}, not {quoted(' '.join(header))}")
    return [read_count(source, line, word, "a count") for word in header]


def _is_row(words: list[str]) -> bool:
    return len(words) == 1 or ":" in words[1]


def _read_labels(draft: Draft, source: Source) -> None:
    lines = words_of(source)
    if declared := _STORMS_LABELS.search(source.text):
        names, last = {name: name for name in declared[1].split()}, source.text.count("\n", 0, declared.end())
        lines = ((line, words) for line, words in lines if line > last + 1)
    else:
        line, words = next(lines, (1, []))
        if _DECLARED_LABEL.sub("", text := " ".join(words)).strip():
            raise source.error(line, f'expected labels like 0="init" 1="done", not {quoted(text)}')
        names = dict(_DECLARED_LABEL.findall(text))
    draft.labels = {name: [] for name in names.values()}
    for line, words in lines:
        first, *keys = " ".join(words).replace(":", " ", 1).split() or [""]
        state = read_state(draft, source, line, first)
        for key in keys:
            if key not in names:
                raise source.error(line, f"the label {quoted(key)} is not declared")
            draft.labels[names[key]].append(state)


def _sections(source: Source) -> tuple[Source, Source | None, _RewardFiles]:
    """The transitions, labels and rewards of a combined .pexp.

    Rewards of one name belong together, and nameless ones pair up in order.
    """
    text, data = source.text, _FIRST_DATA.search(source.text)
    start = data.start() if data else len(text)
    headings = list(_SECTION.finditer(text, start)) if text.find("\n# ", start) >= 0 else []
    cuts = [*(heading.start() for heading in headings), len(text)]
    labels, groups, seen = None, defaultdict[Any, dict[str, Source]](dict), Counter[tuple[str, str]]()
    for heading, (first, end) in zip(headings, pairwise(cuts), strict=True):
        section = source._replace(text="\n" * text.count("\n", 0, first) + text[first:end])  # lines stay
        if heading[1] == "Labels":
            labels = section
        elif suffix := _REWARD_SUFFIXES.get(heading[2]):
            seen[name := _reward_name(section), suffix] += 1
            groups[name, seen[name, suffix]][suffix] = section
    rewards = {str(number) * (len(groups) > 1): files for number, files in enumerate(groups.values(), 1)}
    return source._replace(text=text[: cuts[0]]), labels, rewards


def _reward_name(source: Source) -> str:
    return found[1] if (found := _REWARD_NAME.search(source.text)) else ""


def _beside(stem: str, suffix: str) -> str | None:
    return next(filter(os.path.exists, (stem + suffix, stem + suffix.upper(), f"{stem}{suffix}.gz")), None)


def _reward_paths(stem: str) -> dict[str, str]:
    return {suffix: path for suffix in _REWARD_SUFFIXES.values() if (path := _beside(stem, suffix))}


def _numbered_stems(stem: str) -> list[str]:
    """Several rewards are model1.srew, model2.srew and so on, unless those belong to a model1.tra."""
    stems = (f"{stem}{number}" for number in count(1))
    return list(takewhile(lambda each: _reward_paths(each) and not _beside(each, ".tra"), stems))


def _read_side_file(stem: str) -> dict[str, Any]:
    if not os.path.exists(stem + _SIDE_SUFFIX):
        return {}
    source = load(stem + _SIDE_SUFFIX)
    with suppress(ValueError, RecursionError, LookupError, TypeError):
        side = json.loads(source.text)
        has_lists = all(type(side[key]) is list and set(map(type, side[key])) <= {str} for key in _SIDE_LISTS)
        if has_lists and _SIDE_HEADER.items() <= side.items() and type(side["files"]) is dict:
            return dict(side)
    raise source.error(None, "this exactprob did not write it, or it is damaged; mend it or move it away")


def _check_whole(draft: Draft, stem: str, side: Mapping[str, Any]) -> None:
    """Refuse a .tra whose side file was written for other moves, or that has lost its labels or rewards."""
    source, name = draft.source, printable(stem + _SIDE_SUFFIX)
    if "moves_check" in side and side["moves_check"] != _checksum(" ".join(map(str, draft.targets))):
        cause = f"the names in {name} were written for other moves; delete that file"
        raise source.error(None, f'{cause}, or only its line "moves_check" if they still hold')
    for suffix in side.get("files", ()):
        if not _beside(stem, suffix):
            raise source.error(None, f"{printable(stem + suffix)} is missing, though {name} lists it")


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"


def _in_old_comment(source: Source, what: str) -> list[str]:
    """Release 0.2.0 wrote the list as JSON, and 0.3.0 percent-encoded."""
    before, opening, rest = f"\n{source.text}".partition(f"\n{_OLD_COMMENT}{what}: ")
    line, listed = before.count("\n") + 1 if opening else 0, rest.partition("\n")[0].rstrip()
    if listed.startswith("["):
        return drafts.own_list(source, line, listed)
    with suppress(UnicodeDecodeError):
        return [unquote(name, errors="surrogatepass") for name in listed.split(",") if opening]
    raise source.error(line, drafts.DAMAGED_COMMENT)


def prism_text(export: Export) -> str:
    """The .tra. Labels, rewards and names go beside it."""
    model, stem = export.model, drafts.tra_stem(export.path)
    held = ForChecker(export, _IDENTIFIER.fullmatch, _reward_word)
    export.spell_with(_number_text)
    moves, targets, names = [], [], []
    for state, opening, choice, name in _choices(export):
        names.append(name or "")
        action = f" {name}" if name and _FREE_NAME.fullmatch(name) else ""
        for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
            moves.append(f"{opening} {target} {chance}{action}")
            targets.append(target)
    odd_names = [name for name in names if name and not _FREE_NAME.fullmatch(name)]
    states = export.names if export.has_names() else []
    if stem is not None:
        _add_labels_and_rewards(export, held, stem)
        _check_replaced(stem, export.beside, len(model.rewards))
        lists = states, names if odd_names else [], held.added_labels, held.added_loops
        side = _SIDE_HEADER | dict(zip(_SIDE_LISTS, lists, strict=True))
        side["moves_check"] = _checksum(" ".join(map(str, targets)))
        side["files"] = {path.removeprefix(stem): _checksum(text) for path, text in export.beside.items()}
        fields = ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in side.items())
        export.beside[stem + _SIDE_SUFFIX] = _text("{", fields, "}")
    elif export.starts != [0]:
        raise InputError("PRISM keeps the start in a file beside the .tra, so write to a path ending in .tra")
    else:
        why = "names, labels and rewards need a path ending in .tra"
        export.leave_out(why, export.labels | dict.fromkeys([*model.rewards, *states, *odd_names], True))
    return _text(_header(export, len(moves)), *moves)


def _add_labels_and_rewards(export: Export, held: ForChecker, stem: str) -> None:
    marks = held.marks(map(str, range(len(held.labels))))
    declared = " ".join(f'{number}="{label}"' for number, label in enumerate(held.labels))
    export.beside[stem + ".lab"] = _text(declared, *(f"{state}:{each}" for state, each in marks.items()))
    if export.is_game:
        export.lose_rewards_of_moves("an MDP of PRISM")
    moving = sorted(set(range(len(export.names))) - set(export.idle_states))  # an added loop earns nothing
    for number, (word, reward) in enumerate(held.rewards.items(), 1):
        own, title = f"{stem}{number}" if len(held.rewards) > 1 else stem, f'# Reward structure "{word}"'
        if own != stem and (other := _beside(own, ".tra")):
            raise InputError(f"a reward's file would pass for one of {printable(other)}; choose another name")
        lines = [f"{at} {export.text(paid)}" for at in moving if (paid := export.state_reward(reward, at))]
        counts = f"{len(export.names)} {len(lines)}"
        export.beside[own + ".srew"] = _text(title, "# State rewards", counts, *lines)
        counts = _header(export, len(lines := list(_paid_moves(export, reward))))
        export.beside[own + ".trew"] = _text(title, "# Transition rewards", counts, *lines)


def _paid_moves(export: Export, reward: Reward) -> Iterator[str]:
    """In an MDP, PRISM has one reward for a choice, and expects it on each of the choice's moves."""
    for _, opening, choice, _ in _choices(export):
        own = reward.mean(export.model, choice) if export.is_game else reward.by_choice.get(choice, ZERO)
        for target in sorted(export.model.successors(choice)):
            if paid := own if export.is_game else simplest(own + reward.by_move.get((choice, target), ZERO)):
                yield f"{opening} {target} {export.text(paid)}"


def _check_replaced(stem: str, files: Mapping[str, str], rewards: int) -> None:
    """Refuse to leave an older reward beside the files, or to replace one that somebody else wrote."""
    advice = "delete it, or choose another name"
    for each in [stem] if rewards == 1 else [stem, *_numbered_stems(stem)]:
        for path in sorted(_reward_paths(each).values() - files.keys()):
            raise InputError(f"{printable(path)} would be read with the new model; {advice}")
    written = _read_side_file(stem).get("files", {}).values()
    for path in filter(os.path.isfile, files):
        with file_errors(f"read {printable(path)}"), open(path, "rb") as file:
            old = file.read().decode(errors="replace")
        if not (old in ("", files[path]) or _checksum(old) in written or old.startswith(_OLD_COMMENT)):
            cause = "would be replaced, but is not as exactprob wrote it"
            raise InputError(f"{printable(path)} {cause}; {advice}")


def _reward_word(name: str) -> str:
    """PRISM passes over an odd name, but refuses a word that is no identifier."""
    word = printable(name).replace('"', "'") or "_"
    return "_" + word if _WORD.fullmatch(word) and not _FREE_NAME.fullmatch(word) else word


def _number_text(value: Exact) -> str:
    """A short decimal where that is exact, since every version of PRISM reads those."""
    if isinstance(value, Formula):
        return file_text(value).replace(" ", "")
    if value.denominator == 1 or not is_exact(value, _MOST_PLACES):
        return file_text(value)
    return fixed(value, _MOST_PLACES).rstrip("0")


def _choices(export: Export) -> Iterator[tuple[int, str, int, str | None]]:
    """The state, the start of the choice's lines, the choice and its name."""
    for state in range(len(export.names)):
        for position, (choice, name) in enumerate(export.choices(state)):
            yield state, f"{state} {position}" if export.is_game else str(state), choice, name


def _header(export: Export, entries: int) -> str:
    choices = f" {len(export.model.first_move) - 1}" if export.is_game else ""
    return f"{len(export.names)}{choices} {entries}"


def _text(*lines: str) -> str:
    return "\n".join([*lines, ""])
