"""The public face of a score."""

import math
from collections.abc import Callable
from typing import Any

from gmpy2 import mpq

from exactprob import limits
from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief, read_integer
from exactprob.display import Typeset
from exactprob.errors import LimitError
from exactprob.linear.ladder import Form, evaluate, finish
from exactprob.questions.finishing import as_python, by_start, read_form
from exactprob.questions.h_transform import HTransform
from exactprob.questions.quantile import read_share
from exactprob.questions.score_moments import mean_and_variance, moments
from exactprob.questions.score_question import ScoreQuestion, read_up_to


class Score(Typeset):
    """What a game scores, as a random variable. `Chain.score` makes one.

    Its answers have the types of a chain's, and with several starts they are dicts by start. `distribution`,
    `at_least` and `quantile` need scores that are numbers, and finitely many of them or no negative reward.

    >>> rolls = Chain(0, lambda last: weighted(range(1, 7)))
    >>> two_dice = rolls.score(reward=lambda last, roll: roll, within=2)
    >>> two_dice.mean(), two_dice.variance(), two_dice.at_least(10), two_dice.quantile("1/2")
    (mpq(7,1), mpq(35,6), mpq(1,6), 7)
    """

    __slots__ = ("_question",)

    def __init__(self, question: ScoreQuestion) -> None:
        self._question = question

    def mean(self, *, mod: int | None = None, digits: int | None = None) -> Any:
        return self.moment(1, mod=mod, digits=digits)

    def variance(self, *, mod: int | None = None, digits: int | None = None) -> Any:
        return self._solved(
            lambda transform: [pair[1] for pair in mean_and_variance(self._question, transform)], mod, digits
        )

    def moment(self, k: int, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The mean of the score's k-th power."""
        order, question = read_integer(k, "the order of a moment", least=0), self._question
        if order > limits.MAX_MOMENT:
            raise LimitError(f"a moment of order {brief(order)} is over the limit of {limits.MAX_MOMENT:,}")
        if not order:
            return self._solved(
                lambda transform: [transform.domain.one] * len(question.process.starts), mod, digits
            )
        return self._solved(
            lambda transform: [own[0] for own in moments(question, transform, [order])], mod, digits
        )

    def distribution(self, up_to: object = None, *, mod: int | None = None, digits: int | None = None) -> Any:
        """Each possible score, in rising order, with its chance. Infinitely many need `up_to`."""
        form = read_form(mod, digits)
        return self._finished(
            self._question.scores.chances(form, read_up_to(up_to), lambda found, _: found), form
        )

    def at_least(self, x: object, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The chance of a score of x or more."""
        form, least = read_form(mod, digits), read_rational(x, "the score")
        found = self._question.scores.chances(
            form, least, lambda chances, domain: 1 - domain.total(chances[s] for s in chances if s < least)
        )
        return self._finished(found, form)

    def quantile(self, share: object, *, mod: int | None = None, digits: int | None = None) -> Any:
        """The least score whose chance of not being exceeded is at least the share, compared exactly."""
        question, form, exact = self._question, read_form(mod, digits), read_share(share)
        question.check_places(form.places)

        def finished(score: Any) -> Any:
            if score is None or form == Form():
                return math.inf if score is None else score
            return as_python(finish(mpq(score), form), form, is_symbolic=False)

        scores = [question.scores.quantile(start, exact) for start in question.process.starts]
        return by_start(question.process, list(map(finished, scores)))

    def __repr__(self) -> str:
        return f"<Score of a chain of {self._question.process.originals.count(1):,} states>"

    def _solved(
        self, solve: Callable[[HTransform[Any]], list[Any]], mod: int | None, digits: int | None
    ) -> Any:
        question, form = self._question, read_form(mod, digits)
        question.check_places(form.places)
        found = evaluate(lambda domain: solve(HTransform(question.process, domain)), form, question.cost)
        return self._finished(found, form)

    def _finished(self, answers: Any, form: Form) -> Any:
        question = self._question
        is_symbolic = question.cost.is_symbolic
        return by_start(question.process, [as_python(each, form, is_symbolic) for each in answers])


def question_of_score(score: Score) -> ScoreQuestion:
    return score._question
