"""Checking answers that were found with floats."""

from typing import overload

from exactprob.api.kinds.table import is_game
from exactprob.audits.play import PlayAudit, audit_play
from exactprob.audits.roulette.case import DEFAULT_MARGIN, AuditCase, Auditor, read_margin
from exactprob.audits.tolerance import (
    DEFAULT_TOLERANCE,
    Check,
    compare,
    read_answer,
    read_expected,
    read_tolerance,
)
from exactprob.display import Displayed
from exactprob.errors import InputError, a_type
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.rules import read_case
from exactprob.play.game import Game
from exactprob.play.play import Play, solution_of


@overload
def audit(players: Play, *, margin: object = ..., floats: object = ...) -> PlayAudit: ...
@overload
def audit(
    players: int | Roulette, chambers: int | None = ..., passes: int = ..., *, margin: object = ...
) -> AuditCase: ...
def audit(
    players: int | Roulette | Play,
    chambers: int | None = None,
    passes: int = 1,
    *,
    margin: object = DEFAULT_MARGIN,
    floats: object = None,
) -> AuditCase | PlayAudit:
    """Whether floats choose rightly, and by what lead: in every decision of a `Play`, or a roulette's seat.

    `floats` is your own float solution of a play, as a mapping or function from state to value, or as a
    vector where the states are 0 to n - 1. Without it, value iteration in doubles is audited.

    >>> from exactprob import Game, Max, audit
    >>> coins = Max({"fair": {"win": "1/2", "lose": "1/2"}, "bent": {"win": "2/3", "lose": "1/3"}})
    >>> found = audit(Game("toss", {"toss": coins}.get).solve("win"))
    >>> found.verdict, found.gap
    ('safe', '1.667e-01')
    """
    if isinstance(players, Play | Roulette) and (chambers, passes) != (None, 1):
        keywords = "keywords margin and floats" if isinstance(players, Play) else "keyword margin"
        raise InputError(f"the audit of {a_type(players)} takes only the {keywords}")
    if isinstance(players, Play):
        return audit_play(solution_of(players), read_margin(margin), floats)
    if isinstance(players, Game):
        raise InputError("a Game is audited once it is solved, as in audit(game.solve(target))")
    if not isinstance(players, Roulette) and (is_game(players) or isinstance(players, Displayed)):
        raise InputError(f"an audit is of a solved Game or of a roulette, not {a_type(players)}")
    if floats is not None:
        raise InputError("floats goes only with a Play; a roulette's audit runs the recurrence in doubles")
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
