"""Rounded answers are text, and never give a wrong number as text would."""

import math
import operator
import pickle
from decimal import ROUND_UP, Decimal, localcontext
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from gmpy2 import mpq
from hypothesis import given
from hypothesis import strategies as st

from exactprob import Chain, Dice, Game, InputError, Max, Roulette, check, decimal, latex, residue, to_sympy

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


@pytest.mark.parametrize(
    "calculation",
    [
        operator.add,
        operator.iadd,
        lambda first, second: sum([first, second]),
        lambda first, second: pd.Series([first, second]).sum(),
        lambda first, _: first + 1,
        lambda first, _: first * 2,
        lambda first, _: 2 * first,
        lambda first, _: mpq(1, 2) * first,
    ],
)
@pytest.mark.parametrize("answers", [(steps(1), steps(2)), (decimal(math.inf), decimal(math.inf))])
def test_arithmetic_is_refused(calculation, answers):
    with pytest.raises(TypeError, match="without digits="):
        calculation(*answers)


def test_joining_with_text():
    assert "from " + steps(1) + " to " + steps(2) == "from 1.00 to 2.00"
    assert steps(1) + "/" + steps(2) == "1.00/2.00"


@pytest.mark.parametrize(
    ("spec", "text"),
    [
        *(("", "0.8250"), ("8", "0.8250  "), ("*>8", "**0.8250"), ("^8s", " 0.8250 ")),
        *((".1", "0.8"), (".2f", "0.82"), (".1%", "82.5%"), ("+", "+0.8250"), ("08", "000.8250")),
    ],
)
def test_formats(spec, text):
    with localcontext(rounding=ROUND_UP, prec=1):
        assert format(decimal("33/40", 4), spec) == text


def test_a_long_format_passes_through_no_float():
    assert f"{decimal('2/3', 50):.40f}" == "0." + "6" * 39 + "7"


def test_truth():
    assert [bool(decimal(value, 2)) for value in (0, "1/100", -1, math.inf)] == [False, True, True, True]


@pytest.mark.parametrize(
    "use",
    [
        residue,
        to_sympy,
        decimal,
        lambda answer: check(0.33, answer).accepted,
        lambda answer: Roulette(2, hit=answer).probability(0),
        lambda answer: Chain(0, {0: {1: answer, 2: "0.67"}}.get).probability(1),
        lambda answer: Chain(0, {0: {1: 1}}.get).expected_reward(answer),
    ],
)
def test_they_are_never_taken_as_exact(use):
    with pytest.raises(InputError, match="may be rounded"):
        use(decimal("1/3", 2))
    assert use(str(decimal("1/3", 2))) == use("33/100")


def test_they_can_be_checked_and_typeset():
    assert check(decimal("1/3", 2), "1/3").absolute_error == mpq(1, 300)
    assert latex(decimal(-math.inf)) == r"-\infty"
