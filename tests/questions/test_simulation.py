"""Playing chains at random."""

import math
import random
import re
from fractions import Fraction

import pytest

from exactprob import Chain, InputError, LimitError, Roulette, simulate
from exactprob.base import limits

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
        ({"reward": 2, "within": 2}, "reward", 3.5),
        ({"payoff": {"win": 10, "lose": -1}}, "payoff", 8 / 3),
    ],
)
def test_intervals_cover_the_truth_about_as_often_as_they_say(options, key, truth):
    estimates = [simulate(GAME, 600, seed=seed, **options).estimates[key] for seed in range(100)]
    assert 82 <= sum(low <= truth <= high for _, low, high in estimates) <= 99


def test_games_that_would_take_too_long_are_refused_before_they_start():
    slow = Chain("a", {"a": {"a": "1 - 1e-12", "b": "1e-12"}}.get)
    with pytest.raises(LimitError, match="a single game takes about 1 trillion steps"):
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


def test_the_interval_of_a_quantile_covers_it():
    slow = Chain("a", {"a": {"a": "49/50", "b": "1/50"}}.get)
    truth = math.ceil(math.log(0.1) / math.log(0.98))
    estimates = [simulate(slow, 200, seed=seed, quantile="9/10").estimates["quantile"] for seed in range(60)]
    assert sum(low <= truth <= high for _, low, high in estimates) >= 54
    assert all(60 < low <= mean <= high < 220 for mean, low, high in estimates)
    assert simulate(slow, 50, quantile=1).estimates["quantile"].high == math.inf
    assert simulate(slow, 50, quantile=0).estimates["quantile"] == (0, 0, 0)


def random_chain(chooser):
    """It may be periodic, have closed classes, and draw its start."""
    size, rows = chooser.randint(2, 6), {}
    for state in range(size):
        if not state or chooser.random() < 0.75:
            weights = {to: chooser.randint(1, 3) for to in chooser.sample(range(size), chooser.randint(1, 2))}
            rows[state] = {to: Fraction(weight, sum(weights.values())) for to, weight in weights.items()}
    return Chain.from_distribution({0: "2/3", 1: "1/3"}, rows.get)


def assert_near(estimate, exact):
    """Within three times the interval, which chance alone hardly ever breaks."""
    if isinstance(exact, dict):
        assert list(estimate) == list(exact)
        estimate, exact = list(estimate.values()), list(exact.values())
    if isinstance(exact, list):
        for pair in zip(estimate, exact, strict=True):
            assert_near(*pair)
    elif exact == math.inf:
        assert estimate.mean == math.inf
    else:
        assert abs(estimate.mean - float(exact)) <= 1.5 * (estimate.high - estimate.low) + 1e-9


@pytest.mark.parametrize("seed", range(40))
def test_every_estimate_is_near_the_exact_answer_under_any_conditions(seed):
    chooser = random.Random(seed)
    chain = random_chain(chooser)
    for _ in range(seed % 3):
        chain = chain.given(chooser.sample(chain.states, min(2, len(chain.states))))
    state = chooser.choice(chain.states)

    def odd(state):
        return state % 2

    def gain(state, following):
        return state - 2 * following

    for key, options, exact in [
        ("probability", {"target": state}, chain.probability(state)),
        ("probability", {"target": state, "within": 2}, chain.probability(state, within=2)),
        ("endings", {"ask": "endings", "by": odd}, chain.endings(by=odd)),
        ("after", {"after": 3}, chain.after(3)),
        ("lengths", {"ask": "lengths", "within": 3, "target": state}, chain.lengths(state, up_to=3)),
        ("steps", {"ask": "steps"}, chain.expected_steps()),
        ("visits", {"ask": "visits", "by": odd}, chain.expected_visits(by=odd)),
        ("return", {"ask": "return", "target": state}, chain.expected_return(state)),
        ("payoff", {"payoff": odd}, chain.expected_payoff(odd)),
        ("reward", {"reward": gain, "within": 4}, chain.expected_reward(gain, within=4)),
        ("reward", {"reward": gain, "discount": 0.8}, chain.expected_reward(gain, discount=0.8)),
    ]:
        assert_near(simulate(chain, 600, seed=seed, **options).estimates[key], exact)


