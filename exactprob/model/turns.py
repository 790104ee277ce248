"""What a step function returns when a player has a choice."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, ClassVar, TypeAlias

from exactprob.model.model import MAXIMIZER, MINIMIZER

# Next states and their chances. Both are whatever the user wrote, and are checked when explored.
Moves: TypeAlias = Mapping[Any, Any] | Iterable[tuple[Any, Any]]


class Turn:
    __slots__ = ("_choices",)
    _chooser: ClassVar[int]

    def __init__(self, choices: Mapping[Any, Moves] | Iterable[tuple[Hashable, Moves]]) -> None:
        self._choices = choices

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._choices!r})"


class Max(Turn):
    """The turn of the player who raises the value: `{choice: {next state: chance}}`."""

    __slots__ = ()
    _chooser = MAXIMIZER


class Min(Turn):
    """The turn of the player who lowers the value: `{choice: {next state: chance}}`."""

    __slots__ = ()
    _chooser = MINIMIZER
