"""A chain in Storm's DRN format."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.errors import quoted
from exactprob.formats.readers.draft import START_LABEL
from exactprob.formats.readers.drn import ADDED_LABELS_COMMENT, NAME_COMMENT
from exactprob.formats.writers.export import ZERO, Export
from exactprob.model.model import Model, Reward

_WORD = re.compile(r"\w+", re.ASCII)
_MOST_NAME_LABELS = 1_000  # Storm keeps a bit for every pair of a label and a state


def drn_text(export: Export) -> str:
    graph = export.graph
    labels = _labels(export)
    rewards = _rewards(export)
    amounts = (
        x for reward in rewards.values() for part in (reward.by_state, reward.by_move) for x in part.values()
    )
    formulas = [*graph.formulas, *(amount for amount in amounts if isinstance(amount, Formula))]
    parameters = sorted({name for formula in formulas for name in formula.degrees()})
    added = [label for label in labels if label not in graph.labels]
    header = [
        *([ADDED_LABELS_COMMENT + json.dumps(added)] if added else []),
        "@type: DTMC",
        f"@value_type: {'parametric' if parameters else 'rational'}",
        *("@parameters", " ".join(parameters)),
        *("@reward_models", " ".join(rewards)),
        *("@nr_states", str(len(graph.states))),
        *("@nr_choices", str(len(graph.states))),
        "@model",
    ]
    return "\n".join([*header, *_model(export, labels, list(rewards.values())), ""])


def _model(export: Export, labels: Mapping[str, Iterable[int]], rewards: list[Reward]) -> Iterator[str]:
    graph = export.graph
    marks: dict[int, list[str]] = {}
    for label, states in labels.items():
        for state in states:
            marks.setdefault(state, []).append(label if _WORD.fullmatch(label) else f'"{label}"')

    def bracketed(amounts: Iterable[Exact]) -> str:
        return f" [{', '.join(map(export.text, amounts))}]" if rewards else ""

    for state, name in enumerate(export.names):
        is_paid = bool(graph.successors(state))
        paid = bracketed(reward.by_state.get(state, ZERO) if is_paid else ZERO for reward in rewards)
        yield " ".join([f"state {state}{paid}", *marks.get(state, ())])
        if name != str(state):
            yield NAME_COMMENT + json.dumps(name)
        yield f"\taction 0{bracketed(_mean_of_moves(graph, reward, state) for reward in rewards)}"
        for target, chance in sorted(export.moves(state)) or [(state, "1")]:
            yield f"\t\t{target} : {chance}"


def _labels(export: Export) -> dict[str, Iterable[int]]:
    """The start, the chain's labels, and the states' names, so that Storm can be asked about them."""
    graph = export.graph
    labels: dict[str, Iterable[int]] = {START_LABEL: export.start_states("DRN")}
    own = export.labels_beyond_start()
    labels |= {name: graph.labels[name] for name in own if _is_label(name) and graph.labels[name]}
    export.leave_out(
        "a DRN label needs a state and a plain name other than init",
        [name for name in own if name == START_LABEL or name not in labels],
    )
    has_names = any(name != str(state) for state, name in enumerate(export.names))
    named = list(range(len(export.names))) if has_names else []
    if len(named) > _MOST_NAME_LABELS:
        named = [state for state in named if graph.is_ending(state)][:_MOST_NAME_LABELS]
    for state in named:
        if _is_label(name := export.names[state]) and name not in graph.labels:
            labels[name] = [state]
    return labels


def _is_label(name: str) -> bool:
    return name not in ("", START_LABEL) and name.isprintable() and '"' not in name


def _rewards(export: Export) -> dict[str, Reward]:
    graph = export.graph
    rewards: dict[str, Reward] = {}
    for name, reward in graph.rewards.items():
        word = re.sub(r"\W", "_", name) or "_"
        while word in rewards or (word != name and word in graph.rewards):
            word += "_"
        if word != name:
            export.notes.append(
                f"a DRN reward is named by one word, so {quoted(name)} becomes {quoted(word)}"
            )
        if any(
            len({reward.by_move.get((state, target), ZERO) for target in graph.successors(state)}) > 1
            for state in {state for state, _ in reward.by_move}
        ):
            export.notes.append(
                f"DRN has no rewards for single moves, so {quoted(name)} pays their mean in each state; "
                "expected rewards stay the same"
            )
        rewards[word] = reward
    return rewards


def _mean_of_moves(graph: Model, reward: Reward, state: int) -> Exact:
    if not reward.by_move:
        return ZERO
    shares = (chance * reward.by_move.get((state, target), ZERO) for target, chance in graph.moves(state))
    return simplest(sum(shares, ZERO))
