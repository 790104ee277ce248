"""The graph routines in plain Python, which load nothing. `large_graphs` has the same on arrays."""

import math
from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, compress, pairwise

from gmpy2 import mpq

from exactprob.linear.csr import Components, Csr, IntegerRows, Renumbered
from exactprob.linear.masks import Mask
from exactprob.linear.scc import scc
from exactprob.model.model import Indices


def restricted(rows: Csr, sources: Mask, targets: Mask) -> Csr:
    """Only the entries from a marked source to a marked target."""
    is_kept = [
        sources[row] & targets[column] for row, column in zip(_owners(rows), rows.columns, strict=True)
    ]
    before = list(accumulate(is_kept, initial=0))
    columns, ids = (array("i", compress(part, is_kept)) for part in (rows.columns, rows.ids))
    return Csr(picked(before, rows.first), columns, ids)


def transposed(rows: Csr) -> Csr:
    order, counts = sorted(range(len(rows.ids)), key=rows.columns.__getitem__), [0] * rows.size
    for column in rows.columns:
        counts[column] += 1
    return Csr(
        array("i", accumulate(counts, initial=0)), picked(_owners(rows), order), picked(rows.ids, order)
    )


def components(rows: Csr, kept: Mask) -> Components:
    """A component's states are in reverse postorder, which follows its moves."""
    order, ends = scc(rows.first, rows.columns, kept, False)
    found = Components(order, array("i"), array("i"))
    for begin, end in pairwise([0, *ends]):
        if end - begin > 1:
            order[begin:end] = order[begin:end][::-1]
            found.begins.append(begin)
            found.ends.append(end)
    return found


def renumbered(rows: Csr, order: Indices) -> Renumbered:
    positions, loops = array("i", [-1]) * rows.size, array("i", bytes(4 * len(order)))
    for position, state in enumerate(order):
        positions[state] = position
    first, columns, ids = rows.first, picked(positions, rows.columns), rows.ids
    kept, ends = [], [0]
    for position, state in enumerate(order):
        for entry in range(first[state], first[state + 1]):
            if columns[entry] == position:
                loops[position] = ids[entry]
            elif columns[entry] >= 0:
                kept.append(entry)
        ends.append(len(kept))
    return Renumbered(Csr(array("i", ends), picked(columns, kept), picked(ids, kept)), loops, positions)


def integer_rows(rows: Csr, loops: Indices, coefficients: Sequence[mpq]) -> IntegerRows:
    @cache
    def scaled(*ids: int) -> tuple[int, list[int]]:
        ratios = [(int(coefficients[id_].numerator), int(coefficients[id_].denominator)) for id_ in ids]
        scale = math.lcm(*[denominator for _, denominator in ratios])
        return scale, [scale // denominator * numerator for numerator, denominator in ratios]

    pivots, scales, weights = [], [], []
    for loop, (begin, end) in zip(loops, pairwise(rows.first), strict=True):
        scale, integers = scaled(loop, *rows.ids[begin:end])
        scales.append(scale)
        pivots.append(scale - integers[0])
        weights += integers[1:]
    return IntegerRows(pivots, scales, weights)


def picked(entries: Sequence[int], states: Iterable[int]) -> Indices:
    return array("i", [entries[state] for state in states])


def _owners(rows: Csr) -> list[int]:
    """The row of each entry."""
    begun = [0] * (len(rows.columns) + 1)
    for begin in rows.first[1:]:
        begun[begin] += 1
    return list(accumulate(begun[:-1]))
