"""What every writer needs of a model, and the writers of JSON, tables and Graphviz pictures."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import count, product
from math import prod
from typing import Any

from gmpy2 import mpq

from exactprob.base.errors import InputError, printable, quoted
from exactprob.formats.cells import DATE, name_to_cell
from exactprob.formats.drafts import DEFAULT_REWARD, START_LABEL, is_placeholder, lookalikes
from exactprob.formats.sources import PLAYER_NAMES, normal
from exactprob.model.model import MAXIMIZER, MINIMIZER, Model, Reward
from exactprob.model.states import state_name
from exactprob.numbers.formulas import Exact, Formula, exact_text, simplest
from exactprob.numbers.parsing import is_name

_Repeats = dict[tuple[int, int], list[tuple[str, dict[str, Exact]]]]  # each chance and amounts of a move
ZERO = mpq(0)
CHAIN_VERSION, GAME_VERSION, FULL_VERSION = 1, 2, 3  # of JSON: 2 adds choices, and 3 repeated and done moves
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_MOST_NAME_LABELS = 1_000  # Storm keeps a bit for every pair of a label and a state
_DOT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})  # these have a meaning inside quotes
_LONGEST_LINE = 2_000  # dot refuses a string of over 16,384 bytes


class Export:
    """A model on its way to `path`, in the format that messages call `title`.

    A writer returns the file's text, and puts that of any other file in `beside`. It adds to `losses` what
    could change an answer, and to `notes` the rest. `lacks_start` tells whether questions need a start named.
    """

    def __init__(self, model: Model, path: str, title: str, lacks_start: Callable[[Model], object]) -> None:
        own, rewards = model.default_reward, model.rewards
        self.default_reward = next((name for name in rewards if rewards[name] == own), None)
        if own is not None and self.default_reward is None:  # what a play was solved with
            self.default_reward = _distinct_names([*rewards, DEFAULT_REWARD])[-1]
            model = replace(model, rewards={**rewards, self.default_reward: own})
        self.model, self.path, self.title, self.lacks_start = model, path, title, lacks_start
        self.is_game = any(model.choosers)
        self.beside: dict[str, str] = {}
        self.notes: list[str] = []
        unsettled = ("horizon" if option == "within" else option for option in model.unsettled)
        self.losses = [f"the {what} that the input mentions is not written" for what in unsettled]
        if model.reward_refusal:
            self.losses.append("the play's total is infinite, but a file's total would stop at any ending")
        self.names = self._distinct("states", model.states)
        self.starts = [state for start in model.starts for state in start]
        plain = START_LABEL, frozenset(self.starts)
        self.labels = {name: states for name, states in model.labels.items() if (name, states) != plain}
        # Model checkers need a loop at an ending without moves, which reading takes out again.
        self.idle_states = [state for state in sorted(model.endings) if not model.has_moves(state)]
        self.spell_with(file_text)

    def spell_with(self, spelling: Callable[[Exact], str]) -> None:
        self.text = cache(spelling)
        self._chances = list(map(spelling, self.model.chances))

    def player(self, state: int) -> str | None:
        return PLAYER_NAMES.get(self.model.choosers[state]) if self.is_game else None

    def choices(self, state: int) -> Iterable[tuple[int, str | None]]:
        """Each choice of the state with its name, which is None where nobody chooses."""
        choices = self.model.choices(state)
        if not self.player(state):
            return ((choices.start, None),)
        names = self._distinct("choices", self.model.choice_names[choices.start : choices.stop])
        return zip(choices, names, strict=True)

    def moves(self, choice: int) -> Iterator[tuple[int, str]]:
        first, end = self.model.first_move[choice : choice + 2]
        chances = map(self._chances.__getitem__, self.model.chance_ids[first:end])
        return zip(self.model.targets[first:end], chances, strict=True)

    def state_reward(self, reward: Reward, state: int) -> Exact:
        amount = reward.by_state.get(state, ZERO)
        return simplest(amount + reward.each_step) if reward.each_step else amount

    def parts(self, choice: int, rewards: Collection[Reward]) -> Iterator[tuple[int, str, list[Exact]]]:
        """The target, chance and rewards of each move. One that may pay several stands once for each."""
        for (target, text), (_, whole) in zip(self.moves(choice), self.model.moves(choice), strict=True):
            draws = list(product(*(reward.lottery(choice, target) for reward in rewards)))
            for drawn in draws:
                if len(draws) > 1:
                    text = self.text(simplest(prod((share for share, _ in drawn), start=whole)))
                yield target, text, [amount for _, amount in drawn]

    def has_names(self) -> bool:
        return any(name != str(state) for state, name in enumerate(self.names))

    def lose(self, cause: str) -> None:
        self.losses.append(f"{self.title} {cause}")

    def lose_what_only_json_holds(self, lacks_start: object) -> None:
        model = self.model
        if any(len(start) > 1 for start in model.starts):
            raise InputError(f"{self.title} cannot hold a start that is drawn by chance; write JSON instead")
        if model.discount not in (None, 1):
            self.lose("holds no discount")
        if paid := [at for at in self.idle_states if any(at in it.by_state for it in model.rewards.values())]:
            self.lose(f"holds no reward of the ending {quoted(self.names[paid[0]])}")
        if lacks_start:
            first = f"{self.title} would start in {quoted(self.names[self.starts[0]])}"
            self.losses.append(f"no start is named (--start or start=), and {first}")

    def lose_rewards_of_moves(self, subject: str) -> None:
        """For a format with one reward for each choice."""
        successors = self.model.successors
        for name, reward in self.model.rewards.items():
            paid = {choice for choice, _ in reward.by_move}
            if any(len({reward.by_move.get((each, to)) for to in successors(each)}) > 1 for each in paid):
                self.losses.append(
                    f"{subject} has no rewards for single moves, so {quoted(name)} would pay their mean in "
                    f"each {'choice' if self.is_game else 'state'}, which keeps expected rewards, "
                    "but not those given a target, nor a score's distribution"
                )

    def leave_out(self, why: str, contents: Mapping[str, object]) -> None:
        """PRISM declares `deadlock` even if no state has it, and nothing is lost with an empty label."""
        if names := sorted(contents, key=lambda name: not contents[name]):
            shown = ", ".join(map(quoted, names[:5])) + (", ..." if len(names) > 5 else "")
            message = f"{why}, so {shown} {'is' if len(names) == 1 else 'are'} left out"
            (self.losses if any(contents.values()) else self.notes).append(message)

    def _distinct(self, what: str, values: Sequence[Hashable]) -> list[str]:
        names, opening = _distinct_names(values), f"different {what} have the same text"
        renamed = [pair for pair in zip(values, names, strict=True) if state_name(pair[0]) != pair[1]]
        if renamed and not any(note.startswith(opening) for note in self.notes):
            value, name = renamed[0]
            more = f", and {len(renamed) - 1:,} more likewise" if len(renamed) > 1 else ""
            self.notes.append(f"{opening}, so the {type(value).__name__} is written as {quoted(name)}{more}")
        return names


class ForChecker:
    """The labels and rewards as a model checker can hold them, and what our reader takes out again."""

    def __init__(self, export: Export, is_label: Callable[[str], Any], as_word: Callable[[str], str]) -> None:
        model, names = export.model, export.names
        if MAXIMIZER in model.choosers and MINIMIZER in model.choosers:
            raise InputError(f"{export.title} cannot hold a game of two players; write JSON instead")
        export.lose_what_only_json_holds(export.lacks_start(model))
        if model.done_endings:
            done, ending = (quoted(names[each]) for each in next(iter(model.done_endings.items())))
            export.lose(f"cannot mark a move as done, so the target {done} would not mean {ending} too")
        own = export.labels
        kept = {name: own[name] for name in own if own[name] and name != START_LABEL and is_label(name)}
        why = f"a {export.title} label needs a state and a plain name other than init"
        export.leave_out(why, {name: own[name] for name in own if name not in kept})
        self.labels: dict[str, Iterable[int]] = {START_LABEL: export.starts, **kept}
        # The states' names become labels too, so that a model checker can ask for them.
        named = range(len(names)) if len(names) <= _MOST_NAME_LABELS else sorted(model.endings)
        for state in named[:_MOST_NAME_LABELS] if export.has_names() else ():
            if is_label(names[state]) and names[state] not in model.labels:
                self.labels.setdefault(names[state], [state])
        self.added_labels = [label for label in self.labels if label not in model.labels]
        self.added_loops = list(map(str, export.idle_states))
        self.rewards: dict[str, Reward] = {}
        for name, reward in model.rewards.items():
            word = as_word(name)
            while word in self.rewards or (word != name and word in model.rewards):
                word += "_"
            self.rewards[word] = reward
            if word != name:
                export.notes.append(f"in {export.title}, the reward {quoted(name)} becomes {quoted(word)}")
            if reward.lotteries:
                mean = "would pay their mean, which changes a score's variance and distribution"
                export.lose(f"cannot keep the rewards of a repeated move apart, so {quoted(name)} {mean}")

    def marks(self, words: Iterable[str]) -> dict[int, str]:
        """Each labelled state's labels, given the word for each label."""
        marks: dict[int, list[str]] = {}
        for word, states in zip(words, self.labels.values(), strict=True):
            for state in states:
                marks.setdefault(state, []).append(word)
        return {state: " " + " ".join(marks[state]) for state in sorted(marks)}


