"""What a question may ask of a simulation, which plays the games and works out the intervals."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Protocol, TypeAlias

from gmpy2 import mpq

from exactprob.linear.masks import Mask
from exactprob.model.model import Reward
from exactprob.questions.process import Process

# In the shape of the exact answer, with an estimate for each number.
Estimates: TypeAlias = dict[str, object]

CUT_OFF = -1  # the last state of a game that a discount stopped


class Played(NamedTuple):
    last: int
    length: int
    total: float
    visits: Counter[int]  # of the states that a step left, if they were asked for


class Sampler(Protocol):
    """`counts` say how often each outcome came."""

    games: int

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
        """The games from the process's one start, each up to a final state or for `within` steps."""

    def share(self, count: int) -> object: ...
    def mean(self, counts: Mapping[float, int]) -> object: ...
    def variance(self, counts: Mapping[float, int]) -> object: ...
    def quantile(self, counts: Mapping[float, int], share: mpq) -> object: ...


def as_float(number: mpq) -> float:
    """The nearest double, whatever gmpy2's context, and an infinity past the largest."""
    try:
        return int(number.numerator) / int(number.denominator)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
