"""Bounds from the recurrence in doubles."""

import math
from typing import Any

import numpy as np
from numba import float64, uint64

from exactprob.compiling import compiled, intrinsic
from exactprob.games.roulette.bounds import SeatBounds
from exactprob.games.roulette.kernels.error_bounds import LEAST_HIT_PER_PLAYER, kernel_error, lap_terms
from exactprob.games.roulette.kernels.runs import Array, by_seat, gun_steps, layer_runs
from exactprob.games.roulette.rules import Rules

_SCALE = 2**62


def double_bounds(rules: Rules) -> SeatBounds | None:
    """None when a hit chance is too small for doubles."""
    if rules.least_hit < rules.players * LEAST_HIT_PER_PLAYER:
        return None
    hits, misses = _rounded_chances(rules)
    layer, steps, terms = np.zeros(rules.players), gun_steps(rules), lap_terms(hits)
    layer[0] = 1
    for first, end in layer_runs(rules, "bounds"):
        _close_layers(layer, first, end, hits, misses, terms, steps)
    relative, absolute = kernel_error(hits)
    error = math.ceil((relative[-1] * layer.max() + absolute[-1]) * _SCALE)
    lows = (by_seat(layer) * _SCALE).astype(np.int64) - error
    return SeatBounds(dict(enumerate(lows.tolist())), 2 * error + 1, _SCALE)


def _rounded_chances(rules: Rules) -> tuple[Array, Array]:
    """The hit and miss chances from 1 other left, each correctly rounded."""
    if isinstance(rules.chambers, int):
        loaded = np.arange(1, rules.players)
        return loaded / rules.chambers, (rules.chambers - loaded) / rules.chambers
    ratios = [(int(hit.numerator), int(hit.denominator)) for hit in rules.hits]
    return np.array([a / b for a, b in ratios]), np.array([(b - a) / b for a, b in ratios])


@intrinsic
def _fused(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left * right + addend, rounded once."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return float64(float64, float64, float64), generate


@compiled
def _close_layers(
    layer: Array, first: int, end: int, hits: Array, misses: Array, terms: Array, steps: Array
) -> None:
    for others in range(first, end):
        size, step, hit, miss = others + 1, steps[others], hits[others - 1], misses[others - 1]
        cycles = math.gcd(size, step)
        length = size // cycles
        kept = min(length, terms[others - 1])
        layer[others], layer[0] = layer[0], 0.0
        for start in range(cycles):
            at, lap_gain, lap_miss = (start + kept * step) % size, 0.0, 1.0
            for _ in range(kept):
                at += size - step if at < step else -step
                lap_gain, lap_miss = _fused(miss, lap_gain, layer[uint64(at)]), lap_miss * miss
            value = lap_gain * (hit / (1 - lap_miss) if kept == length else hit)
            layer[uint64(start)] = value
            for _ in range(length - 1):
                at += size - step if at < step else -step
                layer[uint64(at)] = value = _fused(miss, value, hit * layer[uint64(at)])