def file_text(value: Exact) -> str:
    text = exact_text(value, "^")
    if not isinstance(value, Formula):
        return text
    for name in value.degrees():
        if not is_name(name):
            raise InputError(f"the symbol {quoted(name)} could not be read back from a file; rename it")
    # Brackets keep a spreadsheet from running -p, and our reader from taking n/a for a gap.
    return f"({text})" if text.startswith("-") or is_placeholder(text) or DATE.fullmatch(text) else text


def _distinct_names(values: Sequence[Hashable]) -> list[str]:
    """Where values have the same text, one that is text keeps it and the others get a number."""
    names = list(map(state_name, values))
    reserved = set(names)
    if len(reserved) == len(names):
        return names
    owners = {value: number for number, value in enumerate(values) if type(value) is str}
    copies: dict[str, Iterator[int]] = defaultdict(lambda: count(2))
    for number, name in enumerate(names):
        if owners.setdefault(name, number) != number:
            while names[number] in reserved:
                names[number] = f"{name} ({next(copies[name])})"
            reserved.add(names[number])
    return names


def json_text(export: Export) -> str:
    model, names, rewards = export.model, export.names, export.model.rewards
    repeated = {choice for reward in rewards.values() for choice, _ in reward.lotteries}
    repeats: _Repeats = defaultdict(list)
    for choice in repeated:
        for target, chance, amounts in export.parts(choice, rewards.values()):
            repeats[choice, target].append((chance, dict(zip(rewards, amounts, strict=True))))

    def chances(choice: int) -> dict[str, Any]:
        row: dict[str, Any] = {names[target]: chance for target, chance in export.moves(choice)}
        for target in model.successors(choice) if choice in repeated else ():
            if len(parts := repeats[choice, target]) > 1:
                row[names[target]] = [chance for chance, _ in parts]
        return row

    labels, turns = model.labels.items(), zip(names, model.choosers, strict=False)
    fields: dict[str, Any] = {
        "discount": None if model.discount is None else export.text(model.discount),
        "players": {name: PLAYER_NAMES[chooser] for name, chooser in turns if chooser},
        "transitions": _by_state(export, chances),
        "done_endings": {names[state]: names[end] for state, end in model.done_endings.items()},
        "labels": {label: [names[state] for state in sorted(states)] for label, states in labels},
        "rewards": {name: _json_reward(export, name, repeats) for name in rewards},
        "default_reward": export.default_reward if len(rewards) > 1 else None,
    }
    fields = {key: field for key, field in fields.items() if field not in (None, {})}
    version = GAME_VERSION if export.is_game else CHAIN_VERSION
    # Older releases would pass over some of these, so they must refuse the file.
    has_aliases = any("aliases" in reward for reward in fields.get("rewards", {}).values())
    if repeats or has_aliases or fields.keys() & {"discount", "done_endings", "default_reward"}:
        version = FULL_VERSION
    return _laid_out({"format_version": version, **_json_start(export), **fields})


