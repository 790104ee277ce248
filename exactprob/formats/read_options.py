"""What the user asked of a reading, and the errors that another choice of options may cure."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self, TypeAlias

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.errors import InputError, printable, quoted
from exactprob.model.model import MAXIMIZER, MINIMIZER, NOBODY

Mending: TypeAlias = Literal["long decimals", "snap", "normalize"]

PLAYERS = {"max": MAXIMIZER, "min": MINIMIZER}
PLAYER_NAMES = {player: name for name, player in PLAYERS.items()}


@dataclass(frozen=True)
class ReadOptions:
    """`goal` chooses where the file names no player. `columns` maps a column's role to its heading."""

    wanted: Literal["chain", "game", "either"] = "chain"
    goal: int = NOBODY
    values: Mapping[str, Exact] = field(default_factory=dict)
    mending: Mending = "long decimals"
    by_columns: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)
    sheet: str | None = None
    max_states: int = limits.MAX_STATES
    is_discounted: bool = False  # whether the command was given --discount
    has_step_limit: bool = False  # whether it was given --within
    is_model_checkers: bool = False  # whether the file is Storm's or PRISM's, and has their meaning
    has_flags: bool = True  # False where there is no command, so that messages name Python's keywords

    def flag(self, keyword: str) -> str:
        return f"--{keyword.replace('_', '-')}" if self.has_flags else f"{keyword}=True"

    def option(self, keyword: str) -> str:
        """The name of one that takes a value."""
        return f"--{keyword}" if self.has_flags else f"{keyword}="

    def typed_columns(self, columns: Mapping[str, str]) -> str:
        if not self.has_flags:
            return printable(f"columns={dict(columns)!r}")
        settings = ",".join(f"{role}={heading}" for role, heading in columns.items())
        return printable(f"--columns {shlex.quote(settings)}")


class Refusal(str):
    """A note that refuses the file once its reading is chosen. An error would let another reading win."""


class Unsettled(str):
    """A note that refuses the file's questions, unless they are given `option`: "discount" or "within"."""

    option: str

    def __new__(cls, message: str, option: str) -> Self:
        note = super().__new__(cls, message)
        note.option = option
        return note


class Advice(NamedTuple):
    """The end of a message, and the change of options that it suggests."""

    text: str
    changes: Mapping[str, Any] | None = None  # None if it is the file that has to change


class AdvisedError(InputError):
    """A fault with advice that has yet to be tried. Users see only the first that works."""

    advice: Sequence[Advice] = ()
    total: Exact | None = None  # of the chances at fault


def mending_of(snap: bool, normalize: bool, has_flags: bool = True) -> Mending:
    if snap and normalize:
        flag = ReadOptions(has_flags=has_flags).flag
        raise InputError(f"choose either {flag('snap')} or {flag('normalize')}")
    return "snap" if snap else "normalize" if normalize else "long decimals"


def player_of(goal: object) -> int:
    if not (isinstance(goal, str) and goal.lower() in PLAYERS):
        raise InputError(f'the goal is "max" or "min", not {quoted(str(goal))}')
    return PLAYERS[goal.lower()]
