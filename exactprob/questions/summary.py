"""What is reported when no question is asked: the endings and the length of the game."""

from dataclasses import dataclass
from typing import ClassVar

from exactprob.linear.scalars import Scalar
from exactprob.questions.endings import Endings
from exactprob.questions.question import Answer
from exactprob.questions.steps import Steps, Variance, moments
from exactprob.questions.weighting import Weighting


@dataclass(frozen=True)
class Summary(Endings):
    name = "report"
    labels: ClassVar = {**Endings.labels, **Steps.labels, **Variance.labels}
    method = f"{Endings.method} {Variance.method}"

    def solve(self, weighting: Weighting[Scalar]) -> list[Answer[Scalar]]:
        endings, lengths = super().solve(weighting), moments(weighting, self.stops, with_variance=True)
        return [first | second for first, second in zip(endings, lengths, strict=True)]
