"""Reporting on a game's best play, and playing it."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.model.model import Distribution
from exactprob.play.play import Play, number_of, solution_of
from exactprob.render.play import play_document
from exactprob.reports.charts import strategy_chart
from exactprob.reports.diagrams import play_diagram
from exactprob.reports.play import PlayReport, play_report, simulated
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def _report(game: Play, options: Keywords, request: Request) -> Report:
    return play_report(game, solution_of(game).objective.key, _starts(game, options), request)


def _simulate(game: Play, options: Keywords, trial: Trial) -> Simulation:
    return simulated(game, solution_of(game).objective.key, _starts(game, options), trial)


def _starts(game: Play, options: Keywords) -> Sequence[Distribution]:
    state = options.get("state")
    return solution_of(game).objective.starts if state is None else [{number_of(game, state): mpq(1)}]


PLAY = Kind(
    Play,
    ("state",),
    _report,
    _simulate,
    lambda game, _: play_diagram(solution_of(game)),
    report_type=PlayReport,
    document=play_document,
    chart=lambda game: strategy_chart(solution_of(game)),
    report_chart=lambda report: strategy_chart(solution_of(report.play)),
    is_light=lambda game: solution_of(game).evaluation.cost.is_light,
)
