"""Checking answers that were found with floats."""

from typing import Any

from exactprob.audits.roulette.case import DEFAULT_MARGIN, AuditCase, Auditor, read_margin
from exactprob.audits.tolerance import (
    DEFAULT_TOLERANCE,
    Check,
    compare,
    read_answer,
    read_expected,
    read_tolerance,
)
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.rules import read_case


def audit(
    players: int | Roulette, chambers: int | None = None, passes: int = 1, *, margin: Any = DEFAULT_MARGIN
) -> AuditCase:
    """Whether the recurrence in doubles picks this roulette's best seat, and by what lead."""
    if isinstance(players, Roulette):
        case = read_case(players.players, players.rules.chambers, players.passes)
    else:
        case = read_case(players, chambers, passes)
    limit = read_margin(margin)
    return Auditor(case).audit(limit)


def check(answer: object, exact: object, *, tolerance: object = DEFAULT_TOLERANCE) -> Check:
    """Whether the absolute or the relative error of an answer is at most the tolerance, decided exactly.

    A float `answer` counts at its exact binary value, and text as it is typed.
    """
    return compare(read_answer(answer), read_expected(exact), read_tolerance(tolerance))
