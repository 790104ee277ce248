"""The report on a dice duel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from exactprob.base import limits
from exactprob.base.display import Report
from exactprob.games.dice import Deduction, Dice, chances_of, derive
from exactprob.numbers.answers import Value
from exactprob.numbers.formulas import Formula
from exactprob.numbers.residues import CONTEST_PRIME
from exactprob.pages.blocks import Display, Document, heading, paragraph
from exactprob.pages.tables import ValueRow, conclusion, simulation_note, value_table
from exactprob.pages.text import JsonObject, notes_json, simulation_json
from exactprob.reports.request import Derivation, Request

if TYPE_CHECKING:
    from exactprob.questions.estimates import Simulation


@dataclass(frozen=True, repr=False)
class DiceReport(Report):
    """`deductions` derive the formula. A small die also has the `derivation` on its chain."""

    sides: int | Formula
    to_beat: int | Formula | None
    players: Mapping[str, Value]
    deductions: tuple[Deduction, ...] = ()
    derivation: Derivation | None = None
    simulation: "Simulation | None" = None


def dice_report(game: Dice, to_beat: Any, request: Request) -> DiceReport:
    chances, prime = chances_of(game, to_beat), request.prime or CONTEST_PRIME
    first, derivation, simulation = chances[0], None, None
    players: dict[str, Value] = {
        chance.player: chance.value(fraction=request.fraction, places=request.places, prime=prime)
        for chance in chances
    }
    if request.trial:
        from exactprob.games.playing import play_dice

        simulation = play_dice(first, request.trial)
    if request.explain and not first.is_symbolic and first.sides <= limits.MAX_EXPLAINED_SIDES:
        from exactprob.reports.chains import derive_winning

        derivation = derive_winning(game.chain(to_beat))
    deductions = derive(first.sides) if request.explain else ()
    return DiceReport(first.sides, first.to_beat, players, deductions, derivation, simulation)


# A dice duel's report as a document and as JSON.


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
        from exactprob.reports.derivations import derivation_blocks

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
