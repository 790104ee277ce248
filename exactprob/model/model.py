"""A checked, finite game in flat arrays. A chain is a game with one choice in each state."""

from array import array
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.errors import InputError
from exactprob.model.states import IndexedStates, State, StateNumbers
from exactprob.model.tables import StateAmounts, formulas_in

Distribution: TypeAlias = Mapping[int, Exact]
Indices: TypeAlias = "array[int]"  # 32-bit, so that NumPy and SciPy can view them without a copy

# Who picks the choice in a state.
NOBODY, MAXIMIZER, MINIMIZER = range(3)

_MOST_SCANNED_CHOICES = 20_000  # past this, NumPy finds the endings


@dataclass(frozen=True)
class Reward:
    """A step earns `each_step` plus what its state, its choice and its move pay. Zeros are left out.

    A move is (choice, target). In a chain a state's one choice has the state's number, and `by_choice`
    is empty. An ending takes no step and earns nothing, whatever stands here. Only under a discount, or
    a step limit, does an ending with written moves to itself go on earning.

    A file may repeat a move with different rewards. `by_move` then holds their mean, which serves every
    expected value, and `lotteries` holds them apart as pairs (chance given the move, amount).
    """

    by_state: Mapping[int, Exact] = field(default_factory=dict)
    by_move: Mapping[tuple[int, int], Exact] = field(default_factory=dict)
    by_choice: Mapping[int, Exact] = field(default_factory=dict)
    each_step: Exact = field(default_factory=mpq)
    lotteries: Mapping[tuple[int, int], Sequence[tuple[Exact, Exact]]] = field(default_factory=dict)

    def lottery(self, choice: int, target: int) -> Sequence[tuple[Exact, Exact]]:
        """What the move itself may pay, as pairs (chance, amount). The chances add up to 1."""
        return self.lotteries.get((choice, target)) or [(mpq(1), self.by_move.get((choice, target), mpq(0)))]

    def is_clock(self, model: "Model") -> bool:
        """Whether all states have one amount, the endings too. That is how model checkers count steps."""
        by_state = self.by_state
        is_by_state = not (self.by_move or self.by_choice or self.lotteries)
        return is_by_state and len(by_state) == model.shown and len(set(by_state.values())) == 1

    @cached_property
    def formulas(self) -> list[Formula]:
        by_state = self.by_state
        amounts = formulas_in(by_state.table) if isinstance(by_state, StateAmounts) else by_state.values()
        parts = (amounts, self.by_move.values(), self.by_choice.values(), [self.each_step])
        pairs = (pair for lottery in self.lotteries.values() for pair in lottery)
        return [amount for part in (*parts, *pairs) for amount in part if type(amount) is Formula]


class Hidden(NamedTuple):
    """Hidden state h, counted from the first, draws one of `widths[h]` members from `begins[h]` on."""

    shown_states: Sequence[State]
    members: Indices
    begins: Indices
    widths: Indices
    max_moves: int  # when they are written out

    def members_of(self, hidden: int) -> Sequence[int]:
        return self.members[self.begins[hidden] : self.begins[hidden] + self.widths[hidden]]


