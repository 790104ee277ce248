"""Linear recurrences with polynomial coefficients."""

from collections.abc import Iterator
from itertools import count, islice
from typing import Any, NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, simplest
from exactprob.guesses.algebra import PRIME
from exactprob.guesses.relations import SPARE, Relation, exact_weights, relations, widths
from exactprob.guesses.series import Series

_Column = tuple[int | None, int]  # n^degree times the value that many places on, or times 1 for None


class Recurrence(NamedTuple):
    """The sum of `coefficients[i]` times the value i places on, plus `constant`, is 0.

    The unknowns include the first values.
    """

    coefficients: list[Exact]
    constant: Exact
    unknowns: int


def recurrences(series: Series) -> Iterator[Recurrence]:
    """Those that suit the last values, constant ones and short ones first. They are still to be checked."""
    total = _run(series)
    residues, sizes = series.residues[-total:], [point[0] for point in series.points[-total:]]
    cache: dict[_Column, list[int]] = {}

    def entries(column: _Column, order: int) -> list[int]:
        if column not in cache:
            shift, degree = column
            values: Any = [1] * total if shift is None else residues[shift:]
            cache[column] = [
                pow(n, degree, PRIME) * value % PRIME for n, value in zip(sizes, values, strict=False)
            ]
        return cache[column][: total - order]

    done = set()
    for widest in widths(total):
        found = []
        for order in range(1, widest - 1):
            width = min(widest, total - order + 1 - SPARE)
            if order + 2 <= width and (order, width) not in done:
                done.add((order, width))
                rising = ((shift, degree) for degree in count() for shift in (None, *range(order + 1)))
                columns = list(islice(rising, width))
                table = [entries(column, order) for column in columns]
                for relation in islice(relations([each[-width - 1 :] for each in table]), 1):
                    if {0, order} <= {columns[place][0] for place in relation.weights}:
                        found.append(
                            (
                                columns[max(relation.weights)][1] > 0,
                                relation.unknowns + order,
                                order,
                                relation,
                                columns,
                                table,
                            )
                        )
        for _, _, order, relation, columns, table in sorted(found, key=lambda each: each[:3]):
            holding = [size for row, size in enumerate(sizes[:-order]) if relation.total(table, row) == 0]
            if recurrence := _solved(series, order, relation, columns, holding):
                yield recurrence


def _run(series: Series) -> int:
    """How many of the last points follow each other with no gap."""
    last, count = series.points[-1][0] if series.points else 0, 0
    for (size,), value in zip(reversed(series.points), reversed(series.residues), strict=True):
        if size != last - count * series.stride or value is None:
            break
        count += 1
    return count


def _solved(
    series: Series, order: int, relation: Relation, columns: list[_Column], sizes: list[int]
) -> Recurrence | None:
    used = [columns[place] for place in relation.weights]
    rows = (
        [
            n**degree * (mpq(1) if shift is None else series.values[n + shift * series.stride,])
            for shift, degree in used
        ]
        for n in sizes
    )
    if (weights := exact_weights(rows, len(used))) is None:
        return None
    polynomials = dict.fromkeys([None, *range(order + 1)], mpq(0))
    for (shift, degree), weight in zip(used, weights, strict=True):
        polynomials[shift] = simplest(polynomials[shift] + weight * series.sizes[0] ** degree)
    constant, *coefficients = polynomials.values()
    return Recurrence(coefficients, constant, relation.unknowns + order)
