"""Playing a chain's games move by move. Under a condition, a game that misses it is played again."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob import limits
from exactprob.linear import masks
from exactprob.linear.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.questions.process import Process
from exactprob.simulation.costs import mean_steps
from exactprob.simulation.estimates import Trial, as_float

# A state's successors, where each but the last ends on the line from 0 to 1, and what each move earns.
_Row: TypeAlias = tuple[Sequence[int], list[float], list[float] | None]


class Played(NamedTuple):
    last: int
    length: int
    total: float
    visits: Counter[int]  # of the states that a step left, if they were asked for


class Walker:
    def __init__(self, process: Process, trial: Trial, reward: Reward | None = None) -> None:
        self._process, self._trial, self._reward = process, trial, reward
        self._rows: dict[int, _Row] = {}
        self._marks: dict[bytes, list[float]] = {}
        self._steps_left, self._finished = limits.MAX_SIMULATED_STEPS, 0
        # For each condition, the last first: where it is met or lost, and where it is not lost.
        self._conditions: list[tuple[Mask, Mask]] = []
        while process.parent is not None:
            decided = masks.union(process.mask(process.endings), masks.complement(process.possible))
            self._conditions.append((decided, process.possible))
            process = process.parent

    def games(
        self, start: Distribution, final: Mask, within: int | None = None, counts_visits: bool = False
    ) -> Iterator[Played]:
        """The trial's games, each up to a final state or for `within` steps."""
        process, total = self._process, sum(start.values(), mpq(0))
        start = {state: chance / total for state, chance in start.items()}
        if self._conditions:
            final = masks.union(final, self._conditions[0][0])
            # Every game goes on until its first condition is decided.
            each = mean_steps(process, start, self._conditions[-1][0], None)
        else:
            each = mean_steps(process, start, final, within)
        self._trial.check_steps(each)
        firsts, marks, draw = list(start), _marks(start.values()), self._trial.random.random
        for _ in self._trial.rounds():
            played = self._walk(firsts[bisect(marks, draw())], final, within, counts_visits)
            while self._conditions and not self._meets_conditions(played.last):
                self._steps_left -= not played.length
                played = self._walk(firsts[bisect(marks, draw())], final, within, counts_visits)
            self._finished += 1
            yield played

    def _meets_conditions(self, state: int) -> bool:
        for decided, possible in self._conditions:
            if not decided[state]:
                state = self._walk(state, decided, None, False).last
            if not possible[state]:
                return False
        return True

    def _walk(self, state: int, final: Mask, within: int | None, counts_visits: bool) -> Played:
        rows, draw, length, total = self._rows, self._trial.random.random, 0, 0.0
        visits: Counter[int] = Counter() if counts_visits else _NO_VISITS
        most = self._steps_left + 1 if within is None else min(within, self._steps_left + 1)
        while not final[state] and length < most:
            successors, marks, amounts = rows.get(state) or self._row(state)
            move = bisect(marks, draw())
            if amounts:
                total += amounts[move]
            if counts_visits:
                visits[state] += 1
            state, length = successors[move], length + 1
        self._steps_left -= length
        if self._steps_left < 0:
            raise self._trial.overrun(self._finished)
        return Played(state, length, total, visits)

    def _row(self, state: int) -> _Row:
        model, reward = self._process.model, self._reward
        ids = model.chance_ids[model.first_move[state] : model.first_move[state + 1]]
        if (key := ids.tobytes()) not in self._marks:
            self._marks[key] = _marks(model.chances[number] for number in ids)
        successors = model.successors(state)
        amounts = None if reward is None else [as_float(earned(reward, state, to)) for to in successors]
        self._rows[state] = row = (successors, self._marks[key], amounts)
        return row


_NO_VISITS: Counter[int] = Counter()


def earned(reward: Reward, state: int, target: int) -> mpq:
    return reward.each_step + reward.by_state.get(state, 0) + reward.by_move.get((state, target), 0)


def _marks(chances: Iterable[mpq]) -> list[float]:
    return list(map(as_float, accumulate(chances)))[:-1]
