"""Reporting on a dice duel, and playing it."""

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.games.dice.game import Dice, chances_of
from exactprob.games.playing import play_dice
from exactprob.reports.diagrams import StateDiagram, diagram_of
from exactprob.reports.dice import dice_report
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def _report(game: Dice, options: Keywords, request: Request) -> Report:
    return dice_report(game, options.get("to_beat"), request)


def _simulate(game: Dice, options: Keywords, trial: Trial) -> Simulation:
    return play_dice(chances_of(game, options.get("to_beat"))[0], trial)


def _diagram(game: Dice, options: Keywords) -> StateDiagram:
    return diagram_of(game, to_beat=options.get("to_beat"))


DICE = Kind(Dice, ("to_beat",), _report, _simulate, _diagram)
