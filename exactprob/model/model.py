"""A checked, finite game in flat arrays, and its one builder. A chain has one choice in each state."""

from array import array
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias, TypeVar

from gmpy2 import mpq

from exactprob.base.errors import InputError
from exactprob.base.running import Indices as Indices
from exactprob.base.tuning import chooses
from exactprob.model.columns import Amounts, Column, formulas_in, totals
from exactprob.model.masks import members
from exactprob.model.states import IndexedStates, State, StateNumbers
from exactprob.numbers.formulas import Exact, Formula, simplest
from exactprob.numbers.parsing import described

Entry = TypeVar("Entry")
Distribution: TypeAlias = Mapping[int, Exact]
ScoredMove: TypeAlias = tuple[int, Exact, Exact]  # a target, a chance, and the whole reward of that step

# Who picks the choice in a state. Where both do, the choices are the pairs of a table, row by row.
NOBODY, MAXIMIZER, MINIMIZER, BOTH = range(4)

ZERO_ID = 0
_INHERITED = ("reward_aliases", "is_explored", "discount", "reward_refusal", "unsettled")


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

    @property
    def is_by_state(self) -> bool:
        """Whether a step earns the same by any choice and move."""
        return not (self.by_move or self.by_choice or self.lotteries)

    def lottery(self, choice: int, target: int) -> Sequence[tuple[Exact, Exact]]:
        """What the move itself may pay, as pairs (chance, amount). The chances add up to 1."""
        return self.lotteries.get((choice, target)) or [(mpq(1), self.by_move.get((choice, target), mpq(0)))]

    def scored(self, state: int, moves: Iterable[tuple[int, Exact]]) -> list[ScoredMove]:
        """The moves of a chain's state. One that may pay several amounts stands once for each."""
        base = self.each_step + self.by_state.get(state, 0)
        if self.is_by_state:
            return [(target, chance, base) for target, chance in moves]
        return [(to, p * share, base + paid) for to, p in moves for share, paid in self.lottery(state, to)]

    def amounts(self, model: "Model", state: int) -> Iterator[Exact]:
        """All that a step from the state may earn, by any choice."""
        for choice in model.choices(state):
            base = self.each_step + self.by_state.get(state, 0) + self.by_choice.get(choice, 0)
            for target in model.successors(choice):
                yield from (base + paid for _, paid in self.lottery(choice, target))

    def mean(self, model: "Model", choice: int) -> Exact:
        """What the choice and its moves pay on average."""
        by_move, own = self.by_move, self.by_choice.get(choice, mpq(0))
        if not by_move:
            return own
        paid = (p * by_move[choice, to] for to, p in model.moves(choice) if (choice, to) in by_move)
        return simplest(sum(paid, own))

    def by_step(self, moving: bytes) -> Column:
        """What a step from the marked states earns, wherever it leads."""
        if not self.by_state:
            return Column.on(moving, self.each_step)
        if not self.each_step:
            return Column.within(moving, self.by_state)
        return Column.of(len(moving), {s: self.each_step + self.by_state.get(s, 0) for s in members(moving)})

    def is_clock(self, model: "Model") -> bool:
        """Whether all states have one amount, the endings too. That is how model checkers count steps."""
        amounts = self.by_state.values()
        return self.is_by_state and len(amounts) == model.shown and len(set(amounts)) == 1

    def copied(self, chain: "Model", origins: Sequence[int], choices: Sequence[int]) -> "Reward":
        """For a chain whose state s is a copy of `origins[s]`, and plays the choice `choices[s]`."""

        def by_move(entries: Mapping[tuple[int, int], Entry]) -> dict[tuple[int, int], Entry]:
            return {
                (state, target): entries[move]
                for state, choice in enumerate(choices if entries else ())
                for target in chain.successors(state)
                if (move := (choice, origins[target])) in entries
            }

        by_state: dict[int, Exact] = {}
        for amounts, keys in ((self.by_state, origins), (self.by_choice, choices)):
            for state, key in enumerate(keys if amounts else ()):
                if key in amounts and chain.has_moves(state):
                    by_state[state] = by_state[state] + amounts[key] if state in by_state else amounts[key]
        by_state = {state: amount for state, amount in by_state.items() if amount}
        return Reward(by_state, by_move(self.by_move), {}, self.each_step, by_move(self.lotteries))

    def with_repeats(self, rows: Mapping[int, Sequence[ScoredMove]]) -> "Reward":
        """The moves of those choices pay as their rows say, in which a target may repeat."""
        moves = [((choice, to), chance, paid) for choice in rows for to, chance, paid in rows[choice]]
        chances = totals((move, chance) for move, chance, _ in moves)
        drawn: dict[tuple[int, int], list[tuple[Exact, Exact]]] = {move: [] for move in chances}
        for (move, paid), chance in totals(((move, paid), chance) for move, chance, paid in moves).items():
            if move in chances:
                drawn[move].append((simplest(chance / chances[move]), paid))
        means = totals((move, simplest(share * paid)) for move in drawn for share, paid in drawn[move])
        others = {move: paid for move, paid in self.by_move.items() if move[0] not in rows}
        lotteries = {move: lottery for move, lottery in drawn.items() if len(lottery) > 1}
        return replace(self, by_move=others | means, lotteries=lotteries)

    def parts(self) -> list[Iterable[Exact]]:
        """All the numbers that it holds."""
        by_state = self.by_state.table if isinstance(self.by_state, Column) else self.by_state.values()
        drawn = (number for lottery in self.lotteries.values() for pair in lottery for number in pair)
        return [by_state, self.by_move.values(), self.by_choice.values(), [self.each_step], drawn]

    @cached_property
    def formulas(self) -> list[Formula]:
        return [formula for part in self.parts() for formula in formulas_in(part)]


