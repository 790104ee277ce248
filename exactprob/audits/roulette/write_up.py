"""The program of the contest's write-up: the recurrence in doubles, in exactly its order of operations."""

import math
import sys
from functools import cache
from typing import Any

from exactprob.games.roulette import costs
from exactprob.games.roulette.rules import Case

_SECONDS_PER_STATE = 3e-7


def float_chances(case: Case) -> list[float]:
    """What the program finds for each seat. From 2^54 chambers it divides by zero."""
    players, rules = case.players, case.rules
    chambers = float(case.chambers) if case.chambers <= sys.float_info.max else math.inf
    steps = [case.passes % size for size in range(1, players + 1)]
    layer: Any = [1.0] + [0.0] * (players - 1)
    if costs.kernels_pay(rules.states * _SECONDS_PER_STATE):
        import numpy as np

        from exactprob.games.roulette.kernels.runs import layer_runs

        layer, gun_steps = np.array(layer), np.array(steps)
        for first, end in layer_runs(rules, "doubles"):
            _compiled()(layer, first, end, chambers, gun_steps)
    else:
        _close_layers(layer, 1, players, chambers, steps)
    return [float(layer[-seat]) for seat in range(players)]


def float_pick(chances: list[float]) -> int:
    """The first largest seat."""
    return max(range(len(chances)), key=chances.__getitem__)


@cache
def _compiled() -> Any:
    from exactprob.compiling import compiled

    return compiled(_close_layers)


def _close_layers(layer: Any, first: int, end: int, chambers: float, steps: Any) -> None:
    for others in range(first, end):
        size, step, hit = others + 1, steps[others], others / chambers
        miss, cycles = 1 - hit, math.gcd(size, step)
        layer[others], layer[0] = layer[0], 0.0
        for start in range(cycles):
            at, total, power = start, 0.0, 1.0
            for _ in range(size // cycles):
                total += hit * layer[at] * power
                power *= miss
                at += step if at + step < size else step - size
            # Python raises where IEEE 754 divides by zero.
            layer[start] = value = total / (1 - power) if power != 1 else total * math.inf
            for _ in range(size // cycles - 1):
                at += size - step if at < step else -step
                layer[at] = value = hit * layer[at] + miss * value
