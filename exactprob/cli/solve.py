"""Answer a question about a chain, or find the best play of a game with choices.

The file is an edge list, a matrix, a workbook, JSON, Storm's DRN or PRISM's .tra.
With no question and no target, a chain reports its endings and its length.
"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import cast

from exactprob.api.chain import Chain, process_of
from exactprob.base.errors import InputError, UnsettledError
from exactprob.cli.chain_options import add_reading, read_file
from exactprob.cli.expectation import (
    Expectation,
    add_expectation,
    formula_refusal,
    not_one_number,
    read_expectation,
)
from exactprob.cli.options import add_output, add_request, read_payoff, read_request, whole
from exactprob.cli.output import Output, warn_of_missing_residues
from exactprob.linear.ladder import Finished
from exactprob.model.states import mention
from exactprob.numbers.answers import Value
from exactprob.pages.charts import picture_of
from exactprob.questions.catalog import OPTIONS, QUESTIONS, question_of_a_game, read_questions
from exactprob.questions.question import Question, flag_of
from exactprob.questions.selection import named_reward
from exactprob.reports.chains import (
    ChainReport,
    chain_document,
    chain_json,
    chain_report,
    narrowed,
    sole_number,
)
from exactprob.reports.checks import Check
from exactprob.reports.request import Request, values_in

EXAMPLE = "exactprob solve examples/craps.csv --target win"

_FOR_GAMES = ("strategy", "audit", "margin")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    add = parser.add_argument
    asked = f"one of {', '.join(QUESTIONS)}; may be repeated"
    add("--ask", action="append", choices=QUESTIONS, metavar="QUESTION", help=asked)
    for option in OPTIONS.values():
        if option.metavar:
            add(
                flag_of(option.name),
                action="append" if option.is_repeated else "store",
                type=whole if option.is_integer else str,
                metavar=option.metavar,
                help=option.help + "; may be repeated" * option.is_repeated,
            )
    add("--given", action="append", metavar="NAME", help="count only games that reach it; may be repeated")
    add("--every-start", action="store_true", help="answer from every state")
    add_expectation(parser)
    add("--strategy", metavar="FILE", help="for a game with choices: write one best strategy there, as CSV")
    add("--audit", action="store_true", help="for a game with choices: exit with 1 unless floats are safe")
    add(
        "--margin",
        metavar="M",
        help="for --audit, a smaller gap is close (default: that of the audit command)",
    )
    add_reading(parser)
    add_request(parser, "no residues")
    add_output(parser, plot=True)


def run(options: Namespace) -> int:
    try:
        return _solve(options)
    except UnsettledError as error:
        raise InputError(error.with_flags) from None


def _solve(options: Namespace) -> int:
    request, output = read_request(options, is_symbolic=False), Output(options, [options.file])
    if not request.fraction and request.explain:
        raise InputError("--explain needs the fractions; leave out --no-fraction")
    game = read_file(options)
    if isinstance(game, Chain):
        return _solve_chain(options, game, request, output)
    from exactprob.cli import solve_game  # a chain need not load the solver of games

    options.ask = question_of_a_game(vars(options))
    return solve_game.run(options, game, request, output)


def _solve_chain(options: Namespace, chain: Chain, request: Request, output: Output) -> int:
    for flag in _FOR_GAMES:
        if getattr(options, flag) not in (None, False):
            raise InputError(f"--{flag} is for a game with choices, and this file reads as a chain")
    chain = narrowed(chain, options.given, options.every_start)
    questions, expectation = _questions(options, chain), read_expectation(options)
    if expectation:
        _require_one_number(*questions)
    picture = _picture(questions[0], output) if output.plot else None
    report = chain_report(questions, request)
    check = _check(expectation, report) if expectation else None
    warn_of_missing_residues(_without_residue(report))
    output.show(report, chain_document, chain_json, picture, drawn=chain, check=check)
    return int(check is not None and not check.accepted)


def _questions(options: Namespace, chain: Chain) -> list[Question]:
    if options.reward is not None:
        named_reward(process_of(chain).model, options.reward)  # in Python, text may also be an amount
    return read_questions(process_of(chain), options.ask, vars(options) | {"payoff": read_payoff(options)})


def _require_one_number(question: Question, *more: Question) -> None:
    if more or sole_number(question) is None or question.is_formula:
        raise not_one_number("not one", "ask for one, as with --ask steps or --target alone")
    if question.process.is_by_start:
        raise not_one_number("one for each start", "choose one with --start, and leave out --every-start")
    if question.cost.is_symbolic:
        raise formula_refusal()


def _check(expectation: Expectation, report: ChainReport) -> Check:
    question = report.question
    (((key,), value),) = values_in(report.answers[0])
    return expectation.check(value, lambda form: cast(Finished, question.answers(form)[0][key]))


def _without_residue(report: ChainReport) -> Iterator[tuple[str, Value]]:
    for answer in (answer for part in report.parts for answer in part.answers):
        for (key, *rows), value in values_in(answer):
            if value.modulus and value.residue is None:
                yield f'the answer "{key}"' + "".join(f" for {mention(row)}" for row in rows), value


def _picture(question: Question, output: Output) -> bytes:
    from exactprob.reports.chain_charts import question_chart

    return picture_of(question_chart(question), output.picture_format)
