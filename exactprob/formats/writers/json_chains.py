"""A chain as JSON, which holds all of it."""

import json
from typing import Any

from exactprob.formats.readers.json_chains import FORMAT_VERSION
from exactprob.formats.writers.export import Export
from exactprob.model.model import Reward

_ONE_ENTRY_A_LINE = ("transitions", "labels", "rewards")


def json_text(export: Export) -> str:
    graph, names = export.graph, export.names
    document: dict[str, Any] = {"format_version": FORMAT_VERSION, **_start(export)}
    document["transitions"] = {
        name: {names[target]: chance for target, chance in export.moves(state)}
        for state, name in enumerate(names)
    }
    if graph.labels:
        labels = graph.labels.items()
        document["labels"] = {label: [names[state] for state in sorted(states)] for label, states in labels}
    if graph.rewards:
        document["rewards"] = {name: _reward(export, reward) for name, reward in graph.rewards.items()}
    return _laid_out(document)


def _start(export: Export) -> dict[str, Any]:
    first, *others = export.graph.starts
    if len(first) > 1:
        return {"start": {export.names[state]: export.text(chance) for state, chance in first.items()}}
    names = [export.names[state] for state in export.start_states("JSON")]
    return {"starts": names} if others else {"start": names[0]}


def _reward(export: Export, reward: Reward) -> dict[str, Any]:
    names = export.names
    states = {names[state]: export.text(amount) for state, amount in reward.by_state.items()}
    moves: dict[str, dict[str, str]] = {}
    for (state, target), amount in reward.by_move.items():
        moves.setdefault(names[state], {})[names[target]] = export.text(amount)
    return {key: part for key, part in (("states", states), ("moves", moves)) if part}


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
