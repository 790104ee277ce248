"""Answer a question about a chain in an edge list, a matrix, JSON, Storm's DRN or PRISM's .tra.

With no question and no target, it reports the endings and the length of the game.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from exactprob.arithmetic.values import Value
from exactprob.chains.chain import graph_of
from exactprob.chains.graph import Graph
from exactprob.chains.questions import QUESTIONS, Question
from exactprob.chains.selection import named_reward
from exactprob.chains.states import mention
from exactprob.cli.chain_options import add_reading, read_file
from exactprob.cli.options import add_output, add_request, read_request, whole
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.errors import InputError
from exactprob.render.chains import chain_document
from exactprob.render.records import chain_record
from exactprob.reports.chains import ChainReport, chain_report, read_question

EXAMPLE = "exactprob solve examples/craps.csv --target win"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument(
        "--target", action="append", metavar="NAME", help="a state or a label; may be repeated"
    )
    parser.add_argument("--ask", choices=QUESTIONS, metavar="QUESTION", help=f"one of {', '.join(QUESTIONS)}")
    parser.add_argument("--within", type=whole, metavar="K", help="reach the target in at most K steps")
    parser.add_argument("--reward", metavar="NAME", help="which of the file's rewards to add up")
    add_reading(parser)
    add_request(parser, "no residues")
    add_output(parser, plot=True)


def run(options: Namespace) -> None:
    request, output = read_request(options, is_symbolic=False), Output(options, [options.file])
    if not request.fraction and request.prime is None:
        raise InputError("--no-fraction needs --mod, since a residue is all that is left")
    if not request.fraction and (request.explain or output.plot):
        raise InputError(
            f"{'--explain' if request.explain else '--plot'} needs the fractions; leave out --no-fraction"
        )
    graph = graph_of(read_file(options))
    if options.reward is not None:
        named_reward(graph, options.reward)  # in Python, text may also be an amount
    question = read_question(graph, options.target, options.ask, options.within, options.reward)
    picture = _picture(graph, question, output) if output.plot else None
    report = chain_report(graph, question, request)
    warn_of_missing_residues(_without_residue(report))
    output.show(report, chain_document, chain_record, picture)


def _without_residue(report: ChainReport) -> Iterator[tuple[str, Value]]:
    for answer in report.answers:
        for key, entry in answer.items():
            for state, value in entry.items() if isinstance(entry, dict) else [(None, entry)]:
                if value.modulus and value.residue is None:
                    whose = "" if state is None else f" for {mention(report.graph.states[state])}"
                    yield f'the answer "{key}"{whose}', value


def _picture(graph: Graph, question: Question, output: Output) -> bytes:
    from exactprob.render.plots import chain_picture
    from exactprob.reports.pictures import chain_heights

    return chain_picture(*chain_heights(graph, question), output.picture_format)
