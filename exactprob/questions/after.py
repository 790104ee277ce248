"""Where the game is after a number of steps. An ending holds it."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.arithmetic.rationals import read_integer
from exactprob.linear.ladder import CostEstimate, Nested
from exactprob.linear.scalars import Scalar
from exactprob.linear.walks.spec import WalkSpec
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Groups, Options, Question
from exactprob.questions.stationary import shown_groups


@dataclass(frozen=True)
class After(Question):
    """A target only picks the states to show."""

    name = "after"
    takes = ("target", "after", "by")
    labels: ClassVar = {"after": ("state", "chance")}

    steps: int = 0
    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        steps = read_integer(options.after, "the number of steps", least=0)
        return cls(process, None, steps, shown_groups(process, options))

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(self.steps)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(self._from(start, transform) for start in self.process.starts)

    def _from(self, start: Distribution, transform: HTransform[Scalar]) -> Nested[Scalar]:
        process, domain = self.process, transform.domain
        shown = [state for group in self.groups.values() for state in group]
        held = process.mask(process.endings.intersection(shown))
        spread, totals = domain.advance(
            WalkSpec(process.system, start, self.steps, process.mask(shown), held)
        )
        scale = transform.scaled(start, domain.one)
        return {
            key: scale
            * domain.total(
                transform.weighted(s, part[s]) for part in (spread, totals) for s in group if s in part
            )
            for key, group in self.groups.items()
        }
