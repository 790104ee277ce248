"""Predicted seconds for each method, and the choice between plain Python and the compiled kernels.

The figures are rough, for one core of about 3 GHz. They only ever decide the speed of an answer.
"""

import math
import sys
from collections.abc import Callable, Iterable, Iterator

from exactprob.cores import Result, Task, map_on_cores
from exactprob.games.roulette.rules import Rules

# What the kernels can take: the bits that each kind of bound starts with, and the primes for residues.
DOUBLE_BITS = 53
WIDE_BITS = 127
WORD_PRIME_BOUND = 2**31

LOADING_SECONDS = 0.5
_KERNEL_CALL_SECONDS = 1e-4
_LONGEST_THREADED_PASS = 20_000_000  # states

_seconds_forgone = 0.0


def kernels_pay(saved_seconds: float) -> bool:
    """Whether to use a kernel that would save this much time.

    Numba is loaded once the time that it would have saved, over all calls so far, exceeds the time to
    load it. So one small game never loads it, and a long run of them loses at most that time again.
    """
    global _seconds_forgone
    if saved_seconds <= _KERNEL_CALL_SECONDS:
        return False
    _seconds_forgone += saved_seconds
    return _seconds_forgone > LOADING_SECONDS or "numba" in sys.modules


def plain_pass_seconds(rules: Rules, bits: int = 0) -> float:
    """For the generic recurrence on numbers of a fixed length."""
    return rules.states * (1e-6 + 1e-11 * math.pow(bits, 1.5))


def p_adic_pass_seconds(rules: Rules, bits: int) -> float:
    """For the generic recurrence on p-adic numbers of that many bits."""
    return 12 * plain_pass_seconds(rules, bits)


def plain_exact_seconds(rules: Rules, bits: float) -> float:
    """For the generic recurrence on fractions with a common denominator of that many bits."""
    return rules.states * (1.5e-6 + 2e-11 * bits * (8 + math.sqrt(bits / rules.players)))


def multimodular_seconds(rules: Rules, bits: float, seats: int) -> float:
    limbs = bits / rules.states / 48
    per_prime = 3.5e-10 * (rules.states + rules.players * (20 + limbs)) + 2e-5 + 4e-6 * seats
    return 5e-4 + max(bits / 50, 64) * per_prime


def map_passes(work: Callable[[Task], Result], tasks: Iterable[Task], states: int) -> Iterator[Result]:
    """Run passes of up to that many states on all cores; very long ones where Ctrl-C can reach them."""
    return map(work, tasks) if states > _LONGEST_THREADED_PASS else map_on_cores(work, tasks)
