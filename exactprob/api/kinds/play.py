"""Reporting on a game's best play, and playing it."""

from collections.abc import Sequence

from gmpy2 import mpq

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.model.model import Distribution
from exactprob.play.play import Play, number_of, solution_of
from exactprob.reports.play import play_report, simulated
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def _report(game: Play, options: Keywords, request: Request) -> Report:
    return play_report(game, solution_of(game).objective.key, _starts(game, options), request)


def _simulate(game: Play, options: Keywords, trial: Trial) -> Simulation:
    return simulated(game, solution_of(game).objective.key, _starts(game, options), trial)


def _starts(game: Play, options: Keywords) -> Sequence[Distribution]:
    state = options.get("state")
    return solution_of(game).model.starts if state is None else [{number_of(game, state): mpq(1)}]


PLAY = Kind(Play, ("state",), _report, _simulate)
