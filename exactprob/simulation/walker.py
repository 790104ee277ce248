"""Playing a chain's games move by move. Under a condition, a game that misses it is played again."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias

from gmpy2 import mpq

from exactprob import limits
from exactprob.linear import masks
from exactprob.linear.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.questions.amounts import scored_moves
from exactprob.questions.process import Process
from exactprob.questions.sampling import CUT_OFF, Played
from exactprob.simulation.costs import mean_steps
from exactprob.simulation.estimates import Trial, as_float

# A state's successors, where each but the last ends on the line from 0 to 1, and what each move earns.
_Row: TypeAlias = tuple[Sequence[int], list[float], list[float] | None]


_PILOT_STEPS = 5_000_000  # after these, the games so far foretell the rest


class Walker:
    """Under a discount g, each step is the last with chance 1 - g, and such a game ends in CUT_OFF."""

    def __init__(
        self, process: Process, trial: Trial, reward: Reward | None = None, discount: mpq | None = None
    ) -> None:
        self._process, self._trial, self._reward, self._discount = process, trial, reward, discount
        self._shown = process.model.shown
        self._rows: dict[int, _Row] = {}
        self._marks: dict[bytes, list[float]] = {}
        self._steps_left, self._finished = limits.MAX_SIMULATED_STEPS, 0
        self._is_conditioned = process.parent is not None
        self._lost = masks.complement(process.possible)
        self._decided = masks.union(process.mask(process.met), self._lost)

    def games(
        self, start: Distribution, final: Mask, within: int | None = None, counts_visits: bool = False
    ) -> Iterator[Played]:
        """The trial's games, each up to a final state or for `within` steps."""
        process, total = self._process, sum(start.values(), mpq(0))
        start = {state: chance / total for state, chance in start.items()}
        lifetime = None if self._discount is None else int(1 / (1 - self._discount))
        final = masks.union(final, self._lost)
        each = mean_steps(process, start, final, _sooner(within, lifetime))
        if self._is_conditioned:  # every game also goes on until the condition is decided
            each = max(each or 1, mean_steps(process, start, self._decided, None) or 1)
        self._trial.check_steps(each or 1)
        review = _PILOT_STEPS if each is None or self._is_conditioned else math.inf
        firsts, marks, draw = list(start), _marks(start.values()), self._trial.random.random
        for _ in self._trial.rounds():
            most = within if (lifetime := self._lifetime()) is None else _sooner(within, lifetime)
            played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            while (
                self._is_conditioned and self._lost[self._walk(played.last, self._decided, None, False).last]
            ):
                self._steps_left -= not played.length
                played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            self._finished += 1
            if (taken := limits.MAX_SIMULATED_STEPS - self._steps_left) > review:
                self._trial.check_pace(mpq(taken, self._finished))
                review = 2 * taken
            yield played._replace(last=CUT_OFF) if played.length == lifetime else played

    def _lifetime(self) -> int | None:
        """A geometric number of steps, at least 1. None where it is too large to matter."""
        if self._discount is None or (leak := as_float(1 - self._discount)) < 1e-100:
            return None
        return 1 if leak == 1 else 1 + int(math.log1p(-self._trial.random.random()) / math.log1p(-leak))

    def _walk(self, state: int, final: Mask, within: int | None, counts_visits: bool) -> Played:
        rows, draw, length, total = self._rows, self._trial.random.random, 0, 0.0
        visits: Counter[int] = Counter() if counts_visits else _NO_VISITS
        most = self._steps_left + 1 if within is None else min(within, self._steps_left + 1)
        shown = self._shown
        state = state if state < shown else self._member(state)
        while not final[state] and length < most:
            successors, marks, amounts = rows.get(state) or self._row(state)
            move = bisect(marks, draw())
            if amounts:
                total += amounts[move]
            if counts_visits:
                visits[state] += 1
            state, length = successors[move], length + 1
            if state >= shown:
                state = self._member(state)
        self._steps_left -= length
        if self._steps_left < 0:
            raise self._trial.overrun(self._finished)
        return Played(state, length, total, visits)

    def _member(self, state: int) -> int:
        """A draw from the range that a hidden state stands for."""
        hidden, number = self._process.model.hidden, state - self._shown
        assert hidden is not None
        return hidden.members[hidden.begins[number] + self._trial.random.randrange(hidden.widths[number])]

    def _row(self, state: int) -> _Row:
        model = self._process.model
        if self._reward is not None:
            successors, chances, amounts = zip(
                *scored_moves(model.moves(state), state, self._reward), strict=True
            )
            self._rows[state] = (successors, _marks(chances), list(map(as_float, amounts)))
            return self._rows[state]
        ids = model.chance_ids[model.first_move[state] : model.first_move[state + 1]]
        if (key := ids.tobytes()) not in self._marks:
            self._marks[key] = _marks(model.chances[number] for number in ids)
        self._rows[state] = row = (model.successors(state), self._marks[key], None)
        return row


_NO_VISITS: Counter[int] = Counter()


def _marks(chances: Iterable[mpq]) -> list[float]:
    return list(map(as_float, accumulate(chances)))[:-1]


def _sooner(*steps: int | None) -> int | None:
    return min((each for each in steps if each is not None), default=None)
