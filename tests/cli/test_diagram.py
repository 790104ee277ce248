"""A diagram joins any report, and shows the game that the report is about."""

import json

import pytest

from exactprob import Chain, Dice, Roulette, explain, latex, read_chain, report

CRAPS = "solve examples/craps.csv"


@pytest.mark.parametrize("line", [CRAPS, "roulette -n 2 -c 3", "dice 2"])
def test_it_stands_between_the_answers_and_their_derivation(run, line):
    plain, drawn = (run(f"{line} --explain --format latex{flag}").out for flag in ("", " --diagram"))
    assert "tikzpicture" not in plain
    assert drawn.index(r"\bottomrule") < drawn.index(r"\begin{tikzpicture}") < drawn.index("Derivation")


def test_json_leaves_it_out_with_a_warning(run):
    _, out, err = run("dice 2 --diagram --format json")
    assert json.loads(out) == json.loads(run("dice 2 --format json").out)
    assert err == "warning: JSON has no diagram, so --diagram is left out\n"


def test_a_condition_is_worked_into_its_chances(run, root):
    printed = run(f"{CRAPS} --given win --ask steps --diagram").out
    # Of the wins, (8/36) / (244/495) come on the first roll.
    assert "55/122" in printed
    assert "lose" not in printed
    craps = read_chain(root / "examples" / "craps.csv")
    assert str(report(craps, given="win", ask="steps", diagram=True)) == printed.rstrip()


def test_it_is_of_the_seat_or_the_roll_that_was_asked_about(run):
    assert "from seat 0" in run("roulette -n 2 -c 3 --seat 0 --diagram").out
    assert "from seat 0" in str(report(Roulette(2, 3), 0, diagram=True))
    assert "from seat 1" in str(explain(Roulette(2, 3), diagram=True))
    drawn = run("dice 3 --to-beat 2 --diagram").out
    assert str(report(Dice(3), 2, diagram=True)) == drawn.rstrip()
    assert ", 3)" not in drawn


def test_a_large_game_says_why_it_has_none():
    page = report(Chain(0, lambda state: {state + 1: 1} if state < 500 else None), title="Line", diagram=True)
    assert str(page).startswith("Line\n")
    assert "501 states" in str(page).splitlines()[-1]
    assert "tikzpicture" not in latex(page)
