"""Playing games by their literal rules, and estimates with 95% intervals. No float is part of an answer."""

import math
import random
from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.linear.system import VALUE, System
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.numbers.answers import Estimate, Value
from exactprob.numbers.fields import Scalar
from exactprob.numbers.rationals import about, read_integer
from exactprob.pages.blocks import Document, Table, counted, heading, names_of, paragraph
from exactprob.pages.results import Typeset
from exactprob.pages.tables import ValueRow, keyed, value_table
from exactprob.questions.process import HTransform, Process, decided

# A state's successors, where each but the last ends on the line from 0 to 1, and what each move earns.
_Row: TypeAlias = tuple[Sequence[int], list[float], list[float] | None]

_Z = 1.959964
_PILOT_STEPS = 5_000_000  # after these, the games so far foretell the rest
_MOST_STATES_FORETOLD = 1000
_MOST_BAND_ENTRIES = 30_000_000
_LEAST_BANDWIDTH = 30  # so that no more than a million states are solved
_LEAST_LEAK = 1e-100  # a discount that is nearer to 1 stops no game
_BITS = 40
_CUT_OFF = -1


@dataclass(frozen=True)
class Simulation(Typeset):
    """`estimates` has the keys of the exact answers. The same `seed` plays the same games."""

    games: int
    seed: int
    estimates: dict[Any, Any]

    def _document(self) -> Document:
        return [
            heading("Simulation of ", *counted(self.games, "game"), " with the seed ", self.seed),
            *_tables("", self.estimates),
            paragraph("These are estimates with their 95% intervals, and no exact answers."),
        ]


