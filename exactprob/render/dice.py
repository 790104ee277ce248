"""A dice duel's report as a document and as JSON."""

from typing import Any

from exactprob import limits
from exactprob.arithmetic.formulas import Formula
from exactprob.render.blocks import Display, Document, heading, paragraph
from exactprob.render.json import JsonObject, notes_json, simulation_json
from exactprob.render.value_tables import ValueRow, conclusion, simulation_note, value_table
from exactprob.reports.dice import DiceReport


def dice_document(report: DiceReport) -> Document:
    estimates = report.simulation.estimates if report.simulation else {}
    to_beat = [] if report.to_beat is None else [", ", report.to_beat, " to beat"]
    rows = [ValueRow(player, value, estimates.get(player)) for player, value in report.players.items()]
    blocks: Document = [
        heading("Dice duel: ", report.sides, " sides", *to_beat),
        value_table("player", "chance", rows),
    ]
    if holds := validity(report):
        blocks.append(paragraph("The formulas hold " if len(rows) > 1 else "The formula holds ", *holds, "."))
    return [*blocks, *simulation_note(report.simulation), *explanation(report)]


def dice_json(report: DiceReport) -> JsonObject:
    content = {**report.players, **notes_json(report.players.values(), validity(report), explanation(report))}
    simulation = report.simulation
    return content | simulation_json(simulation, simulation.estimates) if simulation else content


def validity(report: DiceReport) -> list[Any]:
    """Nothing for a game with no symbol."""
    sides, to_beat, spans = report.sides, report.to_beat, []
    if isinstance(sides, Formula):
        spans += [" and ", sides, " from ", max(2, to_beat) if isinstance(to_beat, int) else 2, " up"]
    if isinstance(to_beat, Formula) and to_beat != sides:
        spans += [" and ", to_beat, " from 1 to ", sides]
    return spans and ["for every whole number ", *spans[1:]]


def explanation(report: DiceReport) -> Document:
    if not report.deductions:
        return []
    blocks: Document = [heading("Derivation")]
    for deduction in report.deductions:
        blocks += [paragraph(*deduction.reason), Display(deduction.claim)]
    if report.derivation:
        from exactprob.render.derivations import derivation_blocks

        meaning = "A state is whose turn it is and the number to beat; the endings are the first player's."
        blocks += [
            heading("The same, state by state"),
            paragraph(meaning),
            *derivation_blocks(report.derivation),
        ]
    elif not validity(report):
        blocks.append(
            paragraph(f"Past {limits.MAX_EXPLAINED_SIDES} sides the states are not listed one by one.")
        )
    player, value = next(iter(report.players.items()))
    who = "the mover" if player == "mover" else "the first player"
    if player == "mover" or not validity(report):
        blocks += conclusion(["So with ", report.sides, f" sides {who} wins with chance"], value)
    return blocks
