"""The mean number of visits to each state that is no ending, with the start. A target ends the game too."""

from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.linear import masks
from exactprob.linear.ladder import Infinity, Nested
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Groups, Options, Question, read_groups, read_targets


@dataclass(frozen=True)
class Visits(Question):
    name = "visits"
    takes = ("target", "by")
    labels: ClassVar = {"visits": ("state", "mean visits")}

    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options.target)
        moving = masks.difference(process.present, process.mask(process.endings | process.stops(targets)))
        return cls(process, targets, read_groups(process, masks.members(moving), options.by))

    @property
    def stops(self) -> frozenset[int]:
        return self.process.endings | super().stops

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process, system = self.process, self.process.stopped_at(self.stops)
        trapped = masks.difference(process.present, system.leading_to(process.mask(self.stops)))
        recurrent = process.mask(state for states in system.closed_classes(trapped) for state in states)
        return self.keyed(self._from(start, recurrent, transform) for start in process.starts)

    def _from(self, start: Distribution, recurrent: Mask, transform: HTransform[Scalar]) -> Nested[Scalar]:
        process, system = self.process, self.process.stopped_at(self.stops)
        endless = masks.intersection(recurrent, system.reachable(process.mask(start)))
        visits = transform.visits(system, start, masks.difference(process.present, recurrent))
        return {
            key: Infinity.PLUS
            if any(map(endless.__getitem__, group))
            else transform.scaled(start, transform.domain.total(map(visits.__getitem__, group)))
            for key, group in self.groups.items()
        }
