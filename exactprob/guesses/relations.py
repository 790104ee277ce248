"""Linear relations between columns. Residues suggest which take part, and fractions give the weights."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from flint import fmpz_mat, nmod_mat
from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.guesses.algebra import PRIME

SPARE = 6  # a guess agrees with so many more values than it has unknowns

# A fit reads only the last values, so that the first may be exceptions. Narrow fits are tried first.
_WIDTHS = (3, 7, 12, 22, 35, 60, 100)


class Relation(NamedTuple):
    """`weights` are residues by column, and the last is 1. `unknowns` columns were free to take part."""

    weights: dict[int, int]
    unknowns: int

    def total(
        self, columns: Sequence[Sequence[Any]], row: int, among: Iterable[int] | None = None
    ) -> int | None:
        """The weighted sum of a row, which is 0 where the relation holds."""
        used = list(self.weights if among is None else among)
        if any(columns[column][row] is None for column in used):
            return None
        return int(sum(self.weights[column] * columns[column][row] for column in used) % PRIME)


def widths(count: int) -> list[int]:
    """How many columns to try on so many values. Each fit reads one more value than it has columns."""
    return sorted({min(width, count + 1 - SPARE) for width in _WIDTHS}) if count > SPARE else []


def relations(columns: Sequence[Sequence[Any]]) -> Iterator[Relation]:
    """One for each column that depends on those before it, modulo the prime."""
    matrix = nmod_mat(fmpz_mat(columns), PRIME)  # twice as fast as from the lists themselves
    if matrix.rank() == len(columns):
        return
    reduced, rank = matrix.transpose().rref()
    pivots: list[int] = []
    for column in range(len(columns)):
        if len(pivots) < rank and int(reduced[len(pivots), column]):
            pivots.append(column)
        else:
            weights = {pivot: int(-reduced[row, column]) for row, pivot in enumerate(pivots)}
            yield Relation({pivot: w for pivot, w in weights.items() if w} | {column: 1}, len(pivots))


def exact_weights(rows: Iterable[list[Any]], width: int) -> list[Exact] | None:
    """Gauss and Jordan's elimination, on as many rows as fix the weights when the last is 1."""
    reduced: dict[int, list[Any]] = {}
    remaining = iter(rows)
    while len(reduced) < width - 1:
        if (row := next(remaining, None)) is None:
            return None
        for pivot, other in reduced.items():
            row = _cleared(row, other, pivot)
        if (lead := next((column for column in range(width - 1) if row[column]), None)) is not None:
            row = [entry / row[lead] for entry in row]
            reduced = {pivot: _cleared(other, row, lead) for pivot, other in reduced.items()} | {lead: row}
    return [*(simplest(-reduced[column][-1]) for column in range(width - 1)), mpq(1)]


def _cleared(row: list[Any], pivot_row: list[Any], pivot: int) -> list[Any]:
    scale = row[pivot]
    return [a - scale * b if b else a for a, b in zip(row, pivot_row, strict=True)] if scale else row
