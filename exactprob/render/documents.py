"""The document for any result."""

from collections.abc import Callable
from typing import Any

from exactprob.audits.play import PlayAudit
from exactprob.audits.roulette.case import AuditCase, AuditReport
from exactprob.audits.roulette.sweep import SweepResult
from exactprob.audits.tolerance import Check
from exactprob.render.audits import audit_document, case_table, sweep_document
from exactprob.render.blocks import Document, Title
from exactprob.render.chains import chain_document
from exactprob.render.checks import check_document
from exactprob.render.dice import dice_document
from exactprob.render.illustrating import with_diagram
from exactprob.render.play import play_document
from exactprob.render.play_audits import play_audit_document
from exactprob.render.roulette import roulette_document
from exactprob.reports.additions import IllustratedReport, TitledReport
from exactprob.reports.chains import ChainReport
from exactprob.reports.dice import DiceReport
from exactprob.reports.play import PlayReport
from exactprob.reports.roulette import RouletteReport

_RENDERERS: dict[type, Callable[[Any], Document]] = {
    RouletteReport: roulette_document,
    DiceReport: dice_document,
    ChainReport: chain_document,
    PlayReport: play_document,
    PlayAudit: play_audit_document,
    AuditCase: lambda case: [case_table([case])],
    TitledReport: lambda titled: [Title(titled.title), *document_of(titled.report)],
    IllustratedReport: lambda shown: with_diagram(document_of(shown.report), shown.diagram),
    Check: check_document,
    AuditReport: audit_document,
    SweepResult: sweep_document,
}


def document_of(result: Any) -> Document:
    return _RENDERERS[type(result)](result)
