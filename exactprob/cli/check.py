"""Judge a contestant's output for a contest file. Exits 0 if it is accepted, and 1 if it is wrong."""

from argparse import ArgumentParser, Namespace

from exactprob.base.errors import InputError
from exactprob.formats.saving import write_atomically
from exactprob.games.roulette.contest import first_mistake, read_answers, read_contest
from exactprob.reports.checks import DEFAULT_TOLERANCE, read_tolerance

EXAMPLE = "exactprob check examples/contest.txt examples/contest_output.txt --easy"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", help="the contest file")
    parser.add_argument("output", metavar="OUTPUT", help="the contestant's output; - is standard input")
    parser.add_argument("answer", nargs="?", metavar="ANSWER", help="ignored; judges pass the jury's output")
    parser.add_argument("--easy", action="store_true", help="the chances are decimals, not residues")
    parser.add_argument("--tolerance", metavar="T", help=f"for --easy (default: {DEFAULT_TOLERANCE})")


def run(options: Namespace) -> int:
    tolerance = read_tolerance(DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance)
    if options.cases == options.output == "-":
        raise InputError("the cases and the output cannot both be standard input")
    if options.tolerance is not None and not options.easy:
        raise InputError("--tolerance is for decimals; give --easy too, or leave it out to judge residues")
    cases = read_contest(options.cases)
    mistake = first_mistake(
        cases, read_answers(options.output, len(cases)), tolerance if options.easy else None
    )
    accepted = f"accepted: {len(cases):,} case{'s' * (len(cases) != 1)}\n"
    write_atomically("-", accepted if mistake is None else f"wrong answer: {mistake}\n")
    return int(mistake is not None)
