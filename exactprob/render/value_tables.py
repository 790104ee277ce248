"""Tables of answers, in all the forms that were computed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.decimals import is_exact
from exactprob.arithmetic.expressions import Expression, equal
from exactprob.arithmetic.values import Value
from exactprob.render.blocks import Decimal, Display, Document, Table, counted, paragraph

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Estimate, Simulation

_LONGEST_NAMED_PRIME = 10**20


class ValueRow(NamedTuple):
    label: Any
    value: Value
    estimate: "Estimate | None" = None


def value_table(label: str, subject: str, rows: Sequence[ValueRow]) -> Table:
    prime = next((row.value.modulus for row in rows if row.value.modulus), 0)
    headers = [
        label,
        subject,
        "decimal",
        f"mod {prime}" if prime < _LONGEST_NAMED_PRIME else "residue",
        "simulated",
    ]
    cells = [
        [
            row.label,
            "" if row.value.exact is None else row.value.exact,
            _decimal(row.value),
            "" if not row.value.modulus else "none" if row.value.residue is None else row.value.residue,
            _estimate(row.estimate),
        ]
        for row in rows
    ]
    kept = [column for column in range(len(headers)) if any(_is_filled(row[column]) for row in cells)]
    return Table([headers[column] for column in kept], [[row[column] for column in kept] for row in cells])


def simulation_note(simulation: "Simulation | None") -> Document:
    if simulation is None:
        return []
    games = counted(simulation.games, "game")
    return [paragraph("Simulated: ", *games, " with the seed ", simulation.seed, "; the intervals are 95%.")]


def conclusion(words: Sequence[Any], value: Value, route: Sequence[Expression] = ()) -> Document:
    """The end of a derivation: the answer by way of `route`, and how its residue follows."""
    exact, prime = value.exact, value.modulus
    if exact is None:
        return []
    blocks: Document = [paragraph(*words), Display(equal(*route, exact) if route else exact)]
    if not isinstance(exact, mpq) or not prime:
        return blocks
    if value.residue is None:
        return [*blocks, paragraph("It has no residue modulo ", prime, ", which divides its denominator.")]
    above, inverse = exact.numerator % prime, pow(exact.denominator, -1, prime)
    return [
        *blocks,
        paragraph("Its residue is the numerator times the inverse of the denominator:"),
        Display(Expression("modulo", (Expression("*", (above, inverse)), value.residue, prime))),
    ]


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell)


def _decimal(value: Value) -> Decimal | str:
    if value.decimal is None:
        return ""
    places = len(value.decimal.partition(".")[2])
    return Decimal(value.decimal, isinstance(value.exact, mpq) and is_exact(value.exact, places))


def _estimate(estimate: "Estimate | None") -> str:
    return "" if estimate is None else "{:.5g} ({:.5g} to {:.5g})".format(*estimate)
