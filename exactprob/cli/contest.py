"""Solve a contest file: the number of cases, then "n c k" for each. Prints the best seat and its residue."""

from argparse import ArgumentParser, Namespace

from exactprob.base.errors import warn
from exactprob.cli.options import add_numbers, add_output, read_places, read_prime
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.games.roulette.contest import answer_text, contest_json, read_contest, solve_contest
from exactprob.numbers.residues import CONTEST_PRIME
from exactprob.pages.text import as_json

EXAMPLE = "exactprob contest examples/contest.txt"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("--easy", action="store_true", help="print the chance as a decimal instead")
    parser.add_argument("--fractions", action="store_true", help="take every answer from the whole fraction")
    add_numbers(parser, str(CONTEST_PRIME))
    add_output(parser, ("text", "json"), plot=False)


def run(options: Namespace) -> None:
    prime, places = read_prime(options) or CONTEST_PRIME, read_places(options)
    output = Output(options, [options.file])
    cases = read_contest(options.file)
    solutions = solve_contest(
        cases, easy=options.easy, fractions=options.fractions, places=places, prime=prime
    )
    for number, (best, value) in enumerate(solutions, 1):
        if len(best) > 1:
            warn(f"case {number}: seats {', '.join(map(str, best))} tie; the lowest is printed")
        warn_of_missing_residues([(f"case {number}", value)])
    if output.format == "json":
        output.write(as_json(contest_json(cases, solutions)))
    else:
        output.write("".join(f"{best[0]} {answer_text(value)}\n" for best, value in solutions))
