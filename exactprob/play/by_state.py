"""All of a system's values in arrays."""

import numpy as np

from exactprob.arrays import Array
from exactprob.linear import masks
from exactprob.linear.domains.modular import Residues
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts


def residues_by_state(system: System, gains: Amounts, prime: int) -> Array | None:
    try:
        values = Residues(prime).solve(system, gains, masks.everything(system.size))
    except ZeroDivisionError:
        return None
    return np.array([int(values[state]) for state in range(system.size)], np.int64)


def floating_bounds(system: System, gains: Amounts) -> tuple[Array, Array, Array] | None:
    return None
