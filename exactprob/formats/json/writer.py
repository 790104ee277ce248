"""Writing a chain or a game as our JSON."""

import json
from collections.abc import Callable
from typing import Any

from exactprob.arithmetic.formulas import simplest
from exactprob.formats.export import ZERO, Export
from exactprob.formats.json.reader import CHAIN_VERSION, GAME_VERSION
from exactprob.formats.read_options import PLAYER_NAMES
from exactprob.model.model import Reward

_ONE_ENTRY_A_LINE = ("players", "transitions", "labels", "rewards")


def json_text(export: Export) -> str:
    model, names = export.model, export.names
    export.note_merged_moves("JSON")
    document = {"format_version": GAME_VERSION if export.is_game else CHAIN_VERSION, **_start(export)}
    if export.is_game:
        turns = zip(names, model.choosers, strict=True)
        document["players"] = {name: PLAYER_NAMES[chooser] for name, chooser in turns if chooser}
    document["transitions"] = _by_state(
        export, lambda choice: {names[target]: chance for target, chance in export.moves(choice)}
    )
    if model.labels:
        labels = model.labels.items()
        document["labels"] = {label: [names[state] for state in sorted(states)] for label, states in labels}
    if model.rewards:
        document["rewards"] = {name: _reward(export, reward) for name, reward in model.rewards.items()}
    return _laid_out(document)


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
    if len(first) > 1:
        return {"start": {export.names[state]: export.text(chance) for state, chance in first.items()}}
    names = [export.names[state] for state in export.start_states("JSON")]
    return {"starts": names} if others else {"start": names[0]}


def _reward(export: Export, reward: Reward) -> dict[str, Any]:
    model, names = export.model, export.names
    states, choices = {}, {}
    for state, name in enumerate(names):
        amount = export.state_reward(reward, state)
        for choice, called in export.choices(state) if reward.by_choice else ():
            if called is None:
                amount = simplest(amount + reward.by_choice.get(choice, ZERO))
            elif choice in reward.by_choice:
                choices[choice] = export.text(reward.by_choice[choice])
        if amount and model.successors(model.first_choice[state]):
            states[name] = export.text(amount)
    moves: dict[int, dict[str, str]] = {}
    for (choice, target), amount in reward.by_move.items():
        moves.setdefault(choice, {})[names[target]] = export.text(amount)
    parts = {"states": states}
    for key, entries in (("choices", choices), ("moves", moves)):
        if entries:
            parts[key] = {name: entry for name, entry in _by_state(export, entries.get).items() if entry}
    return {key: part for key, part in parts.items() if part}


def _laid_out(document: dict[str, Any]) -> str:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    fields = []
    for key, value in document.items():
        if key in _ONE_ENTRY_A_LINE:
            entries = ",\n".join(f"    {encode(name)}: {encode(entry)}" for name, entry in value.items())
            fields.append(f'  "{key}": {{\n{entries}\n  }}')
        else:
            fields.append(f'  "{key}": {encode(value)}')
    return "{\n" + ",\n".join(fields) + "\n}\n"
