"""Writing a chain, or a game of one player, as PRISM's explicit files."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, repeat

from gmpy2 import mpz, remove

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.errors import InputError, printable
from exactprob.formats.export import ZERO, Export, file_text
from exactprob.formats.prism.side_file import SUFFIX, check_ours, side_text
from exactprob.formats.prism.words import REWARD_SUFFIXES, numbered_stems, path_beside, stem_of
from exactprob.model.model import Reward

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
