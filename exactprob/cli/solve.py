"""The commands that read a chain or a game with choices from a file: solve and convert."""

import re
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gmpy2 import mpq

from exactprob.api.chain import Chain
from exactprob.api.files import FORMATS, output_format, read_model, write_chain
from exactprob.base.errors import InputError, UnsettledError, quoted
from exactprob.base.limits import MAX_STATES
from exactprob.cli import Parser, check_outputs
from exactprob.cli.options import Output, add_output, add_request, read_request, warn_of_residues, whole
from exactprob.formats.sources import ReadOptions, player_of
from exactprob.linear.ladder import Form
from exactprob.model.model import Model
from exactprob.model.states import mention
from exactprob.numbers.answers import Value
from exactprob.questions.catalog import OPTIONS, QUESTIONS, question_of_a_game
from exactprob.questions.process import check_start
from exactprob.questions.question import flag_of
from exactprob.questions.selection import named_reward
from exactprob.reports import checks
from exactprob.reports.chains import ChainReport, sole_number, values_in
from exactprob.reports.pictures import question_chart
from exactprob.reports.request import Request

_READING = ("snap", "normalize", "columns", "sheet", "max_states")
_EXAMPLES = {"set": "p=3/5", "start": "a=1/3", "payoff": "win=10"}


def convert(parser: Parser) -> None:
    """Write a chain or a game as CSV, TSV, JSON, Storm's DRN or PRISM's TRA, or as Graphviz DOT."""
    parser.add("file", metavar="FILE", help="the chain or game; - is standard input")
    parser.add("output", metavar="OUTPUT", help="the file to write; - is standard output")
    parser.add("--format", choices=FORMATS, help="default: what OUTPUT's suffix says")
    parser.add("--lossy", action="store_true", help="write a format that answers differently")
    _add_reading(parser)
    options = parser.parse()

    output_format(options.output, options.format, "--format")
    check_outputs([options.output], [options.file])
    write_chain(Chain._of(_read_file(options)), options.output, format=options.format, lossy=options.lossy)


