"""Reporting on a chain, and playing it."""

from exactprob.api.kinds.kind import Kind, Options
from exactprob.display import Report
from exactprob.questions import question
from exactprob.questions.chain import Chain
from exactprob.reports.chains import chain_report, pose
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def question_of(chain: Chain, arguments: Options) -> question.Question:
    options = question.Options(
        **{name: arguments[name] for name in question.Options._fields if name in arguments}
    )
    given, every_start = arguments.get("given"), bool(arguments.get("every_start"))
    return pose(chain, arguments.get("ask"), options, given=given, every_start=every_start)


def _report(game: Chain, arguments: Options, request: Request) -> Report:
    return chain_report(question_of(game, arguments), request)


def _simulate(game: Chain, arguments: Options, trial: Trial) -> Simulation:
    from exactprob.simulation.chains import play_chain

    return play_chain(question_of(game, arguments), trial)


CHAIN = Kind(Chain, (*question.Options._fields, "ask", "given", "every_start"), _report, _simulate)
