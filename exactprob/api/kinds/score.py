"""Reporting on a score, and playing it."""

from dataclasses import replace

from exactprob.api.kinds.kind import Keywords, Kind
from exactprob.questions.score import Score, question_of_score
from exactprob.questions.score_question import ScoreQuestion, read_up_to
from exactprob.render.chains import chain_document
from exactprob.reports.chain_charts import question_chart
from exactprob.reports.chains import ChainReport, chain_report
from exactprob.reports.diagrams import chain_diagram
from exactprob.simulation.estimates import Simulation, Trial


def _question(score: Score, options: Keywords) -> ScoreQuestion:
    return replace(question_of_score(score), up_to=read_up_to(options.get("up_to")))


def _simulate(score: Score, options: Keywords, trial: Trial) -> Simulation:
    from exactprob.simulation.chains import play_chain

    return play_chain([_question(score, options)], trial)


SCORE = Kind(
    Score,
    ("up_to",),
    lambda score, options, request: chain_report([_question(score, options)], request),
    _simulate,
    lambda score, _: chain_diagram(question_of_score(score).process),
    report_type=ChainReport,
    document=chain_document,
    chart=lambda score: question_chart(question_of_score(score)),
    report_chart=lambda report: question_chart(report.question),
    is_light=lambda score: question_of_score(score).cost.is_light,
)
