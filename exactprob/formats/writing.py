"""Writing a chain or a game as a table, PRISM's files or a Graphviz picture, and choosing the format."""

import csv
import io
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

from gmpy2 import mpz, remove

from exactprob.base.errors import InputError, printable, quoted
from exactprob.formats.cells import name_to_cell
from exactprob.formats.drafts import DEFAULT_REWARD, lookalikes
from exactprob.formats.export import ZERO, Export, distinct_file_names, file_text
from exactprob.formats.prism import (
    REWARD_SUFFIXES,
    SUFFIX,
    check_ours,
    numbered_stems,
    path_beside,
    side_text,
    stem_of,
)
from exactprob.formats.sources import PLAYER_NAMES
from exactprob.model.model import Reward
from exactprob.model.states import state_name
from exactprob.numbers.formulas import Exact, Formula, simplest

# A chain or a game as a Graphviz picture. It is not read back.


_LONGEST_LINE = 2_000  # dot refuses a string of over 16,384 bytes


def dot_text(export: Export) -> str:
    model, rewards = export.model, export.model.rewards.values()
    labels = export.labels_beyond_start()
    lines = ["digraph chain {", "  rankdir=LR;", "  node [shape=ellipse];"]
    for state, name in enumerate(export.names):
        marks = [f"[{label}]" for label in labels if state in model.labels[label]]
        paid = _paid(export, (export.state_reward(reward, state) for reward in rewards))
        outline = ", peripheries=2" if model.is_ending(state) else ""
        if chooser := export.chooser(state):
            marks.append(PLAYER_NAMES[chooser])
            outline += ", shape=box"
        lines.append(f"  s{state} [label={_label([name, *marks, *paid])}{outline}];")
    for position, start in enumerate(model.starts):
        lines.append(f"  start{position} [shape=point];")
        for state, chance in start.items():
            drawn = f" [label={_label([export.text(chance)])}]" if len(start) > 1 else ""
            lines.append(f"  start{position} -> s{state}{drawn};")
    for state in range(len(export.names)):
        lines += _arrows(export, state)
    return "\n".join([*lines, "}", ""])


def _arrows(export: Export, state: int) -> Iterator[str]:
    """A choice is a dot, with a dashed arrow to it."""
    rewards = export.model.rewards.values()
    for choice, name in export.choices(state):
        origin = f"s{state}"
        own = _paid(export, (reward.by_choice.get(choice) for reward in rewards))
        if name is not None:
            origin = f"c{choice}"
            yield f"  {origin} [shape=point];"
            yield f"  s{state} -> {origin} [label={_label([name, *own])}, style=dashed];"
            own = []
        for target, text in export.moves(choice):
            paid = _paid(export, (reward.by_move.get((choice, target)) for reward in rewards))
            for called, reward in export.model.rewards.items():
                for chance, amount in reward.lotteries.get((choice, target), ()):
                    paid.append(f"({called}: {export.text(amount)} with {export.text(chance)})")
            yield f"  {origin} -> s{target} [label={_label([text, *own, *paid])}];"


def _paid(export: Export, amounts: Iterable[Exact | None]) -> list[str]:
    named = zip(export.model.rewards, amounts, strict=True)
    return [f"{name}: {export.text(amount)}" for name, amount in named if amount]


def _label(lines: Iterable[str]) -> str:
    """Graphviz gives backslashes and ampersands a meaning inside quotes."""
    shown = (
        line if len(line) <= _LONGEST_LINE else f"{line[:40]}... ({len(line):,} characters)" for line in lines
    )
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in shown
    )
    return '"' + "\\n".join(escaped) + '"'


# Writing a table with one move in each row.


def edge_list_text(export: Export, delimiter: str) -> str:
    start, *other_starts = export.start_states("a table")
    if other_starts:
        export.losses.append(
            f"a table has one start, so {quoted(export.names[start])} is kept and {len(other_starts):,} "
            "left out"
        )
    model = export.model
    if model.start_refusal:
        export.note_unnamed_start("a table")
    elif not (model.is_start_assumed or model.is_explored or other_starts) and export.is_start_refused(
        replace(model, is_start_assumed=True)
    ):
        first = quoted(export.names[start])
        export.losses.append(f"a table names no start, and {first} would not be taken for one")
    export.note_common_losses("a table")
    export.leave_out_labels("a table holds no labels", export.labels_beyond_start())
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(_rows(export, start))
    return text.getvalue()


