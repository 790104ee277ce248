"""Results as JSON. Nothing is shortened, and a key that was not computed is absent."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.rationals import number_text
from exactprob.arithmetic.values import Value
from exactprob.chains.states import distinct_names, state_name
from exactprob.render.blocks import Document, Paragraph
from exactprob.render.spelling import spelled
from exactprob.render.text import as_text

if TYPE_CHECKING:
    from exactprob.audits.roulette.case import AuditReport
    from exactprob.audits.roulette.sweep import SweepResult
    from exactprob.chains.estimates import Simulation
    from exactprob.games.roulette.contest import Solution
    from exactprob.games.roulette.rules import Case
    from exactprob.reports.chains import ChainReport
    from exactprob.reports.dice import DiceReport
    from exactprob.reports.roulette import RouletteReport

FORMAT_VERSION = 1

Record = dict[str, Any]


def as_json(record: Record) -> str:
    return _encoded({"format_version": FORMAT_VERSION, **record}, "\n") + "\n"


def roulette_record(report: "RouletteReport") -> Record:
    from exactprob.render.roulette import explanation, validity

    record: Record = {"best_seats": report.best_seats} if report.best_seats else {}
    record["seats"] = report.seats
    if report.ranges:
        spans = ({"from": first, "to": last, "seats": seats} for first, last, seats in report.ranges)
        record["best_seats_by_chambers"] = list(spans)
    holds = validity(report.rules) if report.rules.is_symbolic else []
    record |= _extras(list(report.seats.values()), holds, explanation(report))
    if simulation := report.simulation:
        record |= _simulation(
            simulation, {"seats": {seat: simulation.estimates[seat] for seat in report.seats}}
        )
    return record


def series_record(reports: "Sequence[RouletteReport]") -> Record:
    return {"players": {report.rules.players: roulette_record(report) for report in reports}}


def dice_record(report: "DiceReport") -> Record:
    from exactprob.render.dice import explanation, validity

    record = {
        **report.players,
        **_extras(list(report.players.values()), validity(report), explanation(report)),
    }
    return (
        record | _simulation(report.simulation, report.simulation.estimates) if report.simulation else record
    )


def chain_record(report: "ChainReport") -> Record:
    from exactprob.render.chains import VALIDITY, explanation

    states = report.graph.states
    values: list[Value] = []

    def named(answer: Mapping[str, Any]) -> Record:
        record = dict(answer)
        for key, entry in answer.items():
            if isinstance(entry, dict):
                names = distinct_names([states[state] for state in entry])
                record[key] = dict(zip(names, entry.values(), strict=True))
            values.extend(entry.values() if isinstance(entry, dict) else [entry])
        return record

    answers = list(map(named, report.answers))
    starts = (state_name(states[next(iter(start))]) for start in report.graph.starts)
    record = answers[0] if len(answers) == 1 else {"starts": dict(zip(starts, answers, strict=True))}
    record |= _extras(values, [VALIDITY] * report.is_symbolic, explanation(report))
    return (
        record | _simulation(report.simulation, named(report.simulation.estimates))
        if report.simulation
        else record
    )


def contest_record(cases: "Sequence[Case]", solutions: "Sequence[Solution]") -> Record:
    solved = zip(cases, solutions, strict=True)
    records = [{**case._asdict(), "best_seats": best, "value": value} for case, (best, value) in solved]
    return {"cases": records, **_extras([value for _, value in solutions], [], [])}


def audit_record(report: "AuditReport") -> Record:
    return {"margin": number_text(report.margin), "cases": list(map(asdict, report.cases))}


def sweep_record(result: "SweepResult") -> Record:
    counts = {key: getattr(result, key) for key in ("cases", "close", "tie", "wrong")}
    settings = {"max_chambers": result.max_chambers, "margin": number_text(result.margin)}
    lists = {key: list(map(asdict, getattr(result, key))) for key in ("closest", "first_wrong")}
    return {**settings, **counts, **lists}


def _extras(values: Sequence[Value], holds: Sequence[Any], explanation: Document) -> Record:
    record = {}
    if prime := next((value.modulus for value in values if value.modulus), None):
        record["modulus"] = number_text(prime)
    if holds:
        record["holds"] = as_text([Paragraph(holds)], whole=True).strip()
    if explanation:
        record["explanation"] = as_text(explanation, whole=True)
    return record


def _simulation(simulation: "Simulation", estimates: Mapping[Any, Any]) -> Record:
    def spelled_out(entry: Any) -> Record:
        if isinstance(entry, Mapping):
            return {key: spelled_out(part) for key, part in entry.items()}
        return {key: f"{number:.8g}" for key, number in entry._asdict().items()}

    return {"simulation": {"games": simulation.games, "seed": simulation.seed, **spelled_out(estimates)}}


def _value(value: Value) -> Record:
    record: Record = {}
    if value.exact is not None:
        record["exact"] = spelled(value.exact, exact_text, "**")
    if value.decimal is not None:
        record["decimal"] = value.decimal
    if value.modulus:
        record["residue"] = None if value.residue is None else number_text(value.residue)
    return record


def _encoded(entry: Any, line_start: str) -> str:
    """The json module refuses integers of over 4,300 digits."""
    inner = line_start + "  "
    if isinstance(entry, Value):
        return json.dumps(_value(entry))
    if isinstance(entry, Mapping) and entry:
        pairs = (f"{json.dumps(str(key))}: {_encoded(part, inner)}" for key, part in entry.items())
        return f"{{{inner}{f',{inner}'.join(pairs)}{line_start}}}"
    if isinstance(entry, (list, tuple)) and entry:
        parts = [_encoded(part, inner) for part in entry]
        return (
            f"[{', '.join(parts)}]"
            if isinstance(entry[0], int)
            else f"[{inner}{f',{inner}'.join(parts)}{line_start}]"
        )
    return number_text(entry) if isinstance(entry, int) else json.dumps(entry)
