"""Derivations and reports as text."""

import random
import re

import pytest
from gmpy2 import mpq

from exactprob import Chain, Dice, InputError, Roulette, explain, report
from exactprob.arithmetic.grammar import parse_exact

POINT = {"p": mpq(2, 7), "c": mpq(23)}


def random_chain(seed):
    rng, table = random.Random(seed), {}
    for state in range(6):
        chances = rng.choice([["1"], ["1/3", "2/3"], ["p", "1 - p"], ["p^2", "1/2 - p^2", "1/2"]])
        table[state] = dict(zip(rng.sample(range(8), len(chances)), chances, strict=True))
    return Chain(0, table.get)


def check_equations(derivation):
    """Every printed equation must hold for the printed values."""
    checked = 0
    for system in str(derivation).split("\nLet ")[1:]:
        lines = [line.strip().split(" = ") for line in system.splitlines() if re.match(r"    \w\[", line)]
        values = {sides[0]: sides[-1] for sides in lines if "[" not in sides[-1]}
        for sides in lines:
            filled = (
                re.sub(r"\w\[.*?\]", lambda name, known=values: f"({known[name[0]]})", side) for side in sides
            )
            assert len({parse_exact(side, POINT) for side in filled}) == 1, sides
            checked += 1
    return checked


@pytest.mark.parametrize("game", [Roulette(5, 7, 2), Roulette(4, "c", 3), Roulette(4, hit="p"), Dice(5)])
def test_the_games_derivations_are_true(game):
    assert check_equations(explain(game)) > 10


def test_random_chains_derivations_are_true():
    questions = [{}, {"ask": "stationary"}, {"target": 0, "ask": "endings"}, {"reward": "1 - c"}]
    checked = 0
    for seed in range(40):
        for question in questions:
            chain = random_chain(seed)
            if "reward" not in question or not chain.never():
                checked += check_equations(explain(chain, **question))
    assert checked > 1000


def test_a_derivation_ends_in_the_fraction_and_its_residue():
    text = str(explain(Roulette(3, 3), 2))
    assert text.count("form a cycle") == 2
    product, residue = re.search(r"(\d+\*\d+) = (\d+) \(mod 1000000009\)$", text).groups()
    assert parse_exact(product).numerator % (10**9 + 9) == int(residue) == 661538468


def test_large_derivations_say_that_they_summarise():
    ruin = Chain(100, lambda purse: {purse + 1: "1/3", purse - 1: "2/3"} if 0 < purse < 200 else None)
    for derivation in (explain(Roulette(16, 16)), explain(ruin, 200)):
        assert "so this is a summary" in str(derivation)
        assert "x[" not in str(derivation)


def test_only_a_decimal_that_rounds_nothing_is_shown_as_equal():
    assert "= 0.3851200000" in str(report(Dice(6)))
    assert "≈ 0.3851" in str(report(Dice(6), digits=4))


def test_long_numbers_are_shortened_with_a_note():
    assert "shortened" not in str(report(Dice(50)))
    assert re.search(r"\d\.\.\.\d+ \([\d,]+ digits\).*shortened", str(report(Dice(500))), re.DOTALL)


def test_states_with_one_name_stay_apart_and_codes_do_not_reach_the_terminal():
    text = str(report(Chain("\x1b[2J", {"\x1b[2J": {1: "1/4", "1": "3/4"}}.get)))
    assert re.search(r"^1 +1/4.*^'1' +3/4", text, re.DOTALL | re.MULTILINE)
    assert "\x1b" not in text


def test_options_of_another_game_are_refused():
    with pytest.raises(InputError, match="takes to_beat, and not seat"):
        report(Dice(6), seat=1)
    with pytest.raises(InputError, match="expected a Roulette"):
        explain("roulette")
