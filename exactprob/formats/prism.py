"""Reading a DTMC or an MDP from PRISM's explicit files, or from Storm's variant of them."""

import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import count, islice, pairwise, takewhile
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from exactprob.base.errors import InputError, amount_of, file_errors, printable, quoted
from exactprob.formats.drafts import (
    DAMAGED_COMMENT,
    DEFAULT_REWARD,
    START_LABEL,
    Draft,
    RewardDraft,
    check_count,
    drop_added_loops,
    is_count,
    is_mdp,
    normal_names,
    own_comment,
    read_count,
    read_state,
)
from exactprob.formats.sources import ReadOptions, Source, load

# The lines of PRISM's files, and the files that belong together.


TRA_SUFFIX = re.compile(r"\.tra(\.gz)?$", re.IGNORECASE)
REWARD_SUFFIXES = (".srew", ".trew")

# Releases 0.2.0 and 0.3.0 kept in comments what is now in the side file.
NAMES_COMMENT = "# exactprob names: "
CHOICES_COMMENT = "# exactprob choices: "
ADDED_LABELS_COMMENT = "# exactprob added labels: "

_SECTION = re.compile(
    r"^# (?:(States|Labels)|Reward structure.*\n# (State|Transition) rewards)[ \t]*$", re.MULTILINE
)
_SECTION_SUFFIXES = {"States": ".sta", "Labels": ".lab", "State": ".srew", "Transition": ".trew"}
_FIRST_DATA = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


def listed_names(source: Source, opening: str) -> list[str] | None:
    """From a comment at the top. Release 0.2.0 wrote the list as JSON, and 0.3.0 percent-encoded."""
    for number, line in enumerate(source.lines(), 1):
        if line.startswith(opening + "["):
            return list(own_comment(source, number, line, opening, list))
        if line.startswith(opening):
            try:
                return [
                    unquote(name, errors="surrogatepass") for name in line[len(opening) :].rstrip().split(",")
                ]
            except UnicodeDecodeError:
                raise source.error(number, DAMAGED_COMMENT) from None
        if line.strip() and not line.startswith("#"):
            break
    return None


def sections(source: Source) -> tuple[Source, list[tuple[str, Source]]]:
    """The transitions of a combined .pexp, and its other parts with the suffix that each has as a file."""
    text, data = source.text, _FIRST_DATA.search(source.text)
    start = data.start() if data else len(text)
    headings = list(_SECTION.finditer(text, start)) if text.find("\n# ", start) >= 0 else []
    cuts = [*(heading.start() for heading in headings), len(text)]
    parts = [
        # Empty lines stand for the text above, so that errors name the right line.
        (_SECTION_SUFFIXES[heading[1] or heading[2]], "\n" * text.count("\n", 0, first) + text[first:end])
        for heading, (first, end) in zip(headings, pairwise(cuts), strict=True)
    ]
    return source._replace(text=text[: cuts[0]]), [
        (suffix, source._replace(text=part)) for suffix, part in parts
    ]