def solve(parser: Parser) -> int:
    """Answer a question about a chain, or find the best play of a game with choices.

    The file is an edge list, a matrix, a workbook, JSON, Storm's DRN or PRISM's .tra.
    With no question and no target, a chain reports its endings and its length.
    """
    add = parser.add
    add("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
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
    add("--average", action="append_const", dest="ask", const="average", help="the long-run mean reward")
    add("--given", action="append", metavar="NAME", help="count only games that reach it; may be repeated")
    add("--every-start", action="store_true", help="answer from every state")
    add("--expect", metavar="X", help="exit with 1 unless X is within the tolerance")
    allowed = f"the absolute or relative error allowed (default: {checks.DEFAULT_TOLERANCE})"
    add("--tolerance", metavar="T", help=allowed)
    add("--strategy", metavar="FILE", help="for a game with choices: write one best strategy there, as CSV")
    add("--audit", action="store_true", help="for a game with choices: exit with 1 unless floats are safe")
    close = "for --audit, a smaller gap is close (default: that of the audit command)"
    add("--margin", metavar="M", help=close)
    _add_reading(parser)
    add_request(parser, "no residues")
    add_output(parser, plot=True)
    options = parser.parse()

    request, output = read_request(options, is_symbolic=False), Output(options, [options.file])
    if not request.fraction and request.explain:
        raise InputError("--explain needs the fractions; leave out --no-fraction")
    try:
        model = _read_file(options)
        return (_solve_game if model.choosers else _solve_chain)(options, model, request, output)
    except UnsettledError as error:
        raise InputError(error.with_flags) from None


def _add_reading(parser: Parser) -> None:
    told = "the first state; repeat it as STATE=CHANCE for a distribution (default: the file's)"
    parser.add("--start", action="append", metavar="STATE", help=told)
    parser.add("--set", action="append", metavar="NAME=VALUE", help="give a symbol a value")
    goal = parser.add_mutually_exclusive_group()
    for name, verb in (("max", "raises"), ("min", "lowers")):
        told = f"where the file names no player, whoever chooses {verb} the value"
        goal.add_argument(f"--{name}", dest="goal", action="store_const", const=name, help=told)
    parser.add("--by-columns", action="store_true", help="a matrix's columns hold the chances out of a state")
    parser.add("--columns", metavar="from=A,to=B,weight=C", help="the headings of an edge list")
    parser.add("--sheet", metavar="NAME", help="the sheet of a workbook")
    mend = parser.add_mutually_exclusive_group()
    mend.add_argument("--snap", action="store_true", help="read rounded decimals as the simplest fractions")
    mend.add_argument("--normalize", action="store_true", help="divide each row by its sum")
    parser.add("--max-states", type=whole, default=MAX_STATES, metavar="N", help="default: %(default)s")


def _read_file(options: Namespace) -> Model:
    """A game under --max or --min, or where the file can only be one."""
    discount, within = (getattr(options, key, None) is not None for key in ("discount", "within"))
    base = ReadOptions("either", by_columns=options.by_columns, is_discounted=discount, has_step_limit=within)
    base = replace(base, wanted="game", goal=player_of(options.goal)) if options.goal else base
    start = options.start[0] if len(options.start or ()) == 1 else _settings(options, "start")
    as_typed = {key: getattr(options, key) for key in _READING}
    model = read_model(options.file, base, start, _settings(options, "set"), **as_typed)
    for option, message in model.unsettled.items():
        # A chain takes a discount only with a total, so there it is the question that is refused.
        if option in options and (model.choosers or option != "discount"):
            raise InputError(message)
    return model


def _settings(options: Namespace, flag: str) -> dict[str, str] | None:
    """From every NAME=VALUE that a flag was given. A name may hold "=" itself."""
    settings: dict[str, str] = {}
    for setting in getattr(options, flag) or ():
        name, sign, value = (part.strip() for part in setting.rpartition("="))
        if not sign or not value:
            raise InputError(f"--{flag} takes NAME=VALUE, such as {_EXAMPLES[flag]}, not {quoted(setting)}")
        if re.search(r"=\s*-?[\d./]+\s*,", name):
            raise InputError(f"--{flag} takes one NAME=VALUE, not {quoted(setting)}; repeat it for each")
        if name in settings:
            raise InputError(f"--{flag} gives {quoted(name)} two values")
        settings[name] = value
    return settings or None


def _solve_chain(options: Namespace, model: Model, request: Request, output: Output) -> int:
    for flag in ("strategy", "audit", "margin"):
        if getattr(options, flag) not in (None, False):
            raise InputError(f"--{flag} is for a game with choices, and this file reads as a chain")
    if options.reward is not None:
        named_reward(model, options.reward)  # in Python, text may also be an amount
    chain, keywords = Chain._of(model), vars(options) | {"payoff": _settings(options, "payoff")}
    questions, expected = chain._questions(keywords), _read_expected(options)
    question, key = questions[0], sole_number(questions[0])
    if expected and (len(questions) > 1 or key is None or question.is_formula):
        raise _not_one_number("not one", "ask for one, as with --ask steps or --target alone")
    if expected and question.process.is_by_start:
        raise _not_one_number("one for each start", "choose one with --start, and leave out --every-start")
    if expected and question.cost.is_symbolic:
        raise _not_one_number("a formula", "write numbers for its symbols, or give a file's with --set")
    picture = output.picture(lambda: question_chart(question))  # a refusal comes before the answers
    report, check = ChainReport(questions, request), None
    if expected and key:
        value = report.parts[0].answers[0][key]
        check = _check(*expected, value, lambda form: question.answers(form)[0][key])
    warn_of_residues(
        (f'the answer "{name}"' + "".join(f" for {mention(row)}" for row in rows), value)
        for (_, _, name, *rows), value in values_in([list(part.answers) for part in report.parts])
        if value.modulus and value.residue is None
    )
    output.show(report, picture, lambda: chain._diagram(keywords), check)
    return int(check is not None and not check.accepted)


def _solve_game(options: Namespace, model: Model, request: Request, output: Output) -> int:
    # A chain need not load the solver of games.
    from exactprob.api.game import Game
    from exactprob.formats.writing import strategy_csv
    from exactprob.play.audit import audit_play
    from exactprob.reports.play import PlayReport

    key = question_of_a_game(vars(options))
    if options.every_start:
        starts = [{state: mpq(1)} for state in range(model.shown)]
        model = replace(model, starts=starts, is_start_assumed=False)
    expected, has_no_report = _read_expected(options), options.strategy == "-" and output.path in (None, "-")
    if options.margin is not None and not options.audit:
        raise InputError("--margin needs --audit")
    if has_no_report and (options.audit or options.expect):
        raise InputError("--strategy - takes the place of the report, and so of the verdict; name a file")
    margin = checks.read_margin(checks.DEFAULT_MARGIN if options.margin is None else options.margin)
    if expected and len(model.starts) > 1:
        raise _not_one_number("one for each start", "choose one with --start")
    reward: object = 1 if key == "steps" else None
    if key in ("reward", "average") or options.reward is not None:
        reward = named_reward(model, options.reward)  # in Python, text may also be an amount
    check_start(model)
    if key == "steps":  # they are no total of the file's
        model = replace(model, discount=None)
    play = Game._of(model).solve(
        options.target, reward=reward, payoff=_settings(options, "payoff"), discount=options.discount,
        within=options.within, average=key == "average",
    )  # fmt: skip
    solution, picture = play._solution, output.picture(play._chart)
    also = {}
    if options.strategy is not None:
        also[options.strategy] = strategy_csv(play.strategy(), options.within is not None)
    report, check = PlayReport(solution, key, model.starts, request), None
    if options.audit:
        report.audit = audit_play(solution, margin)
    if expected:
        check = _check(*expected, report.values[0], lambda form: solution.values(model.starts, form)[0])
    warn_of_residues((f'the answer "{key}"', value) for value in report.values)
    warn_of_residues((f"the choice {mention(name)}", value) for name, value in report.choices.items())
    output.show(report, picture, lambda: play._diagram({}), check, also)
    is_unsafe = report.audit is not None and report.audit.verdict != "safe"
    return int(is_unsafe or (check is not None and not check.accepted))


def _read_expected(options: Namespace) -> tuple[mpq | float, mpq] | None:
    if options.expect is None:
        if options.tolerance is not None:
            raise InputError("--tolerance needs --expect")
        return None
    tolerance = checks.DEFAULT_TOLERANCE if options.tolerance is None else options.tolerance
    return checks.read_answer(options.expect, "--expect"), checks.read_tolerance(tolerance)


def _check(answer: mpq | float, tolerance: mpq, value: Value, solved: Callable[[Form], Any]) -> checks.Check:
    """Where `value` has no fraction, it is `solved` again as ever longer decimals, and last in full."""
    for places in (30, 300) if value.exact is None else ():
        middle, half = checks.read_answer(solved(Form(places=places))), mpq(1, 2 * 10**places)
        if check := checks.compare_within(answer, middle - half, middle + half, tolerance):
            return check
    return checks.compare(answer, solved(Form()) if value.exact is None else value.exact, tolerance)


def _not_one_number(what: str, advice: str) -> InputError:
    return InputError(f"--expect checks a single number, and this answer is {what}; {advice}")
