"""A draft's moves in the order of a model: by state, and within a state by choice."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, count, islice
from operator import eq, ge, le
from typing import TypeVar, cast

from exactprob.formats.drafts.draft import Draft
from exactprob.formats.picking import picked

S = TypeVar("S", bound=Sequence[object])


class Grouped:
    """`choices` and `moves` hold the draft's numbers in the new order. All else counts in that order."""

    def __init__(self, draft: Draft) -> None:
        self.choices: Sequence[int] = range(len(draft.names))
        self._positions: Sequence[int] = self.choices
        self.first_choice: Sequence[int] = range(len(draft.names) + 1)
        if draft.choice_states:
            self._group_choices(draft)
        self.moves: Sequence[int] = range(len(draft.targets))
        self.first_move = draft.run_starts + array("i", [len(draft.targets)])
        self.targets, self.chances = draft.targets, draft.chances
        self._has_empty_choices = False
        runs = draft.run_choices
        if not isinstance(self._positions, range):
            runs = array("i", map(self._positions.__getitem__, runs))
        if len(runs) != len(self.choices) or not all(map(eq, runs, count())):
            self._group_moves(runs)
        self._bounds = self.first_move.tolist()

    def position(self, choice: int) -> int:
        """The new number of a draft's choice."""
        return self._positions[choice]

    def by_choice(self, of_moves: S) -> Iterator[S]:
        """A slice for each choice."""
        bounds = self._bounds
        return cast(Iterator[S], map(of_moves.__getitem__, map(slice, bounds, islice(bounds, 1, None))))

    def repeats_a_target(self) -> bool:
        """Most programs write a choice's targets in rising order, which is quick to confirm."""
        targets = self.targets.tolist()
        falls = b"\0" + bytes(map(ge, targets, islice(targets, 1, None))) + b"\0"
        bounds = list(dict.fromkeys(self._bounds)) if self._has_empty_choices else self._bounds
        if falls.count(1) == picked(falls, bounds).count(1):
            return False
        return sum(map(len, map(set, self.by_choice(targets)))) < len(targets)

    def _group_choices(self, draft: Draft) -> None:
        counts = [0] * len(draft.names)
        for state in draft.choice_states:
            counts[state] += 1
        for state, choices in enumerate(counts if 0 in counts else ()):
            if not choices:  # an absorbing state has one choice, without moves
                draft.add_choice(state, "")
                counts[state] = 1
        self.first_choice = array("i", accumulate(counts, initial=0))
        self.choices = self._positions = range(len(draft.choice_states))
        if not _is_sorted(draft.choice_states):
            self.choices = sorted(self.choices, key=draft.choice_states.__getitem__)
            self._positions = sorted(self._positions, key=self.choices.__getitem__)

    def _group_moves(self, runs: "array[int]") -> None:
        """A counting sort, which keeps the file's order within a choice."""
        starts, ends = self.first_move, self.first_move[1:]
        counts = [0] * len(self.choices)
        for choice, start, end in zip(runs, starts, ends, strict=False):
            counts[choice] += end - start
        self.first_move = array("i", accumulate(counts, initial=0))
        self._has_empty_choices = 0 in counts
        if _is_sorted(runs):
            return
        free = self.first_move[:]
        moves, in_file = array("i", bytes(4 * len(self.targets))), array("i", self.moves)
        targets, chances = moves[:], self.chances[:]
        for choice, start, end in zip(runs, starts, ends, strict=False):
            first = free[choice]
            free[choice] = last = first + end - start
            moves[first:last] = in_file[start:end]
            targets[first:last] = self.targets[start:end]
            chances[first:last] = self.chances[start:end]
        self.moves, self.targets, self.chances = moves, targets, chances


def _is_sorted(numbers: Sequence[int]) -> bool:
    return all(map(le, numbers, islice(numbers, 1, None)))
