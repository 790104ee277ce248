"""Discounts and step limits."""

import csv
import json
import pickle
import random
from fractions import Fraction

import numpy as np
import pytest

from benchmarks.play import lake
from exactprob import Game, InputError, LimitError, audit, decimal, explain, read_game, report, simulate
from exactprob.linear.domains import Fractions
from tests.oracles import play as oracle
from tests.play.helpers import HALF, TINY, game_from, random_reward, random_table, residue

PRIME = 998244353
DISCOUNTS = [HALF, Fraction(9, 10), 1 - Fraction(1, 10**12), TINY]
FOREST = {
    age: (1, {"wait": {0: Fraction(1, 10), min(age + 1, 2): Fraction(9, 10)}, "cut": {0: 1}})
    for age in range(3)
}
PAYING_LOOP = "from,choice,to,probability,reward\na,go,b,1,10\nb,low,b,1,1\nb,high,b,1,3\n"


def timber(age, choice, _):
    return {"wait": (0, 0, 4), "cut": (0, 1, 2)}[choice][age]


def random_case(seed, signs, pays_anywhere):
    """A table, the arguments of `solve`, and the oracle's."""
    table, rng = random_table(seed, signs), random.Random(seed)
    if seed % 2:
        table["L"] = rng.choice(signs), {"a": {"L": 1}, "b": {"L": 1}}
    target = rng.choice([None, None, "T", 0])
    reward = rng.choice([None, random_reward(seed, [0, 0, 1, -1, TINY])])
    payable = table if pays_anywhere else set(table) - set(oracle.moving_states(table, target))
    payoff = {state: rng.choice([0, 1, -2]) for state in table if state in payable}
    if (target is not None or reward) and rng.random() < 0.6:
        payoff = None
    paid = {target: 1} if payoff is None and reward is None else payoff or {}
    return (
        table,
        {"target": target, "reward": reward, "payoff": payoff},
        (target, reward or (lambda *_: 0), paid),
    )


def check_state(play, key, table, state, value, later, discount, target, reward, payoff):
    assert play.value(key) == value
    assert (play.value(key, digits=25), play.value(key, mod=PRIME)) == (
        decimal(value, 25),
        residue(value, PRIME),
    )
    choices = table[state][1] if later and state in oracle.playing_states(table, target) else ()
    worths = {name: oracle.worth(table, state, name, later, discount, reward, payoff) for name in choices}
    assert play.choice_values(key) == worths
    assert play.best_choices(key) == tuple(name for name in worths if worths[name] == value)
    assert play.strategy().get(key) == next(iter(play.best_choices(key)), None)