def _rows(export: Export, start: int) -> Iterator[list[str]]:
    model, reward = export.model, _one_reward(export)
    cells = [name_to_cell(name) for name in export.names]
    # An ending needs a row if it is the start, is never entered, or would pass for a misspelling.
    # That row is a loop, which is marked as done so that it is not played.
    implied = set(model.targets).difference([start], dict(lookalikes(export.names, export.idle_states)))
    looped = set(export.idle_states) - implied
    # An ending NAME (done) is written as it was read, unless a row must name it.
    done = {ending: state for state, ending in model.done_endings.items() if ending != start}
    has_done = bool(done or looped)
    turn = ["player", "choice"] if export.is_game else []
    yield ["from", *turn, "to", "probability", *[DEFAULT_REWARD] * bool(reward), *["done"] * has_done]
    # The first row names the start.
    for state in (start, *range(start), *range(start + 1, len(cells))):
        for choice, name in export.choices(state):
            if export.is_game:
                turn = ["", ""] if name is None else [PLAYER_NAMES[export.chooser(state)], name_to_cell(name)]
            moves = _paid_moves(export, reward, state, choice) if reward else export.moves(choice)
            for target, *numbers in moves:
                mark = [str(target in done)] if has_done else []
                yield [cells[state], *turn, cells[done.get(target, target)], *numbers, *mark]
            if state in looped:
                yield [cells[state], *turn, cells[state], "1", *["0"] * bool(reward), "True"]


def _paid_moves(export: Export, reward: Reward, state: int, choice: int) -> Iterator[tuple[int, str, str]]:
    """The target, chance and reward of each row. A move has a row for each amount that it may pay."""
    shared = export.state_reward(reward, state) + reward.by_choice.get(choice, ZERO)
    for (target, text), (_, chance) in zip(export.moves(choice), export.model.moves(choice), strict=True):
        lottery = reward.lottery(choice, target)
        for share, amount in lottery:
            part = text if len(lottery) == 1 else export.text(simplest(chance * share))
            yield target, part, export.text(simplest(shared + amount))


def _one_reward(export: Export) -> Reward | None:
    rewards = export.model.rewards
    kept = next(iter(rewards)) if len(rewards) == 1 else export.default_reward or DEFAULT_REWARD
    export.leave_out("a table holds only one reward", [name for name in rewards if name != kept])
    if kept != DEFAULT_REWARD:
        export.notes.append(f'the reward {quoted(kept)} becomes the column "{DEFAULT_REWARD}"')
    return rewards.get(kept)


# A strategy (a policy) as a table.


def strategy_csv(strategy: Mapping[Any, Hashable], has_steps_left: bool = False) -> str:
    """The columns `state,choice`, with names that a spreadsheet leaves as they are.

    With `has_steps_left`, the keys are pairs (state, steps_left), and the second gets a column.
    """
    keys = list(strategy) if has_steps_left else [(state,) for state in strategy]
    states = list(dict.fromkeys(key[0] for key in keys))
    cells = dict(zip(states, map(name_to_cell, distinct_file_names(states)), strict=True))
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["state", *["steps_left"] * has_steps_left, "choice"])
    for (state, *steps_left), choice in zip(keys, strategy.values(), strict=True):
        table.writerow([cells[state], *steps_left, name_to_cell(state_name(choice))])
    return text.getvalue()


# Writing a chain, or a game of one player, as PRISM's explicit files.


_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_WORD = re.compile(r"\w+", re.ASCII)
# PRISM refuses its keywords as the name of an action or a reward.
_KEYWORD = re.compile(
    "[ACEFGISUWX]|[PR]|[PR]?(min|max){1,2}|true|false|bool|int|double|const|clock|formula|filter|func|global|"
    "label|of|observable|prob|rate|ctmc|dtmc|mdp|pomdp|popta|pta|nondeterministic|probabilistic|stochastic|"
    "(end)?(init|invariant|module|observables|rewards|system)"
)
_MOST_PLACES = 8  # a longer decimal would look rounded


def tra_text(export: Export) -> str:
    export.check_one_player("PRISM")
    export.spell_with(_prism_text)
    moves = []
    for state, position, choice, name in _choices(export):
        action = f" {name}" if name and _is_free_name(name) else ""
        for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
            moves.append(f"{position} {target} {chance}{action}")
    return _lines([_counts(export, len(moves)), *moves])


