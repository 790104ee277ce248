"""The commands for the built-in games. Each imports its game when it runs, so that it loads no other."""

from contextlib import nullcontext
from functools import partial

from exactprob.base.errors import InputError, amount_of, warn
from exactprob.cli import Parser
from exactprob.cli.options import Output, add_output, add_request, read_request, warn_of_residues, whole
from exactprob.formats.saving import write_together
from exactprob.games import require_numbers
from exactprob.numbers.residues import CONTEST_PRIME
from exactprob.pages.text import as_json
from exactprob.reports.checks import DEFAULT_MARGIN, DEFAULT_TOLERANCE, read_margin, read_tolerance

_PASSES = "the places that the gun moves after a miss (default: 1)"
_MARGIN = "a smaller gap is close (default: %(default)s)"


def roulette(parser: Parser) -> None:
    """The best seat of the roulette and its chance. A name in place of a number asks for closed forms."""
    from exactprob.games.roulette.game import Roulette, RouletteReport, Series

    parser.add("-n", "--players", required=True, help="the number of players, or a range such as 2..6")
    parser.add("-k", "--passes", default=1, help=_PASSES)
    gun = parser.add_mutually_exclusive_group(required=True)
    chambers = "the revolver's chambers, at least as many as players, or a name"
    gun.add_argument("-c", "--chambers", help=chambers)
    gun.add_argument("--hit", metavar="P", help="a constant hit chance instead, such as 1/6, or a name")
    seats = parser.add_mutually_exclusive_group()
    seats.add_argument("--seat", type=whole, metavar="S", help="show this seat; seat 0 fires first")
    seats.add_argument("--all", action="store_true", help="show every seat")
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)
    options = parser.parse()

    first, dots, last = options.players.partition("..")
    game_of = partial(Roulette, chambers=options.chambers, passes=options.passes, hit=options.hit)
    smallest, largest = game_of(first), game_of(last if dots else first)
    if smallest.players > largest.players:
        raise InputError(f"the range of players runs backwards; write {largest.players}..{smallest.players}")
    if dots and (options.plot is not None or options.diagram):
        raise InputError("a picture shows one game; leave it out, or give one number of players")
    seat, is_symbolic = smallest._seats(vars(options)), largest.rules.is_symbolic
    request, output = read_request(options, is_symbolic), Output(options)
    require_numbers(is_symbolic and bool(output.plot), "a picture")
    if request.trial:
        options.seed = request.trial.seed  # each game starts afresh from it, as it would alone
    # The largest game goes first, so that a limit is met before any work.
    reports = [
        RouletteReport(game_of(n), range(n) if options.all else seat, read_request(options, is_symbolic))
        for n in range(largest.players, smallest.players - 1, -1)
    ][::-1]
    for report in reports:
        among = f" of {report.rules.players} players" if dots else ""
        warn_of_residues((f"the chance of seat {at}{among}", value) for at, value in report.values.items())
    diagram = partial(largest._diagram, {"seat": next(iter(report.values))})
    output.show(Series(reports) if dots else report, output.picture(report._chart), diagram)


def dice(parser: Parser) -> None:
    """Both players' chances in the dice duel. A name in place of a number asks for closed forms."""
    from exactprob.games.dice import Dice

    parser.add("sides", metavar="SIDES", help="the sides of the die, or a name")
    parser.add("--to-beat", metavar="T", help="show the chance of the player who must beat this roll")
    add_request(parser, str(CONTEST_PRIME))
    add_output(parser, plot=True)
    options = parser.parse()

    game = Dice(options.sides)
    request, output = read_request(options, game._duel(options.to_beat).is_symbolic), Output(options)
    report = game._report(vars(options), request)
    warn_of_residues((f'the chance of "{player}"', value) for player, value in report.values.items())
    output.show(report, output.picture(report._chart), partial(game._diagram, vars(options)))


