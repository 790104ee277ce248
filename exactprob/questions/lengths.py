"""The chance of stopping at each step, up to some number of them."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob import limits
from exactprob.arithmetic.rationals import brief, read_integer
from exactprob.errors import LimitError
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.scalars import Scalar
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_targets


@dataclass(frozen=True)
class Lengths(Question):
    name = "lengths"
    takes = ("target", "within")
    labels: ClassVar = {"lengths": ("length", "chance")}

    within: int = 0

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        within = read_integer(options.within, "the longest length", least=0)
        if (count := within * len(process.starts)) > limits.MAX_LISTED_LENGTHS:
            raise LimitError(
                f"a list of {brief(count)} lengths is over the limit of {limits.MAX_LISTED_LENGTHS:,}; "
                "ask for a quantile, or for the probability within that many steps"
            )
        return cls(process, read_targets(process, options.target), within)

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(self.within)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        by_start = zip(*transform.arrivals(self.stops, self.within), strict=True)
        return self.keyed(list(chances) for chances in by_start)
