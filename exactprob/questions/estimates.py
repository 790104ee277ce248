"""Estimates from simulated games, with 95% intervals. They are floats, and never part of an answer."""

import math
import random
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.base.running import progress
from exactprob.model.states import distinct_names
from exactprob.numbers.rationals import about, read_integer
from exactprob.pages.blocks import Document, Name, Table, counted, heading, paragraph
from exactprob.pages.results import Typeset
from exactprob.pages.tables import in_natural_order
from exactprob.questions.question import as_float as as_float

_Z = 1.959964
_NO_SIMULATION = "leave out the simulation"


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
        self.seed = (
            random.SystemRandom().getrandbits(32) if seed is None else read_integer(seed, "the seed", 0)
        )
        self.random = random.Random(self.seed)

    def check_steps(self, steps_each: int | mpq) -> None:
        """Refuse games of that mean length before any is played."""
        if steps_each > limits.MAX_SIMULATED_STEPS:
            raise _too_long("a single game", f"about {about(int(steps_each))}", _NO_SIMULATION)
        if (steps := self.games * steps_each) > limits.MAX_SIMULATED_STEPS:
            enough = max(1, int(limits.MAX_SIMULATED_STEPS // (10 * steps_each)))
            raise _too_long(
                "the simulation", f"about {about(int(steps))}", f"play fewer games, such as {enough:,}"
            )

    def check_pace(self, steps_each: mpq) -> None:
        """For the mean length of the games so far, which a single long one can inflate."""
        if self.games * steps_each > 2 * limits.MAX_SIMULATED_STEPS:
            self.check_steps(steps_each)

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


def _too_long(subject: str, steps: str, advice: str) -> LimitError:
    return LimitError(
        f"{subject} takes {steps} steps, over the limit of {about(limits.MAX_SIMULATED_STEPS)}; {advice}"
    )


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
