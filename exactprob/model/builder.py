"""The one way to make a `Model`, for step functions, matrices and files alike."""

import math
from array import array
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import pairwise

from gmpy2 import mpq, to_binary

from exactprob.arithmetic.formulas import Exact, Formula, simplest
from exactprob.arithmetic.inputs import described
from exactprob.errors import InputError
from exactprob.model.model import NOBODY, Distribution, Indices, Model, Reward
from exactprob.model.states import State

ZERO_ID = 0

_MOST_SCANNED_MOVES = 30_000  # past this, NumPy checks the model
_DISTINCT, _KNOWN = "a choice's targets are distinct", "targets are states"
_POSITIVE, _STOCHASTIC = "chances are in the table and above 0", "a choice's chances add up to 1"


class ModelBuilder:
    """Takes the states in the order of their numbers, each with all of its choices.

    For a chain, call `add_choice` once for each state, or `add_tidy_choices` for many at once. For a game,
    also call `end_state` after each state's choices. Callers pass their rows through `check_row`, since
    only they can name the place of a fault. A hot loop may append tidy moves to the arrays itself.
    `build` checks what `Model` promises, and raises AssertionError at a caller's mistake.
    """

    def __init__(self) -> None:
        self.first_choice, self.first_move = array("i", [0]), array("i", [0])
        self.targets, self.chance_ids = array("i"), array("i")
        self.choosers = bytearray()
        self.choice_names: list[Hashable] = []
        self.chances: list[Exact] = []
        self.ids: dict[bytes | Formula, int] = {}  # a number's key is `to_binary`, since hashing it is slow
        self._sums: dict[tuple[int, int], int] = {}
        self.chance_id(mpq(0))

    def chance_id(self, chance: Exact) -> int:
        """The chance's place in the table. That of 0 is ZERO_ID."""
        if type(chance) is not mpq:
            chance = simplest(chance)
        key = chance if type(chance) is Formula else to_binary(chance)
        number = self.ids.setdefault(key, len(self.chances))
        if number == len(self.chances):
            self.chances.append(chance)
        return number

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

    def add_tidy_choices(
        self, ends: Iterable[int], targets: Iterable[int], chance_ids: Iterable[int]
    ) -> None:
        """Many choices with no repeated target and no chance of 0.

        `ends` has, for each, the number of moves in the model up to its last. Pass `array("i")` for speed.
        """
        self.targets.extend(targets)
        self.chance_ids.extend(chance_ids)
        self.first_move.extend(ends)

    def end_state(self, chooser: int = NOBODY, names: Iterable[Hashable] = (None,)) -> None:
        """In a game, give the choices added since the last call to the next state. Their names differ."""
        self.first_choice.append(len(self.first_move) - 1)
        self.choosers.append(chooser)
        self.choice_names.extend(names)

    def build(
        self,
        states: Sequence[State],
        starts: Sequence[Distribution],
        *,
        labels: Mapping[str, frozenset[int]] | None = None,
        rewards: Mapping[str, Reward] | None = None,
        reward_aliases: Mapping[str, str] | None = None,
        unreached: Iterable[State] = (),
        layout: str | None = None,
        is_checked: bool = False,
    ) -> Model:
        """With `is_checked`, the caller has checked each row as it came, as exploring does."""
        first_choice = self.first_choice if self.choosers else _counting(len(states) + 1)
        _require(len(first_choice) == len(states) + 1, "each state has its choices")
        _require(first_choice[-1] == len(self.first_move) - 1, "each choice has its state")
        _require(self.first_move[-1] == len(self.targets) == len(self.chance_ids), "each move has its choice")
        if not is_checked:
            is_small = len(self.targets) <= _MOST_SCANNED_MOVES
            (self._check_by_row if is_small else self._check_by_array)(len(states))
            _require(
                all(0 <= state < len(states) for start in starts for state in start), "starts are states"
            )
            _require(
                all(simplest(sum(start.values(), mpq(0))) == 1 for start in starts), "starts add up to 1"
            )
        return Model(
            *(states, first_choice, self.first_move, self.targets, self.chance_ids, self.chances, starts),
            choosers=bytes(self.choosers),
            choice_names=self.choice_names,
            labels=labels or {},
            rewards=rewards or {},
            reward_aliases=reward_aliases or {},
            unreached=frozenset(unreached),
            layout=layout,
        )

    def _check_by_row(self, size: int) -> None:
        targets = self.targets.tolist()
        spans = [(begin, end) for begin, end in pairwise(self.first_move) if end - begin != 1]
        _require(all(len(set(targets[begin:end])) == end - begin for begin, end in spans), _DISTINCT)
        _require(min(targets, default=0) >= 0 and max(targets, default=-1) < size, _KNOWN)
        self._check_distinct_rows()

    def _check_by_array(self, size: int) -> None:
        import numpy as np

        first, targets, ids = (
            np.asarray(self.first_move),
            np.asarray(self.targets),
            np.asarray(self.chance_ids),
        )
        counts = np.diff(first)
        _require(counts.min() >= 0, _DISTINCT)
        _require(targets.min() >= 0 and targets.max() < size, _KNOWN)
        moves = np.repeat(np.arange(len(counts), dtype=np.int64) * size, counts) + targets
        moves.sort()
        _require(not np.any(moves[1:] == moves[:-1]), _DISTINCT)
        unit = self._common_denominator(2**62 // int(counts.max()))
        if unit is None:
            self._check_distinct_rows()
            return
        _require(ids.min() > ZERO_ID and ids.max() < len(self.chances), _POSITIVE)
        weights = np.array([int(chance * unit) for chance in self.chances], np.int64)[ids]
        _require(bool(np.all(np.add.reduceat(weights, first[:-1][counts > 0]) == unit)), _STOCHASTIC)

    def _common_denominator(self, most: int) -> int | None:
        """If all chances are numbers from 0 to 1, and it is at most that."""
        unit = 1
        for chance in self.chances:
            if isinstance(chance, Formula) or not 0 <= chance <= 1:
                return None
            if (unit := math.lcm(unit, chance.denominator)) > most:
                return None
        return unit

    def _check_distinct_rows(self) -> None:
        ids, chances, used = tuple(self.chance_ids), self.chances, set(self.chance_ids)
        _require(all(ZERO_ID < each < len(chances) for each in used), _POSITIVE)
        _require(
            all(isinstance(each, Formula) or each > 0 for each in map(chances.__getitem__, used)), _POSITIVE
        )
        rows = {ids[begin:end] for begin, end in pairwise(self.first_move) if begin < end}
        _require(all(simplest(sum(map(chances.__getitem__, row), mpq(0))) == 1 for row in rows), _STOCHASTIC)

    def _sum_id(self, first: int, second: int) -> int:
        if (first, second) not in self._sums:
            self._sums[first, second] = self.chance_id(self.chances[first] + self.chances[second])
        return self._sums[first, second]


def _require(holds: bool, invariant: str) -> None:
    if not holds:
        raise AssertionError(f"a model breaks the rule that {invariant}")


def _counting(size: int) -> Indices:
    if size <= 10 * _MOST_SCANNED_MOVES:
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
        advice = (
            "; if they are weights, pass them through weighted(...)"
            if are_counts and total and in_python
            else ""
        )
        raise InputError(f"{subject} add up to {described(total)}, not 1{advice}")
    numeric = [chance for chance in chances if not isinstance(chance, Formula)]
    if len(numeric) < len(chances) and sum(numeric) >= 1:
        raise InputError(
            f"{subject} add up to {described(sum(numeric))} even without those that hold symbols"
        )
