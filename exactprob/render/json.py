"""Results as JSON. Nothing is shortened, and a key that was not computed is absent."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from exactprob.arithmetic.factored import exact_text
from exactprob.arithmetic.rationals import number_text
from exactprob.arithmetic.values import Value
from exactprob.render.blocks import Document, Paragraph
from exactprob.render.spelling import spelled
from exactprob.render.text import as_text

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Simulation

FORMAT_VERSION = 1

# Holds what the json module takes, and also a `Value` or an integer of any length.
JsonObject: TypeAlias = dict[str, Any]


def as_json(content: JsonObject) -> str:
    return _encoded({"format_version": FORMAT_VERSION, **content}, "\n") + "\n"


def notes_json(values: Iterable[Value], holds: Sequence[Any], explanation: Document) -> JsonObject:
    """The keys beside the answers: their modulus, where their formulas hold, and their derivation."""
    notes = {}
    if prime := next((value.modulus for value in values if value.modulus), None):
        notes["modulus"] = number_text(prime)
    if holds:
        notes["holds"] = as_text([Paragraph(holds)], whole=True).strip()
    if explanation:
        notes["explanation"] = as_text(explanation, whole=True)
    return notes


def simulation_json(simulation: "Simulation", estimates: Mapping[Any, Any]) -> JsonObject:
    def spelled_out(entry: Any) -> Any:
        if isinstance(entry, Mapping):
            return {key: spelled_out(part) for key, part in entry.items()}
        if isinstance(entry, list):
            return list(map(spelled_out, entry))
        return {key: f"{number:.8g}" for key, number in entry._asdict().items()}

    return {"simulation": {"games": simulation.games, "seed": simulation.seed, **spelled_out(estimates)}}


def _value(value: Value) -> JsonObject:
    forms: JsonObject = {}
    if value.exact is not None:
        forms["exact"] = spelled(value.exact, exact_text, "**")
    if value.decimal is not None:
        forms["decimal"] = value.decimal
    if value.modulus:
        forms["residue"] = None if value.residue is None else number_text(value.residue)
    return forms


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
    return number_text(entry) if isinstance(entry, int) and not isinstance(entry, bool) else json.dumps(entry)
