"""Reading a DTMC or an MDP from PRISM's explicit files, or from Storm's variant of them."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import START_LABEL, Draft
from exactprob.formats.model_checkers import (
    check_count,
    drop_added_loops,
    is_count,
    is_mdp,
    normal_names,
    read_count,
    read_state,
)
from exactprob.formats.prism.reward_reader import ChoiceNumbers, read_rewards, rewards_beside, rewards_within
from exactprob.formats.prism.side_file import SUFFIX, check_whole, read_side_file
from exactprob.formats.prism.words import (
    ADDED_LABELS_COMMENT,
    CHOICES_COMMENT,
    NAMES_COMMENT,
    listed_names,
    numbered_words,
    path_beside,
    row_entries,
    sections,
    stem_of,
)
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source, load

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
