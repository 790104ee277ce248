"""The mean of what the endings pay. Endless play pays 0, and a target ends the game too."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.linear.derivation import Unknown
from exactprob.linear.scalars import Scalar
from exactprob.linear.vectors import Amounts
from exactprob.model.selection import select_payoff
from exactprob.model.tables import formulas_in
from exactprob.questions.amounts import amounts_on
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
    skips_hidden = True
    stops_at_endings = is_for_games = True

    amounts: Mapping[int, Exact] = field(default_factory=dict)

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        targets = read_targets(process, options)
        stops = process.endings | process.stops(targets)
        return cls(process, targets, read_payoff(process, options.get("payoff"), stops))

    @property
    def formulas(self) -> list[Formula]:
        return formulas_in(self._gains.table)

    @cached_property
    def _gains(self) -> Amounts:
        return amounts_on(self.amounts, self.process.present)

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        return self.keyed(transform.means(self.process.stopped_at(self.stops), self._gains, MEAN_PAYOFF))

    def estimate(self, sampler: Sampler) -> Estimates:
        paid = (as_float(self.amounts.get(game.last, mpq(0))) for game in self.played(sampler))
        return {"payoff": sampler.mean(Counter(paid))}


def read_payoff(process: Process, payoff: object, stops: frozenset[int]) -> Mapping[int, Exact]:
    """What each of the stops pays, without zeros."""
    paid = frozenset(filter(process.present.__getitem__, stops))
    if not isinstance(payoff, Mapping):
        return select_payoff(process.model, payoff, paid)
    # A mapping may also name the endings that a condition has ruled out.
    amounts = select_payoff(process.model, payoff, stops | process.model.endings | process.condition)
    return {state: amounts[state] for state in paid.intersection(amounts)}
