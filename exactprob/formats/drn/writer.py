"""Writing a chain, or a game of one player, in DRN."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping

from exactprob.arithmetic.formulas import Exact
from exactprob.formats.drn.header import (
    ADDED_LABELS_COMMENT,
    ADDED_LOOPS_COMMENT,
    CHOICE_COMMENT,
    NAME_COMMENT,
    NO_ACTION_NAME,
)
from exactprob.formats.export import Export, file_text
from exactprob.model.model import Reward

_WORD = re.compile(r"\w+", re.ASCII)
_LEADING_MINUS = re.compile(r"(?<![^(])-(?=[^\W\d]|\()")
_LONG_INTEGER = re.compile(r"(?<!\w)[0-9]{10,}")


def drn_text(export: Export) -> str:
    model = export.model
    export.check_one_player("DRN")
    labels = export.labels_for("DRN", lambda name: name and name.isprintable() and '"' not in name)
    words = export.reward_words("DRN", lambda name: re.sub(r"\W", "_", name) or "_")
    rewards = {word: model.rewards[name] for word, name in words.items()}
    export.note_checkers_losses("DRN")
    for name in model.rewards:
        export.note_means("DRN", name)
    formulas = [*model.formulas, *(amount for reward in rewards.values() for amount in reward.formulas)]
    parameters = sorted({name for formula in formulas for name in formula.degrees()})
    if parameters:
        export.spell_with(_parametric_text)
    added = [label for label in labels if label not in model.labels]
    loops = list(map(str, export.idle_states))
    header = [
        *([ADDED_LABELS_COMMENT + json.dumps(added)] if added else []),
        *([ADDED_LOOPS_COMMENT + json.dumps(loops)] if loops else []),
        f"@type: {'MDP' if export.is_game else 'DTMC'}",
        f"@value_type: {'parametric' if parameters else 'rational'}",
        *("@parameters", " ".join(parameters)),
        *("@reward_models", " ".join(rewards)),
        *("@nr_states", str(len(model.states))),
        *("@nr_choices", str(len(model.first_move) - 1)),
        "@model",
    ]
    return "\n".join([*header, *_states(export, labels, list(rewards.values())), ""])


def _parametric_text(value: Exact) -> str:
    """Storm takes -p^2 for (-p)^2, and overflows on a long integer unless it is written as a decimal."""
    return _LONG_INTEGER.sub(r"\g<0>.0", _LEADING_MINUS.sub("(-1)*", file_text(value)))


def _states(export: Export, labels: Mapping[str, Iterable[int]], rewards: list[Reward]) -> Iterator[str]:
    idle = set(export.idle_states)
    marks: dict[int, list[str]] = {}
    for label, states in labels.items():
        for state in states:
            marks.setdefault(state, []).append(label if _WORD.fullmatch(label) else f'"{label}"')

    def bracketed(state: int, amounts: Iterable[Exact]) -> str:
        if not rewards:
            return ""
        # An added loop must earn nothing.
        return f" [{', '.join('0' if state in idle else export.text(each) for each in amounts)}]"

    for state, name in enumerate(export.names):
        paid = bracketed(state, (export.state_reward(reward, state) for reward in rewards))
        yield " ".join([f"state {state}{paid}", *marks.get(state, ())])
        if name != str(state):
            yield NAME_COMMENT + json.dumps(name)
        for position, (choice, called) in enumerate(export.choices(state)):
            is_plain = called and _WORD.fullmatch(called) and called not in ("0", NO_ACTION_NAME)
            paid = bracketed(state, (export.mean_reward(reward, choice) for reward in rewards))
            yield f"\taction {called if is_plain else position}{paid}"
            if called is not None and not is_plain:
                yield CHOICE_COMMENT + json.dumps(called)
            for target, chance in sorted(export.moves(choice)) or [(state, "1")]:
                yield f"\t\t{target} : {chance}"
