"""Check whether doubles pick the best seat, for one case or a contest file. Exits 1 unless all are safe."""

from argparse import ArgumentParser, Namespace

from exactprob.base.errors import InputError
from exactprob.cli.options import add_game, add_margin, add_output
from exactprob.cli.output import Output
from exactprob.games.roulette.audit import audit_cases, audit_document, audit_json
from exactprob.games.roulette.contest import read_contest
from exactprob.games.roulette.rules import Case, read_case
from exactprob.play.audit import DEFAULT_MARGIN, read_margin

EXAMPLE = "exactprob audit -n 111 -c 136 -k 102"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="a contest file (default: standard input)")
    add_game(parser, required=False)
    parser.add_argument("-c", "--chambers", help="the revolver's chambers")
    add_margin(parser, DEFAULT_MARGIN)
    add_output(parser, plot=False)


def run(options: Namespace) -> int:
    margin, output = read_margin(options.margin), Output(options, [options.file or "-"])
    report = audit_cases(_cases(options), margin)
    output.show(report, audit_document, audit_json)
    return int(any(case.verdict != "safe" for case in report.cases))


def _cases(options: Namespace) -> list[Case]:
    if (options.players, options.chambers, options.passes) == (None, None, None):
        return read_contest("-" if options.file is None else options.file)
    if options.file is not None:
        raise InputError("give either a file or one case with -n and -c, not both")
    if options.players is None or options.chambers is None:
        raise InputError("one case needs both -n and -c")
    return [read_case(options.players, options.chambers, 1 if options.passes is None else options.passes)]
