"""The chance of reaching a target, ever or within a number of steps."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob.linear.derivation import CHANCE
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_targets
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, WITHIN, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_within
from exactprob.questions.sampling import Estimates, Sampler


@dataclass(frozen=True)
class Probability(Question):
    name = "probability"
    takes = (TARGET, WITHIN)
    needs = TARGET, "a probability needs a target"
    labels: ClassVar = {"probability": ("probability",)}
    skips_hidden = True
    is_for_games = True

    within: int | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        return cls(process, select_targets(process.model, options.get("target")), read_within(options))

    @property
    def horizon(self) -> int | None:
        return self.within

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system, reached = self.process.stopped_at(self.stops), Amounts.on(self.process.mask(self.stops))
        if self.within is None:
            return self.keyed(transform.means(system, reached, CHANCE))
        return self.keyed(transform.means_within(system, transform.gains(reached), self.within + 1))

    def estimate(self, sampler: Sampler) -> Estimates:
        stops = self.stops
        return {"probability": sampler.share(sum(game.last in stops for game in self.played(sampler)))}
