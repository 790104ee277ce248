"""PRISM's rewards: those of states in a .srew, and those of moves in a .trew."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from exactprob.errors import quoted
from exactprob.formats.drafts.draft import DEFAULT_REWARD, Draft, RewardDraft
from exactprob.formats.model_checkers import check_count, read_count, read_state
from exactprob.formats.plurals import amount_of
from exactprob.formats.prism.words import (
    REWARD_SUFFIXES,
    has_rewards,
    numbered_stems,
    numbered_words,
    path_beside,
    row_entries,
)
from exactprob.formats.sources import Source, load

ChoiceNumbers: TypeAlias = dict[int, dict[int, int]]  # the draft's choice, by state and the file's number
RewardFiles: TypeAlias = dict[str, dict[str, Source]]  # by the reward's number, if it has one, and suffix
Lines: TypeAlias = list[tuple[int, list[str]]]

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
    draft: Draft, source: Source, lines: Lines, has_counts: bool, sizes: tuple[int, ...]
) -> Lines:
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


def _pay_states(draft: Draft, source: Source, lines: Lines, reward: RewardDraft) -> None:
    first_lines: dict[int, int] = {}
    for line, words in lines:
        if len(words) != 2:
            raise source.error(line, f"expected STATE REWARD, not {quoted(' '.join(words))}")
        state = read_state(draft, source, line, words[0])
        if first_lines.setdefault(state, line) != line:
            raise source.error(line, f"line {first_lines[state]} already has a reward for {state}")
        reward.by_state[state] = draft.amount(words[1], state, line, source)


def _move_rewards(
    draft: Draft, source: Source, lines: Lines, choices: ChoiceNumbers | None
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
