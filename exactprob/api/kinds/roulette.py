"""Reporting on a roulette, and playing it."""

from dataclasses import replace

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.games.parameters import require_numbers
from exactprob.games.playing import play_roulette
from exactprob.games.roulette.game import Roulette
from exactprob.render.roulette import roulette_document
from exactprob.reports.charts import roulette_chart
from exactprob.reports.diagrams import StateDiagram, roulette_diagram
from exactprob.reports.request import Request
from exactprob.reports.roulette import RouletteReport, roulette_report
from exactprob.simulation.estimates import Simulation, Trial


def _report(game: Roulette, options: Keywords, request: Request) -> Report:
    require_numbers(not request.fraction and game.rules.is_symbolic, "a decimal")
    seats = _seats(game, options) or (None if request.explain else range(game.players))
    return roulette_report(game, seats, request)


def _simulate(game: Roulette, options: Keywords, trial: Trial) -> Simulation:
    seats = _seats(game, options) or range(game.players)
    played = play_roulette(game.rules, trial)
    return replace(played, estimates={seat: played.estimates[seat] for seat in seats})


def _seats(game: Roulette, options: Keywords) -> list[int] | None:
    seat = options.get("seat")
    return None if seat is None else [game.rules.check_seat(seat)]


def _diagram(game: Roulette, options: Keywords) -> StateDiagram:
    return roulette_diagram(game, options.get("seat"))


ROULETTE = Kind(
    Roulette,
    ("seat",),
    _report,
    _simulate,
    _diagram,
    report_type=RouletteReport,
    document=roulette_document,
    chart=lambda game: roulette_chart(game.rules, () if game.rules.is_symbolic else game.best_seats()),
    report_chart=lambda report: roulette_chart(report.rules, report.best_seats),
)