def files_beside(export: Export, path: str) -> dict[str, str]:
    """The text of each file of labels, rewards or names, by its path."""
    model = export.model
    export.note_checkers_losses("PRISM")
    choices = [name or "" for *_, name in _choices(export)]
    odd_choices = [name for name in choices if name and not _is_free_name(name)]
    states = export.names if export.has_names() else []
    if (stem := stem_of(path)) is None:
        if export.start_states("PRISM") != [0]:
            raise InputError(
                "PRISM keeps the start in a file beside the .tra, so write to a path ending in .tra"
            )
        why = "names, labels and rewards need a path ending in .tra"
        export.leave_out(why, [*export.labels_beyond_start(), *model.rewards, *states, *odd_choices])
        return {}
    labels = export.labels_for("PRISM", _IDENTIFIER.fullmatch)
    files = {stem + ".lab": _labels_text(labels)}
    for number, (word, name) in enumerate(export.reward_words("PRISM", _reward_word).items(), 1):
        own_stem = f"{stem}{number}" if len(model.rewards) > 1 else stem
        if own_stem != stem and (other := path_beside(own_stem, ".tra")):
            raise InputError(f"a reward's file would pass for one of {printable(other)}; choose another name")
        if export.is_game:
            export.note_means("an MDP of PRISM", name)
        texts = _reward_texts(export, word, model.rewards[name])
        files |= {own_stem + suffix: text for suffix, text in texts}
    stems = [stem, *numbered_stems(stem)] if len(model.rewards) != 1 else [stem]
    for old in (path_beside(each, suffix) for each in stems for suffix in REWARD_SUFFIXES):
        if old and old not in files:
            raise InputError(
                f"{printable(old)} would be read with the new model; delete it, or choose another name"
            )
    check_ours(stem, files)
    lists = {
        "states": states,
        "choices": choices if odd_choices else [],
        "added_labels": [label for label in labels if label not in model.labels],
        "added_loops": list(map(str, export.idle_states)),
    }
    rows = (sorted(model.successors(choice)) or [state] for state, _, choice, _ in _choices(export))
    return files | {stem + SUFFIX: side_text(stem, lists, chain.from_iterable(rows), files)}


def _reward_word(name: str) -> str:
    """PRISM passes over an odd name, but refuses a word that is no identifier."""
    word = printable(name).replace('"', "'") or "_"
    return "_" + word if _WORD.fullmatch(word) and not _is_free_name(word) else word


def _is_free_name(name: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(name)) and not _KEYWORD.fullmatch(name)


def _prism_text(value: Exact) -> str:
    """A short decimal where that is exact, since every version of PRISM reads those."""
    if isinstance(value, Formula):
        return file_text(value).replace(" ", "")
    places = max(remove(value.denominator, 2)[1], remove(value.denominator, 5)[1])
    if not 0 < places <= _MOST_PLACES or 10**places % value.denominator:
        return file_text(value)
    digits = str(mpz(abs(value) * 10**places)).zfill(places + 1)
    return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}"


def _choices(export: Export) -> Iterator[tuple[int, str, int, str | None]]:
    """The state, the start of the choice's lines, the choice and its name."""
    for state in range(len(export.names)):
        for position, (choice, name) in enumerate(export.choices(state)):
            yield state, f"{state} {position}" if export.is_game else str(state), choice, name


def _counts(export: Export, entries: int) -> str:
    choices = f" {len(export.model.first_move) - 1}" if export.is_game else ""
    return f"{len(export.names)}{choices} {entries}"


def _labels_text(labels: Mapping[str, Iterable[int]]) -> str:
    marks: dict[int, list[str]] = {}
    for number, states in enumerate(labels.values()):
        for state in states:
            marks.setdefault(state, []).append(str(number))
    return _lines(
        [
            " ".join(f'{number}="{label}"' for number, label in enumerate(labels)),
            *(f"{state}: {' '.join(marks[state])}" for state in sorted(marks)),
        ]
    )


def _reward_texts(export: Export, name: str, reward: Reward) -> Iterator[tuple[str, str]]:
    """An added loop must earn nothing."""
    idle, title = set(export.idle_states), f'# Reward structure "{name}"'
    moving = (state for state in range(len(export.names)) if state not in idle)
    states = [
        f"{state} {export.text(paid)}" for state in moving if (paid := export.state_reward(reward, state))
    ]
    moves = [
        f"{position} {target} {export.text(paid)}"
        for state, position, choice, _ in _choices(export)
        for target, paid in _move_rewards(export, reward, choice)
        if paid
    ]
    yield ".srew", _lines([title, "# State rewards", f"{len(export.names)} {len(states)}", *states])
    yield ".trew", _lines([title, "# Transition rewards", _counts(export, len(moves)), *moves])


def _move_rewards(export: Export, reward: Reward, choice: int) -> list[tuple[int, Exact]]:
    """In an MDP, PRISM has one reward for a choice, and expects it on each of the choice's moves."""
    targets = sorted(export.model.successors(choice))
    if export.is_game:
        return list(zip(targets, repeat(export.mean_reward(reward, choice))))
    own = reward.by_choice.get(choice, ZERO)
    return [(target, simplest(own + reward.by_move.get((choice, target), ZERO))) for target in targets]


def _lines(lines: list[str]) -> str:
    return "\n".join([*lines, ""])