def numbered_words(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(source.lines(), 1):
        if (words := line.split()) and words[0][0] != "#":
            yield number, words


def row_entries(source: Source, line: int, words: list[str], example: str) -> list[tuple[str, str]]:
    """The targets and values after the state in the row form `state value:target[:action] ...`."""
    parts = [word.split(":") for word in words[1:]]
    if not parts or any(len(part) not in (2, 3) for part in parts):
        raise source.error(line, f"expected {example}, not {quoted(' '.join(words))}")
    return [(part[1], part[0]) for part in parts]


def stem_of(path: str | None) -> str | None:
    """What the files beside a .tra are named after."""
    return TRA_SUFFIX.sub("", path) if path and TRA_SUFFIX.search(path) else None


def path_beside(stem: str, suffix: str) -> str | None:
    paths = (stem + ending for ending in (suffix, suffix.upper(), suffix + ".gz"))
    return next((path for path in paths if os.path.exists(path)), None)


def has_rewards(stem: str) -> bool:
    return any(path_beside(stem, suffix) for suffix in REWARD_SUFFIXES)


def numbered_stems(stem: str) -> list[str]:
    """Several rewards are model1.srew, model2.srew and so on, unless those belong to a model1.tra."""
    stems = (f"{stem}{number}" for number in count(1))
    return list(takewhile(lambda each: has_rewards(each) and not path_beside(each, ".tra"), stems))


# Our file beside a .tra. It holds what PRISM's own files cannot, since they allow no comment.


SUFFIX = ".exactprob.json"
_HEADER = {"format": "exactprob names", "format_version": 1}
_LISTS = ("states", "choices", "added_labels", "added_loops")


def side_text(
    stem: str, lists: Mapping[str, list[str]], targets: Iterable[int], files: Mapping[str, str]
) -> str:
    """The checksums tell later whether the moves, and the other files, are still those that we wrote."""
    written = {
        path.removeprefix(stem): _checksum(text.encode(errors="backslashreplace"))
        for path, text in files.items()
    }
    fields = {**_HEADER, **lists, "moves_check": _moves_check(targets), "files": written}
    return "{\n" + ",\n".join(f'  "{key}": {json.dumps(value)}' for key, value in fields.items()) + "\n}\n"


def read_side_file(stem: str) -> dict[str, Any]:
    """Empty if there is none."""
    if not os.path.exists(stem + SUFFIX):
        return {}
    source = load(stem + SUFFIX)
    try:
        fields = json.loads(source.text)
        lists = [fields[key] for key in _LISTS]
        if (
            _HEADER.items() <= fields.items()
            and type(fields["files"]) is dict
            and all(type(each) is list and all(type(item) is str for item in each) for each in lists)
        ):
            return dict(fields)
    except (ValueError, RecursionError, LookupError, TypeError):
        pass
    raise source.error(None, "this exactprob did not write it, or it is damaged; mend it or move it away")


def check_ours(stem: str, files: Mapping[str, str]) -> None:
    """Refuse to replace a file that somebody else wrote or changed."""
    written = read_side_file(stem).get("files", {}).values()
    for path, text in files.items():
        if os.path.isfile(path):
            with file_errors(f"read {printable(path)}"), open(path, "rb") as file:
                old = file.read()
            is_ours = _checksum(old) in written or old.startswith(ADDED_LABELS_COMMENT.encode())
            if not is_ours and old not in (b"", text.encode(errors="backslashreplace")):
                cause = "would be replaced, but is not as exactprob wrote it"
                raise InputError(f"{printable(path)} {cause}; delete it, or choose another name")


def check_whole(source: Source, stem: str, side: Mapping[str, Any], targets: Iterable[int]) -> None:
    """Refuse a .tra whose side file was written for other moves, or that has lost its labels or rewards."""
    name = printable(stem + SUFFIX)
    if "moves_check" in side and side["moves_check"] != _moves_check(targets):
        cause = f"the names in {name} were written for other moves; delete that file"
        raise source.error(None, f'{cause}, or only its line "moves_check" if they still hold')
    for suffix in side.get("files", ()):
        if not path_beside(stem, suffix):
            raise source.error(None, f"{printable(stem + suffix)} is missing, though {name} lists it")


def _moves_check(targets: Iterable[int]) -> str:
    return _checksum(" ".join(map(str, targets)).encode())


def _checksum(content: bytes) -> str:
    return f"{zlib.crc32(content):08x}"


# PRISM's rewards: those of states in a .srew, and those of moves in a .trew.


ChoiceNumbers: TypeAlias = dict[int, dict[int, int]]  # the draft's choice, by state and the file's number
RewardFiles: TypeAlias = dict[str, dict[str, Source]]  # by the reward's number, if it has one, and suffix
RewardLines: TypeAlias = list[tuple[int, list[str]]]

_REWARD_NAME = re.compile(r'^#\s*Reward structure:?\s*"([^"\n]+)"', re.MULTILINE)


class _MoveReward(NamedTuple):
    line: int
    choice: int
    target: str
    amount: str


def rewards_beside(stem: str) -> RewardFiles:
    stems = [stem] if has_rewards(stem) else numbered_stems(stem)
    return {
        each.removeprefix(stem): {
            suffix: load(path) for suffix in REWARD_SUFFIXES if (path := path_beside(each, suffix))
        }
        for each in stems
    }


def rewards_within(sections: list[tuple[str, Source]]) -> RewardFiles:
    """Sections of one name belong together, and nameless ones pair up in order."""
    groups: dict[tuple[str, int], dict[str, Source]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for suffix, section in sections:
        if suffix in REWARD_SUFFIXES:
            name = found[1] if (found := _REWARD_NAME.search(section.text)) else ""
            seen[name, suffix] += 1
            groups.setdefault((name, seen[name, suffix]), {})[suffix] = section
    return {str(number) if len(groups) > 1 else "": files for number, files in enumerate(groups.values(), 1)}


def read_rewards(draft: Draft, rewards: RewardFiles, choices: ChoiceNumbers | None, has_counts: bool) -> None:
    """`choices` is None for a chain."""
    for number, files in rewards.items():
        names = {
            suffix: name[1] for suffix, file in files.items() if (name := _REWARD_NAME.search(file.text))
        }
        default = DEFAULT_REWARD + number
        if number:
            default = next(iter(names.values()), default)
            if default in draft.rewards:
                raise next(iter(files.values())).error(None, f"two rewards are named {quoted(default)}")
        for suffix, source in files.items():
            reward = draft.rewards.setdefault(names.get(suffix, default), RewardDraft())
            lines = list(numbered_words(source))
            if suffix == ".srew":
                _pay_states(draft, source, _below_counts(draft, source, lines, has_counts, (2,)), reward)
            else:
                lines = _below_counts(draft, source, lines, has_counts, (2,) if choices is None else (2, 3))
                _pay_moves(draft, source, _move_rewards(draft, source, lines, choices), reward)


def _below_counts(
    draft: Draft, source: Source, lines: RewardLines, has_counts: bool, sizes: tuple[int, ...]
) -> RewardLines:
    if not has_counts or not lines:
        return lines
    (line, header), *rest = lines
    if len(header) not in sizes:
        raise source.error(line, f"expected the counts of states and rewards, not {quoted(' '.join(header))}")
    states, *_, count = (read_count(source, line, word, "a count") for word in header)
    if states != len(draft.names):
        raise source.error(
            line, f"the header says {amount_of(states, 'state')}, but the chain has {len(draft.names):,}"
        )
    found = sum(sum(":" in word for word in words) if _is_row(words) else 1 for _, words in rest)
    check_count(source, line, count, found, "reward")
    return rest


def _is_row(words: list[str]) -> bool:
    return len(words) == 1 or ":" in words[1]


def _pay_states(draft: Draft, source: Source, lines: RewardLines, reward: RewardDraft) -> None:
    first_lines: dict[int, int] = {}
    for line, words in lines:
        if len(words) != 2:
            raise source.error(line, f"expected STATE REWARD, not {quoted(' '.join(words))}")
        state = read_state(draft, source, line, words[0])
        if first_lines.setdefault(state, line) != line:
            raise source.error(line, f"line {first_lines[state]} already has a reward for {state}")
        reward.by_state[state] = draft.amount(words[1], state, line, source)


def _move_rewards(
    draft: Draft, source: Source, lines: RewardLines, choices: ChoiceNumbers | None
) -> Iterator[_MoveReward]:
    form = "FROM TO REWARD" if choices is None else "FROM CHOICE TO REWARD"
    row_counts = Counter(words[0] for _, words in lines)
    rows_seen: Counter[int] = Counter()
    for line, words in lines:
        choice = state = read_state(draft, source, line, words[0])
        if _is_row(words):
            if len(words) > 2 and ":" not in words[-1]:
                words = words[:-1]  # the action
            entries = row_entries(source, line, words, form) if len(words) > 1 else []
            if choices is not None:
                own = list(choices.get(state, {}).values())
                has_all = row_counts[words[0]] == len(own)
                choice = own[rows_seen[state]] if has_all else _only_fit(draft, source, line, own, entries)
                rows_seen[state] += 1
        elif len(words) == len(form.split()):
            entries = [(words[-2], words[-1])]
            if choices is not None:
                position = read_count(source, line, words[1], "the number of a choice")
                if position not in choices.get(state, ()):
                    raise source.error(line, f'state "{state}" has no choice {position}')
                choice = choices[state][position]
        else:
            raise source.error(line, f"expected {form}, not {quoted(' '.join(words))}")
        yield from (_MoveReward(line, choice, target, amount) for target, amount in entries)


def _only_fit(
    draft: Draft, source: Source, line: int, choices: list[int], entries: list[tuple[str, str]]
) -> int:
    """The row form does not number choices, so one that is left out makes the others' targets decide."""
    targets = {read_state(draft, source, line, target) for target, _ in entries}
    fitting = [choice for choice in choices if targets <= draft.moves_by_target(choice).keys()]
    if len(fitting) != 1:
        cause = f"this row fits {len(fitting)} choices of its state; export the model with one move a line"
        raise source.error(line, cause)
    return fitting[0]


def _pay_moves(draft: Draft, source: Source, entries: Iterator[_MoveReward], reward: RewardDraft) -> None:
    """Two actions to one state are two lines of the .tra, and their rewards pay those lines in order."""
    unpaid: dict[int, dict[int, list[int]]] = {}
    last_lines: dict[tuple[int, int], int] = {}
    for line, choice, word, amount in entries:
        state, target = draft.state_of(choice), read_state(draft, source, line, word)
        if choice not in unpaid:
            unpaid[choice] = draft.moves_by_target(choice)
        if target not in unpaid[choice]:
            raise source.error(line, draft.unpayable(choice, target))
        if not unpaid[choice][target]:
            raise source.error(
                line, f"line {last_lines[choice, target]} already has a reward for {state} {target}"
            )
        last_lines[choice, target] = line
        reward.by_move[unpaid[choice][target].pop(0)] = draft.amount(amount, state, line, source)
    for (choice, target), line in last_lines.items():
        if unpaid[choice][target]:  # PRISM leaves out a reward of 0, so it is not known which line is meant
            move = f"{draft.state_of(choice)} {target}"
            raise source.error(line, f"the .tra repeats the move {move}; give each a reward, if only 0")


_TITLE = re.compile(r"\s*#\s*Transitions\s*\((\w+)\)")
_MODEL_TYPES = ("dtmc", "ctmc", "mdp", "ctmdp", "ma", "pomdp")
_DECLARED_LABEL = re.compile(r'([0-9]+)="([^"]*)"')

Lines: TypeAlias = Iterator[tuple[int, list[str]]]


def is_prism(source: Source) -> bool:
    """A table with spaces between its cells has as many in its first row as in its second."""
    if _TITLE.match(source.text):
        return True
    first, second, *_ = [words for _, words in islice(numbered_words(source), 2)] + [[], []]
    if len(first) == 1:
        return first[0].lower() in _MODEL_TYPES
    if len(first) not in (2, 3) or not all(map(is_count, first)):
        return False
    is_longer = len(second) > len(first) or any(":" in word for word in second)
    return stem_of(source.path) is not None or (is_longer and not (len(first) == 3 and first[2] == "1"))


def read_prism(source: Source, options: ReadOptions) -> Draft:
    source, parts = sections(source)
    draft = Draft(source, options)
    if title := _TITLE.match(source.text):
        is_mdp(source, source.text.count("\n", 0, title.end()) + 1, title[1])
    lines = numbered_words(source)
    line, header = next(lines, (1, []))
    has_counts = len(header) != 1
    choices = (_read_counted if has_counts else _read_uncounted)(draft, line, header, lines)
    side: dict[str, Any] = {}
    if parts:
        for suffix, part in parts:
            if suffix == ".lab":
                _read_labels(draft, part)
        read_rewards(draft, rewards_within(parts), choices, has_counts)
    elif (stem := stem_of(source.path)) is not None:
        side = read_side_file(stem)
        check_whole(source, stem, side, draft.targets)
        if labels := path_beside(stem, ".lab"):
            _read_labels(draft, load(labels))
        read_rewards(draft, rewards_beside(stem), choices, has_counts)
    _restore(draft, side)
    return draft


def _read_counted(draft: Draft, line: int, header: list[str], lines: Lines) -> ChoiceNumbers | None:
    source = draft.source
    if len(header) not in (2, 3):
        raise source.error(
            line, f"expected the counts of states and transitions, not {quoted(' '.join(header))}"
        )
    states, *stated_choices, moves = (read_count(source, line, word, "a count") for word in header)
    draft.check_size(states, moves)
    draft.add_numbered_states(states)
    choices = _read_choices(draft, lines) if stated_choices else _read_moves(draft, lines)
    check_count(source, line, moves, len(draft.targets), "transition")
    for stated in stated_choices:
        check_count(source, line, stated, len(draft.choice_names), "choice")
    return choices


def _read_uncounted(draft: Draft, line: int, header: list[str], lines: Lines) -> ChoiceNumbers | None:
    source = draft.source
    has_choices = is_mdp(source, line, header[0])
    rows = islice(numbered_words(source), 1, None)
    ends = (word for _, words in rows for word in (words[:3:2] if has_choices else words[:2]))
    draft.add_numbered_states(max(map(int, filter(is_count, ends)), default=-1) + 1)
    choices = _read_choices(draft, lines) if has_choices else _read_moves(draft, lines)
    # With no counts, this is the only sign of a lost end.
    if idle := set(range(len(draft.names))).difference(map(draft.state_of, draft.run_choices)):
        cause = "has no moves; is the file truncated? An ending moves to itself"
        raise source.error(None, f'state "{min(idle)}" {cause}')
    return choices


def _read_moves(draft: Draft, lines: Lines) -> ChoiceNumbers | None:
    """`state target chance [action]`, or the row form. A chain has no choices to number."""
    source = draft.source
    for line, words in lines:
        state = read_state(draft, source, line, words[0])
        if len(words) in (3, 4) and ":" not in words[1]:
            if len(words) == 4 and not _is_action(words[3]):
                cause = "has a fourth number, as in an MDP, but the header is a chain's"
                raise source.error(line, f"{quoted(' '.join(words))} {cause}")
            moves = [(words[1], words[2])]
        else:
            moves = row_entries(source, line, words, "a move like 0 1 0.5")
        for target, chance in moves:
            draft.add_move(state, read_state(draft, source, line, target), chance, line)
    return None


def _read_choices(draft: Draft, lines: Lines) -> ChoiceNumbers:
    """`state choice target chance [action]`, or the row form, in which each line is a choice."""
    source = draft.source
    choices: ChoiceNumbers = {}
    for line, words in lines:
        state = read_state(draft, source, line, words[0])
        numbers = choices.setdefault(state, {})
        if len(words) in (4, 5) and ":" not in words[1]:
            position = read_count(source, line, words[1], "the number of a choice")
            moves, action = [(words[2], words[3])], "".join(words[4:])
        else:
            action = words.pop() if len(words) > 2 and ":" in words[1] and _is_action(words[-1]) else ""
            position, moves = len(numbers), row_entries(source, line, words, "a move like 0 0 1 0.5")
        if position not in numbers:
            numbers[position] = draft.add_choice(state, action)
        for target, chance in moves:
            draft.add_move(numbers[position], read_state(draft, source, line, target), chance, line)
    return choices


def _is_action(word: str) -> bool:
    return (word[0].isalpha() or word[0] == "_") and ":" not in word


def _read_labels(draft: Draft, source: Source) -> None:
    lines = numbered_words(source)
    if "#DECLARATION" in source.text:
        declaration, end, _ = source.text.partition("#END")
        if not end:
            raise source.error(None, "#DECLARATION has no #END; is the file truncated?")
        last = declaration.count("\n") + 1
        names = {name: name for name in declaration.partition("#DECLARATION")[2].split()}
        lines = ((line, words) for line, words in lines if line > last)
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
    draft.starts = draft.labels.get(START_LABEL, [])
    for added in listed_names(source, ADDED_LABELS_COMMENT) or ():
        draft.labels.pop(added, None)


def _restore(draft: Draft, side: dict[str, Any]) -> None:
    source = draft.source
    states = side.get("states") or listed_names(source, NAMES_COMMENT)
    choices = side.get("choices") or listed_names(source, CHOICES_COMMENT)
    for added in side.get("added_labels", ()):
        if draft.labels.pop(added, None) is None:
            raise source.error(None, f"the {SUFFIX} beside it lists {quoted(added)}, which is no label")
    drop_added_loops(draft, side.get("added_loops", []))
    if (states and not len(states) == len(set(states)) == len(draft.names)) or (
        choices and len(choices) != len(draft.choice_names)
    ):
        place = f"the {SUFFIX} beside it" if side else "exactprob's comments"
        raise source.error(None, f"the names in {place} do not fit the model; mend or delete them")
    if states:
        draft.rename(normal_names(states))
    draft.choice_names = choices or draft.choice_names