def _by_state(export: Export, entry_of: Callable[[int], Any]) -> dict[str, Any]:
    """Each state's entry, or at a player's turn the entries of its choices. Empty choices are left out."""
    return {
        name: {called: entry for choice, called in export.choices(state) if (entry := entry_of(choice))}
        if export.player(state)
        else entry_of(export.model.first_choice[state])
        for state, name in enumerate(export.names)
    }


def _json_start(export: Export) -> dict[str, Any]:
    first, *others = export.model.starts
    if export.model.start_refusal:
        return {"start": None}
    if export.model.is_start_assumed and 0 in first:
        return {"states": export.names}  # so that a tool which sorts keys leaves the first state first
    if len(first) > 1:
        return {"start": {export.names[state]: export.text(chance) for state, chance in first.items()}}
    names = [export.names[state] for state in export.starts]
    return {"starts": names} if others else {"start": names[0]}


def _json_reward(export: Export, key: str, repeats: _Repeats) -> dict[str, Any]:
    model, names, reward = export.model, export.names, export.model.rewards[key]
    states, choices = {}, {choice: export.text(amount) for choice, amount in reward.by_choice.items()}
    for state, name in enumerate(names):
        amount, choice = export.state_reward(reward, state), model.first_choice[state]
        if choice in choices and not export.player(state):  # the state's one choice has no name
            amount = simplest(amount + reward.by_choice[choice])
            del choices[choice]
        if amount and (state in reward.by_state or model.has_moves(state)):
            states[name] = export.text(amount)
    moves: dict[int, dict[str, Any]] = defaultdict(dict)
    for (choice, target), amount in reward.by_move.items():
        moves[choice][names[target]] = export.text(amount)
    for choice, target in reward.lotteries:
        moves[choice][names[target]] = [export.text(paid[key]) for _, paid in repeats[choice, target]]
    aliases = [alias for alias, name in model.reward_aliases.items() if name == key != alias.lower()]
    parts: dict[str, Any] = {"aliases": aliases, "states": states}
    for kind, entries in (("choices", choices), ("moves", moves)):
        if entries:
            parts[kind] = {name: entry for name, entry in _by_state(export, entries.get).items() if entry}
    return {kind: part for kind, part in parts.items() if part}


