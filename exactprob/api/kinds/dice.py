"""Reporting on a dice duel, and playing it."""

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.games.dice.game import Dice, chances_of
from exactprob.games.parameters import require_numbers
from exactprob.games.playing import play_dice
from exactprob.render.dice import dice_document
from exactprob.reports.charts import dice_chart
from exactprob.reports.diagrams import StateDiagram, dice_diagram
from exactprob.reports.dice import DiceReport, dice_report
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def _report(game: Dice, options: Keywords, request: Request) -> Report:
    require_numbers(
        not request.fraction and chances_of(game, options.get("to_beat"))[0].is_symbolic, "a decimal"
    )
    return dice_report(game, options.get("to_beat"), request)


def _simulate(game: Dice, options: Keywords, trial: Trial) -> Simulation:
    return play_dice(chances_of(game, options.get("to_beat"))[0], trial)


def _diagram(game: Dice, options: Keywords) -> StateDiagram:
    return dice_diagram(game, options.get("to_beat"))


DICE = Kind(
    Dice,
    ("to_beat",),
    _report,
    _simulate,
    _diagram,
    report_type=DiceReport,
    document=dice_document,
    chart=lambda game: dice_chart(chances_of(game)[0].sides),
    report_chart=lambda report: dice_chart(report.sides),
)
