"""The long-run mean, against Howard's taxicab and against trying every strategy."""

import json
import random
from fractions import Fraction

import pytest
import sympy

import exactprob
from exactprob import Between, Chain, Game, InputError, Max, Min, decimal
from exactprob.base.tuning import forcing
from exactprob.cli.main import main
from tests.oracles import mixes as oracle
from tests.oracles.play import strategies
from tests.play.helpers import HALF, TINY, game_from, random_reward, residue

PRIME = 998244353
TAXI = {
    "A": {
        "cruise": ((8, 4, 4), (10, 4, 8)),
        "stand": ((1, 12, 3), (8, 2, 4)),
        "wait": ((4, 2, 10), (4, 6, 4)),
    },
    "B": {"cruise": ((8, 0, 8), (14, 0, 18)), "stand": ((1, 14, 1), (8, 16, 8))},
    "C": {
        "cruise": ((4, 4, 8), (10, 2, 8)),
        "stand": ((2, 12, 2), (6, 4, 2)),
        "wait": ((12, 1, 3), (4, 0, 8)),
    },
}


@pytest.fixture
def taxi(tmp_path):
    rows = [
        f"{town},{choice},{to},{share}/16,{fare}"
        for town, choices in TAXI.items()
        for choice, row in choices.items()
        for to, share, fare in zip("ABC", *row, strict=True)
    ]
    path = tmp_path / "taxi.csv"
    path.write_text("\n".join(["from,choice,to,probability,reward", *rows]))
    return str(path)


def random_table(seed):
    """Sure moves make periodic classes, and few targets make several."""
    rng = random.Random(seed)
    states, sign = range(rng.randint(2, 6)), rng.choice([1, -1])
    rows = [[1], [1], [1], [HALF, HALF], [1 - TINY, TINY], [Fraction(1, 3), Fraction(2, 3)]]

    def moves(state):
        row = rng.choice(rows)
        near = [state - state % 2, state, *(each for each in states if each >= state - state % 2), "end"]
        return dict(zip(rng.sample(list(dict.fromkeys(near)), len(row)), row, strict=True))

    table = {state: (sign, {name: moves(state) for name in "ab"[: rng.randint(1, 2)]}) for state in states}
    return table | {"end": None}, sign


def means(table, strategy, reward):
    chain = {state: table[state][1][choice] for state, choice in strategy.items()}
    return {start: oracle.average(chain, start, lambda s, to: reward(s, strategy[s], to)) for start in table}


@pytest.mark.parametrize("is_suggested", [True, False])
def test_seeded_games_against_every_strategy(either_size, is_suggested):
    several = 0
    for seed in range(50):
        (table, sign), reward = random_table(seed), random_reward(seed, [0, 1, 1, 2, -3, 1 + TINY])
        tried = [means(table, each, reward) for each in strategies(table, list(table)[:-1])]
        best = {state: sign * max(sign * each[state] for each in tried) for state in table}
        with forcing(suggestions=is_suggested):
            play = game_from(table).solve(reward=reward, average=True)
        assert {state: play.value(state) for state in table} == best, seed
        assert means(table, play.strategy(), reward) == best, seed
        assert means(table, {s: play.best_choices(s)[-1] for s in play.strategy()}, reward) == best, seed
        mean = sum(best.values()) / Fraction(len(best))
        assert play.value(mod=PRIME) == play.chain().average_reward(mod=PRIME) == residue(mean, PRIME)
        assert play.value(digits=25) == play.chain().average_reward(digits=25) == decimal(mean, 25)
        assert play.chain().from_states().average_reward() == best
        several += len(set(best.values())) > 2
    assert several > 5  # games whose states have three gains or more


def test_the_taxicab(taxi):
    play = exactprob.read_game(taxi, "max").solve(average=True)
    assert (play.value(), play.strategy()) == (Fraction(1588, 119), dict.fromkeys("ABC", "stand"))
    assert play.best_choices("B") == ("stand",)
    assert all(
        words in str(exactprob.explain(play)) for words in ("1588/119", "bias", "Best choice at A: stand")
    )
    assert "1588/119" in str(exactprob.explain(play.chain(), ask="average"))
    for refused in (exactprob.simulate, exactprob.audit):
        with pytest.raises(InputError, match=r"long[ -]run"):
            refused(play)


def test_the_command(taxi, tmp_path, capsys):
    chain = str(tmp_path / "chain.json")
    exactprob.write_chain(exactprob.read_game(taxi, "max").solve(average=True).chain(), chain)
    for arguments in ([taxi, "--max"], [chain]):
        assert main(["solve", *arguments, "--average", "--format", "json", "--expect", "1588/119"]) == 0
        assert "1588" in str(json.loads(capsys.readouterr().out)["average"])
        for flags in (["--discount", "0.9"], ["--within", "3"], ["--target", "A"]):
            assert main(["solve", *arguments, "--average", *flags]) == 2
            printed = capsys.readouterr()
            assert (printed.out, printed.err.count("\n"), "average" in printed.err) == ("", 1, True)


def test_a_written_loop_earns_and_an_ending_does_not():
    chain = Chain(
        0, {0: {"loop": "1/4", "end": "1/4", 1: "1/2"}, "loop": {"loop": 1}, 1: {2: 1}, 2: {1: 1}}.get
    )
    assert chain.average_reward(1) == Fraction(3, 4)
    assert chain.average_reward({"loop": 8, 1: 2, 0: 100}) == Fraction(5, 2)
    assert chain.given(1).average_reward({"loop": 8, 1: 2}) == 1
    assert chain.given("loop").average_reward({"loop": 8, 1: 2}) == 8


def test_symbols():
    p = sympy.Symbol("p")
    chain = Chain(0, {0: {0: 1 - p, 1: p}, 1: {0: 1}}.get)
    assert sympy.simplify(chain.average_reward({1: 1}) - p / (1 + p)) == 0


def test_a_range_takes_one_step(force):
    force(hidden_states=True)
    assert Chain(0, lambda _: {Between(0, 40): 1}).average_reward(lambda at: at) == 20
    game = Game(0, lambda _: Min({"wide": {Between(0, 40): 1}, "narrow": {Between(10, 20): 1}}))
    assert game.solve(reward=lambda at: at, average=True).value() == 15


def test_a_gain_too_slow_for_any_discount_that_is_tried():
    table = {0: Max({"now": {0: 1}, "later": {1: 1}}), 1: {1: 1 - TINY, 2: TINY}, 2: {2: 1}}
    play = Game(0, table.get).solve(reward={0: 1, 2: 1 + TINY}, average=True)
    assert (play.value(), play.strategy()) == (1 + TINY, {0: "later"})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"discount": 0.9}, "takes no discount"),
        ({"within": 0}, "takes no step limit"),
        ({"target": 1}, "takes no target"),
        ({"payoff": {}}, "takes no payoff"),
        ({}, "for one player"),
    ],
)
def test_refusals(options, words):
    game = Game(0, {0: Max({"a": {1: 1}}), 1: Min({"a": {0: 1}})}.get)
    with pytest.raises(InputError, match=words):
        game.solve(reward=1, average=True, **options)
