"""The roulette's audits and sweeps as documents and as JSON."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, get_args

from gmpy2 import mpq

from exactprob.arithmetic.decimals import scientific
from exactprob.arithmetic.rationals import number_text
from exactprob.audits.roulette.case import AuditCase, AuditReport, Verdict
from exactprob.render.blocks import Document, Scientific, Table, counted, heading, paragraph
from exactprob.render.json import JsonObject

if TYPE_CHECKING:
    from exactprob.audits.roulette.sweep import SweepResult

_HEADERS = ("n", "c", "k", "best", "runner-up", "gap", "float pick", "float error", "verdict")


def audit_document(report: AuditReport) -> Document:
    counts = Counter(case.verdict for case in report.cases)
    summary = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in get_args(Verdict) if counts[verdict])
    title = heading(
        "Audit of ", *counted(len(report.cases), "case"), " at the margin ", shown_margin(report.margin)
    )
    return [title, case_table(report.cases), paragraph(f"Verdicts: {summary or 'none'}.")]


def sweep_document(result: "SweepResult") -> Document:
    safe = result.cases - result.close - result.tie - result.wrong
    counts = [f"{count:,}" for count in (result.cases, result.wrong, result.tie, result.close, safe)]
    wrong: Document = [paragraph("The wrong picks with the fewest chambers:"), case_table(result.first_wrong)]
    return [
        heading("Sweep to ", result.max_chambers, " chambers at the margin ", shown_margin(result.margin)),
        Table(("cases", *get_args(Verdict)), [counts]),
        paragraph("The closest cases:"),
        case_table(result.closest),
        *(wrong if result.wrong else []),
    ]


def audit_json(report: AuditReport) -> JsonObject:
    return {"margin": number_text(report.margin), "cases": list(map(asdict, report.cases))}


def sweep_json(result: "SweepResult") -> JsonObject:
    counts = {key: getattr(result, key) for key in ("cases", "close", "tie", "wrong")}
    settings = {"max_chambers": result.max_chambers, "margin": number_text(result.margin)}
    lists = {key: list(map(asdict, getattr(result, key))) for key in ("closest", "first_wrong")}
    return {**settings, **counts, **lists}


def case_table(cases: Sequence[AuditCase]) -> Table:
    rows = [
        (
            *(case.players, case.chambers, case.passes, ", ".join(map(str, case.best_seats))),
            "none" if case.runner_up is None else case.runner_up,
            "none" if case.gap is None else Scientific(case.gap),
            *(case.float_seat, Scientific(case.float_error), case.verdict),
        )
        for case in cases
    ]
    return Table(_HEADERS, rows)


def shown_margin(margin: mpq) -> Any:
    """In powers of ten only if that rounds nothing."""
    mantissa, _, exponent = scientific(margin).partition("e")
    if not margin or mpq(mantissa) * mpq(10) ** int(exponent) != margin:
        return margin
    return Scientific(f"{mantissa.rstrip('0').rstrip('.')}e{exponent}")
