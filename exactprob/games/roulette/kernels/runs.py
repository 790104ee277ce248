"""Cutting a pass over the layers into calls that are short enough for Ctrl-C and a progress bar."""

import math
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactprob.games.roulette.rules import Rules
from exactprob.progress import progress

Array: TypeAlias = NDArray[Any]

_STATES_PER_RUN = 4_000_000


def layer_runs(rules: Rules, label: str) -> Iterator[tuple[int, int]]:
    """Pairs (first, end): the layers of `first` to `end - 1` others."""
    first = 1
    with progress(label, rules.states) as advance:
        while first < rules.players:
            end = min(rules.players, math.isqrt(first**2 + 2 * _STATES_PER_RUN) + 1)
            yield first, end
            advance((end**2 - first**2) // 2)
            first = end


def gun_steps(rules: Rules) -> Array:
    """`steps[i]` is how far a miss moves the gun among i + 1 players."""
    if rules.passes < 2**63:
        return rules.passes % np.arange(1, rules.players + 1, dtype=np.int64)
    return np.array([rules.passes % size for size in range(1, rules.players + 1)], np.int64)


def by_seat(layer: Array) -> Array:
    """The last layer in the order of the seats: seat t has the gun at position -t."""
    return np.concatenate((layer[:1], layer[:0:-1]))
