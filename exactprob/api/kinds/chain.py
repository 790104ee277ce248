"""Reporting on a chain, and playing it."""

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.errors import InputError
from exactprob.questions.catalog import read_question
from exactprob.questions.chain import Chain, process_of
from exactprob.questions.question import Options, Question
from exactprob.reports.chains import chain_report, narrowed
from exactprob.reports.diagrams import StateDiagram, diagram_of
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial

_OF_A_QUESTION = Options._fields


def question_of(chain: Chain, options: Keywords) -> Question:
    written = Options(*map(options.get, _OF_A_QUESTION))
    return read_question(process_of(_narrowed(chain, options)), options.get("ask"), written)


def _narrowed(chain: Chain, options: Keywords) -> Chain:
    every_start = options.get("every_start")
    if every_start not in (None, False, True):
        raise InputError("every_start is True or False; for some starts, pass chain.from_states(states)")
    return narrowed(chain, options.get("given"), bool(every_start))


def _report(game: Chain, options: Keywords, request: Request) -> Report:
    return chain_report(question_of(game, options), request)


def _simulate(game: Chain, options: Keywords, trial: Trial) -> Simulation:
    from exactprob.simulation.chains import play_chain

    return play_chain(question_of(game, options), trial)


def _diagram(game: Chain, options: Keywords) -> StateDiagram:
    return diagram_of(_narrowed(game, options))


CHAIN = Kind(Chain, (*_OF_A_QUESTION, "ask", "given", "every_start"), _report, _simulate, _diagram)