class Trial:
    """The games to play and their source of chance."""

    def __init__(self, games: object, seed: object = None) -> None:
        self.games = read_integer(games, "the number of games", least=1)
        seed = random.SystemRandom().getrandbits(32) if seed is None else seed
        self.seed = read_integer(seed, "the seed", least=0)
        self.random = random.Random(self.seed)

    def check_steps(self, steps_each: int | mpq, leeway: int = 1) -> None:
        """Refuse games of at least that mean length, if they would take too long."""
        most, subject, steps = limits.MAX_SIMULATED_STEPS, "a single game", steps_each
        if self.games * steps_each <= leeway * most:
            return
        advice = "leave out the simulation"
        if steps_each <= most:
            subject, steps = "the simulation", self.games * steps_each
            advice = f"play fewer games, such as {max(1, int(most // (10 * steps_each))):,}"
        length = f"about {about(int(steps))} steps or more"
        raise LimitError(f"{subject} takes {length}, and the limit is {about(most)}; {advice}")

    def rounds(self) -> Iterator[None]:
        with progress("simulating", self.games) as advance:
            for _ in range(self.games):
                yield
                advance(1)

    def share(self, count: int) -> Estimate:
        """Wilson's interval, which stays sensible near 0 and 1."""
        games, mean = self.games, count / self.games
        middle = (count + _Z**2 / 2) / (games + _Z**2)
        half = _Z * math.sqrt(count * (1 - mean) + _Z**2 / 4) / (games + _Z**2)
        return Estimate(mean, middle - half if count else 0.0, middle + half if count < games else 1.0)

    def mean(self, counts: Mapping[float, int]) -> Estimate:
        """From how often each outcome came, by the normal approximation."""
        mean = sum(outcome * count for outcome, count in counts.items()) / self.games
        if not math.isfinite(mean):
            return Estimate(mean, mean, mean)
        squares = sum((outcome - mean) * (outcome - mean) * count for outcome, count in counts.items())
        half = _Z * math.sqrt(squares / (self.games - 1) / self.games) if self.games > 1 else math.inf
        return Estimate(mean, mean - half, mean + half)

    def variance(self, counts: Mapping[float, int]) -> Estimate:
        centre = self.mean(counts)
        if math.isinf(centre.mean):
            return centre
        squares: Counter[float] = Counter()
        for outcome, count in counts.items():
            squares[(outcome - centre.mean) * (outcome - centre.mean)] += count
        return self.mean(squares)

    def quantile(self, counts: Mapping[float, int], share: mpq) -> Estimate:
        """The interval lies between two order statistics, so it holds for any distribution."""
        if not share:
            return Estimate(0.0, 0.0, 0.0)
        outcomes = [0.0, *map(float, sorted(counts)), math.inf]
        ranks = list(accumulate((counts[outcome] for outcome in sorted(counts)), initial=0))
        middle = self.games * share
        below, half = as_float(middle), _Z * math.sqrt(as_float(middle * (1 - share)))
        wanted = -(-middle // 1), math.floor(below - half), math.ceil(below + half) + 1
        return Estimate(*(outcomes[bisect_left(ranks, rank)] for rank in wanted))

    def result(self, estimates: dict[Any, Any]) -> Simulation:
        return Simulation(self.games, self.seed, estimates)


class Played(NamedTuple):
    last: int  # negative if a discount stopped the game
    length: int
    total: float
    visits: Counter[int] | None  # of the states that a step left, if they were asked for


class Walker:
    """Plays a chain move by move. A game that misses a condition is played again.

    Under a discount g, each step is the last with chance 1 - g.
    """

    def __init__(
        self, process: Process, trial: Trial, reward: Reward | None = None, discount: mpq | None = None
    ) -> None:
        self._process, self._trial, self._reward, self._discount = process, trial, reward, discount
        self._shown, chances = process.model.shown, process.model.chances
        self._rows: dict[int, _Row] = {}  # a call to a cache at every step would cost a third more
        self._marks_of = cache(lambda *ids: _marks(map(chances.__getitem__, ids)))
        self._taken = self._finished = 0  # steps, and games

    def games(
        self, start: Distribution, final: Mask, within: int | None = None, counts_visits: bool = False
    ) -> Iterator[Played]:
        """The trial's games, each up to a final state or for `within` steps."""
        process, trial, total = self._process, self._trial, sum(start.values(), mpq(0))
        start = {state: chance / total for state, chance in start.items()}
        lost, is_conditioned = masks.complement(process.possible), process.parent is not None
        final, decided = masks.union(final, lost), masks.union(process.mask(process.met), lost)
        leak, bound = 1 - (self._discount or 1), math.inf if within is None else within
        whole = Process.of(process.model).from_start(start)
        each = _mean_length(whole, final, min(bound, int(1 / leak)) if leak else bound)
        if is_conditioned:  # every game also goes on until the condition is decided
            each = max(each or 1, _mean_length(whole, decided, math.inf) or 1)
            each /= rough_mean(whole, whole.stopped_at(process.met), whole.mask(process.met)) or mpq(1)
        trial.check_steps(each or 1)
        review = _PILOT_STEPS if each is None or is_conditioned else math.inf
        firsts, marks, draw, rate = list(start), _marks(start.values()), trial.random.random, as_float(leak)
        lifetime, most = math.inf, bound
        for _ in trial.rounds():
            if rate > _LEAST_LEAK:  # a geometric number of steps, at least 1
                lifetime = 1 if rate == 1 else 1 + int(math.log1p(-draw()) / math.log1p(-rate))
                most = min(bound, lifetime)
            played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            while is_conditioned and lost[self._walk(played.last, decided, math.inf, False).last]:
                self._taken += not played.length
                played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            self._finished += 1
            if self._taken > review:  # with leeway, since one long game can inflate the mean
                review = 2 * self._taken
                trial.check_steps(mpq(self._taken, self._finished), leeway=2)
            yield played._replace(last=_CUT_OFF) if played.length == lifetime else played

    def _walk(self, state: int, final: Mask, within: float, counts_visits: bool) -> Played:
        rows, draw, shown, length, total = self._rows, self._trial.random.random, self._shown, 0, 0.0
        visits: Counter[int] | None = Counter() if counts_visits else None
        left = limits.MAX_SIMULATED_STEPS - self._taken
        most = within if within <= left else left + 1
        state = state if state < shown else self._member(state)
        while not final[state] and length < most:
            successors, marks, amounts = rows.get(state) or rows.setdefault(state, self._row(state))
            move = bisect(marks, draw())
            if amounts:
                total += amounts[move]
            if visits is not None:
                visits[state] += 1
            state, length = successors[move], length + 1
            if state >= shown:
                state = self._member(state)
        self._taken += length
        if length > left:  # at this pace the games are refused
            self._trial.check_steps(mpq(self._taken, self._finished + 1))
        return Played(state, length, total, visits)

    def _row(self, state: int) -> _Row:
        model = self._process.model
        if self._reward is None:
            ids = model.chance_ids[model.first_move[state] : model.first_move[state + 1]]
            return model.successors(state), self._marks_of(*ids), None
        successors, chances, amounts = zip(*self._reward.scored(state, model.moves(state)), strict=True)
        return successors, _marks(chances), list(map(as_float, amounts))

    def _member(self, state: int) -> int:
        """A draw from the range that a hidden state stands for."""
        hidden, number = self._process.model.hidden, state - self._shown
        assert hidden is not None
        return hidden.members[hidden.begins[number] + self._trial.random.randrange(hidden.widths[number])]


def as_float(number: mpq) -> float:
    """The nearest double, whatever gmpy2's context, and an infinity past the largest."""
    try:
        return int(number.numerator) / int(number.denominator)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _marks(chances: Iterable[mpq]) -> list[float]:
    return list(map(as_float, accumulate(chances)))[:-1]


def _mean_length(process: Process, final: Mask, within: float) -> mpq | None:
    """At least 1. It is all that the solver tells a simulation, and no part of an estimate.

    None where solving could cost more than the games, which are watched instead.
    """
    system = process.stopped_at(stops := frozenset(masks.members(final)))
    reached, size = system.reachable(process.start_mask), process.size
    if 1 in masks.intersection(reached, final):
        is_cheap = size <= _MOST_STATES_FORETOLD or size * _bandwidth(process) <= _MOST_BAND_ENTRIES
        if not prefers("foretelling", is_cheap):
            return None
        if 1 not in masks.difference(reached, system.leading_to(final)):
            within = min(within, rough_mean(process, system, process.moving(stops)) or 1)
    return mpq(1 if within == math.inf else max(1, within))


def _bandwidth(process: Process) -> int:
    """The longest move back in the order of the states. On a line or a strip it is short."""
    import numpy as np

    from exactprob.base.arrays import row_of_entries

    rows = process.system.rows
    return int((row_of_entries(np.asarray(rows.first)) - rows.columns).max(initial=_LEAST_BANDWIDTH))


def rough_mean(process: Process, system: System, marked: Mask) -> mpq | None:
    """The mean visits to the marked states from the one start, within a thousandth, if that can be had."""

    def solve(transform: HTransform[Scalar]) -> Scalar:
        return transform.means(system, Column.on(marked), VALUE)[0]

    def verdict(bounds: Any) -> mpq | None:
        return mpq(bounds.high) if 1000 * (bounds.high - bounds.low) <= bounds.low else None

    return decided(process, solve, verdict, process.cost(), _BITS)


def _tables(subject: Any, estimates: Mapping[Any, Any] | list[Any]) -> Iterator[Table]:
    """The single numbers in one table, and then each table of its own."""
    named = list(zip(names_of(keyed(estimates)), keyed(estimates).values(), strict=True))
    if rows := [ValueRow(name, Value(), entry) for name, entry in named if isinstance(entry, Estimate)]:
        yield value_table(subject, "", rows)
    for name, entry in named:
        if not isinstance(entry, Estimate):
            yield from _tables(name, entry)
