"""How far the recurrence in doubles can be from the truth. docs/exactness.md has the proof."""

from typing import NamedTuple

import numpy as np

from exactprob.games.roulette.kernels.runs import Array

# The proof holds when every hit chance is at least the number of players times this.
# It also needs few enough players, which `limits.MAX_PLAYERS` sees to.
LEAST_HIT_PER_PLAYER = 2.0**-40

_UNIT = 1.05 * 2.0**-53  # one rounding; the extra 5% covers products of errors
_TAIL = 2.0**-64  # over e^-45, the weight of the terms past `lap_terms`
_FAR_WEIGHT = 1 / 2900  # over e^-8


class ErrorBound(NamedTuple):
    """After each layer, a computed chance x is within `relative * x + absolute` of the true one."""

    relative: Array
    absolute: Array


def lap_terms(hits: Array) -> Array:
    """How many terms of a cycle's sum can matter."""
    return _steps_to_decay(hits, 45).astype(np.int64) + 1


def kernel_error(hits: Array) -> ErrorBound:
    """For our kernels, which fuse each step and take a correctly rounded miss chance.

    The last axis of `hits` runs over the layers, from 1 other left.
    """
    return _accumulate(hits, roundings_per_step=2, additions=0)


def write_up_error(hits: Array) -> ErrorBound:
    """For the write-up's program, whose miss chance is off by a rounding of 1 rather than of itself."""
    return _accumulate(hits, 2 + 1 / (1 - hits), np.minimum(lap_terms(hits), _sizes(hits)))


def _accumulate(hits: Array, roundings_per_step: Array | int, additions: Array | int) -> ErrorBound:
    near, longest = np.floor(_steps_to_decay(hits, 8)), 2 * _sizes(hits)
    relative = 8 + additions + 2 / hits + roundings_per_step * np.minimum(near, longest)
    far = roundings_per_step * _FAR_WEIGHT / hits * (near < longest)
    return ErrorBound(_UNIT * relative.cumsum(axis=-1), (_UNIT * far + _TAIL).cumsum(axis=-1))


def _steps_to_decay(hits: Array, exponent: int) -> Array:
    """An m with (1 - hit)^m <= e^-exponent, because -ln(1 - hit) >= 1 / (1/hit - 1/2)."""
    return exponent * (1 / hits - 0.5)


def _sizes(hits: Array) -> Array:
    return np.arange(2, hits.shape[-1] + 2)