@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
@pytest.mark.slow
def test_a_discount_against_trying_every_strategy(signs, either_size):
    for seed in range(40) if either_size == "plain" else range(40, 80):
        (table, arguments, aims), discount = random_case(seed, signs, False), DISCOUNTS[seed // 2 % 4]
        play = game_from(table).solve(**arguments, discount=discount)
        values = oracle.discounted_values(table, discount, *aims)
        for state in table:
            check_state(play, state, table, state, values[state], values, discount, *aims)
        if arguments["reward"] and not arguments["payoff"]:
            assert play.chain().expected_reward(discount=discount) == play.value()


@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
def test_a_step_limit_against_backward_induction(signs, either_size):
    for seed in range(25) if either_size == "plain" else range(25, 50):
        (table, arguments, aims), steps = random_case(seed, signs, True), seed % 5
        discount = None if seed % 3 else DISCOUNTS[seed % 4]
        play = game_from(table).solve(**arguments, within=steps, discount=discount)
        layers = oracle.limited_values(table, steps, discount or 1, *aims)
        for left, values in enumerate(layers):
            for state in table:
                later = left and layers[left - 1]
                check_state(play, (state, left), table, state, values[state], later, discount or 1, *aims)
        if arguments["reward"] and not arguments["payoff"]:
            assert play.chain().expected_reward(discount=discount) == play.value()


def test_the_toolboxes_forest():
    game = game_from(FOREST, 0)
    play = game.solve(reward=timber, discount=0.9)
    assert [play.value(age) for age in FOREST] == list(map(Fraction, ("26.244", "29.484", "33.484")))
    assert play.strategy() == dict.fromkeys(FOREST, "wait")
    play = pickle.loads(pickle.dumps(game.solve(reward=timber, discount=0.9, within=3)))
    assert [play.value((age, 3)) for age in FOREST] == list(map(Fraction, ("2.6973", "5.9373", "9.9373")))
    assert set(play.chain().states) == {(age, left) for age in FOREST for left in range(4)}


def test_gymnasiums_frozen_lake():
    game = Game(*lake(["SFFF", "FHFH", "FFFH", "HFFG"]))
    play = game.solve((3, 3), within=100)
    assert (game.solve((3, 3)).value(), play.value(digits=20)) == (Fraction(14, 17), "0.74419028782926736629")
    assert play.chain().probability(lambda pair: pair[0] == (3, 3)) == play.value()


@pytest.mark.parametrize("horizon", [{"discount": 0.99}, {"discount": 0.999999}, {"within": 40}])
def test_the_ties_of_a_lake_need_few_fractions(horizon, monkeypatch, force):
    rng, sizes, solve = random.Random(2), [0], Fractions._solve
    rows = ["F" * 24, *("".join(rng.choices("FH", (19, 1), k=24)) for _ in range(22)), "F" * 23 + "G"]
    monkeypatch.setattr(Fractions, "_solve", lambda *given: sizes.append(given[1].size) or solve(*given))
    force(screening=True)
    play = Game(*lake(rows)).solve((23, 23), **horizon)
    assert any(len(play.best_choices(state)) > 1 for state in play.strategy())
    assert max(sizes) < len(play.strategy()) / 4


@pytest.mark.parametrize("horizon", [{"discount": 0.9}, {"within": 4}, {"discount": 0.5, "within": 2}])
@pytest.mark.parametrize(
    "aim", [{"target": 2}, {"reward": timber}, {"reward": 1, "payoff": {"L": 7, "T": 3}}]
)
def test_a_simulation_agrees(aim, horizon):
    table = FOREST | {1: (1, {"wait": {2: HALF, "L": HALF}, "cut": {0: HALF, "T": HALF}}), "T": None}
    play = game_from(table | {"L": (1, {"wait": {"L": 1}})} if "payoff" in aim else FOREST, 0).solve(
        **aim, **horizon
    )
    (estimate,) = simulate(play, 4000, seed=2).estimates.values()
    assert abs(estimate.mean - float(play.value())) <= estimate.high - estimate.low + 1e-9
    assert estimate.high - estimate.low <= 0.15 * play.value()


def test_the_audit_takes_a_toolboxs_vector(either_size):
    play = game_from(FOREST, 0).solve(reward=timber, discount=0.9)
    assert (audit(play).verdict, audit(play).gap) == ("safe", "2.624e+00")
    assert float(audit(play).float_error) < 1e-13
    assert audit(play, floats=np.array([26.244, 29.484, 33.5])).float_error == "1.600e-02"
    assert audit(play, floats=(0.0, 0.0, 0.0)).wrong == (1,)
    with pytest.raises(InputError, match="2 values, with none for the state 2"):
        audit(play, floats=np.zeros(2))
    limited = game_from(FOREST, 0).solve(reward=timber, within=2)
    assert audit(limited).ties == ((0, 1),)
    assert audit(limited, floats=lambda pair: 0.0).wrong == ((1, 2),)


def test_reports_say_what_stops_the_play():
    game = game_from(FOREST, 0)
    text = " ".join(str(explain(game.solve(reward=timber, discount=0.9))).split())
    assert "raises the discounted reward. Each step discounts all that follows by 9/10." in text
    assert "the discount times the mean" in text
    assert "2 cut 2 + 9/10*6561/250 = 64049/2500 worse" in text.replace("(", "").replace(")", "")
    play = game.solve(2, within=3)
    assert "Game of 3 states, from 0 Target: 2." in " ".join(str(report(play)).split())
    assert "after 3 steps at the latest" in str(explain(play))
    assert "after 1 step at the latest" in str(report(play, (1, 1)))


def test_the_command(run, tmp_path):
    (tmp_path / "game.csv").write_text(PAYING_LOOP, encoding="utf-8")
    command = f"solve {tmp_path}/game.csv --max --format json"
    status, out, err = run(f"{command} --discount 0.5")
    assert (status, json.loads(out)["reward"]["exact"], err) == (0, "13", "")
    status, out, err = run(f"{command} --within 3 --strategy {tmp_path}/best.csv")
    assert (status, json.loads(out)["reward"]["exact"], err) == (0, "16", "")
    rows = list(csv.reader((tmp_path / "best.csv").read_text(encoding="utf-8").splitlines()))
    assert rows[:3] == [["state", "steps_left", "choice"], ["a", "3", "go"], ["b", "3", "high"]]
    assert len(rows) == 7


def test_ones_own_strategy_picks_among_an_endings_loops(tmp_path):
    (tmp_path / "game.csv").write_text(PAYING_LOOP, encoding="utf-8")
    game = read_game(tmp_path / "game.csv", "max")
    assert [game.chain({"b": name}).expected_reward(discount=0.5) for name in ("low", "high")] == [11, 13]
    with pytest.raises(InputError, match='no choice for "b"'):
        game.chain({})
    assert game.solve("b", within=3).chain().probability("b") == 1


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"reward": 1, "discount": 2}, InputError, "above 0 and at most 1"),
        ({"reward": 1, "discount": -0.5}, InputError, "above 0 and at most 1"),
        ({"reward": 1, "discount": float("nan")}, InputError, "not a finite number"),
        ({"reward": 1, "discount": "g"}, InputError, "discount"),
        ({"reward": 1, "within": -1}, InputError, "within"),
        ({"reward": 1, "within": 2.5}, InputError, "within"),
        ({"discount": 0.9}, InputError, "give a target, a reward or a payoff"),
        ({"payoff": {1: 5}, "discount": 0.9}, InputError, "the game goes on from 1"),
        ({"reward": lambda _: 1 / 0, "within": 10**9}, LimitError, "take at most [0-9,]+ steps"),
    ],
)
def test_bad_input(arguments, error, message):
    with pytest.raises(error, match=message):
        game_from(FOREST, 0).solve(**arguments)


