"""Playing games by their literal rules, and estimates with 95% intervals. No float is part of an answer."""

import math
import random
from bisect import bisect, bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import progress
from exactprob.base.tuning import prefers
from exactprob.linear.ladder import decide
from exactprob.linear.system import VALUE
from exactprob.model import masks
from exactprob.model.columns import Column
from exactprob.model.masks import Mask
from exactprob.model.model import Distribution, Reward
from exactprob.model.states import distinct_names
from exactprob.numbers.fields import Scalar
from exactprob.numbers.rationals import about, read_integer
from exactprob.pages.blocks import Document, Name, Table, counted, heading, paragraph
from exactprob.pages.results import Typeset
from exactprob.pages.tables import in_natural_order
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process

# A state's successors, where each but the last ends on the line from 0 to 1, and what each move earns.
_Row: TypeAlias = tuple[Sequence[int], list[float], list[float] | None]

_Z = 1.959964
_NO_SIMULATION = "leave out the simulation"
_PILOT_STEPS = 5_000_000  # after these, the games so far foretell the rest
_MOST_STATES_FORETOLD = 1000
_MOST_BAND_ENTRIES = 30_000_000
_LEAST_BANDWIDTH = 30  # so that no more than a million states are solved
_BITS = 40
_CUT_OFF = -1


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Simulation(Typeset):
    """`estimates` has the keys of the exact answers. The same `seed` plays the same games."""

    games: int
    seed: int
    estimates: Mapping[Any, Any]

    def _document(self) -> Document:
        return [
            heading("Simulation of ", *counted(self.games, "game"), " with the seed ", self.seed),
            *_tables("", self.estimates),
            paragraph("These are estimates, and no exact answers."),
        ]


