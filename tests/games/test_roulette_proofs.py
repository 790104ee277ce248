"""The checks that the roulette's proofs rest on, each on an input that needs it."""

from itertools import product

import numpy as np
import pytest
from gmpy2 import mpq

from exactprob import Roulette
from exactprob.games.roulette.chances import Chances
from exactprob.games.roulette.kernels import double_bounds
from exactprob.games.roulette.lanes import _screen
from exactprob.games.roulette.rules import Case, SeatBounds, float_bounds, precise_bounds
from tests.oracles import games as oracle


def test_bounds_rule_out_only_a_seat_that_is_surely_worse():
    assert SeatBounds({0: 50, 1: 45, 2: 44}, 5, 100).contenders([0, 1, 2]) == [0, 1]


def test_wide_bounds_that_favour_the_wrong_seat_and_digit_decide_nothing():
    case = Case(3, 7, 1)
    expected, chances = oracle.roulette(*case), Chances(case.rules)
    lows = {seat: 100 * (seat not in oracle.best_seats(expected)) for seat in range(3)}
    chances._bounds = SeatBounds(lows, 900, 1000)
    assert chances.best(range(3)) == oracle.best_seats(expected)
    chances._bounds = SeatBounds(lows, 900, 1000)
    assert chances.decimals(range(3), 3) == [f"{float(chance):.3f}" for chance in expected]


@pytest.mark.parametrize("bits", range(4, 16))
def test_few_bits_still_give_lower_bounds(bits):
    """With 8 chambers and 2 passes, the rounded divisor lifts a chance above the truth."""
    for case in product((2, 3, 4), range(4, 30), (1, 2)):
        bounds = precise_bounds(Case(*case).rules, bits)
        for seat, chance in enumerate(oracle.roulette(*case, number=mpq)):
            assert bounds.interval(seat).low <= chance <= bounds.interval(seat).high


@pytest.mark.parametrize("hit", [mpq(1), 1 - mpq(1, 10**25), mpq(2, 7), mpq(1, 10**14), mpq(1, 10**320)])
def test_floats_give_lower_bounds_at_any_hit_chance(hit):
    for players, passes in product(range(2, 9), range(1, 5)):
        bounds = float_bounds(Roulette(players, passes=passes, hit=hit).rules)
        *_, chances = oracle.roulette_layers(players, passes, lambda left: hit, mpq)
        for seat, chance in enumerate(chances):
            assert bounds.interval(seat).low <= chance <= bounds.interval(seat).high


def test_doubles_give_no_bounds_where_a_hit_is_too_rare_for_the_proof():
    assert double_bounds(Case(4, 2**38, 1).rules) is not None
    assert double_bounds(Case(4, 2**39, 1).rules) is None
    assert Roulette(4, 10**30, 1).best_seats() == oracle.best_seats(oracle.roulette(4, 10**30, 1))


@pytest.mark.parametrize(
    ("gap", "ours", "theirs", "is_undecided"),
    [(0.01, 1e-6, 1e-6, False), (0.01, 1e-6, 0.1, True), (0.0999, 1e-3, 0, True), (0.01, 0.02, 0, True)],
    ids=["clear", "the write-up may err", "near the margin", "may be a tie"],
)
def test_the_sweep_leaves_open_what_its_errors_could_change(gap, ours, theirs, is_undecided):
    best, second, *errors = (np.full((1, 1), each) for each in (0.5, 0.5 - gap, ours, 0.0, theirs, 0.0))
    flagged, least_highs = np.zeros((1, 5)), np.full(1, 2.0)
    close, _ = _screen.py_func(
        best, second, errors, (2, 2, 1), 0.1, least_highs, (2, -64), np.zeros(129), flagged
    )
    assert (close, flagged[0, 4]) == (not is_undecided, is_undecided)
