"""The best seat of the roulette and its chance. A name in place of a number asks for closed forms."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from exactprob.base.errors import InputError, quoted
from exactprob.cli.options import add_game, add_output, add_request, read_request, whole
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.games.parameters import require_numbers
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.report import (
    RouletteReport,
    roulette_document,
    roulette_json,
    roulette_report,
    series_document,
    series_json,
)
from exactprob.numbers.residues import CONTEST_PRIME

EXAMPLE = "exactprob roulette -n 4 -c 5 -k 3 --all"


def add_arguments(parser: ArgumentParser) -> None:
    add_game(parser, required=True, players="the number of players, or a range such as 2..6")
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
    first, dots, last = options.players.partition("..")
    if dots:
        _run_range(options, first, last)
        return
    game = _game(options, options.players)
    seats = _seats(options, game)
    request, output = read_request(options, game.rules.is_symbolic), Output(options)
    if output.plot:
        require_numbers(game.rules.is_symbolic, "a picture")
    report = roulette_report(game, seats, request)
    warn_of_missing_residues((f"the chance of seat {seat}", value) for seat, value in report.seats.items())
    output.show(
        report,
        roulette_document,
        roulette_json,
        _picture(report, output) if output.plot else None,
        drawn=game,
        seat=next(iter(report.seats)),
    )


def _run_range(options: Namespace, first: str, last: str) -> None:
    if not first.strip() or not last.strip() or last.startswith(".") or ".." in last:
        raise InputError(f"a range of players is written as 2..6, not {quoted(options.players)}")
    smallest, largest = _game(options, first), _game(options, last)
    if smallest.players > largest.players:
        raise InputError(f"the range of players runs backwards; write {largest.players}..{smallest.players}")
    if options.plot is not None or options.diagram:
        flag = "--diagram" if options.plot is None else "--plot"
        raise InputError(f"a picture shows one game; leave out {flag}, or give one number of players")
    _seats(options, smallest)  # a seat that the smallest game has is in all
    request, output = read_request(options, largest.rules.is_symbolic), Output(options)
    if request.trial:
        options.seed = request.trial.seed  # each game starts afresh from it, as it would alone
    # The largest game goes first, so that a limit is met before any work.
    games = (_game(options, players) for players in range(largest.players, smallest.players - 1, -1))
    reports = [
        roulette_report(game, _seats(options, game), read_request(options, game.rules.is_symbolic))
        for game in games
    ][::-1]
    warn_of_missing_residues(
        (f"the chance of seat {seat} of {report.rules.players} players", value)
        for report in reports
        for seat, value in report.seats.items()
    )
    output.show(reports, series_document, series_json)


def _game(options: Namespace, players: str | int) -> Roulette:
    passes = 1 if options.passes is None else options.passes
    return Roulette(players, options.chambers, passes, hit=options.hit)  # type: ignore[arg-type]


def _seats(options: Namespace, game: Roulette) -> Sequence[int] | None:
    if options.seat is not None:
        return [game.rules.check_seat(options.seat)]
    return range(game.players) if options.all else None


def _picture(report: RouletteReport, output: Output) -> bytes:
    from exactprob.pages.charts import picture_of
    from exactprob.reports.charts import roulette_chart

    return picture_of(roulette_chart(report.rules, report.best_seats), output.picture_format)
