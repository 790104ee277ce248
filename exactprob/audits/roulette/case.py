"""Whether doubles pick the best seat of one case. Every figure rests on exact values or proved bounds."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from gmpy2 import mpq

from exactprob.arithmetic.decimals import scientific
from exactprob.audits.roulette.write_up import float_chances, float_pick
from exactprob.audits.tolerance import read_tolerance
from exactprob.display import Displayed
from exactprob.games.roulette import costs
from exactprob.games.roulette.bounds import Interval, SeatBounds
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Case
from exactprob.progress import progress

DEFAULT_MARGIN = "1e-10"

Verdict: TypeAlias = Literal["wrong", "tie", "close", "safe"]


@dataclass(frozen=True)
class AuditCase(Displayed):
    """`gap` is the lead over the runner-up, and `float_error` the largest error of doubles over the seats.

    Both have four correct digits. In a tie the runner-up is the next best seat; a lone player has none.
    """

    players: int
    chambers: int
    passes: int
    best_seats: tuple[int, ...]
    runner_up: int | None
    gap: str | None
    float_seat: int
    float_error: str
    verdict: Verdict


@dataclass(frozen=True)
class AuditReport(Displayed):
    margin: mpq
    cases: tuple[AuditCase, ...]


def read_margin(value: object) -> mpq:
    return read_tolerance(value, "the margin")


def audit_cases(cases: Sequence[Case], margin: mpq) -> AuditReport:
    distinct = list(dict.fromkeys(cases))
    states = [case.rules.states for case in distinct]

    def audit(case: Case) -> AuditCase:
        return Auditor(case).audit(margin)

    many = len(distinct) > 1 and costs.kernels_pay(sum(costs.plain_pass_seconds(c.rules) for c in distinct))
    auditing = costs.map_passes(audit, distinct, max(states)) if many else map(audit, distinct)
    audited = {}
    with progress("cases", sum(states)) as advance:
        for case, work, result in zip(distinct, states, auditing, strict=True):
            audited[case] = result
            advance(work)
    return AuditReport(margin, tuple(audited[case] for case in cases))


class Auditor:
    def __init__(self, case: Case) -> None:
        self.case, self.seats, self.chances = case, range(case.players), Chances(case.rules)
        self.chances.tighten(self.seats, costs.DOUBLE_BITS + 1)  # doubles cannot measure doubles
        self.best = self.chances.best(self.seats)
        rest = self.best[1:2] or [seat for seat in self.seats if seat != self.best[0]]
        self.runner_up = self.chances.best(rest)[0] if rest else None
        self.floats = float_chances(case)

    def audit(self, margin: mpq) -> AuditCase:
        gap = None if self.runner_up is None else self.settle_gap(_four_digits)
        pick = float_pick(self.floats)
        return AuditCase(
            *self.case, self.best, self.runner_up, gap, pick, self._error(), self.verdict(margin)
        )

    def verdict(self, margin: mpq) -> Verdict:
        def judged(gap: Interval) -> Verdict | None:
            return "close" if gap.high < margin else "safe" if gap.low >= margin else None

        if float_pick(self.floats) not in self.best:
            return "wrong"
        return "tie" if len(self.best) > 1 else "safe" if self.runner_up is None else self.settle_gap(judged)

    def settle_gap(self, decide: Callable[[Interval], Any]) -> Any:
        """Narrow the gap until `decide` answers, which it must when the gap is exact."""
        pair = self.best[0], self.runner_up or 0

        def decided(bounds: SeatBounds) -> Any:
            ahead, behind = map(bounds.interval, pair)
            return decide(Interval(ahead.low - behind.high, ahead.high - behind.low))

        return self.chances.settle(pair, decided)

    def _error(self) -> str:
        if not all(map(math.isfinite, self.floats)):
            return "inf"

        def decided(bounds: SeatBounds) -> str | None:
            largest = max(
                abs(mpq(self.floats[seat]) * bounds.scale - bounds.lows[seat]) for seat in self.seats
            )
            ends = (largest - bounds.width) / bounds.scale, (largest + bounds.width) / bounds.scale
            return _four_digits(Interval(*ends))

        return self.chances.settle(self.seats, decided)


def _four_digits(interval: Interval) -> str | None:
    text = scientific(interval.low)
    return text if text == scientific(interval.high) else None
