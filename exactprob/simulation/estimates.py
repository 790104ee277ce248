"""Estimates from simulated games, with 95% intervals. They are floats, and never part of an answer."""

import math
import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from exactprob import limits
from exactprob.arithmetic.rationals import about, whole_number
from exactprob.errors import LimitError
from exactprob.progress import progress

_Z = 1.959964


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Simulation:
    """`estimates` has the keys of the exact answers. The same `seed` plays the same games."""

    games: int
    seed: int
    estimates: Mapping[Any, Any]


class Trial:
    """The games to play and their source of chance."""

    def __init__(self, games: object, seed: object = None) -> None:
        self.games = whole_number(games, "the number of games", least=1)
        self.seed = (
            random.SystemRandom().getrandbits(32) if seed is None else whole_number(seed, "the seed", 0)
        )
        self.random = random.Random(self.seed)

    def check_steps(self, steps_each: Any) -> None:
        if self.games * steps_each > limits.MAX_SIMULATED_STEPS:
            raise self.too_long(f"about {about(int(self.games * steps_each))}")

    def too_long(self, steps: str) -> LimitError:
        return LimitError(
            f"the simulation takes {steps} steps, "
            f"over the limit of {about(limits.MAX_SIMULATED_STEPS)}; play fewer games"
        )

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

    def result(self, estimates: Mapping[Any, Any]) -> Simulation:
        return Simulation(self.games, self.seed, estimates)
