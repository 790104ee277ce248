"""Both sheets of a handout compile and fit their pages. One holds the known answers, and the other none."""

import re
import runpy
from fractions import Fraction

import pytest

from exactprob import Chain, Dice, InputError, Roulette, audit, explain, latex, report

ANSWERS = [
    r"\frac{5}{11}",  # 5/6 * 1/6 for each lap of 25/36
    r"\frac{21}{25}",  # 9/10 * 9/10 + 1/10 * 3/10
    r"\frac{1}{5}",  # (2^2 - 1)/(2^4 - 1)
    r"\frac{160}{589}",  # bold play: p(p + qp)/(1 - (pq)^2)
    r"\frac{15869}{1296}",
    "not proved",
]


def test_six_problems(root, compiled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(root / "examples" / "handout.py"))
    questions, answers = ((tmp_path / f"{name}.tex").read_text() for name in ("questions", "answers"))
    for sheet in (questions, answers):
        pages = compiled(sheet)
        assert re.findall(r"^\f?(\d)\. \w", pages, re.MULTILINE) == list("123456")
        assert "You have $2, and bet $1" in pages
        assert sheet.count(r"\begin{tikzpicture}") == 4
    problems = re.split(r"\\Large\\bfseries", answers)[1:]
    assert all(answer in problem for answer, problem in zip(ANSWERS, problems, strict=True))
    assert all(mark in answers and mark not in questions for mark in (*ANSWERS, "blue", "Thick", "tabular"))


def test_a_question_sheet_gives_nothing_away():
    die = Chain("on", {"on": {"on": "2/6", "six": "1/6", "odd": "3/6"}}.get)
    given, roulette = report(die, given="six", diagram=True), explain(Roulette(2, 6), diagram=True)
    assert "$2/3$" in latex(given)
    assert "$2/3$" not in latex(given, answers=False)
    assert "from seat 1" in latex(roulette)
    assert "seat 1" not in latex(roulette, answers=False)
    bare = latex([Dice(6), audit(3, 3)], answers=False)
    assert re.findall("sides|Problem 2|frac|safe", bare) == ["sides", "Problem 2"]
    with pytest.raises(InputError, match="entry 1 is a Fraction"):
        latex([Fraction(1, 2)], answers=False)


def test_a_statement_can_be_edited_in_the_source():
    first, second = "Ann's six-sided die is fair.", "Who should go first?"
    source = latex(report(Dice(6), title="One fair die", statement=f"{first}\n\n{second}"))
    assert "One fair die" in source
    assert f" {first}\n" in source
    assert f" {second}\n" in source


def test_a_long_statement_compiles_and_its_signs_stay_apart(compiled):
    statement = "Wait--what?\N{LEFT SINGLE QUOTATION MARK} " + "probabilities " * 16_000
    source = latex(report(Dice(2), statement=statement), standalone=True)
    assert "Wait-{}-what?{}`" in source
    assert compiled(source).count("probabilities") == 16_000


def test_a_statement_is_text_in_paragraphs(compiled, run):
    statement = "Pay $5 & win\r\n50%.\r\n \r\n\\input{/nowhere} a_b"
    page = report(Dice(6), title="T", statement=statement)
    assert str(page).startswith("T\n=\n\nPay $5 & win 50%.\n\n\\input{/nowhere} a_b\n\nDice duel")
    assert "Pay $5 & win 50%.\n\\input{/nowhere} a" in compiled(latex(page, standalone=True))
    assert run("dice 6 --title T --statement 'Who wins?'").out.startswith("T\n=\n\nWho wins?\n\nDice duel")
    with pytest.raises(InputError, match="statement must be text"):
        report(Dice(6), statement=3)


def test_a_finished_result_takes_only_words():
    assert str(report(audit(3, 3), title="T")) == f"T\n=\n\n{audit(3, 3)}"
    with pytest.raises(InputError, match="solved already"):
        report(audit(3, 3), digits=3)


def test_the_problem_setters_editorial(root, compiled, capsys):
    names = runpy.run_path(str(root / "examples" / "problem_setter.py"))
    pages = compiled(capsys.readouterr().out)
    assert "Thick arrows are the best choices" in pages.replace("\n", " ")
    # Forcing a door costs n(n + 2)/(n + 1) on average, just under the locksmith. Doubles cannot see that.
    n = names["hard"]
    assert names["solved"](n).best_choices() == ("force",)
    locksmith = float(n + 1)
    assert n + 1 / (n + 2) * locksmith >= locksmith
    assert names["solved"](n).value() == Fraction(2 * n * (n + 2), n + 1)
