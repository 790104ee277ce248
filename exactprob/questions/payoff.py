"""The mean of what the endings pay. Endless play pays 0, and a target ends the game too."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Self

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.linear.derivation import Unknown
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_payoff
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, Option, Options
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler, as_float

PAYOFF = Option("payoff", "payoff", "NAME=VALUE", "what an ending pays", is_repeated=True)
MEAN_PAYOFF = Unknown("y", "the expected payoff of the game's ending")


@dataclass(frozen=True)
class Payoff(Question):
    name = "payoff"
    takes = (TARGET, PAYOFF)
    needs = PAYOFF, "a payoff needs what the endings pay, as in --payoff win=10"
    labels: ClassVar = {"payoff": ("expected payoff",)}
    stops_at_endings = is_for_games = True

    amounts: Mapping[int, Exact] = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options)
        stops = frozenset(filter(process.present.__getitem__, process.endings | process.stops(targets)))
        # A mapping may also name the endings that a condition has ruled out.
        named = (
            stops | process.model.endings | process.condition
            if isinstance(options.get("payoff"), Mapping)
            else stops
        )
        amounts = select_payoff(process.model, options.get("payoff"), named)
        return cls(process, targets, {state: amounts[state] for state in stops.intersection(amounts)})

    @property
    def formulas(self) -> list[Formula]:
        return [amount for amount in self.amounts.values() if isinstance(amount, Formula)]

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system, amounts = self.process.stopped_at(self.stops), Amounts.of(self.process.size, self.amounts)
        return self.keyed(transform.means(system, amounts, MEAN_PAYOFF))

    def estimate(self, sampler: Sampler) -> Estimates:
        paid = (as_float(self.amounts.get(game.last, mpq(0))) for game in self.played(sampler))
        return {"payoff": sampler.mean(Counter(paid))}
