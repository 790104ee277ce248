"""The chance of each ending, and of playing forever. A target ends the game too."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.linear import masks
from exactprob.linear.derivation import CHANCE
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import BY, TARGET, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.tables import Groups, played_shares, read_groups


@dataclass(frozen=True)
class Endings(Question):
    name = "endings"
    takes = (TARGET, BY)
    labels: ClassVar = {"endings": ("ending", "chance"), "never": ("never ends",)}
    skips_hidden = True
    stops_at_endings = True
    method = "A chance that is not derived here is what the others leave of 1."

    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options)
        stops = filter(process.present.__getitem__, sorted(process.endings | process.stops(targets)))
        return cls(process, targets, read_groups(process, stops, options.get("by")))

    @property
    def width(self) -> int:
        return len(self.groups)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system = self.process.stopped_at(self.stops)
        groups = [*self.groups.values(), _endless(self.process, system, self.stops)]
        return [
            {"endings": dict(zip(self.groups, chances, strict=False)), "never": chances[-1]}
            for chances in entry_chances(transform, system, groups, is_complete=True)
        ]

    def estimate(self, sampler: Sampler) -> Estimates:
        """The likeliest endings get the estimates of all endings, since games cannot tell which they are."""
        stops = self.stops
        lasts: Counter[int] = Counter()
        lengths: Counter[float] = Counter()
        for game in self.played(sampler):
            lasts[game.last] += 1
            lengths[game.length if game.last in stops else math.inf] += 1
        found = {
            "endings": played_shares(sampler, self.groups, lasts),
            "never": sampler.share(lengths[math.inf]),
        }
        if "steps" in self.labels:
            found |= {"steps": sampler.mean(lengths), "variance": sampler.variance(lengths)}
        return found


@dataclass(frozen=True)
class Never(Question):
    name = "never"
    labels: ClassVar = {"never": ("never ends",)}
    skips_hidden = True

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system = self.process.system
        groups = [_endless(self.process, system, self.stops), sorted(self.stops)]
        return self.keyed(
            chances[0] for chances in entry_chances(transform, system, groups, is_complete=True)
        )


def entry_chances(
    transform: HTransform[Scalar], system: System, groups: Sequence[Sequence[int]], is_complete: bool
) -> list[list[Scalar]]:
    """For each start, the chance of each group of states, none of which can be left for another.

    If `is_complete`, every game enters one of them.
    """
    process, domain = transform.process, transform.domain
    reachable = system.reachable(process.start_mask)
    reached = [place for place, group in enumerate(groups) if any(map(reachable.__getitem__, group))]
    final = process.mask(state for group in groups for state in group)
    if any(system.rows.successors(state) for state in masks.members(final)):
        system = system.restricted(masks.complement(final))
    chances = [[domain.zero] * len(groups) for _ in process.starts]
    # One system for each group, or one for each start: whichever is fewer.
    if len(reached) - is_complete > len(process.starts):
        for start, own in zip(process.starts, chances, strict=True):
            visits = transform.visits(system, start, final)
            for place in reached:
                own[place] = transform.scaled(start, domain.total(map(visits.__getitem__, groups[place])))
        return chances
    for place in reached[: len(reached) - is_complete]:
        means = transform.means(system, Amounts.on(process.mask(groups[place])), CHANCE)
        for own, mean in zip(chances, means, strict=True):
            own[place] = mean
    for own in chances if is_complete else ():
        own[reached[-1]] = 1 - domain.total(own[place] for place in reached[:-1])
    return chances


def _endless(process: Process, system: System, stops: frozenset[int]) -> list[int]:
    return list(masks.members(masks.difference(process.present, system.leading_to(process.mask(stops)))))