@pytest.mark.parametrize("state", [1, (1, 4), (1, -1), (7, 1), (1, "2")])
def test_a_state_under_a_step_limit_is_a_pair(state):
    with pytest.raises(InputError, match=r"from 0 to 3, such as \(0, 3\)"):
        game_from(FOREST, 0).solve(reward=1, within=3).value(state)


@pytest.mark.parametrize("goal", ["max", "min"])
def test_storm_agrees_on_step_bounded_questions(goal, tmp_path):
    stormpy = pytest.importorskip("stormpy")
    for seed in range(12):
        table = random_table(seed, (1,)) | {"L": (1, {"a": {"L": 1}}), "T": (1, {"a": {"T": 1}})}
        numbers, reward = (
            {state: number for number, state in enumerate(table)},
            random_reward(2 * seed, [0, 1, 5]),
        )
        lines = [
            "@type: MDP",
            "@parameters",
            "",
            "@reward_models",
            "r",
            "@nr_states",
            len(table),
            "@nr_choices",
        ]
        lines += [sum(len(turn[1]) for turn in table.values()), "@model"]
        for state, (_, choices) in table.items():
            lines.append(f"state {numbers[state]} [0]" + {0: " init", "T": " goal"}.get(state, ""))
            for name, moves in choices.items():
                lines.append(f"\taction {name} [{reward(state, name, None)}]")
                lines += (
                    f"\t\t{number} : {p}" for number, p in sorted((numbers[to], moves[to]) for to in moves)
                )
        path = tmp_path / "game.drn"
        path.write_text("\n".join(map(str, lines)) + "\n", encoding="utf-8")
        model, game = stormpy.build_model_from_drn[stormpy.Rational](str(path)), read_game(path, goal)
        for formula, target in ((f'P{goal}=? [F<=7 "goal"]', "goal"), (f"R{goal}=? [C<=7]", None)):
            found = stormpy.model_checking(model, stormpy.parse_properties(formula)[0]).get_value(0)
            assert game.solve(target, within=7).value() == Fraction(str(found))