def _laid_out(document: dict[str, Any]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    fields = []
    for key, value in document.items():
        if key in ("players", "transitions", "labels", "rewards"):
            entries = ",\n".join(f"    {encode(name)}: {encode(entry)}" for name, entry in value.items())
            fields.append(f'  "{key}": {{\n{entries}\n  }}')
        else:
            fields.append(f'  "{key}": {encode(value)}')
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    # Escapes keep two spellings of an accent apart.
    return text if normal(text) == text else _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)


def strategy_csv(strategy: Mapping[Any, Hashable], has_steps_left: bool = False) -> str:
    """The columns `state,choice`. With `has_steps_left`, the keys are pairs (state, steps_left)."""
    keys = list(strategy) if has_steps_left else [(state,) for state in strategy]
    states = list(dict.fromkeys(key[0] for key in keys))
    cells = dict(zip(states, map(name_to_cell, _distinct_names(states)), strict=True))
    rows = (
        [cells[state], *steps_left, name_to_cell(state_name(choice))]
        for (state, *steps_left), choice in zip(keys, strategy.values(), strict=True)
    )
    return _csv([["state", *["steps_left"] * has_steps_left, "choice"], *rows], ",")


def edge_list_text(export: Export, delimiter: str) -> str:
    model, (start, *others) = export.model, export.starts
    first = quoted(export.names[start])
    export.lose_what_only_json_holds(model.start_refusal)
    is_named = not (model.start_refusal or model.is_start_assumed or model.is_explored)
    if others:
        export.lose(f"has one start, so {first} is kept and {len(others):,} left out")
    elif is_named and export.lacks_start(replace(model, is_start_assumed=True)):
        export.lose(f"names no start, and {first} would not be taken for one")
    export.leave_out("a table holds no labels", export.labels)
    kept = next(iter(model.rewards)) if len(model.rewards) == 1 else export.default_reward or DEFAULT_REWARD
    export.leave_out("a table holds only one reward", {name: True for name in model.rewards if name != kept})
    if kept != DEFAULT_REWARD:
        export.notes.append(f'the reward {quoted(kept)} becomes the column "{DEFAULT_REWARD}"')
    return _csv(_rows(export, start, model.rewards.get(kept)), delimiter)


