"""Exact chances of a large game, from their residues modulo many primes."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

import gmpy2
import numpy as np
from gmpy2 import mpz

from exactprob.cores import map_on_cores
from exactprob.errors import ExactProbError
from exactprob.games.roulette.bounds import SeatBounds
from exactprob.games.roulette.costs import WORD_PRIME_BOUND, map_passes
from exactprob.games.roulette.kernels.lanes import (
    LIMB_BITS,
    PRIME_BITS,
    PRIME_LANES,
    close_modulo_primes,
    rows,
)
from exactprob.games.roulette.kernels.residues import seat_residues
from exactprob.games.roulette.kernels.runs import Array, gun_steps, layer_runs
from exactprob.games.roulette.recurrence import common_denominator
from exactprob.games.roulette.remainders import Remainders
from exactprob.games.roulette.rules import Rules
from exactprob.progress import progress


def exact_bounds(rules: Rules, seats: Sequence[int]) -> SeatBounds:
    """The numerators of some seats over the common denominator."""
    denominator = common_denominator(rules).numerator
    primes, tables = _enough_residues(rules, seats, denominator.bit_length())
    remainders = Remainders(primes, denominator)

    def recover(row: int) -> mpz:
        with gmpy2.context(allow_release_gil=True):
            return remainders.recover(np.concatenate([table[row] for table in tables]).tolist())

    numerators = {}
    with progress("numerators", len(seats)) as advance:
        for seat, numerator in zip(seats, map_on_cores(recover, range(len(seats))), strict=True):
            numerators[seat] = numerator
            advance(1)
    _check(rules, numerators, denominator)
    return SeatBounds(numerators, 0, denominator)


def _enough_residues(rules: Rules, seats: Sequence[int], bits: int) -> tuple[list[int], list[Array]]:
    """Primes whose product has more bits than that, and tables of residues by seat and prime."""
    ratios = _limbs([hit.numerator for hit in rules.hits]), _limbs([hit.denominator for hit in rules.hits])
    work = partial(_residues, rules, ratios, gun_steps(rules), -np.array(seats, np.int64) % rules.players)
    wanted, unused = math.ceil((bits + 1) / (PRIME_BITS - 0.01)), _primes_under(2**PRIME_BITS)
    primes: list[int] = []
    tables = []
    with progress("primes", wanted) as advance:
        while len(primes) < wanted:
            groups = (list(islice(unused, PRIME_LANES)) for _ in range(len(primes), wanted, PRIME_LANES))
            for usable, table in map_passes(work, groups, rules.states):
                advance(min(len(usable), wanted - len(primes)))
                primes += usable
                tables.append(table)
    return primes, tables


def _residues(
    rules: Rules, ratios: tuple[Array, Array], steps: Array, positions: Array, group: list[int]
) -> tuple[list[int], Array]:
    """Those of a group of primes that divide no denominator, and the residues modulo them."""
    primes = np.array([group], np.int64)
    moduli = primes.astype(float), ((primes - 2) >> np.arange(PRIME_BITS)[::-1, None] & 1).astype(float)
    layer, *scratch = rows(4 * rules.players, PRIME_LANES).reshape(4, rules.players, PRIME_LANES)
    layer[0], scale = 1, np.ones_like(moduli[0])
    for first, end in layer_runs(rules, "residues"):
        close_modulo_primes(layer, first, end, ratios, steps, moduli, tuple(scratch), scale)
    usable = scale[0] != 0
    return primes[0, usable].tolist(), layer[positions][:, usable].astype(np.int64)


def _limbs(numbers: Sequence[mpz]) -> Array:
    """A row for each number, with its limbs from the top."""
    width = math.ceil(max((number.bit_length() for number in numbers), default=1) / LIMB_BITS)
    table = np.zeros((len(numbers), width))
    for row, number in zip(table, numbers, strict=True):
        limbs = [int(limb) for limb in reversed(gmpy2.unpack(number, LIMB_BITS))]
        row[width - len(limbs) :] = limbs
    return table


def _primes_under(bound: int) -> Iterator[int]:
    while True:
        yield (bound := int(gmpy2.prev_prime(bound)))


def _check(rules: Rules, numerators: dict[int, mpz], denominator: mpz) -> None:
    """Compare with another kernel, modulo a prime that took no part."""
    for prime in _primes_under(WORD_PRIME_BOUND):
        if (residues := seat_residues(rules, prime)) is not None:
            scale = denominator % prime
            if any(number % prime != residues[seat] * scale % prime for seat, number in numerators.items()):
                raise ExactProbError(f"a fraction failed its check modulo {prime}; please report this game")
            return
