"""Estimates for a chain's questions, from games played by its literal rules."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import TypeAlias, cast

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import InputError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import Computation, Infinity, Nested, decide
from exactprob.model import masks
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.numbers.fields import Interval, Scalar
from exactprob.questions.estimates import Simulation, Trial, as_float
from exactprob.questions.h_transform import HTransform
from exactprob.questions.lengths import moments
from exactprob.questions.process import Process, scored_moves
from exactprob.questions.question import CUT_OFF, Estimates, Played, Question

# How many steps a simulated game will take. The solver tells only this, and no part of an estimate.


_MOST_STATES_FORETOLD = 1000
_MOST_BAND_ENTRIES = 30_000_000
_LEAST_BANDWIDTH = 30  # so that no more than a million states are solved
_BITS = 40


def mean_steps(process: Process, start: Distribution, final: Mask, within: int | None) -> mpq | None:
    """At least 1, and with the games that miss a condition. They end at `final`, by the model's own rules.

    None where solving could cost more than the games, which are watched instead.
    """
    length = _mean_length(Process.of(process.model).from_start(start), final, within)
    return length if process.parent is None else (length or 1) / _chance_of_conditions(process, start)


def _mean_length(process: Process, final: Mask, within: int | None) -> mpq | None:
    stops = frozenset(masks.members(final))
    if process.size > _MOST_STATES_FORETOLD:
        reached = process.stopped_at(stops).reachable(process.start_mask)
        if 1 not in masks.intersection(reached, final):
            return mpq(max(1, within or 0))
        if process.size * _bandwidth(process) > _MOST_BAND_ENTRIES:
            return None

    def length(domain: Domain[Scalar]) -> Nested[Scalar]:
        return moments(HTransform(process, domain), stops, with_variance=False)[0]["steps"]

    known = [each for each in (_roughly(length, process), within) if each is not None]
    return mpq(max(1, min(known, default=1)))


def _bandwidth(process: Process) -> int:
    """The longest move back in the order of the states. On a line or a strip it is short."""
    import numpy as np

    from exactprob.base.arrays import row_of_entries

    rows = process.system.rows
    return int((row_of_entries(np.asarray(rows.first)) - rows.columns).max(initial=_LEAST_BANDWIDTH))


def _chance_of_conditions(process: Process, start: Distribution) -> mpq:
    possible = {state: chance for state, chance in start.items() if process.possible[state]}
    if not possible:
        return mpq(1)
    started = process.from_start(possible)

    def chance(domain: Domain[Scalar]) -> Nested[Scalar]:
        transform = HTransform(started, domain)
        return domain.total(transform.weighted(state, domain.embed(each)) for state, each in possible.items())

    return _roughly(chance, started) or mpq(1)


def _roughly(compute: Computation, process: Process) -> mpq | None:
    """Within a thousandth. None if it is infinite, or cannot be had."""

    def verdict(found: Nested[Interval]) -> mpq | Infinity | None:
        if isinstance(found, Infinity):
            return found
        bounds = cast(Interval, found)
        return mpq(bounds.high) if 1000 * (bounds.high - bounds.low) <= bounds.low else None

    found = decide(compute, verdict, process.cost(), _BITS)
    return None if isinstance(found, Infinity) else found


# Playing a chain's games move by move. Under a condition, a game that misses it is played again.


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


def play_chain(questions: Sequence[Question], trial: Trial) -> Simulation:
    """Estimates in the shape of the exact answers. Each question plays its own games."""
    estimates: Estimates = {}
    for question in questions:
        estimates |= question.estimate(_Sampler(question, trial))
    return trial.result(estimates)


class _Sampler:
    def __init__(self, question: Question, trial: Trial) -> None:
        self._question, self._trial, self.games = question, trial, trial.games
        self.share, self.mean = trial.share, trial.mean
        self.variance, self.quantile = trial.variance, trial.quantile

    def play(
        self,
        process: Process,
        final: Mask,
        within: int | None = None,
        *,
        reward: Reward | None = None,
        discount: mpq | None = None,
        counts_visits: bool = False,
    ) -> Iterator[Played]:
        if self._question.cost.is_symbolic:
            raise InputError("a simulation needs numbers, and this chain has symbols")
        if len(process.starts) > 1:
            raise InputError(
                "a simulation needs one start, and this chain has several; "
                "choose one with --start or from_states"
            )
        walker = Walker(process, self._trial, reward, discount)
        return walker.games(process.starts[0], final, within, counts_visits)
