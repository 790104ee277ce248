"""Reporting on a chain, and playing it."""

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.display import Report
from exactprob.errors import InputError
from exactprob.questions.catalog import OPTIONS, read_questions
from exactprob.questions.chain import Chain, process_of
from exactprob.questions.question import Question
from exactprob.render.chains import chain_document
from exactprob.reports.chain_charts import chain_chart, question_chart
from exactprob.reports.chains import ChainReport, chain_report, narrowed
from exactprob.reports.diagrams import StateDiagram, chain_diagram
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation, Trial


def _questions(chain: Chain, options: Keywords) -> list[Question]:
    return read_questions(process_of(_narrowed(chain, options)), options.get("ask"), dict(options))


def _narrowed(chain: Chain, options: Keywords) -> Chain:
    every_start = options.get("every_start")
    if every_start not in (None, False, True):
        raise InputError("every_start is True or False; for some starts, pass chain.from_states(states)")
    return narrowed(chain, options.get("given"), bool(every_start))


def _report(game: Chain, options: Keywords, request: Request) -> Report:
    return chain_report(_questions(game, options), request)


def _simulate(game: Chain, options: Keywords, trial: Trial) -> Simulation:
    from exactprob.simulation.chains import play_chain

    return play_chain(_questions(game, options), trial)


def _diagram(game: Chain, options: Keywords) -> StateDiagram:
    return chain_diagram(process_of(_narrowed(game, options)))


CHAIN = Kind(
    Chain,
    (*OPTIONS, "ask", "given", "every_start"),
    _report,
    _simulate,
    _diagram,
    report_type=ChainReport,
    document=chain_document,
    chart=chain_chart,
    report_chart=lambda report: question_chart(report.question),
)
