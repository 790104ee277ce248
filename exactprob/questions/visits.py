"""The mean number of visits to each state that is no ending, with the start. A target ends the game too."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.linear import masks
from exactprob.linear.ladder import Infinity, Nested
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import BY, TARGET, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.tables import Groups, read_groups


@dataclass(frozen=True)
class Visits(Question):
    name = "visits"
    takes = (TARGET, BY)
    labels: ClassVar = {"visits": ("state", "mean visits")}
    skips_hidden = True
    stops_at_endings = True

    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options)
        moving = process.moving(process.endings | process.stops(targets))
        return cls(process, targets, read_groups(process, masks.members(moving), options.get("by")))

    @property
    def width(self) -> int:
        return len(self.groups)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process, system = self.process, self.process.stopped_at(self.stops)
        trapped = masks.difference(process.present, system.leading_to(process.mask(self.stops)))
        recurrent = process.mask(state for states in system.closed_classes(trapped) for state in states)
        return self.keyed(self._from(start, recurrent, transform) for start in process.starts)

    def estimate(self, sampler: Sampler) -> Estimates:
        group_of = {state: key for key, group in self.groups.items() for state in group}
        counts: dict[Hashable, Counter[float]] = defaultdict(Counter)
        lasts = set()
        for game in self.played(sampler, counts_visits=True):
            lasts.add(game.last)
            own: Counter[Hashable] = Counter()
            for state, visits in game.visits.items():
                own[group_of[state]] += visits
            for key, visits in own.items():
                counts[key][visits] += 1
        for key in self.groups:
            counts[key][0] = sampler.games - counts[key].total()
        for states in self.endless_classes():
            if not lasts.isdisjoint(states):
                counts.update(
                    {
                        group_of[state]: Counter({math.inf: sampler.games})
                        for state in states
                        if state in group_of
                    }
                )
        return {"visits": {key: sampler.mean(counts[key]) for key in self.groups}}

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