@dataclass(frozen=True, eq=False)
class Model:
    """States, choices and moves are numbered from 0. Make one with `ModelBuilder`.

    State s has the choices `first_choice[s]` to `first_choice[s + 1]`, at least one. Choice c has the
    moves `first_move[c]` to `first_move[c + 1]`. Move m leads to `targets[m]` with the chance
    `chances[chance_ids[m]]`. A choice's targets are distinct, and its chances are not 0 and add up to 1.
    A state whose moves all lead to itself, or whose one choice has no move, is absorbing: an ending.

    `starts` holds one distribution, or several single states that each get their own answer.

    The states from `shown` on are hidden. They stand for a `Between`, and have one choice with two moves.
    They take no step and earn nothing, are never a start, a target or an ending, and must never show.
    `ranges.expanded` gives the model without them.

    With an `original` of n states, state s is a copy of its s % n, and has the same name. Labels and
    rewards then stay in the original's numbers, and `selection` finds their copies.
    """

    states: Sequence[State]
    first_choice: Indices
    first_move: Indices
    targets: Indices
    chance_ids: Indices
    chances: Sequence[Exact]  # distinct, and the first is 0
    starts: Sequence[Distribution]
    choosers: bytes = b""  # NOBODY, MAXIMIZER or MINIMIZER for each state; empty for a chain
    choice_names: Sequence[Hashable] = ()  # for each choice, None where nobody chooses; empty for a chain
    labels: Mapping[str, frozenset[int]] = field(default_factory=dict)
    rewards: Mapping[str, Reward] = field(default_factory=dict)
    reward_aliases: Mapping[str, str] = field(default_factory=dict)  # such as a reward column's own heading
    unreached: frozenset[State] = frozenset()  # named with chance 0 and never explored, yet valid targets
    done_endings: Mapping[int, int] = field(default_factory=dict)  # from a state NAME to "NAME (done)"
    layout: str | None = None  # how a file was read, where that was a guess
    default_reward: Reward | None = None  # what a play was solved with; it goes before a file's rewards
    is_explored: bool = False  # from a step function, so that it lacks the states that play never reaches
    hidden: Hidden | None = None
    original: "Model | None" = None
    discount: Exact | None = None  # the default of its totals, from a file or a play
    is_start_assumed: bool = False  # nobody named a start, so `starts` holds the first state
    start_refusal: str | None = None  # why a question about the start is refused, whatever the moves
    reward_refusal: str | None = None  # why it has no default reward
    unsettled: Mapping[str, str] = field(default_factory=dict)  # by option: why a question must give it

    @property
    def has_hidden(self) -> bool:
        return self.hidden is not None

    @property
    def shown_states(self) -> Sequence[State]:
        return self.states if self.hidden is None else self.hidden.shown_states

    @property
    def shown(self) -> int:
        return len(self.shown_states)

    def original_of(self, state: int) -> int:
        return state if self.original is None else state % len(self.original.states)

    @cached_property
    def shown_mask(self) -> bytes:
        return (b"\1" * self.shown).ljust(len(self.states), b"\0")

    @cached_property
    def numbers(self) -> Mapping[State, int]:
        states = (self.original or self).shown_states
        if isinstance(states, IndexedStates):
            return StateNumbers(states)
        return dict(zip(states, range(len(states)), strict=True))

    @cached_property
    def formulas(self) -> list[Formula]:
        """The chances that hold symbols."""
        drawn = (chance for start in self.starts for chance in start.values())
        return formulas_in(self.chances) + [chance for chance in drawn if type(chance) is Formula]

    @cached_property
    def endings(self) -> frozenset[int]:
        if len(self.first_move) <= _MOST_SCANNED_CHOICES:
            spans, targets = pairwise(map(self.first_move.__getitem__, self.first_choice)), self.targets
            # Its first move rules out nearly every other state.
            likely = [at for at, (begin, end) in enumerate(spans) if begin == end or targets[begin] == at]
            return frozenset(filter(self.is_ending, likely))
        import numpy as np

        first = np.asarray(self.first_move)
        if self.choosers:
            first = first[np.asarray(self.first_choice)]
        counts, most = np.diff(first), np.diff(self.first_choice) if self.choosers else 1
        states = np.flatnonzero(counts <= most)  # a choice's targets are distinct
        counts = counts[states]
        moves = np.repeat(first[states] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        owners = np.repeat(np.arange(len(states)), counts)
        return frozenset(
            np.delete(states, owners[states[owners] != np.asarray(self.targets)[moves]]).tolist()
        )

    def check_settled(self, **given: object) -> None:
        """Refuse a question that lacks an option which its file calls for, as a horizon does `within`."""
        for option, value in given.items():
            if value is None and option in self.unsettled:
                raise InputError(self.unsettled[option])

    def choices(self, state: int) -> range:
        return range(self.first_choice[state], self.first_choice[state + 1])

    def successors(self, choice: int) -> Sequence[int]:
        return self.targets[self.first_move[choice] : self.first_move[choice + 1]]

    def moves(self, choice: int) -> Iterator[tuple[int, Exact]]:
        """The targets and their chances. In a chain, pass the state."""
        for move in range(self.first_move[choice], self.first_move[choice + 1]):
            yield self.targets[move], self.chances[self.chance_ids[move]]

    def has_moves(self, state: int) -> bool:
        return self.first_move[self.first_choice[state]] < self.first_move[self.first_choice[state + 1]]

    def is_ending(self, state: int) -> bool:
        first, last = self.first_move[self.first_choice[state]], self.first_move[self.first_choice[state + 1]]
        return self.targets[first:last].count(state) == last - first
