"""The solve command for a file that holds a game with choices."""

from argparse import Namespace
from dataclasses import replace
from typing import cast

from gmpy2 import mpq

from exactprob.api.game import Game, game_of, model_of_game, solution_of
from exactprob.base.errors import InputError
from exactprob.cli.expectation import not_one_number, read_expectation
from exactprob.cli.options import read_payoff
from exactprob.cli.output import Output, check_outputs, warn_of_missing_residues
from exactprob.formats.writing import strategy_csv
from exactprob.linear.ladder import Finished
from exactprob.model.model import Model
from exactprob.model.states import mention
from exactprob.pages.charts import picture_of
from exactprob.play.audit import DEFAULT_MARGIN, audit_play, read_margin
from exactprob.questions.process import check_start
from exactprob.questions.selection import named_reward
from exactprob.reports.charts import strategy_chart
from exactprob.reports.play import play_document, play_json, play_report
from exactprob.reports.request import Request


def run(options: Namespace, game: Game, request: Request, output: Output) -> int:
    model = model_of_game(game)
    if options.every_start:
        starts = [{state: mpq(1)} for state in range(model.shown)]
        model = replace(model, starts=starts, is_start_assumed=False)
    key, expectation = options.ask, read_expectation(options)
    _check_flags(options)
    margin = read_margin(DEFAULT_MARGIN if options.margin is None else options.margin)
    if expectation and len(model.starts) > 1:
        raise not_one_number("one for each start", "choose one with --start")
    reward, payoff = _reward(options, model), read_payoff(options)
    check_start(model)
    if key == "steps":  # they are no total of the file's
        model = replace(model, discount=None)
    play = game_of(model).solve(
        options.target, reward=reward, payoff=payoff, discount=options.discount, within=options.within
    )
    solution = solution_of(play)
    picture = picture_of(strategy_chart(solution), output.picture_format) if output.plot else None
    has_steps_left = options.within is not None
    also = (
        {} if options.strategy is None else {options.strategy: strategy_csv(play.strategy(), has_steps_left)}
    )
    report, check = play_report(play, key, model.starts, request), None
    if options.audit:
        report = replace(report, audit=audit_play(solution, margin))
    if expectation:
        check = expectation.check(
            report.values[0], lambda form: cast(Finished, solution.values(model.starts, form)[0])
        )
    warn_of_missing_residues((f'the answer "{key}"', value) for value in report.values)
    warn_of_missing_residues((f"the choice {mention(name)}", value) for name, value in report.choices.items())
    if options.strategy == "-" and output.path in (None, "-"):
        output.save(also, picture)
    else:
        output.show(report, play_document, play_json, picture, drawn=play, check=check, also=also)
    is_unsafe = report.audit is not None and report.audit.verdict != "safe"
    return int(is_unsafe or (check is not None and not check.accepted))


def _check_flags(options: Namespace) -> None:
    if options.margin is not None and not options.audit:
        raise InputError("--margin needs --audit")
    if options.strategy == "-" and options.output in (None, "-") and (options.audit or options.expect):
        raise InputError("--strategy - takes the place of the report, and so of the verdict; name a file")
    check_outputs([options.output, options.plot, options.strategy], [options.file])


def _reward(options: Namespace, model: Model) -> int | str | None:
    if options.ask == "steps":
        return 1
    if options.ask != "reward" and options.reward is None:
        return None
    reward = named_reward(model, options.reward)  # in Python, text may also be an amount
    return next(name for name, known in model.rewards.items() if known is reward)
