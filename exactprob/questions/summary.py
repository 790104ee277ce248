"""What is reported when no question is asked: the endings and the length of the game."""

from dataclasses import dataclass
from typing import ClassVar

from exactprob.linear.scalars import Scalar
from exactprob.questions.endings import Endings
from exactprob.questions.h_transform import HTransform
from exactprob.questions.question import Answer
from exactprob.questions.steps import Steps, Variance, moments


@dataclass(frozen=True)
class Summary(Endings):
    name = "report"
    labels: ClassVar = {**Endings.labels, **Steps.labels, **Variance.labels}
    method = f"{Endings.method} {Variance.method}"

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        endings, lengths = super().solve(transform), moments(transform, self.stops, with_variance=True)
        return [first | second for first, second in zip(endings, lengths, strict=True)]
