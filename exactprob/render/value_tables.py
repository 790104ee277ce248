"""Tables of answers, in all the forms that were computed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.decimals import is_exact, scientific
from exactprob.arithmetic.expressions import Expression, equal
from exactprob.arithmetic.formulas import Formula, simplest
from exactprob.arithmetic.rationals import digit_count
from exactprob.arithmetic.values import Value
from exactprob.render.blocks import Decimal, Display, Document, Table, counted, paragraph
from exactprob.render.ordering import in_natural_order

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Estimate, Simulation

_LONGEST_NAMED_PRIME = 10**20
# The digits of a denominator that follows its decimal, that is shown only once, and that leaves the table.
_LONG, _SHARED, _VERY_LONG = 12, 18, 36


class ValueRow(NamedTuple):
    label: Any
    value: Value
    estimate: "Estimate | None" = None


def value_table(label: str, subject: str, rows: Sequence[ValueRow], *, is_one_game: bool = True) -> Table:
    """Long fractions stand after their decimals, and very long ones in a table of their own.

    The answers of one game show a denominator that they share only once.
    """
    rows = in_natural_order(rows)
    values = [row.value for row in rows]
    prime = next((value.modulus for value in values if value.modulus), 0)
    names = (label, [row.label for row in rows])
    exact: tuple[str, list[Any]] = (subject, ["" if value.exact is None else value.exact for value in values])
    decimals = ("decimal", list(map(_decimal, values)))
    others: list[tuple[str, list[Any]]] = [
        (f"mod {prime}" if prime < _LONGEST_NAMED_PRIME else "residue", list(map(_residue, values))),
        ("simulated", [_estimate(row.estimate) for row in rows]),
    ]
    alone = (
        decimals if subject == "exact" else (subject, decimals[1])
    )  # with no fractions to name the subject
    if not any(map(_is_filled, exact[1])):
        return _table(names, alone, *others)
    longest = max(_length(_denominator(cell)) for cell in exact[1])
    if longest <= _LONG:
        return _table(names, exact, decimals, *others)
    over: Document = []
    if longest > _SHARED and is_one_game and label and (common := _common_denominator(exact[1], longest)):
        exact = ("numerator", [simplest(cell * common) for cell in exact[1]])
        over = [paragraph(f"Exactly, each {subject} is its numerator over"), Display(common)]
    if longest <= _VERY_LONG or len(rows) == 1 or not all(map(_is_filled, decimals[1])):
        return _table(names, decimals, exact, *others)._replace(sequel=over)
    sequel = [*(over or [paragraph("Exactly:")]), _table(names, exact)]
    return _table(names, alone, *others)._replace(sequel=sequel)


def _table(*columns: tuple[str, list[Any]]) -> Table:
    """Of those that hold anything."""
    kept = [column for column in columns if any(map(_is_filled, column[1]))]
    return Table([header for header, _ in kept], list(zip(*(cells for _, cells in kept), strict=True)))


def _denominator(cell: Any) -> Any:
    if isinstance(cell, Formula):
        return simplest(Formula(cell.ring, cell.denominator, cell.ring.context.constant(1)))
    return mpq(cell.denominator) if isinstance(cell, mpq) else mpq(1)


def _length(denominator: Any) -> int:
    """A formula is measured multiplied out, which about doubles it."""
    if isinstance(denominator, Formula):
        return len(str(denominator.numerator)) // 2
    return digit_count(denominator.numerator)


def _common_denominator(cells: Sequence[Any], longest: int) -> Any:
    """The least one, if most cells share nearly all of it."""
    sharing = sum(2 * _length(_denominator(cell)) > longest for cell in cells)
    if sharing < max(2, len(cells) / 2) or not all(isinstance(cell, (mpq, Formula)) for cell in cells):
        return None
    common = mpq(1)
    for cell in cells:
        common = simplest(common * _denominator(cell * common))
        if _length(common) > 1.25 * longest:
            return None
    return common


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
    numerator, inverse = exact.numerator % prime, pow(exact.denominator, -1, prime)
    return [
        *blocks,
        paragraph("Its residue is the numerator times the inverse of the denominator:"),
        Display(Expression("modulo", (Expression("*", (numerator, inverse)), value.residue, prime))),
    ]


def _is_filled(cell: Any) -> bool:
    return not isinstance(cell, str) or bool(cell)


def _decimal(value: Value) -> Decimal | str:
    if value.decimal is None:
        return ""
    if isinstance(value.exact, mpq) and value.exact and not value.decimal.strip("0."):
        return Decimal(scientific(value.exact, 2), is_exact=False)
    places = len(value.decimal.partition(".")[2])
    return Decimal(value.decimal, isinstance(value.exact, mpq) and is_exact(value.exact, places))


def _residue(value: Value) -> int | str:
    return "" if not value.modulus else "none" if value.residue is None else value.residue


def _estimate(estimate: "Estimate | None") -> str:
    return "" if estimate is None else "{:.5g} ({:.5g} to {:.5g})".format(*estimate)
