"""The least number of steps within which the game has stopped with some chance.

Bounds place it, and fractions decide where that chance is met exactly.
"""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self, cast

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, LimitError
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.domains.base import Domain
from exactprob.linear.intervals import Interval
from exactprob.linear.ladder import Finished, Form, Infinity, Nested, decide, finish
from exactprob.linear.scalars import Scalar
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, Option, Options
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Phrase, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.steps import may_miss

QUANTILE = Option(
    "quantile", "quantile", "SHARE", "the fewest steps that stop the game with that chance, as 9/10"
)

_BITS = 48
_QUICK_WORK = 200_000  # moves that plain Python follows in less time than a kernel takes to load


class _Bracket(NamedTuple):
    too_few: int
    enough: int | None


@dataclass(frozen=True)
class Quantile(Question):
    name = "quantile"
    takes = (TARGET, QUANTILE)
    needs = QUANTILE, "a quantile needs its share, as in --quantile 9/10"
    labels: ClassVar = {"quantile": ("quantile of the length",)}
    method = "The chance of having stopped is followed step by step, and compared with the share exactly."

    share: mpq = field(default_factory=mpq)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        share = read_share(options.get("quantile"))
        if process.model.formulas:
            raise InputError("a quantile depends on the symbols; give them values, or ask for the lengths")
        return cls(process, read_targets(process, options), share)

    def captions(self) -> list[Phrase]:
        return [("The fewest steps within which the game stops with a chance of at least ", self.share)]

    def estimate(self, sampler: Sampler) -> Estimates:
        return {"quantile": sampler.quantile(self.played_lengths(sampler), self.share)}

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        embed = transform.domain.embed
        return self.keyed(
            Infinity.PLUS if least is None else embed(mpq(least)) for least in self.least_steps()
        )

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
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
        brackets = dict.fromkeys(unsettled, _Bracket(-1, None))
        for horizon in self._horizons():
            if unsettled:
                brackets.update(zip(unsettled, self._followed(self._from(unsettled), horizon), strict=True))
                unsettled = [place for place in unsettled if brackets[place].enough is None]
        for place, bracket in brackets.items():
            least[place] = self._bisected(place, *bracket)
        return least

    def _horizons(self) -> list[int]:
        """How far to follow the game: for an instant, without a kernel, and until squaring is cheaper."""
        moves = max(1, len(self.process.model.targets))
        longest = min(limits.MAX_STEPPING_WORK // moves, max(4096, self.process.size**3 // moves), 10**6)
        return sorted({min(steps, longest) for steps in (16, _QUICK_WORK // moves, longest)})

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

    def _followed(self, process: Process, horizon: int) -> list[_Bracket]:
        """For each start, what bounds on the first steps show."""
        brackets = [_Bracket(-1, None)] * len(process.starts)

        def follow(domain: Domain[Scalar]) -> Nested[Scalar]:
            stopped = dict.fromkeys(range(len(brackets)), domain.zero)
            for steps, arrived in enumerate(HTransform(process, domain).arrivals(self.stops, horizon)):
                for place in list(stopped):
                    stopped[place] += arrived[place]
                    chance = Interval.of(stopped[place])
                    if chance.high < self.share:
                        brackets[place] = _Bracket(steps, None)
                    elif chance.low >= self.share:
                        brackets[place] = _Bracket(brackets[place].too_few, steps)
                        del stopped[place]
                if not stopped:
                    break
            return []

        bits = _BITS + horizon.bit_length() + min(self.share.denominator.bit_length(), 256)
        decide(follow, lambda _: True, process.cost(horizon), bits)
        return brackets

    def _bisected(self, place: int, too_few: int, enough: int | None) -> int:
        while enough is None or enough - too_few > 1:
            steps = 2 * too_few + 2 if enough is None else (too_few + enough) // 2
            is_short = self._compared(self._from([place]), steps)[0] < 0
            too_few, enough = (steps, enough) if is_short else (too_few, steps)
        return enough

    def _compared(self, process: Process, steps: int | None) -> list[int]:
        """For each start, the sign of the chance of stopping within the steps, less the share."""

        def verdict(bounds: Nested[Interval]) -> list[int] | None:
            chances = [own["probability"] for own in cast(list[dict[str, Interval]], bounds)]
            if any(each.low <= self.share <= each.high and each.low < each.high for each in chances):
                return None
            return [(each.low > self.share) - (each.high < self.share) for each in chances]

        question = Probability(process, self.stops, steps)
        found = decide(question.compute, verdict, question.cost, _BITS + (steps or 0).bit_length())
        if found is None:
            raise LimitError(
                f"bounds cannot tell the chance of having stopped from {brief(self.share)}, "
                "and its fraction is past the limits; try a slightly different share"
            )
        return found


def read_share(written: object) -> mpq:
    share = read_rational(written, "the share")
    if not 0 <= share <= 1:
        raise InputError(f"the share must be from 0 to 1, such as 9/10 or 90%, not {brief(share)}")
    return share
