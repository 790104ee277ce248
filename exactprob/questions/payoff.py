"""The mean of what the endings pay. Endless play pays 0, and a target ends the game too."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.linear.derivation import Unknown
from exactprob.linear.ladder import CostEstimate
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_payoff
from exactprob.model.tables import formulas_in
from exactprob.questions.amounts import amounts_on
from exactprob.questions.discounts import read_discount
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import DISCOUNT, TARGET, Option, Options
from exactprob.questions.process import Process, scaled
from exactprob.questions.question import Answer, Phrase, Question, discount_setting, read_targets
from exactprob.questions.sampling import Estimates, Sampler, as_float

PAYOFF = Option("payoff", "payoff", "NAME=VALUE", "what an ending pays", is_repeated=True)
MEAN_PAYOFF = Unknown("y", "the expected payoff of the game's ending")


@dataclass(frozen=True)
class Payoff(Question):
    name = "payoff"
    takes = (TARGET, PAYOFF, DISCOUNT)
    needs = PAYOFF, "a payoff needs what the endings pay, as in --payoff win=10"
    labels: ClassVar = {"payoff": ("expected payoff",)}
    skips_hidden = True
    stops_at_endings = is_for_games = True

    amounts: Mapping[int, Exact] = field(default_factory=dict)
    discount: mpq | None = None

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        discount = read_discount(options.get("discount"), process.model.discount)
        process = process if discount is None else process.expanded
        targets = read_targets(process, options)
        stops = process.endings | process.stops(targets)
        return cls(process, targets, read_payoff(process, options.get("payoff"), stops), discount)

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(0, self.formulas, self.discount)

    def settings(self) -> list[Phrase]:
        return discount_setting(self.process, self.discount)

    @property
    def formulas(self) -> list[Formula]:
        return formulas_in(self._gains.table)

    @cached_property
    def _gains(self) -> Amounts:
        return amounts_on(self.amounts, self.process.present)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        system = self.process.stopped_at(self.stops)
        system = system if self.discount is None else scaled(system, self.discount)
        return self.keyed(transform.means(system, self._gains, MEAN_PAYOFF))

    def estimate(self, sampler: Sampler) -> Estimates:
        games = self.played(sampler, discount=self.discount)
        paid = (as_float(self.amounts.get(game.last, mpq(0))) for game in games)
        return {"payoff": sampler.mean(Counter(paid))}


def read_payoff(process: Process, payoff: object, stops: frozenset[int]) -> Mapping[int, Exact]:
    """What each of the stops pays, without zeros."""
    paid = frozenset(filter(process.present.__getitem__, stops))
    if not isinstance(payoff, Mapping):
        return select_payoff(process.model, payoff, paid)
    # A mapping may also name the endings that a condition has ruled out.
    amounts = select_payoff(process.model, payoff, stops | process.model.endings)
    return {state: amounts[state] for state in paid.intersection(amounts)}
