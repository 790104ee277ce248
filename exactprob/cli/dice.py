"""Both players' chances in the dice duel. A name in place of a number asks for closed forms."""

from argparse import ArgumentParser, Namespace

from exactprob.cli.options import add_output, add_request, read_request
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.games.dice import Dice, chances_of
from exactprob.games.dice_report import DiceReport, dice_document, dice_json, dice_report
from exactprob.numbers.residues import CONTEST_PRIME

EXAMPLE = "exactprob dice 6"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sides", metavar="SIDES", help="the sides of the die, or a name")
    parser.add_argument(
        "--to-beat", metavar="T", help="show the chance of the player who must beat this roll"
    )
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)


def run(options: Namespace) -> None:
    game = Dice(options.sides)
    request, output = read_request(options, chances_of(game, options.to_beat)[0].is_symbolic), Output(options)
    report = dice_report(game, options.to_beat, request)
    warn_of_missing_residues((f'the chance of "{player}"', value) for player, value in report.players.items())
    output.show(
        report,
        dice_document,
        dice_json,
        _picture(report, output) if output.plot else None,
        drawn=game,
        to_beat=options.to_beat,
    )


def _picture(report: DiceReport, output: Output) -> bytes:
    from exactprob.pages.charts import picture_of
    from exactprob.reports.charts import dice_chart

    return picture_of(dice_chart(report.sides), output.picture_format)
