"""A checked, finite Markov chain as plain tables over state numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.inputs import described
from exactprob.chains.states import State
from exactprob.errors import InputError

Distribution: TypeAlias = Mapping[int, Exact]
Row: TypeAlias = tuple[Exact, ...]


@dataclass(frozen=True)
class Reward:
    """A step earns what its state pays plus what its move pays. Zeros are left out."""

    by_state: Mapping[int, Exact] = field(default_factory=dict)
    by_move: Mapping[tuple[int, int], Exact] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Graph:
    """State `s` moves to `successors[s][i]` with the chance `rows[row_of[s]][i]`.

    A state's successors are distinct, and its chances are not 0 and add up to 1. States share equal
    rows, since real chains have few distinct ones and each is checked and converted once. A state with
    no successor but itself, or none at all, is an ending.

    `starts` holds one distribution, or several single states that each get their own answer.
    """

    states: Sequence[State]
    successors: Sequence[tuple[int, ...]]
    row_of: Sequence[int]
    rows: Sequence[Row]
    starts: Sequence[Distribution]
    labels: Mapping[str, frozenset[int]] = field(default_factory=dict)
    rewards: Mapping[str, Reward] = field(default_factory=dict)
    unreached: frozenset[State] = frozenset()  # named with chance 0 and never explored, yet valid targets

    @cached_property
    def numbers(self) -> dict[State, int]:
        return {state: number for number, state in enumerate(self.states)}

    @cached_property
    def formulas(self) -> list[Formula]:
        """The chances that hold symbols."""
        rows = (*self.rows, *(start.values() for start in self.starts))
        return [chance for row in rows for chance in row if isinstance(chance, Formula)]

    @cached_property
    def endings(self) -> frozenset[int]:
        return frozenset(filter(self.is_ending, range(len(self.states))))

    def moves(self, state: int) -> "zip[tuple[int, Exact]]":
        return zip(self.successors[state], self.rows[self.row_of[state]], strict=True)

    def is_ending(self, state: int) -> bool:
        return self.successors[state] in ((), (state,))


def check_row(chances: Sequence[Exact], subject: str) -> None:
    """Refuse chances that are no distribution. `subject` reads like `the chances out of "a"`."""
    total = simplest(sum(chances, mpq(0)))
    for chance in chances:
        if not isinstance(chance, Formula) and chance < 0:
            raise InputError(
                f"{subject} include the negative {described(chance)} and add up to {described(total)}"
            )
    if total != 1:
        raise InputError(f"{subject} add up to {described(total)}, not 1")
    numeric = [chance for chance in chances if not isinstance(chance, Formula)]
    if len(numeric) < len(chances) and sum(numeric) >= 1:
        raise InputError(
            f"{subject} add up to {described(sum(numeric))} even without those that hold symbols"
        )
