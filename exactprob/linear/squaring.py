"""Very many steps at once, by squaring a matrix of integers with FLINT."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import flint
from gmpy2 import mpz

from exactprob.base.running import progress
from exactprob.linear.walks import WalkSpec


class WholePosition(NamedTuple):
    spread: Mapping[int, mpz]
    totals: Mapping[int, mpz]


def by_squaring(
    spec: WalkSpec, initial: Mapping[int, mpz], weights: Mapping[int, mpz], scale: mpz, shift: int = 0
) -> WholePosition:
    """`weights` are the coefficients by id, times scale * 2^shift.

    Every product is divided by 2^shift and rounded down. The results have gained the factor scale^steps.
    """
    states, rows = spec.states, spec.system.rows

    def matrix(entries_by_row: Iterable[Mapping[int, mpz]]) -> Any:
        return flint.fmpz_mat(
            [[int(entries.get(state, 0)) for state in states] for entries in entries_by_row]
        )

    def times(left: Any, right: Any) -> Any:
        product = left * right
        if not shift:
            return product
        return flint.fmpz_mat(product.nrows(), len(states), [entry >> shift for entry in product.entries()])

    square = matrix({target: weights[number] for target, number in rows.entries(state)} for state in states)
    square_scale, spread_scale = flint.fmpz(int(scale)), flint.fmpz(1)
    spread = matrix([initial])
    totals, block = spread * 0, spread * square_scale  # the block is the total of the first 2^bit steps
    with progress("stepping", spec.steps.bit_length()) as advance:
        for bit in range(spec.steps.bit_length()):
            if bit:
                block = block * square_scale + times(block, square)
                square, square_scale = times(square, square), square_scale * square_scale
            if spec.steps >> bit & 1:
                spread, totals = times(spread, square), block * spread_scale + times(totals, square)
                spread_scale *= square_scale
            advance(1)

    def by_state(vector: Any, is_kept: Callable[[int], object]) -> dict[int, mpz]:
        pairs = zip(states, vector.entries(), strict=True)
        return {state: mpz(int(entry)) for state, entry in pairs if is_kept(state)}

    return WholePosition(by_state(spread, lambda _: True), by_state(totals, spec.totalled.__getitem__))
