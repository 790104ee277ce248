"""The chance of reaching a target, ever or within a number of steps."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob.linear.derivation import Unknown
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_targets
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_steps


@dataclass(frozen=True)
class Probability(Question):
    name = "probability"
    takes = ("target", "within")
    labels: ClassVar = {"probability": ("probability",)}

    within: int | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(
            process, select_targets(process.model, options.target), read_steps(options.within, "within")
        )

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(self.within or 0)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system, reached = self.process.stopped_at(self.stops), Amounts.on(self.process.mask(self.stops))
        if self.within is None:
            return self.keyed(transform.means(system, reached, Unknown.CHANCE))
        return self.keyed(transform.means_within(system, transform.gains(reached), self.within + 1))
