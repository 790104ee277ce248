"""A guess as text, in LaTeX and in a notebook."""

import runpy
from functools import cache

import pytest
import sympy

from benchmarks.families import ONE_SIZE, TWO_SIZES_OR_A_CHANCE
from exactprob import Dice, guess_formula, latex, report


@cache
def guessed(name):
    if name == "nothing":
        return guess_formula([*range(1, 13), 0])
    family = (ONE_SIZE | TWO_SIZES_OR_A_CHANCE)[name]
    return guess_formula(family.values, first=family.first, where=family.where, up_to=20)


NAMES = ["coupons' variance", "n rolls", "across a cycle", "hats", "biased ruin", "ruin in p", "nothing"]


def test_text():
    guess = guess_formula(ONE_SIZE["coupons"].values)
    line = "Guess, not proved: n*harmonic(n). It agrees with the exact values for n = 1 to 40, 64 and 100."
    assert str(guess) == repr(guess) == line + "\n\nprove_formula may prove it from the rules."
    assert not isinstance(guess, sympy.Basic)
    assert "n = 5 to 20. It is not meant for n = 1 to 4." in " ".join(str(guessed("n rolls")).split())
    assert "(n + 2)*a(n + 2) = (n + 1)*a(n + 1) + a(n)" in str(guessed("hats"))
    assert "4  3/8" in str(guessed("hats"))
    assert "gives 12 of the values, but is wrong at n = 13:\n    n\n\nThe first values" in str(
        guessed("nothing")
    )


@pytest.mark.parametrize("name", NAMES)
def test_every_form_says_that_it_is_not_proved_and_where_it_was_checked(name):
    guess = guessed(name)
    for form in (str(guess), latex(guess), guess._repr_latex_()):
        assert "not proved" in form
        assert ("13" if name == "nothing" else "20") in form


@pytest.mark.parametrize(
    ("name", "tex"),
    [
        ("coupons' variance", r"n^{2}\,H_{n}^{(2)} - n\,H_{n}"),
        ("dice duel", r"\frac{1}{n} + \frac{n - 1}{n}\,\biggl(\frac{n - 2}{n - 1}\biggr)^{n}"),
        ("past n with a dn", r"\biggl(1 + \frac{1}{n}\biggr)^{n}"),
        ("all days differ", r"\frac{n!}{n^{n}}"),
        ("first passage", r"\frac{1}{2\,(n + 1)\,4^{n}}\,\binom{2\,n}{n}"),
        ("biased ruin", r"\frac{2^{k} - 1}{2^{n} - 1}"),
    ],
)
def test_formulas_in_latex(name, tex):
    assert latex(guessed(name).formula) == tex


def test_a_handout_with_guesses(compiled):
    odd_names = guess_formula(lambda n_of_dice, λ: n_of_dice * λ)
    problems = [Dice(3), report(odd_names, title="Dice"), *map(guessed, NAMES)]
    assert compiled(latex(problems, standalone=True)).count("Guess, not proved") == len(NAMES)


def test_the_page_of_the_example(compiled, root, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(root / "examples" / "dice_duel_formula.py"))
    text = compiled((tmp_path / "duel.tex").read_text(encoding="utf-8"))
    assert "Proved for every n" in text
    assert "first-step equation" in " ".join(text.replace("\ufb01", "fi").split())
