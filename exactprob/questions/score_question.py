"""A score as a question: its mean, its variance and, where it can be listed, its distribution."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, ClassVar, Self, cast

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact
from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError, UnsettledError
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.domains.base import Domain
from exactprob.linear.ladder import Finished, Form, Nested
from exactprob.linear.scalars import Scalar
from exactprob.model.model import Reward
from exactprob.model.states import mention
from exactprob.questions.discounts import read_discount
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import DISCOUNT, TARGET, WITHIN, Option, Options
from exactprob.questions.payoff import PAYOFF, read_payoff
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Phrase, discount_setting, read_targets, read_within
from exactprob.questions.reward import REWARD, read_reward
from exactprob.questions.sampling import Estimates, Sampler, as_float
from exactprob.questions.score_distribution import Scores
from exactprob.questions.score_moments import mean_and_variance
from exactprob.questions.score_unfolding import Number
from exactprob.questions.scoring import Scoring

UP_TO = Option("up_to", "score", "X", "the highest score to list")

_DRAWN_SHARE = mpq(999, 1000)
_DRAWN = Form(places=15)


@dataclass(frozen=True)
class ScoreQuestion(Scoring):
    name = "score"
    takes = (TARGET, REWARD, PAYOFF, WITHIN, UP_TO, DISCOUNT)
    labels: ClassVar = {
        "score.mean": ("mean score",),
        "score.variance": ("variance of the score",),
        "score.distribution": ("score", "chance"),
        "score.at_least": ("score", "at least"),
    }
    method = (
        "The variance is the mean square of the score less the square of its mean. "
        "The chances of the scores are those of the pairs of a state and a score so far."
    )

    up_to: mpq | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        written, payoff, within = options.get("reward"), options.get("payoff"), read_within(options)
        if written is None and payoff is None and not (process.model.rewards or process.model.default_reward):
            raise InputError("a score needs a reward or a payoff, and the chain has no rewards of its own")
        if (discount := read_discount(options.get("discount"), process.model.discount)) is not None:
            raise UnsettledError(
                f"a score cannot apply the discount {brief(discount)}",
                "pass discount=1 for the score with none, or ask for expected_reward or expected_payoff",
                "give --discount 1 for the score with none, or ask for the reward or the payoff",
            )
        process = process if within is None else process.expanded
        targets, reward = read_targets(process, options), Reward()
        if written is not None or payoff is None:
            process, reward = read_reward(process, written, targets, within)
        paid: Mapping[int, Exact] = {}
        if payoff is not None:
            stops = process.endings | process.stops(targets)
            paid = read_payoff(process, payoff, stops if within is None else frozenset(range(process.size)))
        question = cls(process, targets, reward, paid, within, read_up_to(options.get("up_to")))
        for states in question.endless_classes() if within is None else ():
            raise InputError(
                f"the game may never stop, as through state {mention(process.model.states[states[0]])}, "
                "so it has no score; count only the games that reach an ending, with given or --given, "
                "or limit the steps with within"
            )
        return question

    @cached_property
    def scores(self) -> Scores:
        return Scores(self)

    def settings(self) -> list[Phrase]:
        listed = [("scores up to ", self.up_to)] * (self.up_to is not None)
        return [*super().settings(), *discount_setting(self.process, None), *listed]

    def captions(self) -> list[Phrase]:
        obstacle = self.scores.obstacle(is_cut=self.up_to is not None)
        return [(f"The distribution is left out: {obstacle}.",)] if obstacle else []

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        pairs = mean_and_variance(self, transform)
        return self.keyed({"mean": mean, "variance": variance} for mean, variance in pairs)

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        if self.up_to is None and self.scores.obstacle(is_cut=False):
            return super()._answers(form, record)
        tables = cast(list[Answer[Finished]], self.scores.chances(form, self.up_to, _with_tails))
        numbers = cast(list[dict[str, Answer[Finished]]], super()._answers(form, record))
        return self.keyed(own["score"] | table for own, table in zip(numbers, tables, strict=True))

    def estimate(self, sampler: Sampler) -> Estimates:
        games = sampler.play(self.process, self.stopping, self.within, reward=self.reward)
        totals = Counter(game.total + as_float(self.payoff.get(game.last, mpq(0))) for game in games)
        found = {"mean": sampler.mean(totals), "variance": sampler.variance(totals)}
        if not self.scores.obstacle(is_cut=self.up_to is not None):
            counts = _counted(totals, self.scores.possible(self.up_to))
            found["distribution"] = {score: sampler.share(count) for score, count in counts.items()}
        return {"score": found}

    def histogram(self) -> tuple[dict[Number, float], float]:
        """The chances from the one start and the mean, for a picture. Endless scores are cut far out."""
        up_to = self.up_to
        if up_to is None and not self.scores.obstacle(is_cut=True) and self.scores.growing is not None:
            up_to = mpq(self.scores.quantile(self.process.starts[0], _DRAWN_SHARE))
        (chances,) = cast(list[dict[Number, str]], self.scores.chances(_DRAWN, up_to, lambda found, _: found))
        (answer,) = cast(list[Any], super()._answers(_DRAWN, None))
        return {score: float(text) for score, text in chances.items()}, float(answer["score"]["mean"])


def read_up_to(written: object) -> mpq | None:
    return None if written is None else read_rational(written, "the highest score")


def _with_tails(chances: dict[Any, Scalar], domain: Domain[Scalar]) -> Nested[Scalar]:
    lower = accumulate(chances.values(), initial=domain.zero)
    tails: dict[Any, Any] = {score: 1 - total for score, total in zip(chances, lower, strict=False)}
    return {"distribution": dict(chances), "at_least": tails}


def _counted(totals: Mapping[float, int], scores: list[Number]) -> dict[Number, int]:
    """A played total is a sum of floats, so it counts for the score that it all but equals."""
    counts, floats = dict.fromkeys(scores, 0), [as_float(mpq(score)) for score in scores]
    middles = [(low + high) / 2 for low, high in pairwise(floats)]
    for total, count in totals.items() if scores else ():
        place = bisect(middles, total)
        if total <= floats[-1] or math.isclose(total, floats[-1], abs_tol=1e-9):
            counts[scores[place]] += count
    return counts
