"""Stepping in fixed point of any length, always rounding down.

A number is a row of limbs of LIMB_BITS bits. The first is its whole part, and may be longer in a total.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.compiling import compiled, helper

Indices: TypeAlias = NDArray[np.int32]
Limbs: TypeAlias = NDArray[np.int64]

LIMB_BITS = 30
_LIMB = (1 << LIMB_BITS) - 1


@compiled
def follow(
    first: Indices, columns: Indices, ids: Indices, chances: Limbs, totalled: NDArray[np.bool_],
    spread: Limbs, totals: Limbs, steps: int,
) -> bool:  # fmt: skip
    """Take steps from `spread`, adding what they leave to `totals`. False once nothing is left.

    No number is above 1. A product of numbers of n limbs leaves out the terms below the last limb, which
    are worth less than n units of the limb before it.
    """
    size, limbs = spread.shape
    following, is_alive = np.zeros_like(spread), True
    for _ in range(steps):
        is_alive = False
        for state in range(size):
            if _is_zero(spread, state):
                continue
            is_alive = True
            if totalled[state]:
                for limb in range(limbs):
                    totals[state, limb] += spread[state, limb]
                _carry(totals, state)
            for entry in range(first[state], first[state + 1]):
                _add_product(following, columns[entry], spread, state, chances, ids[entry])
        for state in range(size):
            _carry(following, state)
            for limb in range(limbs):
                spread[state, limb], following[state, limb] = following[state, limb], 0
        if not is_alive:
            break
    return is_alive


@helper
def _add_product(sums: Limbs, target: int, amounts: Limbs, state: int, chances: Limbs, chance: int) -> None:
    limbs = sums.shape[1]
    sums[target, 0] += amounts[state, 0] * chances[chance, 0]
    for limb in range(1, limbs):
        low = high = 0
        for own in range(limb + 1):
            product = amounts[state, own] * chances[chance, limb - own]
            low, high = low + (product & _LIMB), high + (product >> LIMB_BITS)
        sums[target, limb] += low & _LIMB
        sums[target, limb - 1] += high + (low >> LIMB_BITS)


@helper
def _carry(numbers: Limbs, row: int) -> None:
    for limb in range(numbers.shape[1] - 1, 0, -1):
        numbers[row, limb - 1] += numbers[row, limb] >> LIMB_BITS
        numbers[row, limb] &= _LIMB


@helper
def _is_zero(numbers: Limbs, row: int) -> bool:
    joined = 0
    for limb in range(numbers.shape[1]):
        joined |= numbers[row, limb]
    return joined == 0
