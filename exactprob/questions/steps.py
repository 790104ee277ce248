"""The mean and the variance of the number of steps. Both are infinite if the stop may never come."""

from dataclasses import dataclass
from typing import ClassVar

from exactprob.linear import masks
from exactprob.linear.derivation import Unknown
from exactprob.linear.ladder import Infinity
from exactprob.linear.masks import Mask
from exactprob.linear.scalars import Scalar
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question
from exactprob.questions.sampling import Estimates, Sampler

STEPS = Unknown("t", "the mean number of steps left")
SUMMED_STEPS = Unknown("u", "the mean sum of the steps left, counted afresh before every step")


@dataclass(frozen=True)
class Steps(Question):
    name = "steps"
    labels: ClassVar = {"steps": ("mean length",)}
    skips_hidden = True
    is_for_games = True

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return moments(transform, self.stops, with_variance=False)

    def estimate(self, sampler: Sampler) -> Estimates:
        return {"steps": sampler.mean(self.played_lengths(sampler))}


@dataclass(frozen=True)
class Variance(Question):
    name = "variance"
    labels: ClassVar = {"variance": ("variance of the length",)}
    skips_hidden = True
    method = "At the start the mean square of the steps is 2u - t, and the variance is that less t squared."

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(each["variance"] for each in moments(transform, self.stops, with_variance=True))

    def estimate(self, sampler: Sampler) -> Estimates:
        return {"variance": sampler.variance(self.played_lengths(sampler))}


def moments(
    transform: HTransform[Scalar], stops: frozenset[int], with_variance: bool
) -> list[Answer[Scalar]]:
    process, domain = transform.process, transform.domain
    system = process.stopped_at(stops)
    doubtful = may_miss(process, system, stops)
    finite = [not any(map(doubtful.__getitem__, start)) for start in process.starts]
    wanted = process.mask(
        state for start, ends in zip(process.starts, finite, strict=True) if ends for state in start
    )
    each_step = transform.gains(Amounts.on(process.moving(stops)))
    steps = domain.solve(system, each_step, system.reachable(wanted) if with_variance else wanted, STEPS)
    # A game of T steps has T, T - 1, ..., 1 steps left on the way, which add up to (T^2 + T) / 2.
    left = steps.only(process.shown) if process.model.has_hidden else steps
    summed = domain.solve(system, left, wanted, SUMMED_STEPS) if with_variance else None
    answers: list[Answer[Scalar]] = []
    for start, ends in zip(process.starts, finite, strict=True):
        if not ends:
            answers.append(dict.fromkeys(("steps", "variance")[: 1 + with_variance], Infinity.PLUS))
            continue
        mean = transform.mean(start, steps)
        answers.append({"steps": mean})
        if summed is not None:
            answers[-1]["variance"] = transform.mean(start, summed) * 2 - mean - mean * mean
    return answers


def may_miss(process: Process, system: System, stops: frozenset[int]) -> Mask:
    """The states from which the stops may never come."""
    return system.leading_to(masks.complement(system.leading_to(process.mask(stops))))
