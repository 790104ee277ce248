"""A chain as a file states it: states are numbered, but chances and rewards are still unchecked text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from exactprob import limits
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.sources import Source

DEFAULT_REWARD = "reward"
START_LABEL = "init"


class Place(NamedTuple):
    """Where a text first stands. Without a line, the state's own line is shown."""

    source: Source
    line: int | None
    state: int


@dataclass
class RewardDraft:
    """A state may be paid more than once. `by_move[s][i]` belongs to the draft's `targets[s][i]`."""

    by_state: list[tuple[int, str]] = field(default_factory=list)
    by_move: dict[int, list[str]] = field(default_factory=dict)


@dataclass
class Draft:
    """State `s` moves to `targets[s][i]` with the chance `chances[s][i]`. A target may be repeated.

    Readers enter every text in `chance_places` or `amount_places` (rewards and weights), so that it
    is parsed once and a fault is shown where it first stands. `spellings` has those that the grammar
    should read in another form. In a matrix, a row of zeros is an ending.
    """

    source: Source
    max_states: int
    kind: Literal["chances", "weights", "matrix"] = "chances"
    names: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)
    targets: list[list[int]] = field(default_factory=list)
    chances: list[list[str]] = field(default_factory=list)
    lines: list[int | None] = field(default_factory=list)
    find_line: Callable[[int], int | None] | None = None  # for formats whose lines are costly to count
    chance_places: dict[str, Place] = field(default_factory=dict)
    amount_places: dict[str, Place] = field(default_factory=dict)
    spellings: dict[str, str] = field(default_factory=dict)
    start_chances: dict[int, str] = field(default_factory=dict)
    labels: dict[str, list[int]] = field(default_factory=dict)
    starts: list[int] = field(default_factory=list)
    rewards: dict[str, RewardDraft] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def state(self, name: str) -> int:
        """The number of a state, which is added if it is new."""
        number = self.numbers.get(name)
        if number is None:
            self.check_size(len(self.names) + 1)
            number = self.numbers[name] = len(self.names)
            self.names.append(name)
            self.targets.append([])
            self.chances.append([])
            self.lines.append(None)
        return number

    def add_numbered_states(self, count: int) -> None:
        """Fill an empty draft with the states "0", "1", ..."""
        self.check_size(count)
        self.rename(list(map(str, range(count))))
        self.targets = [[] for _ in range(count)]
        self.chances = [[] for _ in range(count)]
        self.lines = [None] * count

    def rename(self, names: list[str]) -> None:
        self.names, self.numbers = names, dict(zip(names, range(len(names)), strict=True))

    def add_move(self, state: int, target: int, chance: str, line: int | None) -> None:
        self.targets[state].append(target)
        self.chances[state].append(chance)
        if self.lines[state] is None:
            self.lines[state] = line
        places = self.amount_places if self.kind == "weights" else self.chance_places
        if chance not in places:
            places[chance] = Place(self.source, line, state)

    def amount(self, text: str, state: int, line: int | None, source: Source | None = None) -> str:
        """Enter the text of a reward, and return it."""
        if text not in self.amount_places:
            self.amount_places[text] = Place(source or self.source, line, state)
        return text

    def pay_moves(self, reward: RewardDraft, state: int, amounts: Mapping[int, str]) -> None:
        """Pay the state's moves by their targets."""
        if missing := amounts.keys() - self.targets[state]:
            move = f"from {quoted(self.names[state])} to {quoted(self.names[min(missing)])}"
            raise InputError(f"there is a reward for the move {move}, but no such move")
        unpaid = self.amount("0", state, None)
        reward.by_move[state] = [amounts.get(target, unpaid) for target in self.targets[state]]

    def check_size(self, states: int, moves: int = 0) -> None:
        most_moves = self.max_states * limits.MAX_MOVES_PER_STATE
        for count, most, what in ((states, self.max_states, "states"), (moves, most_moves, "moves")):
            if count > most:
                raise LimitError(f"{self.source.name}: {brief(count)} {what} are over the limit of {most:,}")

    def line_of(self, state: int) -> int | None:
        return self.find_line(state) if self.find_line else self.lines[state]

    def placed(self, place: Place, error: InputError | LimitError) -> InputError | LimitError:
        """An error about a text, with its file, line and state in front."""
        source, line, state = place
        return source.placed(
            line or self.line_of(state), type(error)(f"in state {quoted(self.names[state])}, {error}")
        )
