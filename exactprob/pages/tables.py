"""Tables of answers in all the forms that were computed, in the states' natural order."""

import decimal
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from fractions import Fraction
from itertools import compress, count
from numbers import Real
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

from gmpy2 import mpq

from exactprob.numbers.answers import Estimate, Value
from exactprob.numbers.formulas import Expression, Formula, equal, simplest
from exactprob.numbers.rationals import digit_count, is_exact, scientific
from exactprob.pages.blocks import Decimal, Display, Document, Name, Scientific, Table, paragraph

Verdict: TypeAlias = Literal["wrong", "tie", "close", "safe"]  # of an audit
Row = TypeVar("Row", bound=Sequence[Any])

_NUMBER = r"(?<![0-9])-?[0-9]{1,300}(?:\.[0-9]{1,300}|/[1-9][0-9]{0,300})?"
_NUMBERS = re.compile(rf"[(\[]? ?{_NUMBER}(?:(?:, ?|[ ;:_-]){_NUMBER})*,? ?[)\]]?")
# How Python writes a fraction inside a tuple, and the names in a named tuple.
_FRACTION = re.compile(r"(?:Fraction|mpq)\((-?[0-9]+), ?([0-9]+)\)")
_FIELD_NAMES = re.compile(r"^\w+(?=\(\w+=)|\b\w+=")
# The digits of a denominator that follows its decimal, that is shown only once, and that leaves the table.
_LONG, _SHARED, _VERY_LONG = 12, 18, 36


def numbers_in(state: Hashable) -> tuple[Any, ...] | None:
    """For a number, a tuple of numbers, or text that spells one, as a file's "(3, 4)" does."""
    if isinstance(state, str):
        text = _FIELD_NAMES.sub("", _FRACTION.sub(r"\1/\2", state)) if "(" in state else state
        return tuple(map(_parsed, re.findall(_NUMBER, text))) if _NUMBERS.fullmatch(text) else None
    parts = state if isinstance(state, tuple) else () if isinstance(state, bool) else (state,)
    return parts if parts and all(isinstance(x, (Real, decimal.Decimal)) and x == x for x in parts) else None


def on_a_line(state: Hashable) -> float | None:
    """Its place on a number line, if it is one number that a double can tell from its neighbours."""
    numbers = numbers_in(state)
    return float(numbers[0]) if numbers and len(numbers) == 1 and abs(numbers[0]) < 2**53 else None


def in_natural_order(rows: Iterable[Row]) -> list[Row]:
    """Rows named by numbers are sorted, where the first of them stood. The others keep their order."""
    listed = list(rows)
    numbers = [numbers_in(row[0].text) if isinstance(row[0], Name) else None for row in listed]
    first = next(compress(count(), numbers), 0)
    keys = [(first, own) if own else (place, ()) for place, own in enumerate(numbers)]
    return [listed[place] for place in sorted(range(len(listed)), key=keys.__getitem__)]


def keyed(table: Any) -> Mapping[Hashable, Any]:
    """A list is keyed by place."""
    return table if isinstance(table, Mapping) else dict(enumerate(table))


def _parsed(text: str) -> int | decimal.Decimal | Fraction:
    return decimal.Decimal(text) if "." in text else Fraction(text) if "/" in text else int(text)


class ValueRow(NamedTuple):
    label: Any
    value: Value
    estimate: Estimate | None = None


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
    residues = [("none" if one.residue is None else one.residue) if one.modulus else "" for one in values]
    estimates = ["{:.5g} ({:.5g} to {:.5g})".format(*row.estimate) if row.estimate else "" for row in rows]
    others = (f"mod {prime}" if prime < 10**20 else "residue", residues), ("simulated", estimates)
    alone = decimals if subject == "exact" else (subject, decimals[1])  # where no fractions name the subject
    if all(value.exact is None for value in values):
        return filled_table(names, alone, *others)
    longest = max(_length(_denominator(cell)) for cell in exact[1])
    if longest <= _LONG:
        return filled_table(names, exact, decimals, *others)
    over: Document = []
    if longest > _SHARED and is_one_game and label and (common := _common_denominator(exact[1], longest)):
        exact = ("numerator", [simplest(cell * common) for cell in exact[1]])
        over = [paragraph(f"Exactly, each {subject} is its numerator over"), Display(common)]
    if longest <= _VERY_LONG or len(rows) == 1 or "" in decimals[1]:
        return filled_table(names, decimals, exact, *others)._replace(sequel=over)
    sequel = [*(over or [paragraph("Exactly:")]), filled_table(names, exact)]
    return filled_table(names, alone, *others)._replace(sequel=sequel)


def filled_table(*columns: tuple[str, Sequence[Any]]) -> Table:
    """Of the columns that hold anything, each with its header."""
    kept = [column for column in columns if any(type(cell) is not str or cell for cell in column[1])]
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
    product = Display(Expression("modulo", (Expression("*", (numerator, inverse)), value.residue, prime)))
    return [*blocks, paragraph("Its residue is the numerator times the inverse of the denominator:"), product]


def _decimal(value: Value) -> Decimal | str:
    if value.decimal is None:
        return ""
    if isinstance(value.exact, mpq) and value.exact and not value.decimal.strip("0."):
        return Decimal(scientific(value.exact, 2), is_exact=False)
    places = len(value.decimal.partition(".")[2])
    return Decimal(value.decimal, isinstance(value.exact, mpq) and is_exact(value.exact, places))


def four_digits(low: mpq, high: mpq) -> str | None:
    """An audit's figure, if bounds on it settle that many digits."""
    text = scientific(low)
    return text if text == scientific(high) else None


def shown_margin(margin: mpq) -> Any:
    """In powers of ten only if that rounds nothing."""
    mantissa, _, exponent = scientific(margin).partition("e")
    if not margin or mpq(mantissa) * mpq(10) ** int(exponent) != margin:
        return margin
    return Scientific(f"{mantissa.rstrip('0').rstrip('.')}e{exponent}")