class Trial:
    """The games to play and their source of chance."""

    def __init__(self, games: object, seed: object = None) -> None:
        self.games = read_integer(games, "the number of games", least=1)
        seed = random.SystemRandom().getrandbits(32) if seed is None else seed
        self.seed = read_integer(seed, "the seed", least=0)
        self.random = random.Random(self.seed)

    def check_steps(self, steps_each: int | mpq, leeway: int = 1) -> None:
        """Refuse games of that mean length, if they would take too long."""
        if (steps := self.games * steps_each) <= leeway * limits.MAX_SIMULATED_STEPS:
            return
        if steps_each > limits.MAX_SIMULATED_STEPS:
            raise _too_long("a single game", f"about {about(int(steps_each))}", _NO_SIMULATION)
        enough = max(1, int(limits.MAX_SIMULATED_STEPS // (10 * steps_each)))
        advice = f"play fewer games, such as {enough:,}"
        raise _too_long("the simulation", f"about {about(int(steps))}", advice)

    def overrun(self, finished: int) -> LimitError:
        """For steps that ran out during the work, after that many whole games."""
        if not finished:
            return _too_long("the first game", "too many", _NO_SIMULATION)
        return _too_long("the simulation", "too many", f"play fewer games, up to {finished:,} with this seed")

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
        outcomes = sorted(counts)
        ranks = list(accumulate(counts[outcome] for outcome in outcomes))

        def ranked(rank: int) -> float:
            if not 0 < rank <= self.games:
                return math.inf if rank > 0 else 0.0
            return float(outcomes[bisect_left(ranks, rank)])

        middle = self.games * share
        below, half = as_float(middle), _Z * math.sqrt(as_float(middle * (1 - share)))
        low, high = math.floor(below - half), math.ceil(below + half) + 1
        return Estimate(ranked(int(-(-middle // 1))), ranked(low), ranked(high))

    def result(self, estimates: Mapping[Any, Any]) -> Simulation:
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
        self._process, self._trial, self._discount = process, trial, discount
        self._reward, self._shown, chances = reward, process.model.shown, process.model.chances
        self._rows: dict[int, _Row] = {}  # a call to a cache at every step would cost a third more
        self._marks_of = cache(lambda *ids: _marks(map(chances.__getitem__, ids)))
        self._steps_left, self._finished = limits.MAX_SIMULATED_STEPS, 0

    def games(
        self, start: Distribution, final: Mask, within: int | None = None, counts_visits: bool = False
    ) -> Iterator[Played]:
        """The trial's games, each up to a final state or for `within` steps."""
        process, trial, total = self._process, self._trial, sum(start.values(), mpq(0))
        start = {state: chance / total for state, chance in start.items()}
        lost, is_conditioned = masks.complement(process.possible), process.parent is not None
        final, decided = masks.union(final, lost), masks.union(process.mask(process.met), lost)
        lifetime = None if self._discount is None else int(1 / (1 - self._discount))
        whole = Process.of(process.model).from_start(start)
        each = _mean_length(whole, final, _sooner(within, lifetime))
        if is_conditioned:  # every game also goes on until the condition is decided
            each = max(each or 1, _mean_length(whole, decided, None) or 1)
            each /= _chance_of_meeting(process, start)
        trial.check_steps(each or 1)
        review = _PILOT_STEPS if each is None or is_conditioned else math.inf
        firsts, marks, draw = list(start), _marks(start.values()), trial.random.random
        for _ in trial.rounds():
            most = within if (lifetime := self._lifetime()) is None else _sooner(within, lifetime)
            played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            while is_conditioned and lost[self._walk(played.last, decided, None, False).last]:
                self._steps_left -= not played.length
                played = self._walk(firsts[bisect(marks, draw())], final, most, counts_visits)
            self._finished += 1
            if (taken := limits.MAX_SIMULATED_STEPS - self._steps_left) > review:
                review = 2 * taken
                trial.check_steps(mpq(taken, self._finished), leeway=2)  # one long game can inflate the mean
            yield played._replace(last=_CUT_OFF) if played.length == lifetime else played

    def _lifetime(self) -> int | None:
        """A geometric number of steps, at least 1. None where it is too large to matter."""
        if self._discount is None or (leak := as_float(1 - self._discount)) < 1e-100:
            return None
        return 1 if leak == 1 else 1 + int(math.log1p(-self._trial.random.random()) / math.log1p(-leak))

    def _walk(self, state: int, final: Mask, within: int | None, counts_visits: bool) -> Played:
        rows, draw, length, total = self._rows, self._trial.random.random, 0, 0.0
        visits: Counter[int] | None = Counter() if counts_visits else None
        most = self._steps_left + 1 if within is None else min(within, self._steps_left + 1)
        shown = self._shown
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
        self._steps_left -= length
        if self._steps_left < 0:
            raise self._trial.overrun(self._finished)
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


def _sooner(*steps: int | None) -> int | None:
    return min((each for each in steps if each is not None), default=None)


def _mean_length(process: Process, final: Mask, within: int | None) -> mpq | None:
    """At least 1. It is all that the solver tells a simulation, and no part of an estimate.

    None where solving could cost more than the games, which are watched instead.
    """
    system = process.stopped_at(stops := frozenset(masks.members(final)))
    reached, length = system.reachable(process.start_mask), None
    if 1 in masks.intersection(reached, final):
        size = process.size
        is_cheap = size <= _MOST_STATES_FORETOLD or size * _bandwidth(process) <= _MOST_BAND_ENTRIES
        if not prefers("foretelling", is_cheap):
            return None
        if 1 not in masks.difference(reached, system.leading_to(final)):
            each_step = Column.on(process.moving(stops))
            length = roughly(process, lambda transform: transform.means(system, each_step, VALUE)[0])
    return mpq(max(1, _sooner(length, within) or 1))


def _bandwidth(process: Process) -> int:
    """The longest move back in the order of the states. On a line or a strip it is short."""
    import numpy as np

    from exactprob.base.arrays import row_of_entries

    rows = process.system.rows
    return int((row_of_entries(np.asarray(rows.first)) - rows.columns).max(initial=_LEAST_BANDWIDTH))


def _chance_of_meeting(process: Process, start: Distribution) -> mpq:
    possible = {state: chance for state, chance in start.items() if process.possible[state]}

    def chance(transform: HTransform[Scalar]) -> Scalar:
        domain = transform.domain
        return domain.total(transform.weighted(state, domain.embed(each)) for state, each in possible.items())

    return (possible and roughly(process.from_start(possible), chance)) or mpq(1)


def roughly(process: Process, compute: Callable[[HTransform[Any]], Any]) -> mpq | None:
    """Within a thousandth, if that can be had."""

    def verdict(bounds: Any) -> mpq | None:
        return mpq(bounds.high) if 1000 * (bounds.high - bounds.low) <= bounds.low else None

    return decide(lambda domain: compute(HTransform(process, domain)), verdict, process.cost(), _BITS)


def _too_long(subject: str, steps: str, advice: str) -> LimitError:
    most = about(limits.MAX_SIMULATED_STEPS)
    return LimitError(f"{subject} takes {steps} steps, over the limit of {most}; {advice}")


def _tables(subject: Any, estimates: Mapping[Any, Any] | list[Any]) -> Iterator[Table]:
    """The single numbers in one table, and then each table of its own."""
    keyed = estimates if isinstance(estimates, Mapping) else dict(enumerate(estimates))
    named = in_natural_order(zip(map(Name, distinct_names(list(keyed))), keyed.values(), strict=True))
    rows = [
        (name, f"{entry.mean:.5g}", f"{entry.low:.5g} to {entry.high:.5g}")
        for name, entry in named
        if isinstance(entry, Estimate)
    ]
    if rows:
        yield Table((subject, "estimate", "95% interval"), rows)
    for name, entry in named:
        if not isinstance(entry, Estimate):
            yield from _tables(name, entry)
