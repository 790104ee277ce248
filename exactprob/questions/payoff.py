"""The mean of what the endings pay. Endless play pays 0, and a target ends the game too."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.linear.derivation import Unknown
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_payoff
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_targets


@dataclass(frozen=True)
class Payoff(Question):
    name = "payoff"
    takes = ("target", "payoff")
    labels: ClassVar = {"payoff": ("expected payoff",)}

    amounts: Mapping[int, Exact] = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options.target)
        stops = frozenset(filter(process.present.__getitem__, process.endings | process.stops(targets)))
        # A mapping may also name the endings that a condition has ruled out.
        named = (
            stops | process.model.endings | process.condition
            if isinstance(options.payoff, Mapping)
            else stops
        )
        amounts = select_payoff(process.model, options.payoff, named)
        return cls(process, targets, {state: amounts[state] for state in stops.intersection(amounts)})

    @property
    def stops(self) -> frozenset[int]:
        return self.process.endings | super().stops

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(
            0, [amount for amount in self.amounts.values() if isinstance(amount, Formula)]
        )

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system, amounts = self.process.stopped_at(self.stops), Amounts.of(self.process.size, self.amounts)
        return self.keyed(transform.means(system, amounts, Unknown.PAYOFF))
