"""A chain's report as a document."""

from collections.abc import Mapping
from typing import Any

from exactprob.chains.questions import Answer
from exactprob.chains.states import distinct_names
from exactprob.render.blocks import Document, Name, counted, heading, joined, paragraph
from exactprob.render.derivations import derivation_blocks
from exactprob.render.value_tables import Row, conclusion, simulation_note, value_table
from exactprob.reports.chains import ChainReport

VALIDITY = "wherever every chance of the chain that holds a symbol is above 0"

_TABLES = {
    "endings": ("ending", "chance"),
    "likeliest": ("likeliest ending", "chance"),
    "stationary": ("state", "long-run share"),
}
_LABELS = {
    "probability": "probability",
    "never": "never ends",
    "steps": "mean length",
    "variance": "variance of the length",
    "reward": "expected reward",
}


def chain_document(report: ChainReport) -> Document:
    graph, estimates = report.graph, report.simulation.estimates if report.simulation else {}
    starts = [["from ", *joined(_names(report, start), " or ")] for start in graph.starts]
    alone = [", ", *starts[0]] if len(starts) == 1 else []
    blocks: Document = [
        heading("Chain of ", *counted(len(graph.states), "state"), *alone),
        *_question(report),
    ]
    if alone:
        blocks += _tables(report, report.answers[0], estimates)
    elif len(report.answers[0]) == 1 and (ask := report.question.ask) in _LABELS:
        names = _names(report, [next(iter(start)) for start in graph.starts])
        rows = [Row(name, answer[ask]) for name, answer in zip(names, report.answers, strict=True)]
        blocks.append(value_table("start", _LABELS[ask], rows))
    else:
        for start, answer in zip(starts, report.answers, strict=True):
            blocks += [heading("Starting ", *start), *_tables(report, answer, {})]
    if report.is_symbolic:
        blocks.append(paragraph(f"The formulas hold {VALIDITY}."))
    return [*blocks, *simulation_note(report.simulation), *explanation(report)]


def explanation(report: ChainReport) -> Document:
    if report.derivation is None:
        return []
    blocks: Document = [heading("Derivation"), *derivation_blocks(report.derivation)]
    ask, answer = report.question.ask, report.answers[0]
    if report.question.within is not None:
        how = "The chances of the states are followed one step at a time, adding up what reaches the target."
        blocks.append(paragraph(how + " A bounded number of steps has no cycle to close."))
    elif len(blocks) == 1:
        blocks.append(
            paragraph("The answer follows from which states lead to which, with no equation to solve.")
        )
    if ask in ("variance", "report"):
        blocks.append(
            paragraph("The variance is the mean square of the steps less the square of their mean.")
        )
    if ask == "stationary":
        blocks.append(
            paragraph(
                "A state's share is its part of its closed class's visits, times the chance of that class."
            )
        )
    if len(report.answers) == 1 and ask in _LABELS:
        blocks += conclusion([f"So from the start, the {_LABELS[ask]} is"], answer[ask])
    return blocks


def _question(report: ChainReport) -> Document:
    targets, within = report.question.targets, report.question.within
    if targets is None or report.question.ask == "stationary":
        return []
    limit = [] if within is None else [", within ", *counted(within, "step")]
    return [paragraph("Target: ", *(joined(_names(report, sorted(targets)), " or ") or ["no state"]), *limit)]


def _tables(report: ChainReport, answer: Answer, estimates: Mapping[str, Any]) -> Document:
    blocks: Document = []
    for key in _TABLES.keys() & answer.keys():
        table, guesses = answer[key], estimates.get("endings", {})
        rows = [
            Row(name, table[state], guesses.get(state))
            for state, name in zip(table, _names(report, table), strict=True)
        ]
        blocks.append(value_table(*_TABLES[key], rows) if rows else paragraph("The game reaches no ending."))
    if rows := [
        Row(label, answer[key], estimates.get(key)) for key, label in _LABELS.items() if key in answer
    ]:
        blocks.append(value_table("", "exact", rows))
    return blocks


def _names(report: ChainReport, states: Any) -> list[Name]:
    return list(map(Name, distinct_names([report.graph.states[state] for state in states])))
