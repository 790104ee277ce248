"""The roulette's answers, against published values and the literal rules."""

import random
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import InputError, LimitError, NoResidueError, Roulette, simulate
from exactprob.games.roulette.contest import solve_contest
from exactprob.games.roulette.rules import Case
from tests.oracles import games as oracle

PRIME = 10**9 + 9
EASY_CASES = [(n, c, k) for c in range(1, 11) for n in range(1, c + 1) for k in range(1, n + 1)]


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(
    ("case", "seat", "chance", "decimal", "residue"),
    [
        ((3, 3, 1), 2, "33/65", "0.5076923077", 661538468),
        ((2, 2, 2), 1, "1", "1.0000000000", 1),
        ((4, 5, 3), 2, "250/609", "0.4105090312", 348111662),
    ],
)
def test_the_contests_samples(case, seat, chance, decimal, residue):
    game = Roulette(*case)
    assert game.best_seats() == (seat,)
    assert type(game.probability(seat)) is mpq
    assert (game.probability(seat), game.decimal(seat)) == (Fraction(chance), decimal)
    assert game.probability(seat, mod=PRIME) == residue


@pytest.mark.usefixtures("either_path")
def test_other_published_values():
    atcoder = [235530465, 792768557, 258531487, 238597268, 471060930]
    assert Roulette(5, hit="1/2").probabilities(mod=998244353) == atcoder
    assert Roulette(2, hit=Fraction(1, 6)).probabilities() == [mpq(5, 11), mpq(6, 11)]
    tied = Roulette(5, passes=27, hit="1/2")
    assert (tied.best_seats(), tied.probability(3), tied.probability(4)) == ((3, 4), mpq(4, 15), mpq(4, 15))
    assert Roulette(4, 10**9, 2).best_seats() == (3,)


@pytest.mark.usefixtures("either_path")
def test_residues_where_a_denominator_vanishes():
    game = Roulette(4, 4, 3)
    assert (game.best_seats(), game.probability(3), game.probability(3, mod=7)) == ((3,), mpq(37, 85), 2)
    with pytest.raises(NoResidueError, match="seat 2 has no residue modulo 13"):
        Roulette(3, 3, 1).probability(2, mod=13)


@pytest.mark.parametrize(("players", "chambers", "passes"), EASY_CASES)
def test_every_easy_case_follows_the_literal_rules(players, chambers, passes):
    expected = oracle.literal_roulette(players, passes, lambda left: mpq(left - 1, chambers))
    game = Roulette(players, chambers, passes)
    assert game.probabilities() == expected == oracle.roulette(players, chambers, passes)
    assert game.best_seats() == oracle.best_seats(expected)
    assert [game.chain(seat).probability("win") for seat in range(players)] == expected


def test_there_are_220_easy_cases():
    assert len(EASY_CASES) == 220


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("seed", range(40))
def test_random_games_in_every_form(seed):
    rng = random.Random(seed)
    players = rng.randint(2, 24)
    passes = rng.choice([1, rng.randint(1, 60), 720720, 10**30 + 1])
    if seed % 2:
        chambers = rng.choice([players, players + rng.randrange(50), 10**6, 10**15, 10**45 + 7])
        game, hits = Roulette(players, chambers, passes), lambda left: mpq(left - 1, chambers)
    else:
        choices = [mpq(1), mpq(1, 2), mpq(2, 7), mpq(1, 10**12), 1 - mpq(1, 10**25)]
        hits = {left: rng.choice(choices) for left in range(2, players + 1)}.get
        game = Roulette(players, passes=passes, hit=hits)
    *_, expected = oracle.roulette_layers(players, passes, hits, mpq)
    seat, places = rng.randrange(players), rng.choice([0, 10, 30, 200])
    assert game.best_seats() == oracle.best_seats(expected)
    assert game.probabilities() == expected
    assert mpq(game.decimal(seat, places)) == round(expected[seat], places)
    for prime in (2, 3, 7, 101, PRIME, 2**31 - 1, 2**61 - 1, 2**89 - 1):
        if (residue := oracle.residue(expected[seat], prime)) is None:
            with pytest.raises(NoResidueError):
                game.probability(seat, mod=prime)
        else:
            assert game.probability(seat, mod=prime) == residue


@pytest.mark.usefixtures("either_path")
def test_a_decimal_that_is_exactly_a_tie_rounds_to_even():
    # The second of two players wins with chance 1 / (2 - hit).
    assert Roulette(2, hit="2/5").decimal(1, 2) == "0.62"


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("fractions", [False, True])
def test_a_contest_keeps_its_order_and_its_repeats(fractions):
    cases = [Case(30, 41, 7), Case(2, 2, 2), Case(30, 41, 7), Case(17, 17, 17)]
    solved = solve_contest(cases, easy=False, fractions=fractions, places=10, prime=PRIME)
    for case, (best, value) in zip(cases, solved, strict=True):
        chances = oracle.roulette(*case)
        assert (best, value.residue) == (oracle.best_seats(chances), oracle.residue(max(chances), PRIME))


def test_the_chain_keeps_its_cycles():
    chain = Roulette(2, 6).chain(0)
    assert set(chain.states) == {(1, 0), (1, 1), (0, 0), "win", "lose"}
    assert chain.probability("lose", within=3) == mpq(1, 6) + mpq(5, 6) ** 2 / 6


def test_simulation_is_seeded_and_near_the_truth():
    game = Roulette(5, 7, 3)
    played = simulate(game, 20_000, seed=5)
    assert played == simulate(game, 20_000, seed=5) != simulate(game, 20_000, seed=6)
    for seat, chance in enumerate(oracle.roulette(5, 7, 3)):
        mean, low, high = played.estimates[seat]
        assert low < mean < high < low + 0.015
        assert abs(mean - chance) < high - low


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Roulette(5, 4), "at least 5 chambers"),
        (lambda: Roulette(0, 4), "players must be at least 1"),
        (lambda: Roulette(3, 4, 0), "passes must be at least 1"),
        (lambda: Roulette(3.0, 4), "whole number"),
        (lambda: Roulette(3), "either"),
        (lambda: Roulette(3, 4, hit="1/2"), "either"),
        (lambda: Roulette(3, hit=0), "above 0"),
        (lambda: Roulette(3, hit="3/2"), "at most 1"),
        (lambda: Roulette(3, hit=0.5), r'"1/2" or Fraction\(1, 2\)'),
        (lambda: Roulette(3, hit=lambda left: left - 2), "with 2 players left"),
        (lambda: Roulette(3, hit=lambda left: left // 0), "failed with 2 players left: ZeroDivisionError"),
        (lambda: Roulette(3, 4).probability(3), "no seat 3"),
        (lambda: Roulette(3, 4).probability(-1), "no seat -1"),
        (lambda: Roulette(3, 4).probability(0, mod=9), "prime"),
        (lambda: Roulette("n", 4), "cycles depend on it"),
        (lambda: Roulette(3, 4, "k"), "cycles depend on it"),
    ],
)
def test_bad_games_are_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Roulette(5000, 5000).probability(0), "--no-fraction"),
        (lambda: Roulette(10**9, 10**9), "players are over the limit"),
        (lambda: Roulette(200, "c").probability(0), "closed forms"),
        (lambda: simulate(Roulette(3, 10**12), 1000), "leave out the simulation"),
        (lambda: simulate(Roulette(3, 10**6), 1000), "fewer games"),
    ],
)
def test_huge_games_are_refused(make, message):
    with pytest.raises(LimitError, match=message):
        make()