class Hidden(NamedTuple):
    """Hidden state h, counted from the first, draws one of `widths[h]` members from `begins[h]` on."""

    members: Indices
    begins: Indices
    widths: Indices
    max_moves: int  # when they are written out

    def selected(self, shown: int, numbers: Mapping[int, int]) -> "Hidden | None":
        """For the renumbered states. A member that is left out lies in no range that is kept."""
        if not (kept := [state - shown for state in numbers if state >= shown]):
            return None
        begins, widths = (array("i", map(each.__getitem__, kept)) for each in (self.begins, self.widths))
        members = array("i", [numbers.get(state, 0) for state in self.members])
        return Hidden(members, begins, widths, self.max_moves)


@dataclass(frozen=True, eq=False)
class Model:
    """States, choices and moves are numbered from 0. Make one with `ModelBuilder`.

    State s has the choices `first_choice[s]` to `first_choice[s + 1]`, at least one. Choice c has the
    moves `first_move[c]` to `first_move[c + 1]`. Move m leads to `targets[m]` with the chance
    `chances[chance_ids[m]]`. A choice's targets are distinct, and its chances are not 0 and add up to 1.
    A state whose moves all lead to itself, or whose one choice has no move, is absorbing: an ending.

    `starts` holds one distribution, or several single states that each get their own answer.

    The states from `shown` on are hidden. They stand for a `Between`, and have one choice with two moves.
    They have no name in `states`, take no step, earn nothing, and are never a start, a target or an ending.
    `moves.expanded` gives the model without them.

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
    choosers: bytes = b""  # who picks in each state; empty for a chain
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
    layers: Sequence[int] = ()  # in a part of a game, how many states lie within 0, 1, ... steps of the start
    original: "Model | None" = None
    discount: Exact | None = None  # the default of its totals, from a file or a play
    is_start_assumed: bool = False  # nobody named a start, so `starts` holds the first state
    start_refusal: str | None = None  # why a question about the start is refused, whatever the moves
    reward_refusal: str | None = None  # why it has no default reward
    unsettled: Mapping[str, str] = field(default_factory=dict)  # by option: why a question must give it

    @property
    def size(self) -> int:
        return len(self.first_choice) - 1

    @property
    def shown(self) -> int:
        return len(self.states)

    def original_of(self, state: int) -> int:
        return state if self.original is None else state % self.original.size

    @property
    def explored(self) -> int:
        """In a part of a game, the states from here on only look like endings."""
        return self.layers[-1] if self.layers else self.shown

    @cached_property
    def shown_mask(self) -> bytes:
        return (b"\1" * self.shown).ljust(self.size, b"\0")

    @cached_property
    def numbers(self) -> Mapping[State, int]:
        states = (self.original or self).states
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
        if not chooses("array_scan", len(self.first_move)):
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
        leaving = owners[states[owners] != np.asarray(self.targets)[moves]]
        return frozenset(np.delete(states, leaving).tolist())

    def check_settled(self, **given: object) -> None:
        """Refuse a question that lacks an option which its file calls for, as a horizon does `within`."""
        for option, value in given.items():
            if value is None and option in self.unsettled:
                raise InputError(self.unsettled[option])

    def select(self, choices: Mapping[int, int], weights: Mapping[int, Exact] | None = None) -> "Model":
        """The chain of the states that `choices` has, in its order, each playing the choice that it gives.

        Hidden states come last. Only with `weights` may a move lead elsewhere: it is then dropped, and one
        from s to t has its chance times `weights[t] / weights[s]`. Starts are weighted likewise.
        """
        numbers, builder = {state: number for number, state in enumerate(choices)}, ModelBuilder()
        own_id = cache(lambda number: builder.chance_id(self.chances[number]))
        for state, choice in choices.items():
            targets = self.successors(choice)
            if weights is None:
                own = self.chance_ids[self.first_move[choice] : self.first_move[choice + 1]]
                ids = list(map(own_id, own))
            else:
                moves = {target: chance for target, chance in self.moves(choice) if target in numbers}
                targets = list(moves)
                ids = [builder.chance_id(moves[to] * weights[to] / weights[state]) for to in moves]
            builder.add_choice([numbers[target] for target in targets], ids)
        starts = []
        for start in self.starts:
            if weights is not None:
                total = sum((chance * weights[state] for state, chance in start.items()), mpq(0))
                start = {state: simplest(chance * weights[state] / total) for state, chance in start.items()}
            starts.append({numbers[state]: chance for state, chance in start.items()})
        chain = builder.build([self.states[state] for state in filter(self.shown.__gt__, choices)], starts)
        origins = list(map(self.original_of, choices))
        taken = origins if self.original else list(choices.values())
        once = {origin: number for number, origin in enumerate(origins)}
        names = (self.original or self).states
        return replace(
            chain,
            labels={
                label: frozenset(number for number, origin in enumerate(origins) if origin in states)
                for label, states in self.labels.items()
            },
            rewards={name: reward.copied(chain, origins, taken) for name, reward in self.rewards.items()},
            default_reward=self.default_reward and self.default_reward.copied(chain, origins, taken),
            done_endings={once[s]: once[t] for s, t in self.done_endings.items() if once.keys() >= {s, t}},
            unreached=self.unreached.union(name for state, name in enumerate(names) if state not in once),
            hidden=self.hidden and self.hidden.selected(self.shown, numbers),
            **{name: getattr(self, name) for name in _INHERITED},
        )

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


class ModelBuilder:
    """Takes the states in the order of their numbers, each with all of its choices.

    For a chain, call `add_choice` once for each state, or `add_tidy_choices` for many at once. For a game,
    also call `end_state` after each state's choices. Callers pass their rows through `check_row`, since
    only they can name the place of a fault. A hot loop may append tidy moves to the arrays itself.
    """

    def __init__(self) -> None:
        self.first_choice, self.first_move = array("i", [0]), array("i", [0])
        self.targets, self.chance_ids = array("i"), array("i")
        self.choosers = bytearray()
        self.choice_names: list[Hashable] = []
        self.table = Amounts()
        self.chances: list[Exact] = self.table.amounts
        self.chance_id = self.table.number
        self._sums: dict[tuple[int, int], int] = {}

    def add_choice(self, targets: Sequence[int], chance_ids: Sequence[int]) -> None:
        """Repeated targets add up, and moves of chance 0 are dropped. An ending's choice has no move."""
        if ZERO_ID in chance_ids or len(set(targets)) < len(targets):
            totals: dict[int, int] = {}
            for target, chance in zip(targets, chance_ids, strict=True):
                totals[target] = self._sum_id(totals[target], chance) if target in totals else chance
            targets = [target for target, chance in totals.items() if chance != ZERO_ID]
            chance_ids = [totals[target] for target in targets]
        self.targets.extend(targets)
        self.chance_ids.extend(chance_ids)
        self.first_move.append(len(self.targets))

    def add_tidy_choices(self, ends: Iterable[int], targets: Iterable[int], ids: Iterable[int]) -> None:
        """Many choices with no repeated target and no chance of 0.

        `ends` has, for each, the number of moves in the model up to its last. Pass `array("i")` for speed.
        """
        self.targets.extend(targets)
        self.chance_ids.extend(ids)
        self.first_move.extend(ends)

    def end_state(self, chooser: int = NOBODY, names: Iterable[Hashable] = (None,)) -> None:
        """In a game, give the choices added since the last call to the next state. Their names differ."""
        self.first_choice.append(len(self.first_move) - 1)
        self.choosers.append(chooser)
        self.choice_names.extend(names)

    def build(self, states: Sequence[State], starts: Sequence[Distribution], **fields: Any) -> Model:
        first_choice = self.first_choice if self.choosers else _counting(len(self.first_move))
        moves = self.first_move, self.targets, self.chance_ids, self.chances
        return Model(states, first_choice, *moves, starts, bytes(self.choosers), self.choice_names, **fields)

    def moves_of(self, model: Model) -> Model:
        """The model with these moves in place of its own."""
        moves = {name: getattr(self, name) for name in ("first_move", "targets", "chance_ids", "chances")}
        return replace(model, **moves)

    def _sum_id(self, first: int, second: int) -> int:
        if (first, second) not in self._sums:
            self._sums[first, second] = self.chance_id(self.chances[first] + self.chances[second])
        return self._sums[first, second]


def _counting(size: int) -> Indices:
    if not chooses("array_scan", size // 15):  # counting takes Python far less than scanning
        return array("i", range(size))
    import numpy as np

    return array("i", np.arange(size, dtype=np.int32).tobytes())


def check_row(chances: Sequence[Exact], subject: str, *, in_python: bool = False) -> None:
    """Refuse chances that are no distribution. `subject` reads like `the chances out of "a"`."""
    total = simplest(sum(chances, mpq(0)))
    for chance in chances:
        if not isinstance(chance, Formula) and chance < 0:
            raise InputError(
                f"{subject} include the negative {described(chance)} and add up to {described(total)}"
            )
    if total != 1:
        are_counts = len(chances) > 1 and all(type(each) is mpq and each.denominator == 1 for each in chances)
        are_weights = are_counts and in_python and total != 0
        advice = "; if they are weights, pass them through weighted(...)" * are_weights
        raise InputError(f"{subject} add up to {described(total)}, not 1{advice}")
    numeric = [chance for chance in chances if not isinstance(chance, Formula)]
    if len(numeric) < len(chances) and sum(numeric) >= 1:
        known = described(sum(numeric))
        raise InputError(f"{subject} add up to {known} even without those that hold symbols")
