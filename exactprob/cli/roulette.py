"""The best seat of the roulette and its chance. A name in place of a number asks for closed forms."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from exactprob.arithmetic.residues import CONTEST_PRIME
from exactprob.cli.options import add_game, add_output, add_request, read_request, whole
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.game import Roulette
from exactprob.render.records import roulette_record
from exactprob.render.roulette import roulette_document, roulette_heading
from exactprob.render.text import as_text
from exactprob.reports.roulette import RouletteReport, roulette_report

EXAMPLE = "exactprob roulette -n 4 -c 5 -k 3 --all"


def add_arguments(parser: ArgumentParser) -> None:
    add_game(parser, required=True)
    gun = parser.add_mutually_exclusive_group(required=True)
    gun.add_argument(
        "-c", "--chambers", help="the revolver's chambers, at least as many as players, or a name"
    )
    gun.add_argument("--hit", metavar="P", help="a constant hit chance instead, such as 1/6, or a name")
    seats = parser.add_mutually_exclusive_group()
    seats.add_argument("--seat", type=whole, metavar="S", help="show this seat; seat 0 fires first")
    seats.add_argument("--all", action="store_true", help="show every seat")
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)


def run(options: Namespace) -> None:
    passes = 1 if options.passes is None else options.passes
    game = Roulette(options.players, options.chambers, passes, hit=options.hit)
    seats: Sequence[int] | None = range(game.players) if options.all else None
    if options.seat is not None:
        seats = [game.rules.check_seat(options.seat)]
    request, output = read_request(options, game.rules.is_symbolic), Output(options)
    if output.plot:
        require_numbers(game.rules.is_symbolic, "a picture")
    report = roulette_report(game, seats, request)
    warn_of_missing_residues((f"the chance of seat {seat}", value) for seat, value in report.seats.items())
    output.show(report, roulette_document, roulette_record, _picture(report, output) if output.plot else None)


def _picture(report: RouletteReport, output: Output) -> bytes:
    from exactprob.render.plots import seats_picture
    from exactprob.reports.pictures import seat_heights

    title = as_text([roulette_heading(report.rules)]).partition("\n")[0]
    return seats_picture(seat_heights(report.rules), report.best_seats, title, output.picture_format)
