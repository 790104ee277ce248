"""A game with `Between` gives the answers of the same game with its moves written out."""

import random
from fractions import Fraction

import pytest

from exactprob import Between, Game, InputError, Max, Min, audit, explain, report, simulate

SIZE = 9
AIMS = [
    {"target": SIZE},
    {"target": [SIZE, SIZE + 1], "reward": 1},
    {"reward": lambda state: state % 3 - 1, "payoff": lambda state: state - 7},
    {"reward": lambda state, choice, to: (state + choice * to) % 3, "discount": "2/3"},
    {"reward": 1, "payoff": {SIZE: 5}, "discount": "9/10"},
    {"reward": {1: 2, 3: -1}, "payoff": lambda state: state % 4, "within": 3},
    {"target": SIZE, "within": 2, "discount": "1/2"},
    {"reward": 1, "within": 0},
]


@pytest.fixture(autouse=True)
def hidden_states(force):
    force(hidden_states=True)


def random_game(seed, is_written_out):
    def step(state):
        rng, choices = random.Random(f"{seed} {state}"), {}
        for name in range(rng.randint(1, 3) if state < SIZE else 0):
            low, high = sorted(rng.choices(range(0 if seed % 3 else state + 1, SIZE + 2), k=2))
            members, share = range(low, high + 1), Fraction(rng.randint(1, 2), 2)
            moves = (
                [(to, share / len(members)) for to in members]
                if is_written_out
                else [(Between(low, high), share)]
            )
            choices[name] = [*moves, (rng.randint(state + 1, SIZE + 1), 1 - share)]
        return (Min if seed % 5 == 0 or (seed % 5 == 1 and state % 2) else Max)(choices) if choices else None

    return Game.from_distribution(dict.fromkeys(range(SIZE + 2), Fraction(1, SIZE + 2)), step)


def answers(game, aim):
    try:
        play = game.solve(**aim)
    except InputError as error:
        return "a hidden state shows" if "Ellipsis" in str(error) else "refused"
    states = (
        [(s, left) for s in game.states for left in range(aim["within"] + 1)]
        if "within" in aim
        else game.states
    )
    found = [{s: (play.value(s), play.best_choices(s), play.choice_values(s)) for s in states}, repr(play)]
    found.append((audit(play), str(report(play)), str(explain(play)).count("worse")))
    if abs(play.value()) < 10**9:
        chain = play.chain()
        assert set(play.strategy()) < set(chain.states) == set(states)
        if "reward" in aim and "target" not in aim:
            earned = chain.expected_reward(discount=aim.get("discount"))
            assert "payoff" in aim or earned == play.value()
    return found


@pytest.mark.parametrize("aim", AIMS)
def test_random_games(aim, either_size):
    solved = 0
    for seed in range(7) if either_size == "plain" else range(7, 12):
        game = random_game(seed, False)
        assert game._process.model.hidden
        found = answers(game, aim)
        assert found == answers(random_game(seed, True), aim)
        solved += found != "refused"
    assert solved > 2


def test_the_chain_of_ones_own_strategy():
    for seed in range(12):
        ours, written = (random_game(seed, each).chain(lambda state: 0) for each in (False, True))
        assert set(ours.states) == set(written.states)
        assert (ours.endings(), ours.expected_steps()) == (written.endings(), written.expected_steps())
        assert ours.after(2) == written.after(2)


def dice(sides):
    def step(state):
        rolls_left, _ = state
        choices = {"stop": {(0, state[1]): 1}, "roll": {(rolls_left - 1, Between(1, sides)): 1}}
        return Max(choices) if rolls_left else None

    return Game((3, 0), step)


def test_a_wide_die_that_may_be_rolled_three_times():
    sides, value = 5_000, Fraction(0)
    for _ in range(3):
        value = sum(max(value, face) for face in range(1, sides + 1)) / Fraction(sides)
    play = dice(sides).solve(payoff=lambda ending: ending[1])
    assert (play.value(), play.best_choices((1, 2_500))) == (value, ("roll",))


def test_the_score_of_best_play():
    play = dice(6).solve(reward=1, payoff=lambda ending: 4 * ending[1])
    assert play.chain().score(payoff=lambda ending: 4 * ending[1], reward=1).mean() == play.value()
    assert dice(6).solve(reward=2).chain().score().distribution() == {6: 1}
    estimate = simulate(play, 2000, seed=1).estimates["payoff"]
    assert estimate.low < play.value() < estimate.high
