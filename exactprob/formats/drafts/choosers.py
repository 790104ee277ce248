"""Who chooses in each state of a drafted game, and what the choices are called."""

from array import array
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from exactprob.errors import InputError, quoted
from exactprob.formats.drafts.draft import Draft
from exactprob.formats.drafts.grouping import Grouped
from exactprob.formats.read_options import PLAYER_NAMES, Refusal
from exactprob.model.builder import ModelBuilder
from exactprob.model.model import NOBODY

_NO_NAME = (None,)


def is_game(draft: Draft, grouped: Grouped) -> bool:
    """Whether the draft becomes a game. One with nothing to choose may pass for a chain."""
    has_options = len(grouped.choices) > len(draft.names)
    if draft.options.wanted != "chain":
        return draft.options.wanted == "game" or has_options or bool(draft.players)
    if has_options:
        state = next(s for s, (first, end) in enumerate(pairwise(grouped.first_choice)) if end - first > 1)
        raise _error(draft, grouped, state, "so this is a game, not a chain; read it with read_game")
    return False


def add_choosers(builder: ModelBuilder, draft: Draft, grouped: Grouped) -> None:
    """Give a builder that has all moves their states, choosers and names."""
    players, goal = draft.players, draft.options.goal
    given = [draft.choice_names[choice] for choice in grouped.choices] if draft.choice_states else None
    written = tuple(given or [""] * len(draft.names))
    distinct = cache(distinct_choice_names)
    is_goal_used = False
    for state, (first, end) in enumerate(pairwise(grouped.first_choice)):
        names = written[first:end]
        if not (chooser := players.get(state, NOBODY)) and names != ("",):
            chooser, is_goal_used = goal, True
            if not chooser and len(names) > 1:
                advice = 'give --max or --min, or in Python the goal "max" or "min"'
                raise _error(draft, grouped, state, f"but the file does not say who chooses; {advice}")
        builder.choosers.append(chooser)
        builder.choice_names += distinct(names) if chooser else _NO_NAME
    builder.first_choice = array("i", grouped.first_choice)
    if goal and players and not is_goal_used and goal not in players.values():
        asked = f"--{PLAYER_NAMES[goal]}" if draft.options.has_flags else f'the goal "{PLAYER_NAMES[goal]}"'
        other = PLAYER_NAMES[next(iter(players.values()))]
        cause = f"{asked} contradicts the file, in which {other} makes every choice"
        draft.notes.append(
            Refusal(f"{draft.source.name}: {cause}; leave it out, or change the file's players")
        )


def distinct_choice_names(names: Sequence[str]) -> list[str]:
    """A name that is missing or repeats becomes `name#position`, counted from 0."""
    counts = Counter(names)
    distinct = []
    for position, written in enumerate(names):
        name = written
        if not written or counts[written] > 1:
            name = f"{written}#{position}"
            while name in counts:
                name += f"#{position}"
        distinct.append(name)
    return distinct


def _error(draft: Draft, grouped: Grouped, state: int, cause: str) -> InputError:
    first, end = grouped.first_choice[state : state + 2]
    subject = f"state {quoted(draft.names[state])} has {end - first} choices"
    return ChooserError(f"{draft.source.place(draft.line_of(grouped.choices[first]))}: {subject}, {cause}")


class ChooserError(InputError):
    """The file is a sound game, but was not read as one, or nobody is named to choose."""
