"""What an error advises works on the input that raised it."""

import re
from fractions import Fraction

import pytest
import sympy

from exactprob import Chain, Dice, Game, InputError, LimitError, Max, Roulette, decimal, latex, report
from exactprob.base import limits

CRAPS, TENNIS = "solve examples/craps.csv", "solve examples/tennis.csv"


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(limits, "MAX_FRACTION_DIGITS", 2000)
    monkeypatch.setattr(limits, "MAX_TOTAL_DIGITS", 20_000)
    monkeypatch.setattr(limits, "MAX_POWER_WORK", 10**6)


@pytest.mark.parametrize(
    ("line", "advice", "followed"),
    [
        ("roulette -n 80 -c 83", "--no-fraction", "{} --no-fraction"),
        ("roulette -n 80 -c 83 --explain --all", "--no-fraction", "{} --no-fraction"),
        ("roulette -n 78..80 -c 83", "--no-fraction", "{} --no-fraction"),
        ("roulette -n 40 -c 41 --all", "one seat", "roulette -n 40 -c 41 --seat 1"),
        ("roulette -n 40 -c 41 --all", "--no-fraction", "{} --no-fraction"),
        ("roulette -n 9 -c 9 --all --digits 9000", "one seat", "roulette -n 9 -c 9 --seat 1 --digits 9000"),
        ("roulette -n 51 --hit p", "a number", "roulette -n 51 --hit 1/6"),
        ("roulette -n 3 -c c --mod 7", "leave out --mod", "roulette -n 3 -c c"),
        ("roulette -n 3 -c c --no-fraction", "give numbers", "roulette -n 3 -c 4 --no-fraction"),
        ("roulette -n 4..2 -c 5", "write 2..4", "roulette -n 2..4 -c 5"),
        ("dice 5000 --explain", "--no-fraction", "{} --no-fraction"),
        ("dice 3 --seed 1", "--simulate", "{} --simulate 9"),
        ("dice 3 --standalone --format text", "--format latex", "dice 3 --standalone --format latex"),
        ("contest --fractions", "leave out --fractions", "contest"),
        (f"{CRAPS} --target win --no-fraction --explain", "leave out --no-fraction", f"{CRAPS} --explain"),
        (f"{CRAPS} --target win --within 5000", "--no-fraction", "{} --no-fraction"),
        (f"{CRAPS} --ask after", "--after 3", "{} --after 3"),
        (f"{CRAPS} --ask quantile", "--quantile 9/10", "{} --quantile 9/10"),
        (f"{CRAPS} --quantile 90", "90%", f"{CRAPS} --quantile 90%"),
        (f"{CRAPS} --ask payoff", "--payoff win=10", "{} --payoff win=10"),
        (f"{CRAPS} --payoff win", "win=10", f"{CRAPS} --payoff win=10"),
        (f"{CRAPS} --ask lengths --within 10^7", "quantile", f"{CRAPS} --quantile 1/2"),
        (f"{CRAPS} --ask generating --mod 7", "use lengths", f"{CRAPS} --ask lengths --within 9 --mod 7"),
        (f"{CRAPS} --expect 3", "--ask steps", "{} --ask steps"),
        (f"{CRAPS} --target win --tolerance 1", "--expect", "{} --expect 1"),
        (
            f"{CRAPS} --target win --every-start --expect 1",
            "--start",
            f"{CRAPS} --target win --start win --expect 1",
        ),
        (f"{TENNIS} --target server --expect 1", "--set", "{} --set p=1/2"),
        (f"{TENNIS} --target server --no-fraction", "values", "{} --set p=1/2"),
        ("roulette -n 2..3 -c 3 --diagram", "one number", "roulette -n 3 -c 3 --diagram"),
        ("sweep 10^6", "audit single cases", "audit -n 3 -c 1000000"),
    ],
)
def test_commands(run, line, advice, followed):
    status, _, err = run(line, stdin="80 83 1")
    assert status > 1
    assert advice in err
    assert run(followed.format(line), stdin="80 83 1").status <= 1


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("dice 3", "--plot for a picture, or .tex for a document"),
        ("audit -n 3 -c 3", ".tex for a document"),
        ("contest", ".txt or .json"),
    ],
)
def test_only_what_a_command_can_write_is_advised(run, tmp_path, command, advice):
    assert run(f"{command} --output {tmp_path}/a.pdf").err.endswith(f"; use {advice}\n")


def test_the_most_decimal_places_that_a_die_names_are_given():
    game = Dice(10**200)
    with pytest.raises(LimitError) as caught:
        game.decimal(digits=5000)
    most = int(re.search(r"limit of (?:about )?([\d,]+)", str(caught.value))[1].replace(",", ""))
    assert game.decimal(digits=most).startswith("0.3678794411")


def test_a_die_too_large_for_a_chain_or_a_fraction():
    game = Dice(10**9)
    for ask in (game.chain, game.probability):
        with pytest.raises(LimitError, match=r"decimal\(\) or probability\(mod=\.\.\.\)"):
            ask()
    assert game.decimal(digits=4) == "0.3679"
    assert game.probability(mod=998244353) < 998244353


@pytest.mark.parametrize("hit", [0.1, sympy.Float("0.1")])
def test_what_to_write_for_a_float(hit):
    with pytest.raises(InputError) as caught:
        Roulette(2, hit=hit)
    for spelling in str(caught.value).partition("write ")[2].split(" or "):
        written = eval(spelling, {"sympy": sympy, "Fraction": Fraction})
        assert Roulette(2, hit=written).probability(1) == Fraction(10, 19)


def test_what_to_write_for_a_large_float():
    with pytest.raises(InputError, match=r'write "1e\+23" in quotes'):
        decimal(1e23)
    assert decimal("1e+23", 0) == str(10**23)


@pytest.mark.parametrize("show", [report, latex])
def test_a_game_is_shown_once_it_is_solved(show):
    game = Game(0, {0: Max({"go": {1: 1}, "stay": {0: 1}})}.get)
    with pytest.raises(InputError, match=r"game\.solve\(\.\.\.\), or game\.chain\(strategy\)"):
        show(game)
    assert "probability" in str(show(game.solve(1)))
    assert "mean length" in str(show(game.chain({0: "go"})))


def test_some_starts_are_picked_with_from_states():
    chain = Chain(0, {0: {1: 1}, 1: {2: 1}}.get)
    with pytest.raises(InputError, match="from_states"):
        report(chain, 2, every_start=[0, 1])
    assert "start" in str(report(chain.from_states([0, 1]), 2))
