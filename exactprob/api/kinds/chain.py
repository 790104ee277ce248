"""Reporting on a chain, and playing it."""

from exactprob.api.kinds.kind import Kind, Options
from exactprob.display import Report
from exactprob.errors import InputError
from exactprob.questions import question
from exactprob.questions.catalog import read_question
from exactprob.questions.chain import Chain, process_of
from exactprob.reports.chains import chain_report, narrowed
from exactprob.reports.diagrams import StateDiagram, diagram_of
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial

_OF_A_QUESTION = question.Options._fields


def question_of(chain: Chain, options: Options) -> question.Question:
    written = question.Options(*map(options.get, _OF_A_QUESTION))
    return read_question(process_of(_narrowed(chain, options)), options.get("ask"), written)


def _narrowed(chain: Chain, options: Options) -> Chain:
    every_start = options.get("every_start")
    if every_start not in (None, False, True):
        raise InputError("every_start is True or False; for some starts, pass chain.from_states(states)")
    return narrowed(chain, options.get("given"), bool(every_start))


def _report(game: Chain, options: Options, request: Request) -> Report:
    return chain_report(question_of(game, options), request)


def _simulate(game: Chain, options: Options, trial: Trial) -> Simulation:
    from exactprob.simulation.chains import play_chain

    return play_chain(question_of(game, options), trial)


def _diagram(game: Chain, options: Options) -> StateDiagram:
    return diagram_of(_narrowed(game, options))


CHAIN = Kind(Chain, (*_OF_A_QUESTION, "ask", "given", "every_start"), _report, _simulate, _diagram)
