"""Cycle closure, over any field."""

from collections.abc import Sequence

from exactprob.arithmetic.fields import F


def close_cycle(gains: Sequence[F], stays: Sequence[F]) -> list[F]:
    """The x with x[t] = gains[t] + stays[t] * x[t + 1], where x[len(gains)] is x[0].

    The stays must not multiply to 1. Takes O(len(gains)) field operations and one division. Every step
    is increasing in values that are not negative, so numbers that round down give lower bounds.
    """
    lap_gain, lap_stay = one_lap(gains, stays)
    following = lap_gain / (1 - lap_stay)
    values = [following] * len(gains)
    for t in range(len(gains) - 1, 0, -1):
        values[t] = following = gains[t] + stays[t] * following
    return values


def one_lap(gains: Sequence[F], stays: Sequence[F]) -> tuple[F, F]:
    """The gain and the stay in x[0] = gain + stay * x[0]."""
    gain, stay = gains[-1], stays[-1]
    for t in range(len(gains) - 2, -1, -1):
        gain = gains[t] + stays[t] * gain
        stay = stays[t] * stay
    return gain, stay
