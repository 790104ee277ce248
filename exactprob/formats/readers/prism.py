"""PRISM's explicit files and Storm's variant of them: a .tra with the .lab, .srew and .trew beside it."""

import os
import re
from collections.abc import Iterator
from itertools import islice

from exactprob.errors import InputError, quoted
from exactprob.formats.readers.counts import (
    check_count,
    check_model_type,
    is_count,
    no_such_state,
    read_count,
)
from exactprob.formats.readers.draft import DEFAULT_REWARD, START_LABEL, Draft, RewardDraft
from exactprob.formats.sources import Source, load

_LINE = re.compile(r".*\n")
_TITLE = re.compile(r"\s*#\s*Transitions\s*\((\w+)\)")
_MODEL_TYPES = ("dtmc", "ctmc", "mdp", "ctmdp", "ma", "pomdp")
_SUFFIX = re.compile(r"\.tra(\.gz)?$", re.IGNORECASE)
_DECLARED_LABEL = re.compile(r'([0-9]+)="([^"]*)"')
_REWARD_NAME = re.compile(r'^#\s*Reward structure:?\s*"([^"\n]+)"', re.MULTILINE)


def is_prism(source: Source) -> bool:
    """A table with spaces between its cells has as many in its first row as in its second."""
    if _TITLE.match(source.text):
        return True
    first, second, *_ = [words for _, words in islice(_lines(source), 2)] + [[], []]
    if len(first) == 1:
        return first[0].lower() in _MODEL_TYPES
    if len(first) not in (2, 3) or not all(map(is_count, first)):
        return False
    is_longer = len(second) > len(first) or any(":" in word for word in second)
    return bool(_SUFFIX.search(source.path or "")) or (
        is_longer and not (len(first) == 3 and first[2] == "1")
    )


def read_prism(source: Source, max_states: int) -> Draft:
    draft = Draft(source, max_states)
    if title := _TITLE.match(source.text):
        check_model_type(source, source.text.count("\n", 0, title.end()) + 1, title[1])
    lines = _lines(source)
    line, header = next(lines, (1, []))
    has_counts = len(header) != 1
    if has_counts:
        _read_counted_moves(draft, line, header, lines)
    else:
        check_model_type(source, line, header[0])
        _read_uncounted_moves(draft, lines)
    if labels := _beside(source, ".lab"):
        _read_labels(draft, labels)
    if rewards := _beside(source, ".srew"):
        _read_state_rewards(draft, rewards, has_counts)
    if rewards := _beside(source, ".trew"):
        _read_move_rewards(draft, rewards, has_counts)
    draft.starts = draft.labels.get(START_LABEL, [])
    return draft


def _lines(source: Source) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(_LINE.finditer(source.text), 1):
        if (words := line[0].split()) and not words[0].startswith("#"):
            yield number, words


def _beside(source: Source, suffix: str) -> Source | None:
    if source.path is None or not _SUFFIX.search(source.path):
        return None
    stem = _SUFFIX.sub("", source.path)
    paths = (stem + ending for ending in (suffix, suffix.upper(), suffix + ".gz"))
    return next((load(path) for path in paths if os.path.exists(path) and os.path.getsize(path)), None)


def _state(draft: Draft, source: Source, line: int, word: str) -> int:
    if word not in draft.numbers:
        raise no_such_state(draft, source, line, word)
    return draft.numbers[word]


def _moves(source: Source, line: int, words: list[str]) -> list[tuple[str, str]]:
    """The targets and chances of `i j p [action]`, or of the row form `i p:j[:action] ...`."""
    if len(words) in (3, 4) and ":" not in words[1]:
        if len(words) == 4 and not words[3][0].isalpha() and words[3][0] != "_":
            raise source.error(line, f"{quoted(' '.join(words))} has a fourth number, as in an MDP")
        return [(words[1], words[2])]
    parts = [word.split(":") for word in words[1:]]
    if not parts or any(len(part) not in (2, 3) for part in parts):
        raise source.error(line, f"expected a move like 0 1 0.5, not {quoted(' '.join(words))}")
    return [(part[1], part[0]) for part in parts]


