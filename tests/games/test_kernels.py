"""Each compiled kernel and each kind of bound, against plain fractions."""

import random

import numpy as np
import pytest
from gmpy2 import mpq, prev_prime

from exactprob import ExactProbError, Roulette
from exactprob.games.roulette import kernels
from exactprob.games.roulette.audit import float_chances
from exactprob.games.roulette.kernels import double_bounds, seat_residues, wide_bounds
from exactprob.games.roulette.lanes import PRIME_BITS, write_up_error
from exactprob.games.roulette.rules import Case, float_bounds, precise_bounds
from exactprob.games.roulette.rules import seat_residues as plain_residues
from tests.oracles import games as oracle


def random_case(seed):
    rng = random.Random(seed)
    players = rng.randint(2, 70)
    chambers = rng.choice([players, players + rng.randrange(30), 1000, 10**7 if players < 30 else 99])
    return Case(players, chambers, rng.choice([1, rng.randint(1, players), rng.randint(1, 10**6)]))


@pytest.mark.parametrize("seed", range(40))
def test_kernels_and_bounds_agree_with_fractions(seed, monkeypatch):
    monkeypatch.setattr("exactprob.games.roulette.rules._STATES_PER_RUN", [50, 10**6][seed % 2])
    case = random_case(seed)
    rules, expected = case.rules, oracle.roulette(*case, number=mpq)
    seats = range(case.players)
    exact = kernels.exact_bounds(rules, seats)
    assert [(each.low, each.high) for each in map(exact.interval, seats)] == [
        (chance, chance) for chance in expected
    ]
    for prime in (10**9 + 9, 2**31 - 19):
        residues = [oracle.residue(chance, prime) for chance in expected]
        assert seat_residues(rules, prime) == plain_residues(rules, prime) == residues
    for bounds, widest in (
        (double_bounds(rules), case.chambers * 1e-14),
        (float_bounds(rules), case.chambers * 1e-14),
        (wide_bounds(rules), case.chambers * 1e-33),
        (precise_bounds(rules, 24), 1e3),
        (precise_bounds(rules, 300), 1e-75),
    ):
        for seat, each in enumerate(map(bounds.interval, seats)):
            assert each.low <= expected[seat] <= each.high < each.low + mpq(widest)


@pytest.mark.parametrize(("players", "chambers", "passes"), [(300, 300, 1), (400, 420, 11), (250, 5000, 6)])
def test_bounds_hold_where_cycles_are_cut_short(players, chambers, passes):
    rules = Case(players, chambers, passes).rules
    sharp = precise_bounds(rules, 400)
    for bounds in (double_bounds(rules), wide_bounds(rules)):
        for seat in range(players):
            assert bounds.interval(seat).low <= sharp.interval(seat).low
            assert sharp.interval(seat).high <= bounds.interval(seat).high


@pytest.mark.parametrize("is_compiled", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_the_write_ups_program_is_copied_bit_for_bit_and_stays_within_its_bound(seed, is_compiled):
    case = random_case(seed)
    floats = float_chances(case, is_compiled)
    assert floats == oracle.roulette(*case, number=float)
    relative, absolute = (part[-1] for part in write_up_error(np.arange(1, case.players) / case.chambers))
    for rounded, chance in zip(floats, oracle.roulette(*case, number=mpq), strict=True):
        assert abs(mpq(rounded) - chance) <= relative * rounded + absolute


def test_a_prime_that_divides_the_chambers_is_passed_over():
    case = Case(6, int(prev_prime(2**PRIME_BITS)) * int(prev_prime(2**31)), 2)
    exact = kernels.exact_bounds(case.rules, [4])
    assert exact.interval(4).low == oracle.roulette(*case)[4]


def test_the_extra_prime_catches_a_wrong_numerator(monkeypatch):
    recover = kernels.Remainders.recover
    monkeypatch.setattr(kernels.Remainders, "recover", lambda self, residues: recover(self, residues) + 1)
    with pytest.raises(ExactProbError, match="failed its check"):
        kernels.exact_bounds(Case(20, 30, 3).rules, [0])


@pytest.mark.slow
def test_a_large_game_chooses_its_own_path():
    expected, game = oracle.roulette(110, 200, 7, number=mpq), Roulette(110, 200, 7)
    assert game.best_seats() == oracle.best_seats(expected)
    assert game.probabilities() == expected
