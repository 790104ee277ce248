"""Writing a chain or a game as our JSON."""

import json
import re
from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any

from exactprob.arithmetic.formulas import simplest
from exactprob.formats.export import ZERO, Export
from exactprob.formats.json.reader import CHAIN_VERSION, FULL_VERSION, GAME_VERSION
from exactprob.formats.read_options import PLAYER_NAMES
from exactprob.formats.sources import normal

_Repeats = dict[int, dict[int, list[tuple[str, dict[str, str]]]]]  # by choice and target
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")
_ONE_ENTRY_A_LINE = ("players", "transitions", "labels", "rewards")


def json_text(export: Export) -> str:
    model, names = export.model, export.names
    rewards, repeats = model.rewards, _repeated_moves(export)
    document: dict[str, Any] = {"format_version": GAME_VERSION if export.is_game else CHAIN_VERSION}
    document |= _start(export)
    if model.discount is not None:
        document["discount"] = export.text(model.discount)
    if export.is_game:
        turns = zip(names, model.choosers, strict=True)
        document["players"] = {name: PLAYER_NAMES[chooser] for name, chooser in turns if chooser}

    def chances(choice: int) -> dict[str, Any]:
        row: dict[int, Any] = dict(export.moves(choice))
        for target, parts in repeats.get(choice, {}).items():
            row[target] = [part[0] for part in parts]
        return {names[target]: chance for target, chance in row.items()}

    document["transitions"] = _by_state(export, chances)
    if model.done_endings:
        document["done_endings"] = {names[state]: names[end] for state, end in model.done_endings.items()}
    if model.labels:
        labels = model.labels.items()
        document["labels"] = {label: [names[state] for state in sorted(states)] for label, states in labels}
    if rewards:
        document["rewards"] = {name: _reward(export, name, repeats) for name in rewards}
    if len(rewards) > 1 and export.default_reward is not None:
        document["default_reward"] = export.default_reward
    # Older releases would pass over some of these, so they must refuse the file.
    has_aliases = any("aliases" in reward for reward in document.get("rewards", {}).values())
    if repeats or has_aliases or document.keys() & {"discount", "done_endings", "default_reward"}:
        document["format_version"] = FULL_VERSION
    return _laid_out(document)


def _repeated_moves(export: Export) -> _Repeats:
    """The moves that may pay several amounts. Each part has a chance, and an amount of each reward."""
    rewards, repeats = export.model.rewards, _Repeats()
    for choice, target in dict.fromkeys(move for reward in rewards.values() for move in reward.lotteries):
        whole = dict(export.model.moves(choice))[target]
        repeats.setdefault(choice, {})[target] = [
            (
                export.text(simplest(prod((share for share, _ in drawn), start=whole))),
                {name: export.text(amount) for name, (_, amount) in zip(rewards, drawn, strict=True)},
            )
            for drawn in product(*(reward.lottery(choice, target) for reward in rewards.values()))
        ]
    return repeats


def _by_state(export: Export, entry_of: Callable[[int], Any]) -> dict[str, Any]:
    """Each state's entry, or at a player's turn the entries of its choices. Empty choices are left out."""
    return {
        name: {called: entry for choice, called in export.choices(state) if (entry := entry_of(choice))}
        if export.chooser(state)
        else entry_of(export.model.first_choice[state])
        for state, name in enumerate(export.names)
    }


def _start(export: Export) -> dict[str, Any]:
    first, *others = export.model.starts
    if export.model.start_refusal:
        return {"start": None}
    if export.model.is_start_assumed and 0 in first:
        return {"states": export.names}  # so that a tool which sorts keys leaves the first state first
    if len(first) > 1:
        return {"start": {export.names[state]: export.text(chance) for state, chance in first.items()}}
    names = [export.names[state] for state in export.start_states("JSON")]
    return {"starts": names} if others else {"start": names[0]}


def _reward(export: Export, key: str, repeats: _Repeats) -> dict[str, Any]:
    model, names, reward = export.model, export.names, export.model.rewards[key]
    states, choices = {}, {}
    for state, name in enumerate(names):
        amount = export.state_reward(reward, state)
        for choice, called in export.choices(state) if reward.by_choice else ():
            if called is None:
                amount = simplest(amount + reward.by_choice.get(choice, ZERO))
            elif choice in reward.by_choice:
                choices[choice] = export.text(reward.by_choice[choice])
        if amount and (state in reward.by_state or model.successors(model.first_choice[state])):
            states[name] = export.text(amount)
    moves: dict[int, dict[str, Any]] = {}
    for (choice, target), amount in reward.by_move.items():
        moves.setdefault(choice, {})[names[target]] = export.text(amount)
    for choice, target in reward.lotteries:
        moves.setdefault(choice, {})[names[target]] = [paid[key] for _, paid in repeats[choice][target]]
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
        if key in _ONE_ENTRY_A_LINE:
            entries = ",\n".join(f"    {encode(name)}: {encode(entry)}" for name, entry in value.items())
            fields.append(f'  "{key}": {{\n{entries}\n  }}')
        else:
            fields.append(f'  "{key}": {encode(value)}')
    text = "{\n" + ",\n".join(fields) + "\n}\n"
    # Escapes keep two spellings of an accent apart.
    return text if normal(text) == text else _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], text)
