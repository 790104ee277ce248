"""Whether doubles pick the best seat. Every figure rests on exact values or proved bounds."""

import math
import sys
from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from operator import sub
from typing import Any, get_args

from gmpy2 import mpq

from exactprob.base.running import prepared
from exactprob.games.roulette import rules
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.rules import Case
from exactprob.numbers.fields import Interval
from exactprob.numbers.rationals import number_text
from exactprob.pages.blocks import Document, Scientific, Table, counted, heading, paragraph
from exactprob.pages.results import Displayed
from exactprob.pages.tables import Verdict, four_digits, shown_margin
from exactprob.pages.text import JsonObject
from exactprob.reports.request import Answers

_SECONDS_PER_STATE = 3e-7
_HEADERS = ("n", "c", "k", "best", "runner-up", "gap", "float pick", "float error", "verdict")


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

    def _document(self) -> Document:
        return [self._table([self])]

    @staticmethod
    def _table(cases: "Sequence[AuditCase]") -> Table:
        rows = [
            (
                *(case.players, case.chambers, case.passes, ", ".join(map(str, case.best_seats))),
                "none" if case.runner_up is None else case.runner_up,
                "none" if case.gap is None else Scientific(case.gap),
                *(case.float_seat, Scientific(case.float_error), case.verdict),
            )
            for case in cases
        ]
        return Table(_HEADERS, rows)


class AuditReport(Answers):
    def __init__(self, cases: Sequence[Case], margin: mpq) -> None:
        self.cases = rules.map_cases(lambda case, loading: Auditor(case, loading).audit(margin), cases)
        self.margin = margin

    def _document(self) -> Document:
        counts = Counter(case.verdict for case in self.cases)
        summary = ", ".join(f"{counts[each]:,} {each}" for each in get_args(Verdict) if counts[each])
        cases = counted(len(self.cases), "case")
        title = heading("Audit of ", *cases, " at the margin ", shown_margin(self.margin))
        return [title, AuditCase._table(self.cases), paragraph(f"Verdicts: {summary or 'none'}.")]

    def _json(self) -> JsonObject:
        return {"margin": number_text(self.margin), "cases": list(map(asdict, self.cases))}


class Auditor:
    def __init__(self, case: Case, loading: float = 0) -> None:
        self.case, self.seats, self.chances = case, range(case.players), Chances(case.rules, loading)
        self.chances.tighten(self.seats, rules.DOUBLE_BITS + 1)  # doubles cannot measure doubles
        self.best = self.chances.best(self.seats)
        rest = self.best[1:2] or [seat for seat in self.seats if seat != self.best[0]]
        self.runner_up = self.chances.best(rest)[0] if rest else None
        self.floats = float_chances(case, self.chances.kernels_pay(case.rules.states * _SECONDS_PER_STATE))
        self.pick = max(self.seats, key=self.floats.__getitem__)  # the first of the largest
        self._pair = self.best[0], self.runner_up or 0
        self.gap: Interval = sub(*map(self.chances.bounds(self._pair).interval, self._pair))

    def narrow_gap(self) -> None:
        """It is exact in the end."""
        self.gap = sub(*map(self.chances.tighten(self._pair).interval, self._pair))

    def audit(self, margin: mpq) -> AuditCase:
        gap = None
        while self.runner_up is not None and not (gap := four_digits(self.gap.low, self.gap.high)):
            self.narrow_gap()
        error = self._error() if all(map(math.isfinite, self.floats)) else "inf"
        return AuditCase(*self.case, self.best, self.runner_up, gap, self.pick, error, self.verdict(margin))

    def verdict(self, margin: mpq) -> Verdict:
        if self.pick not in self.best:
            return "wrong"
        if len(self.best) > 1:
            return "tie"
        while self.gap.low < margin <= self.gap.high:
            self.narrow_gap()
        return "safe" if self.runner_up is None or self.gap.low >= margin else "close"

    def _error(self) -> str:
        lows, width, scale = self.chances.bounds(self.seats)
        while True:
            largest = max(abs(mpq(self.floats[seat]) * scale - lows[seat]) for seat in self.seats)
            if error := four_digits((largest - width) / scale, (largest + width) / scale):
                return error
            lows, width, scale = self.chances.tighten(self.seats)


def float_chances(case: Case, is_compiled: bool) -> list[float]:
    """The program of the contest's write-up: the recurrence in doubles, in exactly its order of operations.

    From 2^54 chambers it divides by zero.
    """
    players = case.players
    chambers = float(case.chambers) if case.chambers <= sys.float_info.max else math.inf
    steps = array("q", [case.passes % size for size in range(1, players + 1)])
    layer = array("d", [1] + [0] * (players - 1))
    for first, end in rules.layer_runs(case.rules, "doubles"):
        prepared(_close_layers, is_compiled)(layer, first, end, chambers, steps)
    return [layer[-seat] for seat in range(players)]


def _close_layers(layer: Any, first: int, end: int, chambers: float, steps: Any) -> None:
    for others in range(first, end):
        size, step, hit = others + 1, steps[others], others / chambers
        miss, cycles = 1 - hit, math.gcd(size, step)
        layer[others], layer[0] = layer[0], 0.0
        for start in range(cycles):
            at, total, power = start, 0.0, 1.0
            for _ in range(size // cycles):
                total += hit * layer[at] * power
                power *= miss
                at += step if at + step < size else step - size
            # Python raises where IEEE 754 divides by zero.
            layer[start] = value = total / (1 - power) if power != 1 else total * math.inf
            for _ in range(size // cycles - 1):
                at += size - step if at < step else -step
                layer[at] = value = hit * layer[at] + miss * value
