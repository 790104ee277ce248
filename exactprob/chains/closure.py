"""Cycle closure, over any field."""

from collections.abc import Sequence

from exactprob.arithmetic.fields import F


def close_cycle(gains: Sequence[F], stays: Sequence[F]) -> list[F]:
    """The x with x[t] = gains[t] + stays[t] * x[t + 1], where x[len(gains)] is x[0].

    One lap gives x[0] = lap_gain + lap_stay * x[0], so lap_stay must not be 1. Takes O(len(gains))
    field operations and one division. Every step is increasing in values that are not negative, so
    numbers that round down give lower bounds.
    """
    lap_gain, lap_stay = gains[-1], stays[-1]
    for t in range(len(gains) - 2, -1, -1):
        lap_gain = gains[t] + stays[t] * lap_gain
        lap_stay = stays[t] * lap_stay
    following = lap_gain / (1 - lap_stay)
    values = [following] * len(gains)
    for t in range(len(gains) - 1, 0, -1):
        values[t] = following = gains[t] + stays[t] * following
    return values
