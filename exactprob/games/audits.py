"""Whether floats choose rightly: in a solved game, or among a roulette's seats."""

from typing import overload

from exactprob.api.game import Game, Play
from exactprob.base.errors import InputError, a_type
from exactprob.games.roulette.audit import AuditCase, Auditor
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.rules import read_case
from exactprob.pages.results import Displayed
from exactprob.play.audit import PlayAudit, audit_play
from exactprob.reports.checks import DEFAULT_MARGIN, read_margin
from exactprob.reports.request import Subject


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
        return audit_play(players._solution, read_margin(margin), floats)
    if isinstance(players, Game | Subject | Displayed) and not isinstance(players, Roulette):
        raise InputError(f"an audit is of a roulette or of game.solve(...), not {a_type(players)}")
    if floats is not None:
        raise InputError("floats goes only with a Play; a roulette's audit runs the recurrence in doubles")
    if isinstance(players, Roulette):
        return audit(players.players, players.chambers, players.passes, margin=margin)
    case, limit = read_case(players, chambers, passes), read_margin(margin)
    return Auditor(case).audit(limit)
