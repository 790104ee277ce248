"""Where the game is after a number of steps. An ending holds it."""

from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.arithmetic.rationals import read_integer
from exactprob.linear import masks
from exactprob.linear.ladder import Nested
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.linear.walks.spec import WalkSpec
from exactprob.model.model import Distribution
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import BY, TARGET, Option, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Phrase, Question, counted_steps
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.stationary import shown_groups
from exactprob.questions.tables import Groups, played_shares

AFTER = Option("after", "after", "K", "where the game is after exactly K steps", is_integer=True)


@dataclass(frozen=True)
class After(Question):
    """A target only picks the states to show."""

    name = "after"
    takes = (TARGET, AFTER, BY)
    needs = AFTER, "the question after needs its number of steps, as in --after 3"
    labels: ClassVar = {"after": ("state", "chance")}

    steps: int = 0
    groups: Groups = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        steps = read_integer(options.get("after"), "the number of steps", least=0)
        return cls(process, None, steps, shown_groups(process, options))

    @property
    def horizon(self) -> int:
        return self.steps

    def settings(self) -> list[Phrase]:
        return [("after ", *counted_steps(self.steps))]

    @property
    def width(self) -> int:
        return len(self.groups)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        process = self.process
        if process.parent is None and 0 < 2 * len(self.groups) < len(process.starts):
            stops, system = process.mask(process.endings), process.system
            by_group = [
                transform.means_after(system, Amounts.on(process.mask(group)), self.steps, stops)
                for group in self.groups.values()
            ]
            return self.keyed(dict(zip(self.groups, own, strict=True)) for own in zip(*by_group, strict=True))
        shown = process.mask(state for group in self.groups.values() for state in group)
        held = masks.intersection(shown, process.mask(process.endings))
        return self.keyed(self._from(start, shown, held, transform) for start in process.starts)

    def estimate(self, sampler: Sampler) -> Estimates:
        games = sampler.play(self.process, self.process.mask(self.process.endings), self.steps)
        return {"after": played_shares(sampler, self.groups, Counter(game.last for game in games))}

    def _from(
        self, start: Distribution, shown: Mask, held: Mask, transform: HTransform[Scalar]
    ) -> Nested[Scalar]:
        process, domain = self.process, transform.domain
        found = transform.settled(
            WalkSpec(process.system, start, self.steps, shown, held, len(process.starts))
        )
        if transform.chances is not None:
            scale = transform.scaled(start, domain.one)
            found = {
                state: scale * transform.weighted(state, found[state]) for state in found if shown[state]
            }
        return {
            key: found.get(group[0], domain.zero)
            if len(group) == 1
            else domain.total(found[state] for state in group if state in found)
            for key, group in self.groups.items()
        }
