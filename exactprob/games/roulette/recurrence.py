"""The roulette's recurrence, over any field.

Layer i holds the chance of the player at position 0, with i others left, for each position j of the gun:

    x[i][j] = hit * x[i-1][j mod i] + miss * x[i][(j + passes) mod (i+1)]

where the first term is 0 at j = 0, because that hit is the player's own.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.arithmetic.formulas import Exact, Formula
from exactprob.arithmetic.padic import PAdic
from exactprob.arithmetic.residues import Embedding
from exactprob.games.roulette.rules import Rules
from exactprob.linear.closure import close_cycle
from exactprob.progress import progress


def cycle_length(size: int, passes: int) -> int:
    """The misses that bring the gun back to its holder among `size` players."""
    return size // math.gcd(size, passes)


def gun_cycles(size: int, passes: int) -> Iterator[list[int]]:
    """The positions that misses take the gun through, each cycle from its lowest position."""
    length, step = cycle_length(size, passes), passes % size
    for start in range(size // length):
        yield [(start + misses * step) % size for misses in range(length)]


def seat_chances(rules: Rules, embed: Embedding) -> list[Any]:
    """Every seat's chance in the field that `embed` maps to. Takes O(players^2) field operations."""
    hits = map(rules.hit, range(1, rules.players))
    return _by_seat(rules, ((embed(hit), embed(1 - hit)) for hit in hits), embed)


def scaled_chances(rules: Rules) -> list[Exact]:
    """Every seat's chance times `common_denominator`: whole numbers, or polynomials.

    Scaling each layer by its factor of that denominator spares a long gcd in every step.
    """
    layers = zip(rules.hits, _layer_denominators(rules), strict=True)
    return _by_seat(rules, ((hit * factor, 1 - hit) for hit, factor in layers), mpq)


def common_denominator(rules: Rules) -> Exact:
    factors = [mpq(1), *_layer_denominators(rules)]
    while len(factors) > 1:  # in pairs, so that long numbers meet long numbers
        factors = [math.prod(factors[place : place + 2]) for place in range(0, len(factors), 2)]
    return factors[0]


def _layer_denominators(rules: Rules) -> Iterator[Exact]:
    """(b^l - (b-a)^l) / a for each layer's hit chance a/b and cycle length l: what closing it divides by."""
    for size, hit in enumerate(rules.hits, start=2):
        length, whole = cycle_length(size, rules.passes), _denominator(hit)
        yield (whole**length - (whole - hit * whole) ** length) / (hit * whole)


def _denominator(hit: Exact) -> Exact:
    if isinstance(hit, Formula):
        return Formula(hit.ring, hit.denominator, hit.ring.context.constant(1))
    return mpq(hit.denominator)


def _by_seat(rules: Rules, weights: Iterable[tuple[Any, Any]], embed: Embedding) -> list[Any]:
    zero, layer = embed(mpq(0)), [embed(mpq(1))]
    with progress("recurrence", rules.states) as advance:
        for hit, miss in weights:
            gains = [zero, *(hit * value for value in (*layer[1:], layer[0]))]
            layer = _closed(gains, miss, rules.passes)
            advance(len(layer))
    return [layer[-seat] for seat in range(rules.players)]


def _closed(gains: Sequence[Any], miss: Any, passes: int) -> list[Any]:
    if isinstance(miss, PAdic) and miss.order < 0:
        # With the prime in the denominator of `miss`, each step back along a cycle would cancel a digit.
        # Solved for x[j + passes] instead, the same equations multiply by 1 / miss and cancel none.
        miss, size = 1 / miss, len(gains)
        factor, passes = -miss, -passes % size
        gains = [factor * gains[(position + passes) % size] for position in range(size)]
    layer = list(gains)
    for cycle in gun_cycles(len(gains), passes):
        values = close_cycle([gains[position] for position in cycle], [miss] * len(cycle))
        for position, value in zip(cycle, values, strict=True):
            layer[position] = value
    return layer
