"""Games with values that were published or worked out apart from this package."""

from collections import Counter
from fractions import Fraction

import sympy

from benchmarks import games
from exactprob import Chain

TWO_DICE = {total: Fraction(6 - abs(total - 7), 36) for total in range(2, 13)}


def test_sushi():
    """AtCoder EDPC J, sample 4."""
    counts = Counter([1, 3, 2, 3, 3, 2, 3, 2, 1, 3])
    chain = Chain((counts[1], counts[2], counts[3]), games.sushi(10).step)
    assert chain.expected_steps(digits=10) == "54.4806445749"


def test_snakes_and_ladders_for_two():
    chain = Chain(*games.snakes_and_ladders())
    assert len(chain.states) == 6057
    assert chain.probability("win", digits=20) == "0.50791159386993430257"


def test_gacha():
    chain = Chain(*games.gacha(7))
    assert (chain.length_quantile("1/2"), chain.length_quantile("90%")) == (654, 801)


def test_a_hand_of_craps():
    """Ethier and Hoppe, "A world record in Atlantic City and the length of the shooter's hand at craps"."""

    def step(point):
        if point == "out":
            return None
        if point:
            return [
                ("out" if roll == 7 else 0 if roll == point else point, p) for roll, p in TWO_DICE.items()
            ]
        return [(0 if roll in (2, 3, 7, 11, 12) else roll, p) for roll, p in TWO_DICE.items()]

    hand = Chain(0, step)
    assert hand.expected_steps() == Fraction(1671, 196)
    assert (hand.length_quantile("1/2"), hand.length_quantile("9/10")) == (6, 17)
    assert round(100 / (1 - sum(hand.lengths(up_to=153)))) == 559026407183


def test_one_bet_of_craps():
    def step(point):
        if point in ("win", "lose"):
            return None
        ends = {7: "lose", point: "win"} if point else {7: "win", 11: "win", 2: "lose", 3: "lose", 12: "lose"}
        return [(ends.get(roll, point or roll), p) for roll, p in TWO_DICE.items()]

    bet = Chain(0, step)
    assert bet.given("win").expected_steps() == Fraction(9858, 3355)
    assert bet.expected_payoff({"win": 1, "lose": -1}) == Fraction(-7, 495)


def test_mossels_die():
    die = Chain("roll", {"roll": {"six": "1/6", "roll": "2/6", "odd": "3/6"}}.get)
    assert die.given("six").expected_steps() == Fraction(3, 2)


def test_two_heads_in_a_row():
    z = sympy.Symbol("z")
    coin = Chain(0, lambda heads: {heads + 1: "1/2", 0: "1/2"} if heads < 2 else None)
    assert sympy.cancel(coin.generating_function() - z**2 / (4 - 2 * z - z**2)) == 0


def test_weather():
    weather = Chain("dry", {"dry": {"dry": "9/10", "wet": "1/10"}, "wet": {"wet": "7/10", "dry": "3/10"}}.get)
    assert weather.after(2) == {"dry": Fraction(21, 25), "wet": Fraction(4, 25)}
    assert weather.expected_return("dry") == Fraction(4, 3)


def test_access_counter():
    """AtCoder ABC271 G, sample 3. A step is one access, and a state is its hour."""
    letters = "ATAATTATATTTAAAATATTATAT"
    chances = [Fraction(62 if letter == "T" else 20, 100) for letter in letters]

    def step(hour):
        missed, weights = Fraction(1), {}
        for later in range(hour + 1, hour + 25):
            weights[later % 24] = missed * chances[later % 24]
            missed *= 1 - chances[later % 24]
        return {following: weight / (1 - missed) for following, weight in weights.items()}

    assert Chain(23, step).after(10**16, by=letters.__getitem__, mod=998244353)["A"] == 744124544
