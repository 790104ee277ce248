"""The audit of a game's best play as a document and as JSON."""

from collections.abc import Sequence
from typing import Any

from exactprob.arithmetic.rationals import number_text
from exactprob.audits.play import PlayAudit
from exactprob.model.states import State, distinct_names, state_name
from exactprob.render.audits import shown_margin
from exactprob.render.blocks import Document, Name, Scientific, Table, counted, heading, joined, paragraph
from exactprob.render.json import JsonObject


def play_audit_document(audit: PlayAudit) -> Document:
    error = "infinite" if audit.float_error == "inf" else Scientific(audit.float_error)
    blocks: Document = [
        heading("Audit at the margin ", shown_margin(audit.margin), f": {audit.verdict}"),
        paragraph("Floats choose wrongly in ", *_listed(audit.wrong)),
    ]
    if audit.wrong:
        rows = [
            (Name(state_name(state)), Name(state_name(pick)), Name(", ".join(distinct_names(best))))
            for state, pick, best in audit._mistakes
        ]
        blocks.append(Table(("state", "float pick", "best"), rows))
    blocks.append(paragraph("The best choices tie in ", *_listed(audit.ties)))
    if audit.gap is not None:
        state = Name(state_name(audit.state))
        blocks.append(
            paragraph("The closest decision is at ", state, ", with a gap of ", Scientific(audit.gap), ".")
        )
    return [*blocks, paragraph("The largest error of the floats is ", error, ".")]


def play_audit_json(audit: PlayAudit) -> JsonObject:
    return {
        "audit": {
            "verdict": audit.verdict,
            "gap": audit.gap,
            "state": None if audit.gap is None else state_name(audit.state),
            "ties": distinct_names(audit.ties),
            "wrong": distinct_names(audit.wrong),
            "float_error": audit.float_error,
            "margin": number_text(audit.margin),
        }
    }


def _listed(states: Sequence[State]) -> list[Any]:
    if not states:
        return ["no state."]
    return [*counted(len(states), "state"), ": ", *joined(list(map(Name, distinct_names(states)))), "."]
