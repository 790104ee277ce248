"""The document for any result."""

from collections.abc import Callable
from typing import Any

from exactprob.api.kinds.table import KINDS, kind_of
from exactprob.audits.play import PlayAudit
from exactprob.audits.roulette.case import AuditCase, AuditReport
from exactprob.audits.roulette.sweep import SweepResult
from exactprob.audits.tolerance import Check
from exactprob.errors import ExactProbError
from exactprob.guesses.guess import Guess
from exactprob.render.audits import audit_document, case_table, sweep_document
from exactprob.render.blocks import Document
from exactprob.render.checks import check_document
from exactprob.render.guesses import guess_document
from exactprob.render.notebook import as_mathjax, notebook_outputs
from exactprob.render.pages import framed
from exactprob.render.play_audits import play_audit_document
from exactprob.render.simulations import simulation_document
from exactprob.render.text import as_printable_text
from exactprob.reports.pages import Page
from exactprob.reports.request import Request
from exactprob.simulation.estimates import Simulation

# Each kind's reports, and the results that are no game's.
_DOCUMENTS: dict[type, Callable[[Any], Document]] = {
    **{kind.report_type: kind.document for kind in KINDS},
    PlayAudit: play_audit_document,
    AuditCase: lambda case: [case_table([case])],
    AuditReport: audit_document,
    SweepResult: sweep_document,
    Check: check_document,
    Guess: guess_document,
    Simulation: simulation_document,
}


def document_of(result: object) -> Document:
    if isinstance(result, Page):
        return framed(document_of(result.result), result.title, result.statement, result.diagram)
    return _DOCUMENTS[type(result)](result)


def is_result(subject: object) -> bool:
    return isinstance(subject, Page) or type(subject) in _DOCUMENTS


def text_of(result: object) -> str:
    return as_printable_text(document_of(result)).rstrip("\n")


def mathjax_of(subject: object) -> str | None:
    """Anything but a result shows its report, or else its plain `repr`."""
    if not is_result(subject):
        kind = kind_of(subject)
        try:
            subject = kind.report(subject, {}, Request(fraction=kind.is_light(subject)))
        except ExactProbError:
            return None
    return as_mathjax(document_of(subject))


def show_in_notebook(result: object) -> None:
    from IPython.display import display

    display(*notebook_outputs(document_of(result)), raw=True)
