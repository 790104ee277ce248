"""The roulette with symbols."""

import os
import random
import subprocess
import sys
from fractions import Fraction

import pytest
import sympy

from exactprob import InputError, Roulette
from exactprob.games.roulette.chances import best_seat_ranges
from exactprob.numbers.parsing import parse_exact
from tests.oracles import games as oracle

c = sympy.Symbol("c", positive=True)


def test_three_players_have_the_known_formulas_in_the_users_symbol():
    below = 3 * c**2 - 6 * c + 4
    assert Roulette(3, c, 2).probabilities() == [(c - 2) ** 2 / below, c * (c - 2) / below, c**2 / below]


def test_five_players_have_the_known_ranges():
    assert Roulette(5, c, 3).best_seats_by_chambers() == ((5, 7, (3,)), (8, 9, (4,)), (10, None, (2,)))


@pytest.mark.parametrize("seed", range(12))
def test_formulas_at_random_points(seed):
    rng = random.Random(seed)
    players, passes = rng.randint(1, 9), rng.randint(1, 12)
    chambers, hit = rng.randint(players, 10**4), Fraction(rng.randint(1, 9), 9)
    by_chambers = [formula.subs(c, chambers) for formula in Roulette(players, c, passes).probabilities()]
    assert by_chambers == oracle.roulette(players, chambers, passes)
    by_hit = [formula.subs(c, hit) for formula in Roulette(players, passes=passes, hit=c).probabilities()]
    assert by_hit == oracle.literal_roulette(players, passes, lambda left: hit)


def test_the_chain_gives_the_same_formula():
    game = Roulette(4, c, 3)
    assert game.chain(1).probability("win") == game.probability(1)


@pytest.mark.parametrize(("players", "passes"), [(n, k) for n in range(1, 9) for k in range(1, n + 2)])
def test_ranges_agree_with_single_games(players, passes):
    ranges = Roulette(players, c, passes).best_seats_by_chambers()
    assert [span.first for span in ranges] == [players, *(span.last + 1 for span in ranges[:-1])]
    for first, last, seats in ranges:
        for chambers in range(first, last + 1) if last else [*range(first, first + 20), 10**4, 10**20]:
            assert oracle.best_seats(oracle.roulette(players, chambers, passes)) == seats


def test_ranges_find_what_sampling_would_miss():
    chances = [parse_exact("(c - 10^9)^2 * (c - 5*10^9 - 1/3) * (c - 5*10^9 - 2/3)"), parse_exact("0")]
    far = 10**9
    assert best_seat_ranges(chances, 2) == ((2, far - 1, (0,)), (far, far, (0, 1)), (far + 1, None, (0,)))


@pytest.mark.parametrize("ground_types", ["python", "gmpy", "flint"])
@pytest.mark.slow
def test_every_ground_type_of_sympy_stays_exact(ground_types):
    script = (
        "import sympy; from exactprob import *; c = sympy.Symbol('c');"
        "print(Roulette(4, c, 3).probability(2).subs(c, 5), Dice(c).probability().subs(c, 3),"
        "to_sympy(Dice(4).probability()) * c, Roulette(2, hit=sympy.Rational(1, 6)).probability(0))"
    )
    environment = {**os.environ, "SYMPY_GROUND_TYPES": ground_types}
    printed = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert printed.split() == ["250/609", "5/12", "43*c/108", "5/11"]


@pytest.mark.parametrize(
    "ask", [Roulette.best_seats, lambda game: game.decimal(0), lambda game: game.probability(0, mod=7)]
)
def test_questions_that_need_numbers(ask):
    with pytest.raises(InputError, match="needs numbers"):
        ask(Roulette(3, c))