def test_a_condition_is_met_by_playing_again():
    # Of the games that are won, 2/3 take one step and 1/3 take two.
    chain = Chain("s", {"s": {"win": "1/4", "t": "3/4"}, "t": {"win": "1/6", "lose": "5/6"}}.get).given("win")
    assert_near(simulate(chain, 4000, seed=1).estimates["steps"], 4 / 3)
    assert_near(simulate(chain, 4000, seed=1, after=1).estimates["after"]["t"], 1 / 3)


@pytest.mark.parametrize("size", [3, 3000])
def test_a_rare_condition_is_refused_before_any_game(size):
    rare = Chain(0, lambda k: {k + 1: "1e-6", -1: "1 - 1e-6"} if 0 <= k < size else None).given(size)
    with pytest.raises(LimitError, match=r"a single game takes about 10\^"):
        simulate(rare, 1)


def test_fewer_games_are_advised_only_where_they_would_do(monkeypatch, force):
    with pytest.raises(LimitError, match=r"a single game .* leave out the simulation"):
        simulate(Roulette(3, 10**12), 5)
    with pytest.raises(LimitError, match="play fewer games"):
        simulate(GAME, 10**9)
    line = Chain(0, lambda k: {k + 1: "1/2", k: "1/2"} if k < 1500 else None)
    monkeypatch.setattr(limits, "MAX_SIMULATED_STEPS", 20_000)
    force(foretelling=False)
    with pytest.raises(LimitError, match="fewer games") as refusal:
        simulate(line, 100, seed=1)
    assert simulate(line, int(re.search(r"such as (\d+)", str(refusal.value))[1]), seed=1).games == 1
    monkeypatch.setattr(limits, "MAX_SIMULATED_STEPS", 1000)
    with pytest.raises(LimitError, match=r"a single game .* leave out the simulation"):
        simulate(line, 100)


def fair_line(size):
    return Chain(size // 2, lambda k: {k + 1: "1/2", k - 1: "1/2"} if 0 < k < size else None)


@pytest.mark.parametrize(
    ("size", "games", "message"),
    [(3000, 10**6, "about 2.* trillion steps.* fewer games, such as 8$"), (40_000, 1, "a single game")],
)
def test_the_length_of_games_on_a_long_line_is_foretold(size, games, message):
    with pytest.raises(LimitError, match=message):
        simulate(fair_line(size), games)


def test_games_that_cannot_be_foretold_are_refused_by_the_pace_of_the_first(monkeypatch, force):
    force(foretelling=False)
    monkeypatch.setattr("exactprob.questions.estimates._PILOT_STEPS", 5000)
    monkeypatch.setattr(limits, "MAX_SIMULATED_STEPS", 200_000)
    with pytest.raises(LimitError, match=r"takes about .* fewer games, such as") as refusal:
        simulate(fair_line(20), 100_000, seed=1)
    enough = int(str(refusal.value).split()[-1])
    assert simulate(fair_line(20), enough, seed=1).games == enough > 100


def test_a_huge_number_of_steps_is_played_only_if_games_end():
    assert simulate(GAME, 10, after=10**18).estimates["after"]["on"].mean == 0
    for size in (2, 2000):
        with pytest.raises(LimitError, match="a single game"):
            simulate(Chain(0, lambda k, size=size: {(k + 1) % size: 1}), 1, after=10**18)


@pytest.mark.parametrize(
    ("chain", "options", "cause"),
    [
        (GAME, {"ask": "generating"}, "is a formula"),
        (GAME, {"payoff": {"win": "x"}}, "needs numbers"),
        (GAME.from_states(), {}, "one start"),
    ],
)
def test_what_cannot_be_simulated_gets_one_line(chain, options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(chain, **options)
