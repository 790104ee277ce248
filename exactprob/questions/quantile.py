"""The least number of steps within which the game has stopped with some chance.

Bounds place it, and fractions decide where that chance is met exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import accumulate
from typing import ClassVar, Self, TypeVar, cast

from gmpy2 import mpq

from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.domains.base import Domain
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Computation, Finished, Form, Infinity, Nested, decide, finish
from exactprob.linear.scalars import Scalar
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_targets
from exactprob.questions.steps import may_miss
from exactprob.questions.weighting import Weighting

Verdict = TypeVar("Verdict")

_BITS = 48
_HORIZONS = (16, 64, 256, 1024, 4096)  # the steps listed in turn; past them, the quantile is bisected


@dataclass(frozen=True)
class Quantile(Question):
    name = "quantile"
    takes = ("target", "quantile")
    labels: ClassVar = {"quantile": ("quantile of the length",)}
    method = "The chance of having stopped is followed step by step, and compared with the share exactly."

    share: mpq = field(default_factory=mpq)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        share = read_rational(options.quantile, "the share")
        if not 0 <= share <= 1:
            raise InputError(f"the share must be from 0 to 1, such as 9/10 or 90%, not {brief(share)}")
        if process.model.formulas:
            raise InputError("a quantile depends on the symbols; give them values, or ask for the lengths")
        return cls(process, read_targets(process, options.target), share)

    def solve(self, weighting: Weighting[Scalar]) -> list[Answer[Scalar]]:
        embed = weighting.domain.embed
        return self.keyed(
            Infinity.PLUS if least is None else embed(mpq(least)) for least in self.least_steps()
        )

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        return self.keyed(
            Infinity.PLUS if least is None else finish(mpq(least), form) for least in self.least_steps()
        )

    def least_steps(self) -> list[int | None]:
        """For each start; None where no number of steps will do."""
        starts = self.process.starts
        least: list[int | None] = [None if self.share else 0] * len(starts)
        unsettled = (
            [place for place, is_met in enumerate(self._is_ever_met()) if is_met] if self.share else []
        )
        for horizon in _HORIZONS:
            if unsettled:
                for place, steps in zip(unsettled, self._listed(self._from(unsettled), horizon), strict=True):
                    least[place] = steps if steps <= horizon else None
                unsettled = [place for place in unsettled if least[place] is None]
        for place in unsettled:
            least[place] = self._bisected(self._from([place]), _HORIZONS[-1])
        return least

    def _from(self, places: list[int]) -> Process:
        process = self.process
        if len(places) == len(process.starts):
            return process
        return process.from_states(state for place in places for state in process.starts[place])

    def _is_ever_met(self) -> list[bool]:
        process, system = self.process, self.process.stopped_at(self.stops)
        doubtful = may_miss(process, system, self.stops)
        if any(doubtful[state] for start in process.starts for state in start):
            signs = self._compared(process, None)
        else:
            signs = [int(self.share < 1)] * len(process.starts)
        # The chance of ever stopping is reached only if no cycle can delay the stop.
        return [
            sign > 0 or (sign == 0 and system.plan(process.mask(start), process.mask(self.stops)).is_acyclic)
            for start, sign in zip(process.starts, signs, strict=True)
        ]

    def _listed(self, process: Process, horizon: int) -> list[int]:
        """For each start the quantile, or one more than the horizon if it is past that."""

        def stopped(domain: Domain[Scalar]) -> Nested[Scalar]:
            return [list(accumulate(own)) for own in Weighting(process, domain).arrivals(self.stops, horizon)]

        def verdict(bounds: Nested[Interval]) -> list[int] | None:
            found = []
            for own in cast(list[list[Interval]], bounds):
                first = next(
                    (steps for steps, chance in enumerate(own) if chance.high >= self.share), len(own)
                )
                if first < len(own) and own[first].low < self.share:
                    return None
                found.append(first)
            return found

        return self._decided(process, horizon, stopped, verdict)

    def _bisected(self, process: Process, too_few: int) -> int:
        enough = 2 * too_few
        while self._compared(process, enough)[0] < 0:
            too_few, enough = enough, 2 * enough
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            too_few, enough = (
                (middle, enough) if self._compared(process, middle)[0] < 0 else (too_few, middle)
            )
        return enough

    def _compared(self, process: Process, steps: int | None) -> list[int]:
        """For each start, the sign of the chance of stopping within the steps, less the share."""

        def verdict(bounds: Nested[Interval]) -> list[int] | None:
            chances = [own["probability"] for own in cast(list[dict[str, Interval]], bounds)]
            if any(each.low <= self.share <= each.high and each.low < each.high for each in chances):
                return None
            return [(each.low > self.share) - (each.high < self.share) for each in chances]

        return self._decided(process, steps or 0, Probability(process, self.stops, steps).compute, verdict)

    def _decided(
        self,
        process: Process,
        steps: int,
        compute: Computation,
        verdict: Callable[[Nested[Interval]], Verdict | None],
    ) -> Verdict:
        found = decide(compute, verdict, process.outlook(steps), _BITS + steps.bit_length())
        if found is None:
            raise LimitError(
                f"bounds cannot tell the chance of having stopped from {brief(self.share)}, "
                "and its fraction is past the limits; try a slightly different share"
            )
        return found
