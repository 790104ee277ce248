"""Playing chains at random."""

import math

import pytest

from exactprob import Chain, InputError, LimitError, simulate

# The length is geometric with mean 4 and variance 12.
GAME = Chain("on", {"on": {"on": "3/4", "win": "1/12", "lose": "1/6"}}.get)


@pytest.mark.parametrize(
    ("options", "key", "truth"),
    [
        ({}, "steps", 4),
        ({}, "variance", 12),
        ({"target": "win"}, "probability", 1 / 3),
        ({"target": "win", "within": 2}, "probability", 7 / 48),
        ({"reward": -3}, "reward", -12),
    ],
)
def test_intervals_cover_the_truth_about_as_often_as_they_say(options, key, truth):
    estimates = [simulate(GAME, 600, seed=seed, **options).estimates[key] for seed in range(100)]
    assert 82 <= sum(low <= truth <= high for _, low, high in estimates) <= 99


def test_games_that_would_take_too_long_are_refused_before_they_start():
    slow = Chain("a", {"a": {"a": "1 - 1e-12", "b": "1e-12"}}.get)
    with pytest.raises(LimitError, match="about 10 trillion steps"):
        simulate(slow, 10)
    assert simulate(slow, 10, target="b", within=5).estimates["probability"].mean == 0


def test_a_game_that_cannot_end_is_cut_off():
    chain = Chain("s", {"s": {"goal": "1/2", "a": "1/2"}, "a": {"b": 1}, "b": {"a": 1}}.get)
    estimates = simulate(chain, 4000, seed=1).estimates
    assert estimates["endings"]["goal"].mean == pytest.approx(0.5, abs=0.04)
    assert estimates["never"].mean == pytest.approx(1 - estimates["endings"]["goal"].mean)
    assert estimates["steps"].mean == math.inf
    with pytest.raises(InputError, match="forever"):
        simulate(chain, reward=1)
    with pytest.raises(InputError, match="cannot be simulated"):
        simulate(chain, ask="stationary")
