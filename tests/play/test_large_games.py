"""The stages that only a large game goes through. Its answers must be those found in fractions alone."""

import random
from fractions import Fraction

import numpy as np
import pytest

from benchmarks.play import bets
from exactprob import Game, InputError, Max, Min, audit
from exactprob.linear.fractions import SharedDenominators
from exactprob.play import screening
from tests.play.helpers import HALF, TINY, game_from


def mirrored_table(seed, signs):
    """Two copies of a random game that lead into each other, so that many states have equal values."""
    rng, size = random.Random(seed), 12
    rows = [
        [1],
        [HALF, HALF],
        [HALF + TINY, HALF - TINY],
        [HALF + TINY**5, HALF - TINY**5],
        [Fraction(1, 3)] * 3,
    ]
    table = {"T": None, "L": None}
    for state in range(size):
        sign, choices = rng.choice(signs), []
        for row in rng.choices(rows, k=rng.randint(1, 3)):
            ahead = range(state + 1 if len(signs) > 1 and seed % 3 else 0, size)
            targets = [*ahead, "T", "L", "M"]
            choices += [dict(zip(rng.sample(targets, len(row)), row, strict=True))] * rng.randint(1, 2)
        for side in (0, 1):
            moves = (
                {to if isinstance(to, str) else (to, rng.randrange(2)): chance for to, chance in each.items()}
                for each in choices
            )
            table[state, side] = sign, dict(enumerate(moves))
    return table | {"M": (signs[0], {0: {"T": HALF, "L": HALF}})}


def answers(table, seed):
    def reward(state, _, to):
        return random.Random(f"{seed} {state[0]}").choice([0, 0, 1, TINY] if seed % 3 == 1 else [0, 0, 0, -1])

    objective = [
        {"target": "T"},
        {"target": ["T", "L"], "reward": reward},
        {"reward": reward, "payoff": {"T": 5}},
    ]
    try:
        play = game_from(table).solve(**objective[seed % 3])
    except InputError as error:
        return str(error)
    found = audit(play, floats=lambda _: 0.5)
    return {s: (play.value(s), play.best_choices(s)) for s in table}, found.gap, found.ties, found.float_error


@pytest.mark.parametrize("fault", ["none", "colliding residues", "no suggestions", "wide components"])
@pytest.mark.parametrize("signs", [(1,), (-1,), (1, -1)])
@pytest.mark.slow
def test_bounds_and_classes_agree_with_fractions(signs, fault, force, monkeypatch):
    tables = {seed: mirrored_table(seed, signs) for seed in range(18)}
    force(screening=False)
    expected = {seed: answers(table, seed) for seed, table in tables.items()}
    assert sum(not isinstance(each, str) for each in expected.values()) > 9
    force(screening=True)
    if fault == "colliding residues":
        monkeypatch.setattr(
            screening.Screen, "fingerprints", property(lambda self: np.arange(self.arena.size) % 2)
        )
    if fault == "wide components":
        force("factors")
    if fault == "no suggestions":
        force(suggestions=False)
    assert {seed: answers(table, seed) for seed, table in tables.items()} == expected


def test_ties_by_symmetry_need_no_fraction(monkeypatch):
    side = 40

    def step(at):
        def place(x, y):
            return "goal" if x == y == side else (min(max(x, 0), side), min(max(y, 0), side))

        if at == "goal":
            return None
        x, y = at
        back = [(place(x - 1, y), "1/8"), (place(x, y - 1), "1/8")]
        return Min({"right": [(place(x + 1, y), "3/4"), *back], "up": [(place(x, y + 1), "3/4"), *back]})

    monkeypatch.setattr(SharedDenominators, "solve", lambda *_: pytest.fail("a fraction was built"))
    play = Game((0, 0), step).solve("goal", reward=1)
    assert all(play.best_choices((x, x)) == ("right", "up") for x in range(side))
    assert (play.best_choices((0, side)), play.best_choices((side, 0))) == (("right",), ("up",))


def test_a_system_that_doubles_cannot_solve(either_size):
    """From n, the walk falls back to 0 unless it wins a toss. It ends after about 2^80 steps."""

    def step(n):
        if n == 80:
            return Max(
                {"fair": {"T": HALF, "L": HALF}, "again": {0: 1}, "bent": {"T": "1/3", "L": "1/6", 0: HALF}}
            )
        return None if isinstance(n, str) else {n + 1: HALF, 0: HALF}

    play = Game(0, step).solve("T")
    assert (play.value(), play.value(digits=3), play.strategy()) == (Fraction(2, 3), "0.667", {80: "bent"})
    assert play.best_choices(80) == ("again", "bent")


@pytest.mark.parametrize("aim", [{"target": 20_000}, {"target": 0}, {"payoff": {0: -1, 20_000: 1}}])
@pytest.mark.parametrize("turn", [Max, Min])
def test_values_within_1e_400_of_a_payoff_need_no_long_numbers(turn, aim, monkeypatch):
    monkeypatch.setattr(screening.Screen, "enclosure", lambda *_: pytest.fail("long bounds were tried"))
    monkeypatch.setattr(SharedDenominators, "solve", lambda *_: pytest.fail("a fraction was built"))
    play = Game(*bets(20_000, turn)).solve(**aim)
    wants_the_top = (turn is Max) == (aim.get("target") != 0)
    assert set(play.strategy().values()) == {"a" if wants_the_top else "b"}
