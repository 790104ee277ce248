"""Looking states up, and naming them for people."""

import re
import reprlib
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

from exactprob.base.errors import printable, quoted
from exactprob.numbers.rationals import brief, number_text

State: TypeAlias = Hashable

_MOST_COMPARED = 20_000
_NUMBER = re.compile(r"-?\d+")


class IndexedStates(Sequence[State]):
    """States that are made on demand, and can find one of their own without a dict of them all."""

    @abstractmethod
    def find(self, state: State) -> int | None:
        """The number of the state that equals this one."""

    def take(self, numbers: Sequence[int]) -> Iterator[State]:
        """Packed states are much quicker to make in bulk."""
        return map(self.__getitem__, numbers)


class StateNumbers(Mapping[State, int]):
    def __init__(self, states: IndexedStates) -> None:
        self._states = states

    def __getitem__(self, state: State) -> int:
        if (number := self._states.find(state)) is None:
            raise KeyError(state)
        return number

    def __iter__(self) -> Iterator[State]:
        return iter(self._states)

    def __len__(self) -> int:
        return len(self._states)


class _Abridged(reprlib.Repr):
    def repr_int(self, number: int, level: int) -> str:
        return brief(number)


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
    if isinstance(state, str):
        return quoted(state)
    try:
        return printable(state_name(state)[:80])[:80]
    except (ValueError, RecursionError):  # Python refuses to print very long integers and very deep tuples
        return printable(_Abridged().repr(state))[:80]


def suggestion(unknown: State, known: Iterable[State]) -> str:
    """The end of a message about an unknown name: near names, or else a few that exist.

    A name with other numbers in it is another state, and no slip of the pen.
    """
    from difflib import get_close_matches

    by_name: dict[str, list[State]] = {}
    for state in islice(known, _MOST_COMPARED):
        by_name.setdefault(state_name(state)[:200].casefold(), []).append(state)
    typed = state_name(unknown)[:200].casefold()
    numbers = _NUMBER.findall(typed)
    alike = [name for name in by_name if not numbers or _NUMBER.findall(name) in (numbers, [])]
    near = get_close_matches(typed, alike, n=3, cutoff=0.5)
    if near:
        return f"; did you mean {' or '.join(mention(state) for name in near for state in by_name[name])}?"
    some = [mention(states[0]) for states in islice(by_name.values(), 6)]
    return f"; known are {', '.join(some)}{', ...' if len(by_name) > 6 else ''}" if some else ""
