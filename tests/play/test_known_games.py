"""Games with published or independently computed values."""

import json
from fractions import Fraction
from itertools import combinations, product

import pytest
from gmpy2 import mpq

from benchmarks.play import pig, race
from exactprob import Game, Max, Min, read_game
from exactprob.linear.domains import Fractions


@pytest.fixture
def no_fractions(monkeypatch):
    monkeypatch.setattr(Fractions, "_solve", lambda *_: pytest.fail("a fraction was built"))


def test_pig():
    """Neller and Presser, Optimal Play of the Dice Game Pig, 2004."""
    assert Game(*pig(10)).solve("win").value() == Fraction(7776, 10961)


def test_pig_to_50_needs_no_fraction_for_a_decimal_or_a_residue(no_fractions, monkeypatch):
    play = Game(*pig(50)).solve("win")
    decimal, residue = play.value(digits=20), play.value(mod=998244353)
    monkeypatch.undo()
    above, below = play.value().as_integer_ratio()
    assert (decimal, len(str(below))) == ("0.54615084416678797451", 391)
    assert residue * below % 998244353 == above % 998244353


def test_solitaire_pig():
    def step(state):
        if state == "done":
            return None
        bank, total = state
        rolled = [(bank, total + face) if bank + total + face < 100 else "done" for face in range(2, 7)]
        roll = [(to, "1/6") for to in [(bank, 0), *rolled]]
        return Min({"roll": roll, "hold": {(bank + total, 0): 1}} if total else {"roll": roll})

    play = Game((0, 0), step).solve("done", reward=lambda state: int(state[1] == 0))
    assert play.value(digits=20) == "12.54523235195544278498"


def test_the_race(no_fractions):
    """Project Euler 232. Some of its decisions are far too close for doubles."""
    play = Game(*race(100)).solve("win")
    assert (play.value(digits=20), play.value(mod=998244353)) == ("0.83648555584694685875", 8643908)


def test_yahtzee():
    """OEIS A096256. A state is the rolls left and the dice, or the dice kept."""

    def step(state):
        rolls, dice, is_kept = state
        if is_kept:
            rolled = list(product(range(1, 7), repeat=5 - len(dice)))
            return [((rolls - 1, tuple(sorted(dice + new)), False), mpq(1, len(rolled))) for new in rolled]
        keeps = (kept for count in range(6) for kept in combinations(dice, count))
        return Max({kept: {(rolls, kept, True): 1} for kept in keeps}) if rolls else None

    play = Game((3, (), True), step).solve(lambda state: state[0] == 0 and len(set(state[1])) == 1)
    assert play.value() == Fraction(347897, 7558272)


def test_bold_play():
    def step(purse):
        stakes = range(1, min(purse, 100 - purse) + 1)
        return Max({k: {purse + k: "2/5", purse - k: "3/5"} for k in stakes}) if stakes else None

    play = Game(1, step).solve(100)
    assert play.value() == Fraction(4924830119296, 2384184279361225)
    assert all(min(purse, 100 - purse) in play.best_choices(purse) for purse in range(1, 100))
    assert play.best_choices(51) == (1, 49)


def test_toward_zero():
    """AtCoder ABC350 E."""

    def step(n):
        return Min({"sure": {n // 4: 1}, "die": [(n // face, "1/6") for face in range(1, 7)]}) if n else None

    costs = {"sure": 223606797, "die": 173205080}
    play = Game(314159265358979323, step).solve(0, reward=lambda _, choice, to: costs[choice])
    assert float(play.value(digits=10)) == pytest.approx(6418410657.7408381, rel=1e-15)


@pytest.mark.parametrize(
    ("prizes", "costs", "value"),
    [([4, 2, 6, 3, 5], [1] * 5, Fraction(47, 10)), ([100, 0, 100, 0], [0, 100, 0, 100], 50)],
)
def test_random_pawn(prizes, costs, value):
    """AtCoder AGC044 E."""
    size = len(prizes)

    def step(at):
        if at != "end":
            return Max({"stop": {"end": 1}, "step": {(at - 1) % size: "1/2", (at + 1) % size: "1/2"}})
        return None

    game = Game.from_distribution(dict.fromkeys(range(size), Fraction(1, size)), step)
    assert (
        game.solve(reward=lambda at, choice, _: prizes[at] if choice == "stop" else -costs[at]).value()
        == value
    )


@pytest.mark.parametrize("number", range(10))
def test_the_benchmark_set(number, benchmark_files):
    folder = benchmark_files("qvbs-mdp")
    instance = json.loads((folder / "index.json").read_text(encoding="utf-8"))["instances"][number]
    game, reward = read_game(folder / instance["file"], instance["goal"]), instance["reward"]
    play = game.solve(instance["target"], reward=1 if instance["ask"] == "steps" else reward)
    assert play.value() == mpq(instance["published"])
