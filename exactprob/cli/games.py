"""The commands for the built-in games. Each imports its game when it runs, so that it loads no other."""

from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from typing import TYPE_CHECKING

from exactprob.base.errors import InputError, quoted, warn
from exactprob.cli.options import Output, add_output, add_request, read_request, warn_of_residues, whole
from exactprob.formats.saving import write_atomically
from exactprob.games import require_numbers
from exactprob.numbers.residues import CONTEST_PRIME
from exactprob.pages.text import as_json
from exactprob.reports.checks import DEFAULT_MARGIN, DEFAULT_TOLERANCE, read_margin, read_tolerance

if TYPE_CHECKING:
    from exactprob.games.roulette.game import Roulette

_PASSES = "the places that the gun moves after a miss (default: 1)"
_MARGIN = "a smaller gap is close (default: %(default)s)"


def add_roulette(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", "--players", required=True, help="the number of players, or a range such as 2..6")
    add("-k", "--passes", help=_PASSES)
    gun = parser.add_mutually_exclusive_group(required=True)
    chambers = "the revolver's chambers, at least as many as players, or a name"
    gun.add_argument("-c", "--chambers", help=chambers)
    gun.add_argument("--hit", metavar="P", help="a constant hit chance instead, such as 1/6, or a name")
    seats = parser.add_mutually_exclusive_group()
    seats.add_argument("--seat", type=whole, metavar="S", help="show this seat; seat 0 fires first")
    seats.add_argument("--all", action="store_true", help="show every seat")
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)


def run_roulette(options: Namespace) -> None:
    """The best seat of the roulette and its chance. A name in place of a number asks for closed forms."""
    from exactprob.games.roulette.game import roulette_report

    first, dots, last = options.players.partition("..")
    if dots:
        _run_range(options, first, last)
        return
    game = _game(options, options.players)
    seats = range(game.players) if options.all else game._seats(vars(options))
    request, output = read_request(options, game.rules.is_symbolic), Output(options)
    if output.plot:
        require_numbers(game.rules.is_symbolic, "a picture")
    report = roulette_report(game, seats, request)
    warn_of_residues((f"the chance of seat {seat}", value) for seat, value in report.seats.items())
    view = {"seat": next(iter(report.seats))}
    output.show(report, output.picture(report._chart), lambda: game._diagram(view))


def _run_range(options: Namespace, first: str, last: str) -> None:
    from exactprob.games.roulette.game import RouletteReport, Series, roulette_report

    if not first.strip() or not last.strip() or last.startswith(".") or ".." in last:
        raise InputError(f"a range of players is written as 2..6, not {quoted(options.players)}")
    smallest, largest = _game(options, first), _game(options, last)
    if smallest.players > largest.players:
        raise InputError(f"the range of players runs backwards; write {largest.players}..{smallest.players}")
    if options.plot is not None or options.diagram:
        flag = "--diagram" if options.plot is None else "--plot"
        raise InputError(f"a picture shows one game; leave out {flag}, or give one number of players")
    seat = smallest._seats(vars(options))  # a seat that the smallest game has is in all
    request, output = read_request(options, largest.rules.is_symbolic), Output(options)
    if request.trial:
        options.seed = request.trial.seed  # each game starts afresh from it, as it would alone
    # The largest game goes first, so that a limit is met before any work.
    reports: list[RouletteReport] = []
    for players in range(largest.players, smallest.players - 1, -1):
        game, seats = _game(options, players), range(players) if options.all else seat
        reports.insert(0, roulette_report(game, seats, read_request(options, game.rules.is_symbolic)))
    warn_of_residues(
        (f"the chance of seat {seat} of {report.rules.players} players", value)
        for report in reports
        for seat, value in report.seats.items()
    )
    output.show(Series(reports))


def _game(options: Namespace, players: str | int) -> "Roulette":
    from exactprob.games.roulette.game import Roulette

    passes = 1 if options.passes is None else options.passes
    return Roulette(players, options.chambers, passes, hit=options.hit)  # type: ignore[arg-type]


def add_dice(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("sides", metavar="SIDES", help="the sides of the die, or a name")
    add("--to-beat", metavar="T", help="show the chance of the player who must beat this roll")
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)


def run_dice(options: Namespace) -> None:
    """Both players' chances in the dice duel. A name in place of a number asks for closed forms."""
    from exactprob.games.dice import Dice

    game, view = Dice(options.sides), {"to_beat": options.to_beat}
    request, output = read_request(options, game._chances(options.to_beat)[0].is_symbolic), Output(options)
    report = game._report(view, request)
    warn_of_residues((f'the chance of "{player}"', value) for player, value in report.players.items())
    output.show(report, output.picture(report._chart), lambda: game._diagram(view))


