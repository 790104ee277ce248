"""A game as a file states it: states are numbered, but chances and rewards are still unchecked text."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, compress, count, islice
from typing import Literal, NamedTuple

from exactprob import limits
from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError, quoted
from exactprob.formats.packing import packed
from exactprob.formats.picking import picked
from exactprob.formats.read_options import ReadOptions
from exactprob.formats.sources import Source

DEFAULT_REWARD = "reward"
START_LABEL = "init"


class Place(NamedTuple):
    """Where a text first stands. Without a line, the state's own line is shown."""

    text: str
    source: Source
    line: int | None
    state: int


@dataclass
class RewardDraft:
    """The amounts, by the draft's numbers of states, choices and moves."""

    by_state: dict[int, str] = field(default_factory=dict)
    by_choice: dict[int, str] = field(default_factory=dict)
    by_move: dict[int, str] = field(default_factory=dict)


class Draft:
    """Moves are numbered in the file's order. Move m leads to `targets[m]` with the chance `chances[m]`.

    A run is a stretch of moves of one choice. A choice may have any number of runs, and may repeat a
    target. Unless `add_choice` is used, each state has one choice, which has the state's number.

    Readers enter every text in `chance_places` or `amount_places` (rewards and weights), so that it is
    parsed once and a fault is shown where it first stands. In a matrix, a row of zeros is absorbing.
    """

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.kind: Literal["chances", "weights", "matrix"] = "chances"
        self.names: list[str] = []
        self.guarded_names: set[str] = set()  # written after an apostrophe, so spelled so on purpose
        self.choice_states = array("i")
        self.choice_names: list[str] = []  # empty where the file gives none
        self.players: dict[int, int] = {}
        self.run_choices, self.run_starts, self.run_lines = array("i"), array("i"), array("i")
        self.targets = array("i")
        self.chances: list[str] = []
        # Where counting lines is costly, this finds that of a state, or of a text in it.
        self.find_line: Callable[[int, str | None], int | None] | None = None
        self.chance_places: dict[str, Place] = {}
        self.amount_places: dict[str, Place] = {}
        self.spellings: dict[str, str] = {}  # texts that the grammar should read in another form
        self.known_values: dict[str, Exact] = {}  # texts that stand for a Python value
        self.has_singles = False  # whether the decimals are floats of 32 bits
        self.start_chances: dict[int, str] = {}
        self.starts: list[int] = []
        self.labels: dict[str, list[int]] = {}
        self.rewards: dict[str, RewardDraft] = {}
        self.reward_aliases: dict[str, str] = {}
        self.done_moves: list[int] = []  # nothing is earned after these
        self.done_endings: dict[int, int] = {}  # from a state to the ending that its done moves enter instead
        self.discount: Exact | None = None
        self.notes: list[str] = []

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def state(self, name: str) -> int:
        """The number of a state, which is added if it is new."""
        count = len(self.names)
        number = self.numbers.setdefault(name, count)
        if number == count:
            self.names.append(name)
            if count >= self.options.max_states:
                self.check_size(count + 1)
        return number

    def states_of(self, names: Sequence[str]) -> Sequence[int]:
        """Like `state`, for many at once."""
        numbers = defaultdict(count(len(self.names)).__next__, self.numbers)
        states = picked(numbers, names)
        self.check_size(len(numbers))
        self.names += islice(numbers, len(self.names), None)
        numbers.default_factory = None
        self.numbers = numbers
        return states

    def add_numbered_states(self, count: int) -> None:
        """Fill an empty draft with the states "0", "1", ..."""
        self.check_size(count)
        self.rename(list(map(str, range(count))))

    def rename(self, names: list[str]) -> None:
        self.names = names
        vars(self).pop("numbers", None)

    def add_choice(self, state: int, name: str) -> int:
        self.choice_states.append(state)
        self.choice_names.append(name)
        return len(self.choice_names) - 1

    def state_of(self, choice: int) -> int:
        return self.choice_states[choice] if self.choice_states else choice

    def begin_run(self, choice: int, line: int | None = None) -> None:
        self.run_choices.append(choice)
        self.run_starts.append(len(self.targets))
        self.run_lines.append(line or 0)

    def add_move(self, choice: int, target: int, chance: str, line: int | None = None) -> None:
        if not self.run_choices or self.run_choices[-1] != choice:
            self.begin_run(choice, line)
        places = self.amount_places if self.kind == "weights" else self.chance_places
        if not (place := places.get(chance)):
            place = places[chance] = Place(chance, self.source, line, self.state_of(choice))
        self.targets.append(target)
        self.chances.append(place.text)  # one object for equal texts

    def set_moves(
        self, choices: Sequence[int], sizes: Sequence[int], targets: Sequence[int], chances: Sequence[str]
    ) -> None:
        """All moves at once. `sizes` says how many of them each of the choices has."""
        self.run_choices = packed(list(compress(choices, sizes)))
        self.run_starts = packed(list(compress(accumulate(sizes, initial=0), sizes)))
        self.run_lines = array("i", [0]) * len(self.run_choices)
        self.targets = packed(targets)
        firsts: dict[str, int] = {}
        self.chances = list(picked(chances, list(map(firsts.setdefault, chances, count()))))
        for text, move in firsts.items():
            state = self.state_of(self.run_choices[bisect_right(self.run_starts, move) - 1])
            self.chance_places[text] = Place(text, self.source, None, state)

    def amount(self, text: str, state: int, line: int | None, source: Source | None = None) -> str:
        """Enter the text of a reward, and return it."""
        if not (place := self.amount_places.get(text)):
            place = self.amount_places[text] = Place(text, source or self.source, line, state)
        return place.text

    def runs(self) -> Iterator[tuple[int, range]]:
        """The choice and the moves of each run."""
        ends = [*self.run_starts[1:], len(self.targets)]
        return zip(self.run_choices, map(range, self.run_starts, ends), strict=True)

    @cached_property
    def moves_by_choice(self) -> Mapping[int, list[int]]:
        """For the choices that have moves. Ask only once all moves are in."""
        moves: dict[int, list[int]] = {}
        for choice, run in self.runs():
            moves.setdefault(choice, []).extend(run)
        return moves

    def moves_by_target(self, choice: int) -> dict[int, list[int]]:
        moves: dict[int, list[int]] = {}
        for move in self.moves_by_choice.get(choice, ()):
            moves.setdefault(self.targets[move], []).append(move)
        return moves

    def unpayable(self, choice: int, target: int) -> str:
        move = f"from {quoted(self.names[self.state_of(choice)])} to {quoted(self.names[target])}"
        return f"there is a reward for the move {move}, but no such move"

    def check_size(self, states: int, moves: int = 0) -> None:
        most_states = self.options.max_states
        most_moves = most_states * limits.MAX_MOVES_PER_STATE
        for size, most, what in ((states, most_states, "states"), (moves, most_moves, "moves")):
            if size > most:
                raise LimitError(f"{self.source.name}: {brief(size)} {what} are over the limit of {most:,}")

    def line_of(self, choice: int) -> int | None:
        if self.find_line:
            return self.find_line(self.state_of(choice), None)
        return self.run_lines[self.run_choices.index(choice)] or None if choice in self.run_choices else None

    def place_name(self, place: Place) -> str:
        line = place.line or (self.find_line(place.state, place.text) if self.find_line else None)
        return place.source.place(line, place.text)

    def placed(self, place: Place, error: InputError | LimitError) -> InputError | LimitError:
        """An error about a text, with its file, line and state in front."""
        return type(error)(f"{self.place_name(place)}: in state {quoted(self.names[place.state])}, {error}")
