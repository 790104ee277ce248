"""Games built so that a divisor vanishes modulo the prime, at every size of prime and by every method."""

import random
from fractions import Fraction

import pytest

from exactprob import Dice, NoResidueError, Roulette
from exactprob.base.tuning import forcing
from exactprob.games.roulette import chances
from exactprob.numbers import residues
from tests.oracles import games as oracle

PRIMES = [2, 3, 7, 10**9 + 9, 2**31 - 1, 2**61 - 1, 2**64 - 59, 2**64 + 13, 2**89 - 1, 2**521 - 1]

pytestmark = pytest.mark.parametrize("prime", PRIMES, ids=lambda prime: str(prime)[:20])


def residue_or_none(ask, *arguments, mod):
    try:
        return ask(*arguments, mod=mod)
    except NoResidueError:
        return None


def awkward_hit(rng, prime):
    """A chance that is 0, 1, 2 or infinite modulo the prime. With 2, an even cycle's misses multiply to 1."""
    power, other = prime ** rng.randint(1, 3), rng.randint(1, 9)
    pairs = [(above, 20 * power + other) for above in (power, power + other, power + 2 * other)]
    return Fraction(*rng.choice([*pairs, (other, 11 * power)]))


@pytest.mark.parametrize("residues_alone", [True, False], ids=["p-adic", "fraction"])
def test_roulette(prime, either_path, residues_alone):
    rng = random.Random(prime)
    for _ in range(12):
        players, passes = rng.randint(2, 6), rng.randint(1, 7)
        hits = {left: awkward_hit(rng, prime) for left in range(2, players + 1)}
        game = Roulette(players, passes=passes, hit=hits.get)
        with forcing(residues_alone=residues_alone):
            found = [residue_or_none(game.probability, seat, mod=prime) for seat in range(players)]
        exact = oracle.literal_roulette(players, passes, hits.get)
        assert found == [oracle.residue(chance, prime) for chance in exact]


def test_dice(prime):
    for sides in {prime, prime + 1, prime + 2, prime**2, prime**3 + 1}:
        for to_beat in range(1, min(sides, 4) + 1):
            exact = Fraction(sides - 2, sides - 1) ** (to_beat - 1)
            assert residue_or_none(Dice(sides).probability, to_beat, mod=prime) == oracle.residue(
                exact, prime
            )
        if sides < 100:
            first = 1 - sum(oracle.movers(sides)) / sides
            assert residue_or_none(Dice(sides).probability, mod=prime) == oracle.residue(first, prime)


def test_zero_over_zero(prime):
    def compute(embed):
        vanishing = embed(Fraction(prime))
        return [vanishing / vanishing, 3 * vanishing / (1 - (vanishing + 1)), vanishing / vanishing**2]

    assert residues.compute_p_adically(prime, compute) == [1, -3 % prime, None]


def test_the_prime_as_chambers_costs_no_extra_digits(prime, monkeypatch):
    chambers, tried = prime if prime > 40 else prime**6, []

    def recorded(prime, precision, compute):
        tried.append(precision)
        return residues.try_p_adically(prime, precision, compute)

    monkeypatch.setattr(chances, "try_p_adically", recorded)
    with forcing(residues_alone=True):
        found = Roulette(16, chambers, 7).probabilities(mod=prime)
    assert found == [oracle.residue(chance, prime) for chance in oracle.roulette(16, chambers, 7)]
    assert len(tried) == 1
