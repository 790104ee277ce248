"""Derivations and reports as text."""

import random
import re
from collections import namedtuple
from fractions import Fraction

import pytest
from gmpy2 import mpq

from exactprob import Chain, Dice, InputError, Roulette, explain, latex, report
from exactprob.numbers.parsing import parse_exact

Place = namedtuple("Place", "x1 y")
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
    assert "5/6*(1/6 + 5/6*x[(1, 0)]) = 5/36 + 25/36*x[(1, 0)]" in str(explain(Roulette(2, hit="1/6"), 0))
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


def first_column(text, heading):
    table = str(text).split(f"\n{heading} ")[1].split("\n\n")[0]
    return [line.split("  ")[0] for line in table.splitlines()[1:]]


@pytest.mark.parametrize(
    "ordered",
    [
        [-10, -2, 0, 9, 10, 10**30],
        [(1, 2), (1, 10), (2, -1), (10, 0)],
        ["1.5", "2", "10"],
        ["(1, 9)", "(1, 10)", "(2, 0)"],
        [(Fraction(1, 3), 1), (Fraction(1, 2), 0), (Fraction(2, 3), 0)],
        [Place(2, 0), Place(10, 0), Place(10, 1)],
    ],
)
def test_numbers_come_in_their_natural_order(ordered):
    given = ["zero", *reversed(ordered), "all"]
    chain = Chain("s", {"s": dict.fromkeys(given, mpq(1, len(given)))}.get)
    assert first_column(report(chain), "ending") == ["zero", *map(str, ordered), "all"]
    assert list(chain.endings()) == given


def test_long_fractions_follow_their_decimals_and_share_their_denominator():
    game = Roulette(9, 100)
    decimals, denominator, numerators = re.split(r"numerator over\n|\n\nseat +numerator\n", str(report(game)))
    assert "/" not in decimals
    assert decimals.count("≈ 0.1") == 9
    shown = [mpq(int(line.split()[1]), int(denominator)) for line in numerators.splitlines()]
    assert shown == game.probabilities()


def test_formulas_share_their_denominator():
    table, denominator = re.search(
        r"numerator\n(.*)\n\n.*over\n(.*?)\n", str(report(Roulette(5, "c"))), re.S
    ).groups()
    shown = [parse_exact(f"({line[1:]})/({denominator})", POINT) for line in table.splitlines()]
    assert shown == Roulette(5, 23).probabilities()


def test_a_tiny_chance_is_not_shown_as_0():
    heads = Chain(0, lambda k: {k + 1: "1/2", "tail": "1/2"} if k not in ("tail", 200) else None)
    assert "≈ 6.2e-61" in str(report(heads, 200))
    assert r"\approx 6.2\cdot10^{-61}" in latex(report(heads, 200))


def test_decimals_alone(run):
    assert str(report(Dice(6), fractions=False)) + "\n" == run("dice 6 --no-fraction").out
    assert "/" not in str(report(Roulette(3, 3), fractions=False))
    with pytest.raises(InputError, match="needs the fractions"):
        explain(Dice(6), fractions=False)
    for symbolic in (Dice("n"), Roulette(3, "c"), Chain(0, {0: {1: "p", 2: "1-p"}}.get)):
        with pytest.raises(InputError, match="symbol"):
            report(symbolic, fractions=False)


def test_a_small_chain_shows_its_canonical_form():
    walk = Chain(2, lambda k: {k + 1: "1/3", k - 1: "2/3"} if 0 < k < 4 else None)
    text = re.sub(" +", " ", str(explain(walk, 4)))
    assert "Q 1 2 3\n1 0 1/3 0\n2 2/3 0 1/3\n3 0 2/3 0\n\nR 0 4\n1 2/3 0\n2 0 0\n3 0 1/3\n" in text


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


def test_reports_that_say_the_same_are_equal():
    assert report(Dice(6)) == report(Dice(6)) != report(Dice(7))
    assert report(Roulette(3, 4)) == report(Roulette(3, 4)) != report(Roulette(3, 4), digits=2)
