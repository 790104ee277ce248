"""The report on a roulette, as a document and as JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from exactprob.base import limits
from exactprob.base.display import Report
from exactprob.games.roulette import chances
from exactprob.games.roulette.chances import SeatRange, best_seat_ranges
from exactprob.games.roulette.game import Roulette
from exactprob.games.roulette.rules import Rules, cycle_length
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.formulas import Expression, Formula, equal, written
from exactprob.numbers.residues import CONTEST_PRIME
from exactprob.pages.blocks import Display, Document, Heading, Table, counted, heading, joined, paragraph
from exactprob.pages.tables import ValueRow, conclusion, simulation_note, value_table
from exactprob.pages.text import JsonObject, notes_json, simulation_json
from exactprob.reports.request import Derivation, Request

if TYPE_CHECKING:
    from exactprob.questions.estimates import Simulation


# The report on a roulette.


@dataclass(frozen=True, repr=False)
class RouletteReport(Report):
    """A derivation is for the first of `seats`. A game too large for one has its `cycle_lengths` instead."""

    rules: Rules
    best_seats: tuple[int, ...]
    seats: Mapping[int, Value]
    ranges: tuple[SeatRange, ...] = ()
    derivation: Derivation | None = None
    cycle_lengths: tuple[int, ...] = ()
    simulation: "Simulation | None" = None


def roulette_report(game: Roulette, seats: Sequence[int] | None, request: Request) -> RouletteReport:
    """With no seats named, it shows the best ones, or all of them when the game has a symbol."""
    rules, prime, simulation = game.rules, request.prime or CONTEST_PRIME, None
    if request.trial:
        from exactprob.games.playing import play_roulette

        simulation = play_roulette(rules, request.trial)
    best: tuple[int, ...] = ()
    ranges: tuple[SeatRange, ...] = ()
    if rules.is_symbolic:
        formulas = chances.exact_chances(rules, range(rules.players))
        values = {
            seat: value_of(formulas[seat], request.places, None) for seat in seats or range(rules.players)
        }
        if isinstance(rules.chambers, Formula):
            ranges = best_seat_ranges(formulas, rules.players)
    else:
        best, values = chances.seat_values(
            rules, seats, fraction=request.fraction, places=request.places, prime=prime
        )
    derivation, lengths = None, []
    if request.explain and rules.states <= limits.MAX_EXPLAINED_STATES:
        from exactprob.reports.chains import derive_winning

        derivation = derive_winning(game.chain(next(iter(values))))
    elif request.explain:
        lengths = [cycle_length(size, rules.passes) for size in range(2, rules.players + 1)]
    return RouletteReport(rules, best, values, ranges, derivation, tuple(lengths), simulation)


# A roulette's report as a document and as JSON.


def roulette_document(report: RouletteReport) -> Document:
    best, estimates = report.best_seats, report.simulation.estimates if report.simulation else {}
    blocks: Document = [roulette_heading(report.rules)]
    if best:
        blocks.append(
            paragraph(
                "Best seat: " if len(best) == 1 else "Best seats, tied: ", *joined(best, most=len(best))
            )
        )
    rows = [ValueRow(seat, value, estimates.get(seat)) for seat, value in report.seats.items()]
    blocks += [value_table("seat", "chance", rows), *simulation_note(report.simulation)]
    if report.rules.is_symbolic:
        blocks.append(paragraph("The formulas hold ", *validity(report.rules), "."))
    if report.ranges:
        blocks.append(range_table(report.ranges))
    return blocks + explanation(report)


def series_document(reports: Sequence[RouletteReport]) -> Document:
    """Games that differ only in their players, in ascending order, as one table."""
    first, last = reports[0].rules, reports[-1].rules
    if len(reports) == 1:
        return roulette_document(reports[0])
    rows = [
        ValueRow(seat, value, report.simulation.estimates.get(seat) if report.simulation else None)
        for report in reports
        for seat, value in report.seats.items()
    ]
    table = value_table("seat", "chance", rows, is_one_game=False)
    blocks: Document = [
        heading("Roulette: ", first.players, " to ", *roulette_heading(last).pieces[1:]),
        _by_players(table, reports, [len(report.seats) for report in reports]),
        *simulation_note(reports[0].simulation),
    ]
    if last.is_symbolic:
        blocks.append(paragraph("The formulas hold ", *validity(last, "the number of players"), "."))
    else:
        best = [(report.rules.players, ", ".join(map(str, report.best_seats))) for report in reports]
        blocks.append(Table(("players", "best seat"), best))
    if spans := [span for report in reports for span in report.ranges]:
        blocks.append(_by_players(range_table(spans), reports, [len(report.ranges) for report in reports]))
    for report in reports:
        if derivation := explanation(report):
            blocks += [roulette_heading(report.rules), *derivation]
    return blocks


def roulette_json(report: RouletteReport) -> JsonObject:
    content: JsonObject = {"best_seats": report.best_seats} if report.best_seats else {}
    content["seats"] = report.seats
    if report.ranges:
        spans = ({"from": first, "to": last, "seats": seats} for first, last, seats in report.ranges)
        content["best_seats_by_chambers"] = list(spans)
    holds = validity(report.rules) if report.rules.is_symbolic else []
    content |= notes_json(report.seats.values(), holds, explanation(report))
    if simulation := report.simulation:
        estimates = {seat: simulation.estimates[seat] for seat in report.seats}
        content |= simulation_json(simulation, {"seats": estimates})
    return content


def series_json(reports: Sequence[RouletteReport]) -> JsonObject:
    return {"players": {report.rules.players: roulette_json(report) for report in reports}}


def _by_players(table: Table, reports: Sequence[RouletteReport], row_counts: Sequence[int]) -> Table:
    players = (
        report.rules.players for report, count in zip(reports, row_counts, strict=True) for _ in range(count)
    )
    rows = [(each, *row) for each, row in zip(players, table.rows, strict=True)]
    sequel = [
        _by_players(part, reports, row_counts) if isinstance(part, Table) else part for part in table.sequel
    ]
    return Table(("players", *table.headers), rows, labels=2, sequel=sequel)


def range_table(ranges: Sequence[SeatRange]) -> Table:
    rows = [(first, last or math.inf, ", ".join(map(str, seats))) for first, last, seats in ranges]
    return Table(("from chambers", "to", "best seat"), rows)


def validity(rules: Rules, least: str | None = None) -> list[Any]:
    if isinstance(rules.chambers, Formula):
        return ["for every whole number ", rules.chambers, " from ", least or rules.players, " up"]
    hits = set(rules.given_hits)
    return ["wherever ", hits.pop() if len(hits) == 1 else "each hit chance", " is above 0 and at most 1"]


def explanation(report: RouletteReport) -> Document:
    seat, value = next(iter(report.seats.items()))
    if report.derivation:
        from exactprob.reports.derivations import derivation_blocks

        start = report.rules.players - 1, -seat % report.rules.players
        reasoning = [
            paragraph(
                f"A state (i, j) has i other players left and the gun j places clockwise from seat {seat}. "
                f"The game starts in {start}."
            ),
            *derivation_blocks(report.derivation),
        ]
    elif report.cycle_lengths:
        reasoning = _summary(report)
    else:
        return []
    return [
        heading(f"Derivation for seat {seat}"),
        *reasoning,
        *conclusion([f"So seat {seat} wins with chance"], value),
    ]


def roulette_heading(rules: Rules) -> Heading:
    hits = set(rules.given_hits)
    if rules.chambers is not None:
        gun = [*counted(rules.chambers, "chamber"), ", "]
    else:
        gun = (
            ["hit chance ", hits.pop(), ", "]
            if len(hits) == 1
            else ["hit chances by the players left, "] * bool(hits)
        )
    players, passes = counted(rules.players, "player"), counted(rules.passes, "pass", "es")
    return heading("Roulette: ", *players, ", ", *gun, *passes)


def _summary(report: RouletteReport) -> Document:
    lengths = report.cycle_lengths
    cycles = sum(size // length for size, length in enumerate(lengths, 2))
    h, m, size = (written(Formula.symbol(name)) for name in ("h", "m", "l"))
    lap = Expression("sum", ((1 - h) ** m * Expression("call", ("s", m)), m, 0, size - 1))
    return [
        paragraph(
            f"This game has {report.rules.states:,} states, over the limit of {limits.MAX_EXPLAINED_STATES} "
            "for a full derivation, so this is a summary. A state is the number of other players left "
            f"and the gun's position. Misses alone take the gun around {cycles:,} cycles of up to "
            f"{max(lengths):,} states."
        ),
        paragraph(
            *("Take a cycle of length ", size, " with the hit chance ", h, ", where a hit after ", m),
            *(
                " misses leaves the chance ",
                Expression("call", ("s", m)),
                ". Closing it gives its first state",
            ),
        ),
        Display(equal(Formula.symbol("x"), h / (1 - (1 - h) ** size) * lap)),
        paragraph("and the others follow backwards. The cycles are closed from one other player upwards."),
    ]
