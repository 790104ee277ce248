"""A sparse LU factorisation modulo an odd prime under 2^63, in compiled loops."""

from collections.abc import Sequence

import numpy as np
from gmpy2 import mpq

from exactprob.arrays import Array
from exactprob.linear.kernels import residues as kernels
from exactprob.linear.methods.elimination_order import Blocks
from exactprob.linear.sizes import check_fill
from exactprob.linear.walks.modular import residue_of
from exactprob.progress import progress


class ModularFactors:
    """For `diagonal[r] * x[r] = gain[r] + the sum of weight * x[column]`, in the order of the blocks.

    Raises ZeroDivisionError if a pivot vanishes.
    """

    def __init__(self, blocks: Blocks, diagonal: Array, weights: Array, prime: int) -> None:
        size, self.modulus = len(diagonal), kernels.modulus_of(prime)
        self.matrix = *blocks[:4], weights
        self.inverses = diagonal.copy()
        self.bounds = np.zeros(2 * size + 1, np.int64)
        self.places = np.empty(0, np.uint32)
        self.entries = np.empty(0, np.uint32 if prime < kernels.NARROW else np.int64)
        work = np.zeros(size, np.int64), np.zeros(size, np.int32), np.zeros(size, np.int32)
        row = 0 if kernels.invert_lone_pivots(blocks.begins, blocks.ends, self.inverses, self.modulus) else -1
        with progress("solving", size) as advance:
            while 0 <= row < size:
                width = int(blocks.ends[row] - blocks.begins[row])
                if self.bounds[2 * row] + width > len(self.places):
                    check_fill(int(self.bounds[2 * row]))
                    room = len(self.places) * 3 // 2 + 16 * width + 4096
                    self.places.resize(room, refcheck=False)
                    self.entries.resize(room, refcheck=False)
                done, row = row, kernels.factor_rows(*self.matrix, *self._factors(), self.modulus, row, *work)
                advance(max(0, row - done))
        if row < 0:
            raise ZeroDivisionError("a pivot vanishes modulo the prime")

    def solve(self, vector: Array) -> Array:
        """Turn the gains into the values, in place."""
        kernels.solve_in_place(*self.matrix, *self._factors(), self.modulus, vector)
        return vector

    def _factors(self) -> tuple[Array, Array, Array, Array]:
        return self.bounds, self.places, self.entries, self.inverses


def residues_of(table: Sequence[mpq], ids: Array, prime: int) -> Array:
    """The residue of each id's fraction. One that is not in use need not have any."""
    used = np.zeros(len(table), bool)
    used[ids] = True
    residues = np.zeros(len(table), np.int64)
    residues[used] = [residue_of(table[number], prime) for number in np.flatnonzero(used).tolist()]
    by_id: Array = residues[ids]
    return by_id
