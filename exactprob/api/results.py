"""Reports, derivations, simulations and audits of any game, and their LaTeX."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from exactprob.api.numbers import is_infinite
from exactprob.arithmetic.decimals import DEFAULT_PLACES, check_places
from exactprob.arithmetic.inputs import is_sympy, read_exact
from exactprob.arithmetic.residues import check_prime
from exactprob.audits.roulette.case import DEFAULT_MARGIN, AuditCase, Auditor, read_margin
from exactprob.chains.chain import Chain, graph_of
from exactprob.chains.estimates import Simulation, Trial
from exactprob.chains.playing import play_chain
from exactprob.chains.states import distinct_names
from exactprob.display import Displayed, Report
from exactprob.errors import InputError
from exactprob.games.dice.game import Dice, chances_of
from exactprob.games.playing import play_dice, play_roulette
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.ranges import SeatRange
from exactprob.games.roulette.rules import read_case
from exactprob.render.audits import case_table
from exactprob.render.blocks import Name, Table
from exactprob.render.documents import document_of
from exactprob.render.latex import as_latex, value_as_latex
from exactprob.render.roulette import range_table
from exactprob.reports.chains import chain_report, read_question
from exactprob.reports.dice import dice_report
from exactprob.reports.request import Request
from exactprob.reports.roulette import roulette_report

Game = Roulette | Dice | Chain

_OPTIONS = {Roulette: ("seat",), Dice: ("to_beat",), Chain: ("target", "ask", "within", "reward")}


def report(
    game: Game, about: Any = None, /, *, digits: int = DEFAULT_PLACES, mod: int | None = None, **options: Any
) -> Report:
    """The game's answers as a page: `print` it, pass it to `latex`, or let a notebook show it.

    A roulette takes `seat` and shows every seat without it. A duel takes `to_beat`. A chain takes `target`,
    `ask`, `within` and `reward`, as the solve command does. The first of these may be given by position.
    """
    return _report(game, _checked(game, about, options), digits, mod, explain=False)


def explain(
    game: Game, about: Any = None, /, *, digits: int = DEFAULT_PLACES, mod: int | None = None, **options: Any
) -> Report:
    """`report` with the worked derivation. Without a `seat`, a roulette's is for its best one."""
    return _report(game, _checked(game, about, options), digits, mod, explain=True)


def simulate(game: Game, games: int = 10_000, *, seed: int | None = None, **options: Any) -> Simulation:
    """Play the literal rules. The result's `estimates` hold a (mean, low, high) at 95% for each answer.

    Their keys are the seats; "first" and "second", or "mover"; or those of a chain's question in JSON.
    The options are those of `report`.
    """
    options, trial = _checked(game, None, options), Trial(games, seed)
    if isinstance(game, Roulette):
        seats = _seats(game, options.get("seat")) or range(game.players)
        played = play_roulette(game.rules, trial)
        return replace(played, estimates={seat: played.estimates[seat] for seat in seats})
    if isinstance(game, Dice):
        return play_dice(chances_of(game, **options)[0], trial)
    graph = graph_of(game)
    played = play_chain(graph, read_question(graph, **options), trial)
    estimates = dict(played.estimates)
    if "endings" in estimates:
        estimates["endings"] = {graph.states[state]: each for state, each in estimates["endings"].items()}
    return replace(played, estimates=estimates)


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


def latex(subject: Any, *, standalone: bool = False) -> str:
    """LaTeX for a value, a list or dict of values, a game, a report, an audit or a sweep.

    A value that fits a line is bare mathematics; everything else goes outside math mode. A fragment needs
    amsmath and booktabs, and `standalone` gives a whole document.
    """
    if isinstance(subject, Game):
        subject = report(subject)
    if isinstance(subject, Displayed):
        return as_latex(document_of(subject), standalone=standalone)
    if isinstance(subject, Mapping):
        names = map(Name, distinct_names(list(subject)))
        table = Table(("state", "value"), list(zip(names, map(_typeset, subject.values()), strict=True)))
    elif not isinstance(subject, (list, tuple)):
        return value_as_latex(_typeset(subject), standalone=standalone)
    elif subject and all(isinstance(entry, AuditCase) for entry in subject):
        table = case_table(subject)
    elif subject and all(isinstance(entry, SeatRange) for entry in subject):
        table = range_table(subject)
    else:
        table = Table(("seat", "chance"), list(enumerate(map(_typeset, subject))))
    return as_latex([table], standalone=standalone)


def _typeset(value: Any) -> Any:
    if is_sympy(value):
        from exactprob.arithmetic.sympy_bridge import written_form

        return written_form(value)
    return value if is_infinite(value) else read_exact(value)


def _checked(game: Game, about: Any, options: dict[str, Any]) -> dict[str, Any]:
    known = next((names for kind, names in _OPTIONS.items() if isinstance(game, kind)), None)
    if known is None:
        raise InputError(f"expected a Roulette, a Dice or a Chain, not a {type(game).__name__}")
    for name in options:
        if name not in known:
            raise InputError(f"a {type(game).__name__} takes {', '.join(known)}, and not {name}")
    if about is not None and known[0] in options:
        raise InputError(f"{known[0]} is given twice")
    return options if about is None else {known[0]: about, **options}


def _seats(game: Roulette, seat: Any) -> list[int] | None:
    return None if seat is None else [game.rules.check_seat(seat)]


def _report(game: Game, options: dict[str, Any], digits: int, mod: int | None, explain: bool) -> Report:
    request = Request(True, check_places(digits), None if mod is None else check_prime(mod), explain)
    if isinstance(game, Roulette):
        seats = _seats(game, options.get("seat")) or (None if explain else range(game.players))
        return roulette_report(game, seats, request)
    if isinstance(game, Dice):
        return dice_report(game, options.get("to_beat"), request)
    graph = graph_of(game)
    return chain_report(graph, read_question(graph, **options), request)
