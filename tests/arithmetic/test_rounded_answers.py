"""Rounded answers are text, and are ordered by their value."""

import math
import operator
import pickle
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactprob import Chain, Dice, Game, Max, Roulette, decimal, latex

ORDERS = [operator.lt, operator.le, operator.gt, operator.ge]


def steps(count):
    return Chain(0, lambda at: {at + 1: 1} if at < count else None).expected_steps(digits=2)


def test_ten_is_more_than_nine():
    assert max(steps(9), steps(10)) == "10.00"
    assert sorted([steps(10), math.inf, 9.5, steps(9), 2]) == [2, "9.00", 9.5, "10.00", math.inf]
    assert max(pickle.loads(pickle.dumps([steps(9), steps(10)]))) == "10.00"


def test_every_source_of_decimals():
    play = Game(0, {0: Max({"low": {9: 1}, "high": {10: 1}})}.get).solve(payoff=lambda ending: ending)
    values = play.choice_values(0, digits=2)
    assert max(values, key=values.get) == "high"
    for answer in (decimal("5/12", 2), Dice(3).decimal(digits=2), Roulette(3, 3).decimal(2, 2)):
        assert 0.3 < answer < 0.6
        assert latex(answer).endswith(rf"\approx {answer}")
    assert decimal(-math.inf) < decimal(-5) < decimal(math.inf)


@given(st.integers(-2000, 2000), st.integers(-2000, 2000), st.sampled_from(ORDERS))
def test_any_number_on_either_side(first, second, compare):
    answer, other = decimal(Fraction(first, 100), 2), Fraction(second, 100)
    for written in (other, mpq(other), second / 100, Decimal(second) / 100, decimal(other, 3), str(other)):
        assert compare(answer, written) == compare(first, second)
        assert compare(written, answer) == compare(second, first)
    assert compare(answer, np.float64(second / 100)) == compare(first, second)


def test_long_answers_and_tiny_floats():
    assert decimal("1/3", 5000) < mpq(1, 3) < decimal("2/3", 5000)
    assert decimal(0, 3) < 1e-300
    assert decimal(1, 0) > -1e300


def test_they_stay_text():
    assert {steps(9): 1}["9.00"] == 1
    assert steps(9) != 9
    assert steps(9) < "name"
    assert not steps(9) < math.nan
    with pytest.raises(TypeError):
        operator.lt(steps(9), None)
