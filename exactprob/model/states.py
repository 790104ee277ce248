"""Naming states for people."""

from collections.abc import Hashable, Iterable, Sequence
from itertools import islice
from typing import TypeAlias

from exactprob.arithmetic.rationals import number_text
from exactprob.errors import printable, quoted

State: TypeAlias = Hashable

_MOST_COMPARED = 20_000


def is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def state_name(state: State) -> str:
    """The state as plain text, as files and tables show it."""
    return number_text(state) if type(state) is int else str(state)


def distinct_names(states: Sequence[State]) -> list[str]:
    """Names that tell the states apart, as the text "1" from the number 1."""
    names = list(map(state_name, states))
    return names if len(set(names)) == len(names) else list(map(repr, states))


def mention(state: State) -> str:
    """The state in a message, where the text "1" and the number 1 look different."""
    return quoted(state) if isinstance(state, str) else printable(state_name(state))[:80]


def suggestion(unknown: State, known: Iterable[State]) -> str:
    """The end of a message about an unknown name: near names, or else a few that exist."""
    from difflib import get_close_matches

    by_name: dict[str, list[State]] = {}
    for state in islice(known, _MOST_COMPARED):
        by_name.setdefault(state_name(state)[:200].casefold(), []).append(state)
    near = get_close_matches(state_name(unknown)[:200].casefold(), by_name, n=3, cutoff=0.5)
    if near:
        return f"; did you mean {' or '.join(mention(state) for name in near for state in by_name[name])}?"
    some = [mention(states[0]) for states in islice(by_name.values(), 6)]
    return f"; known are {', '.join(some)}{', ...' if len(by_name) > 6 else ''}" if some else ""