def add_contest(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("--easy", action="store_true", help="print the chance as a decimal instead")
    parser.add_argument("--fractions", action="store_true", help="take every answer from the whole fraction")
    add_request(parser, str(CONTEST_PRIME), is_report=False)
    add_output(parser, plot=False, latex=False)


def run_contest(options: Namespace) -> None:
    """Solve a contest file: the number of cases, then "n c k" for each.

    Prints the best seat and its residue.
    """
    from exactprob.games.roulette.contest import answer_text, contest_json, read_contest, solve_contest

    request, output = read_request(options, is_symbolic=False), Output(options, [options.file])
    cases, places, prime = read_contest(options.file), request.places, request.prime or CONTEST_PRIME
    solutions = solve_contest(
        cases, easy=options.easy, fractions=options.fractions, places=places, prime=prime
    )
    for number, (best, value) in enumerate(solutions, 1):
        if len(best) > 1:
            warn(f"case {number}: seats {', '.join(map(str, best))} tie; the lowest is printed")
        warn_of_residues([(f"case {number}", value)])
    if output.format == "json":
        output.write(as_json(contest_json(cases, solutions)))
    else:
        output.write("".join(f"{best[0]} {answer_text(value)}\n" for best, value in solutions))


def add_check(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", help="the contest file")
    parser.add_argument("output", metavar="OUTPUT", help="the contestant's output; - is standard input")
    parser.add_argument("answer", nargs="?", metavar="ANSWER", help="ignored; judges pass the jury's output")
    parser.add_argument("--easy", action="store_true", help="the chances are decimals, not residues")
    parser.add_argument("--tolerance", metavar="T", help=f"for --easy (default: {DEFAULT_TOLERANCE})")


def run_check(options: Namespace) -> int:
    """Judge a contestant's output for a contest file. Exits 0 if it is accepted, and 1 if it is wrong."""
    from exactprob.games.roulette.contest import first_mistake, read_answers, read_contest

    tolerance = read_tolerance(DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance)
    if options.cases == options.output == "-":
        raise InputError("the cases and the output cannot both be standard input")
    if options.tolerance is not None and not options.easy:
        raise InputError("--tolerance is for decimals; give --easy too, or leave it out to judge residues")
    cases = read_contest(options.cases)
    answers = read_answers(options.output, len(cases))
    mistake = first_mistake(cases, answers, tolerance if options.easy else None)
    accepted = f"accepted: {len(cases):,} case{'s' * (len(cases) != 1)}\n"
    write_atomically("-", accepted if mistake is None else f"wrong answer: {mistake}\n")
    return int(mistake is not None)


def add_audit(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a contest file (default: standard input)")
    parser.add_argument("-n", "--players", help="the number of players")
    parser.add_argument("-k", "--passes", help=_PASSES)
    parser.add_argument("-c", "--chambers", help="the revolver's chambers")
    parser.add_argument("--margin", default=DEFAULT_MARGIN, help=_MARGIN)
    add_output(parser, plot=False)


def run_audit(options: Namespace) -> int:
    """Check whether doubles pick the best seat, for one case or a contest file.

    Exits 1 unless all are safe.
    """
    from exactprob.games.roulette.audit import audit_cases
    from exactprob.games.roulette.contest import read_contest
    from exactprob.games.roulette.rules import read_case

    margin, output = read_margin(options.margin), Output(options, [options.file or "-"])
    if (options.players, options.chambers, options.passes) == (None, None, None):
        cases = read_contest("-" if options.file is None else options.file)
    elif options.file is not None:
        raise InputError("give either a file or one case with -n and -c, not both")
    elif options.players is None or options.chambers is None:
        raise InputError("one case needs both -n and -c")
    else:
        passes = 1 if options.passes is None else options.passes
        cases = [read_case(options.players, options.chambers, passes)]
    report = audit_cases(cases, margin)
    output.show(report)
    return int(any(case.verdict != "safe" for case in report.cases))


def add_sweep(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("max_chambers", type=whole, metavar="MAX_CHAMBERS", help="the work grows as its 4th power")
    add("--margin", default=DEFAULT_MARGIN, help=_MARGIN)
    add("--journal", metavar="FILE", help="keep finished blocks there, and resume from it")
    add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add_output(parser, plot=True)


def run_sweep(options: Namespace) -> int:
    """Audit every case with 2 <= n and 1 <= k <= n <= c <= MAX_CHAMBERS. Exits 1 unless all are safe."""
    from exactprob.games.roulette.sweep import check_max_chambers, dask_executor, sweep

    chambers, margin = check_max_chambers(options.max_chambers), read_margin(options.margin)
    output = Output(options, [options.journal])
    with nullcontext() if options.scheduler is None else dask_executor(options.scheduler) as executor:
        result = sweep(chambers, margin=margin, journal=options.journal, executor=executor)
    output.show(result, output.picture(result._chart))
    return int(any((result.close, result.tie, result.wrong)))