def _csv(rows: Iterable[list[str]], delimiter: str) -> str:
    csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _rows(export: Export, start: int, reward: Reward | None) -> Iterator[list[str]]:
    model, cells = export.model, list(map(name_to_cell, export.names))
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
                turn = [export.player(state) or "", "" if name is None else name_to_cell(name)]
            moves = _paid_moves(export, reward, state, choice) if reward else export.moves(choice)
            for target, *numbers in moves:
                mark = [str(target in done)] if has_done else []
                yield [cells[state], *turn, cells[done.get(target, target)], *numbers, *mark]
            if state in looped:
                yield [cells[state], *turn, cells[state], "1", *["0"] * bool(reward), "True"]


def _paid_moves(export: Export, reward: Reward, state: int, choice: int) -> Iterator[tuple[int, str, str]]:
    shared = export.state_reward(reward, state) + reward.by_choice.get(choice, ZERO)
    for target, chance, (amount,) in export.parts(choice, [reward]):
        yield target, chance, export.text(simplest(shared + amount))


def dot_text(export: Export) -> str:
    """A choice is a dot, with a dashed arrow to it."""
    export.losses.clear()  # a picture is not read back
    model, rewards = export.model, export.model.rewards.values()

    def paid(amounts: Iterable[Exact | None]) -> list[str]:
        named = zip(model.rewards, amounts, strict=True)
        return [f"{name}: {export.text(amount)}" for name, amount in named if amount]

    nodes, arrows = ["rankdir=LR", "node [shape=ellipse]"], []
    for position, start in enumerate(model.starts):
        arrows.append(f"start{position} [shape=point]")
        for state, chance in start.items():
            drawn = f" [{_label(export.text(chance))}]" if len(start) > 1 else ""
            arrows.append(f"start{position} -> s{state}{drawn}")
    for state, name in enumerate(export.names):
        marks = [f"[{label}]" for label, states in export.labels.items() if state in states]
        marks += [player] if (player := export.player(state)) else []
        marks += paid(export.state_reward(reward, state) for reward in rewards)
        outline = ", peripheries=2" * model.is_ending(state) + ", shape=box" * bool(player)
        nodes.append(f"s{state} [{_label(name, *marks)}{outline}]")
        for choice, called in export.choices(state):
            origin, own = f"s{state}", paid(reward.by_choice.get(choice) for reward in rewards)
            if called is not None:
                arrows.append(f"c{choice} [shape=point]")
                arrows.append(f"s{state} -> c{choice} [{_label(called, *own)}, style=dashed]")
                origin, own = f"c{choice}", []
            for target, text, amounts in export.parts(choice, rewards):
                arrows.append(f"{origin} -> s{target} [{_label(text, *own, *paid(amounts))}]")
    return "digraph chain {\n" + "".join(f"  {line};\n" for line in nodes + arrows) + "}\n"


def _label(*lines: str) -> str:
    shown = (it if len(it) <= _LONGEST_LINE else f"{it[:40]}... ({len(it):,} characters)" for it in lines)
    escaped = (printable(line).translate(_DOT_ESCAPES) for line in shown)
    return 'label="' + "\\n".join(escaped) + '"'
