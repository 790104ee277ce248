"""The chance of stopping at each step, up to some number of them."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob import limits
from exactprob.arithmetic.rationals import brief, read_integer
from exactprob.errors import LimitError
from exactprob.linear.scalars import Scalar
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, WITHIN, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler


@dataclass(frozen=True)
class Lengths(Question):
    name = "lengths"
    takes = (TARGET, WITHIN)
    needs = WITHIN, "a list of lengths needs its longest, as in --within 20"
    labels: ClassVar = {"lengths": ("length", "chance")}

    within: int = 0

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        within = read_integer(options.get("within"), "the longest length", least=0)
        if (count := within * len(process.starts)) > limits.MAX_LISTED_LENGTHS:
            raise LimitError(
                f"a list of {brief(count)} lengths is over the limit of {limits.MAX_LISTED_LENGTHS:,}; "
                "ask for a quantile, or for the probability within that many steps"
            )
        return cls(process, read_targets(process, options), within)

    @property
    def horizon(self) -> int | None:
        return self.within

    @property
    def width(self) -> int:
        return self.within + 1

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        by_start = zip(*transform.arrivals(self.stops, self.within), strict=True)
        return self.keyed(list(chances) for chances in by_start)

    def estimate(self, sampler: Sampler) -> Estimates:
        counts = self.played_lengths(sampler)
        return {"lengths": [sampler.share(counts[length]) for length in range(self.within + 1)]}
