"""The mean number of steps from a state back to it. It is the same whatever the start."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob.errors import InputError
from exactprob.linear.ladder import Infinity, Nested
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_targets
from exactprob.model.states import mention
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question
from exactprob.questions.sampling import Estimates, Sampler
from exactprob.questions.steps import STEPS, Steps, may_miss


@dataclass(frozen=True)
class Return(Question):
    name = "return"
    needs = TARGET, "a return needs its state as the target, as in --target dry"
    labels: ClassVar = {"return": ("mean return time",)}
    skips_hidden = True
    method = "The return takes one step, and then the mean number of steps left from where that leads."

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        model = process.model
        targets = select_targets(model, options.get("target"))
        if (count := len(set(map(model.original_of, targets)))) != 1:
            raise InputError(f"a return is to one state, and the target names {count:,}")
        if not any(map(process.present.__getitem__, targets)):
            raise InputError(
                f"the state {mention(model.states[min(targets)])} is in no game that meets the condition"
            )
        return cls(process, targets)

    @property
    def depends_on_start(self) -> bool:
        return self.process.parent is not None

    @property
    def state(self) -> int:
        """Where games pass it both before and after meeting a condition, the one before."""
        return min(filter(self.process.present.__getitem__, self.stops))

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed([self._mean(transform)] * len(self.process.starts))

    def estimate(self, sampler: Sampler) -> Estimates:
        state, process = self.state, self.process
        if state in process.endings:
            return {"return": sampler.mean({1: sampler.games})}
        away = Steps(process.from_start(dict(process.system.moves(state))), self.stops).played_lengths(
            sampler
        )
        return {"return": sampler.mean({steps + 1: count for steps, count in away.items()})}

    def _mean(self, transform: HTransform[Scalar]) -> Nested[Scalar]:
        state, process, domain = self.state, self.process, transform.domain
        if state in process.endings:
            return domain.one
        system, following = process.stopped_at(self.stops), dict(process.system.moves(state))
        if any(map(may_miss(process, system, self.stops).__getitem__, following)):
            return Infinity.PLUS
        each_step = transform.gains(Amounts.on(process.moving(self.stops)))
        return transform.mean(following, domain.solve(system, each_step, process.mask(following), STEPS)) + 1
