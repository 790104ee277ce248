"""A draft's moves in the order of a model: by state, and within a state by choice."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice
from operator import le
from typing import TypeVar

from exactprob.formats.drafts.draft import Draft

T = TypeVar("T")


class Grouped:
    """`choices` and `moves` hold the draft's numbers in the new order. All else counts in that order."""

    def __init__(self, draft: Draft) -> None:
        self.choices: Sequence[int] = range(len(draft.names))
        self.first_choice = array("i", range(len(draft.names) + 1))
        self._positions = self.choices
        if draft.choice_states:
            self._group_choices(draft)
        self.moves: Sequence[int] = range(len(draft.targets))
        self.first_move = draft.run_starts + array("i", [len(draft.targets)])
        self.targets, self.chances = draft.targets, draft.chances
        runs = array("i", map(self._positions.__getitem__, draft.run_choices))
        if runs != array("i", range(len(self.choices))):
            self._group_moves(runs)

    def position(self, choice: int) -> int:
        """The new number of a draft's choice."""
        return self._positions[choice]

    def by_choice(self, of_moves: Sequence[T]) -> Iterator[Sequence[T]]:
        """A slice for each choice."""
        return map(of_moves.__getitem__, map(slice, self.first_move, self.first_move[1:]))

    def _group_choices(self, draft: Draft) -> None:
        counts = [0] * len(draft.names)
        for state in draft.choice_states:
            counts[state] += 1
        for state, count in enumerate(counts if 0 in counts else ()):
            if not count:  # an ending has one choice, without moves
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