def contest(parser: Parser) -> None:
    """Solve a contest file of the number of cases, then "n c k" for each: the best seat and its residue."""
    from exactprob.games.roulette.contest import answer_text, contest_json, read_contest, solve_contest

    parser.add("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add("--easy", action="store_true", help="print the chance as a decimal instead")
    parser.add("--fractions", action="store_true", help="take every answer from the whole fraction")
    add_request(parser, str(CONTEST_PRIME), is_report=False)
    add_output(parser, plot=False, latex=False)
    options = parser.parse()

    request, output = read_request(options, is_symbolic=False), Output(options, [options.file])
    cases, places, prime = read_contest(options.file), request.places, request.prime or CONTEST_PRIME
    solved = solve_contest(cases, easy=options.easy, fractions=options.fractions, places=places, prime=prime)
    for number, (best, value) in enumerate(solved, 1):
        if len(best) > 1:
            warn(f"case {number}: seats {', '.join(map(str, best))} tie; the lowest is printed")
        warn_of_residues([(f"case {number}", value)])
    lines = (f"{best[0]} {answer_text(value)}\n" for best, value in solved)
    output.write(as_json(contest_json(cases, solved)) if output.format == "json" else "".join(lines))


def check(parser: Parser) -> int:
    """Judge a contestant's output for a contest file. Exits 0 if it is accepted, and 1 if it is wrong."""
    from exactprob.games.roulette.contest import first_mistake, read_answers, read_contest

    parser.add("cases", metavar="CASES", help="the contest file")
    parser.add("output", metavar="OUTPUT", help="the contestant's output; - is standard input")
    parser.add("answer", nargs="?", metavar="ANSWER", help="ignored; judges pass the jury's output")
    parser.add("--easy", action="store_true", help="the chances are decimals, not residues")
    parser.add("--tolerance", metavar="T", help=f"for --easy (default: {DEFAULT_TOLERANCE})")
    options = parser.parse()

    tolerance = read_tolerance(DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance)
    if options.cases == options.output == "-":
        raise InputError("the cases and the output cannot both be standard input")
    if options.tolerance is not None and not options.easy:
        raise InputError("--tolerance is for decimals; give --easy too, or leave it out to judge residues")
    cases = read_contest(options.cases)
    answers = read_answers(options.output, len(cases))
    mistake = first_mistake(cases, answers, tolerance if options.easy else None)
    verdict = f"wrong answer: {mistake}" if mistake else f"accepted: {amount_of(len(cases), 'case')}"
    write_together({"-": verdict + "\n"})
    return int(mistake is not None)


def audit(parser: Parser) -> int:
    """Check whether doubles pick the best seat of a case or a contest file. Exits 1 unless all are safe."""
    from exactprob.games.roulette.audit import AuditReport
    from exactprob.games.roulette.contest import read_contest
    from exactprob.games.roulette.rules import read_case

    parser.add("file", nargs="?", metavar="FILE", help="a contest file (default: standard input)")
    parser.add("-n", "--players", help="the number of players")
    parser.add("-k", "--passes", default=1, help=_PASSES)
    parser.add("-c", "--chambers", help="the revolver's chambers")
    parser.add("--margin", default=DEFAULT_MARGIN, help=_MARGIN)
    add_output(parser, plot=False)
    options = parser.parse()

    margin, output = read_margin(options.margin), Output(options, [options.file or "-"])
    case = options.players, options.chambers, options.passes
    is_file = case == (None, None, 1)  # whatever is typed is text
    if not is_file and (options.file is not None or None in case):
        raise InputError("one case needs -n and -c; give either that or a file, not both")
    cases = read_contest("-" if options.file is None else options.file) if is_file else [read_case(*case)]
    report = AuditReport(cases, margin)
    output.show(report)
    return int(any(case.verdict != "safe" for case in report.cases))


def sweep(parser: Parser) -> int:
    """Audit every case with 2 <= n and 1 <= k <= n <= c <= MAX_CHAMBERS. Exits 1 unless all are safe."""
    from exactprob.games.roulette.sweep import check_max_chambers, dask_executor, sweep

    parser.add("max_chambers", type=whole, metavar="MAX_CHAMBERS", help="the work grows as its 4th power")
    parser.add("--margin", default=DEFAULT_MARGIN, help=_MARGIN)
    parser.add("--journal", metavar="FILE", help="keep finished blocks there, and resume from it")
    parser.add("--scheduler", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add_output(parser, plot=True)
    options = parser.parse()

    chambers, margin = check_max_chambers(options.max_chambers), read_margin(options.margin)
    output = Output(options, [options.journal])
    with nullcontext() if options.scheduler is None else dask_executor(options.scheduler) as executor:
        result = sweep(chambers, margin=margin, journal=options.journal, executor=executor)
    output.show(result, output.picture(result._chart))
    return int(any((result.close, result.tie, result.wrong)))