def _read_moves(draft: Draft, lines: Iterator[tuple[int, list[str]]]) -> None:
    source = draft.source
    for line, words in lines:
        state = _state(draft, source, line, words[0])
        for target, chance in _moves(source, line, words):
            draft.add_move(state, _state(draft, source, line, target), chance, line)


def _read_counted_moves(
    draft: Draft, line: int, header: list[str], lines: Iterator[tuple[int, list[str]]]
) -> None:
    source = draft.source
    if len(header) == 3 and all(map(is_count, header)):
        raise source.error(line, "three counts in the header mean an MDP; only a DTMC is read")
    if len(header) != 2:
        raise source.error(
            line, f"expected the counts of states and transitions, not {quoted(' '.join(header))}"
        )
    states, moves = (read_count(source, line, word, "a count") for word in header)
    draft.check_size(states, moves)
    draft.add_numbered_states(states)
    _read_moves(draft, lines)
    check_count(source, line, moves, sum(map(len, draft.targets)), "transitions")


def _read_uncounted_moves(draft: Draft, lines: Iterator[tuple[int, list[str]]]) -> None:
    source = draft.source
    ends = (word for _, words in islice(_lines(source), 1, None) for word in words[:2])
    draft.add_numbered_states(max(map(int, filter(is_count, ends)), default=-1) + 1)
    _read_moves(draft, lines)
    if not all(draft.targets):  # with no counts, this is the only sign of a lost end
        state = draft.targets.index([])
        draft.notes.append(
            f'{source.name}: state "{state}" has no moves and is an ending; is the file truncated?'
        )


def _read_labels(draft: Draft, source: Source) -> None:
    lines = _lines(source)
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
        state = _state(draft, source, line, first)
        for key in keys:
            if key not in names:
                raise source.error(line, f"the label {quoted(key)} is not declared")
            draft.labels[names[key]].append(state)


def _reward_entries(
    draft: Draft, source: Source, has_counts: bool, form: str
) -> dict[tuple[int, ...], tuple[int, str]]:
    """The line and the amount for the states of each entry, which has the words of `form`."""
    lines = list(_lines(source))
    if has_counts and lines:
        line, header = lines.pop(0)
        if len(header) != 2:
            raise source.error(
                line, f"expected the counts of states and rewards, not {quoted(' '.join(header))}"
            )
        states, count = (read_count(source, line, word, "a count") for word in header)
        if states != len(draft.names):
            raise source.error(line, f"the header says {states} states, but the chain has {len(draft.names)}")
        check_count(source, line, count, len(lines), "rewards")
    entries: dict[tuple[int, ...], tuple[int, str]] = {}
    for line, words in lines:
        if len(words) != len(form.split()):
            raise source.error(line, f"expected {form}, not {quoted(' '.join(words))}")
        key = tuple(_state(draft, source, line, word) for word in words[:-1])
        if key in entries:
            raise source.error(
                line, f"line {entries[key][0]} already has a reward for {' '.join(words[:-1])}"
            )
        entries[key] = line, draft.amount(words[-1], key[0], line, source)
    return entries


def _reward_in(draft: Draft, source: Source) -> RewardDraft:
    name = _REWARD_NAME.search(source.text)
    return draft.rewards.setdefault(name[1] if name else DEFAULT_REWARD, RewardDraft())


def _read_state_rewards(draft: Draft, source: Source, has_counts: bool) -> None:
    entries = _reward_entries(draft, source, has_counts, "STATE REWARD")
    _reward_in(draft, source).by_state += [(state, text) for (state,), (_, text) in entries.items()]


def _read_move_rewards(draft: Draft, source: Source, has_counts: bool) -> None:
    amounts: dict[int, dict[int, str]] = {}
    first_lines: dict[int, int] = {}
    for (state, target), (line, text) in _reward_entries(draft, source, has_counts, "FROM TO REWARD").items():
        amounts.setdefault(state, {})[target] = text
        first_lines.setdefault(state, line)
    reward = _reward_in(draft, source)
    for state, paid in amounts.items():
        try:
            draft.pay_moves(reward, state, paid)
        except InputError as error:
            raise source.placed(first_lines[state], error) from None
