"""The solve command for a file that holds a game with choices."""

from argparse import Namespace
from dataclasses import replace
from typing import cast

from exactprob.audits.play import audit_play
from exactprob.audits.roulette.case import DEFAULT_MARGIN, read_margin
from exactprob.cli.expectation import not_one_number, read_expectation
from exactprob.cli.options import read_payoff
from exactprob.cli.output import Output, check_outputs, warn_of_missing_residues
from exactprob.errors import InputError
from exactprob.formats.saving import write_atomically
from exactprob.formats.strategy_tables import strategy_csv
from exactprob.linear.ladder import Finished
from exactprob.model.model import Model
from exactprob.model.selection import named_reward
from exactprob.model.states import mention
from exactprob.play.game import Game, model_of_game
from exactprob.play.play import solution_of
from exactprob.play.solution import Solution
from exactprob.render.play import play_document, play_json
from exactprob.reports.play import play_report
from exactprob.reports.request import Request

_QUESTIONS = ("probability", "steps", "reward", "payoff")
_FOR_CHAINS = ("within", "after", "quantile", "given", "every_start")


def run(options: Namespace, game: Game, request: Request, output: Output) -> int:
    model = model_of_game(game)
    _check_flags(options)
    key, expectation = _question(options), read_expectation(options)
    margin = read_margin(DEFAULT_MARGIN if options.margin is None else options.margin)
    if expectation and len(model.starts) > 1:
        raise not_one_number("one for each start", "choose one with --start")
    play = game.solve(options.target, reward=_reward(options, model), payoff=read_payoff(options))
    solution = solution_of(play)
    picture = _picture(solution, output) if output.plot else None
    strategy = None if options.strategy is None else strategy_csv(play.strategy())
    report, check = play_report(play, key, model.starts, request), None
    if options.audit:
        report = replace(report, audit=audit_play(solution, margin))
    if expectation:
        check = expectation.check(
            report.values[0], lambda form: cast(Finished, solution.values(model.starts, form)[0])
        )
    warn_of_missing_residues((f'the answer "{key}"', value) for value in report.values)
    warn_of_missing_residues((f"the choice {mention(name)}", value) for name, value in report.choices.items())
    if strategy is not None:
        write_atomically(options.strategy, strategy)
    if options.strategy != "-" or output.path not in (None, "-"):
        output.show(report, play_document, play_json, picture, drawn=play, check=check)
    is_unsafe = report.audit is not None and report.audit.verdict != "safe"
    return int(is_unsafe or (check is not None and not check.accepted))


def _picture(solution: Solution, output: Output) -> bytes:
    from exactprob.render.figures import as_picture
    from exactprob.render.strategy_plots import strategy_plot

    return as_picture(strategy_plot(solution), output.picture_format)


def _check_flags(options: Namespace) -> None:
    for name in _FOR_CHAINS:
        if getattr(options, name) is not None and getattr(options, name) is not False:
            raise InputError(
                f"--{name.replace('_', '-')} is for a chain, and this file is a game with choices"
            )
    if options.margin is not None and not options.audit:
        raise InputError("--margin needs --audit")
    if options.strategy == "-" and options.output in (None, "-") and (options.audit or options.expect):
        raise InputError("--strategy - takes the place of the report, and so of the verdict; name a file")
    check_outputs([options.output, options.plot, options.strategy], [options.file])


def _question(options: Namespace) -> str:
    """What --ask says, or else what the other options imply."""
    implied = {"payoff": options.payoff, "reward": options.reward, "probability": options.target}
    ask: str | None = options.ask or next((key for key, given in implied.items() if given is not None), None)
    if ask is None:
        raise InputError(
            "say what the players are after, with --target, --payoff, --ask steps or --ask reward"
        )
    if ask not in _QUESTIONS:
        raise InputError(f"--ask {ask} is for a chain; a game with choices takes {', '.join(_QUESTIONS)}")
    if ask == "probability" and (options.reward is not None or options.payoff is not None):
        raise InputError("a probability takes no --reward and no --payoff")
    if ask == "steps" and options.reward is not None:
        raise InputError("--reward does not go with --ask steps, which counts 1 for each step")
    if ask in ("probability", "payoff") and implied[ask] is None:
        raise InputError(
            f"a {ask} needs {'--payoff, as in --payoff win=10' if ask == 'payoff' else '--target'}"
        )
    return ask


def _reward(options: Namespace, model: Model) -> int | str | None:
    if options.ask == "steps":
        return 1
    if options.ask != "reward" and options.reward is None:
        return None
    reward = named_reward(model, options.reward)  # in Python, text may also be an amount
    return next(name for name, known in model.rewards.items() if known is reward)
